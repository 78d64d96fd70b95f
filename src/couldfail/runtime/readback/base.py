"""What ready-made checks share: a look before the call, and options that depend on the call."""

import os
import re
from collections.abc import Callable, Sequence
from string import Formatter
from typing import Any, NamedTuple, TypeAlias, TypeVar

from couldfail.core.errors import UsageError
from couldfail.runtime.answers import StateReading
from couldfail.runtime.check_calls import is_async
from couldfail.runtime.signatures import Arguments, Binding, Source, Tool, the_value

T = TypeVar("T")
PerCall: TypeAlias = T | Callable[..., T]
"""A value, or a function that takes what a check would."""
Place: TypeAlias = PerCall[str | os.PathLike[str]]
Look: TypeAlias = Callable[[Any], StateReading]
"""Reads the state back, given the tool's value."""
Watch: TypeAlias = Callable[[Arguments], Look]
"""Called before the tool, to note what was there already."""


class ReadyMade(NamedTuple):
    name: str
    fitted_to: Callable[[Tool], Watch]


class Option(NamedTuple):
    get: Source
    needs_value: bool = False
    """Whether it can be known only after the call."""
    is_set: bool = True

    def given(self, call: Arguments, value: object) -> Any:
        """None only for an option that was left out, so that a value which the tool lacks drops no expectation."""
        found = self.get(call, value)
        if found is None and self.is_set:
            raise UsageError("an option's function returned None, so there is nothing to compare with")
        return found


def texts(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def option(given: object, tool: Tool) -> Option:
    if not callable(given):
        return Option(lambda call, value: given, is_set=given is not None)
    if is_async(given):
        raise UsageError("a function that gives an option of a ready-made check cannot be async")
    binding = Binding(given, tool)
    return Option(binding, binding.takes_value)


def template(given: object, tool: Tool, escape: Callable[[str], str] = str) -> Option:
    """In text, `{name}` is the tool's argument and `{result[id]}` a part of its value.

    A field at the very start is a whole address, and is not escaped.
    """
    if not isinstance(given, str):
        return option(given, tool)
    formatter = Formatter()
    try:
        pieces = list(formatter.parse(given))
    except ValueError as error:
        raise UsageError(f"{given!r} is not a template: {error}; write a brace as {{{{ or }}}}") from error
    names = {re.split(r"[.\[]", field)[0] for _, field, _, _ in pieces if field is not None}
    sources = {name: tool.require(name, repr(given)) for name in names}

    def filled(call: Arguments, value: object) -> str:
        values, text = {name: source(call, value) for name, source in sources.items()}, ""
        for literal, field, form, conversion in pieces:
            text += literal
            if field is not None:
                found = formatter.get_field(field, (), values)[0]
                if found is None or found == "":
                    raise ValueError(f"{{{field}}} is {found!r}, so there is nothing to look up")
                written = format(formatter.convert_field(found, conversion), form or "")
                text += escape(written) if text else written
        return text

    return Option(filled, the_value in sources.values())
