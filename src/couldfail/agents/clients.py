"""Each agent client's hook protocol. Read at every hook, so it imports next to nothing."""

import json
from typing import Any, NamedTuple

from couldfail.gate.events import Answer, HookEvent, Moment


class Client(NamedTuple):
    name: str
    title: str
    settings: str
    """Its project's hook file, from the repository's root."""
    events: dict[str, Moment]
    milliseconds: bool = False
    """The unit of its timeouts."""
    observed: bool = True
    """False where the protocol comes from documentation alone, and the transcript's format is not confirmed."""


_SHARED = {"SessionStart": Moment.START, "SessionEnd": Moment.END}
_CLAUDE_EVENTS = _SHARED | {
    "UserPromptSubmit": Moment.PROMPT,
    "Stop": Moment.STOP,
    "SubagentStart": Moment.START,
    "SubagentStop": Moment.STOP,
}
_CAMEL = {"sessionStart": Moment.START, "sessionEnd": Moment.END, "subagentStop": Moment.STOP}

CLIENTS = {
    client.name: client
    for client in (
        Client("claude", "Claude Code", ".claude/settings.json", _CLAUDE_EVENTS),
        Client("codex", "Codex CLI", ".codex/hooks.json", _CLAUDE_EVENTS),
        Client(
            "gemini",
            "Gemini CLI",
            ".gemini/settings.json",
            _SHARED | {"BeforeAgent": Moment.PROMPT, "AfterAgent": Moment.STOP},
            milliseconds=True,
        ),
        Client(
            "cursor",
            "Cursor",
            ".cursor/hooks.json",
            _CAMEL | {"beforeSubmitPrompt": Moment.PROMPT, "afterAgentResponse": Moment.MESSAGE, "stop": Moment.STOP},
            observed=False,
        ),
        Client(
            "copilot",
            "GitHub Copilot CLI",
            ".github/hooks/couldfail.json",
            _CAMEL | {"userPromptSubmitted": Moment.PROMPT, "agentStop": Moment.STOP},
            observed=False,
        ),
    )
}
_MOMENTS = {name: moment for client in CLIENTS.values() for name, moment in client.events.items()}


def sender_of(payload: dict[str, Any], named: Client) -> Client:
    """Cursor and Copilot also run the hooks that were installed for Claude Code."""
    if "conversation_id" in payload and "workspace_roots" in payload:
        return CLIENTS["cursor"]
    from_copilot = "sessionId" in payload or (
        named.name == "claude" and "stop_reason" in payload and "timestamp" in payload
    )
    return CLIENTS["copilot"] if from_copilot else named


def event_name(payload: dict[str, Any], given: str) -> str:
    """Copilot's payloads do not name their event, so its hook commands do."""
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
            transcript if client.name == "codex" and moment is Moment.START else ""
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
    """The text for stdout and for stderr. Codex lets an agent go if a block has any other key."""
    output: dict[str, Any] = {}
    if answer.block:
        output = (
            {"followup_message": answer.block}
            if client.name == "cursor"
            else {"decision": "block", "reason": answer.block}
        )
    elif client.observed:
        output |= {"systemMessage": answer.person} if answer.person else {}
        output |= (
            {"hookSpecificOutput": {"hookEventName": name, "additionalContext": answer.agent}} if answer.agent else {}
        )
    elif name == "beforeSubmitPrompt":
        output = {"continue": True}
    elif answer.agent and _MOMENTS.get(name) is Moment.START:
        output = {"additional_context" if client.name == "cursor" else "additionalContext": answer.agent}
    return json.dumps(output) if output else "", "" if client.observed else answer.person


def _text(payload: dict[str, Any], *keys: str) -> str:
    found = next((value for key in keys if isinstance(value := payload.get(key), str) and value), "")
    return found.encode(errors="replace").decode().replace("\0", "")
