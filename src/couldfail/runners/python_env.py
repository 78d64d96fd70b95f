"""Finds a project's own Python environment, and puts the probe into it without installing anything."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from couldfail.core.roles import Role, named_as_tests, role_of
from couldfail.runners.plan import LARGE_SUITE_FILES, RunFolder
from couldfail.runners.runner import Capability, Project
from couldfail.workspace.ignored import is_environment
from couldfail.workspace.process import capture

PROBES = Path(__file__).parent / "probes" / "python"
CAPABILITIES = frozenset(
    {
        Capability.RECORDS_REACH,
        Capability.RECORDS_READS,
        Capability.REPEATS,
        Capability.REPLAYS,
        Capability.REPLAYS_IN_FORKS,
    }
)
"""What the probe does under every Python runner."""
MADE_ENVIRONMENTS = "environments"
"""A file that the probe leaves in the folder of a run in which tox or nox may have installed something."""
_ENVIRONMENT_NAMES = (".venv", "venv", "env", ".env")
_SHIMMED = ("python", "python3", "pytest", "py.test", "coverage", "django-admin", "uv", "poetry", "tox", "nox")
_MANIFESTS = ("/pyproject.toml", "/setup.py", "/setup.cfg")


def local_environment(project: Project, other_checkouts: Iterable[str] = ()) -> Path | None:
    """Beside the project or above it, else the active one, else that of another worktree."""

    def within(root: Path) -> Iterable[Path]:
        folder = Path(project.dir)
        return (root / above / name for above in (folder, *folder.parents) for name in _ENVIRONMENT_NAMES)

    named = (os.environ.get(name) for name in ("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"))
    candidates = [*within(project.checkout), *(project.checkout / path for path in named if path)]
    candidates += [path for root in other_checkouts for path in within(Path(root))]
    return next((path for path in candidates if is_environment(str(path)) and (path / "bin/python").exists()), None)


def python_command(project: Project) -> str:
    needs_uv = "uv.lock" in project.paths or project.has("uv.lock")
    return "uv run python" if needs_uv and not local_environment(project) and shutil.which("uv") else "python"


def only_as_a_program(project: Project, name: str) -> bool:
    """For a tool that is on PATH, as pipx puts it, and not in the Python that is."""
    program, python = shutil.which(name), shutil.which("python") or shutil.which("python3")
    if not program or (python and os.path.dirname(python) == os.path.dirname(program)):
        return False
    if local_environment(project) or project.has("uv.lock") or project.has("poetry.lock"):
        return False
    probe = f"import importlib.util as u, sys; sys.exit(u.find_spec({name!r}) is None)"
    return not python or capture([python, "-B", "-c", probe], cwd=PROBES, env=os.environ).code != 0


def install(folder: RunFolder, project: Project, env: dict[str, str]) -> None:
    plan = folder.plan
    environment = local_environment(project, plan.checkouts) or poetry_environment(project, Path(plan.cache), env)
    if environment:
        # Left to itself, `uv run` in the copy would reinstall the project there and break the user's environment.
        env |= {"VIRTUAL_ENV": str(environment), "UV_PROJECT_ENVIRONMENT": str(environment), "UV_NO_SYNC": "1"}
        env["PATH"] = os.pathsep.join([str(environment / "bin"), env.get("PATH", os.defpath)])
    else:
        env["UV_PROJECT_ENVIRONMENT"] = os.path.join(plan.cache, "uv-environment", project.dir)
    env.pop("PYTHONPYCACHEPREFIX", None)
    env["PYTHONDONTWRITEBYTECODE"] = "1"
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PROBES), env.get("PYTHONPATH")]))
    _write_shims(Path(plan.cache) / "python-shims", env)
    selection = plan.select and {
        file: names and tuple({name.partition("[")[0] for name in names}) for file, names in plan.select.items()
    }
    literal = {
        "root": plan.root,
        "cache": plan.cache,
        "report": plan.report,
        "checkouts": sorted(plan.checkouts, key=len, reverse=True),
        "modules": {os.path.join(plan.root, root).rstrip("/"): names for root, names in _modules(project).items()},
        "select": selection,
        "loads_selection_only": bool(selection) and len(named_as_tests(project.files())) > LARGE_SUITE_FILES,
        "installs": plan.installs,
        "watch": plan.watch,
        "repeat": plan.repeat,
        "mutants": plan.mutants,
        "replay": plan.replay,
        "stops": plan.stops,
        "maps": plan.maps,
        "warm": plan.warm,
        "bytecode": plan.bytecode or plan.cache,
    }
    (folder.path / "python.plan").write_text(ascii(literal))


def open_session(folder: RunFolder, project: Project, env: dict[str, str]) -> None:
    """Nothing is left to do: every command gets the probe, as that is also what makes it load the copy's code."""


def keeping_probe(command: str) -> str:
    """A command that sets PYTHONPATH for itself must not drop the probe."""
    return re.sub(r"(?<![\w$])PYTHONPATH=", lambda found: f"{found[0]}{shlex.quote(str(PROBES))}:", command)


def _write_shims(folder: Path, env: dict[str, str]) -> None:
    """They put the probe back where a Makefile or script has replaced PYTHONPATH."""
    folder.mkdir(parents=True, exist_ok=True)
    path = env.get("PATH", os.defpath)
    probes = shlex.quote(str(PROBES))
    # Without this folder on PATH, a version manager's own shim cannot find ours and loop.
    own = f":{shlex.quote(str(folder))}:"
    leave = (
        "PATH=:$PATH:\n"
        f"while case $PATH in *{own}*) ;; *) false ;; esac; do PATH=${{PATH%%{own}*}}:${{PATH#*{own}}}; done\n"
        "PATH=${PATH#:}; PATH=${PATH%:}"
    )
    for name in _SHIMMED:
        real = shutil.which(name, path=path) or (name == "python" and shutil.which("python3", path=path))
        shim = folder / name
        shim.unlink(missing_ok=True)
        if real:
            restore = (
                f"case $PYTHONPATH in {probes}*) ;; *) export PYTHONPATH={probes}${{PYTHONPATH:+:$PYTHONPATH}} ;; esac"
            )
            shim.write_bytes(os.fsencode(f'#!/bin/sh\n{restore}\n{leave}\nexec {_start_of(real)} "$@"\n'))
            shim.chmod(0o755)
    env["PATH"] = os.pathsep.join([str(folder), path])


def _start_of(program: str) -> str:
    """pipx has its programs ignore PYTHONPATH."""
    if os.path.basename(program) in ("tox", "nox"):
        with open(program, "rb") as file:
            if isolated := re.fullmatch(rb"#!(/\S*python[\d.]*) -[EI]\n", file.readline(1000)):
                return shlex.join([os.fsdecode(isolated[1]), program])
    return shlex.quote(program)


def poetry_environment(project: Project, cache: Path, env: dict[str, str]) -> Path | None:
    poetry = shutil.which("poetry", path=env.get("PATH"))
    if not poetry or not (project.has("poetry.lock") or "[tool.poetry" in project.text("pyproject.toml")):
        return None
    remembered = cache / f"poetry-environment-{project.dir.replace('/', '-')}"
    if not (remembered.exists() and is_environment(remembered.read_text())):
        answer = capture([poetry, "-C", str(project.checkout / project.dir), "env", "info", "-p"], cwd=cache, env=env)
        # Poetry exits 1 for a project that has no environment yet. PATH is then all there is.
        remembered.write_text("" if answer.code else answer.stdout.decode().strip())
    return Path(remembered.read_text()) if remembered.read_text() else None


def _modules(project: Project) -> dict[str, list[str]]:
    """Each folder that may be an import root, with the packages and modules directly in it."""
    homes = {project.dir, *(posixpath.dirname(path) for path in project.paths if path.endswith(_MANIFESTS))}
    roots = {
        posixpath.join(home, name).rstrip("/") for home in homes if home.count("/") < 2 for name in ("", "src", "lib")
    }
    roots |= {posixpath.join(project.dir, name).rstrip("/") for name in ("", "src", "lib")}
    roots = {root for root in roots if posixpath.join(root, "__init__.py") not in project.paths}
    modules: dict[str, list[str]] = {}
    for path in project.paths:
        root, _, name = path.removesuffix("/__init__.py").rpartition("/")
        if root in roots and path.endswith(".py") and name != "setup.py" and role_of(path) is Role.SOURCE:
            modules.setdefault(root, []).append(name)
    return modules
