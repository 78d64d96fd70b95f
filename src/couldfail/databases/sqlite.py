"""SQLite files in a scratch copy: bringing in those from outside, and keeping those that migrations made."""

import errno
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from couldfail.core.errors import UnavailableError
from couldfail.databases.addresses import is_dotenv
from couldfail.databases.cluster import BOOKKEEPING
from couldfail.databases.signs import text_of
from couldfail.workspace.ignored import is_dependency
from couldfail.workspace.slots import Slot
from couldfail.workspace.state import digest, remove

MAX_SEARCHED_FOLDERS = 2000
MAX_COPIED_BYTES = 2 * 2**30
OUTSIDE = "databases"
"""The folder of a run in which it has its copies of files from outside the checkout."""
_PARTS = ("", "-wal", "-journal")
_NAME = re.compile(r".+\.(db3?|sqlite3?)")


def brought_in(files: Mapping[str, tuple[str, ...]], slot: Slot, run: Path, env: dict[str, str]) -> list[str]:
    """Makes variables and settings files name a copy. Gives the files that code names, which cannot be done for."""
    left = []
    for file, places in files.items():
        path = Path(file)
        if path.is_relative_to(slot.folder) or not path.parent.is_dir() or path.parent == path.parent.parent:
            continue
        if path.is_relative_to(slot.checkout):
            mine = slot.root / path.relative_to(slot.checkout)
        else:
            mine = run / OUTSIDE / digest(file)[:8] / path.name
            copy(path, mine)
        whole = re.compile(rf"(?<![\w.-]){re.escape(file)}(?![\w.-])")
        for place in places:
            if not place:
                env |= {name: whole.sub(lambda _: str(mine), value) for name, value in env.items()}  # noqa: B023
            elif is_dotenv(place) or place.endswith(".ini"):
                text = text_of(slot.root / place)
                spelt = str(mine).replace("%", "%%") if place.endswith(".ini") else str(mine)
                remove(slot.root / place)  # It may be a link to the user's own.
                (slot.root / place).write_bytes(os.fsencode(whole.sub(lambda _: spelt, text)))  # noqa: B023
            elif path.exists():
                left.append(file)
    return left


def copy(source: Path, target: Path) -> None:
    """With what is still in its log. Opening it with SQLite would write beside the user's file."""
    discard(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        if source.exists() and source.stat().st_size > MAX_COPIED_BYTES:
            raise OSError(errno.EFBIG, "it is too large")
        for part in (part for part in _PARTS if os.path.exists(f"{source}{part}")):
            shutil.copyfile(f"{source}{part}", f"{target}{part}")
    except OSError as error:
        raise UnavailableError(f"the database {source} could not be copied: {error.strerror}") from error


def discard(file: Path) -> None:
    for part in (*_PARTS, "-shm"):
        remove(Path(f"{file}{part}"))


def files_in(slot: Slot, run: Path, folder: str, tracked: Collection[str]) -> list[Path]:
    """Those that git does not track, nearest first."""
    found = [*_below(slot.root / folder, slot.root), *(run / OUTSIDE).glob("*/*")]
    own = (path for path in dict.fromkeys(found) if _NAME.fullmatch(path.name) and not path.is_symlink())
    return [path for path in own if os.path.relpath(path, slot.root) not in tracked]


def first_within(places: Iterable[Path]) -> Path | None:
    inside = (file for place in places for file in (_below(place) if place.is_dir() else [place]))
    return next((file for file in inside if _NAME.fullmatch(file.name)), None)


def _below(*tops: Path) -> Iterator[Path]:
    folders = list(dict.fromkeys(tops))
    for number, folder in enumerate(folders):
        if number == MAX_SEARCHED_FOLDERS:
            return
        for entry in list(os.scandir(folder)) if os.access(folder, os.R_OK) else ():
            if not entry.is_dir(follow_symlinks=False):
                yield from [Path(entry.path)] if _NAME.fullmatch(entry.name) else []
            elif entry.name != ".git" and not is_dependency(entry.name) and Path(entry.path) not in tops:
                folders.append(Path(entry.path))


def is_migrated(file: Path) -> bool:
    """For a copy of ours."""
    import sqlite3
    from contextlib import closing

    try:
        with closing(sqlite3.connect(file)) as connection:
            return any(BOOKKEEPING.search(name) for (name,) in connection.execute("SELECT name FROM sqlite_master"))
    except sqlite3.DatabaseError:
        return False  # Another kind of file, by the same name.
