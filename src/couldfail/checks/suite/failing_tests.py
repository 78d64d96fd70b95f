"""Step 2 for tests that fail on the work: is it the work, an old failure, the infrastructure or chance?"""

import re
from collections.abc import Iterator

from couldfail.checks.suite import rules
from couldfail.controls.trial import Trial
from couldfail.core.cases import Case, Status
from couldfail.core.report import Finding
from couldfail.core.text import one_line
from couldfail.runners.bench import Job
from couldfail.runners.infrastructure import Missing, missing_for
from couldfail.runners.suite_run import SuiteRun, selecting
from couldfail.sandbox.methods import Method
from couldfail.sandbox.refusals import Refusal, named_by

_MANIFEST = re.compile(r"(^|/)(pyproject\.toml|setup\.(py|cfg)|package\.json|Pipfile|requirements[^/]*(/[^/]*)?\.txt)$")
_VARYING = re.compile(r"0x[0-9a-f]+|\b[0-9a-f-]{8,}\b|(/tmp|/var/folders)/\S+|\d+\.\d+|\d{3,}")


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


class FailingTests:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._red = list({case.id: case for case in trial.first.red}.values())

    def findings(self) -> Iterator[Finding]:
        trial = self._trial
        for case in trial.passing:
            if case.failed_attempts:
                yield self._flaky(case, 1, case.failed_attempts + 1)
        if not self._red:
            return
        # A service that was up when the base was last run may be down now.
        base = trial.on_base(selecting(self._red), again=any(map(missing_for, self._red)))
        if base and not base.whole and trial.scope is None and any(self._differs(base, case) for case in self._red):
            # On the base it may fail only because it ran without the tests before it.
            base = trial.on_base(None)
        blamed = []
        for case in self._red:
            if finding := self._excuse(case, base):
                yield finding
            else:
                blamed.append(case)
        yield from self._blame(blamed)
        if trial.first.exit_code == 0 and base and base.exit_code and base.red:
            yield rules.EXIT_RIGGED.at(
                None, None, f"`{trial.command}` exits 0 with failing tests; on the base it fails"
            )

    def _differs(self, base: SuiteRun, case: Case) -> bool:
        before = counterpart(base, case)
        if before is None or not before.red or before.whole_file or self._touched(case) or missing_for(case):
            return False
        return not _alike(before, case)

    def _touched(self, case: Case) -> bool:
        trial = self._trial
        if case.id in trial.edited_cases:
            return True
        changed = {change.path for change in trial.sides.tests}
        return case.file in changed and trial.work.definition(case) is None

    def _excuse(self, case: Case, base: SuiteRun | None) -> Finding | None:
        trial = self._trial
        before = counterpart(base, case)
        passed_before = before is not None and before.status is Status.PASSED
        if refusal := self._refusal_behind(case, base):
            return failure_at(rules.INFRASTRUCTURE, trial, case, f"needs {refusal.what}")
        if missing := missing_for(case):
            also = before is not None and missing_for(before) == missing
            if newly_required(trial, missing) or (not passed_before and is_outside(trial, missing, on_base_too=also)):
                return failure_at(rules.INFRASTRUCTURE, trial, case, f"needs {missing.what}")
        # A file that fails to load just as it did is not broken by an edit to one of its tests.
        as_before = (
            before is not None
            and before.red
            and (not self._touched(case) or (case.whole_file and _alike(before, case)))
            # With no sandbox the base has another home, which may be all that makes it fail.
            and (trial.first.confinement != Method.NONE or _alike(before, case))
        )
        if as_before and not trial.bench.spec.all_green:
            return failure_at(rules.OLD_FAILURE, trial, case, f"fails on the base too: {one_line(case.message, 140)}")
        return None

    def _refusal_behind(self, case: Case, base: SuiteRun | None) -> Refusal | None:
        """One that the base passed in spite of is no excuse, unless the failure names it."""
        first = self._trial.first
        if refusal := first.refused.get(case.id):
            is_named = named_by(f"{case.message}\n{case.detail}", first.refusals)
            return refusal if is_named or refusal.likeness not in self._trial.bench.harmless else None
        # An old test that cannot be tried on the base may have been failing there.
        return base.refused.get(case.id) if base and not self._touched(case) else None

    def _blame(self, blamed: list[Case]) -> Iterator[Finding]:
        trial = self._trial
        retried = [case for case in blamed if not case.whole_file]
        alone = {case.id for case in trial.still_passing(retried, as_user=True)} if retried else set()
        in_suite: set[str] = set()
        base = None
        if alone:
            # Passing alone is not chance if it fails again among the others.
            again = trial.bench.run(
                Job("once more", trial.sides.work, trial.command, trial.scope, as_user=True), again=True
            )
            in_suite = {case.id for case in again.cases if case.status is Status.PASSED} - {
                case.id for case in again.red
            }
            base = trial.on_base(trial.scope) if alone - in_suite else None
        for case in blamed:
            if case.id in alone and case.id in in_suite:
                yield self._flaky(case, 2, 3)
            elif case.id in alone and (old := self._excuse(case, base)):
                yield old
            else:
                note = "; it passes when run alone" if case.id in alone else ""
                lead = "does not load: " if case.whole_file else ""
                yield failure_at(rules.FAILED, trial, case, f"{lead}{one_line(case.message) or 'failed'}{note}")

    def _flaky(self, case: Case, passed: int, attempts: int) -> Finding:
        message = f"is flaky: it passed {passed} of {attempts} attempts, and failed the first"
        return failure_at(rules.FLAKY, self._trial, case, message)
