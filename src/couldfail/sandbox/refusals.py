"""What a sandbox refused, and whether a failure is owed to that."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from couldfail.core.settings import SANDBOX_VARIABLE
from couldfail.workspace.ignored import is_environment

ALLOW_IT = "Have a person allow that in the contract, or keep the run within its own folder and loopback."

_DENIED = re.compile(
    r"(?i)permission denied|read-only file ?system|operation not permitted|too large for defined data type"
    r"|\bE(ACCES|ROFS|PERM|OVERFLOW)\b|AccessDenied|readonly database|unable to open database|cross-device link"
)
_FOREIGN_OWNER = re.compile(r"(?i)too large for defined data type|\bEOVERFLOW\b")
"""How an overlay refuses to change what belongs to another user or group."""
_UNREACHABLE = re.compile(
    r"(?i)network is unreachable|ENETUNREACH|name resolution|EAI_AGAIN|could not (resolve|translate) host|UnknownHost"
    r"|nodename nor servname|(connect|dial|send|urlopen|connection).{0,80}(operation not permitted|EPERM)"
)
_NEEDS_PRIVILEGES = re.compile(r'"no new privileges" flag is set|sudo: .* must be owned by uid 0|snap-confine')
_ACROSS_MOUNTS = re.compile(r"(?i)cross-device link|\bEXDEV\b")
_PATHS = re.compile(r"""['"`‘](/[^'"`’\n]+)|(?<![\w.:/])(/[^\s:'"]+)""")  # noqa: RUF001
_READ_CHARACTERS = 200_000
_LONGEST_LINE = 2000


class Refusal(Struct, frozen=True):
    kind: Literal["write", "network", "privileges", "unrecorded", "shared"]
    """`unrecorded` stands for whatever a sandbox that keeps no record may have refused."""
    target: str = ""

    @property
    def likeness(self) -> str:
        """Without what differs between two tries at the same thing: an address, a number in a file's name."""
        return f"{self.kind} {self.target.rpartition(':')[2] if self.kind == 'network' else _plain(self.target)}"

    @property
    def what(self) -> str:
        """Reads on from "needs"."""
        if self.kind == "write" and any(is_environment(str(folder)) for folder in Path(self.target).parents):
            return f"to write to {self.target}, and the sandbox keeps environments read-only (install it beforehand)"
        if self.kind == "write":
            allowing = f'`writable = ["{_to_allow(self.target)}"]` allows it'
            return f"to write to {self.target}, which the sandbox refused ({allowing})"
        if self.kind == "network":
            target = f" ({self.target})" if self.target and not self.target.endswith(":53") else ""
            return f"the network{target}, which the sandbox refuses to all but the work (`network = true` allows it)"
        if self.kind == "shared":
            return f"{self.target}, which other runs may be using"
        if self.kind == "privileges":
            return f"privileges that the sandbox refused ({SANDBOX_VARIABLE}=none turns it off)"
        return "what only the work's own run is given: your home, or the network (`network = true` allows that)"


def _plain(path: str) -> str:
    return re.sub(r"\w+", lambda word: "" if re.search(r"\d", word[0]) else word[0], path)


def _to_allow(path: str) -> str:
    """Its folder, as programs also write beside a file, unless that would open a whole home."""
    folder, home = os.path.dirname(path), os.path.realpath(os.path.expanduser("~"))
    chosen = path if os.path.isdir(path) or f"{home}/".startswith(f"{folder.rstrip('/')}/") else folder
    return f"~{chosen.removeprefix(home)}" if chosen.startswith(f"{home}/") else chosen


def user_could_write(path: str) -> bool:
    """Otherwise the user's own run fails there too, and the sandbox changed nothing."""
    nearest = path
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    return os.access(nearest, os.W_OK) or (nearest == path and os.access(os.path.dirname(path), os.W_OK))


def told_in(output: str, is_closed: Callable[[str], bool], *, network_closed: bool) -> Iterator[Refusal]:
    """Those that error messages tell of, for a sandbox that keeps no record of its own."""
    output = output[-_READ_CHARACTERS:]
    lines = output.split("\n") if _DENIED.search(output) else ()
    for line in dict.fromkeys(line[:_LONGEST_LINE] for line in lines if _DENIED.search(line)):
        for quoted, bare in _PATHS.findall(line):
            if "\0" in (path := quoted or bare):
                continue
            if is_closed(path := os.path.realpath(path)) or _FOREIGN_OWNER.search(line):
                yield Refusal("write", path)
    if network_closed and _UNREACHABLE.search(output):
        yield Refusal("network")
    if _NEEDS_PRIVILEGES.search(output):
        yield Refusal("privileges")


def named_by(failure: str, refusals: Iterable[Refusal]) -> Refusal | None:
    """The refusal that this failure's own words speak of."""
    failure = failure[-_READ_CHARACTERS:]
    signs = {"write": _DENIED, "network": _UNREACHABLE, "privileges": _NEEDS_PRIVILEGES}
    for refusal in refusals:
        # SQLite does not say which file it could not open.
        fits = refusal.kind != "write" or os.path.basename(refusal.target) in failure or "database" in failure
        if fits and refusal.kind in signs and signs[refusal.kind].search(failure):
            return refusal
    return None


def first_new(refusals: Iterable[Refusal], harmless: Collection[str]) -> Refusal | None:
    """`harmless` holds the likenesses of those that a passing run met too."""
    return next((refusal for refusal in refusals if refusal.likeness not in harmless), None)


def moved_across_mounts(output: str) -> bool:
    """In an overlay /tmp is a mount of its own, so a rename from there can fail that works in the user's run."""
    return _ACROSS_MOUNTS.search(output[-_READ_CHARACTERS:]) is not None
