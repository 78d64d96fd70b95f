"""An acceptance script also exits 0 where the code under test ends it before it has checked anything."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from couldfail.checks.command.attempt import Runner
from couldfail.checks.command.restore_files import PinnedFiles
from couldfail.core.change import FileChange
from couldfail.runners.families import family_for

_EXIT = re.compile(r"exit\b|\bquit\b|SystemExit")
_WATCHERS = Path(__file__).with_name("watchers")


def is_possible(runner: Runner, fixed: PinnedFiles) -> bool:
    """Watching takes a run of its own, as it slows the script, so only work that adds an exit pays for it."""
    return any(adds_an_exit(change) and not fixed.check_files.claims(change.path) for change in runner.context.changes)


def adds_an_exit(change: FileChange) -> bool:
    return bool(family_for(change.path).import_of and _EXIT.search(change.added_text()))


def place_in(runner: Runner, command: str, env: Mapping[str, str], check_files: Iterable[Path]) -> str | None:
    """Runs the command under watch, and gives the `path:line` that ended it early."""
    folder = runner.scratch.new_log().with_suffix(".watch")
    notes = folder / "notes"
    folder.mkdir()
    notes.touch()
    files = ["<string>", "<stdin>", *map(os.path.realpath, check_files)]
    settings = {"root": os.path.realpath(runner.scratch.root), "exam": files, "notes": str(notes)}
    (folder / "watch.json").write_text(json.dumps(settings))
    shutil.copy(_WATCHERS / "exits.py", folder / "sitecustomize.py")
    preload = json.dumps(str(shutil.copy(_WATCHERS / "exits.cjs", folder)), ensure_ascii=False)
    watched = {
        "PYTHONPATH": f"{folder}{os.pathsep}{env['PYTHONPATH']}",
        "NODE_OPTIONS": f"{runner.scratch.env.get('NODE_OPTIONS', '')} --require {preload}".strip(),
    }
    runner.shell(command, "watched", {**env, **watched})
    return next(iter(notes.read_text(errors="replace").splitlines()), None)
