"""What one sandbox lets its commands write and reach."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from couldfail.sandbox.supervisor.rules import READ_ONLY, SHARED, WRITABLE, is_within, mode_of

Places = list[tuple[str, str]]
"""Real paths, each with its mode."""

DEVICES = tuple(
    f"/dev/{name}"
    for name in [
        "null",
        "zero",
        "full",
        "random",
        "urandom",
        "tty",
        "ptmx",
        "pts",
        "mqueue",
        "dri",
        "kfd",
        "kvm",
        "fuse",
        "nvidia*",
    ]
)


class Access(Struct, frozen=True, kw_only=True):
    writable: tuple[Path, ...]
    """Writes here are real, and last."""
    protected: tuple[Path, ...] = ()
    """The checkout and its environments, which stay as they are even inside a shared folder."""
    network: bool = True
    """Without it, only loopback and `hosts`."""
    hosts: tuple[str, ...] = ()
    broken: bool = False
    """Whether the code is not the work's own."""
    sealed: bool = False
    """No connection at all, not even to this machine, and no new entry in a shared folder."""
    alone: bool = False
    """No fixed port, no server but its own, and no network even for set-up."""


def real(paths: Iterable[Path | str]) -> list[str]:
    return list(dict.fromkeys(map(os.path.realpath, paths)))


def temporary_folders(env: Mapping[str, str]) -> list[str]:
    named = [env[name] for name in ("TMPDIR", "XDG_RUNTIME_DIR") if os.path.isabs(env.get(name, ""))]
    return [
        path for path in real(["/tmp", "/var/tmp", "/dev/shm", tempfile.gettempdir(), *named]) if os.path.isdir(path)
    ]


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or os.path.expanduser("~"))


def cache_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_CACHE_HOME") or home_of(env) / ".cache")


def places_without_overlay(shared: list[str], protected: list[str], writable: list[str]) -> Places:
    """A protected path in a shared folder takes that folder's whole entry with it, as its neighbours are no scratch."""
    entries = [
        os.path.join(folder, os.path.relpath(path, folder).partition("/")[0])
        for path in protected
        for folder in shared
        if is_within(path, folder) and path != folder
    ]
    closed = [path for path in (*protected, *entries) if not any(is_within(path, opened) for opened in writable)]
    modes = ((shared, SHARED), (closed, READ_ONLY), (writable, WRITABLE))
    return [(path, mode) for paths, mode in modes for path in paths]


def granted(places: Places, *, guarded: bool) -> list[str]:
    """For Landlock and mounts, which open a folder whole. Only the guard can keep a part of one closed."""

    def holds_closed(folder: str) -> bool:
        return any(mode == READ_ONLY and is_within(path, folder) for path, mode in places)

    opened = (
        path for path, mode in places if mode == WRITABLE or (mode == SHARED and (guarded or not holds_closed(path)))
    )
    return [path for path in dict.fromkeys(opened) if mode_of(path, places) != READ_ONLY]
