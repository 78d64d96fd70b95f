"""GitHub Copilot CLI."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import CLAIM, SESSION, TASK, Client, Json, Launch, Rounds
from couldfail.agents.clients.claude import Claude
from couldfail.gate.events import Answer, Moment

if TYPE_CHECKING:
    from couldfail.agents.diagnostics import HookInspection

_PROGRESS = '{"type": "progress", '
_TRUSTING = ("COPILOT_ALLOW_ALL", "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS")


class Copilot(Client):
    name, title, settings = "copilot", "GitHub Copilot CLI", ".github/hooks/couldfail.json"
    events: Mapping[str, Moment] = {
        "sessionStart": Moment.START,
        "sessionEnd": Moment.END,
        "subagentStop": Moment.STOP,
        "userPromptSubmitted": Moment.PROMPT,
        "agentStop": Moment.STOP,
    }
    grouped = names_event = gives_subagents_transcripts = False
    shell_variables = ("COPILOT_CLI",)
    project_variable = "COPILOT_PROJECT_DIR"
    command_key, timeout_key, default_seconds = "bash", "timeoutSec", 30
    trust_step = "Copilot skips hooks in an untrusted folder: start it here, and have it remember to trust the folder."
    ungated_modes: Mapping[str, str] = {
        "`copilot -p` never asks for trust, and silently skips the hooks in an untrusted folder, such as CI's": (
            f"Set {_TRUSTING[1]}=true there."
        ),
    }

    def sent(self, payload: Json, named: Client) -> bool:
        """To Claude Code's hooks it speaks in nearly that client's form, and only a stop has a key of its own."""
        if "sessionId" in payload:
            return "hookEventName" not in payload
        is_own = "stop_reason" in payload or self.project_variable in os.environ
        return isinstance(named, Claude | Copilot) and "timestamp" in payload and is_own

    def unnamed_event(self, payload: Json) -> str:
        """A subagent's start names no event even to Claude Code's hooks."""
        return "Stop" if "stopReason" in payload else "SubagentStart" if "agentName" in payload else ""

    def is_repeat(self, event: str, payload: Json) -> bool:
        """A subagent also fires the main agent's events, under its own id and with its parent's transcript."""
        has_parent = "parentAgentId" in payload or "parent_agent_id" in payload
        return has_parent and not event.lower().startswith("subagent")

    def is_headless(self, launch: Launch) -> bool:
        return not launch.options_of("copilot").isdisjoint(("-p", "--prompt"))

    def allow(self, event: str, moment: Moment | None, answer: Answer) -> Json:
        return {"additionalContext": answer.agent} if answer.agent else {}

    def printed(self, output: Json, person: str) -> tuple[str, str]:
        """It shows neither stderr nor `systemMessage`, only lines of progress."""
        shown = [json.dumps({"type": "progress", "message": person})] if person else []
        return "\n".join(filter(None, [*shown, super().printed(output, person)[0]])), ""

    def answer_in(self, out: str) -> str:
        return "\n".join(line for line in out.split("\n") if not line.startswith(_PROGRESS))

    def inspect(self, setup: "HookInspection") -> None:
        home = setup.home("COPILOT_HOME", ".copilot")
        setup.is_switched_off([setup.path], "disableAllHooks", off=True)
        # The switch in Claude Code's settings holds for Copilot too.
        folders = (setup.root / ".github/copilot", setup.root / ".claude")
        files = [folder / name for folder in folders for name in ("settings.local.json", "settings.json")]
        setup.is_switched_off([*files, home / "settings.json"], "disableAllHooks", off=True)
        config = setup.read(file := home / "config.json")
        trusted = config.get("trustedFolders", config.get("trusted_folders"))
        listed = map(str, trusted) if isinstance(trusted, list) else ()
        paths = [os.path.realpath(path) for path in listed if os.path.isabs(path)]
        if any(folder.is_relative_to(path) for folder in setup.checkouts for path in paths):
            return
        if variable := next((name for name in _TRUSTING if os.environ.get(name) == "true"), None):
            message = f"{file} does not trust this folder, so the hooks run only while {variable}=true"
            setup.add("note", "trust", message, self.trust_step)
        else:
            setup.untrusted(f"{file} does not trust this folder")

    def sample_payload(self, event: str, root: str, transcript: str) -> Json:
        return {"sessionId": SESSION, "cwd": root} | ({"transcriptPath": transcript} if event.endswith("Stop") else {})

    def sample_stop(self, *, again: bool) -> Json:
        return {"stop_hook_active": again, "stopReason": "end_turn"}

    def sample_transcript(self, root: str, rounds: Rounds) -> Iterator[Json]:
        def record(kind: str, **data: object) -> Json:
            return {"type": kind, "data": data, "id": kind, "parentId": None}

        yield record("session.start", sessionId=SESSION, producer="copilot-agent", context={"cwd": root})
        yield record("user.message", content=TASK)
        for number, files in enumerate(rounds):
            for name, text in files.items():
                call, arguments = f"{number}-{name}", {"path": f"{root}/{name}", "file_text": text}
                request = {"toolCallId": call, "name": "create", "arguments": arguments}
                yield record("assistant.message", content="", toolRequests=[request])
                yield record("tool.execution_start", toolCallId=call, toolName="create", arguments=arguments)
                yield record("tool.execution_complete", toolCallId=call, success=True, result={"content": "Created."})
            yield record("assistant.message", content=CLAIM, toolRequests=[])


CLIENT = Copilot()
