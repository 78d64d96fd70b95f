"""`log export` and `log import`."""

import os
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from couldfail.cli.arguments import located
from couldfail.cli.render.as_json import print_json
from couldfail.core.errors import UsageError
from couldfail.core.text import inert, plural
from couldfail.ledger.export import Moved, export_ledger, import_ledger
from couldfail.ledger.files import move_durably, trying_to
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.store import Ledger
from couldfail.workspace.state import state_home

_STREAM = (None, Path("-"))


def export(ledger: Ledger, arguments: Namespace) -> int:
    named = arguments.file or arguments.output
    if not ledger.storage.newest(1):
        raise UsageError(
            f"{ledger.project} has no ledger {'in PostgreSQL' if ledger.shared else 'in SQLite'} to export"
        )
    if named in _STREAM:
        moved = export_ledger(ledger, sys.stdout.buffer.write)
    else:
        moved = _to_file(ledger, arguments.folder / named)
        _tell(moved, f"Exported {_counted(moved)} of {moved.project} to {named}.", arguments)
    for problem in moved.problems:
        print(f"couldfail: the ledger is broken, and `log import` may refuse it: {inert(problem)}", file=sys.stderr)
    return 1 if moved.problems else 0


def _to_file(ledger: Ledger, path: Path) -> Moved:
    """An earlier export stays until this one is whole."""
    with trying_to(f"write {path}"):
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                return export_ledger(ledger, stream.write)
        path = path.resolve()
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with open(descriptor, "wb") as file:
                moved = export_ledger(ledger, file.write)
                file.flush()
                os.fsync(descriptor)
            move_durably(Path(draft), path)
        finally:
            Path(draft).unlink(missing_ok=True)
    return moved


def load(ledger: Ledger, arguments: Namespace) -> int:
    if arguments.file in _STREAM and sys.stdin.isatty():
        raise UsageError("name the file that `couldfail log export` wrote")
    try:
        given = sys.stdin.buffer if arguments.file in _STREAM else located(arguments, arguments.file).open("rb")
    except OSError as error:
        raise UsageError(f"cannot read {arguments.file}: {error.strerror}") from error
    with given, tempfile.TemporaryFile() as copy:
        if not given.seekable():
            shutil.copyfileobj(given, copy)
            copy.seek(0)
        moved = import_ledger(ledger, given if given.seekable() else copy, trusted_keys(state_home()))
    known = f"; {moved.entries - moved.added} of the entries were there already" if moved.added < moved.entries else ""
    _tell(moved, f"Imported {_counted(moved)} into {moved.project}{known}.", arguments)
    for problem in moved.problems:
        print(f"couldfail: {inert(problem)}", file=sys.stderr)
    return 0


def _counted(moved: Moved) -> str:
    return f"{moved.entries} {'entry' if moved.entries == 1 else 'entries'} and {plural(moved.files, 'file')}"


def _tell(moved: Moved, sentence: str, arguments: Namespace) -> None:
    if arguments.json:
        print_json(moved)
    else:
        print(inert(sentence))
