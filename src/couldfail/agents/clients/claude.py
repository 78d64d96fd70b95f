"""Claude Code."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from couldfail.agents.clients.base import CLAIM, SESSION, TASK, Client, Json, Launch, Rounds

if TYPE_CHECKING:
    from couldfail.agents.diagnostics import HookInspection


class Claude(Client):
    name, title, settings = "claude", "Claude Code", ".claude/settings.json"
    shell_variables = ("CLAUDECODE",)
    project_variable = "CLAUDE_PROJECT_DIR"
    default_seconds = 600
    ungated_modes: Mapping[str, str] = {
        "Claude Code runs no hooks with --bare, --safe-mode or --restricted": "Run `couldfail verify` afterwards.",
        "with --no-session-persistence, it keeps no transcript, so failures block but nothing is certified": (
            "Leave that flag out."
        ),
    }

    def is_headless(self, launch: Launch) -> bool:
        """The SDKs pass no `-p`. An editor may pass it, and then says that a person attends."""
        env, options = launch.env, launch.options_of("claude", "cli")
        if env.get("CLAUDE_CODE_SESSION_ID") != launch.session or env.get("CLAUDE_CODE_SESSION_ATTENDED") == "1":
            return False
        by_sdk = env.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-") and "--output-format" in options
        return by_sdk or not options.isdisjoint(("-p", "--print"))

    def inspect(self, setup: "HookInspection") -> None:
        own = setup.home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
        setup.is_switched_off(
            [setup.root / ".claude/settings.local.json", setup.path, own], "disableAllHooks", off=True
        )

    def sample_transcript(self, root: str, rounds: Rounds) -> Iterator[Json]:
        def record(role: str, **block: object) -> Json:
            return {"type": role, "sessionId": SESSION, "cwd": root, "message": {"role": role, "content": [block]}}

        yield record("user", type="text", text=TASK)
        for number, files in enumerate(rounds):
            for name, text in files.items():
                call, arguments = f"{number}-{name}", {"file_path": f"{root}/{name}", "content": text}
                yield record("assistant", type="tool_use", id=call, name="Write", input=arguments)
                yield record("user", type="tool_result", tool_use_id=call, content="The file has been updated.")
            yield record("assistant", type="text", text=CLAIM)


CLIENT = Claude()
