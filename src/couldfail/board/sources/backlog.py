"""Backlog.md: one Markdown file for each task, with its facts in YAML front matter."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from couldfail.board.sources.files import Document, is_there, read_document, rewrite, signature, unchanged
from couldfail.board.sources.model import Status, TaskSource, TrackedTask, absent, gathered
from couldfail.board.sources.words import is_gate, status_of
from couldfail.core.errors import UnavailableError
from couldfail.core.text import one_line, spelt_out
from couldfail.ledger.files import trying_to

NAME = "Backlog.md"
_ROOT_CONFIG = "backlog.config.yml"
_FOLDERS = ("backlog", ".backlog")
_SHELVES = ("tasks", "completed")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*[\r\n](.*?[\r\n])---[ \t]*(?![^\r\n])", re.DOTALL)
_STATUS = re.compile(r"(?<=[\r\n])status:[ \t]*([^\r\n]*?)(?:[ \t]+#[^\r\n]*|[ \t]*)(?![^\r\n])")
_DESCRIPTION = re.compile(r"## Description\s(.*?)(?:<!-- SECTION:DESCRIPTION:END|\n## |\Z)", re.DOTALL)
_MAX_FRONT_MATTER = 20_000
_MANY_FILES = 500
_scans: dict[Path, tuple[object, float, int]] = {}


class _Project(Struct, frozen=True):
    folder: str
    statuses: tuple[str, ...]

    def meaning(self, word: str) -> Status:
        spelt = [status.casefold() for status in self.statuses]
        if known := status_of(word):
            return known
        if word.casefold() not in spelt[1:]:
            return Status.BACKLOG
        # Backlog.md takes the last status for the end, whatever it is called.
        last = word.casefold() == spelt[-1] and Status.DONE not in map(status_of, spelt)
        return Status.DONE if last else Status.IN_PROGRESS

    def word_for(self, meaning: Status) -> str:
        usual = "Done" if meaning is Status.DONE else "Blocked"
        fitting = [word for word in self.statuses if self.meaning(word) is meaning]
        return next((word for word in fitting if word.casefold() == usual.casefold()), fitting[0] if fitting else usual)


def read(root: Path) -> TaskSource:
    tasks, problems = [], []
    try:
        if (project := _project(root)) is None:
            return absent(NAME, root / _FOLDERS[0])
        files = _files(root, project)
    except UnavailableError as error:
        return gathered(NAME, root / _FOLDERS[0], [], [str(error)])
    for file in files:
        try:
            tasks.append(_task(read_document(root / file, spelt_out(file)), project))
        except UnavailableError as error:
            problems.append(str(error))
    return gathered(NAME, root / project.folder, tasks, problems)


def stamp(root: Path) -> object:
    try:
        if (project := _project(root)) is None:
            return None
        shelves = (project, *(signature(root / project.folder / subfolder) for subfolder in _SHELVES))
        # An edit in place shows only on the file itself. Thousands of them are looked at once in two seconds.
        known, until, files = _scans.get(root, (None, 0.0, 0))
        if known != shelves or time.monotonic() >= until:
            names = _files(root, project)
            files = hash(tuple(signature(f"{root}/{name}") for name in names))
            _scans[root] = shelves, time.monotonic() + (2 if len(names) > _MANY_FILES else 0), files
        return shelves, files
    except UnavailableError as error:
        return str(error)


def write(root: Path, task: TrackedTask, *, approve: bool, note: str) -> None:
    """Only the status changes, so the note stays in the ledger."""
    document, project = unchanged(root, task), _project(root)
    front = _FRONT_MATTER.match(document.text)
    lines = list(_STATUS.finditer(document.text, 0, front.end(1))) if front else []
    if project is None or len(lines) != 1 or lines[0][1].strip("'\"") != task.word or not task.word:
        raise UnavailableError(f"{task.file} has no single line `status: …` to change")
    word = project.word_for(Status.DONE if approve else Status.BLOCKED)
    rewrite(
        document,
        [(*lines[0].span(1), word if re.fullmatch(r"\w[\w ]*", word) else json.dumps(word, ensure_ascii=False))],
    )


def _project(root: Path) -> _Project | None:
    places = [(f"{folder}/config.{end}", folder) for folder in _FOLDERS for end in ("yml", "yaml")]
    shelved = next((folder for folder in _FOLDERS if is_there(root / folder / "tasks")), None)
    for name, folder in [(_ROOT_CONFIG, shelved or _FOLDERS[0]), *places]:
        if is_there(root / name):
            config = _mapping(read_document(root / name, name).text, name)
            named = _texts(config.get("backlog_directory")) if name == _ROOT_CONFIG else []
            if named and ("\0" in named[0] or not os.path.isdir(root / named[0])):
                raise UnavailableError(f"{name} names the folder {one_line(named[0])}, which does not exist")
            return _Project(named[0] if named else folder, tuple(_texts(config.get("statuses"))))
    return _Project(shelved, ()) if shelved else None


def _files(root: Path, project: _Project) -> list[str]:
    found = []
    for subfolder in (f"{project.folder}/{subfolder}" for subfolder in _SHELVES):
        if is_there(root / subfolder):
            with trying_to(f"read {subfolder}"):
                names = [name for name in os.listdir(root / subfolder) if name.endswith(".md") and name[0] != "."]
            found += [f"{subfolder}/{name}" for name in names if name.casefold() != "readme.md"]
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(9), name))


def _mapping(text: str, name: str, first_line: int = 1) -> dict[str, Any]:
    if len(text) > _MAX_FRONT_MATTER:
        raise UnavailableError(f"{name}: more than {_MAX_FRONT_MATTER:,} characters of YAML")
    # Backlog.md accepts a bare @name, which YAML does not.
    text = re.sub(r"(?m)^((?:assignee|reporter):.*|\s*- @.*)", _handles_quoted, text) if "@" in text else text
    try:
        # The base loader leaves every value text, and builds no objects.
        found = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        where = f"{name}:{first_line + mark.line}" if mark else name
        raise UnavailableError(f"{where}: not valid YAML: {one_line(str(problem))}") from error
    if not isinstance(found or {}, dict):
        raise UnavailableError(f"{name}: its YAML is not a list of keys and values")
    return found or {}


def _handles_quoted(line: re.Match[str]) -> str:
    return line[0] if re.search("['\"]", line[0]) else re.sub(r"(?<=[\s\[,])@[^,\]\r]*", r'"\g<0>"', line[0])


def _texts(value: object) -> list[str]:
    return [each.strip() for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each]


def _task(document: Document, project: _Project) -> TrackedTask:
    if not (front := _FRONT_MATTER.match(document.text)):
        raise UnavailableError(f"{document.name}:1: no front matter between two lines of ---")
    facts = _mapping(front[1], document.name, document.text.count("\n", 0, front.start(1)) + 1)
    task_id, title, word = (" ".join(_texts(facts.get(key))) for key in ("id", "title", "status"))
    if not task_id:
        raise UnavailableError(f"{document.name}:1: its front matter has no id")
    described = _DESCRIPTION.search(document.text, front.end())
    return TrackedTask(
        id=task_id,
        title=title or task_id,
        status=project.meaning(word),
        is_gate=is_gate(task_id, title, _texts(facts.get("labels")) + _texts(facts.get("type"))),
        owner=", ".join(name.removeprefix("@") for name in _texts(facts.get("assignee"))),
        description=re.sub("<!--.*?-->|\r", "", described[1][:4000]).strip() if described else "",
        source=NAME,
        seen=document.seen,
        word=word,
        file=document.name,
    )
