"""All that a comment says. A job that may not comment leaves this in a file, for one that may."""

from enum import StrEnum
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.core.report import Report
from couldfail.workspace.reading import read_limited

MAX_OUTCOME_BYTES = 16 * 2**20


class Standing(StrEnum):
    """What reviews mean for the verdict."""

    NO_PART = "no part"
    """The work is supported or contradicted by itself, or reviews are turned off."""
    ACCEPTED = "accepted"
    AWAITED = "awaited"
    UNKNOWN = "unknown"
    NOT_THIS_WORK = "not this work"
    NOTHING_TO_ACCEPT = "nothing to accept"


class Reviewed(Struct, frozen=True):
    standing: Standing = Standing.NO_PART
    by: str = ""
    why: str = ""
    set_aside: tuple[tuple[str, str], ...] = ()


class Outcome(Struct, frozen=True):
    report: Report
    reviewed: Reviewed = Reviewed()
    on_base: dict[str, str] = {}
    """The base's path of each file that was renamed."""
    deleted: frozenset[str] = frozenset()


def read_outcome(path: Path) -> Outcome:
    """A stranger may have written it."""
    try:
        return msgspec.json.decode(read_limited(path, MAX_OUTCOME_BYTES), type=Outcome)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not what `couldfail pr --leave` writes: {error}") from error
