"""`init --agent` and the settings files of agent clients."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from gate_rig import recorded
from hypothesis import given
from hypothesis import strategies as st
from property_rig import seeded
from repos import CALC, couldfail

from couldfail.agents.clients import CLIENTS
from couldfail.agents.json_text import JsonText
from couldfail.agents.launcher import LauncherOwner, Program, authorship, hook_command, quoted
from couldfail.agents.settings import Settings

EVERY_CLIENT = [word for name in CLIENTS for word in ("--agent", name)]
CLAUDE, GEMINI = ".claude/settings.json", ".gemini/settings.json"
THEIRS = {"type": "command", "command": "make lint"}
SETTINGS = {"z": "é", "hooks": {"Stop": [{"hooks": [THEIRS]}], "PreToolUse": []}, "a": [1.50, {}]}
PROGRAM = Program("/opt/couldfail", "/opt/couldfail")


def hooks_of(project, name):
    return json.loads((project.root / CLIENTS[name].settings).read_text())["hooks"]


def edited(tmp_path, data, name="claude", program=PROGRAM):
    """What the file holds after installing, or with no program after removing."""
    (tmp_path / "settings.json").write_bytes(data)
    file = Settings(CLIENTS[name], tmp_path / "settings.json")
    file.install(program, 30) if program else file.remove()
    return file.content


def test_every_client_from_a_subfolder_before_the_first_commit(repo):
    project = repo().write({"src/a.py": ""})
    before = project.state()
    assert "hook claude" in project.run("init", *EVERY_CLIENT, "--dry-run").out and project.state() == before
    answer = couldfail("init", *EVERY_CLIENT, cwd=project.root / "src")
    assert answer.code == 0 and "/hooks" in answer.out and "couldfail doctor" in answer.out
    assert all(list(hooks_of(project, name)) == list(client.events) for name, client in CLIENTS.items())
    assert hooks_of(project, "claude")["Stop"][0]["hooks"][0]["timeout"] == 90
    assert hooks_of(project, "gemini")["AfterAgent"][0]["hooks"][0]["timeout"] == 90_000
    assert hooks_of(project, "codex")["SessionEnd"][0]["hooks"][0]["timeout"] == 3
    assert hooks_of(project, "cursor")["stop"][0]["loop_limit"] is None
    [copilot] = hooks_of(project, "copilot")["agentStop"]
    assert copilot["timeoutSec"] == 90 and "hook copilot --event agentStop" in copilot["bash"]
    assert hooks_of(project, "qwen")["Stop"][0]["hooks"][0]["timeout"] == 90_000
    installed = project.state()
    assert not any(agent["changed"] for agent in project.run("init", *EVERY_CLIENT, "--json").json["agents"])
    assert project.state() == installed
    assert project.run("init", *EVERY_CLIENT, "--remove").code == 0
    assert sorted(os.listdir(project.root)) == [".git", "src"]
    assert recorded(project) == ["hook_installed"] * len(CLIENTS) + ["hook_removed"] * len(CLIENTS)


def test_remove_needs_an_agent(repo):
    project = repo(CALC)
    assert project.run("init", "--remove").code == 2 and not (project.root / "couldfail.toml").exists()


def test_the_timeout_covers_the_committed_and_the_edited_budget(repo):
    project = repo({"couldfail.toml": "stop_budget = 200\n"})
    for budget, timeout in ((5, 260), (300.5, 361)):
        project.write({"couldfail.toml": f"stop_budget = {budget}\n"}).run("init", "--agent", "claude")
        assert [group["hooks"][0]["timeout"] for group in hooks_of(project, "claude")["Stop"]] == [timeout]


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(SETTINGS).encode(),
        json.dumps(SETTINGS, separators=(",", ":"), ensure_ascii=False).encode(),
        json.dumps(SETTINGS, indent="\t").encode() + b"\n\n",
        json.dumps(SETTINGS, indent=4).replace("\n", "\r\n").encode("utf-8-sig"),
        b'{\n  "allow": ["a", "b"], "n": 1e3,\n  "url": "http://x/*y*/"\n}\n',
    ],
)
def test_other_settings_survive_to_the_byte(tmp_path, data):
    installed = edited(tmp_path, data)
    old, new = json.loads(data), json.loads(installed)
    assert list(new)[: len(old)] == list(old) and "hook claude" in new["hooks"]["Stop"][-1]["hooks"][0]["command"]
    assert installed.count(b"\n") == installed.count(b"\r\n") or b"\r" not in data
    assert edited(tmp_path, installed) == installed
    assert edited(tmp_path, installed, program=None) == data


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_additions_follow_the_files_indentation(tmp_path, indent):
    installed = edited(tmp_path, json.dumps(SETTINGS, indent=indent).encode())
    assert installed.decode() == json.dumps(json.loads(installed), indent=indent)


@pytest.mark.parametrize(
    "data",
    [
        b'// "top"\n{\n  /* a, b */ "ui": {} // last, really\n}\n',
        b'{"ui": 1 // one\n}',
        b'{\n  "hooks": {\n    // none yet\n  }\n}\n',
        b"{\n  // nothing\n}\n",
    ],
)
def test_geminis_comments_are_kept(tmp_path, data):
    installed = edited(tmp_path, data, "gemini")
    assert "AfterAgent" in JsonText(installed.decode(), comments=True).value["hooks"]
    assert edited(tmp_path, installed, "gemini", None) == data


def test_a_comment_inside_our_entry_outlives_it(tmp_path):
    installed = edited(tmp_path, b"", "gemini").replace(b"90000", b"90000 // for CI", 1)
    assert b"// for CI" in edited(tmp_path, installed, "gemini", None)


@seeded(150)
@given(st.lists(st.sampled_from(["", " ", "\n ", "/*,*/", "//]\n", "\r\n"]), min_size=8, max_size=8), st.integers(0, 2))
def test_any_layout_can_be_edited(gaps, index):
    text = "".join(token + gap for token, gap in zip(["[", "0", ",", "1", ",", "2", "]", ""], gaps, strict=True))
    document = JsonText(text, comments=True)
    document.remove((index,))
    document.append((), {"a": []})
    assert document.value == [*(number for number in range(3) if number != index), {"a": []}]
    assert document.text.count("/") == text.count("/")


def test_old_entries_are_updated_in_place_and_never_doubled(tmp_path):
    old = {"type": "command", "command": "/gone/couldfail hook claude", "statusMessage": "Checking"}
    data = {"hooks": {"Stop": [{"hooks": [old, THEIRS]}, {"matcher": "", "hooks": [old]}], "Gone": [{"hooks": [old]}]}}
    installed = edited(tmp_path, json.dumps(data).encode())
    new = old | {"command": hook_command(CLIENTS["claude"], "Stop", PROGRAM), "timeout": 90}
    hooks = json.loads(installed)["hooks"]
    assert hooks["Stop"] == [{"hooks": [new, THEIRS]}] and "Gone" not in hooks
    assert json.loads(edited(tmp_path, installed, program=None)) == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


def test_a_command_that_does_more_is_neither_replaced_nor_removed(tmp_path):
    mixed = {"type": "command", "command": "make lint >&2; couldfail hook claude", "timeout": 90}
    data = json.dumps({"hooks": {"Stop": [{"hooks": [mixed]}]}}).encode()
    installed = edited(tmp_path, data)
    assert json.loads(installed)["hooks"]["Stop"] == [{"hooks": [mixed]}]
    assert edited(tmp_path, installed, program=None) == data


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("python3 -P -m couldfail hook claude", LauncherOwner.OURS),
        ("uv run couldfail hook claude", LauncherOwner.WRAPPED),
        ("sh -c 'couldfail hook claude'", LauncherOwner.MIXED),
        ("echo couldfail hook claude", LauncherOwner.FOREIGN),
        ("couldfail hook codex", LauncherOwner.FOREIGN),
        ("/src/couldfail/other hook claude", LauncherOwner.FOREIGN),
    ],
)
def test_whose_command_it_is(command, kind):
    assert authorship(command, "claude") is kind


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b'{"a": 1,}', "line 1"),
        (b'{"a": 1} // no', "comments"),
        (b'{"a": {"b": 1, "b": 2}}', "twice"),
        (b'{"a": NaN}', "NaN"),
        (b"[]", "not a JSON object"),
        (b'{"hooks": []}', "not an object"),
        (b'{"hooks": {"Stop": {}}}', "not a list"),
        (b'{"hooks": {"Stop": [{"command": "x"}]}}', '"hooks" list'),
        ("{}".encode("utf-16"), "UTF-8"),
        (b'{"a": "\xe9"}', "UTF-8"),
        (b"[" * 100_000, "deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_stops_every_change(repo, data, why):
    project = repo().write({CLAUDE: data})
    before = project.state()
    answer = project.run("init", "--agent", "gemini", "--agent", "git", "--agent", "claude")
    assert answer.code == 2 and why in answer.err and project.state() == before


def test_links_and_modes_are_kept(repo):
    project = repo().write({"shared.json": "{}\n", GEMINI: '{"a": 1}'})
    (project.root / ".claude").mkdir()
    (project.root / CLAUDE).symlink_to("../shared.json")
    (project.root / GEMINI).chmod(0o662)
    before = project.state()
    project.run("init", "--agent", "claude", "--agent", "gemini")
    assert "hook claude" in (project.root / "shared.json").read_text()
    project.run("init", "--agent", "claude", "--agent", "gemini", "--remove")
    assert project.state() == before and (project.root / GEMINI).stat().st_mode & 0o777 == 0o662


def test_an_unusable_ledger_is_told_and_stops_nothing(repo, tmp_path):
    project = repo({"a": ""})
    (tmp_path / "file").touch()
    answer = project.run("init", "--agent", "claude", env={"COULDFAIL_HOME": str(tmp_path / "file/state")})
    assert answer.code == 0 and "ledger does not record" in answer.err and hooks_of(project, "claude")


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def run_command(command, cwd, path):
    env = os.environ | {"PATH": str(path)}
    done = subprocess.run(["/bin/sh", "-c", command], cwd=cwd, env=env, input="{}", capture_output=True, text=True)
    assert done.returncode == 0
    return done.stdout


def test_the_command_tries_this_installation_then_path_then_says_so(tmp_path):
    own = script(tmp_path / 'it\'s "$HOME" 100%s `id` \\n' / "couldfail", 'echo own "$@"')
    on_path = script(tmp_path / "bin/couldfail", "echo on path")
    command = hook_command(CLIENTS["gemini"], "AfterAgent", Program(quoted(str(own)), quoted(str(own))))
    assert "$HOME" not in command and authorship(command, "gemini") is LauncherOwner.OURS
    assert run_command(command, tmp_path, on_path.parent) == "own hook gemini\n"
    script(own, "exit 3")
    assert run_command(command, tmp_path, on_path.parent) == "on path\n"
    own.unlink()
    for spoil in (lambda: on_path.write_text("#!/gone/python\n"), on_path.unlink):
        spoil()
        assert (
            "not verified: couldfail is not"
            in json.loads(run_command(command, tmp_path, on_path.parent))["systemMessage"]
        )


@pytest.mark.parametrize("start", [["couldfail"], [sys.executable, "-m", "couldfail"]])
def test_the_installed_command_needs_no_path_and_ignores_the_projects_modules(repo, tmp_path, start):
    project = repo(CALC)
    subprocess.run([shutil.which(start[0]), *start[1:], "init", "--agent", "claude"], cwd=project.root, check=True)
    project.write({"json.py": "raise SystemExit(2)\n"})
    command = hooks_of(project, "claude")["Stop"][0]["hooks"][0]["command"]
    assert "names no event" in run_command(command, project.root, tmp_path / "nowhere")


def test_a_plug_in_of_the_same_name_is_neither_replaced_nor_removed(repo):
    project = repo().write({CLIENTS["pi"].plugin: "export default () => {};\n"})
    before = project.state()
    answer = project.run("init", "--agent", "pi")
    assert answer.code == 2 and "not written by couldfail" in answer.err
    assert project.run("init", "--agent", "pi", "--remove").code == 0 and project.state() == before
