"""All that a comment says. A job that may not comment leaves this in a file, for one that may."""

from enum import StrEnum
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.core.report import Report
from couldfail.workspace.reading import read_limited

MAX_LEFT_BYTES = 16 * 2**20


class ReviewStanding(StrEnum):
    """What reviews mean for the verdict."""

    NO_PART = "no part"
    """The work is supported or contradicted by itself, or reviews are turned off."""
    ACCEPTED = "accepted"
    AWAITED = "awaited"
    UNKNOWN = "unknown"
    NOT_THIS_WORK = "not this work"
    NOTHING_TO_ACCEPT = "nothing to accept"


class Reviewed(Struct, frozen=True):
    standing: ReviewStanding = ReviewStanding.NO_PART
    by: str = ""
    why: str = ""
    set_aside: tuple[tuple[str, str], ...] = ()


class ReviewedReport(Struct, frozen=True):
    report: Report
    reviewed: Reviewed = Reviewed()
    on_base: dict[str, str] = {}
    """The base's path of each file that was renamed."""
    deleted: frozenset[str] = frozenset()


def read_outcome(path: Path) -> ReviewedReport:
    """A stranger may have written it."""
    try:
        outcome = msgspec.json.decode(read_limited(path, MAX_LEFT_BYTES), type=ReviewedReport)
        # A comment shows no evidence, and that is the one part whose shape has not just been checked.
        checks = tuple(replace(check, evidence={}) for check in outcome.report.checks)
        return replace(outcome, report=replace(outcome.report, checks=checks))
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not what `couldfail pr --leave` writes: {error}") from error
