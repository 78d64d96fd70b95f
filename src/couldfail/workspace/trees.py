"""Reading git trees, and making new ones from their parts."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.text import decode, is_binary
from couldfail.workspace.git import Repository, split_nul

GITLINK = "160000"
SYMLINK = "120000"
_FILE_MODES = ("100644", "100755", SYMLINK)
MAX_TEXT_BYTES = 2 * 2**20
_MAX_KEPT_BLOBS, _MAX_KEPT_BLOB_BYTES = 128, 2**17

Entry = tuple[str, str]
"""A file's mode and object id."""


class Tree:
    def __init__(self, repository: Repository, tree_id: str) -> None:
        self.repository = repository
        self.id = tree_id
        self._texts: dict[str, str | None] = {}

    @cached_property
    def listing(self) -> dict[str, str]:
        rows = (row.split("\t", 1) for row in split_nul(self.repository.git("ls-tree", "-r", "-z", self.id)))
        return {path: details for details, path in rows}

    @cached_property
    def paths(self) -> Sequence[str]:
        return list(self.listing)

    def __contains__(self, path: object) -> bool:
        return path in self.listing

    def entry(self, path: str) -> Entry | None:
        if path not in self.listing:
            return None
        mode, _, object_id = self.listing[path].split()
        return mode, object_id

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        """Paths that the tree lacks, and binary or oversized files, are left out."""
        wanted = list(paths)
        entries = {path: self.entry(path) for path in wanted if path not in self._texts}
        ids = {path: entry[1] for path, entry in entries.items() if entry and entry[0] not in (GITLINK, SYMLINK)}
        blobs = read_blobs(self.repository, ids.values())
        for path in entries:
            data = blobs.get(ids.get(path, ""))
            self._texts[path] = None if data is None or is_binary(data) else decode(data)
        return {path: text for path in wanted if (text := self._texts[path]) is not None}

    def text(self, path: str) -> str | None:
        return self.texts([path]).get(path)

    def with_entries(self, entries: Mapping[str, Entry | None]) -> "Tree":
        """None removes a path."""
        differing = {path: entry for path, entry in entries.items() if entry != self.entry(path)}
        if not differing:
            return self
        removal = ("0", "0" * len(self.id))
        rows = "".join(f"{' '.join(entry or removal)}\t{path}\0" for path, entry in differing.items())
        with self.repository.scratch_index() as index:
            self.repository.git("read-tree", self.id, index=index)
            self.repository.git("update-index", "--replace", "-z", "--index-info", index=index, stdin=os.fsencode(rows))
            changed = Tree(self.repository, self.repository.line("write-tree", index=index))
        # A new path may displace others, and has its own place in the order, so then git is asked for the listing.
        if all(path in self and (entry is None or entry[0] in _FILE_MODES) for path, entry in differing.items()):
            details = {path: entry and f"{entry[0]} blob {entry[1]}" for path, entry in differing.items()}
            changed.listing = {path: row for path, row in (self.listing | details).items() if row}
        return changed

    def stored(self, path: str, text: str) -> Entry:
        """An entry that holds this text, with the mode that the path has here."""
        object_id = self.repository.line("hash-object", "-w", "--stdin", stdin=text.encode())
        return (self.entry(path) or ("100644",))[0], object_id


def read_blobs(repository: Repository, object_ids: Iterable[str]) -> dict[str, bytes]:
    """Oversized blobs are left out; a missing one raises."""
    asked = set(object_ids)
    known = {object_id: repository.blobs[object_id] for object_id in asked if object_id in repository.blobs}
    wanted = "".join(f"{object_id}\n" for object_id in asked - known.keys())
    if not wanted:
        return known
    small = []
    for row in repository.line("cat-file", "--batch-check", "--buffer", stdin=wanted.encode()).split("\n"):
        object_id, kind, *size = row.split()
        if kind != "blob":
            raise UnavailableError(f"git object {object_id} is {kind}")
        if int(size[0]) <= MAX_TEXT_BYTES:
            small.append(object_id)
    read = contents_of(repository, small)
    keepable = (blob for blob in read.items() if len(blob[1]) <= _MAX_KEPT_BLOB_BYTES)
    repository.blobs.update(islice(keepable, max(0, _MAX_KEPT_BLOBS - len(repository.blobs))))
    return known | read


def contents_of(repository: Repository, ids: Iterable[str]) -> dict[str, bytes]:
    """Objects that are gone are left out."""
    query = "".join(f"{each}\n" for each in set(ids)).encode()
    output = repository.git("cat-file", "--batch", "--buffer", stdin=query) if query else b""
    contents, position = {}, 0
    while position < len(output):
        start = output.index(b"\n", position) + 1
        name, *facts = output[position:start].split()
        position = start
        if len(facts) == 2:
            contents[name.decode()] = output[start : start + int(facts[1])]
            position += int(facts[1]) + 1
    return contents


def read_file(repository: Repository, tree_ids: Sequence[str], path: str) -> list[bytes | None]:
    """One file from each tree, without listing any. None where a tree lacks it."""
    query = os.fsencode("".join(f"{tree_id}:{path}\n" for tree_id in tree_ids))
    rest = repository.git("cat-file", "--batch", "--follow-symlinks", stdin=query)
    found: list[bytes | None] = []
    for tree_id in tree_ids:
        header, _, rest = rest.partition(b"\n")
        if header.endswith(b" missing"):
            found.append(None)
        elif header.split()[1] == b"blob":
            size = int(header.split()[2])
            found.append(rest[:size])
            rest = rest[size + 1 :]
        else:
            raise UsageError(f"{path} is not a file in tree {tree_id[:12]}, or is a link that leads out of it")
    return found


def graft(repository: Repository, tree_id: str, subtrees: Mapping[str, str]) -> str:
    """The tree with a subtree in place of whatever is at each path."""
    if not subtrees:
        return tree_id
    with repository.scratch_index() as index:
        repository.git("read-tree", tree_id, index=index)
        repository.git("update-index", "--force-remove", "--", *subtrees, index=index)
        for path, subtree in subtrees.items():
            repository.git("read-tree", f"--prefix={path}/", subtree, index=index)
        return repository.line("write-tree", index=index)
