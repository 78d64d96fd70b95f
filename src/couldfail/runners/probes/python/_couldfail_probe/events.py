"""The stream of JSON lines in which a runner's probe reports, as things happen."""

from __future__ import annotations

import os
import re
import sys
import traceback
from json import dumps
from types import TracebackType
from typing import Any

from . import crashes, plan

_FRAMES_KEPT = 30


class Events:
    def __init__(self, runner: str) -> None:
        self._runner = runner
        self.start()

    def start(self) -> None:
        """Again in a fork that is a run of its own."""
        self._name = plan.output_name(self._runner)
        self._pid = os.getpid()
        os.environ[plan.INSIDE] = "1"
        sites = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
        plan.append("installed", "\n".join([sys.executable, *sites]))
        self.emit("start", optimized=bool(sys.flags.optimize))

    def emit(self, event: str, **fields: Any) -> None:
        # A test that forks must not report twice.
        if os.getpid() == self._pid:
            plan.append(self._name, dumps({"event": event, **fields}))

    def finish(self) -> None:
        self.emit("finish")
        os.environ.pop(plan.INSIDE, None)


def tidy(text: str, limit: int = 4000) -> str:
    text = text.replace(plan.ROOT + os.sep, "").encode("utf-8", "replace").decode()
    return text if len(text) <= limit else f"{text[: limit // 2]}\n…\n{text[-limit // 2 :]}"


def describe(error: BaseException, trace: TracebackType | None) -> dict[str, str]:
    """The message, and the project's own frames with the deepest first."""
    crashes.record_if_ours(error)
    frames = [(plan.relative(frame.f_code.co_filename), line, frame) for frame, line in traceback.walk_tb(trace)]
    own = [f"{path}:{line} in {frame.f_code.co_name}" for path, line, frame in frames if path and _is_own(path)][::-1]
    if isinstance(error, SyntaxError) and error.filename and plan.relative(error.filename):
        own.insert(0, f"{plan.relative(error.filename)}:{error.lineno} in <module>")
    if len(own) > _FRAMES_KEPT:
        own[_FRAMES_KEPT // 2 : -_FRAMES_KEPT // 2] = []
    if frames and frames[-1][2].f_globals.get("__name__") == "subprocess":
        own.append("raised by subprocess")
    causes: list[str] = []
    cause = error.__cause__ or error.__context__
    while cause and len(causes) < 3:
        causes.append("caused by " + _headline(cause))
        cause = cause.__cause__ or cause.__context__
    return {"message": tidy(_headline(error)), "detail": tidy("\n".join(own + causes))}


def _is_own(path: str) -> bool:
    return "site-packages" not in path and not os.path.basename(path).startswith("<")


def _headline(error: BaseException) -> str:
    kind = "AssertionError" if isinstance(error, AssertionError) else type(error).__name__
    try:
        text = str(error)
    except Exception as failure:
        text = f"(its text could not be made: {type(failure).__name__})"
    return f"{kind}: {text}" if text else kind


def describe_text(text: str) -> dict[str, str]:
    """The same, for a traceback that reaches us already printed."""
    places = re.findall(r'File "(.+?)", line (\d+)(?:, in (\S+))?', text)
    own = [
        f"{plan.relative(path)}:{line} in {name or '<module>'}" for path, line, name in places if plan.relative(path)
    ]
    endings = re.findall(r"^(?:\w+\.)*(\w+(?:Error|Exception|Exit)\b.*)", text, re.M)
    return {"message": tidy(endings[-1] if endings else text.strip()), "detail": tidy("\n".join(own[::-1]))}
