"""What the readers of all formats share."""

import math
import re

from couldfail.core.cases import Case, Status
from couldfail.core.roles import Role, family_of, role_of
from couldfail.core.text import one_line, plural, strip_colours

MAX_DEPTH = 100


class BrokenReportError(Exception):
    """The report cannot be counted. The message says why."""


def status_from(table: dict[str, Status], word: str | None) -> Status:
    if (status := table.get((word or "").lower())) is None:
        raise BrokenReportError(f"a test has the unknown outcome {one_line(word or '', 40)!r}")
    return status


def outside_tests(suite: str, message: str, detail: str = "", file: str | None = None) -> Case:
    """An error that belongs to a whole file, package or suite."""
    return Case(name="", suite=suite, status=Status.ERROR, file=file, message=message, detail=detail, whole_file=True)


def shortfall(declared: int, listed: int) -> str | None:
    """Writers disagree about counting hooks and retries, so a difference of up to a tenth is let through."""
    if declared * 10 > listed * 11:
        return f"the report declares {plural(declared, 'test')} and lists {listed}"
    return None


def unlisted_failure(cases: list[Case]) -> str | None:
    """For a report whose summary says that the run failed."""
    return None if any(case.red for case in cases) else "the report says that the run failed, but lists no failure"


def names_script(name: str) -> bool:
    """`node --test` reports a file that ran no test, or died, as one test named by its path."""
    if family_of(name) != "javascript":
        return False
    return bool(re.match(r"/|[A-Z]:\\", name)) or (" " not in name and role_of(name) in (Role.TEST, Role.SUPPORT))


def headline(text: str) -> str:
    """A failure's text up to its stack trace."""
    return re.split(r"\n[ \t]+at ", strip_colours(text[:4000]), maxsplit=1)[0].strip()


def with_type(kind: str | None, message: str) -> str:
    if not kind or message.startswith((kind, kind.rpartition(".")[2] or kind)):
        return message
    return f"{kind}: {message}" if message else kind


def whole_number(text: str | None) -> int:
    """0 where there is none. For summaries and positions, which decide no test's status."""
    return int(text) if text and re.fullmatch(r" *[0-9]{1,12} *", text) else 0


def seconds(text: str | None) -> float:
    text = text or ""
    try:
        # Surefire writes 1,234.5, and tools in other locales 0,5.
        value = float(text.replace(",", "" if "." in text else "."))
    except ValueError:
        return 0.0
    return value if math.isfinite(value) else 0.0
