"""Runs one headless session of a real client against the mock model. `rig` starts it in a new network namespace.

It reads a plan as JSON on stdin and prints what happened as JSON. Its environment is the client's, and its working
folder the project.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from mock_model import MockModel

DUMMY_KEY = "dummy-key"
LIMIT_SECONDS = 200

CODEX_CONFIG = """
model_provider = "mock"
check_for_update_on_startup = false
model_providers.mock = {{ name = "mock", base_url = "{url}/v1", wire_api = "responses", env_key = "MOCK_API_KEY" }}
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }}
projects.{project}.trust_level = "trusted"
"""


def write_at_home(name, text):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def claude(plan, url):
    os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=DUMMY_KEY, CLAUDE_CODE_MAX_RETRIES="1")
    quiet = ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
    os.environ.update(dict.fromkeys((*quiet, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"), "1"))
    flags = ["--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits"]
    flags += ["--continue"] if plan["resume"] else []
    return ["-p", plan["prompt"], *flags, "--allowedTools", "Bash,Read,Write,Edit,Agent"]


def codex(plan, url):
    os.environ["MOCK_API_KEY"] = DUMMY_KEY
    config = CODEX_CONFIG.format(url=url, project=json.dumps(os.getcwd()))
    write_at_home(".codex/config.toml", config)
    # As a person's approval in /hooks records it. Codex skips other hooks in silence.
    for hook in codex_hooks(plan["program"]):
        config += f'hooks.state.{json.dumps(hook["key"])}.trusted_hash = "{hook["currentHash"]}"\n'
    write_at_home(".codex/config.toml", config)
    resume = ["resume", "--last"] if plan["resume"] else []
    return ["exec", "--json", "--sandbox", "workspace-write", *resume, plan["prompt"]]


def codex_hooks(program):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([program, "app-server"], **pipes) as server:

        def call(method, params):
            print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)["result"]

        call("initialize", {"clientInfo": {"name": "rig", "version": "0"}})
        return call("hooks/list", {"cwds": [os.getcwd()]})["data"][0]["hooks"]


def gemini(plan, url):
    os.environ.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY=DUMMY_KEY)
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
    write_at_home(".gemini/settings.json", json.dumps(settings))
    write_at_home(".gemini/trustedFolders.json", json.dumps({os.getcwd(): "TRUST_FOLDER"}))
    # A fixed model spares the request with which "auto" chooses one.
    flags = ["--output-format", "stream-json", "--approval-mode", "yolo", "--model", "gemini-2.5-pro"]
    return ["-p", plan["prompt"], *flags, *(["--resume", "latest"] if plan["resume"] else [])]


def copilot(plan, url):
    os.environ.update(COPILOT_OFFLINE="true", COPILOT_PROVIDER_BASE_URL=f"{url}/v1", COPILOT_MODEL="mock")
    return ["-p", plan["prompt"], "--allow-all-tools", "--no-auto-update", *(["--continue"] if plan["resume"] else [])]


def qwen(plan, url):
    os.environ.update(OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY=DUMMY_KEY, OPENAI_MODEL="mock")
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        # Its memory is kept by an agent of its own, which would take turns of the script.
        "memory": {"enableManagedAutoMemory": False},
    }
    write_at_home(".qwen/settings.json", json.dumps(settings))
    return ["-p", plan["prompt"], "--approval-mode", "yolo", *(["--continue"] if plan["resume"] else [])]


def pi(plan, url):
    os.environ["PI_OFFLINE"] = "1"
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": DUMMY_KEY, "models": [{"id": "mock"}]}
    write_at_home(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
    return ["--model", "mock/mock", *(["--continue"] if plan["resume"] else []), "-p", plan["prompt"]]


def opencode(plan, url):
    off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    os.environ.update({f"OPENCODE_DISABLE_{name}": "1" for name in off})
    # Before it loads a plug-in, it tries to install the plug-in's types.
    os.environ["npm_config_offline"] = "true"  # noqa: SIM112
    options = {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
    write_at_home(".config/opencode/opencode.json", json.dumps({"provider": {"mock": provider}, "model": "mock/mock"}))
    return ["run", *(["--continue"] if plan["resume"] else []), *plan["prompt"].split()]


CLIENTS = {start.__name__: start for start in (claude, codex, gemini, copilot, qwen, pi, opencode)}


def run(argv):
    # Files, since what a client leaves running would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        client = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)
        try:
            client.wait(LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(client.pid, signal.SIGKILL)
            client.wait()
        output.seek(0)
        return {"code": client.returncode, "shown": output.read().decode(errors="replace")}


def main():
    plan = json.load(sys.stdin)
    if os.readlink("/proc/self/ns/net") == plan["outer_namespace"] or socket.if_nameindex() != [(1, "lo")]:
        sys.exit("refusing to run a client: this is not a new network namespace with loopback alone")
    subprocess.run([plan["ip"], "link", "set", "lo", "up"], check=True)
    model = MockModel(plan["prompt"], plan["turns"], os.getcwd())
    arguments = CLIENTS[plan["client"]](plan, model.url)
    outcome = run([plan["program"], *arguments, *plan["flags"]])
    json.dump(outcome | {"requests": model.requests}, sys.stdout)


if __name__ == "__main__":
    main()
