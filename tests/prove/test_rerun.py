import json
from pathlib import Path

import pytest
from incident_rig import BROKEN, FIX, NO_REPRO, Desk, reported
from repos import CALC, CALC_FIX


@pytest.fixture
def desk(repo):
    return reported(repo)


def rerun(desk, made, *flags):
    return desk("receipt", "rerun", made.json["receipt"], "--json", *flags)


def changed(answer):
    return {each["name"]: (each["before"], each["after"]) for each in answer.check("rerun")["evidence"]["changes"]}


def test_a_receipts_commands_run_only_once_the_caller_has_confirmed_them(desk, tmp_path):
    mark = tmp_path / "ran"
    run = f"touch '{mark}'; sh check.sh"
    made = desk.prove("guard", "--run", run, "--fault", "echo > mode.cfg")
    mark.unlink()
    for flags in ((), ("--run", run), ("--run", "true", "--yes")):
        refused = desk.work.run("receipt", "rerun", made.json["receipt"], *flags)
        assert (refused.code, mark.exists()) == (2, False), refused
    for flags in (("--yes",), ("--run", run, "--fault", "echo > mode.cfg")):
        again = rerun(desk, made, *flags)
        assert (again.code, changed(again)) == (0, {}), again
        mark.unlink()


def test_it_judges_the_receipts_builds_whatever_the_checkout_holds_now(desk):
    made = desk.prove(*FIX)
    desk.work.write(BROKEN).commit()
    again = rerun(desk, made, "--yes")
    assert (again.code, again.json["tree"], again.json["base"]) == (0, made.json["tree"], made.json["base"]), again


def test_a_dispute_reopens_an_incident_until_a_rerun_agrees(desk):
    made = desk.prove(*FIX)
    desk("incident", "close", "INC-1")
    assert desk("incident", "dispute", "INC-1", "it still hangs for me", "--actor", "worker-3").code == 0
    assert (desk.status(), desk("receipt", "check", made.json["receipt"]).code) == ("open", 3)
    assert "worker-3 disputes" in desk("incident", "close", "INC-1").out
    assert "the dispute is settled" in rerun(desk, made, "--yes").err
    assert (desk.status(), desk("receipt", "check", made.json["receipt"]).code) == ("closed", 0)


def test_a_rerun_that_fails_shows_the_numbers_and_overturns_the_receipt(desk, tmp_path):
    made = desk.prove(*FIX[:-1], f"sh check.sh && test ! -e '{tmp_path}/worse'")
    desk("incident", "close", "INC-1")
    (tmp_path / "worse").touch()
    again = desk("receipt", "rerun", made.json["receipt"], "--yes")
    assert (again.code, desk.status(), desk("receipt", "check", made.json["receipt"]).code) == (1, "open", 1)
    assert {"  verdict: supported -> contradicted", "  fix.fixed.failures: 0 -> 1"} <= set(again.out.splitlines())


def test_a_verify_is_rerun_from_its_contract_and_not_from_the_cache(repo, tmp_path):
    outside = f"\n\ndef test_outside():\n    assert not __import__('os').path.exists({str(tmp_path / 'worse')!r})\n"
    desk = Desk(repo(CALC).write(CALC_FIX | {"test_calc.py": CALC_FIX["test_calc.py"] + outside}))
    made = desk.work.verify()
    (tmp_path / "worse").touch()
    again = desk.work.run("receipt", "rerun", made.json["receipt"], "--json")
    assert (made.code, again.code, changed(again)["tests.counts.failed"]) == (0, 1, (0, 1)), again


def test_a_contract_that_only_the_receipt_holds_is_not_run(repo, tmp_path):
    (tmp_path / "mine.toml").write_text('schema = 1\n[checks.tests]\noff = "none yet"\n')
    desk = Desk(repo(CALC).write(CALC_FIX))
    made = desk.work.verify("--contract", tmp_path / "mine.toml")
    assert "name that file again" in rerun(desk, made, "--yes").err
    assert changed(rerun(desk, made, "--contract", tmp_path / "mine.toml")) == {}


def test_masked_values_have_to_be_given_again(desk):
    made = desk.prove(
        *NO_REPRO[:2], 'sh check.sh && test "${#SHOP_TOKEN}" = 13', *NO_REPRO[3:], "--env", "SHOP_TOKEN=correct-horse"
    )
    assert "--env SHOP_TOKEN=" in rerun(desk, made, "--yes").err
    assert rerun(desk, made, "--yes", "--env", "SHOP_TOKEN=correct-horse").code == made.code == 0


def test_a_shorter_watch_settles_no_dispute(desk):
    made = desk("watch", "--run", "echo healthy", "--for", 0.2, "--json")
    desk("incident", "dispute", made.json["receipt"], "it was down")
    assert changed(rerun(desk, made, "--yes", "--for", 0))["period"] == (0.2, 0)
    assert desk("receipt", "check", made.json["receipt"]).code == 3


def test_reported_counts_and_altered_receipts_are_not_rerun(desk, tmp_path):
    assert "reported, not observed" in rerun(desk, desk.prove("fix", "--counts", "8/8", "0/16"), "--yes").err
    envelope = json.loads(Path(desk.prove(*FIX).json["receipt"]).read_text())
    (tmp_path / "altered.json").write_text(json.dumps(envelope | {"signatures": []}))
    answer = desk("receipt", "rerun", tmp_path / "altered.json", "--yes")
    assert (answer.code, "asks to run" in answer.err) == (1, False), answer


def test_a_strangers_receipt_is_confirmed_even_if_its_commands_are_typed(desk, monkeypatch, tmp_path):
    made = desk.prove(*FIX)
    monkeypatch.setenv("COULDFAIL_HOME", str(tmp_path / "other account"))
    assert desk.work.run("receipt", "rerun", made.json["receipt"], "--run", "sh check.sh").code == 2
    assert rerun(desk, made, "--yes").code == 0
