"""`couldfail hook CLIENT`. It exits 0 whatever happens, since clients take other codes for a block or ignore them."""

import json
import os
import sys
import time
from collections.abc import Sequence

from couldfail.agents.clients import CLIENTS, Client, event_name, read_event, render, sender_of
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.gate.events import PREFIX, Answer, HookEvent, Moment
from couldfail.gate.idle import is_idle, root_for

MAX_PAYLOAD_BYTES = 32 * 2**20


def run_hook(arguments: Sequence[str]) -> int:
    started = time.monotonic()
    options = dict(zip(arguments[1::2], arguments[2::2], strict=False))
    client, name, stopping = CLIENTS.get(next(iter(arguments), "")), "", True
    try:
        if client is None:
            raise UsageError(f"`couldfail hook` takes one of {', '.join(CLIENTS)} or git")
        if "--finish" in options:
            from couldfail.gate.session_checks import finish

            finish(options["--finish"])
            return 0
        payload = _payload()
        named, client = client, sender_of(payload, client)
        name = event_name(client, payload, options.get("--event", ""))
        if not name:
            raise UsageError("the hook's input names no event")
        event = read_event(client, payload, name, options.get("-C") or os.getcwd())
        stopping = event is not None and event.moment is Moment.STOP
        skipped = event is None or _has_own_hook(client, named, event) or is_idle(event)
        answer = Answer() if event is None or skipped else _handle(event, started, name, client, named)
    except (Exception, KeyboardInterrupt) as error:
        answer = Answer(person=_explained(error, stopping=stopping))
    out, err = render(client or Client(), name, answer)
    for text, stream in ((out, sys.stdout), (err, sys.stderr)):
        if text:
            print(text, file=stream, flush=True)
    return 0


def _payload() -> dict[str, object]:
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("a hook reads its client's event on stdin; `couldfail doctor` tries it out")
    data = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    if len(data) > MAX_PAYLOAD_BYTES:
        raise UsageError(f"the hook's input is over {MAX_PAYLOAD_BYTES // 2**20} MiB")
    try:
        payload = json.loads(data.decode("utf-8", errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the hook's input is not JSON: {error}") from error
    if not isinstance(payload, dict):
        raise UsageError("the hook's input is not a JSON object")
    return payload


def _has_own_hook(client: Client, named: Client, event: HookEvent) -> bool:
    """Else one stop would be judged twice, and the second time would count as giving up."""
    own = client.borrows_hooks_of or client.name
    if own == named.name:
        return False
    path = os.path.join(root_for(event) or event.cwd, client.settings)
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return f"hook {own}".encode() in file.read()


def _handle(event: HookEvent, started: float, name: str, sender: Client, named: Client) -> Answer:
    from couldfail.gate.hooks import handle

    if event.moment is Moment.STOP:
        from couldfail.agents.hook_launch import as_launched

        event = as_launched(event, name, sender, named)
    return handle(event, started)


def _explained(error: BaseException, *, stopping: bool) -> str:
    from couldfail.core.secrets import mask
    from couldfail.core.text import encodable, inert, one_line
    from couldfail.workspace.known_secrets import known_secrets

    if isinstance(error, UsageError | UnavailableError | OSError):
        why = str(error)
    elif isinstance(error, KeyboardInterrupt):
        why = "the hook was interrupted"
    else:
        from couldfail.workspace.crashes import keep_traceback

        why = f"couldfail crashed: {type(error).__name__}: {one_line(str(error))}; {keep_traceback(error)}"
    lead = "not verified" if stopping else "work in this session is not verified"
    # No file is read for this, as a failed read may be what is being explained.
    return encodable(inert(mask(f"{PREFIX} {lead}: {why}", known_secrets(None))))
