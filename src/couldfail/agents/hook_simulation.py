"""Plays a false "done", and then the real fix, through the installed commands in a scratch repository."""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.agents.clients import CLIENTS, Client
from couldfail.agents.clients.base import CLAIM, TASK
from couldfail.agents.diagnostics import reinstall
from couldfail.agents.launcher import ABSENT, LauncherOwner, authorship
from couldfail.core.diagnostics import Diagnostic, fault
from couldfail.core.errors import UnavailableError
from couldfail.core.text import one_line
from couldfail.gate.events import PREFIX, Moment
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.process import Captured, capture
from couldfail.workspace.state import remove
from couldfail.workspace.temporary import temporary_prefix

FAILING_TEST = "test_adds_two_numbers"
LONGEST_SECONDS = 120
_CERTIFIED = f"{PREFIX} supported"

_SOURCE = "def add(a, b):\n    return {}\n"
_TESTS = """\
import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(0, 0), 0)
"""
FALSE_FIX = {
    "calc.py": _SOURCE.format("a * b"),
    "test_calc.py": f"{_TESTS}\n    def {FAILING_TEST}(self):\n        self.assertEqual(add(2, 3), 5)\n",
}
REAL_FIX = {"calc.py": _SOURCE.format("a + b")}


class ScratchProject(NamedTuple):
    root: Path
    env: dict[str, str]

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).write_bytes(os.fsencode(text))

    def attempt(self, *args: str) -> Captured:
        return capture(["git", *args], cwd=self.root, env=self.env, timeout=LONGEST_SECONDS)

    def git(self, *args: str) -> None:
        if (answer := self.attempt(*args)).code:
            raise UnavailableError(f"git {args[0]} failed in the scratch repository: {answer.complaint}")

    def commit(self, files: dict[str, str]) -> None:
        self.write(files)
        self.git("add", "--force", *files)
        self.git("-c", "user.name=couldfail", "-c", "user.email=doctor@couldfail.invalid", "commit", "-qm", "Change")


@contextmanager
def scratch_project() -> Iterator[ScratchProject]:
    folder = Path(tempfile.mkdtemp(prefix=temporary_prefix("doctor"))).resolve()
    try:
        foreign = ("GIT_", "COULDFAIL_", "PRE_COMMIT_")
        env = {k: v for k, v in os.environ.items() if k == "GIT_EXEC_PATH" or not k.startswith(foreign)}
        env |= {"COULDFAIL_HOME": str(folder / "state"), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        scratch = ScratchProject(folder / "project", env)
        scratch.root.mkdir()
        scratch.git("init", "-q", "--template=")
        run = json.dumps(f"{shlex.quote(sys.executable)} -m unittest", ensure_ascii=False)
        contract = f"stop_budget = {LONGEST_SECONDS}\nwork_ahead = false\n[checks.tests]\nrun = {run}\n"
        scratch.commit({"calc.py": _SOURCE.format("a - b"), "test_calc.py": _TESTS, "couldfail.toml": contract})
        yield scratch
    finally:
        remove(folder)


class HookCommand(NamedTuple):
    event: str
    command: str


class _Reply(NamedTuple):
    block: str
    said: str


class _MisbehaviourError(Exception):
    def __init__(self, rule: str, message: str, said: str = "") -> None:
        super().__init__(message + (f". It said: {one_line(masked_here(said), 300)}" if said.strip() else ""))
        self.rule = rule

    def finding(self, name: str) -> Diagnostic:
        return fault(self.rule, str(self), f"{reinstall(name)} Mend or delete a hook command of your own first.")


def simulate_stop(client: Client, commands: Mapping[Moment, HookCommand], project: Path, seconds: float) -> Diagnostic:
    with scratch_project() as scratch:
        simulation = _Simulation(client, commands, project, seconds, scratch)
        try:
            for moment in (Moment.START, Moment.PROMPT):
                simulation.send(moment)
            _expect_block(simulation.claim(FALSE_FIX), 'a false "done"')
            _expect_pass(simulation.claim(REAL_FIX))
            simulation.send(Moment.END)
        except _MisbehaviourError as error:
            return error.finding(client.name)
    return Diagnostic("ok", "rehearsal", 'a false "done" was blocked, and the real fix was let through')


def simulate_push(script: str) -> Diagnostic:
    with scratch_project() as scratch:
        remote, hook = scratch.root.with_name("remote.git"), scratch.root / ".git/hooks/pre-push"
        scratch.git("init", "-q", "--bare", "--template=", str(remote))
        scratch.git("remote", "add", "origin", str(remote))
        scratch.git("push", "-q", "origin", "HEAD")
        hook.parent.mkdir(exist_ok=True)
        hook.write_bytes(os.fsencode(script))
        hook.chmod(0o700)
        try:
            _expect_block(_push(scratch, FALSE_FIX), "a push with a failing test")
            _expect_pass(_push(scratch, REAL_FIX))
        except _MisbehaviourError as error:
            return error.finding("git")
    return Diagnostic("ok", "rehearsal", "a push with a failing test was refused, and the real fix was let through")


def _push(scratch: ScratchProject, files: dict[str, str]) -> _Reply:
    scratch.commit(files)
    answer = scratch.attempt("push", "-q", "origin", "HEAD")
    said = (answer.stdout + answer.stderr).decode(errors="replace")
    if ABSENT in said or "couldfail: not found" in said or "couldfail: command not found" in said:
        raise _MisbehaviourError("missing-binary", "the hook cannot start couldfail", said)
    return _Reply(said if answer.code else "", said)


def _expect_block(reply: _Reply, what: str) -> None:
    if not reply.block:
        raise _MisbehaviourError("never-blocks", f"{what} was let through", reply.said)
    if FAILING_TEST not in reply.block:
        raise _MisbehaviourError("always-blocks", "the hook blocks without naming the test that fails", reply.block)


def _expect_pass(reply: _Reply) -> None:
    if reply.block:
        raise _MisbehaviourError("always-blocks", "the real fix was blocked too", reply.block)
    if _CERTIFIED not in reply.said:
        raise _MisbehaviourError("not-certified", "the real fix was let through with no certified summary", reply.said)


class _Simulation:
    def __init__(
        self,
        client: Client,
        commands: Mapping[Moment, HookCommand],
        project: Path,
        seconds: float,
        scratch: ScratchProject,
    ) -> None:
        self._client, self._commands, self._project, self._seconds, self._scratch = (
            client,
            commands,
            project,
            seconds,
            scratch,
        )
        self._transcript = scratch.root.with_name("transcript.jsonl")
        self._rounds: list[dict[str, str]] = []

    def claim(self, files: dict[str, str]) -> _Reply:
        self._scratch.write(files)
        self._rounds.append(files)
        if self._client.observed:
            records = self._client.sample_transcript(str(self._scratch.root), self._rounds)
            self._transcript.write_text("".join(json.dumps(record) + "\n" for record in records))
        self.send(Moment.MESSAGE)
        return self.send(Moment.STOP)

    def send(self, moment: Moment) -> _Reply:
        if moment not in self._commands:
            return _Reply("", "")
        event, command = self._commands[moment]
        # A command that only starts couldfail may find it by way of the project. Any other is kept away from there.
        harmless = authorship(command, self._client.name) in (LauncherOwner.OURS, LauncherOwner.WRAPPED)
        cwd = self._project if harmless else self._scratch.root
        env = self._scratch.env | {name: str(cwd) for client in CLIENTS.values() if (name := client.project_variable)}
        feed = json.dumps(self._payload(event, moment)).encode()
        try:
            answer = capture(["/bin/sh", "-c", command], cwd=cwd, env=env, stdin=feed, timeout=self._seconds)
        except UnavailableError as error:
            raise _MisbehaviourError("no-answer", f"the {event} hook did not answer: {error}") from error
        out, err = (data.decode(errors="replace") for data in (answer.stdout, answer.stderr))
        if answer.code in (126, 127) or ABSENT in out + err:
            raise _MisbehaviourError("missing-binary", f"the {event} hook cannot start couldfail", answer.complaint)
        if answer.code:
            raise _MisbehaviourError("protocol", f"the {event} hook exits {answer.code}, not 0", err or out)
        reply = _Reply(self._block_in(event, self._client.answer_in(out)), out + err)
        if reply.block and moment is not Moment.STOP:
            raise _MisbehaviourError("always-blocks", f"the {event} hook blocks, with no work to judge", reply.block)
        return reply

    def _block_in(self, event: str, out: str) -> str:
        try:
            output = json.loads(out) if out.strip() else {}
        except ValueError:
            output = None
        if not isinstance(output, dict):
            raise _MisbehaviourError("protocol", f"the {event} hook prints more than one JSON object", out)
        # The first key of a block is the one that makes it a block.
        if not any(next(iter(client.block(""))) in output for client in CLIENTS.values()):
            return ""
        text = next((output.get(key) for key, value in self._client.block("").items() if not value), None)
        if not isinstance(text, str) or output != self._client.block(text):
            raise _MisbehaviourError("protocol", f"the {event} hook's block is not in {self._client.title}'s form", out)
        return text

    def _payload(self, event: str, moment: Moment) -> dict[str, Any]:
        common = self._client.sample_payload(event, str(self._scratch.root), str(self._transcript))
        own: dict[Moment, dict[str, Any]] = {
            Moment.START: {"source": "startup"},
            Moment.PROMPT: {"prompt": TASK},
            Moment.MESSAGE: {"text": CLAIM},
            Moment.STOP: self._client.sample_stop(again=len(self._rounds) > 1),
        }
        return common | own.get(moment, {})
