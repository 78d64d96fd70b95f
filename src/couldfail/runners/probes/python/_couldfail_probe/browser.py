"""For Python's Playwright: lends it the machine's Chromium, and keeps that from servers which the run did not start."""

from __future__ import annotations

import json
import os
import re
from types import ModuleType
from typing import Any

from . import plan

SETTINGS = json.loads(os.environ["COULDFAIL_BROWSER"])
_NO_BROWSER = re.compile(r"xecutable doesn't exist|distribution '.*' is not found")


def install(api: ModuleType) -> None:
    guard = _guarded_async if "async" in api.__name__ else _guarded
    for name in ("launch", "launch_persistent_context"):
        setattr(api.BrowserType, name, guard(getattr(api.BrowserType, name)))


def _own(browser: Any, options: dict[str, Any]) -> dict[str, Any]:
    plan.append("browser-opened", "")
    if browser.name != "chromium":
        return options
    return {**options, "args": [*(options.get("args") or ()), SETTINGS["flag"]], "headless": True}


def _lent(browser: Any, options: dict[str, Any], error: Exception) -> dict[str, Any]:
    if browser.name != "chromium" or not _NO_BROWSER.search(str(error)):
        raise error
    return {**_own(browser, options), "channel": None, "executable_path": SETTINGS["chromium"]}


def _guarded(launch: Any) -> Any:
    def guarded(self: Any, *args: Any, **options: Any) -> Any:
        try:
            return launch(self, *args, **_own(self, options))
        except Exception as error:
            lent = _lent(self, options, error)
        return launch(self, *args, **lent)

    return guarded


def _guarded_async(launch: Any) -> Any:
    async def guarded(self: Any, *args: Any, **options: Any) -> Any:
        try:
            return await launch(self, *args, **_own(self, options))
        except Exception as error:
            lent = _lent(self, options, error)
        return await launch(self, *args, **lent)

    return guarded


class Patience:
    """A pytest plug-in. A test in a browser fails by waiting, so the rest are skipped once enough have failed."""

    def __init__(self) -> None:
        self._failed: dict[str, float] = {}

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._failed[report.nodeid] = report.duration

    def pytest_runtest_protocol(self, item: Any) -> None:
        failures, seconds = SETTINGS["givesUp"] or (0, 0)
        if 0 < failures <= len(self._failed) and sum(self._failed.values()) >= seconds:
            import pytest

            item.add_marker(pytest.mark.skip(reason="a test before it failed"))
