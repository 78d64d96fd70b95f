from pathlib import Path

import pytest

from couldfail.fleet.allowlist import allows, pattern_from
from couldfail.workspace.addresses import project_of

SAME = [
    "https://forge.test/acme/shop",
    "https://FORGE.test:443/Acme/shop.git/",
    "git@forge.test:acme/shop.git",
    "ssh://git@forge.test:22/acme/shop",
]


@pytest.mark.parametrize(
    "pattern",
    [*SAME, "forge.test/acme", "forge.test/acme/*", "*.test/*/sh*", "https://forge.test/", "git@forge.test:acme/*"],
)
def test_any_spelling_of_a_pattern_allows_any_spelling_of_the_address(pattern):
    assert all(allows([pattern_from(pattern, Path("/"))], url) for url in SAME)
    assert len(set(map(project_of, SAME))) == 1


@pytest.mark.parametrize(
    "url",
    [
        "https://forge.test/acme-evil/shop",
        "https://forge.test/acme/../evil/shop",
        "https://forge.test/acme/%2e%2e/evil",
        "https://forge.test.evil.example/acme/shop",
        "https://evil.example/forge.test/acme/shop",
        "https://evil.example#@forge.test/acme/shop",
        "https://evil.example\\@forge.test/acme/shop",
        "https://forge.test:8443/acme/shop",
        "ssh://-oProxyCommand=x@forge.test/acme/shop",
        "forge.test:acme/shop\nx",
        "ext::forge.test/acme",
        "ftp://forge.test/acme/shop",
        "forge.test/acme/shop",
        "/forge.test/acme/shop",
        "https://forge.test/acme/" + "a" * 5000,
    ],
    ids=lambda url: url[:50],
)
def test_nothing_else_passes_for_it(url):
    assert not allows(["forge.test/acme", "*.test/acme"], url)


def test_a_path_is_judged_by_where_it_leads(tmp_path):
    for name in ("allowed/shop", "private"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "allowed/link").symlink_to(tmp_path / "private")
    patterns = [pattern_from("allowed", tmp_path)]
    assert allows(patterns, f"{tmp_path}/allowed/shop")
    assert allows(patterns, f"file://{tmp_path}/allowed/shop/.git")
    assert not any(
        allows(patterns, f"{tmp_path}/{path}") for path in ("allowed/link", "allowed/../private", "allowed2", "ALLOWED")
    )
