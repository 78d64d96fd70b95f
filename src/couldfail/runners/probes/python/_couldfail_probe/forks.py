"""Tries mutants without starting pytest again: collect once, then fork for each and swap the function's code."""

from __future__ import annotations

import ast
import gc
import json
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from . import plan
from .events import Events

_CRASHES_TOLERATED = 5


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _code_objects(constant)


class _Module:
    """One changed file, and the live functions that were made from it."""

    def __init__(self, name: str, text: str, live: list[FunctionType]) -> None:
        self.path = os.path.join(plan.ROOT, name)
        self.text = text
        self._tree = ast.parse(text)
        self._live = [function for function in live if function.__code__.co_filename == self.path]
        self._loaded = any(
            getattr(module, "__dict__", {}).get("__file__") == self.path for module in list(sys.modules.values())
        )
        with open(self.path, "rb") as file:
            self._original = file.read()

    def swaps(self, mutated: str, line: int) -> list[tuple[FunctionType, CodeType]] | None:
        """None when the line has already run, as module-level code and default values have."""
        if not self._loaded:
            return []
        statement = next((node for node in self._tree.body if node.lineno <= line <= (node.end_lineno or 0)), None)
        if statement is None:
            return None
        functions = (node for node in ast.walk(statement) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
        outer = next((node for node in functions if node.body[0].lineno <= line <= (node.end_lineno or 0)), None)
        if outer is None or line == outer.lineno:
            return None
        # Only the enclosing statement is compiled, at its own line numbers.
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        future = "from __future__ import annotations" if first > 1 and "import annotations" in self.text else ""
        part = future + "\n" * (first - 1) + "\n".join(mutated.split("\n")[first - 1 : statement.end_lineno])
        codes = {_key(code): code for code in _code_objects(compile(part, self.path, "exec", dont_inherit=True))}
        swaps = [
            (function, codes[_key(function.__code__)]) for function in self._live if _key(function.__code__) in codes
        ]
        return swaps if any(code.co_name == outer.name for _, code in swaps) else None

    def write(self, text: str | None) -> None:
        """On disk too, for tests that start a process or import late."""
        with open(self.path, "wb") as file:
            file.write(self._original if text is None else text.encode())


def _key(code: CodeType) -> object:
    return id(code) if code.co_name == "<lambda>" else (code.co_name, code.co_firstlineno, code.co_freevars)


class MutantLoop:
    def __init__(self, events: Events, identify: Callable[[Any], tuple[str, str]]) -> None:
        self._events = events
        self._identify = identify
        self._unsound: set[str] = set()
        self._sound: set[str] = set()
        with open(plan.PLAN["mutants"], encoding="utf-8") as file:
            self._job = json.load(file)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        deadline = time.monotonic() + self._job["budget"]
        if factory := getattr(session.config, "_tmp_path_factory", None):
            factory.getbasetemp()  # Once, so that pytest cleans it up.
        live = [thing for thing in gc.get_objects() if type(thing) is FunctionType]
        modules = {name: _Module(name, text, live) for name, text in self._job["sources"].items()}
        items: dict[str, list[Any]] = {}
        for item in session.items:
            file, name = self._identify(item)
            items.setdefault(f"{file}::{name.partition('[')[0]}", []).append(item)
        if hasattr(gc, "freeze"):
            gc.freeze()
        settled = set()
        for number, mutant in enumerate(self._job["mutants"]):
            if time.monotonic() > deadline:
                break
            if mutant["group"] not in settled:
                chosen = [item for test in self._job["tests"][mutant["function"]] for item in items.get(test, ())]
                result = self._try(modules[mutant["path"]], mutant, chosen)
                self._events.emit("mutant", number=number, **result)
                if result["fate"] == "killed":
                    settled.add(mutant["group"])
        self._events.finish()
        return True

    def _try(self, module: _Module, mutant: dict[str, Any], items: list[Any]) -> dict[str, Any]:
        mutated = module.text[: mutant["start"]] + mutant["replacement"] + module.text[mutant["end"] :]
        timeout = self._job["timeouts"][mutant["function"]]
        try:
            swaps = module.swaps(mutated, mutant["line"])
        except SyntaxError:
            return {"fate": "invalid"}
        while swaps is not None and (items := [item for item in items if item.nodeid not in self._unsound]):
            module.write(mutated)
            try:
                result = self._fork(swaps, items, timeout)
            finally:
                module.write(None)
            killer = next((item for item in items if item.nodeid == result.get("node")), None)
            if killer is None or killer.nodeid in self._sound:
                return result
            # A test that also fails unmutated, in a fork or out of order, shows nothing.
            if self._fork([], items[: items.index(killer) + 1], timeout)["fate"] == "survived":
                self._sound.add(killer.nodeid)
                return result
            self._unsound.add(killer.nodeid)
        return {"fate": "unsupported"}

    def _fork(self, swaps: list[tuple[FunctionType, CodeType]], items: list[Any], timeout: float) -> dict[str, Any]:
        reading, writing = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                for function, code in swaps:
                    function.__code__ = code
                os.write(writing, json.dumps(self._run(items)).encode())
            except BaseException:
                traceback.print_exc(file=sys.__stderr__)
            finally:
                os._exit(0)
        os.close(writing)
        answered = select.select([reading], [], [], timeout)[0]
        answer = os.read(reading, 2**16) if answered else b""
        os.close(reading)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        return dict(json.loads(answer)) if answer else {"fate": "crashed"}

    def _run(self, items: list[Any]) -> dict[str, Any]:
        crashes = 0
        for item, following in zip(items, [*items[1:], None]):
            # Rendering a traceback costs more than most tests do.
            item._repr_failure_py = lambda *args, **named: "failed"
            failed = [report for report in runtestprotocol(item, log=False, nextitem=following) if report.failed]
            failure = getattr(failed[0], "couldfail_failure", {}) if failed else {}
            asserted = (
                failure.get("message", "").startswith(tuple(self._job["assertions"])) and failed[0].when == "call"
            )
            crashes += bool(failed)
            if asserted or crashes > _CRASHES_TOLERATED:
                if following is not None and int(pytest.__version__.partition(".")[0]) >= 7:
                    item.session._setupstate.teardown_exact(None)
                if asserted:
                    file, name = self._identify(item)
                    case = {"suite": file, "file": file, "name": name, "status": "failed", **failure}
                    return {"fate": "killed", "node": item.nodeid, "killer": case}
                break
        return {"fate": "crashed" if crashes else "survived"}
