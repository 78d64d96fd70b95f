"""The three answers to a read of outside state. A failed read is never an empty result."""

from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Found(Struct, Generic[T], frozen=True):
    value: T


class Absent(Struct, frozen=True):
    """There is nothing to read, and that is normal."""


class Unreadable(Struct, frozen=True):
    """There should be something to read, and the read failed."""

    why: str


Reading: TypeAlias = Found[T] | Absent | Unreadable
