"""Reports each pytest test as it ends, and narrows the run to the plan's selection. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from . import compiler, crashes, plan, reach, repeats, usage
from .events import Events, describe, tidy

_SERIAL_UP_TO_FILES = 8
# At import, so that a conftest.py which exits still leaves a trace. xdist's workers report through their controller.
_events = None if plan.INSIDE in os.environ else Events("pytest")


def _cache_rewritten_modules() -> None:
    from _pytest.assertion import rewrite

    plain = getattr(rewrite, "_rewrite_test", None)

    def cached(path: Any, config: Any) -> Any:
        with open(path, "rb") as file:
            source = file.read()
        variant = (pytest.__version__, config.getini("enable_assertion_pass_hook"))
        code = compiler.cached(str(path), source, variant, lambda: plain(path, config)[1])  # type: ignore[misc]
        return os.stat(path), compiler.placed(code, str(path))

    if plain is not None and plain.__code__.co_argcount == 2:
        rewrite._rewrite_test = cached  # type: ignore[assignment]


_cache_rewritten_modules()


def identify(root: Any, node_id: str) -> tuple[str, str]:
    path, _, name = node_id.partition("::")
    return plan.relative(os.path.join(str(root), path)) or path, tidy(name)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    options, selection = early_config.known_args_namespace, {} if plan.stays_warm else plan.PLAN["select"]
    if selection is not None and _events:
        if hasattr(options, "numprocesses") and (len(selection) <= _SERIAL_UP_TO_FILES or plan.PLAN["mutants"]):
            args += ["-n0", "--dist=no"]
        if hasattr(options, "no_cov"):
            options.no_cov = True
            options.cov_source = []
            args.append("--no-cov")
    outcome = yield
    cause = getattr(outcome.excinfo[1], "cause", None) if outcome.excinfo else None
    if _events and cause:
        file = plan.relative(str(outcome.excinfo[1].path))
        _events.emit("case", file=file, name="", status="error", **describe(cause, cause.__traceback__))


def pytest_internalerror(excinfo: Any) -> None:
    crashes.record_if_ours(excinfo.value)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    if getattr(pytest_configure, "done", False) or not (_events or hasattr(config, "workerinput")):
        return
    pytest_configure.done = True  # type: ignore[attr-defined]
    option = config.option
    option.continue_on_collection_errors = True
    for name in ("lf", "stepwise", "usepdb", "update_snapshots", "snapshot_update"):
        if getattr(option, name, False):
            setattr(option, name, False)
    if plan.stays_warm:
        config.pluginmanager.register(Server())
    else:
        _follow_the_plan(config)


def _follow_the_plan(config: Any) -> None:
    config.option.maxfail = int(plan.PLAN["stops"])
    if plan.PLAN["select"] is not None:
        config.option.tbstyle = "line"
    if plan.PLAN["maps"]:
        config.pluginmanager.register(SharedFixtures())
    config.pluginmanager.register(Narrower(config), "couldfail-narrower")
    if "COULDFAIL_BROWSER" in os.environ:
        from .browser import Patience

        config.pluginmanager.register(Patience())
    if plan.PLAN["replay"]:
        config.pluginmanager.register(Replayer(config), "couldfail-replayer")
    if plan.PLAN["mutants"] and _events:
        from .forks import MutantLoop

        config.pluginmanager.register(MutantLoop(_events, lambda item: identify(config.rootdir, item.nodeid)))
    elif _events:
        config.pluginmanager.register(Reporter(config, _events), "couldfail-reporter")
        if plan.PLAN["repeat"]:
            config.pluginmanager.register(Repeater(config, _events), "couldfail-repeater")


class Server:
    """Forks before any file of tests is imported, so that none can be stale."""

    _session: Any = None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: Any) -> None:
        from .warm import changes, databases, server

        def take_tests(edited: list[str], _: list[str]) -> None:
            if edited:
                raise changes.StaleError(f"it has loaded {edited[0]}")

        self._session = session
        databases.make_ahead(session.config)
        server.serve(take_tests)
        if _events:
            _events.start()
        _follow_the_plan(session.config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        if self._session:
            from .warm.server import end

            end(int(self._session.exitstatus))


class SharedFixtures:
    """A fixture that outlasts a test is set up once, and what it uses counts for every test that has it."""

    def __init__(self) -> None:
        self._used: dict[str, dict[bytes, int]] = {}

    def pytest_collection_finish(self) -> None:
        usage.loaded()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        before = usage.USED.copy()
        usage.USED.clear()
        yield
        self._used[fixturedef.argname] = usage.USED.copy()
        usage.USED.update(before)

    def pytest_runtest_teardown(self, item: Any) -> None:
        for name in getattr(item, "fixturenames", ()):
            usage.USED.update(self._used.get(name, ()))


class Narrower:
    """What has to happen in the process that runs the tests."""

    def __init__(self, config: Any) -> None:
        self._root, self._selection = config.rootdir, plan.PLAN["select"]
        self._folders = {file[:end] for file in self._selection or () for end, each in enumerate(file) if each == "/"}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        # The workers have started. Any other pytest from here on belongs to a test.
        plan.set_plugin(False)

    if int(pytest.__version__.partition(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            path = plan.relative(str(collection_path))
            if self._selection is None or path is None or path in self._selection or path in self._folders:
                return None
            return None if path.endswith("__init__.py") else True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        if self._selection is not None:
            items[:] = [item for item in items if plan.is_selected(*identify(self._root, item.nodeid))]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        reach.REACH.begin("::".join(identify(self._root, item.nodeid)))

    def pytest_runtest_logfinish(self) -> None:
        reach.REACH.begin("")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        """The innermost wrapper, so it sees the exception before any other can hide it."""
        report = (yield).get_result()
        # Only now, since that of a unittest case is filled in while its report is made.
        raised = call.excinfo
        if raised is not None and not report.skipped:
            report.couldfail_failure = describe(raised.value, raised.tb)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        raised = getattr(getattr(report, "call", None), "excinfo", None)
        if report.failed and raised is not None:
            error = raised.value.__cause__ or raised.value
            report.couldfail_failure = describe(error, error.__traceback__)


class Repeater:
    def __init__(self, config: Any, events: Events) -> None:
        self._root, self._events, self._repeats = config.rootdir, events, repeats.Repeats()
        self._reports: list[Any] = []

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        self._reports.clear()
        yield
        failed = any(report.failed for report in self._reports)
        seconds = sum(report.duration for report in self._reports if report.when == "call")
        # Subtests report by themselves, and would do so again.
        if len(self._reports) != 3 or not self._repeats.wants(failed, seconds):
            return
        from _pytest.runner import runtestprotocol

        item._repr_failure_py = lambda *args, **named: "failed"
        for left in reversed(range(repeats.TIMES)):
            # Fixtures of the class and the module stay up until the last time.
            reports = runtestprotocol(item, log=False, nextitem=item.parent if left else nextitem)
            if any(report.failed for report in reports) != failed:
                self._reports.clear()
        file, name = identify(self._root, item.nodeid)
        self._events.emit("repeated", file=file, name=name, alike_repeats=repeats.TIMES * bool(self._reports))


class Replayer:
    """Replays once the last test has ended, while the fixtures of the session are still up."""

    def __init__(self, config: Any) -> None:
        self._root = config.rootdir
        self._items: dict[str, Any] = {}
        self._seconds: dict[str, float] = {}
        self._failed = self._is_put_off = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        test = "::".join(identify(self._root, item.nodeid))
        self._failed |= report.failed
        if call.when == "call" and not report.skipped:
            self._items[test], self._seconds[test] = item, report.duration

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        state = item.session._setupstate
        self._is_put_off = nextitem is None and self._is_wanted and int(pytest.__version__.partition(".")[0]) >= 7
        if self._is_put_off:
            state.teardown_exact = lambda _: type(state).teardown_exact(state, item.session)
        yield
        vars(state).pop("teardown_exact", None)

    @property
    def _is_wanted(self) -> bool:
        return bool(self._items) and (not self._failed or (plan.PLAN["select"] is not None and not plan.PLAN["stops"]))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        yield
        if self._is_wanted:
            from _pytest.runner import runtestprotocol

            from .replay.reruns import replay

            def run(test: str) -> None:
                self._items[test]._repr_failure_py = lambda *args, **named: "failed"
                runtestprotocol(self._items[test], log=False, nextitem=session)

            replay(self._seconds, run)
        try:
            if self._is_put_off:
                session._setupstate.teardown_exact(None)
        except Exception as error:
            session.testsfailed += 1
            file, _, name = [*self._items][-1].partition("::")
            if _events:
                _events.emit("case", file=file, name=name, status="error", **describe(error, error.__traceback__))


def failure_of(report: Any) -> dict[str, str]:
    return getattr(report, "couldfail_failure", None) or {"message": tidy(str(report.longrepr)), "detail": ""}


def _skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return tidy(f"expected to fail: {report.wasxfail}".rstrip(": "))
    return tidy(str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr))


class Reporter:
    def __init__(self, config: Any, events: Events) -> None:
        self._root = config.rootdir
        self._events = events
        self._running: dict[str, dict[str, Any]] = {}
        self._retries: dict[str, int] = {}

    def _collected(self, node_ids: list[str]) -> None:
        self._events.emit("collected", tests=[identify(self._root, node_id) for node_id in node_ids])

    def pytest_collection_finish(self, session: Any) -> None:
        self._collected([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._collected(ids)

    def pytest_collectreport(self, report: Any) -> None:
        file, _ = identify(self._root, report.nodeid)
        if report.failed:
            self._events.emit("case", file=file, name="", status="error", **failure_of(report))
        elif report.skipped:
            self._events.emit("case", file=file, name="", status="skipped", message=_skip_reason(report))

    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        file, name = identify(self._root, nodeid)
        self._events.emit("begin", file=file, name=name, line=self._line(file, location))

    def _line(self, file: str, location: Any) -> int | None:
        """None for a test that is inherited from another file."""
        here = identify(self._root, location[0])[0] == file
        return int(location[1]) + 1 if here and location[1] is not None and location[1] >= 0 else None

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == "rerun":
            self._retries[report.nodeid] = self._retries.get(report.nodeid, 0) + 1
            self._running.pop(report.nodeid, None)
            return
        case = self._running.setdefault(report.nodeid, {"status": None, "seconds": 0.0})
        case["seconds"] += report.duration
        is_subtest = hasattr(report, "context")
        if case["status"] not in ("failed", "error"):
            case.update(self._outcome(report, is_subtest))
        # A crashed xdist worker leaves one report, for no phase.
        if report.when not in ("setup", "call"):
            file, name = identify(self._root, report.nodeid)
            del self._running[report.nodeid]
            self._events.emit(
                "case",
                file=file,
                name=name,
                line=self._line(file, report.location),
                failed_attempts=self._retries.get(report.nodeid, 0),
                **{**case, "status": case["status"] or "skipped"},
            )

    def _outcome(self, report: Any, is_subtest: bool) -> dict[str, Any]:
        if report.failed:
            return {"status": "failed" if report.when == "call" else "error", **failure_of(report)}
        if report.passed and getattr(report, "couldfail_failure", {}).get("message", "").startswith("AssertionError"):
            failure = failure_of(report)
            return {**failure, "status": "failed", "message": failure["message"] + " (a plug-in reported it as passed)"}
        if is_subtest:
            return {}
        if report.skipped:
            return {"status": "skipped", "message": _skip_reason(report)}
        return {"status": "passed"} if report.when == "call" else {}

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self._events.emit("interrupted", why=tidy(str(excinfo.value)) or "interrupted")

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._events.emit("interrupted", why=describe(excinfo.value, excinfo.tb)["message"])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._events.finish()
