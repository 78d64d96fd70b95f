"""One kind of signed event in a project's ledger, read whole or not at all."""

import getpass
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError
from couldfail.core.text import spelt_out
from couldfail.event_log import EventType, read_notes
from couldfail.ledger.files import read_if_present, write_durably
from couldfail.ledger.keys import PublicKey, trusted_keys
from couldfail.ledger.store import Entry, Ledger
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.state import state_home

_Event = TypeVar("_Event", bound=Struct)


class Journal(Generic[_Event]):
    """Its events come with the `entry` and `time` that the ledger gave them."""

    def __init__(self, ledger: Ledger, event_type: EventType[_Event]) -> None:
        self._ledger, self._type = ledger, event_type
        self._mark = _mark_of(ledger, event_type.kind)

    def events(self, also_trusted: Sequence[PublicKey] = ()) -> list[_Event]:
        marked = (read_if_present(self._mark) or b"").decode(errors="replace").strip()
        notes = self._ledger.every_note(self._type.kind, lambda: [*trusted_keys(state_home()), *also_trusted])
        if marked and all(entry.hash != marked for entry in notes):
            raise UnavailableError(
                f"the ledger lacks the entry that {self._mark} names, so it was deleted or put back to an earlier "
                "copy: restore it, or move that folder aside to start afresh"
            )
        return [self._event_in(entry) for entry in notes]

    def append(self, summary: str, event: _Event) -> _Event:
        self._type.write(self._ledger, event, summary)
        entry = self._ledger.newest_note(self._type.kind)
        write_durably(self._mark, entry.hash.encode())
        return self._event_in(entry)

    def _event_in(self, entry: Entry) -> _Event:
        return replace(self._type.read(entry.data, entry.seq), entry=entry.seq, time=entry.time)


def was_begun(ledger: Ledger, kind: str) -> bool:
    """A look at the mark and the index, which costs nothing however long the ledger is."""
    return _mark_of(ledger, kind).exists() or any(read_notes(ledger, kind))


def _mark_of(ledger: Ledger, kind: str) -> Path:
    """A chain cannot show that it was deleted or put back together with its head. A writer sets this mark last."""
    return ledger.folder / f"{kind}s.newest"


def fit(text: str) -> str:
    """As it may be stored: valid UTF-8, without secrets."""
    return masked_here(spelt_out(text).strip())


def actor_or_user(actor: str | None) -> str:
    try:
        return fit(actor or "") or fit(getpass.getuser())
    except (KeyError, OSError):
        return f"user {os.getuid()}"
