"""Slots: scratch copies that are kept per worktree and synced from git trees."""

import itertools
import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import msgspec

from couldfail.core.errors import UnavailableError
from couldfail.core.globs import is_within
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.ignored import Policy, stamp
from couldfail.workspace.locks import try_lock
from couldfail.workspace.mirror import Mirror, lead_into_copy
from couldfail.workspace.process import end_marked
from couldfail.workspace.scratch_git import ScratchGit
from couldfail.workspace.state import digest, number_setting, remove, write_atomically


class Mirrored(msgspec.Struct, frozen=True):
    original: str
    copy: str
    """The stamps of both sides when the entry was last brought up to date."""
    size: int
    unreadable: tuple[str, ...]
    linked: tuple[str, ...]
    """What `link` names."""


def disk_cap() -> float:
    return number_setting("COULDFAIL_DISK_GB", 20) * 2**30


class Slot:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self._repository = repository
        self.checkout, self.common_dir = repository.root, repository.common_dir
        self.folder = folder
        # Some suites look at the name of their own folder.
        self.root = folder / "copy" / repository.root.name
        self.cache = folder / "cache"
        self.state = repository.state
        self.bytecode = repository.state / "bytecode"
        self.git = ScratchGit(repository, folder)
        self.mark = os.urandom(12).hex()
        self.left_out: dict[str, str] = {}
        """Ignored paths that the copy lacks, each with the reason."""
        self.written: dict[str, str] = {}
        """The texts that stand in place of the tree's."""
        self.seconds_preparing = 0.0
        self._index = folder / "index"
        self._mirrored: dict[str, Mirrored] = {}

    @cached_property
    def checkouts(self) -> tuple[str, ...]:
        """All worktrees of the repository, whose code must not be loaded in place of the copy's."""
        return tuple(map(str, self._repository.worktrees()))

    def sync(
        self,
        tree: str,
        ignored: Mapping[str, str],
        policy: Policy,
        tracked: Collection[str] = (),
        without: Collection[str] = (),
        links: Collection[str] = (),
        borrowed: Mapping[str, Path] = {},
    ) -> None:
        """Make the copy hold this tree and these ignored entries, given with their stamps, and nothing else.

        Of the paths within those entries, `tracked` stay as the tree has them and `without` are left out.
        `links` are the tree's symbolic links. `borrowed` are further entries, each with the root that has it.
        """
        started, self.written = time.monotonic(), {}
        ignored = {**{entry: digest(root, stamp(root, entry, policy)) for entry, root in borrowed.items()}, **ignored}
        if self.root.is_symlink():
            self.root.unlink()
        self.root.mkdir(parents=True, exist_ok=True)
        self._repository.git("read-tree", "--reset", "-u", tree, index=self._index, work_tree=self.root)
        strays = self._repository.git("ls-files", "-z", "-o", "--directory", index=self._index, work_tree=self.root)
        wanted = ignored.keys() - set(tracked)
        parents = {str(parent) for entry in wanted for parent in Path(entry).parents}
        for stray in split_nul(strays):
            self._sweep(stray.rstrip("/"), wanted, parents)
        self._mirror(ignored, policy, [*tracked, *without], borrowed)
        for path in set(without).difference(tracked):
            remove(self.root / path)
        for path in links:
            lead_into_copy(self.checkout, self.root, path)
        self._link_packages_above()
        self.git.rebuild(self.root, self._index)
        self.seconds_preparing += time.monotonic() - started

    def forget_refs(self) -> None:
        """For a slot that is held while the repository's branches move."""
        self.git = ScratchGit(self._repository, self.folder)

    def _link_packages_above(self) -> None:
        """Node also looks in the folders above a project, as from a worktree kept inside the main checkout."""
        link = self.root.parent / "node_modules"
        above = (folder / "node_modules" for folder in self._repository.root.parents)
        if link != self.root:
            link.unlink(missing_ok=True)
            if packages := next(filter(Path.is_dir, above), None):
                link.symlink_to(packages)

    def _sweep(self, path: str, wanted: Collection[str], parents: Collection[str]) -> None:
        if path in wanted or any(str(parent) in wanted for parent in Path(path).parents):
            return
        if path in parents and (self.root / path).is_dir() and not (self.root / path).is_symlink():
            for name in os.listdir(self.root / path):
                self._sweep(f"{path}/{name}", wanted, parents)
        else:
            remove(self.root / path)

    def _mirror(
        self, ignored: Mapping[str, str], policy: Policy, tracked: Collection[str], borrowed: Mapping[str, Path]
    ) -> None:
        known = {entry: record for entry, record in self._mirrored.items() if entry in ignored}
        for entry, original in ignored.items():
            kept = sorted(path for path in tracked if is_within(path, entry))
            original = digest(original, policy, kept)
            record = known.get(entry)
            if record is None or record.original != original or record.copy != stamp(self.root, entry, policy):
                known.pop(entry, None)
                room = min(disk_cap() - sum(other.size for other in known.values()), self._free_bytes(record))
                mirror = Mirror(borrowed.get(entry, self.checkout), self.root, policy, kept)
                size = mirror.size(entry, room)
                if size > room:
                    remove(self.root / entry)
                    self.left_out[entry] = "it does not fit on the disk or under COULDFAIL_DISK_GB; `link` can share it"
                    continue
                if not self._make_parents(entry):
                    continue
                mirror.update(entry)
                unreadable = tuple(dict.fromkeys(mirror.unreadable))
                record = known[entry] = Mirrored(
                    original, stamp(self.root, entry, policy), size, unreadable, tuple(mirror.linked)
                )
            self.left_out.update(dict.fromkeys(record.unreadable, "it could not be read"))
        self._mirrored = known

    def _make_parents(self, entry: str) -> bool:
        """False where this tree has a file or a link in place of one of the entry's folders."""
        for parent in reversed(Path(entry).parents):
            folder = self.root / parent
            if folder.is_symlink() or folder.is_file():
                return False
            folder.mkdir(exist_ok=True)
        return True

    def _free_bytes(self, replaced: Mirrored | None) -> float:
        disk = os.statvfs(self.root)
        return disk.f_bavail * disk.f_frsize * 0.9 + (replaced.size if replaced else 0)

    def linked(self) -> list[Path]:
        return [self.checkout / path for record in self._mirrored.values() for path in record.linked]

    def write(self, path: str, text: str) -> None:
        """Until the next `sync`."""
        target = self.root / path
        if not target.resolve().is_relative_to(self.root):
            raise UnavailableError(f"{path} leads out of the scratch copy")
        target.write_text(text, encoding="utf-8")
        self.written[path] = text

    def new_run_folder(self) -> Path:
        folder = self.folder / "run"
        remove(folder)
        folder.mkdir()
        return folder

    def open(self, *, distrust: bool) -> None:
        if reap(self.folder):
            discard(self.folder)
        self.cache.mkdir(parents=True, exist_ok=True)
        self.bytecode.mkdir(exist_ok=True)
        write_atomically(self.folder / "worktree", os.fsencode(self._repository.root))
        write_atomically(self.folder / "busy", self.mark.encode())
        records = self.folder / "mirrored.json"
        if records.exists() and not distrust:
            try:
                self._mirrored = msgspec.json.decode(records.read_bytes(), type=dict[str, Mirrored])
            except msgspec.DecodeError:
                self._mirrored = {}  # Every entry is then compared file by file.
        records.unlink(missing_ok=True)

    def close(self) -> None:
        remove(self.folder / "run")
        remove(self.folder / "index.lock")
        plain = {
            entry: record
            for entry, record in self._mirrored.items()
            if _encodable(entry, *record.unreadable, *record.linked)
        }
        write_atomically(self.folder / "mirrored.json", msgspec.json.encode(plain))
        (self.folder / "busy").unlink()


def _encodable(*paths: str) -> bool:
    return not any("\udc80" <= character <= "\udcff" for path in paths for character in path)


def lock_of(slot_folder: Path) -> Path:
    return slot_folder.with_name(f"{slot_folder.name}.lock")


def discard(slot_folder: Path) -> None:
    # Cargo cannot build under some paths, and then its folder is a link to a temporary one.
    for link in slot_folder.glob("cache/cargo-*"):
        if link.is_symlink() and link.resolve().name.startswith("couldfail-"):
            remove(link.resolve())
    remove(slot_folder)


def reap(slot_folder: Path) -> bool:
    """End what a killed run left going. True if there was such a run, and the slot cannot be trusted."""
    busy = slot_folder / "busy"
    if not busy.exists():
        return False
    end_marked(busy.read_text())
    return True


@contextmanager
def take_slot(repository: Repository, *, distrust: bool = False, kind: str = "") -> Iterator[Slot]:
    """The first slot of this worktree and `kind` that is not in use. `distrust` compares every ignored file again."""
    folders = (repository.state / "slots" / f"{repository.worktree_id}-{kind}{number}" for number in itertools.count())
    folder, held = next((folder, held) for folder in folders if (held := try_lock(lock_of(folder))))
    with held:
        slot = Slot(repository, folder)
        slot.open(distrust=distrust)
        try:
            yield slot
        except (OSError, UnavailableError):
            # The copy may be half written, so it stays marked for a reset.
            raise
        except BaseException:
            slot.close()
            raise
        slot.close()
