"""The one check on the version of anything that is stored."""

from typing import TypeVar

import msgspec
from msgspec import Struct

from couldfail.core.errors import UnavailableError

_Model = TypeVar("_Model")


class NewerReleaseError(UnavailableError):
    """What is stored is sound, as far as this release can tell, and must be left as it is."""


class _Versioned(Struct):
    version: int = 1
    """A task's closing was first stored without one. A model that requires it still says so."""


def require_readable(what: str, version: int, newest: int) -> None:
    if version > newest:
        raise NewerReleaseError(
            f"{what} has version {version}, and this release reads up to {newest}: upgrade couldfail"
        )


def decode_versioned(what: str, document: str | bytes, model: type[_Model], newest: int) -> _Model:
    """The version is read first, since a newer document may have any shape."""
    require_readable(what, msgspec.json.decode(document, type=_Versioned).version, newest)
    return msgspec.json.decode(document, type=model)
