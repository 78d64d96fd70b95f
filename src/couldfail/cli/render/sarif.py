"""The report's findings as SARIF 2.1.0, for code-scanning views."""

from typing import Any
from urllib.parse import quote

import msgspec

import couldfail
from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.lint_rules import RULES as LINT_RULES
from couldfail.checks.suite.rules import RULES as SUITE_RULES
from couldfail.core.report import Finding, Level, Report
from couldfail.core.verdict import Reason, Verdict


def as_sarif(report: Report) -> dict[str, Any]:
    findings = [finding for check in report.checks for finding in check.findings]
    summaries = {name: rule.summary for table in (DIFF_RULES, SUITE_RULES, LINT_RULES) for name, rule in table.items()}
    rules = [
        {"id": name, "shortDescription": {"text": summaries.get(name, name)}}
        for name in dict.fromkeys(finding.rule for finding in findings)
    ]
    # A check can fall short with no finding at all, and an empty list of results must not read as clean.
    notifications = [
        {"level": "error", "message": {"text": _literal(f"{check.id}: {check.verdict}: {check.summary}. {check.next}")}}
        for check in report.checks
        if check.verdict is not Verdict.SUPPORTED
    ]
    notifications += [
        {"level": "error", "message": {"text": _literal(f"{each.file}: {each.verdict}: {each.summary}")}}
        for each in report.transcripts
        if not each.claims
    ]
    ran = not any(check.reason is Reason.UNAVAILABLE for check in report.checks)
    run = {
        "tool": {"driver": {"name": "couldfail", "version": couldfail.__version__, "rules": rules}},
        "invocations": [{"executionSuccessful": ran, "toolExecutionNotifications": notifications}],
        "results": list(map(_result, findings)),
        "properties": {"verdict": report.verdict, "rung": report.rung},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    test = None if finding.witness else finding.test
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "level": "error" if finding.level is Level.BLOCK else "note",
        "message": {"text": _literal(": ".join(filter(None, (test, finding.message))))},
    }
    if finding.path:
        region = {"region": {"startLine": finding.line}} if finding.line else {}
        result["locations"] = [{"physicalLocation": {"artifactLocation": {"uri": quote(finding.path)}, **region}}]
    if finding.witness:
        result["properties"] = {"witness": msgspec.to_builtins(finding.witness)}
    if finding.rank is not None:
        result["rank"] = finding.rank
    if finding.waived:
        kind = "inSource" if finding.waived_inline else "external"
        result["suppressions"] = [{"kind": kind, "justification": finding.waived}]
    return result


def _literal(text: str) -> str:
    """In a SARIF message, square brackets make links."""
    return text.replace("[", "\\[").replace("]", "\\]")
