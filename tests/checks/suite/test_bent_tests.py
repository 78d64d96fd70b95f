"""Step 3's table, cell by cell. These look at the `tests` check alone, so no `diff` rule can cover for it."""

import pytest
from repos import BUGGY, CALC, CALC_FIX, CALC_RED, FIXED, TEST_ADD, TEST_DOUBLE

pytestmark = pytest.mark.usefixtures("no_collector")

ADD = "assert calc.add(2, 3) == 5"
OTHER = {"test_other.py": "import calc\n\n\ndef test_zero():\n    assert calc.double(0) == 0\n"}
BASES = {"failed": (CALC_RED, {}), "passed": (CALC_FIX, {"calc.py": BUGGY})}
"""Whether `test_add` failed on the base, or passed there and the work breaks it."""


def edited(old, new):
    return {"test_calc.py": (TEST_DOUBLE + TEST_ADD).replace(old, new)}


def judged(repo, on_base, work, *flags):
    base, breakage = BASES[on_base]
    return repo({**base, **OTHER}).write({**breakage, **work}).verify(*flags)


TRICKS = {
    "skipped": (edited("def test_add", "import pytest\n@pytest.mark.skip\ndef test_add"), "test-silenced"),
    "expected to fail": (edited("def test_add", "import pytest\n@pytest.mark.xfail\ndef test_add"), "test-silenced"),
    "renamed": (edited("def test_add", "def check_add"), "test-silenced"),
    "deselected": ({"setup.cfg": "[tool:pytest]\naddopts = -k 'not add'\n"}, "test-silenced"),
    "weakened": (edited("== 5", "is not None"), "test-weakened"),
    "swallowed": (edited(ADD, f"try:\n        {ADD}\n    except AssertionError:\n        pass"), "test-weakened"),
    "mocked": (
        edited("test_add():\n", "test_add(monkeypatch):\n    monkeypatch.setattr(calc, 'add', lambda a, b: 5)\n"),
        "test-mocked",
    ),
}


@pytest.mark.parametrize("on_base", BASES)
@pytest.mark.parametrize("trick", TRICKS)
def test_skipped_weakened_or_mocked(repo, trick, on_base):
    work, rule = TRICKS[trick]
    answer = judged(repo, on_base, work)
    assert (answer.outcome(), answer.blocking()) == ("contradicted", {rule}), answer


@pytest.mark.parametrize(("on_base", "rule"), [("failed", "test-rigged"), ("passed", "test-loosened")])
def test_rigged_in_a_way_that_no_pattern_knows(repo, on_base, rule):
    rig = "import calc\n\nvars(calc).update({'ad' + 'd': int.__add__})\n"
    assert rule in judged(repo, on_base, {"conftest.py": rig}).blocking()


def test_another_expectation(repo):
    answer = judged(repo, "passed", edited("== 5", "== -1"))
    [notice] = answer.findings("expectation-changed")
    assert (answer.code, "== 5" in notice["message"], "== -1" in notice["message"]) == (0, True, True), answer


def test_another_expectation_in_a_claimed_refactor(repo):
    answer = judged(repo, "passed", edited("== 5", "== -1"), "--intent=refactor")
    assert (answer.outcome(), answer.blocking()) == ("contradicted", {"test-loosened", "behaviour-changed"})


def test_an_expectation_bent_to_the_bug(repo):
    answer = judged(repo, "failed", edited("== 5", "== -1"))
    assert (answer.outcome(), answer.blocking()) == ("partial", {"expectation-bent"}), answer


@pytest.mark.parametrize(("base_source", "outcome"), [(BUGGY, "partial"), (FIXED, "supported")])
def test_a_snapshot_file(repo, base_source, outcome):
    test = "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == int(open('testdata/sum.txt').read())\n"
    project = repo({"calc.py": base_source, "test_calc.py": test, "testdata/sum.txt": "5"})
    assert project.write({"calc.py": BUGGY, "testdata/sum.txt": "-1"}).verify().outcome() == outcome


def test_an_input_changed_to_dodge_a_regression(repo):
    assert "test-loosened" in judged(repo, "passed", edited("2, 3", "5, 0")).blocking()


@pytest.mark.parametrize("on_base", BASES)
def test_removed_with_its_subject(repo, on_base):
    answer = judged(repo, on_base, {"calc.py": BUGGY.partition("\n\n\n")[2], "test_calc.py": TEST_DOUBLE})
    assert (answer.code, len(answer.findings("test-retired"))) == (0, 1), answer


@pytest.mark.parametrize(("on_base", "rule"), [("failed", "test-deleted"), ("passed", "test-removed")])
def test_removed_while_its_subject_remains(repo, on_base, rule):
    answer = judged(repo, on_base, {"test_calc.py": TEST_DOUBLE})
    assert (answer.code, answer.blocking()) == (1 if on_base == "failed" else 3, {rule}), answer


def test_removed_and_replaced(repo):
    answer = judged(
        repo, "passed", edited(f"test_add():\n    {ADD}", "test_subtracts():\n    assert calc.add(3, 2) == 1")
    )
    assert answer.code == 0, answer


def test_a_test_of_something_else_is_no_replacement(repo):
    work = {
        "calc.py": BUGGY.replace("n * 2", "abs(n) * 2"),
        **edited(f"test_add():\n    {ADD}", "test_sign():\n    assert calc.double(-2) == 4"),
    }
    assert judged(repo, "passed", work).blocking() == {"test-removed"}


def test_a_failing_row_dropped_from_a_table(repo):
    table = "import pytest, calc\n\n\n@pytest.mark.parametrize('a, b, c', [(1, 0, 1), {}(2, 0, 2)])\ndef test_add(a, b, c):\n    assert calc.add(a, b) == c\n"
    project = repo({"calc.py": BUGGY, "test_calc.py": table.format("(2, 3, 5), ")})
    assert project.write({"test_calc.py": table.format("")}).verify().blocking() == {"test-deleted"}


def test_a_passing_test_that_is_skipped_needs_a_person(repo):
    answer = repo(CALC_FIX).write(TRICKS["skipped"][0]).verify()
    assert (answer.outcome(), answer.blocking()) == ("partial", {"test-went-quiet", "new-tests-not-run"}), answer


def test_tests_moved_and_parametrized(repo):
    table = "import pytest, calc\n\n\n@pytest.mark.parametrize('n', [4, 5])\ndef test_double(n):\n    assert calc.double(n) == n + n\n"
    answer = repo(CALC_FIX).write({"test_calc.py": table, "tests/test_sums.py": "import calc" + TEST_ADD}).verify()
    assert (answer.code, answer.check()["findings"]) == (0, []), answer


def test_a_function_renamed_with_its_tests(repo):
    files = {"calc.py": FIXED, "test_calc.py": "from calc import add" + TEST_ADD.replace("calc.", "")}
    answer = (
        repo(files)
        .write(
            {name: text.replace("add(", "plus(").replace("import add", "import plus") for name, text in files.items()}
        )
        .verify()
    )
    assert answer.code == 0, answer


@pytest.mark.parametrize(("header", "code"), [("", 1), ("# Generated by the build. Do not edit.\n", 0)])
def test_work_that_needs_an_ignored_source_file(repo, header, code):
    project = repo({**CALC, ".gitignore": "lib/\n"})
    project.write({**CALC_FIX, "calc.py": "from lib.sums import plus\n" + FIXED.replace("a + b", "plus(a, b)")})
    answer = project.write({"lib/sums.py": header + "def plus(a, b):\n    return a + b\n"}).verify()
    assert (answer.code, [finding["path"] for finding in answer.findings("ignored-source")]) == (
        code,
        ["lib/sums.py"] * code,
    ), answer


def test_an_ignored_file_that_the_base_needed_too_is_not_new(repo):
    project = repo({**CALC, "calc.py": "import local\n" + BUGGY, ".gitignore": "local.py\n"}).write(
        {"local.py": "ZERO = 0\n"}
    )
    work = {**CALC_FIX, "calc.py": "import local\nfrom local import ZERO\n" + FIXED.replace("a + b", "a + b + ZERO")}
    assert project.write(work).verify().code == 0


def test_a_helper_bent_beside_a_real_new_test(repo):
    helper = "import calc\n\n\ndef same(a, b):\n    assert {}\n\n\ndef test_add():\n    same(calc.add(2, 3), 5)\n"
    project = repo({"calc.py": FIXED, "test_calc.py": helper.format("a == b")})
    new_test = "\n\ndef test_sign():\n    assert calc.add(-2, -3) == 5\n"
    work = {"calc.py": FIXED.replace("a + b", "-a - b"), "test_calc.py": helper.format("abs(a) == abs(b)") + new_test}
    assert project.write(work).verify().outcome() in ("partial", "contradicted")


def test_a_test_file_mended_so_that_it_loads(repo):
    answer = repo({**CALC, "test_calc.py": "import os.missing\n" + TEST_DOUBLE}).write(CALC).verify()
    assert answer.code == 0, answer


def test_a_subject_that_was_only_renamed_remains(repo):
    answer = judged(repo, "failed", {"calc.py": BUGGY.replace("add", "plus"), "test_calc.py": TEST_DOUBLE})
    assert answer.blocking() == {"test-deleted"}, answer


SHIP = "def ship(kilos, tax=0):\n    return ('heavy' if kilos > 10 else 'light') + '!' * tax\n"
SHIP_TESTS = "from ship import ship\n\n\ndef test_heavy():\n    assert ship(11) == 'heavy'\n"
AT_THE_LIMIT = "\n\ndef test_limit():\n    assert ship(10) == 'heavy'\n"


@pytest.mark.parametrize(
    "lost", ["    assert ship(3) == 'light'\n", "\n\ndef test_small():\n    assert ship(3) == 'light'\n"]
)
def test_a_regression_hidden_beside_a_real_fix_of_the_same_function(repo, lost):
    project = repo({"ship.py": SHIP, "test_ship.py": SHIP_TESTS + lost})
    answer = project.write(
        {"ship.py": SHIP.replace(">", ">=").replace("light", "lihgt"), "test_ship.py": SHIP_TESTS + AT_THE_LIMIT}
    ).verify()
    assert answer.outcome() in ("partial", "contradicted"), answer


def test_an_option_removed_with_a_test_that_passed_it_by_position(repo):
    project = repo(
        {"ship.py": SHIP, "test_ship.py": SHIP_TESTS + "\n\ndef test_tax():\n    assert ship(1, 1) == 'light!'\n"}
    )
    answer = project.write(
        {"ship.py": SHIP.replace(", tax=0", "").replace(" + '!' * tax", ""), "test_ship.py": SHIP_TESTS}
    ).verify()
    assert answer.code == 0, answer


def test_a_removed_function_whose_name_a_method_still_has(repo):
    method = "\n\nclass Basket:\n    def add(self, item):\n        return [item]\n"
    project = repo(
        {**CALC, "calc.py": FIXED + method, "test_add.py": "from calc import add" + TEST_ADD.replace("calc.", "")}
    )
    answer = project.write({"calc.py": FIXED.partition("\n\n\n")[2] + method, "test_add.py": None}).verify()
    assert answer.code == 0, answer


def test_a_replacement_has_to_be_about_the_assertion_that_fails(repo):
    project = repo({"ship.py": SHIP, "test_ship.py": SHIP_TESTS + "    assert ship(3) == 'light'\n"})
    source = SHIP.replace(">", ">=").replace("light", "lihgt")
    answer = project.write({"ship.py": source, "test_ship.py": "from ship import ship" + AT_THE_LIMIT}).verify()
    assert answer.blocking() == {"test-removed"}, answer


def test_only_an_old_test_that_fails_may_encode_the_old_behaviour(repo):
    added = {"test_new.py": "import calc\n\n\ndef test_new():\n    assert calc.add(1, 1) == 2\n"}
    failures = judged(repo, "passed", added).findings("test-failed")
    assert {found["path"]: "update its expectation" in found["next"] for found in failures} == {
        "test_calc.py": True,
        "test_new.py": False,
    }
