"""Which JavaScript runner a folder uses, and the command that starts it."""

import json
import posixpath
import re
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase
from shlex import quote
from typing import Any

from couldfail.core.roles import Role, family_of, role_of
from couldfail.runners.runner import Project

_WORD_START = r"""(?:^|[\s/;&|("'])"""
_WORD_END = r"""(?=$|[\s;&|)"'])"""
_COMMANDS = {
    name: re.compile(_WORD_START + pattern + _WORD_END)
    for name, pattern in {
        "vitest": r"vitest(?:\.mjs)?",
        "jest": r"(?:jest(?:\.js)?|(?:react-scripts|craco|react-app-rewired|tsdx|dts)\s+test)",
        "mocha": r"(?:_|ts-)?mocha(?:\.js)?",
        "node": r"(?:(?:node|tsx)\s(?:[^;&|]*\s)?--test|borp)",
    }.items()
}
_CONFIGS = {"vitest": ("vitest.config.", "vitest.workspace."), "jest": ("jest.config.",), "mocha": (".mocharc.",)}
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_CALLS_SCRIPTS = re.compile(r"\b(?:npm|pnpm|yarn|bun|npm-run-all2?|run-[sp]|concurrently|node\s+--run)\b([^;&|]*)")
FANS_OUT = re.compile(
    r"\b(?:turbo|nx|lerna|workspaces?)\b|\bcd\s"
    r"|\b(?:npm|pnpm|yarn|bun)\b[^;&|\n]*\s(?:-ws?|-r|--recursive|--filter|-F|--prefix|-C|--cwd)\b"
)
# What `npm init` writes, or a script that does nothing. Any other that only fails is a test command that fails.
_PLACEHOLDER = re.compile(r"\s*(?:echo\b[^;&|]*(?:(?:&&|;)\s*exit [01])?|exit 0|true|:)?\s*")
_IMPORTS_NODE_TEST = re.compile(r"""(?:from|require\s*\(|import\s*\()\s*['"]node:test['"]""")
_FILES_TO_SAMPLE = 50


def command_for(project: Project, runner: str) -> str | None:
    manifest = manifest_of(project, project.dir)
    scripts = scripts_of(manifest)
    if not _PLACEHOLDER.fullmatch(scripts.get("test", "")):
        # A script that names no runner may still reach one, through a file of its own.
        used = _runners_in_script(project, scripts) or _runners_at_hand(project, manifest)[:1]
        # `bun test` is Bun's own runner.
        return f"{manager(project)} test".replace("bun", "bun run") if runner in used else None
    if _runners_at_hand(project, manifest)[:1] != [runner]:
        return None
    if runner == "node":
        return "node --test"
    return _binary(project, runner) + (" run" if runner == "vitest" else "")


def test_script(project: Project) -> str:
    """With all that it calls. Empty if it is only a placeholder."""
    scripts = scripts_of(manifest_of(project, project.dir))
    return "" if _PLACEHOLDER.fullmatch(scripts.get("test", "")) else "\n".join(_reached(scripts, "test"))


def has_own_tests(project: Project) -> bool:
    """Whether the folder says itself how it is tested. A dependency on a runner is too little."""
    starts = tuple(start for each in _CONFIGS.values() for start in each)
    return bool(test_script(project)) or any(file.startswith(starts) for file in project.files())


def manifest_of(project: Project, folder: str) -> dict[str, Any]:
    path = posixpath.join(folder, "package.json")
    text = (project.read_text(path) if path in project.paths else None) or "{}"
    try:
        return table(json.loads(text.removeprefix("\ufeff")))
    except (ValueError, RecursionError):
        # Keep the runner detected, so that the package manager gets to report the broken file.
        script = re.search(r'"test"\s*:\s*"((?:\\.|[^"\\])*)"', text)
        return {"scripts": {"test": script[1]}} if script else {}


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def scripts_of(manifest: dict[str, Any]) -> dict[str, str]:
    return {name: body for name, body in table(manifest.get("scripts")).items() if isinstance(body, str)}


def _runners_in_script(project: Project, scripts: dict[str, str]) -> list[str]:
    bodies = _reached(scripts, "test")
    if FANS_OUT.search(text := "\n".join(bodies)):
        for path in project.files():
            if path.endswith("/package.json") and "node_modules/" not in path:
                member = scripts_of(manifest_of(project, posixpath.join(project.dir, posixpath.dirname(path))))
                for name in member.keys() & {"test", *text.split()}:
                    bodies += _reached(member, name)
    return [name for name, command in _COMMANDS.items() if any(command.search(body) for body in bodies)]


def _reached(scripts: dict[str, str], first: str) -> list[str]:
    """The bodies of a script and of all that it calls."""
    names = [name for name in (f"pre{first}", first, f"post{first}") if name in scripts]
    for name in names:
        for call in _CALLS_SCRIPTS.finditer(scripts[name]):
            for word in re.findall(r"""[^\s"']+""", call[1]):
                pattern = re.sub(r"^(?:npm|pnpm|yarn):", "", word)
                names += [other for other in scripts if other not in names and fnmatchcase(other, pattern)]
    return [scripts[name] for name in names]


def _runners_at_hand(project: Project, manifest: dict[str, Any]) -> list[str]:
    """The likeliest first: a config file says more than a dependency does."""
    files = project.files()
    beside = [file for file in files if "/" not in file]
    configured = [
        name for name, starts in _CONFIGS.items() if name in manifest or any(file.startswith(starts) for file in beside)
    ]
    if any(file.startswith("vite.config.") and re.search(r"\btest\s*:", project.text(file)) for file in beside):
        configured.append("vitest")
    needed = {**table(manifest.get("dependencies")), **table(manifest.get("devDependencies"))}
    return configured or [name for name in _CONFIGS if name in needed] or ["node"] * _uses_node_test(project, files)


def _uses_node_test(project: Project, files: list[str]) -> bool:
    candidates = [
        path
        for path in files
        if ("test" in path or "spec" in path)
        and family_of(path) == "javascript"
        and not re.search(r"(^|/)(node_modules|testdata|_*fixtures_*)/", path)
        and (role_of(path) is Role.TEST or "/test/" in f"/{path}")
    ]
    candidates.sort(key=lambda path: (role_of(path) is not Role.TEST, path.count("/"), path))
    return any(map(_IMPORTS_NODE_TEST.search, project.texts(candidates[:_FILES_TO_SAMPLE])))


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder:
        folder = posixpath.dirname(folder)
        yield folder


def manager(project: Project) -> str:
    for folder in _upwards(project.dir):
        declared = str(manifest_of(project, folder).get("packageManager", "")).partition("@")[0]
        locked = (name for lock, name in _LOCKS.items() if posixpath.join(folder, lock) in project.paths)
        if program := declared if declared in _LOCKS.values() else next(locked, None):
            return program if shutil.which(program) else "npm"
    return "npm"


def _binary(project: Project, runner: str) -> str:
    for depth, folder in enumerate(_upwards(project.dir)):
        if (project.checkout / folder / "node_modules" / ".bin" / runner).exists():
            return quote(f"{'../' * depth}node_modules/.bin/{runner}")
        if (project.checkout / folder / ".pnp.cjs").exists():
            return f"yarn run {runner}"
    # It is yet to be borrowed or installed, and a workspace may put it in any folder above.
    return f"npm exec --no -- {runner}" if project.dir else f"node_modules/.bin/{runner}"
