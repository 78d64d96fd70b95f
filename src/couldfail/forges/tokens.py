"""Which token, if any, belongs to an API's address.

A token in the environment says nothing of its host. It belongs to the one that the environment names beside it, else to
the public forge, and it follows an `api` of the owner's contract. A remote's URL never draws it anywhere else.
"""

import os
import shutil
from collections.abc import Iterator

from couldfail.forges.addresses import PUBLIC_HOSTS, Site, api_at, api_named, hosts_named, parse
from couldfail.forges.api import ForgeToken
from couldfail.workspace.process import capture
from couldfail.workspace.web import is_loopback, origin_of

_USUAL = {
    "github": ("GH_TOKEN", "GITHUB_TOKEN"),
    "gitlab": ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GITLAB_PRIVATE_TOKEN", "GL_TOKEN"),
}
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_WITHHELD = "COULDFAIL_"
"""Each variable is also read under this prefix, which no judged code is given."""
UNTRUSTED = ForgeToken(
    "No token is sent where a contract that only the work has points. Its owner can run `couldfail contract accept`."
)


def token_for(site: Site, *, trusted: bool) -> ForgeToken:
    scheme, host, _ = origin_of(site.api)
    if scheme != "https" and not is_loopback(host):
        return ForgeToken("No token is sent over plain http: use an https address.")
    names = list(_variables(site, owners_choice=trusted and site.from_contract))
    for name in names:
        if value := os.environ.get(_WITHHELD + name, "").strip() or os.environ.get(name, "").strip():
            header = (
                "Authorization"
                if site.forge == "github"
                else "JOB-TOKEN"
                if name == "CI_JOB_TOKEN"
                else "PRIVATE-TOKEN"
            )
            return ForgeToken(name, header, value)
    if site.forge == "github" and (stored := _from_gh(site.api)):
        return ForgeToken("the token from `gh auth token`", "Authorization", stored)
    if site.forge == "gitlab":
        return ForgeToken(f"Set {'' if _USUAL['gitlab'][0] in names else f'GITLAB_HOST={host} and '}GITLAB_TOKEN.")
    wanted = names[-1] if names else f"GH_HOST={host} and {_ENTERPRISE[0]}"
    return ForgeToken(f"Set {wanted}, or run `gh auth login`.")


def withhold_tokens() -> None:
    """A token that may write must not reach the judged tests. Renamed, it still serves us, and is still masked."""
    for name in (*_USUAL["github"], *_ENTERPRISE, *_USUAL["gitlab"]):
        if value := os.environ.pop(name, "").strip():
            is_taken = os.environ.get(_WITHHELD + name, "").strip()
            os.environ[f"{_WITHHELD}{'OTHER_' if is_taken else ''}{name}"] = value


def _variables(site: Site, *, owners_choice: bool) -> Iterator[str]:
    forge, origin = site.forge, origin_of(site.api)
    by_api = [origin_of(api) for api in filter(None, [api_named(forge)])]
    by_host = [origin_of(api_at(forge, server)) for server in hosts_named(forge)]
    public = origin_of(api_at(forge, parse(f"https://{PUBLIC_HOSTS[forge]}")))
    if forge == "gitlab":
        if origin in (by_api + by_host or [public]) or (owners_choice and origin != public):
            yield from _USUAL[forge]
        if origin in by_api:
            yield "CI_JOB_TOKEN"
    elif origin == public:
        # Beside GH_HOST these are still github.com's, as they are for `gh`.
        yield from _USUAL[forge] if origin in (by_api or [public]) else ()
    else:
        if origin in by_host + by_api or (owners_choice and not by_host):
            yield from _ENTERPRISE
        if origin in by_api or owners_choice or (origin in by_host and origin[1].endswith(".ghe.com")):
            yield from _USUAL[forge]


def _from_gh(api: str) -> str | None:
    """Only what `gh` has stored for this very host: from the environment it would hand out a token for any."""
    if not shutil.which("gh"):
        return None
    host = api.split("/")[2]
    host = host.removeprefix("api.") if host.endswith((".github.com", ".ghe.com")) else host
    env = {name: value for name, value in os.environ.items() if name not in (*_USUAL["github"], *_ENTERPRISE)}
    answer = capture(["gh", "auth", "token", "--hostname", host], cwd="/", env=env, timeout=10)
    return None if answer.code else answer.stdout.decode(errors="replace").strip()
