"""The MCP tool `done`: the gate for agents that have no stop hook."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict, replace

from couldfail.agents.mcp_calls import Done, ServerSetup
from couldfail.agents.mcp_scope import CallScope, context_for, scope_for, verify_scope
from couldfail.claims.claim_audit import ClaimAudit
from couldfail.claims.job import load
from couldfail.core.contract import FILE_NAME
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.text import inert
from couldfail.core.verdict import Verdict
from couldfail.gate import messages
from couldfail.gate.actions import NOT_VERIFIED, Notify
from couldfail.gate.context import NOTIFY_SECONDS, GateContext
from couldfail.gate.driver import Driver
from couldfail.gate.facts import Channel, GateEvent, Rules, Stop
from couldfail.gate.head_moves import differing
from couldfail.gate.session import PendingChecks, one_off_session
from couldfail.ledger.store import Entry, Ledger
from couldfail.transcripts.events import Transcript
from couldfail.workspace.locks import Deadline, any_of
from couldfail.workspace.snapshot import snapshot

CERTIFIED = "certified"

_CLIENT = "mcp"
_PAGE = 500


class Decision(messages.Summary, frozen=True, kw_only=True):
    certified: bool
    directory: str
    base: str | None
    base_source: str | None
    intent: str | None
    paused_until: str | None
    note: str | None
    """What to put right, in a rejection."""


def done(setup: ServerSetup, call: Done, progress: Progress) -> Decision:
    if not call.report.strip():
        raise UsageError("the report is empty: say what was done")
    context = context_for(setup, call.directory, call.task)
    claim_audit = _hear(setup, call)
    driver = _DoneDriver(context, scope_for(setup, call, context), progress, named_transcript=bool(call.transcript))
    driver.judge(claim_audit, call.report)
    decision = driver.decision()
    text = "\n  ".join([decision.text, *map(inert, driver.failures)])
    return replace(decision, notices=(*decision.notices, *driver.failures), text=text)


class _DoneDriver(Driver):
    def __init__(self, context: GateContext, scope: CallScope, progress: Progress, *, named_transcript: bool) -> None:
        super().__init__(context, one_off_session(_CLIENT, context.repository.root, scope.bases[0].tree, scope.work))
        self._scope, self._progress, self._named_transcript = scope, progress, named_transcript
        self.failures: list[str] = []

    def judge(self, claim_audit: ClaimAudit, said: str) -> None:
        context, base, work, notices = self.context, self.session.anchor.base, self._scope.work, [*self._scope.notices]
        if pause := context.owner.pause:
            notices.append(f"{messages.paused(pause)}, which does not change this answer")
        notices.append(
            context.contract_notice(base, work, edited=FILE_NAME in differing(context.repository, base, work))
        )
        remarks = tuple(filter(None, notices))
        self.send(
            Stop(channel=Channel.MCP, work=work, claim_audit=claim_audit, said=said, task=context.task, remarks=remarks)
        )

    def run_checks(self, stop: Stop, job: PendingChecks) -> GateEvent:
        try:
            reports = verify_scope(self._scope, self.context, stop.claim_audit, self._progress)
        except UnavailableError as error:
            self.context.record(NOT_VERIFIED, str(error), stop.work, client=_CLIENT)
            raise
        notices = [f"base {str(each.base)[:12]}: {each.base_source}" for each in reports]
        notices += [f"transcript {stop.claim_audit.file}, which the caller named"] if self._named_transcript else []
        notices += stop.remarks
        if snapshot(self.context.repository).tree != stop.work:
            notices.append(f"the checkout changed while tree {stop.work[:12]} was judged, and those changes were not")
        rules = Rules(contract=self.context.settings(job.base, job.tree))
        return self.checked(replace(stop, remarks=tuple(notices), rules=rules), job, reports[-1])

    def notify(self, action: Notify, seconds: float = NOTIFY_SECONDS) -> list[str]:
        """`on_supported` runs once for a tree, whichever server is asked."""
        context, decision, work = self.context, self.decision(), action.stop.work
        lock = context.repository.state / "certify.lock"
        with any_of([lock], Deadline(), lambda: self._progress.step("waiting to certify")):
            earlier = (entry for entry in entries_of(context, None) if (entry.kind, entry.tree) == (CERTIFIED, work))
            due = action.command is not None and not any(entry.data.get("notified") for entry in earlier)
            self.failures = context.notify(action.name, action.command, decision, seconds) if due else []
            headline, receipt = f"certified against base {str(decision.base)[:12]}", decision.receipt or ""
            context.record(CERTIFIED, headline, work, client=_CLIENT, receipt=receipt, notified="yes" if due else "")
        return self.failures

    def decision(self) -> Decision:
        reply, pause = self.replies[0], self.context.owner.pause
        if reply.report is None or reply.summary is None:
            raise AssertionError("the gate answers each MCP call with a summary")
        return Decision(
            **asdict(reply.summary),
            certified=reply.report.verdict is Verdict.SUPPORTED,
            directory=str(self.context.repository.root),
            base=reply.report.base,
            base_source=reply.report.base_source,
            intent=reply.report.intent,
            paused_until=pause.until if pause else None,
            note=reply.answer.block or None,
        )


def transcript_file(setup: ServerSetup, name: str) -> Path:
    path = Path(setup.folder) / name
    if path.exists() and not path.is_file():
        raise UsageError(f"could not read {path}: it is not a file")
    return path


def entries_of(context: GateContext, task: str | None) -> Iterator[Entry]:
    """Newest first, read only as far as they are wanted."""
    with Ledger(context.repository.state, context.repository.project) as ledger:
        before = None
        while page := ledger.entries(_PAGE, task, before=before):
            yield from page
            before = page[-1].seq


def _hear(setup: ServerSetup, call: Done) -> ClaimAudit:
    if not call.transcript:
        return ClaimAudit(Transcript(format="text", events=[]), "the report", call.report)
    path = transcript_file(setup, call.transcript)
    return ClaimAudit(load(path), str(path), call.report)
