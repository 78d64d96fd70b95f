"""A batch's summary for a terminal. What is wrong comes before any count."""

from collections.abc import Iterator

from couldfail.core.secrets import mask
from couldfail.core.text import inert, plural, some_of
from couldfail.pipeline.gates.drills import DrillResult
from couldfail.pipeline.gates.findings import Weight
from couldfail.pipeline.gates.health import Gate, Health
from couldfail.pipeline.stages.resume import alarm_lines, shown

_MARKS = {Weight.BLOCK: "✗", Weight.QUESTION: "?", Weight.NOTICE: "-"}
_COLUMNS = ("gate", "triggered", "errored", "passed", "rejected", "time to decide", "drill")
_DRILLS = {
    DrillResult.CAUGHT: "rejects bad input",
    DrillResult.MISSED: "lets bad input through",
    DrillResult.REJECTS_ALL: "rejects good input too",
    DrillResult.NOT_RUN: "showed nothing",
}


def as_text(health: Health) -> str:
    return "\n".join(inert(mask(line)) for line in _lines(health))


def _lines(health: Health) -> Iterator[str]:
    yield from alarm_lines(health.alarms)
    for finding in health.findings:
        yield f"{_MARKS[finding.level]} {finding.gate or 'batch'}: {finding.message}"
        yield from [f"    {finding.next}"] if finding.next else ()
    yield from (f"- {notice}" for notice in health.notices)
    yield from ("",) if health.alarms or health.findings or health.notices else ("No findings.", "")
    rows = [_COLUMNS, *map(_cells, health.gates)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers, drill in rows:
        yield "  ".join((name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), drill))
    yield ""
    counted = f"{health.verified} of {plural(health.deliverables, 'deliverable')} verified"
    yield f"{health.verdict.upper()}: {counted}, from {plural(health.runs, 'run')}."
    groups: dict[str, list[str]] = {}
    for task in (task for task in health.tasks if not task.verified):
        why = f"not verified ({', '.join(task.why)})" if task.delivered else "not delivered yet"
        groups.setdefault(why, []).append(shown(task.task) if task.task else "the work")
    yield from (f"  {some_of(names)}: {why}" for why, names in groups.items())


def _cells(gate: Gate) -> tuple[str, ...]:
    counts = map(str, (gate.triggered, gate.errored, gate.passed, gate.rejected))
    drill = _DRILLS[gate.drill] if gate.drill else "-"
    return gate.name, *counts, "-" if gate.median_seconds is None else f"{gate.median_seconds:g} s", drill
