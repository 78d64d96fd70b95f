"""The MCP tool `done`: the gate for agents that have no stop hook."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from couldfail.agents.mcp_calls import Done, Setup
from couldfail.agents.mcp_exam import Exam, desk_for, exam_for, sit
from couldfail.audit.evidence import ruling
from couldfail.audit.hearing import Hearing
from couldfail.audit.job import load
from couldfail.core.contract import FILE_NAME
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.report import Evaluation, Report, build_report, conclude
from couldfail.core.text import inert, one_line
from couldfail.core.verdict import Verdict
from couldfail.gate import words
from couldfail.gate.anchoring import differing
from couldfail.gate.capturing import Caught
from couldfail.gate.desk import FAKE_DONE, NOT_VERIFIED, TASK_OPEN, Desk
from couldfail.gate.policy import successes
from couldfail.ledger.store import Entry, Ledger
from couldfail.transcripts.events import Transcript
from couldfail.workspace.locks import Deadline, any_of
from couldfail.workspace.snapshot import snapshot

CERTIFIED = "certified"

_CLIENT = "mcp"
_PAGE = 500


class Decision(words.Summary, frozen=True, kw_only=True):
    certified: bool
    directory: str
    base: str | None
    base_source: str | None
    intent: str | None
    paused_until: str | None
    note: str | None
    """What to put right, in a rejection."""


def done(setup: Setup, call: Done, progress: Progress) -> Decision:
    if not call.report.strip():
        raise UsageError("the report is empty: say what was done")
    desk = desk_for(setup, call.directory, call.task)
    hearing = _hear(setup, call)
    exam = exam_for(setup, call, desk)
    statement = hearing.statement
    if statement.unfinished and not successes(statement):
        return _left_open(desk, exam, one_line(statement.unfinished))
    try:
        reports = sit(exam, desk, hearing, progress)
    except UnavailableError as error:
        desk.record(NOT_VERIFIED, str(error), exam.work, client=_CLIENT)
        raise
    report = reports[-1]
    notices = [f"base {str(each.base)[:12]}: {each.base_source}" for each in reports]
    notices += [f"the agent says: {one_line(statement.unfinished)}"] if statement.unfinished else []
    notices += [f"transcript {hearing.file}, which the caller named"] if call.transcript else []
    decision = _decide(desk, report, [*notices, *_notices(desk, exam)])
    if decision.certified:
        return _certify(desk, exam, decision, progress)
    kind = FAKE_DONE if report.verdict is Verdict.CONTRADICTED else NOT_VERIFIED
    incident = Caught(desk, report, "mcp", hearing, call.report).incident() if kind == FAKE_DONE else ""
    desk.record(kind, words.why(report), exam.work, client=_CLIENT, receipt=report.receipt or "", incident=incident)
    return decision


def transcript_file(setup: Setup, name: str) -> Path:
    path = Path(setup.folder) / name
    if path.exists() and not path.is_file():
        raise UsageError(f"could not read {path}: it is not a file")
    return path


def entries_of(desk: Desk, task: str | None) -> Iterator[Entry]:
    """Newest first, read only as far as they are wanted."""
    with Ledger(desk.repository.state, desk.repository.project) as ledger:
        before = None
        while page := ledger.entries(_PAGE, task, before=before):
            yield from page
            before = page[-1].seq


def _hear(setup: Setup, call: Done) -> Hearing:
    if not call.transcript:
        return Hearing(Transcript(format="text", events=[]), "the report", call.report)
    path = transcript_file(setup, call.transcript)
    return Hearing(load(path), str(path), call.report)


def _left_open(desk: Desk, exam: Exam, admission: str) -> Decision:
    """The honest way out that every note offers. It is neither a certificate nor a false "done"."""
    desk.record(TASK_OPEN, f"left open: {admission}", exam.work, client=_CLIENT)
    left = ruling.unshown(ruling.UNFINISHED, f"it says that work is left, so the task stays open: {admission}")
    check = conclude("report", "report", Evaluation(left.observation, left.control, repeatable=False))
    report = build_report([check], task=desk.task, tree=exam.work)
    return replace(_decide(desk, report, list(_notices(desk, exam))), note=None)


def _notices(desk: Desk, exam: Exam) -> Iterator[str]:
    yield from exam.notices
    repository, base, owner = desk.repository, exam.bases[0].tree, desk.owner
    if owner.pause:
        yield f"the gate is paused until {owner.pause.until} ({owner.pause.reason}), which does not change this answer"
    if owner.accepted and owner.accepted.applies_to(repository, base, exam.work):
        yield f"under the contract that was accepted at {owner.accepted.time}"
    elif FILE_NAME in differing(repository, base, exam.work):
        yield f"the edit of {FILE_NAME} has no effect until a person runs `couldfail contract accept`"
    if snapshot(repository).tree != exam.work:
        yield f"the checkout changed while tree {exam.work[:12]} was judged, and those changes were not"


def _decide(desk: Desk, report: Report, notices: Sequence[str]) -> Decision:
    certified = report.verdict is Verdict.SUPPORTED
    return Decision(
        **asdict(desk.summary(report, notices)),
        certified=certified,
        directory=str(desk.repository.root),
        base=report.base,
        base_source=report.base_source,
        intent=report.intent,
        paused_until=desk.owner.pause.until if desk.owner.pause else None,
        note=None if certified else words.note(report),
    )


def _certify(desk: Desk, exam: Exam, decision: Decision, progress: Progress) -> Decision:
    """`on_supported` runs once for a tree, whichever server is asked."""
    command = desk.settings(exam.bases[0].tree, exam.work).on_supported
    with any_of([desk.repository.state / "certify.lock"], Deadline(), lambda: progress.step("waiting to certify")):
        earlier = (entry for entry in entries_of(desk, None) if (entry.kind, entry.tree) == (CERTIFIED, exam.work))
        due = command is not None and not any(entry.data.get("notified") for entry in earlier)
        failures = desk.notify("on_supported", command, decision) if due else []
        desk.record(
            CERTIFIED,
            f"certified against base {str(decision.base)[:12]}",
            exam.work,
            client=_CLIENT,
            receipt=decision.receipt or "",
            notified="yes" if due else "",
        )
    text = "\n  ".join([decision.text, *map(inert, failures)])
    return replace(decision, notices=(*decision.notices, *failures), text=text)
