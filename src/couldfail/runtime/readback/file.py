"""`file_written`: the file is there, holds what it should, and was written by this call."""

import os
import stat
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from couldfail.checks.file.content import TooLargeError, UnreadError, WrongError, size_in_words
from couldfail.checks.file.examine import examine
from couldfail.checks.file.paths import Artefact
from couldfail.checks.file.schemas import Schema, mistake_in
from couldfail.core.errors import UsageError
from couldfail.core.kinds.file import FileSpec
from couldfail.core.verdict import Reason
from couldfail.runtime.answers import StateReading, doubted, seen
from couldfail.runtime.plain import shown
from couldfail.runtime.readback.base import Look, Option, PerCall, Place, ReadyMade, Watch, option, template, texts
from couldfail.runtime.signatures import Arguments, Tool, the_value
from couldfail.workspace.locks import Deadline
from couldfail.workspace.temporary import temporary_prefix

_COARSE_CLOCK = 5
"""Linux's CLOCK_REALTIME_COARSE, by which files are dated. It lags by a few milliseconds."""


def file_written(
    path: Place | None = None,
    *,
    size: PerCall[int] | None = None,
    min_bytes: int = 0,
    sha256: PerCall[str] | None = None,
    schema: dict[str, Any] | str | os.PathLike[str] | None = None,
    contains: PerCall[str | Sequence[str]] = (),
    allow_empty: bool = False,
    produced: bool = True,
) -> ReadyMade:
    """A check that the call wrote a file, which is not empty and parses as its suffix says.

    `path` is by default the tool's `path` argument, or else its value. `schema` is a JSON Schema, or its file.
    With `produced=False`, a file from before the call will do.
    """
    if isinstance(sha256, str) and (mistake := FileSpec(path="file", sha256=sha256).mistake()):
        raise UsageError(mistake)
    if not isinstance(schema, str | os.PathLike | None) and (mistake := mistake_in(schema)):
        raise UsageError(f"schema is no valid JSON Schema: {mistake}")
    source = os.path.abspath(schema) if isinstance(schema, str | os.PathLike) else schema

    def fitted_to(tool: Tool) -> Watch:
        where = template(path, tool) if path is not None else _by_default(tool)
        exact, digest, wanted = option(size, tool), option(sha256, tool), option(contains, tool)

        def watch(call: Arguments) -> Look:
            try:
                # Read now, so that the tool cannot change it.
                described_by = None if source is None else Schema(source, Deadline())
            except UnreadError as error:
                unread = seen(None, f"the check {error}")
                return lambda value: unread
            known = None if where.needs_value else _place(where.get(call, None))
            before = _status(known) if known else None
            began = _next_tick() if produced and (known is None or _is_recent(before)) else 0

            def look(value: object) -> StateReading:
                place, expected_size = known or _place(where.get(call, value)), exact.given(call, value)
                spec = FileSpec(
                    path=str(place),
                    sha256=digest.given(call, value),
                    contains=texts(wanted.given(call, value)),
                    min_bytes=min_bytes,
                    allow_empty=allow_empty or expected_size == 0,
                )
                if spec.sha256 is not None and (mistake := spec.mistake()):
                    return seen(None, mistake, str(place))
                if (now := _status(place)) is None:
                    return seen(False, f"{place} does not exist", str(place))
                sighting = _examined(place, now, spec, described_by, expected_size)
                is_new = _differs(before, now) if known else now.st_ctime_ns >= began
                if sighting.observation.passed and produced and not is_new:
                    why = f"{place} is as it was before, so this call did not write it"
                    return doubted(Reason.STALE, why, sighting.path, sighting.sha256)
                return sighting

            return look

        return watch

    return ReadyMade("file_written", fitted_to)


def _by_default(tool: Tool) -> Option:
    source = tool.sources.get("path", the_value)
    tool.asked.add(source)
    return Option(source, needs_value=source is the_value)


def _place(path: object) -> Path:
    if not isinstance(path, str | bytes | os.PathLike) or not path:
        raise UsageError(f"file_written needs a path, and got {shown(path)}")
    return Path(os.path.expanduser(os.fsdecode(path))).absolute()


def _status(place: Path) -> os.stat_result | None:
    try:
        return place.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_recent(status: os.stat_result | None) -> bool:
    return status is not None and time.time() - status.st_ctime < 0.05


def _next_tick() -> int:
    """A time that every earlier write is dated before, and no later one."""
    now = time.time_ns()
    if sys.platform == "linux":
        for _ in range(50):
            if time.clock_gettime_ns(_COARSE_CLOCK) >= now:
                break
            time.sleep(0.001)
    return now


def _differs(before: os.stat_result | None, now: os.stat_result) -> bool:
    if before is None or not os.path.samestat(before, now):
        return True
    if (before.st_size, before.st_mtime_ns) != (now.st_size, now.st_mtime_ns):
        return True
    # A copy may keep its time of writing. The time of change tells, unless a chmod or the like explains it.
    access = [(status.st_mode, status.st_uid, status.st_gid, status.st_nlink) for status in (before, now)]
    return before.st_ctime_ns != now.st_ctime_ns and access[0] == access[1]


def _examined(
    place: Path, status: os.stat_result, spec: FileSpec, schema: Schema | None, size: int | None
) -> StateReading:
    name = str(place)
    if not stat.S_ISREG(status.st_mode):
        return seen(False, f"{name} is not a regular file", name)
    facts: dict[str, Any] = {}
    try:
        with tempfile.TemporaryDirectory(prefix=temporary_prefix()) as spare:
            examine(Artefact(name, place, None, status), spec, schema, facts, Path(spare), Deadline())
    except WrongError as error:
        return seen(False, f"{name} {error}", name, facts.get("sha256"))
    except TooLargeError as error:
        return doubted(Reason.PARTIAL, f"{name} is there, but {error}", name, facts.get("sha256"))
    except UnreadError as error:
        return seen(None, f"{name} {error}", name, facts.get("sha256"))
    if size is not None and facts["bytes"] != size:
        return seen(False, f"{name} has {facts['bytes']} bytes, not {size!r}", name, facts["sha256"])
    held = ", and matches its schema" if schema else ""
    return seen(True, f"{name} has {size_in_words(facts['bytes'])}{held}", name, facts["sha256"])
