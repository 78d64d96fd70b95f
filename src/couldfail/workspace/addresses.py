"""One spelling for a repository's address, so that machines agree on which project it is."""

import os
import re
from urllib.parse import unquote

from couldfail.workspace.state import digest

_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?:[^/]*@)?(?P<host>[^/]*)(?P<path>.*)", re.S)
_SCP = re.compile(r"(?:[^/:]*@)?(?P<host>\[[^]/]+\]|[^/:]+):(?P<path>.*)", re.S)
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


def project_named_after(address: str) -> str:
    """The name, in a shared database, of the project at this canonical address. Forges ignore case."""
    address = address if address.startswith("/") else address.lower()
    label = re.sub(r"[^A-Za-z0-9_-]+", "-", address.rpartition("/")[2].removesuffix(".git")).strip("-")
    return f"{label[:32] or 'repo'}-{digest('address', address)[:12]}"
