"""`board install-daemon` and `uninstall-daemon`, with stand-ins for systemctl and launchctl."""

import os
import plistlib
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from daemon_rig import TOKEN, gone
from daemon_rig import yard as yard
from outside_tools import ROOT, require
from web_servers import Site

from couldfail.board.daemon import service
from couldfail.cli.arguments import parse_arguments

AWKWARD = """a b 100%h $HOME ${x} "q" 'r' \\n ; ø <&>"""
STAND_IN = """#!/bin/sh
echo "${0##*/} $*" >> "$HOME/calls"
case "$*" in *"${REFUSED:-never}"*) echo "Failed to connect to bus" >&2; exit 1;; esac
"""
both = pytest.mark.parametrize("manager", ["systemd", "launchd"])


@pytest.fixture(autouse=True)
def stand_ins(yard, tmp_path, monkeypatch):
    """They are all that PATH holds, so this machine's own manager cannot be reached."""
    folder = tmp_path / f"bin {AWKWARD}"
    folder.mkdir()
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(STAND_IN)
        (folder / name).chmod(0o755)
    real = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("COULDFAIL_HOME", str(tmp_path / f"state {AWKWARD}"))
    yard.folder = tmp_path / f"project {AWKWARD}"
    yard.folder.mkdir()
    return real


def calls():
    path = Path.home() / "calls"
    lines = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return lines


def install(yard, manager, *flags):
    answer = yard.board("install-daemon", "--json", "--manager", manager, *flags)
    assert answer.code == 0, answer
    return answer.json


def expected_command(yard):
    flags = ["--every", "20", "--port", str(yard.port), "-C", str(yard.folder)]
    return [sys.executable, "-P", "-m", "couldfail", "board", "ensure", *flags]


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
@pytest.mark.parametrize("python", [None, "a b 100%h ø", AWKWARD])
def test_systemd_accepts_the_unit_and_reads_back_what_was_meant(yard, stand_ins, monkeypatch, tmp_path, python):
    with monkeypatch.context() as outside:
        outside.setenv("PATH", stand_ins)
        analyze = require("systemd-analyze")
    if python:
        (tmp_path / python).symlink_to(sys.executable)
        monkeypatch.setattr(sys, "executable", str(tmp_path / python))
    path = install(yard, "systemd")["path"]
    assert path == f"{os.environ['XDG_CONFIG_HOME']}/systemd/user/couldfail-board-{yard.port}.service"
    (tmp_path / "run").mkdir()
    env = {"HOME": os.environ["HOME"], "XDG_RUNTIME_DIR": str(tmp_path / "run"), "LC_ALL": "C.UTF-8"}

    def verify(**more):
        argv = [analyze, "--user", "--man=no", "verify", path]
        return subprocess.run(argv, env=env | more, capture_output=True, text=True)

    done = verify()
    assert done.returncode == 0 and "couldfail-board" not in done.stderr, done.stderr
    dump = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    read = dict(re.findall(r"^\s*Environment: (\w+)=(.*)", dump, re.M))
    assert [read[name] for name in ("PATH", "COULDFAIL_HOME")] == [os.environ["PATH"], os.environ["COULDFAIL_HOME"]]
    # The dump quotes as a shell would, and systemd turns $$ into $ only as it starts the command.
    words = shlex.split(re.search(r"Command Line: (.*)", dump)[1].replace("\\$", "$"))
    assert not any("$" in word.replace("$$", "") for word in words)
    assert [word.replace("$$", "$") for word in words[4 if python == AWKWARD else 0 :]] == expected_command(yard)


def test_the_plists_command_keeps_a_board_running(yard):
    installed = install(yard, "launchd")
    path = Path(installed["path"])
    assert installed["url"] == yard.url() and yard.token() not in path.read_text()
    job = plistlib.loads(path.read_bytes())
    assert path == Path.home() / "Library/LaunchAgents" / f"{job['Label']}.plist"
    assert job["RunAtLoad"] and job["KeepAlive"] and Path(job["StandardErrorPath"]).parent.is_dir()
    assert job["ProgramArguments"] == expected_command(yard)
    assert job["EnvironmentVariables"]["PATH"] == os.environ["PATH"]

    yard.folder.rmdir()
    argv = [*job["ProgramArguments"], "--every", "0.5"]
    keeper = yard.spawn(argv, cwd="/", env=job["EnvironmentVariables"] | {"HOME": os.environ["HOME"]})
    yard.folder = Path("/")
    assert keeper.stdout.readline().startswith(f"Started the board at http://127.0.0.1:{yard.port}/ ")
    assert "prints the address with its token" in keeper.stdout.readline()
    assert yard.url() == installed["url"]
    first = yard.answering_pid()
    assert yard.ensure() == ("running", first), "COULDFAIL_HOME is carried"
    os.kill(first, signal.SIGSTOP)
    assert keeper.stdout.readline().startswith("The board was hung")
    second = yard.answering_pid()
    keeper.terminate()
    assert keeper.wait() == 0 and second != first and gone(first) and gone(second)


@pytest.mark.parametrize(
    ("manager", "first", "again", "removal"),
    [
        ("systemd", "daemon-reload enable restart", "daemon-reload enable start", "disable daemon-reload"),
        ("launchd", "bootout enable bootstrap", "enable bootstrap kickstart", "bootout"),
    ],
)
def test_installing_and_removing_can_be_repeated(yard, manager, first, again, removal):
    def verbs():
        return " ".join(call.replace(" --user", "").split()[1] for call in calls())

    installed = install(yard, manager)
    assert (installed["outcome"], verbs()) == ("installed", first)
    assert (install(yard, manager)["outcome"], verbs()) == ("unchanged", again)
    assert (install(yard, manager, "--host", "127.0.0.1")["outcome"], verbs()) == ("installed", first)
    for outcome, ran in (("removed", removal), ("absent", "")):
        assert (yard.board("uninstall-daemon", "--json", "--manager", manager).json["outcome"], verbs()) == (
            outcome,
            ran,
        )
        assert not os.path.exists(installed["path"])


@both
def test_a_dry_run_writes_and_runs_nothing_and_no_file_shows_the_token(yard, manager, monkeypatch, tmp_path):
    monkeypatch.setenv("COULDFAIL_BOARD_TOKEN", TOKEN)
    before = sorted(tmp_path.rglob("*"))
    shown = yard.board("install-daemon", "--dry-run", "--manager", manager)
    assert (shown.code, sorted(tmp_path.rglob("*"))) == (0, before)
    path = Path(install(yard, manager)["path"])
    assert path.read_text() in shown.out and f"Would write {path}" in shown.out
    assert TOKEN not in shown.out + "".join(calls()) and yard.file("token").read_text().strip() == TOKEN
    assert "Would remove" in yard.board("uninstall-daemon", "--dry-run", "--manager", manager).out
    assert path.exists() and calls() == []


@both
@pytest.mark.parametrize("whose", ["a person's", "a link", "another state folder's"])
def test_a_file_that_is_not_ours_is_left(yard, manager, whose, monkeypatch, tmp_path):
    path = Path(install(yard, manager)["path"])
    calls()
    if whose == "a person's":
        path.write_text("[Service]\nExecStart=couldfail board\n")
    elif whose == "a link":
        path.symlink_to(path.rename(tmp_path / "dotfile"))
    else:
        monkeypatch.setenv("COULDFAIL_HOME", str(tmp_path / "other"))
    before = path.read_text(), path.is_symlink()
    for action in ("install-daemon", "uninstall-daemon"):
        answer = yard.board(action, "--manager", manager)
        assert answer.code == 2 and "left alone" in answer.err
    assert (path.read_text(), path.is_symlink(), calls()) == (*before, [])


def test_a_manager_that_fails_is_not_a_success(yard, monkeypatch):
    monkeypatch.setenv("REFUSED", "able")
    for action, state in (("install-daemon", "is written"), ("uninstall-daemon", "is removed")):
        answer = yard.board(action, "--manager", "systemd")
        assert answer.code == 3 and state in answer.err and "Failed to connect to bus" in answer.err


@both
def test_only_another_systems_manager_may_be_missing(yard, manager, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    answer = yard.board("install-daemon", "--manager", manager)
    if manager == service.NATIVE:
        assert answer.code == 3 and "the service was not started" in answer.err
    else:
        assert answer.code == 0 and f"Not run, as this system has no {manager}" in answer.out


@both
def test_what_could_never_work_is_refused(yard, manager, monkeypatch):
    with Site() as other:
        yard.port = other.port
        assert "in use by another program" in yard.board("install-daemon", "--manager", manager).err
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/a\nExecStartPre=b")
    assert "control character" in yard.board("install-daemon", "--manager", manager).err
    assert list(Path.home().iterdir()) == []


def test_a_running_board_is_kept_unless_it_differs_from_what_is_asked_for(yard, monkeypatch):
    _, pid = yard.ensure()
    assert "another address or token" in yard.board("install-daemon", "--host", "127.0.0.2").err
    with monkeypatch.context() as shell:
        shell.setenv("COULDFAIL_BOARD_TOKEN", TOKEN)
        assert "another address or token" in yard.board("install-daemon").err
    assert calls() == [] and yard.token() != TOKEN
    assert yard.url() in yard.board("install-daemon", "--manager", service.NATIVE).out
    assert (install(yard, service.NATIVE)["outcome"], yard.answering_pid()) == ("unchanged", pid)
    assert "Its daemon will start it again" in yard.board("stop").out


def test_the_manuals_commands_are_accepted():
    lines = re.findall(r"^couldfail (board.*)", (ROOT / "docs/board.md").read_text(), re.M)
    actions = {parse_arguments(shlex.split(line, comments=True)).action for line in lines}
    assert actions == {None, "ensure", "stop", "install-daemon", "uninstall-daemon"}
