"""Codex CLI."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import CLAIM, SESSION, TASK, Client, Json, Launch, Rounds
from couldfail.core.errors import UnavailableError

if TYPE_CHECKING:
    from pathlib import Path

    from couldfail.agents.diagnostics import HookInspection

_OFFLINE = ("-c", "analytics.enabled=false", "-c", "features.plugins=false", "-c", "features.apps=false")
_WITH_A_VALUE = """-c --config --enable --disable -i --image -m --model --local-provider -p --profile -s --sandbox
    -C --cd --add-dir -a --ask-for-approval --remote --remote-auth-token-env --env"""


class Codex(Client):
    name, title, settings = "codex", "Codex CLI", ".codex/hooks.json"
    starts_subagents_in_own_transcript = True
    shell_variables = ("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_CI")
    default_seconds = 600
    # It warns of more at every start.
    longest_seconds: Mapping[str, int] = {"SessionEnd": 3}
    reads_bom = False
    trust_step = "Codex skips hooks until you trust them: start it here, trust the project, and approve each in /hooks."
    ungated_modes: Mapping[str, str] = {
        "`codex exec` never asks for trust, and silently skips hooks that were not approved on its machine": (
            "In CI, trust the project in its config.toml and pass --dangerously-bypass-hook-trust."
        ),
        "with --ephemeral, it keeps no transcript, so failures block but nothing is certified": "Leave that flag out.",
    }

    def is_headless(self, launch: Launch) -> bool:
        """Its SDK starts `codex exec` too. Only the commands of its agent get CODEX_THREAD_ID, and no hook."""
        words, valued = launch.arguments_of("codex"), _WITH_A_VALUE.split()
        plain = (w for before, w in zip(["", *words], words, strict=False) if before not in valued and w[:1] != "-")
        return next(plain, "") in ("exec", "e") and not launch.env.get("CODEX_THREAD_ID")

    def inspect(self, setup: "HookInspection") -> None:
        own = setup.home("CODEX_HOME", ".codex") / "config.toml"
        if setup.is_switched_off([setup.root / ".codex/config.toml", own], "features.hooks", off=False):
            return
        try:
            listing = list_hooks(setup.root)
        except UnavailableError as error:
            _inspect_config(setup, own, str(error))
        else:
            _inspect_listing(setup, listing)

    def sample_transcript(self, root: str, rounds: Rounds) -> Iterator[Json]:
        def item(**fields: object) -> Json:
            return {"type": "event_msg", "payload": {"type": "item_completed", "item": fields}}

        yield {"type": "session_meta", "payload": {"id": SESSION, "cwd": root}}
        yield item(type="UserMessage", content=[{"type": "text", "text": TASK}])
        for number, files in enumerate(rounds):
            changes = {f"{root}/{name}": {"type": "add", "content": text} for name, text in files.items()}
            yield item(type="FileChange", id=str(number), status="completed", changes=changes)
            yield item(type="AgentMessage", content=[{"type": "Text", "text": CLAIM}], phase="final_answer")


def _inspect_config(setup: "HookInspection", own: "Path", why: str) -> None:
    """`why` Codex itself could not be asked."""
    from couldfail.core.text import some_of

    config, at = setup.read(own), setup.at
    folders = setup.checkouts
    if next(filter(None, (at(config, "projects", str(each), "trust_level") for each in folders)), None) != "trusted":
        setup.untrusted(f"{own} does not trust this project ({why})")
        return
    states = {}
    for event, route, _, _ in setup.handlers:
        key = f"{setup.path}:{re.sub('(?<=[a-z])(?=[A-Z])', '_', event).lower()}:{route[2]}:{route[4]}"
        states[event] = at(config, "hooks", "state", key)
    if off := [event for event, state in states.items() if at(state, "enabled") is False]:
        setup.fault("hooks-off", f"{own} disables the hook for {some_of(off, 6)}", "Enable it in /hooks.")
    if lacking := [event for event, state in states.items() if not at(state, "trusted_hash")]:
        setup.untrusted(f"{own} has no approval for {some_of(lacking, 6)} ({why})")
    else:
        message = f"the hooks were approved once, but only Codex can tell whether they have changed since, and {why}"
        setup.add("unknown", "trust", message, "Look in /hooks, or run this where `codex` works.")


def _inspect_listing(setup: "HookInspection", listing: Json) -> None:
    from couldfail.agents.launcher import mentions_hook
    from couldfail.core.text import one_line, some_of

    hooks = [hook for hook in listing["hooks"] if mentions_hook(str(setup.at(hook, "command")), Codex.name)]
    complaints = [one_line(str(text)) for key in ("errors", "warnings") for text in listing.get(key) or ()]
    if not hooks and complaints:
        setup.fault("unreadable-settings", f"Codex loads none of the hooks: {some_of(complaints)}", "Mend that.")
    elif not hooks:
        setup.untrusted("Codex loads none of the hooks, as in an untrusted project")
    if off := [str(hook.get("eventName")) for hook in hooks if hook.get("enabled") is False]:
        setup.fault("hooks-off", f"Codex has the hook disabled for {some_of(off, 6)}", "Enable it in /hooks.")
    if doubted := [hook for hook in hooks if hook.get("trustStatus") not in ("trusted", "managed")]:
        events = some_of([f"{hook.get('eventName')} ({hook.get('trustStatus')})" for hook in doubted], 6)
        setup.untrusted(f"Codex silently skips the hook for {events}")
    elif hooks and not off:
        setup.add("ok", "trust", "Codex trusts the project and each hook")


def list_hooks(root: "Path") -> Json:
    """As Codex's own app server sees them."""
    import shutil

    import couldfail
    from couldfail.agents.diagnostics import HookInspection
    from couldfail.core.text import decode, one_line
    from couldfail.workspace.known_secrets import masked_here
    from couldfail.workspace.process import converse

    program = shutil.which("codex")
    if program is None:
        raise UnavailableError("codex is not on PATH")
    greeting = {"clientInfo": {"name": "couldfail", "version": couldfail.__version__}}
    calls = (
        {"id": 1, "method": "initialize", "params": greeting},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(root)]}},
    )
    request = "".join(json.dumps(call) + "\n" for call in calls).encode()
    lines = converse(
        [program, *_OFFLINE, "app-server"], request, cwd=root, env=os.environ, until=lambda line: bool(_answer_in(line))
    )
    data = HookInspection.at(_answer_in(lines[-1]), "result", "data") if lines else None
    if isinstance(data, list) and data and isinstance(HookInspection.at(data[0], "hooks"), list):
        return dict(data[0])
    said = one_line(masked_here(decode(lines[-1]))) if lines else "it said nothing"
    raise UnavailableError(f"`codex app-server` did not list the hooks: {said}")


def _answer_in(line: bytes) -> object:
    """None for the server's notices, and for its log."""
    try:
        message = json.loads(line)
    except ValueError:
        return None
    return message if isinstance(message, dict) and message.get("id") == 2 and "method" not in message else None


CLIENT = Codex()
