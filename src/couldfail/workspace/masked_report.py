"""Makes a report fit to be stored and shown."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from couldfail.core.report import Report
from couldfail.core.secrets import mask
from couldfail.core.text import spelt_out
from couldfail.core.witnesses import bounded

_VERBATIM = frozenset(
    {"log", "log_sha256", "tree", "base", "commit", "rule", "level", "kind", "verdict", "reason", "rung", "outcome"}
    | {"intent", "digest"}
)


def presentable(report: Report, secrets: Sequence[str]) -> Report:
    """With secrets masked, and file names that are not UTF-8 spelt out, as findings quote both code and paths."""
    done: dict[str, str] = {}

    def cleaned(value: Any, parent: str = "") -> Any:
        if isinstance(value, str):
            if value not in done:
                done[value] = mask(spelt_out(value), secrets)
            return done[value]
        if isinstance(value, dict):
            # A key that is no field's name may be a test's id.
            verbatim = () if parent == "witness" else _VERBATIM  # Its `base` is a value of the judged code.
            return {
                key if str(key).isidentifier() else cleaned(key): item if key in verbatim else cleaned(item, key)
                for key, item in value.items()
            }
        return [cleaned(item) for item in value] if isinstance(value, list | tuple) else value

    masked = msgspec.convert(cleaned(msgspec.to_builtins(report)), Report)
    # Only now, as a secret that is cut in two is no longer found.
    return replace(masked, checks=tuple(replace(c, findings=tuple(map(bounded, c.findings))) for c in masked.checks))
