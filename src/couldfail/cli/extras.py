"""How to install an optional part."""

import json
import shlex
import sys
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

from couldfail.core.errors import UsageError
from couldfail.core.settings import DATABASE_VARIABLE
from couldfail.ledger.storage import is_shared


def require_fleet(command: str) -> None:
    if not (find_spec("psycopg") and find_spec("procrastinate")):
        raise UsageError(f"`{command}` needs the `fleet` extra: {install_command('fleet')}")
    if not is_shared():
        raise UsageError(f"`{command}` needs PostgreSQL: set {DATABASE_VARIABLE} to postgresql://USER@HOST/NAME")


def install_command(extra: str) -> str:
    """couldfail is on no index, so its extra is asked for at the place that it came from."""
    from importlib import metadata

    python = sys.executable
    installer = [python, "-m", "pip", "install"] if find_spec("pip") else ["uv", "pip", "install", "--python", python]
    found = next(iter(metadata.distributions(name="couldfail")), None)
    origin = json.loads((found and found.read_text("direct_url.json")) or "{}")
    url = origin.get("url", "")
    if "vcs_info" in origin:
        target = [f"couldfail[{extra}] @ {origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}"]
    elif url.startswith("file:"):
        editable = ["--editable"] if origin.get("dir_info", {}).get("editable") else []
        target = [*editable, f"{unquote(urlsplit(url).path)}[{extra}]"]
    else:
        target = [f"couldfail[{extra}] @ {url}" if url else f"PATH_TO_COULDFAIL[{extra}]"]
    return shlex.join([*installer, *target])
