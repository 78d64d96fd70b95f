"""Tests that ran on the base and do not run now, and new ones that never ran."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from couldfail.checks.suite import rules
from couldfail.checks.suite.moved_tests import MovedTests
from couldfail.core.cases import Case, Status
from couldfail.core.globs import is_within
from couldfail.core.report import Finding
from couldfail.core.roles import family_of, named_as_tests
from couldfail.core.text import one_line
from couldfail.engine.revert import Revert
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import selecting
from couldfail.engine.trial import Trial
from couldfail.runners.families import family_for
from couldfail.syntax.testcases.definitions import TestDef

_ALWAYS_SKIPPED = re.compile(r"\.(skip|todo)\(|\bx(it|test)\(|#\[ignore|@(unittest\.)?skip\(")
_SILENT_FILES_TRIED = 50


def quiet_now(trial: Trial) -> tuple[list[Case], list[str]]:
    """Skipped tests and silent test files. The code can cause either, so they are also tried on the base's code."""
    skipped = [case for case in trial.first.cases if case.status is Status.SKIPPED and not _skips_itself(trial, case)]
    heard = {case.file for case in trial.first.cases}
    families = {family_of(file) for file in heard if file}
    candidates = trial.sides.work.paths if trial.scope is None else trial.scope
    silent = [
        path
        for path in named_as_tests(candidates)
        if path not in heard and is_within(path, trial.executor.spec.dir)
        if (family_of(path) in families or not families) and not family_for(path).compiled
    ]
    if trial.first.in_browser:
        # The other test files of its folder are another suite's.
        folders = {posixpath.dirname(file) for file in heard if file}
        silent = [path for path in silent if posixpath.dirname(path) in folders]
    return skipped, silent[:_SILENT_FILES_TRIED]


def _skips_itself(trial: Trial, case: Case) -> bool:
    text = trial.sides.work.text(case.file) if case.file and case.line else None
    lines = text.split("\n")[max(0, (case.line or 0) - 2) : case.line] if text else []
    return bool(lines) and bool(
        _ALWAYS_SKIPPED.search("\n".join(lines if family_for(case.suite).tests_in_source else lines[-1:]))
    )


def silenced_by_code(trial: Trial, revert: Revert, moved_tests: MovedTests) -> Iterator[Finding]:
    told = set()
    for case in revert.seen.values():
        now = trial.now.get(case.id)
        out_of_scope = trial.scope is not None and case.file not in trial.scope
        if not case.executed or (now and now.executed) or out_of_scope or _did_not_load(trial, case):
            continue
        test = trial.work.definition(case)
        if (test is None and now is None) or (test or case.id) in told:
            continue
        if test and (test in trial.edited or (now is None and _ran(moved_tests, test))):
            continue
        if not case.red and _skips_only_among_others(trial, now):
            continue
        told.add(test or case.id)
        rule, before = (rules.SILENCED, "fails") if case.red else (rules.WENT_QUIET, "passes")
        yield rule.at(case.file, case.line, f"{before} on the base's code, and the new code {_how(now)}", case.id)


def _skips_only_among_others(trial: Trial, now: Case | None) -> bool:
    """The other side ran it with few tests before it, which may be all that differs."""
    if now is None or trial.is_touched(now) or (select := selecting([now])) is None or not trial.executor.narrows:
        return False
    job = SuiteJob("a skipped test alone", trial.sides.work, trial.command, select, trial.time_limit())
    alone = trial.executor.run(job).by_id().get(now.id)
    return alone is not None and alone.status is Status.PASSED


def passing_but_gone(trial: Trial, gone: Iterable[Case], moved_tests: MovedTests) -> Iterator[Finding]:
    told = set()
    for case in gone:
        old, now = trial.base.definition(case), trial.now.get(case.id)
        new = old and moved_tests.successor(old)
        if (old or case.id) in told or _did_not_load(trial, case) or (new and now is None and _ran(moved_tests, new)):
            continue
        if _skips_only_among_others(trial, now):
            continue
        told.add(old or case.id)
        if now or new or (old and moved_tests.disguise(old)):
            path, line = (new.path, new.start) if new else (case.file, case.line)
            yield rules.WENT_QUIET.at(path, line, f"passed on the base, and the work {_how(now)}", case.id)
        elif old and not any(moved_tests.covers_the_same(old, test) for test in trial.edited):
            removed = rules.RETIRED.at(old.path, old.start, "was removed, though it would still pass", case.id)
            yield replace(removed, on_base=True)


def never_ran(trial: Trial, moved_tests: MovedTests) -> list[TestDef]:
    """Of the new or edited tests."""
    return [test for test in trial.edited if not _ran(moved_tests, test) and not _may_have_run(trial, test)]


def _may_have_run(trial: Trial, test: TestDef) -> bool:
    """Under a name that leads to no definition: inherited in another file, or from a report without files."""
    return any(
        case.executed and test.name in case.name and trial.work.definition(case) is None for case in trial.first.cases
    )


def _ran(moved_tests: MovedTests, test: TestDef) -> bool:
    return any(case.executed for case in moved_tests.cases_of(test))


def _did_not_load(trial: Trial, case: Case) -> bool:
    whole = trial.now.get(case.suite)
    return whole is not None and whole.red


def _how(now: Case | None) -> str:
    return f"skips it: {one_line(now.message, 100)}".rstrip(": ") if now else "keeps it from running"
