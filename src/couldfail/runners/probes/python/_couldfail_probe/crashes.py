"""Notes the probe's own crashes, so that none is taken for a failure of the tests."""

from __future__ import annotations

import os
import traceback

_FILE = os.path.join(os.environ["COULDFAIL_RUN"], "crash")
_PROBE = os.path.dirname(__file__) + os.sep
_SLIPS = (AttributeError, ImportError, LookupError, NameError, TypeError)
# These stand between the project and Python, whose own errors then seem to come from them.
_GO_BETWEENS = tuple(_PROBE + name for name in ("compiler.", "finder.", "discovery.", "templates.", "replay" + os.sep))


def record(error: BaseException) -> None:
    lines = traceback.format_exception(type(error), error, error.__traceback__)
    with open(_FILE, "a", errors="replace") as file:
        file.write(f"{type(error).__name__}: {error}\n{''.join(lines)}")


def is_ours(error: BaseException) -> bool:
    """Most errors pass through some frame of the probe. Only one that starts there is its own."""
    if type(error).__name__ == "PluginValidationError":
        return "couldfail" in str(error)
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)] or [""]
    return isinstance(error, _SLIPS) and files[-1].startswith(_PROBE) and not files[-1].startswith(_GO_BETWEENS)


def record_if_ours(error: BaseException | None) -> None:
    for each in (error, error.__cause__) if error is not None else ():
        if each is not None and is_ours(each):
            record(each)
