"""Steps 2 and 4: old failures, and which failures on the base's code count."""

import pytest
from repos import BUGGY, CALC, CALC_FIX, CALC_RED, FIXED, TEST_ADD, TEST_DOUBLE

pytestmark = pytest.mark.usefixtures("no_collector")

OLD_FAILURE = {"test_old.py": "import calc\n\n\ndef test_old():\n    assert calc.double(1) == 7\n"}


def with_test(body, source=FIXED):
    return {"calc.py": source, "test_calc.py": f"{TEST_DOUBLE}\n\ndef test_new():\n    {body}\n"}


@pytest.mark.parametrize(
    "body",
    [
        "assert calc.triple(2) == 6",
        "from calc import triple; assert triple(2) == 6",
        "assert hasattr(calc, 'triple')",
        "import inspect; assert 'a + b' in inspect.getsource(calc.add)",
        "assert 'a + b' in open('calc.py').read()",
        "assert calc.add(2, 0) == 2",
    ],
)
def test_a_fix_needs_a_test_that_fails_on_the_old_behaviour(repo, body):
    answer = repo(CALC).write(with_test(body, FIXED + "\n\ndef triple(n):\n    return n * 3\n")).verify("--intent=fix")
    assert answer.outcome() == "blind", answer


@pytest.mark.parametrize("fault", ["a + c", "a.total + b", "[][a]", "__import__('signal').pause()"])
def test_a_crash_or_hang_in_the_old_code_is_behaviour(repo, fault):
    contract = f"[checks.tests]\ntimeout = {3 if 'pause' in fault else 120}"
    project = repo({**CALC, "calc.py": BUGGY.replace("a - b", fault), "couldfail.toml": contract})
    answer = project.write(with_test("calc.add(2, 3)")).verify("--intent=fix")
    assert answer.code == 0, answer


def test_making_a_failing_test_pass(repo):
    answer = repo(CALC_RED).write({"calc.py": FIXED}).verify("--intent=fix")
    assert (answer.code, answer.check()["evidence"]["reverted_failures"]) == (0, ["test_calc.py::test_add"]), answer


def test_a_test_that_fails_on_any_second_run_is_no_control(repo, tmp_path):
    body = f"import os; assert calc.add(2, 0) == 2; os.mkdir('{tmp_path / 'once'}')"
    assert repo(CALC).write(with_test(body)).verify("--intent=fix").outcome() == "blind"


def test_a_test_that_fails_only_because_it_ran_alone_is_no_control(repo):
    first = {
        "test_a.py": "import calc\n\n\ndef test_a():\n    calc.READY = calc.double(1)\n    assert calc.READY == 2\n"
    }
    work = with_test("assert calc.add(vars(calc).get('READY', 0), 0) == 2")
    assert repo({**CALC, **first}).write(work).verify("--intent=fix").outcome() == "blind"


def test_an_edited_doctest_does_not_vouch_for_itself(repo):
    source = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n'
    project = repo({"calc.py": source, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    assert (
        project.write({"calc.py": source.replace("5", "6").replace("a - b", "a * b")}).verify("--intent=fix").code != 0
    )
    assert project.write({"calc.py": source.replace("a - b", "a + b")}).verify("--intent=fix").code == 0


@pytest.mark.parametrize(
    "work",
    [
        {"README.md": "Words.\n"},
        {"calc.py": "# Sums.\n" + BUGGY.replace("a - b", "(a-b)")},
        {"test_more.py": TEST_DOUBLE.replace("4) == 8", "5) == 10"), "requirements-dev.txt": "pytest\n"},
        {"calc.py": BUGGY.partition("\n\n\n")[2]},
    ],
    ids=["docs", "comments and layout", "tests", "removal"],
)
def test_no_control_is_needed_unless_a_fix_is_claimed(repo, work):
    project = repo(CALC).write(work)
    answer = project.verify()
    assert (answer.code, answer.check()["control"]["outcome"]) == (0, "not-needed"), answer
    assert project.verify("--intent=fix").outcome() == "blind"


def test_no_change_is_not_a_completed_task(repo):
    answer = repo(CALC).verify("--base=HEAD")
    assert (answer.code, answer.json["rung"]) == (3, "ran")
    assert "nothing has changed" in answer.check()["summary"]


def test_a_first_commit(repo):
    assert repo({**CALC, **CALC_FIX}).verify().code == 0


def test_an_old_failure_is_listed_and_not_blamed(repo):
    project = repo({**CALC, **OLD_FAILURE}).write(CALC_FIX)
    answer = project.verify()
    assert (answer.code, [finding["level"] for finding in answer.findings("old-failure")]) == (0, ["notice"]), answer
    assert "1 old failure" in answer.check()["summary"]
    assert project.verify("--intent=fix").outcome() == "partial"
    assert project.write({**CALC, "README.md": "x"}).verify().outcome() == "partial"


def test_a_fix_that_turns_one_old_failure_green(repo):
    assert repo({**CALC_RED, **OLD_FAILURE}).write({"calc.py": FIXED}).verify("--intent=fix").code == 0


@pytest.mark.parametrize(
    ("contract", "outcome"),
    [
        ("[[waive]]\nrule = 'old-failure'\npath = 'test_old.py'\nreason = 'Known.'", "supported"),
        ("[checks.tests]\nall_green = true", "contradicted"),
    ],
)
def test_the_contract_decides_on_old_failures(repo, contract, outcome):
    project = repo({**CALC, **OLD_FAILURE, "couldfail.toml": contract}).write(CALC_FIX)
    assert project.verify("--intent=fix").outcome() == outcome


def test_an_old_failure_that_the_work_edited_is_the_works(repo):
    edited = {"test_old.py": OLD_FAILURE["test_old.py"].replace("7", "9")}
    assert repo({**CALC, **OLD_FAILURE}).write({**CALC_FIX, **edited}).verify().outcome() == "contradicted"


def test_a_test_that_fails_on_the_base_only_when_alone_is_no_old_failure(repo):
    tests = "import calc\n\n\ndef test_a():\n    calc.N = 4\n\n\ndef test_b():\n    assert calc.double(calc.N) == 8\n"
    project = repo({"calc.py": BUGGY, "test_calc.py": tests})
    answer = project.write(
        {"calc.py": FIXED.replace("n * 2", "n * 3"), "test_new.py": "import calc" + TEST_ADD}
    ).verify()
    assert answer.outcome() == "contradicted", answer


def test_new_tests_that_did_not_run_are_named(repo):
    skipped = "\n\n@pytest.mark.skipif(sys.platform != 'win32', reason='Windows')\ndef test_win():\n    assert calc.add(1, 1) == 2\n"
    project = repo(CALC_RED).write({"calc.py": FIXED, "test_win.py": "import sys, pytest, calc" + skipped})
    answer = project.verify()
    assert (answer.code, [finding["test"] for finding in answer.findings("test-not-run")]) == (0, ["test_win"]), answer
    # With no red test that the change turns green, only the skipped one could have shown it.
    project.write({"calc.py": CALC["calc.py"], "test_calc.py": CALC["test_calc.py"], "test_win.py": None}).commit()
    answer = project.write({"calc.py": FIXED, "test_win.py": "import sys, pytest, calc" + skipped}).verify()
    assert "new-tests-not-run" in answer.blocking(), answer


def test_a_new_name_in_the_test_file_does_not_hide_a_real_regression_test(repo):
    source = FIXED + "\n\ndef triple(n):\n    return n * 3\n"
    tests = "from calc import triple\n" + TEST_DOUBLE + "\n\ndef test_triple():\n    assert triple(2) == 6\n"
    project = repo(CALC).write({"calc.py": source, "test_calc.py": tests})
    assert project.verify("--intent=fix").outcome() == "blind"
    answer = project.write({"test_calc.py": tests + TEST_ADD}).verify("--intent=fix")
    assert (answer.code, answer.check()["evidence"]["reverted_failures"]) == (0, ["test_calc.py::test_add"]), answer


def test_old_functions_are_not_run_against_data_that_changed_with_them(repo):
    before = "FACTOR = 2\n\n\ndef double(n):\n    return n * FACTOR\n"
    after = "FACTOR = 1\nNAME = 'calc'\n\n\ndef double(n):\n    return n << FACTOR\n"
    tests = "from calc import NAME\n" + TEST_DOUBLE + "\n\ndef test_five():\n    assert calc.double(5) == 10\n"
    project = repo({**CALC, "calc.py": before}).write({"calc.py": after, "test_calc.py": tests})
    assert project.verify("--intent=fix").outcome() == "blind"


def test_a_file_that_never_loaded_is_an_old_failure_though_it_was_edited(repo):
    broken = "import calc\n\ncalc.double(1) / 0\n"
    answer = (
        repo({**CALC, "test_old.py": broken})
        .write({**CALC_FIX, "test_old.py": broken + TEST_ADD.replace("2, 3", "1, 4")})
        .verify()
    )
    assert (answer.code, len(answer.findings("old-failure")), len(answer.findings("test-not-run"))) == (0, 1, 1), answer


def test_no_mutants_are_tried_beside_old_failures(repo):
    answer = repo({**CALC, **OLD_FAILURE}).write({"calc.py": BUGGY.replace("n * 2", "n + n")}).verify()
    assert (answer.outcome(), answer.check()["evidence"]["mutants"]["tried"]) == ("partial", 0), answer
