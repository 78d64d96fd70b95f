"""Which suites a repository of several packages has, and who uses whom."""

import pytest
from runner_rig import project

from couldfail.core.change import FileChange
from couldfail.core.roles import role_of
from couldfail.engine.builds import to_build
from couldfail.runners.suites import detect_below, outlives
from couldfail.runners.workspaces import dependents, packages_in, with_former
from couldfail.verification.concerned import concerned
from couldfail.verification.plan import check_ids
from couldfail.workspace.borrowed import Borrowed
from couldfail.workspace.git import Repository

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


OWN_TESTS = PAIR | {"test/all.js": ""}
WEB = {"apps/web/package.json": member("web")}


@pytest.mark.parametrize(
    ("files", "folders"),
    [
        (root("mocha -r ts-node/register") | OWN_TESTS, ["", *EACH]),
        (root("pnpm -r build && vitest run") | OWN_TESTS, ["", *EACH]),
        (root("pnpm -r build && pnpm -r test && vitest run") | OWN_TESTS, [""]),
        (root("vitest") | PAIR | WEB | {"vitest.config.ts": "projects: ['./packages/*']"}, ["", "apps/web"]),
        (root("jest") | PAIR | WEB | {"jest.config.js": "projects: ['<rootDir>/apps/*/jest.config.js']"}, ["", *EACH]),
        (root("jest") | OWN_TESTS | {"jest.config.js": "import 'x'\nprojects: all()"}, [""]),
        (
            root("turbo test") | PAIR | {"packages/templates/package.json": member("mail")},
            [*EACH, "packages/templates"],
        ),
        (root("turbo test") | PAIR | {"packages/lib/templates/a/package.json": member("a")}, EACH),
        (
            root("lerna run test")
            | PAIR
            | {"lerna.json": {"packages": ["a/b/c/*"]}, "a/b/c/d/package.json": member("d")},
            ["a/b/c/d", *EACH],
        ),
    ],
)
def test_no_member_is_left_to_a_root_that_does_not_run_it(files, folders):
    assert [suite.dir for suite in detect_below(project(files))] == folders


def test_a_suite_is_concerned_by_those_inside_it():
    files = {"pytest.ini": "[pytest]\ntestpaths = tests\n", "tests/test_r.py": TEST} | LIBS
    change = FileChange(path="libs/a/a.py", old_path=None, role=role_of("a.py"))
    assert [suite.dir for suite in concerned(detect_below(project(files)), [change], packages(files))] == ["", "libs/a"]


@pytest.mark.parametrize(
    ("base", "edits", "kept"),
    [
        (root("vitest") | OWN_TESTS, {"packages/app/package.json": member("app", test=None)}, ["packages/app"]),
        (root() | PAIR, root("vitest run packages/lib"), EACH),
        (root("turbo test") | PAIR, root("turbo test --filter=!app"), EACH),
        (root("vitest") | PAIR | {"all.test.js": ""}, root(), [""]),
        (root("vitest") | PAIR, root("turbo test"), []),
        (
            root() | PAIR,
            root("vitest") | {f"{folder}/package.json": member(folder, test=None) for folder in EACH},
            [],
        ),
    ],
)
def test_a_suite_that_the_work_hides_is_kept(base, edits, kept):
    code = {f"{folder}/a.test.js": "" for folder in EACH}
    sides = project(base | code), project(base | code | edits)
    before, after = map(detect_below, sides)
    gone = [suite for suite in before if suite.dir not in [each.dir for each in after]]
    assert gone and [suite.dir for suite in gone if outlives(suite, after, *sides)] == kept


def test_what_used_a_package_on_the_base_still_depends_on_it():
    base = {"a/setup.py": "", "a/one.py": "", "b/setup.py": "", "b/m.py": "import one"}
    work = {path.replace("one", "two"): text for path, text in base.items()}
    assert [each.dir for each in dependents(with_former(packages(work), packages(base)), ["a/one.py"])] == ["b"]


def test_a_build_that_the_work_removes_is_still_needed_while_its_output_is():
    def built(**manifest):
        work = packages(CHAIN | {"packages/core/package.json": member("core", **manifest)})
        return [each.dir for each in to_build(with_former(work, packages(CHAIN)), "packages/app")]

    assert built(exports=BUILT["exports"]) == ["packages/core", "packages/mid"]
    assert built() == ["packages/mid"]


def test_a_manifest_inside_a_package_does_not_hide_it_from_its_dependents():
    files = root() | PAIR | {"packages/lib/i.js": "import './esm/a.js'", "packages/lib/esm/package.json": {}}
    assert sorted(each.dir for each in dependents(packages(files), ["packages/lib/esm/a.js"])) == EACH


@pytest.mark.parametrize("entry", [".", "", "./*", "node_modules/.prisma/client"])
def test_neither_the_whole_copy_nor_its_packages_are_taken_for_output(entry):
    files = {"package.json": member("lib", scripts={"build": "x"}, exports=entry), "a/package.json": member("a", "lib")}
    assert [each.outputs for each in packages(files)] == [(), ()]


def test_a_library_is_not_built_for_examples_that_have_no_tests():
    files = {"package.json": member("lib", **BUILT), "examples/a/package.json": member("a", "lib")}
    assert to_build(packages(files), "") == []
    assert to_build(packages(files), "examples/a") == to_build(packages(files | {"examples/a/a.test.js": ""}), "") != []


def test_folders_whose_names_are_alike_get_different_ids():
    found = detect_below(project({f"{folder}/package.json": member(folder) for folder in ("a/b", "a-b")}))
    assert len(set(check_ids(found))) == 2


def test_a_folder_with_its_own_packages_needs_none_of_the_roots(repo):
    files = {f"{folder}{name}": "{}" for folder in ("", "web/") for name in ("package.json", "package-lock.json")}
    made = repo(files).write({"web/node_modules/a/index.js": ""})
    borrowed = Borrowed(Repository(made.root), files)
    assert borrowed.install_for("web") is None and borrowed.install_for("api").folder == ""
