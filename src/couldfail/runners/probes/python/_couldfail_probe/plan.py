"""What couldfail asks of this run, and the files in which the probe answers."""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INSIDE = "COULDFAIL_INSIDE"
PLUGIN = "_couldfail_probe.pytest_plugin"
FOLDER = os.environ["COULDFAIL_RUN"]

# Bound now, since tests patch these.
_open, _write, _close, _abspath = os.open, os.write, os.close, os.path.abspath

PLAN: dict[str, Any] = {}


def read_again() -> None:
    with open(os.path.join(FOLDER, "python.plan")) as file:
        # A literal that couldfail wrote. Reading JSON would import a dozen modules.
        PLAN.update(eval(file.read(), {}))


read_again()
ROOT: str = PLAN["root"]
started_with: Any = None
"""The only files of tests that start-up loads, if it leaves any out."""
# A process that the first one starts is not the runner that was asked to stay.
stays_warm = os.environ.pop("COULDFAIL_STAY_WARM", None) is not None
is_sealed = False
"""Set in a fork that may write nothing."""


def relative(path: str) -> str | None:
    """The path within the scratch copy, or None for one outside it."""
    path = _abspath(path)
    return path[len(ROOT) + 1 :] if path.startswith(ROOT + os.sep) else None


def append(name: str, line: str) -> None:
    """One unbuffered write, so that it survives `os._exit` and does not mix with another process's."""
    if is_sealed:
        return
    descriptor = _open(FOLDER + os.sep + name, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        _write(descriptor, (line + "\n").encode("utf-8", "replace"))
    finally:
        _close(descriptor)


def output_name(runner: str) -> str:
    return f"{runner}-{time.time_ns()}.jsonl"


def set_plugin(enabled: bool) -> None:
    others = [name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name and name != PLUGIN]
    os.environ["PYTEST_PLUGINS"] = ",".join([*others, PLUGIN] if enabled else others)
    if not os.environ["PYTEST_PLUGINS"]:
        del os.environ["PYTEST_PLUGINS"]


def is_selected(file: str | None, name: str) -> bool:
    """By function: the ids of parameters can differ from run to run. With no name, the file did not load."""
    selection = PLAN["select"]
    if selection is None:
        return True
    if file not in selection:
        return False
    return selection[file] is None or not name or name.partition("[")[0] in selection[file]
