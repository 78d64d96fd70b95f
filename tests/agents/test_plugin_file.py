"""What the plug-ins share, under Node with a stand-in for pi. `tests/clients` runs them in the real clients."""

import json
import subprocess

import pytest
from outside_tools import require

from couldfail.agents.clients import CLIENTS
from couldfail.agents.plugin_file import source_of

SETTLE = """
import extension from "./extensions/couldfail.mjs";
const handlers = {};
extension({ on: (name, handler) => (handlers[name] = handler) });
const said = { role: "assistant", content: [{ type: "text", text: process.argv[1] }] };
const event = { outcome: "completed", entries: [], context: { contextMessages: [said] } };
const ctx = { cwd: process.cwd(), sessionManager: { getSessionId: () => "s", getSessionFile: () => "" } };
console.log(JSON.stringify((await handlers.agent_before_settle(event, ctx)) ?? null));
"""


def settle(folder, handler, said="Done."):
    (folder / "extensions").mkdir()
    (folder / "extensions/couldfail.mjs").write_bytes(source_of(CLIENTS["pi"]))
    (folder / "couldfail.json").write_text(json.dumps({"hooks": {"Stop": [handler]}}))
    argv = [require("node"), "--input-type=module", "-e", SETTLE, said]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=30, check=True)
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize(
    ("handler", "why"),
    [
        ({"command": "sleep 60; true", "timeout": 0.2}, "did not answer within 0.2 s\n"),
        ({"command": "echo gone >&2; exit 127"}, "ended with 127: gone"),
        ({"command": "echo Checking"}, "JSON"),
    ],
)
def test_a_hook_that_fails_lets_the_agent_go_and_tells_the_person(tmp_path, handler, why):
    answer, told = settle(tmp_path, handler)
    assert answer is None and told.startswith("couldfail: not verified") and why in told


def test_the_agents_words_reach_the_hook_as_text(tmp_path):
    said = "Done: '\"$(touch ran)` é\n"
    answer, _ = settle(tmp_path, {"command": """cat >input; echo '{"decision": "block", "reason": "no"}'"""}, said)
    assert answer["continue"] and answer["entries"][0]["content"] == "no"
    assert json.loads((tmp_path / "input").read_text())["last_assistant_message"] == said
