"""`receipt show --html`."""

import sys
from argparse import Namespace
from pathlib import Path

from couldfail.cli.arguments import located
from couldfail.cli.extras import install_command
from couldfail.core.errors import UsageError
from couldfail.core.verdict import Verdict
from couldfail.ledger.receipts import Signature
from couldfail.verification.receipt_check import open_receipt


def write_page(arguments: Namespace) -> int:
    named, out = (arguments.file, arguments.html) if arguments.file else (Path(arguments.html), "-")
    if named == Path("-"):
        raise UsageError("name the receipt: couldfail receipt show FILE --html [OUT]")
    if arguments.format != "text":
        raise UsageError(f"--html cannot be combined with --{arguments.format}")
    try:
        from couldfail.board.web.export import page_of
    except ModuleNotFoundError as error:
        if error.name not in ("jinja2", "markupsafe"):
            raise
        raise UsageError(f"--html needs the board extra. Install it with: {install_command('board')}") from error
    file, keys = located(arguments, named), [located(arguments, key) for key in arguments.key]
    receipt = open_receipt(file, keys)
    page = page_of(receipt, file, keys, arguments.folder)
    if out == "-":
        sys.stdout.buffer.write(page)
    else:
        _save(page, arguments.folder / out, file)
    return Verdict.CONTRADICTED.exit_code if receipt.signature is Signature.INVALID else 0


def _save(page: bytes, target: Path, receipt: Path) -> None:
    if target.exists() and target.samefile(receipt):
        raise UsageError(f"{target} is the receipt itself: name another file for its page")
    try:
        target.write_bytes(page)
    except OSError as error:
        raise UsageError(f"cannot write {target}: {error.strerror}") from error
