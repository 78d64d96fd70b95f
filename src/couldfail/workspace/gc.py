"""Free the disk that scratch copies, snapshots and caches take. Keys, ledgers and receipts are never touched."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from couldfail.workspace.identity import forget_unused
from couldfail.workspace.locks import Deadline, OutOfBudgetError, any_of, try_lock
from couldfail.workspace.objects import files_needed, leased, sweep_lock
from couldfail.workspace.slots import discard, disk_cap, lock_of, reap
from couldfail.workspace.state import remove, state_home, write_atomically
from couldfail.workspace.temporary import ownerless

_DAY = 86_400
_UNUSED_DAYS = 14
_SIZE_NOTE = "objects.size"
_WAIT_SECONDS = 2
_DRAFT = re.compile(r"\..+\.[0-9a-f]{12}")


class Collected(Struct):
    removed: int = 0
    kept: int = 0
    in_use: int = 0
    freed_bytes: int = 0
    kept_bytes: int = 0
    logs_removed: int = 0
    databases_dropped: int = 0
    servers_not_reached: list[str] = []


class Stored(NamedTuple):
    written: float
    size: int
    path: Path


def collect(*, everything: bool = False) -> Collected:
    """Under the cap go first the snapshots that are needed, then the most recently used slots, then other snapshots."""
    totals = Collected()
    for marker in state_home().glob("sessions/*/*.idle"):
        if _age(marker) > _UNUSED_DAYS * _DAY:
            for suffix in (".json", ".lock", ".idle"):
                remove(marker.with_suffix(suffix))
    stores = list(state_home().glob("projects/*/objects"))
    spare = [each for objects in stores for each in _spare(objects)]
    totals.kept_bytes = sum(each.size for objects in stores for each in _stored(objects))
    totals.kept_bytes -= sum(each.size for each in spare)
    _collect_slots(totals, everything)
    unwanted = surplus(spare, 0 if everything else disk_cap() - totals.kept_bytes, time.time())
    freed = sum(_sweep(objects, unwanted) for objects in stores)
    totals.kept_bytes += sum(each.size for each in spare) - freed
    totals.freed_bytes += freed
    for project in state_home().glob("projects/*"):
        totals.freed_bytes += _collect_runs(project, everything)
    for path in _left_by_killed_runs():
        totals.freed_bytes += _size(path)
        remove(path)
    forget_unused()
    return totals


def surplus(spare: list[Stored], room: float, now: float) -> set[Path]:
    """All but the newest that fit."""
    unwanted = set()
    for each in sorted(spare, reverse=True):
        room -= each.size
        if room <= 0 or now - each.written > _UNUSED_DAYS * _DAY:
            unwanted.add(each.path)
    return unwanted


def _collect_slots(totals: Collected, everything: bool) -> None:
    projects = state_home() / "projects"
    folders = [folder for folder in projects.glob("*/slots/*") if folder.is_dir()]
    for folder in sorted(folders, key=_last_used, reverse=True):
        held = try_lock(lock_of(folder))
        if held is None:
            totals.in_use += 1
            continue
        with held:
            size = _size(folder)
            if reap(folder) or everything or _abandoned(folder) or totals.kept_bytes + size > disk_cap():
                discard(folder)
                totals.removed += 1
                totals.freed_bytes += size
            else:
                totals.kept += 1
                totals.kept_bytes += size


def _stored(objects: Path) -> Iterator[Stored]:
    for folder, _, names in os.walk(objects):
        # Directly in it are only git's indexes.
        for name in names if folder != str(objects) else ():
            with suppress(FileNotFoundError):
                found = os.lstat(path := os.path.join(folder, name))
                yield Stored(found.st_mtime, found.st_blocks * 512, Path(path))


def _spare(objects: Path) -> list[Stored]:
    """What no running program and no session needs. A task needs none, as its base is a commit of the user's."""
    ids, since = leased(objects)
    needed = files_needed(objects, {*ids, *_trees_of_sessions()})
    return [each for each in _stored(objects) if each.path not in needed and each.written < since]


def _sweep(objects: Path, unwanted: set[Path]) -> int:
    freed = 0
    # A run that is writing a snapshot is not waited for long. It collects when it ends.
    with suppress(OutOfBudgetError), any_of([sweep_lock(objects)], Deadline(_WAIT_SECONDS), lambda: None):
        if any(path.is_relative_to(objects) for path in unwanted):
            # Asked again, now that nobody can take an object into use.
            for each in _spare(objects):
                if each.path in unwanted:
                    remove(each.path)
                    freed += each.size
        write_atomically(objects.with_name(_SIZE_NOTE), b"%d" % sum(each.size for each in _stored(objects)))
    return freed


def _trees_of_sessions() -> Iterator[str]:
    """A session that has ended keeps them only if it left work, which the next one takes over."""
    for file in state_home().glob("sessions/*/*.json"):
        text = ""
        try:
            text = file.read_text(errors="replace")
            session = json.loads(text)
            at_rest = file.with_suffix(".idle").read_bytes().startswith(b"R")
            settled = session["anchor"]["base"] == session["anchor"]["seen"] and not session["pending"]
            over = session["ended"] and at_rest and settled
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            over = False  # It is just beginning, or its own next hook reports the damage.
        if not over:
            yield from re.findall(r'"([0-9a-f]{40}|[0-9a-f]{64})"', text)


def _left_by_killed_runs() -> Iterator[Path]:
    """Drafts of files, git's indexes and temporary folders."""
    drafts = (path for depth in ("*/.*", "*/*/.*", "projects/*/*/.*") for path in state_home().glob(depth))
    indexes = state_home().glob("projects/*/objects/index-*")
    for path in (*(each for each in drafts if _DRAFT.fullmatch(each.name)), *indexes, *ownerless()):
        if _age(path) > _DAY and path.lstat().st_uid == os.geteuid():
            yield path


def remove_logs(days: float) -> int:
    """Only ever on request. A receipt keeps each log's digest, and holds without it."""
    old = [path for path in state_home().glob("projects/*/logs/*.log") if _age(path) > days * _DAY]
    for path in old:
        remove(path)
    return len(old)


def collect_when_due() -> None:
    """At most once an hour, as measuring the slots walks every file in them."""
    marker = state_home() / "last-gc"
    first_run = not marker.exists()
    if first_run or time.time() - marker.stat().st_mtime > 3600:
        marker.touch()
        if not first_run:
            collect()


def collect_when_grown(project: Path) -> None:
    """An untracked file that keeps changing can fill the cap well within the hour."""
    note = project / _SIZE_NOTE
    before = int(text) if note.exists() and (text := note.read_bytes()).isdigit() else 0
    if sum(each.size for each in _stored(project / "objects")) - before > disk_cap() / 20:
        collect()


def _collect_runs(project: Path, everything: bool) -> int:
    with ExitStack() as stack:
        locks = [try_lock(lock) for lock in project.glob("slots/*.lock")]
        for held in filter(None, locks):
            stack.enter_context(held)
        if None in locks:
            return 0
        kept = [
            path for pattern in ("runs/*", "packages/*", "maps/*", "bytecode/*/*") for path in project.glob(pattern)
        ]
        old = [path for path in kept if everything or _age(path) > _UNUSED_DAYS * _DAY]
        freed = sum(map(_size, old))
        for path in old:
            remove(path)
        return freed


def _age(path: Path) -> float:
    try:
        return time.time() - path.lstat().st_mtime
    except FileNotFoundError:
        return 0


def _last_used(folder: Path) -> float:
    return -_age(folder / "worktree")


def _abandoned(folder: Path) -> bool:
    record = folder / "worktree"
    return not record.exists() or not os.path.isdir(record.read_bytes()) or _age(record) > _UNUSED_DAYS * _DAY


def _size(path: Path) -> int:
    files = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sum(os.lstat(file).st_blocks * 512 for file in [str(path), *files] if os.path.lexists(file))
