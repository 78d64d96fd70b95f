"""The command and the variables with which this installation starts again, from any folder."""

import os
import sys
from pathlib import Path

import couldfail
from couldfail.board.daemon import tokens
from couldfail.core.errors import UsageError
from couldfail.core.secrets import secrets_in
from couldfail.core.settings import DATABASE_VARIABLE
from couldfail.ledger.keys import TRUSTED_VARIABLE
from couldfail.workspace.state import state_home
from couldfail.workspace.variables import inherited

_FILES = (TRUSTED_VARIABLE, "PGPASSFILE")


def board_command(*action: str, port: int, host: str | None, folder: Path | None) -> list[str]:
    flags = ["--port", str(port), *(["--host", host] if host else []), *(["-C", str(folder)] if folder else [])]
    # -P keeps a project's own modules from being imported in place of ours.
    return [sys.executable, "-P", "-m", "couldfail", "board", *action, *flags]


def carried_variables() -> dict[str, str]:
    """What a service manager does not know. None of it is secret."""
    variables = {"COULDFAIL_HOME": str(state_home()), "PATH": os.environ.get("PATH") or os.defpath}
    searched = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    source = Path(couldfail.__file__).resolve().parent.parent
    if source == Path(sys.path[0]).resolve() and str(source) not in searched:
        searched.insert(0, str(source))
    variables |= {
        name: os.path.abspath(os.path.expanduser(os.environ[name])) for name in _FILES if os.environ.get(name)
    }
    return variables | ({"PYTHONPATH": os.pathsep.join(searched)} if searched else {})


def database_for_a_service() -> dict[str, str]:
    url = os.environ.get(DATABASE_VARIABLE, "").strip()
    if secrets_in({DATABASE_VARIABLE: url}):
        raise UsageError(f"a service's file is no place for the password in {DATABASE_VARIABLE}: put it in ~/.pgpass")
    return {DATABASE_VARIABLE: url} if url else {}


def board_environment() -> dict[str, str]:
    """The board outlives the agent's session that may have started it, so it gets neither its keys nor its task."""
    ours = {name for name in os.environ if name.startswith("COULDFAIL_")} - {tokens.VARIABLE, "COULDFAIL_TASK"}
    git_settings = {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}
    return inherited(ours | git_settings) | carried_variables()
