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


def install(module: ModuleType) -> None:
    for name in ("launch", "launch_persistent_context"):
        setattr(module.BrowserType, name, _guarded(getattr(module.BrowserType, name)))


def _guarded(launch: Any) -> Any:
    async def guarded(self: Any, *args: Any, **options: Any) -> Any:
        plan.append("browser-opened", "")
        if self.name != "chromium":
            return await launch(self, *args, **options)
        options.update(args=[*(options.get("args") or ()), SETTINGS["flag"]], headless=True)
        try:
            return await launch(self, *args, **options)
        except Exception as error:
            if not _NO_BROWSER.search(str(error)):
                raise
        return await launch(self, *args, **{**options, "channel": None, "executablePath": SETTINGS["chromium"]})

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
