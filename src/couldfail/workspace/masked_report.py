"""Makes a report fit to be stored and shown."""

from collections.abc import Sequence
from typing import Any

import msgspec

from couldfail.core.report import Report
from couldfail.core.secrets import mask
from couldfail.core.text import spelt_out

_VERBATIM = frozenset(
    {"log", "log_sha256", "tree", "base", "commit", "rule", "level", "kind", "verdict", "reason", "rung", "outcome"}
    | {"intent", "digest"}
)


def presentable(report: Report, secrets: Sequence[str]) -> Report:
    """With secrets masked, and file names that are not UTF-8 spelt out, as findings quote both code and paths."""
    done: dict[str, str] = {}

    def cleaned(value: Any) -> Any:
        if isinstance(value, str):
            if value not in done:
                done[value] = mask(spelt_out(value), secrets)
            return done[value]
        if isinstance(value, dict):
            # A key that is no field's name may be a test's id.
            return {
                key if str(key).isidentifier() else cleaned(key): item if key in _VERBATIM else cleaned(item)
                for key, item in value.items()
            }
        return [cleaned(item) for item in value] if isinstance(value, list | tuple) else value

    return msgspec.convert(cleaned(msgspec.to_builtins(report)), Report)
