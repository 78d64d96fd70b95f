"""Reports each test that unittest's text runner runs. Django's runner is built on it, and nose2's is like it."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from . import plan, reach, repeats, usage
from .events import Events, describe, describe_text, tidy

_clock = time.perf_counter


def install(kind: Any) -> None:
    plain_run = kind.run
    if plan.started_with and kind.__module__ == "unittest.runner":
        from . import discovery

        discovery.narrow_loader(__import__("unittest.loader").loader.TestLoader)

    def run(runner: Any, suite: Any) -> Any:
        if plan.INSIDE in os.environ:
            return plain_run(runner, suite)
        plan.set_plugin(False)
        if plan.stays_warm:
            suite = _in_a_fork(list(_tests_in(sys.modules["unittest"].TestSuite(getattr(suite, "subsuites", [suite])))))
        events = Events("unittest")
        usage.loaded()
        if plan.PLAN["select"] is not None and hasattr(suite, "subsuites"):
            # A selection is small, and only one process can repeat and replay its tests.
            suite = sys.modules["unittest"].TestSuite(suite.subsuites)
        _narrow(suite)
        tests = list(_tests_in(suite))
        recorder = _Recorder(events, tests, is_parallel=hasattr(suite, "subsuites"))
        if hasattr(suite, "subsuites") and hasattr(suite, "runner_class"):
            from .django_workers import make_runner

            suite.runner_class = partial(make_runner, suite.runner_class, _identify)
        if plan.PLAN["repeat"] and not hasattr(suite, "subsuites"):
            _repeat_in(suite, events, recorder)
        make_result = runner._makeResult
        runner.failfast = suite.failfast = plan.PLAN["stops"]
        runner._makeResult = lambda: recorder.attach(make_result())
        result = plain_run(runner, suite)
        goes_on = result.wasSuccessful() or (plan.PLAN["select"] and not plan.PLAN["stops"])
        if plan.PLAN["replay"] and not hasattr(suite, "subsuites") and goes_on:
            _replay(tests, recorder.seconds)
        events.finish()
        if plan.stays_warm:
            from .warm.server import end

            end(not result.wasSuccessful())
        return result

    kind.run = run


def _in_a_fork(tests: list[Any]) -> Any:
    from .warm import server, suites

    suite = sys.modules["unittest"].TestSuite()
    files = [_identify(test)[0] for test in tests]
    server.serve(lambda edited, added: suite.addTests(suites.updated(tests, files, edited, added)))
    return suite


def _tests_in(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "_tests"):
        for member in suite:
            yield from _tests_in(member)
    else:
        yield suite


def _narrow(suite: Any) -> None:
    if plan.PLAN["select"] is None or not hasattr(suite, "_tests"):
        return
    for member in suite:
        _narrow(member)
    suite._tests[:] = [test for test in suite._tests if hasattr(test, "_tests") or plan.is_selected(*_identify(test))]


def _repeat_in(suite: Any, events: Events, recorder: _Recorder) -> None:
    """Has each test, once it has ended and while its class is still set up, run new instances of itself."""
    unittest, wanted = sys.modules["unittest"], repeats.Repeats()

    def fails_anew(test: Any) -> bool:
        result = unittest.TestResult()
        type(test)(test._testMethodName)(result)
        return bool(result.failures or result.errors)

    class Repeating(unittest.TestSuite):  # type: ignore[misc,name-defined]
        def run(self, result: Any, debug: bool = False) -> Any:
            test, started = self._tests[0], _clock()
            recorder.last_status = None
            super().run(result)
            failed = recorder.last_status in ("failed", "error")
            if recorder.last_status and wanted.wants(failed, _clock() - started):
                alike = all(fails_anew(test) == failed for _ in range(repeats.TIMES))
                file, name = _identify(test)
                events.emit("repeated", file=file, name=name, alike_repeats=repeats.TIMES * alike)
            return result

    def wrap(members: list[Any]) -> None:
        for position, member in enumerate(members):
            if hasattr(member, "_tests"):
                wrap(member._tests)
            elif _can_be_made_again(member):
                members[position] = Repeating([member])

    wrap(getattr(suite, "_tests", []))


def _replay(tests: list[Any], seconds: dict[str, float]) -> None:
    from .replay.reruns import replay

    unittest, by_id = sys.modules["unittest"], {"::".join(_identify(test)): test for test in tests}

    def run(name: str) -> None:
        test = by_id[name]
        again = type(test)(test._testMethodName) if _can_be_made_again(test) else test
        unittest.TestSuite([again]).run(unittest.TestResult())

    replay({name: each for name, each in seconds.items() if name in by_id}, run)


def _can_be_made_again(test: Any) -> bool:
    """From its name."""
    unittest = sys.modules["unittest"]
    return type(test).__init__ in (unittest.TestCase.__init__, _async_init(unittest))


def _async_init(unittest: Any) -> object:
    return getattr(vars(unittest).get("IsolatedAsyncioTestCase"), "__init__", None)


def _module_file(name: str) -> str:
    loaded = getattr(sys.modules.get(name), "__file__", None)
    stems = [os.path.join(folder or ".", *name.split(".")) for folder in sys.path] if not loaded else []
    candidates = [loaded] if loaded else [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
    return next((found for path in candidates if os.path.exists(path) and (found := plan.relative(path))), name)


def _is_stand_in(test: Any) -> bool:
    """For a module that failed to import or skipped itself."""
    return type(test).__module__ in ("unittest.loader", "nose2.loader")


def _identify(test: Any) -> tuple[str, str]:
    kind = type(test)
    if _is_stand_in(test):
        return _module_file(test._testMethodName), ""
    if doctest := getattr(test, "_dt_test", None):
        return plan.relative(doctest.filename or "") or doctest.name, doctest.name
    name = f"{kind.__qualname__}::{getattr(test, '_testMethodName', test)}"
    if "nose2" in sys.modules:
        if "<locals>" in kind.__qualname__:
            # It wraps a function or a plain class's method.
            name = str(getattr(test, "_funcName", None) or getattr(test, "_name", None) or test.id())
            name = name.replace(f"{kind.__module__}.", "", 1).replace(".", "::")
        name = re.sub(r"(?s):(\d+)\n.*", r"[\1]", name)
    return _module_file(kind.__module__), name


def _line(test: Any, file: str) -> int | None:
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    code = getattr(getattr(method, "__wrapped__", method), "__code__", None)
    return int(code.co_firstlineno) if code and plan.relative(code.co_filename) == file else None


class _Recorder:
    def __init__(self, events: Events, tests: list[Any], is_parallel: bool) -> None:
        self._events, self._is_parallel = events, is_parallel
        self._waiting = {_identify(test): f"{type(test).__module__}.{type(test).__qualname__}" for test in tests}
        self._case: dict[str, Any] | None = None
        self._started = 0.0
        self.last_status: str | None = None
        self.seconds: dict[str, float] = {}
        events.emit("collected", tests=list(self._waiting))

    def attach(self, result: Any) -> Any:
        hooks: dict[str, Any] = {
            "startTest": self._begin,
            "stopTest": self._end,
            "addSuccess": lambda test: self._note(test, "passed"),
            "addFailure": lambda test, raised: self._failed(test, "failed", raised),
            "addError": lambda test, raised: self._failed(test, "error", raised),
            "addSubTest": self._subtest,
            "addSkip": self._skipped,
            "addExpectedFailure": lambda test, _: self._note(test, "skipped", message="expected to fail"),
            "addUnexpectedSuccess": lambda test: self._note(test, "failed", message="passed, though expected to fail"),
        }
        if self._is_parallel and hasattr(result, "addDuration"):
            hooks["addDuration"] = lambda test, seconds: setattr(self, "_started", _clock() - seconds)
        for name, hook in hooks.items():
            setattr(result, name, _both(hook, getattr(result, name)))
        return result

    def _begin(self, test: Any) -> None:
        file, name = _identify(test)
        self._case = {"file": file, "name": name, "line": _line(test, file)}
        self._events.emit("begin", **self._case)
        reach.REACH.begin(f"{file}::{name}")
        self._started = _clock()

    def _end(self, test: Any) -> None:
        if self._case is not None:
            self.last_status = self._case.get("status", "skipped")
            self._events.emit("case", **{"status": "skipped", **self._case}, seconds=_clock() - self._started)
            self.seconds["::".join(_identify(test))] = _clock() - self._started
        self._waiting.pop(_identify(test), None)
        self._case = None
        reach.REACH.begin("")

    def _failed(self, test: Any, status: str, raised: Any) -> None:
        failure = getattr(raised[1], "__dict__", {}).get("couldfail_failure") or describe(raised[1], raised[2])
        if _is_stand_in(test):
            failure = describe_text(str(raised[1]))
        self._note(test, status, **failure)

    def _subtest(self, test: Any, subtest: Any, raised: Any) -> None:
        if raised is not None:
            self._failed(test, "failed", raised)

    def _skipped(self, test: Any, reason: object) -> None:
        is_subtest = hasattr(test, "test_case")
        if not is_subtest:
            self._note(test, "skipped", message=tidy(str(reason)))

    def _note(self, test: Any, status: str, **fields: str) -> None:
        if self._case is not None:
            if self._case.get("status") not in ("failed", "error"):
                self._case.update(fields, status=status)
            return
        # Outside any test: a class's or module's set-up, which decides for the tests that it keeps from running.
        scope = re.fullmatch(r"setUp\w+ \((.*)\)", str(test))
        # Django's workers lay it on the class's last test.
        group = scope[1] if scope else self._is_parallel and f"{type(test).__module__}.{type(test).__qualname__}"
        covered = [key for key, owner in self._waiting.items() if group and f"{owner}.".startswith(f"{group}.")]
        alone = _identify(test) if hasattr(test, "_testMethodName") else _outside_tests(str(test))
        for file, name in covered or [alone]:
            self._waiting.pop((file, name), None)
            self._events.emit("case", file=file, name=name, status=status, **fields)


def _outside_tests(title: str) -> tuple[str, str]:
    """For `tearDownClass (shop.tests.Cart)` and the like. A name in brackets selects its whole file."""
    owner = title.partition("(")[2].rstrip(")")
    module = next((name for name in (owner, owner.rpartition(".")[0]) if name in sys.modules), None)
    return (_module_file(module), f"({title})") if module else ("", title)


def _both(ours: Any, theirs: Any) -> Any:
    def call(*args: Any, **named: Any) -> Any:
        ours(*args, *named.values())
        return theirs(*args, **named)

    return call
