"""From a contract's path to the files that it means: the work's own, else those of the real checkout."""

import os
import posixpath
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from couldfail.checks.context import CheckContext
from couldfail.checks.file.content import UnreadError, WrongError, size_in_words
from couldfail.core.globs import matches
from couldfail.workspace.ignored import is_dependency, is_environment

MAX_FILES = 1000
MAX_BYTES = 4 * 2**30
_MAX_WALKED = 200_000
_MAX_BLOB_BYTES = 256 * 2**20
_MARKERS = re.compile(r"\..*|__init__\.py|py\.typed|_SUCCESS")
_SPECIAL = {stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket", stat.S_IFDIR: "a link to a folder"}


class Artefact(Struct, frozen=True):
    name: str
    """From the repository's root, or absolute."""
    place: Path
    """A regular file with its bytes."""
    in_tree: str | None
    """Its path in the work, which differs from `name` behind a link. None if git ignores it."""
    status: os.stat_result | None
    """None where the checkout no longer has the work's version."""


def plain_name(path: str, root: Path) -> str:
    name = posixpath.normpath(os.path.expanduser(path.replace("\\", "/")))
    whole = Path(os.path.normpath(root / name))
    return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else str(whole)


def require_allowed(name: str, context: CheckContext) -> None:
    private = name.startswith("/") or any(part == ".git" or part.startswith(".env") for part in name.split("/"))
    if private and not context.trusted and name not in context.work:
        raise UnreadError("may hold secrets, and a contract that only the work has cannot read it")


def names_for(pattern: str, context: CheckContext) -> list[str]:
    root = context.repository.root
    require_allowed(pattern, context)
    is_folder = os.path.isdir(root / pattern) or any(path.startswith(f"{pattern}/") for path in context.work.paths)
    if not is_folder and (
        pattern in context.work or os.path.lexists(root / pattern) or not re.search(r"[*?]", pattern)
    ):
        return [pattern]
    start = pattern if is_folder else posixpath.dirname(re.split(r"[*?]", pattern)[0])
    _target_of(start, root)
    deep = is_folder or "**" in pattern
    found = {*_walk(start, None if deep else pattern.count("/"), context), *context.work.paths}
    names = sorted(
        name
        for name in found
        if name.startswith("/") == pattern.startswith("/") and matches(name.lstrip("/"), [pattern])
        if (deep or name.count("/") == pattern.count("/")) and not _is_marker(name, pattern)
    )
    if not names:
        raise WrongError("is a folder with no file in it" if is_folder else "matches no file")
    if len(names) > MAX_FILES:
        raise UnreadError(f"stands for {len(names):,} files, and the limit is {MAX_FILES:,}")
    return names


def _is_marker(name: str, pattern: str) -> bool:
    """Such as .gitkeep, which is empty by design."""
    return bool(_MARKERS.fullmatch(posixpath.basename(name))) and not _MARKERS.fullmatch(posixpath.basename(pattern))


def _walk(start: str, slashes: int | None, context: CheckContext) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise UnreadError(f"cannot be listed: {error.strerror}: {error.filename}")

    root, walked = context.repository.root, 0
    for folder, folders, names in os.walk(root / start, onerror=refuse):
        context.deadline.check()
        walked += len(folders) + len(names)
        if walked > _MAX_WALKED:
            raise UnreadError(f"takes a search through more than {_MAX_WALKED:,} files")
        prefix = f"{plain_name(folder, root)}/".removeprefix("./")
        deeper = folders if slashes is None or prefix.count("/") < slashes else []
        folders[:] = [n for n in deeper if not (n == ".git" or is_dependency(n) or is_environment(f"{folder}/{n}"))]
        yield from (prefix + name for name in names)


def _target_of(name: str, root: Path) -> str:
    """Where links lead. A path that the contract itself puts outside may lead anywhere."""
    real = plain_name(os.path.realpath(root / name), root)
    if real.startswith("/") and not name.startswith("/"):
        raise UnreadError(f"is behind a link that leads out of the repository, to {real}")
    return real


def artefact(name: str, context: CheckContext, spare: Path) -> Artefact:
    """`spare` is a folder for the work's version of a file that the checkout has otherwise."""
    root = context.repository.root
    entry = context.work.entry(name)
    target = name if entry and entry[0].startswith("100") else _target_of(name, root)
    require_allowed(target, context)
    try:
        status = os.stat(root / target)
    except (FileNotFoundError, NotADirectoryError):
        status = None
    if (entry := context.work.entry(target)) and entry[0].startswith("100"):
        # Through git's filters, since the checkout has the real bytes where git keeps a pointer or other line ends.
        regular = status and stat.S_ISREG(status.st_mode)
        if not regular or context.repository.line("hash-object", "--", target) != entry[1]:
            return Artefact(name, _written_out(entry[1], context, spare), target, None)
    if status is None:
        raise WrongError("is a link that leads nowhere" if os.path.islink(root / name) else "does not exist")
    if not stat.S_ISREG(status.st_mode):
        raise WrongError(f"is {_SPECIAL.get(stat.S_IFMT(status.st_mode), 'a device')}, not a file")
    if status.st_size > MAX_BYTES:
        raise UnreadError(f"has {size_in_words(status.st_size)}, and the limit is {size_in_words(MAX_BYTES)}")
    return Artefact(name, root / target, target if entry else None, status)


def _written_out(object_id: str, context: CheckContext, spare: Path) -> Path:
    if int(context.repository.line("cat-file", "-s", object_id)) > _MAX_BLOB_BYTES:
        raise UnreadError(f"differs in the checkout, and is over {size_in_words(_MAX_BLOB_BYTES)}")
    (spare / object_id).write_bytes(context.repository.git("cat-file", "blob", object_id))
    return spare / object_id
