"""Finds a script that showed the fault and was then thrown away. It is only named, and never run."""

import posixpath
from collections.abc import Iterator
from itertools import islice

from couldfail.claims.evidence.purposes import Purpose, script_of
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.writes import Operation
from couldfail.claims.rules.recency import MAX_RUNS
from couldfail.core.report import Finding, Level
from couldfail.core.roles import family_of

RULE = "reproduction-deleted"


def deleted_reproductions(record: TranscriptEvidence) -> Iterator[Finding]:
    """Many such scripts print the wrong value and exit 0, so one that ran on both sides of the fix counts too."""
    changes, timeline = record.changes, record.timeline
    if (fix := changes.latest_in_code) is None:
        return
    ran_after: set[str] = set()
    for run in islice(record.runs.back(Purpose.SCRIPT, Purpose.TESTS, since=changes.work_began), MAX_RUNS):
        call = run.step.call
        for path in (timeline.path(word, run.step) for word in (script_of(call), *call.operands) if family_of(word)):
            if run.at > fix.at:
                ran_after.add(path)
            elif run.red or path in ran_after or "repro" in posixpath.basename(path):
                history = [change.write.operation for change in changes.of_file(path)]
                if history[:1] == [Operation.WRITE] and history[-1] is Operation.DELETE:
                    message = f"{path} reproduced the fault and was then deleted. Keep what it checked as a test."
                    yield Finding(RULE, Level.NOTICE, None, run.step.event.line, message)
                    return
