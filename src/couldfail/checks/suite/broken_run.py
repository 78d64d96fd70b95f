"""Step 2 for a run that did not reach its end, or whose exit code disagrees with its report."""

from couldfail.checks.suite import rules
from couldfail.checks.suite.failing_tests import counterpart, failure_at, is_outside, newly_required
from couldfail.core.report import Finding
from couldfail.core.text import one_line
from couldfail.core.verdict import Gap, Reason
from couldfail.engine.failures import last_words
from couldfail.engine.suite_run import SuiteRun
from couldfail.engine.trial import Trial
from couldfail.runners import playwright
from couldfail.runners.infrastructure import missing_for, missing_in
from couldfail.sandbox.refusals import ALLOW_IT, first_new, named_by

NAME_A_COMMAND = (
    'Name the command in couldfail.toml: [checks.tests] with run = "…", and report = "…" for a runner that is not '
    "built in. `couldfail init` writes a first version."
)


def is_broken(run: SuiteRun) -> bool:
    return not run.complete or (run.exit_code != 0 and not run.red and any(case.executed for case in run.cases))


def judge_broken(trial: Trial) -> list[Finding] | Gap:
    """The work's fault if the base gets through in this same environment."""
    first = trial.first
    problem = first.results.incomplete or f"the command exited with code {first.exit_code}, though no test failed"
    if stuck := first.results.unfinished[:1]:
        problem += f", in {stuck[0].id}"
    if refusal := named_by(first.tail, first.refusals):
        return Gap(Reason.UNAVAILABLE, f"the tests need {refusal.what}: {problem}", ALLOW_IT)
    missing = next(filter(None, map(missing_for, first.red)), None) or missing_in(first.tail)
    if missing and newly_required(trial, missing):
        return Gap(Reason.UNAVAILABLE, f"the tests need {missing.what}", "Install it, then verify again.")
    base = trial.on_base(trial.scope, again=True)
    if refusal := first_new(first.refusals, trial.executor.harmless):
        return Gap(Reason.UNAVAILABLE, f"the tests may need {refusal.what}: {problem}", ALLOW_IT)
    if base and base.setup_failed:
        both = f"{problem}{_clue(first)}; " if not first.setup_failed else "here and "
        summary = f"{both}on the base, {base.results.incomplete}{_clue(base)}"
        return Gap(Reason.UNAVAILABLE, summary, f"{rules.NO_BASE.next} Its log: {base.log}")
    failures = [
        failure_at(rules.FAILED, trial, case, one_line(case.message) or "failed")
        for case in first.red
        if not missing_for(case) and not ((before := counterpart(base, case)) and before.red)
    ]
    near_the_limit = base is not None and first.timed_out and base.seconds > trial.executor.spec.timeout / 2
    if base and not is_broken(base) and any(case.executed for case in base.cases) and not near_the_limit:
        if first.complete and base.exit_code:
            return Gap(Reason.UNAVAILABLE, problem + _clue(first), f"Repair the command. Its log: {first.log}")
        rule = rules.COMMAND_FAILED if first.complete else rules.UNFINISHED
        place = (stuck[0].file, stuck[0].line, stuck[0].id) if stuck else (None, None, None)
        message = f"{problem}{'' if stuck else _clue(first)}; on the base it does not"
        return [*failures, rule.at(place[0], place[1], message, place[2])]
    if failures:
        return failures
    if missing and is_outside(trial, missing, on_base_too=True):
        return Gap(Reason.UNAVAILABLE, f"the tests need {missing.what}: {problem}", str(rules.INFRASTRUCTURE.next))
    if first.timed_out:
        return Gap(Reason.UNAVAILABLE, problem, "Mend the hang, or raise `timeout` in the contract.")
    unreported = not first.results.format and not trial.executor.spec.report and first.exit_code == 0
    repair = NAME_A_COMMAND if unreported else f"Repair the test command or its environment. Its log: {first.log}"
    return Gap(Reason.UNAVAILABLE, problem + _clue(first), repair)


def _clue(run: SuiteRun) -> str:
    if run.results.format == playwright.NAME and not run.complete:
        return ""  # Its probe has said why.
    return last_words(run.tail) if run.exit_code else ""
