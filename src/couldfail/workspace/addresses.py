"""One spelling for a repository's address, so that machines agree on which project it is."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.workspace.identity import local_name, name_note, path_name
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import git_environment
from couldfail.workspace.state import digest, write_atomically

PROJECT_VARIABLE = "COULDFAIL_PROJECT"
PROJECT_NAME = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}"

_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?:[^/]*@)?(?P<host>[^/]*)(?P<path>.*)", re.S)
_SCP = re.compile(r"(?:[^/:]*@)?(?P<host>\[[^]/]+\]|[^/:]+):(?P<path>.*)", re.S)
_MOST_CLONES = 8
_USUAL_PORTS = {"ssh": ":22", "http": ":80", "https": ":443", "git": ":9418"}


class Remote(NamedTuple):
    scheme: str
    """Empty for `host:path`."""
    host: str
    """With its port, if it has one."""
    path: str


def split_remote(url: str) -> Remote | None:
    """As git reads it, without the user. None for a plain path."""
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    return Remote(found.groupdict().get("scheme", "").lower(), found["host"].lower(), found["path"]) if found else None


def local_path(url: str) -> str | None:
    """None for a repository that is reached over a network."""
    if remote := split_remote(url):
        return unquote(remote.path) if remote.scheme == "file" else None
    return url


def canonical(url: str) -> str:
    """`host/owner/name`, whatever the protocol and user, or an absolute path without links."""
    if (path := local_path(url)) is not None:
        return os.path.realpath(path).removesuffix("/.git")
    remote = split_remote(url)
    assert remote
    host = remote.host.removesuffix(_USUAL_PORTS.get(remote.scheme, ""))
    return f"{host}/{re.sub('/+', '/', remote.path).strip('/').removesuffix('.git')}"


def name_in_database(repository: Path, own_name: str) -> str:
    """A checkout keeps the name that it was first used with, or its tasks would vanish when it gets an origin."""
    return named_project() or _kept_name(own_name) or project_of(str(repository))


def keep_name(own_name: str, project: str) -> None:
    if not named_project() and not name_note(own_name).exists():
        write_atomically(name_note(own_name), project.encode())


def _kept_name(own_name: str) -> str | None:
    try:
        kept = name_note(own_name).read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None
    return kept if re.fullmatch(PROJECT_NAME, kept) else None


def named_project() -> str | None:
    named = os.environ.get(PROJECT_VARIABLE, "").strip()
    if named and not re.fullmatch(PROJECT_NAME, named):
        raise UsageError(f"{PROJECT_VARIABLE} takes up to 64 letters, digits, - and _, not {named!r}")
    return named or None


def project_of(url: str) -> str:
    """Clones share their origin's name, also the clones of a clone on this machine."""
    for _ in range(_MOST_CLONES):
        if local_path(url) is None or not (origin := _origin_of(canonical(url))):
            break
        url = os.path.join(canonical(url), origin) if local_path(origin) == origin else origin
    address = canonical(url)
    git_dir = Path(address, ".git")
    # A checkout with no origin is named after its path, unless an earlier repository there was.
    if local_path(url) and os.path.isdir(git_dir / "objects"):
        own_name = local_name(git_dir, None, git_dir.parent)
        if own_name != path_name(git_dir):
            return _kept_name(own_name) or _named_after(address, own_name)
    return _named_after(address)


def _origin_of(repository: str) -> str | None:
    config = next(filter(os.path.isfile, (f"{repository}/.git/config", f"{repository}/config")), None)
    if config is None:
        return None
    answer = capture(["git", "config", "--file", config, "--get", "remote.origin.url"], cwd="/", env=git_environment())
    if answer.code > 1:
        raise UnavailableError(f"cannot read the origin of {repository}: {answer.complaint}")
    return os.fsdecode(answer.stdout).strip()


def _named_after(address: str, *apart: str) -> str:
    """Forges ignore case."""
    address = address if address.startswith("/") else address.lower()
    label = re.sub(r"[^A-Za-z0-9_-]+", "-", address.rpartition("/")[2].removesuffix(".git")).strip("-")
    return f"{label[:32] or 'repo'}-{digest('address', address, *apart)[:12]}"
