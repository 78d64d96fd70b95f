"""What differs between two trees, file by file and line by line."""

import re
from collections.abc import Iterator

from msgspec import Struct

from couldfail.core.change import FileChange
from couldfail.core.roles import Role, is_shipped, role_of, role_with_text, shipped_folder
from couldfail.core.text import decode, is_binary
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.trees import GITLINK, MAX_TEXT_BYTES, SYMLINK, Tree, read_blobs

_NO_FILE = "000000"
_MARKERS = re.compile(rb"^(?:diff --git a/(\d+) |@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.M)


class _Side(Struct, frozen=True):
    path: str
    mode: str
    object_id: str


def changes_between(repository: Repository, base: str, work: str) -> list[FileChange]:
    pairs = list(_pairs(repository, base, work))
    ids = (side.object_id for pair in pairs for side in pair if side and side.mode != GITLINK)
    blobs = read_blobs(repository, ids)
    unread = [_why_unread(old, blobs) or _why_unread(new, blobs) for old, new in pairs]
    edited = {n: (old, new) for n, (old, new) in enumerate(pairs) if old and new and not unread[n]}
    lines = _changed_lines(repository, edited, blobs)
    candidates = {package for pair in pairs for side in pair if side and (package := shipped_folder(side.path))}
    on_base = Tree(repository, base).listing if candidates else {}
    shipped = {package for package in candidates if is_shipped(package, on_base)}
    changes = []
    for number, (old, new) in enumerate(pairs):
        texts = [decode(blobs[side.object_id]) if side and not unread[number] else "" for side in (old, new)]
        whole = [range(1, len(text.removesuffix("\n").split("\n")) + 1) if text else () for text in texts]
        removed, added = lines.get(number, ((), ())) if number in edited else whole
        path = next(side.path for side in (new, old) if side)
        role = role_with_text(path, [text for text, side in zip(texts, (old, new), strict=True) if side])
        changes.append(
            FileChange(
                path=path,
                old_path=old.path if old else None,
                role=Role.SOURCE if shipped_folder(path) in shipped else role,
                deleted=new is None,
                old=texts[0],
                new=texts[1],
                added=frozenset(added),
                removed=frozenset(removed),
                unread=unread[number],
            )
        )
    return changes


def _pairs(repository: Repository, base: str, work: str) -> Iterator[tuple[_Side | None, _Side | None]]:
    fields = iter(split_nul(repository.git("diff-tree", "-r", "-z", "-M", "--raw", "--no-abbrev", base, work)))
    for header in fields:
        old_mode, new_mode, old_id, new_id, status = header[1:].split()
        old = _Side(next(fields), old_mode, old_id)
        new = _Side(next(fields) if status.startswith("R") else old.path, new_mode, new_id)
        if role_of(old.path) is not role_of(new.path):
            # A test renamed out of the runner's sight is a deleted test.
            yield from ((old, None), (None, new))
        else:
            yield (None if old_mode == _NO_FILE else old), (None if new_mode == _NO_FILE else new)


def _why_unread(side: _Side | None, blobs: dict[str, bytes]) -> str | None:
    if side is None:
        return None
    if side.mode in (GITLINK, SYMLINK):
        return "a link" if side.mode == SYMLINK else "a submodule that is not checked out"
    if side.object_id not in blobs:
        return f"larger than {MAX_TEXT_BYTES // 2**20} MiB"
    return "binary" if is_binary(blobs[side.object_id]) else None


def _changed_lines(
    repository: Repository, edited: dict[int, tuple[_Side, _Side]], blobs: dict[str, bytes]
) -> dict[int, tuple[list[int], list[int]]]:
    """One diff of two flat trees of numbered files: no path to unquote, and no `.gitattributes` to hide a file."""
    if not edited:
        return {}

    def as_decoded(side: _Side) -> str:
        data = blobs[side.object_id]
        if b"\0" not in data and data.count(b"\r") == data.count(b"\r\n"):
            return side.object_id
        return repository.line("hash-object", "-w", "--stdin", stdin=decode(data).encode())

    listings = ("".join(f"100644 blob {as_decoded(pair[i])}\t{n}\n" for n, pair in edited.items()) for i in (0, 1))
    trees = repository.line("mktree", "--batch", stdin="\n".join(listings).encode()).split()
    patch = repository.git("diff-tree", "-p", "-U0", "--text", "--histogram", "--ignore-cr-at-eol", *trees)
    lines: dict[int, tuple[list[int], list[int]]] = {}
    removed: list[int] = []
    added: list[int] = []
    for number, old_start, old_count, new_start, new_count in _MARKERS.findall(patch):
        if number:
            removed, added = lines.setdefault(int(number), ([], []))
        else:
            removed += range(int(old_start), int(old_start) + int(old_count or 1))
            added += range(int(new_start), int(new_start) + int(new_count or 1))
    return lines
