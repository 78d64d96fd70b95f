"""Masks variables for a file that goes to strangers. It errs further towards hiding than the mask on logs does."""

import re
from collections.abc import Mapping

from couldfail.core.secrets import MASK, SUSPECT_NAME, is_secret_name, mask, secrets_in
from couldfail.core.text import spelt_out

_SWITCH = re.compile(r"[01]?|true|false|yes|no|on|off", re.I)
_BY_HAND = re.compile(r"(?i)^(redacted|x{5,}|•+)$|[<\[(](redacted|hidden|masked|removed|secret|filtered)[>\])]")
_POINTER = re.compile(r".*_(FILE|PATH|DIR|SOCK)")
_WITHIN = (
    # To the last @, as passwords hold unescaped ones. A user alone may be a token.
    r"://(?:[^\s/:@]*:(?!\d+/)(\S*)|([^\s/:@]{12,}))@",
    r"(?<![^\s=])[\w.-]+:(?!//)([^\s@]+)@(?:tcp\(|unix\(|[\w.-]+)",
    r"[?&;](?:sig|signature|key|code|auth|pass|[\w-]*(?:token|secret|password|pwd))=([^&;\s]+)",
    r"(?<!\S)--?[\w.-]{0,40}(?:password|passwd|token|secret|key)[ =]+(\S+)",
    r"(?<!\S)(?:-u|--user) +[^\s:]+:(\S+)",
)


def masked(variables: Mapping[str, str]) -> dict[str, str]:
    known = secrets_in(variables)
    return {spelt_out(name): masked_value(name, value, known) for name, value in variables.items()}


def is_masked(value: str) -> bool:
    """By us, or by a reporter's own hand."""
    return MASK in value or bool(_BY_HAND.search(value))


def masked_value(name: str, value: str, known: list[str]) -> str:
    suspect = re.search(SUSPECT_NAME, name) and not _SWITCH.fullmatch(value) and not _POINTER.fullmatch(name)
    if value and (suspect or is_secret_name(name)):
        return MASK
    text = spelt_out(value)
    for shape in _WITHIN:
        text = re.sub(shape, _hidden, text, flags=re.I)
    text = mask(text, known)
    # Folders have hashes in their names, and a path is no secret. Base64 may start with a slash too.
    is_path = text.startswith("/") and not re.fullmatch(r"[A-Za-z\d+/=]{40,}", text)
    return text if is_path else re.sub(r"[A-Za-z\d+/=_-]{20,}", _hidden_if_random, text)


def _hidden(found: re.Match[str]) -> str:
    start, end = (offset - found.start() for offset in found.span(found.lastindex or 0))
    return found[0][:start] + MASK + found[0][end:]


def _hidden_if_random(found: re.Match[str]) -> str:
    """Words and numbers seldom change between letters and digits, or to capitals, as often as a key does."""
    changes = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])", found[0]))
    return MASK if changes >= max(6, len(found[0]) / 6) else found[0]
