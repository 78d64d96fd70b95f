"""Installs the probe's hooks."""

from __future__ import annotations

import os
import sys

from . import compiler, finder, plan, reach, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


_MANAGERS = ("tox", "nox")
_TEMPLATES = ("django.template.loaders.cached", "jinja2.environment")
_RUNNERS = {"unittest.runner": "TextTestRunner", "nose2.runner": "PluggableTestRunner"}


def _hook(module: ModuleType) -> None:
    if module.__name__ in _RUNNERS:
        from . import unittest_hook

        unittest_hook.install(getattr(module, _RUNNERS[module.__name__]))
    elif module.__name__ in _TEMPLATES:
        from . import templates

        templates.install(module)
    elif module.__name__ in _MANAGERS:
        from . import environments

        environments.install(module.__name__)
    else:
        from . import browser

        browser.install(module)


class _Watcher:
    """Hooks these modules if they get imported, without importing them."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def find_spec(self, name: str, path: list[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                execute(module)
                _hook(module)

            loader.exec_module = execute_and_hook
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
    arguments = getattr(sys, "argv", [""])
    # For `-m`, the module stands just before the other arguments.
    program = os.path.basename([*arguments, *getattr(sys, "orig_argv", ())][-len(arguments)])
    if program in _MANAGERS and plan.INSIDE not in os.environ:
        # They use libraries such as pluggy, and must not run on the copy's version of one.
        sys.meta_path.insert(0, _Watcher([program]))  # type: ignore[arg-type]
        return
    finder.install()
    compiler.install()
    reach.install()
    usage.install()
    if plan.stays_warm:
        from .warm import record

        record.install()
    if "COULDFAIL_BROWSER" in os.environ:
        sys.meta_path.insert(0, _Watcher(["playwright.sync_api", "playwright.async_api"]))  # type: ignore[arg-type]
    if plan.INSIDE in os.environ:
        return
    watched = list(_MANAGERS) if program in ("-m", "noxfile.py") else []
    if plan.PLAN["report"]:
        plan.set_plugin(True)
        watched += [*_RUNNERS, *_TEMPLATES]
        if plan.PLAN["select"] is not None or plan.stays_warm:
            # Django would clone its database for each worker, though a selection runs in one process.
            os.environ.setdefault("DJANGO_TEST_PROCESSES", "1")
        is_own_script = program.replace("_", "") == "runtests.py"
        # A runner that stays would have to start again for each file left out, which only such a script repays.
        if plan.PLAN["loads_selection_only"] and (is_own_script or not plan.stays_warm):
            plan.started_with = plan.PLAN["select"]
        if plan.started_with and is_own_script:
            from . import discovery

            discovery.narrow_listings(os.path.abspath(sys.argv[0]))
    sys.meta_path.insert(0, _Watcher(watched))  # type: ignore[arg-type]
