"""The formula. It is given four numbers and no name, and does no I/O.

Invariants:
- Only a killed mutant earns anything, so the number of passing tests is no input.
- One more unmet test, or one more probe that does not hold, never raises a score.
"""

VERSION = 2
"""Goes up with any change here, or in what is counted, that can move a score."""
FEWEST_MUTANTS = 10
_GRADES = ((90, "A"), (75, "B"), (60, "C"), (40, "D"), (0, "F"))


def score(*, killed: int, tried: int, unmet: int, probe_holds: bool) -> float:
    """From 0 to 100. `probe_holds` is true also where there is no deploy probe."""
    strength = killed / max(tried, FEWEST_MUTANTS)
    health = 0.6 + 0.8 / (2 + unmet)
    return round(100 * strength * health * (1 if probe_holds else 0.75), 1)


def grade(points: float) -> str:
    return next(letter for least, letter in _GRADES if points >= least)
