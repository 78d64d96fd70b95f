"""Where features used to answer the same question differently."""

import pytest
from repos import BUGGY, FIXED, UNIT, UNIT_FIX, UNIT_RED

OFF = '[checks.tests]\noff = "not the subject"\n'


def test_a_hang_under_a_fault_is_no_catch_for_a_check_or_a_guard(repo):
    run, fault = "test ! -e broken || sleep 60", "touch broken"
    contract = f'{OFF}[checks.it]\nkind = "command"\nrun = "{run}"\nfault = "{fault}"\ntimeout = 1\n'
    project = repo({"calc.py": BUGGY, "couldfail.toml": contract}).write({"calc.py": FIXED})
    check = project.verify().check("it")
    guard = project.run("prove", "guard", "--json", "--run", run, "--fault", fault, "--timeout", "1").check("guard")
    assert (check["control"]["outcome"], guard["control"]["outcome"], check["reason"]) == ("missed", "missed", "blind")


@pytest.mark.parametrize(
    ("script", "intent", "outcome"),
    [
        ("from calc import triple", "fix", "blind"),
        ("import calc; calc.triple(1)", "fix", "blind"),
        ("from calc import triple", "feature", "supported"),
        ("import calc; assert calc.add(2, 3) == 5", "fix", "supported"),
    ],
)
def test_a_missing_name_on_the_base_shows_a_feature_and_no_fix(repo, script, intent, outcome):
    contract = f'{OFF}[checks.it]\nkind = "command"\nrun = "python acceptance/it.py"\nacceptance = true\n'
    project = repo({"calc.py": BUGGY, "acceptance/it.py": script, "couldfail.toml": contract})
    answer = project.write({"calc.py": FIXED + "\n\ndef triple(n):\n    return 5000\n"}).verify("--intent", intent)
    assert (answer.outcome("it"), answer.json["rung"] == "verified") == (outcome, outcome == "supported"), answer


def test_a_suites_command_gets_bash_where_it_needs_it(repo):
    contract = "[checks.tests]\nrun = 'set -o pipefail; python -m unittest | cat'\n"
    assert repo(UNIT | {"couldfail.toml": contract}).write(UNIT_FIX).verify().outcome() == "supported"


def test_a_test_that_lacks_a_program_hides_no_deleted_test(repo):
    needy = "import unittest, subprocess\nclass D(unittest.TestCase):\n    def test_d(self):\n        subprocess.run(['absent-tool'])\n"
    answer = repo(UNIT_RED | {"test_needy.py": needy}).write(UNIT).verify()
    assert (answer.code, answer.blocking()) == (1, {"infrastructure", "test-deleted"}), answer


@pytest.mark.parametrize(("file", "stale"), [("calc.py", True), ("new.py", True), ("verify.log", False)])
def test_a_checkout_that_is_edited_during_the_run_is_stale(repo, file, stale):
    project = repo(UNIT)
    edits = f"open({str(project.root / file)!r}, 'a').write('#')\n"
    answer = project.write(UNIT_FIX | {"test_edits.py": edits}).verify()
    assert (answer.code, answer.outcome()) == (3 if stale else 0, "supported"), answer
    assert not stale or (answer.outcome("tree"), project.run("log", "--json").json["entries"][0]["verdict"]) == (
        "stale",
        "unverified",
    )
