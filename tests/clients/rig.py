"""A real agent client in a scratch project: an environment made from nothing, a scratch HOME, and no network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from outside_tools import TOOLS, missing, new_namespace, require
from repos import Answer, Repo, command

from couldfail.agents.clients.qwen import approval_hash

DRIVER = Path(__file__).with_name("drive.py")


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def _node(client):
    """Qwen Code and pi need a newer one than the rest of the suite."""
    if (own := TOOLS / "conda/node24/bin/node").exists():
        return own
    node = require("node")
    version = subprocess.run([node, "--version"], capture_output=True, text=True, check=True).stdout
    is_too_old = client in ("qwen", "pi") and tuple(map(int, version[1:].split(".")[:2])) < (22, 19)
    return missing("Node.js 22.19 or newer") if is_too_old else Path(node)


class Session:
    def __init__(self, outcome):
        self.code, self.shown, self._requests = outcome["code"], outcome["shown"], outcome["requests"]

    def __repr__(self):
        return f"exit {self.code} after {self.played()}: {self.shown[-3000:]}"

    def played(self, of="main"):
        """The turns that the client asked the model for."""
        return [request["turn"] for request in self._requests if request["of"] == of]

    def heard_before(self, turn):
        """The whole conversation as the model got it, when it answered with this turn."""
        return "\n".join(strings_in(next(each["history"] for each in self._requests if each["turn"] == turn)))


class Client:
    def __init__(self, name, folder, files):
        self.name, self._namespace = name, new_namespace()
        # Only the pinned install will do, never one that the developer works with.
        self._program = TOOLS / "js" / name / "node_modules" / ".bin" / name
        if not self._program.exists():
            missing(f"the npm package of the {name} client")
        self._ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or missing("ip")
        self.home = folder / "home"
        self.project = Repo(self.home / "project", files)
        (folder / "tmp").mkdir()
        programs = [Path(sys.executable), _node(name), Path(require("git"))]
        self._environment = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": os.pathsep.join([*(str(program.parent) for program in programs), "/usr/bin", "/bin"]),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "SHELL": "/bin/bash",
            # Our own plug-ins slow the project's suite, and one opens a socket, which Codex's sandbox forbids.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }

    def _run(self, argv, **options):
        return subprocess.run(
            argv, cwd=self.project.root, env=self._environment, capture_output=True, text=True, timeout=300, **options
        )

    def trust(self):
        """Records what the person's answer to the client's question would. `drive` does so for the other clients."""
        root, files = str(self.project.root), {}
        if self.name == "copilot":
            files = {".copilot/config.json": {"trustedFolders": [root]}}
        elif self.name == "pi":
            files = {".pi/agent/trust.json": {root: True}}
        elif self.name == "qwen":
            settings = json.loads((self.project.root / ".qwen/settings.json").read_text())
            files = {".qwen/hookApprovals.json": {root: {"status": "approved", "hash": approval_hash(settings)}}}
        for name, value in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(json.dumps(value))

    def couldfail(self, *args):
        """As the person would run it, in a terminal of their own."""
        return Answer(self._run(command(*args), stdin=subprocess.DEVNULL))

    def ledger(self):
        """Since the hook was installed, oldest first: each verdict, or the kind of any other entry."""
        entries = reversed(self.couldfail("log", "--json").json["entries"])
        return [entry["verdict"] or entry["kind"] for entry in entries if entry["kind"] != "hook_installed"]

    def session(self, prompt, *turns, resume=False, flags=()):
        plan = {"client": self.name, "program": str(self._program), "ip": self._ip, "flags": flags}
        plan |= {"prompt": prompt, "turns": turns, "resume": resume}
        plan["outer_namespace"] = os.readlink("/proc/self/ns/net")
        driven = self._run([*self._namespace, sys.executable, "-B", DRIVER], input=json.dumps(plan))
        assert driven.returncode == 0, driven.stderr
        return Session(json.loads(driven.stdout))
