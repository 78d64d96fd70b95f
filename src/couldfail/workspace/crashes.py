"""Keeps a crash's traceback for a bug report."""

import tempfile
import traceback

from couldfail.core.secrets import mask
from couldfail.workspace.known_secrets import known_secrets


def keep_traceback(error: BaseException) -> str:
    """Says where it is, as the end of a sentence."""
    try:
        with tempfile.NamedTemporaryFile("w", prefix="couldfail-crash-", suffix=".log", delete=False) as file:
            file.write(mask("".join(traceback.format_exception(error)), known_secrets(None)))
    except OSError as failure:
        return f"its traceback could not be saved: {failure}"
    return f"please report it with {file.name}"
