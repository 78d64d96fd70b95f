"""VS Code's local agent, from its documentation and source alone. It runs Copilot's and Claude Code's hooks."""

from couldfail.agents.clients.base import Client, Json
from couldfail.agents.clients.claude import Claude
from couldfail.agents.clients.copilot import Copilot

_OF_OTHERS = ("stop_reason", "permission_mode", "prompt_response")
"""Keys by which the other clients that date their payloads give themselves away."""


class VSCode(Client):
    name, title, settings = "vscode", "VS Code", Copilot.settings
    borrows_hooks_of = Copilot.name
    observed = False
    default_seconds = 30

    def sent(self, payload: Json, named: Client) -> bool:
        """Its source writes `hook_event_name`, and its documentation `hookEventName`."""
        is_dated = "timestamp" in payload and "hook_event_name" in payload and payload.keys().isdisjoint(_OF_OTHERS)
        return isinstance(named, Claude | Copilot) and (is_dated or "hookEventName" in payload)

    def block(self, note: str) -> Json:
        """It reads the inner form at the agent's stop, and the outer one at a subagent's."""
        block = super().block(note)
        return block | {"hookSpecificOutput": {"hookEventName": "Stop"} | block}


CLIENT = VSCode()
