"""Whether a check could have failed. `decide` is the only code that can say `caught`.

Invariants:
- Only a check that passed on the sound state, and failed on the broken one, is caught.
- A run that did not start, that the sandbox refused, or whose failure may be chance, decides nothing.
- Which other failures count is a row of the table below, and nothing else.
"""

from enum import StrEnum

from msgspec import Struct

from couldfail.core.verdict import Control, Outcome


class Ending(StrEnum):
    """How a check ended on one state."""

    PASSED = "passed"
    ASSERTION = "assertion"
    """It looked at the code's behaviour, and objected."""
    CRASH = "crash"
    MISSING_NAME = "missing name"
    """It shows only that a name, a file or an option is not there."""
    MISSING_PROGRAM = "missing program"
    """The check's own program or script is not there."""
    HANG = "hang"
    NOT_STARTED = "not started"
    REFUSED = "refused by the sandbox"
    UNSTEADY = "unsteady"
    """It failed too seldom to tell from chance."""


class Seen(Struct, frozen=True):
    """What a broken state showed, in the words for the report."""

    ending: Ending
    summary: str = ""
    next: str = ""
    """What to do if it is no catch."""


class Policy(Struct, frozen=True):
    method: str
    """As reports name it."""
    crash: Outcome
    missing_name: Outcome
    missing_program: Outcome
    hang: Outcome


_CAUGHT, _MISSED, _NOT_RUN = Outcome.CAUGHT, Outcome.MISSED, Outcome.NOT_RUN

# fmt: off
#                         method          crash     name      program   hang
# Old code may well crash or hang: that can be the bug. But lacking a new name is no bug.
REVERT          = Policy("revert",       _CAUGHT,  _MISSED,  _MISSED,  _CAUGHT)
REPRODUCTION    = Policy("broken",       _CAUGHT,  _MISSED,  _MISSED,  _CAUGHT)
FIX_ON_BASE     = Policy("base",         _CAUGHT,  _MISSED,  _MISSED,  _CAUGHT)
# A feature's check rightly fails on a base that lacks the feature's names.
FEATURE_ON_BASE = Policy("base",         _CAUGHT,  _CAUGHT,  _MISSED,  _CAUGHT)
# Any test that merely runs a mutant can crash on it.
MUTANT          = Policy("mutation",     _MISSED,  _MISSED,  _MISSED,  _MISSED)
# A comparison of base and work has weighed its own crashes.
REPLAY          = Policy("replay",       _MISSED,  _MISSED,  _MISSED,  _MISSED)
# A check that hangs under its fault never fires.
FAULT           = Policy("fault",        _CAUGHT,  _CAUGHT,  _MISSED,  _MISSED)
DRILL           = Policy("drill",        _CAUGHT,  _CAUGHT,  _NOT_RUN, _MISSED)
# couldfail chose these broken states, so one that stops the check says nothing against it.
CORRUPTION      = Policy("corruption",   _CAUGHT,  _CAUGHT,  _NOT_RUN, _NOT_RUN)
MADE_UP_PATH    = Policy("made-up path", _NOT_RUN, _NOT_RUN, _NOT_RUN, _NOT_RUN)
# A search has to find something.
KNOWN_MATCH     = Policy("control",      _NOT_RUN, _NOT_RUN, _NOT_RUN, _NOT_RUN)
MATCH_ON_BASE   = Policy("base",         _MISSED,  _MISSED,  _MISSED,  _MISSED)
# Failures that couldfail did not bring about: counted by the user, or read from a transcript, a log or an eval.
COUNTS          = Policy("counts",       _CAUGHT,  _MISSED,  _NOT_RUN, _NOT_RUN)
RECORD          = Policy("",             _CAUGHT,  _MISSED,  _NOT_RUN, _NOT_RUN)
# fmt: on


def catches(ending: Ending, policy: Policy) -> bool:
    return _outcome(ending, policy) is _CAUGHT


def decide(sound: Ending, broken: Seen, policy: Policy) -> Control:
    """`sound` is how the same check ended on the work, under the same confinement."""
    outcome = _outcome(broken.ending, policy)
    if outcome is _CAUGHT and sound is not Ending.PASSED:
        outcome = _NOT_RUN
    return Control(outcome, broken.summary, policy.method, "" if outcome is _CAUGHT else broken.next)


def _outcome(ending: Ending, policy: Policy) -> Outcome:
    return {
        Ending.PASSED: _MISSED,
        Ending.ASSERTION: _CAUGHT,
        Ending.CRASH: policy.crash,
        Ending.MISSING_NAME: policy.missing_name,
        Ending.MISSING_PROGRAM: policy.missing_program,
        Ending.HANG: policy.hang,
    }.get(ending, _NOT_RUN)
