"""The table of agent clients, and their hook protocol. Read at every hook, so it imports next to nothing."""

from collections.abc import Iterator, Mapping
from typing import Any

from couldfail.agents.clients.base import Client as Client
from couldfail.gate.events import Answer, HookEvent, Moment


class _Table(Mapping[str, Client]):
    """Each name is that of a module here, which is loaded only when its `CLIENT` is asked for."""

    def __init__(self, *names: str) -> None:
        self._names = names

    def __getitem__(self, name: str) -> Client:
        if name not in self._names:
            raise KeyError(name)
        client: Client = __import__(f"{__name__}.{name}", fromlist=["CLIENT"]).CLIENT
        return client

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


CLIENTS = _Table("claude", "codex", "gemini", "cursor", "copilot", "qwen", "pi", "opencode")
HOOK_NAMES = (*CLIENTS, "git")
_GUESTS = _Table("cursor", "copilot", "vscode")
"""These also run the hooks that were installed for another client."""


def sender_of(payload: dict[str, Any], named: Client) -> Client:
    return next((client for client in _GUESTS.values() if client.sent(payload, named)), named)


def event_name(client: Client, payload: dict[str, Any], given: str) -> str:
    """`given` is from the hook's command, for a client whose payloads do not name their event."""
    return _text(payload, "hook_event_name", "hookEventName") or given or client.unnamed_event(payload)


def read_event(client: Client, payload: dict[str, Any], name: str, cwd: str) -> HookEvent | None:
    """None for events that the gate has no part in."""
    moment = _moment_of(client, name)
    if moment is None or client.is_repeat(name, payload):
        return None
    if moment is Moment.STOP and payload.get("status") in ("aborted", "error"):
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
        transcript=transcript if client.observed else "",
        expects_transcript=client.observed and (client.gives_subagents_transcripts or not of_subagent),
        message=_text(payload, *messages) or None,
        said=_text(payload, "prompt_response") or None,
        prompt=_text(payload, "prompt") if moment is Moment.PROMPT else "",
        turn=_text(payload, "prompt_id", "turn_id"),
        continued=payload.get("stop_hook_active") is True,
        resumed=payload.get("source") in ("resume", "compact", "clear"),
        busy=not of_subagent and bool(payload.get("background_tasks")),
        hears=client.hears_at_prompts and not of_subagent,
        role=_text(payload, "agent_type", "subagent_type", "agentName"),
        client_folders=tuple(f".{name}" for name in CLIENTS),
    )


def render(client: Client, name: str, answer: Answer) -> tuple[str, str]:
    """The text for stdout and for stderr."""
    output = client.block(answer.block) if answer.block else client.allow(name, _moment_of(client, name), answer)
    return client.printed(output, answer.person)


def _moment_of(client: Client, name: str) -> Moment | None:
    """A hook that was installed for one client may get another's name for an event."""
    return client.events.get(name) or next(
        (each.events[name] for each in CLIENTS.values() if name in each.events), None
    )


def _text(payload: dict[str, Any], *keys: str) -> str:
    found = next((value for key in keys if isinstance(value := payload.get(key), str) and value), "")
    return found.encode(errors="replace").decode().replace("\0", "")
