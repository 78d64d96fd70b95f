"""Answers a hook that has nothing to do without loading the rest. Keep its imports light."""

import os
import re
from zlib import crc32

from couldfail.gate.events import HookEvent, Moment
from couldfail.workspace.quick_fingerprint import checkouts_around, fingerprint_from, start_status, state_folder

_WORKING, _RESTING = b"W", b"R"


def sessions_folder(root: str) -> str:
    return os.path.join(state_folder(), "sessions", _file_name(os.path.basename(root), root))


def stem_of(root: str, session: str, agent: str = "") -> str:
    """A session's files, without their suffixes."""
    return os.path.join(sessions_folder(root), _file_name(f"{session[:40]}-{agent[:20]}", f"{session}\0{agent}"))


def notes_flag(root: str) -> str:
    """It is there while a person's note may wait for an agent in this worktree."""
    return os.path.join(sessions_folder(root), "notes")


def _file_name(label: str, identity: str) -> str:
    return f"{re.sub('[^A-Za-z0-9_-]', '', label)[:64]}-{crc32(identity.encode(errors='replace')):08x}"


def root_for(event: HookEvent) -> str | None:
    """An agent that has moved into a submodule or a nested clone still works for the repository where it began."""
    roots = checkouts_around(event.cwd) if os.path.isdir(event.cwd) else []
    if len(roots) < 2 or _is_linked_worktree(roots[0]):
        return next(iter(roots), None)
    return next((root for root in roots if os.path.exists(stem_of(root, event.session) + ".json")), roots[0])


def _is_linked_worktree(root: str) -> bool:
    if not os.path.isfile(pointer := os.path.join(root, ".git")):
        return False
    with open(pointer, "rb") as file:
        return b"/worktrees/" in file.read(4096)


def is_idle(event: HookEvent) -> bool:
    """Whether nothing has changed since the last hook, nothing waits to be said, and nothing is claimed."""
    said = event.said if event.message is None else event.message
    if not (event.moment is Moment.PROMPT or (event.moment is Moment.STOP and said is not None)):
        return False
    root = root_for(event)
    marker = _read(stem := stem_of(root, event.session, event.agent)) if root else b""
    if not root or not marker[1:] or os.path.exists(notes_flag(root)):
        return False
    # Git works while the parser loads, and is not waited for after a claim.
    with start_status(root) as status:
        if event.moment is Moment.STOP and said and _needs_an_answer(said):
            return False
        if marker[1:] != fingerprint_from(root, status.output()):
            return False
    mark(stem, marker[1:], working=event.moment is Moment.PROMPT or event.busy)
    return True


def _needs_an_answer(said: str) -> bool:
    from couldfail.claims.parser.detect import read_statement

    statement = read_statement(said)
    return bool(statement.claims or statement.unfinished or statement.is_foreign)


def mark(stem: str, unchanged: bytes | None, *, working: bool) -> None:
    """`unchanged` is the fingerprint under which the next hook may take the short way."""
    with open(f"{stem}.idle", "wb") as file:
        file.write((_WORKING if working else _RESTING) + (unchanged or b""))


def wake(stem: str) -> None:
    """Forgets the fingerprint. The marker keeps its time, by which sessions are ordered."""
    before = os.stat(marker := f"{stem}.idle")
    os.truncate(marker, 1)
    os.utime(marker, ns=(before.st_atime_ns, before.st_mtime_ns))


def was_working(stem: str) -> bool:
    """Whether the agent's turn had not ended at the last hook."""
    return _read(stem)[:1] == _WORKING


def _read(stem: str) -> bytes:
    try:
        with open(f"{stem}.idle", "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""
