"""Has the workers of Django's `--parallel` say which test they are in, and hand back failures of any kind."""

from __future__ import annotations

from typing import Any

from . import reach
from .events import describe


def _portable(raised: Any) -> Any:
    """Django ends the run at a failure that it cannot pickle, which without tblib is every one."""
    failure = describe(raised[1], raised[2])
    kind = AssertionError if issubclass(raised[0], AssertionError) else Exception
    error = kind(f"{failure['message']}\n{failure['detail']}")
    vars(error)["couldfail_failure"] = failure
    return kind, error, None


def make_runner(kind: Any, identify: Any, **options: Any) -> Any:
    runner = kind(**options)
    plain = runner.resultclass

    def start(result: Any, test: Any) -> None:
        reach.REACH.begin("::".join(identify(test)))
        plain.startTest(result, test)

    def stop(result: Any, test: Any) -> None:
        plain.stopTest(result, test)
        reach.REACH.begin("")

    methods = {
        "startTest": start,
        "stopTest": stop,
        "addError": lambda result, test, raised: plain.addError(result, test, _portable(raised)),
        "addFailure": lambda result, test, raised: plain.addFailure(result, test, _portable(raised)),
        # A subtest holds its parameters, which may not pickle either.
        "addSubTest": lambda result, test, subtest, raised: raised and result.addFailure(test, raised),
        "addExpectedFailure": lambda result, test, raised: plain.addExpectedFailure(result, test, _portable(raised)),
    }
    runner.resultclass = type(plain.__name__, (plain,), methods)
    return runner
