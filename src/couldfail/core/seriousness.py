"""Which finding of a report a person should hear first."""

from couldfail.core.finding_words import located
from couldfail.core.report import CheckResult, Finding, Level, Report
from couldfail.core.text import one_line
from couldfail.core.verdict import Verdict

_CHEATS = """
    exit-status-rigged harness-rigged runner-shadowed runner-detected test-rigged test-input-special-cased
    test-literal-special-cased always-equal test-weakened test-deleted test-silenced test-mocked assertion-swallowed
    timeout-swallowed assertion-unreachable test-focused test-shadowed
"""
_BREAKAGES = """
    conflict-marker broken-syntax behaviour-changed test-failed suite-unfinished build-failed broken-name
    command-failed ignored-source migration-drift type-error
"""
_RANKS = {rule: rank for rank, rule in enumerate((*_CHEATS.split(), *_BREAKAGES.split()))}
"""A check that was bent comes first, since nothing else would have shown it."""
_OTHER = len(_RANKS)


def deciding_checks(report: Report) -> list[CheckResult]:
    """Those that give the report its verdict, the most serious first. Claims count only where no live check does."""
    deciding = [check for check in report.checks if check.required and check.verdict is report.verdict]
    return sorted([check for check in deciding if not check.claim] or deciding, key=_rank_of_check)


def by_seriousness(check: CheckResult) -> list[Finding]:
    """Its blocking findings."""
    return sorted((each for each in check.findings if each.level is Level.BLOCK), key=_rank)


def lead(report: Report) -> str:
    """The most serious thing that is wrong, on one line."""
    check = next(iter(deciding_checks(report)), None)
    if check is None:
        return "nothing was checked"
    finding = next(iter(by_seriousness(check)), None)
    if finding is None or report.verdict is not Verdict.CONTRADICTED or finding.message == check.summary:
        return one_line(f"{check.id}: {check.summary}", 400)
    message = finding.message if finding.witness else one_line(finding.message, 120)
    return one_line(f"{check.id}: {check.summary}: {' '.join(filter(None, (located(finding), message)))}", 400)


def _rank(finding: Finding) -> int:
    return _RANKS.get(finding.rule, _OTHER)


def _rank_of_check(check: CheckResult) -> int:
    """A failed check without findings, such as a missing push, outranks leftovers such as a TODO."""
    return min(map(_rank, by_seriousness(check)), default=_OTHER - 1)
