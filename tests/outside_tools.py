"""Outside tools that tests need: missing ones skip by name locally and fail in CI."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
"""Where `.ci/run` installs what the machine lacks."""


def missing(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing, and CI must have it")
    pytest.skip(f"{what} is missing")


def require(program):
    return shutil.which(program) or missing(program)


def new_namespace():
    """The words that put a command into a network namespace of its own."""
    if sys.platform != "linux":
        pytest.skip("network namespaces are missing: they are Linux's")
    words = [require("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
    tried = subprocess.run([*words, "true"], capture_output=True, text=True)
    return missing(f"the right to make a network namespace ({tried.stderr.strip()})") if tried.returncode else words


def node_modules(package, installed_as=None):
    """A `node_modules` folder that holds this package and its dependencies. Copy it; do not write to it."""
    require("node")
    folder = TOOLS / "js" / (installed_as or package) / "node_modules"
    return folder if (folder / package).is_dir() else missing(f"the npm package {package}")


def public_data(name):
    """A folder of other people's files, which are not part of this repository."""
    folder = Path(os.environ.get("COULDFAIL_PUBLIC_DATA", ROOT.parent / "shared" / "public")) / name
    if not folder.is_dir():
        pytest.skip(f"public data '{name}' is absent: set COULDFAIL_PUBLIC_DATA")
    return folder
