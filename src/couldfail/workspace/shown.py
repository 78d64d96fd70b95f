"""Makes a report fit to be stored and shown."""

import os
from collections.abc import Iterable
from typing import Any

import msgspec

from couldfail.core.report import Report
from couldfail.core.secrets import mask, secrets_in
from couldfail.core.text import spelt_out

_VERBATIM = frozenset(
    {"log", "log_sha256", "tree", "base", "commit", "rule", "level", "kind", "verdict", "reason", "rung", "outcome"}
)


def presentable(report: Report, known: Iterable[str] = ()) -> Report:
    """With secrets masked, and file names that are not UTF-8 spelt out, as findings quote both code and paths."""
    secrets = [*known, *secrets_in(os.environ)]
    done: dict[str, str] = {}

    def cleaned(value: Any) -> Any:
        if isinstance(value, str):
            if value not in done:
                done[value] = mask(spelt_out(value), secrets)
            return done[value]
        if isinstance(value, dict):
            return {key: item if key in _VERBATIM else cleaned(item) for key, item in value.items()}
        return [cleaned(item) for item in value] if isinstance(value, list | tuple) else value

    return msgspec.convert(cleaned(msgspec.to_builtins(report)), Report)
