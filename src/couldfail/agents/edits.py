"""Changes to files, planned first so that all can be checked before any is made."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from couldfail.core.errors import UsageError
from couldfail.ledger.files import move_durably, trying_to, write_durably


class Write(NamedTuple):
    path: Path
    data: bytes
    executable: bool = False
    fresh: bool = False
    """Whatever is there now will have been moved away."""

    def check(self) -> None:
        target = self.path if self.fresh else _behind_links(self.path)
        if not self.fresh and target.exists() and not os.access(target, os.W_OK):
            raise UsageError(f"{self.path} is read-only")
        _check_folder(target)

    def apply(self) -> None:
        target = _behind_links(self.path)
        with trying_to(f"write {self.path}"):
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.exists():
                write_durably(target, self.data, 0o777 if self.executable else 0o666)
                return
            old = target.stat()
            mode = stat.S_IMODE(old.st_mode) | (stat.S_IXUSR if self.executable else 0)
            write_durably(target, self.data, mode)
            if os.geteuid() == 0:
                os.chown(target, old.st_uid, old.st_gid)
            target.chmod(mode)


class Delete(NamedTuple):
    path: Path
    within: Path
    """Folders below this one go too, if that leaves them empty."""

    def check(self) -> None:
        _check_folder(self.path)

    def apply(self) -> None:
        with trying_to(f"remove {self.path}"):
            self.path.unlink()
            for folder in self.path.parents:
                if self.within not in folder.parents or folder.is_symlink() or any(folder.iterdir()):
                    break
                folder.rmdir()


class Move(NamedTuple):
    path: Path
    to: Path

    def check(self) -> None:
        _check_folder(self.path)

    def apply(self) -> None:
        with trying_to(f"move {self.path}"):
            move_durably(self.path, self.to)


Edit = Write | Delete | Move


class EditPlan(NamedTuple):
    path: Path
    edits: list[Edit]
    notes: list[str]


def _behind_links(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _check_folder(file: Path) -> None:
    folder = next(folder for folder in file.parents if os.path.lexists(folder))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise UsageError(f"cannot write in {folder}")
