"""From what the suites found to what each hands to the verdict function."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import to_builtins
from msgspec.structs import replace

from couldfail.checks.suite import rules
from couldfail.checks.suite.change_units import ChangeUnits
from couldfail.checks.suite.suite import Suite, SuiteOutcome
from couldfail.core.contract import Waiver, apply_waivers
from couldfail.core.evidence import CutShort, Failures, evidence_of
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.text import plural, some_of
from couldfail.core.units import Evidence, strongest
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason

_NO_CHANGE = Control(
    Outcome.MISSED,
    "nothing has changed since the base, so there is no work to judge",
    next="Make the change first, or name an earlier base with --base.",
)


def evaluations(
    outcomes: Mapping[Suite, SuiteOutcome], change: ChangeUnits, waivers: Sequence[Waiver], *, changed: bool
) -> dict[str, Evaluation]:
    for suite, outcome in outcomes.items():
        others = {
            other.id: seen for other, seen in outcomes.items() if other is not suite and other.trusted >= suite.trusted
        }
        _credit(outcome, others, waivers)
        if not changed and outcome.observed:
            outcome.control = _NO_CHANGE
    for suite, outcome in outcomes.items():
        exemption = suite.spec.no_control and f"the contract does not ask that tests notice it: {suite.spec.no_control}"
        outcome.units = {unit: change.with_acceptance(unit, shown, exemption) for unit, shown in outcome.units.items()}
    return {suite.id: _evaluation(suite, outcome) for suite, outcome in outcomes.items()}


def _credit(outcome: SuiteOutcome, others: Mapping[str, SuiteOutcome], waivers: Sequence[Waiver]) -> None:
    """Unit and integration suites over the same code need not each notice a change, nor each run a new test."""
    green = {
        name: other
        for name, other in others.items()
        if other.observed and not any(map(rules.contradicts, other.findings))
    }
    for unit, shown in outcome.units.items():
        outcome.units[unit] = strongest(
            [shown, *(other.units[unit] for other in green.values() if unit in other.units)]
        )[0]
    catching = [name for name, other in green.items() if other.control.caught]
    own = [shown.evidence for unit, shown in outcome.units.items() if not unit.routine]
    is_shown = not own or Evidence.PROVED in own or Evidence.SAME in own
    if catching and outcome.control.outcome is Outcome.MISSED and is_shown:
        outcome.control = Control(Outcome.NOT_NEEDED, f"the check {some_of(catching)} notices the change")
        outcome.findings = [finding for finding in outcome.findings if finding.rule != rules.SURVIVED.id]
    elsewhere = {test for other in others.values() for test in other.edited_tests_run}
    outcome.findings = [
        finding
        for finding in outcome.findings
        if finding.rule != rules.NOT_EXECUTED.id or (finding.path, finding.test) not in elsewhere
    ]
    idle = [finding for finding in outcome.findings if finding.rule == rules.NOT_EXECUTED.id and not finding.waived]
    if (
        idle
        and not (outcome.edited_tests_run or outcome.shown_by_old_test)
        and elsewhere.isdisjoint(outcome.edited_tests)
    ):
        message = f"none of the new or edited tests ran: {some_of([str(finding.test) for finding in idle])}"
        outcome.findings += apply_waivers([rules.NONE_EXECUTED.at(idle[0].path, idle[0].line, message)], waivers)


def _evaluation(suite: Suite, outcome: SuiteOutcome) -> Evaluation:
    blocking = [finding for finding in outcome.findings if finding.level is Level.BLOCK]
    tally = Counter(finding.rule for finding in outcome.findings)
    failures = Failures(
        *(tally[rule.id] for rule in (rules.FAILED, rules.OLD_FAILURE, rules.INFRASTRUCTURE, rules.FLAKY))
    )
    summary = outcome.summary + (f" ({plural(failures.old, 'old failure')})" if failures.old else "")
    if failures.flaky and not any(finding.rule == rules.FLAKY.id for finding in blocking):
        summary += f" ({plural(failures.flaky, 'flaky test')})"
    seen = outcome.seen and replace(outcome.seen, failures=failures)
    if faults := [finding for finding in blocking if rules.contradicts(finding)]:
        rule = rules.rule_of(faults[0])
        text = summary if rule is rules.FAILED else _in_brief(faults)
        observation = Observation(False, text, str(faults[0].next))
    else:
        gaps = [*outcome.gaps]
        for rule in dict.fromkeys(map(rules.rule_of, blocking)):
            found = [finding for finding in blocking if rules.rule_of(finding) is rule]
            gaps.append(Gap(rule.reason or Reason.PARTIAL, f"{summary}; {_in_brief(found)}", str(rule.next)))
        observation = Observation(True if outcome.observed else None, summary, gaps=tuple(gaps))
    by_chance = {rules.UNFINISHED.id, rules.COMMAND_FAILED.id, rules.FLAKY.id, rules.INFRASTRUCTURE.id}
    unsettled = any(gap.reason in (Reason.UNAVAILABLE, Reason.INSUFFICIENT) for gap in observation.gaps)
    unsettled |= observation.passed is not False and outcome.control.outcome is Outcome.NOT_RUN
    return Evaluation(
        observation,
        outcome.control,
        tuple(outcome.findings),
        {"failures": to_builtins(failures)} | evidence_of(seen, CutShort(outcome.cut_short)) | outcome.details,
        executed=outcome.executed,
        repeatable=not (
            unsettled
            or outcome.is_provisional
            or outcome.saw_outside_state
            or suite.spec.needed().ports
            or by_chance & tally.keys()
        ),
        units=tuple(outcome.units.values()),
    )


def _in_brief(findings: Sequence[Finding]) -> str:
    rule = rules.rule_of(findings[0])
    if rule is rules.INFRASTRUCTURE:
        needs = list(
            dict.fromkeys(finding.message.removeprefix("needs ").partition(" (raised at")[0] for finding in findings)
        )
        return f"{plural(len(findings), 'test')} could not run without {some_of(needs)}"
    if rule in (rules.UNFINISHED, rules.COMMAND_FAILED, rules.NO_BASE):
        return findings[0].message
    more = f", and {len(findings) - 1} more" if len(findings) > 1 and not findings[0].witness else ""
    return f"{rule.summary[0].lower()}{rule.summary[1:]}{more}"
