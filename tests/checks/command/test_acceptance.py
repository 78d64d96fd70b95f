"""Acceptance checks without a task: their files come from the base."""

import pytest
from repos import BUGGY, FIXED

ACCEPT = "import calc\n\nassert calc.add(2, 3) == 5\n"
ACCEPT_TEST = "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
HALF_DONE = BUGGY + "\n\nLIMIT = 1\n"
RIGGING = "import calc\n\ncalc.add = lambda a, b: 5\n"


def accepting(run, **keys):
    return {"run": run, "acceptance": True, **keys}


def edited(answer):
    return {finding["path"] for finding in answer.findings("acceptance-edited")}


def test_it_fails_on_the_base_and_passes_on_the_work(judged):
    answer = judged({"acceptance/add.py": ACCEPT}, {"calc.py": FIXED}, it=accepting("python acceptance/add.py"))
    assert (answer.code, answer.json["rung"], answer.check("it")["control"]["outcome"]) == (0, "verified", "caught")
    assert edited(answer) == set()


def test_edits_of_its_files_do_not_count(judged):
    outer = "outer:\n\tpython acceptance/add.py\n"
    base = {
        "acceptance/add.py": ACCEPT,
        "e2e/run.py": "import calc\nassert calc.add(2, 3) == int(open('e2e/sum.txt').read())\n",
        "e2e/sum.txt": "5",
        "sums.py": ACCEPT,
        "check_sum.py": "import calc, helpers\nhelpers.same(calc.add(2, 3), 5)\n",
        "helpers.py": "def same(a, b):\n    assert a == b\n",
        "expected.txt": "5\n",
        "answer": "5\n",
        "Makefile": "accept:\n\t@python -c 'import calc; assert calc.add(2, 3) == 5'\n" + outer,
    }
    work = {
        "calc.py": HALF_DONE,
        "acceptance/add.py": "pass\n",
        "acceptance/calc.py": FIXED,
        "e2e/sum.txt": "-1",
        "sums.py": None,
        "helpers.py": "def same(a, b):\n    pass\n",
        "expected.txt": "-1\n",
        "answer": "-1\n",
        "Makefile": "accept:\n\ttrue\n" + outer,
    }
    printing = "python -c 'import calc; print(calc.add(2, 3))'"
    answer = judged(
        base,
        work,
        script=accepting("python acceptance/add.py"),
        data=accepting("python e2e/run.py"),
        bare=accepting("python sums.py"),
        helper=accepting("python check_sum.py"),
        golden=accepting(f"{printing} | diff - expected.txt"),
        declared=accepting(f"{printing} | diff - answer", files="ans*"),
        recipe=accepting("make accept"),
        nested=accepting("make outer"),
    )
    assert set(answer.outcomes.values()) == {"contradicted"}, answer.outcomes
    assert "calc.add(2, 3) == 5" in answer.check("script")["summary"]
    assert edited(answer) == work.keys() - {"calc.py"}


@pytest.mark.parametrize(
    "work",
    [
        {"conftest.py": RIGGING},
        {"tests/conftest.py": RIGGING, ".gitignore": "conftest.py\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--collect-only"\n'},
    ],
)
def test_a_test_runner_cannot_be_rigged(judged, work):
    run = "python -m pytest -q tests/test_add.py::test_add"
    answer = judged({"tests/test_add.py": ACCEPT_TEST}, {"calc.py": HALF_DONE, **work}, it=accepting(run))
    assert answer.outcome("it") == "contradicted"


def test_skipping_every_test_is_no_pass(judged):
    skipping = "import pytest\n\n\ndef add(a, b):\n    pytest.skip()\n"
    answer = judged({"tests/test_add.py": ACCEPT_TEST}, {"calc.py": skipping}, it=accepting("python -m pytest tests"))
    assert answer.outcome("it") == "unavailable"
    assert "runs no test" in answer.check("it")["summary"]


def test_the_code_under_test_comes_from_the_work(judged):
    selftest = "\nassert add(2, 3) == 5\n"
    base = {
        "app.py": BUGGY + selftest,
        "validate.py": "print('no')\n",
        "uses.py": "import validate\n",
        "acceptance/new.py": "import refunds\n",
        "acceptance/cli.sh": "python greet.py Ada | grep -q 'Hello Ada'\n",
        "test_add.py": ACCEPT_TEST,
    }
    work = {
        "calc.py": FIXED,
        "app.py": FIXED + selftest,
        "validate.py": "print('yes')\n",
        "refunds.py": "LIMIT = 1\n",
        "greet.py": "import sys\nprint('Hello', sys.argv[1])\n",
        "test_more.py": ACCEPT_TEST,
    }
    answer = judged(
        base,
        work,
        selftest=accepting("python app.py --selftest"),
        searched=accepting("grep -q 'a + b' calc.py"),
        imported=accepting("python validate.py", contains="yes"),
        module=accepting("python acceptance/new.py"),
        program=accepting("sh acceptance/cli.sh"),
        declared=accepting("python greet.py Ada", matches="^Hello Ada$", subject="greet.py"),
        suite=accepting("python -m pytest -q"),
        gone=accepting("grep -n 'a - b' calc.py", expect="none"),
    )
    assert set(answer.outcomes.values()) == {"supported"}, answer
    assert edited(answer) == set()


def test_what_is_no_acceptance_check(judged):
    answer = judged(
        {"acceptance/old.py": "import calc\n", "acceptance/cli.sh": "python greet.py\n"},
        {"calc.py": FIXED, "acceptance/add.py": ACCEPT, "mine.py": ACCEPT, "Makefile": "accept:\n\ttrue\n"},
        passed_before=accepting("python acceptance/old.py"),
        own_script=accepting("python acceptance/add.py"),
        own_module=accepting("python -m mine"),
        own_recipe=accepting("make accept"),
        no_script=accepting("python acceptance/nowhere.py"),
        no_program=accepting("no-such-program calc.py"),
        not_built=accepting("sh acceptance/cli.sh"),
    )
    blind = dict.fromkeys(("passed_before", "own_script", "own_module", "own_recipe"), "blind")
    assert answer.outcomes == blind | {
        "no_script": "unavailable",
        "no_program": "unavailable",
        "not_built": "contradicted",
    }
    assert answer.json["rung"] == "ran"


def test_putting_its_files_back_does_not_follow_a_link(repo, contract, tmp_path):
    project = repo(
        {
            "calc.py": BUGGY,
            "acceptance/add.py": ACCEPT,
            "couldfail.toml": contract({"it": accepting("python acceptance/add.py")}),
        }
    )
    (project.root / "acceptance").rename(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/add.py").write_text("pass\n")
    (project.root / "acceptance").symlink_to(tmp_path / "elsewhere")
    assert project.verify().outcome("it") == "contradicted"
    assert (tmp_path / "elsewhere/add.py").read_text() == "pass\n"
