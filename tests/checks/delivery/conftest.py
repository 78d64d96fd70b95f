import pytest
from delivery_rig import Checkout, leave_the_forge
from forge_descriptions import OPENAPI
from forge_stand_in import GitHubStandIn, GitLabStandIn
from outside_tools import missing


@pytest.fixture(autouse=True)
def programs(isolated, monkeypatch, tmp_path_factory):
    """The folder that is first on PATH."""
    folder = tmp_path_factory.mktemp("programs")
    leave_the_forge(monkeypatch, folder)
    return folder


@pytest.fixture
def checkout(tmp_path):
    return lambda contract, url=None, files=None: Checkout(tmp_path, contract, url, files)


@pytest.fixture
def github(programs, monkeypatch):
    """Named in the environment, so that no test can reach the real one."""
    if not OPENAPI.exists():
        missing("GitHub's OpenAPI description")
    with GitHubStandIn() as stand_in:
        monkeypatch.setenv("GITHUB_API_URL", stand_in.url)
        monkeypatch.setenv("GITHUB_TOKEN", stand_in.token)
        yield stand_in


@pytest.fixture
def gitlab(programs, monkeypatch):
    with GitLabStandIn() as stand_in:
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        yield stand_in
