"""Verdicts that `task record` keeps in the ledger."""

import msgspec
from msgspec import Struct

from couldfail.event_log import EventType
from couldfail.ledger.store import Entry
from couldfail.pipeline.stages.stage_verdict import Said, Source

DRILLED = "gate_drilled"
VERSION = 1


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    name: str
    word: str
    time: float
    actor: str
    reason: str = ""
    tree: str | None = None
    commit: str | None = None
    author: str | None = None
    seconds: float | None = None
    batch: str | None = None


RECORDED = EventType("stage_recorded", Record, VERSION, key="record")


def said_in(entry: Entry) -> Said:
    fields = msgspec.structs.asdict(RECORDED.read(entry.data, entry.seq))
    del fields["version"]
    return Said(task=entry.task, source=Source.RECORD, number=entry.seq, **fields)
