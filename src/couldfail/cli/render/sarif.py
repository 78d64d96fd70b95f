"""The report's findings as SARIF 2.1.0, for code-scanning views."""

from typing import Any
from urllib.parse import quote

import msgspec

import couldfail
from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.lint_rules import RULES as LINT_RULES
from couldfail.checks.suite.rules import RULES as SUITE_RULES
from couldfail.core.contract import FILE_NAME
from couldfail.core.report import Finding, Level, Report
from couldfail.core.verdict import Reason, Verdict

MAX_RESULTS = 25_000
"""Code scanning refuses a file with more."""


def as_sarif(report: Report) -> dict[str, Any]:
    found = [finding for check in report.checks for finding in check.findings]
    # Code scanning ignores `suppressions`, and would open an alert for a waived finding.
    findings = [finding for finding in found if not finding.waived]
    if left_off := max(0, len(findings) - MAX_RESULTS):
        findings = sorted(findings, key=lambda finding: finding.level is not Level.BLOCK)[:MAX_RESULTS]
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
    if left_off:
        notifications.append({"level": "warning", "message": {"text": f"{left_off} more findings are in the JSON."}})
    waived = [_result(finding) for finding in found if finding.waived]
    ran = not any(check.reason is Reason.UNAVAILABLE for check in report.checks)
    run = {
        "tool": {"driver": {"name": "couldfail", "version": couldfail.__version__, "rules": rules}},
        "invocations": [{"executionSuccessful": ran, "toolExecutionNotifications": notifications}],
        "results": list(map(_result, findings)),
        "properties": {"verdict": report.verdict, "rung": report.rung, "waived": waived},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    test = None if finding.witness else finding.test
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "level": "error" if finding.level is Level.BLOCK else "note",
        "message": {"text": _literal(": ".join(filter(None, (test, finding.message))))},
    }
    # Code scanning refuses a whole file for one result with no place.
    file, region = {"uri": quote(finding.path or FILE_NAME)}, {"startLine": finding.line or 1}
    result["locations"] = [{"physicalLocation": {"artifactLocation": file, "region": region}}]
    if finding.witness:
        result["properties"] = {"witness": msgspec.to_builtins(finding.witness)}
    if finding.rank is not None:
        result["rank"] = finding.rank
    if finding.waived:
        kind = "inSource" if finding.waived_inline else "external"
        result["suppressions"] = [{"kind": kind, "justification": finding.waived}]
    return result


def _literal(text: str) -> str:
    """In a SARIF message, square brackets make links and braces make placeholders."""
    return text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})
