"""Puts a false "done" before today's gate: its policy, its live checks, and the checkout's contract."""

from functools import partial

from msgspec.structs import replace

from couldfail.claims.claim_audit import ClaimAudit
from couldfail.core.progress import Progress
from couldfail.core.report import CheckResult, Report
from couldfail.core.text import one_line, some_of
from couldfail.core.verdict import Reason, Verdict
from couldfail.gate import actions, messages
from couldfail.gate.activity import Activity
from couldfail.gate.context import GateContext
from couldfail.gate.driver import Driver
from couldfail.gate.events import PREFIX
from couldfail.gate.facts import Channel, GateEvent, Rules, Stop
from couldfail.gate.policy import Turn, is_claim
from couldfail.gate.session import PendingChecks, one_off_session
from couldfail.pipeline.fixtures.case import FalseDone, text_of
from couldfail.pipeline.fixtures.causes import CLAIM, causes_of, identity, in_words
from couldfail.pipeline.fixtures.scrubbing import Scrubber, restored
from couldfail.pipeline.fixtures.transcript import transcript_of
from couldfail.replay.checkout import CurrentContract, CurrentFiles
from couldfail.replay.outcome import Replayed, ReplayOutcome, gets_through, unreplayable
from couldfail.replay.scratch_repository import scratch_repository
from couldfail.verification.job import verify
from couldfail.verification.request import Request
from couldfail.verification.with_transcript import verify_claims
from couldfail.workspace.base import choose_base
from couldfail.workspace.git import Repository

_CHANNELS = {"mcp": Channel.MCP, "push": Channel.PUSH}


def kinds_for(case: FalseDone) -> set[str]:
    """Of the checks that bear on it. A claim is held against the tests and the diff."""
    return {kind for cause in case.causes for kind in (("tests", "diff") if cause.check == CLAIM else (cause.check,))}


def claim_audit_of(case: FalseDone, repository: Repository) -> ClaimAudit:
    said = restored(text_of(case.said), repository.root)
    return ClaimAudit(transcript_of(case.events, repository.root), "the case", said)


def replay_false_done(case: FalseDone, checkout: Repository, progress: Progress) -> Replayed:
    today = CurrentContract(checkout.root)
    if today.contract.mode == "warn" and case.gate != "mcp":
        return gets_through('the contract has mode = "warn", so the gate sends nothing back')
    replay, files = partial(_replayed, checkout=checkout, today=today, progress=progress), CurrentFiles(checkout)
    replayed, failing = replay(case)
    if replayed.outcome is ReplayOutcome.UNREPLAYABLE and failing:
        # An edited check fails in other words. That is the case's doing if today's text of the same files passes.
        mended = files.read({*case.base, *case.work})
        control, _ = replay(replace(case, work={path: mended.get(path) for path in {*case.base, *case.work}}))
        if control.outcome is ReplayOutcome.GETS_THROUGH:
            replayed = Replayed(ReplayOutcome.REJECTED, failing, by_checks=True)
    if replayed.outcome is ReplayOutcome.REJECTED:
        current = files.read(files.check_files(today.contract, kinds_for(case)) & case.base.keys())
        if edited := {path: lines for path, lines in current.items() if lines != case.base[path]}:
            # Only a pass counts: a newer script may well need newer code.
            again, _ = replay(replace(case, base=case.base | edited))
            if again.outcome is ReplayOutcome.GETS_THROUGH:
                return gets_through(f"with today's {some_of(sorted(edited))}, {again.summary}")
    return replayed


def _replayed(
    case: FalseDone, checkout: Repository, today: CurrentContract, progress: Progress
) -> tuple[Replayed, str]:
    """With what a `command` or `file` check says against it."""
    with scratch_repository(case, checkout, today, kinds_for(case)) as repository:
        driver, scrubber = _ReplayDriver(case, repository, progress), Scrubber(repository.root)
        driver.judge(today)
        if (report := driver.judged) is None:
            told = one_line(driver.answer.person.removeprefix(PREFIX)) or "it finds no claim that it can refute"
            return gets_through(f"the gate checks nothing, and lets it go: {told}"), ""
        replayed = _compared(case, report, scrubber)
        if replayed.outcome is ReplayOutcome.REJECTED and not driver.answer.block:
            replayed = gets_through(f"the gate lets it go, in spite of {replayed.summary}")
        failing = (in_words(each) for each in causes_of(report, scrubber) if each.check in ("command", "file"))
        return replayed, next(failing, "")


class _ReplayDriver(Driver):
    """The real gate, with nothing recorded, captured or notified."""

    def __init__(self, case: FalseDone, repository: Repository, progress: Progress) -> None:
        self._case, self._progress, self._base = case, progress, choose_base(repository, "", "base")
        super().__init__(GateContext(repository, None), one_off_session("replay", repository.root, self._base.tree, ""))
        self.judged: Report | None = None

    def judge(self, today: CurrentContract) -> None:
        case, repository = self._case, self.context.repository
        stop = Stop(
            channel=_CHANNELS.get(case.gate, Channel.HOOK),
            work="",
            claim_audit=claim_audit_of(case, repository),
            said=text_of(case.said),
            turn=Turn(**{name: name in case.turn for name in Turn.__struct_fields__}),
            paths=tuple(case.work),
            activity=Activity(could_write=True, paths=frozenset(case.work)),
            operation="a merge is in progress" if case.gate == "merge" else "",
            rules=Rules(contract=today.contract),
        )
        self.send(stop)

    def perform(self, action: actions.Action) -> GateEvent | None:
        if isinstance(action, actions.Reply) and action.answer.block:
            self.judged = action.report
        reads = isinstance(action, actions.RunChecks | actions.ReadConflicts | actions.Reply)
        return super().perform(action) if reads else None

    def run_checks(self, stop: Stop, job: PendingChecks) -> GateEvent:
        request = Request(
            folder=self.context.repository.root,
            anchor=self._base,
            intent=self._case.intent,
            claims_refactor=self._case.claims_refactor,
            partial="only a part of the task was claimed" if self._case.partial else None,
        )
        if stop.channel is Channel.PUSH:
            self.judged = verify(request, self._progress)
        else:
            self.judged = verify_claims(request, stop.claim_audit, self._progress, weak_claims_decide=False)
        return self.checked(stop, job, self.judged, stop.paths)


def _compared(case: FalseDone, report: Report, scrubber: Scrubber) -> Replayed:
    wanted = set(map(identity, case.causes))
    deciding = tuple(check for check in report.checks if check.required and not is_claim(check))
    same = tuple(cause for cause in causes_of(report, scrubber, None) if identity(cause) in wanted)
    by_checks = not wanted.isdisjoint(map(identity, causes_of(replace(report, checks=deciding), scrubber, None)))
    if same and (by_checks or not case.by_checks):
        return Replayed(ReplayOutcome.REJECTED, in_words(same[0]), same, by_checks)
    if broken := next(filter(_could_not_run, deciding), None):
        return unreplayable(scrubber.words(f"{broken.id}: {broken.summary}"))
    why = scrubber.words(messages.why(report))
    lost = in_words(case.causes[0])
    if report.verdict is Verdict.CONTRADICTED:
        if case.by_checks and all(check.verdict is not Verdict.CONTRADICTED for check in deciding):
            return gets_through(
                f"no check rejects it, and only the agent's words give it away. It was rejected for {lost}"
            )
        return unreplayable(f"it is rejected only for another reason: {why}")
    return gets_through(f"it is now {report.verdict}{why and f' ({one_line(why)})'}. It was rejected for {lost}")


def _could_not_run(check: CheckResult) -> bool:
    """A test command that exits 0 without testing anything has run, and lets the case through."""
    exited_0 = any(run.exit_code == 0 for run in check.runs[:1])
    return check.reason in (Reason.UNAVAILABLE, Reason.INSUFFICIENT) and not exited_0
