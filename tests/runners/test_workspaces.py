"""Which suites a repository of several packages has, and who uses whom."""

import pytest
from runner_rig import project

from couldfail.core.change import FileChange
from couldfail.core.roles import role_of
from couldfail.engine.builds import to_build
from couldfail.runners.suites import detect_below
from couldfail.runners.workspaces import dependents, packages_in
from couldfail.verification.concerned import concerned

TEST = "def test_a():\n    assert 1\n"
PROJECT = '[project]\nname = "{}"\ndependencies = [{}]\n'
UV = '[tool.uv.workspace]\nmembers = ["libs/*"]\n'


def member(name, *needs, test="vitest run", **rest):
    scripts = ({"test": test} if test else {}) | rest.pop("scripts", {})
    return {"name": name, "scripts": scripts, "dependencies": dict.fromkeys(needs, "*"), **rest}


def root(test=None, **rest):
    return {"package.json": {"workspaces": ["packages/*"], "scripts": {"test": test} if test else {}, **rest}}


PAIR = {"packages/lib/package.json": member("lib"), "packages/app/package.json": member("app", "lib")}
EACH = ["packages/app", "packages/lib"]
LIBS = {"libs/a/pyproject.toml": PROJECT.format("a", ""), "libs/a/tests/test_a.py": TEST}


def packages(files):
    tree = project(files)
    return packages_in(tree, lambda paths: {path: tree.read_text(path) for path in paths if path in files})


@pytest.mark.parametrize(
    ("files", "folders"),
    [
        (root() | PAIR, EACH),
        (root(devDependencies={"vitest": "4"}) | PAIR | {"packages/lib/a.test.ts": ""}, EACH),
        *((root(script) | PAIR, EACH) for script in ("turbo run test", "turbo test --concurrency=2", "pnpm -r test")),
        *((root(script) | PAIR, EACH) for script in ("nx affected -t test", "npm run test --workspaces --if-present")),
        (root("yarn workspaces foreach -A run test") | PAIR, EACH),
        (root("dotenv -- turbo test") | PAIR, [""]),
        (root("turbo run test --filter=!app") | PAIR, [""]),
        (root("pnpm -r test") | PAIR | {"packages/old/package.json": member("old", test="ava")}, [""]),
        (root("pnpm --filter lib test") | PAIR, ["", "packages/app"]),
        (root("vitest") | PAIR, [""]),
        (root("vitest") | PAIR | {"test/all.js": ""}, ["", *EACH]),
        (root("vitest") | PAIR | {"test/all.js": "", "vitest.config.ts": "projects: ['packages/*']"}, [""]),
        ({"package.json": member("api"), "a.test.js": "", "client/package.json": member("web")}, ["", "client"]),
        (
            {
                "pnpm-workspace.yaml": "packages:\n  # all\n  - 'a/**'\n  - '!a/no'\nother:\n  - docs\n",
                "package.json": {},
            }
            | {f"{folder}/package.json": member(folder) for folder in ("a/b/c/d", "a/tests", "docs")},
            ["a/b/c/d", "a/tests"],
        ),
        (
            {"nx.json": "{}", "package.json": {}, "libs/ui/project.json": "{}", "libs/ui/jest.config.ts": ""},
            ["libs/ui"],
        ),
        ({"pyproject.toml": UV} | LIBS, ["libs/a"]),
        ({"pyproject.toml": "[tool.ruff]\n"} | LIBS, ["libs/a"]),
        ({"pyproject.toml": UV + "[tool.pytest.ini_options]\n"} | LIBS, [""]),
        ({"pyproject.toml": UV + '[tool.pytest.ini_options]\ntestpaths = ["libs/*/tests"]\n'} | LIBS, [""]),
        (
            {"pyproject.toml": UV + '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n', "tests/test_r.py": TEST}
            | LIBS,
            ["", "libs/a"],
        ),
        ({"pyproject.toml": PROJECT.format("whole", "")} | LIBS, [""]),
        ({"pyproject.toml": PROJECT.format("site", ""), "src/manage.py": "django", "src/shop/tests.py": ""}, ["src"]),
        ({"go.mod": "", "tools/go.mod": ""}, ["", "tools"]),
        ({"go.work": "use (\n./a\n./b\n)", "a/go.mod": "", "b/go.mod": ""}, [""]),
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": "", "fuzz/Cargo.toml": "[workspace]\ncargo-fuzz"}, [""]),
        ({"Cargo.toml": "[package]", "macros/Cargo.toml": "[package]"}, ["", "macros"]),
    ],
)
def test_each_suite_has_its_folder(files, folders):
    assert [suite.dir for suite in detect_below(project(files))] == folders


def test_a_root_with_tests_of_its_own_leaves_out_its_members():
    files = {"pyproject.toml": PROJECT.format("r", "") + UV, "tests/test_r.py": TEST} | LIBS
    assert [suite.command for suite in detect_below(project(files))] == [
        "python -m pytest --ignore=libs/a",
        "python -m pytest",
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"a/package.json": member("@x/a"), "b/package.json": member("b", "@x/a")},
        {"a/package.json": member("@x/a"), "b/package.json": {}, "b/i.ts": "import { f } from '@x/a/deep'"},
        {"a/package.json": {}, "b/package.json": {}, "b/src/i.js": "require('../../a/src')"},
        {
            "a/project.json": "",
            "b/project.json": "",
            "b/i.ts": "await import('@org/one')",
            "package.json": {},
            "tsconfig.base.json": '{"paths": {"@org/one": ["a/src/index.ts"]}}',
        },
        {"a/pyproject.toml": PROJECT.format("My_A", ""), "b/pyproject.toml": PROJECT.format("b", '"my-a>=1"')},
        {"a/setup.py": "", "a/src/one/x.py": "", "b/setup.py": "", "b/m.py": "from one.x import f"},
        {"a/go.mod": "module x.org/a", "b/go.mod": "module x.org/b", "b/m.go": 'import (\n\tz "x.org/a/sub"\n)'},
        {"a/Cargo.toml": "", "b/Cargo.toml": 'a = { path = "../a" }'},
    ],
)
def test_a_package_depends_on_what_it_declares_or_imports(files):
    found = packages(files)
    assert [each.dir for each in dependents(found, ["a/data.json"])] == ["b"]
    assert dependents(found, ["b/data.json"]) == []


def test_a_module_name_that_two_projects_have_is_each_ones_own():
    files = {f"{f}/{name}": "import app" for f in "ab" for name in ("setup.py", "app/__init__.py")}
    assert [each.needs for each in packages(files)] == [(), ()]


BUILT = {"scripts": {"build": "tsc"}, "exports": {".": {"import": "./dist/index.js"}, "./*": "./dist/*.js"}}
CHAIN = root() | {
    "packages/app/package.json": member("app", "mid", "plain"),
    "packages/core/package.json": member("core", "mid", test=None, **BUILT),
    "packages/mid/package.json": member("mid", "core", **BUILT),
    "packages/other/package.json": member("other", **BUILT),
    "packages/plain/package.json": member("plain", scripts={"build": "tsc"}, main="src/index"),
    "packages/plain/src/index.ts": "",
    "api/pyproject.toml": "",
    "api/test_api.py": TEST,
}


def test_only_what_is_imported_as_output_is_built_and_in_order():
    def built(folder, **more):
        return [(each.dir, *each.outputs) for each in to_build(packages(CHAIN | more), folder)]

    assert built("packages/app") == [("packages/core", "packages/core/dist"), ("packages/mid", "packages/mid/dist")]
    assert built("packages/other") == built("packages/other", **{"packages/other/a.test.js": "import './src'"}) == []
    assert built("packages/other", **{"packages/other/test/a.js": "import '../dist/index.js'"}) != []


def test_a_packages_own_tasks_come_first_where_turbo_says_so():
    files = root() | PAIR | {"turbo.json": '// Tasks\n{"tasks": {"test": {"dependsOn": ["^build", "generate"]}}}'}
    files["packages/app/package.json"] = member("app", scripts={"generate": "x", "build": "y"})
    assert [each.before_tests for each in packages(files)] == [(), ("npm run generate",), ()]


@pytest.mark.parametrize(
    ("path", "suites"),
    [
        ("packages/app/a.ts", "app"),
        ("packages/plain/src/index.ts", "app plain"),
        ("packages/plain/a.test.ts", "plain"),
        ("packages/plain/prices.json", "app plain"),
        ("packages/core/a.ts", "app mid"),
        ("packages/plain/README.md", ""),
        ("package.json", "app mid other plain"),
        ("vitest.setup.ts", "app mid other plain"),
        (".env", "api app mid other plain"),
        (".github/workflows/ci.yml", ""),
        ("api/a.py", "api"),
        ("scripts/shared.py", "api app mid other plain"),
    ],
)
def test_a_change_concerns_its_package_and_those_that_use_it(path, suites):
    change = FileChange(path=path, old_path=path, role=role_of(path))
    chosen = concerned(detect_below(project(CHAIN)), [change], packages(CHAIN))
    assert " ".join(suite.dir.rpartition("/")[2] for suite in chosen) == suites
