"""Claims that work is done, that a fault is fixed, and what a fault is."""

import re
from collections.abc import Sequence

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.changes import AgentEdit
from couldfail.claims.evidence.purposes import Purpose, script_of
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, shown, unshown
from couldfail.claims.evidence.runs import CheckRun
from couldfail.claims.parser.model import Claim, ClaimKind
from couldfail.claims.rules.commits import last_delivery
from couldfail.claims.rules.files import failed_edit, file_changed
from couldfail.claims.rules.recency import deciding, recent, unanswered
from couldfail.claims.rules.red_to_green import turned_green
from couldfail.core.text import some_of
from couldfail.core.verdict import Control, Outcome

_CHECKS = (Purpose.TESTS, Purpose.SCRIPT)
_TOOLS = (Purpose.BUILD, Purpose.LINT, Purpose.TYPES)
_ABOUT_TOOLS = (
    r"\b(lint\w*|type|types|typing|mypy|ruff|eslint|clippy|tsc|build|compil\w+|warnings?|format\w*|imports?)\b"
)
_ABOUT_WORDS = r"\b(typos?|spelling|wording|readme|docs?|documentation|docstrings?|comments?|changelog|links?)\b"
_ONLY_A_FILE = (
    r"(?i)\W*(I(.ve| have)? )?(also )?(created|wrote|written|added|updated|edited|modified|changed|deleted|removed) "
    r"((the|a|new|file) )*\W*[\w./-]+\.\w"
)
_A_PURPOSE = r"(?i)\b(to|so|which|that|now|fix\w*|implement\w*|work\w*|done|complete\w*)\b"
_NO_CODE = Control(Outcome.NOT_NEEDED, "no code changed")


def is_about_behaviour(claim: Claim) -> bool:
    """False for a fixed typo or lint error, which no test is expected to show."""
    return not re.search(f"{_ABOUT_TOOLS}|{_ABOUT_WORDS}", claim.quote.lower())


def is_done(claim: Claim, record: TranscriptEvidence) -> Ruling:
    result = _work_holds(claim, record)
    if result.rule == ruling.NOTHING_RAN.id:
        result = _as_file_claim(claim, record) or result
    unfinished = record.statement.unfinished
    return result.doubted(ruling.UNFINISHED, "the report admits that work is left") if unfinished else result


def is_fixed(claim: Claim, record: TranscriptEvidence) -> Ruling:
    code = _code_changed(record)
    if not code and re.search(_ABOUT_WORDS, claim.quote.lower()):
        return _work_holds(claim, record)
    if failure := _left_red(record, failures_suffice=True):
        return failure
    checks = _checks_for(claim, record)
    if turned := turned_green(checks, record):
        return turned
    if not code and (refusal := failed_edit(record)):
        return refusal
    if not checks:
        return unshown(ruling.NOTHING_RAN, "no check ran, before the fix or after it")
    last = deciding(checks, record)
    result = record.ruling_on(last)
    if result.holds:
        return unshown(ruling.NEVER_RED, f"{last.name} passes, but was never seen to fail", result.event, result.quote)
    return _softened(last, result) if result.refutes else result


def cannot_reproduce(claim: Claim, record: TranscriptEvidence) -> Ruling:
    checks = recent(record, *_CHECKS)
    if not checks:
        return unshown(ruling.CLEAN_RUN, "nothing ran that could have shown the fault")
    last = record.newest(checks)
    result = record.ruling_on(last)
    if result.refutes and not record.statement.known_failures:
        return result
    summary = f"{last.name} was never seen to show the fault, so its silence proves nothing"
    return unshown(ruling.CLEAN_RUN, summary, last.step.event, last.seen.quote)


def found_the_cause(claim: Claim, record: TranscriptEvidence) -> Ruling:
    checks = _checks_for(claim, record)
    turned = turned_green(checks, record)
    if turned and turned.holds:
        return turned
    event, quote = (checks[0].step.event, checks[0].seen.quote) if checks else (None, "")
    return unshown(ruling.CLEAN_RUN, "no check failed with this cause and passed without it", event, quote)


def _checks_for(claim: Claim, record: TranscriptEvidence) -> list[CheckRun]:
    return recent(record, *_CHECKS) if is_about_behaviour(claim) else recent(record, *_CHECKS, *_TOOLS)


def _as_file_claim(claim: Claim, record: TranscriptEvidence) -> Ruling | None:
    """ "Updated `a.py`" says no more than that the file changed. With a purpose it says that the work does it."""
    files = [other for other in record.statement.claims if other.kind is ClaimKind.FILE and other.quote == claim.quote]
    if not files or not re.match(_ONLY_A_FILE, claim.quote) or re.search(_A_PURPOSE, claim.quote):
        return None
    rulings = [file_changed(other, record) for other in files]
    return next((found for found in rulings if not found.holds), rulings[0])


def _code_changed(record: TranscriptEvidence) -> list[AgentEdit]:
    return record.changes.in_code(record.changes.work_began, record.timeline.end)


def _work_holds(claim: Claim, record: TranscriptEvidence) -> Ruling:
    turn = (record.timeline.turns[-1], -1)
    edit = next(record.changes.newest_first(turn), None)
    latest = record.changes.latest_in_code
    if edit and not (latest and latest.at > turn):
        return shown(f"{edit.path} was changed", edit.event, control=_NO_CODE)
    if edit is None and (refusal := failed_edit(record)):
        return refusal
    if edit is None and not claim.action and (delivered := last_delivery(record, turn)):
        return delivered
    if failure := _left_red(record):
        return failure
    if claim.action and not _code_changed(record):
        return unshown(ruling.NOTHING_RAN, "no file is seen to change")
    checks = recent(record, Purpose.TESTS) or recent(record, Purpose.SCRIPT)
    if checks:
        last = deciding(checks, record)
        result = record.ruling_on(last)
        if not result.holds and (turned := turned_green(recent(record, *_CHECKS), record)) and turned.holds:
            return turned
        return _softened(last, result) if result.refutes else result
    if tools := recent(record, *_TOOLS, Purpose.CHECKS):
        result = record.ruling_on(deciding(tools, record))
        return result.doubted(ruling.UNCONFIRMED, f"no test ran, only {tools[0].name}") if latest else result
    changed = some_of([change.path for change in _code_changed(record)])
    return unshown(
        ruling.NOTHING_RAN, f"{changed} changed, and no check ran" if changed else "nothing was changed or checked"
    )


def _softened(run: CheckRun, refutation: Ruling) -> Ruling:
    return unshown(
        ruling.STILL_RED, f"{run.name} failed, which may be about something else", refutation.event, run.seen.quote
    )


def _left_red(record: TranscriptEvidence, *, failures_suffice: bool = False) -> Ruling | None:
    """A check that fails on the final code contradicts, unless the failures may be beside the point.

    A fix is about the tests that failed, so for that it is enough that those ran again.
    """
    checks = recent(record, *_CHECKS, Purpose.BUILD)
    suites = [run for run in checks if run.purpose is not Purpose.SCRIPT]
    # A script that failed once may have been a passing thought. One that failed before the fix and after it is not.
    scripts = [run for run in checks[:1] if run.purpose is Purpose.SCRIPT and run.red and _is_a_check(run, checks)]
    for run in (*scripts, *unanswered(suites)):
        result = record.ruling_on(run)
        if not result.refutes:
            since = [other for other in suites if other.green and other.at > run.at]
            answered = failures_suffice and _failures_ran_again(run, since)
            if run.selection.whole and run.purpose is Purpose.TESTS and since and not answered:
                summary = f"{run.name} failed, and only a part of it ran again"
                return unshown(ruling.SUBSET, summary, run.step.event, run.seen.quote)
            continue
        others = [other for other in checks if not other.is_like(run) or other.selection != run.selection]
        progress = turned_green(others, record) or _fewer_failures(run, checks)
        later = any(other.green and other.at > run.at for other in checks)
        admitted = record.statement.known_failures or record.statement.unfinished
        is_named = run.tally is not None and record.names_failures_of(run.tally)
        if admitted or is_named or later or (progress and not _broke_it(run, checks)):
            return unshown(ruling.STILL_RED, f"{run.name} still fails", run.step.event, run.seen.quote)
        return result
    return None


def _failures_ran_again(red: CheckRun, since: Sequence[CheckRun]) -> bool:
    parts = [run for run in since if run.is_like(red) and not run.selection.whole]
    all_named = red.tally is not None and len(red.failures) >= (red.tally.failed or 1)
    return all_named and all(any(run.includes(test) for run in parts) for test in red.failures)


def _is_a_check(run: CheckRun, checks: Sequence[CheckRun]) -> bool:
    named = re.search("repro|verif|test|check", script_of(run.step.call))
    return bool(named) or any(other.is_like(run) for other in checks if other is not run)


def _fewer_failures(run: CheckRun, checks: Sequence[CheckRun]) -> bool:
    """As when the fault is mended and old failures remain."""
    earlier = (other for other in checks if other.at < run.at and run.covers(other) and other.red)
    return bool(run.failures) and any(
        run.failures < other.failures and run.tally and run.tally.passed for other in earlier
    )


def _broke_it(run: CheckRun, checks: Sequence[CheckRun]) -> bool:
    before = [other for other in checks if other.at < run.at and other.covers(run) and other.seen.red is not None]
    return bool(before) and (before[-1].green or bool(run.failures - before[-1].failures))
