"""The inbox's items for claims of "done" that were not supported."""

import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from couldfail.board.views.anchors import anchor_of
from couldfail.board.views.claims import InboxKind, OpenClaim
from couldfail.board.views.history import History
from couldfail.board.views.items import Action, Item, Part
from couldfail.board.views.open_parts import OpenPart, open_parts
from couldfail.board.views.project import Look
from couldfail.board.views.sources import SourceReading
from couldfail.core.finding_words import located
from couldfail.core.report import Report
from couldfail.core.seriousness import by_seriousness, deciding_checks, lead
from couldfail.core.text import one_line, plural
from couldfail.core.units import headline
from couldfail.core.verdict import Reason, Verdict
from couldfail.gate.actions import NOT_VERIFIED
from couldfail.gate.answers import Act
from couldfail.verification.accepting import beyond_a_person
from couldfail.workspace.state import digest

_UNVERIFIED = (Action.ACCEPT, Action.SEND_BACK, Action.DISMISS)
_REFUTED = (Action.SEND_BACK, Action.DISMISS)


def claim_items(look: Look) -> Iterator[tuple[Item, OpenClaim]]:
    """From the entries alone, since there may be thousands."""
    for claim in look.history.claims() if look.history else ():
        entry = claim.entry
        if not _has_moved(look, claim):
            item = Item(
                key=claim.key,
                kind=claim.kind,
                title=entry.data.get("lead") or entry.summary.removeprefix("not done: "),
                task=entry.task,
                branch=entry.branch,
                worktree=entry.worktree,
                agent=claim.agent,
                time=entry.time,
                receipt=claim.receipt,
                incident=claim.incident,
                attempts=claim.attempts,
                actions=_UNVERIFIED if entry.kind == NOT_VERIFIED else _REFUTED,
                entry=claim.last,
            )
            yield item, claim


def report_of(claim: OpenClaim, history: History) -> Report | None:
    seq = history.receipt_index.entry_of(claim.receipt) if claim.receipt else None
    signed = history.receipt_index.read(seq) if seq else None
    return signed[0] if signed else None


def explained(item: Item, claim: OpenClaim, look: Look, history: History) -> Item:
    """With what its receipt says, which is read for one page only."""
    place, worktrees = claim.entry.place, look.worktrees
    gone = place and worktrees and look.take(SourceReading.CHECKOUT, lambda: worktrees.is_gone(place))
    again = f"couldfail verify --task {shlex.quote(item.task)}" if item.task else "couldfail verify"
    item = replace(
        item,
        goal=look.goal_of(item.task),
        gone=bool(gone),
        next=f"Run `{again}` to judge the work as it is now.",
        receipt=item.receipt if history.receipt_index.entry_of(item.receipt or "") else None,
    )
    if report := report_of(claim, history):
        answers = history.answers_to(item.key, item.entry)
        item = _with_report(item, report, {key: each.act for each in answers for key in each.parts})
    return replace(
        item, seen=digest(claim.entry.tree, item.actions, [(part.key, bool(part.witness)) for part in item.parts])[:16]
    )


def _with_report(item: Item, report: Report, answered: dict[str, Act]) -> Item:
    checks, parts = deciding_checks(report), [_shown(part, answered) for part in open_parts(report)]
    findings = [finding for check in checks for finding in by_seriousness(check)]
    is_refuted = report.verdict is Verdict.CONTRADICTED
    said = (check.claim.claim for check in report.checks if check.claim and check.verdict is report.verdict)
    quotes = [f"The agent said “{one_line(words, 160)}”" for words in dict.fromkeys(said)][:1]
    rest = [one_line(f"{check.id}: {check.summary}") for check in checks[1:]]
    first = by_seriousness(checks[0]) if checks and is_refuted else []
    rest += [f"{plural(len(findings) - 1, 'more finding')} in the receipt"] if is_refuted and findings[1:] else []
    step = next((each.next for each in first if each.next), None) or (checks[0].next if checks else "") or item.next
    has_units = any(unit.next for unit in report.changes_to_show) and not is_refuted
    only_units = bool(checks) and checks[0].reason in (Reason.BLIND, Reason.PARTIAL) and checks[0].kind == "tests"
    return replace(
        item,
        title=one_line(headline(report.changes), 400) if has_units else lead(report),
        anchor=anchor_of(first[0]) if first else None,
        detail=" · ".join([*quotes, *([lead(report)] if has_units and not only_units else []), *rest]),
        next=f"The agent was let go. {step}" if item.kind is InboxKind.GAVE_UP else step,
        reason=checks[0].reason if checks else None,
        parts=parts,
        unsettled=[one_line(f"{check.id}: {check.summary}", 400) for check in beyond_a_person(report)],
        actions=_UNVERIFIED if report.verdict is Verdict.UNVERIFIED else _REFUTED,
    )


def _shown(part: OpenPart, answered: dict[str, Act]) -> Part:
    first = part.unit or part.findings[0]
    witness = next((each for each in part.findings if each.witness), None)
    return Part(
        key=part.key,
        label=part.unit.label if part.unit else located(part.findings[0]),
        why=part.unit.why if part.unit else "behaves differently" if witness else part.findings[0].message,
        witness=witness.message if witness else None,
        anchor=anchor_of(witness or first),
        answer=answered.get(part.key),
    )


def _has_moved(look: Look, claim: OpenClaim) -> bool:
    """Its worktree took the work to another branch, where it has a verdict of its own."""
    history, worktrees, place = look.history, look.worktrees, claim.entry.place
    later = history.left_for.get((claim.entry.task, place)) if history and place else None
    if not (history and worktrees and later and later.seq > claim.last):
        return False
    known: dict[int, bool] = look.memo("moved", history.ledger, dict)
    if claim.last not in known:
        moved = look.take(SourceReading.CHECKOUT, lambda: worktrees.was_taken_along(claim.entry, later))
        known |= {} if moved is None else {claim.last: moved}
    return known.get(claim.last, False)
