"""The name under which a repository's state is kept, and the records by which it is known again."""

import errno
import fcntl
import json
import os
import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError
from couldfail.core.versions import require_readable
from couldfail.workspace.lineage import SECOND, RepositoryRecord, Sighting, is_same_folder, owns_unrecorded, recognised
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import git_environment
from couldfail.workspace.state import folder_name, remove, state_home, write_atomically

_VERSION = 1
_KEPT_COMMITS = 32
_CANNOT_WRITE = (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR, errno.EEXIST)


def path_name(git_dir: Path, apart: str = "") -> str:
    """What the first repository at a path is called."""
    return folder_name((git_dir.parent if git_dir.name == ".git" else git_dir).name, git_dir / apart)


def name_note(name: str) -> Path:
    """Holds what the repository is called in a shared ledger."""
    return state_home() / "shared-names" / name


def local_name(git_dir: Path, head: str | None, checkout: Path) -> str:
    """`git_dir` is the folder that all worktrees share. Git is asked only after a commit or a change of settings."""
    # Ours need no record, and one in a state folder inside the checkout would change the checkout.
    if git_dir.is_relative_to(state_home()) or state_home().is_relative_to(checkout):
        return path_name(git_dir)
    marks = _marks(git_dir)
    for record in _records(path_name(git_dir)):
        seen = record.seen
        if (seen.inode, seen.made, seen.configured) == marks and (head is None or head in seen.heads):
            return record.name
    try:
        state_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        _folder().mkdir(exist_ok=True)
        with (_folder() / "lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            record, earlier = _identify(git_dir, head)
            # Not msgspec's own JSON, which refuses a path that is not UTF-8.
            write_atomically(_file(record), json.dumps(msgspec.to_builtins(record)).encode())
            if earlier and _file(earlier) != _file(record) and _has_left(earlier.seen):
                remove(_file(earlier))
            return record.name
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
    # Such a state folder can still be read. Whatever has to write to it meets this error again, and reports it.
    return _identify(git_dir, head)[0].name


def forget_unused() -> None:
    """Records of repositories that are gone and left no state, such as a replay's."""
    for file in _folder().glob("*/*.json"):
        if not _traces(file.stem) and (record := _read(file)) and not os.path.exists(record.seen.path):
            remove(file)


def _identify(git_dir: Path, head: str | None) -> tuple[RepositoryRecord, RepositoryRecord | None]:
    """Its record as of now, and the one that it had."""
    now, records = _sighting(git_dir), _records("*")
    earlier = next((each for each in records if each.seen.path == now.path and is_same_folder(each.seen, now)), None)
    if earlier is None:
        held = _held(git_dir, (commit for each in records for commit in (*each.seen.roots, *each.seen.heads)))
        earlier = recognised(now, records, held, {each.name for each in records if _has_left(each.seen)})
    name = earlier.name if earlier else path_name(git_dir)
    if earlier is None and (any(each.name == name for each in records) or not _may_take(git_dir, now, name)):
        name = path_name(git_dir, f"{now.inode}-{now.born}-{now.made}")
    roots, heads = (earlier.seen.roots, earlier.seen.heads) if earlier else ((), ())
    if head and head not in heads:
        walk = ["rev-list", "--first-parent", "--max-parents=0", "--ignore-missing", head, "--not", *heads]
        roots = tuple(dict.fromkeys((*roots, *_git(git_dir, *walk).split())))
        heads = (*heads, head)
    seen = replace(now, roots=roots[-_KEPT_COMMITS:], heads=heads[-_KEPT_COMMITS:])
    return RepositoryRecord(version=_VERSION, name=name, seen=seen), earlier


def _may_take(git_dir: Path, now: Sighting, name: str) -> bool:
    """Whether any state that has this name, and no record, is this repository's."""
    import sqlite3
    from datetime import datetime

    if not (traces := _traces(name)):
        return True
    written, commits = max(path.stat().st_mtime_ns for path in traces), set()
    ledger = state_home() / "projects" / name / "ledger.sqlite"
    if os.path.exists(ledger):
        try:
            with closing(sqlite3.connect(f"{ledger.as_uri()}?mode=ro", uri=True)) as database:
                rows = database.execute("SELECT time, body FROM entries ORDER BY seq").fetchall()
            commits = {commit for _, body in rows for commit in re.findall(r'"commit": ?"([0-9a-f]+)"', body)}
            if rows:
                written = min(written, int(datetime.fromisoformat(rows[-1][0]).timestamp() + 1) * SECOND)
        except (sqlite3.Error, ValueError, TypeError):
            # The ledger's own reader then says what is wrong with it. A clean start would hide that.
            return True
    return owns_unrecorded(now, written, commits, _held(git_dir, commits))


def _traces(name: str) -> list[Path]:
    state = state_home() / "projects" / name
    return [path for path in (state / "head.json", state / "objects", name_note(name)) if os.path.exists(path)]


def _marks(git_dir: Path) -> tuple[int, int, int]:
    """Git never writes `description` again. Only a template of one's own lacks it."""
    files = (git_dir / name for name in ("description", "config", "HEAD"))
    times = {file.name: file.stat().st_mtime_ns for file in files if file.exists()}
    return git_dir.stat().st_ino, next(iter(times.values()), 0), times.get("config", 0)


def _folder_at(git_dir: Path) -> Sighting:
    from couldfail.workspace.creation_time import birth_time

    inode, made, configured = _marks(git_dir)
    return Sighting(path=str(git_dir), inode=inode, born=birth_time(git_dir), made=made, configured=configured)


def _has_left(seen: Sighting) -> bool:
    return not os.path.isdir(seen.path) or not is_same_folder(seen, _folder_at(Path(seen.path)))


def _sighting(git_dir: Path) -> Sighting:
    from couldfail.workspace.addresses import canonical

    url = _git(git_dir, "config", "--default=", "--get", "remote.origin.url").strip()
    now, oldest = _folder_at(git_dir), b""
    if (reflog := git_dir / "logs" / "HEAD").exists():
        with reflog.open("rb") as lines:
            oldest = lines.readline()
    begun = re.search(rb"> (\d+) \S+\tcommit \(initial\)", oldest)
    # With no reflog and nowhere to fetch from, its history can only have begun in it.
    first_commit = int(begun[1]) * SECOND if begun else None if oldest or url else 0
    origin = url and canonical(url)
    return replace(now, first_commit=first_commit, origin=origin, shallow=(git_dir / "shallow").exists())


def _held(git_dir: Path, commits: Iterable[str]) -> set[str]:
    asked = "".join(f"{commit}\n" for commit in set(commits)).encode()
    rows = _git(git_dir, "cat-file", "--batch-check", "--buffer", stdin=asked).splitlines() if asked else []
    return {row.split()[0] for row in rows if row.split()[1] == "commit"}


def _git(git_dir: Path, *args: str, stdin: bytes | None = None) -> str:
    # A partial clone would ask its remote for each commit that it lacks.
    env = git_environment() | {"GIT_DIR": str(git_dir), "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    answer = capture(["git", *args], cwd=git_dir, env=env, stdin=stdin)
    if answer.code:
        raise UnavailableError(f"git {args[0]} failed in {git_dir}: {answer.complaint}")
    return os.fsdecode(answer.stdout)


def _folder() -> Path:
    return state_home() / "repositories"


def _file(record: RepositoryRecord) -> Path:
    return _folder() / path_name(Path(record.seen.path)) / f"{record.name}.json"


def _records(place: str) -> list[RepositoryRecord]:
    """The youngest folder first."""
    found = filter(None, map(_read, _folder().glob(f"{place}/*.json")))
    return sorted(found, key=lambda record: record.seen.born or record.seen.made, reverse=True)


def _read(file: Path) -> RepositoryRecord | None:
    """None if another run has just moved it."""
    try:
        record = msgspec.convert(json.loads(file.read_bytes()), RepositoryRecord)
    except FileNotFoundError:
        return None
    except (ValueError, msgspec.ValidationError) as error:
        raise UnavailableError(f"{file} is damaged ({error}): delete it, and it is made anew") from error
    require_readable(str(file), record.version, _VERSION)
    return record
