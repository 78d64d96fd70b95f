"""One input on both versions: whether it counts, and what differs beyond chance."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from itertools import chain
from typing import Any

from .calls import CRASHES, HANGS, OUTSIDE, RAISES, RETURNS, ROWS, TWICE, UNBUILT, Call, Outcome
from .inputs import LIVE, MADE, STEPS, Node, Path, is_atom
from .outcomes import ITERATOR, SEQUENCE, differences, has_other_numbers
from .pool import is_number
from .tracing import TRACE
from .versions import Version

_SEEDS = 7
_EMPTY = ((ITERATOR, "list", {}), (SEQUENCE, "list", {}))  # type: ignore[var-annotated]
_MOST_HANGS = 3
DIFFERS_FROM_ITSELF = "differs from itself"
SHARED = "shared"
"""Stands for the path of a difference where a result is no longer a copy."""
TOO_LONG = "takes too long"
FAILS_ON_THE_BASE = "fails on the base's code"


def between(base: Outcome, work: Outcome, spelt_keys: Collection[Any]) -> list[tuple[Path, Any, Any]]:
    """Where one of them fails and the other does not, what it left behind is beside the point."""
    if base.ending == work.ending and base.parts.keys() == work.parts.keys():
        found = (differences(base.parts[name], work.parts[name], spelt_keys, (name,)) for name in base.parts)
        return [*chain.from_iterable(found)] or [((SHARED,), False, True)] * (work.is_shared and not base.is_shared)
    return list(differences(base.parts.get("result"), work.parts.get("result"), spelt_keys, ("result",)))


def steady(
    bases: Sequence[Outcome], works: Sequence[Outcome], spelt_keys: Collection[Any]
) -> list[tuple[Path, Any, Any]]:
    """The differences that every run shows, at places where neither version differs from itself."""
    noise = {path for some in (bases, works) for each in some[1:] for path, _, _ in between(some[0], each, spelt_keys)}
    found = between(bases[0], works[0], spelt_keys)
    return [each for each in found if not any(each[0][: len(path)] == path[: len(each[0])] for path in noise)]


class Comparison:
    def __init__(self, given: Node, base: Outcome, work: Outcome, is_inner: bool) -> None:
        self.given, self.base, self.work, self.is_inner = given, base, work, is_inner
        self.differences: list[tuple[Path, Any, Any]] = []
        self.seeds: Sequence[int] = (0,)
        """Those of chance under which the differences hold."""
        self.pairs = base.pairs + work.pairs
        self.gaps: dict[int, float] = {}
        """For each comparison of amounts, how near its two sides came."""
        limits = set()
        for mark, left, right in self.pairs:
            gap = _gap(left, right)
            if gap is not None and abs(gap) < abs(self.gaps.get(mark, float("inf"))):
                self.gaps[mark] = gap
            if mark in TRACE.orderings and (gap == 0 or (gap is None and _are_alike(left, right))):
                limits.add(mark)
            limits.update(goal for member, goal in TRACE.members.get(mark, ()) if _are_alike(left, member))
        self.hits = base.hits | work.hits | limits

    @property
    def features(self) -> set[Any]:
        """An input is worth varying further if it is the first to have one of them."""
        result = self.base.parts["result"]
        shape = (
            (result[0], result[1] * (self.base.ending == RAISES), min(len(result[2]), 2))
            if type(result) is tuple
            else bool(result)
        )
        signs = ((mark, gap > 0, gap < 0) for mark, gap in self.gaps.items())
        options = frozenset(self.given.fields) if len(self.given.fields) < 4 else ()
        return {(self.is_inner, each) for each in (*self.hits, *signs, shape, len(self.hits), options)}

    @property
    def crashes(self) -> bool:
        return self.base.ending == RETURNS and self.work.ending in (CRASHES, HANGS)

    @property
    def kind(self) -> Any:
        goals = frozenset(mark for mark in self.base.hits | self.work.hits if TRACE.marks[mark].words)
        return (
            self.is_inner,
            self.base.ending,
            self.work.ending,
            self.differences[0][0][0],
            None if self.crashes else goals,
        )

    def is_like(self, other: Comparison) -> bool:
        return self.kind[:4] == other.kind[:4] or (other.is_inner and self.kind[1:4] == other.kind[1:4])


def _gap(left: Any, right: Any) -> float | None:
    if is_number(left) and is_number(right):
        return float(left) - float(right)
    if type(left) is type(right) and isinstance(left, (date, timedelta)):
        is_comparable = bool(getattr(left, "tzinfo", None)) == bool(getattr(right, "tzinfo", None))
        return (left - right).total_seconds() if is_comparable else None
    return None


def _are_alike(left: Any, right: Any) -> bool:
    return (
        type(left) is type(right) and (is_atom(left) or type(left) in (tuple, list, set)) and repr(left) == repr(right)
    )


class Comparer:
    def __init__(
        self, call: Call, base: Version, work: Version, seeds: list[Node], is_inner: bool, trusts_seeds: bool
    ) -> None:
        self.call, self.base, self.work, self.is_inner = call, base, work, is_inner
        self.seeds, self._trusts_seeds = seeds, trusts_seeds
        self.left_out: Counter[str] = Counter()
        """Why inputs did not count."""
        self.unsteady: set[int] = set()
        """The marks of inputs that gave unlike outcomes on one version."""
        self.unlike: dict[str, frozenset[int]] = {}
        """Differences that make no witness, each with the marks of an input that shows it."""
        change = call.program.change
        self.spelt_keys = {*change.constants, *change.names[0], *change.names[1]}
        self._traded = change.names[0] ^ change.names[1]
        self._hangs = 0
        held = (key for path, _ in call.inputs.parts(call.own) for key in path[1:] if isinstance(key, str))
        # The work has built them, and the base may keep other things there.
        self._holds_new_layout = any(key.lstrip(".") in change.relaid_fields for key in held)

    def compare(self, given: Node) -> Comparison | None:
        """None for an input that is outside the base's domain, or that cannot be judged."""
        call = self.call
        base = call.make(self.base, given)
        if base.ending == CRASHES and given in self.seeds and self._is_expected(base, call.make(self.work, given)):
            base = call.make(self.base, given)
        is_asserted = base.ending == CRASHES and base.parts["result"][1] == "AssertionError" and not self.is_inner
        if is_asserted and call.make(self.work, given).ending == RETURNS:
            self.unlike.setdefault("takes an input that the base asserted against", base.hits)
        work = call.make(self.work, given) if base.ending in (RETURNS, RAISES) else base
        self._hangs += work.ending == HANGS and work is not base
        if work is base or work.ending in (OUTSIDE, UNBUILT) or (work.ending == HANGS and self._hangs > _MOST_HANGS):
            words = {OUTSIDE: f"needs the outside world ({work.why})", HANGS: TOO_LONG}
            self.left_out[words.get(work.ending, FAILS_ON_THE_BASE)] += 1
            return None
        is_inner = not self._trusts_seeds if given in self.seeds else self.is_inner
        comparison = Comparison(given, base, work, is_inner or self._may_break_invariants(given))
        if base.parts != work.parts or repr(base.parts) != repr(work.parts) or work.is_shared:
            comparison.differences = between(base, work, self.spelt_keys)
        if comparison.differences and self._rests_on_no_promise(comparison):
            comparison.differences = []
            return comparison
        if comparison.differences and work.ending != HANGS:
            self._take_out_chance(comparison)
        if not (comparison.differences or comparison.is_inner):
            self._note_habits(base, work)
        return comparison

    def _note_habits(self, base: Outcome, work: Outcome) -> None:
        hits = base.hits | work.hits
        for words, before in base.habits.items():
            after = work.habits.get(words, before)
            if not (before <= after if type(before) is set else before == after):
                self.unlike.setdefault(words, hits)
        if has_other_numbers(base.parts["result"], work.parts["result"]):
            self.unlike.setdefault("gives a number of another type", hits)

    def _rests_on_no_promise(self, comparison: Comparison) -> bool:
        """A loop that does not start is no answer to a negative size, and a set has no order."""
        base = comparison.base
        is_idle = any(loop in base.hits and body not in base.hits for loop, body in TRACE.loops.items())
        if base.parts["result"] in _EMPTY or (is_idle and comparison.work.ending != HANGS):
            return self._has_a_new_negative(comparison.given)
        results = [each.parts["result"] for each in (base, comparison.work)]
        are_lists = all(type(each) is tuple and each[0] == SEQUENCE for each in results)
        lists_a_set = are_lists and self.call.program.change.lists_a_set
        return lists_a_set and sorted(map(repr, results[0][2].values())) == sorted(map(repr, results[1][2].values()))

    def _take_out_chance(self, comparison: Comparison) -> None:
        base, work = comparison.base, comparison.work

        def steady_under(seeds: Sequence[int]) -> bool:
            bases, works = (
                [first, *(self.call.make(side, comparison.given, seed) for seed in seeds[1:])]
                for side, first in ((self.base, base), (self.work, work))
            )
            comparison.seeds, comparison.differences = seeds, steady(bases, works, self.spelt_keys)
            return bool(comparison.differences)

        is_private = all(any(step.startswith("._") for step in path) for path, _, _ in comparison.differences)
        # Both may put the same secret tokens in the same places, as into a page. Dice can be read in many fair ways.
        is_steady = steady_under((0, 0) if base.draws == work.draws and not base.draws[1] else range(_SEEDS))
        if not (is_steady or is_private):
            self.unsteady |= comparison.hits or {-1}

    def compare_despite_crashes(self, given: Node) -> Comparison | None:
        """Only to tell which inputs a fix reaches. What it gives is no witness."""
        base, work = (self.call.make(side, given) for side in (self.base, self.work))
        if not {base.ending, work.ending} <= {RETURNS, RAISES, CRASHES}:
            return None
        comparison = Comparison(given, base, work, self.is_inner)
        comparison.differences = between(base, work, self.spelt_keys)
        return comparison

    def _has_a_new_negative(self, given: Node) -> bool:
        def negatives(node: Node) -> set[Path]:
            return {
                path for path, each in self.call.inputs.parts(node) if type(each) is int and each < 0 and not path[1:]
            }

        return bool(negatives(given).difference(*map(negatives, self.seeds)))

    def _is_expected(self, base: Outcome, work: Outcome) -> bool:
        """An error that both give on a passing test's own input is one that the test asks for."""
        names = [each.parts["result"][1] for each in (base, work) if each.ending in (RAISES, CRASHES)]
        self.call.expected_errors.update(names[:1] if names[:1] == names[1:] else ())
        return names[0] in self.call.expected_errors

    def may_vary(self, given: Node, path: Path) -> bool:
        parameter = self.call.parameters.get(path[0])
        is_spread = parameter is not None and parameter.kind is parameter.VAR_KEYWORD and not path[1:]
        return path[0] != TWICE and not is_spread

    def _may_break_invariants(self, given: Node) -> bool:
        """Whether it sets a field that no caller could, or one that the change trades for another."""
        if self._holds_new_layout or ROWS in given.fields:
            return True
        if given in self.seeds:
            return False
        inputs = self.call.inputs
        for node in (node for node in inputs.nodes_in(given) if node.kind in (LIVE, MADE)):
            held = {str(key).lstrip(".") for key in inputs.children(node)}
            first = inputs.first_fields.get(node.origin, {})
            for key, value in node.fields.items():
                is_set = node.kind == LIVE or str(key).startswith(".")
                if is_set and value is not first.get(key, node) and repr(value) != repr(first.get(key, node)):
                    name = key.lstrip(".")
                    if name.startswith("_") or (name in self._traded and len(held & self._traded) > 1):
                        return True
        return False

    def cut_after_its_step(self, comparison: Comparison) -> Comparison:
        path, fields = comparison.differences[0][0], comparison.given.fields
        taken = len(comparison.work.parts.get("earlier", ("", "", fields.get(STEPS, ())))[2])
        count = int(path[1][1:-1]) if path[0] == "earlier" and path[1:] else taken
        if STEPS not in fields or count >= len(fields[STEPS]):
            return comparison
        cut = self.compare(Node(LIVE, (), {**fields, STEPS: fields[STEPS][:count]}))
        return cut if cut and cut.differences else comparison
