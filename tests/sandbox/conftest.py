import functools
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import pytest
from outside_tools import missing, new_namespace

from couldfail.core.errors import UnavailableError
from couldfail.sandbox.access import Access
from couldfail.sandbox.methods import Method
from couldfail.sandbox.scratch_home import scratch_home
from couldfail.sandbox.session import Sandbox


@functools.cache
def why_missing(method):
    try:
        with Sandbox(Access(writable=()), os.environ | {"COULDFAIL_MARK": "probe"}, Method(method)) as sandbox:
            return None if sandbox.guarded else "seccomp cannot ask a supervisor here"
    except UnavailableError as error:
        return str(error)


@pytest.fixture(autouse=True)
def shared_folder(monkeypatch):
    """Here nothing is opened to judged code."""
    monkeypatch.delenv("COULDFAIL_WRITABLE", raising=False)


@pytest.fixture
def use(monkeypatch):
    """Has couldfail confine runs in this way."""

    def choose(method):
        if method != "none" and sys.platform != "linux":
            pytest.skip(f"{method} is missing: it is Linux's")
        if method != "none" and (why := why_missing(method)):
            missing(f"{method} ({why})")
        monkeypatch.setenv("COULDFAIL_SANDBOX", method.split()[0])
        return method

    return choose


@pytest.fixture(params=["bubblewrap", "landlock"])
def method(request, use):
    return use(request.param)


@pytest.fixture
def home(tmp_path):
    """A home with the user's data in `notes`, and the real one's toolchains."""
    with mock.patch.dict(os.environ, scratch_home(os.environ, tmp_path / "home")):
        (tmp_path / "home/notes").mkdir()
        (tmp_path / "home/notes/diary").write_text("precious")
        yield Path(os.environ["HOME"])


@pytest.fixture
def own_network():
    """The words that put a command in a network of its own, where 192.0.2.1 is this machine beyond loopback."""
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or missing("ip")
    return [
        *new_namespace(),
        "sh",
        "-c",
        f'{ip} link set lo up && {ip} address add 192.0.2.1/32 dev lo && exec "$@"',
        "sh",
    ]
