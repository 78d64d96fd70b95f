"""Step 2 for tests that fail on the work: is it the work, an old failure, the infrastructure or chance?"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from couldfail.checks.suite import rules
from couldfail.core.cases import Case, Status
from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line
from couldfail.engine.flakiness import SEARCH_RUNS, STEADY_RUNS, Sample, is_works_flake, sample_of, sampled
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.trial import Trial
from couldfail.runners.infrastructure import Missing, missing_for
from couldfail.sandbox.methods import Method
from couldfail.sandbox.refusals import Refusal, named_by
from couldfail.workspace.locks import OutOfBudgetError

_MANIFEST = re.compile(r"(^|/)(pyproject\.toml|setup\.(py|cfg)|package\.json|Pipfile|requirements[^/]*(/[^/]*)?\.txt)$")
_VARYING = re.compile(r"0x[0-9a-f]+|\b[0-9a-f-]{8,}\b|(/tmp|/var/folders)/\S+|\d+\.\d+|\d{3,}")
_OLD_TEST_FAILS = (
    "Fix the code until this test passes. If the change of behaviour is meant, the test may encode the old one: "
    "update its expectation, and say so."
)
_OLD_FAILURES_RETRIED = 3
_FIRST = Sample(failures=1)
"""The failure in the first run."""


def failure_at(rule: rules.SuiteRule, trial: Trial, case: Case, message: str) -> Finding:
    deepest = next(iter(trial.work.places(case)), None)
    line = trial.work.failing_line(case)
    if deepest and deepest.path != case.file:
        if line is None and case.line is None:
            return rule.at(deepest.path, deepest.line, message, case.id)
        message += f" (raised at {deepest.path}:{deepest.line})"
    return rule.at(case.file, line or case.line, message, case.id)


def newly_required(trial: Trial, missing: Missing) -> bool:
    """Whether the work declares this package, so that it only awaits installing."""
    name = (missing.package or "").lower().replace("_", "-")
    manifests = (change for change in trial.sides.changes if _MANIFEST.search(change.path))
    return bool(name) and any(name in change.added_text().lower().replace("_", "-") for change in manifests)


def is_outside(trial: Trial, missing: Missing, *, on_base_too: bool) -> bool:
    """A module that cannot be imported is the environment's fault only if it is a library that the project declares."""
    if missing.package is None or newly_required(trial, missing):
        return True
    tree, package = trial.sides.work, missing.package
    if any(
        re.search(rf"(^|/){re.escape(package)}(\.py$|/__init__\.py$)", path) for path in tree.paths if package in path
    ):
        return False
    manifests = tree.texts(path for path in tree.paths if path.count("/") < 3 and _MANIFEST.search(path))
    name = package.lower().replace("_", "-")
    declared = any(name in text.lower().replace("_", "-") for text in manifests.values())
    return declared or (on_base_too and not any(package in change.path for change in trial.sides.changes))


def counterpart(run: SuiteRun | None, case: Case) -> Case | None:
    """How another run saw this test. A file that did not load stands for its tests, and the other way round."""
    if run is None:
        return None
    same_suite = [other for other in (*run.cases, *run.results.unfinished) if other.suite == case.suite]
    exact = [other for other in same_suite if other.name == case.name]
    near = same_suite if case.whole_file else [other for other in same_suite if other.whole_file]
    if case.whole_file and not exact:
        return next((other for other in near if other.status is Status.PASSED), None)
    return max(exact or near, key=lambda other: other.red, default=None)


def _alike(one: Case, other: Case) -> bool:
    return _VARYING.sub("", one.message) == _VARYING.sub("", other.message)


def is_as_before(before: Case | None, case: Case) -> bool:
    return before is not None and before.red and _alike(before, case)


class FailingTests:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._red = list({case.id: case for case in trial.first.red}.values())
        self._base: SuiteRun | None = None

    def findings(self) -> list[Finding]:
        with self._trial.executor.scratch.deadline.with_grace():
            try:
                return list(self._findings())
            except OutOfBudgetError:
                if not (sure := list(self._unrepeated())):
                    raise
                return sure

    def _unrepeated(self) -> Iterator[Finding]:
        """With no time left to rule out chance, a failure that the base does not have is better told than lost."""
        trial, base = self._trial, self._base or self._trial.known_base
        for case in (case for case in self._red if case not in trial.flaky and not self._excuse(case, base)):
            if trial.is_touched(case) or ((before := counterpart(base, case)) and before.status is Status.PASSED):
                yield self._failed(case, "")

    def _findings(self) -> Iterator[Finding]:
        trial = self._trial
        for case in (case for case in trial.now.values() if case.failed_attempts and not case.red):
            yield self._flaky(case, sample_of(case))
        if not self._red:
            return
        # A service that was up when the base was last run may be down now.
        again, base = any(map(missing_for, self._red)), trial.known_base
        if again or not all(is_as_before(counterpart(base, case), case) for case in self._red):
            base = trial.on_base(selecting(self._red), again=again, repeat="all")
        if base and not base.whole and trial.scope is None and any(self._differs(base, case) for case in self._red):
            # On the base it may fail only because it ran without the tests before it.
            base = trial.on_base(None)
        self._base = base
        if base and base.setup_failed:
            # An old test may have been failing there. `about_set_up` says that this cannot be known.
            self._red = [case for case in self._red if trial.is_touched(case)]
        excuses = {case.id: finding for case in self._red if (finding := self._excuse(case, base))}
        yield from (excuses | self._flaky_among_old(excuses)).values()
        yield from self._blame([case for case in self._red if case.id not in excuses])
        if trial.first.exit_code == 0 and base and base.exit_code and base.red:
            yield rules.EXIT_RIGGED.at(
                None, None, f"`{trial.command}` exits 0 with failing tests; on the base it fails"
            )

    def _differs(self, base: SuiteRun, case: Case) -> bool:
        before = counterpart(base, case)
        if before is None or not before.red or before.whole_file or self._trial.is_touched(case) or missing_for(case):
            return False
        return not _alike(before, case)

    def _excuse(self, case: Case, base: SuiteRun | None) -> Finding | None:
        trial = self._trial
        before = counterpart(base, case)
        passed_before = before is not None and before.status is Status.PASSED
        missing = missing_for(case)
        if refusal := self._refusal_behind(case, base):
            # What only the base was refused is not why the test fails on the work.
            cause = missing if missing and not missing.package and case.id not in trial.first.refused else refusal
            return failure_at(rules.INFRASTRUCTURE, trial, case, f"needs {cause.what}")
        if missing:
            also = before is not None and missing_for(before) == missing
            if newly_required(trial, missing) or (not passed_before and is_outside(trial, missing, on_base_too=also)):
                return failure_at(rules.INFRASTRUCTURE, trial, case, f"needs {missing.what}")
        # A file that fails to load just as it did is not broken by an edit to one of its tests.
        as_before = (
            before is not None
            and before.red
            and (not trial.is_touched(case) or (case.whole_file and _alike(before, case)))
            # With no sandbox the base has another home, which may be all that makes it fail.
            and (trial.first.confinement != Method.NONE or _alike(before, case))
        )
        if as_before and not trial.executor.spec.all_green:
            return failure_at(rules.OLD_FAILURE, trial, case, f"fails on the base too: {one_line(case.message, 140)}")
        return None

    def _refusal_behind(self, case: Case, base: SuiteRun | None) -> Refusal | None:
        """One that the base passed in spite of is no excuse, unless the failure names it."""
        first = self._trial.first
        if refusal := first.refused.get(case.id):
            is_named = named_by(f"{case.message}\n{case.detail}", first.refusals)
            return refusal if is_named or refusal.likeness not in self._trial.executor.harmless else None
        # An old test that cannot be tried on the base may have been failing there.
        return base.refused.get(case.id) if base and not self._trial.is_touched(case) else None

    def _flaky_among_old(self, excuses: Mapping[str, Finding]) -> dict[str, Finding]:
        """A flaky test may happen to fail on both sides. As an old failure it would keep mutants from counting."""
        old = [case for case in self._red if case.id in excuses and excuses[case.id].rule == rules.OLD_FAILURE.id]
        if len(old) > _OLD_FAILURES_RETRIED or self._trial.first.in_browser or self._trial.scope is not None:
            return {}
        doubtful = [
            c for c in old if not c.whole_file and not ((was := counterpart(self._base, c)) and was.alike_repeats)
        ]
        # Passing every time alone is the order of tests, and no chance.
        mixed = {id: sample for id, sample in self._on_work(doubtful, STEADY_RUNS).items() if sample.mixed}
        self._trial.flaky.add((case for case in doubtful if case.id in mixed), on_old_code=True)
        return {case.id: self._flaky(case, mixed[case.id] + _FIRST) for case in doubtful if case.id in mixed}

    def _on_work(self, cases: Sequence[Case], runs: int) -> dict[str, Sample]:
        trial = self._trial
        job = SuiteJob(
            "confirming on the work",
            trial.sides.work,
            trial.command,
            None,
            trial.time_limit(),
            as_user=True,
            repeat="all",
        )
        return sampled(trial.executor, job, cases, runs)

    def _on_base(self, case: Case, runs: int) -> Sample:
        trial = self._trial
        if trial.base_command is None or trial.is_touched(case) or counterpart(self._base, case) is None:
            return Sample()
        job = SuiteJob(
            "on the base, again", trial.sides.base, trial.base_command, None, trial.patient_limit, repeat="all"
        )
        sample = sampled(trial.executor, job, [case], runs, self._base)[case.id]
        trial.flaky.add([case] if sample.mixed else [], on_old_code=True)
        return sample

    def _blame(self, blamed: list[Case]) -> Iterator[Finding]:
        trial = self._trial
        retried = [case for case in blamed if not case.whole_file]
        alone = self._on_work(retried, 1)
        # One sure failure settles the verdict, so only without one is more time spent on telling chance apart.
        is_settled = len(retried) < len(blamed) or any(trial.is_touched(c) and not alone[c.id].passes for c in retried)
        for case in sorted(blamed, key=lambda case: (case.id in alone and bool(alone[case.id].passes), case.seconds)):
            sample = alone.get(case.id, Sample())
            finding = self._failed(case, "") if is_settled and not sample.passes else self._judged(case, sample)
            is_settled |= finding.rule == rules.FAILED.id
            yield finding

    def _judged(self, case: Case, alone: Sample) -> Finding:
        trial = self._trial
        for runs in (trial.steady_runs - 1, SEARCH_RUNS):
            is_doubtful = runs < STEADY_RUNS or alone.passes or case in trial.flaky
            if is_doubtful and not alone.mixed and alone.runs < runs and not trial.is_touched(case):
                alone += self._on_work([case], runs - alone.runs)[case.id]
            if alone.passes and not alone.failures and self._passes_among_the_others(case):
                return self._flaky(case, alone + Sample(1, 1))
        if alone.passes and not alone.failures:
            # Passing alone is not chance if it fails again among the others.
            return self._excuse(case, trial.on_base(trial.scope)) or self._failed(case, "; it passes when run alone")
        if alone.mixed:
            return self._flaky(case, alone + _FIRST)
        if self._on_base(case, 1 if trial.first.in_browser else STEADY_RUNS).failures:
            alone += self._on_work([case], SEARCH_RUNS)[case.id]
            if alone.mixed:
                return self._flaky(case, alone + _FIRST)
            message = f"never passes here, and is flaky on the base: {one_line(case.message, 140)}"
            return failure_at(rules.FAILED, trial, case, message)
        return self._failed(case, "")

    def _passes_among_the_others(self, case: Case) -> bool:
        again = self._whole_again.by_id().get(case.id)
        return again is not None and again.status is Status.PASSED

    @cached_property
    def _whole_again(self) -> SuiteRun:
        trial = self._trial
        return trial.executor.run(
            SuiteJob("once more", trial.sides.work, trial.command, trial.scope, as_user=True), again=True
        )

    def _failed(self, case: Case, note: str) -> Finding:
        lead = "does not load: " if case.whole_file else ""
        finding = failure_at(rules.FAILED, self._trial, case, f"{lead}{one_line(case.message) or 'failed'}{note}")
        before = counterpart(self._base, case)
        # Only a test that passed can encode the old behaviour. One that still passes alone expects nothing wrong.
        held = before is not None and before.status is Status.PASSED and not (note or lead)
        return replace(finding, next=_OLD_TEST_FAILS) if held and not self._trial.is_touched(case) else finding

    def _flaky(self, case: Case, on_work: Sample) -> Finding:
        trial = self._trial
        message = f"is flaky: it passed {on_work.passes} of {on_work.runs} attempts, and failed the first"
        finding, known = failure_at(rules.FLAKY, trial, case, message), case in trial.flaky
        on_base = Sample() if known or on_work.failures < 2 else self._on_base(case, SEARCH_RUNS)
        trial.flaky.add([case], on_old_code=False)
        if trial.is_touched(case) or is_works_flake(on_work, on_base, known_flaky=known):
            return finding
        return replace(
            finding, level=Level.NOTICE, next=None, message=f"{message}; nothing shows that the work made it so"
        )
