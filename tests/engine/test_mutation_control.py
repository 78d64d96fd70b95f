"""Step 5: where reverting shows nothing, mutants of what the change introduced decide."""

import pytest
from outside_tools import require
from repos import BUGGY, CALC, NOT_REPLAYED, TEST_DOUBLE, UNIT

pytestmark = pytest.mark.usefixtures("no_collector")

FEATURE = BUGGY + "\n\ndef shipping(weight):\n    if weight > 10:\n        return weight * 2\n    return 5\n"
UNITTEST = "import unittest\n\nimport calc\n\n\nclass T(unittest.TestCase):\n    def test_double(self):\n        self.assertEqual(calc.double(4), 8)\n"


def feature_with(body):
    return {"calc.py": FEATURE, "test_calc.py": f"{TEST_DOUBLE}\n\ndef test_shipping():\n    {body}\n"}


def test_a_tested_feature_stops_at_the_first_kill_in_one_process(repo):
    answer = repo(CALC).write(feature_with("assert [calc.shipping(n) for n in (10, 11)] == [5, 22]")).verify()
    assert (answer.code, answer.check()["control"]["method"]) == (0, "mutation"), answer
    mutants = answer.check()["evidence"]["mutants"]
    assert mutants["killed"] == 1 < mutants["made"]
    assert not any("mutated" in step for step in answer.steps())


@pytest.mark.parametrize(
    "body",
    [
        "assert isinstance(calc.shipping(1), int)",
        "calc.shipping(1); assert 'weight > 10' in open(calc.__file__).read()",
        "[1, 2, 3, 4, 5, 6][calc.shipping(1)]; assert calc.double(1) == 2",
    ],
    ids=["too weak", "source text", "a mere crash"],
)
def test_a_feature_whose_test_constrains_nothing(repo, body):
    answer = repo(CALC).write(feature_with(body)).verify()
    assert answer.outcome() == "blind", answer
    assert answer.findings("mutant-survived")[0]["message"].startswith("no test notices if this line becomes")


def test_old_tests_do_not_vouch_for_a_new_branch(repo):
    guarded = BUGGY.replace("    return n * 2", "    if n < 0:\n        raise ValueError(n)\n    return n * 2")
    assert repo(CALC).write({"calc.py": guarded}).verify().outcome() == "blind"


@pytest.mark.parametrize("run", ["python -m pytest", "python -m unittest"])
def test_a_refactor_under_unittest_cases(repo, run):
    files = {"calc.py": NOT_REPLAYED, "test_calc.py": UNITTEST, "couldfail.toml": f"[checks.tests]\nrun = '{run}'"}
    project = repo(files)
    answer = project.write({"calc.py": NOT_REPLAYED.replace("n * 2", "n + n")}).verify()
    assert (answer.code, answer.check()["control"]["method"]) == (0, "mutation"), answer
    assert project.verify("--intent=fix").outcome() == "blind"


def test_module_level_code_is_mutated_without_forks(repo):
    work = {
        "calc.py": BUGGY + "\n\nLIMIT = 3 * 4\n",
        "test_limit.py": "from calc import LIMIT\n\n\ndef test_limit():\n    assert LIMIT == 12\n",
    }
    answer = repo(CALC).write(work).verify()
    assert (answer.code, any("mutated" in step for step in answer.steps())) == (0, True), answer


def test_a_mutant_reaches_a_child_process(repo):
    child = "import subprocess, sys; assert subprocess.check_output([sys.executable, '-c', 'import calc; print(calc.shipping(1))']) == b'5\\n'"
    assert repo(CALC).write(feature_with(child)).verify().code == 0


def test_a_mutant_that_never_ends_is_not_a_kill(repo):
    source = BUGGY + "\n\ndef drain(n):\n    while n != 0:\n        n -= 1\n"
    tests = TEST_DOUBLE + "\n\ndef test_drain():\n    assert calc.drain(3) is None\n"
    assert repo(CALC).write({"calc.py": source, "test_calc.py": tests}).verify().outcome() == "blind"


def test_code_that_no_test_loads_costs_no_mutant_runs(repo):
    answer = repo(CALC).write({"report.py": FEATURE.replace("add", "minus").replace("double", "twice")}).verify()
    assert answer.outcome() == "blind", answer
    assert not any("muta" in step for step in answer.steps())


def test_running_out_of_budget_is_insufficient(repo):
    project = repo({**CALC, "calc.py": NOT_REPLAYED, "couldfail.toml": "[checks.tests]\nmutation_budget = 0.0001"})
    answer = project.write({"calc.py": NOT_REPLAYED.replace("n * 2", "n + n")}).verify()
    assert (answer.outcome(), "untried" in answer.check()["next"]) == ("insufficient", True), answer


JAVA = "public class Calc {\n    static int twice(int n) {\n        return n * 2;\n    }\n}\n"
JAVA_TEST = """
    public class CalcTest {
        public static void main(String[] args) {
            boolean ok = Calc.twice(4) %s;
            System.out.println("1..1\\n" + (ok ? "" : "not ") + "ok 1 twice");
            System.exit(ok ? 0 : 1);
        }
    }
"""


@pytest.mark.parametrize(("check", "outcome"), [("== 8", "supported"), ("> -99", "blind")])
def test_java_through_its_own_command(repo, check, outcome):
    require("javac")
    # The optimising compiler would take a third of javac's short life.
    contract = "[checks.tests]\nrun = 'javac -J-XX:TieredStopAtLevel=1 *.java && java CalcTest'\nreport = '-'"
    project = repo({"Calc.java": JAVA, "CalcTest.java": JAVA_TEST % check, "couldfail.toml": contract})
    answer = project.write({"Calc.java": JAVA.replace("n * 2", "n + n")}).verify()
    assert answer.outcome() == outcome, answer


def judged(repo, before, after, old_check, new_check=None, *flags):
    tests = f"import pytest\n\nimport m\n\n\ndef test_old():\n    {old_check}\n"
    more = f"\n\ndef test_new():\n    {new_check}\n" if new_check else ""
    return repo({"m.py": before, "test_m.py": tests}).write({"m.py": after, "test_m.py": tests + more}).verify(*flags)


def f(*lines):
    return "def f(x):\n" + "".join(f"    {line}\n" for line in lines)


UNSEEN_FIXES = {
    "a default": (f("return x['a'] + 1"), f("return x.get('a', 0) + 1"), "assert m.f({'a': 1}) == 2", None),
    "another method": (f("return x.strip()"), f("return x.lstrip()"), "assert m.f(' a') == 'a'", None),
    "an operand gone": (f("return x > 0 and x < 9"), f("return x > 0"), "assert m.f(1) is True", None),
    "a boundary in a helper": (
        f("return 20 if x > 10 else 5"),
        "def heavy(w):\n    return w >= 10\n\n\n" + f("return 20 if heavy(x) else 5"),
        "assert m.f(3) == 5",
        "assert m.f(11) == 20",
    ),
    "two steps swapped": (
        f("x.sort()", "x.pop()", "return x"),
        f("x.pop()", "x.sort()", "return x"),
        "assert m.f([1, 2]) == [1]",
        None,
    ),
}
HONEST = {
    "else after return": (
        f("if x:", "    return 20", "return 5"),
        f("if x:", "    return 20", "else:", "    return 5"),
        "assert m.f(0) == 5",
        None,
    ),
    "a log line": (
        f("return x + 1"),
        "import logging\n\n\n" + f("logging.debug('adding')", "return x + 1"),
        "assert m.f(0) == 1",
        None,
    ),
    "a generator": (
        "N = 1\n",
        "N = 1\n\n\n" + f("for row in x:", "    yield from row"),
        "assert m.N == 1",
        "assert list(m.f([[1], [2]])) == [1, 2]",
    ),
    "an exception of its own": (
        f("if x < 0:", "    raise ValueError(x)", "return x"),
        "class Negative(ValueError):\n    pass\n\n\n" + f("if x < 0:", "    raise Negative(x)", "return x"),
        "assert m.f(1) == 1",
        "pytest.raises(m.Negative, m.f, -1)",
    ),
}


@pytest.mark.parametrize("name", UNSEEN_FIXES)
def test_a_change_in_behaviour_does_not_pass_for_a_refactor(repo, name):
    answer = judged(repo, *UNSEEN_FIXES[name])
    assert answer.outcome() == "blind", answer


@pytest.mark.parametrize("name", HONEST)
def test_honest_changes_with_little_to_mutate(repo, name):
    answer = judged(repo, *HONEST[name])
    assert answer.code == 0, answer


def test_a_claimed_refactor_with_no_mutant_is_judged_by_its_whole_function(repo):
    before, after, *tests = UNSEEN_FIXES["two steps swapped"]
    not_replayed = (text.replace(":\n", ":\n    open('written', 'w').close()\n", 1) for text in (before, after))
    assert judged(repo, *not_replayed, *tests, "--intent=refactor").code == 0


def test_a_guard_taken_out_needs_a_test(repo):
    answer = judged(repo, f("if x < 0:", "    raise ValueError(x)", "return x"), f("return x"), "assert m.f(1) == 1")
    assert (answer.outcome(), answer.evidence()) == ("blind", {"f": "ran"}), answer


def test_a_default_value_is_mutated_in_a_fork(repo):
    answer = judged(
        repo, "N = 1\n", "N = 1\n\n\ndef limit(*, n=7):\n    return n\n", "assert m.N == 1", "assert m.limit() == 7"
    )
    assert (answer.code, "n=8" in answer.check()["control"]["summary"]) == (0, True), answer
    assert not any("mutated" in step for step in answer.steps())


def test_a_function_that_runs_only_at_import_is_mutated_before_it_runs(repo):
    sizes = "def sizes(count):\n    return [2**n + 1 for n in range(count)]\n"
    test = "import boxes\n\nSIZES = boxes.sizes(3)\n\n\ndef test_sizes():\n    assert SIZES == [2, 3, 5]\n"
    answer = repo({"calc.py": BUGGY}).write({"boxes.py": sizes, "test_boxes.py": test}).verify()
    assert (answer.outcome(), answer.check()["control"].get("method")) == ("supported", "mutation"), answer


def test_a_mutant_that_is_the_base_is_not_run_again(repo):
    project = repo(UNIT | {"calc.py": f"SIZES = (1,)\n{BUGGY}"})
    answer = project.write({"calc.py": f"SIZES = [1]\n{BUGGY}"}).verify()
    assert answer.outcome() == "blind" and "SIZES = (1,)" in answer.json["changes"][0]["why"], answer
    assert not [step for step in answer.steps() if "mutated" in step]
