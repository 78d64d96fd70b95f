"""GitHub Copilot CLI, from its documentation alone."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import SESSION, Client, Json, Launch
from couldfail.agents.clients.claude import Claude
from couldfail.gate.events import Answer, Moment

if TYPE_CHECKING:
    from couldfail.agents.diagnostics import HookInspection


class Copilot(Client):
    name, title, settings = "copilot", "GitHub Copilot CLI", ".github/hooks/couldfail.json"
    events: Mapping[str, Moment] = {
        "sessionStart": Moment.START,
        "sessionEnd": Moment.END,
        "subagentStop": Moment.STOP,
        "userPromptSubmitted": Moment.PROMPT,
        "agentStop": Moment.STOP,
    }
    observed = grouped = names_event = False
    shell_variables = ("COPILOT_CLI",)
    command_key, timeout_key, default_seconds = "bash", "timeoutSec", 30

    def sent(self, payload: Json, named: Client) -> bool:
        """To Claude Code's hooks it speaks in nearly that client's form."""
        return "sessionId" in payload or (isinstance(named, Claude) and {"stop_reason", "timestamp"} <= payload.keys())

    def is_headless(self, launch: Launch) -> bool:
        return not launch.options_of("copilot").isdisjoint(("-p", "--prompt"))

    def allow(self, event: str, moment: Moment | None, answer: Answer) -> Json:
        return {"additionalContext": answer.agent} if answer.agent and moment is Moment.START else {}

    def inspect(self, setup: "HookInspection") -> None:
        setup.is_switched_off([setup.path], "disableAllHooks", off=True)

    def sample_payload(self, event: str, root: str, transcript: str) -> Json:
        return {"sessionId": SESSION, "cwd": root}

    def sample_stop(self, *, again: bool) -> Json:
        return {"stop_hook_active": again, "stopReason": "end_turn"}
