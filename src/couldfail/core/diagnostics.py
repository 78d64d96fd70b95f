"""One thing that `doctor` or `init` has found."""

from typing import Literal

from msgspec import Struct

Level = Literal["ok", "note", "unknown", "fault"]


class Diagnostic(Struct, frozen=True):
    level: Level
    rule: str
    message: str
    remedy: str | None = None


def fault(rule: str, message: str, remedy: str) -> Diagnostic:
    return Diagnostic("fault", rule, message, remedy)


def unknown(rule: str, message: str, remedy: str) -> Diagnostic:
    return Diagnostic("unknown", rule, message, remedy)


def note(rule: str, message: str, remedy: str | None = None) -> Diagnostic:
    return Diagnostic("note", rule, message, remedy)
