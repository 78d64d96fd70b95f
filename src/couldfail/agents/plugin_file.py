"""The plug-in through which a client that has no hooks runs the commands in its settings file."""

from pathlib import Path

from couldfail.agents.clients import Client
from couldfail.agents.diagnostics import reinstall
from couldfail.agents.edits import Delete, Edit, Write
from couldfail.agents.settings import read_if_there
from couldfail.core.diagnostics import Diagnostic, fault
from couldfail.core.errors import UsageError

_SOURCES = Path(__file__).with_name("clients") / "plugins"
_MARK = b"// Written by `couldfail init --agent`"


def source_of(client: Client) -> bytes:
    """The same for every project, so nothing of a project's is ever written into code."""
    return b"\n".join((_SOURCES / name).read_bytes() for name in ("run_hook.js", f"{client.name}.js"))


def plugin_edits(root: Path, client: Client, *, wanted: bool) -> list[Edit]:
    path = root / client.plugin
    found = read_if_there(path)
    is_ours = found is not None and found.startswith(_MARK)
    if not wanted:
        return [Delete(path, root)] if is_ours else []
    if found is not None and not is_ours:
        raise UsageError(f"{path} was not written by couldfail: give it another name")
    return [] if found == (source := source_of(client)) else [Write(path, source)]


def plugin_faults(root: Path, client: Client) -> list[Diagnostic]:
    found = read_if_there(root / client.plugin)
    if found == source_of(client):
        return []
    state = "is missing" if found is None else "is not the one that this version of couldfail writes"
    return [fault("plug-in", f"{client.plugin}, which runs the hooks, {state}", reinstall(client.name))]
