"""What is installed where the tests run. Nothing is read before it is asked for, and no package is imported."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from couldfail.checks.context import CheckContext
from couldfail.core.errors import UnavailableError
from couldfail.runners import python_env
from couldfail.runners.runner import Project
from couldfail.workspace.process import capture
from couldfail.workspace.reading import MAX_NAMED_BYTES, read_limited

_ASK = "import json, platform, sys; print(json.dumps([platform.python_version(), sys.path]))"


class Interpreter(NamedTuple):
    version: str
    sites: list[str]


class Installed(NamedTuple):
    """Each is given the folder of a manifest. A failed read raises `UnavailableError` or `OSError`."""

    interpreter: Callable[[str], Interpreter | None]
    """None where the tests' own command installs what the project names."""
    node_package: Callable[[str, str], str | None]
    """The version of the package of this name."""
    contract_accepted: bool = False
    """Like the packages, a person's acceptance of the work's contract is on this machine and in neither tree."""


def installed_in(context: CheckContext) -> Installed:
    repository, work = context.repository, context.work

    @cache
    def interpreter(folder: str) -> Interpreter | None:
        project = Project(repository.root, folder, work.listing.keys(), work.text)
        own = python_env.local_environment(project, map(str, repository.worktrees()))
        if environment := own or python_env.poetry_environment(project, repository.state, dict(os.environ)):
            return interpreter_of(environment)
        if python_env.python_command(project).startswith("uv "):
            return None
        return _asked(shutil.which("python") or shutil.which("python3"))

    def version_of(folder: str, name: str) -> str | None:
        versions = (node_package(root, folder, name) for root in context.borrowed.roots)
        return next((version for version in versions if version is not None), None)

    return Installed(interpreter, version_of, context.contract_accepted)


def interpreter_of(environment: Path) -> Interpreter:
    """From its files, since starting it would run what the project installed, outside the sandbox."""
    sites = sorted(map(str, environment.glob("lib/*/site-packages")))
    settings = environment / "pyvenv.cfg"
    text = read_limited(settings, MAX_NAMED_BYTES).decode(errors="replace") if settings.exists() else ""
    version = re.search(r"^version\w* *= *(\d+\.\d+(\.\d+)?)", text, re.M)
    version = version or re.search(r"/lib/[a-z]+(\d+\.\d+)t?/site-packages", " ".join(sites))
    if not version:
        raise UnavailableError(f"{environment} has no site-packages")
    if re.search(r"^include-system-site-packages *= *true", text, re.M) and (
        home := re.search("^home *= *(.*)", text, re.M)
    ):
        minor = ".".join(version[1].split(".")[:2])
        places = (
            f"lib/python{minor}/site-packages",
            f"local/lib/python{minor}/dist-packages",
            "lib/python3/dist-packages",
        )
        sites += [str(Path(home[1]).parent / place) for place in places]
    return Interpreter(version[1], sites)


def _asked(python: str | None) -> Interpreter:
    if not python:
        raise UnavailableError("there is no Python on PATH")
    answer = capture([python, "-B", "-c", _ASK], cwd=Path("/"), env=os.environ)
    try:
        version, sites = json.loads(answer.stdout.splitlines()[-1])
    except (ValueError, IndexError) as error:
        raise UnavailableError(f"{python} did not say where its packages are") from error
    return Interpreter(version, list(filter(None, sites)))


def node_package(root: Path, folder: str, name: str) -> str | None:
    for manifest in _node_manifests(root, Path(folder), name):
        if manifest.exists():
            try:
                return str(json.loads(read_limited(manifest, MAX_NAMED_BYTES)).get("version", ""))
            except (ValueError, AttributeError, RecursionError) as error:
                raise UnavailableError(f"{manifest} does not parse") from error
    return None


def _node_manifests(root: Path, folder: Path, name: str) -> Iterable[Path]:
    """As Node looks for them, and where pnpm keeps those that the project does not name."""
    stores = ("node_modules", "node_modules/.pnpm/node_modules")
    return (root / above / store / name / "package.json" for store in stores for above in (folder, *folder.parents))
