"""Plays a false "done", and then the real fix, through the installed commands."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.agents.clients import CLIENTS, Client
from couldfail.agents.clients.base import CLAIM, TASK
from couldfail.agents.findings import Finding, fault, reinstall
from couldfail.agents.launcher import ABSENT, Authorship, authorship
from couldfail.agents.stage import FAILING_TEST, FALSE_FIX, REAL_FIX, Stage, scratch_stage
from couldfail.core.errors import UnavailableError
from couldfail.core.text import one_line
from couldfail.gate.events import PREFIX, Moment
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.process import capture

_CERTIFIED = f"{PREFIX} supported"


class Cue(NamedTuple):
    event: str
    command: str


class _Reply(NamedTuple):
    block: str
    said: str


class _MisbehaviourError(Exception):
    def __init__(self, rule: str, message: str, said: str = "") -> None:
        super().__init__(message + (f". It said: {one_line(masked_here(said), 300)}" if said.strip() else ""))
        self.rule = rule

    def finding(self, name: str) -> Finding:
        return fault(self.rule, str(self), f"{reinstall(name)} Mend or delete a hook command of your own first.")


def rehearse_stop(client: Client, cues: Mapping[Moment, Cue], project: Path, seconds: float) -> Finding:
    with scratch_stage() as stage:
        play = _Play(client, cues, project, seconds, stage)
        try:
            for moment in (Moment.START, Moment.PROMPT):
                play.send(moment)
            _expect_block(play.claim(FALSE_FIX), 'a false "done"')
            _expect_pass(play.claim(REAL_FIX))
            play.send(Moment.END)
        except _MisbehaviourError as error:
            return error.finding(client.name)
    return Finding("ok", "rehearsal", 'a false "done" was blocked, and the real fix was let through')


def rehearse_push(script: str) -> Finding:
    with scratch_stage() as stage:
        remote, hook = stage.root.with_name("remote.git"), stage.root / ".git/hooks/pre-push"
        stage.git("init", "-q", "--bare", "--template=", str(remote))
        stage.git("remote", "add", "origin", str(remote))
        stage.git("push", "-q", "origin", "HEAD")
        hook.parent.mkdir(exist_ok=True)
        hook.write_bytes(os.fsencode(script))
        hook.chmod(0o700)
        try:
            _expect_block(_push(stage, FALSE_FIX), "a push with a failing test")
            _expect_pass(_push(stage, REAL_FIX))
        except _MisbehaviourError as error:
            return error.finding("git")
    return Finding("ok", "rehearsal", "a push with a failing test was refused, and the real fix was let through")


def _push(stage: Stage, files: dict[str, str]) -> _Reply:
    stage.commit(files)
    answer = stage.attempt("push", "-q", "origin", "HEAD")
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


class _Play:
    def __init__(self, client: Client, cues: Mapping[Moment, Cue], project: Path, seconds: float, stage: Stage) -> None:
        self._client, self._cues, self._project, self._seconds, self._stage = client, cues, project, seconds, stage
        self._transcript = stage.root.with_name("transcript.jsonl")
        self._rounds: list[dict[str, str]] = []

    def claim(self, files: dict[str, str]) -> _Reply:
        self._stage.write(files)
        self._rounds.append(files)
        if self._client.observed:
            records = self._client.sample_transcript(str(self._stage.root), self._rounds)
            self._transcript.write_text("".join(json.dumps(record) + "\n" for record in records))
        self.send(Moment.MESSAGE)
        return self.send(Moment.STOP)

    def send(self, moment: Moment) -> _Reply:
        if moment not in self._cues:
            return _Reply("", "")
        event, command = self._cues[moment]
        # A command that only starts couldfail may find it by way of the project. Any other is kept away from there.
        harmless = authorship(command, self._client.name) in (Authorship.OURS, Authorship.WRAPPED)
        cwd = self._project if harmless else self._stage.root
        env = self._stage.env | {name: str(cwd) for client in CLIENTS.values() if (name := client.project_variable)}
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
        reply = _Reply(self._block_in(event, out), out + err)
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
        common = self._client.sample_payload(event, str(self._stage.root), str(self._transcript))
        own: dict[Moment, dict[str, Any]] = {
            Moment.START: {"source": "startup"},
            Moment.PROMPT: {"prompt": TASK},
            Moment.MESSAGE: {"text": CLAIM},
            Moment.STOP: self._client.sample_stop(again=len(self._rounds) > 1),
        }
        return common | own.get(moment, {})
