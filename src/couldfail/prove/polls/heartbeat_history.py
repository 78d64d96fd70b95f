"""What earlier watches have recorded of a heartbeat. It is in their receipts, under the evidence `heartbeat`."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Found, Unreadable
from couldfail.core.versions import require_readable
from couldfail.ledger.files import read_if_present
from couldfail.ledger.keys import own_public_keys
from couldfail.ledger.store import Ledger
from couldfail.prove.context import ProofContext
from couldfail.workspace.state import digest, state_home, write_atomically


class Death(Struct, frozen=True):
    recorded: float
    modified: float
    content: str
    """The file's time and digest when it was last seen."""


class History(Struct, frozen=True):
    version: int = 1
    death: Death | None = None
    """One that no beat has contradicted yet."""
    reported: tuple[str, int] = ("", 0)
    """The digest of the file's own last record of death that has been reported, and how many it held then."""


class Register:
    """A file may be watched from any project, so a pointer names the one whose ledger has the newest entry."""

    def __init__(self, path: Path, context: ProofContext) -> None:
        self._context = context
        self._series = f"heartbeat-{digest(os.path.realpath(path))}"
        self._pointer = state_home() / "heartbeats" / self._series

    def read(self) -> History:
        project = os.fsdecode(read_if_present(self._pointer) or b"").strip() or self._context.ledger.project
        with Ledger(self._context.ledger.folder.with_name(project), project) as ledger:
            reading = ledger.cached(self._series, own_public_keys(state_home()))
        if isinstance(reading, Unreadable):
            # This watch's receipt takes its place, or the file could never be watched again.
            self.file(History())
            raise UnavailableError(f"the ledger's record of this heartbeat is lost: {reading.why}")
        stored = reading.value.checks[0].evidence.get("heartbeat", {}) if isinstance(reading, Found) else {}
        require_readable("the record of this heartbeat", stored.get("version", 1), History().version)
        return msgspec.convert(stored, History)

    def file(self, history: History) -> dict[str, object]:
        """Gives the evidence that the receipt has to hold."""
        self._context.series = self._series
        write_atomically(self._pointer, os.fsencode(self._context.ledger.project))
        return {"heartbeat": msgspec.to_builtins(history)}
