"""Codex's code mode, in which one call is a script of JavaScript that calls the tools.

What ran is taken from the events. The script is read only for what leaves none: a rejected patch, a command
that is still running, another tool. Its output is whatever it chose to print, and never gives an exit code.
"""

import re
from typing import TYPE_CHECKING

from couldfail.transcripts.events import CallState, Edit, Event
from couldfail.transcripts.outcomes import CommandOutcome
from couldfail.transcripts.patches import BEGIN
from couldfail.transcripts.tools import ToolKind, kind_of

if TYPE_CHECKING:
    from couldfail.transcripts.formats.codex_work import Work

_LITERAL = r""""(?>[^"\\\n]++|\\.)*+"|'(?>[^'\\\n]++|\\.)*+'|`(?>[^`\\]++|\\.)*+`"""
_TOKEN = re.compile(rf"""(?:\bcmd|"cmd"|'cmd')\s*:\s*({_LITERAL})|({_LITERAL})|\btools\.(\w+)|//[^\n]*""", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_REJECTIONS = ("apply_patch verification failed", "patch rejected", "Script failed")


class Cell:
    def __init__(self, work: "Work", code: str, line: int) -> None:
        self.line = line
        self.events: list[Event] = []
        self.patches_told = 0
        self._work = work
        self._code = code
        self._scripts: list[tuple[str, bool]] = []
        """Each command that is spelt out, and whether a patch is applied after it."""
        self._patches: list[str] = []
        self._tools: list[str] = []
        work.timeline.slots.append(self.events)
        last_patch = code.rfind("tools.apply_patch")
        for token in _TOKEN.finditer(code):
            if token[1] and not (token[1][0] == "`" and "${" in token[1]):
                self._scripts.append((_value_of(token[1]), token.start() < last_patch))
            elif token[2] and BEGIN in token[2] and last_patch >= 0:
                self._patches.append(_value_of(token[2]))
            elif token[3]:
                self._tools.append(token[3])
        # Until the script ends, nothing is known of what it did.
        self._itself = work.start("", "exec", {"code": code}, line)
        work.move_last(self.events, 0)

    def claim(self, script: str) -> bool:
        """Notes that a command has been told of. False if this script does not spell it out."""
        for index, (spelt, _) in enumerate(self._scripts):
            if spelt == script:
                del self._scripts[index]
                return True
        return False

    def close(self, line: int, text: str) -> None:
        work, failed = self._work, text.startswith("Script failed")
        del self.events[0]
        processes = re.findall(r'"session_id": ?(\d+)', text) if "exec_command" in self._tools else []
        for process in processes:
            work.started_in[process] = self.events, self.line
        self._add_untold_patches(text)
        self._add_untold_commands(line, text, processes)
        others = [
            name for name in self._tools if kind_of(name) not in (ToolKind.SHELL, ToolKind.PATCH, ToolKind.DELEGATE)
        ]
        for name in dict.fromkeys(others):
            call = work.start("", name, {"code": self._code}, self.line)
            if call.events:
                work.move_last(self.events, len(self.events))
                work.answer(call, line, text.partition("Output:\n")[2].lstrip("\n"), failed)
        if not self.events:
            self.events += self._itself.events
            work.answer(self._itself, line, text, failed)

    def _add_untold_patches(self, text: str) -> None:
        work = self._work
        if len(self._patches) <= self.patches_told or text.startswith("Script running"):
            return
        told = [event.path for event in self.events if isinstance(event, Edit)]
        reason = next((text[text.find(sign) :] for sign in _REJECTIONS if sign in text), "")
        calls = []
        for patch in self._patches:
            calls.append(work.start("", "apply_patch", {"input": patch}, self.line))
            work.timeline.slots.pop()
        # Those for files that no event names are the likeliest to be the rejected ones, and then the last.
        calls.sort(key=lambda call: not any(isinstance(e, Edit) and _is_among(e.path, told) for e in call.events))
        for call in calls[self.patches_told :]:
            self.events += call.events
            if reason:
                work.answer(call, self.line, reason, True)

    def _add_untold_commands(self, line: int, text: str, processes: list[str]) -> None:
        work = self._work
        if text.startswith("Script failed") and not processes:
            state = CallState.REFUSED
        else:
            state = CallState.UNANSWERED if '"exit_code"' in text and not processes else CallState.BACKGROUND
        for index, (script, before_patch) in enumerate(self._scripts):
            call = work.start("", "shell", {"command": script}, self.line, work.cwd)
            work.move_last(self.events, 0 if before_patch else len(self.events))
            if call.command:
                work.end(call, line, CommandOutcome(text if state is CallState.REFUSED else "", state=state))
            if state is CallState.BACKGROUND:
                call.target = processes[index] if len(processes) == len(self._scripts) == 1 else ""
                work.unmatched = [*work.unmatched[-200:], call]


def sole_call(code: str) -> tuple[str, dict[str, str]] | None:
    """The tool and its arguments, if the script only makes one call and prints the result as it is."""
    options = rf"(?:\s*,\s*\"?\w+\"?\s*:\s*(?:{_LITERAL}|\w+))*,?"
    command = rf"exec_command\(\{{\s*\"?cmd\"?\s*:\s*({_LITERAL}){options}\s*\}}\)"
    found = re.fullmatch(rf"(?s)\s*text\(await tools\.(?:{command}|apply_patch\(({_LITERAL})\))\);?\s*", code)
    if not found:
        return None
    return ("shell", {"command": _value_of(found[1])}) if found[1] else ("apply_patch", {"input": _value_of(found[2])})


def printed_by(text: str) -> str:
    """What the script printed, from the call's result."""
    return text[text.find("{") :] if text.endswith("}") else text.partition("Output:\n")[2].lstrip("\n")


def _is_among(path: str, paths: list[str]) -> bool:
    return any(other == path or other.endswith("/" + path) for other in paths)


def _value_of(literal: str) -> str:
    body = literal[1:-1]
    if "\\" not in body:
        return body
    text = re.sub(r"(?s)\\(u[0-9a-fA-F]{4}|.)", _unescaped, body)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPES.get(escape[1], escape[1])
