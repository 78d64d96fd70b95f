"""A project's own script, nose2, tox and nox, and suites too large to load whole."""

import pytest
from build_samples import PACKAGE, put_on_path, tool_folder
from repos import BUGGY, FIXED, UNIT, UNIT_ADD, UNIT_DOUBLE
from runner_rig import project

from couldfail.runners.registry import detect_here
from couldfail.runners.tox_nox_sessions import needed_packages, nox_session, tox_environment

PLAIN = {"tests/test_a.py": "def test_a(): pass"}
DJANGO = "from django.test.utils import get_runner"


def command(files):
    return detect_here(project(files))[0].command


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/runtests.py": DJANGO, **PLAIN}, "python tests/runtests.py"),
        ({"runtests.py": "unittest.main()", **UNIT}, "python runtests.py"),
        ({"runtests.py": "unittest.main()", **PLAIN}, "python -m pytest"),
        ({"runtests.py": "from mine import runner", **UNIT}, "python -m unittest discover"),
        ({"bin/test": "#!/usr/bin/env python\nimport pytest", **PLAIN}, "python bin/test"),
        ({"bin/test": "#!/usr/bin/env python\nimport pytest", "conftest.py": "", **PLAIN}, "python -m pytest"),
        ({"run_tests.sh": "#!/bin/bash -e\nMODE=test pytest", **PLAIN}, "bash -e run_tests.sh"),
        ({"run_tests.sh": "docker compose run app pytest", **PLAIN}, "python -m pytest"),
        ({"requirements-dev.txt": "nose2", "ci.sh": "nose2 -v -s tests", **PLAIN}, "python -m nose2 -s tests"),
        ({"requirements-dev.txt": "nose2\npytest", **PLAIN}, "python -m pytest"),
    ],
)
def test_detection(files, expected):
    assert command(files) == expected


def test_tox_and_nox_are_for_what_cannot_run_without_them(monkeypatch, tmp_path):
    (tmp_path / "nox").touch(0o755)
    put_on_path(monkeypatch, tmp_path)
    assert command(PACKAGE) == "python -m unittest discover -s tests"
    needy = PACKAGE | {"requirements.txt": "not-installed-here>=1"}
    assert command(needy | {"tox.ini": ""}) == "nox -s tests"
    (tmp_path / "tox").touch(0o755)
    assert command(needy) == "tox -e py"


RUNS = "\n[testenv]\ncommands = pytest {posargs}"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("tox.ini", "[tox]\nenvlist = docs,py{310-314},py310-pytestmain" + RUNS, "py"),
        ("tox.ini", "[tox]\nenv_list =\n  py{311, 312}-django{42,52,main}\n  py312-lint" + RUNS, "py-django52"),
        ("tox.ini", "[testenv]\ncommands = flake8\n[testenv:unit]\ncommands = pytest", "unit"),
        ("tox.ini", "[testenv:docs]\ncommands = pytest --doctest-glob=*.rst", None),
        ("tox.ini", "no section", None),
        ("setup.cfg", "[tox:tox]\nenvlist = py39-sqlite" + RUNS, "py-sqlite"),
        ("pyproject.toml", '[tool.tox]\nenv_list = ["3.13"]\nenv_run_base.commands = [["pytest"]]', "py"),
        ("tox.toml", 'env.tests.commands = [["pytest"]]\nenv_list = 3', "tests"),
    ],
)
def test_one_environment_of_tox(name, text, expected):
    assert tox_environment(project({name: text})) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@nox.session\ndef lint(s): s.run('ruff')\n@nox.session(python=ALL)\ndef tests(s): run(s)", ("tests", True)),
        ("@session(name='suite', python=False)\ndef f(s): s.run('pytest')", ("suite", False)),
        ("@nox.session\ndef docs(s): s.run('pytest', 'docs')\ndef tests(): pass", None),
        ("def (", None),
    ],
)
def test_one_session_of_nox(text, expected):
    assert nox_session(text) == expected


def test_packages_for_one_platform_are_not_needed():
    manifest = """[project]\ndependencies = ["attrs>=1", "colorama; os_name == 'nt'", "rich[all]"]"""
    assert needed_packages(project({"pyproject.toml": manifest})) == ("attrs", "rich")


@pytest.mark.parametrize("run", ["tox -e py", "nox -s tests"])
def test_the_copy_is_tested_and_not_what_was_installed(repo, monkeypatch, run):
    put_on_path(monkeypatch, tool_folder("tox", "tox"))
    # Both tools use a library of this name.
    files = {"src/packaging/__init__.py": "raise SystemExit(1)"}
    files |= {"Makefile": f"test:\n\t{run}\n", "couldfail.toml": "[checks.tests]\nrun = 'make test'"}
    project = repo(PACKAGE | files, "project")
    answer = project.write({"src/calc.py": FIXED, "tests/test_calc.py": UNIT_DOUBLE + UNIT_ADD}).verify("--intent=fix")
    assert (answer.code, answer.evidence()) == (0, {"add": "proved"}), answer
    work, reverted = answer.check()["evidence"]["runs"][:2]
    assert (work["counts"]["total"], reverted["counts"]["total"]) == (2, 1)


SCRIPT = """
    import os, sys
    import django
    from django.conf import settings
    from django.test.runner import DiscoverRunner

    here = os.path.dirname(os.path.abspath(__file__))
    sys.path.append(os.path.dirname(here))
    if __name__ == "__main__":
        with os.scandir(here) as entries:
            apps = [entry.name for entry in entries if os.path.exists(f"{entry.path}/__init__.py")]
        settings.configure(INSTALLED_APPS=apps)
        django.setup()
        sys.exit(bool(DiscoverRunner(parallel=2).run_tests(apps)))
"""
SKIPS_AT_SET_UP = """
class Absent(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise unittest.SkipTest("no service")

    def test_one(self): pass
    def test_two(self): pass
"""


def test_a_budget_finds_a_regression_without_loading_a_large_suite(repo):
    files = {"calc.py": BUGGY, "tests/runtests.py": SCRIPT, "tests/heavy/__init__.py": "raise SystemExit('loaded')"}
    files |= {f"tests/heavy/test_{number}.py": "" for number in range(400)}
    files |= {
        "tests/sums/__init__.py": "",
        "tests/sums/tests.py": UNIT_DOUBLE,
        "tests/sums/test_x.py": "import os\nos._exit(1)",
    }
    answer = repo(files).write({"calc.py": BUGGY.replace("n * 2", "n * 3")}).verify("--budget=100")
    assert [each["test"] for each in answer.findings("test-failed")] == ["tests/sums/tests.py::CalcTest::test_double"]
    assert answer.steps()[0] == "the affected tests"


def test_djangos_workers_report_failures_that_do_not_pickle(repo):
    files = {"calc.py": BUGGY, "tests/runtests.py": SCRIPT, "tests/sums/__init__.py": ""}
    project = repo(files | {"tests/sums/tests.py": UNIT_DOUBLE + SKIPS_AT_SET_UP})
    answer = project.write({"calc.py": BUGGY.replace("n * 2", "n * 3")}).verify()
    assert answer.check()["summary"] == "0 passed, 1 failed, 2 skipped", answer
    assert [(each["line"], each["message"]) for each in answer.findings("test-failed")] == [
        (8, "AssertionError: 12 != 8")
    ]
