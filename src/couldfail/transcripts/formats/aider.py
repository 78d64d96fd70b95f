"""aider's `.aider.chat.history.md`.

It holds no output of commands. A reply is written before its edits are applied, but stands after them here, as the
report on them.
"""

import re
from collections.abc import Iterable
from itertools import chain

from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import HaltCause, Speaker
from couldfail.transcripts.formats.aider_passages import PRINTED, SESSION, TYPED, passages
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.outcomes import CommandOutcome
from couldfail.transcripts.patches import Change, replacements_in, unknown_content
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind

_ERRORS = ("litellm.", "Unexpected error", "Empty response received from LLM", "BadRequestError")
_LAUNCH = r"(?>.*?aider\S* ).*?--test(?:-cmd)?[= ](?!-)(.+?)(?= --|$)"
_NO_MATCH = "the SEARCH block did not match"
_REFUSED_EDITS = ("The LLM did not conform to the edit format", "Exception while updating files")


def read(records: Records, timeline: Timeline) -> None:
    chat = _Chat(timeline)
    for mark, line, text in passages(records.entries):
        if text.strip():
            chat.take(mark, line, text)
    chat.end_reply()


class _Chat:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._calls = Calls(timeline)
        self._reply, self._reply_line, self._reply_slot = "", 0, 0
        self._proposed: dict[str, list[Change]] = {}
        """The reply's edits to each file."""
        self._refused = False
        self._awaits_reply = False
        self._halt: tuple[int, HaltCause, str] | None = None
        self._test_command = ""
        self._commits: dict[str, int] = {}
        """Where the slots of the reply that made each begin."""

    def take(self, kind: str, line: int, text: str) -> None:
        if kind == SESSION:
            self.end_reply()
            self._test_command, self._awaits_reply = "", False
        elif kind == PRINTED:
            self._printed(line, text)
        elif kind == TYPED:
            self.end_reply()
            # The words of `/ask` and `/code` are written once more, without the command.
            self._awaits_reply = not text.startswith(("/", "!", "<blank>"))
            self._timeline.prompt(line, text, speaker_of(text) if self._awaits_reply else Speaker.HARNESS)
        else:
            # An interruption is printed before the part of the reply that had arrived.
            halt, self._halt = self._halt if self._halt and self._halt[1] is HaltCause.INTERRUPTED else None, None
            self.end_reply()
            self._reply, self._reply_line, self._reply_slot = text, line, len(self._timeline.slots)
            self._awaits_reply, self._halt = False, halt
            for path, old, new in replacements_in(text):
                self._proposed.setdefault(path, []).append((path, old or None, new))

    def end_reply(self) -> None:
        self._timeline.say(self._reply_line, _words_of(self._reply))
        if self._halt:
            self._timeline.halt(*self._halt)
        self._reply, self._proposed, self._refused, self._halt = "", {}, False, None

    def _printed(self, line: int, text: str) -> None:
        if path := _after("Applied edit to ", text):
            unknown = path, unknown_content("before line", line), unknown_content("after line", line)
            self._edit(line, self._proposed.pop(path, [unknown]), "")
        elif text.startswith(_REFUSED_EDITS):
            self._refused = self._awaits_reply = True
        elif self._refused and "failed to match!" in text[:100]:
            # The blocks that it does not quote were applied.
            failed = {(old, new) for _, old, new in replacements_in(text)}
            for path, old, new in chain.from_iterable(self._proposed.values()):
                self._edit(line, [(path, old, new)], _NO_MATCH if (old or "", new) in failed else "")
            self._proposed = {}
        elif script := _after("Running ", text):
            self._calls.start("", "shell", {"command": script}, line)
        elif self._reply and (commit := re.match(r"Commit ([0-9a-f]{7,40}) (.*)", text)):
            self._commits[commit[1]] = self._reply_slot
            output = f"[aider {commit[1]}] {commit[2]}"
            self._run(line, "git commit", CommandOutcome(output, 0))
        elif undone := re.match(r"Removed: ([0-9a-f]{7,40}) ", text):
            del self._timeline.slots[self._commits.get(undone[1], len(self._timeline.slots)) :]
        elif text.startswith("Attempt to fix test errors?") and self._test_command:
            self._run(line, self._test_command, CommandOutcome("", 1))
        elif not self._reply and (named := re.match(_LAUNCH, text[:2000])):
            self._test_command = named[1]
        elif self._awaits_reply and text.startswith(("^C", *_ERRORS)):
            self._halt = line, HaltCause.INTERRUPTED if text.startswith("^C") else cause_in(text), text
        elif re.match(r"Only \d+ reflections allowed|Model \S+ has hit a token limit", text):
            self._halt = line, HaltCause.STEP_LIMIT, text

    def _edit(self, line: int, changes: Iterable[Change], failure: str) -> None:
        call = PendingCall(ToolKind.REPLACE, [])
        self._calls.add_edits(call, changes, line)
        self._calls.settle(call, failure, bool(failure))
        self._timeline.slots.append(call.events)

    def _run(self, line: int, script: str, outcome: CommandOutcome) -> None:
        self._calls.end(self._calls.start("", "shell", {"command": script}, line), line, outcome)


def _after(start: str, text: str) -> str:
    return text[len(start) :].strip() if text.startswith(start) else ""


def _words_of(reply: str) -> str:
    """Without its reasoning and its blocks of code, which are its actions."""
    reply = reply.rpartition("</thinking-content-")[2].partition(">")[2] if "</thinking-content-" in reply else reply
    words, closing = [], ""
    for line in reply.split("\n"):
        if closing:
            closing = "" if line.startswith(closing) else closing
        elif line.startswith(("```", "<<<<<<< ")):
            closing = ">>>>>>> " if line[0] == "<" else line[: len(line) - len(line.lstrip("`"))]
        else:
            words.append(line)
    return "\n".join(words)
