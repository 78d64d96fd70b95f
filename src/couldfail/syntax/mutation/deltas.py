"""Which statements a change added, extended or rewrote, from their tokens."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import Enum, auto

from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.syntax.inline_tests import masked
from couldfail.syntax.mutation.substitutes import are_partners
from couldfail.syntax.mutation.units import SourceToken, Unit, UnitGroup, function_texts, scopes
from couldfail.syntax.source import Source, field_text, find_kinds, parse

# Past these, matching would take quadratic time, and the code counts as rewritten.
_MOST_TOKENS = 1500
_NEAREST_UNITS = 12
_DEFAULTED = {
    "default_parameter": ("name", "value"),
    "typed_default_parameter": ("name", "value"),
    "assignment_pattern": ("left", "right"),
    "object_assignment_pattern": ("left", "right"),
    "required_parameter": ("pattern", "value"),
    "optional_parameter": ("pattern", "value"),
}
_CONNECTIVES = frozenset({"and", "or", "&&", "||"})
_LITERAL = re.compile(r'"|\.?\d|(true|false|True|False|None|null|nil|undefined)$')


class Mode(Enum):
    NEW = auto()
    """Nothing that was there before runs it."""
    EXTENDED = auto()
    """The old logic stands, with additions or with operators and constants changed."""
    ATTACHED = auto()
    """New, and run by an extension, so that old tests pass through it."""
    REWRITTEN = auto()


@dataclass(eq=False)
class Delta:
    """What happened to one scope."""

    scope: UnitGroup
    old: UnitGroup | None
    mode: Mode = Mode.NEW
    added: list[Unit] = field(default_factory=list)
    edited: dict[Unit, Unit] = field(default_factory=dict)
    """Extended statements, each with its old version."""
    moved: list[Unit] = field(default_factory=list)
    """From another scope."""
    removed: list[Unit] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    """New optional parameters, with their defaults."""
    neutral: str = "false"
    """What an attached predicate would return to leave things as they were."""


@dataclass(frozen=True)
class Novelty:
    deltas: list[Delta]
    options: frozenset[str]
    resigned: frozenset[str]
    """Functions whose signature changed."""


def compare(changes: Sequence[FileChange]) -> Novelty:
    deltas, vanished = _paired(changes)
    for delta in deltas:
        _match(delta)
    gone = Counter(unit.key for scope in vanished for unit in scope.units)
    gone.update(unit.key for delta in deltas for unit in delta.removed)
    for delta in deltas:
        delta.moved = [unit for unit in delta.added if gone[unit.key] and not unit.header]
        delta.added = [unit for unit in delta.added if not gone[unit.key] or unit.header]
    options = frozenset(name for delta in deltas for name in (*delta.options, *_new_field(delta)))
    for delta in deltas:
        if delta.old:
            _pair_edits(delta, options)
    _attach(deltas)
    resigned = (d for d in deltas if d.old and d.scope.function and d.old.units[0].key != d.scope.units[0].key)
    return Novelty(deltas, options, frozenset(short_name(delta.scope) for delta in resigned))


def short_name(scope: UnitGroup) -> str:
    return scope.name.rpartition(".")[2].lstrip("=")


def _source(path: str | None, text: str) -> Source | None:
    reading = parse(path, masked(path, text)) if path and text else None
    return reading.value if isinstance(reading, Found) else None


def _paired(changes: Sequence[FileChange]) -> tuple[list[Delta], list[UnitGroup]]:
    deltas: list[Delta] = []
    vanished: dict[str, list[UnitGroup]] = defaultdict(list)
    for change in changes:
        old, new = _source(change.old_path, change.old), _source(change.path, change.new)
        if change.new and new is None:
            continue
        same = function_texts(old) & function_texts(new) if old and new else set()
        try:
            before, after = (scopes(source, same) if source else [] for source in (old, new))
        except RecursionError:
            # Nested too deeply to follow. With no mutants the control cannot pass.
            continue
        by_name = defaultdict(list)
        for scope in before:
            by_name[scope.name].append(scope)
        deltas += [Delta(scope, by_name[scope.name].pop(0) if by_name[scope.name] else None) for scope in after]
        for name, left in by_name.items():
            vanished[name] += left
    for delta in deltas:
        if delta.old is None and delta.scope.name != "=" and vanished[delta.scope.name]:
            delta.old = vanished[delta.scope.name].pop(0)
    return deltas, [scope for left in vanished.values() for scope in left]


def _match(delta: Delta) -> None:
    new = delta.scope.units
    if delta.old is None:
        delta.added = list(new)
        return
    old = delta.old.units
    old_keys, new_keys = [unit.key for unit in old], [unit.key for unit in new]
    if old_keys != new_keys:
        for tag, a, b, c, d in SequenceMatcher(None, old_keys, new_keys, autojunk=len(new) > 1000).get_opcodes():
            if tag != "equal":
                delta.removed += old[a:b]
                delta.added += new[c:d]
    shifted = Counter(unit.key for unit in delta.removed) & Counter(unit.key for unit in delta.added)
    delta.removed, delta.added = _less(delta.removed, shifted.copy()), _less(delta.added, shifted)
    if delta.added and delta.added[0].header:
        known = set(old[0].key)
        delta.options = {name: value for name, value in _optional_parameters(delta.scope).items() if name not in known}


def _less(units: list[Unit], keys: Counter[tuple[str, ...]]) -> list[Unit]:
    kept = []
    for unit in units:
        keys[unit.key] -= 1
        if keys[unit.key] < 0:
            kept.append(unit)
    return kept


def _optional_parameters(scope: UnitGroup) -> dict[str, str]:
    parameters = scope.function.field("parameters") if scope.function else None
    found = {}
    for node in find_kinds(scope.source, _DEFAULTED, parameters) if parameters else ():
        name, value = (field_text(node, part) for part in _DEFAULTED[node.kind()])
        if name.isidentifier() and (value or node.kind() == "optional_parameter"):
            found[name] = value or "undefined"
    return found


def _new_field(delta: Delta) -> list[str]:
    """A dataclass's new field with a default is an optional parameter too."""
    if delta.old or delta.scope.function or not delta.scope.source.syntax.fields_are_parameters:
        return []
    unit = delta.scope.units[0]
    in_class = unit.parent is not None and unit.parent.key[:1] == ("class",)
    return [short_name(delta.scope)] if in_class and re.match(r"[a-z]\w*\s*:.*=", unit.node.text()) else []


def _pair_edits(delta: Delta, options: frozenset[str]) -> None:
    assert delta.old is not None
    known = {text for unit in delta.old.units for text in unit.key}
    optional = any(options.intersection(unit.key) - known for unit in delta.added if not unit.header)
    variables = {token.text for unit in delta.old.units for token in unit.tokens if token.node.kind() == "identifier"}
    throws = delta.scope.source.syntax.statements.throws
    added = []
    for unit in delta.added:
        alike = [old for old in delta.removed[:_NEAREST_UNITS] if old.node.kind() == unit.node.kind()]
        old = next((old for old in alike if unit.header or _extends(old.key, unit.key, variables)), None)
        if old is None and (options.intersection(unit.key) - known or throws.match(unit.node.text())):
            # A constant that became an option, or a reworded error.
            old = next((old for old in alike if old.key[:2] == unit.key[:2] or _resembles(old, unit)), None)
        if old is None:
            added.append(unit)
        else:
            delta.edited[unit] = old
            delta.removed.remove(old)
    delta.added = added
    touched = added or delta.moved or any(not unit.header for unit in delta.edited)
    unnested = any(unit.key == ("else",) for unit in delta.removed)
    rewritten = (delta.removed and touched) or unnested or _result_changed(delta)
    delta.mode = Mode.REWRITTEN if rewritten and not optional else Mode.EXTENDED


def _result_changed(delta: Delta) -> bool:
    statements = delta.scope.source.syntax.statements
    old, new = delta.old.function if delta.old else None, delta.scope.function
    if not (statements.compiled and old and new):
        return False
    return field_text(old, statements.result_field) != field_text(new, statements.result_field)


def _resembles(old: Unit, new: Unit) -> bool:
    return len(set(old.key) & set(new.key)) * 2 >= len(set(old.key))


def _extends(old: tuple[str, ...], new: tuple[str, ...], variables: set[str]) -> bool:
    """Whether the new tokens are the old ones with more among them, like swapped for like, or an operand gone."""
    before, after = ([text for text in key if text not in ("(", ")")] for key in (old, new))
    if len(before) < len(after) and _unqualified(old) == _unqualified(new):
        return False

    def alike(a: str, b: str) -> bool:
        return a == b or are_partners(a, b) or bool(_LITERAL.match(a) and _LITERAL.match(b))

    if len(before) == len(after):
        unlike = [
            n for n, (a, b) in enumerate(zip(before, after, strict=True)) if not (alike(a, b) or {a, b} <= variables)
        ]
        # Another method or field of the same thing is other behaviour until a test says otherwise.
        return not unlike or (len(unlike) == 1 and unlike[0] > 0 and before[unlike[0] - 1] == ".")
    if len(after) < len(before):
        remaining = iter(before)
        return bool(_CONNECTIVES & (Counter(before) - Counter(after)).keys()) and all(
            text in remaining for text in after
        )
    rest = iter(after)
    return all(any(alike(a, b) for b in rest) for a in before)


def _unqualified(key: tuple[str, ...]) -> list[str]:
    """`module.f(x)` as `f(x)`."""
    return [text for text, following in zip(key, (*key[1:], ""), strict=True) if not {text, following} & {".", "::"}]


def fresh_tokens(new: Sequence[Unit], old: Sequence[Unit]) -> list[tuple[Unit, SourceToken]]:
    """The tokens of `new` that are not part of a run in `old`."""
    tokens = [(unit, token) for unit in new for token in unit.tokens]
    before, after = [token.text for unit in old for token in unit.tokens], [token.text for _, token in tokens]
    start = next(
        (i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), min(len(before), len(after))
    )
    start = start if start > 1 else 0
    before, after, tokens = before[start:], after[start:], tokens[start:]
    if max(len(before), len(after)) > _MOST_TOKENS:
        surplus = Counter(after) - Counter(before)
        return [(unit, token) for unit, token in tokens if surplus[token.text]]
    blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks() if before else []
    kept = {index for _, first, size in blocks if size > 1 for index in range(first, first + size)}
    return [pair for index, pair in enumerate(tokens) if index not in kept]


def _attach(deltas: list[Delta]) -> None:
    """New helpers and constants are attached when old tests reach them through an extension."""
    waiting = defaultdict(list)
    refactored = {text for d in deltas if d.mode is Mode.REWRITTEN for u in (*d.added, *d.edited) for text in u.key}
    for delta in deltas:
        if delta.mode is Mode.NEW and short_name(delta.scope) not in refactored:
            waiting[short_name(delta.scope)].append(delta)
    callers = [delta for delta in deltas if delta.mode is Mode.EXTENDED and delta.scope.function]
    for caller in callers:
        statements = caller.scope.source.syntax.statements
        branches = {unit for unit in caller.added if unit.node.kind() in statements.conditionals | statements.clauses}
        for unit in (*caller.added, *caller.edited):
            if unit.parent in branches and unit not in branches:
                continue
            known = caller.edited[unit].key if unit in caller.edited else ()
            for index, text in enumerate(unit.key):
                for helper in waiting.pop(text, []) if text not in known else ():
                    helper.mode = Mode.ATTACHED
                    helper.neutral = "true" if {"not", "!"} & set(unit.key[max(0, index - 3) : index]) else "false"
                    callers.append(helper)
