"""The shell command that a client runs, and how it is told from other people's."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import couldfail
from couldfail.agents.clients import Client, render
from couldfail.gate.events import PREFIX, Answer
from couldfail.syntax.shell import calls_in, lone_command

ABSENT = f"{PREFIX} not verified: couldfail is not installed, or could not start (printed only in that case)"
"""Claude Code quotes the whole command, these words included, to the model at every block."""


class Program(NamedTuple):
    """One installation of couldfail, in the shell's words."""

    file: str
    call: str


class LauncherOwner(Enum):
    OURS = auto()
    """As `init` writes it, or the bare command."""
    WRAPPED = auto()
    """Someone's own way to start couldfail, such as `uv run couldfail hook claude`."""
    MIXED = auto()
    """It does other things too."""
    FOREIGN = auto()


def this_program() -> Program:
    script = os.path.abspath(sys.argv[0])
    if os.path.basename(script) == "couldfail" and os.path.isfile(script) and os.access(script, os.X_OK):
        return Program(quoted(script), quoted(script))
    python, source = quoted(sys.executable), Path(couldfail.__file__).resolve().parent.parent
    searched = [sys.path[0], *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    lead = f"PYTHONPATH={quoted(str(source))} " if source in (Path(path).resolve() for path in searched) else ""
    # Without -P, the judged project's files would shadow our imports.
    return Program(python, f"{lead}{python} -P -m couldfail")


def quoted(text: str) -> str:
    """Gemini fills in `$NAME` anywhere in its settings, even between quotes, so no name may follow a `$`."""
    return shlex.quote(text).replace("$", "'\\$'")


def hook_command(client: Client, event: str, program: Program) -> str:
    """Always ends in exit 0. It has no variables and no braces, as some clients use the person's login shell."""
    words = f"hook {client.name}" + ("" if client.names_event else f" --event {event}")
    out, err = render(client, event, Answer(person=ABSENT))
    steps = [
        f"test -x {program.file} && {program.call} {words} && exit 0",
        f"command -v couldfail >/dev/null && couldfail {words} && exit 0",
        *([f"echo {quoted(out)}"] if out else []),
        *([f"echo {quoted(err)} >&2"] if err else []),
        "exit 0",
    ]
    return "; ".join(steps)


def mentions_hook(command: str, name: str) -> bool:
    return "couldfail" in command and bool(re.search(rf"\bhook\s+{name}\b", command))


def authorship(command: str, name: str) -> LauncherOwner:
    if not mentions_hook(command, name):
        return LauncherOwner.FOREIGN
    if command.startswith("test -x ") and command.endswith("; exit 0") and "; command -v couldfail >" in command:
        return LauncherOwner.OURS
    words = lone_command(command)
    at = _hook_in(words or (), name)
    if words is None or at is None:
        return (
            LauncherOwner.MIXED
            if any(_starts_hook(call.typed, name) for call in calls_in(command))
            else LauncherOwner.FOREIGN
        )
    if words[0] in ("echo", "printf"):
        return LauncherOwner.FOREIGN
    by_python = words[at - 1] == "-m" and all(word.startswith("-") for word in words[1:at])
    return LauncherOwner.OURS if at == 0 or by_python else LauncherOwner.WRAPPED


def _hook_in(words: Sequence[str], name: str) -> int | None:
    calls = (at for at, word in enumerate(words) if word.rpartition("/")[2] == "couldfail")
    return next((at for at in calls if list(words[at + 1 : at + 3]) == ["hook", name]), None)


def _starts_hook(words: Sequence[str], name: str) -> bool:
    """Also through a shell that the parser does not look into, such as fish."""
    scripts = (script for flag, script in pairwise(words) if flag == "-c")
    return _hook_in(words, name) is not None or any(
        authorship(each, name) is not LauncherOwner.FOREIGN for each in scripts
    )
