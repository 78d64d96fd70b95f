"""A transcript's events in order. Scripts are parsed only when a rule asks, as most never matter."""

import posixpath
import re
from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from typing import TypeAlias

from msgspec import Struct

from couldfail.core.text import one_line, strip_colours
from couldfail.syntax.shell import Call, calls_in
from couldfail.transcripts.events import CallState, Command, Event, Prompt, Speaker

Moment: TypeAlias = tuple[int, int]
"""An event's position, and a call's within it."""

START: Moment = (-1, 0)
_SEPARATORS = str.maketrans(dict.fromkeys("/;&|()<>'\"`=", " "))


class CommandCall(Struct, frozen=True):
    """One call of a command."""

    at: Moment
    event: Command
    call: Call

    @property
    def text(self) -> str:
        return " ".join(self.call.words)

    @property
    def name(self) -> str:
        return f"`{one_line(self.text, 70)}`"

    @property
    def exit_code(self) -> int | None:
        """This call's own, as far as the script's exit code and its echoes tell. 1 stands for any failure."""
        call, code, output = self.call, self.event.exit_code, self.event.output
        if call.background or self.event.state is not CallState.FINISHED:
            return None
        if call.status_line:
            before, _, after = map(re.escape, call.status_line.partition("\0"))
            if len(printed := re.findall(rf"^{before}(\d+){after}\s*$", output, re.M)) == 1:
                return int(printed[0])
        if call.on_success or call.on_failure:
            lines = {line.strip() for line in output.splitlines()} - {""}
            succeeded, failed = call.on_success in lines, call.on_failure in lines
            if succeeded != failed:
                return int(failed)
        return code if (code == 0 and call.proven) or (code and call.blamed) else None


class Timeline:
    def __init__(self, events: Sequence[Event], cwd: str) -> None:
        self.events = events
        self.end: Moment = (len(events), 0)
        self._cwd = cwd
        self._steps: dict[int, list[CommandCall]] = {}

    @cached_property
    def commands(self) -> list[tuple[int, Command]]:
        """Those that were started."""
        found = ((n, event) for n, event in enumerate(self.events) if type(event) is Command)
        return [(n, event) for n, event in found if event.state is not CallState.REFUSED]

    @cached_property
    def turns(self) -> list[int]:
        """Where each begins."""
        prompts = ((n, event) for n, event in enumerate(self.events) if type(event) is Prompt)
        return [0, *(n for n, prompt in prompts if n and prompt.speaker is Speaker.PERSON and not prompt.agent)]

    @cached_property
    def root(self) -> str:
        """The project's folder. Where the client does not record it, the first that a command names."""
        named = (event.cwd or _first_folder(event.script) for _, event in self.commands[:50])
        return posixpath.normpath(found) if (found := self._cwd or next(filter(None, named), "")) else ""

    def steps(self, index: int) -> list[CommandCall]:
        if index not in self._steps:
            event = self.events[index]
            assert isinstance(event, Command)
            self._steps[index] = [CommandCall((index, n), event, call) for n, call in enumerate(calls_in(event.script))]
        return self._steps[index]

    def steps_back(self, hints: Set[str], since: Moment = START) -> Iterator[CommandCall]:
        """Newest first, from the commands that hold one of these words."""
        for index, event in reversed(self.commands):
            if index < since[0]:
                return
            if mentions(event.script, hints):
                yield from (step for step in reversed(self.steps(index)) if step.at > since)

    def printed(self, index: int) -> str:
        """A command's output, without the lines that the script itself spelt out."""
        event = self.events[index]
        assert isinstance(event, Command)
        output = strip_colours(event.output) if "\x1b" in event.output else event.output
        if not ("echo" in event.script or "printf" in event.script or "<<" in event.script):
            return output
        typed = {line.strip() for step in self.steps(index) for line in step.call.echoed.splitlines()} - {""}
        return "\n".join(line for line in output.splitlines() if line.strip() not in typed)

    def path(self, typed: str, step: CommandCall | None = None) -> str:
        """From the project's folder, if it is inside."""
        folder = posixpath.join(step.event.cwd, step.call.folder) if step else ""
        path = posixpath.normpath(typed if typed[:1] in "~$" else posixpath.join(folder, typed.replace("\\", "/")))
        if self.root:
            path = "." if path == self.root else path.removeprefix(f"{self.root}/")
        return f"/tmp/{path}" if step and _is_in_a_temporary_variable(path, step.event.script) else path


def _is_in_a_temporary_variable(path: str, script: str) -> bool:
    variable = re.match(r"\$\{?(\w+)", path) if path.startswith("$") else None
    return bool(variable and re.search(rf"\b{variable[1]}=[\"']?(\$\(mktemp|/tmp/)", script))


def _first_folder(script: str) -> str:
    found = re.match(r"cd (/[\w./-]+)", script)
    return found[1] if found else ""


def line_with(pattern: str, output: str) -> str:
    """The first one that matches, or nothing."""
    found = re.search(pattern, output, re.M)
    return one_line(output[output.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]) if found else ""


def mentions(script: str, words: Set[str]) -> bool:
    found = script.translate(_SEPARATORS).split()
    return not words.isdisjoint(found) or ("python" in words and "python" in script)


def same_file(one: str, other: str) -> bool:
    """Reports and commands name a file from different folders."""
    return one == other or one.endswith(f"/{other}") or other.endswith(f"/{one}")
