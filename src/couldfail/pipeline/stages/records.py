"""Verdicts that `task record` keeps in the ledger."""

import msgspec
from msgspec import Struct

from couldfail.event_log import EventType
from couldfail.ledger.store import Entry
from couldfail.pipeline.stages.stage_verdict import StageVerdict, VerdictSource

DRILLED = "gate_drilled"
VERSION = 1


class StageRecord(Struct, frozen=True, kw_only=True, omit_defaults=True):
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


RECORDED = EventType("stage_recorded", StageRecord, VERSION, key="record")


def said_in(entry: Entry) -> StageVerdict:
    fields = msgspec.structs.asdict(RECORDED.read(entry.data, entry.seq))
    del fields["version"]
    return StageVerdict(task=entry.task, source=VerdictSource.RECORD, number=entry.seq, **fields)
