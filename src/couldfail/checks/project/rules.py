"""What the project's own checks can find."""

from couldfail.checks.diff.rule import Rule
from couldfail.core.report import Level
from couldfail.core.verdict import Reason

TYPE_ERROR = Rule("type-error", Level.BLOCK, "The project's type check has a new error", "Fix the new type errors.")
LINT_ERROR = Rule(
    "lint-error",
    Level.BLOCK,
    "The project's linter or formatter has a new error",
    "Fix what the linter reports, or run the project's formatter.",
)
BUILD_FAILED = Rule("build-failed", Level.BLOCK, "The project's build newly fails", "Repair the build.")
MIGRATION_DRIFT = Rule(
    "migration-drift",
    Level.BLOCK,
    "The migrations no longer lead to the models",
    "Add the missing migration, or repair or merge the ones that are there.",
)
WEAKENED = Rule(
    "check-weakened",
    Level.BLOCK,
    "The work fails a check as the base has it, and changes or removes that check",
    "Pass the check as it was. If it is meant to change, a person can run `couldfail accept`.",
    Reason.PARTIAL,
)
UNFINISHED = Rule(
    "check-unfinished",
    Level.BLOCK,
    "A check gets through on the base, and not on the work",
    "Repair that, or raise `timeout` in [checks.project].",
    Reason.UNAVAILABLE,
)
OLD_ERRORS = Rule("old-errors", Level.NOTICE, "A check fails on the base too", "Repair it in a change of its own.")

RULES = (TYPE_ERROR, LINT_ERROR, BUILD_FAILED, MIGRATION_DRIFT, WEAKENED, UNFINISHED, OLD_ERRORS)
