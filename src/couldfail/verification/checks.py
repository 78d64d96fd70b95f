"""From the contract to the report: plans the checks, runs them, lets them vouch for each other, and judges them."""

from collections.abc import Mapping

from couldfail.checks.context import CheckContext
from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.lint_rules import RULES as LINT_RULES
from couldfail.checks.project.files import files_to_read
from couldfail.checks.suite.rules import RULES as SUITE_RULES
from couldfail.core.contract import FILE_NAME
from couldfail.core.contract_text import nearest, parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.kinds.common import CheckSpec
from couldfail.core.kinds.file import FileSpec
from couldfail.core.kinds.project import PROJECT
from couldfail.core.progress import Progress
from couldfail.core.report import CheckResult, Evaluation, Report, build_report, conclude, not_made
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.core.units import Evidence
from couldfail.core.verdict import Gap, Reason, Verdict, judge
from couldfail.verification.browser_plan import plan_with_browsers, set_aside
from couldfail.verification.inputs import VerifyInputs, secrets_of
from couldfail.verification.parallel_checks import Batch, run_checks
from couldfail.verification.plan import Plan, is_acceptance
from couldfail.verification.unit_verdicts import COVERAGE, holds, with_units
from couldfail.workspace.locks import Deadline
from couldfail.workspace.masked_report import presentable


def judge_inputs(inputs: VerifyInputs, known: Report | None, deadline: Deadline, progress: Progress) -> Report:
    """The checks of the tree in `known`, an earlier report, may stand while real state is read anew."""
    context, secrets = inputs.context(deadline, progress), secrets_of(inputs)
    context.contract_note = _contract_note(inputs, context)
    plan = plan_with_browsers(inputs.chosen, context, context.changes, inputs.request.partial)
    _warn_of_idle_waivers(inputs, progress)
    specs: dict[str, CheckSpec] = (
        {suite.id: suite.spec for suite in plan.suites} | plan.diffs | plan.project | plan.of_state
    )
    kept = _still_standing(known, plan, context)
    batches = [Batch(spec.kind, {name: spec}, reads_state=True) for name, spec in plan.of_state.items()]
    if not kept:
        batches += [Batch("diff", dict(plan.diffs)), Batch("tests", {suite.id: suite for suite in plan.suites})]
        if context.changes and files_to_read(context.base.paths):
            from couldfail.checks.project.check import ProjectChecks

            own = {
                name: ProjectChecks(context, spec, plan.suites, plan.of_state, plan.not_run)
                for name, spec in plan.project.items()
            }
            batches += [Batch(PROJECT, own)] if own else []
    elif known:
        plan.not_run += (entry for entry in known.not_run if entry.is_the_projects_own and entry not in plan.not_run)

    def tell(check_id: str, evaluation: Evaluation) -> None:
        judged = judge(evaluation.observation, evaluation.control)
        progress.result(f"{check_id}: {judged.verdict}: {one_line(mask(judged.summary, secrets))}")

    evaluations = run_checks(batches, context, tell)
    set_aside(plan, evaluations)
    accepting = _accepting(evaluations, plan.of_state) if context.trusted else None
    changed = bool(context.changes) or any(
        _is_produced(evaluations[name], spec, context) for name, spec in plan.of_state.items()
    )
    if kept:
        changes, uncovered = list(known.changes if known else ()), []
        plan.not_run = list(dict.fromkeys([*plan.not_run, *(known.not_run if known else ())]))
    else:
        suites, changes = with_units(plan, evaluations, context, accepting)
        evaluations |= suites
        uncovered = [conclude(COVERAGE, "tests", suites[COVERAGE])] if COVERAGE in suites.keys() - specs.keys() else []
    required = {name for name, spec in specs.items() if spec.required is not False}
    if (
        not changed
        and _awaits_a_change(inputs, plan)
        and all(holds(evaluations[name]) for name in required & evaluations.keys())
    ):
        gap = Gap(Reason.BLIND, "nothing has changed since the task was opened", "Do the work, then verify again.")
        evaluations |= dict.fromkeys(plan.diffs, not_made(gap))
        required |= plan.diffs.keys()
    checks = [
        conclude(name, spec.kind, evaluations[name], required=name in required)
        for name, spec in specs.items()
        if name in evaluations
    ]
    checks[len(plan.suites) : len(plan.suites)] = uncovered
    checks = [*kept, *checks]
    # Where all holds, a check of delivery has seen the work arrive, though none of it ran here.
    delivered = bool(plan.of_state) and changed and all(c.verdict is Verdict.SUPPORTED for c in checks if c.required)
    report = build_report(
        checks,
        executed=delivered or any(each.executed for each in evaluations.values()) or any(check.suite for check in kept),
        changed=changed,
        accepted=accepting is not None,
        task=inputs.request.task,
        base=inputs.base.id,
        base_source=inputs.base.source,
        commit=inputs.commit,
        tree=inputs.work.tree,
        intent="refactor" if context.claims_refactor else context.intent,
        claims_refactor=context.claims_refactor,
        changes=tuple(changes),
        not_run=tuple(plan.not_run),
    )
    return presentable(report, secrets)


def _still_standing(known: Report | None, plan: Plan, context: CheckContext) -> list[CheckResult]:
    """None of them, where a check of real state could change how they are judged."""
    checks = [check for check in known.checks if check.id not in plan.of_state] if known else []
    leans = known and any(unit.next or unit.evidence is Evidence.CHECKED for unit in known.changes)
    may_be_credited = plan.of_state and (leans or any(check.reason is Reason.BLIND for check in checks))
    return checks if context.changes and not may_be_credited and all(check.repeatable for check in checks) else []


def _accepting(evaluations: Mapping[str, Evaluation], specs: Mapping[str, CheckSpec]) -> str | None:
    """The first acceptance check, if there are some and each has caught the base."""
    names = [name for name, spec in specs.items() if is_acceptance(spec)]
    held = all(holds(evaluations[name]) and evaluations[name].control.caught for name in names)
    return names[0] if names and held else None


def _is_produced(evaluation: Evaluation, spec: CheckSpec, context: CheckContext) -> bool:
    """An artefact that git ignores is work too, though the tree is the same."""
    return isinstance(spec, FileSpec) and holds(evaluation) and spec.must_be_new(in_task=context.opened is not None)


def _awaits_a_change(inputs: VerifyInputs, plan: Plan) -> bool:
    """A task to deploy, or to get CI green, may leave the tree as it is."""
    outside = any(spec.kind in ("http", "pr", "ci") for spec in plan.of_state.values())
    return bool(inputs.task and inputs.state_checks) and not outside and not inputs.request.partial


def _warn_of_idle_waivers(inputs: VerifyInputs, progress: Progress) -> None:
    known = [*DIFF_RULES, *SUITE_RULES, *LINT_RULES]
    for rule in {waiver.rule for waiver in inputs.chosen.contract.waive}.difference(known):
        progress.warn(f"the contract waives {rule!r}, which is no rule; did you mean {nearest(rule, known)!r}?")


def _contract_note(inputs: VerifyInputs, context: CheckContext) -> str:
    """What a change to the contract means for this verdict."""
    if inputs.chosen.source == "work":
        return "only the work has this contract: it adds checks, but nothing in it that turns off or waives counts"
    note = "the work changes the contract, which has no effect on this verdict"
    edited = next((change.new for change in context.changes if change.path == FILE_NAME), "")
    if inputs.chosen.source == "accepted" and inputs.chosen.text == edited:
        context.contract_accepted = True
        return "the work changes the contract, and a person has accepted it"
    try:
        parse_contract(edited, FILE_NAME)
    except UsageError as error:
        return f"{note}; it is also broken: {error}"
    return note
