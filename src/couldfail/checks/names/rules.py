"""What the search for broken names can find."""

from couldfail.checks.diff.rule import Rule
from couldfail.core.report import Level
from couldfail.core.verdict import Reason

BROKEN_NAME = Rule(
    "broken-name",
    Level.BLOCK,
    "An import, a name or a call cannot work",
    "Use a name that exists, or bring the code that uses it up to date.",
)
BROKEN_SYNTAX = Rule("broken-syntax", Level.BLOCK, "A file does not parse", "Repair its syntax.")
LIKELY_BROKEN = Rule(
    "likely-broken",
    Level.BLOCK,
    "An import, a name, a call or a file's syntax looks broken",
    "Repair it. If it does work, a person can waive likely-broken for this path.",
    Reason.PARTIAL,
)
MAYBE_BROKEN = Rule("maybe-broken", Level.NOTICE, "A name could not be resolved here", "Check that it exists.")
UNCHECKED = Rule(
    "names-unchecked",
    Level.BLOCK,
    "The search for broken names could not be made",
    "Repair that, then verify again.",
    Reason.UNAVAILABLE,
)
OUT_OF_TIME = Rule(
    "names-unfinished",
    Level.BLOCK,
    "The budget ran out before the search for broken names ended",
    "Give it more time.",
    Reason.INSUFFICIENT,
)
PARTLY_CHECKED = Rule(
    "names-partly-checked", Level.NOTICE, "Part of the search for broken names was left out", "Run a type checker."
)

RULES = (BROKEN_NAME, BROKEN_SYNTAX, LIKELY_BROKEN, MAYBE_BROKEN, UNCHECKED, OUT_OF_TIME, PARTLY_CHECKED)
