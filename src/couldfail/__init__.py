"""Judge a claim by running its check and showing that the check could have failed.

The names in `__all__`, the command line and its JSON are the public interface. So is `couldfail.plugin`.

PYTEST_DONT_REWRITE, or pytest warns in every program that imports this before it starts pytest.
"""

# Every hook and command loads this file, so it imports nothing. Type checkers read `__init__.pyi`.
__version__ = "0.1.0"

_EXPORTS = {
    "core.errors": ("UnavailableError", "UsageError"),
    "core.readings": ("Absent", "Found", "Reading", "Unreadable"),
    "core.report": ("CheckResult", "Report"),
    "core.verdict": ("Outcome", "Reason", "Rung", "Verdict"),
    "runtime.commands": ("audit", "verify"),
    "runtime.completion": ("Completion", "CompletionError", "CompletionToken"),
    "runtime.decorator": ("postcondition",),
    "runtime.readback.commit": ("commit_present",),
    "runtime.readback.file": ("file_written",),
    "runtime.readback.http": ("http_resource",),
    "runtime.readback.row": ("row_present",),
    "runtime.record": ("RunStatus", "Step"),
    "runtime.results": ("Proof", "ToolResult"),
    "runtime.run": ("Run",),
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
