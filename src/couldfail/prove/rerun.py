"""`receipt rerun`: the same checks on the same trees, with nothing from the cache."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.proofs import AnyProof, Counts, Watch
from couldfail.core.report import Evaluation, Finding, Level, Report, amended, conclude
from couldfail.core.text import plural
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Verdict
from couldfail.ledger.receipts import Conditions
from couldfail.ledger.store import Ledger
from couldfail.prove.job import prove
from couldfail.prove.rerun_changes import ReportDifference, changes
from couldfail.prove.rerun_consent import Supplied, condition_lines, with_supplied
from couldfail.verification.inputs import VerifyInputs
from couldfail.verification.job import verify
from couldfail.verification.overrides import contract_digest
from couldfail.verification.request import Request
from couldfail.workspace.base import Base
from couldfail.workspace.git import Repository
from couldfail.workspace.project import project_at
from couldfail.workspace.snapshot import snapshot

_LONGEST_UNASKED = 600


class Original(Struct, frozen=True):
    """An intact receipt."""

    file: Path
    report: Report
    conditions: Conditions
    trusted: bool


class RerunPlan(Struct, frozen=True):
    run: Callable[[Progress], Report]
    unconfirmed: tuple[str, ...] = ()
    """What the caller has to see and confirm before `run`."""
    other_question: ReportDifference | None = None
    """Another contract or a shorter watch. Such a rerun settles no dispute."""


class Rerun(Struct, frozen=True):
    report: Report
    """The new report, with a check `rerun` that compares the two."""
    changes: list[ReportDifference]
    same_question: bool


def plan_proof(original: Original, folder: Path, supplied: Supplied) -> RerunPlan:
    recorded, report = original.conditions.proof or {}, original.report
    if isinstance(_decoded(recorded), Counts):
        raise UsageError("these counts were reported, not observed, so nothing can be rerun: use `prove fix --run`")
    fields, typed = with_supplied(recorded, supplied)
    proof, project = _decoded(fields), project_at(folder)
    if proof.dir and (proof.dir.startswith("/") or ".." in proof.dir.split("/")):
        raise UsageError(f"the receipt names the folder {proof.dir!r}, which is outside the repository")
    if not original.trusted or original.conditions.project != project.name:
        proof = replace(proof, incident=None)
    if report.tree:
        repository = Repository(folder)
        here = snapshot(repository).tree == report.tree and proof.ref is None
        ref = None if here else _name_for(repository, _judged(repository, report), proof.ref)
        broken = report.base and _name_for(repository, _whole(repository, report.base, "broken build"), proof.broken)
        proof = replace(proof, ref=ref, broken=broken or proof.broken)
    shorter = None
    if isinstance(proof, Watch):
        covered = _covered(proof, report)
        if supplied.period is None and proof.period is None and covered > _LONGEST_UNASKED:
            raise UsageError(f"that watch had no end, and lasted {covered:.0f} s: say how long to watch, with --for")
        period = covered if supplied.period is None else supplied.period
        proof, recorded = replace(proof, period=period), {**recorded, "period": period}
        shorter = ReportDifference("period", covered, period) if period < covered else None
    elif supplied.period is not None:
        raise UsageError("--for goes only with the receipt of a watch")
    # A stranger also chose the builds, the reporter's variables and the files to read, which no typed command shows.
    unconfirmed = () if typed and original.trusted else tuple(condition_lines(recorded))
    return RerunPlan(lambda progress: prove(proof, folder, progress), unconfirmed, shorter)


class _Watched(msgspec.Struct, frozen=True):
    healthy_polls: int = 0
    healthy_from: datetime | None = None
    healthy_until: datetime | None = None
    interrupted: bool = False


def _covered(watch: Watch, report: Report) -> float:
    """The period that was asked for. Of a watch without end, how long it lasted, its last poll included."""
    if watch.period is not None:
        return watch.period
    seen = report.checks[0].evidence_as(_Watched) if report.checks else _Watched()
    if not (seen.healthy_polls and seen.healthy_from and seen.healthy_until):
        return 0
    return (seen.healthy_until - seen.healthy_from).total_seconds() + (0 if seen.interrupted else watch.every)


def plan_verify(original: Original, folder: Path, contract: Path | None) -> RerunPlan:
    """The receipt's `contract_text` is never run. It is only compared, by its digest."""
    report, conditions, repository = original.report, original.conditions, Repository(folder)
    if report.tree is None or report.base is None:
        raise UsageError(f"the receipt {original.file} records no check that can be run again")
    present = snapshot(repository).tree
    work, base = _judged(repository, report), _whole(repository, report.base, "base")
    request = Request(
        folder=folder,
        base=base,
        anchor=Base(base, repository.line("rev-parse", f"{base}^{{tree}}"), report.base_source or "the receipt's"),
        work=work,
        task=report.task,
        intent=report.given_intent,
        claims_refactor=report.claims_refactor,
        contract=contract,
        partial=next((each["reason"] for each in conditions.overrides if each["kind"] == "partial"), None),
        fresh=True,
    )
    with Ledger(repository.state, repository.project) as ledger:
        text = VerifyInputs(request, repository, ledger).chosen.text
    was, now = conditions.contract_digest, None if text is None else contract_digest(text.encode())
    if was != now and contract is None and conditions.contract_source == "flag":
        raise UsageError(
            "the receipt was made with --contract, and commands never come from a receipt: name that file again"
        )
    # A stranger's receipt could name any commit that was ever fetched, and so have its code or its contract run.
    ours = original.trusted or (
        report.tree == present and not repository.attempt("merge-base", "--is-ancestor", base, "HEAD").code
    )
    unconfirmed = () if ours else (f"the tests of {work}", f"under the contract of {contract or base}")
    other = None if was == now else ReportDifference("contract", was and was[:12], now and now[:12])
    return RerunPlan(lambda progress: verify(request, progress), unconfirmed, other)


def rerun(original: Original, plan: RerunPlan, progress: Progress) -> Rerun:
    before, after = original.report, plan.run(progress)
    # Claims were judged against a transcript, which a receipt does not hold.
    claims = [check for check in before.checks if check.kind == "transcript" or check.claim]
    repeated = replace(before, checks=tuple(check for check in before.checks if check not in claims))
    found = [*([plan.other_question] if plan.other_question else []), *changes(repeated, after)]
    doubted = [check.id for check in claims if check.required and check.verdict is not Verdict.SUPPORTED]
    findings = tuple(Finding("changed", Level.NOTICE, None, None, str(change)) for change in found)
    evidence = {"of": str(original.file), "changes": msgspec.to_builtins(found), "not_repeated": [c.id for c in claims]}
    observation = _compared(before, after, found, doubted)
    evaluation = Evaluation(
        observation, Control(Outcome.DIRECT), findings=findings, evidence=evidence, repeatable=False
    )
    check = conclude("rerun", "receipt", evaluation, required=bool(doubted))
    report = amended(after, (*after.checks, check))
    return Rerun(report, found, same_question=not (plan.other_question or doubted))


def _compared(before: Report, after: Report, found: Sequence[ReportDifference], doubted: Sequence[str]) -> Observation:
    changed = f"{plural(len(found), 'figure')} changed" if found else "no number changed"
    if doubted:
        summary = f"the receipt also doubts {plural(len(doubted), 'claim')} of a report, which it does not hold"
        return Observation(None, summary, gaps=(Gap(Reason.PARTIAL, summary, "Run `couldfail verify --transcript`."),))
    if before.verdict is after.verdict:
        return Observation(True, f"the same verdict as the receipt's, and {changed}")
    summary = f"the receipt says {before.verdict} and the rerun {after.verdict}: {changed}"
    advice = "Find out what differs between the two runs before you rely on either."
    if Verdict.UNVERIFIED in (before.verdict, after.verdict):
        return Observation(None, summary, gaps=(Gap(Reason.INSUFFICIENT, summary, advice),))
    return Observation(False, summary, advice)


def _decoded(fields: Mapping[str, Any]) -> AnyProof:
    try:
        proof: AnyProof = msgspec.convert(fields, AnyProof)
    except msgspec.ValidationError as error:
        raise UsageError(f"this release cannot read the receipt's proof ({error}): upgrade couldfail") from error
    if unknown := sorted(name for name in fields.keys() - {"form", *proof.__struct_fields__} if fields[name]):
        raise UsageError(f"the receipt's proof has {unknown[0]!r}, which this release does not know: upgrade couldfail")
    return proof


def _judged(repository: Repository, report: Report) -> str:
    """The commit, unless the work had uncommitted changes."""
    tree = _whole(repository, str(report.tree), "judged tree")
    return report.commit if report.commit and repository.resolve(f"{report.commit}^{{tree}}") == tree else tree


def _whole(repository: Repository, name: str, role: str) -> str:
    tree = repository.resolve(f"{name}^{{tree}}") if re.fullmatch(r"[0-9a-f]{40,64}", name) else None
    if tree is None or repository.attempt("rev-list", "--objects", "--quiet", tree).code:
        raise UnavailableError(
            f"the receipt's {role}, {name[:12]}, is not in this repository: fetch it or restore that work; "
            "uncommitted work is kept only until `couldfail gc` removes it"
        )
    return name


def _name_for(repository: Repository, target: str, name: str | None) -> str:
    """The name that was used, if it has not moved since."""
    named = name and repository.resolve(name)
    return name if name and named and repository.resolve(f"{named}^{{}}") == target else target
