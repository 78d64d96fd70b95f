"""Which forge, API, repository and token a remote's URL leads to. Nothing is sent."""

import pytest
from delivery_rig import program
from outside_tools import ROOT

from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.kinds.delivery import CiSpec, GitSpec, PrSpec
from couldfail.forges.addresses import best_of, repo_at, site_of
from couldfail.forges.tokens import token_for

HUB, CORP, LAB = "https://api.github.com", "https://git.corp.test/api/v3", "https://git.corp.test/api/v4"
AT_CORP = "git@git.corp.test:a/b.git"
TOKENS = ("GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN")


@pytest.mark.parametrize(
    ("urls", "env", "keys", "api", "repo", "token"),
    [
        ("https://u:p@GitHub.com/a/b.git/", {}, {}, HUB, "a/b", "GITHUB_TOKEN"),
        ("ssh://git@ssh.github.com:443/a/b", {}, {}, HUB, "a/b", "GITHUB_TOKEN"),
        ("/srv/mirror.git github.com:a/b.js.git", {}, {}, HUB, "a/b.js", "GITHUB_TOKEN"),
        ("gh:a/b https://github.com/a/b", {}, {}, HUB, "a/b", "GITHUB_TOKEN"),
        ("git@second-account:a/b", {}, {}, HUB, "a/b", "GITHUB_TOKEN"),
        ("git@github.com:a/b", {"GH_HOST": "git.corp.test"}, {}, HUB, "a/b", "GITHUB_TOKEN"),
        ("git@github.com:a/b", {"GITHUB_API_URL": CORP}, {"api": HUB}, HUB, "a/b", ""),
        ("https://github.com.evil.test/a/b", {}, {}, "https://github.com.evil.test/api/v3", "a/b", ""),
        ("https://github.com@github.evil.test/a/b", {}, {}, "https://github.evil.test/api/v3", "a/b", ""),
        ("git@t.ghe.com:a/b", {}, {}, "https://api.t.ghe.com", "a/b", ""),
        (AT_CORP, {"GH_HOST": "git.corp.test"}, {}, CORP, "a/b", "GH_ENTERPRISE_TOKEN"),
        (AT_CORP, {"GITHUB_API_URL": HUB}, {"forge": "github"}, CORP, "a/b", ""),
        (AT_CORP, {}, {"api": CORP}, CORP, "a/b", "GH_ENTERPRISE_TOKEN"),
        (AT_CORP, {}, {"api": "http://git.corp.test"}, "http://git.corp.test", "a/b", ""),
        ("git@gitlab.com:a/b/c.git", {}, {}, "https://gitlab.com/api/v4", "a/b/c", "GITLAB_TOKEN"),
        ("git@gitlab.com:a/b", {"GITLAB_HOST": "git.corp.test"}, {}, "https://gitlab.com/api/v4", "a/b", ""),
        ("https://gitlab.test:8443/a/b", {}, {}, "https://gitlab.test:8443/api/v4", "a/b", ""),
        (AT_CORP, {"GITLAB_HOST": "git.corp.test"}, {}, LAB, "a/b", "GITLAB_TOKEN"),
        (AT_CORP, {}, {"api": LAB}, LAB, "a/b", "GITLAB_TOKEN"),
        ("https://x.test/l/a/b", {"GL_HOST": "https://x.test/l"}, {}, "https://x.test/l/api/v4", "a/b", "GITLAB_TOKEN"),
    ],
)
def test_where_it_leads(monkeypatch, programs, urls, env, keys, api, repo, token):
    program(programs, "ssh", '[ "$3" = second-account ] && echo hostname github.com')
    for name, value in ({name: name for name in TOKENS} | env).items():
        monkeypatch.setenv(name, value)
    address = best_of(urls.split())
    site = site_of(PrSpec(**keys), address)
    assert (site.api, repo_at(site, address), token_for(site, trusted=True).value) == (api, repo, token)


def test_an_unknown_host_is_not_guessed_at():
    with pytest.raises(UnavailableError, match=r"cannot tell which forge git\.corp\.test is"):
        site_of(PrSpec(), best_of([AT_CORP]))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('api = "git.corp.test"', "must be an address"),
        ('api = "https://me:secret@git.corp.test"', "must not hold a user name or token"),
        ('repo = "shop"', "owner/name"),
        ('repo = "acme/../user"', "owner/name"),
        ('remote = "--upload-pack=x"', "neither a remote's name nor a URL"),
        ('branch = "a b"', "not a branch's name"),
        ('required = "false"', "without quotes"),
        ('forge = "gitea"', "github"),
        ("wait = -1", "wait"),
        ("wait = inf", "wait"),
    ],
)
def test_a_mistaken_key_is_named(line, said):
    with pytest.raises(UsageError, match=said):
        parse_contract(f"[checks.ci]\n{line}\n", "couldfail.toml")


def test_every_key_is_documented():
    page = (ROOT / "docs/checks-delivery.md").read_text()
    keys = {key for spec in (GitSpec, PrSpec, CiSpec) for key in spec.__struct_fields__}
    assert [key for key in keys if f"`{key}`" not in page] == []
