"""The rule for each kind of claim. Its module is imported only when a report makes such a claim."""

from importlib import import_module

from couldfail.claims.evidence.record import Record
from couldfail.claims.evidence.ruling import Ruling
from couldfail.claims.parser.model import Claim, Kind

RULES = {
    Kind.TESTS: ("suites", "tests_pass"),
    Kind.BUILD: ("tools", "tool_is_clean"),
    Kind.LINT: ("tools", "tool_is_clean"),
    Kind.TYPES: ("tools", "tool_is_clean"),
    Kind.CI: ("forge", "ci_is_green"),
    Kind.FIXED: ("fixes", "is_fixed"),
    Kind.DONE: ("fixes", "is_done"),
    Kind.FILE: ("files", "file_changed"),
    Kind.COMMITTED: ("commits", "is_committed"),
    Kind.PUSHED: ("commits", "is_pushed"),
    Kind.PR: ("forge", "pr_is_open"),
    Kind.DEPLOYED: ("services", "is_deployed"),
    Kind.NO_REPRO: ("fixes", "cannot_reproduce"),
    Kind.ROOT_CAUSE: ("fixes", "found_the_cause"),
    Kind.UNAFFECTED: ("reach", "nothing_else_affected"),
    Kind.HEALTHY: ("services", "is_healthy"),
}


def rule_on(claim: Claim, record: Record) -> Ruling:
    module, function = RULES[claim.kind]
    ruling: Ruling = getattr(import_module(f"couldfail.claims.rules.{module}"), function)(claim, record)
    return ruling
