"""Asks ty in a thread, and then tries in the sandbox whatever it says that is new."""

import json
import re
import shlex
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from couldfail.checks.names.diagnostics import Diagnostic, Kind, only_new, paths_on_base
from couldfail.checks.names.python.checker import Checker, import_roots, installed_folders
from couldfail.checks.names.python.decisions import Answer, Facts, is_worth_trying, rule_for
from couldfail.checks.names.python.interface import differences
from couldfail.checks.names.python.requirements import requirements_of
from couldfail.checks.names.rules import PARTLY_CHECKED
from couldfail.checks.names.scope import MAX_FILES, Scope, scope_of
from couldfail.checks.names.scratch_runs import MAX_RUN_SECONDS, Runs
from couldfail.core.contract import SuiteSpec
from couldfail.core.errors import UnavailableError
from couldfail.core.limits import past_limit
from couldfail.core.report import Finding
from couldfail.core.text import one_line, plural
from couldfail.engine.scratch import project_in
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.trees import Tree

MAX_TRIED = 200
_PROBE = Path(__file__).parent.parent / "probes" / "try_names.py"
_SUFFIXES = (".py", ".pyi")
_TO_END_SECONDS = 3


class Search:
    def __init__(self, runs: Runs) -> None:
        self._runs, self._context = runs, runs.context
        self._changes = [c for c in runs.context.changes if c.path.endswith(".py") or _was_python(c.old_path)]
        self._notices: list[Finding] = []
        self._suspects: list[Diagnostic] = []
        self._failure: Exception | None = None
        self._had_unknown_names: set[str] = set()
        self._ended = threading.Event()
        threading.Thread(target=self._in_a_thread, daemon=True).start()

    def _in_a_thread(self) -> None:
        """It parses nothing in this process: neither `ast` nor ast-grep is safe beside the main thread."""
        try:
            self._suspects = self._new_diagnostics() if self._changes else []
        except Exception as error:
            self._failure = error
        finally:
            self._ended.set()

    def close(self) -> None:
        self._ended.wait(_TO_END_SECONDS)

    @cached_property
    def _texts(self) -> dict[str, str]:
        return _python_of(self._context.work)

    @cached_property
    def _scope(self) -> Scope:
        return scope_of(self._changes, {p: text for p, text in self._texts.items() if p.endswith(".py")}, differences)

    def _new_diagnostics(self) -> list[Diagnostic]:
        context, first = self._context, self._changes[0].path
        if sum(path.endswith(_SUFFIXES) for path in context.work.paths) > MAX_FILES:
            self._notices.append(PARTLY_CHECKED.at(first, None, past_limit("the project", MAX_FILES, "Python files")))
            return []
        scope = self._scope
        if scope.left_out:
            self._notices.append(PARTLY_CHECKED.at(first, None, f"{plural(scope.left_out, 'file')} went unchecked"))
        if not scope.files:
            return []
        project = project_in(context.work, self._runs.spec_for(first).dir)
        installed = installed_folders(project, [str(path) for path in context.repository.worktrees()])
        with tempfile.TemporaryDirectory(prefix=temporary_prefix("names")) as folder:
            checker = Checker(Path(folder).resolve(), installed, context.deadline)
            roots = import_roots(context.work.listing, scope.files)
            on_work = checker.check(self._texts, scope.files, roots)
            suspects = [each for each in on_work if is_worth_trying(each, scope, self._texts)]
            if not suspects:
                return []
            old_paths = sorted(path for path in paths_on_base(suspects, self._changes) if path.endswith(".py"))
            old = _python_of(context.base) if old_paths else {}
            on_base = []
            if old_paths := [path for path in old_paths if path in old]:
                on_base = checker.check(old, old_paths, import_roots(context.base.listing, old_paths))
        self._had_unknown_names = {each.path for each in on_base if each.kind is Kind.NAME}
        new = set(only_new(on_work, on_base, self._changes))
        # What follows a file's first syntax error is guesswork.
        unparsed = {each.path: each for each in reversed(on_work) if each.kind is Kind.SYNTAX}
        return [each for each in suspects if each in new and unparsed.get(each.path, each) is each]

    def findings(self) -> Iterator[Finding]:
        while not self._ended.wait(0.1):
            self._context.deadline.check()
        if self._failure:
            raise self._failure
        yield from self._notices
        if rest := self._suspects[MAX_TRIED:]:
            yield PARTLY_CHECKED.at(rest[0].path, None, f"{plural(len(rest), 'doubtful name')} went untried")
        by_folder: dict[str, list[Diagnostic]] = {}
        for suspect in self._suspects[:MAX_TRIED]:
            by_folder.setdefault(self._runs.spec_for(suspect.path).dir, []).append(suspect)
        for suspects in by_folder.values():
            yield from self._settled(suspects, self._runs.spec_for(suspects[0].path))

    def _settled(self, suspects: Sequence[Diagnostic], spec: SuiteSpec) -> Iterator[Finding]:
        context = self._context
        installed, answers = self._tried(suspects, spec)
        facts = Facts(
            scope=self._scope,
            base_paths=context.base.listing,
            work_paths=context.work.listing,
            texts=self._texts,
            requirements=requirements_of(context.work, context.changes),
            installed=frozenset(installed),
            own_environment=bool(spec.run),
            had_unknown_names=self._had_unknown_names,
            is_ignored=self._runs.is_ignored,
        )
        told = set()
        for suspect, answer in zip(suspects, answers, strict=True):
            if (ruling := rule_for(suspect, answer, facts)) and (once := (suspect.path, suspect.name)) not in told:
                told.add(once)
                yield ruling[0].at(suspect.path, suspect.line, one_line(ruling[1], 240))

    def _tried(self, suspects: Sequence[Diagnostic], spec: SuiteSpec) -> tuple[list[str], list[Answer]]:
        """The installed distributions, and an answer for each suspect."""
        work = self._context.work
        with self._runs.holding(work, spec) as scratch:
            asked, answered = scratch.new_log(), scratch.new_log()
            questions = {
                "root": str(scratch.root),
                "roots": import_roots(work.listing, {each.path for each in suspects}),
                "settings": _django_settings(self._texts),
                "suspects": msgspec.to_builtins(suspects),
            }
            asked.write_text(json.dumps(questions))
            command = shlex.join(["python", str(_PROBE), str(asked), str(answered)])
            ran = scratch.run(command, MAX_RUN_SECONDS)
            lines = answered.read_bytes().splitlines()
        if not lines or (not ran.stopped and len(lines) != len(suspects) + 1):
            why = ran.stopped or ran.printed.strip().rpartition("\n")[2]
            raise UnavailableError(f"what ty doubts could not be tried in the project's Python: {why}")
        answers = [msgspec.json.decode(line, type=Answer) for line in lines[1:]]
        untried = [Answer("unknown", f"the limit on {ran.stopped} was met")] * (len(suspects) - len(answers))
        return json.loads(lines[0]), answers + untried


def _was_python(path: str | None) -> bool:
    return bool(path and path.endswith(".py"))


def _python_of(tree: Tree) -> dict[str, str]:
    """A stub beside its module would hide what the module has lost."""
    paths = (path for path in tree.paths if path.endswith(_SUFFIXES))
    return tree.texts(path for path in paths if not (path.endswith(".pyi") and path[:-1] in tree))


def _django_settings(texts: Mapping[str, str]) -> str | None:
    """Django's models cannot be imported without them."""
    managers = (text for path, text in texts.items() if path.rpartition("/")[2] == "manage.py")
    found = (re.search(r"""DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)""", text) for text in managers)
    return next((each[1] for each in found if each), None)
