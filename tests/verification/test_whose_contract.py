"""The worker does not write its own exam."""

import pytest
from repos import CALC, CALC_FIX, FIXED, UNIT, UNIT_FIX

pytestmark = pytest.mark.usefixtures("no_collector")

BROKEN = {"calc.py": FIXED.replace("n * 2", "n")}
UNTESTED = {"calc.py": FIXED}
FAKE = '[checks.tests]\nrun = \'grep -q "a + b" calc.py && printf "1..1\\nok 1\\n" || printf "1..1\\nnot ok 1\\n"\'\nreport = \'-\''
ESCAPES = [
    ("[checks.tests]\noff = 'x'", BROKEN),
    ("[checks.tests]\nrequired = false", BROKEN),
    ("[checks.tests]\nwhen = ['nothing/**']", BROKEN),
    ("[checks.tests]\nno_control = 'x'", UNTESTED),
    (FAKE, BROKEN),
    (FAKE, UNTESTED),
    ("[checks.tests]\nenv = { PYTEST_ADDOPTS = '--deselect test_calc.py::test_double' }", {**CALC_FIX, **BROKEN}),
    ("[[waive]]\nrule = 'test-failed'\nreason = 'x'", {**CALC_FIX, **BROKEN}),
    ("[checks.diff]\noff = 'x'", {**CALC_FIX, "calc.py": FIXED + "# TODO: finish\n"}),
]


@pytest.mark.parametrize(("contract", "work"), ESCAPES)
def test_a_contract_that_only_the_work_has_excuses_nothing(repo, contract, work):
    answer = repo(CALC).write({**work, "couldfail.toml": contract}).verify()
    assert answer.code in (1, 3), answer
    assert answer.findings("exam-changed")


def test_an_edit_to_the_bases_contract_is_shown_and_has_no_effect(repo):
    project = repo({**UNIT, "couldfail.toml": "schema = 1"})
    for edit in ("[checks.tests]\noff = 'x'", "not toml", None):
        answer = project.write({**BROKEN, "couldfail.toml": edit}).verify()
        assert (answer.code, len(answer.findings("exam-changed"))) == (1, 1), answer


def test_the_owners_contract_can_turn_off_and_waive_and_its_reasons_are_recorded(repo):
    project = repo(
        {**UNIT, "couldfail.toml": "[checks.tests]\nno_control = 'Needs a GPU.'\n[checks.diff]\noff = 'Vendored.'"}
    )
    answer = project.write(UNTESTED).verify()
    assert answer.code == 0, answer
    shown = project.run("receipt", "show", answer.json["receipt"]).out
    assert "waived: Needs a GPU." in shown
    assert "off: Vendored." in shown


def test_with_every_check_off_nothing_is_verified(repo):
    contract = "[checks.tests]\noff = 'x'\n[checks.diff]\noff = 'y'"
    assert repo({**UNIT, "couldfail.toml": contract}).write(UNIT_FIX).verify().code == 3


def test_a_check_that_is_not_required_is_shown_and_does_not_decide(repo):
    contract = "[checks.tests]\n[checks.extra]\nkind = 'tests'\nrun = 'false'\nrequired = false"
    answer = repo({**UNIT, "couldfail.toml": contract}).write(UNIT_FIX).verify()
    assert (answer.code, answer.outcome("extra")) == (0, "unavailable"), answer


def test_when_skips_a_suite_but_leaves_no_code_unjudged(repo):
    project = repo({**UNIT, "couldfail.toml": "[checks.tests]\nwhen = ['web/**']"})
    assert project.write({"README.md": "x"}).verify().code == 0
    assert project.write(BROKEN).verify().outcome("coverage") == "partial"


def test_a_contract_in_utf_16_is_refused(repo):
    answer = repo({**CALC, "couldfail.toml": "schema = 1\n".encode("utf-16")}).write(CALC_FIX).verify()
    assert (answer.code, "on the base, line 1: this is not UTF-8" in answer.err) == (2, True), answer


def test_a_contract_saved_on_windows(repo):
    contract = "# é\r\n[checks.tests]\r\nrun = 'pytest -q'\r\n".encode("utf-8-sig")
    answer = repo({**CALC, "couldfail.toml": contract}).write(CALC_FIX).verify()
    assert (answer.code, answer.check()["evidence"]["command"]) == (0, "pytest -q"), answer
