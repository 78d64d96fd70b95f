"""Decides whether a repository is one that was seen before. Nothing may be written into it, so it bears no label.

- The same `.git` folder is the same repository, wherever it is and whatever became of its history.
- A copy takes the original's place only if the original has left it: a restored backup, or a move to another disk.
- A clone of the same history is the same repository at the same path only.
- A `git init` is a new repository, even if it makes the very same commit.
"""

from collections.abc import Collection, Sequence

from msgspec import Struct

SECOND = 10**9
# Archives and file systems keep times to the nanosecond, the tenth of a microsecond, the microsecond or the second.
_PRECISIONS = (1, 100, 1000, SECOND)


class Sighting(Struct, frozen=True, kw_only=True):
    """A `.git` folder as it was found. Times are in nanoseconds since the epoch."""

    path: str
    inode: int
    born: int | None
    """When the folder was made, if the file system tells. An inode's number alone is soon used again."""
    made: int
    """When `git init` wrote its files. A careful copy keeps this."""
    configured: int = 0
    first_commit: int | None = None
    """When its reflog says that its history was begun in it. None if the history was fetched."""
    origin: str = ""
    shallow: bool = False
    roots: tuple[str, ...] = ()
    heads: tuple[str, ...] = ()


class RepositoryRecord(Struct, frozen=True, kw_only=True):
    version: int = 1
    name: str
    seen: Sighting


def is_same_folder(then: Sighting, now: Sighting, held: Collection[str] = ()) -> bool:
    if then.inode != now.inode:
        return False
    if then.born and now.born:
        return then.born == now.born
    return then.made == now.made or (then.first_commit == now.first_commit and _shares_history(then, now, held))


def recognised(
    now: Sighting, records: Sequence[RepositoryRecord], held: Collection[str], left: Collection[str]
) -> RepositoryRecord | None:
    """`held` are the recorded commits that it has. `left` names the records whose folder is no longer at its path."""
    here = [record for record in records if record.seen.path == now.path]
    gone = [record for record in records if record.name in left]
    found = (
        *(record for record in (*here, *records) if is_same_folder(record.seen, now, held)),
        *(record for record in (*here, *gone) if _is_copy(record.seen, now, held)),
        *(record for record in here if _shares_history(record.seen, now, held) and not _is_new(record.seen, now)),
    )
    return next(iter(found), None)


def owns_unrecorded(now: Sighting, last_written: int, commits: Collection[str], held: Collection[str]) -> bool:
    """For state from before there were records, which names `commits`. In doubt it stays with its path."""
    if held or min(now.made, now.born or now.made) <= last_written:
        return True
    return now.first_commit is None and (now.shallow or (not commits and bool(now.origin)))


def _is_copy(then: Sighting, now: Sighting, held: Collection[str]) -> bool:
    same_time = any(now.made == then.made - then.made % precision for precision in _PRECISIONS)
    return same_time and (not then.heads or _shares_history(then, now, held))


def _shares_history(then: Sighting, now: Sighting, held: Collection[str]) -> bool:
    if any(commit in held for commit in (*then.roots, *then.heads)):
        return True
    return (then.shallow or now.shallow) and bool(now.origin) and then.origin == now.origin


def _is_new(then: Sighting, now: Sighting) -> bool:
    """A copy that lost its files' times still has the original's reflog, which is older than those files."""
    return now.first_commit is not None and not then.made - SECOND < now.first_commit < now.made - SECOND
