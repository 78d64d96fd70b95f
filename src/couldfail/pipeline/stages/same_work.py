"""Whether two trees hold the same work. Logs inside the repository are in the tree, and are no part of the work."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence

from couldfail.core.globs import matches
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import contents_of

_Entries = list[tuple[bytes, str, str]]
"""Each one's mode, name and object id."""
_FOLDER = b"40000"


def resolved(repository: Repository, ids: Iterable[str], kind: str) -> dict[str, str]:
    """The `kind` of object that each id leads to, where there is one. A name such as HEAD moves, and is no id."""
    asked = [each for each in set(ids) if re.fullmatch("[0-9a-fA-F]{4,64}", each)]
    query = "".join(f"{each}^{{{kind}}}\n" for each in asked).encode()
    rows = repository.line("cat-file", "--batch-check", "--buffer", stdin=query).splitlines() if asked else []
    return {each: row.split()[0] for each, row in zip(asked, rows, strict=True) if row.split()[1] == kind}


def work_ids(repository: Repository, trees: Iterable[str], logs: Sequence[str]) -> dict[str, str]:
    """Equal for trees that differ only in their logs. Git is asked once for each level of folders."""
    trees = set(trees)
    if not (logs := [pattern for pattern in logs if not pattern.startswith(("/", "../"))]):
        return {tree: tree for tree in trees}
    listed: dict[str, _Entries] = {}
    level = {("", tree) for tree in trees}
    while level:
        for tree, data in contents_of(repository, (tree for _, tree in level if tree not in listed)).items():
            rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), data)
            listed[tree] = [(mode, os.fsdecode(name), object_id.hex()) for mode, name, object_id in rows]
        level = {
            (f"{folder}{name}/", object_id)
            for folder, tree in level
            for mode, name, object_id in listed.get(tree, ())
            if mode == _FOLDER and _may_hold(folder + name, logs)
        }
    known: dict[tuple[str, str], str] = {}

    def identity(folder: str, tree: str) -> str:
        """Empty for a folder of nothing but logs."""
        if tree in listed and (folder, tree) not in known:
            kept = []
            for mode, name, object_id in listed[tree]:
                if mode == _FOLDER and _may_hold(folder + name, logs):
                    kept.append((mode, name, identity(f"{folder}{name}/", object_id)))
                elif mode == _FOLDER or not matches(folder + name, logs):
                    kept.append((mode, name, object_id))
            kept = [entry for entry in kept if entry[2]]
            known[folder, tree] = hashlib.sha256(ascii(kept).encode()).hexdigest() if kept else ""
        return known.get((folder, tree), tree)

    return {tree: identity("", tree) for tree in trees}


def _may_hold(folder: str, logs: Sequence[str]) -> bool:
    names = folder.split("/")
    for pattern in logs:
        parts = pattern.split("/")
        fixed = parts[: parts.index("**")] if "**" in parts else parts[:-1]
        if ("**" in parts or len(names) <= len(fixed)) and all(
            matches(name, [part]) for name, part in zip(names, fixed, strict=False)
        ):
            return True
    return False
