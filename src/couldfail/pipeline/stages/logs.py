"""Finds and reads outside verdict logs. A missing one says nothing; one that cannot be read is an alarm."""

import os
import posixpath
import re
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.contract import USUAL_TASK_FILES, as_tuple
from couldfail.core.globs import matches
from couldfail.core.kinds.pipeline import plain_name
from couldfail.core.text import decode, encoding_of, plural, spelt_out, strip_colours
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.log_lines import LogLine, MalformedError, parse_line
from couldfail.pipeline.stages.stage_verdict import StageVerdict
from couldfail.workspace.git import Repository

MAX_BYTES = 256 * 2**20
_CLOCK_DRIFT = 300

_TRACKERS = (".beads/*.jsonl", "backlog/tasks/*.md", ".backlog/tasks/*.md")


class Alarm(Struct, frozen=True):
    file: str
    line: int | None
    why: str
    stages: tuple[str, ...]
    """Those whose verdict it may hide."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: malformed line: {self.why}" if self.line else f"{self.file}: {self.why}"


@dataclass
class Logs:
    said: list[StageVerdict] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    features: dict[str, str] = field(default_factory=dict)
    """For a developer's ticket, the feature under which its lines were put."""


def patterns_of(pipeline: Pipeline, root: Path) -> list[str]:
    """From the repository's root where they lie inside it."""
    given = (os.path.expanduser(pattern.strip().replace("\\", "/")) for pattern in as_tuple(pipeline.spec.logs))
    return [posixpath.normpath(re.sub("/$", "/*", pattern)).removeprefix(f"{root}/") for pattern in given]


def bookkeeping_of(pipeline: Pipeline, root: Path) -> list[str]:
    """What giving a verdict writes, and so is no part of the work. great_cto adds to a second file each time."""
    patterns = patterns_of(pipeline, root)
    folders = (found[0] for pattern in patterns if (found := re.match(r"(.*/)?\.great_cto/", pattern)))
    board = pipeline.contract.board
    task_files = (board and as_tuple(board.tasks)) or USUAL_TASK_FILES
    return [*patterns, *(f"{folder}cost-history.log" for folder in folders), *task_files, *_TRACKERS]


def find_logs(pipeline: Pipeline, root: Path) -> tuple[list[Path], list[Alarm]]:
    found: dict[Path, None] = {}
    alarms = []
    for pattern in patterns_of(pipeline, root):
        try:
            found |= dict.fromkeys(_matching(Path("/") if pattern.startswith("/") else root, pattern.split("/")))
        except OSError as error:
            why = f"cannot be searched for logs: {error.strerror}"
            alarms.append(Alarm(_shown(Path(error.filename or pattern), root), None, why, pipeline.stages))
    return list(found), alarms


def read_logs(pipeline: Pipeline, repository: Repository, opened: Collection[str]) -> Logs:
    logs, root = Logs(), repository.root
    found, logs.alarms = find_logs(pipeline, root)
    lines = [line for path in found for line in _read(path, _shown(path, root), pipeline, logs.alarms)]
    ours = _project_names(pipeline, repository) if any(line.project for line in lines) else set()
    foreign = []
    tickets = _tickets(lines, pipeline, opened)
    for line in lines:
        if line.project and plain_name(line.project) not in ours:
            foreign.append(line.said)
        elif line.said.task in tickets and (not opened or (line.feature or "").casefold() in opened):
            logs.said.append(replace(line.said, task=line.feature))
            logs.features |= {str(line.said.task).casefold(): line.feature} if line.feature else {}
        elif not line.said.task and line.feature and (not opened or line.feature.casefold() in opened):
            logs.said.append(replace(line.said, task=line.feature))
        else:
            logs.said.append(line.said)
    if foreign:
        logs.notices.append(
            f"left out: {plural(len(foreign), 'log line')} of another project, the first at {foreign[0].where}; "
            "if that is this project's name, give it as project in [pipeline]"
        )
    return logs


def _tickets(lines: Sequence[LogLine], pipeline: Pipeline, opened: Collection[str]) -> set[str]:
    """great_cto's developer names its ticket as the task, where every other agent names only the feature."""
    developer = pipeline.named("senior-dev")
    features = {line.feature for line in lines if line.feature and not line.said.task}
    if not (developer and features):
        return set()
    judged = {line.said.task for line in lines if pipeline.named(line.said.name) != developer}
    named = {line.said.task for line in lines if line.feature is None or line.feature in features}
    return {task for task in named - judged - features if task and task.casefold() not in opened}


def _shown(path: Path, root: Path) -> str:
    return spelt_out(str(path).removeprefix(f"{root}/"))


def _matching(place: Path, parts: Sequence[str]) -> Iterator[Path]:
    """`glob` would take a folder that it may not read for an empty one."""
    if not parts:
        yield place
        return
    part, rest = parts[0], parts[1:]
    try:
        if not re.search(r"[*?]", part):
            (place / part).lstat()
            names = [part]
        else:
            names = sorted(os.listdir(place))
    except FileNotFoundError:
        if place.is_symlink() and not place.exists():
            raise
        return
    if part == "**":
        folders = [name for name in names if (place / name).is_dir() and not (place / name).is_symlink()]
        yield from _matching(place, rest) if rest else (place / name for name in names if name not in folders)
        for name in (name for name in folders if name not in (".git", "node_modules")):
            yield from _matching(place / name, parts)
        return
    for name in names:
        hidden = name.startswith(".") and not part.startswith(".") and not rest
        if name == part or (matches(name, [part]) and not hidden and (not rest or (place / name).is_dir())):
            yield from _matching(place / name, rest)


def _read(path: Path, file: str, pipeline: Pipeline, alarms: list[Alarm]) -> list[LogLine]:
    lines: list[LogLine] = []
    faults: list[tuple[int | None, str]] = []
    own_agent = _shown(path, path.parent).partition(".")[0]
    try:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode) or facts.st_size > MAX_BYTES:
            kind = "a folder" if path.is_dir() else "too large" if facts.st_size > MAX_BYTES else "no regular file"
            raise OSError(0, f"it is {kind}")
        for number, text in enumerate(_text_of(path.read_bytes()).split("\n"), 1):
            try:
                if re.search("[\0\udc80-\udcff]", text):
                    raise MalformedError("it holds bytes that are not UTF-8 text")
                if (
                    text := strip_colours(text).replace("\u00a0", " ").lstrip("\ufeff").strip()
                ) and not text.startswith("#"):
                    lines.append(parse_line(text, file, number, own_agent, pipeline))
            except MalformedError as error:
                faults.append((number, str(error)))
        lines = _not_from_the_future(lines, facts.st_mtime)
    except OSError as error:
        faults.append((None, f"unreadable: {error.strerror}"))
    if faults:
        of_one_agent = pipeline.named(own_agent) or any(line.agent == own_agent for line in lines)
        named = filter(None, map(pipeline.named, {own_agent, *(line.said.name for line in lines)}))
        stages = tuple(sorted(set(map(pipeline.stage_of, named)))) if of_one_agent else pipeline.stages
        alarms += (Alarm(file, number, why, stages) for number, why in faults)
    return lines


def _text_of(data: bytes) -> str:
    """Bad bytes are kept as marks, so that their line can be named."""
    if (encoding := encoding_of(data)) and encoding.startswith("utf"):
        return decode(data, encoding)
    return re.sub("\r\n?", "\n", data.decode(errors="surrogateescape"))


def _not_from_the_future(lines: list[LogLine], written: float) -> list[LogLine]:
    """A pass dated next year would outrank every later verdict. It is no newer than what was appended after it."""
    horizon, latest = time.time() + _CLOCK_DRIFT, min(written, time.time())
    for index, line in reversed(list(enumerate(lines))):
        if line.said.time > horizon:
            lines[index] = line._replace(said=replace(line.said, time=latest))
        else:
            latest = min(latest, line.said.time)
    return lines


def _project_names(pipeline: Pipeline, repository: Repository) -> set[str]:
    origin = os.fsdecode(repository.attempt("config", "remote.origin.url").stdout).strip().rstrip("/")
    main = repository.common_dir.parent if repository.common_dir.name == ".git" else repository.root
    described = repository.root / ".great_cto/PROJECT.md"
    slugs = re.findall(r"(?m)^slug:(.*)", decode(described.read_bytes())) if described.is_file() else []
    names = [repository.root.name, main.name, repository.project, re.split("[/:]", origin)[-1].removesuffix(".git")]
    return set(map(plain_name, as_tuple(pipeline.spec.project) or (*names, *slugs)))
