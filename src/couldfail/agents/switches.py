"""What makes a client skip hooks that are installed: a switch in its settings, or a lack of trust."""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import couldfail
from couldfail.agents.findings import Finding, fault, note, unknown
from couldfail.agents.install import TRUST_STEPS
from couldfail.agents.json_text import JsonText
from couldfail.agents.launcher import mentions_hook
from couldfail.agents.settings import Handler, Settings, read_if_there
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.text import decode, one_line, some_of
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.process import converse

_OFFLINE = ("-c", "analytics.enabled=false", "-c", "features.plugins=false", "-c", "features.apps=false")


def check_switches(repository: Repository, settings: Settings, handlers: Sequence[Handler]) -> Iterator[Finding]:
    name, root = settings.client.name, repository.root
    try:
        if name == "claude":
            own = _home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
            yield from _switch([root / ".claude/settings.local.json", settings.path, own], "disableAllHooks", off=True)
        elif name == "codex":
            yield from _codex(repository, settings, handlers)
        elif name == "gemini":
            yield from _gemini(root, settings, handlers)
        elif name == "copilot":
            yield from _switch([settings.path], "disableAllHooks", off=True)
        else:
            yield note("trust", "whether Cursor trusts this workspace cannot be read", TRUST_STEPS[name])
    except UsageError as error:
        yield fault("unreadable-settings", str(error), "Mend that file.")


def _switch(files: Sequence[Path], key: str, *, off: bool) -> list[Finding]:
    """The first file that has the key decides."""
    for file in files:
        if (value := _at(_read(file), *key.split("."))) is not None:
            message = f"{file} switches hooks off with {key} = {json.dumps(off)}"
            return [fault("hooks-off", message, "Delete that setting.")] if value is off else []
    return []


def _gemini(root: Path, settings: Settings, handlers: Sequence[Handler]) -> Iterator[Finding]:
    home = _home("GEMINI_CLI_HOME", "") / ".gemini"
    files = (settings.path, home / "settings.json")
    yield from _switch(files, "hooksConfig.enabled", off=False)
    for file in files:
        disabled = _at(_read(file), "hooksConfig", "disabled")
        if isinstance(disabled, list) and any(one.fields.get("name", one.command) in disabled for one in handlers):
            yield fault("hooks-off", f"{file} lists the hook in hooksConfig.disabled", "Take it off that list.")
    forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
    if forced == "false":
        yield fault("untrusted", "GEMINI_CLI_TRUST_WORKSPACE=false makes every folder untrusted", "Unset it.")
    elif forced != "true" and _at(_read(files[1]), "security", "folderTrust", "enabled") is not False:
        file = Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json")
        rules = [
            (len(path), level)
            for path, level in _read(file).items()
            if root.is_relative_to(os.path.realpath(os.path.dirname(path) if level == "TRUST_PARENT" else path))
        ]
        if max(rules, key=lambda rule: rule[0], default=(0, ""))[1] not in ("TRUST_FOLDER", "TRUST_PARENT"):
            yield fault("untrusted", f"{file} does not trust this folder", TRUST_STEPS["gemini"])


def _codex(repository: Repository, settings: Settings, handlers: Sequence[Handler]) -> Iterator[Finding]:
    root, own = repository.root, _home("CODEX_HOME", ".codex") / "config.toml"
    if off := _switch([root / ".codex/config.toml", own], "features.hooks", off=False):
        yield from off
        return
    try:
        yield from _as_codex_lists(_ask_codex(root))
        return
    except UnavailableError as error:
        why = str(error)
    config = _read(own)
    # A linked worktree is trusted with its main checkout.
    levels = (_at(config, "projects", str(folder), "trust_level") for folder in (root, repository.common_dir.parent))
    if next(filter(None, levels), None) != "trusted":
        yield fault("untrusted", f"{own} does not trust this project ({why})", TRUST_STEPS["codex"])
        return
    states = {one.event: _at(config, "hooks", "state", _codex_key(settings.path, one)) for one in handlers}
    if off_events := [event for event, state in states.items() if _at(state, "enabled") is False]:
        yield fault("hooks-off", f"{own} disables the hook for {some_of(off_events, 6)}", "Enable it in /hooks.")
    if lacking := [event for event, state in states.items() if not _at(state, "trusted_hash")]:
        yield fault("untrusted", f"{own} has no approval for {some_of(lacking, 6)} ({why})", TRUST_STEPS["codex"])
    else:
        message = f"the hooks were approved once, but only Codex can tell whether they have changed since, and {why}"
        yield unknown("trust", message, "Look in /hooks, or run this where `codex` works.")


def _codex_key(path: Path, handler: Handler) -> str:
    return f"{path}:{re.sub('(?<=[a-z])(?=[A-Z])', '_', handler.event).lower()}:{handler.route[2]}:{handler.route[4]}"


def _as_codex_lists(listing: dict[str, Any]) -> Iterator[Finding]:
    hooks = [hook for hook in listing["hooks"] if mentions_hook(str(_at(hook, "command")), "codex")]
    complaints = [one_line(str(text)) for key in ("errors", "warnings") for text in listing.get(key) or ()]
    if not hooks and complaints:
        yield fault("unreadable-settings", f"Codex loads none of the hooks: {some_of(complaints)}", "Mend that.")
    elif not hooks:
        yield fault("untrusted", "Codex loads none of the hooks, as in an untrusted project", TRUST_STEPS["codex"])
    if off := [str(hook.get("eventName")) for hook in hooks if hook.get("enabled") is False]:
        yield fault("hooks-off", f"Codex has the hook disabled for {some_of(off, 6)}", "Enable it in /hooks.")
    doubted = [hook for hook in hooks if hook.get("trustStatus") not in ("trusted", "managed")]
    if doubted:
        events = some_of([f"{hook.get('eventName')} ({hook.get('trustStatus')})" for hook in doubted], 6)
        yield fault("untrusted", f"Codex silently skips the hook for {events}", TRUST_STEPS["codex"])
    elif hooks and not off:
        yield Finding("ok", "trust", "Codex trusts the project and each hook")


def _ask_codex(root: Path) -> dict[str, Any]:
    program = shutil.which("codex")
    if program is None:
        raise UnavailableError("codex is not on PATH")
    greeting = {"clientInfo": {"name": "couldfail", "version": couldfail.__version__}}
    calls = (
        {"id": 1, "method": "initialize", "params": greeting},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(root)]}},
    )
    request = "".join(json.dumps(call) + "\n" for call in calls).encode()
    lines = converse(
        [program, *_OFFLINE, "app-server"], request, cwd=root, env=os.environ, until=lambda line: bool(_answer_in(line))
    )
    data = _at(_answer_in(lines[-1]), "result", "data") if lines else None
    if isinstance(data, list) and data and isinstance(_at(data[0], "hooks"), list):
        return dict(data[0])
    said = one_line(masked_here(decode(lines[-1]))) if lines else "it said nothing"
    raise UnavailableError(f"`codex app-server` did not list the hooks: {said}")


def _answer_in(line: bytes) -> object:
    """None for the server's notices, and for its log."""
    try:
        message = json.loads(line)
    except ValueError:
        return None
    return message if _at(message, "id") == 2 and "method" not in message else None


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def _read(file: Path) -> dict[str, Any]:
    text = decode(read_if_there(file) or b"")
    try:
        value = tomllib.loads(text) if file.suffix == ".toml" else JsonText(text.strip() or "{}", comments=True).value
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} cannot be parsed: {error}") from error
    if not isinstance(value, dict):
        raise UsageError(f"{file} is not a JSON object")
    return value


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
