"""What start-up has read and written. A fork may differ from it only in what it has not."""

from __future__ import annotations

import os
import sys

from .. import plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
_STARTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn")
_OURS = (*(each + os.sep for each in (plan.FOLDER, plan.PLAN["bytecode"], plan.PLAN["warm"], "/proc")), os.devnull)


class Record:
    def __init__(self) -> None:
        self.modules: dict[str, tuple[bytes, CodeType]] = {}
        """By path within the copy: the source, and the code that was made of it."""
        self.read: set[str] = set()
        """As data, or by a loader other than ours."""
        self.written: dict[str, None] = {}
        """Whole paths, folders too, in order."""
        self.started_a_program = False
        self.is_in_a_run = False

    def hear(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(args[0], int):
            if args[2] & _WRITING:
                self._writes(args[0])
            elif not self.is_in_a_run and not _is_importing(sys._getframe().f_back):
                self._reads(args[0])
        elif event in ("os.mkdir", "os.rename"):
            self._writes(args[event == "os.rename"])
        elif event == "sqlite3.connect":
            self._reads(args[0])
        elif event in _STARTS:
            self.started_a_program = True

    def _reads(self, path: Any) -> None:
        if name := plan.relative(os.fsdecode(path)):
            self.read.add(name)

    def _writes(self, target: Any) -> None:
        path = os.path.abspath(os.fsdecode(target))
        if path in self.written or path.startswith(_OURS) or os.path.isdir(path):
            return
        self.written[path] = None
        if self.is_in_a_run and not plan.relative(path):
            try:  # noqa: SIM105
                plan.append("written", f"{'changed' if os.path.lexists(path) else 'made'}\t{path}")
            except OSError:
                pass  # Raising would change what the test does.


def _is_importing(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_code.co_filename.endswith("_bootstrap_external>")


RECORD = Record()


def install() -> None:
    sys.addaudithook(RECORD.hear)
