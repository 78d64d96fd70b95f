"""Tries mutants without starting pytest again: collect once, then fork for each."""

from __future__ import annotations

import gc
import json
import time
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from . import plan
from .events import Events
from .processes import in_a_fork
from .swapping import Module

_CRASHES_TOLERATED = 5


def _failures(item: Any, following: Any) -> list[Any]:
    # Rendering a traceback costs more than most tests do.
    item._repr_failure_py = lambda *args, **named: "failed"
    return [report for report in runtestprotocol(item, log=False, nextitem=following) if report.failed]


class MutantLoop:
    def __init__(self, events: Events, identify: Callable[[Any], tuple[str, str]]) -> None:
        self._events = events
        self._identify = identify
        self._unsound: set[str] = set()
        self._sound: set[tuple[str, ...]] = set()
        self._crashes: dict[str, str] = {}
        """For the mutant in hand: by test, how the message of a crash that kills it begins."""
        self._last_kill: dict[str, int] = {}
        with open(plan.PLAN["mutants"], encoding="utf-8") as file:
            self._job = json.load(file)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        deadline = time.monotonic() + self._job["budget"]
        if factory := getattr(session.config, "_tmp_path_factory", None):
            factory.getbasetemp()  # Once, so that pytest cleans it up.
        live = [thing for thing in gc.get_objects() if type(thing) is FunctionType]
        modules = {name: Module(name, text, live) for name, text in self._job["sources"].items()}
        items: dict[str, list[Any]] = {}
        for item in session.items:
            file, name = self._identify(item)
            items.setdefault(f"{file}::{name.partition('[')[0]}", []).append(item)
            item.location  # noqa: B018  # It is cached, and every fork would work it out anew.
        if hasattr(gc, "freeze"):
            gc.freeze()
        settled = set()
        for number, mutant in enumerate(self._job["mutants"]):
            if time.monotonic() > deadline:
                break
            if mutant["group"] not in settled:
                chosen = [item for test in self._job["tests"][mutant["tests"]] for item in items.get(test, ())]
                recent_killers_first = sorted(chosen, key=lambda item: -self._last_kill.get(item.nodeid, -1))
                result = self._try(modules[mutant["path"]], mutant, recent_killers_first)
                self._events.emit("mutant", number=number, **result)
                if result["fate"] == "killed":
                    settled.add(mutant["group"])
                    self._last_kill[result["node"]] = number
                    deadline = min(deadline, time.monotonic() + self._job["after_a_kill"])
                elif result["fate"] == "survived" and mutant["decides"]:
                    deadline = min(deadline, time.monotonic() + self._job["after_a_miss"])
        self._events.finish()
        return True

    def _try(self, module: Module, mutant: dict[str, Any], items: list[Any]) -> dict[str, Any]:
        mutated = module.text[: mutant["start"]] + mutant["replacement"] + module.text[mutant["end"] :]
        timeout, self._crashes = self._job["timeouts"][mutant["tests"]], mutant["crashes"]
        try:
            swaps = module.swaps(mutated, mutant["line"])
        except SyntaxError:
            return {"fate": "invalid"}
        while swaps is not None and (items := [item for item in items if item.nodeid not in self._unsound]):
            module.write(mutated)
            try:
                result: dict[str, Any] = in_a_fork(partial(self._run, swaps, items), timeout) or {"fate": "crashed"}
            finally:
                module.write(None)
            if result["fate"] != "killed":
                return result
            tests = items[: result["position"] + 1]
            is_steady = result["node"] in self._last_kill or result["test"] in self._job["steady"]
            if self._pass_unmutated(tests, timeout) and (
                is_steady or self._kills_steadily(module, mutated, swaps, tests, timeout)
            ):
                return result
            self._unsound.add(result["node"])
        return {"fate": "unsupported"}

    def _kills_steadily(self, module: Module, mutated: str, swaps: list[Any], items: list[Any], timeout: float) -> bool:
        """A flaky test fails on some mutant sooner or later."""

        def fates(tests: list[Any]) -> tuple[str, str]:
            module.write(mutated)
            try:
                broken = in_a_fork(partial(self._run, swaps, tests), timeout) or {"fate": "crashed"}
            finally:
                module.write(None)
            return broken["fate"], (in_a_fork(partial(self._run, [], tests), timeout) or broken)["fate"]

        # Alone is quicker, but it may need the tests before it.
        choices = [items[-1:], items] if len(items) > 1 else [items]
        times = range(self._job["confirmations"])
        return any(all(fates(tests) == ("killed", "survived") for _ in times) for tests in choices)

    def _pass_unmutated(self, items: list[Any], timeout: float) -> bool:
        """A test that fails anyway, in a fork or in this order, shows nothing."""
        order = tuple(item.nodeid for item in items)
        if order not in self._sound and in_a_fork(partial(self._run, [], items), timeout) == {"fate": "survived"}:
            self._sound.update(order[:length] for length in range(1, len(order) + 1))
        return order in self._sound

    def _run(self, swaps: list[tuple[FunctionType, str, object]], items: list[Any]) -> dict[str, Any]:
        for function, attribute, value in swaps:
            setattr(function, attribute, value)
        crashes = 0
        for position, (item, following) in enumerate(zip(items, [*items[1:], None])):
            failed = _failures(item, following)
            failure = getattr(failed[0], "couldfail_failure", {}) if failed else {}
            file, name = self._identify(item)
            test, message = f"{file}::{name}", failure.get("message", "")
            asserted = message.startswith(tuple(self._job["assertions"])) and failed[0].when == "call"
            asserted = asserted or (test in self._crashes and message.startswith(self._crashes[test]))
            crashes += bool(failed)
            if asserted or crashes > _CRASHES_TOLERATED:
                if following is not None and int(pytest.__version__.partition(".")[0]) >= 7:
                    item.session._setupstate.teardown_exact(None)
                if asserted:
                    case = {"suite": file, "file": file, "name": name, "status": "failed", **failure}
                    return {"fate": "killed", "node": item.nodeid, "position": position, "test": test, "killer": case}
                break
        return {"fate": "crashed" if crashes else "survived"}
