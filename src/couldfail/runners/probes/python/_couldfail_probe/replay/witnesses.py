"""Puts an input and what it gave into words, and into the parts of a test."""

from __future__ import annotations

import inspect
import re
import sys
from enum import Enum
from typing import Any

from .calls import CRASHES, HANGS, RAISES, RETURNS, ROWS, TWICE, Call, Outcome, is_property
from .comparison import SHARED, Comparison
from .inputs import LIVE, MADE, STEPS, Node, Path, split_arguments
from .outcomes import ABSENT, ERROR, ITERATOR, MAPPING, MAX_DRAINED, is_literal, spelling

MAX_SHOWN = 160
_MAX_PINNED = 2000
_IMPORTS = {
    "datetime.": "import datetime",
    "itertools.": "import itertools",
    "Decimal(": "from decimal import Decimal",
    "Fraction(": "from fractions import Fraction",
    "UUID(": "from uuid import UUID",
    "PosixPath(": "from pathlib import PosixPath",
}
_OPERATORS = {
    "__len__": "len({})",
    "__iter__": "iter({})",
    "__str__": "str({})",
    "__call__": "{}({})",
    "__getitem__": "{}[{}]",
    "__contains__": "({1} in {0})",
}


class _Text(str):
    def __repr__(self) -> str:
        return str(self)


def brief(text: str, limit: int = MAX_SHOWN) -> str:
    """It cuts no long word, as a part of a secret would escape its mask."""
    return text if len(text) <= limit else re.sub(r"[\w+/=.-]+$", "", text[: limit - 1]) + "…"


class Script:
    """The statements that make one input's call."""

    def __init__(self, call: Call, given: Node) -> None:
        self._call, self._inputs = call, call.inputs
        self.imports: dict[str, None] = {}
        self.setup: list[str] = []
        self.needs: list[str] = []
        self.variables: dict[str, str] = {}
        self.is_async = False
        self._given = given

    def expression(self, named: str = "") -> str:
        """The last call. The argument called `named` gets a variable, to be looked at afterwards."""
        fields = dict(self._given.fields)
        steps, repeats = fields.pop(STEPS, ()), fields.pop(TWICE, "")
        for (_, table, column, row), value in fields.pop(ROWS, Node(LIVE, (), {})).fields.items():
            self.setup.append(f"# with {table}.{column} = {value!r} in row {row}")
        if repeats:
            self.setup.append(self._first_call(self._call.own.fields, "") + ".clear()" * (repeats == "spoil"))
        text = self._first_call(fields, named)
        if steps:
            name = self._variable("self", text, self._call.function)
            calls = [self._member(name, step.origin, step.fields, self._call.function) for step in steps]
            self.setup += calls[:-1]
            text = calls[-1]
        return text

    def _variable(self, name: str, text: str, kind: Any = None) -> str:
        own = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", getattr(kind, "__name__", "it")).lower().strip("_")
        self.variables[name] = (own if isinstance(kind, type) else "made") if name == "self" else name
        self.setup.append(f"{self.variables[name]} = {text}")
        return self.variables[name]

    def _first_call(self, fields: dict[str, Any], named: str) -> str:
        call, function = self._call, self._call.function
        texts: dict[str, Any] = {}
        for name, node in fields.items():
            spread = call.parameters[name].kind in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
            if spread and type(node) in (list, dict):
                parts = {key: _Text(self.spelt(each, name)) for key, each in self._inputs.children(node).items()}
                texts[name] = parts if type(node) is dict else list(parts.values())
            else:
                texts[name] = _Text(self.spelt(node, name))
                is_made = type(node) is Node and node.kind == MADE
                if name == named and not texts[name].isidentifier():
                    texts[name] = _Text(self._variable(name, texts[name], is_made and self._inputs.things[node.origin]))
                elif name == named:
                    self.variables[name] = texts[name]
        positional, keywords = call.arranged(texts)
        names = [name for name, each in call.parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
        if len(positional) <= len(names) == len([p for p in call.parameters.values() if p.kind < p.KEYWORD_ONLY]):
            keywords, positional = {**dict(zip(names, positional)), **keywords}, []
        arguments: dict[Any, Any] = dict([*enumerate(positional), *keywords.items()])
        first = next(iter(call.parameters), "")
        self.is_async = inspect.iscoroutinefunction(inspect.unwrap(function))
        if first not in ("self", "cls") or first not in fields or "." not in function.__qualname__:
            return f"{self._name_of(function)}({self._arguments(arguments)})"
        node = fields[first]
        thing = self._inputs.things.get(node.origin) if type(node) is Node else node
        kind = thing if type(node) is Node and node.kind == MADE else type(thing)
        return self._member(arguments.pop(first if first in arguments else 0), function.__name__, arguments, kind)

    def _member(self, subject: str, name: str, fields: dict[Any, Any], kind: Any) -> str:
        arguments = self._arguments(fields)
        self.is_async = inspect.iscoroutinefunction(getattr(kind, name, None))
        if is_property(kind, name):
            return f"{subject}.{name}"
        if not name or name in _OPERATORS:
            return _OPERATORS[name or "__call__"].format(
                subject,
                self._arguments(dict(enumerate(fields.values())))
                if name in ("__getitem__", "__contains__")
                else arguments,
            )
        return f"{subject}.{name}({arguments})"

    def _arguments(self, fields: dict[Any, Any]) -> str:
        positional, named = split_arguments({key: self.spelt(each, str(key)) for key, each in fields.items()})
        return ", ".join([*positional, *(f"{name}={text}" for name, text in named.items())])

    def _name_of(self, thing: Any) -> str:
        name, module = str(getattr(thing, "__qualname__", "function")), getattr(thing, "__module__", None) or "builtins"
        if "<" in name:
            self.needs.append(re.sub(r"\W", "", name.rpartition(".")[2]).replace("lambda", "function"))
            return self.needs[-1]
        if module != "builtins" and not re.search(r"(^|\.)(test|conftest)", module):
            self.imports[f"from {module.lstrip('_')} import {name.partition('.')[0]}"] = None
        return name

    def spelt(self, node: Any, label: str) -> str:
        if type(node) in (list, tuple, dict):
            parts = {key: _Text(self.spelt(each, label)) for key, each in self._inputs.children(node).items()}
            return repr(parts if type(node) is dict else type(node)(parts.values()))
        if isinstance(node, Enum):
            return f"{self._name_of(type(node))}.{node.name}"
        if type(node) is not Node:
            return repr(node)
        thing = self._inputs.things[node.origin]
        if node.kind == LIVE and (inspect.isroutine(thing) or isinstance(thing, type)):
            return self._name_of(thing)
        fields = {
            str(key).lstrip("."): each for key, each in node.fields.items() if node.kind == LIVE or str(key)[0] == "."
        }
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", (type(thing) if node.kind == LIVE else thing).__name__).lower()
        if node.kind == LIVE:
            name = label if label.isidentifier() and label not in ("self", "cls") else name
            self.needs.append(name)
        else:
            given = {key: each for key, each in node.fields.items() if str(key)[0] != "."}
            text = f"{self._name_of(thing)}({self._arguments(given)})"
            if not fields:
                return text
            name += str(len(self.setup)) * any(line.startswith(f"{name} =") for line in self.setup)
            self.setup.append(f"{name} = {text}")
        for key, each in fields.items():
            text = self.spelt(each, f"{name}_{key}")
            if not (type(each) is Node and each.kind == LIVE and each.origin == (*node.origin, key)):
                self.setup.append(f"{name}.{key} = {text}")
            elif text in self.needs:
                self.needs.remove(text)
                self.setup[:] = [line.replace(f"{text}.", f"{name}.{key}.", 1) for line in self.setup]
        return name

    def class_named(self, name: str) -> str:
        spaces = (
            *self._call.program.namespaces,
            *(getattr(each, "__dict__", {}) for each in list(sys.modules.values())),
        )
        found = next((space[name] for space in spaces if isinstance(space.get(name), type)), None)
        return self._name_of(found) if found else name


def call_in_words(call: Call, given: Node) -> str:
    script = Script(call, given)
    last = script.expression()
    return brief("; ".join([*(line.lstrip("# ") for line in script.setup), last]), 2 * MAX_SHOWN)


def _can_be_written(description: Any) -> bool:
    is_iterator = type(description) is tuple and description[0] == ITERATOR
    return all(map(is_literal, description[2].values())) if is_iterator else is_literal(description)


def _descend(description: Any, path: Path) -> tuple[Path, Any]:
    """Follows a path only as far as it takes to come to something short that can be written down."""
    for length, step in enumerate(path):
        if _can_be_written(description) and len(spelling(description)) <= MAX_SHOWN:
            return path[:length], description
        description = _at(description[2], (step,))
    return path, description


def _at(parts: dict[Any, Any], path: Path) -> Any:
    found = next(each for key, each in parts.items() if path[0] in (key, f".{key}", f"[{key!r}]"))
    return _at(found[2], path[1:]) if path[1:] else found


def _listed(subject: str, description: Any) -> str:
    if type(description) is not tuple or description[0] != ITERATOR:
        return subject
    return (
        f"list({subject})" if len(description[2]) < MAX_DRAINED else f"list(itertools.islice({subject}, {MAX_DRAINED}))"
    )


def _apart(base: Any, work: Any) -> tuple[str, str]:
    """Long texts are shown from just before where they part."""
    texts = spelling(base), spelling(work)
    if texts[0] == texts[1] and type(work) is tuple and work[0] == ITERATOR:
        return brief(texts[0]), f"iter({brief(texts[1])})"
    same = next((n for n, (a, b) in enumerate(zip(*texts)) if a != b), min(map(len, texts)))
    cut = len(re.sub(r"[\w+/=.-]+$", "", texts[0][: same - 20])) if same > MAX_SHOWN - 40 else 0
    return brief("…" * bool(cut) + texts[0][cut:]), brief("…" * bool(cut) + texts[1][cut:])


def _ending(outcome: Outcome, path: Path) -> str:
    """Of an error's fields, it shows only one that differs."""
    result = outcome.parts["result"]
    if outcome.ending in (RAISES, CRASHES):
        result = (*result[:2], {key: each for key, each in result[2].items() if not key or f".{key}" in path})
    if outcome.ending == HANGS:
        return "does not end"
    return brief(("" if outcome.ending == RETURNS else "raises ") + spelling(result).replace("(...)", ""))


def described(call: Call, comparison: Comparison) -> dict[str, Any]:
    """Those fields of a `Difference` record that say what happened."""
    base, work = comparison.base, comparison.work
    path = min(comparison.differences, key=lambda each: each[0][0] == "earlier")[0]
    fields: dict[str, Any] = {"call": call_in_words(call, comparison.given), "crashes": comparison.crashes}
    if path[0] == SHARED:
        value = brief(spelling(base.parts["result"]))
        return {**fields, "base": f"{value} as a copy", "work": f"{value} itself, through which a caller can change it"}
    if path[0] == "result" and {base.ending, work.ending} != {RETURNS}:
        fields.update(aspect="error", base=_ending(base, path), work=_ending(work, path))
        path = ("result",)
    else:
        root = path[: 2 if path[0] == "state" else 1]
        where, before = _descend(_at(base.parts, root), () if "mocks" in root[-1] else path[len(root) :])
        after = _at(work.parts, (*root, *where))
        fields.update(zip(("base", "work"), _apart(before, after)), aspect=path[0].replace("earlier", "result"))
        fields["where"] = "".join((*root[1:], *where))[len(root) - 1 :]
    pins = (_pin(call, comparison.given, *sides, path) for sides in ((base, work), (work, base)))
    return {**fields, **dict(zip(("pin", "work_pin"), pins))}


def _pin(call: Call, given: Node, wanted: Outcome, other: Outcome, path: Path) -> dict[str, Any] | None:
    """Passes on the one outcome and fails on the other."""
    script, root = Script(call, given), path[: 2 if path[0] == "state" else 1]
    variable = "".join(root[1:])[1:]
    pin: dict[str, Any] = {"call": script.expression(variable)}
    has_failed_step = any(
        type(each) is tuple and each[0] == ERROR for each in wanted.parts.get("earlier", ("", "", {}))[2].values()
    )
    script.needs += ["the state that the test sets up"] * call.has_outer_state
    if has_failed_step or wanted.ending == HANGS or " " in variable or path[0] == "earlier":
        return None
    if any(wanted.draws):
        return None
    if wanted.ending != RETURNS:
        error = wanted.parts["result"]
        if other.ending != RETURNS and other.parts["result"][1] == error[1]:
            if path[0] != "result":
                return None  # Only what it printed or left behind differs.
            field = next(key for key, each in error[2].items() if other.parts["result"][2].get(key) != each)
            pin.update(subject=f"result.{field}" if field else "str(result)", expected=spelling(error[2][field]))
        pin["raises"] = script.class_named(error[1])
    elif path[0] == "printed":
        pin.update(printed=True, expected=repr(wanted.parts["printed"]))
    else:
        subject, description = script.variables.get(variable, variable or "result"), _at(wanted.parts, root)
        where, expected = _descend(description, path[len(root) :])
        for step in where:
            subject, description = (
                _listed(subject, description) + step.replace(".[:]", "[:]"),
                _at(description[2], (step,)),
            )
        rival = _at(other.parts, (*root, *where)) if other.ending == RETURNS else None
        pin.update(_expectation(_listed(subject, expected), expected, rival))
    source = " ".join([*script.setup, *map(str, pin.values())])
    if wanted.used_clock and "datetime" in pin.get("expected", ""):
        return None
    imports = [*script.imports, *(line for word, line in _IMPORTS.items() if word in source)]
    pin.update(imports=imports, setup=script.setup, needs=list(dict.fromkeys(script.needs)), is_async=script.is_async)
    return pin if len(source) <= _MAX_PINNED else None


def _expectation(subject: str, expected: Any, other: Any) -> dict[str, str]:
    if type(expected) is tuple and expected[0] == MAPPING and is_literal(expected) and expected == other:
        return {"subject": f"list({subject})", "expected": repr(list(expected[2]))}
    if _can_be_written(expected):
        return {"subject": subject * (subject != "result"), "expected": spelling(expected)}
    if expected == ABSENT:
        return {"subject": "hasattr({}, {!r})".format(*subject.rsplit(".", 1)), "expected": "False"}
    if expected[1] in ("list", "dict", "set"):
        return {"subject": f"len({subject})", "expected": str(len(expected[2]))}
    return {"subject": f"type({subject}).__name__", "expected": repr(expected[1])}
