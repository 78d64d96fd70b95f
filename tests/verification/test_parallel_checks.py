"""Checks of real state run beside the tests, and are never answered from the cache."""

import signal
import subprocess

from repos import FIXED, UNIT, UNIT_FIX, command, is_running, wait_for

MEETING = """
[checks.{own}]
kind = "command"
run = "touch {folder}/{own}; until [ -e {folder}/{other} ]; do sleep 0.05; done; test ! -e {folder}/down"
timeout = 60
no_control = "it reads nothing"
"""


def test_they_run_at_once_report_as_they_end_and_are_read_anew(repo, tmp_path):
    contract = "".join(MEETING.format(own=own, other=other, folder=tmp_path) for own, other in ("ab", "ba"))
    project = repo(UNIT | {"couldfail.toml": contract}).write(UNIT_FIX)
    env = {"COULDFAIL_MAX_RUNS": "3"}
    first = project.verify(env=env)
    assert (first.code, first.json["rung"]) == (0, "substantive")
    assert "a: supported" in first.err and "b: supported" in first.err

    (tmp_path / "down").touch()
    second = project.verify(env=env)
    assert (second.code, second.json["cached"], second.outcome("a")) == (1, False, "contradicted")
    assert second.check("tests") == first.check("tests")


def test_a_contract_that_only_the_work_has_cannot_excuse_them_or_reach_verified(repo):
    contract = '[checks.x]\nkind = "command"\nrun = "false"\noff = "no"\nrequired = false\n'
    project = repo(UNIT).write(UNIT_FIX | {"couldfail.toml": contract})
    assert project.verify().code == 1
    contract = '[checks.x]\nkind = "command"\nrun = "python -c \'import calc; assert calc.add(1, 1) == 2\'"\nacceptance = true\n'
    answer = project.write({"couldfail.toml": contract}).verify()
    assert (answer.code, answer.json["rung"]) == (0, "substantive")


def test_an_interrupt_ends_what_they_started(repo, tmp_path):
    contract = f'[checks.tests]\noff = "none"\n[checks.x]\nkind = "command"\nrun = "echo $$ > {tmp_path}/pid; exec sleep 600"\n'
    project = repo(UNIT | {"couldfail.toml": contract}).write(UNIT_FIX)
    with subprocess.Popen(command("verify"), cwd=project.root, stderr=subprocess.DEVNULL) as running:
        pid = int(wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
        running.terminate()
        try:
            running.wait(30)
        finally:
            running.kill()
    # Interrupted within an `exec`, as in some imports, Python ends by the signal, which a shell shows as 130 too.
    assert running.returncode in (130, -signal.SIGINT) and not is_running(pid)


def test_an_acceptance_check_that_catches_the_change_spares_the_suite_from_it(repo):
    contract = '[checks.x]\nkind = "command"\nrun = "python acceptance/sums.py"\nacceptance = true\n'
    files = {"couldfail.toml": contract, "acceptance/sums.py": "import calc\nassert calc.add(1, 1) == 2\n"}
    answer = repo(UNIT | files).write({"calc.py": FIXED}).verify()
    assert (answer.code, answer.json["rung"], answer.check()["control"]["outcome"]) == (0, "verified", "not-needed")
    answer = repo(UNIT, name="own").write({"calc.py": FIXED} | files).verify()
    assert (answer.code, answer.outcome()) == (3, "blind")
