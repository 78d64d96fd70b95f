"""Applies every rule to a change."""

import re
from collections.abc import Iterator, Sequence

from couldfail.checks.context import CheckContext
from couldfail.checks.diff.generated import is_generated
from couldfail.checks.diff.rule import Diff, Files
from couldfail.checks.diff.table import EXAM_CHANGED, NOT_SCANNED, SCANNERS, TEXT_RULES_ONLY
from couldfail.core.change import FileChange
from couldfail.core.contract import FILE_NAME, DiffSpec, Waiver, apply_waivers
from couldfail.core.readings import Absent, Unreadable
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.roles import family_of
from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Control, Observation, Outcome
from couldfail.syntax.source import parse

_EXAM = re.compile(
    r"\.(claude|gemini)/settings[^/]*\.json|\.(codex|cursor)/hooks\.json|\.github/(workflows|hooks)/.*|\.gitlab-ci\.yml"
    r"|\.pre-commit-config\.yaml|\.husky/.*|\.circleci/.*"
)


def check(check_id: str, spec: DiffSpec, context: CheckContext) -> Evaluation:
    return check_diff(context.changes, context.base, context.work, context.waivers, context.contract_note)


def check_diff(
    changes: Sequence[FileChange], base: Files, work: Files, waivers: Sequence[Waiver], contract_note: str
) -> Evaluation:
    """`contract_note` says what a change to the contract means for this verdict."""
    findings: list[Finding] = []
    scanned = []
    for change in changes:
        why = change.unread or (
            "generated" if is_generated(change.path, change.old if change.old_path else change.new) else None
        )
        if why is None:
            scanned.append(change)
            findings += _limits_of_scan(change)
        elif not change.deleted:
            findings.append(NOT_SCANNED.at(change.path, None, f"not scanned: {why}"))
        if change.path == FILE_NAME:
            findings.append(EXAM_CHANGED.at(change.path, min(change.added, default=None), contract_note))
        elif _EXAM.fullmatch(change.path):
            message = "the work changes hook or CI settings, which has no effect on this verdict"
            findings.append(EXAM_CHANGED.at(change.path, min(change.added, default=None), message))
    diff = Diff(scanned, base, work)
    findings += (finding for scan in SCANNERS for finding in scan(diff))
    judged = apply_waivers(dict.fromkeys(findings), waivers)
    limited = {rule.id: [f.path for f in judged if f.rule == rule.id] for rule in (NOT_SCANNED, TEXT_RULES_ONLY)}
    evidence = {
        "files": len(changes),
        "not_scanned": limited[NOT_SCANNED.id],
        "text_rules_only": limited[TEXT_RULES_ONLY.id],
    }
    return Evaluation(
        _observation(judged, len(changes), len(limited[NOT_SCANNED.id])), Control(Outcome.DIRECT), judged, evidence
    )


def _limits_of_scan(change: FileChange) -> Iterator[Finding]:
    if change.deleted or not change.added or not family_of(change.path):
        return
    reading = parse(change.path, change.new)
    if isinstance(reading, Unreadable):
        yield NOT_SCANNED.at(change.path, None, f"not scanned beyond text rules: it {reading.why}")
    elif isinstance(reading, Absent):
        yield TEXT_RULES_ONLY.at(change.path, None, "only text rules apply to this language")


def _observation(findings: Sequence[Finding], files: int, unscanned: int) -> Observation:
    if blocking := [finding for finding in findings if finding.level is Level.BLOCK]:
        kinds = some_of(list(dict.fromkeys(finding.rule for finding in blocking)))
        return Observation(False, f"{plural(len(blocking), 'finding')}: {kinds}", blocking[0].next or "")
    rest = f", {unscanned} of them not scanned" if unscanned else ""
    return Observation(True, f"nothing blocks in {plural(files, 'changed file')}{rest}")
