"""Where a project writes down how it calls its tools: CI, hooks, Make, just, scripts and task runners."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from couldfail.checks.packages.settings import SettingsError, at, listed, load, table
from couldfail.checks.project.files import BOOK, HOOKS, SCRIPT, is_source
from couldfail.checks.project.scripts import Step, joined, steps_in, text_of
from couldfail.checks.project.tools import MENTION
from couldfail.checks.routine.pipelines import CI, COMMAND_KEYS, steps_of
from couldfail.checks.routine.targets import scripts_of
from couldfail.runners.runner import Project

_CHECKING = re.compile(r"lint|check|typ(e|ing)|mypy|pyright|ruff|flake8|vet|clippy|static|quality|^(ci|qa|style)$")
_NOT_CHECKING = re.compile(r"fix|watch|install|docker|release|deploy")
_HOOK_CALLS = {"ruff": "ruff check --force-exclude", "ruff-check": "ruff check --force-exclude"}
_HOOK_CALLS |= {"ruff-format": "ruff format --force-exclude", "black-jupyter": "black", "ty": "ty check"}
_HOOK_CALLS |= {name: name for name in ("mypy", "pyright", "flake8", "pylint", "black", "isort")}
_MYPY_HOOK_ARGUMENTS = ["--ignore-missing-imports", "--scripts-are-modules"]


class Written(NamedTuple):
    steps: list[Step]
    source: str
    enforced: bool = False
    """CI or a hook runs it."""
    files: tuple[str, ...] | None = None
    """Of a hook that is given the changed files: patterns that they must match, and must not, in turn."""


def written_calls(project: Project, paths: Iterable[str]) -> Iterator[Written]:
    """Those that are enforced come first. A file that does not parse enforces nothing."""
    texts = {path: text_of(project, path) for path in paths if is_source(path)}
    if not any(map(MENTION.search, texts.values())):
        return
    for path in sorted(texts, key=lambda path: (not CI.fullmatch(path), path != HOOKS, path.count("/"), path)):
        try:
            yield from _in_file(project, path, texts[path])
        except SettingsError:
            continue


def _in_file(project: Project, path: str, text: str) -> Iterator[Written]:
    folder = posixpath.dirname(path)
    if CI.fullmatch(path):
        yield Written(list(_in_ci(project, load(path, text), "")), path, enforced=True)
    elif not MENTION.search(text):
        return
    elif path == HOOKS:
        yield from _in_hooks(project, load(path, text))
    elif BOOK.search(path):
        targets = (name for name in scripts_of(path, text) if _CHECKING.search(name) and not _NOT_CHECKING.search(name))
        program = "just" if "just" in posixpath.basename(path).lower() else "make"
        yield from (Written(steps_in(project, f"{program} {name}", folder), path) for name in targets)
    elif script := SCRIPT.fullmatch(path):
        yield Written(steps_in(project, text, script[1] or ""), path)
    else:
        tasks = (task for task in steps_of(path, text) if not _NOT_CHECKING.search(task.place))
        steps = [s._replace(tolerated=bool(task.off)) for task in tasks for s in steps_in(project, task.text, folder)]
        yield Written(steps, path)


def _in_ci(project: Project, node: Any, folder: str, *, tolerated: bool = False) -> Iterator[Step]:
    if isinstance(node, list):
        for each in node:
            yield from _in_ci(project, each, folder, tolerated=tolerated)
    if not isinstance(node, dict):
        return
    tolerated |= "true" in (node.get("continue-on-error"), node.get("allow_failure")) or node.get("if") == "false"
    named = node.get("working-directory") or at(node, "defaults", "run", "working-directory")
    folder = joined("", named) if isinstance(named, str) else folder
    lines = [line for key in COMMAND_KEYS for line in listed(node.get(key)) if isinstance(line, str)]
    if "/ruff-action" in str(node.get("uses")):
        inputs = table(node, "with")
        lines = [f"ruff {inputs.get('args', 'check')} {inputs.get('src', '.')}"]
    for step in steps_in(project, "\n".join(lines), folder) if lines else ():
        yield step._replace(tolerated=step.tolerated or tolerated)
    for key, value in node.items():
        if key not in ("with", "env", "strategy", "on", "services", "defaults"):
            yield from _in_ci(project, value, folder, tolerated=tolerated)


def _in_hooks(project: Project, settings: Any) -> Iterator[Written]:
    for hook in (hook for repo in listed(at(settings, "repos")) for hook in listed(at(repo, "hooks"))):
        name = str(at(hook, "id"))
        entry = at(hook, "entry") or _HOOK_CALLS.get(name)
        if not isinstance(entry, str) or at(hook, "stages") == ["manual"]:
            continue
        is_mirror = name == "mypy" and "entry" not in hook
        arguments = tuple(map(str, listed(hook.get("args", _MYPY_HOOK_ARGUMENTS if is_mirror else None))))
        steps = steps_in(project, entry, "")
        patterns = (
            str(at(each, key) or none) for each in (settings, hook) for key, none in (("files", ""), ("exclude", "^$"))
        )
        takes_files = (
            hook.get("pass_filenames") != "false"
            and len(steps) == 1
            and steps[0].words[0] in entry
            and not steps[0].folder
        )
        steps[-1:] = (step._replace(words=(*step.words, *arguments)) for step in steps[-1:])
        yield Written(steps, HOOKS, enforced=True, files=tuple(patterns) if takes_files else None)
