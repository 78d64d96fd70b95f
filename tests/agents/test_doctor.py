"""`doctor` on sound hooks, and on each way in which they go wrong."""

import json
import os
import shlex
import shutil
import sys

import pytest
from gate_rig import AS_A_PERSON, recorded
from outside_tools import TOOLS, missing, require
from repos import UNIT

from couldfail.agents import hook_simulation
from couldfail.agents.clients import CLIENTS
from couldfail.agents.clients.base import CLAIM
from couldfail.agents.clients.codex import list_hooks
from couldfail.agents.diagnostics import HookInspection
from couldfail.agents.launcher import LauncherOwner
from couldfail.agents.settings import Settings
from couldfail.core.readings import Found
from couldfail.transcripts.events import Edit
from couldfail.transcripts.reader import read_transcript
from couldfail.workspace.git import Repository

QUICK = "true # couldfail hook {}"
"""Spares a whole play, where a test is about something else."""


@pytest.fixture(autouse=True)
def home(isolated, tmp_path, monkeypatch):
    """The developer's own clients and their settings stay out of it."""
    home = tmp_path / "home"
    (home / "bin").mkdir(parents=True)
    for program in ("git", "cat", "dirname", "sed", "tr", "grep", "paste", "cp", "sh"):
        (home / "bin" / program).symlink_to(shutil.which(program))
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "CODEX", "GEMINI", "COPILOT", "GITHUB_COPILOT", "QWEN", "PI_", "OPENCODE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    return home


def doctor(project, *flags, **env):
    path = os.pathsep.join([os.path.join(os.environ["HOME"], "bin"), os.path.dirname(sys.executable)])
    return project.run("doctor", "--json", *flags, env={"PATH": path} | env)


def found(answer, level="fault"):
    findings = [*answer.json["project"], *(finding for each in answer.json["agents"].values() for finding in each)]
    assert all(finding["remedy"] for finding in findings if finding["level"] in ("fault", "unknown"))
    return {
        finding["rule"]
        for finding in findings
        if finding["level"] == level and finding["rule"] not in ("sandbox", "suite", "ungated-mode")
    }


def installed(repo, name, change=lambda event, entry: None, **top):
    project = repo(UNIT)
    project.run("init", "--agent", name)
    path = project.root / CLIENTS[name].settings
    settings = json.loads(path.read_text()) | top
    for event, [entry] in settings["hooks"].items():
        change(event, entry["hooks"][0] if "hooks" in entry else entry)
    path.write_text(json.dumps(settings))
    return project


def quick(name, **fields):
    def change(event, entry):
        entry["bash" if name == "copilot" else "command"] = QUICK.format(name)
        for key, value in fields.items():
            entry.pop(key, None) if value is None else entry.update({key: value})

    return change


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("name", ["claude", "gemini", "cursor", "copilot", "opencode", "git"])
def test_a_sound_hook_is_healthy_and_nothing_is_touched(repo, home, tmp_path, name):
    project = repo(UNIT)
    project.run("init", "--agent", name)
    put(home / ".gemini/trustedFolders.json", json.dumps({str(project.root): "TRUST_FOLDER"}))
    put(home / ".copilot/config.json", "// Managed.\n" + json.dumps({"trustedFolders": [str(project.root.parent)]}))
    before, temporary = project.state(), tmp_path / "it's temporary"
    temporary.mkdir()
    answer = doctor(project, TMPDIR=str(temporary))
    assert answer.code == 0 and found(answer, "ok") == {"rehearsal"} and list(answer.json["agents"]) == [name]
    assert project.state() == before and recorded(project) == ["hook_installed"] and not os.listdir(temporary)


@pytest.mark.parametrize("name", [name for name, client in CLIENTS.items() if client.observed])
def test_the_played_transcript_is_in_the_clients_format(tmp_path, name):
    records = CLIENTS[name].sample_transcript(str(tmp_path), [hook_simulation.FALSE_FIX])
    reading = read_transcript(put(tmp_path / "t.jsonl", "".join(json.dumps(record) + "\n" for record in records)))
    assert isinstance(reading, Found) and reading.value.format.startswith(name)
    events = reading.value.events
    assert [type(event) for event in events[1:-1]] == [Edit, Edit] and events[-1].text == CLAIM


def test_no_hook(repo):
    answer = repo(UNIT).run("doctor")
    assert answer.code == 1 and "couldfail init --agent" in answer.out


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("true # couldfail hook claude", "never-blocks"),
        ("couldfail hook claude >/dev/null", "never-blocks"),
        ('echo \'{"decision": "block", "reason": "no"}\' # couldfail hook claude', "always-blocks"),
        (
            f'echo \'{{"decision": "block", "reason": "{hook_simulation.FAILING_TEST}"}}\' # couldfail hook claude',
            "always-blocks",
        ),
        ("echo Checking; couldfail hook claude", "protocol"),
        ("couldfail hook claude | sed 's/^{/{\"x\": 1, /'", "protocol"),
        ("exit 2; couldfail hook claude", "protocol"),
        ("kill -9 $$; couldfail hook claude", "no-answer"),
        ("/gone/couldfail hook claude", "missing-binary"),
    ],
)
def test_a_stop_command_that_misbehaves(repo, command, rule):
    def change(event, entry):
        if event.endswith("Stop"):
            entry["command"] = command
        elif "couldfail" not in command.partition("#")[0] or rule in ("no-answer", "missing-binary"):
            # No stop reaches couldfail, so it needs no session.
            quick("claude")(event, entry)

    answer = doctor(installed(repo, "claude", change))
    assert answer.code == 1 and found(answer) == {rule}


def test_a_subagents_command_is_played_too(repo):
    project = installed(repo, "claude", lambda event, entry: event == "SubagentStop" and quick("claude")(event, entry))
    assert found(doctor(project)) == {"never-blocks"}


def test_an_installation_that_has_gone(repo, home):
    def moved(_, entry):
        entry["command"] = entry["command"].replace(sys.executable, "/gone/python")

    project = installed(repo, "claude", moved)
    assert found(doctor(project, PATH=str(home / "bin"))) == {"missing-binary", "cannot-run"}
    answer = doctor(project)
    assert answer.code == 0 and found(answer, "note") == {"path-only"}


def test_an_overwritten_hook_is_missed_until_it_is_removed(repo):
    project = installed(repo, "claude", lambda _, entry: entry.update(command="true"))
    assert doctor(project).json["agents"]["claude"][0]["rule"] == "not-installed"
    project.run("init", "--agent", "claude", "--remove")
    assert doctor(project).json["agents"] == {}


@pytest.mark.parametrize(
    ("name", "fields", "top", "rule"),
    [
        ("gemini", {"timeout": 90}, {}, "timeout"),
        ("copilot", {"timeoutSec": None}, {}, "timeout"),
        ("claude", {"timeout": "90"}, {}, "timeout"),
        ("claude", {"async": True}, {}, "entry"),
        ("cursor", {"loop_limit": None}, {}, "loop-limit"),
        ("claude", {}, {"disableAllHooks": True}, "hooks-off"),
        ("gemini", {}, {"hooksConfig": {"enabled": False}}, "hooks-off"),
        ("gemini", {}, {"hooksConfig": {"disabled": [QUICK.format("gemini")]}}, "hooks-off"),
        ("claude", {}, {"hooks": {"Stop": [{"hooks": [{"type": "command"}]}]}}, "missing-events"),
    ],
)
def test_settings_that_defeat_the_hook(repo, name, fields, top, rule):
    project = installed(repo, name, quick(name, **fields), **top)
    assert found(doctor(project, GEMINI_CLI_TRUST_WORKSPACE="true", COPILOT_ALLOW_ALL="true")) == {"never-blocks", rule}


def inspected(project, name):
    settings = Settings(CLIENTS[name], project.root / CLIENTS[name].settings)
    findings = HookInspection(Repository(project.root), settings, settings.handlers(LauncherOwner.OURS)).run()
    return [f"{finding.level} {finding.rule}" for finding in findings]


COPILOT_TRUSTS = {"~/.copilot/config.json": {"trustedFolders": ["ROOT"]}}
QWEN_BY_FOLDER = {"~/.qwen/settings.json": {"security": {"folderTrust": {"enabled": True}}}}
QWEN_TRUSTS = QWEN_BY_FOLDER | {"~/.qwen/trustedFolders.json": {"ROOT": "TRUST_FOLDER"}}
PI_TRUSTS = {"~/.pi/agent/settings.json": {"defaultProjectTrust": "always"}}
OFF, UNTRUSTED = ["fault hooks-off"], ["fault untrusted"]


@pytest.mark.parametrize(
    ("name", "files", "expected"),
    [
        ("copilot", {"~/.copilot/config.json": {"trustedFolders": ["ROOT-2", "ROOT/src", "."]}}, UNTRUSTED),
        ("copilot", {"COPILOT_ALLOW_ALL": "1"}, UNTRUSTED),
        ("copilot", {"GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true"}, ["note trust"]),
        ("copilot", COPILOT_TRUSTS | {".claude/settings.json": {"disableAllHooks": True}}, OFF),
        ("qwen", QWEN_TRUSTS, []),
        ("qwen", QWEN_BY_FOLDER, UNTRUSTED),
        ("qwen", QWEN_TRUSTS | {"~/.qwen/hookApprovals.json": {"ROOT": {"status": "rejected"}}}, UNTRUSTED),
        ("qwen", {"~/.qwen/hookApprovals.json": {"ROOT": {"status": "approved", "hash": "0"}}}, ["unknown trust"]),
        ("qwen", {"~/.qwen/settings.json": {"disableAllHooks": True}}, OFF + UNTRUSTED),
        (
            "qwen",
            {"~/.qwen/settings.json": {"hooks": {"disabled": ["v1:Stop:*:0"]}}},
            ["unknown hooks-off", *UNTRUSTED],
        ),
        ("pi", PI_TRUSTS, []),
        ("pi", PI_TRUSTS | {"~/.pi/agent/trust.json": {"/": True, "ROOT": False}}, UNTRUSTED),
        ("pi", PI_TRUSTS | {".pi/settings.json": {"extensions": ["-extensions/couldfail.js"]}}, OFF),
        ("opencode", {"OPENCODE_PURE": "1"}, OFF),
        ("cursor", {".cursor/hooks.json": {"hooks": {"notification": []}}}, ["note trust", "unknown unknown-event"]),
    ],
)
def test_trust_and_switches(repo, home, monkeypatch, name, files, expected):
    project = repo(UNIT)
    project.run("init", "--agent", name)
    for place, value in files.items():
        if isinstance(value, str):
            monkeypatch.setenv(place, value)
        else:
            put(project.root / os.path.expanduser(place), json.dumps(value).replace("ROOT", str(project.root)))
    assert inspected(project, name) == expected


def test_copilot_trusts_a_linked_worktree_with_its_main_checkout(repo, home, tmp_path):
    project = repo(UNIT)
    put(home / ".copilot/config.json", json.dumps({"trustedFolders": [str(project.root)]}))
    project.git("worktree", "add", "-q", str(tmp_path / "linked"))
    project.root = tmp_path / "linked"
    assert inspected(project, "copilot") == []


def test_a_plug_in_that_was_edited_is_a_fault_until_init_runs_again(repo):
    project = installed(repo, "opencode", quick("opencode"))
    path = project.root / CLIENTS["opencode"].plugin
    path.write_text(written := path.read_text().replace("session.idle", "session.gone"))
    assert "plug-in" in found(doctor(project))
    project.run("init", "--agent", "opencode")
    assert path.read_text() == written.replace("session.gone", "session.idle")


def test_a_mode_without_a_stop_hook_is_named_with_what_to_use(repo):
    findings = doctor(installed(repo, "cursor", quick("cursor"))).json["agents"]["cursor"]
    (mode,) = (finding for finding in findings if finding["rule"] == "ungated-mode")
    assert mode["level"] == "note" and "agent -p" in mode["message"] and "couldfail verify" in mode["remedy"]


def test_a_budget_that_outgrew_the_timeout(repo):
    project = installed(repo, "claude", quick("claude")).write({"couldfail.toml": "stop_budget = 100\n"})
    assert "timeout" in found(doctor(project))


def test_settings_that_cannot_be_read(repo):
    assert found(doctor(repo(UNIT | {".codex/hooks.json": "{"}))) == {"unreadable-settings"}
    project = installed(repo, "gemini", quick("gemini"))
    path = project.root / ".gemini/settings.json"
    path.write_bytes(path.read_text().encode("utf-8-sig"))
    assert "byte order mark" in doctor(project, "--agent", "gemini").out


def test_geminis_trust_goes_by_the_longest_rule(repo, home):
    project = installed(repo, "gemini", quick("gemini"))
    parent = {str(project.root.parent / "x"): "TRUST_PARENT"}
    for rules, trusted in (({}, False), (parent, True), (parent | {str(project.root): "DO_NOT_TRUST"}, False)):
        put(home / ".gemini/trustedFolders.json", json.dumps(rules))
        assert ("untrusted" not in found(doctor(project))) is trusted


def trust_for_codex(home, project, hashes):
    states = (f'[hooks.state.{json.dumps(key)}]\ntrusted_hash = "{value}"\n' for key, value in hashes.items())
    put(
        home / ".codex/config.toml",
        f'[projects.{json.dumps(str(project.root))}]\ntrust_level = "trusted"\n' + "".join(states),
    )


def test_codex_trust_when_codex_gives_no_answer(repo, home):
    project = installed(repo, "codex")
    put(home / "bin/codex", "#!/bin/sh\necho no such command >&2\n").chmod(0o755)
    events = ("session_start", "session_end", "user_prompt_submit", "stop", "subagent_start", "subagent_stop")
    trust_for_codex(home, project, {f"{project.root}/.codex/hooks.json:{event}:0:0": "sha256:0" for event in events})
    answer = doctor(project)
    assert answer.code == 3 and found(answer, "unknown") == {"trust"} and "no such command" in answer.out
    installed(repo, "codex", quick("codex"))
    trust_for_codex(home, project, {})
    assert "untrusted" in found(doctor(project))
    assert "hooks-off" in found(doctor(project.write({".codex/config.toml": "[features]\nhooks = false\n"})))


@pytest.mark.skipif(sys.platform != "linux", reason="it keeps Codex off the network with a namespace")
def test_codex_trust_as_the_real_codex_tells_it(repo, home, monkeypatch):
    codex = TOOLS / "js/codex/node_modules/.bin/codex"
    if not codex.exists():
        missing("the npm package @openai/codex")
    path = f"PATH={os.path.dirname(require('node'))}:{os.defpath}"
    start = [require("unshare"), "-rn", require("env"), "-i", f"HOME={home}", path, "OPENAI_API_KEY=dummy", str(codex)]
    put(home / "bin/codex", f'#!/bin/sh\nexec {shlex.join(start)} "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{os.environ['PATH']}")
    project = installed(repo, "codex", lambda event, entry: event.endswith("Stop") and quick("codex")(event, entry))
    assert "untrusted project" in doctor(project).out
    trust_for_codex(home, project, {})
    listing = list_hooks(project.root)
    assert listing["warnings"] == [] and len(listing["hooks"]) == 6
    trust_for_codex(home, project, {hook["key"]: hook["currentHash"] for hook in listing["hooks"]})
    assert found(doctor(project), "ok") == {"trust"}
    project.write({".codex/hooks.json": None}).run("init", "--agent", "codex")
    answer = doctor(project)
    assert found(answer) == {"untrusted"} and "stop (modified)" in answer.out and found(answer, "ok") == {"rehearsal"}


def test_the_projects_own_faults_and_notes(repo, tmp_path):
    project = repo({"README.md": "x"})
    assert found(doctor(project)) == {"not-installed", "no-runner"}
    assert "contract" in found(doctor(project.write({"couldfail.toml": "mode = 1\n"})))
    assert "contract" in found(doctor(project.commit().write({"couldfail.toml": ""})))
    project.write({"couldfail.toml": "mode = 'warn'\n[checks.tests]\nrun = './check'\n"}).commit()
    project.run("pause", "lunch", env=AS_A_PERSON)
    answer = doctor(project)
    assert found(answer) == {"not-installed", "cannot-run"} and found(answer, "note") == {"warn-mode", "paused"}
    (tmp_path / "file").touch()
    assert "state-folder" in found(doctor(project, COULDFAIL_HOME=str(tmp_path / "file/state")))


def test_git_hooks_that_let_everything_through(repo, tmp_path):
    project = repo(UNIT)
    hook = put(project.root / ".git/hooks/pre-push", f"#!/bin/sh\n: >{tmp_path}/deployed\n")
    hook.chmod(0o755)
    project.run("init", "--agent", "git")
    hook.write_text(hook.read_text().replace("exit 1", "exit 0"))
    hook.chmod(0o644)
    assert found(doctor(project)) == {"never-blocks", "hooks-off"} and not (tmp_path / "deployed").exists()
    put(hook, '#!/bin/sh\ncouldfail hook git "$@" || true\n').chmod(0o755)
    assert found(doctor(project)) == {"never-blocks"}
    put(hook, '#!/bin/sh\nexit 0\ncouldfail hook git "$@"\n')
    assert doctor(project).code == 3
