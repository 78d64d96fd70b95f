"""The `tests` check. Its suites are judged together, as one that catches a change does so for all."""

import time
from collections.abc import Collection, Mapping, Sequence

from couldfail.checks.context import CheckContext
from couldfail.checks.crashes import gap_for
from couldfail.checks.suite.broken_run import NAME_A_COMMAND
from couldfail.checks.suite.browser import BrowserCheck, is_set_aside
from couldfail.checks.suite.change_units import units_of
from couldfail.checks.suite.check import SuiteCheck, out_of_budget
from couldfail.checks.suite.conclusion import evaluations
from couldfail.checks.suite.ownership import is_used_by, owned_by
from couldfail.checks.suite.rules import contradicts
from couldfail.checks.suite.suite import Suite, SuiteOutcome, not_observed
from couldfail.core.contract import as_tuple
from couldfail.core.errors import UsageError
from couldfail.core.globs import is_within
from couldfail.core.report import Evaluation
from couldfail.core.units import strongest, unverified
from couldfail.core.verdict import Gap, Reason
from couldfail.engine.sides import Sides
from couldfail.engine.suite_executor import SuiteExecutor
from couldfail.engine.suite_run import RunCache
from couldfail.engine.units import ChangedUnit
from couldfail.workspace.locks import OutOfBudgetError

Units = Sequence[ChangedUnit]


def check_together(specs: Mapping[str, Suite], context: CheckContext) -> dict[str, Evaluation]:
    suites = [suite for suite in specs.values() if not suite.browser]
    commands = [command for suite in suites for command in (suite.command, suite.base_command) if command]
    sides = Sides(context.base, context.work, context.changes, commands)
    change = units_of(sides, context)
    context.units = change.for_tests
    paths = {unit.path for unit in change.for_tests}
    outcomes: dict[Suite, SuiteOutcome] = {}
    for suite in sorted(suites, key=lambda suite: len(suite.uses)):
        files = {each.path for each in owned_by(suite, suites, [c for c in sides.changes if c.path in paths])}
        left = [unit for unit in _unproved(outcomes.values()) if is_used_by(suite, unit.path)]
        if left and not _may_show_more(suite, outcomes.values(), context):
            left = []
        own = [unit for unit in change.for_tests if unit.path in files or unit in left]
        excused = [unit for unit in own if change.acceptance_of(unit)]
        tried = [] if excused == own and not context.is_refactor else own
        among = set(tried)
        others = [unit for unit in change.units if not (unit in among or unit.is_inert)]
        outcomes[suite] = _outcome(suite, tried, others, excused, sides, context)
        rest = (unit for unit in change.units if unit.path in files or unit.routine or unit in change.reviews)
        outcomes[suite].units = {unit: change.untried(unit, "the tests did not run") for unit in rest} | outcomes[
            suite
        ].units
    for suite in specs.values():
        if suite.browser:
            earlier = {other: seen for other, seen in outcomes.items() if other.trusted and not is_set_aside(seen)}
            outcomes[suite] = BrowserCheck(suite, suite.browser, earlier, change, context).judge(_outcome)
    return evaluations(outcomes, change, context.waivers, changed=bool(context.changes))


def _unproved(outcomes: Collection[SuiteOutcome]) -> list[ChangedUnit]:
    """What would keep the work from being supported, so that the tests of a package that uses it get their turn."""
    if any(contradicts(finding) for outcome in outcomes for finding in outcome.findings):
        return []
    shown = [(unit, seen) for outcome in outcomes for unit, seen in outcome.units.items()]
    left = {seen.digest for seen in unverified(strongest(seen for _, seen in shown))}
    return [unit for unit, seen in shown if seen.digest in left]


def _may_show_more(suite: Suite, outcomes: Collection[SuiteOutcome], context: CheckContext) -> bool:
    """Where every trial needs a build, old tests are not asked for the only proof. They rarely have it."""
    return (
        not any(package.build for package in context.packages(context.work) if package.dir in suite.uses)
        or any(change.role.test_side and is_within(change.path, suite.spec.dir) for change in context.changes)
        or any(outcome.control.caught for outcome in outcomes)
    )


def _outcome(
    suite: Suite, units: Units, others: Units, excused: Units, sides: Sides, context: CheckContext
) -> SuiteOutcome:
    if suite.command is None:
        return not_observed(Gap(Reason.UNAVAILABLE, "no tests found", NAME_A_COMMAND))
    try:
        outcome = _run(suite, suite.command, units, others, excused, sides, context)
    except OutOfBudgetError:
        outcome = out_of_budget()
    except UsageError:
        raise
    except Exception as error:
        outcome = not_observed(gap_for(error, context.store_log))
    outcome.cut_short = context.deadline.remaining <= 0 and any(
        gap.reason is Reason.INSUFFICIENT for gap in outcome.gaps
    )
    spec = suite.spec
    outcome.details |= {"command": suite.command, "dir": spec.dir, "setup": as_tuple(spec.setup), "report": spec.report}
    return outcome


def _run(
    suite: Suite, command: str, units: Units, others: Units, excused: Units, sides: Sides, context: CheckContext
) -> SuiteOutcome:
    with context.scratch(suite.id, suite.spec) as scratch:
        started = time.monotonic()
        context.provide_packages(scratch, suite.family)
        deleted = [change.old_path for change in context.changes if change.old_path and change.deleted]
        executor = SuiteExecutor(
            scratch, suite.spec, RunCache(context.repository.state / "runs"), context.fresh, deleted, suite.use
        )
        outcome = SuiteCheck(
            suite,
            command,
            executor,
            sides,
            units,
            others,
            excused,
            context.waivers,
            context.intent,
            context.is_refactor,
        ).run()
        outcome.saw_outside_state = executor.saw_outside_state
        total, preparing = time.monotonic() - started, scratch.slot.seconds_preparing
        outcome.details |= {
            "runs": executor.history,
            "seconds": {"total": round(total, 3), "preparing": round(preparing, 3)},
        }
        return outcome
