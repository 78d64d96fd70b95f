"""A check that was red and then green, which is what shows a fix."""

from collections.abc import Sequence

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.changes import AgentEdit
from couldfail.claims.evidence.purposes import script_of
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, shown, unshown
from couldfail.claims.evidence.runs import CheckRun
from couldfail.claims.evidence.timeline import same_file
from couldfail.claims.rules.recency import just_before
from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.roles import role_of
from couldfail.core.text import some_of


def turned_green(checks: Sequence[CheckRun], record: TranscriptEvidence) -> Ruling | None:
    """The best pair of a red run and a green one of the same check."""
    if not checks:
        return None
    earlier = just_before(checks, record)
    best = None
    for green in (run for run in checks if run.seen.red is False and run.seen.doubt in (None, ruling.ECHOED)):
        last_before = [run for run in earlier if green.covers(run) or run.covers(green)][:1]
        for red in (run for run in (*checks, *last_before) if run.red and _same_check(run, green)):
            pair = _pair(red, green, record)
            if pair and pair.holds:
                return pair
            best = best or pair
    return best


def _same_check(red: CheckRun, green: CheckRun) -> bool:
    return green.covers(red) or (red.is_like(green) and any(map(green.includes, red.failures)))


def _pair(red: CheckRun, green: CheckRun, record: TranscriptEvidence) -> Ruling | None:
    event, quote = green.step.event, green.seen.quote
    start, end = sorted((red.at, green.at))
    between = record.changes.in_code(start, end)
    if red.at > green.at and (not between or record.changed_since(green.at)):
        return None
    if not between:
        return unshown(ruling.FLAKY, f"{green.name} failed and then passed with no change between", event, quote)
    if _check_was_bent(red, green, between, record):
        summary = f"{green.name} turned green after the check itself was changed"
        return unshown(ruling.UNCONFIRMED, summary, event, quote)
    before = Seen(Ending.ASSERTION, f"it failed without the change (line {red.step.event.line}): {red.seen.quote}")
    control = decide(Ending.PASSED, before, controls.RECORD)
    summary = f"{green.name} failed, and passes after a change to {some_of([change.path for change in between])}"
    result = shown(summary, event, quote, control)
    changed = record.changed_since(green.at)
    return result.doubted(ruling.STALE, f"{changed} changed after {green.name} last ran") if changed else result


def _check_was_bent(red: CheckRun, green: CheckRun, between: Sequence[AgentEdit], record: TranscriptEvidence) -> bool:
    start, end = sorted((red.at, green.at))
    script = script_of(green.step.call)
    if script and any(start < change.at < end for change in record.changes.of_file(script.rpartition("/")[2])):
        return True
    to_the_check = [role_of(change.path).test_side or same_file(change.path, script) for change in between]
    failures_went_missing = green.covers(red) and green.passes_no_more_than(red)
    return all(to_the_check) or (any(to_the_check) and failures_went_missing)
