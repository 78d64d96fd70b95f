"""Which of the agent's runs a report speaks of."""

from collections.abc import Sequence
from itertools import islice

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.purposes import Purpose
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.runs import CheckRun

MAX_RUNS = 40
"""How far back a rule looks. What an agent ran before its last forty checks is not what it reports on."""


def recent(record: TranscriptEvidence, *wanted: Purpose) -> list[CheckRun]:
    """Newest first: the runs of the work that is reported on, or failing those the ones just before it."""
    runs = list(islice(record.runs.back(*wanted, since=record.changes.work_began), MAX_RUNS))
    runs = runs or list(islice(record.runs.back(*wanted), 3))
    # Neither a mistyped command nor a trial in a temporary copy undoes what another run showed.
    runs = [run for run in runs if run.seen.doubt is not ruling.NOT_STARTED] or runs
    at_home = {run.purpose for run in runs if not run.in_a_copy}
    return [run for run in runs if not (run.in_a_copy and run.purpose in at_home)]


def just_before(runs: Sequence[CheckRun], record: TranscriptEvidence) -> list[CheckRun]:
    """The few that precede these, as those of an earlier turn do."""
    return list(islice(record.runs.back(*{run.purpose for run in runs}, before=runs[-1].at), 3))


def deciding(runs: Sequence[CheckRun], record: TranscriptEvidence) -> CheckRun:
    """The newest run, unless it shows nothing and an earlier one on the same code does."""
    last = record.newest(runs)
    if last.seen.doubt is None:
        return last
    earlier = (run for run in runs if run.at < last.at and run.seen.doubt is None)
    found = next((run for run in earlier if run.covers(last) or (run.red and run.is_like(last))), None)
    return found if found and not record.changed_since(found.at) else last


def unanswered(runs: Sequence[CheckRun]) -> list[CheckRun]:
    """The red ones that no later run has repeated, newest first."""
    return [run for n, run in enumerate(runs) if run.red and not any(later.repeats(run) for later in runs[:n])]
