"""SWE-agent's `.traj`. Its tools are commands in the shell's clothes, and it records no exit code."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls
from couldfail.transcripts.events import CallState, Prompt, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import between, decode, first_text, object_in, text_of
from couldfail.transcripts.outcomes import CommandOutcome
from couldfail.transcripts.records import Records
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import words_of

_VIEWERS = ("open", "goto", "scroll_up", "scroll_down", "filemap", "set_cursors")
_SEARCHES = ("find_file", "search_dir", "search_file")
_EDITORS = ("create", "edit", "insert", "append", "str_replace_editor")
_OWN_ENDINGS = ("submitted", "exit_command", "exit_forfeit", "submitted (exit_command)", "submitted (exit_forfeit)")
_NO_OUTPUT = "Your command ran successfully and did not produce any output."
_REJECTIONS = (
    *("Your proposed edit", "Your edit", "Your search and replace", "No file open", "No replacement", "Usage:"),
    *("usage:", "Error", "Warning: File", "Invalid ", "Parameter `", "File already exists", "The path ", "Ran into "),
)


class _Step(Struct, gc=False):
    action: str
    observation: str | None = None
    thought: str | None = None
    state: Any = None


class _Said(Struct, gc=False):
    """An item of `history`, which repeats the steps and alone has the prompts."""

    role: str = ""
    content: Any = None
    is_demo: bool | None = None
    thought: str | None = None
    action: str | None = None


_SAID = Decoder(_Said)


def read(records: Records, timeline: Timeline) -> None:
    run = _Run(timeline)
    records.key, records.beside = "trajectory", run.note_history
    records.feed(Decoder(_Step), run.step, lambda _: True)
    run.close(first_text(object_in(records.field("info")), "exit_status"))


class _Run:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._calls = Calls(timeline)
        self._line = 0
        self._open_file = ""
        self._prompts: list[Prompt] = []
        self._begun = False
        self._asked: _Step | None = None
        self._from_history: _Run | None = None
        """The same run as `history` tells it, for files that have no steps."""

    def note_history(self, key: str, line: int, data: bytes) -> None:
        if key != "history" or (self._begun and self._line) or (said := decode(_SAID, data)).is_demo:
            return
        text = text_of(said.content)
        self._begun = self._begun or said.role == "assistant"
        if not self._begun:
            speaker = Speaker.HARNESS if said.role == "system" else Speaker.PERSON
            self._prompts.append(Prompt(line=1, text=self._timeline.holding.keep(text), speaker=speaker))
        elif not self._line:
            self._from_history = self._from_history or _Run(Timeline(self._timeline.holding))
            self._from_history._replay(line, said, text)

    def _replay(self, line: int, said: _Said, text: str) -> None:
        if self._asked:
            self._asked.observation = None if said.role == "assistant" else text.removeprefix("OBSERVATION:\n")
            self.step(line - 1, self._asked)
        self._asked = _Step(said.action or "", thought=said.thought) if said.role == "assistant" else None

    def step(self, line: int, step: _Step) -> None:
        self._line, timeline = line, self._timeline
        action, thought = step.action.strip(), step.thought or ""
        name = action.split(None, 1)[0] if action else ""
        seen = (step.observation or "").replace("\r\n", "\n")
        state = object_in(step.state)
        timeline.cwd = timeline.cwd or first_text(state, "working_dir")
        if thought.startswith("Exit due to"):
            return
        timeline.say(line, thought.strip().removeprefix("DISCUSSION"))
        if name in ("submit", "exit", "exit_forfeit"):
            timeline.stop()
        elif name in (*_VIEWERS, *_SEARCHES, *_EDITORS):
            self._use_tool(line, name, action, step.observation is not None, seen, first_text(state, "open_file"))
        elif action:
            call = self._calls.start("", "bash", {"command": action}, line, first_text(state, "working_dir"))
            if step.observation is not None:
                self._calls.end(call, line, _outcome(seen))

    def _use_tool(self, line: int, name: str, action: str, answered: bool, seen: str, open_file: str) -> None:
        shown = between(seen, "[File: ", " (") if name != "str_replace_editor" else ""
        self._open_file = shown or (open_file if open_file not in ("", "n/a") else self._open_file)
        tool, arguments = _call_of(name, action, self._open_file)
        call = self._calls.start("", tool, arguments, line)
        if answered:
            first = seen.lstrip().partition("\n")[0]
            self._calls.answer(call, line, seen, first.startswith(_REJECTIONS) or first.endswith(" not found"))

    def close(self, status: str) -> None:
        timeline = self._timeline
        if not self._line and (history := self._from_history):
            if history._asked:
                history.step(history._line + 2, history._asked)
            timeline.slots, self._line = history._timeline.slots, history._line
        timeline.slots[:0] = [timeline.own(prompt) for prompt in self._prompts]
        timeline.status = status
        if status and status not in _OWN_ENDINGS:
            timeline.halt(self._line or 1, cause_in(status), status)


def _call_of(name: str, action: str, open_file: str) -> tuple[str, dict[str, Any]]:
    """The tool and the arguments by which other agents would do the same."""
    first_line, _, body = action.partition("\n")
    if name in ("edit", "insert", "append") and re.fullmatch(r"\w+[\s\d:]*(?:<<.*)?", first_line) and body:
        return "edit", {"path": open_file, "new_source": body.rpartition("\n")[0]}
    words = [*words_of(action)[1:], "", ""]
    if name == "str_replace_editor":
        flags = {word[2:]: value for word, value in zip(words[2::2], words[3::2], strict=False)}
        return name, {"command": words[0], "path": words[1], **flags}
    if name == "edit":
        return name, {"path": open_file, "old": words[0], "new": words[1]}
    if name in ("insert", "append"):
        return "str_replace_editor", {"command": "insert", "path": open_file, "new_str": words[0]}
    if name in _SEARCHES:
        return name, {"query": words[0], "path": words[1] or (open_file if name == "search_file" else "")}
    if name == "create":
        return name, {"path": open_file if open_file.endswith("/" + words[0]) else words[0]}
    return "open", {"path": open_file or words[0]}


def _outcome(seen: str) -> CommandOutcome:
    if (seen.startswith("The command '") and "' was cancelled because" in seen) or "EXECUTION TIMED OUT" in seen[-200:]:
        return CommandOutcome(seen, state=CallState.TIMED_OUT)
    if seen.startswith(("Your bash command contained syntax errors", "Operation '")):
        return CommandOutcome(seen, state=CallState.REFUSED)
    clipped = re.search(r"<response clipped>(?:\s*<NOTE>[^<]*</NOTE>)?\s*$", seen[-1000:])
    return CommandOutcome("" if seen.strip() == _NO_OUTPUT else seen, tail_lost=bool(clipped))
