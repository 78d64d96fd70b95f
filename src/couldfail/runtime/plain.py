"""Users' objects as small, masked JSON values, fit to be stored or shown to a model."""

import json
import math
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any

from couldfail.core.secrets import MASK, is_secret_name, mask
from couldfail.core.text import encodable, one_line
from couldfail.workspace.known_secrets import known_secrets

_MAX_ITEMS = 20
_MAX_VALUES = 200
_LONGEST_SECRET = 8000
_HIDDEN: ContextVar[Collection[str]] = ContextVar("couldfail_hidden", default=())


def secret_arguments(arguments: Mapping[Any, object], depth: int = 3) -> set[str]:
    """The values that go by a secret's name."""
    found = set()
    for name, value in islice(arguments.items(), _MAX_VALUES):
        if isinstance(value, str) and isinstance(name, str) and is_secret_name(name):
            found.add(value)
        elif type(value) is dict and depth:
            found |= secret_arguments(value, depth - 1)
    return found


@contextmanager
def hiding(secrets: Collection[str]) -> Iterator[None]:
    """An error or a value may repeat a secret without its name."""
    mark = _HIDDEN.set(secrets)
    try:
        yield
    finally:
        _HIDDEN.reset(mark)


def masked(text: str, limit: int) -> str:
    """Masks first, as a secret that is cut in two escapes its mask."""
    known = known_secrets(None)
    shown = mask(encodable(text[: limit + _LONGEST_SECRET]), [*known, *_HIDDEN.get()])
    return shown if len(shown) <= limit and len(text) <= limit + _LONGEST_SECRET else shown[: limit - 1] + "…"


def line(text: str, limit: int = 500) -> str:
    return one_line(masked(text, limit * 4), limit)


def plain(value: object, limit: int = 500) -> Any:
    """`limit` is for each text."""
    left = _MAX_VALUES

    def convert(item: object) -> Any:
        nonlocal left
        if (left := left - 1) < 0:
            return "…"
        if item is None or type(item) is bool:
            return item
        if (type(item) is int and item.bit_length() < 64) or (type(item) is float and math.isfinite(item)):
            return item
        if isinstance(item, Mapping):
            pairs = ((masked(_text(key), 100), each) for key, each in islice(item.items(), _MAX_ITEMS))
            return {key: MASK if is_secret_name(key) else convert(each) for key, each in pairs}
        if isinstance(item, list | tuple | set | frozenset):
            return [convert(each) for each in islice(item, _MAX_ITEMS)] + ["…"] * (len(item) > _MAX_ITEMS)
        return masked(_text(item), limit)

    try:
        return convert(value)
    except Exception as error:
        return f"<{type(value).__name__}, which could not be read: {type(error).__name__}>"


def shown(value: object, limit: int = 200) -> str:
    return one_line(json.dumps(plain(value, limit), ensure_ascii=False), limit)


def described(error: BaseException) -> str:
    try:
        return line(f"{type(error).__name__}: {error}".removesuffix(": "))
    except Exception:
        return f"{type(error).__name__}, whose message could not be read"


def name_of(function: object) -> str:
    inner = getattr(function, "func", function) if not hasattr(function, "__name__") else function
    name = getattr(inner, "__name__", None)
    return name if isinstance(name, str) else type(function).__name__


def _text(item: object) -> str:
    if isinstance(item, str):
        return str.__str__(item)
    if isinstance(item, bytes | bytearray):
        return repr(item[:_LONGEST_SECRET])
    return os.fsdecode(item) if isinstance(item, os.PathLike) else repr(item)
