"""Applies every rule to a change."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from couldfail.checks.context import CheckContext
from couldfail.checks.diff.generated import is_generated
from couldfail.checks.diff.rule import Diff, Files
from couldfail.checks.diff.table import EXAM_CHANGED, NOT_SCANNED, RULES, SCANNERS, TEXT_RULES_ONLY
from couldfail.checks.names import rules as name_rules
from couldfail.checks.names.search import NameSearch
from couldfail.checks.suite.suite import Suite
from couldfail.core.agent_files import HOOK_FILES
from couldfail.core.change import FileChange
from couldfail.core.contract import FILE_NAME, DiffSpec, Waiver, apply_waivers
from couldfail.core.evidence import CutShort, evidence_of
from couldfail.core.readings import Absent, Unreadable
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.roles import family_of
from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Control, Gap, Observation, Outcome
from couldfail.syntax.source import parse

_EXAM = re.compile(
    rf"{HOOK_FILES}|\.github/(workflows|hooks)/.*|\.gitlab-ci\.yml"
    r"|\.pre-commit-config\.yaml|\.husky/.*|\.circleci/.*"
)
_REASONS = {rule.id: rule.reason for rule in RULES.values() if rule.reason}


def check(check_id: str, spec: DiffSpec, context: CheckContext) -> Evaluation:
    with begun(context, ()) as finish:
        return finish(False)


@contextmanager
def begun(context: CheckContext, suites: Sequence[Suite]) -> Iterator[Callable[[bool], Evaluation]]:
    """Applies the rules. The search for broken names goes on beside whatever the caller does before it finishes.

    What this gives is told whether another check has failed.
    """
    with closing(NameSearch(context, suites)) as names:
        found = _scanned(context.changes, context.base, context.work, context.contract_note)

        def finish(has_failed: bool) -> Evaluation:
            broken = names.findings(is_hurried=has_failed and context.deadline.limited)
            return _evaluation([*found, *broken], len(context.changes), context.waivers)

        yield finish


def check_diff(
    changes: Sequence[FileChange], base: Files, work: Files, waivers: Sequence[Waiver], contract_note: str
) -> Evaluation:
    """The rules that only read. `contract_note` says what a change to the contract means for this verdict."""
    return _evaluation(_scanned(changes, base, work, contract_note), len(changes), waivers)


def _scanned(changes: Sequence[FileChange], base: Files, work: Files, contract_note: str) -> list[Finding]:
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
    return [*findings, *(finding for scan in SCANNERS for finding in scan(diff))]


def _evaluation(findings: Sequence[Finding], files: int, waivers: Sequence[Waiver]) -> Evaluation:
    judged = apply_waivers(dict.fromkeys(findings), waivers)
    limited = {rule.id: [f.path for f in judged if f.rule == rule.id] for rule in (NOT_SCANNED, TEXT_RULES_ONLY)}
    evidence: dict[str, Any] = {
        "files": files,
        "not_scanned": limited[NOT_SCANNED.id],
        "text_rules_only": limited[TEXT_RULES_ONLY.id],
    }
    observation = _observation(judged, files, len(limited[NOT_SCANNED.id]))
    failed = {finding.rule for finding in judged} & {name_rules.UNCHECKED.id, name_rules.OUT_OF_TIME.id}
    if name_rules.OUT_OF_TIME.id in failed and observation.passed:
        evidence |= evidence_of(CutShort(True))
    return Evaluation(observation, Control(Outcome.DIRECT), judged, evidence, repeatable=not failed)


def _limits_of_scan(change: FileChange) -> Iterator[Finding]:
    if change.deleted or not change.added or not family_of(change.path):
        return
    reading = parse(change.path, change.new)
    if isinstance(reading, Unreadable):
        yield NOT_SCANNED.at(change.path, None, f"not scanned beyond text rules: it {reading.why}")
    elif isinstance(reading, Absent):
        yield TEXT_RULES_ONLY.at(change.path, None, "only text rules apply to this language")


def _observation(findings: Sequence[Finding], files: int, unscanned: int) -> Observation:
    held = [finding for finding in findings if finding.level is Level.BLOCK]
    if blocking := [finding for finding in held if finding.rule not in _REASONS]:
        kinds = some_of(list(dict.fromkeys(finding.rule for finding in blocking)))
        return Observation(False, f"{plural(len(blocking), 'finding')}: {kinds}", blocking[0].next or "")
    rest = f", {unscanned} of them not scanned" if unscanned else ""
    gaps = tuple(Gap(_REASONS[each.rule], f"{each.path}: {each.message}", each.next or "") for each in held)
    return Observation(True, f"nothing blocks in {plural(files, 'changed file')}{rest}", gaps=gaps)
