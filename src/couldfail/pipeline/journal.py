"""One kind of signed event in a project's ledger, read whole or not at all."""

import getpass
import os
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError
from couldfail.core.text import spelt_out
from couldfail.core.versions import version_of
from couldfail.ledger.encoding import NOT_DECODABLE
from couldfail.ledger.files import read_if_present, write_durably
from couldfail.ledger.keys import PublicKey, signing_key, trusted_keys
from couldfail.ledger.store import Entry, Ledger
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.state import state_home

_Event = TypeVar("_Event", bound=Struct)


class Journal:
    def __init__(self, ledger: Ledger, kind: str) -> None:
        self._ledger, self._kind = ledger, kind
        # A chain cannot show that it was deleted or put back together with its head. A writer sets this mark last.
        self._mark = ledger.folder / f"{kind}s.newest"

    def was_begun(self) -> bool:
        """A look at the mark and the index, which costs nothing however long the ledger is."""
        return self._mark.exists() or any(self._ledger.notes(self._kind, lambda: trusted_keys(state_home())))

    def entries(self, also_trusted: Sequence[PublicKey] = ()) -> list[Entry]:
        marked = (read_if_present(self._mark) or b"").decode(errors="replace").strip()
        notes = self._ledger.every_note(self._kind, lambda: [*trusted_keys(state_home()), *also_trusted])
        if marked and all(entry.hash != marked for entry in notes):
            raise UnavailableError(
                f"the ledger lacks the entry that {self._mark} names, so it was deleted or put back to an earlier "
                "copy: restore it, or move that folder aside to start afresh"
            )
        return notes

    def append(self, summary: str, event: Struct) -> Entry:
        data = {"event": msgspec.json.encode(event).decode()}
        self._ledger.note(self._kind, summary, signing_key(state_home()), task=None, tree=None, commit=None, data=data)
        entry = self._ledger.newest_note(self._kind)
        write_durably(self._mark, entry.hash.encode())
        return entry


def event_in(entry: Entry, model: type[_Event], version: int, noun: str) -> _Event:
    """With the ledger's number and time filled in."""
    text = entry.data.get("event", "")
    try:
        if version_of(text) > version:
            raise UnavailableError(f"entry {entry.seq} of the ledger was written by a newer release: upgrade couldfail")
        return replace(msgspec.json.decode(text, type=model), entry=entry.seq, time=entry.time)
    except NOT_DECODABLE as error:
        raise UnavailableError(f"entry {entry.seq} of the ledger cannot be read as {noun}: {error}") from error


def fit(text: str) -> str:
    """As it may be stored: valid UTF-8, without secrets."""
    return masked_here(spelt_out(text).strip())


def actor_or_user(actor: str | None) -> str:
    try:
        return fit(actor or "") or fit(getpass.getuser())
    except (KeyError, OSError):
        return f"user {os.getuid()}"
