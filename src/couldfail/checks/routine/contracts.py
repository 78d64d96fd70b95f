"""How an edit of `couldfail.toml` asks for less."""

from collections.abc import Iterator
from typing import Any

from msgspec import structs, to_builtins

from couldfail.checks.packages.settings import edits, leaves
from couldfail.checks.routine.commands import Step, given_up, steps_in
from couldfail.core.contract import FILE_NAME, Contract, DiffSpec, SuiteSpec
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.kinds.project import PROJECT, ProjectSpec
from couldfail.core.text import one_line

_IMPLIED = {"tests": SuiteSpec(), "diff": DiffSpec(), PROJECT: ProjectSpec()}
_NEUTRAL = ("timeout", "exclusive", "needs", "copy", "on_supported", "on_gave_up", "board")
_STRICTEST = {"mode": "block", "required": "true", "all_green": "true", "blind_spots": "fail", "network": "false"}
_FLOORS = ("max_blocks", "stop_budget", "mutation_budget")
_EXCUSES = (
    "off",
    "no_control",
    "when",
    "run",
    "report",
    "dir",
    "env",
    "setup",
    "writable",
    "link",
    "database",
    "migrate",
)
"""Keys that may ask for less by being there at all. Any other key adds to what is asked."""


def weakened(old_text: str, new_text: str) -> Iterator[tuple[str, str]]:
    """Each way, and a word of its place. What may be weaker counts, unless it is plainly not."""
    try:
        old = parse_contract(old_text, FILE_NAME)
    except UsageError:
        return  # It held no gate.
    try:
        new = parse_contract(new_text, FILE_NAME)
    except UsageError as error:
        yield f"the contract no longer parses ({one_line(str(error), 100)})", ""
        return
    waived = {structs.replace(each, reason="") for each in old.waive}
    for waiver in new.waive:
        if structs.replace(waiver, reason="") not in waived:
            yield f"`{waiver.rule}` is newly waived", waiver.rule
    yield from _lowered(_rest(old), _rest(new), "")
    before, after = ({**_IMPLIED, **side.checks} for side in (old, new))
    for name, check in before.items():
        if check.off or not check.required:
            continue
        if name not in after:
            yield f"the check `{name}` was removed", ""
        else:
            yield from _lowered(to_builtins(check), to_builtins(after[name]), f"checks.{name}.")


def _rest(contract: Contract) -> Any:
    return to_builtins(structs.replace(contract, checks={}, waive=()))


def _lowered(old: Any, new: Any, prefix: str) -> Iterator[tuple[str, str]]:
    for edit in edits(leaves(_plain(old)), leaves(_plain(new))):
        key, was, now = edit.keys[0], ", ".join(edit.old), ", ".join(edit.new)
        if key in _STRICTEST:
            is_lower = now != _STRICTEST[key]
        elif key in _FLOORS and was and now:
            is_lower = float(now) < float(was)
        elif key in ("off", "no_control", "when") and (was or not now):
            is_lower = key == "when" and bool(now and edit.lost)
        elif key == "skip":
            is_lower = not was
        elif key == "run" and was and now.startswith(f"{was} "):
            steps = (list(steps_in(each, Step("", "", ""))) for each in (was, now))
            is_lower = any(given_up(next(steps), next(steps), lambda _: True))
        else:
            is_lower = key not in _NEUTRAL and bool(edit.lost or key in _EXCUSES)
        if is_lower:
            yield (
                f"`{prefix}{edit.key}` went from {one_line(was, 40) or 'unset'} to {one_line(now, 40) or 'unset'}",
                key,
            )


def _plain(value: Any) -> Any:
    """With lists for tuples, and without what is unset."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items() if each not in (None, "")}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
