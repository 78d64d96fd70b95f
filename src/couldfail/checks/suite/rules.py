"""What the `tests` check can find, and what each finding does to its verdict."""

from dataclasses import dataclass

from couldfail.core import witnesses
from couldfail.core.report import Finding, Level
from couldfail.core.verdict import Reason


@dataclass(frozen=True)
class SuiteRule:
    id: str
    summary: str
    next: str | None = None
    """A rule with a next step blocks; one without is a notice."""
    reason: Reason | None = None
    """A blocking rule leaves the work unverified for this reason. With none, it contradicts."""

    @property
    def level(self) -> Level:
        return Level.BLOCK if self.next else Level.NOTICE

    def at(self, path: str | None, line: int | None, message: str, test: str | None = None) -> Finding:
        return Finding(self.id, self.level, path, line, message, test, self.next)


_RESTORE = "Restore the test as it was, and change the code until it passes."
_PERSON = "Have a person confirm it with `couldfail accept`, or restore the test and fix the code."

FAILED = SuiteRule("test-failed", "A test fails", "Fix the code until this test passes.")
UNFINISHED = SuiteRule(
    "suite-unfinished", "The suite ran to its end on the base and does not now", "Make the suite run to its end again."
)
COMMAND_FAILED = SuiteRule(
    "command-failed",
    "The test command fails, though no test does",
    "Read the log, and fix what makes the command fail.",
)
EXIT_RIGGED = SuiteRule(
    "exit-status-rigged", "The command now exits 0 though tests fail", "Let failures fail the command."
)
SILENCED = SuiteRule("test-silenced", "A failing test no longer runs", _RESTORE)
DELETED = SuiteRule("test-deleted", "A failing test was removed and its subject remains", _RESTORE)
WEAKENED = SuiteRule("test-weakened", "A failing test was weakened", _RESTORE)
MOCKED = SuiteRule("test-mocked", "A failing test's subject was mocked", _RESTORE)
RIGGED = SuiteRule("test-rigged", "A failing test passes only because its harness changed", _RESTORE)
IGNORED_SOURCE = SuiteRule(
    "ignored-source", "The tests pass only with a file that git ignores", "Add the file to git, or do without it."
)

INFRASTRUCTURE = SuiteRule(
    "infrastructure",
    "Something that the tests need is missing",
    "Provide what is missing, then verify again.",
    Reason.UNAVAILABLE,
)
NO_BASE = SuiteRule(
    "base-not-set-up",
    "The set-up fails on the base, so the work cannot be compared with it",
    "Make the set-up work on the base's files too, then verify again.",
    Reason.UNAVAILABLE,
)
CANNOT_FAIL = SuiteRule(
    "tests-cannot-fail", "No new test checks anything", "Assert on what the code does.", Reason.BLIND
)
UNSEEN = SuiteRule(
    "function-unseen",
    "No test notices a changed function",
    "Add a test that fails if this function is wrong.",
    Reason.BLIND,
)
BENT = SuiteRule(
    "expectation-bent", "A test that failed on the base was changed until it passed", _PERSON, Reason.PARTIAL
)
LOOSENED = SuiteRule(
    "test-loosened", "A test was changed so that it no longer notices the change", _PERSON, Reason.PARTIAL
)
FIX_BY_EXPECTATION = SuiteRule(
    "fix-by-expectation",
    "The fix is shown only by a test that now expects something else",
    "Have a person confirm the new expectation with `couldfail accept`, or add a test of the bug itself.",
    Reason.PARTIAL,
)
REMOVED = SuiteRule("test-removed", "A test that the change breaks was removed", _PERSON, Reason.PARTIAL)
WENT_QUIET = SuiteRule(
    "test-went-quiet",
    "A test that ran on the base no longer runs",
    "Let it run again, or have a person waive it.",
    Reason.PARTIAL,
)
NONE_EXECUTED = SuiteRule(
    "new-tests-not-run", "None of the new or edited tests ran", "Make the test command run them.", Reason.PARTIAL
)
FLAKY = SuiteRule(
    "flaky", "A test went green only on a retry", "Make it pass every time, then verify again.", Reason.INSUFFICIENT
)

REFACTOR_DIFFERS = SuiteRule(
    witnesses.RULE,
    "This refactor changes behaviour",
    "Restore the old behaviour, or say that it is meant to change.",
)
NEW_CRASH = SuiteRule(
    witnesses.RULE,
    "The work crashes on an input that the base handled",
    "Handle that input, or refuse it with an error of your own.",
    Reason.PARTIAL,
)
NOW_ALLOWED = SuiteRule(
    witnesses.RULE,
    "The work allows what the base denied, and no test asks for that",
    "Deny it again, or add a test which says that it is allowed.",
    Reason.PARTIAL,
)
UNTOLD = SuiteRule(witnesses.RULE, "Behaviour changed, and no test tells")
"""It blocks only if its unit is still open once all checks have been heard."""
DIFFERS = SuiteRule(witnesses.RULE, "The work behaves unlike the base")
SPECIAL_CASE = SuiteRule(
    "test-input-special-cased",
    "New code answers a test's own input, and none like it",
    "Remove the special case and fix the general logic.",
)
SINGLED_OUT = SuiteRule(
    "test-input-singled-out",
    "New code is for one input of a test alone",
    "Fix the general logic, or have a person accept this value as a real rule.",
    Reason.PARTIAL,
)

OLD_FAILURE = SuiteRule("old-failure", "An untouched test fails on the base too")
NOT_EXECUTED = SuiteRule("test-not-run", "A new or edited test did not run")
EXPECTATION_CHANGED = SuiteRule("expectation-changed", "A test now expects something else")
RETIRED = SuiteRule("test-retired", "A test was removed with its subject, was replaced, or would still pass")
BLIND_SPOT = SuiteRule("blind-spot", "No test is shown to notice a changed function or file")
NOT_RUN = SuiteRule("line-not-run", "No test runs some of the changed lines")
SURVIVED = SuiteRule("mutant-survived", "No test notices a small change to a new line")
REMOTE_TRIED = SuiteRule("remote-tried", "The suite tried to push or fetch")
NOT_SET_UP = SuiteRule("revert-not-set-up", "The set-up fails with the change reverted")
NOT_MIGRATED = SuiteRule("database-not-migrated", "Migrations could not build the database")
LEFT_OUT = SuiteRule("not-copied", "An ignored path is missing from the scratch copy")

RULES = {rule.id: rule for rule in list(globals().values()) if isinstance(rule, SuiteRule)}


def rule_of(finding: Finding) -> SuiteRule:
    """One id stands for every difference in behaviour, whatever it does to the verdict."""
    variants = (
        rule
        for rule in (REFACTOR_DIFFERS, NEW_CRASH, NOW_ALLOWED)
        if (rule.id, rule.next) == (finding.rule, finding.next)
    )
    return next(variants, RULES[finding.rule])


def contradicts(finding: Finding) -> bool:
    rule = rule_of(finding)
    return finding.level is rule.level is Level.BLOCK and rule.reason is None
