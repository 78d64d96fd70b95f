"""This machine's conditions: variables, platform, and the versions of tools and packages."""

import json
import os
import platform
import re
import shutil
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.proofs import SNAPSHOT_VERSION, Conditions, Platform
from couldfail.core.text import decode, one_line
from couldfail.prove.conditions.masking import masked
from couldfail.runners.python_env import local_environment
from couldfail.runners.runner import Project
from couldfail.workspace.git import Repository
from couldfail.workspace.process import capture

TOOLS = {
    "python": ("--version", (".py",)),
    "node": ("--version", (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")),
    "go": ("version", (".go",)),
    "rustc": ("--version", (".rs",)),
    "java": ("-version", (".java", ".kt", ".scala")),
    "ruby": ("--version", (".rb",)),
    "php": ("--version", (".php",)),
    "cc": ("--version", (".c", ".cc", ".cpp")),
    "bash": ("--version", (".sh", ".bash", ".bats")),
}
"""How to ask each for its version, and the files of a project that uses it."""
_NO_DOWNLOADS = {"GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}
_LIST_PACKAGES = """
import sys
sys.path[:] = filter(None, sys.path)
from importlib.metadata import distributions
for each in distributions():
    # What is installed from a folder is the project itself, whose version is the tree's.
    if '"dir_info"' not in (each.read_text("direct_url.json") or ""):
        details = each.metadata
        print("%s@%s" % (details.get("Name"), details.get("Version")))
"""


def snapshot_text(folder: Path) -> str:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    root = next((above for above in (folder.resolve(), *folder.resolve().parents) if (above / ".git").exists()), None)
    conditions = conditions_here(root or folder.resolve(), folder.resolve(), os.environ, TOOLS)
    # Any other folder may be the home folder, and paths into that do not lead into the project.
    return json.dumps(msgspec.to_builtins(conditions if root else replace(conditions, root=None)), indent=2) + "\n"


def conditions_here(root: Path, folder: Path, variables: Mapping[str, str], tools: Collection[str]) -> Conditions:
    env = {**variables, **_NO_DOWNLOADS}
    if own := local_environment(Project(root, os.path.relpath(folder, root), (), lambda _: None), _worktrees(root)):
        env["PATH"] = os.pathsep.join([str(own / "bin"), env.get("PATH", os.defpath)])
    found = {tool: path for tool in tools if (path := _program(tool, env))}
    with ThreadPoolExecutor() as pool:
        versions = {tool: pool.submit(_version, [path, TOOLS[tool][0]], folder, env) for tool, path in found.items()}
        packages = {"python": _python_packages(found["python"], folder, env)} if "python" in found else {}
    if "node" in tools and (installed := _node_packages(root, folder)):
        packages["node"] = installed
    return Conditions(
        version=SNAPSHOT_VERSION,
        variables=dict(sorted(masked(variables).items())),
        platform=_platform(),
        root=str(root),
        tools={tool: version.result() for tool, version in versions.items()},
        packages=packages,
    )


def _worktrees(root: Path) -> list[str]:
    """A linked worktree's runs borrow the Python environment of another."""
    return list(map(str, Repository(root).worktrees())) if (root / ".git").is_file() and shutil.which("git") else []


def _program(tool: str, env: Mapping[str, str]) -> str | None:
    names = (tool, "python3") if tool == "python" else (tool,)
    return next(filter(None, (shutil.which(name, path=env.get("PATH")) for name in names)), None)


def _version(argv: list[str], folder: Path, env: Mapping[str, str]) -> str:
    """A tool that is there and does not work is a condition too."""
    try:
        answer = capture(argv, cwd=folder, env=env, timeout=30)
    except UnavailableError:
        return "unknown (it gives no answer)"
    lines = [line for line in decode(answer.stdout + answer.stderr).split("\n") if not line.startswith("Picked up")]
    found = re.search(r'\d+\.\d+(?:\.\d+)?(?:(?:a|b|rc)\d+)?|(?<=")\d+(?=")', "\n".join(lines))
    return found[0] if found and not answer.code else f"unknown (it exits {answer.code})"


def _python_packages(python: str, folder: Path, env: Mapping[str, str]) -> tuple[str, ...]:
    answer = capture([python, "-B", "-c", _LIST_PACKAGES], cwd=folder, env=env, timeout=60)
    if answer.code:
        return (f"packages@unknown (listing them exits {answer.code})",)
    # Of two copies, the first on the path is the one that is imported.
    listed = (line.partition("@") for line in reversed(decode(answer.stdout).split("\n")) if "@" in line)
    versions = {re.sub(r"[-_.]+", "-", name).lower(): version for name, _, version in listed}
    return tuple(f"{name}@{version}" for name, version in sorted(versions.items()))


def _node_packages(root: Path, folder: Path) -> tuple[str, ...]:
    versions: dict[str, str] = {}
    for above in (above for above in (folder, *folder.parents) if above.is_relative_to(root)):
        modules = above / "node_modules"
        for manifest in (*modules.glob("[!.@]*/package.json"), *modules.glob("@*/*/package.json")):
            name = str(manifest.parent.relative_to(modules))
            try:
                versions.setdefault(name, one_line(str(json.loads(decode(manifest.read_bytes()))["version"]), 60))
            except (OSError, ValueError, LookupError, TypeError) as error:
                versions.setdefault(name, f"unknown ({type(error).__name__})")
    return tuple(f"{name}@{version}" for name, version in sorted(versions.items()))


def _platform() -> Platform:
    system = os.uname()
    try:
        release = platform.freedesktop_os_release()
        distribution = f"{release['ID']} {release.get('VERSION_ID', '')}".strip()
    except OSError:
        distribution = f"macOS {platform.mac_ver()[0]}" if system.sysname == "Darwin" else "unknown"
    return Platform(
        system=system.sysname,
        machine=system.machine,
        kernel=system.release,
        distribution=distribution,
        container=in_container(Path("/")),
        superuser=os.geteuid() == 0,
    )


def in_container(top: Path) -> bool:
    """By what runtimes leave in the file system. Variables would not do: they are what a reporter passes on."""
    marks = (".dockerenv", "run/.containerenv", "run/systemd/container", "var/run/secrets/kubernetes.io")
    if any(os.path.exists(top / mark) for mark in marks):
        return True
    signs = {"proc/1/cgroup": rb"/(docker|kubepods|lxc|ecs)[/.-]", "proc/self/mounts": rb"(?m)^overlay / "}
    return any(
        os.access(top / file, os.R_OK) and re.search(sign, (top / file).read_bytes()) for file, sign in signs.items()
    )
