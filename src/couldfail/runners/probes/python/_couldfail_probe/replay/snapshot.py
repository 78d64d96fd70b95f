"""What a sealed fork does at one recorded call: search, control, and confirmation in further forks."""

from __future__ import annotations

import base64
import hashlib
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from time import process_time, time
from typing import Any

from .calls import CRASHES, HANGS, RAISES, RETURNS, Call, Outcome
from .comparison import DIFFERS_FROM_ITSELF, Comparer, Comparison, between, steady
from .inputs import Node, is_portable
from .job import JOB, UNITS, clock, last_error
from .lone_inputs import lone
from .pool import Pool
from .program import Program
from .search import FEWEST_INPUTS, Search
from .tracing import TRACE
from .versions import Version, base_of, marked_work, mutant_of
from .witnesses import call_in_words, described

_INPUTS_PER_MUTANT = 80
_MOST_LONE = 6
_HANG_SECONDS = 1.0
_REPEATS, _REPEATS_OF_CHANCE = 2, 6


def in_a_fork(work: Callable[[Callable[[Any], None]], None]) -> Iterator[Any]:
    """Gives what `work` sends, up to where it ends or dies."""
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
    def __init__(self, program: Program, function: Any, arguments: dict[str, Any], order: dict[str, Any]) -> None:
        """`order` is what `recording` knows of this call once the tests have run."""
        self._program, self._order = program, order
        self._key = order["key"] and pickle.loads(base64.b64decode(order["key"]))
        program.add_reachable([function, *arguments.values()])
        self._work = Version(program) if self._key else marked_work(program)
        self._base = self._work if self._key else base_of(program)
        self._call = call = Call(function, arguments, program, self._base, self._key["now"] if self._key else time())
        self._seeds = {call.with_steps(call.own, pickle.loads(order["steps"]), ()): order["test"]}
        for number, (test, others, steps) in enumerate(order["seeds"]):
            start = call.input_for(pickle.loads(others), (number,))
            self._seeds[call.with_steps(start, pickle.loads(steps), (number,))] = test
        call.note_state([self._base])
        self._is_plain = all(type(each) is not Node for _, each in call.inputs.parts(call.own)) and is_portable(
            arguments
        )
        self._comparer = Comparer(call, self._base, self._work, order["is_inner"])
        self._comparer.seeds = list(self._seeds)

    def records(self) -> Iterator[dict[str, Any]]:
        if self._key:
            yield from self._confirm_on_the_base()
            return
        for message in in_a_fork(self._search):
            if message["type"] == "candidate":
                doubt = {"type": "not-compared", "why": DIFFERS_FROM_ITSELF, "is_unsteady": not message["is_inner"]}
                self._call.expected_errors = message["errors"]
                repeated = list(self._repeated(message["given"], message["times"]))
                yield from repeated or ({**doubt, "unit": unit} for unit in message["units"])
            else:
                yield message

    def _search(self, send: Callable[[Any], None]) -> None:
        change, call = self._program.change, self._call
        call.seconds, end = max(0.5, JOB["seconds"]), clock() + self._order["seconds"]
        started = process_time()
        is_slow = call.make(self._work, call.own).ending == HANGS
        call.seconds = max(0.03, min(call.seconds, 10 * (process_time() - started) * (not is_slow)))
        pool = Pool(change.needed_keys)
        pool.add([*self._order["hints"], *change.constants])
        for names in (change.names[0] ^ change.names[1], change.names[0] & change.names[1]):
            for version in (self._work, self._base):
                version.enter()
                pool.add(space.get(name) for name in sorted(names) for space in call.namespaces)
        pool.add([call.function])
        search = Search(self._comparer, pool, list(self._seeds), end)

        def found(comparison: Comparison) -> None:
            units = self._units_of(comparison.hits)
            is_random = comparison.base.used_chance or comparison.work.used_chance
            times = 1 if comparison.work.ending == HANGS else _REPEATS_OF_CHANCE if is_random else _REPEATS
            message = {"given": comparison.given, "is_inner": comparison.is_inner, "errors": call.expected_errors}
            send({"type": "candidate", "units": units, "times": times, **message})

        adds_a_cache = any(
            each.decorators != other.decorators
            for each, other in change.rewritten()
            if "cache" in each.text + other.text
        )
        search.run(found, "spoil" if adds_a_cache else "again", self._order["grace"])
        mended = filter(None, map(self._comparer.compare_despite_crashes, search.left_out[:_MOST_LONE]))
        owns = [each for each in (*search.compared, *mended) if each.differences and each.given in self._seeds]
        for own in owns[:_MOST_LONE]:
            if not own.is_inner and (fields := lone(search, own)):
                text = call_in_words(call, own.given)
                send(
                    {
                        "type": "lone",
                        "units": self._units_of(own.hits),
                        "test": self._seeds[own.given],
                        "call": text,
                        **fields,
                    }
                )
        for unit in self._order["units"] | {TRACE.marks[m].unit for each in search.telling for m in each.hits}:
            for record in self._about(unit, search):
                send({**record, "unit": unit})

    def _units_of(self, hits: frozenset[int]) -> list[int]:
        marks = (TRACE.marks[mark] for mark in hits)
        blocks = self._order["units"].intersection(self._program.change.block_names)
        return sorted({mark.unit for mark in marks} | blocks)

    def _about(self, unit: int, search: Search) -> Iterator[dict[str, Any]]:
        comparer = self._comparer
        goals = {n: mark.words for n, mark in enumerate(TRACE.marks) if mark.unit == unit and mark.words}
        own = {n for n, mark in enumerate(TRACE.marks) if mark.unit == unit}
        is_block = unit in self._program.change.block_names
        reaching = [each for each in search.compared if is_block or not own.isdisjoint(each.hits)]
        if self._base.problem and is_block:
            yield {"type": "not-compared", "why": f"could not be put back in the running program: {self._base.problem}"}
        elif comparer.unsteady and (is_block or not own.isdisjoint(comparer.unsteady)):
            yield {"type": "not-compared", "why": DIFFERS_FROM_ITSELF, "is_unsteady": True}
        elif not reaching:
            yield {
                "type": "not-compared",
                "why": next(iter(comparer.left_out), "is not reached when the call is made again"),
            }
        else:
            for is_inner in sorted({each.is_inner for each in reaching}):
                some = [each for each in reaching if each.is_inner == is_inner]
                hits = frozenset().union(*(each.hits for each in some))
                missing = list(dict.fromkeys(words for n, words in goals.items() if n not in hits))
                if search.ran_out_of_time and len(search.compared) < FEWEST_INPUTS:
                    missing.append("was varied far, for lack of time")
                is_settled = any(each.differences for each in some)
                told = [] if is_settled else list(self._told(unit, some, search, self._order["told"][unit, is_inner]))
                yield {"type": "compared", "inputs": len(some), "missing": missing, "told": told, "is_inner": is_inner}

    def _told(self, unit: int, compared: list[Comparison], search: Search, known: set[int]) -> Iterator[int]:
        """A crash counts only where no mutant of the group runs through, since any call can show a crash."""
        path, change = UNITS[unit]["path"], self._program.change
        first = [each for each in search.telling if each in compared]
        inputs = [
            *first,
            *compared[:_INPUTS_PER_MUTANT],
            *compared[_INPUTS_PER_MUTANT :: len(compared) // _INPUTS_PER_MUTANT + 1],
        ]
        groups = [(False, each) for each in UNITS[unit]["mutants"]] + [
            (True, each) for each in UNITS[unit]["base_mutants"]
        ]
        end = clock() + JOB["seconds"] / 2
        for number, (on_base, group) in enumerate(groups):
            start, source = (self._base, change.base[path]) if on_base else (self._work, change.work[path])
            fates = set()
            for edit in group if number not in known else ():
                try:
                    fates.add(self._fate(mutant_of(self._program, start, source, edit), inputs, on_base, end))
                except Exception:
                    continue  # It does not compile, or its module does not load.
                if "told" in fates:
                    break
            if "told" in fates or fates == {"crashed"}:
                yield number

    def _fate(self, mutant: Version, inputs: list[Comparison], on_base: bool, end: float) -> str:
        fate = "alike"
        for number, each in enumerate(inputs):
            if clock() > end or (fate == "crashed" and number > 20):
                break
            sound, outcome = each.base if on_base else each.work, self._call.make(mutant, each.given)
            if outcome.ending in (CRASHES, HANGS):
                fate = "crashed"
                if outcome.ending == HANGS:
                    break
            elif outcome.ending in (RETURNS, RAISES) and between(sound, outcome, self._comparer.spelt_keys):
                again = self._call.make(self._base if on_base else self._work, each.given)
                if not between(sound, again, self._comparer.spelt_keys):
                    return "told"
        return fate

    def _afresh(self, version: Version, given: Node, seeds: Iterable[int] = (0,)) -> list[Outcome]:
        """Each in a fork that has run no other input. One that dies gives none."""

        def make(seed: int, send: Callable[[Any], None]) -> None:
            self._call.seconds = _HANG_SECONDS
            send(self._call.make(version, given, seed))

        outcomes = (each for seed in seeds for each in list(in_a_fork(partial(make, seed))))
        return [each for each in outcomes if isinstance(each, Outcome) and each.parts]

    def _repeated(self, given: Node, times: int) -> Iterator[dict[str, Any]]:
        bases, works = (self._afresh(side, given, range(times)) for side in (self._base, self._work))
        if len(bases) + len(works) < 2 * times or bases[0].ending not in (RETURNS, RAISES):
            return
        if not (found := steady(bases, works, self._comparer.spelt_keys)):
            return
        is_inner = self._comparer.is_inner or self._comparer.may_break_invariants(given)
        comparison, work = Comparison(given, bases[0], works[0], is_inner), works[0]
        comparison.differences = found
        own = next(iter(self._seeds))
        is_exact = self._base.is_exact and (self._is_plain or not self._order["ran_before"])
        key = {
            "call": self._order["name"],
            "now": self._call.chance.now,
            "edits": list(self._call.inputs.edits(own, given)),
        }
        key.update(parts=[(path, _digest(before)) for path, before, _ in found], work=work)
        yield {
            "type": "difference",
            "units": self._causes(comparison),
            "test": self._order["test"],
            "is_own": repr(given) in map(repr, self._seeds),
            "is_inner": comparison.is_inner,
            "is_exact": is_exact,
            "key": "" if is_exact else base64.b64encode(pickle.dumps(key)).decode(),
            "hints": [each for _, each in self._call.inputs.parts(given) if type(each) in (int, float, str)][:6],
            **described(self._call, comparison),
        }

    def _causes(self, comparison: Comparison) -> list[int]:
        """Those whose old version alone makes the work give something else, or else all that the input ran."""
        units = self._units_of(comparison.hits)
        rewritten = [unit for unit in units if UNITS[unit]["base"] and UNITS[unit]["work"]]

        def is_a_cause(unit: int) -> bool:
            outcomes = self._afresh(base_of(self._program, [unit]), comparison.given)
            sound = (each for each in outcomes if each.ending in (RETURNS, RAISES))
            return any(between(each, comparison.work, self._comparer.spelt_keys) for each in sound)

        return (list(filter(is_a_cause, rewritten[:8])) if rewritten[1:] else rewritten) or units

    def _confirm_on_the_base(self) -> Iterator[dict[str, Any]]:
        given, keys = next(iter(self._seeds)), self._comparer.spelt_keys
        for path, value in self._key["edits"]:
            given = self._call.inputs.replaced(given, path, value)
        found = [
            each for outcome in self._afresh(self._base, given) for each in between(outcome, self._key["work"], keys)
        ]
        if any((path, _digest(before)) in self._key["parts"] for path, before, _ in found):
            yield {"type": "confirmed", "key": self._order["key"]}
