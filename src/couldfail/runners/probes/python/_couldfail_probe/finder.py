"""Makes imports load the scratch copy's code, however the project is installed, and notes what else is loaded."""

from __future__ import annotations

import os
import sys

from . import reach, usage
from .plan import FOLDER, PLAN, ROOT, append

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_INSTALLED = ("site-packages", "dist-packages")
_WORDS_NOTED = 4
_WRITTEN_BY_BUILDS = ("_version", "version", "__version__", "_build_info")


def in_copy(path: str) -> str | None:
    """The copy's counterpart of a path in the user's checkout; None for any other path."""
    if any(folder in path for folder in _INSTALLED):
        return None
    real = os.path.realpath(path) + os.sep
    if real.startswith((ROOT + os.sep, os.path.dirname(os.__file__))):
        return None
    for checkout in PLAN["checkouts"]:
        if real.startswith(checkout + os.sep):
            return ROOT + real[len(checkout) : -1]
    return None


class _Redirected:
    """Stands in for an editable install's finder, which holds the checkout's paths."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        copied = in_copy(spec.origin) if spec and spec.origin and spec.has_location else None
        if copied is None:
            return spec
        from importlib.util import spec_from_file_location

        # A module that only the checkout has must not leak in.
        return spec_from_file_location(name, copied) if os.path.exists(copied) else None


class _BuiltParts:
    """Where the project is installed as a copy, only that copy has what its build made."""

    def __init__(self, sites: dict[str, str]) -> None:
        self._sites = sites

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        *package, module = name.split(".")
        if not package or package[0] not in self._sites:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, [os.path.join(self._sites[package[0]], *package)])
        built = spec and spec.origin and (not spec.origin.endswith(".py") or module in _WRITTEN_BY_BUILDS)
        return spec if built else None


def _path_hook(entry: str) -> Any:
    """For the checkout's folders that get onto `sys.path` or a `__path__` later."""
    copied = in_copy(entry) if entry.startswith(os.sep) else None
    # Python asks about the script that it is to run, such as .venv/bin/pytest, and would take it for a package.
    if copied is None or os.path.isfile(entry):
        raise ImportError("not a folder of the checkout")
    # An import here would search this very entry, and so come back to this hook without end.
    machinery: Any = sys.modules["_frozen_importlib_external"]
    return machinery.FileFinder(
        copied,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    )


def _come_before_installed_copies() -> None:
    sites = [entry for entry in sys.path if entry.endswith(_INSTALLED)]
    shadowed: dict[str, str] = {}
    for root, modules in PLAN["modules"].items():
        here = {name: site for site in sites for name in modules if os.path.exists(os.path.join(site, name))}
        shadowed.update(here)
        if here:
            sys.path.insert(sys.path.index(sites[0]), root)
        elif os.path.basename(root) == "src" and root not in sys.path:
            sys.path.append(root)
    if shadowed:
        sys.meta_path.append(_BuiltParts(shadowed))


def _is_in_probe(error: Any) -> bool:
    """Whether it may be, told without an import."""
    trace = getattr(getattr(error, "__cause__", None) or error, "__traceback__", None)
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and trace.tb_frame.f_globals.get("__package__") in (__package__, "pluggy")


def _note_what_is_read() -> None:
    """Files outside the tree, on which a cached result depends. Python tells its audit hooks of each one."""
    ours = (
        FOLDER + os.sep,
        PLAN["cache"] + os.sep,
        PLAN["bytecode"] + os.sep,
        os.path.dirname(os.path.dirname(__file__)) + os.sep,
    )
    unless_installed = (ROOT + os.sep, os.path.dirname(os.__file__) + os.sep)
    writing = os.O_WRONLY | os.O_RDWR
    seen: set[str] = set()

    def note(path: object) -> None:
        if type(path) is not str or path in seen or not path.startswith("/") or path.startswith(ours):
            return
        seen.add(path)
        if "-packages/" in path or not path.startswith(unless_installed):
            try:  # noqa: SIM105
                append("installed", path)
            except OSError:
                pass  # A test has used up the descriptors or given up its rights. Raising would change what it does.

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            if not args[2] & writing:
                note(args[0])
                reach.note_opened(args[0])
        elif event == "exec":
            reach.note_loaded(getattr(args[0], "co_filename", None))
        elif event == "import":
            note(args[1])  # Set only for a compiled extension, which Python does not open itself.
        elif event == "subprocess.Popen" and isinstance(args[1], list):
            for word in args[1][:_WORDS_NOTED]:  # A script in another language.
                if name := reach.in_copy(word):
                    usage.note_file(name)
        elif event == "sys.excepthook" and _is_in_probe(args[2]):
            from . import crashes

            crashes.record_if_ours(args[2])

    for module in list(sys.modules.values()):
        note(getattr(module, "__file__", None))
    sys.addaudithook(hook)


def install() -> None:
    _note_what_is_read()
    sys.path[:] = [(entry and in_copy(entry)) or entry for entry in sys.path]
    sys.path_hooks.insert(0, _path_hook)
    for entry in [entry for entry in sys.path_importer_cache if in_copy(entry)]:
        del sys.path_importer_cache[entry]
    for position, finder in enumerate(sys.meta_path):
        if not finder.__module__.startswith(("_frozen_importlib", "_distutils_hack", "_virtualenv")):
            sys.meta_path[position] = _Redirected(finder)
    _come_before_installed_copies()
