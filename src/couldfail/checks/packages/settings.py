"""A manifest or a file of settings as plain data, whatever its format, and the keys in which two versions differ."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from ast_grep_py import SgNode

from couldfail.core.errors import UnavailableError
from couldfail.core.limits import MAX_DATA_DEPTH, MAX_DATA_VALUES, refuse_past, refuse_unwieldy
from couldfail.core.readings import Found, Unreadable
from couldfail.syntax.source import field_text, parse, parts

Keys: TypeAlias = tuple[str, ...]
Leaves: TypeAlias = Mapping[Keys, tuple[str, ...]]
CODE = "(code)"
"""The key of what `setup.py` does besides giving arguments to `setup`."""

_INI = re.compile(r".*\.(ini|cfg)|\.(coveragerc|flake8|pycodestyle|bandit|codespellrc)|\.?pylintrc")
_SCOPES = ("id", "module", "files", "repo", "name", "path")
"""What tells a table from the others in its list."""


class SettingsError(UnavailableError):
    """The file does not parse."""


class Edit(NamedTuple):
    keys: Keys
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def key(self) -> str:
        return ".".join(self.keys)

    @property
    def gained(self) -> list[str]:
        old = set(self.old)
        return [value for value in self.new if value not in old]

    @property
    def lost(self) -> list[str]:
        new = set(self.new)
        return [value for value in self.old if value not in new]


@lru_cache(maxsize=64)
def load(path: str, text: str) -> Any:
    """Callers share the result, and must not change it."""
    import yaml

    name = posixpath.basename(path)
    try:
        if not text.strip():
            return {}
        if name.endswith((".toml", ".lock")) or name == "Pipfile":
            value = json.loads(text) if text.startswith("{") else tomllib.loads(text)
        elif name == "setup.py":
            value = _setup_arguments(ast.parse(text))
        elif _INI.fullmatch(name):
            parser = configparser.RawConfigParser(strict=False, allow_no_value=True, inline_comment_prefixes=("#",))
            parser.read_string(text)
            value = {section: dict(parser[section]) for section in parser.sections()}
        elif name.endswith("ignore"):
            value = {"ignore": [line for line in map(str.strip, text.split("\n")) if line[:1] not in ("", "#", "!")]}
        elif re.search(r"\.[cm]?[jt]s$", name):
            value = list(_literals(_script(path, text)))
        elif name.endswith((".json", ".jsonc", ".json5")) or text.lstrip().startswith(("{", "//", "/*")):
            value = _json(text)
        else:
            # Every scalar stays text, so that `on` is a key and 3.10 is not 3.1.
            events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
            _refuse_depth(type(event).__name__ for event in events)
            value = [*yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), {}]
            value = value[0] if len(value) < 3 else value[-2]
        refuse_unwieldy("it", value)
    except (ValueError, SyntaxError, RecursionError, configparser.Error, yaml.YAMLError, UnavailableError) as error:
        raise SettingsError(str(error).partition("\n")[0]) from error
    return value


def _refuse_depth(events: Iterator[str]) -> None:
    """The loader in C recurses without a limit."""
    depth = 0
    for event in events:
        depth += event.endswith("StartEvent") - event.endswith("EndEvent")
        refuse_past("it", depth, MAX_DATA_DEPTH, "levels")


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        # With comments and trailing commas, as tsconfig.json has them, it is an expression of JavaScript.
        return next(_literals(_script("settings.js", f"({text}\n)")), {})


def _script(path: str, text: str) -> SgNode:
    reading = parse(path, text)
    if not isinstance(reading, Found):
        raise ValueError(reading.why if isinstance(reading, Unreadable) else "has no grammar")
    return reading.value.root


def _literals(node: SgNode) -> Iterator[Any]:
    """The outermost objects, arrays and lists of arguments with an object, wherever the script has them."""
    is_list = node.kind() == "arguments" and any(part.kind() == "object" for part in parts(node))
    if is_list or node.kind() in ("object", "array"):
        yield _value(node)
    else:
        for part in parts(node):
            yield from _literals(part)


def _value(node: SgNode) -> Any:
    if node.kind() in ("array", "arguments"):
        return list(map(_value, parts(node)))
    if node.kind() == "object":
        pairs = ((field_text(part, "key") or part.text(), part.field("value")) for part in parts(node))
        return {key.strip("\"'"): _value(value) if value else "true" for key, value in pairs}
    if node.kind() == "call_expression" and (inner := list(_literals(node))):
        return {field_text(node, "function"): inner}
    return node.text().strip("\"'`")


def _setup_arguments(module: ast.Module) -> dict[str, Any]:
    calls = (node for node in ast.walk(module) if isinstance(node, ast.Call))
    call = next((call for call in calls if ast.unparse(call.func).rpartition(".")[2] == "setup"), None)
    arguments = {keyword.arg or "**": keyword.value for keyword in call.keywords} if call else {}
    passed = {node.id for value in arguments.values() for node in ast.walk(value) if isinstance(node, ast.Name)}
    constants = {
        target.id: statement
        for statement in module.body
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant | ast.List | ast.Dict)
        for target in statement.targets
        if isinstance(target, ast.Name) and target.id in passed
    }
    used: list[ast.stmt] = []

    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and node.id in constants:
            used.append(constants[node.id])
            return value(constants[node.id].value)
        if isinstance(node, ast.List | ast.Tuple):
            return list(map(value, node.elts))
        if isinstance(node, ast.Dict):
            return {str(key and value(key)): value(each) for key, each in zip(node.keys, node.values, strict=True)}
        if isinstance(node, ast.Call) and "find_" in ast.unparse(node.func):
            return {"find": list(map(value, node.args)), **{str(each.arg): value(each.value) for each in node.keywords}}
        return node.value if isinstance(node, ast.Constant) else {CODE: ast.unparse(node)}

    found = {name: value(node) for name, node in arguments.items()}
    if call:
        call.keywords = []
    return found | {CODE: [ast.dump(statement) for statement in module.body if statement not in used]}


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: Any, *keys: str) -> dict[str, Any]:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def leaves(value: Any) -> Leaves:
    """Every scalar as text, under its keys. The items of a list share theirs."""
    found: dict[Keys, list[str]] = {}
    for count, (keys, text) in enumerate(_scalars(value, ())):
        refuse_past("it", count, MAX_DATA_VALUES, "values")
        found.setdefault(keys, []).append(text)
    return {keys: tuple(texts) for keys, texts in found.items()}


def _scalars(value: Any, keys: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _scalars(each, (*keys, str(key)))
    elif isinstance(value, list):
        for each in value:
            scope = next((name for name in _SCOPES if at(each, name)), None)
            if scope is None:
                yield from _scalars(each, keys)
                continue
            rest = {key: part for key, part in each.items() if key != scope}
            for name in listed(each[scope]) if len(keys) < 4 else [each[scope]]:
                yield from _scalars(rest or name, (*keys, f"[{name}]"))
    else:
        yield keys, str(value).lower() if isinstance(value, bool) else str(value)


def edits(old: Leaves, new: Leaves) -> list[Edit]:
    return [
        Edit(keys, old.get(keys, ()), new.get(keys, ())) for keys in {**old, **new} if old.get(keys) != new.get(keys)
    ]


def line_with(text: str, *words: str) -> int | None:
    """The line of the last word that is found, each being looked for after the one before."""
    place = None
    for word in words:
        if word and (found := text.find(word.strip("[]"), place or 0)) >= 0:
            place = found
    return None if place is None else text.count("\n", 0, place) + 1
