"""Looks for inputs on which the versions differ, guided by what each input ran and compared."""

from __future__ import annotations

import os
import random
import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from .calls import TWICE
from .comparison import FAILS_ON_THE_BASE, TOO_LONG, Comparer, Comparison
from .guesses import in_place_of, measure, with_measure
from .inputs import LIVE, STEPS, Node, Path, is_atom
from .job import clock
from .pool import Pool
from .tracing import TRACE
from .variations import interleaved, simpler, variations

MAX_INPUTS = 4000
"""For one recorded call."""
FEWEST_INPUTS = 30
_TO_DOUBT_HINTS = 700
"""An inner call's witness stands unless many inputs here show that no caller gives it."""
_PATIENCE = 900
"""Inputs in a row that may show nothing new."""
_AFTER_A_DIFFERENCE = 250
_MOST_KINDS = 6
_SHRINKING_STEPS = 200
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL|DSN|_URL")
_SECRETS = re.compile(
    "|".join([re.escape(v) for k, v in os.environ.items() if _SECRET_NAME.search(k) and len(v) > 7] or ["(?!)"])
)


class Search:
    def __init__(self, comparer: Comparer, pool: Pool, seeds: list[Node], end: float) -> None:
        self.comparer, self.inputs, self.pool, self.seeds, self.end = comparer, comparer.call.inputs, pool, seeds, end
        self.compared: list[Comparison] = []
        self.telling: list[Comparison] = []
        """Those that did something new."""
        self.left_out: list[Node] = []
        """The seeds that did not count."""
        self.ran_out_of_time = False
        self._dice = random.Random(0)
        self._tried: set[str] = set()
        self._features: set[Any] = set()
        self._kinds: set[Any] = set()
        self._solved: set[Any] = set()
        self._urgent: deque[Node] = deque()
        self._queues: deque[tuple[Comparison, Iterator[tuple[Path, Any]]]] = deque()
        self._stop_at = _PATIENCE

    def run(self, found: Callable[[Comparison], None], repeats: str, grace: float, hints: list[Any]) -> None:
        """`repeats` is how a call is to follow another. Slow calls may go `grace` seconds past the end."""
        for seed in self.seeds:
            if (seed is self.seeds[0] or clock() < self.end) and not self._try(seed, found):
                self.left_out.append(seed)
        # The input that shows a bug may crash the base or take long, while those around it do not.
        is_worth_it = not self.telling and self.comparer.left_out.keys() <= {FAILS_ON_THE_BASE, TOO_LONG}
        for seed in self.left_out[:2] if is_worth_it else ():
            for path, value in islice(self._variations(seed), 40):
                if clock() < self.end and not self.telling:
                    self._try(self.inputs.replaced(seed, path, value), found)
        for first in self.telling[:2]:
            places = (
                (path, hint) for hint in hints for path, each in self._parts(first.given) if type(each) is type(hint)
            )
            self._urgent += (self.inputs.replaced(first.given, *place) for place in islice(places, 30))
        self._urgent += [Node(LIVE, (), {**each.given.fields, TWICE: repeats}) for each in self.telling[:2]]
        self._urgent += (each for first in self.telling[:3] for each in self._without_an_option(first.given))
        for turn in range(3 * MAX_INPUTS):
            is_late = clock() > self.end + grace * (
                len(self._tried) < (_TO_DOUBT_HINTS if hints else FEWEST_INPUTS + 10)
            )
            self.ran_out_of_time = is_late and bool(self._queues)
            is_stale = not self._queues and turn > 20 * len(self._tried)
            if not self.telling or is_stale or len(self._tried) > min(self._stop_at, MAX_INPUTS) or is_late:
                return
            if self._urgent and turn % 3:
                self._try(self._urgent.popleft(), found)
            elif self._queues and (turn < 150 or turn % 4):
                self._try_the_next_variation(found, repeats if repeats == "spoil" and turn % 5 == 0 else "")
            else:
                self._try(self._at_random(), found)

    def _try(self, given: Node, found: Callable[[Comparison], None]) -> Comparison | None:
        if (key := repr(given)) in self._tried:
            return None
        self._tried.add(key)
        comparison = self.comparer.compare(given)
        if comparison is None:
            return None
        self.compared.append(comparison)
        if not self._features.issuperset(features := comparison.features):
            self._features |= features
            self._stop_at = max(self._stop_at, len(self._tried) + (0 if self._kinds else _PATIENCE))
            self.telling.append(comparison)
            self._queues.append((comparison, self._variations(given)))
            self._urgent += islice(self._guesses(comparison), 40)
        has_room = len(self._kinds) < _MOST_KINDS * (1 + (comparison.crashes and not comparison.is_inner))
        if comparison.differences and comparison.kind not in self._kinds and has_room:
            if not (self._kinds or comparison.is_inner or given in self.seeds):
                self._stop_at = len(self._tried) + _AFTER_A_DIFFERENCE
            self._kinds.add(comparison.kind)
            found(self._shrunk(comparison))
        return comparison

    def _try_the_next_variation(self, found: Callable[[Comparison], None], repeats: str) -> None:
        parent, queue = self._queues.popleft()
        path, value = next(queue, ((), None))
        if path:
            self._queues.append((parent, queue))
            given = self.inputs.replaced(parent.given, path, value)
            self._urgent += [Node(LIVE, (), {**given.fields, TWICE: repeats})] if repeats else []
            if child := self._try(given, found):
                self._urgent += self._solutions(parent, child, path)

    def _parts(self, given: Node) -> list[tuple[Path, Any]]:
        parts = (part for part in self.inputs.parts(given) if self.comparer.may_vary(given, part[0]))
        # A secret that was varied would escape its mask.
        return [(path, each) for path, each in parts if not (type(each) is str and _SECRETS.search(each))]

    def _values_for(self, path: Path, value: Any, parts: list[tuple[Path, Any]]) -> Iterator[Any]:
        """With what the tests' other calls gave there, which may be of another type."""
        seen = [
            each for seed in self.seeds[:12] for each in self.values_at(seed, path) if is_atom(each) or not path[1:]
        ]
        starts = [value] if value is not None else [each for each in seen if each is not None][:1]
        if value and type(value) in (list, dict) and path != (STEPS,):
            seen += [value + each for each in seen if type(each) is type(value) is list][:2]
        others = [each for other, each in parts if other != path and other[: len(path)] != path][:40]
        seen += self.comparer.call.declared(path, value)
        return interleaved([seen, *(variations(each, self.pool, others, self._dice) for each in starts)])

    def values_at(self, given: Node, path: Path) -> list[Any]:
        try:
            return [self.inputs.at(given, path)]
        except KeyError:
            return []

    def _variations(self, given: Node) -> Iterator[tuple[Path, Any]]:
        parts = self._parts(given)

        def at(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
            return ((path, each) for each in self._values_for(path, value, parts))

        return interleaved(at(*part) for part in parts[:60])

    def _at_random(self) -> Node:
        given = self._dice.choice(self.telling).given
        for _ in range(self._dice.randint(2, 3)):
            parts = self._parts(given)
            if parts:
                path, value = self._dice.choice(parts)
                values = list(islice(self._values_for(path, value, parts), self._dice.choice((6, 12, 50))))
                given = self.inputs.replaced(given, path, self._dice.choice(values or [value]))
        return given

    def _guesses(self, comparison: Comparison) -> Iterator[Node]:
        """Where the code compares a part of the input with something, that is put in its place."""
        parts = self._parts(comparison.given)
        pairs = sorted(comparison.pairs, key=lambda pair: not TRACE.marks[pair[0]].words)

        def for_pair(seen: Any, wanted: Any) -> Iterator[Node]:
            for path, value in parts:
                for each in in_place_of(value, seen, wanted):
                    yield self.inputs.replaced(comparison.given, path, each)

        unique = {(mark, id(a), id(b)): (a, b) for mark, a, b in pairs[:60]}.values()
        return interleaved(for_pair(*each) for a, b in unique for each in ((a, b), (b, a)))

    def _solutions(self, parent: Comparison, child: Comparison, path: Path) -> Iterator[Node]:
        """If moving a number narrows the gap in a comparison, moving it further may close it."""
        old, new = self.inputs.at(parent.given, path), self.inputs.at(child.given, path)
        if type(old) is not type(new) or (before := measure(old)) is None or (after := measure(new)) is None:
            return
        for mark, gap in child.gaps.items():
            first = parent.gaps.get(mark, gap)
            if gap and first != gap and before != after and (key := (id(parent), path, mark)) not in self._solved:
                self._solved.add(key)
                target = before - first * (after - before) / (gap - first)
                yield from (self.inputs.replaced(parent.given, path, each) for each in with_measure(old, target))

    def _shrunk(self, comparison: Comparison) -> Comparison:
        comparison = self.comparer.cut_after_its_step(comparison)
        steps, end = _SHRINKING_STEPS, max(self.end, clock() + 0.1)
        while steps:
            for given in self._simpler_inputs(comparison.given):
                steps -= 1
                smaller = self.comparer.compare(given)
                if smaller and smaller.differences and smaller.is_like(comparison):
                    comparison = smaller
                    break
                if not steps or clock() > end:
                    return comparison
            else:
                break
        return comparison

    def _without_an_option(self, given: Node) -> Iterator[Node]:
        for name in (name for name in given.fields if name == TWICE or name in self.inputs.settable[()]):
            yield Node(LIVE, (), {key: each for key, each in given.fields.items() if key != name})

    def _is_field(self, given: Node, path: Path) -> bool:
        owners = (self.inputs.at(given, path[:length]) for length in range(1, len(path)))
        return any(type(each) is Node and each.kind == LIVE for each in owners)

    def _simpler_inputs(self, given: Node) -> Iterator[Node]:
        inputs = self.inputs
        yield from self._without_an_option(given)
        own = self.seeds[0]
        for path, value in self._parts(given):
            was = self.values_at(own, path)
            if type(value) is Node and value.kind == LIVE:
                for name in value.fields:
                    kept = {key: each for key, each in value.fields.items() if key != name}
                    yield inputs.replaced(given, path, Node(LIVE, value.origin, kept))
            is_record = type(value) is dict and not self.pool.needed_keys.isdisjoint(value)
            # The test's own short words and the fields of its objects read best as they are.
            is_familiar = was == [value] and ((type(value) is str and len(value) < 25) or self._is_field(given, path))
            if type(value) is str and was and type(was[0]) is str and len(was[0]) < 25 and not is_familiar:
                yield inputs.replaced(given, path, was[0])
            if not (is_record or is_familiar):
                yield from (inputs.replaced(given, path, each) for each in simpler(value))
