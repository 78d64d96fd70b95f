import os
import time

from couldfail.workspace import process


def test_a_run_that_was_stopped_never_exits_0(tmp_path, monkeypatch):
    killpg = os.killpg
    # Gives the shell the moment that it sometimes gets on a busy machine.
    monkeypatch.setattr(os, "killpg", lambda *asked: (time.sleep(0.3), killpg(*asked)))
    finished = process.supervise(
        "sleep 600; true", cwd=tmp_path, env=os.environ, log=tmp_path / "log", timeout=0.2, tick=lambda: None
    )
    assert (finished.stopped, finished.code) == ("time", -9)


def test_a_contracts_accents_reach_its_command_under_an_ascii_locale(repo):
    check = 'kind = "command"\nrun = "grep é$MORE a"\nenv = {MORE = "ü"}\nno_control = "x"\n'
    contract = f'[checks.tests]\noff = "none"\n[checks.c]\n{check}'
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    answer = repo({"couldfail.toml": contract}).write({"a": "éü"}).verify(env=ascii_only)
    assert answer.outcome("c") == "supported", answer
