"""The table of agent clients, and their hook protocol. Read at every hook, so it imports next to nothing."""

import json
from typing import Any

from couldfail.agents.clients.base import Client as Client
from couldfail.agents.clients.claude import Claude
from couldfail.agents.clients.codex import Codex
from couldfail.agents.clients.copilot import Copilot
from couldfail.agents.clients.cursor import Cursor
from couldfail.agents.clients.gemini import Gemini
from couldfail.gate.events import Answer, HookEvent, Moment

CLIENTS: dict[str, Client] = {client.name: client for client in (Claude(), Codex(), Gemini(), Cursor(), Copilot())}
HOOK_NAMES = (*CLIENTS, "git")
_MOMENTS = {name: moment for client in CLIENTS.values() for name, moment in client.events.items()}


def sender_of(payload: dict[str, Any], named: Client) -> Client:
    """Some clients also run the hooks that were installed for another."""
    return next((client for client in CLIENTS.values() if client.sent(payload, named)), named)


def event_name(payload: dict[str, Any], given: str) -> str:
    """`given` is from the hook's command, for a client whose payloads do not name their event."""
    stops = "stopReason" in payload or "loop_count" in payload
    return _text(payload, "hook_event_name") or given or ("Stop" if stops else "")


def read_event(client: Client, payload: dict[str, Any], name: str, cwd: str) -> HookEvent | None:
    """None for events that the gate has no part in."""
    moment = _MOMENTS.get(name)
    if moment is None or (moment is Moment.STOP and payload.get("status") in ("aborted", "error")):
        return None
    roots = payload.get("workspace_roots")
    of_subagent = name.lower().startswith("subagent")
    transcript = _text(payload, "transcript_path", "transcriptPath")
    if of_subagent:
        transcript = _text(payload, "agent_transcript_path") or (
            transcript if client.starts_subagents_in_own_transcript and moment is Moment.START else ""
        )
    messages = (
        "last_assistant_message",
        *(("summary", "response") if of_subagent else ()),
        *(("text",) if moment is Moment.MESSAGE else ()),
    )
    return HookEvent(
        client=client.name,
        moment=moment,
        session=_text(payload, "session_id", "sessionId", "conversation_id") or "unnamed",
        cwd=_text(payload, "cwd")
        or (roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else cwd),
        agent=(_text(payload, "agent_id", "subagent_id", "agentId", "agentName", "subagent_type") or "subagent")
        if of_subagent
        else "",
        transcript=transcript,
        expects_transcript=client.observed,
        message=_text(payload, *messages) or None,
        said=_text(payload, "prompt_response") or None,
        prompt=_text(payload, "prompt") if moment is Moment.PROMPT else "",
        turn=_text(payload, "prompt_id", "turn_id"),
        continued=payload.get("stop_hook_active") is True,
        resumed=payload.get("source") in ("resume", "compact", "clear"),
        busy=not of_subagent and bool(payload.get("background_tasks")),
        hears=client.observed and not of_subagent,
        role=_text(payload, "agent_type", "subagent_type", "agentName"),
        client_folders=tuple(f".{name}" for name in CLIENTS),
    )


def render(client: Client, name: str, answer: Answer) -> tuple[str, str]:
    """The text for stdout and for stderr."""
    output = client.block(answer.block) if answer.block else client.allow(name, _MOMENTS.get(name), answer)
    return json.dumps(output) if output else "", "" if client.observed else answer.person


def _text(payload: dict[str, Any], *keys: str) -> str:
    found = next((value for key in keys if isinstance(value := payload.get(key), str) and value), "")
    return found.encode(errors="replace").decode().replace("\0", "")
