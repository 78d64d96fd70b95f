"""Installs the probe's hooks."""

from __future__ import annotations

import os
import sys

from . import compiler, finder, plan, reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _ImportWatcher:
    """Hands a module to the `install` of one of ours if it gets imported, without importing it."""

    def __init__(self, name: str, hook: str) -> None:
        self._name, self._hook = name, hook

    def find_spec(self, name: str, path: list[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                hook = __import__(f"{__package__}.{self._hook}", fromlist=["install"])
                execute(module)
                hook.install(module)

            spec.loader.exec_module = execute_and_hook  # type: ignore[method-assign]
        return spec


class _PipWatcher:
    """With no overlay, an install would fail, or point the user's environment at the copy. pip then only pretends."""

    def find_spec(self, name: str, path: list[str] | None = None, target: object = None) -> None:
        elsewhere = ("-t", "--target", "--prefix", "--root", "--python")
        if name == "pip._internal" and not any(word.partition("=")[0] in elsewhere for word in sys.argv):
            os.environ["PIP_DRY_RUN"] = "1"


def start() -> None:
    if "COULDFAIL_READ_ONLY" in os.environ and os.path.realpath(sys.prefix) == os.environ["COULDFAIL_READ_ONLY"]:
        sys.meta_path.insert(0, _PipWatcher())  # type: ignore[arg-type]
    finder.install()
    compiler.install()
    reach.install()
    if "COULDFAIL_BROWSER" in os.environ:
        for api in ("playwright.sync_api", "playwright.async_api"):
            sys.meta_path.insert(0, _ImportWatcher(api, "browser"))  # type: ignore[arg-type]
    if plan.PLAN["report"] and plan.INSIDE not in os.environ:
        plan.set_plugin(True)
        sys.meta_path.insert(0, _ImportWatcher("unittest.runner", "unittest_hook"))  # type: ignore[arg-type]
