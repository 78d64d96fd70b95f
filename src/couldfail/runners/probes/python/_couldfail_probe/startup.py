"""Installs the probe's hooks."""

from __future__ import annotations

import os
import sys

from . import compiler, finder, plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _UnittestWatcher:
    """Hooks unittest's runner if it gets imported, without importing it."""

    def find_spec(self, name: str, path: list[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name != "unittest.runner":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                from . import unittest_hook

                execute(module)
                unittest_hook.install(module)

            spec.loader.exec_module = execute_and_hook  # type: ignore[method-assign]
        return spec


def start() -> None:
    finder.install()
    compiler.install()
    if plan.PLAN["report"] and plan.INSIDE not in os.environ:
        plan.set_plugin(True)
        sys.meta_path.insert(0, _UnittestWatcher())  # type: ignore[arg-type]
