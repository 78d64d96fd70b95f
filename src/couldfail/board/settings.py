"""What a board is started with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    folder: Path | None
    """The project to show first. Absolute, as the server runs in a folder of its own."""
    host: str
    """As it was typed: a name, or an address without brackets."""
    port: int
    token: str = field(repr=False)
    """Every request needs it, but for the health probe."""
    identity: Mapping[str, object]
    """What `/api/health` tells anyone, so none of it is private."""
