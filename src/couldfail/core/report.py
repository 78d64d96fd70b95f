"""The report that `--json` prints and a receipt signs."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, TypedDict, TypeVar, Unpack

from msgspec import Struct, convert
from msgspec.structs import replace

from couldfail.core.evidence import ClaimEvidence, CutShort, Run, Runs, SuiteEvidence
from couldfail.core.kinds.project import PROJECT
from couldfail.core.units import Unit
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Rung, Verdict, judge, overall, rung

SCHEMA = 1
_Shape = TypeVar("_Shape", bound=Struct)


class Level(StrEnum):
    BLOCK = "block"
    NOTICE = "notice"


class Witness(Struct, frozen=True, omit_defaults=True):
    """An input on which base and work differ."""

    call: str
    base: str
    work: str
    test: str = ""
    """The source of a test that tells them apart. It passes on the base, unless the finding asks to pin the work."""


class Finding(Struct, frozen=True, omit_defaults=True):
    rule: str
    level: Level
    path: str | None
    line: int | None
    message: str
    test: str | None = None
    next: str | None = None
    waived: str | None = None
    """The reason of the waiver that made this a notice."""
    waived_inline: bool = False
    """Whether that waiver is a comment in the source."""
    rank: int | None = None
    """From 0 to 100, where a check orders its findings: the higher, the sooner it deserves a look."""
    witness: Witness | None = None
    on_base: bool = False
    """Its line is one of the base's file, as for a test that was removed."""


class Evaluation(Struct, frozen=True):
    """What a check hands in. It holds no verdict, so a check cannot write one."""

    observation: Observation
    control: Control
    findings: tuple[Finding, ...] = ()
    evidence: dict[str, Any] = {}
    executed: bool = False
    """Whether any of the judged code ran."""
    repeatable: bool = True
    """Whether the same tree, contract and environment would give this again, so that it may be cached."""
    units: tuple[Unit, ...] = ()
    """Of a suite: the parts of the change that it answers for."""


class CheckResult(Struct, frozen=True, kw_only=True):
    id: str
    kind: str
    verdict: Verdict
    reason: Reason | None
    required: bool = True
    summary: str
    next: str
    control: Control
    evidence: dict[str, Any] = {}
    findings: tuple[Finding, ...] = ()
    repeatable: bool = False

    def evidence_as(self, shape: type[_Shape]) -> _Shape:
        return convert(self.evidence, shape)

    @property
    def claim(self) -> ClaimEvidence | None:
        """Where it is a claim of a report, and no live check."""
        return self.evidence_as(ClaimEvidence) if "claim" in self.evidence else None

    @property
    def suite(self) -> SuiteEvidence | None:
        return self.evidence_as(SuiteEvidence) if self.kind == "tests" and "counts" in self.evidence else None

    @property
    def only_permits(self) -> bool:
        """The project's own checks can object to work. That they pass shows nothing of what it does."""
        return self.kind == PROJECT and self.verdict is Verdict.SUPPORTED

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.evidence_as(Runs).runs

    @property
    def cut_short(self) -> bool:
        return self.evidence_as(CutShort).cut_short


class NotRun(Struct, frozen=True):
    """A check that the contract turns off, or that does not concern this change."""

    id: str
    why: str

    @property
    def is_the_projects_own(self) -> bool:
        return self.id.partition("/")[0] == PROJECT


class Audited(Struct, frozen=True, kw_only=True):
    """One transcript, or one plain report. Its claims are among the report's checks."""

    file: str
    format: str | None
    """None where it could not be read."""
    verdict: Verdict
    rung: Rung
    summary: str
    claims: int = 0
    events: int = 0
    tool_results: int = 0
    """Those that did or found something."""
    ended: str | None = None
    admits_unfinished: bool = False
    admission: str | None = None
    skipped: int = 0
    damage: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


class Report(Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    verdict: Verdict
    rung: Rung
    task: str | None = None
    base: str | None = None
    base_source: str | None = None
    """How the base was chosen, in words."""
    commit: str | None = None
    tree: str | None = None
    intent: str | None = None
    claims_refactor: bool = False
    """Whether `intent` is `refactor` only because the agent's own words say so."""
    changes: tuple[Unit, ...] = ()
    checks: tuple[CheckResult, ...]
    not_run: tuple[NotRun, ...] = ()
    transcripts: tuple[Audited, ...] = ()
    cached: bool = False
    receipt: str | None = None

    @property
    def given_intent(self) -> str | None:
        """With `claims_refactor`, this asks the same question again."""
        return None if self.claims_refactor else self.intent

    @property
    def changes_to_show(self) -> tuple[Unit, ...]:
        """None where the tests failed or did not run, as the evidence for each part is then beside the point."""
        suites = [check for check in self.checks if check.kind == "tests" and not check.claim]
        in_vain = [
            check for check in suites if check.verdict is Verdict.CONTRADICTED or check.reason is Reason.UNAVAILABLE
        ]
        return () if suites and in_vain == suites else self.changes


def conclude(check_id: str, kind: str, evaluation: Evaluation, *, required: bool = True) -> CheckResult:
    judgement = judge(evaluation.observation, evaluation.control)
    return CheckResult(
        id=check_id,
        kind=kind,
        verdict=judgement.verdict,
        reason=judgement.reason,
        required=required,
        summary=judgement.summary,
        next=judgement.next,
        control=evaluation.control,
        evidence=evaluation.evidence,
        findings=tuple(sorted(evaluation.findings, key=lambda finding: finding.level is Level.NOTICE)),
        repeatable=evaluation.repeatable,
    )


class About(TypedDict, total=False):
    """What a report is about."""

    task: str | None
    base: str | None
    base_source: str | None
    commit: str | None
    tree: str | None
    intent: str | None
    claims_refactor: bool
    changes: tuple[Unit, ...]
    not_run: tuple[NotRun, ...]
    transcripts: tuple[Audited, ...]
    receipt: str | None


def build_report(
    checks: Iterable[CheckResult],
    *,
    executed: bool = False,
    changed: bool = False,
    accepted: bool = False,
    **about: Unpack[About],
) -> Report:
    """With `amended` and `combined`, the only maker of a report's verdict and rung.

    `executed`: some of the judged code ran. `changed`: there is work to judge. `accepted`: acceptance checks hold.
    """
    checks = tuple(checks)
    verdict = overall(check.verdict for check in checks if check.required and not check.only_permits)
    reached = rung(verdict, executed=executed, changed=changed, acceptance_held=accepted)
    return Report(verdict=verdict, rung=reached, checks=checks, **about)


def amended(report: Report, checks: Iterable[CheckResult], *, executed: bool = True) -> Report:
    """The same report with these checks in place of its own. Its rung can only fall."""
    rebuilt = build_report(
        checks,
        executed=executed and report.rung is not Rung.NONE,
        changed=report.rung in (Rung.SUBSTANTIVE, Rung.VERIFIED),
        accepted=report.rung is Rung.VERIFIED,
    )
    return replace(report, verdict=rebuilt.verdict, rung=rebuilt.rung, checks=rebuilt.checks)


def combined(reports: Sequence[Report]) -> Report:
    """Several audits as one, which is as good as the worst of them."""
    checks = (replace(check, id=f"{n}.{check.id}") for n, report in enumerate(reports, 1) for check in report.checks)
    return Report(
        verdict=overall(report.verdict for report in reports),
        rung=min((report.rung for report in reports), key=list(Rung).index),
        checks=tuple(checks),
        transcripts=tuple(each for report in reports for each in report.transcripts),
    )


def not_made(gap: Gap) -> Evaluation:
    """For a check that observed nothing."""
    return Evaluation(Observation(None, gap.summary, gaps=(gap,)), Control(Outcome.NOT_RUN), repeatable=False)


def unavailable(why: str) -> Report:
    """For when not even a first check could be made."""
    check = conclude("couldfail", "internal", not_made(Gap(Reason.UNAVAILABLE, why, "Repair that, then try again.")))
    return build_report([check])
