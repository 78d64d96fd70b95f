"""One MCP call, in a process of its own: a signal then cancels it cleanly, and its crash is not the server's."""

import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from couldfail.agents.mcp_calls import (
    REPLY_FILE,
    REQUEST_FILE,
    STEP_FILE,
    Audit,
    Done,
    TaskStatus,
    Verify,
    WorkerReply,
    WorkerRequest,
)
from couldfail.agents.mcp_done import done, transcript_file
from couldfail.agents.mcp_scope import context_for, scope_for, verify_scope
from couldfail.agents.mcp_status import task_status
from couldfail.claims.job import audit
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.report import Report
from couldfail.core.text import encodable, inert, one_line
from couldfail.gate.events import PREFIX
from couldfail.workspace.crashes import keep_traceback
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.state import write_atomically


class _ToServer(Progress):
    def __init__(self, folder: Path) -> None:
        self._file = folder / STEP_FILE
        self.warnings: list[str] = []

    def step(self, text: str) -> None:
        write_atomically(self._file, inert(text).encode(errors="replace"))

    def warn(self, text: str) -> None:
        self.warnings.append(f"{PREFIX} {inert(text)}")


def work(folder: Path, render: Callable[[Report], str]) -> None:
    job = msgspec.json.decode((folder / REQUEST_FILE).read_bytes(), type=WorkerRequest)
    threading.Thread(target=_end_with, args=[job.server], daemon=True).start()
    progress = _ToServer(folder)
    try:
        text, content = _answer(job, progress, render)
        reply = msgspec.json.encode(WorkerReply("\n".join([text, *progress.warnings]), msgspec.to_builtins(content)))
    except (UsageError, UnavailableError, OSError) as error:
        reply = _failure(str(error))
    except Exception as error:
        reply = _failure(f"crashed: {type(error).__name__}: {one_line(str(error))}; {keep_traceback(error)}")
    write_atomically(folder / REPLY_FILE, reply)


def _answer(job: WorkerRequest, progress: Progress, render: Callable[[Report], str]) -> tuple[str, object]:
    setup, call = job.setup, job.call
    match call:
        case Done():
            decision = done(setup, call, progress)
            return "\n".join(filter(None, [decision.text, decision.note])), decision
        case Verify():
            context = context_for(setup, call.directory, call.task)
            scope = scope_for(setup, call, context)
            report = verify_scope(scope, context, None, progress)[-1]
            return "\n".join([render(report), *scope.notices]), report
        case Audit():
            report = audit(transcript_file(setup, call.file))
            return render(report), report
        case TaskStatus():
            status = task_status(setup, call)
            return status.text, status


def _failure(why: str) -> bytes:
    return msgspec.json.encode(WorkerReply(encodable(inert(masked_here(f"{PREFIX} {why}")))))


def _end_with(server: int) -> None:
    """A server that was killed could not end its workers."""
    while os.getppid() == server:
        time.sleep(0.25)
    os.kill(os.getpid(), signal.SIGTERM)
