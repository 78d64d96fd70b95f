"""A receipt is a report, so what it names runs only once the caller has typed or confirmed it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.core.proofs import COMMAND_FIELDS, Conditions
from couldfail.core.secrets import MASK, mask
from couldfail.workspace.known_secrets import known_secrets

SUPPLIED_FIELDS = (*COMMAND_FIELDS, "url")
"""What a rerun runs or calls."""
MASKABLE_FIELDS = ("signature", "success", "expect", "heartbeat")
"""These act on nothing, so the caller gives them only where the receipt masks them."""
_ACTIVE = (*SUPPLIED_FIELDS, "env", "writable", "network")
_SAME = "a rerun asks the same question"


class Supplied(Struct, frozen=True):
    """What the caller has typed."""

    fields: Mapping[str, Sequence[str]]
    env: Mapping[str, str]
    reporter: Conditions | None = None
    period: float | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.fields or self.env or self.reporter) and self.period is None


def condition_lines(proof: Mapping[str, Any]) -> Iterator[str]:
    """All that a proof was asked. Control characters are spelt out, so that no command hides behind a line break."""
    for name in sorted(proof, key=lambda name: name not in _ACTIVE):
        value = proof[name]
        if name == "form" or (name == "network" and not value) or value in (None, "", [], (), {}):
            continue
        items = [f"{key}={item}" for key, item in value.items()] if name == "env" else value
        for item in items if name in ("env", "setup", "writable") else [value]:
            plain = isinstance(item, str) and item.isprintable()
            yield f"{name}: {item if plain else json.dumps(item)}"


def with_supplied(proof: Mapping[str, Any], supplied: Supplied) -> tuple[dict[str, Any], bool]:
    """The proof with its secrets back in place, and whether the caller has typed all that it would run."""
    env, reported = supplied.env, supplied.reporter.variables if supplied.reporter else {}
    secrets = known_secrets(None, env, reported)
    fields, typed = dict(proof), True
    for name in (*SUPPLIED_FIELDS, *MASKABLE_FIELDS):
        recorded = proof.get(name) or []
        recorded, given = [recorded] if isinstance(recorded, str) else recorded, list(supplied.fields.get(name, ()))
        differs = _url_differs if name == "url" else _differs
        if not given:
            typed &= not recorded or name in MASKABLE_FIELDS
            if masked := next((text for text in recorded if MASK in text), None):
                raise UsageError(f"the receipt masks a secret in {masked!r}: give it whole with --{name}")
        elif len(given) != len(recorded) or any(map(differs, given, recorded, [secrets] * len(given))):
            was = " and ".join(map(repr, recorded)) or "none"
            raise UsageError(f"--{name} differs from the receipt's, which is {was}: {_SAME}")
        else:
            fields[name] = given if name == "setup" else given[0]
    variables = proof.get("env", {})
    if differing := _first_differing(env, variables, secrets):
        raise UsageError(f"--env {differing} differs from the receipt's variables: {_SAME}")
    if lacking := [name for name, value in variables.items() if MASK in value and name not in env]:
        raise UsageError(f"the receipt masks secrets: give them again, with --env {'=… --env '.join(lacking)}=…")
    fields |= {"env": {**variables, **env}} | _with_reporter(proof.get("reporter"), supplied.reporter, secrets)
    opens_the_sandbox = proof.get("writable") or proof.get("network")
    return fields, typed and env.keys() == variables.keys() and not opens_the_sandbox


def _with_reporter(
    recorded: Mapping[str, Any] | None, given: Conditions | None, secrets: Sequence[str]
) -> dict[str, Any]:
    variables = recorded["variables"] if recorded else {}
    if given is None:
        if name := next((name for name, value in variables.items() if MASK in value), None):
            raise UsageError(f"the receipt masks the reporter's {name}: name that file again with --reporter-env")
        return {}
    if recorded is None:
        raise UsageError(f"the receipt was made without --reporter-env: {_SAME}")
    left_out = sorted(variables.keys() - given.variables.keys())
    if name := _first_differing(given.variables, variables, secrets) or next(iter(left_out), None):
        raise UsageError(f"{name} in --reporter-env differs from the receipt's: {_SAME}")
    return {"reporter": {**recorded, "variables": given.variables}}


def _first_differing(given: Mapping[str, str], recorded: Mapping[str, str], secrets: Sequence[str]) -> str | None:
    for name, value in given.items():
        if name not in recorded or (recorded[name] != MASK and _differs(value, recorded[name], secrets)):
            return name
    return None


def _differs(given: str, recorded: str, secrets: Sequence[str]) -> bool:
    # A secret that was known only from the first run's environment is one word of any shape.
    shape = r"[^\s;&|<>`$()]+".join(map(re.escape, recorded.split(MASK)))
    return recorded not in (given, mask(given, secrets)) and not re.fullmatch(shape, given)


def _url_differs(given: str, recorded: str, secrets: Sequence[str]) -> bool:
    from couldfail.prove.polls import url

    return _differs(url.masked(url.completed(given)), recorded, secrets)
