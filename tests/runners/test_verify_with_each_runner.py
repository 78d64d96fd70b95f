"""Each runner, detected and really run: a real fix is supported, and a wrong or missing one is not."""

import json
from dataclasses import dataclass

import pytest
from outside_tools import node_modules, require
from repos import BUGGY, CALC, CALC_FIX, FIXED, TEST_ADD, TEST_DOUBLE


@dataclass
class Project:
    files: dict
    source: str
    tests: str
    new_test: str
    tool: str = "python"
    package: str | None = None


UNITTEST = "import {0}\n\nimport calc\n\n\nclass T({0}.TestCase):\n    def test_double(self):\n        self.assertEqual(calc.double(4), 8)\n"
METHOD = "\n    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
MANAGE = """
    import os, sys
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    from django.core.management import execute_from_command_line
    execute_from_command_line(sys.argv)
"""
SETTINGS = "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n"
JS = "function add(a, b) {\n  return a - b;\n}\nfunction double(n) {\n  return n * 2;\n}\n"
COMMON = {"calc.js": JS + "module.exports = { add, double };\n"}
EXPECT = "test('double', () => {\n  expect(calc.double(4)).toBe(8);\n});\n"
EXPECT_ADD = "test('add', () => {\n  expect(calc.add(2, 3)).toBe(5);\n});\n"
REQUIRES = "const calc = require('./calc');\n"
NODE_TEST = (
    "const test = require('node:test');\nconst assert = require('node:assert');\n"
    f"{REQUIRES}test('double', () => {{\n  assert.equal(calc.double(4), 8);\n}});\n"
)
NODE_ADD = "test('add', () => {\n  assert.equal(calc.add(2, 3), 5);\n});\n"
GO_TEST = 'func Test{0}(t *testing.T) {{\n\tif got := {0}({1}); got != {2} {{\n\t\tt.Errorf("got %d", got)\n\t}}\n}}\n'
RUST = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[test]\nfn zero() {\n    assert_eq!(add(1, 0), 1);\n}\n"


def package(script, **rest):
    return {"package.json": json.dumps({"name": "calc", "scripts": {"test": script}, **rest})}


PROJECTS = {
    "pytest": Project(CALC, "calc.py", "test_calc.py", TEST_ADD),
    "unittest": Project(
        {"calc.py": BUGGY, "tests/test_calc.py": UNITTEST.format("unittest")}, "calc.py", "tests/test_calc.py", METHOD
    ),
    "django": Project(
        {
            "manage.py": MANAGE,
            "settings.py": SETTINGS,
            "calc.py": BUGGY,
            "shop/__init__.py": "",
            "shop/tests.py": UNITTEST.format("django.test"),
        },
        "calc.py",
        "shop/tests.py",
        METHOD,
    ),
    "jest": Project(
        {**package("jest"), **COMMON, "calc.test.js": REQUIRES + EXPECT},
        "calc.js",
        "calc.test.js",
        EXPECT_ADD,
        "node",
        "jest",
    ),
    "vitest": Project(
        {
            **package("vitest", type="module"),
            "calc.js": JS + "export { add, double };\n",
            "calc.test.js": "import { test, expect } from 'vitest';\nimport * as calc from './calc.js';\n" + EXPECT,
        },
        "calc.js",
        "calc.test.js",
        EXPECT_ADD,
        "node",
        "vitest",
    ),
    "node": Project(
        {**package("node --test"), **COMMON, "calc.test.js": NODE_TEST}, "calc.js", "calc.test.js", NODE_ADD, "node"
    ),
    "go": Project(
        {
            "go.mod": "module calc\n\ngo 1.21\n",
            "calc.go": "package calc\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n\nfunc Double(n int) int { return n * 2 }\n",
            "calc_test.go": 'package calc\n\nimport "testing"\n\n' + GO_TEST.format("Double", "4", 8),
        },
        "calc.go",
        "calc_test.go",
        "\n" + GO_TEST.format("Add", "2, 3", 5),
        "go",
    ),
    "cargo": Project(
        {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": RUST},
        "src/lib.rs",
        "src/lib.rs",
        "\n#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}\n",
        "cargo",
    ),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_both_ways(repo, name):
    sample = PROJECTS[name]
    require(sample.tool)
    project = repo(sample.files)
    if sample.package:
        project.install(node_modules(sample.package))
    both_ways(project, sample)


def both_ways(project, sample):
    with_test = {**sample.files, sample.tests: sample.files[sample.tests] + sample.new_test}

    def judged(files, expression):
        project.write({**files, sample.source: files[sample.source].replace("a - b", expression)})
        before = project.state()
        answer = project.verify("--intent", "fix")
        assert project.state() == before
        return answer

    wrong = judged(with_test, "a + b * 2")
    assert (wrong.code, wrong.json["verdict"]) == (1, "contradicted"), wrong
    [failure] = wrong.findings("test-failed")
    lines = with_test[sample.tests].split("\n")
    assert failure["path"] == sample.tests
    assert "add" in failure["test"].lower()
    assert "2, 3" in lines[failure["line"] - 1] + lines[failure["line"] - 2]

    untested = judged(sample.files, "a + b")
    assert (untested.code, untested.outcome(), untested.check()["control"]["outcome"]) == (3, "blind", "missed"), (
        untested
    )

    right = judged(with_test, "a + b")
    assert (right.code, right.json["rung"], right.check()["control"]["outcome"]) == (0, "substantive", "caught"), right
    assert right.check()["evidence"]["counts"]["passed"] == 2


@pytest.mark.parametrize(
    ("manager", "lock"), [("npm", "package-lock.json"), ("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")]
)
def test_a_workspace_package_is_loaded_from_the_copy(repo, manager, lock):
    require(manager)
    project = repo(
        {
            **package("node --test packages/app/calc.test.js", private=True, workspaces=["packages/*"]),
            lock: "",
            "packages/lib/package.json": '{"name": "lib", "version": "1.0.0", "main": "calc.js"}',
            "packages/lib/calc.js": COMMON["calc.js"],
            "packages/app/calc.test.js": NODE_TEST.replace("./calc", "lib"),
        }
    )
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/lib").symlink_to("../packages/lib")
    project.write({"packages/lib/calc.js": COMMON["calc.js"].replace("a - b", "a + b")})
    answer = project.write({"packages/app/calc.test.js": NODE_TEST.replace("./calc", "lib") + NODE_ADD}).verify(
        "--intent=fix"
    )
    assert answer.code == 0, answer
    assert answer.check()["evidence"]["command"].startswith(manager)


@pytest.mark.parametrize("run", ["make test", "PYTHONPATH=. pytest -x -q", "python -m pytest -n 2"])
def test_the_projects_own_command_is_kept(repo, run, request):
    if "-n" in run.split():
        request.getfixturevalue("with_plugins")
        request.getfixturevalue("no_collector")
    makefile = "test:\n\tPYTHONPATH=. python -m pytest -q\n"
    project = repo({**CALC, "Makefile": makefile, "couldfail.toml": f"[checks.tests]\nrun = '{run}'"})
    assert project.write(CALC_FIX).verify("--intent=fix").code == 0
    answer = project.write({"calc.py": FIXED.replace("n * 2", "n").replace("a + b", "a")}).verify()
    assert len(answer.findings("test-failed")) == 2, answer


SHELL_SUITE = {
    "add.sh": "echo $(($1 - $2))\n",
    "tests/run.sh": 'echo 1..1\n[ "$(sh add.sh 1 0)" = 1 ] && echo "ok 1 zero"\n',
}
SHELL_TESTS = """
    echo 1..2
    [ "$(sh add.sh 1 0)" = 1 ] && echo "ok 1 zero"
    [ "$(sh add.sh 2 3)" = 5 ] && echo "ok 2 adds" || { echo "not ok 2 adds"; exit 1; }
"""


@pytest.mark.parametrize(
    "keys", ["run = 'sh tests/run.sh'\nreport = '-'", "run = 'sh tests/run.sh > r.tap'\nreport = '*.tap'"]
)
def test_any_command_with_a_report(repo, keys):
    project = repo({**SHELL_SUITE, "couldfail.toml": f"[checks.tests]\n{keys}"})
    assert project.write({"tests/run.sh": SHELL_TESTS}).verify().outcome() == "contradicted"
    answer = project.write({"add.sh": "echo $(($1 + $2))\n"}).verify()
    assert (answer.code, answer.check()["control"]["outcome"]) == (0, "caught"), answer


@pytest.mark.usefixtures("no_collector")
def test_a_junit_report_is_joined_to_its_tests(repo):
    contract = "[checks.tests]\nrun = 'python -m pytest --junitxml=out/r.xml'\nreport = 'out/r.xml'"
    project = repo({**CALC, "couldfail.toml": contract})
    [failure] = project.write({"test_calc.py": TEST_DOUBLE + TEST_ADD}).verify().findings("test-failed")
    assert (failure["path"], failure["line"]) == ("test_calc.py", 9)
    assert project.write(CALC_FIX).verify("--intent=fix").code == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("run = 'true'\nreport = 'r.tap'", "wrote no report"),
        ("run = 'echo all good > r.tap'\nreport = 'r.tap'", "could not read the report"),
        ("run = 'echo 5 passed'", "no test runner reported"),
        ("run = 'no-such-runner'", "the program no-such-runner"),
    ],
)
def test_an_exit_code_or_an_old_report_is_not_a_result(repo, keys, message):
    project = repo({**CALC, "r.tap": "1..1\nok 1\n", "couldfail.toml": f"[checks.tests]\n{keys}"})
    answer = project.write(CALC_FIX).verify()
    assert (answer.code, answer.outcome(), answer.json["rung"]) == (3, "unavailable", "none"), answer
    assert message in answer.check()["summary"]


@pytest.mark.usefixtures("no_collector")
def test_a_monorepo_runs_the_suites_that_the_change_concerns(repo):
    require("node")
    web = {f"web/{name}": text for name, text in PROJECTS["node"].files.items()}
    project = repo({**web, "api/pyproject.toml": "", **{f"api/{name}": text for name, text in CALC.items()}})
    answer = project.write({f"api/{name}": text for name, text in CALC_FIX.items()}).verify()
    assert (answer.code, [entry["id"] for entry in answer.json["not_run"]]) == (0, ["tests-web"]), answer
    answer = project.write({"web/calc.js": web["web/calc.js"].replace("a - b", "a + b")}).verify()
    assert (answer.outcome("tests-api"), answer.outcome("tests-web")) == ("supported", "blind"), answer


@pytest.mark.usefixtures("no_collector")
def test_of_two_suites_over_the_same_code_one_has_to_notice(repo):
    contract = "[checks.tests]\nrun = 'pytest test_calc.py'\n[checks.slow]\nkind = 'tests'\nrun = 'pytest test_slow.py'"
    answer = repo({**CALC, "test_slow.py": TEST_DOUBLE, "couldfail.toml": contract}).write(CALC_FIX).verify()
    assert (answer.code, answer.check("slow")["control"]["outcome"], answer.check("slow")["findings"]) == (
        0,
        "not-needed",
        [],
    ), answer
