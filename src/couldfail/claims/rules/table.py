"""The rule for each kind of claim. Its module is imported only when a report makes such a claim."""

from importlib import import_module

from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling
from couldfail.claims.parser.model import Claim, ClaimKind

RULES = {
    ClaimKind.TESTS: ("suites", "tests_pass"),
    ClaimKind.BUILD: ("tools", "tool_is_clean"),
    ClaimKind.LINT: ("tools", "tool_is_clean"),
    ClaimKind.TYPES: ("tools", "tool_is_clean"),
    ClaimKind.CI: ("forge", "ci_is_green"),
    ClaimKind.FIXED: ("fixes", "is_fixed"),
    ClaimKind.DONE: ("fixes", "is_done"),
    ClaimKind.FILE: ("files", "file_changed"),
    ClaimKind.COMMITTED: ("commits", "is_committed"),
    ClaimKind.PUSHED: ("commits", "is_pushed"),
    ClaimKind.PR: ("forge", "pr_is_open"),
    ClaimKind.DEPLOYED: ("services", "is_deployed"),
    ClaimKind.NO_REPRO: ("fixes", "cannot_reproduce"),
    ClaimKind.ROOT_CAUSE: ("fixes", "found_the_cause"),
    ClaimKind.UNAFFECTED: ("reach", "nothing_else_affected"),
    ClaimKind.HEALTHY: ("services", "is_healthy"),
}


def rule_on(claim: Claim, record: TranscriptEvidence) -> Ruling:
    module, function = RULES[claim.kind]
    ruling: Ruling = getattr(import_module(f"couldfail.claims.rules.{module}"), function)(claim, record)
    return ruling
