"""Which tests are run several times over, so that couldfail can tell a result from chance without more processes."""

from __future__ import annotations

from . import plan

TIMES = 4
_SECONDS = 2.0
_MOST_TESTS = 8


class Repeats:
    def __init__(self) -> None:
        self._tests, self._spent = 0, 0.0

    def wants(self, failed: bool, seconds: float) -> bool:
        """Only while that is cheap. couldfail asks again for a slow test that matters."""
        if not (plan.PLAN["repeat"] == "all" or (plan.PLAN["repeat"] == "failing" and failed)):
            return False
        if self._tests >= _MOST_TESTS or self._spent + TIMES * seconds > _SECONDS:
            return False
        self._tests += 1
        self._spent += TIMES * seconds
        return True
