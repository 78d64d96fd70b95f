"""The `command` check: runs it on the work, then picks the control that fits."""

import os
from typing import Any

from msgspec.structs import replace

from couldfail.checks.command import acceptance, faults
from couldfail.checks.command.attempt import Attempt, Runner
from couldfail.checks.command.corruption import by_corruption
from couldfail.checks.command.restore_files import PinnedFiles
from couldfail.checks.command.search import search_of
from couldfail.checks.context import CheckContext
from couldfail.core import controls
from couldfail.core.controls import Ending, Policy, Seen, catches, decide
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.text import one_line, some_of
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.runners.infrastructure import missing_in
from couldfail.sandbox.refusals import ALLOW_IT
from couldfail.syntax.shell import calls_in
from couldfail.workspace.locks import OutOfBudgetError


def check(check_id: str, spec: CommandSpec, context: CheckContext) -> Evaluation:
    if not context.trusted:
        # These keys would hand an agent withheld variables and files.
        spec = replace(spec, env=spec.env if isinstance(spec.env, dict) else (), copy=())
    name = f"`{one_line(spec.run, 60)}`"
    fixed = PinnedFiles(spec, context) if spec.acceptance else None
    if fixed and fixed.check_files.missing:
        return _without_its_script(name, fixed.check_files.missing, context)
    with context.scratch(check_id, spec) as scratch:
        runner = Runner(spec, context, scratch)
        attempt = _on_work(runner, fixed)
        observation, control = Observation(True, f"{name} {attempt.why}"), Control(Outcome.NOT_RUN)
        if not attempt.passed:
            observation = _failure(name, attempt, runner, fixed)
        elif not spec.no_control:
            control = _control(runner, fixed)
    if observation.passed and control.outcome is Outcome.NOT_RUN and control.method:
        gap = Gap(Reason.UNAVAILABLE, f"{observation.summary}, but {control.summary}", control.next)
        observation = replace(observation, gaps=(gap,))
    findings = acceptance.edit_notices(fixed, context.work) if fixed else []
    if observation.passed is False and len(attempt.lines) > 1:
        findings += [Finding("command-output", Level.BLOCK, None, None, line) for line in attempt.lines]
    return Evaluation(observation, control, tuple(findings), _evidence(runner, attempt, fixed), executed=True)


def _without_its_script(name: str, missing: list[str], context: CheckContext) -> Evaluation:
    paths = some_of(missing)
    if all(path in context.work or os.path.exists(context.repository.root / path) for path in missing):
        summary = f"{name} is no acceptance check: {paths} was not there before the work"
        advice = (
            "Commit it on the base or hold it with `task open`. If it is the code under test, name it in `subject`."
        )
        gap = Gap(Reason.BLIND, summary, advice)
    else:
        gap = Gap(Reason.UNAVAILABLE, f"{name} cannot find {paths}", "Correct its path in the contract.")
    outcome = Outcome.MISSED if gap.reason is Reason.BLIND else Outcome.NOT_RUN
    return Evaluation(Observation(None, gap.summary, gaps=(gap,)), Control(outcome))


def _on_work(runner: Runner, fixed: PinnedFiles | None) -> Attempt:
    if fixed:
        attempt = acceptance.on_work(runner, fixed)
    else:
        runner.scratch.prepare(runner.context.work, "work", broken=False)
        attempt = runner.set_up() or runner.attempt("work")
    if attempt.passed and runner.spec.expect == "none" and (absent := _absent_places(runner)):
        return Attempt(Ending.NOT_STARTED, f"searches {some_of(absent)}, which does not exist")
    return attempt


def _absent_places(runner: Runner) -> list[str]:
    """`2>/dev/null || true` hides grep's own complaint."""
    folder = runner.scratch.root / runner.spec.dir
    return [
        place
        for call in calls_in(runner.spec.run)
        if (search := search_of(call)) and not call.fed_by
        for place in search.places
        if not set(place + call.folder) & set("$`*?[{~<") and not os.path.exists(folder / call.folder / place)
    ]


def _control(runner: Runner, fixed: PinnedFiles | None) -> Control:
    try:
        seen, policy = _on_a_broken_state(runner, fixed)
        caught = catches(seen.ending, policy)
        if caught and (doubt := runner.scratch.unsettled_doubt(lambda: bool(_on_work(runner, fixed).passed))):
            seen = Seen(Ending.REFUSED, f"on a broken state it needs {doubt.what}", ALLOW_IT)
    except OutOfBudgetError:
        return Control(
            Outcome.NOT_RUN, "the budget ran out before it was tried on a broken state", next="Give it more time."
        )
    return decide(Ending.PASSED, seen, policy)


def _on_a_broken_state(runner: Runner, fixed: PinnedFiles | None) -> tuple[Seen, Policy]:
    spec = runner.spec
    if fixed:
        return acceptance.on_base(
            runner, fixed
        ), controls.FIX_ON_BASE if runner.context.intent == "fix" else controls.FEATURE_ON_BASE
    if spec.fault:
        return faults.by_fault(runner, spec.fault), controls.FAULT
    if spec.control:
        return faults.by_known_match(runner, spec.control), controls.KNOWN_MATCH
    if spec.expect == "none":
        return faults.by_match_on_base(runner), controls.MATCH_ON_BASE
    return by_corruption(runner), controls.CORRUPTION


def _failure(name: str, attempt: Attempt, runner: Runner, fixed: PinnedFiles | None) -> Observation:
    """Trouble that the base shares is the machine's, not the work's."""
    in_setup = attempt.in_setup
    summary = f"{name}: {attempt.why}" if in_setup else f"{name} {attempt.why}"
    if attempt.refused:
        return Observation(None, summary, ALLOW_IT)
    if attempt.ended_by:
        advice = f"Return to the caller at {attempt.ended_by}, so that the check runs to its end."
        return Observation(None, summary, gaps=(Gap(Reason.PARTIAL, summary, advice),))
    needed = None if fixed or attempt.missing else missing_in(attempt.output[-20_000:])
    if fixed and acceptance.lacks_only_the_feature(attempt, fixed):
        return Observation(False, summary, f"Make {attempt.missing}.")
    if attempt.missing or attempt.timed_out or in_setup or needed:
        base = acceptance.attempt_on(runner.context.base, "base", runner, fixed) if fixed else faults.on_base(runner)
        if attempt.timed_out and base.timed_out:
            return Observation(None, f"{summary}, nor on the base", "Raise its `timeout`, or repair what it waits for.")
        if attempt.missing and base.missing == attempt.missing:
            return Observation(None, summary, f"Install {attempt.missing}, or correct the command.")
        if in_setup and base.in_setup and base.missing != runner.spec.dir:
            return Observation(None, f"{summary}, as on the base", "Repair its `setup`.")
        if needed and missing_in(base.output[-20_000:]) == needed:
            return Observation(None, f"{name} needs {needed.what}, on the base too", "Provide that, then try again.")
        if runner.spec.expect == "none" and not attempt.timed_out and not in_setup:
            return Observation(None, summary, "Repair the search.")
    elif attempt.passed is None:
        return Observation(None, summary, "Repair that, then try again.")
    return Observation(False, summary, _advice(runner, fixed))


def _advice(runner: Runner, fixed: PinnedFiles | None) -> str:
    if not fixed:
        return "Remove what it finds." if runner.spec.expect == "none" else "Fix what it reports."
    doubtful = sorted(fixed.check_files.guessed & fixed.edits_in(runner.context.work).keys())
    hint = f" If {some_of(doubtful)} is the code under test, the contract must say so in `subject`." if doubtful else ""
    return f"Change the code until it passes; edits to the check's own files do not count.{hint}"


def _evidence(runner: Runner, attempt: Attempt, fixed: PinnedFiles | None) -> dict[str, Any]:
    evidence: dict[str, Any] = {"command": runner.spec.run, "runs": runner.runs}
    if attempt.lines:
        evidence["output"] = list(attempt.lines)
    if fixed:
        evidence["acceptance"] = {
            "files": sorted(fixed.paths, key=lambda path: path not in fixed.check_files.named)[:50],
            "subjects": sorted(fixed.check_files.subjects),
            "not_held": fixed.unheld[:50],
        }
    return evidence
