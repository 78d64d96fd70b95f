"""Step 3: run the base's tests on the work's code, and find those that the work has something to answer for."""

import posixpath
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from couldfail.checks.suite.failing_tests import counterpart
from couldfail.core.cases import Case, Status
from couldfail.core.change import FileChange
from couldfail.core.globs import is_within
from couldfail.core.roles import Role, family_of
from couldfail.engine.flakiness import STEADY_RUNS, sampled
from couldfail.engine.related_tests import module_name
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.trial import Trial
from couldfail.runners.families import family_for
from couldfail.runners.plan import Selection

_FLAKES_LOOKED_FOR = 3


@dataclass(frozen=True)
class FailedBaseTest:
    """A test of the base that fails on the work's code, or might."""

    case: Case
    """As step 3 saw it, or as the base did where step 3 could not load it."""
    failed_on_base: bool
    seen_to_fail: bool


@dataclass(frozen=True)
class BaseTests:
    suspects: tuple[FailedBaseTest, ...] = ()
    gone_but_passing: tuple[Case, ...] = ()
    """They pass on the work's code, and the work no longer runs them."""


def run_base_tests(trial: Trial) -> BaseTests:
    select = _selection(trial)
    if trial.base_command is None or select == {}:
        return BaseTests()
    job = SuiteJob(
        "the base's tests on the work",
        trial.sides.base_tests,
        trial.base_command,
        select,
        trial.patient_limit,
        repeat="failing",
    )
    run = trial.executor.run(job)
    now = trial.now
    failing = [case for case in (*run.red, *run.results.unfinished[:1]) if not (case.id in now and now[case.id].red)]
    failing = _without_flakes(trial, job, run, failing)
    gone = [c for c in run.cases if c.status is Status.PASSED and not (c.id in now and now[c.id].executed)]
    if not failing and run.complete:
        return BaseTests((), tuple(gone))
    base = trial.on_base(selecting(failing) if run.complete else select)
    suspects = {
        case.id: FailedBaseTest(case, bool((before := counterpart(base, case)) and before.red), seen_to_fail=True)
        for case in failing
        if not case.whole_file
    }
    unloaded = {case.suite for case in failing if case.whole_file}
    seen = {case.id for case in run.cases}
    for case in base.cases if base else ():
        unseen = case.id not in seen and case.executed and (case.suite in unloaded or not run.complete or not case.file)
        if unseen and not (case.id in now and now[case.id].red):
            suspects.setdefault(case.id, FailedBaseTest(case, case.red, seen_to_fail=False))
    for case in failing:
        before = counterpart(base, case) if case.whole_file else None
        if before and before.red and not (case.id in now and now[case.id].red):
            suspects |= {
                found.id: FailedBaseTest(found, True, seen_to_fail=False) for found in _declared_in(trial, case)
            }
    return BaseTests(tuple(suspects.values()), tuple(gone))


def _without_flakes(trial: Trial, job: SuiteJob, run: SuiteRun, failing: list[Case]) -> list[Case]:
    """A test that is the same on both sides, and passed a moment ago, may have failed by chance."""
    same = [case for case in failing if case.red and case.id in trial.now and not trial.is_touched(trial.now[case.id])]
    samples = sampled(trial.executor, job, same[:_FLAKES_LOOKED_FOR], STEADY_RUNS, run)
    flakes = [case for case in same if case.id in samples and samples[case.id].mixed]
    trial.flaky.add(flakes, on_old_code=False)
    return [case for case in failing if case not in flakes]


def _declared_in(trial: Trial, broken: Case) -> Iterator[Case]:
    """A file that loads on neither side has no cases, but its tests can still be read."""
    for test in trial.base.tests(broken.file) if broken.file else ():
        yield Case(
            name=test.title,
            status=Status.ERROR,
            suite=broken.suite,
            file=test.path,
            line=test.start,
            message=broken.message,
        )


def _selection(trial: Trial) -> Selection | None:
    """None for the whole suite, and empty where the base's tests are the work's."""
    files: set[str] = set()
    is_hurried = trial.first.in_browser or (trial.scope is not None and trial.executor.scratch.deadline.limited)
    for change in trial.sides.tests:
        if not _concerns(trial, change) or (is_hurried and _only_adds_tests(trial, change)):
            continue
        if change.role is Role.TEST or _holds_tests(trial, change):
            if change.old_path:
                files |= {change.old_path, *_importers(trial, change)}
            elif family_for(change.path).tests_share_setup:
                # A new file shares its package's TestMain and init with the old ones.
                folder = posixpath.dirname(change.path)
                files |= {path for path in _test_files(trial) if posixpath.dirname(path) == folder} - {change.path}
        elif change.role is Role.HARNESS or change.old_path or _shadows(trial, change):
            return trial.scope
    return dict.fromkeys(sorted(files))


def _concerns(trial: Trial, change: FileChange) -> bool:
    """A suite can load helpers from outside its folder, but not another language's."""
    family = family_of(change.path)
    families = {family_of(path) for path in _test_files(trial)}
    if change.role is Role.TEST:
        return is_within(change.path, trial.executor.spec.dir) and (family in families or not families)
    return family in families or family in (None, "other") or not families


def _only_adds_tests(trial: Trial, change: FileChange) -> bool:
    """The old tests of such a file have just run as they were, and it is dear to run them again."""
    spans = (set(range(test.start, test.end + 1)) for test in trial.edited if test.path == change.path)
    beside = change.added.difference(*(span for span in spans if span <= change.added))
    lines = change.new.split("\n")
    is_plain = change.old_path == change.path and not (change.removed or change.unread or ".only" in change.new)
    return is_plain and not any(lines[number - 1].strip() for number in beside)


def _test_files(trial: Trial) -> set[str]:
    return {case.file for case in trial.first.cases if case.file}


def _holds_tests(trial: Trial, change: FileChange) -> bool:
    if change.role is not Role.SUPPORT:
        return False
    return change.path in _test_files(trial) or (change.deleted and bool(trial.base.tests(change.path)))


def _importers(trial: Trial, change: FileChange) -> set[str]:
    """Test files also lend each other helpers and base classes."""
    if not family_for(change.path).package_file or (not change.removed and change.path == change.old_path):
        return set()
    name = module_name(change.old_path or change.path)
    texts = trial.sides.work.texts(_test_files(trial))
    return {path for path, text in texts.items() if f"{name} import" in text or f"import {name}" in text}


def _shadows(trial: Trial, change: FileChange) -> bool:
    """A new helper only reaches old tests if it is loaded without being asked for."""
    if family_of(change.path) is None:
        return change.path.endswith((".snap", ".ambr", ".pth"))
    name = module_name(change.path)
    family = family_for(change.path)
    if posixpath.basename(change.path) == family.package_file:
        return bool(change.new.strip())
    if family.tests_share_setup or name in sys.stdlib_module_names:
        return True
    old_tests = trial.sides.base.texts(_test_files(trial))
    return any(f"import {name}" in text or f"from {name}" in text for text in old_tests.values())
