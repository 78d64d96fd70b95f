"""Which repositories a worker may fetch."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from couldfail.core.errors import UsageError
from couldfail.core.limits import past_limit
from couldfail.workspace.addresses import canonical, local_path

PROTOCOLS = ("file", "git", "http", "https", "ssh")
MAX_URL_CHARACTERS = 4096

# Nothing that git, curl or ssh could read as another host or path than we do.
_USER, _HOST = r"(?:\w[\w.+-]*@)?", r"(?:[a-z0-9][\w.-]*|\[[0-9a-f:]+\])"
_REMOTE = re.compile(rf"(?:(?:https?|ssh|git)://{_USER}{_HOST}(?::\d+)?/|{_USER}{_HOST}:(?!//))[\w./~+-]+", re.I | re.A)


def fault_of(url: str) -> str | None:
    """Why no worker takes this address. It is not quoted, as it may hold a password."""
    if len(url) > MAX_URL_CHARACTERS:
        return past_limit("the repository's address", MAX_URL_CHARACTERS, "characters")
    if not url.isprintable():
        return "the repository's address has a control character, or is not UTF-8"
    if (path := local_path(url)) is not None:
        return None if path.startswith("/") and path.isprintable() else "the repository's path is not absolute"
    if re.match(r"[^/]*//[^/]*:[^/]*@|https?://[^/]*@", url, re.I):
        return "the repository's address holds a login, which would be stored: workers use their own credentials"
    if not _REMOTE.fullmatch(url) or {".", ".."} & set(re.split("[/:]", url)):
        return f"the repository's address is neither a path nor a plain URL of {', '.join(PROTOCOLS)}"
    return None


def pattern_from(text: str, folder: Path) -> str:
    """As `canonical` spells an address. A bare `host/owner` is one already."""
    if not text.strip() or not text.isprintable():
        raise UsageError(f"--allow {text!r} names no repository")
    if text.startswith(("/", ".", "~")) or (folder / text).exists():
        return canonical(os.path.join(folder.absolute(), os.path.expanduser(text)))
    is_bare = local_path(text) == text or re.match(r"[^/:@]+:\d+(/|$)", text)
    return (text.removesuffix("/").removesuffix(".git") if is_bare else canonical(text)).removesuffix("/")


def allows(patterns: Iterable[str], url: str) -> bool:
    """A pattern allows what lies beneath it too. Its `*` never spans a slash, so a host's cannot reach into a path."""
    if fault_of(url):
        return False
    address = canonical(url)
    fold = str if address.startswith("/") else str.lower
    parts = fold(address).split("/")
    for wanted in (fold(pattern).removesuffix("/").split("/") for pattern in patterns):
        if len(wanted) <= len(parts) and all(a == b or fnmatchcase(a, b) for a, b in zip(parts, wanted, strict=False)):
            return True
    return False
