"""The `tests` check. Its suites are judged together, as one that catches a change does so for all."""

import time
from collections.abc import Collection, Mapping, Sequence

from couldfail.checks.context import CheckContext
from couldfail.checks.crashes import gap_for
from couldfail.checks.suite.broken_run import NAME_A_COMMAND
from couldfail.checks.suite.browser import BrowserCheck, is_set_aside
from couldfail.checks.suite.change_units import units_of
from couldfail.checks.suite.check import SuiteCheck, is_contradicted, out_of_budget
from couldfail.checks.suite.conclusion import evaluations
from couldfail.checks.suite.executors import executor_for
from couldfail.checks.suite.judge import SuiteJudge
from couldfail.checks.suite.ownership import is_used_by, owned_by
from couldfail.checks.suite.search import Search
from couldfail.checks.suite.suite import Suite, SuiteOutcome, not_observed
from couldfail.core.contract import as_tuple
from couldfail.core.errors import UsageError
from couldfail.core.globs import is_within
from couldfail.core.report import Evaluation
from couldfail.core.units import strongest, unverified
from couldfail.core.verdict import Gap, Reason
from couldfail.engine.sides import Sides
from couldfail.engine.suite_executor import NotAloneError
from couldfail.engine.units import ChangedUnit
from couldfail.workspace.locks import OutOfBudgetError

Units = Sequence[ChangedUnit]
_MEND_IT = "Put that right, and verify again."


def check_together(specs: Mapping[str, Suite], context: CheckContext) -> dict[str, Evaluation]:
    suites = [suite for suite in specs.values() if not suite.browser]
    commands = [command for suite in suites for command in (suite.command, suite.base_command) if command]
    sides = Sides(context.base, context.work, context.changes, commands)
    change = units_of(sides, context)
    context.units = change.for_tests
    paths = {unit.path for unit in change.for_tests}
    outcomes: dict[Suite, SuiteOutcome] = {}
    searches: dict[str, Search] = {}
    files = {s: {c.path for c in owned_by(s, suites, [c for c in sides.changes if c.path in paths])} for s in suites}

    def judged(suite: Suite, left: Units = (), search_until: float | None = None) -> SuiteOutcome | None:
        own = [unit for unit in change.for_tests if unit.path in files[suite] or unit in left]
        excused = [unit for unit in own if change.acceptance_of(unit)]
        tried = [] if excused == own and not context.is_refactor else own
        among = set(tried)
        others = [unit for unit in change.units if not (unit in among or unit.is_inert)]
        return _checked(suite, tried, others, excused, sides, context, searches, search_until)

    ordered, deadline = sorted(suites, key=lambda suite: len(suite.uses)), context.deadline
    # No suite's long run comes before the affected tests of another.
    for position, suite in enumerate(ordered if deadline.limited and ordered[1:] else ()):
        if (found := judged(suite, (), deadline.remaining * (1 - 0.5 / (len(ordered) - position)))) and is_contradicted(
            found
        ):
            outcomes[suite] = found
            break
    for suite in ordered:
        if suite not in outcomes and deadline.limited and any(map(is_contradicted, outcomes.values())):
            outcomes[suite] = not_observed(Gap(Reason.INSUFFICIENT, "not run, as another suite has failed", _MEND_IT))
        elif suite not in outcomes:
            left = [unit for unit in _unproved(outcomes.values()) if is_used_by(suite, unit.path)]
            left = left if left and _may_show_more(suite, outcomes.values(), context) else []
            outcomes[suite] = judged(suite, left) or out_of_budget()
        rest = (unit for unit in change.units if unit.path in files[suite] or unit.routine or unit in change.reviews)
        untried = {unit: change.untried(unit, "the tests did not run") for unit in rest}
        outcomes[suite].units = untried | outcomes[suite].units
    outcomes = {suite: outcomes[suite] for suite in ordered}
    for suite in specs.values():
        if suite.browser:
            earlier = {other: seen for other, seen in outcomes.items() if other.trusted and not is_set_aside(seen)}
            outcomes[suite] = BrowserCheck(suite, suite.browser, earlier, change, context).judge(_outcome)
    return evaluations(outcomes, change, context.waivers, changed=bool(context.changes))


def _unproved(outcomes: Collection[SuiteOutcome]) -> list[ChangedUnit]:
    """What would keep the work from being supported, so that the tests of a package that uses it get their turn."""
    if any(map(is_contradicted, outcomes)):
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
    return _checked(suite, units, others, excused, sides, context, {}, None) or out_of_budget()


def _checked(
    suite: Suite,
    units: Units,
    others: Units,
    excused: Units,
    sides: Sides,
    context: CheckContext,
    searches: dict[str, Search],
    search_until: float | None,
) -> SuiteOutcome | None:
    if (command := suite.command) is None:
        return not_observed(Gap(Reason.UNAVAILABLE, "no tests found", NAME_A_COMMAND))
    try:
        with executor_for(suite, context) as executor:
            started, waivers, intent = time.monotonic(), context.waivers, context.intent
            judge = SuiteJudge(
                suite, command, executor, sides, units, others, excused, waivers, intent, context.is_refactor
            )
            check = SuiteCheck(judge, context, searches)
            if (outcome := check.run(search_until=search_until)) is None:
                return None
            outcome.saw_outside_state = executor.saw_outside_state
            total, preparing = time.monotonic() - started, executor.scratch.slot.seconds_preparing
            seconds = {"total": round(total, 3), "preparing": round(preparing, 3)}
            outcome.details |= {"runs": executor.history, "seconds": seconds}
            outcome.details |= {"affected_ended": check.affected_ended} if check.affected_ended else {}
    except OutOfBudgetError:
        outcome = out_of_budget()
    except (UsageError, NotAloneError):
        raise
    except Exception as error:
        outcome = not_observed(gap_for(error, context.store_log))
    outcome.cut_short |= context.deadline.remaining <= 0 and any(
        gap.reason is Reason.INSUFFICIENT for gap in outcome.gaps
    )
    spec = suite.spec
    outcome.details |= {"command": suite.command, "dir": spec.dir, "setup": as_tuple(spec.setup), "report": spec.report}
    return outcome
