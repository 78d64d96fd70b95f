"""The one way to write what is no verdict to a ledger, and to read it back as a typed event."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from couldfail.core.errors import UnavailableError
from couldfail.core.places import Place
from couldfail.core.versions import decode_versioned
from couldfail.ledger.encoding import NOT_DECODABLE
from couldfail.ledger.keys import signing_key, trusted_keys
from couldfail.ledger.store import Ledger
from couldfail.workspace.state import state_home

_Event = TypeVar("_Event", bound=Struct)


class EventType(Struct, Generic[_Event], frozen=True):
    kind: str
    """Of its entries in the ledger."""
    model: type[_Event]
    version: int
    """The newest that this release reads."""
    key: str = "event"
    """Where in an entry's `data` its JSON stands."""

    def write(
        self,
        ledger: Ledger,
        event: _Event,
        summary: str,
        *,
        task: str | None = None,
        tree: str | None = None,
        commit: str | None = None,
        place: Place | None = None,
    ) -> None:
        data = {self.key: msgspec.json.encode(event).decode()}
        write_note(ledger, self.kind, summary, data, task=task, tree=tree, commit=commit, place=place)

    def read(self, data: Mapping[str, str], seq: int | None = None) -> _Event:
        """`seq` is the entry's number, for errors to name."""
        what = f"entry {seq} of the ledger" if seq else f"the ledger's {self.kind} entry"
        try:
            return decode_versioned(what, data.get(self.key, ""), self.model, self.version)
        except NOT_DECODABLE as error:
            raise UnavailableError(f"{what} cannot be read: {error}") from error

    def newest_first(self, ledger: Ledger, task: str | None = None) -> Iterator[_Event]:
        return map(self.read, read_notes(ledger, self.kind, task))


def write_note(
    ledger: Ledger,
    kind: str,
    summary: str,
    data: dict[str, str],
    *,
    task: str | None = None,
    tree: str | None = None,
    commit: str | None = None,
    place: Place | None = None,
) -> None:
    """Plain facts, which `couldfail log --json` shows as they are. Anything with a structure is an `EventType`."""
    ledger.note(kind, summary, signing_key(state_home()), task=task, tree=tree, commit=commit, data=data, place=place)


def read_notes(ledger: Ledger, kind: str, task: str | None = None) -> Iterator[dict[str, str]]:
    """Newest first, of the keys that this account trusts."""
    trusted = cache(lambda: trusted_keys(state_home()))
    return ledger.notes(kind, trusted, task)
