"""OpenCode, through the plug-in in `plugins/opencode.js`."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import CLAIM, SESSION, TASK, Json, PluginClient, Rounds

if TYPE_CHECKING:
    from couldfail.agents.diagnostics import HookInspection


class OpenCode(PluginClient):
    name, title = "opencode", "OpenCode"
    settings, plugin = ".opencode/couldfail.json", ".opencode/plugins/couldfail.js"
    shell_variables = ("OPENCODE_PID",)
    ungated_modes: Mapping[str, str] = {
        "OpenCode loads no plug-in with --pure": "Leave that flag out, or run `couldfail verify` afterwards.",
        "`opencode run --attach`, and any other client of `opencode serve`, gets its answer before the verdict": (
            "Use `opencode run` without --attach, or run `couldfail verify` afterwards."
        ),
    }

    def inspect(self, setup: "HookInspection") -> None:
        for name in ("OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"):
            if (value := os.environ.get(name, "")).lower() in ("1", "true"):
                setup.fault("hooks-off", f"{name}={value} keeps OpenCode from loading the plug-in", "Unset it.")

    def sample_transcript(self, root: str, rounds: Rounds) -> Iterator[Json]:
        def message(role: str, **part: object) -> Json:
            return {"info": {"role": role, "sessionID": SESSION}, "parts": [part]}

        messages = [message("user", type="text", text=TASK)]
        for number, files in enumerate(rounds):
            for name, text in files.items():
                state = {"status": "completed", "input": {"filePath": f"{root}/{name}", "content": text}, "output": ""}
                messages.append(message("assistant", type="tool", tool="write", callID=f"{number}-{name}", state=state))
            messages.append(message("assistant", type="text", text=CLAIM))
        yield {"info": {"id": SESSION, "directory": root}, "messages": messages}


CLIENT = OpenCode()
