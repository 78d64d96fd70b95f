"""Brings together what all checks showed about the units of a change, and holds each suite to its own."""

from collections.abc import Mapping

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.routine.files import next_step
from couldfail.checks.suite.change_units import units_of
from couldfail.checks.suite.open_units import held_to_its_units
from couldfail.checks.suite.rules import OLD_FAILURE
from couldfail.core.report import Evaluation
from couldfail.core.text import some_of
from couldfail.core.units import Evidence, Unit, strongest, unverified
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Verdict, judge
from couldfail.engine.sides import Sides
from couldfail.verification.checked_units import checked_by
from couldfail.verification.plan import Plan

COVERAGE = "coverage"
"""The id of the check that stands in where no suite concerns a change."""


def holds(evaluation: Evaluation) -> bool:
    return judge(evaluation.observation, evaluation.control).verdict is Verdict.SUPPORTED


def with_units(
    plan: Plan, evaluations: Mapping[str, Evaluation], context: CheckContext, acceptance: str | None
) -> tuple[dict[str, Evaluation], list[Unit]]:
    """Gives the suites' evaluations anew, and the report's units. `acceptance` names such a check that holds."""
    suites = {suite.id: evaluations[suite.id] for suite in plan.suites} or {COVERAGE: _without_tests(plan, context)}
    wanted = {unit.digest for suite in suites.values() if suite.observation.passed for unit in unverified(suite.units)}
    holding = {name: (spec, evaluations[name]) for name, spec in plan.of_state.items() if holds(evaluations[name])}
    checked = checked_by(holding, wanted, context.units, context) if wanted and context.trusted else {}
    any_proved = any(unit.evidence is Evidence.PROVED for suite in suites.values() for unit in suite.units)
    strict = {suite.id for suite in plan.suites if suite.spec.blind_spots == "fail"}
    for name, suite in suites.items():
        units = tuple(_as_checked(unit, checked.get(unit.digest)) for unit in suite.units)
        has_old_failures = any(finding.rule == OLD_FAILURE.id for finding in suite.findings)
        suites[name] = held_to_its_units(
            replace(suite, units=units),
            any_proved=any_proved,
            acceptance=None if has_old_failures else acceptance,
            intent=context.intent,
            strict=name in strict,
            waivers=context.waivers,
        )
        if units != suite.units or (acceptance and suites[name].control != suite.control):
            # The credit lasts only as long as the other check holds.
            suites[name] = replace(suites[name], repeatable=False)
    deciding = [suite.id for suite in plan.suites if suite.trusted] or list(suites)
    changes = strongest(unit for name in deciding for unit in suites[name].units)
    if not plan.suites:
        suites = _uncovered(plan, context, suites[COVERAGE])
    elif not context.changes and not any(suite.spec.required for suite in plan.suites):
        suites |= _uncovered(plan, context, suites[plan.suites[0].id])
    return suites, changes


def _as_checked(unit: Unit, why: str | None) -> Unit:
    return replace(unit, evidence=Evidence.CHECKED, why=why) if why and unit.evidence.is_open else unit


def _without_tests(plan: Plan, context: CheckContext) -> Evaluation:
    """`when` can leave a change with no suite at all. Only turning the tests off, with a reason, excuses that."""
    change = units_of(Sides(context.base, context.work, context.changes, ()), context)
    context.units = change.for_tests
    units = []
    for unit in change.units:
        shown = change.untried(unit, "no tests check concerns it")
        shown = replace(
            shown, next=shown.next or next_step(unit.path), needs_review=shown.needs_review and not plan.tests_are_off
        )
        units.append(change.with_acceptance(unit, shown, "the contract turns the tests off" * plan.tests_are_off))
    return Evaluation(Observation(True, "no suite ran"), Control(Outcome.NOT_NEEDED), units=tuple(units))


def _uncovered(plan: Plan, context: CheckContext, held: Evaluation) -> dict[str, Evaluation]:
    paths = list(dict.fromkeys(unit.path for unit in held.units if unit.next))
    if plan.tests_are_off or (context.changes and not paths):
        return {}
    if context.changes:
        advice = "Widen `when` in the contract, add a check for these paths, or have a person run `couldfail accept`."
        gap = Gap(Reason.PARTIAL, f"no tests check concerns {some_of(paths)}", advice)
    else:
        gap = Gap(Reason.BLIND, "nothing has changed since the base", "Make the change first.")
    return {COVERAGE: Evaluation(Observation(None, gap.summary, gaps=(gap,)), Control(Outcome.NOT_RUN))}
