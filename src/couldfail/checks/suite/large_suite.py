"""Under a budget, looks through a suite too large to run for a test that the work breaks, the likeliest first."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from couldfail.checks.suite.failing_tests import counterpart
from couldfail.core.text import plural, some_of
from couldfail.engine.scratch import Scratch
from couldfail.engine.suite_executor import SuiteExecutor, SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.runners.plan import LARGE_SUITE_FILES, Selection
from couldfail.workspace.state import digest

MAX_SEARCHED_FILES = 64
_FIRST_BATCH = 3
_SHARE = 0.7
"""Of the budget. The rest is for confirming a failure, or for the controls."""
_FAILURES_JUDGED = 20
_FILES_JUDGED = 3
_SECONDS_A_FILE = 0.25
"""The guess for a suite that has never been started."""


def _note(scratch: Scratch) -> Path:
    return scratch.slot.cache / f"seconds-{digest(scratch.check_id)[:16]}"


def note_seconds(scratch: Scratch, whole: SuiteRun | None) -> None:
    """None as the whole suite starts, since the budget may never let it end."""
    _note(scratch).write_text(str(whole.seconds if whole else math.inf))


def is_too_large(scratch: Scratch, files: int) -> bool:
    """Where the whole suite fits into the budget, a search would only add to the wait."""
    if files <= LARGE_SUITE_FILES:
        return False
    try:
        return 2 * float(_note(scratch).read_text()) > scratch.deadline.remaining
    except (FileNotFoundError, ValueError):
        return files * _SECONDS_A_FILE > scratch.deadline.remaining


def scope_in(
    executor: SuiteExecutor,
    work: SuiteJob,
    base: SuiteJob | None,
    edited: Sequence[str],
    ranked: Sequence[str],
    done: set[str],
) -> Selection:
    """The tests that fail and do not on the base. Without any, the edited files and a few that reach the change.

    `done` gets the files that have run to their end.
    """
    deadline = executor.scratch.deadline
    reserve = deadline.remaining * (1 - _SHARE)
    waiting = [path for path in ranked if path not in edited][:MAX_SEARCHED_FILES]
    runs: list[SuiteRun] = []
    size, batch = _FIRST_BATCH, list(edited)
    while (waiting or batch) and (left := deadline.remaining - reserve) > 1:
        batch, waiting, size = [*batch, *waiting[:size]], waiting[size:], size * 3
        # One slow file must not use up the time of those after it.
        limit = math.ceil(left * 2 / 3 if waiting else left)
        runs.append(run := executor.run(replace(work, select=dict.fromkeys(batch), timeout=limit, may_be_cut=True)))
        done.update(batch if run.complete else {case.file for case in run.cases if case.file} - _cut_in(run))
        if (red := run.red[:_FAILURES_JUDGED]) and (failing := selecting(red)):
            before = executor.run(replace(base, select=failing, repeat="all")) if base else None
            if any(not ((old := counterpart(before, case)) and old.red) for case in red):
                return failing
        heard = {case.file for case in (*run.cases, *run.results.unfinished)}
        batch = [path for path in batch if path not in heard] if run.timed_out and heard else []
    return dict.fromkeys([*edited, *(_quickest_reaching(runs) or ranked[:1])])


def what_remains(files: Sequence[str], done: Collection[str]) -> str:
    """For the end of a sentence. `files` are all of the suite's, the likeliest to notice the change first."""
    left = [path for path in files if path not in done]
    if not left:
        return ""
    return f"; still to run: {some_of(left)} ({len(left)} of {plural(len(files), 'test file')})"


def _cut_in(run: SuiteRun) -> set[str]:
    return {case.file for case in (*run.results.unfinished, *run.cases[-1:]) if case.file and not run.complete}


def _quickest_reaching(runs: Sequence[SuiteRun]) -> list[str]:
    seconds: Counter[str] = Counter()
    reaching = set()
    for run in runs:
        who = {each for file in run.reach.values() for some in (*file.lines.values(), file.readers) for each in some}
        cut = _cut_in(run)
        for case in run.cases:
            if case.file and case.file not in cut:
                seconds[case.file] += round(case.seconds * 1000)
                reaching |= {case.file} if {case.id, case.file} & who else set()
    return sorted(reaching, key=lambda file: (seconds[file], file))[:_FILES_JUDGED] or list(seconds)[:1]
