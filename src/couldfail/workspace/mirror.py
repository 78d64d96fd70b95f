"""Bring a copy of ignored files up to date, touching only what differs."""

import ctypes
import errno
import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Collection
from pathlib import Path

from couldfail.core.globs import matches
from couldfail.workspace.ignored import Policy, treatment
from couldfail.workspace.state import remove

_FICLONE = 0x40049409
_NO_REFLINKS = (errno.EOPNOTSUPP, errno.ENOTSUP, errno.EXDEV, errno.EINVAL, errno.ENOTTY, errno.ENOSYS, errno.EPERM)


class Mirror:
    """Real copies, since a link or a hard link would let a test write to the user's files."""

    def __init__(self, checkout: Path, copy: Path, policy: Policy, tracked: Collection[str]) -> None:
        self._checkout, self._copy, self._policy, self._tracked = str(checkout), str(copy), policy, tracked
        self._reflinks = True
        self.unreadable: list[str] = []
        self.linked: list[str] = []

    def size(self, path: str, limit: float) -> int:
        """Bytes that a copy would take, counted no further than the limit."""
        total, pending = 0, [path]
        while pending and total <= limit:
            path = pending.pop()
            try:
                status = os.lstat(f"{self._checkout}/{path}")
                is_folder = stat.S_ISDIR(status.st_mode)
                if treatment(self._checkout, path, is_folder, self._policy) == "copy":
                    total += status.st_size
                    pending += (
                        [f"{path}/{name}" for name in os.listdir(f"{self._checkout}/{path}")] if is_folder else []
                    )
            except (PermissionError, FileNotFoundError):
                self.unreadable.append(path)
        return total

    def update(self, path: str) -> None:
        if path in self._tracked:
            return
        source, target = f"{self._checkout}/{path}", f"{self._copy}/{path}"
        try:
            status = os.lstat(source)
            how = treatment(self._checkout, path, stat.S_ISDIR(status.st_mode), self._policy)
            if how == "skip":
                if "node_modules/" not in path:
                    remove(Path(target))
            elif how == "link":
                _link(source, target)
                self.linked += [path] if matches(path, self._policy.link) else []
            elif stat.S_ISLNK(status.st_mode):
                _link(_pointed_at(self._checkout, source, os.readlink(source)), target)
            elif stat.S_ISDIR(status.st_mode):
                self._update_folder(path)
            elif stat.S_ISREG(status.st_mode):
                self._update_file(source, target, status)
        except (PermissionError, FileNotFoundError):
            self.unreadable.append(path)

    def _update_folder(self, path: str) -> None:
        target = Path(f"{self._copy}/{path}")
        if target.is_symlink() or not target.is_dir():
            remove(target)
            target.mkdir()
        names = set(os.listdir(f"{self._checkout}/{path}"))
        for name in set(os.listdir(target)) - names:
            inside = f"{path}/{name}"
            if inside not in self._tracked and not any(kept.startswith(f"{inside}/") for kept in self._tracked):
                remove(target / name)
        for name in names:
            self.update(f"{path}/{name}")

    def _update_file(self, source: str, target: str, status: os.stat_result) -> None:
        if os.path.lexists(target):
            have = os.lstat(target)
            same = (have.st_size, have.st_mtime_ns, have.st_mode) == (
                status.st_size,
                status.st_mtime_ns,
                status.st_mode,
            )
            if same and have.st_ctime_ns >= status.st_ctime_ns:
                return
            remove(Path(target))
        self._reflinks = self._reflinks and _reflink(source, target)
        if not self._reflinks:
            shutil.copyfile(source, target)
        os.chmod(target, stat.S_IMODE(status.st_mode))
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def lead_into_copy(checkout: Path, copy: Path, path: str) -> None:
    """For a tracked link. A relative one leads there already."""
    link = f"{copy}/{path}"
    if os.path.islink(link) and os.path.isabs(text := os.readlink(link)):
        _link(_pointed_at(str(checkout), f"{checkout}/{path}", text), link)


def _pointed_at(checkout: str, link: str, text: str) -> str:
    """A link into the checkout, such as a workspace package, must lead into the copy."""
    folder = os.path.dirname(link)
    destination = os.path.normpath(os.path.join(folder, text))
    for candidate in (destination, os.path.realpath(destination)):
        if f"{candidate}/".startswith(f"{checkout}/"):
            return os.path.relpath(candidate, folder)
    return destination


def _link(destination: str, link: str) -> None:
    if not (os.path.islink(link) and os.readlink(link) == destination):
        remove(Path(link))
        os.symlink(destination, link)


def _reflink(source: str, target: str) -> bool:
    """False where the file system cannot share blocks between files."""
    if sys.platform == "darwin":
        return bool(ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    with open(source, "rb") as original, open(target, "wb") as clone:
        try:
            fcntl.ioctl(clone.fileno(), _FICLONE, original.fileno())
        except OSError as error:
            if error.errno in _NO_REFLINKS:
                return False
            raise
    return True
