"""What the units that are still open do to a suite's verdict."""

from collections.abc import Iterator, Sequence

from msgspec import convert
from msgspec.structs import replace

from couldfail.checks.suite import rules
from couldfail.checks.suite.control import NO_BEHAVIOUR
from couldfail.checks.suite.unit_evidence import ADD_A_TEST
from couldfail.core.contract import Waiver, apply_waivers
from couldfail.core.evidence import CutShort
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.text import plural
from couldfail.core.units import WHOLE_FILE, Evidence, Unit, line_ranges, unverified
from couldfail.core.verdict import Control, Gap, Outcome, Reason
from couldfail.core.witnesses import PIN_IT

_OR_ACCEPT = "Or a person can check it by hand, and run `couldfail accept`."
_WANTING = (Outcome.MISSED, Outcome.NOT_RUN)


def held_to_its_units(
    suite: Evaluation,
    *,
    any_proved: bool,
    acceptance: str | None = None,
    intent: str | None = None,
    strict: bool = False,
    waivers: Sequence[Waiver] = (),
) -> Evaluation:
    """`any_proved` is about the whole change. `acceptance` names an acceptance check that holds and caught the base.

    With `strict`, no unit may have only run.
    """
    units, observation, control = suite.units, suite.observation, suite.control
    if not observation.passed or convert(suite.evidence, CutShort).cut_short:
        return replace(suite, units=tuple(replace(unit, next="") for unit in units))
    left = unverified(units, vouched=acceptance is not None)
    if strict:
        asked = [unit for unit in units if unit.evidence.is_open]
        findings = apply_waivers((_finding(rules.UNSEEN, unit) for unit in asked), waivers)
        left = [unit for unit, finding in zip(asked, findings, strict=True) if unit in left or not finding.waived]
    else:
        findings = apply_waivers((_finding(rules.BLIND_SPOT, unit) for unit in left), waivers)
    findings += apply_waivers(_lines_not_run(units), waivers)
    is_undecided = control.outcome is Outcome.NOT_RUN or any(g.reason is Reason.INSUFFICIENT for g in observation.gaps)
    if not left and (control.outcome in _WANTING or control == NO_BEHAVIOUR):
        control = _lifted(control, units, acceptance, intent)
    elif left and control.outcome is Outcome.MISSED and left[0].evidence is Evidence.RAN:
        is_for_tests = control.method and left[0].unit != WHOLE_FILE
        control = replace(control, next=f"{control.next if is_for_tests else left[0].next} {_OR_ACCEPT}")
        if left[0].differs_at:
            summary = f"`{left[0].unit}` behaves differently now, and {control.summary}"
            control = replace(control, summary=summary, next=control.next.replace(ADD_A_TEST, PIN_IT))
    elif left and (not is_undecided or any(unit.needs_review for unit in left)):
        more = f" (and {plural(len(left) - 1, 'more change')})" if left[1:] else ""
        summary = f"{observation.summary}, but {left[0].label}{more} is left to check: {left[0].why}"
        reason = Reason.PARTIAL if any_proved and not strict else Reason.BLIND
        observation = replace(
            observation, gaps=(*observation.gaps, Gap(reason, summary, f"{left[0].next} {_OR_ACCEPT}"))
        )
    wanting, untold = set(left), {(unit.path, unit.differs_at) for unit in left}
    earlier = (
        replace(each, level=Level.BLOCK, next=PIN_IT)
        if each.witness and not (each.waived or each.next) and (each.path, each.line) in untold
        else each
        for each in suite.findings
    )
    return replace(
        suite,
        observation=observation,
        control=control,
        findings=(*earlier, *(each for each in findings if not _is_witnessed(each, left))),
        units=tuple(unit if unit in wanting else replace(unit, next="") for unit in units),
    )


def _lifted(control: Control, units: Sequence[Unit], acceptance: str | None, intent: str | None) -> Control:
    """A green suite need not notice the change as well, where a person or another check answers for it."""
    if acceptance and control.outcome is Outcome.MISSED:
        return Control(Outcome.NOT_NEEDED, f"the acceptance check {acceptance} notices the change")
    if accepted := next((unit for unit in units if unit.evidence is Evidence.ACCEPTED), None):
        return Control(Outcome.WAIVED, accepted.why)
    checked = next((unit for unit in units if unit.evidence is Evidence.CHECKED), None)
    return Control(Outcome.NOT_NEEDED, checked.why) if checked and intent != "fix" else control


def _is_witnessed(finding: Finding, units: Sequence[Unit]) -> bool:
    """A witness says more than that nothing was seen."""
    place = finding.path, finding.line
    return finding.rule == rules.BLIND_SPOT.id and any(u.differs_at and (u.path, u.line) == place for u in units)


def _finding(rule: rules.SuiteRule, unit: Unit) -> Finding:
    return rule.at(unit.path, unit.line, unit.why if unit.label == unit.path else f"{unit.unit}: {unit.why}")


def _lines_not_run(units: Sequence[Unit]) -> Iterator[Finding]:
    for unit in units:
        if (lines := unit.lines_not_run) and unit.evidence is not Evidence.UNSEEN:
            message = f"no test runs {'lines' if lines[1:] else 'line'} {line_ranges(lines)} of {unit.unit}"
            yield rules.NOT_RUN.at(unit.path, lines[0], message)
