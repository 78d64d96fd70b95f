"""Claims that a pull request is open, or that CI is green."""

import re
from collections.abc import Iterator

from msgspec import Struct

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, refuted, shown, unshown
from couldfail.claims.evidence.suite_outcomes import may_drop_failures
from couldfail.claims.evidence.timeline import CommandCall, line_with
from couldfail.claims.parser.model import Claim
from couldfail.claims.rules.commits import pushed_since
from couldfail.core.text import one_line
from couldfail.transcripts.events import CallState, Command, ToolCall

_CLIENTS = frozenset({"gh", "glab"})
_PR_ADDRESS = r"https?://[^\s\"']{1,300}/(?:pull|pulls|merge_requests)/(\d+)"
_ASKS_CI = (("pr", "checks"), ("run", "watch"), ("run", "view"), ("run", "list"), ("ci", "status"))
_CI_RED = (
    r"^(X |.*\t(fail|failure|cancelled|timed_out)(\t|$)|Some checks were not successful|.*completed with '(?!success))"
    r"|\"(conclusion|state|bucket)\": ?\"(?i:fail|failure|cancelled|timed_out)\""
)
_CI_WAITING = r"^(\* |.*\b(pending|queued|in_progress)\b|no checks reported).*"
_CI_GREEN = (
    r"^(✓ |.*\t(pass|success)(\t|$)|All checks were successful|.*completed with 'success')"
    r"|\"(conclusion|state|bucket)\": ?\"(?i:pass|success)\""
)


class _Attempt(Struct, frozen=True):
    event: Command | ToolCall
    output: str
    failed: bool


def pr_is_open(claim: Claim, record: TranscriptEvidence) -> Ruling:
    attempts = list(_attempts(record))
    if claim.number is not None and (listed := _by_number(claim.number, attempts, record)):
        return listed
    if not attempts:
        return unshown(ruling.NOTHING_RAN, "nothing opened a pull request")
    last = attempts[0]
    address = line_with(_PR_ADDRESS, last.output)
    if address and claim.number is not None:
        summary = f"the report says pull request {claim.number}, and the forge gave another"
        return refuted("wrong-number", summary, "Report the address that the forge gave.", last.event, address)
    if address:
        return shown("a pull request was opened", last.event, address)
    if last.failed:
        next_step = "Open it, or say that it is not open."
        return refuted("red-run", "opening the pull request failed", next_step, last.event, one_line(last.output))
    return unshown(ruling.UNCONFIRMED, "no pull request's address was printed", last.event)


def ci_is_green(claim: Claim, record: TranscriptEvidence) -> Ruling:
    last = next(filter(_asks_ci, record.timeline.steps_back(_CLIENTS)), None)
    if last is None:
        return unshown(ruling.NOTHING_RAN, "CI was never asked")
    result = _ci_answer(last, record.timeline.printed(last.at[0]))
    stale = pushed_since(last.at, record)
    return result.doubted(ruling.STALE, "more was pushed after CI was last asked") if stale else result


def _asks_ci(step: CommandCall) -> bool:
    return step.call.words[1:3] in _ASKS_CI or "statusCheckRollup" in step.text or "check-runs" in step.text


def _ci_answer(step: CommandCall, output: str) -> Ruling:
    event, lists_runs = step.event, step.call.words[2:3] == ("list",)
    if lists_runs:
        output = output.strip().partition("\n")[0]
    elif step.call.words[2:3] == ("watch",):
        output = output.rpartition("Refreshing run status")[2]
    if red := line_with(_CI_RED, output):
        return refuted("red-run", "CI failed", "Fix what fails, or say that it fails.", event, red)
    waiting = line_with(_CI_WAITING, output.replace("0 pending", ""))
    if event.state is not CallState.FINISHED or (waiting and step.exit_code != 0):
        return unshown(ruling.LEFT_RUNNING, "CI had not ended", event, waiting)
    if not (green := line_with(_CI_GREEN, output)):
        return unshown(ruling.UNCONFIRMED, "the answer shows no passed check", event, one_line(output))
    filters = (words for words in step.call.filters if words[0] != "jq")
    if not lists_runs and any(may_drop_failures(words, output) for words in filters):
        return unshown(ruling.CUT_OFF, "only a part of CI's answer shows", event, green)
    return shown("CI passed", event, green)


def _by_number(number: int, attempts: list[_Attempt], record: TranscriptEvidence) -> Ruling | None:
    for attempt in attempts:
        if str(number) in re.findall(_PR_ADDRESS, attempt.output):
            return shown(f"pull request {number} was opened", attempt.event, line_with(_PR_ADDRESS, attempt.output))
    listing = rf"(/pull/|/merge_requests/|^#?|\"number\": ?){number}\b"
    for step in record.timeline.steps_back(_CLIENTS):
        asks = step.call.words[1:2] in (("pr",), ("mr",), ("api",))
        if asks and (line := line_with(listing, record.timeline.printed(step.at[0]))):
            return shown(f"the forge lists pull request {number}", step.event, line)
    return None


def _attempts(record: TranscriptEvidence) -> Iterator[_Attempt]:
    """To open a pull request, newest first."""
    timeline = record.timeline
    for index in range(len(timeline.events) - 1, -1, -1):
        event = timeline.events[index]
        if type(event) is ToolCall and re.search("(?i)create_?(pull|merge)_?request|create_pr", event.name):
            yield _Attempt(event, event.output, event.failed)
        elif type(event) is Command and ("create" in event.script or "/pulls" in event.script):
            for step in filter(_opens_one, timeline.steps(index)):
                failed = step.exit_code or re.search("(?i)failed|error|gh auth login", event.output)
                yield _Attempt(event, timeline.printed(index), bool(failed))


def _opens_one(step: CommandCall) -> bool:
    if step.call.words[:3] in (("gh", "pr", "create"), ("glab", "mr", "create")):
        return "--dry-run" not in step.call.words
    posts = re.search("POST| -[fFd] ", step.text) is not None
    return posts and step.call.program in ("gh", "curl") and "/pulls" in step.text
