"""One spelling for a repository's address, so that machines agree on which project it is."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.workspace.glance import git_environment
from couldfail.workspace.process import capture
from couldfail.workspace.state import digest, state_home, write_atomically

PROJECT_VARIABLE = "COULDFAIL_PROJECT"
PROJECT_NAME = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}"

_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?:[^/]*@)?(?P<host>[^/]*)(?P<path>.*)", re.S)
_SCP = re.compile(r"(?:[^/:]*@)?(?P<host>\[[^]/]+\]|[^/:]+):(?P<path>.*)", re.S)
_MOST_CLONES = 8
_USUAL_PORTS = {"ssh": ":22", "http": ":80", "https": ":443", "git": ":9418"}


def local_path(url: str) -> str | None:
    """None for a repository that is reached over a network."""
    if found := _URL.fullmatch(url):
        return unquote(found["path"]) if found["scheme"].lower() == "file" else None
    return None if _SCP.fullmatch(url) else url


def canonical(url: str) -> str:
    """`host/owner/name`, whatever the protocol and user, or an absolute path without links."""
    if (path := local_path(url)) is not None:
        return os.path.realpath(path).removesuffix("/.git")
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    assert found
    host = found["host"].lower().removesuffix(_USUAL_PORTS.get(found.groupdict().get("scheme", "").lower(), ""))
    return f"{host}/{re.sub('/+', '/', found['path']).strip('/').removesuffix('.git')}"


def name_in_database(repository: Path, local_name: str) -> str:
    """A checkout keeps the name that it was first used with, or its tasks would vanish when it gets an origin."""
    if named := named_project():
        return named
    try:
        kept = _name_note(local_name).read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        kept = ""
    return kept if re.fullmatch(PROJECT_NAME, kept) else project_of(str(repository))


def keep_name(local_name: str, project: str) -> None:
    if not named_project() and not _name_note(local_name).exists():
        write_atomically(_name_note(local_name), project.encode())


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
    return _named_after(canonical(url))


def _origin_of(repository: str) -> str | None:
    config = next(filter(os.path.isfile, (f"{repository}/.git/config", f"{repository}/config")), None)
    if config is None:
        return None
    answer = capture(["git", "config", "--file", config, "--get", "remote.origin.url"], cwd="/", env=git_environment())
    if answer.code > 1:
        raise UnavailableError(f"cannot read the origin of {repository}: {answer.complaint}")
    return os.fsdecode(answer.stdout).strip()


def _name_note(local_name: str) -> Path:
    return state_home() / "shared-names" / local_name


def _named_after(address: str) -> str:
    """Forges ignore case."""
    address = address if address.startswith("/") else address.lower()
    label = re.sub(r"[^A-Za-z0-9_-]+", "-", address.rpartition("/")[2].removesuffix(".git")).strip("-")
    return f"{label[:32] or 'repo'}-{digest('address', address)[:12]}"
