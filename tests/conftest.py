import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from fork_server import SHORT_SEARCH
from launching import NO_COLLECTOR
from outer_run import without_outer_run
from outside_tools import TOOLS
from repos import Repo


def pytest_generate_tests(metafunc):
    """Tests marked `on_both` run on both ledgers. COULDFAIL_TESTS_ON_POSTGRES=1 moves all others there too."""
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "sqlite_only" in marks:
        return
    if "on_both" in marks:
        metafunc.parametrize("isolated", ["sqlite", "postgres"], indirect=True)
    elif os.environ.get("COULDFAIL_TESTS_ON_POSTGRES"):
        metafunc.parametrize("isolated", ["postgres"], indirect=True)


@pytest.fixture(scope="session")
def shared_server():
    from postgres_server import new_postgres

    with new_postgres() as server:
        server.ask_for_passwords()
        server.start()
        yield server


@pytest.fixture
def database(isolated, shared_server, monkeypatch):
    """Puts this test's ledgers in PostgreSQL, and gives the address."""
    monkeypatch.setenv("COULDFAIL_DATABASE_URL", shared_server.new_schema())
    return os.environ["COULDFAIL_DATABASE_URL"]


@pytest.fixture(scope="session")
def states(tmp_path_factory):
    """Apart, since pytest lists all that its own folder holds each time it adds to it."""
    return tmp_path_factory.mktemp("states")


@pytest.fixture(autouse=True)
def isolated(states, monkeypatch, request):
    """Each test has its own state folder and sees none of the developer's git settings."""
    own = without_outer_run(os.environ)
    for name in os.environ.keys() - own.keys():
        monkeypatch.delenv(name)
    for name, value in own.items() - os.environ.items():
        monkeypatch.setenv(name, value)
    state = tempfile.mkdtemp(prefix="state", dir=states)
    monkeypatch.setenv("COULDFAIL_HOME", state)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("TASK", "SIGNING_KEY", "TRUSTED_KEYS", "DATABASE_URL", "PROJECT"):
        monkeypatch.delenv(f"COULDFAIL_{name}", raising=False)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    if getattr(request, "param", "sqlite") == "postgres":
        monkeypatch.setenv("COULDFAIL_DATABASE_URL", request.getfixturevalue("shared_server").new_schema())
    if not request.node.get_closest_marker("full_search"):
        monkeypatch.setenv(SHORT_SEARCH, "1")
    folders = [Path(sys.executable).parent, TOOLS / "bin"]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    # Loading this environment's plug-ins would take a third of each judged run.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # couldfail starts hundreds of times in this suite, and should not compile itself each time.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    # Node would spend two thirds of each start on reading certificates, and no test has a use for these.
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)
    # A board that is served in this process moves into its state folder.
    monkeypatch.chdir(os.getcwd())
    yield
    # CI keeps these in memory. A run that goes on in the background may still be writing to one.
    shutil.rmtree(state, ignore_errors=True)


@pytest.fixture
def repo(tmp_path):
    """Makes a repository with these files committed. Its path holds what tools tend to trip over."""
    return lambda files=None, name="my prøject 100%": Repo(tmp_path / name, files)


@pytest.fixture(autouse=True)
def shared_folder(isolated, monkeypatch, request):
    """Judged code talks to a test through its `tmp_path`. In an overlay, "this never ran" could not fail."""
    if "tmp_path" in request.fixturenames:
        monkeypatch.setenv("COULDFAIL_WRITABLE", str(request.getfixturevalue("tmp_path")))


@pytest.fixture
def with_plugins(isolated, monkeypatch):
    """For judged suites that use xdist or reruns."""
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")


@pytest.fixture
def no_collector(monkeypatch):
    """Makes judged pytest runs a quarter cheaper. Not for tests of how Python starts or finds its modules."""
    monkeypatch.setenv("PYTHONPATH", NO_COLLECTOR)
