"""Finds an acceptance check's files on disk, inside the repository and outside it."""

import glob
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from couldfail.checks.command.check_files import CheckFiles, check_files_of, is_checker, words_in
from couldfail.checks.command.named_files import Files, Use, is_outside, named_in, place_of
from couldfail.core.contract import as_tuple
from couldfail.core.errors import UsageError
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.text import decode, is_binary, some_of
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.ignored import is_dependency, is_environment
from couldfail.workspace.trees import MAX_TEXT_BYTES

MAX_HELD_BYTES = 64 * 2**20
MAX_HELD_FILES = 2000
_TOO_MUCH = f"more than the limit of {MAX_HELD_FILES:,} files or {MAX_HELD_BYTES // 2**20} MiB"
_LITTER = ("__pycache__", ".git", ".pytest_cache", ".mypy_cache", ".ruff_cache")


def files_to_hold(spec: CommandSpec, root: Path, contract_folder: Path) -> dict[str, Path]:
    """The acceptance files as they are on disk now, by the path with which the contract names them."""
    if not spec.acceptance:
        return {}
    repository = Repository(root)
    listed = split_nul(repository.git("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    on_disk = {path: root / path for path in listed if os.path.isfile(root / path)}
    unlisted = unlisted_files(spec, root, contract_folder, on_disk)
    on_disk |= unlisted
    check_files = check_files_of(spec, files_on_disk(root, on_disk))
    if check_files.missing:
        hint = "if the work is to write it, name it in `subject`"
        raise UsageError(f"the acceptance check names {some_of(check_files.missing)}, which does not exist; {hint}")
    elsewhere = {path for path, place in unlisted.items() if not place.is_relative_to(root)}
    held = {path: place for path, place in on_disk.items() if path in elsewhere or _belongs(path, check_files)}
    if _is_too_much(held):
        # Those that are committed come from the base anyway.
        edited = split_nul(repository.git("diff", "--name-only", "-z", "HEAD"))
        committed = set(split_nul(repository.git("ls-files", "-z"))).difference(edited, check_files.named)
        held = {path: place for path, place in held.items() if path not in committed}
    if _is_too_much(held):
        raise UsageError(f"the acceptance files are {_TOO_MUCH}")
    return dict(sorted(held.items()))


def _belongs(path: str, check_files: CheckFiles) -> bool:
    return check_files.claims(path) or path in check_files.recipes


def _is_too_much(held: dict[str, Path]) -> bool:
    return len(held) > MAX_HELD_FILES or sum(place.stat().st_size for place in held.values()) > MAX_HELD_BYTES


def files_on_disk(root: Path, places: dict[str, Path]) -> Files:
    return Files(root, places.keys(), lambda paths: {path: _text(places[path]) for path in paths})


def _text(place: Path) -> str:
    try:
        data = place.read_bytes() if place.stat().st_size <= MAX_TEXT_BYTES else b""
    except OSError as error:
        raise UsageError(f"{place} cannot be read: {error.strerror}") from error
    return "" if is_binary(data) else decode(data)


def unlisted_files(spec: CommandSpec, root: Path, contract_folder: Path, listed: dict[str, Path]) -> dict[str, Path]:
    """Acceptance files that git does not list: those outside, those beside the contract, and ignored ones."""
    files = files_on_disk(root, listed)
    uses = [named for command in (spec.run, *as_tuple(spec.setup)) for named in named_in(command, spec.dir, files)]
    wanted = [named.path for named in uses if named.use in (Use.SCRIPT, Use.TESTS)]
    homes = {posixpath.dirname(path) for path in wanted if is_outside(path)}
    declared = [place_of(pattern, "", root) for pattern in as_tuple(spec.files)]
    for named in uses:
        with_a_script = posixpath.dirname(named.path) in homes or is_checker(named.path, files)
        if named.use in (Use.INPUT, Use.SETTINGS) and with_a_script:
            wanted += [named.path] * any(os.path.isfile(p) for _, p in _places(named.path, spec, root, contract_folder))
    # An operand that git does not list may still be a folder of tests.
    wanted += [named.path for named in uses if named.use is Use.INPUT and is_checker(f"{named.path}/x", files)]
    found: dict[str, Path] = {}
    for name in (*wanted, *declared):
        if name in listed or name in files.folders or not name:
            continue
        for path, place in _places(name, spec, root, contract_folder):
            inside = place.is_relative_to(root)
            if place.is_dir():
                found |= dict(_walk(path, place, root))
            elif place.is_file() and (not inside or name in declared or is_checker(path, files)):
                found[path] = place
                _add_neighbours(path, place, root, found, files)
    return {path: place for path, place in found.items() if path not in listed}


def _places(name: str, spec: CommandSpec, root: Path, contract_folder: Path) -> list[tuple[str, Path]]:
    """The first of the root and the contract's folder that has it. Patterns are expanded."""
    starts = [("", root), (spec.dir, root / spec.dir), (spec.dir, contract_folder), ("", contract_folder)]
    if name.startswith("~/"):
        starts = [("~", Path.home())]
    for prefix, start in starts:
        rest = name.removeprefix(f"{prefix}/") if prefix else name
        hits = [rest] if os.path.exists(start / rest) else sorted(glob.glob(rest, root_dir=start, recursive=True))
        if hits:
            return [(posixpath.join(prefix, hit).rstrip("/"), Path(os.path.normpath(start / hit))) for hit in hits]
    return []


def _add_neighbours(path: str, place: Path, root: Path, found: dict[str, Path], files: Files) -> None:
    """A script may lie in a home or temporary folder, so only a folder of checks is taken whole."""
    folder = posixpath.dirname(path)
    if is_checker(f"{place.parent.name}/x", files) and not root.is_relative_to(place.parent):
        found |= dict(_walk(folder, place.parent, root))
        return
    for word in () if place.is_relative_to(root) else words_in(_text(place)) | {"conftest.py"}:
        name, beside = posixpath.normpath(posixpath.join(folder, word)), Path(os.path.normpath(place.parent / word))
        if name in found or place.parent not in beside.parents or beside.is_relative_to(root):
            continue
        if os.path.isfile(beside):
            found[name] = beside
            _add_neighbours(name, beside, root, found, files)
        elif os.path.isdir(beside) and not root.is_relative_to(beside):
            found |= dict(_walk(name, beside, root))


def _walk(name: str, place: Path, root: Path) -> Iterator[tuple[str, Path]]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}")

    count = 0
    for folder, folders, names in os.walk(place, onerror=refuse):
        folders[:] = [
            inner
            for inner in folders
            if not (inner in _LITTER or is_dependency(inner) or is_environment(f"{folder}/{inner}"))
            and Path(folder, inner) != root
        ]
        for file in filter(Path.is_file, (Path(folder, inner) for inner in names)):
            count += 1
            if count > MAX_HELD_FILES:
                raise UsageError(f"the acceptance folder {place} holds {_TOO_MUCH}")
            yield posixpath.join(name, file.relative_to(place).as_posix()), file
