"""The checks of real state, which run beside the tests and beside each other, and are never cached."""

import threading
from collections.abc import Mapping
from typing import Self

from msgspec.structs import replace

from couldfail.checks.scene import Scene
from couldfail.checks.table import observe
from couldfail.core.cases import Counts
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.common import CheckSpec
from couldfail.core.kinds.file import FileSpec
from couldfail.core.report import CheckResult, Evaluation, Level, NotRun, Report, conclude, not_made
from couldfail.core.text import one_line
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Rung, Verdict, overall, rung
from couldfail.verify.crashes import gap_for
from couldfail.verify.plan import disarmed, why_not_run
from couldfail.workspace.locks import Deadline, OutOfBudgetError
from couldfail.workspace.shown import presentable

_TO_CLEAN_UP_SECONDS = 3


class Beside:
    def __init__(
        self, specs: Mapping[str, CheckSpec], scene: Scene, secrets: list[str], *, partial: str | None
    ) -> None:
        """`partial` says why the task cannot be finished yet."""
        self._scene, self._secrets, self._partial = scene, secrets, partial
        self._specs: dict[str, CheckSpec] = {}
        self._not_run: list[NotRun] = []
        for name, spec in specs.items():
            spec = spec if scene.trusted else disarmed(spec)
            why = why_not_run(spec, scene.changes if spec.when else ()) or (_is_of_the_whole(spec) and partial)
            if why:
                self._not_run.append(NotRun(name, why))
            else:
                self._specs[name] = spec
        self._results: dict[str, CheckResult] = {}
        self._executed = False
        self._failures: list[Exception] = []
        self._ended = {name: threading.Event() for name in self._specs}
        """Waited on in place of the threads: an interrupted `join` marks a thread as ended while it still runs."""

    def __enter__(self) -> Self:
        for name, spec in self._specs.items():
            threading.Thread(target=self._run_to_the_end, args=(name, spec), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        if not all(ended.is_set() for ended in self._ended.values()):
            self._scene.deadline.expire()
            patience = Deadline(_TO_CLEAN_UP_SECONDS)
            for ended in self._ended.values():
                ended.wait(max(0.0, patience.remaining))

    def added_to(self, report: Report) -> Report:
        for ended in self._ended.values():
            # A signal that lands on another thread does not end a wait, and is handled only once this one runs.
            while not ended.wait(0.1):
                pass
        if self._failures:
            raise self._failures[0]
        own = [self._results[name] for name in self._specs]
        accepting = [check for check in own if _is_acceptance(self._specs[check.id])]
        held = self._scene.trusted and bool(accepting) and all(map(_caught, accepting))
        checks = (*(_credited(check, accepting[0]) if held else check for check in report.checks), *own)
        changed = self._scene.base.id != self._scene.work.id or any(map(self._is_produced, own))
        verdict = overall(check.verdict for check in checks if check.required)
        if verdict is Verdict.SUPPORTED and not changed and self._awaits_a_change():
            checks = tuple(_of_no_work(check) if check.kind == "diff" else check for check in checks)
            verdict = overall(check.verdict for check in checks if check.required)
        delivered = bool(own) and changed and verdict is Verdict.SUPPORTED
        reached = rung(
            verdict,
            executed=self._executed or report.rung is not Rung.NONE or delivered,
            changed=changed,
            acceptance_held=held,
        )
        not_run = (*report.not_run, *self._not_run)
        return presentable(
            replace(report, verdict=verdict, rung=reached, checks=checks, not_run=not_run), self._secrets
        )

    def _is_produced(self, check: CheckResult) -> bool:
        """An artefact that git ignores is work too, though the tree is the same."""
        spec = self._specs[check.id]
        return (
            isinstance(spec, FileSpec)
            and check.verdict is Verdict.SUPPORTED
            and spec.must_be_new(in_task=self._in_task)
        )

    @property
    def _in_task(self) -> bool:
        return self._scene.opened is not None

    def _awaits_a_change(self) -> bool:
        """A task to deploy, or to get CI green, may leave the tree as it is."""
        outside = any(spec.kind in ("http", "pr", "ci") for spec in self._specs.values())
        return self._in_task and not outside and not self._partial

    def _run_to_the_end(self, name: str, spec: CheckSpec) -> None:
        try:
            self._run(name, spec)
        except Exception as error:
            # Not even the crash could be recorded, as on a full disk.
            self._failures.append(error)
        finally:
            self._ended[name].set()

    def _run(self, name: str, spec: CheckSpec) -> None:
        scene = self._scene
        try:
            evaluation = observe(name, spec, scene)
        except OutOfBudgetError:
            evaluation = not_made(Gap(Reason.INSUFFICIENT, "the budget ran out before its end", "Give it more time."))
        except BaseException as error:
            evaluation = not_made(gap_for(error, scene.store_log))
        if spec.no_control and evaluation.observation.passed:
            evaluation = replace(evaluation, control=Control(Outcome.WAIVED, spec.no_control))
        result = conclude(name, spec.kind, replace(evaluation, repeatable=False), required=spec.required is not False)
        if scene.deadline.remaining <= 0 and result.reason is Reason.INSUFFICIENT:
            result = replace(result, evidence=result.evidence | {"cut_short": True})
        self._executed |= evaluation.executed
        self._results[name] = result
        shown = presentable(Report(verdict=result.verdict, rung=Rung.NONE, checks=(result,)), self._secrets).checks[0]
        scene.progress.result(f"{name}: {shown.verdict}: {one_line(shown.summary)}")


def _caught(check: CheckResult) -> bool:
    return check.verdict is Verdict.SUPPORTED and check.control.outcome is Outcome.CAUGHT


def _credited(suite: CheckResult, acceptance: CheckResult) -> CheckResult:
    """A green suite need not notice the change as well, where a check that was fixed beforehand does."""
    evidence = suite.evidence
    if suite.kind != "tests" or suite.reason is not Reason.BLIND or "counts" not in evidence:
        return suite
    faulted = any(finding.level is Level.BLOCK for finding in suite.findings) or any(evidence["failures"].values())
    if faulted or evidence.get("cut_short") or suite.control.outcome is not Outcome.MISSED:
        return suite
    control = Control(Outcome.NOT_NEEDED, f"the acceptance check {acceptance.id} notices the change")
    evaluation = Evaluation(
        Observation(True, str(Counts(**evidence["counts"]))),
        control,
        suite.findings,
        evidence,
        # The credit lasts only as long as that check holds.
        repeatable=False,
    )
    return conclude(suite.id, suite.kind, evaluation, required=suite.required)


def _of_no_work(diff: CheckResult) -> CheckResult:
    gap = Gap(Reason.BLIND, "nothing has changed since the task was opened", "Do the work, then verify again.")
    return conclude(diff.id, diff.kind, not_made(gap), required=True)


def _is_acceptance(spec: CheckSpec) -> bool:
    return isinstance(spec, CommandSpec) and spec.acceptance


def _is_of_the_whole(spec: CheckSpec) -> bool:
    return spec.needs_delivery or _is_acceptance(spec) or spec.kind == "file"
