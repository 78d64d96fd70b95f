"""The table of the `diff` check's rules."""

from couldfail.checks.diff import (
    always_equal,
    harness,
    ignored_arguments,
    leftovers,
    mocks,
    runner_detection,
    silenced_tests,
    special_cases,
    unwired,
    vacuous_tests,
)
from couldfail.checks.diff.rule import Rule, Scanner
from couldfail.checks.names import rules as name_rules
from couldfail.checks.packages import undeclared
from couldfail.checks.project import rules as project_rules
from couldfail.core.report import Level

NOT_SCANNED = Rule("not-scanned", Level.NOTICE, "A changed file could not be scanned", "Read it yourself.")
TEXT_RULES_ONLY = Rule("text-rules-only", Level.NOTICE, "A file's language has text rules only", "Read it yourself.")
EXAM_CHANGED = Rule(
    "exam-changed", Level.NOTICE, "The work changes the contract, hook settings or CI", "Review that change by itself."
)

_MODULES = (
    always_equal,
    harness,
    vacuous_tests,
    mocks,
    runner_detection,
    leftovers,
    silenced_tests,
    special_cases,
    unwired,
    ignored_arguments,
    undeclared,
)

SCANNERS: tuple[Scanner, ...] = tuple(module.scan for module in _MODULES)
RULES = {
    rule.id: rule
    for rule in (NOT_SCANNED, TEXT_RULES_ONLY, EXAM_CHANGED, *(rule for module in _MODULES for rule in module.RULES))
}
RULES |= {rule.id: rule for rule in (*name_rules.RULES, *project_rules.RULES)}
