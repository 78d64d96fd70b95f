"""The agent client's own process, as far as it can be told from below."""

import os
from collections.abc import Iterable

import psutil

Identity = tuple[int, float]
"""An id and a start time, since ids are used again."""

_SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
_BETWEEN = _SHELLS | {"env", "timeout", "uv", "uvx", "couldfail"}


def client_process() -> Identity | None:
    """The nearest ancestor that is not merely the hook's shell."""
    try:
        found = next((parent for parent in psutil.Process().parents() if parent.name() not in _BETWEEN), None)
        return (found.pid, found.create_time()) if found else None
    except psutil.Error:
        return None


def launch_chain() -> tuple[list[str], list[str]]:
    """The last argument of each shell below the client, and the client's arguments. Both empty if not known."""
    commands: list[str] = []
    try:
        for parent in psutil.Process().parents():
            if parent.name() not in _BETWEEN:
                return commands, parent.cmdline()
            commands += parent.cmdline()[-1:] if parent.name() in _SHELLS else ()
    except psutil.Error:
        return [], []
    return [], []


def is_alive(identity: Identity | None) -> bool:
    """True where that is not known, which makes no one inherit the session's work."""
    if identity is None:
        return True
    try:
        process = psutil.Process(identity[0])
        return abs(process.create_time() - identity[1]) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def client_above(clients: Iterable[tuple[str, Identity | None]]) -> str | None:
    """The name of the one among these clients that started this process, however indirectly."""
    try:
        parents = {parent.pid: parent for parent in psutil.Process().parents()}
        for name, identity in clients:
            # An editor may hold both the agent and the person's terminal, so only a process of that name counts.
            parent = parents.get(identity[0]) if identity and is_alive(identity) else None
            if parent and any(os.path.basename(word).partition(".")[0] == name for word in parent.cmdline()[:3]):
                return name
    except psutil.Error:
        return None
    return None
