"""A claim's numbers against a runner's."""

from collections.abc import Sequence

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, refuted, unshown
from couldfail.claims.evidence.runs import CheckRun
from couldfail.claims.parser.model import Claim, Scope
from couldfail.results.console.model import PrintedRun

NEXT = "Report the numbers that the run printed."


def admits_failures(claim: Claim) -> bool:
    return bool(claim.failed) or (claim.total or 0) > (claim.passed or 0) > 0


def states_failures(claim: Claim, tally: PrintedRun | None) -> bool:
    """As "8 of 10 pass" does."""
    failed = claim.failed or (claim.total or 0) - (claim.passed or 0)
    return failed > 0 and claim.passed is not None and tally is not None and agrees(claim, tally)


def agrees(claim: Claim, tally: PrintedRun) -> bool:
    if claim.unit:
        return claim.passed in (tally.groups, tally.passed, *tally.other_counts)
    if claim.passed != tally.passed:
        return claim.passed in tally.other_counts and claim.total in (None, claim.passed) and not claim.failed
    ran = (tally.passed or 0) + (tally.failed or 0)
    return (
        claim.total in (None, ran, ran + tally.skipped, ran + tally.skipped + tally.deselected)
        and claim.failed in (None, tally.failed or 0)
        and claim.skipped in (None, tally.skipped, tally.skipped + tally.deselected)
    )


def held_to(claim: Claim, runs: Sequence[CheckRun], record: TranscriptEvidence, otherwise: Ruling) -> Ruling:
    """`otherwise` is the ruling on the first run, for when the numbers are right."""
    last, tally = runs[0], runs[0].tally
    if claim.passed is None or (tally and agrees(claim, tally)):
        return otherwise
    counted = [(run, run.tally) for run in _newest_of_each(runs) if run.green and run.tally]
    for run, earlier in counted:
        if agrees(claim, earlier):
            return record.ruling_on(run)
    total = 0
    for run, earlier in counted:
        total += earlier.passed or 0
        if total == claim.passed and claim.total in (None, total):
            return record.ruling_on(run)
    if tally is None or (tally.groups if claim.unit else tally.passed) is None:
        return unshown(ruling.UNCONFIRMED, f"{last.name} printed no such count", last.step.event, last.seen.quote)
    passed = (tally.groups if claim.unit else tally.passed) or 0
    a_part = claim.scope is Scope.SOME and not claim.command and claim.total in (None, claim.passed)
    if a_part and claim.passed < passed:
        return otherwise
    if claim.passed == passed + tally.skipped and f"Ran {claim.passed} test" in last.step.event.output:
        summary = f"{tally.skipped} of the {claim.passed} were skipped"
        return unshown(ruling.UNCONFIRMED, summary, last.step.event, tally.quote)
    if last.step.call.filters and tally.runner.partition(" ")[0] in ("go", "cargo") and claim.passed > passed:
        return unshown(ruling.CUT_OFF, f"{last.name} shows only a part of its count", last.step.event, tally.quote)
    summary = f"the report says {in_words(claim)}, and {last.name} gave {_printed(claim, tally)}"
    return refuted("wrong-number", summary, NEXT, last.step.event, tally.quote)


def _newest_of_each(runs: Sequence[CheckRun]) -> list[CheckRun]:
    found: list[CheckRun] = []
    for run in runs:
        if not any(later.selection == run.selection and later.is_like(run) for later in found):
            found.append(run)
    return found


def in_words(claim: Claim) -> str:
    total = f" of {claim.total}" if claim.total not in (None, claim.passed) else ""
    return listed(f"{claim.passed}{total}{f' {claim.unit}s' if claim.unit else ''}", claim.failed, claim.skipped)


def _printed(claim: Claim, tally: PrintedRun) -> str:
    return f"{tally.groups} passed" if claim.unit else listed(str(tally.passed), tally.failed, tally.skipped)


def listed(passed: str, failed: int | None, skipped: int | None) -> str:
    rest = (f"{number} {word}" for number, word in ((failed, "failed"), (skipped, "skipped")) if number)
    return ", ".join([f"{passed} passed", *rest])
