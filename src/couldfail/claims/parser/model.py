"""A report, reduced to what it asserts."""

from enum import StrEnum
from typing import NamedTuple

BEHAVIOUR = "behaviour"
"""The name in an `unaffected` claim that the whole change keeps behaviour."""


class ClaimKind(StrEnum):
    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPES = "types"
    CI = "ci"
    FIXED = "fixed"
    DONE = "done"
    FILE = "file"
    COMMITTED = "committed"
    PUSHED = "pushed"
    PR = "pr"
    DEPLOYED = "deployed"
    NO_REPRO = "no-repro"
    ROOT_CAUSE = "root-cause"
    UNAFFECTED = "unaffected"
    HEALTHY = "healthy"


class Scope(StrEnum):
    """Which tests are said to pass."""

    ALL = "all"
    """Every one, in so many words: "all tests", "the full suite"."""
    UNSTATED = "unstated"
    """As in "tests pass"."""
    SOME = "some"
    """A named or qualified part: "the new tests", "all auth tests", `pytest tests/test_a.py`."""
    SCRIPT = "script"
    """A reproduction or another script that is no test suite."""
    CHECKS = "checks"
    """As in "all checks pass", which linters and builds may be part of."""


class Action(StrEnum):
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"


class Claim(NamedTuple):
    kind: ClaimKind
    quote: str
    """The sentence, list item or table row, as written."""
    line: int
    """In the report, from 1."""
    scope: Scope | None = None
    passed: int | None = None
    total: int | None = None
    """As in "8/10 pass" and "all 12 pass"."""
    failed: int | None = None
    skipped: int | None = None
    unit: str = ""
    """What the numbers count where that is not tests: `suite`, `file` or `package`."""
    names: tuple[str, ...] = ()
    """What it is about: paths, test names, qualifiers such as `new` or `integration`, a tool, a branch, an address."""
    command: str = ""
    """The command that the report quotes for it."""
    sha: str = ""
    number: int | None = None
    """Of a pull request."""
    action: Action | None = None
    """For `file`, and for `done` where the words say that something was changed."""

    def details(self) -> dict[str, object]:
        """The optional fields that the report fills in."""
        return {
            name: value for name, default in self._field_defaults.items() if (value := getattr(self, name)) != default
        }


class Statement(NamedTuple):
    """Each text is the report's first sentence of that sort, or empty."""

    claims: tuple[Claim, ...] = ()
    unfinished: str = ""
    """Admits that work is left, failed, or was not checked."""
    known_failures: str = ""
    """Says that some tests or checks fail, whoever is to blame."""
    question: str = ""
    """The report ends by asking for something."""
    promise: str = ""
    """Says that the agent will check back or report later."""
    refactor: str = ""
    """Says that the whole change keeps behaviour, and nothing else in the report says otherwise."""
    meant_change: str = ""
    """Says plainly that a change in behaviour is meant."""
    named_code: tuple[Claim, ...] = ()
    """One for each function or the like, where it names several as added or changed."""
    is_foreign: bool = False
    """It is not in English, so the rules could not read it."""
