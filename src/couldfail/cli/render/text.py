"""The report for a terminal or a pipe: short enough to act on."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from couldfail.cli.render import audited
from couldfail.cli.render.units import findings_beside, listed, where
from couldfail.core.finding_words import located, place
from couldfail.core.plain_words import EVIDENCE, OUTCOMES, REASONS, RUNGS
from couldfail.core.report import CheckResult, Finding, Level, Report
from couldfail.core.text import inert, one_line
from couldfail.core.units import Unit, further_steps, headline
from couldfail.core.verdict import Outcome, Rung, Verdict
from couldfail.core.witnesses import TESTS_SHOWN, blocking_witnesses, invitation, pinning_lines

_COLOURS = {Verdict.SUPPORTED: "1;32", Verdict.CONTRADICTED: "1;31", Verdict.UNVERIFIED: "1;33"}
_BOLD, _DIM = "1", "2"
_BLOCKING_SHOWN = 10
_NOTICES_SHOWN_PER_RULE = 3


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def label(check: CheckResult, *, plain: bool = True) -> str:
    """The verdict with its reason, which is in everyday words unless a program is to read it."""
    reason = REASONS[check.reason] if plain and check.reason else check.reason
    notes = [note for note in (reason, None if check.required else "not required") if note]
    return f"{check.verdict} ({', '.join(notes)})" if notes else str(check.verdict)


def title(check: CheckResult) -> str:
    return f"{check.id} ({check.kind})" if check.claim else check.id


def control_text(check: CheckResult) -> str | None:
    """Only where it adds to the summary."""
    telling = check.control.outcome in (Outcome.CAUGHT, Outcome.NOT_NEEDED, Outcome.WAIVED)
    return ": ".join(filter(None, (OUTCOMES[check.control.outcome], check.control.summary))) if telling else None


def shown(findings: Sequence[Finding]) -> tuple[list[Finding], int]:
    """Those worth a line, and how many are left for --json."""
    tally: Counter[str] = Counter()
    kept = []
    for finding in findings:
        blocks = finding.level is Level.BLOCK
        tally["" if blocks else finding.rule] += 1
        if tally["" if blocks else finding.rule] <= (_BLOCKING_SHOWN if blocks else _NOTICES_SHOWN_PER_RULE):
            kept.append(finding)
    return kept, len(findings) - len(kept)


def pinned(check: CheckResult) -> Iterator[tuple[Finding, list[str]]]:
    """The blocking witnesses that are worth a line, the first few with the test to paste."""
    for number, finding in enumerate(blocking_witnesses([check])[:_BLOCKING_SHOWN]):
        yield finding, pinning_lines(finding) if number < TESTS_SHOWN else []


def next_steps(check: CheckResult, units: Sequence[Unit] = ()) -> list[str]:
    if check.verdict is Verdict.SUPPORTED:
        return []
    steps = (f.next for f in shown(check.findings)[0] if f.level is Level.BLOCK and (f.next or "") not in check.next)
    return list(
        dict.fromkeys(filter(None, (check.next, *steps, *(further_steps(units, check.next) if check.suite else ()))))
    )


def footer(report: Report) -> list[tuple[str, str]]:
    said = " (as the report says)" if report.claims_refactor else ""
    rows = [("task", report.task), ("intent", report.intent and report.intent + said)]
    rows += [("report", audited.source_of(each)) for each in report.transcripts]
    rows += [("base", report.base and f"{report.base[:12]} ({report.base_source})")]
    # The two rungs in between say no more than the verdict does.
    rows += [("evidence", RUNGS[report.rung] if report.rung in (Rung.NONE, Rung.VERIFIED) else None)]
    rows += [("receipt", report.receipt and report.receipt + (" (from the cache)" if report.cached else ""))]
    return [(name, value) for name, value in rows if value]


def as_text(report: Report, *, colour: bool) -> str:
    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{inert(text)}\x1b[0m" if colour and text else inert(text)

    units = report.changes_to_show

    def unit_lines() -> Iterator[str]:
        yield paint(headline(units), _BOLD)
        some, hidden = listed(units)
        width = max(len(EVIDENCE[unit.evidence]) for unit in some)
        for unit in some:
            evidence = paint(EVIDENCE[unit.evidence].ljust(width), _COLOURS[Verdict.UNVERIFIED] if unit.next else _DIM)
            yield f"  {evidence}  {paint(where(unit), _BOLD if unit.next else '')}: {inert(unit.why)}"
        if hidden:
            yield paint(f"  and {hidden} more; --json lists all", _DIM)
        yield ""

    def witness_lines(check: CheckResult) -> Iterator[str]:
        for finding, test in pinned(check):
            yield f"  {paint(place(finding), _BOLD)}  {inert(finding.message)}"
            if test:
                yield from (
                    "",
                    f"  {inert(invitation(finding))}",
                    "",
                    *(line and f"    {line}" for line in test),
                    "",
                )

    def lines_of(check: CheckResult) -> Iterator[str]:
        yield f"{paint(title(check), _BOLD)}: {paint(label(check), _COLOURS[check.verdict])}: {inert(check.summary)}"
        if said := check.claim:
            yield f"  said: {inert(said.claim)}"
        if event := audited.deciding_event(check):
            yield f"  {inert(event)}"
        if control := control_text(check):
            yield f"  {inert(control)}"
        findings, hidden = shown(findings_beside(units, check))
        above = blocking_witnesses([check])
        for finding in (f for f in findings if f not in above and (f.path or f.message != check.summary)):
            lead = "waived" if finding.waived else "note" if finding.level is Level.NOTICE else ""
            at = located(finding)
            reason = f" (reason: {finding.waived})" if finding.waived else ""
            parts = (paint(lead, _DIM), paint(at, "" if lead else _BOLD), inert(finding.message + reason))
            yield f"  {': '.join(filter(None, parts))} {paint(f'[{finding.rule}]', _DIM)}"
        if hidden:
            yield paint(f"  and {hidden} more; --json lists all", _DIM)
        yield from (f"  {paint('Next:', _BOLD)} {inert(step)}" for step in next_steps(check, units))
        if check.verdict is Verdict.CONTRADICTED and (runs := check.runs):
            yield paint(f"  log: {runs[0].log}", _DIM)

    witnessed = [check for check in report.checks if blocking_witnesses([check])]
    why = next((f": {inert(c.summary)}" for c in witnessed if c.required and c.verdict is report.verdict), "")
    lines = [paint(report.verdict.upper(), _COLOURS[report.verdict]) + why]
    lines += (line for check in witnessed for line in witness_lines(check))
    lines += [""] if lines[-1] else []
    if len(report.transcripts) > 1:
        table = [audited.HEADINGS, *audited.rows(report.transcripts)]
        widths = [max(len(inert(row[column])) for row in table) for column in range(len(table[0]) - 1)]
        for row in table:
            verdict, *cells = (inert(cell).ljust(width) for cell, width in zip(row, widths, strict=False))
            code = _BOLD if row is table[0] else _COLOURS[Verdict(row[0])]
            lines.append("  ".join([paint(verdict, code), *cells, inert(one_line(row[-1], 110))]))
        return "\n".join([*lines, "", audited.totals(report.transcripts)])
    lines += unit_lines() if units else ()
    lines += (line for check in report.checks for line in lines_of(check))
    lines += (inert(note) for each in report.transcripts for note in audited.notes_on(each, alone=not report.checks))
    lines += (paint(f"{entry.id}: not run: {entry.why}", _DIM) for entry in report.not_run)
    lines += ["", *(paint(f"{name}: {value}", _DIM) for name, value in footer(report))]
    return "\n".join(lines)
