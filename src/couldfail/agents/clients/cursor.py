"""Cursor, from its documentation alone."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import SESSION, Client, Json, Launch
from couldfail.gate.events import Answer, Moment

if TYPE_CHECKING:
    from couldfail.agents.diagnostics import HookInspection

_OTHER_EVENTS = """preToolUse postToolUse postToolUseFailure subagentStart beforeShellExecution afterShellExecution
    beforeMCPExecution afterMCPExecution beforeReadFile afterFileEdit preCompact afterAgentThought beforeTabFileRead
    afterTabFileEdit workspaceOpen"""


class Cursor(Client):
    name, title, settings = "cursor", "Cursor", ".cursor/hooks.json"
    events: Mapping[str, Moment] = {
        "sessionStart": Moment.START,
        "sessionEnd": Moment.END,
        "subagentStop": Moment.STOP,
        "beforeSubmitPrompt": Moment.PROMPT,
        "afterAgentResponse": Moment.MESSAGE,
        "stop": Moment.STOP,
    }
    observed = hears_at_prompts = grouped = needs_type = False
    shell_variables = ("CURSOR_AGENT",)
    project_variable = "CURSOR_PROJECT_DIR"
    # It counts over a whole conversation, so any number would in time undercut our count per turn.
    stop_fields: Mapping[str, object] = {"loop_limit": None}
    trust_step = "Cursor runs hooks only in a trusted workspace: open this folder in it and trust it."
    ungated_modes: Mapping[str, str] = {
        "Cursor's print mode, `agent -p`, is reported to fire no stop hook": (
            "Run `couldfail verify` after it, or give the agent `couldfail mcp`."
        ),
    }

    def sent(self, payload: Json, named: Client) -> bool:
        return "conversation_id" in payload and "workspace_roots" in payload

    def unnamed_event(self, payload: Json) -> str:
        return "stop" if "loop_count" in payload else ""

    def is_headless(self, launch: Launch) -> bool:
        return not launch.options_of("agent", "cursor-agent").isdisjoint(("-p", "--print"))

    def block(self, note: str) -> Json:
        return {"followup_message": note}

    def allow(self, event: str, moment: Moment | None, answer: Answer) -> Json:
        if event == "beforeSubmitPrompt":
            return {"continue": True}
        return {"additional_context": answer.agent} if answer.agent and moment is Moment.START else {}

    def printed(self, output: Json, person: str) -> tuple[str, str]:
        return super().printed(output, person)[0], person

    def stop_handler_fault(self, event: str, fields: Json) -> tuple[str, str] | None:
        if (limit := fields.get("loop_limit", 5)) is None:
            return None
        return "loop-limit", f"Cursor ignores the {event} hook after {limit} blocks in a conversation (loop_limit)"

    def inspect(self, setup: "HookInspection") -> None:
        setup.add("note", "trust", "whether Cursor trusts this workspace cannot be read", self.trust_step)
        known = {*self.events, *_OTHER_EVENTS.split()}
        if strange := [event for event in setup.read(setup.path)["hooks"] if event not in known]:
            message = f"Cursor is reported to ignore all of {setup.path} if it does not know {', '.join(strange)}"
            setup.add("unknown", "unknown-event", message, "Delete that entry, unless Cursor documents the event.")

    def sample_payload(self, event: str, root: str, transcript: str) -> Json:
        return {"conversation_id": SESSION, "workspace_roots": [root], "hook_event_name": event}

    def sample_stop(self, *, again: bool) -> Json:
        return {"status": "completed", "loop_count": int(again)}


CLIENT = Cursor()
