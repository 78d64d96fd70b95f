"""The secret values that a run can see, for `mask` to know."""

import io
import os
import time
from collections import deque
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import filterfalse, islice
from pathlib import Path

from couldfail.core.credential_files import holds_credentials, holds_variables
from couldfail.core.secrets import mask, public_names, secrets_in, secrets_in_dotenv, secrets_in_logins
from couldfail.core.text import decode, is_binary
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import checkouts_around, git_environment
from couldfail.workspace.reading import open_regular

MAX_SEARCHED_ENTRIES = 50_000
MAX_DOTENV_FILES = 200
MAX_OTHER_FILES = 20
MAX_SECRET_FILE_BYTES = 256 * 2**10
_TICK_NANOSECONDS = 2 * 10**9
_NOT_SEARCHED = frozenset({".git", "node_modules", "vendor", "__pycache__", "site-packages", "target", ".cache"})
_MARKS_OF_TOOLS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})


def known_secrets(checkout: Path | None, *environments: Mapping[str, str]) -> list[str]:
    """Those of our own variables, of `environments`, and of the checkout's credential files."""
    found, names = secrets_in(os.environ, *environments), public_names(os.environ, *environments)
    if checkout is not None:
        names.add(checkout.name)
        paths = list(_credential_files(str(checkout)))
        for path in islice(filter(holds_variables, paths), MAX_DOTENV_FILES):
            for variables in _variables_in(_text_of(path)):
                found += secrets_in_dotenv(variables)
                names |= public_names(variables)
        for path in _untracked(checkout, list(filterfalse(holds_variables, paths)))[:MAX_OTHER_FILES]:
            found += secrets_in_logins(_text_of(path))
    return [value for value in dict.fromkeys(found) if value not in names]


def secrets_here() -> list[str]:
    """For code that is handed no checkout: the one around the current folder stands in."""
    try:
        around = checkouts_around(os.getcwd())
    except FileNotFoundError:
        around = []  # The current folder has been deleted.
    return known_secrets(Path(around[0]) if around else None)


def masked_here(text: str) -> str:
    return mask(text, secrets_here()) if text else text


def _untracked(checkout: Path, paths: list[str]) -> list[str]:
    """A tracked `auth.json` is more often a translation, and a tracked key a test's. Outside git none is tracked."""
    if not paths:
        return []
    listing = capture(["git", "-c", "core.fsmonitor=false", "ls-files", "-z"], cwd=checkout, env=git_environment())
    tracked = set(os.fsdecode(listing.stdout).split("\0"))
    return [path for path in paths if os.path.relpath(path, checkout) not in tracked]


def _credential_files(checkout: str) -> Iterator[str]:
    """Nearest the top first, so that a huge folder of data uses up the limit last."""
    folders, room = deque([checkout]), MAX_SEARCHED_ENTRIES
    while folders and room > 0:
        try:
            changed = os.stat(folder := folders.popleft()).st_ctime_ns
            # A change within the clock's tick would not show.
            is_settled = time.time_ns() - changed > _TICK_NANOSECONDS
            count, inner, files = (_listed if is_settled else _listed.__wrapped__)(folder, changed, room)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue  # A run, which has our rights, finds nothing there either.
        room -= count
        folders += inner
        yield from filter(os.path.isfile, files)


@lru_cache(maxsize=MAX_SEARCHED_ENTRIES)
def _listed(folder: str, changed: int, most: int) -> tuple[int, list[str], list[str]]:
    """The number of its entries, the folders to search, and the credential files. One stop asks many times."""
    with os.scandir(folder) as listing:
        entries = list(islice(listing, most))
    folders = [entry for entry in entries if entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_SEARCHED]
    is_tools = any(entry.name in _MARKS_OF_TOOLS for entry in entries)
    files = [entry.path for entry in entries if holds_credentials(entry.path)]
    return len(entries), [] if is_tools else [entry.path for entry in folders], files


def _text_of(path: str) -> str:
    try:
        with open_regular(path) as file:
            data = file.read(MAX_SECRET_FILE_BYTES)
    except (FileNotFoundError, PermissionError):
        return ""  # Nor can a run read it.
    return "" if is_binary(data) else decode(data)


@lru_cache(maxsize=MAX_DOTENV_FILES)
def _variables_in(text: str) -> list[dict[str, str]]:
    """One for each assignment, as loaders differ in whether the first or the last of a name counts."""
    # `dotenv_values` would keep only the last, and log each line that it cannot parse.
    from dotenv.parser import parse_stream

    found = []
    for binding in parse_stream(io.StringIO(text)):
        name, value = binding.key, binding.value
        if binding.error or value is None:
            # Other loaders take a stray quote, and `NAME: value`.
            name, _, value = binding.original.string.strip().replace(": ", "=", 1).partition("=")
        if name and (value := value.strip("\"'`")) and not value.startswith("${"):
            found.append({name.strip().removeprefix("export "): value})
    return found
