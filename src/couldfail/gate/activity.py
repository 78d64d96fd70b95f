"""What an agent's tools can have written, going by its transcript."""

import os
from collections.abc import Sequence

from msgspec import Struct

from couldfail.claims.evidence.changes import Changes
from couldfail.claims.evidence.purposes import Purpose, purposes_of
from couldfail.claims.evidence.timeline import Timeline
from couldfail.claims.evidence.writes import ANYWHERE, Operation, git_arguments
from couldfail.core.text import word_set
from couldfail.syntax.shell import Call
from couldfail.transcripts.events import CallState, Command, Edit, Event, ToolCall

# These change a file only where they name it, if at all.
_PLAIN = word_set(
    "cat cd ls pwd echo printf head tail grep egrep rg ag wc sort uniq cut tr nl diff cmp stat file du df tree which "
    "type test true false set export sleep date jq basename dirname realpath ps whoami uname sed tee rm cp mv touch "
    "mkdir find exit"
)
_PLAIN_GIT = word_set("status diff log show blame grep branch tag remote fetch push add commit rev-parse ls-files")
_REWRITING_FLAGS = ("--fix", "--write", "--update", "--snapshot-update", "-u", "-update", "-delete", "-exec")
_ONLY_CHECKS = frozenset({Purpose.TESTS, Purpose.LINT, Purpose.TYPES})
_TEMPORARY = ("/tmp/", "/var/folders/", "/private/", "/dev/")


class Activity(Struct, frozen=True):
    could_write: bool = False
    paths: frozenset[str] = frozenset()
    """The files and folders that it named, from the repository's root."""
    unbounded: bool = False
    """Whether it ran something that may have written anywhere."""
    outside: tuple[str, ...] = ()

    def may_have_written(self, path: str) -> bool:
        return self.unbounded or self.names(path)

    def names(self, path: str) -> bool:
        return path in self.paths or any(path.startswith(f"{named}/") for named in self.paths)


UNKNOWN = Activity(could_write=True, unbounded=True)


def activity_in(events: Sequence[Event], cwd: str, root: str) -> Activity:
    timeline = Timeline(events, cwd or root)
    tools = [event for event in events if type(event) is ToolCall and event.could_write]
    could_write = bool(tools or timeline.commands) or any(type(event) is Edit for event in events)
    unbounded = bool(tools) or any(
        not _is_bounded(step.call) for index, _ in timeline.commands for step in timeline.steps(index)
    )
    unbounded |= any(type(event) is Command and event.state is CallState.BACKGROUND for event in events)
    paths: set[str] = set()
    outside: dict[str, None] = {}
    for change in Changes(timeline).newest_first():
        if change.path == ANYWHERE or any(sign in change.path for sign in "*?[{$`"):
            unbounded = True
            continue
        absolute = os.path.join(timeline.root, os.path.expanduser(change.path))
        relative = os.path.relpath(
            os.path.join(os.path.realpath(os.path.dirname(absolute)), os.path.basename(absolute)), root
        )
        if relative.split("/")[0] != "..":
            paths.add(relative)
        elif change.write.operation is not Operation.DELETE and not _is_throwaway(absolute, change.event):
            outside[absolute] = None
    return Activity(could_write, frozenset(paths), unbounded or "." in paths, tuple(outside))


def _is_bounded(call: Call) -> bool:
    if not call.words or (git_arguments(call)[:1] and git_arguments(call)[0] in _PLAIN_GIT):
        return True
    if any(word.startswith(_REWRITING_FLAGS[:4]) or word in _REWRITING_FLAGS for word in call.words):
        return False
    # xargs hands a program paths that the script does not show.
    if call.fed_by and call.program in ("sed", "rm", "cp", "mv", "touch") and len(call.operands) < 2:
        return call.program == "sed" and "-n" in call.words
    purposes = purposes_of(call)
    return call.program in _PLAIN or (bool(purposes) and purposes <= _ONLY_CHECKS)


def _is_throwaway(path: str, event: Event) -> bool:
    """Such as a log in a temporary folder."""
    return type(event) is Command and path.startswith(_TEMPORARY)
