"""Runs the checks of one folder in a scratch copy, and keeps their answers by tree."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from couldfail.checks.command.error_excerpt import telling_lines
from couldfail.checks.context import CheckContext
from couldfail.checks.project import programs
from couldfail.checks.project.detection import ALEMBIC, Check
from couldfail.checks.project.diagnostics import MAX_DIAGNOSTICS, Diagnostic, diagnostics_in, drift_in, stops_early
from couldfail.checks.project.rulings import Answer
from couldfail.checks.project.scripts import joined
from couldfail.checks.project.tools import Kind
from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.project import PROJECT, ProjectSpec
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.engine.executor import Ran
from couldfail.engine.scratch import Scratch
from couldfail.runners.plan import INSIDE_VARIABLE
from couldfail.workspace.state import digest, remove, write_atomically
from couldfail.workspace.trees import Tree

_CUT = re.compile(r"^\[\d+ bytes left out\]$", re.M)
_LISTED = re.compile(r"^/.*\.(?:[cm]?[jt]sx?|json)\n", re.M)
# What Next.js last generated in the checkout imports each page that there was then, so a removed one would be an error.
_ROUTE_CHECKS = tuple(f".next/{mode}types/{name}" for mode in ("", "dev/") for name in ("app", "validator.ts"))


class Runs:
    def __init__(
        self, context: CheckContext, spec: ProjectSpec, stack: ExitStack, history: list[dict[str, Any]]
    ) -> None:
        """The copy is taken when a run is first needed, and held until `stack` closes."""
        self._context, self._spec, self._stack, self._history = context, spec, stack, history
        self._scratch: Scratch | None = None
        self._holding: str | None = None
        self._not_installed = ""
        self.only_reads = False
        """Whether none of the checks can write to a database."""

    def answer(self, check: Check, tree: Tree, step: str) -> Answer:
        context = self._context
        file = context.repository.state / "runs" / digest(check, tree.id, self._spec, context.environment.fingerprint())
        known = None if context.fresh else _read(file)
        answer = known or self._made(check, tree, f"{check.id} on the {step}")
        # A failure that names nothing may be the machine's.
        if not known and not answer.trouble and not answer.left_out and (answer.passed or answer.diagnostics):
            write_atomically(file, msgspec.json.encode(answer))
        if answer.confinement:
            context.environment.confinements.add(answer.confinement)
            about = {
                "id": check.id,
                "step": step,
                "command": mask(check.command),
                "dir": check.dir,
                "cached": bool(known),
            }
            self._history.append(
                about | {key: getattr(answer, key) for key in ("exit_code", "seconds", "confinement", "log")}
            )
        return answer

    def _made(self, check: Check, tree: Tree, step: str) -> Answer:
        if (scratch := self._scratch) is None:
            scratch = self._scratch = self._stack.enter_context(self._context.scratch(PROJECT, self._spec))
            try:
                self._context.provide_packages(scratch, check.family)
            except UnavailableError as error:
                self._not_installed = one_line(str(error))
        if self._not_installed:
            return Answer(trouble=self._not_installed, is_missing=True)
        if is_new := self._holding != tree.id:
            self._holding = None
            # Nobody asked for this run, and a build may upload what it makes, so the work too gets loopback only.
            scratch.prepare(tree, step, broken=True, only_reads=self.only_reads)
        else:
            scratch.progress.step(f"{PROJECT}: {step}")
        if not scratch.folder.is_dir():
            return Answer(trouble="has no folder to run in")
        if is_new and (failed := scratch.set_up(self._spec.timeout, {INSIDE_VARIABLE: "1"})):
            return self._without_set_up(check, tree, scratch, *failed)
        # Whatever a script leaves behind must not meet the next check.
        self._holding = None if check.script else tree.id
        return self._run(check, tree, scratch)

    def _without_set_up(self, check: Check, tree: Tree, scratch: Scratch, command: str, ran: Ran) -> Answer:
        answer = _answer(check, tree, scratch, ran)
        is_its_own = check.name == ALEMBIC and "upgrade" in command
        return answer if is_its_own else replace(answer, trouble=f"lacks its set-up, as `{mask(command)}` fails")

    def _run(self, check: Check, tree: Tree, scratch: Scratch) -> Answer:
        environment, path = programs.environment_in(scratch.env), scratch.env.get("PATH", os.defpath)
        if missing := programs.why_missing(check, scratch.root, environment, path):
            return Answer(trouble=missing, is_missing=True)
        cache = scratch.slot.cache / PROJECT / check.id
        if self._context.fresh and not any(run["id"] == check.id for run in self._history):
            remove(cache)
        cache.mkdir(parents=True, exist_ok=True)
        env = programs.variables(check, cache) | {INSIDE_VARIABLE: "1"}
        env["PATH"] = programs.search_path(check, scratch.root, environment, path)
        own = programs.editable_installs(check, environment, scratch.slot.checkout, scratch.root)
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [scratch.env.get("PYTHONPATH"), env.get("PYTHONPATH"), *own]))
        if check.name == "mypy":
            self._date_by_content(tree, scratch.root)
        if check.checks_types:
            for stale in (joined(check.dir, each) for each in _ROUTE_CHECKS):
                if stale not in tree:
                    scratch.put(stale, None)
        if check.name == ALEMBIC and not scratch.is_migrated:
            heads = scratch.run(f"{shlex.join(check.words[:-1])} heads", self._spec.timeout, env)
            return _by_heads(check, tree, scratch, heads)
        command = programs.with_cache(check, cache).command
        if programs.is_plug_and_play(check, scratch.root) and not check.script:
            command = f"yarn exec {shlex.quote(command)}"
        return _answer(check, tree, scratch, scratch.run(command, self._spec.timeout, env))

    def _date_by_content(self, tree: Tree, root: Path) -> None:
        """mypy takes a file of the same size and second for unchanged, and base and work can be written in one."""
        for change in self._context.changes:
            if change.path.endswith((".py", ".pyi")) and (entry := tree.entry(change.path)):
                time = 10**9 + int(entry[1][:7], 16)
                os.utime(root / change.path, (time, time), follow_symlinks=False)


def _read(file: Path) -> Answer | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Answer)
    except (FileNotFoundError, msgspec.DecodeError):
        return None  # The run is then simply made again.


def _by_heads(check: Check, tree: Tree, scratch: Scratch, ran: Ran) -> Answer:
    """All that Alembic can say without a database. `alembic check` would need the user's own to be migrated."""
    heads = re.findall(r"^(\w+) \(head\)$", ran.printed, re.M)
    answer = replace(
        _answer(check, tree, scratch, ran),
        left_out="there is no throwaway database to compare the models with, so only the heads were counted",
    )
    forks = tuple(Diagnostic("", 0, "the revisions have several heads") for _ in heads[1:])
    return replace(answer, exit_code=1, diagnostics=forks) if forks else answer


def _answer(check: Check, tree: Tree, scratch: Scratch, ran: Ran) -> Answer:
    locate: Callable[[str], str | None] = partial(_located, tree=tree, root=str(scratch.root), folder=check.dir)
    lists_files = check.name == "tsc" and not check.script
    compiled = tuple(filter(None, (locate(line[:-1]) for line in _LISTED.findall(ran.printed)))) if lists_files else ()
    printed = mask(_LISTED.sub("", ran.printed) if lists_files else ran.printed, scratch.secrets())
    found = tuple(drift_in(printed) if check.kind is Kind.MIGRATIONS else diagnostics_in(printed, locate))
    trouble = ""
    if ran.stopped:
        trouble = f"is stopped at its limit on {ran.stopped}"
    elif ran.code < 0 or ran.code in (134, 137, 143):
        trouble = "is killed"
    elif ran.code and (len(found) > MAX_DIAGNOSTICS or _CUT.search(printed)):
        trouble = "prints more than can be compared"
    elif ran.refusal and not found:
        trouble = f"needs {ran.refusal.what}, which the sandbox refuses"
    telling = telling_lines(printed[-200_000:].replace(f"{scratch.root}/", "")) if ran.code else []
    return Answer(
        exit_code=ran.code,
        diagnostics=found[:MAX_DIAGNOSTICS],
        stops_early=stops_early(printed),
        excerpt=one_line(telling[0], 300) if telling else f"exit code {ran.code}",
        trouble=trouble,
        compiled=compiled,
        log=scratch.keep(printed)[0],
        seconds=round(ran.seconds, 3),
        confinement=scratch.sandbox.description,
    )


def _located(path: str, tree: Tree, root: str, folder: str) -> str | None:
    """Cargo names files from its workspace's root, which may lie above the folder."""
    if path.startswith("/"):
        return inner if (inner := posixpath.relpath(path, root)) in tree else None
    places = (joined(str(above), path) for above in (Path(folder), *Path(folder).parents))
    return next((place for place in places if place in tree), None)
