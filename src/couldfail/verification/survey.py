"""Runs every suite once, as `verify` would, so that `init` and `doctor` can say what will be checked."""

from collections import Counter
from collections.abc import Iterator, Sequence

from couldfail.checks.context import CheckContext
from couldfail.checks.crashes import gap_for
from couldfail.checks.project.check import listing
from couldfail.checks.suite.broken_run import NAME_A_COMMAND, is_broken
from couldfail.checks.suite.browser import remedy_for
from couldfail.checks.suite.suite import Suite
from couldfail.core.agent_files import AGENT_FOLDERS
from couldfail.core.cases import count
from couldfail.core.contract import Contract, SuiteSpec
from couldfail.core.diagnostics import Diagnostic, fault, note, unknown
from couldfail.core.errors import UnavailableError
from couldfail.core.globs import is_within
from couldfail.core.progress import Progress
from couldfail.core.roles import Role, family_of, role_of
from couldfail.core.text import one_line, plural, some_of
from couldfail.core.verdict import Gap, Reason
from couldfail.databases.summary import describe_database
from couldfail.engine.copy_faults import lacking_in_copy
from couldfail.engine.suite_executor import SuiteExecutor
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun
from couldfail.engine.suite_runner import SuiteRunner
from couldfail.ledger.store import Ledger
from couldfail.runners.families import FAMILIES
from couldfail.runners.infrastructure import missing_for, missing_in
from couldfail.sandbox.refusals import ALLOW_IT, named_by
from couldfail.verification.browser_plan import plan_with_browsers
from couldfail.verification.plan import Plan
from couldfail.verification.request import ChosenContract
from couldfail.verification.suite_time import keep_suite_seconds
from couldfail.workspace.environment import Environment
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline, OutOfBudgetError
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.trees import Tree

_PROVIDE_IT = "Install or start it, and run this again."


def survey(repository: Repository, contract: Contract, budget: float | None, progress: Progress) -> list[Diagnostic]:
    work = snapshot(repository)
    tree, specs = Tree(repository, work.content), [s for s in contract.checks.values() if isinstance(s, SuiteSpec)]
    with Ledger(repository.state, repository.project) as ledger:
        context = CheckContext(
            repository=repository,
            commit=repository.head,
            tree=work.tree,
            base=tree,
            work=tree,
            environment=Environment(repository, work.ignored, specs),
            deadline=Deadline(budget),
            progress=progress,
            store_log=ledger.store_log,
        )
        plan = plan_with_browsers(ChosenContract(contract, "flag"), context, None)
        seconds: list[float] = []
        tried = [each for suite in plan.suites for each in _tried(suite, context, contract.stop_budget, seconds)]
    if seconds and not any(each.rule == "not-finished" for each in tried):
        keep_suite_seconds(repository, sum(seconds))
    return [*tried, *_others(plan, tree), *untested(plan.suites, tree.paths)]


def _tried(suite: Suite, context: CheckContext, stop_budget: float, seconds: list[float]) -> Iterator[Diagnostic]:
    """`seconds` gets the time of a run that came to its end."""
    where = f" in {suite.spec.dir}" if suite.spec.dir else ""
    if suite.browser and (why := suite.browser.why_not):
        say = note if suite.is_optional else fault
        yield say("not-checked", f"{suite.id}{where} will not run: {why}", remedy_for(why, suite.id))
        return
    if suite.is_optional:
        message = f"{suite.id}: `{suite.command}`{where} runs for changes that a page shows, and was not tried now"
        yield Diagnostic("ok", "check", message)
        return
    if suite.command is None:
        message = f"no test runner was detected{where or ' in this repository'}, so no work can be verified"
        yield fault("no-runner", message, NAME_A_COMMAND)
        return
    lead = f"{suite.id}: `{suite.command}`{where}"
    if database := describe_database(context.work, suite.spec):
        yield Diagnostic("ok", "database", f"{suite.id}: {database}")
    try:
        with context.scratch(suite.id, suite.spec) as scratch:
            context.provide_packages(scratch, suite.family)
            executor = SuiteExecutor(SuiteRunner(scratch, suite.spec, browser=suite.use))
            if unmet := executor.runner.unmet_needs(context.work):
                yield fault("cannot-run", f"{lead} needs {', '.join(unmet)}", _PROVIDE_IT)
                return
            run = executor.run(SuiteJob("running the suite once", context.work, suite.command, as_user=True))
            failures = "\n".join([*(f"{case.message}\n{case.detail}" for case in run.red[:20]), run.tail])
            copy_fault = lacking_in_copy(failures, context.repository.root, scratch.root, suite.spec.dir)
    except OutOfBudgetError:
        yield unknown("not-finished", f"{lead} did not end within --budget", "Give it more time.")
    except (UnavailableError, OSError) as error:
        gap = gap_for(error, context.store_log)
        yield fault("cannot-run", f"{lead} cannot run: {gap.summary}", gap.next)
    else:
        seconds += [] if is_broken(run) else [run.seconds]
        yield from about_run(lead, run, stop_budget, copy_fault)


def about_run(lead: str, run: SuiteRun, stop_budget: float, copy_fault: Gap | None) -> Iterator[Diagnostic]:
    counts, cause = count(run.cases), _cause(run, copy_fault)
    if is_broken(run) or not counts.passed:
        problem = run.results.incomplete or (f"no test passes ({counts})" if run.cases else "it finds no tests")
        problem = (
            f"it exits with code {run.exit_code}, though no test fails" if run.complete and counts.passed else problem
        )
        message = "; ".join(filter(None, [f"{lead} cannot verify anything: {problem}", cause.summary]))
        yield fault("cannot-run", message, f"{cause.next} Its log: {run.log}")
        return
    yield Diagnostic("ok", "suite", f"{lead}: {counts} in {run.seconds:.1f} s")
    if run.red:
        message = f"{plural(len(run.red), 'test')} failed, such as {one_line(run.red[0].id, 120)}; {cause.summary}"
        advice = f"While tests fail, less work can be verified. {cause.next} Its log: {run.log}"
        yield Diagnostic("fault" if copy_fault else "note", "failing-tests", message, advice)
    if run.seconds > stop_budget:
        message = f"that is longer than a stop's {stop_budget:g} s, so a stop runs the affected tests first"
        yield note("slow-suite", message, "The rest goes on in the background. `stop_budget` sets the time.")


def _cause(run: SuiteRun, copy_fault: Gap | None) -> Gap:
    if refusal := next(iter(run.refused.values()), None) or named_by(run.tail, run.refusals):
        return Gap(Reason.UNAVAILABLE, f"the cause is couldfail's sandbox: it needs {refusal.what}", ALLOW_IT)
    if copy_fault:
        return copy_fault
    if missing := next(filter(None, map(missing_for, run.red)), None) or missing_in(run.tail):
        return Gap(Reason.UNAVAILABLE, f"it needs {missing.what}", _PROVIDE_IT)
    said = run.red[0].message if run.red else "".join(run.tail.strip().split("\n")[-1:]) if run.exit_code else ""
    advice = "See whether the same command works in your checkout." if run.exit_code else NAME_A_COMMAND
    return Gap(Reason.UNAVAILABLE, one_line(said, 200), advice)


def _others(plan: Plan, tree: Tree) -> Iterator[Diagnostic]:
    own = [each for spec in plan.project.values() for each in listing(tree, spec)]
    for folder in dict.fromkeys(check.dir for check, why in own if not why):
        commands = ", ".join(f"`{check.command}`" for check, why in own if check.dir == folder and not why)
        message = f"project: where a change concerns it{folder and f', in {folder}'}: {commands}"
        yield Diagnostic("ok", "check", message)
    yield from (note("not-checked", f"project/{check.id} will not run: {why}") for check, why in own if why)
    for name, spec in plan.of_state.items():
        yield Diagnostic("ok", "check", f"{name}: a `{spec.kind}` check, which was not tried now")
    for each in plan.not_run:
        yield note("not-checked", f"{each.id} will not run: {each.why}")


def untested(suites: Sequence[Suite], paths: Sequence[str]) -> Iterator[Diagnostic]:
    """Source that lies outside every suite's folder and language."""
    running = [suite for suite in suites if suite.command]
    folders: dict[str, Counter[str]] = {}
    for path in paths if running else ():
        family = family_of(path) or ""
        is_a_clients = path.partition("/")[0] in AGENT_FOLDERS
        is_covered = any(s.family in (None, family) and is_within(path, s.spec.dir) for s in running)
        if family in FAMILIES and not is_covered and role_of(path) is Role.SOURCE and not is_a_clients:
            folders.setdefault(family, Counter())["/".join(path.split("/")[:-1][:2]) or "the root"] += 1
    for family, counted in folders.items():
        places = some_of([folder for folder, _ in counted.most_common()])
        message = f"no suite is known to run {plural(counted.total(), f'{family} file')}, in {places}"
        yield note("not-checked", message, "A change there is unverified, unless some test notices it.")
