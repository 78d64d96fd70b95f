"""A crash in a check is never a pass."""

import traceback
from collections.abc import Callable
from pathlib import Path

from couldfail.core.errors import ProbeCrashError, UnavailableError, UsageError
from couldfail.core.text import one_line
from couldfail.core.verdict import Gap, Reason
from couldfail.workspace.known_secrets import masked_here


def gap_for(error: BaseException, store_log: Callable[[str], tuple[str, Path]]) -> Gap:
    if isinstance(error, ProbeCrashError):
        return Gap(Reason.UNAVAILABLE, str(error), "Report it as a bug in couldfail, with that log.")
    if isinstance(error, UnavailableError | UsageError | OSError):
        return Gap(Reason.UNAVAILABLE, one_line(str(error)), "Repair that, then verify again.")
    _, log = store_log(masked_here("".join(traceback.format_exception(error))))
    summary = f"couldfail crashed in this check: {type(error).__name__}: {one_line(str(error), 120)}"
    return Gap(Reason.UNAVAILABLE, summary, f"Report it as a bug, with this log: {log}")
