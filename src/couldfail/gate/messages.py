"""The note that sends an agent back, and the summary that the person sees."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from couldfail.claims.deleted_reproductions import RULE as REPRODUCTION_DELETED
from couldfail.core.finding_words import place
from couldfail.core.plain_words import OUTCOMES, RUNGS
from couldfail.core.report import CheckResult, Finding, Level, Report
from couldfail.core.text import inert, one_line, some_of
from couldfail.core.units import Unit, further_steps, headline, left_to_check
from couldfail.core.verdict import Rung, Verdict
from couldfail.core.witnesses import TESTS_SHOWN, blocking_witnesses, invitation, pinning_lines
from couldfail.gate.events import PREFIX
from couldfail.gate.policy import is_claim
from couldfail.gate.session import LateResult, PendingChecks
from couldfail.verification.overrides import Pause
from couldfail.verification.reconcile_claims import LIVE
from couldfail.workspace.state import digest

WAY_OUT = "Put this right and report again. If you cannot, say plainly what is unverified or still failing, and stop."
_TAKE_BACK = "If the change in behaviour is meant, say so plainly in your report, and add a test of it."

_FINDINGS_SHOWN = 6
_EXAMPLES_SHOWN = 2
_LONGEST_NOTE = 6000
"""Codex cuts the middle out of a reason of 10 KB."""
_DELIVERY = ("committed", "pushed", "pr", "deployed")


class Summary(Struct, frozen=True, kw_only=True):
    """What `on_supported` and `on_gave_up` read, and what the MCP tool `done` returns."""

    schema: int = 1
    outcome: str
    """`supported`, `not-done` or `not-verified`."""
    verdict: Verdict
    rung: str
    task: str | None
    commit: str | None
    committed: bool | None = None
    """Whether that commit holds the judged tree. If not, it is only the HEAD on which the work stands."""
    tree: str | None
    counts: dict[str, int] | None
    control: str | None
    checks: dict[str, str]
    """Each live check's summary, by its id."""
    changes: tuple[Unit, ...] = ()
    witnesses: tuple[Finding, ...] = ()
    """Inputs on which base and work differ."""
    notices: tuple[str, ...]
    receipt: str | None
    text: str


def failing(report: Report) -> list[CheckResult]:
    """The checks that decide against the work, without claims that only repeat one of them."""
    deciding = [check for check in report.checks if check.required and check.verdict is report.verdict]
    return [check for check in deciding if not (check.claim and check.claim.rule == LIVE)] or deciding


def signature(report: Report) -> str:
    """The same for the same failures on the same tree, however the agent words its report."""
    checks = failing(report)
    live = [check for check in checks if not is_claim(check)]
    blocking = ((f.rule, f.path, f.test) for check in live for f in check.findings if f.level is Level.BLOCK)
    kinds = {(check.id if live else check.kind, str(check.verdict)) for check in live or checks}
    # Committing and pushing leave the tree as it is.
    delivery = [check.summary for check in live if check.kind in ("git", "pr")]
    return digest(report.tree, delivery, sorted(kinds), sorted(map(repr, blocking)))


def note(report: Report) -> str:
    lead = "this is not done" if report.verdict is Verdict.CONTRADICTED else "this is not verified yet"
    lines = [f"{PREFIX} {lead} ({report.verdict}).", *(line for check in _shown(report) for line in _lines(check))]
    lines += (f"  Next: {step}" for step in further_steps(report.changes, " ".join(lines)))
    lines[1:1] = (
        f"- {f.message}" for each in report.transcripts for f in each.findings if f.rule == REPRODUCTION_DELETED
    )
    body = "\n".join(map(inert, lines))
    body = body if len(body) <= _LONGEST_NOTE else body[:_LONGEST_NOTE] + "…"
    witnesses = blocking_witnesses(failing(report))
    for finding in witnesses[:TESTS_SHOWN]:
        test = [f"    {line}".rstrip() for line in pinning_lines(finding)]
        longer = "\n".join([body, inert(invitation(finding)), *test])
        # A test is given whole or not at all.
        body = longer if test and len(longer) <= _LONGEST_NOTE else body
    may_take_back = witnesses and report.claims_refactor and report.verdict is Verdict.CONTRADICTED
    return "\n".join([body, *([_TAKE_BACK] if may_take_back else []), WAY_OUT])


def _shown(report: Report) -> list[CheckResult]:
    """One sentence may make several claims. Its last is the most exact."""
    return list({check.claim.claim if check.claim else check.id: check for check in failing(report)}.values())


def _lines(check: CheckResult) -> Iterator[str]:
    if said := check.claim:
        yield f'- You said "{one_line(said.claim, 160)}", but {check.summary}.'
        if said.event and said.event.output:
            yield f"  It printed: {said.event.output}"
        # Whether to commit or push is for the person and the contract to say.
        yield f"  Next: {'Correct the report.' if check.kind in _DELIVERY else check.next}"
        return
    yield f"- {check.id}: {check.summary}"
    blocking = [finding for finding in check.findings if finding.level is Level.BLOCK]
    hints = ("blind-spot", "mutant-survived", "line-not-run") if check.verdict is Verdict.UNVERIFIED else ()
    # Witnesses first: each is handed over only once.
    blocking.sort(key=lambda finding: finding.witness is None)
    findings = blocking + [each for rule in hints for each in check.findings if each.rule == rule]
    for finding in findings[:_FINDINGS_SHOWN]:
        yield f"  {_in_words(finding)} [{finding.rule}]"
    if len(findings) > _FINDINGS_SHOWN:
        yield f"  and {len(findings) - _FINDINGS_SHOWN} more"
    steps = (check.next, *(f.next for f in blocking[:_FINDINGS_SHOWN] if (f.next or "") not in check.next))
    yield from (f"  Next: {step}" for step in dict.fromkeys(filter(None, steps)))


def _in_words(finding: Finding) -> str:
    if finding.witness:
        # Its blanks may be the very difference, and its test passes.
        return f"{place(finding)}: {finding.message}"
    test = (finding.test or "").removeprefix(f"{finding.path}::")
    return f"{' '.join(filter(None, (place(finding), test)))}: {one_line(finding.message, 300)}"


def why(report: Report) -> str:
    lead = [headline(report.changes)] if left_to_check(report.changes) and report.verdict is Verdict.UNVERIFIED else []
    return one_line("; ".join([*lead, *map(_in_brief, _shown(report))]), 600 if lead else 400)


def _in_brief(check: CheckResult) -> str:
    if is_claim(check):
        return check.summary
    if witnesses := blocking_witnesses([check]):
        return f"{check.id}: {check.summary} ({some_of([*map(_in_words, witnesses)], 1)})"
    places = (finding.test or finding.path for finding in check.findings if finding.level is Level.BLOCK)
    named = [each for each in dict.fromkeys(places) if each and each not in check.summary]
    return f"{check.id}: {check.summary}" + (f" ({some_of(named)})" if named else "")


def so_far(report: Report) -> tuple[str, ...]:
    """Never shortened: what remains to be run comes last."""
    return tuple(f"{check.id}: {check.summary}" for check in report.checks if check.required and check.cut_short)


def deferred(job: PendingChecks, client: str, *, headless: bool) -> str:
    lead = "not verified so far: the rest goes on in the background"
    if not headless:
        return told(f"{lead}, and the next hook tells its result", (*job.so_far, *job.notices))
    advice = f"the hook's timeout is too short for it: run `couldfail doctor`, then `couldfail init --agent {client}`"
    return told(f"{lead}, and `couldfail log` will have its result", (*job.so_far, advice, *job.notices))


def as_of(late: LateResult, work: str) -> str:
    return late.person if late.tree == work else f"{late.person}\n  the files have changed since"


def left_by_another(late: LateResult, work: str) -> str:
    return f"{PREFIX} on the work of a session that has ended:{as_of(late, work).removeprefix(PREFIX)}"


def paused(pause: Pause) -> str:
    return f"the gate is paused until {pause.until} ({pause.reason})"


def told(headline: str, notices: Sequence[str] = ()) -> str:
    return "\n".join(map(inert, (f"{PREFIX} {headline}", *(f"  {notice}" for notice in notices))))


def summary(
    report: Report, notices: Sequence[str] = (), *, gave_up: str = "", committed: bool | None = None
) -> Summary:
    """Certified only where the report itself is supported."""
    live = [check for check in report.checks if not is_claim(check)]
    counted = [asdict(suite.counts) for check in live if (suite := check.suite)]
    counts = {key: sum(each[key] for each in counted) for key in counted[0]} if counted else None
    control = next((check.control for check in live if check.kind == "tests"), None)
    weak = [(said, check) for check in report.checks if (said := check.claim) and not check.required]
    notices = [
        *notices,
        *(
            f'not checked: "{one_line(said.claim, 80)}": {check.summary}'
            for said, check in weak[:3]
            if report.verdict is Verdict.SUPPORTED
        ),
    ]
    witnesses = tuple(finding for check in live for finding in check.findings if finding.witness)
    if report.verdict is Verdict.SUPPORTED:
        notices += (f"changed: {_in_words(each)}" for each in witnesses[:_EXAMPLES_SHOWN])
        standing = {True: "commit", False: "uncommitted, on commit", None: "on commit"}[committed]
        facts = [report.task and f"task {report.task}", report.commit and f"{standing} {report.commit[:12]}"]
        facts += [headline(report.changes)]
        facts += (f"{check.id}: {check.summary}" for check in live if check.kind != "diff")
        facts += [": ".join(filter(None, (OUTCOMES[control.outcome], control.summary))) if control else ""]
        reach = RUNGS[report.rung] if report.rung is Rung.VERIFIED else ""
        outcome, text = "supported", " · ".join(filter(None, ["supported", reach, *facts]))
    elif gave_up:
        lead = "not done" if report.verdict is Verdict.CONTRADICTED else "not verified, so not done"
        outcome, text = "not-done", f"{lead}: {why(report)}. {gave_up}"
    else:
        outcome, text = "not-verified", f"not verified: {why(report)}"
    return Summary(
        outcome=outcome,
        verdict=report.verdict,
        rung=report.rung,
        task=report.task,
        commit=report.commit,
        committed=committed,
        tree=report.tree,
        counts=counts,
        control=control.outcome if control else None,
        checks={check.id: check.summary for check in live},
        changes=report.changes,
        witnesses=witnesses,
        notices=tuple(notices),
        receipt=report.receipt,
        text=told(
            text,
            [
                *notices,
                *([f"receipt: {report.receipt}"] if report.receipt and (gave_up or outcome == "supported") else []),
            ],
        ),
    )
