"""The one place that every failed post-condition and every refused completion token passes through."""

import logging
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct, to_builtins

from couldfail.runtime.plain import described
from couldfail.runtime.results import ToolResult

logger = logging.getLogger("couldfail")


class Rejection(Struct, frozen=True, kw_only=True):
    """Plain data, already masked and bounded."""

    kind: Literal["postcondition", "completion"]
    name: str
    """The tool as `module:qualified name`, or the run's name."""
    check: str | None
    run: str | None
    """The run's id."""
    inputs: dict[str, Any]
    reply: Any
    """What the tool returned, or what the model wrote."""
    outcome: str
    """`contradicted`, the reason why it is unverified, or the kind of refusal."""
    why: str


class FailedCall(NamedTuple):
    """A failed post-condition's live objects, from which its capture takes what a replay needs."""

    tool: object
    check: object
    arguments: dict[str, Any]
    answer: object
    result: ToolResult[Any]


def rejected(rejection: Rejection, ledger: Path | None, call: FailedCall | None = None) -> None:
    """`ledger` is the folder of the run's project, if it named one."""
    logger.info("%s: %s", rejection.name, rejection.why, extra={"rejection": to_builtins(rejection)})
    try:
        from couldfail.runtime.incident_capture import capture_rejection

        capture_rejection(rejection, ledger, call)
    except Exception as error:
        say_once(logging.WARNING, f"couldfail could not capture a rejection as an incident: {described(error)}")


@lru_cache(maxsize=64)
def say_once(level: int, text: str) -> None:
    logger.getChild("capture").log(level, "%s", text)
