"""Qwen Code. Its hooks have Claude Code's form, and its trust in folders Gemini's."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import CLAIM, SESSION, TASK, Client, Json, Launch, Rounds

if TYPE_CHECKING:
    from pathlib import Path

    from couldfail.agents.diagnostics import HookInspection


class Qwen(Client):
    name, title, settings = "qwen", "Qwen Code", ".qwen/settings.json"
    shell_variables = ("QWEN_CODE",)
    project_variable = "QWEN_PROJECT_DIR"
    # Older releases know only milliseconds, and newer ones take 1000 or more for those.
    milliseconds, seconds_below, default_seconds = True, 1000, 60
    reads_comments = True
    trust_step = "Qwen Code skips hooks until you approve them: start it here and approve, again whenever they change."
    ungated_modes: Mapping[str, str] = {
        "`qwen -p` never asks for approval, and skips hooks that lack it, even with --yolo": (
            "In CI, set security.folderTrust.enabled in its user settings, and list the folder in trustedFolders.json."
        ),
        "Qwen Code runs no project hooks with --bare or --safe-mode, or when it starts in a subfolder": (
            "Run `couldfail verify` afterwards."
        ),
    }

    def is_headless(self, launch: Launch) -> bool:
        is_own = launch.env.get("QWEN_CODE_SESSION_ID") == launch.session
        return is_own and not launch.options_of("qwen", "cli", "cli-entry").isdisjoint(("-p", "--prompt"))

    def inspect(self, setup: "HookInspection") -> None:
        from couldfail.agents.clients.gemini import trusts_folder

        home = setup.home("QWEN_HOME", ".qwen")
        files = (setup.path, home / "settings.json")
        setup.is_switched_off(files, "disableAllHooks", off=True)
        for event in (one.event for one in setup.handlers if one.fields.get("enabled") is False):
            setup.fault("hooks-off", f'the {event} hook has "enabled": false', "Delete that key.")
        for file in files:
            _inspect_disabled(setup, file)
        folders = setup.home("QWEN_CODE_TRUSTED_FOLDERS_PATH", home / "trustedFolders.json")
        goes_by_folder = setup.at(setup.read(files[1]), "security", "folderTrust", "enabled") is True
        approvals = setup.home("QWEN_CODE_HOOK_APPROVALS_PATH", home / "hookApprovals.json")
        approval = setup.read(approvals).get(str(setup.root))
        status = setup.at(approval, "status")
        if goes_by_folder and not trusts_folder(setup, folders):
            setup.fault("untrusted", f"{folders} does not trust this folder", "Start Qwen Code here, and trust it.")
        elif status == "rejected":
            setup.fault("untrusted", f"{approvals} rejects this project's hooks", "Delete its entry, and approve them.")
        elif not goes_by_folder and status != "approved":
            setup.untrusted(f"{approvals} has no approval for this project's hooks")
        elif not goes_by_folder and setup.at(approval, "hash") != approval_hash(setup.read(setup.path)):
            message = "the hooks were approved once, but they have changed since, or the project has a .env file"
            setup.add("unknown", "trust", message, "Start Qwen Code here: it asks again if the approval has lapsed.")

    def sample_transcript(self, root: str, rounds: Rounds) -> Iterator[Json]:
        def record(kind: str, **part: object) -> Json:
            message = {"role": "model" if kind == "assistant" else "user", "parts": [part]}
            return {"type": kind, "sessionId": SESSION, "cwd": root, "message": message}

        records = [record("user", text=TASK)]
        for number, files in enumerate(rounds):
            for name, text in files.items():
                call = {"id": f"{number}-{name}", "name": "write_file"}
                records += (
                    record("assistant", functionCall=call | {"args": {"file_path": f"{root}/{name}", "content": text}}),
                    record("tool_result", functionResponse=call | {"response": {"output": "Written."}}),
                )
            records.append(record("assistant", text=CLAIM))
        for at, each in enumerate(records):
            yield {"uuid": str(at), "parentUuid": str(at - 1) if at else None} | each


def _inspect_disabled(setup: "HookInspection", file: "Path") -> None:
    """An entry is a hook's name, or a key that gives only its event and a hash."""
    listed = setup.at(setup.read(file), "hooks", "disabled")
    for entry in listed if isinstance(listed, list) else ():
        if any(entry == one.fields.get("name", one.command) for one in setup.handlers):
            setup.fault("hooks-off", f"{file} lists the hook in hooks.disabled", "Take it off that list.")
        elif any(str(entry).startswith(f"v1:{one.event}:") for one in setup.handlers):
            message = f"{file} disables {entry}, which may be couldfail's hook"
            setup.add("unknown", "hooks-off", message, "Look it up with `qwen hooks list`.")


def approval_hash(settings: Json) -> str:
    """What Qwen Code records on approving these settings' hooks, in a project that has no `.env` file."""
    from hashlib import sha256

    hooks = {event: groups for event, groups in settings["hooks"].items() if event != "disabled"}
    approved = {"hooks": hooks, "env": {"files": {}, "settings": settings.get("env")}}
    text = json.dumps(approved, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return sha256(text.encode(errors="replace")).hexdigest()


CLIENT = Qwen()
