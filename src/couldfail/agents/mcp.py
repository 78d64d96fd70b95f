"""`couldfail mcp`: the server. This is the only module that imports the SDK, which takes about a second."""

import contextlib
import inspect
import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import anyio
import msgspec
import psutil
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

import couldfail
from couldfail.agents import mcp_calls as calls
from couldfail.agents.mcp_calls import (
    LOG_FILE,
    REPLY_FILE,
    REQUEST_FILE,
    STEP_FILE,
    Call,
    ServerSetup,
    WorkerReply,
    WorkerRequest,
)
from couldfail.agents.mcp_done import Decision
from couldfail.agents.mcp_status import GateStatus
from couldfail.core.errors import UnavailableError
from couldfail.core.report import Report
from couldfail.core.text import inert, one_line
from couldfail.gate.events import PREFIX
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.process import detach
from couldfail.workspace.temporary import temporary_prefix

_TOOLS: dict[str, tuple[type[Call], type]] = {
    "done": (calls.Done, Decision),
    "verify": (calls.Verify, Report),
    "audit": (calls.Audit, Report),
    "task_status": (calls.TaskStatus, GateStatus),
}
_INSTRUCTIONS = (
    "Before you tell anyone that work is finished, call `done` with your report. If it rejects the work, put right "
    "what it names and call it again, or say plainly what is unverified and stop."
)
_POLL_SECONDS = 0.025
_HEARTBEAT_SECONDS = 5
_TO_END_SECONDS = 5


def serve(setup: ServerSetup) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name) for name in _TOOLS])

    async def call_tool(context: ServerRequestContext[Any], asked: types.CallToolRequestParams) -> types.CallToolResult:
        if asked.name not in _TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"there is no such tool; there are {', '.join(_TOOLS)}")
        try:
            reply = await _in_worker(
                WorkerRequest(setup, _parsed(asked.name, asked.arguments or {}), os.getpid()), context
            )
        except (msgspec.ValidationError, UnavailableError, OSError, UnicodeError) as error:
            reply = WorkerReply(inert(f"{PREFIX} {asked.name}: {error}"))
        text = types.TextContent(type="text", text=reply.text)
        if reply.content is None:
            return types.CallToolResult(content=[text], is_error=True)
        return types.CallToolResult(content=[text], structured_content=reply.content)

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    server = Server(
        "couldfail",
        version=couldfail.__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # As an exception, a signal would wait for the thread that reads stdin. Workers notice that we are gone.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.default_int_handler:
            signal.signal(ending, signal.SIG_DFL)
    anyio.run(run)


def _described(name: str) -> types.Tool:
    asked, answered = _TOOLS[name]
    schema = _schema(asked)
    # Some models' APIs take only the plainest schemas: no unions, and no defaults.
    properties = {
        field: {"type": "string"}
        | {key: value for key, value in each.get("anyOf", [each])[0].items() if key != "default"}
        for field, each in schema["properties"].items()
        if field != "tool"
    }
    required = [field for field in schema["required"] if field != "tool"]
    return types.Tool(
        name=name,
        description=" ".join((inspect.getdoc(asked) or "").split()),
        input_schema={"type": "object", "properties": properties, "required": required, "additionalProperties": False},
        output_schema=_schema(answered),
        annotations=types.ToolAnnotations(read_only_hint=name in ("audit", "task_status"), destructive_hint=False),
    )


def _schema(struct: type) -> dict[str, Any]:
    """MCP wants the object itself at the top, not a reference to it."""
    definitions = msgspec.json.schema(struct)["$defs"]
    own: dict[str, Any] = definitions.pop(struct.__name__)
    return own | ({"$defs": definitions} if definitions else {})


def _parsed(name: str, arguments: dict[str, Any]) -> Call:
    # Models send null, or nothing between quotes, for what they mean to leave out.
    given = {
        field: value for field, value in arguments.items() if value is not None and (value, field) != ("", "intent")
    }
    for field, value in given.items():
        if isinstance(value, str) and "\0" in value and field != "report":
            raise msgspec.ValidationError(f"`{field}` holds a NUL character")
    return msgspec.convert(given, _TOOLS[name][0])


async def _in_worker(job: WorkerRequest, context: ServerRequestContext[Any]) -> WorkerReply:
    with tempfile.TemporaryDirectory(prefix=temporary_prefix("mcp"), ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / REQUEST_FILE).write_bytes(msgspec.json.encode(job))
        # -P keeps the judged project's own modules from being imported in place of ours.
        argv = [sys.executable, "-P", "-m", "couldfail", "mcp", "--work", name]
        pid = detach(argv, cwd=job.setup.folder, env=os.environ, log=folder / LOG_FILE)
        with contextlib.suppress(psutil.NoSuchProcess):
            worker = psutil.Process(pid)
            try:
                await _follow(worker, folder, context)
            finally:
                if not (folder / REPLY_FILE).exists():
                    await _end(worker)
        if not (folder / REPLY_FILE).exists():
            said = (folder / LOG_FILE).read_text(errors="replace").strip().rpartition("\n")[2]
            raise UnavailableError(
                f"its process ended with no answer: {one_line(masked_here(said)) or 'it was killed'}"
            )
        return msgspec.json.decode((folder / REPLY_FILE).read_bytes(), type=WorkerReply)


async def _follow(worker: psutil.Process, folder: Path, context: ServerRequestContext[Any]) -> None:
    """Reports each step, and repeats a long one, since clients give up on a call that falls silent."""
    told, told_at, count = "", time.monotonic(), 0
    while worker.is_running() and not (folder / REPLY_FILE).exists():
        step = (folder / STEP_FILE).read_text(errors="replace") if (folder / STEP_FILE).exists() else ""
        if step != told or time.monotonic() - told_at > _HEARTBEAT_SECONDS:
            told, told_at, count = step, time.monotonic(), count + 1
            await context.session.report_progress(count, message=step or "starting")
        await anyio.sleep(_POLL_SECONDS)


async def _end(worker: psutil.Process) -> None:
    """On SIGTERM it ends the suite's processes and frees its slot."""
    worker.terminate()
    with anyio.move_on_after(_TO_END_SECONDS, shield=True):
        while worker.is_running():
            await anyio.sleep(_POLL_SECONDS)
        return
    worker.kill()
