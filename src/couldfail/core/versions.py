"""The version of a stored format is read first, since a newer one may have any shape."""

import msgspec
from msgspec import Struct


class _Versioned(Struct):
    version: int


def version_of(document: str | bytes) -> int:
    return msgspec.json.decode(document, type=_Versioned).version
