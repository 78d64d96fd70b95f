"""Whether the work treats one of the tests' own inputs unlike all its neighbours."""

from __future__ import annotations

from typing import Any

from .calls import HANGS, RETURNS
from .comparison import Comparison
from .inputs import Node, Path, is_atom
from .pool import is_number
from .search import Search
from .tracing import TRACE
from .variations import neighbours

_MOST_PARTS = 16


def _way(comparison: Comparison) -> frozenset[Any]:
    """Through the work's changed code, with how its lookups and comparisons came out."""
    found = (
        (mark, _matches(left, right))
        for mark, left, right in comparison.work.pairs
        if TRACE.marks[mark].is_changed and mark not in TRACE.orderings
    )
    return frozenset((*(mark for mark in comparison.work.hits if TRACE.marks[mark].is_changed), *found))


def _matches(left: Any, right: Any) -> bool:
    if type(left) is dict or type(right) in (dict, set, frozenset, list, tuple):
        table, key = (left, right) if type(left) is dict else (right, left)
        if any(repr(key) == repr(each) for each in table):
            return True
    return repr(left) == repr(right)


def _is_edge(value: Any, limits: list[Any]) -> bool:
    if is_number(value):
        return value in (0, 1, -1) or any(abs(value - number) <= 1 for number in limits if abs(number) > 2)
    return not isinstance(value, str) or not any(map(str.isalnum, value))


def _are_siblings(rivals: list[Any]) -> bool:
    """One number that the base singles out is as likely a base case as the start of a table."""
    tables = [each for each in rivals if type(each) in (dict, set, frozenset, list, tuple) and each]
    values = {repr(each): each for each in rivals if is_atom(each) and not _is_edge(each, [])}
    return bool(tables) or len(values) > 1 or not all(map(is_number, values.values()))


def _plain(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else value


def lone(search: Search, own: Comparison) -> dict[str, Any] | None:
    """The fields of a `Lone` record. None if no part of the input is needed for the difference."""
    inputs, comparer = search.inputs, search.comparer
    tried: dict[Path, list[Comparison]] = {}
    for path, value in [part for part in inputs.parts(own.given) if is_atom(part[1])][:_MOST_PARTS]:
        others = [inputs.replaced(own.given, path, each) for each in neighbours(value)]
        known = {repr(seed) for seed in search.seeds}
        tried[path] = list(
            filter(None, (comparer.compare_despite_crashes(each) for each in others if repr(each) not in known))
        )

    def is_of_its_sort(other: Comparison) -> bool:
        """A file's name or a row's key has no neighbours: with another, the base finds nothing to work on."""
        return bool(other.work.hits) and (other.base.hits, other.base.ending) == (own.base.hits, own.base.ending)

    agreeing = (path for path, some in tried.items() if not any(each.differences for each in some))
    needed = [path for path in agreeing if sum(map(is_of_its_sort, tried[path])) > 1]
    if not needed:
        return None
    values = [inputs.at(own.given, path) for path in needed]

    def key_of(given: Node) -> str:
        return repr([list(map(_plain, search.values_at(given, path))) for path in needed])

    own_keys = set(map(key_of, search.seeds))
    near = [each for path in needed for each in tried[path]]
    others_compared = [each for each in (*near, *search.compared) if key_of(each.given) not in own_keys]
    way, goals = _way(own), own.work.hits.difference(*(each.work.hits for each in near))
    operands = [(a, b) for _, left, right in own.base.pairs for a, b in ((left, right), (right, left))]
    limits = [b for a, b in operands if is_number(a) and is_number(b) and a in values]
    ordered = [side for mark, *sides in own.base.pairs if mark in TRACE.orderings for side in sides]
    rivals = [
        b for a, b in operands if is_atom(a) and _plain(a) in map(_plain, values) and not any(b is o for o in ordered)
    ]
    rest = [
        each
        for path, some in tried.items()
        if path not in needed
        for each in some
        if each.differences and each.work.ending != HANGS
    ]
    answers = {repr(each.base.parts["result"]) for each in others_compared if each.base.ending == RETURNS}
    return {
        "line": min((TRACE.marks[mark].line for mark in goals if TRACE.marks[mark].is_changed), default=0),
        "values": list(map(repr, values)),
        "neighbours": len(others_compared),
        "alike": sum(bool(each.differences) or _way(each) == way for each in others_compared),
        "is_edge": all(_is_edge(value, limits) for value in values),
        "has_siblings": _are_siblings(rivals),
        "is_fixed": all(
            each.work.parts[part] == own.work.parts[part] for each in rest for part in ("result", "printed")
        ),
        "base_computes": len(answers) > 1 and own.base.ending == RETURNS,
    }
