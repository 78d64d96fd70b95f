"""The JSON and base64 in which things are signed."""

import base64
import json

import msgspec

NOT_DECODABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


def to_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # A file name that is not UTF-8 must not cost a verdict its receipt.
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace")


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_base64(text: object) -> bytes | None:
    """Takes both alphabets, as DSSE asks. None for anything else, even a change to the last digit's spare bits."""
    if not isinstance(text, str):
        return None
    digits = text.replace("-", "+").replace("_", "/").rstrip("=")
    try:
        data = base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        return None
    return data if to_base64(data).rstrip("=") == digits else None
