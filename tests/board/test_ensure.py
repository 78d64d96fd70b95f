"""`board`, `board ensure` and `board stop`, against real processes."""

import json
import os
import shlex
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from types import SimpleNamespace

import pytest
from daemon_rig import gone
from daemon_rig import yard as yard
from launching import command
from outside_tools import ROOT
from proof_rig import in_process
from repos import is_running
from web_servers import Site, unused_port

from couldfail.board.daemon import ensure, health, processes
from couldfail.board.daemon.addresses import Address
from couldfail.board.daemon.files import made_board_folder
from couldfail.core.errors import UnavailableError

SERVER = """
import json, os, signal, socket, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN if sys.argv[2] == "deaf" else signal.SIG_DFL)
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
said = {} if "open" in sys.argv else {"token_accepted": True}
print(flush=True)
while sys.argv[2] == "deaf":
    signal.pause()
while True:
    with listener.accept()[0] as caller:
        if caller.recv(4096):
            body = json.dumps({"schema": 1, "name": "couldfail-board", "pid": os.getpid(), "port": int(sys.argv[1])} | said)
            caller.sendall(f"HTTP/1.0 {sys.argv[2]} X\\r\\n\\r\\n{body}".encode())
"""


def server(yard, behaviour, *, words=(), cwd=None):
    child = yard.spawn([sys.executable, "-IS", "-c", SERVER, str(yard.port), behaviour, *words], cwd=cwd)
    child.stdout.readline()
    return child


def broken_board(yard, behaviour):
    return server(yard, behaviour, words=["couldfail", "board"], cwd=made_board_folder())


def name_in_record(yard, pid):
    made_board_folder()
    yard.file("json").write_text(json.dumps({"version": 1, "pid": pid, "host": "127.0.0.1", "folder": None}))


def test_a_healthy_board_is_left_whatever_became_of_its_record(yard, monkeypatch):
    with Site() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "")
        outcome, pid = yard.ensure()
        assert (outcome, yard.answering_pid(), proxy.requests) == ("started", pid, [])
    assert json.loads(yard.file("json").read_text())["pid"] == pid
    for harm in (lambda _: None, lambda path: path.write_text("{"), os.unlink):
        harm(yard.file("json"))
        assert yard.ensure() == ("running", pid)
    before = in_process("/", "board", "--port", yard.port, "--json", "-C", yard.folder, "ensure")
    assert (before.json["pid"], before.json["url"]) == (pid, yard.url())
    assert "listens on 127.0.0.1, not 127.0.0.2" in yard.board("ensure", "--host", "127.0.0.2").err
    assert f"already runs at http://127.0.0.1:{yard.port}/, pid {pid}" in yard.board().err
    assert yard.board("stop", "--json").json == {"schema": 1, "outcome": "stopped", "pid": pid, "port": yard.port}
    assert not is_running(pid)
    again = yard.board("stop")
    assert (again.code, again.out) == (0, f"No board is running on port {yard.port}.\n")


def test_a_stopped_board_is_restarted_and_a_killed_one_started(yard, tmp_path):
    _, first = yard.ensure()
    os.kill(first, signal.SIGSTOP)
    outcome, second = yard.ensure("-C", tmp_path)
    assert (outcome, yard.answering_pid(), is_running(first)) == ("restarted", second, False)
    assert json.loads(yard.file("json").read_text())["folder"] == str(yard.folder), "it keeps its project"

    os.kill(second, signal.SIGKILL)
    gone(second)
    heir = yard.spawn(["sleep", "600"], cwd=made_board_folder())
    name_in_record(yard, heir.pid)
    assert yard.board("stop", "--json").json["outcome"] == "absent"
    name_in_record(yard, heir.pid)
    outcome, third = yard.ensure()
    assert (outcome, yard.answering_pid(), heir.poll()) == ("started", third, None)

    os.kill(third, signal.SIGSTOP)
    assert (yard.board("stop").code, is_running(third)) == (0, False)


def test_a_board_that_is_silent_and_ignores_sigterm_is_restarted(yard, monkeypatch):
    hung = broken_board(yard, "deaf")
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.1)
    detach, usual = ensure.detach, health.SILENT_SECONDS
    monkeypatch.setattr(health, "SILENT_SECONDS", 0.3)
    monkeypatch.setattr(
        ensure, "detach", lambda *args, **named: setattr(health, "SILENT_SECONDS", usual) or detach(*args, **named)
    )
    assert yard.ensure() == ("restarted", yard.answering_pid())
    assert hung.wait() == -signal.SIGKILL


def test_a_board_that_asks_for_no_token_is_replaced(yard):
    old = server(yard, "200", words=["couldfail", "board", "open"], cwd=made_board_folder())
    assert yard.ensure() == ("replaced", yard.answering_pid())
    assert (old.wait(), yard.get("/api/inbox")[0]) == (-signal.SIGTERM, 401)


@pytest.mark.parametrize(
    ("status", "more", "expected"),
    [
        (200, {"token_accepted": True}, health.Health.HEALTHY),
        (200, {}, health.Health.WITHOUT_THE_TOKEN),
        (200, {"token_accepted": True, "pid": 8}, None),
        (500, {"token_accepted": True}, None),
    ],
)
def test_healthy_means_that_our_board_accepted_the_token(status, more, expected):
    assert health.health_in(status, json.dumps(health.identity(7, 1) | more).encode(), 7) is expected


def test_a_board_that_answers_late_is_waited_for(yard, monkeypatch):
    late, looks, look = broken_board(yard, "200"), [], health.Patience.look
    monkeypatch.setattr(health, "STOPPED_SECONDS", 4)
    late.send_signal(signal.SIGSTOP)

    def look_then_wake(patience):
        looks.append(look(patience))
        if len(looks) == 2:
            late.send_signal(signal.SIGCONT)
        return looks[-1]

    monkeypatch.setattr(health.Patience, "look", look_then_wake)
    assert (yard.ensure(), looks[:2]) == (("running", late.pid), [None, None])


@pytest.mark.parametrize(
    ("status", "share_of_a_core", "hung_after"),
    [
        ("stopped", 0, 4),
        ("sleeping", 0, 15),
        ("running", 1, 15),
        ("running", 0.25, 60),
        ("running", 0.01, None),
        ("sleeping", 0.01, None),
        ("stopped", 0.01, None),
        ("disk-sleep", 0, None),
    ],
)
def test_time_without_a_core_does_not_count_towards_a_hang(monkeypatch, status, share_of_a_core, hung_after):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(health, "status_of", lambda _: status)
    patience = health.Patience(SimpleNamespace(pid=1, cpu_times=lambda: (clock.now * share_of_a_core, 0)))
    try:
        while (found := patience.look()) is None:
            clock.now += 0.25
    except UnavailableError as error:
        assert hung_after is None and "left alone" in str(error)
    else:
        assert (found, clock.now) == (health.Health.HUNG, hung_after)


@pytest.mark.parametrize(("status", "cause"), [("500", "with status 500"), ("401", "with status 401")])
def test_a_board_that_answers_wrongly_is_reported_and_left(yard, status, cause):
    board = broken_board(yard, status)
    answer = yard.board("ensure")
    assert (answer.code, board.poll()) == (3, None) and cause in answer.err


def test_a_probe_that_is_turned_away_is_not_a_hang(yard, monkeypatch):
    board = broken_board(yard, "200")
    monkeypatch.setattr(health, "SILENT_SECONDS", 0.3)

    def turned_away_at_once(args, **_):
        return SimpleNamespace(start=lambda: args[-1].put(PermissionError("not permitted")))

    monkeypatch.setattr(health, "threading", SimpleNamespace(Thread=turned_away_at_once))
    answer = yard.board("ensure")
    assert (answer.code, board.poll()) == (3, None) and "not permitted" in answer.err


@pytest.mark.parametrize("behaviour", ["200", "deaf"])
@pytest.mark.parametrize("likeness", ["none", "folder", "command"])
def test_another_program_on_the_port_is_never_signalled(yard, monkeypatch, behaviour, likeness):
    monkeypatch.setattr(ensure, "LINGER_SECONDS", 0.05)
    words = ["couldfail", "board"] if likeness == "command" else []
    other = server(yard, behaviour, words=words, cwd=made_board_folder() if likeness == "folder" else None)
    name_in_record(yard, other.pid)
    for action in (["ensure"], []):
        answer = yard.board(*action)
        assert answer.code == 2 and f"port {yard.port} is in use by another program" in answer.err
    stopped = yard.board("stop")
    assert (stopped.code, other.poll()) == (0, None) and "left alone" in stopped.out


def test_a_socket_that_is_on_its_way_out_is_waited_for(yard, monkeypatch):
    monkeypatch.setattr(ensure, "LINGER_SECONDS", 60)
    with socket.create_server(("127.0.0.1", yard.port)) as lingering:
        monkeypatch.setattr(ensure, "time", SimpleNamespace(sleep=lambda _: lingering.close()))
        ensure._require_free(Address("127.0.0.1", yard.port))
        assert lingering.fileno() == -1


def test_the_board_of_another_port_is_not_this_one(yard):
    board = broken_board(yard, "200")
    assert in_process(yard.folder, "board", "stop", "--json", "--port", unused_port()).json["outcome"] == "absent"
    assert board.poll() is None


def test_a_board_in_the_foreground_is_ours_but_not_another_state_folders(yard, monkeypatch, tmp_path):
    board = yard.spawn(command("board", "--json", "--port", yard.port))
    said = json.loads("".join(takewhile(lambda line: line != "}\n", board.stdout)) + "}")
    assert (said["outcome"], said["pid"], said["url"]) == ("serving", board.pid, yard.url())
    assert yard.ensure() == ("running", board.pid)
    with monkeypatch.context() as other:
        other.setenv("COULDFAIL_HOME", str(tmp_path / "other state"))
        other.setattr(ensure, "LINGER_SECONDS", 0.05)
        assert (yard.board("ensure").code, yard.board("stop").code, yard.answering_pid()) == (2, 0, board.pid)
    board.send_signal(signal.SIGTERM)
    assert (board.wait(), board.stderr.read(), yard.file("json").exists()) == (0, "", False)


def test_eight_at_once_start_one_board(yard):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: ensure.ensure(yard.port, None, yard.folder), range(8)))
    assert sorted(result.outcome for result in results) == ["running"] * 7 + ["started"]
    assert [process.pid for process in yard.started] == [yard.answering_pid()]


def test_two_commands_at_once_start_one_board_that_holds_none_of_their_streams(yard):
    callers = [yard.spawn(command("board", "ensure", "--json", "--port", yard.port)) for _ in range(2)]
    answers = [json.loads(caller.communicate(timeout=240)[0]) for caller in callers]
    pid = yard.answering_pid()
    assert sorted((answer["outcome"], answer["pid"]) for answer in answers) == [("running", pid), ("started", pid)]
    assert os.getsid(pid) == pid


def test_a_board_that_cannot_start_gives_its_cause_and_its_log(yard, monkeypatch, tmp_path):
    (tmp_path / "uvicorn.py").write_text("raise ImportError('half installed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    answer = yard.board("ensure")
    assert answer.code == 3 and "half installed" in answer.err and f"See {yard.file('log')}" in answer.err
    assert "[board]" in answer.err and not is_running(yard.started[0].pid)


@pytest.mark.parametrize("action", [[], ["ensure"], ["install-daemon", "--dry-run"]])
def test_without_the_extra_it_says_how_to_install_it(yard, monkeypatch, action):
    monkeypatch.setitem(sys.modules, "starlette", None)
    answer = yard.board(*action)
    words = shlex.split(answer.err.partition("Install it with: ")[2])
    assert answer.code == 2 and sys.executable in words and words[-1] == f"{ROOT}[board]"
    assert yard.board("stop").code == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        *((["--port", text], "not a port") for text in ("0", "65536", "-1", "http", "", "8.0", "٣")),
        *((["--host", text], "not a host") for text in ("", "localhost:80", "http://localhost", "a b")),
        (["ensure", "--dry-run"], "goes only with `board install-daemon`"),
        (["stop", "--every", "5"], "goes only with `board ensure`"),
        (["ensure", "-C", "/no such folder"], "is not a folder"),
        (["restart"], "invalid choice"),
    ],
)
def test_wrong_usage_is_named(yard, words, cause):
    answer = yard.board(*words)
    assert (answer.code, yard.started) == (2, []) and cause in answer.err
