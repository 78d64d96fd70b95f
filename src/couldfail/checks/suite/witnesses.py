"""What a difference between base and work means for the verdict."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from couldfail.checks.suite import rules
from couldfail.checks.suite.rules import SuiteRule
from couldfail.core.report import Finding, Witness
from couldfail.engine.replay import Replay
from couldfail.engine.units import ChangedUnit
from couldfail.runners.pinning import pinning_test
from couldfail.runners.replay import Difference

MAX_WITNESSES = 3
"""For each unit."""
_DENIAL = re.compile(r"raises \w*(Permission|Forbidden|Denied|Unauth|NotAuth|NotAllowed|Auth\w*Error)|40[13]$")


def rule_for(
    difference: Difference, *, is_told: bool, callers_vouch: bool, others: Sequence[Difference] = ()
) -> SuiteRule | None:
    """For work that is no refactor. `is_told`: a test tells one of its units from the base."""
    if difference.is_inner:
        # Its input may break a precondition that every caller keeps.
        return None if is_told or callers_vouch else rules.UNTOLD
    if difference.crashes:
        return rules.NEW_CRASH
    if not is_told:
        return rules.UNTOLD
    is_meant = any(each.is_own and _lets_in(each) for each in (difference, *others))
    return rules.NOW_ALLOWED if _lets_in(difference) and not is_meant else rules.DIFFERS


def _lets_in(difference: Difference) -> bool:
    return bool(_DENIAL.match(difference.base)) and not difference.work.startswith("raises ")


def in_words(difference: Difference) -> str:
    call, base, work, where = difference.call, difference.base, difference.work, difference.where
    match difference.aspect:
        case "printed":
            return f"{call} printed {base}, and now prints {work}"
        case "state":
            return f"{call} left {where} as {base}, and now leaves {work}"
    before = base.replace("raises ", "raised ", 1) if base.startswith("raises ") else f"gave {base}"
    now = work if work.startswith(("raises ", "does not end")) else f"gives {work}"
    return f"{call}{where} {before}, and now {now}"


def most_unlike(differences: Sequence[Difference]) -> list[Difference]:
    """The simplest of each kind first, and no call twice."""
    simplest = sorted(differences, key=lambda each: (each.is_inner, not each.crashes, each.is_own, len(each.call)))
    unique = list({each.call: each for each in reversed(simplest)}.values())[::-1]
    kinds = [(each.aspect, each.crashes, each.base[:1], each.work[:1]) for each in unique]
    ranked = sorted(range(len(unique)), key=lambda place: (unique[place].is_inner, kinds[:place].count(kinds[place])))
    return [unique[place] for place in ranked if unique[place].is_inner == unique[0].is_inner][:MAX_WITNESSES]


def witnesses(
    replay: Replay, rule_of: Callable[[Difference], SuiteRule | None]
) -> Iterator[tuple[list[ChangedUnit], SuiteRule, Finding]]:
    """Those that count against the work are confirmed first."""

    def chosen() -> Iterator[tuple[Difference, SuiteRule]]:
        groups: dict[tuple[int, SuiteRule], list[Difference]] = {}
        for each in replay.differences:
            if rule := rule_of(each):
                groups.setdefault((each.units[0], rule), []).append(each)
        return ((each, rule) for (_, rule), some in groups.items() for each in most_unlike(some))

    replay.confirm([each for each in replay.differences if rule_of(each) not in (None, rules.DIFFERS)])
    for difference, rule in chosen():
        units = replay.units_of(difference)
        yield units, rule, _finding(replay, difference, rule, units[0])


def _finding(replay: Replay, difference: Difference, rule: SuiteRule, unit: ChangedUnit) -> Finding:
    trial, source = replay.trial, ""
    case = next(iter(replay.tests_of(difference)), None)
    # Someone who meant the change wants it pinned, and anyone else the old behaviour.
    is_new = rule in (rules.UNTOLD, rules.DIFFERS)
    pin = difference.work_pin if is_new else difference.pin
    if pin and case and case.file:
        text = trial.sides.work.text(case.file) or ""
        source = pinning_test(pin, trial.first.results.format, case.file, text, case.name, unit.name)
        source = re.sub(r"as([_ ])before", r"as\1changed", source, count=1) if is_new else source
    call = difference.call + (difference.where if difference.aspect == "result" else "")
    found = rule.at(unit.path, min(unit.lines, default=unit.line), in_words(difference), difference.test)
    return replace(found, witness=Witness(call, difference.base, difference.work, source))
