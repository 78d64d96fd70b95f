"""Which stops are headless, and which timeout they have."""

import json
import shlex

import pytest
from repos import UNIT

from couldfail.agents.clients import CLIENTS
from couldfail.agents.clients.base import Launch
from couldfail.agents.hook_checks import _headless
from couldfail.agents.hook_launch import is_hook_of_client, timeout_of
from couldfail.agents.launcher import LauncherOwner, Program, hook_command
from couldfail.agents.settings import Settings
from couldfail.verification.suite_time import keep_suite_seconds, suite_seconds
from couldfail.workspace.git import Repository

CLAUDE, GEMINI = {"CLAUDE_CODE_SESSION_ID": "s"}, {"GEMINI_SESSION_ID": "s"}
SDK = CLAUDE | {"CLAUDE_CODE_ENTRYPOINT": "sdk-py"}


@pytest.mark.parametrize(
    ("name", "command", "env", "headless"),
    [
        ("claude", "/bin/claude -p hi", CLAUDE, True),
        ("claude", "node /lib/claude-code/cli.js --print hi", CLAUDE, True),
        ("claude", "claude --output-format stream-json --input-format stream-json", SDK, True),
        ("claude", "claude 'explain -p'", CLAUDE, False),
        ("claude", "claude -- -p", CLAUDE, False),
        ("claude", "claude -p hi", {"CLAUDE_CODE_SESSION_ID": "another"}, False),
        ("claude", "claude -p hi", CLAUDE | {"CLAUDE_CODE_SESSION_ATTENDED": "1"}, False),
        ("claude", "python -m pytest -p no:xdist --output-format x", SDK, False),
        ("claude", "", SDK, False),
        ("codex", "/vendor/codex exec --json hi", {}, True),
        ("codex", "codex -m gpt --search e hi", {}, True),
        ("codex", "codex -p exec", {}, False),
        ("codex", "codex resume exec", {}, False),
        ("codex", "codex exec hi", {"CODEX_THREAD_ID": "s"}, False),
        ("gemini", "node --max-old-space-size=1 /bin/gemini --prompt=hi", GEMINI, True),
        ("gemini", "node /bin/gemini -i hi", GEMINI, False),
        ("gemini", "node /bin/gemini -p hi", {}, False),
        ("cursor", "/bin/agent -p --force hi", {}, True),
        ("cursor", "cursor-agent hi", {}, False),
        ("copilot", "node /bin/copilot --prompt hi", {}, True),
        ("qwen", "node /bin/qwen -p hi", {"QWEN_CODE_SESSION_ID": "s"}, True),
        ("qwen", "node /bin/qwen -i hi", {"QWEN_CODE_SESSION_ID": "s"}, False),
        ("pi", "pi", {"COULDFAIL_HEADLESS": "s"}, True),
        ("opencode", "opencode", {"COULDFAIL_HEADLESS": ""}, False),
        ("copilot", "node script.js copilot -p", {}, False),
    ],
)
def test_only_a_sure_sign_makes_a_run_headless(name, command, env, headless):
    assert CLIENTS[name].is_headless(Launch(shlex.split(command), env, "s")) is headless


def stop_hook(tmp_path, name, *entries):
    client = CLIENTS[name]
    (event,) = filter(client.is_main_stop, client.events)
    entries = [{client.command_key: f"couldfail hook {name}"} | entry for entry in entries]
    (tmp_path / "s.json").write_text(
        json.dumps({"hooks": {event: [{"hooks": entries}] if client.grouped else entries}})
    )
    settings = Settings(client, tmp_path / "s.json")
    return settings, settings.handlers(*LauncherOwner)


def test_a_script_that_the_agent_runs_is_not_the_clients_hook(tmp_path):
    mixed, claude = "make lint >&2; couldfail hook claude", CLIENTS["claude"]
    _, handlers = stop_hook(tmp_path, "claude", {"command": mixed})
    for shells in ([], [mixed], [hook_command(claude, "Stop", Program("/bin/couldfail", "/bin/couldfail"))]):
        assert is_hook_of_client(shells, handlers, claude)
    for shells in (["case.sh"], ["echo {} | couldfail hook claude"], ["couldfail hook claude", "make cases"]):
        assert not is_hook_of_client(shells, handlers, claude)


@pytest.mark.parametrize(
    ("name", "entries", "seconds"),
    [
        ("claude", [{"timeout": 400}, {"timeout": 200}], 200),
        ("claude", [{}], 600),
        ("claude", [], 90),
        ("claude", [{"timeout": "400"}], None),
        ("gemini", [{"timeout": 200_000}], 200),
        ("gemini", [], 60),
        ("qwen", [{"timeout": 200_000}], 200),
        ("qwen", [{"timeout": 999}], 999),
        ("cursor", [{}], None),
    ],
)
def test_the_timeout_is_the_shortest_that_may_apply(tmp_path, name, entries, seconds):
    assert timeout_of(*stop_hook(tmp_path, name, *entries), CLIENTS[name]) == seconds


def test_doctor_notes_a_timeout_that_is_too_short_for_a_headless_run(tmp_path):
    hook = stop_hook(tmp_path, "claude", {"timeout": 90})
    fits, (short,), (beyond_the_cap,) = (list(_headless(*hook, 30, suite)) for suite in (16, 100, 1000))
    assert not fits and short.level == "note" and "init --agent claude" in short.remedy
    assert "3060 s" in beyond_the_cap.remedy


def test_init_sizes_the_stop_from_the_trial_run_and_never_shortens_it(repo):
    project = repo(UNIT)
    repository = Repository(project.root)
    project.run("init")
    assert 0 < suite_seconds(repository).value < 60
    for seconds in (100, 1):
        keep_suite_seconds(repository, seconds)
        project.run("init", "--agent", "claude")
        hooks = json.loads((project.root / ".claude/settings.json").read_text())["hooks"]
        assert [hooks[event][0]["hooks"][0]["timeout"] for event in ("Stop", "SubagentStop")] == [360, 90]
