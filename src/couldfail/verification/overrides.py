"""What the person in charge has put on record: a pause of the gate, and an accepted contract."""

import hashlib

from msgspec import Struct

from couldfail.core.contract import FILE_NAME
from couldfail.core.text import decode
from couldfail.event_log import read_notes
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import read_file

PAUSE = "pause"
ACCEPTED = "contract_accepted"


class Pause(Struct, frozen=True):
    reason: str
    until: str
    """UTC, in ISO 8601."""


class Accepted(Struct, frozen=True):
    text: str
    replaces: frozenset[str]
    """The digests of the contracts that it stands in for. A base with any other has a later decision."""
    time: str
    reason: str

    def stands_in_for(self, on_base: bytes | None, in_work: bytes | None) -> bool:
        wanted = contract_digest(self.text.encode())
        if contract_digest(on_base) == wanted:
            return False
        return contract_digest(on_base) in self.replaces or contract_digest(in_work) == wanted

    def applies_to(self, repository: Repository, base: str, work: str) -> bool:
        return self.stands_in_for(*read_file(repository, (base, work), FILE_NAME))


class Overrides(Struct, frozen=True):
    pause: Pause | None
    accepted: Accepted | None


def contract_digest(data: bytes | None) -> str:
    return "none" if data is None else hashlib.sha256(decode(data).encode()).hexdigest()


def read_overrides(ledger: Ledger) -> Overrides:
    paused, accepted = (next(read_notes(ledger, kind), None) for kind in (PAUSE, ACCEPTED))
    return Overrides(
        Pause(paused["reason"], paused["until"]) if paused and paused["until"] > utc() else None,
        Accepted(accepted["text"], frozenset(accepted["replaces"].split()), accepted["time"], accepted["reason"])
        if accepted
        else None,
    )
