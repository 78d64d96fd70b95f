"""A batch's summary: findings first, then each gate, then what the deliverables are worth."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.report import SCHEMA, CheckResult, Evaluation, Finding, Level, conclude, not_made
from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Verdict, overall
from couldfail.ledger.times import utc
from couldfail.pipeline.gates.approvals import OVERRIDE, Approvals, commits_named
from couldfail.pipeline.gates.batch import Passage, Selection, chosen, every_passage
from couldfail.pipeline.gates.drills import Drill, DrillResult, recorded_drill
from couldfail.pipeline.gates.findings import GateFinding, Inspection, Weight
from couldfail.pipeline.gates.roles import gates_of
from couldfail.pipeline.gates.tally import GateCounts, tally_of
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.logs import Alarm
from couldfail.pipeline.stages.readings import Readings
from couldfail.pipeline.stages.records import DRILLED
from couldfail.pipeline.stages.resume import quoted, shown
from couldfail.pipeline.stages.stage_verdict import Meaning
from couldfail.pipeline.stages.state import unmet
from couldfail.workspace.git import Repository


class Gate(Struct, frozen=True, kw_only=True):
    name: str
    stage: str
    verdict: Verdict | None
    """None where no task has got this far, and it was not drilled."""
    triggered: int
    errored: int
    passed: int
    rejected: int
    undecided: int
    """Dispatches that have not answered, or whose word is neither."""
    median_seconds: float | None
    drill: DrillResult | None


class Deliverable(Struct, frozen=True):
    task: str | None
    delivered: bool
    verified: bool
    why: tuple[str, ...]


class Health(Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    verdict: Verdict
    findings: tuple[GateFinding, ...]
    alarms: tuple[Alarm, ...]
    notices: tuple[str, ...]
    gates: tuple[Gate, ...]
    runs: int
    deliverables: int
    verified: int
    tasks: tuple[Deliverable, ...]
    checks: tuple[CheckResult, ...]


def batch_pipeline(readings: Readings) -> Pipeline:
    """The project's, else the newest task's."""
    return readings.project or next(filter(None, readings.pinned.values()), None) or readings.required_pipeline(None)


def health_of(readings: Readings, repository: Repository, selection: Selection) -> Health:
    everyone = every_passage(readings)
    passages = chosen(everyone, selection)
    pipelines = list(dict.fromkeys((*(each.pipeline for each in reversed(passages)), batch_pipeline(readings))))
    # Where a gate's command has changed, it is today's that can be drilled.
    owners = {gate: each for each in (*pipelines, batch_pipeline(readings)) for gate in gates_of(each)}
    drills = {gate: recorded_drill(readings, pipeline, gate, repository.root) for gate, pipeline in owners.items()}
    approvals = Approvals(everyone, commits_named(repository, readings.commits))
    findings, gates, checks = [], [], []
    for name, pipeline in owners.items():
        through, drill = [passage for passage in passages if passage.has(name)], drills[name]
        tally = tally_of(name, through)
        own = list(Inspection(name, pipeline, through, tally, drill, approvals).findings())
        check = conclude(name, "gate", _evaluation(tally, drill, own)) if own or tally.triggered or drill else None
        findings += own
        checks += [check] if check else []
        gates.append(_row(name, pipeline, tally, drill, check))
    findings += (*_errors_elsewhere(passages, owners), *_overrides(readings, passages))
    findings.sort(key=lambda finding: list(Weight).index(finding.level))
    logs = [readings.logs[pipeline].logs for pipeline in pipelines]
    alarms = tuple(dict.fromkeys(alarm for each in logs for alarm in each.alarms))
    tasks = _deliverables(passages, findings, alarms)
    checks += _batch_checks(tasks, alarms, judged=bool(checks))
    return Health(
        verdict=overall(check.verdict for check in checks),
        findings=tuple(findings),
        alarms=alarms,
        notices=tuple(dict.fromkeys(filter(None, (readings.notice, *(n for each in logs for n in each.notices))))),
        gates=tuple(gates),
        runs=sum(tally_of(name, [passage]).triggered for passage in passages for name in passage.by_name),
        deliverables=sum(task.delivered for task in tasks),
        verified=sum(task.verified for task in tasks),
        tasks=tasks,
        checks=tuple(checks),
    )


def _evaluation(tally: GateCounts, drill: Drill | None, findings: Sequence[GateFinding]) -> Evaluation:
    listed = tuple(
        Finding(each.rule, Level.BLOCK if each.level is Weight.BLOCK else Level.NOTICE, None, None, each.message)
        for each in findings
    )
    rejected = tally.counts[Meaning.REJECTED]
    if drill and drill.result in (DrillResult.CAUGHT, DrillResult.MISSED):
        ending = Ending.ASSERTION if drill.result is DrillResult.CAUGHT else Ending.PASSED
        control = decide(Ending.PASSED, Seen(ending, drill.why), controls.DRILL)
    elif rejected or (tally.decided and not tally.by_word):
        why = f"it rejected {rejected}" if rejected else "its checks are also tried on a broken state"
        control = decide(Ending.PASSED, Seen(Ending.ASSERTION, why), controls.RECORD)
    else:
        control = Control(Outcome.NOT_RUN, "nothing shows that it can reject", next="Run `couldfail gates --drill`.")
    if broken := next((each for each in findings if each.level is Weight.BLOCK), None):
        return Evaluation(Observation(False, broken.message, broken.next), control, listed)
    reasons = {"drill-not-run": Reason.UNAVAILABLE, OVERRIDE: Reason.PARTIAL}
    questions = (each for each in findings if each.level is Weight.QUESTION)
    gaps = tuple(Gap(reasons.get(each.rule, Reason.INSUFFICIENT), each.message, each.next) for each in questions)
    summary = f"it decided {tally.decided} of {tally.triggered}"
    return Evaluation(Observation(True, summary, gaps=gaps), control, listed)


def _row(name: str, pipeline: Pipeline, tally: GateCounts, drill: Drill | None, check: CheckResult | None) -> Gate:
    return Gate(
        name=name,
        stage=pipeline.stage_of(name),
        verdict=check.verdict if check else None,
        triggered=tally.triggered,
        errored=tally.counts[Meaning.ERRORED],
        passed=tally.counts[Meaning.PASSED],
        rejected=tally.counts[Meaning.REJECTED],
        undecided=tally.counts[Meaning.RUNNING] + tally.counts[Meaning.UNDECIDED],
        median_seconds=tally.median_seconds(),
        drill=drill.result if drill else None,
    )


def _errors_elsewhere(passages: Sequence[Passage], gates: Mapping[str, Pipeline]) -> Iterator[GateFinding]:
    for stage in dict.fromkeys(name for passage in passages for name in passage.by_name if name not in gates):
        tally = tally_of(stage, passages)
        if errors := tally.counts[Meaning.ERRORED]:
            yield GateFinding("errored", Weight.NOTICE, stage, f"{errors} of {tally.triggered} dispatches errored")


def _overrides(readings: Readings, passages: Sequence[Passage]) -> Iterator[GateFinding]:
    forced = {each.name: each.closing.override for each in passages if each.closing and each.closing.override}
    if forced:
        cases = some_of([f"{name} ({quoted(reason)})" for name, reason in forced.items()], 2)
        yield GateFinding(OVERRIDE, Weight.QUESTION, None, f"closed by override: {cases}", tasks=tuple(forced))
    opened = (readings.tasks[each.task].opened for each in passages if each.task in readings.tasks)
    times = [*opened, *(said.time for passage in passages for said in passage.said)]
    ends = [passage.closing.time if passage.closing else utc() for passage in passages]
    start, end = (utc(min(times)), max(ends)) if times else ("", "")
    for entry in readings.notes:
        if entry.kind != DRILLED and start <= entry.time <= end:
            yield GateFinding(OVERRIDE, Weight.NOTICE, None, f"override at {entry.time}: {quoted(entry.summary)}")


def _deliverables(
    passages: Sequence[Passage], findings: Sequence[GateFinding], alarms: Sequence[Alarm]
) -> tuple[Deliverable, ...]:
    doubts: dict[str, list[str]] = {}
    for finding in (finding for finding in findings if finding.level is not Weight.NOTICE):
        for task in finding.tasks:
            doubts.setdefault(task, []).append(" ".join(filter(None, (finding.gate, finding.rule))))
    tasks = []
    for passage in (passage for passage in passages if passage.task or len(passages) == 1):
        why = doubts.get(passage.name, [])
        gates = gates_of(passage.pipeline)
        judging = [stage for stage in passage.stages.stages if stage.mandatory or stage.name in gates]
        why += [f"{stage.name} {stage.state}" for stage in unmet(judging)]
        why += ["its receipt is contradicted"] if passage.contradicted else []
        why += ["a log is unreadable"] if alarms else []
        why += [] if passage.closing or any(map(passage.passed, gates)) else ["it passed no gate"]
        tasks.append(Deliverable(passage.task, passage.delivered, passage.delivered and not why, tuple(why)))
    return tuple(tasks)


def _batch_checks(tasks: Sequence[Deliverable], alarms: Sequence[Alarm], *, judged: bool) -> Iterator[CheckResult]:
    if alarms:
        yield conclude("logs", "logs", not_made(Gap(Reason.UNAVAILABLE, str(alarms[0]), "Repair the log.")))
    if delivered := [task for task in tasks if task.delivered]:
        doubted = [shown(task.task or "the work") for task in delivered if not task.verified]
        summary = f"{len(delivered) - len(doubted)} of {plural(len(delivered), 'deliverable')} verified"
        gaps = (Gap(Reason.PARTIAL, f"{summary}; not {some_of(doubted)}", ""),) if doubted else ()
        yield conclude(
            "deliverables", "batch", Evaluation(Observation(True, summary, gaps=gaps), Control(Outcome.DIRECT))
        )
    elif not judged:
        yield conclude("deliverables", "batch", not_made(Gap(Reason.INSUFFICIENT, "no task has reached a gate", "")))
