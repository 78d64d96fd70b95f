"""Files that git ignores and a run still needs: dependencies and generated code."""

import os
import posixpath
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from couldfail.core.agent_files import IN_AGENT_FOLDER
from couldfail.core.globs import matches
from couldfail.workspace.state import digest

_LEFT_OUT = re.compile(
    r"__pycache__|.*\.py[co]|\.(pytest|mypy|ruff|import_linter|parcel)[_-]cache|\.cache|\.tox|\.nox|\.hypothesis"
    r"|\.testmondata.*|\.coverage(\..*)?|htmlcov|\.nyc_output|\.turbo|\.nx|\.vite(-temp)?|.*\.tsbuildinfo|\.gradle"
    rf"|\.git|\.idea|\.vscode|\.DS_Store|{IN_AGENT_FOLDER}|\.direnv|.*\.sw[op]"
)
_DEPENDENCIES = frozenset({"node_modules", "vendor", "bower_components", "Pods", ".yarn", ".pnpm-store", "deps"})
_STAMPED_DEPENDENCY_ENTRIES = 1_500
_STAMPED_ENTRIES = 20_000


class Policy(Struct, frozen=True):
    copy: tuple[str, ...] = ()
    link: tuple[str, ...] = ()


def is_dependency(path: str) -> bool:
    return not _DEPENDENCIES.isdisjoint(path.split("/"))


def is_environment(path: str) -> bool:
    return os.path.exists(f"{path}/pyvenv.cfg") or os.path.isdir(f"{path}/conda-meta")


def treatment(root: str, path: str, is_folder: bool, policy: Policy) -> str:
    """`copy`, `link` or `skip`, for a path relative to `root`."""
    name = posixpath.basename(path)
    if policy.link and matches(path, policy.link):
        return "link"
    if policy.copy and (matches(path, policy.copy) or matches(name, policy.copy)):
        return "copy"
    if "node_modules/" in path:
        return "skip" if name in (".cache", ".vite", ".vite-temp") and path.endswith(f"node_modules/{name}") else "copy"
    # A Python environment holds absolute paths, so it only works where it is.
    if is_folder and is_environment(f"{root}/{path}"):
        return "link"
    if _LEFT_OUT.fullmatch(name) or (is_folder and os.path.isfile(f"{root}/{path}/.git")):
        return "skip"
    parent = posixpath.dirname(f"{root}/{path}")
    built = name == "target" and any(os.path.exists(f"{parent}/{file}") for file in ("Cargo.toml", "pom.xml"))
    return "skip" if built else "copy"


def stamp(root: Path, entry: str, policy: Policy) -> str:
    """Changes when the entry does. Past a number of files it goes no deeper, so that gigabytes cost milliseconds."""
    limit = _STAMPED_DEPENDENCY_ENTRIES if is_dependency(entry) else _STAMPED_ENTRIES
    top = str(root)
    seen: list[object] = []
    level = [entry]
    while level:
        folders = []
        for path in level:
            try:
                status = os.lstat(f"{top}/{path}")
            except (FileNotFoundError, NotADirectoryError):
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            how = treatment(top, path, is_folder, policy)
            if how == "copy" and is_folder:
                folders.append((path, status.st_ctime_ns))
            elif how != "skip":
                seen.append((path,) if how == "link" else (path, status.st_size, status.st_ctime_ns))
        level = []
        for path, changed in folders:
            if len(seen) + len(level) < limit:
                names = _names_in(f"{top}/{path}")
                level += sorted(f"{path}/{name}" for name in names)
                # A program may need an empty folder. One that holds only caches is what a deleted package leaves.
                seen += [] if names else [(path,)]
            else:
                seen.append((path, changed))
    return digest(seen) if seen else ""


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (PermissionError, FileNotFoundError):
        # The mirror meets the same folder, and reports it.
        return []


def stamps(root: Path, entries: Iterable[str], policy: Policy) -> dict[str, str]:
    """Only of entries that hold something to copy or link."""
    return {entry: found for entry in entries if (found := stamp(root, entry, policy))}
