"""From a remote's URL, the contract and the environment to a forge, its API and a repository's name."""

import os
import re
import shutil
from collections.abc import Sequence
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.delivery import ForgeSpec
from couldfail.workspace.addresses import split_remote
from couldfail.workspace.process import capture
from couldfail.workspace.web import without_credentials

PUBLIC_HOSTS = {"github": "github.com", "gitlab": "gitlab.com"}
API_VARIABLES = {"github": "GITHUB_API_URL", "gitlab": "CI_API_V4_URL"}
_HOST_VARIABLES = {"github": ("GH_HOST", "GITHUB_SERVER_URL"), "gitlab": ("GITLAB_HOST", "GL_HOST", "CI_SERVER_URL")}
_REPO_VARIABLES = {"github": ("GH_REPO", "GITHUB_REPOSITORY"), "gitlab": ("CI_PROJECT_PATH",)}
_ALIASES = {"ssh.github.com": "github.com", "www.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


class Address(Struct, frozen=True):
    """A remote's URL, without its credentials."""

    host: str
    """Empty for a folder."""
    site: str
    """Where that host's web pages would be."""
    path: str
    ssh: bool = False


class Site(Struct, frozen=True):
    forge: str
    api: str
    from_contract: bool = False


def parse(url: str) -> Address:
    # Git would take the user of `user:token@host:path` for the host, and the token would be shown as part of the path.
    remote = None if url.startswith("file:") else split_remote(re.sub("^[^/]*@", "", url))
    path = (re.split("[?#]", remote.path)[0] if remote.scheme else remote.path) if remote else url
    path = unquote(path).strip("/").removesuffix(".git").rstrip("/")
    if remote is None or not remote.host:
        return Address("", "", "/".join(path.split("/")[-2:]))
    name = re.sub(r":\d*$", "", remote.host)
    host, port = _ALIASES.get(name, name), remote.host.removeprefix(name).rstrip(":")
    if remote.scheme in ("http", "https") and host not in PUBLIC_HOSTS.values():
        return Address(host, f"{remote.scheme}://{host}{port}", path)
    return Address(host, f"https://{host}", path, ssh="ssh" in (remote.scheme or "ssh"))


def best_of(urls: Sequence[str]) -> Address | None:
    """Of one remote's spellings, the one that says most about its forge."""
    addresses = [_unaliased(parse(url)) for url in urls]
    return min(
        addresses, key=lambda each: (not _forge_at(each.host), "." not in each.host, not each.host), default=None
    )


def hosts_named(forge: str) -> list[Address]:
    """The servers that the user's environment says are this forge."""
    values = filter(None, (os.environ.get(name, "").strip() for name in _HOST_VARIABLES[forge]))
    return [parse(value if "://" in value else f"https://{value}") for value in values]


def api_at(forge: str, server: Address, *, whole: bool = False) -> str:
    """`whole`: the address is the server's own, which may be under a path."""
    if forge == "github" and (server.host == "github.com" or server.host.endswith(".ghe.com")):
        return f"https://api.{server.host}"
    root = f"{server.site}/{server.path}".rstrip("/") if whole else server.site
    return f"{root}/api/{'v3' if forge == 'github' else 'v4'}"


def api_named(forge: str) -> str:
    return without_credentials(os.environ.get(API_VARIABLES[forge], "").strip()).rstrip("/")


def site_of(spec: ForgeSpec, address: Address | None) -> Site:
    host = address.host if address else ""
    forge = spec.forge or _forge_of(spec.api or "", host)
    if spec.api:
        return Site(forge, spec.api.rstrip("/"), from_contract=True)
    public = api_at(forge, parse(f"https://{PUBLIC_HOSTS[forge]}"))
    named = api_named(forge)
    # A job on the public forge may check out a repository from elsewhere.
    if named and (named != public or host in ("", PUBLIC_HOSTS[forge])):
        return Site(forge, named)
    if server := next((server for server in hosts_named(forge) if host in ("", server.host)), None):
        return Site(forge, api_at(forge, server, whole=True))
    if address and host:
        return Site(forge, api_at(forge, address))
    raise UnavailableError(f"no remote's URL names a server: set `api`, or {API_VARIABLES[forge]}")


def repo_at(site: Site, address: Address | None) -> str | None:
    if address is None or "/" not in address.path:
        return None
    if site.forge == "github":
        return "/".join(address.path.split("/")[-2:])
    # GitLab may be served from under a path, which its https remotes have too.
    prefix = parse(site.api).path.removesuffix("api/v4")
    return address.path if address.ssh else address.path.removeprefix(prefix)


def repo_named(site: Site) -> str | None:
    value = next(filter(None, (os.environ.get(name, "").strip() for name in _REPO_VARIABLES[site.forge])), None)
    return "/".join(value.split("/")[-2:]) if value and site.forge == "github" else value


def _forge_at(host: str) -> str | None:
    for forge, public in PUBLIC_HOSTS.items():
        named = [server.host for server in (*hosts_named(forge), parse(api_named(forge)))]
        if host and host in (public, *named):
            return forge
    return "github" if host.endswith(".ghe.com") else None


def _forge_of(api: str, host: str) -> str:
    clues = (
        "gitlab" if api.rstrip("/").endswith("/api/v4") else "github" if "/api/v3" in api else None,
        _forge_at(host),
        *(forge for forge in PUBLIC_HOSTS if forge in host),
        *(forge for forge in PUBLIC_HOSTS if api_named(forge)),
        "github" if api else None,
        *(forge for forge in PUBLIC_HOSTS if not host and hosts_named(forge)),
    )
    if forge := next(filter(None, clues), None):
        return forge
    if host:
        raise UnavailableError(f'cannot tell which forge {host} is: set forge = "github" or "gitlab"')
    raise UnavailableError("no remote's URL names a forge: set `api` and `repo`")


def _unaliased(address: Address) -> Address:
    """People with two accounts give the forge a second name in their ssh settings. `ssh -G` only prints those."""
    if not address.ssh or _forge_at(address.host) or not shutil.which("ssh"):
        return address
    answer = capture(["ssh", "-G", "--", address.host], cwd="/", env=os.environ, timeout=5)
    found = re.search(r"^hostname (\S+)", answer.stdout.decode(errors="replace"), re.M)
    real = parse(f"ssh://{found[1]}") if found else address
    return replace(real, path=address.path) if _forge_at(real.host) or "." not in address.host else address
