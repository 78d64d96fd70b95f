"""In tox or nox: hands the probe on to their commands, and keeps their environments for runs with no network."""

from __future__ import annotations

import atexit
import os
import re
import shutil
import subprocess
import sys
import time
from typing import Any

from . import plan

_HOME = os.path.join(plan.PLAN["cache"], "environments", plan.relative(os.getcwd()) or "")
_BUILT = os.path.join(_HOME, "built")
_PROBES = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_PYTHON = r"(python[\d.]* (-\w )*-m )?"
_INSTALLS = re.compile(_PYTHON + r"((uv )?pip[\d.]*|poetry|pdm|uv) (-\S+ )*(install|sync|uninstall)\b")
_BUILDS = re.compile(_PYTHON + r"(pip[\d.]*|build|virtualenv|venv|uv (pip|venv|build))\b|\S+ \S*_backend\.py ")
_REPORTS_COVERAGE = re.compile(_PYTHON + r"coverage (report|combine|xml|html|json|lcov)\b")
_WRITTEN_BY_BUILDS = re.compile(r"_*version_*\.py|_build_info\.py|.*\.(so|mo)")


def install(tool: str) -> None:
    if plan.INSIDE in os.environ or "pytest" in sys.modules:
        return
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    folder = os.path.join(_HOME, tool)
    if tool == "nox":
        flags = ["--envdir", folder, "--reuse-existing-virtualenvs"]
    else:
        seed = os.environ.get("PYTHONHASHSEED", "")
        flags = ["--workdir", folder, *(["--hashseed", seed] if seed.isdigit() and int(seed) else [])]
    if plan.PLAN["installs"]:
        plan.append("environments", tool)
        atexit.register(_keep_built_files, time.time())
    else:
        flags.append("--no-install" if tool == "nox" else "--skip-pkg-install")
        _use_as_they_are(tool)
    sys.argv[1:end] = [*(word for word in sys.argv[1:end] if tool == "nox" or word not in ("-r", "--recreate")), *flags]
    _follow_commands()


def _use_as_they_are(tool: str) -> None:
    os.environ["UV_NO_SYNC"] = "1"
    for folder, _, names in os.walk(_BUILT):
        for kept in (os.path.join(folder, name) for name in names):
            path = plan.ROOT + kept[len(_BUILT) :]
            if os.path.isdir(os.path.dirname(path)) and not os.path.lexists(path):
                shutil.copy(kept, path)
    if tool == "tox" and not sys.modules["tox"].__version__.startswith("3."):
        # Where the base lists other dependencies, tox would empty the environment.
        environment = __import__("tox.tox_env.api", fromlist=["ToxEnv"]).ToxEnv
        environment._install = environment._clean = lambda *args, **named: None


def _keep_built_files(since: float) -> None:
    """An editable install writes these into the copy, which is swept before the next run."""
    shutil.rmtree(_BUILT, ignore_errors=True)
    packages = (os.path.join(root, name) for root, names in plan.PLAN["modules"].items() for name in names)
    for folder, _, names in (each for package in packages for each in os.walk(package)):
        for path in (os.path.join(folder, name) for name in names if _WRITTEN_BY_BUILDS.fullmatch(name)):
            if os.lstat(path).st_mtime > since:
                os.makedirs(_BUILT + folder[len(plan.ROOT) :], exist_ok=True)
                shutil.copy(path, _BUILT + path[len(plan.ROOT) :])


def _follow_commands() -> None:
    plain = subprocess.Popen.__init__
    kept = ("PYTHONDONTWRITEBYTECODE", "UV_NO_SYNC")
    ours = {name: value for name, value in os.environ.items() if name.startswith("COULDFAIL_") or name in kept}

    def start(self: Any, args: Any, *rest: Any, **named: Any) -> None:
        words = [str(word) for word in args] if isinstance(args, (list, tuple)) else str(args).split()
        line = " ".join(os.path.basename(word) for word in words)
        env = {**(os.environ if named.get("env") is None else named["env"]), **ours}
        others = [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry and entry != _PROBES]
        env["PYTHONPATH"] = os.pathsep.join([_PROBES, *others])
        installs = _INSTALLS.match(line)
        if installs or _BUILDS.match(line):
            # To an installer, the copy's code on its path would look installed already.
            del env["COULDFAIL_RUN"]
        # A floor on coverage does not hold for a part of the suite.
        if (installs and not plan.PLAN["installs"]) or (
            plan.PLAN["select"] is not None and _REPORTS_COVERAGE.match(line)
        ):
            args, named = ["/bin/sh", "-c", ":"], {**named, "executable": None, "shell": False}
        plain(self, args, *rest, **{**named, "env": env})

    subprocess.Popen.__init__ = start  # type: ignore[method-assign]
