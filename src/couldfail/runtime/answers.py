"""What a check's answer amounts to. Anything that is not plainly a yes or a no is neither."""

import dis
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from types import FunctionType

from msgspec import Struct

from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.report import Report
from couldfail.core.text import word_set
from couldfail.core.verdict import Gap, Observation, Reason, Verdict
from couldfail.runtime.check_calls import Raised, TimedOut
from couldfail.runtime.plain import described, line, shown
from couldfail.runtime.substance import SUCCESS_WORDS, is_empty

_UNREAD = (BaseException, Iterator, AsyncIterator, Awaitable)
"""Such as a cursor from which nothing was fetched."""
_ECHOING_NAMES = word_set("Found bool get lower strip ok success succeeded")
_ECHOING_KEYS = SUCCESS_WORDS | word_set("status state result error")


class StateReading(Struct, frozen=True):
    """What one look at the state showed."""

    observation: Observation
    path: str | None = None
    sha256: str | None = None


PASSED = StateReading(Observation(True, "the check passed"))


def seen(passed: bool | None, summary: str, path: str | None = None, sha256: str | None = None) -> StateReading:
    return StateReading(Observation(passed, line(summary)), path, sha256)


def doubted(reason: Reason, summary: str, path: str | None = None, sha256: str | None = None) -> StateReading:
    summary = line(summary)
    return StateReading(Observation(None, summary, gaps=(Gap(reason, summary, ""),)), path, sha256)


def sighting_of(answer: object) -> StateReading:
    if type(answer).__module__ == "numpy" and type(answer).__name__ in ("bool", "bool_"):
        answer = bool(answer)
    match answer:
        case True | Verdict.SUPPORTED if isinstance(answer, bool | Verdict):
            return PASSED
        case False | Verdict.CONTRADICTED if isinstance(answer, bool | Verdict):
            return seen(False, "the check failed")
        case StateReading():
            return answer
        case Raised(AssertionError() as error):
            return seen(False, described(error).removeprefix("AssertionError: "))
        case Raised(error):
            return seen(None, f"the check raised {described(error)}")
        case TimedOut(seconds):
            return seen(None, f"the check gave no answer within {seconds:g} s")
        case tuple((bool(passed), str(why))):
            return seen(passed, why)
        case Found(Absent() | Unreadable() | Found() as inner):
            return sighting_of(inner)
        case Found(value) if isinstance(value, _UNREAD) or callable(value):
            return seen(None, f"the check found {shown(value)}, which is not something that it read")
        case Found(value):
            nothing = is_empty(value) or (isinstance(value, int | float) and not value)
            return seen(not nothing, f"the check read back {'only ' * nothing}{shown(value)}")
        case Absent():
            return seen(False, "the check found nothing there")
        case Unreadable(why):
            return seen(None, f"the check could not read the state: {why}")
        case Report():
            return _of_report(answer)
        case None:
            return seen(None, "the check returned nothing; a pass is True, or Found(what it read)")
    return seen(None, f"the check returned {shown(answer)}, which is neither True, False nor a reading")


def _of_report(report: Report) -> StateReading:
    deciding = [check for check in report.checks if check.required and check.verdict is report.verdict]
    summary = "; ".join(f"{check.id}: {check.summary}" for check in deciding) or "nothing was checked"
    if report.verdict is Verdict.UNVERIFIED:
        return doubted(next((check.reason for check in deciding if check.reason), Reason.UNAVAILABLE), summary)
    return seen(report.verdict is Verdict.SUPPORTED, summary)


def only_echoes(check: Callable[..., object]) -> bool:
    """For a check that is given only the tool's value: whether its code does no more than look for an "ok" in it."""
    if not isinstance(check, FunctionType):
        return check is bool
    code = check.__code__
    if code.co_freevars or code.co_argcount + code.co_kwonlyargcount != 1 or not set(code.co_names) <= _ECHOING_NAMES:
        return False
    steps = list(dis.get_instructions(code))
    constants = [step.argval for step in steps if step.opcode in dis.hasconst or step.opname == "LOAD_SMALL_INT"]
    return any(step.opname.startswith("LOAD_FAST") for step in steps) and all(
        each is None or isinstance(each, bool) or (isinstance(each, str) and each.lower() in _ECHOING_KEYS)
        for each in constants
    )
