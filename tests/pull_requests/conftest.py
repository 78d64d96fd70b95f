import pytest
from delivery_rig import leave_the_forge
from forge_descriptions import OPENAPI
from outside_tools import missing
from pull_request_rig import GitHubPull, GitLabPull

from couldfail.core.kinds.delivery import ForgeSpec
from couldfail.pull_requests.connection import connect


@pytest.fixture(autouse=True)
def no_real_forge(isolated, monkeypatch, tmp_path_factory):
    leave_the_forge(monkeypatch, tmp_path_factory.mktemp("programs"))


@pytest.fixture
def github():
    if not OPENAPI.exists():
        missing("GitHub's OpenAPI description")
    with GitHubPull() as stand_in:
        yield stand_in


@pytest.fixture
def gitlab():
    with GitLabPull() as stand_in:
        yield stand_in


@pytest.fixture(params=["github", "gitlab"])
def forge(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def talk_to(monkeypatch):
    """Gives a new conversation with a stand-in, as a new job would have."""

    def conversation(stand_in):
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        return connect(ForgeSpec(), None).conversation

    return conversation
