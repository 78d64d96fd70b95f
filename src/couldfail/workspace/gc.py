"""Free the disk that scratch copies and caches take. Keys, ledgers and receipts are never touched."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from couldfail.workspace.locks import try_lock
from couldfail.workspace.slots import discard, disk_cap, lock_of, reap
from couldfail.workspace.state import remove, state_home
from couldfail.workspace.temporary import ownerless

_DAY = 86_400
_UNUSED_DAYS = 14
_DRAFT = re.compile(r"\..+\.[0-9a-f]{12}")


class Collected(Struct):
    removed: int = 0
    kept: int = 0
    in_use: int = 0
    freed_bytes: int = 0
    kept_bytes: int = 0
    logs_removed: int = 0


def collect(*, everything: bool = False) -> Collected:
    """Keep the most recently used slots that fit under the cap. Slots in use are left alone."""
    totals = Collected()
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
    for project in projects.glob("*"):
        totals.freed_bytes += _collect_caches(project, everything)
    for marker in state_home().glob("sessions/*/*.idle"):
        if _age(marker) > _UNUSED_DAYS * _DAY:
            for suffix in (".json", ".lock", ".idle"):
                remove(marker.with_suffix(suffix))
    for path in _left_by_killed_runs():
        totals.freed_bytes += _size(path)
        remove(path)
    return totals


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


def _collect_caches(project: Path, everything: bool) -> int:
    with ExitStack() as stack:
        locks = [try_lock(lock) for lock in project.glob("slots/*.lock")]
        for held in filter(None, locks):
            stack.enter_context(held)
        if None in locks:
            return 0
        old = [path for path in project.glob("runs/*") if everything or _age(path) > _UNUSED_DAYS * _DAY]
        # A verify that has its snapshot but no slot yet still needs the objects that it just wrote or touched.
        # The gate's bases are among them too, for as long as their sessions are kept.
        kept = 2 * _UNUSED_DAYS * _DAY if any(state_home().glob("sessions/*/*.json")) else _DAY
        old += [path for path in project.glob("objects/**/*") if path.is_file() and _age(path) > kept]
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
