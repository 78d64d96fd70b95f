"""The report as GitHub's workflow commands, which become annotations on a pull request."""

from couldfail.cli.render.text import label, shown, title
from couldfail.core.finding_words import test_name
from couldfail.core.plain_words import RUNGS
from couldfail.core.report import Level, Report
from couldfail.core.text import inert
from couldfail.core.verdict import Verdict


def as_annotations(report: Report) -> str:
    lines = []
    for check in report.checks:
        level = "error" if check.required else "warning"
        if check.verdict is not Verdict.SUPPORTED:
            lines.append(_command(level, f"{check.summary}. {check.next}", title=f"{title(check)}: {label(check)}"))
        for finding in (finding for finding in shown(check.findings)[0] if finding.path):
            message = ": ".join(filter(None, (test_name(finding), finding.message)))
            where = {"title": finding.rule, "file": finding.path, "line": finding.line}
            lines.append(_command(level if finding.level is Level.BLOCK else "notice", message, **where))
    level = "notice" if report.verdict is Verdict.SUPPORTED else "error"
    return "\n".join([*lines, _command(level, f"{report.verdict}: {RUNGS[report.rung]}", title="couldfail")])


def _command(level: str, message: str, **properties: object) -> str:
    listed = (
        f"{key}={_data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{level} {','.join(listed)}::{_data(message)}"


def _data(text: str) -> str:
    """One line, in which the runner finds no command of the old `##[name]` form either."""
    return inert(text).replace("%", "%25").replace("##[", "## [")
