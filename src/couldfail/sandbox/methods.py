"""The ways to confine a run, best first, and what each needs of the supervisor."""

import glob
import os
import sys
import tempfile
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.settings import SANDBOX_VARIABLE
from couldfail.sandbox import bubblewrap, seatbelt
from couldfail.sandbox.access import (
    DEVICES,
    Access,
    Places,
    cache_home,
    granted,
    home_of,
    places_without_overlay,
    real,
    temporary_folders,
)
from couldfail.sandbox.supervisor.rules import WRITABLE, is_within
from couldfail.workspace.state import state_home

INSTALL = "Install bubblewrap 0.11 or newer and allow user namespaces, or use Linux 5.19 or newer with Landlock on."
_SECRETS_IN_THE_STATE = ("keys", "board")
"""The signing key, and the boards' tokens."""


class Method(StrEnum):
    OVERLAY = "bubblewrap"
    LANDLOCK = "landlock"
    READ_ONLY = "bubblewrap without an overlay"
    """Before version 0.11, or on a kernel that gives overlays only to root."""
    SEATBELT = "seatbelt"
    NONE = "none"


class Layout(NamedTuple):
    places: Places
    wrapper: list[str]
    """What the supervisor is started under."""
    landlock: list[str] | None = None


def methods() -> list[Method]:
    linux = [Method.OVERLAY, Method.LANDLOCK, Method.READ_ONLY]
    usual = linux if sys.platform == "linux" else [Method.SEATBELT] if sys.platform == "darwin" else []
    if not (named := os.environ.get(SANDBOX_VARIABLE, "").strip().lower()):
        return [*usual, Method.NONE]
    if not (chosen := [method for method in (*usual, Method.NONE) if method.split()[0] == named]):
        names = ", ".join(dict.fromkeys(method.split()[0] for method in (*usual, Method.NONE)))
        raise UsageError(f"{SANDBOX_VARIABLE} must be one of {names}, not {named!r}")
    return chosen


def layout(method: Method, access: Access, env: Mapping[str, str], own: Path | None, *, guarded: bool) -> Layout:
    """`own` is the run's temporary folder. `guarded` is whether the supervisor will be asked about each write."""
    if method is Method.NONE:
        return Layout([("/", WRITABLE)], [])
    writable = real([*access.writable, *([own] if own else [])])
    protected = real([*access.protected, home_of(env), state_home()])
    # Browsers set up their own namespaces through /proc.
    system = ["/proc", *(path for device in DEVICES for path in glob.glob(device))]
    hidden = [state_home() / name for name in _SECRETS_IN_THE_STATE]
    if method is Method.OVERLAY:
        overlays = bubblewrap.overlay_folders([*temporary_folders(env), *protected])
        # Suites need to add files there, and an overlay that has to go around a mount leaves the folder read-only.
        for folder in real(["/tmp", "/dev/shm", tempfile.gettempdir()]):
            if os.access(folder, os.W_OK) and not any(is_within(folder, outer) for outer in overlays):
                raise UnavailableError(f"no overlay can cover {folder}, as something is mounted in it")
        places = [(path, WRITABLE) for path in (*overlays, *writable, *system, "/dev")]
        return Layout(places, [_bubblewrap(), *bubblewrap.over_this_machine(overlays, writable, hidden), "--"])
    if method is Method.SEATBELT:
        seatbelt.require()
    caches = home_of(env) / "Library/Caches" if method is Method.SEATBELT else cache_home(env)
    shared = [] if access.sealed else [*temporary_folders(env), *real([caches])]
    places = places_without_overlay(shared, protected, writable)
    opened = granted(places, guarded=guarded)
    places += [(path, WRITABLE) for path in system]
    if method is Method.READ_ONLY:
        return Layout(places, [_bubblewrap(), *bubblewrap.over_this_machine([], opened, hidden), "--"])
    return Layout(places, [], [*opened, *system] if method is Method.LANDLOCK else None)


def command_prefix(method: Method, places: Places, *, network: bool, ports: list[int], sealed: bool) -> list[str]:
    return seatbelt.prefix(places, network=network, ports=ports, sealed=sealed) if method is Method.SEATBELT else []


def _bubblewrap() -> str:
    if not (program := bubblewrap.program()):
        raise UnavailableError("bwrap is not installed")
    return program
