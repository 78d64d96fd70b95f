"""What `doctor` finds."""

from typing import Literal

from msgspec import Struct

Level = Literal["ok", "note", "unknown", "fault"]


class Finding(Struct, frozen=True):
    level: Level
    rule: str
    message: str
    remedy: str | None = None


def fault(rule: str, message: str, remedy: str) -> Finding:
    return Finding("fault", rule, message, remedy)


def unknown(rule: str, message: str, remedy: str) -> Finding:
    return Finding("unknown", rule, message, remedy)


def note(rule: str, message: str, remedy: str | None = None) -> Finding:
    return Finding("note", rule, message, remedy)


def reinstall(name: str) -> str:
    return f"Run `couldfail init --agent {name}`."
