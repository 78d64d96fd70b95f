"""The report as Markdown, for a job summary."""

import re
from collections.abc import Iterator, Sequence

from couldfail.cli.render import audited
from couldfail.cli.render.text import control_text, footer, label, next_steps, pinned, shown, title
from couldfail.cli.render.units import findings_beside, listed, where
from couldfail.core.finding_words import place, test_name
from couldfail.core.plain_words import EVIDENCE, OUTCOMES
from couldfail.core.report import CheckResult, Level, Report
from couldfail.core.text import inert
from couldfail.core.units import Unit, headline
from couldfail.core.witnesses import blocking_witnesses, invitation

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "&#64;", "#": "&#35;"}


def escaped(text: str) -> str:
    """No link, image, tag, mention or table cell can come from a test's own words."""
    text = re.sub(r"[\\`*_\[\]|~$!]|:(?=//)|(?<=www)\.", r"\\\g<0>", inert(text))
    return re.sub(r"[<>&@#]", lambda found: _ENTITIES[found[0]], text)


def _unit_lines(units: Sequence[Unit]) -> list[str]:
    some, hidden = listed(units)
    rows = [f"| {' | '.join(map(escaped, (where(unit), EVIDENCE[unit.evidence], unit.why)))} |" for unit in some]
    rows += [f"| and {hidden} more | | |"] if hidden else []
    lead = f"**{escaped(headline(units).replace('`', ''))}**"
    return [lead, "", "| Change | Evidence | Why |", "|---|---|---|", *rows, ""] if units else []


def _fenced(lines: Sequence[str]) -> list[str]:
    """No line of judged code can close the fence."""
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    return [fence, *lines, fence, ""]


def _witness_lines(check: CheckResult) -> Iterator[str]:
    for finding, test in pinned(check):
        # In a fence, since Markdown would fold the blanks of a value.
        yield from _fenced([inert(f"{place(finding)}  {finding.message}")])
        yield from [escaped(invitation(finding)), "", *_fenced(test)] if test else ()


def as_markdown(report: Report) -> str:
    if len(report.transcripts) > 1:
        table = [audited.HEADINGS, ("---",) * len(audited.HEADINGS), *audited.rows(report.transcripts)]
        rows = (f"| {' | '.join(map(escaped, row))} |" for row in table)
        return "\n".join([f"## couldfail: {report.verdict}", "", *rows, "", audited.totals(report.transcripts)])
    units = report.changes_to_show
    lines = [
        f"## couldfail: {report.verdict}",
        "",
        *(line for check in report.checks for line in _witness_lines(check)),
        *_unit_lines(units),
        "| Check | Verdict | Summary | Control |",
        "|---|---|---|---|",
    ]
    for check in report.checks:
        cells = (title(check), label(check), check.summary, control_text(check) or OUTCOMES[check.control.outcome])
        lines.append(f"| {' | '.join(map(escaped, cells))} |")
    lines += (f"| {escaped(entry.id)} | not run | {escaped(entry.why)} | |" for entry in report.not_run)
    for check in report.checks:
        findings, hidden = shown(findings_beside(units, check))
        said = (("Said", check.claim.claim if check.claim else None), ("Evidence", audited.deciding_event(check)))
        items = [f"- **{lead}:** {escaped(text)}" for lead, text in said if text]
        above = blocking_witnesses([check])
        for finding in (finding for finding in findings if finding not in above):
            at = " ".join(filter(None, (place(finding), test_name(finding))))
            kind = (
                f"waived: {finding.waived}"
                if finding.waived
                else "blocks"
                if finding.level is Level.BLOCK
                else "notice"
            )
            text = ": ".join(filter(None, (at, finding.message)))
            items.append(f"- **{escaped(finding.rule)}** ({escaped(kind)}) {escaped(text)}")
        items += [f"- and {hidden} more"] if hidden else []
        items += (f"- **Next:** {escaped(step)}" for step in next_steps(check, units))
        lines += ["", f"### {escaped(check.id)}", "", *items] if items else []
    notes = [note for each in report.transcripts for note in audited.notes_on(each, alone=not report.checks)]
    lines += ["", *(f"- {escaped(note)}" for note in notes)] if notes else []
    return "\n".join([*lines, "", " · ".join(f"{name}: {escaped(value)}" for name, value in footer(report))])
