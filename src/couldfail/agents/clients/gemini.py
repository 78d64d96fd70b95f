"""Gemini CLI."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import CLAIM, SESSION, TASK, Client, Json, Launch, Rounds
from couldfail.gate.events import Moment

if TYPE_CHECKING:
    from pathlib import Path

    from couldfail.agents.diagnostics import HookInspection


class Gemini(Client):
    name, title, settings = "gemini", "Gemini CLI", ".gemini/settings.json"
    events: Mapping[str, Moment] = {
        "SessionStart": Moment.START,
        "SessionEnd": Moment.END,
        "BeforeAgent": Moment.PROMPT,
        "AfterAgent": Moment.STOP,
    }
    shell_variables = ("GEMINI_CLI",)
    project_variable = "GEMINI_PROJECT_DIR"
    milliseconds, default_seconds = True, 60
    reads_comments, reads_bom = True, False
    trust_step = "Gemini runs hooks only in a trusted folder: start it here and choose to trust the folder."

    def is_headless(self, launch: Launch) -> bool:
        is_own = launch.env.get("GEMINI_SESSION_ID") == launch.session
        return is_own and not launch.options_of("gemini").isdisjoint(("-p", "--prompt"))

    def inspect(self, setup: "HookInspection") -> None:
        home = setup.home("GEMINI_CLI_HOME", "") / ".gemini"
        files = (setup.path, home / "settings.json")
        setup.is_switched_off(files, "hooksConfig.enabled", off=False)
        names = [one.fields.get("name", one.command) for one in setup.handlers]
        for file in files:
            disabled = setup.at(setup.read(file), "hooksConfig", "disabled")
            if isinstance(disabled, list) and any(name in disabled for name in names):
                setup.fault("hooks-off", f"{file} lists the hook in hooksConfig.disabled", "Take it off that list.")
        forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
        if forced == "false":
            setup.fault("untrusted", "GEMINI_CLI_TRUST_WORKSPACE=false makes every folder untrusted", "Unset it.")
        elif forced != "true" and setup.at(setup.read(files[1]), "security", "folderTrust", "enabled") is not False:
            file = setup.home("GEMINI_CLI_TRUSTED_FOLDERS_PATH", home / "trustedFolders.json")
            if not trusts_folder(setup, file):
                setup.untrusted(f"{file} does not trust this folder")

    def sample_stop(self, *, again: bool) -> Json:
        return {"stop_hook_active": again, "prompt_response": CLAIM}

    def sample_transcript(self, root: str, rounds: Rounds) -> Iterator[Json]:
        yield {"sessionId": SESSION, "projectHash": "0", "kind": "main"}
        yield {"id": "task", "type": "user", "content": [{"text": TASK}]}
        for number, files in enumerate(rounds):
            for name, text in files.items():
                call = {
                    "id": f"{number}-{name}",
                    "name": "write_file",
                    "args": {"file_path": f"{root}/{name}", "content": text},
                    "status": "success",
                    "result": [{"functionResponse": {"response": {"output": "The file has been updated."}}}],
                }
                yield {"id": call["id"], "type": "gemini", "content": "", "toolCalls": [call]}
            yield {"id": str(number), "type": "gemini", "content": CLAIM}


def trusts_folder(setup: "HookInspection", file: "Path") -> bool:
    """By the longest rule of a `trustedFolders.json` that covers the project."""
    rules = [
        (len(path), level)
        for path, level in setup.read(file).items()
        if setup.root.is_relative_to(os.path.realpath(os.path.dirname(path) if level == "TRUST_PARENT" else path))
    ]
    return max(rules, key=lambda rule: rule[0], default=(0, ""))[1] in ("TRUST_FOLDER", "TRUST_PARENT")


CLIENT = Gemini()
