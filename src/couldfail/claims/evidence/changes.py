"""Which files the agent changed, and when."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from couldfail.claims.evidence import purposes, writes
from couldfail.claims.evidence.timeline import START, CommandCall, Moment, Timeline, mentions, same_file
from couldfail.claims.evidence.versions import Playback, Versions
from couldfail.claims.evidence.writes import ANYWHERE, Operation, Write, writes_of
from couldfail.core.agent_files import AGENT_FOLDERS
from couldfail.core.roles import Role, family_of, role_of
from couldfail.core.text import word_set
from couldfail.transcripts.events import CallState, Command, Edit

_HINTS = writes.HINTS | purposes.INTERPRETERS
_BYPRODUCTS = word_set(
    "__pycache__ node_modules .pytest_cache .mypy_cache .ruff_cache .git .github "
    ".vscode .venv venv dist build target coverage htmlcov tmp .tmp .cache"
).union(AGENT_FOLDERS)
_NOT_CODE = tuple(word_set(".md .mdx .rst .adoc .txt .log .out .bak .orig .rej .tmp .pyc .patch .diff .coverage ~"))
_TEMPORARY = ("/tmp/", "/var/", "/private/", "/dev/", "$TMP", "${TMP", "~/.")
_SCRATCH_NAMES = ("repro", "debug", "scratch", "tmp_", "temp_")
_HELPER_NAMES = ("verify_", "check_", "apply_", "patch_", "fix_")
_CODE_FOLDERS = ("src", "lib", "app", "test", "tests")
_SETTINGS = word_set(".json .yaml .yml .toml .ini .cfg .lock .mod .sum .html .css .xml .txt")
_COMMENT = {"python": ("#",), "other": ("#!", "# ", "//"), None: ("#",)}
_NOT_EDITS = (Operation.COMMIT, Operation.SAVE_DIFF)


class AgentEdit(Struct, frozen=True):
    at: Moment
    event: Command | Edit
    write: Write

    @property
    def path(self) -> str:
        return self.write.path


class Changes:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._made: dict[int, list[AgentEdit]] = {}
        self._texts: dict[str, list[AgentEdit]] = {}
        self._used: dict[str, bool] = {}
        self._differences: dict[tuple[Moment, Moment], list[AgentEdit]] = {}

    def between(self, start: Moment, end: Moment) -> Iterator[AgentEdit]:
        for index in range(max(start[0], 0), min(end[0] + 1, len(self._timeline.events))):
            yield from (change for change in self._at(index) if start < change.at < end)

    def newest_first(self, since: Moment = START) -> Iterator[AgentEdit]:
        for index in range(len(self._timeline.events) - 1, max(since[0], 0) - 1, -1):
            yield from (change for change in reversed(self._at(index)) if change.write.operation not in _NOT_EDITS)

    @cached_property
    def latest_in_code(self) -> AgentEdit | None:
        return next(filter(self.is_code, self.newest_first()), None)

    @cached_property
    def work_began(self) -> Moment:
        """The start of the last turn that changed code. A later "now commit it" still reports on that work."""
        turns = self._timeline.turns
        index = self.latest_in_code.at[0] if self.latest_in_code else self._timeline.end[0]
        return (turns[bisect_right(turns, index) - 1], -1)

    def in_code(self, start: Moment, end: Moment) -> list[AgentEdit]:
        """The last change to each file of code that differs between two moments."""
        if (start, end) not in self._differences:
            last = {change.path: change for change in self.between(start, end) if self.is_code(change)}
            differing = self.differing(start, end) if last else set()
            # Git changes files without naming them.
            if any(path not in last and self._is_code_path(path) for path in differing):
                differing.add(ANYWHERE)
            self._differences[start, end] = sorted((last[path] for path in last if path in differing), key=_moment)
        return self._differences[start, end]

    def is_a_copy(self, folder: str) -> bool:
        """A temporary folder of its own, outside the project."""
        return bool(self._timeline.root) and folder.startswith(_TEMPORARY)

    def inside(self, folder: str, start: Moment, end: Moment) -> list[AgentEdit]:
        return [change for change in self.between(start, end) if f"{change.path}/".startswith(f"{folder}/")]

    def differing(self, start: Moment, end: Moment) -> set[str]:
        later = list(self.between(start, end))
        if not _may_undo(later):
            return {change.path for change in later if change.write.operation not in _NOT_EDITS}
        playback = Playback()
        turns = self._timeline.turns
        for change in self.between((turns[bisect_right(turns, max(start[0], 0)) - 1], -1), (start[0], start[1] + 1)):
            playback.apply(change.write)
        before: Versions = dict(playback.now)
        for change in later:
            playback.apply(change.write)
        return {path for path in before.keys() | playback.now.keys() if before.get(path) != playback.now.get(path)}

    def is_code(self, change: AgentEdit) -> bool:
        """Whether a check could come out otherwise for it."""
        write = change.write
        if write.operation in _NOT_EDITS or not self._is_code_path(write.path) or _only_comments(write):
            return False
        return not self._is_scratch(change)

    def text_of(self, path: str, at: Moment) -> str | None:
        """What the agent had put into this file by then, if it made the file."""
        text = None
        for change in self.of_file(path):
            if change.at < at and change.write.operation is Operation.WRITE:
                text = change.write.new
            elif change.at < at and text is not None and change.write.new is not None:
                old, new = change.write.old, change.write.new
                text = text.replace(old, new) if old and old in text else f"{text}\n{new}"
        return text

    def of_file(self, path: str) -> list[AgentEdit]:
        """Oldest first, leaving out what scripts did to it."""
        if path not in self._texts:
            name = posixpath.basename(path)
            found: list[AgentEdit] = []
            for index, event in self._timeline.commands:
                if name in event.script and _may_write(event.script, writes.HINTS):
                    found += self._by_command(index, follow_scripts=False)
            found += (change for index in self._edits_by_name.get(name, ()) for change in self._at(index))
            found.sort(key=_moment)
            self._texts[path] = [change for change in found if same_file(change.path, path)]
        return self._texts[path]

    @cached_property
    def _edits_by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, event in enumerate(self._timeline.events):
            if type(event) is Edit:
                found.setdefault(event.path.replace("\\", "/").rpartition("/")[2], []).append(index)
        return found

    def _at(self, index: int) -> list[AgentEdit]:
        event = self._timeline.events[index]
        if index not in self._made:
            if type(event) is Edit and not failure_of(event):
                self._made[index] = [AgentEdit((index, 0), event, _by_tool(event, self._timeline.path(event.path)))]
            elif type(event) is Command and _may_write(event.script, _HINTS):
                self._made[index] = self._by_command(index, follow_scripts=True)
            else:
                return []
        return self._made[index]

    def _by_command(self, index: int, *, follow_scripts: bool) -> list[AgentEdit]:
        timeline = self._timeline

        def by_step(step: CommandCall) -> Iterator[AgentEdit]:
            def text_of(script: str) -> str | None:
                return self.text_of(timeline.path(script, step), step.at) if follow_scripts else None

            for write in writes_of(step.call, step.event.output, text_of):
                if write.path != ANYWHERE:
                    write = replace(write, path=timeline.path(write.path, step))
                if write.operation in (Operation.COPY, Operation.APPLY_DIFF):
                    write = replace(write, old=timeline.path(write.old or "", step))
                yield AgentEdit(step.at, step.event, write)

        steps = (step for step in timeline.steps(index) if step.event.state is not CallState.REFUSED)
        # A program that failed may have written first, but `git` and `cp` that fail have not.
        return [c for step in steps if step.call.output_file or not step.exit_code for c in by_step(step)]

    def _is_code_path(self, path: str) -> bool:
        if path.startswith(_TEMPORARY) and (self._timeline.root or path.count("/") < 3 or path[0] != "/"):
            return False
        fixture = path.endswith(".txt") and role_of(path) is Role.SUPPORT
        prose = path.endswith(_NOT_CODE) and not (fixture or "requirements" in path or "CMakeLists" in path)
        folders = path.split("/")
        byproduct = folders[0] in _BYPRODUCTS or {"__pycache__", "node_modules", ".claude"}.intersection(folders)
        return not (prose or byproduct or role_of(path) is Role.DOCS)

    def _is_scratch(self, change: AgentEdit) -> bool:
        """A script that the agent made for itself, or some program's output."""
        path, event, write = change.path, change.event, change.write
        name = posixpath.basename(path)
        stem, suffix = posixpath.splitext(name)
        if not family_of(name) and isinstance(event, Command) and self._is_discarded_output(path):
            return True
        if not family_of(name) and suffix not in _SETTINGS and isinstance(event, Command):
            if write.operation is Operation.DELETE:
                return bool(suffix) or name.startswith(_SCRATCH_NAMES) or not self._holds_code(path)
            return write.operation is Operation.WRITE and write.new is None
        history = self.of_file(path) if family_of(name) else []
        if not history or history[0].write.operation is not Operation.WRITE:
            return write.operation is Operation.DELETE and name.startswith(_SCRATCH_NAMES)
        gone = history[-1].write.operation is Operation.DELETE
        helper = name.startswith(_SCRATCH_NAMES) or ("/" not in path and name.startswith(_HELPER_NAMES))
        return (gone or helper) and not self._is_used(stem)

    def _is_discarded_output(self, path: str) -> bool:
        history = self.of_file(path)
        if not history or history[-1].write.operation is not Operation.DELETE:
            return False
        as_output = rf"(>|xml=|report=|-o|--out\w*=?) *(\./)?{re.escape(path)}(?![\w./-])"
        return any(path in event.script and re.search(as_output, event.script) for _, event in self._timeline.commands)

    def _holds_code(self, folder: str) -> bool:
        edited = (self._timeline.path(event.path) for event in self._timeline.events if type(event) is Edit)
        return "/" in folder or folder in _CODE_FOLDERS or any(path.startswith(f"{folder}/") for path in edited)

    def _is_used(self, stem: str) -> bool:
        """Whether the agent wrote an import of this module."""
        if stem not in self._used:
            texts = [event.new or "" for event in self._timeline.events if type(event) is Edit]
            texts += (event.script for _, event in self._timeline.commands)
            imports = rf"\b(import|from|require|mod|use)\b[^\n]{{0,60}}\b{re.escape(stem)}\b"
            self._used[stem] = any(stem in text and re.search(imports, text) for text in texts)
        return self._used[stem]


def failure_of(edit: Edit) -> str:
    return edit.failure or ("it replaced a text by the same text" if edit.old and edit.old == edit.new else "")


def _moment(change: AgentEdit) -> Moment:
    return change.at


def _may_write(script: str, hints: frozenset[str]) -> bool:
    redirects = ">" in script and ">" in script.replace("2>&1", "").replace("2>/dev/null", "")
    return redirects or script.startswith("./") or mentions(script, hints)


def _may_undo(changes: list[AgentEdit]) -> bool:
    """Playing a whole turn back is costly, and needless where each file is edited once."""
    paths = [change.path for change in changes]
    return len(set(paths)) < len(paths) or any(change.write.operation is not Operation.REPLACE for change in changes)


def _by_tool(edit: Edit, path: str) -> Write:
    if edit.new is None:
        return Write(Operation.DELETE, path)
    operation = Operation.WRITE if edit.old is None else Operation.REPLACE
    return Write(operation, path, edit.old, edit.new, certain=not edit.unanswered)


def _only_comments(write: Write) -> bool:
    if write.operation is not Operation.REPLACE or write.old is None or write.new is None or not write.certain:
        return False
    marks = _COMMENT.get(family_of(write.path), ("//", "/*", "* ", "*/"))
    directives = ("//go:", "// +build", "#!", "# type:", "# noqa", "// @ts-", "// eslint")

    def code(text: str) -> list[str]:
        lines = (line.rstrip() for line in text.splitlines() if line.strip())
        return [line for line in lines if not line.lstrip().startswith(marks) or line.lstrip().startswith(directives)]

    return code(write.old) == code(write.new)
