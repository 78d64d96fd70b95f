"""Tells the tests that failed for what the sandbox refused from those that failed by themselves."""

from collections.abc import Callable, Collection, Sequence

from couldfail.core.cases import Case
from couldfail.engine.suite_run import SuiteRun
from couldfail.sandbox.refusals import Refusal, first_new, named_by

_TRIED_ALONE = 3


def refused_tests(
    run: SuiteRun,
    harmless: Collection[str],
    alone: Callable[[Sequence[Case]], SuiteRun],
    on_work: Callable[[Sequence[Case]], object],
) -> dict[str, Refusal]:
    """By id. `alone` repeats the run on some tests. `on_work` tries them on the work, and may add to `harmless`.

    Code can swallow a refusal and then fail an assertion, so a failure that names none is not yet clear of them.
    """
    failing = [*run.red, *run.results.unfinished[:1]]
    refused = {case.id: named for case in failing if (named := named_by(_words_of(case), run.refusals))}
    doubtful = [case for case in failing if case.id not in refused]
    if doubtful and first_new(run.refusals, harmless):
        on_work(doubtful)
    if not doubtful or not (refusal := first_new(run.refusals, harmless)):
        return refused
    if len(doubtful) < len(run.cases) and not first_new(alone(doubtful).refusals, harmless):
        return refused
    sample = doubtful[:_TRIED_ALONE] if len(doubtful) > 1 else []
    own = {case.id: first_new(alone([case]).refusals, harmless) for case in sample}
    return refused | {case.id: blamed for case in doubtful if (blamed := own.get(case.id, refusal))}


def _words_of(case: Case) -> str:
    return f"{case.message}\n{case.detail}"
