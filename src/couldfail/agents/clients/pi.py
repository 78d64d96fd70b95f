"""pi, through the extension in `plugins/pi.js`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import CLAIM, SESSION, TASK, Json, PluginClient, Rounds

if TYPE_CHECKING:
    from couldfail.agents.diagnostics import HookInspection


class Pi(PluginClient):
    name, title, settings, plugin = "pi", "pi", ".pi/couldfail.json", ".pi/extensions/couldfail.js"
    shell_variables = ("PI_CODING_AGENT",)
    trust_step = "pi loads extensions only in a trusted project: start it here and choose to trust the project."
    ungated_modes: Mapping[str, str] = {
        "`pi -p` never asks for trust, and silently skips the extension in an untrusted project, such as CI's": (
            "Pass --approve there."
        ),
        "pi does not load the extension with --no-extensions, or when it starts in a subfolder": (
            f"Pass -e with the path of {plugin} there."
        ),
        "with --no-session, pi keeps no transcript, so failures block but nothing is certified": "Leave that flag out.",
    }

    def inspect(self, setup: "HookInspection") -> None:
        home = setup.home("PI_CODING_AGENT_DIR", ".pi/agent")
        listed = setup.read(project := setup.root / ".pi/settings.json").get("extensions")
        # `pi config` switches an extension off in this way.
        if isinstance(listed, list) and f"-{self.plugin.removeprefix('.pi/')}" in listed:
            setup.fault("hooks-off", f"{project} switches the extension off", 'Take it off the list of "extensions".')
        saved = setup.read(file := home / "trust.json")
        decisions = (saved.get(str(folder)) for folder in (setup.root, *setup.root.parents))
        by_default = setup.read(home / "settings.json").get("defaultProjectTrust") == "always"
        if not next((each for each in decisions if isinstance(each, bool)), by_default):
            setup.untrusted(f"{file} does not trust this project")

    def sample_transcript(self, root: str, rounds: Rounds) -> Iterator[Json]:
        def said(role: str, block: Json, **fields: object) -> Json:
            return {"role": role, "content": [block], **fields}

        messages = [said("user", {"type": "text", "text": TASK})]
        for number, files in enumerate(rounds):
            for name, text in files.items():
                call, arguments = f"{number}-{name}", {"path": f"{root}/{name}", "content": text}
                messages += (
                    said("assistant", {"type": "toolCall", "id": call, "name": "write", "arguments": arguments}),
                    said("toolResult", {"type": "text", "text": "Written."}, toolCallId=call, isError=False),
                )
            messages.append(said("assistant", {"type": "text", "text": CLAIM}, stopReason="stop"))
        yield {"type": "session", "version": 3, "id": SESSION, "cwd": root}
        for at, message in enumerate(messages):
            yield {"type": "message", "id": str(at), "parentId": str(at - 1) if at else None, "message": message}


CLIENT = Pi()
