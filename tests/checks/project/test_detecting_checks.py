"""Which of a project's own checks are found, and which of them a change concerns."""

import json
from pathlib import Path

import pytest
from changed_files import diff_between

from couldfail.checks.project.detection import detect
from couldfail.checks.project.selection import concerned, narrowed
from couldfail.runners.runner import Project

CODE = {"app/__init__.py": "", "app/a.py": "", "tests/test_a.py": ""}
RUFF = "ruff check --no-fix --output-format concise"
CI = ".github/workflows/ci.yml"


def project(files):
    return Project(Path("/nowhere"), "", files, files.get)


def found(files):
    return [
        f"{c.dir}: " * bool(c.dir) + (f"never: {c.refusal}" if c.refusal else c.command) for c in detect(project(files))
    ]


def workflow(*steps, **job):
    steps = [step if isinstance(step, dict) else {"run": step} for step in steps]
    return {CI: json.dumps({"jobs": {"main": {"steps": steps, **job}}}).replace("{", "", 1)[:-1]}


def hooks(*each, **top):
    return {
        ".pre-commit-config.yaml": json.dumps({"repos": [{"hooks": each}], **top})[1:-1].replace('}], "ex', '}]\n"ex')
    }


def package(folder="", **scripts):
    return {f"{folder}package.json": json.dumps({"scripts": scripts, "devDependencies": {"typescript": "5"}})}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"pyproject.toml": "[project]\nname = 'a'\n"}, []),
        ({"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\nstrict = true\n"}, ["mypy --no-pretty app", RUFF]),
        ({"mypy.ini": "[mypy]\nfiles = app\n"}, ["mypy --no-pretty"]),
        ({"setup.cfg": "[flake8]\n", "examples/a/ruff.toml": "a = 1"}, ["flake8 --format default"]),
        ({"pyproject.toml": "[tool.black]\n[tool.isort]\n[tool.typos]\n"}, []),
        (
            workflow("pip install mypy\nuv run python -m mypy --strict app") | {"mypy.ini": "[mypy]"},
            ["mypy --no-pretty --strict app"],
        ),
        (workflow("mypy app", "mypy tests", "mypy app"), ["mypy --no-pretty app", "mypy --no-pretty tests"]),
        (workflow("mypy app") | {"pyrightconfig.json": "{}"}, ["mypy --no-pretty app"]),
        (workflow("mypy app || true") | {"mypy.ini": "[mypy]"}, []),
        (workflow({"run": "mypy app", "continue-on-error": True}), []),
        (workflow("flake8 . --select=E9 --count\nflake8 . --exit-zero"), ["flake8 --format default . --select=E9"]),
        (workflow("ruff --version", "mypy ${{ matrix.folder }}"), []),
        (workflow("ruff check --output-format=github --fix ."), [f"{RUFF} ."]),
        (workflow({"uses": "astral-sh/ruff-action@v3", "with": {"args": "format --diff"}}), ["ruff format --check ."]),
        (workflow("mypy .", defaults={"run": {"working-directory": "./app"}}), ["app: mypy --no-pretty ."]),
        (workflow("docker compose run web mypy app"), ["mypy --no-pretty app"]),
        (workflow("make ci") | {"Makefile": "SRC = app\nci: a\na:\n\t@black --check $(SRC)\n"}, ["black --check app"]),
        (
            workflow("go vet ./...", "cargo clippy -- -D warnings"),
            ["go vet ./...", "cargo clippy --message-format short -- -D warnings"],
        ),
        (
            {"Makefile": "lint:\n\truff check app\n\truff format --check\nformat:\n\tblack .\nlint-fix:\n\tflake8\n"},
            [f"{RUFF} app"],
        ),
        (
            {"Makefile": "lint:\n\tmake lint\n\tcd app && mypy .\n\tflake8 *.py\n"},
            ["flake8 --format default *.py", "app: mypy --no-pretty ."],
        ),
        ({"api/scripts/lint.sh": 'FILES="a b"\nmypy $FILES "$@"\n'}, ["api: mypy --no-pretty a b"]),
        (workflow("mypy api/a") | {"api/scripts/lint.sh": "mypy a", "api/a/b.py": ""}, ["mypy --no-pretty api/a"]),
        ({"tox.ini": "[testenv:lint]\ncommands =\n  flake8 {posargs}\n  - mypy app\n"}, ["flake8 --format default"]),
        (hooks({"id": "ruff", "args": ["--fix"]}, {"id": "black", "stages": ["manual"]}), [f"{RUFF} --force-exclude"]),
        ({CI: "jobs: [mypy", "ruff.toml": "a = 1"}, [RUFF]),
        ({"manage.py": "import django"}, []),
        (
            {"manage.py": "import django", "app/migrations/__init__.py": ""},
            ["python manage.py makemigrations --check --dry-run --noinput"],
        ),
        ({"api/alembic.ini": ""}, ["api: alembic check"]),
        ({"migrations/alembic.ini": "", "migrations/env.py": "current_app"}, ["python -m flask db check"]),
    ],
)
def test_python_go_and_rust(files, commands):
    assert found(CODE | files) == commands


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (package(test="jest", start="node ."), []),
        (
            package(typecheck="tsc --noEmit", lint="eslint . --fix && prettier -w ."),
            ["tsc --noEmit", "eslint .", "prettier --check ."],
        ),
        (package(lint='eslint "src/**/*.ts" -f json'), ["eslint 'src/**/*.ts'"]),
        (
            package(lint="run-p lint:*", **{"lint:js": "eslint .", "lint:x": "oxlint"}),
            ["eslint .", "oxlint --format github"],
        ),
        (package(check="pnpm run a --max-warnings 0", a="eslint ."), ["eslint . --max-warnings 0"]),
        (package(lint="yarn eslint src"), ["eslint src"]),
        (package(lint="eslint . || true", typecheck="tsc --watch"), []),
        (package(check="svelte-kit sync && svelte-check"), ["svelte-kit sync && svelte-check --output machine"]),
        (package(lint="standard", check="jest", types="node make-types.js"), ["npm run lint"]),
        (package(lint="echo none", build="exit 0"), []),
        (package() | {"tsconfig.json": "{}"}, ["tsc --noEmit"]),
        (package() | {"tsconfig.json": '{"references": []}'}, ["tsc -b"]),
        (package() | {"tsconfig.json": "{}", "App.vue": ""}, []),
        ({"package.json": "{}", "tsconfig.json": "{}"}, []),
        (package(build="tsc -b && vite build") | {"tsconfig.json": "{}"}, ["npm run build"]),
        (
            package(build="turbo build", typecheck="pnpm -r typecheck")
            | {"tsconfig.json": "{}"}
            | package("a/", build="tsup"),
            ["a: npm run build"],
        ),
        (package(build="./all.sh") | {"all.sh": "pnpm --filter a build"}, []),
        (
            package(build="prisma migrate deploy && next build") | {"tsconfig.json": "{}"},
            ["tsc --noEmit", "never: `prisma migrate deploy` changes a database"],
        ),
        (package(build="tsx db/migrate.ts && next build"), ["never: `tsx db/migrate.ts` changes a database"]),
        (package(build="vite build", postbuild="wrangler deploy"), ["never: `wrangler deploy` deploys"]),
        (package(build="wrangler deploy --dry-run"), ["npm run build"]),
        (package(build="docker build ."), ["never: `docker build .` needs Docker"]),
        (package(build="rollup -c -w"), ["never: `rollup -c -w` keeps running"]),
        (package(build="tsup && npm publish"), ["never: `npm publish` publishes or installs"]),
        (package("docs/", build="vitepress build") | {"package.json": "{"}, []),
    ],
)
def test_javascript(files, commands):
    assert found(files) == commands


MIXED = (
    CODE
    | {
        "manage.py": "import django",
        "app/migrations/__init__.py": "",
        "Makefile": "lint:\n\truff check app\n\tmypy app\n",
    }
    | package("web/", typecheck="tsc --noEmit", lint="eslint .", build="vite build")
    | {"web/a.ts": "", "web/a.svg": "", "web/eslint.config.js": "export default []"}
)


@pytest.mark.parametrize(
    ("edits", "ids"),
    [
        ({"app/a.py": "a"}, "django mypy ruff"),
        ({"other.py": "a"}, "django mypy"),
        ({"tests/test_a.py": "a"}, ""),
        ({"README.md": "a", "web/README.md": "a", CI: "a", "app/page.html": "a"}, ""),
        ({"mypy.ini": "a"}, "mypy"),
        ({"web/a.ts": "a"}, "tsc-web eslint-web build-web"),
        ({"web/a.test.ts": "a"}, "tsc-web eslint-web"),
        ({"web/a.css": "a"}, "eslint-web build-web"),
        ({"web/a.svg": None}, "tsc-web build-web"),
        ({"tsconfig.base.json": "a"}, "tsc-web"),
    ],
)
def test_what_a_change_concerns(edits, ids):
    base = project(MIXED)
    assert [check.id for check in concerned(detect(base), diff_between(MIXED, edits).changes, base)] == ids.split()


def test_types_are_checked_where_a_task_runner_has_no_member_to_hand_them_to():
    files = {"package.json": json.dumps({"scripts": {"build": "nx build"}, "devDependencies": {"typescript": "5"}})}
    assert found(files | {"tsconfig.json": "{}"}) == ["tsc --noEmit"]


def test_a_member_is_checked_whatever_it_is_called():
    files = package("apps/docs/", typecheck="tsc") | package("docs/", typecheck="tsc")
    assert found(files | package("apps/web/examples/", typecheck="tsc")) == ["apps/docs: tsc"]


def test_typescript_outside_every_package_concerns_their_type_checks():
    files = package("client/", typecheck="tsc", lint="eslint .") | package("server/", typecheck="tsc")
    base = project(files)
    for path, ids in (("shared/a.ts", ["tsc-client", "tsc-server"]), ("server/a.ts", ["tsc-server"]), ("a.js", [])):
        assert [check.id for check in concerned(detect(base), diff_between(files, {path: "a"}).changes, base)] == ids


def test_a_dependent_has_its_types_checked_and_else_is_built():
    base = project(MIXED | package("site/", lint="eslint .", build="vite build"))
    users = [("web", "javascript"), ("site", "javascript")]
    assert [check.id for check in concerned(detect(base), [], base, users)] == ["build-site", "tsc-web"]


@pytest.mark.parametrize(
    ("files", "edits", "commands"),
    [
        (
            {},
            {"web/a.ts": "a", "web/b.ts": "b"},
            ("eslint --no-warn-ignored ./a.ts ./b.ts", "eslint --no-warn-ignored ./a.ts"),
        ),
        ({}, {"web/a.ts": None}, ("eslint .", "eslint .")),
        ({}, {"web/eslint.config.js": "a"}, ("eslint .", "eslint .")),
        ({"web/eslint.config.js": "projectService: true"}, {"web/a.ts": "a"}, ("eslint .", "eslint .")),
    ],
)
def test_eslint_reads_only_the_changed_files_where_that_is_the_same(files, edits, commands):
    base = project(MIXED | files)
    check = next(check for check in detect(base) if check.name == "eslint")
    assert tuple(each.command for each in narrowed(check, diff_between(MIXED | files, edits).changes, base)) == commands


def test_a_hook_gets_the_files_that_it_asks_for():
    files = CODE | hooks({"id": "black", "files": "^app/"}, {"id": "mypy", "args": []}, exclude="gen")
    base = project(files)
    mypy, black = detect(base)
    changes = diff_between(files, {"app/a.py": "a", "app/gen.py": "a", "b.py": "a"}).changes
    assert narrowed(black, changes, base)[0].command == "black --check ./app/a.py"
    assert narrowed(mypy, changes, base)[0].command == "mypy --no-pretty ./app/__init__.py ./app/a.py ./b.py"
    assert narrowed(black, changes[1:], base) is None
