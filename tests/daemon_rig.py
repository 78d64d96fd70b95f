"""Real boards and bystanders on a port of the test's own. None outlives its test."""

import json
import subprocess
from contextlib import suppress
from http.client import HTTPConnection

import psutil
import pytest
from proof_rig import in_process
from repos import wait_for
from web_servers import unused_port

from couldfail.board.daemon import ensure, health, processes
from couldfail.workspace.state import state_home

TOKEN = "correct-horse-battery-staple"


class Yard:
    def __init__(self, folder):
        self.folder, self.port, self.started, self._children = folder, unused_port(), [], []

    def board(self, *words):
        return in_process(self.folder, "board", *words, "--port", self.port)

    def ensure(self, *flags):
        answer = self.board("ensure", "--json", *flags)
        assert answer.code == 0, answer
        return answer.json["outcome"], answer.json["pid"]

    def file(self, kind):
        return state_home() / "board" / f"{self.port}.{kind}"

    def get(self, path="/api/health", token=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def token(self):
        return self.file("token").read_text().strip()

    def url(self):
        return f"http://127.0.0.1:{self.port}/?token={self.token()}"

    def answering_pid(self):
        return json.loads(self.get()[1])["pid"]

    def spawn(self, argv, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self._children.append(subprocess.Popen(argv, **({"cwd": self.folder, "text": True} | streams | options)))
        self.started.append(psutil.Process(self._children[-1].pid))
        return self._children[-1]

    def clear(self):
        for process in self.started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            gone(process.pid)
        # One that a spawned `ensure` started.
        if board := processes.find_board(self.port):
            processes.end(board.process)
        for child in self._children:
            child.communicate()


def gone(pid):
    """With all its threads, of which the last holds its socket."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        wait_for(lambda: processes.status_of(process) is None)
    return True


@pytest.fixture
def yard(tmp_path, monkeypatch):
    home, folder = tmp_path / "home", tmp_path / "no repository"
    home.mkdir()
    folder.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.delenv("COULDFAIL_BOARD_TOKEN", raising=False)
    monkeypatch.setattr(health, "STOPPED_SECONDS", 0.4)
    # Costs nothing while the port is free. A test that keeps it taken shortens this.
    monkeypatch.setattr(ensure, "LINGER_SECONDS", 20)
    made, detach = Yard(folder), ensure.detach

    def noted(*args, **options):
        pid = detach(*args, **options)
        made.started.append(psutil.Process(pid))
        return pid

    monkeypatch.setattr(ensure, "detach", noted)
    yield made
    made.clear()
