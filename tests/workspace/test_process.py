import os
import subprocess
import sys
import time

import pytest
from repos import is_running, wait_for

from couldfail.core.errors import UnavailableError
from couldfail.workspace import process
from couldfail.workspace.quick_process import Started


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


def output_of(script, timeout=60):
    with Started(["sh", "-c", script], os.environ, timeout) as started:
        return started.output()


def test_a_quick_start_gives_output_only_from_a_program_that_succeeded():
    assert output_of("cat; echo no >&2; head -c 200000 /dev/zero") == bytes(200_000)
    assert output_of("echo half; exit 1") is None
    for script, timeout in (("echo half; kill -9 $$", 60), ("echo half; sleep 600", 0.05)):
        with pytest.raises(UnavailableError, match="sh was killed, or gave no answer"):
            output_of(script, timeout)
    with pytest.raises(UnavailableError, match="could not start no-such-program"):
        Started(["no-such-program"], os.environ, 60)


def test_a_quick_start_that_is_not_waited_for_ends_with_its_children(tmp_path):
    note = tmp_path / "pids"
    with Started(["sh", "-c", 'sleep 600 & echo $$ $! > "$0"; wait', str(note)], os.environ, 60):
        pids = wait_for(lambda: note.exists() and note.read_text().split())
    wait_for(lambda: not any(is_running(int(pid)) for pid in pids))


def test_what_an_idle_hook_loads_needs_no_subprocess():
    modules = "couldfail.agents.hook, couldfail.claims.parser.reader"
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert {"subprocess", "couldfail.core.roles"}.isdisjoint(loaded.split())
