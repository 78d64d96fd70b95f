"""A call's arguments as a tree that can be varied, and built anew for each version.

The tree holds plain values and containers as themselves, and a `Node` for everything else.
"""

from __future__ import annotations

import inspect
import io
import pathlib
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from types import FunctionType, GeneratorType, SimpleNamespace
from typing import Any, Tuple

from .job import PRODUCT, TEST, home_of_class

MAX_PARTS = 400
"""Of one call's arguments. A container past this is passed as it is."""
MAX_ITEMS = 200
_MAX_DEPTH = 6
ATOMS = frozenset(
    {type(None), bool, int, float, complex, str, bytes, Decimal, Fraction, date, datetime, time, timedelta, range}
    | {uuid.UUID, type(pathlib.Path()), pathlib.PurePosixPath}
)
MADE, LIVE, STEP = "made", "live", "step"
STEPS = "(steps)"
"""Among the arguments: what the test went on to do with the object or function that it got."""
_WRAPPED: dict[Any, Any] = {OrderedDict: dict, Counter: dict, bytearray: bytes}

Path = Tuple[Any, ...]


class Node:
    """An object that is MADE by a call, a LIVE one with some fields set, or a STEP that calls a method.

    In `fields`, a number is an argument's position, and a name with a leading dot is set after the call.
    """

    def __init__(self, kind: str, origin: Any, fields: dict[Any, Any]) -> None:
        self.kind, self.origin, self.fields = kind, origin, fields

    def __repr__(self) -> str:
        return f"{self.kind}{self.origin}{self.fields}"


def is_atom(value: Any) -> bool:
    return type(value) in ATOMS or isinstance(value, Enum)


def is_mock(value: Any) -> bool:
    return hasattr(type(value), "_extract_mock_name")


@lru_cache(maxsize=None)
def _slots_of(kind: Any) -> list[tuple[str, Any]]:
    members = (member for each in kind.__mro__ if "__slots__" in vars(each) for member in vars(each).items())
    return [(name, slot) for name, slot in members if type(slot).__name__ == "member_descriptor"]


def fields_of(value: Any) -> dict[str, Any]:
    """Without running any of its code."""
    kind: Any = type(value)
    found = dict(object.__getattribute__(value, "__dict__")) if kind.__dictoffset__ else {}
    for name, slot in _slots_of(kind):
        try:
            found[name] = slot.__get__(value)
        except AttributeError:
            continue  # An empty slot.
    return found


def is_portable(value: Any) -> bool:
    """Whether it is small, and holds only data and the project's own objects, so that a pickle is as good."""
    pending = [value]
    for _ in range(MAX_PARTS):
        if not pending:
            return True
        each = pending.pop()
        if type(each) in (list, tuple, set, frozenset, dict):
            pending += [*each, *each.values()] if type(each) is dict else each
        elif not is_atom(each):
            if (
                isinstance(each, (type, list, dict, set))
                or home_of_class(type(each)) not in (PRODUCT, TEST)
                or not fields_of(each)
            ):
                return False
            pending += fields_of(each).values()
    return False


class Inputs:
    """Knows the real things behind the nodes of one call. A node's origin is the path at which it was found."""

    def __init__(self, wanted_fields: Collection[str]) -> None:
        self.things: dict[Path, Any] = {(iter,): iter}
        self.settable: dict[Path, dict[str, Any]] = {}
        """Of a live object: the fields that may be varied, as they are."""
        self.first_fields: dict[Path, dict[Any, Any]] = {}
        """Of a made object."""
        self._wanted = wanted_fields
        self._nodes: dict[int, Any] = {}
        self._kept: list[Any] = []
        self._open: set[int] = set()
        self._parts = 0

    def capture(self, value: Any, path: Path) -> Any:
        """It runs constructors, to see whether they give the same object again."""
        if is_atom(value):
            return value
        if not self._open:
            self._parts = 0
        if id(value) in self._open:
            return self._live(value, path, settable=False)
        if id(value) not in self._nodes:
            self._open.add(id(value))
            self._kept.append(value)
            self._nodes[id(value)] = self._node_for(value, path)
            self._open.remove(id(value))
        return self._nodes[id(value)]

    def _node_for(self, value: Any, path: Path) -> Any:
        kind = type(value)
        self._parts += len(value) if kind in (list, tuple, dict, set, frozenset) else 1
        if self._parts > MAX_PARTS or len(path) > _MAX_DEPTH:
            return self._live(value, path, settable=False)
        if kind in (list, tuple):
            return kind(self.capture(each, (*path, position)) for position, each in enumerate(value))
        if kind is dict and all(map(_is_key, value)):
            return {key: self.capture(each, (*path, key)) for key, each in value.items()}
        if kind in (set, frozenset) and all(map(_is_key, value)):
            return kind(value)
        if recipe := _recipe_for(value):
            return self._made(recipe[0], recipe[1], path)
        is_own = home_of_class(kind) in (PRODUCT, TEST) and not isinstance(value, (type, list, dict, set, str))
        return (is_own and self._constructed(value, path)) or self._live(value, path, settable=True)

    def _made(self, maker: Any, arguments: dict[Any, Any], path: Path) -> Node:
        self.things[path] = maker
        self.first_fields[path] = {key: self.capture(each, (*path, key)) for key, each in arguments.items()}
        return Node(MADE, path, self.first_fields[path])

    def _live(self, value: Any, path: Path, *, settable: bool) -> Node:
        fields = fields_of(value) if settable and not isinstance(value, (type, FunctionType)) else {}
        chosen = [name for name in fields if name in self._wanted or name.rpartition("__")[2] in self._wanted]
        self.things[path] = value
        self.settable[path] = {name: self.capture(fields[name], (*path, name)) for name in chosen}
        return Node(LIVE, path, {})

    def _constructed(self, value: Any, path: Path) -> Node | None:
        """Its constructor keeps its invariants, and each version then builds it in its own way."""
        fields = fields_of(value)
        arguments: dict[Any, Any] = {}
        try:
            if not is_portable([each for each in fields.values() if not _is_constant(each)]):
                return None
            for name, parameter in inspect.signature(type(value)).parameters.items():
                held = [each for key, each in fields.items() if name in (key.lstrip("_"), key.rpartition("__")[2])]
                if held and not (
                    is_atom(held[0]) and repr(held[0]) == repr(parameter.default) and name not in self._wanted
                ):
                    arguments[len(arguments) if parameter.kind is parameter.POSITIONAL_ONLY else name] = held[0]
            node = self._made(type(value), arguments, path)
            if any(each.kind == LIVE and not _is_constant(self.things[each.origin]) for each in self.nodes_in(node)):
                return None
            again = fields_of(self.build(node, {}))
            for name, each in fields.items():
                if name not in again or _spelling(again[name]) != _spelling(each):
                    node.fields[f".{name}"] = self.capture(each, (*path, f".{name}"))
        except Exception:
            return None  # It cannot be made from its fields, so it is used as it is.
        is_whole = all(each.kind != LIVE or _is_constant(self.things[each.origin]) for each in self.nodes_in(node))
        return node if is_whole else None

    def build(self, node: Any, built: dict[int, Any]) -> Any:
        kind = type(node)
        if kind not in (list, tuple, dict, set, Node):
            return node
        if id(node) not in built:
            if kind is Node:
                built[id(node)] = self._object_for(node, {k: self.build(v, built) for k, v in node.fields.items()})
            elif kind is dict:
                built[id(node)] = {key: self.build(each, built) for key, each in node.items()}
            else:
                built[id(node)] = kind([self.build(each, built) for each in node])
        return built[id(node)]

    def _object_for(self, node: Node, fields: dict[Any, Any]) -> Any:
        if node.kind == STEP:
            return node.origin, *split_arguments(fields)
        thing = self.things[node.origin]
        if node.kind == MADE:
            positional, named = split_arguments(fields)
            thing = thing(*positional, **named)
            fields = {key[1:]: each for key, each in fields.items() if str(key).startswith(".")}
        for name, each in fields.items():
            thing.set_cell(name, each) if type(name) is tuple else object.__setattr__(thing, name, each)
        return thing

    def children(self, node: Any) -> dict[Any, Any]:
        if type(node) is Node:
            return {**self.settable[node.origin], **node.fields} if node.kind == LIVE else node.fields
        return dict(enumerate(node)) if type(node) in (list, tuple) else node if type(node) is dict else {}

    def parts(self, node: Any) -> list[tuple[Path, Any]]:
        """The outermost first."""
        found: list[tuple[Path, Any]] = [((), node)]
        for path, each in found:
            if len(found) < MAX_PARTS:
                found += [((*path, key), child) for key, child in self.children(each).items()]
        return found[1:]

    def nodes_in(self, node: Any) -> Iterator[Node]:
        for each in node.fields.values() if type(node) is Node else self.children(node).values():
            if type(each) is Node:
                yield each
            yield from self.nodes_in(each)

    def at(self, node: Any, path: Path) -> Any:
        """Raises `KeyError`."""
        return self.at(self.children(node)[path[0]], path[1:]) if path else node

    def replaced(self, node: Any, path: Path, value: Any) -> Any:
        if not path:
            return value
        key = path[0]
        child = self.replaced(self.children(node)[key], path[1:], value) if path[1:] else value
        if type(node) is Node:
            return Node(node.kind, node.origin, {**node.fields, key: child})
        return {**node, key: child} if type(node) is dict else type(node)([*node[:key], child, *node[key + 1 :]])

    def edits(self, old: Any, new: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
        before, after = self.children(old), self.children(new)
        is_alike = type(old) is type(new) and list(before) == list(after) and bool(before)
        if is_alike and (type(old) is not Node or old.origin == new.origin):
            for key in before:
                yield from self.edits(before[key], after[key], (*path, key))
        elif old is not new and repr(old) != repr(new):
            yield path, new


def split_arguments(fields: dict[Any, Any]) -> tuple[list[Any], dict[str, Any]]:
    named = {key: each for key, each in fields.items() if isinstance(key, str) and not key.startswith(".")}
    return [each for key, each in fields.items() if isinstance(key, int)], named


def _is_key(value: Any) -> bool:
    return is_atom(value) or (type(value) is tuple and all(map(is_atom, value)))


def _is_constant(value: Any) -> bool:
    return isinstance(value, (type, FunctionType, type(len))) or is_mock(value) or type(value).__name__ == "Pattern"


def _spelling(value: Any, depth: int = 0) -> Any:
    if is_atom(value) or _is_constant(value) or depth > _MAX_DEPTH:
        return repr(value) if is_atom(value) else id(value)
    items = value.items() if isinstance(value, dict) else value if isinstance(value, Collection) else None
    return type(value), [_spelling(each, depth + 1) for each in (fields_of(value).items() if items is None else items)]


def _recipe_for(value: Any) -> tuple[Any, dict[Any, Any]] | None:
    """For the standard library's containers, streams and iterators."""
    kind = type(value)
    if kind in _WRAPPED:
        return kind, {0: _WRAPPED[kind](value)}
    if kind is defaultdict:
        return kind, {0: value.default_factory, 1: dict(value)}
    if kind is deque:
        return kind, {0: list(value), **({"maxlen": value.maxlen} if value.maxlen else {})}
    if kind is SimpleNamespace or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        return kind, dict(vars(value) if kind is SimpleNamespace else zip(kind._fields, value))
    if kind in (io.StringIO, io.BytesIO) and not value.closed and not value.tell():
        return kind, {0: value.getvalue()}
    is_standard = kind.__module__ in ("builtins", "itertools") and hasattr(kind, "__next__")
    if is_standard and not (kind is GeneratorType and value.gi_running):
        return iter, {0: list(islice(value, MAX_ITEMS))}
    return None
