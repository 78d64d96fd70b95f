"""What a sealed fork does at one recorded call. It searches in a further fork, and so stays as the test left it."""

from __future__ import annotations

import base64
import hashlib
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from time import process_time, time
from typing import Any, NamedTuple

from .calls import HANGS, RAISES, RETURNS, Call, Outcome
from .comparison import DIFFERS_FROM_ITSELF, Comparer, Comparison, between, steady
from .control import records_about
from .inputs import Node, is_portable
from .job import JOB, UNITS, clock, last_error
from .lone_inputs import lone
from .pool import Pool
from .program import Program
from .search import Search
from .tracing import TRACE
from .versions import Version, base_of, marked_work
from .witnesses import call_in_words, described

_MOST_LONE = 6
_MOST_CAUSES = 8
_HANG_SECONDS = 1.0


class Order(NamedTuple):
    """What is known of a call once the tests have run."""

    name: tuple[str, str, int]
    """Its test, its function, and which of that test's calls of it this is."""
    units: set[int]
    is_inner: bool
    has_changed_caller: bool
    ran_before: bool
    """Whether the test had run changed code by then."""
    steps: bytes
    seeds: list[tuple[str, bytes, bytes]]
    """Other calls of the same function: each one's test, arguments and steps."""
    seconds: float
    grace: float
    told: dict[tuple[int, bool], set[int]]
    hints: list[Any]
    """Values from the witnesses so far, if an inner call of its units has given one."""
    key: str
    """Of the witness to confirm, in a run on the base."""


def _messages_from(work: Callable[[Callable[[Any], None]], None]) -> Iterator[Any]:
    """Does it in a fork, and gives what it sends up to where it ends or dies."""
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            with os.fdopen(writing, "wb", buffering=0) as pipe:
                try:
                    work(lambda message: pickle.dump(message, pipe))
                except BaseException:
                    pickle.dump({"type": "failed", "why": last_error()}, pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as answers:
        try:
            while answers.peek(1):
                yield pickle.load(answers)
        finally:
            os.waitpid(pid, 0)


def _digest(description: Any) -> str:
    return hashlib.sha256(ascii(description).encode()).hexdigest()


class Snapshot:
    def __init__(self, program: Program, function: Any, arguments: dict[str, Any], order: Order) -> None:
        self._program, self._order = program, order
        self._key = pickle.loads(base64.b64decode(order.key)) if order.key else {}
        program.add_reachable([function, *arguments.values()])
        self._work = Version(program) if self._key else marked_work(program)
        self._base = self._work if self._key else base_of(program)
        self._call = call = Call(function, arguments, program, self._base, self._key.get("now") or time())
        self._seeds = {call.with_steps(call.own, pickle.loads(order.steps), ()): order.name[0]}
        for number, (test, others, steps) in enumerate(order.seeds):
            start = call.input_for(pickle.loads(others), (number,))
            self._seeds[call.with_steps(start, pickle.loads(steps), (number,))] = test
        call.note_state([self._base])
        self._is_plain = is_portable(arguments) and not any(call.inputs.nodes_in(call.own))
        is_public = not function.__name__.startswith("_") and "<locals>" not in function.__qualname__
        # What an unchanged caller really gave a public function breaks no precondition.
        trusts_seeds = not order.is_inner or (is_public and not order.has_changed_caller)
        self._comparer = Comparer(call, self._base, self._work, list(self._seeds), order.is_inner, trusts_seeds)

    def records(self) -> Iterator[dict[str, Any]]:
        if self._key:
            yield from self._confirm_on_the_base()
            return
        for message in _messages_from(self._search):
            if message["type"] != "candidate":
                yield message
            elif difference := self._repeated(message):
                yield difference
            else:
                doubt = {"type": "not-compared", "why": DIFFERS_FROM_ITSELF, "is_unsteady": not message["is_inner"]}
                yield from ({**doubt, "unit": unit} for unit in message["units"])

    def _search(self, send: Callable[[Any], None]) -> None:
        order, call = self._order, self._call
        call.seconds, end, started = max(0.5, JOB["seconds"]), clock() + order.seconds, process_time()
        is_slow = call.make(self._work, call.own).ending == HANGS
        call.seconds = max(0.03, min(call.seconds, 10 * (process_time() - started) * (not is_slow)))
        search = Search(self._comparer, self._pool(), list(self._seeds), end)

        def found(each: Comparison) -> None:
            fields = {
                "given": each.given,
                "seeds": each.seeds,
                "is_inner": each.is_inner,
                "errors": call.expected_errors,
            }
            send({"type": "candidate", "units": self._units_of(each), **fields})

        search.run(found, "spoil" if self._program.change.cached else "again", order.grace, order.hints)
        mended = filter(None, map(self._comparer.compare_despite_crashes, search.left_out[:_MOST_LONE]))
        owns = [each for each in (*search.compared, *mended) if each.differences and each.given in self._seeds]
        for own in () if order.is_inner else owns[:_MOST_LONE]:
            if fields := lone(search, own):
                fields.update(test=self._seeds[own.given], call=call_in_words(call, own.given))
                send({"type": "lone", "units": self._units_of(own), **fields})
        for unit in sorted(order.units.union(*map(self._units_of, search.telling))):
            for record in records_about(unit, search, order.told):
                send(record)

    def _pool(self) -> Pool:
        change = self._program.change
        pool = Pool(change.needed_keys)
        pool.add([*self._order.hints, *change.constants])
        for names in (change.names[0] ^ change.names[1], change.names[0] & change.names[1]):
            for version in (self._work, self._base):
                version.enter()
                pool.add(space.get(name) for name in sorted(names) for space in self._call.namespaces)
        pool.add([self._call.function])
        return pool

    def _units_of(self, comparison: Comparison) -> list[int]:
        blocks = self._order.units.intersection(self._program.change.block_names)
        return sorted({TRACE.marks[mark].unit for mark in comparison.hits} | blocks)

    def _afresh(self, version: Version, given: Node, seeds: Iterable[int] = (0,)) -> list[Outcome]:
        """Each in a fork that has run no other input. One that dies gives none."""

        def make(seed: int, send: Callable[[Any], None]) -> None:
            self._call.seconds = _HANG_SECONDS
            send(self._call.make(version, given, seed))

        outcomes = (each for seed in seeds for each in list(_messages_from(partial(make, seed))))
        return [each for each in outcomes if isinstance(each, Outcome) and each.parts]

    def _repeated(self, candidate: dict[str, Any]) -> dict[str, Any] | None:
        given, seeds, call = candidate["given"], candidate["seeds"], self._call
        call.expected_errors = candidate["errors"]
        bases, works = (self._afresh(side, given, seeds) for side in (self._base, self._work))
        if len(bases) + len(works) < 2 * len(seeds) or bases[0].ending not in (RETURNS, RAISES):
            return None
        comparison = Comparison(given, bases[0], works[0], candidate["is_inner"])
        comparison.differences = steady(bases, works, self._comparer.spelt_keys)
        if not comparison.differences:
            return None
        is_exact = self._base.is_exact and (self._is_plain or not self._order.ran_before)
        key = {
            "call": self._order.name,
            "now": call.chance.now,
            "edits": list(call.inputs.edits(next(iter(self._seeds)), given)),
            "parts": [(path, _digest(before)) for path, before, _ in comparison.differences],
            "work": works[0],
        }
        return {
            "type": "difference",
            "units": self._causes(comparison),
            "test": self._order.name[0],
            "is_own": repr(given) in map(repr, self._seeds),
            "is_inner": comparison.is_inner,
            "is_exact": is_exact,
            "key": "" if is_exact else base64.b64encode(pickle.dumps(key)).decode(),
            "hints": [each for _, each in call.inputs.parts(given) if type(each) in (int, float, str)][:6],
            **described(call, comparison),
        }

    def _causes(self, comparison: Comparison) -> list[int]:
        """Those whose old version alone makes the work give something else, or else all that the input ran."""
        units = self._units_of(comparison)
        rewritten = [unit for unit in units if UNITS[unit]["base"] and UNITS[unit]["work"]]

        def is_a_cause(unit: int) -> bool | None:
            """None if its old version does not run by itself."""
            outcomes = self._afresh(base_of(self._program, [unit]), comparison.given)
            sound = [each for each in outcomes if each.ending in (RETURNS, RAISES)]
            return bool(between(sound[0], comparison.work, self._comparer.spelt_keys)) if sound else None

        found = {unit: not rewritten[1:] or is_a_cause(unit) for unit in rewritten[:_MOST_CAUSES]}
        # A class is put back with all its methods, so it seems a cause whenever one of them is.
        methods = [unit for unit in found if found[unit] and UNITS[unit]["is_function"]]
        return methods or [unit for unit in found if found[unit] is not False and any(found.values())] or units

    def _confirm_on_the_base(self) -> Iterator[dict[str, Any]]:
        given = next(iter(self._seeds))
        for path, value in self._key["edits"]:
            given = self._call.inputs.replaced(given, path, value)
        for outcome in self._afresh(self._base, given):
            found = between(outcome, self._key["work"], self._comparer.spelt_keys)
            if any((path, _digest(before)) in self._key["parts"] for path, before, _ in found):
                yield {"type": "confirmed", "key": self._order.key}
