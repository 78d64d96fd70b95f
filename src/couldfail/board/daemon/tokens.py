"""Each port's token. It is kept in a private file, so that it stands in no command line, unit or log."""

import os
import re
import secrets
import stat

from couldfail.board.daemon.files import file_of, made_board_folder
from couldfail.core.errors import UsageError
from couldfail.core.text import decode
from couldfail.ledger.files import locked, read_if_present, write_durably

VARIABLE = "COULDFAIL_BOARD_TOKEN"
_PRIVATE = 0o600


def given_token() -> str | None:
    text = os.environ.get(VARIABLE)
    return _checked(text, VARIABLE, "Unset it to have one made") if text else None


def stored_token(port: int) -> str | None:
    """None only if there is no file: a damaged one is never quietly replaced."""
    path, remedy = file_of(port, "token"), "Delete it to have a new one made"
    if os.path.lexists(path) and not path.is_file():
        raise UsageError(f"{path} should hold the board's token, but is not a file. {remedy}")
    data = read_if_present(path)
    return None if data is None else _checked(decode(data), str(path), remedy)


def keep_token(port: int, given: str | None) -> str:
    """Gives `given`, else the stored token, else a new one. A file that a person wrote becomes private too."""
    made_board_folder()
    path = file_of(port, "token")
    # Not the lock of `ensure`, which holds that one while the board that it starts comes here.
    with locked(file_of(port, "token.lock")):
        stored = None if given else stored_token(port)
        token = given or stored or secrets.token_hex(24)
        if not stored or stat.S_IMODE(path.stat().st_mode) != _PRIVATE:
            write_durably(path, f"{token}\n".encode(), _PRIVATE)
    return token


def _checked(text: str, place: str, remedy: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._~+/=-]{16,512}", text.strip()):
        raise UsageError(
            f"the token in {place} must be 16 to 512 characters: letters, digits and any of ._~+/=-. {remedy}"
        )
    return text.strip()
