import pytest
from board_rig import Board, Tab
from outside_tools import missing
from repos import UNIT

from couldfail.checks.http.chromium import find_chromium, open_chromium
from couldfail.core.errors import UnavailableError
from couldfail.workspace.locks import Deadline


@pytest.fixture(scope="module")
def chromium():
    try:
        find_chromium()
    except UnavailableError:
        missing("Chromium")
    with open_chromium(Deadline()) as browser:
        yield browser


@pytest.fixture
def tab(chromium):
    opened = Tab(chromium)
    yield opened
    opened.close()
    assert opened.complaints == []


@pytest.fixture
def work(repo):
    return repo(UNIT)


@pytest.fixture
def board(work):
    with Board(work.root) as served:
        yield served
