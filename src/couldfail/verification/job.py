"""`verify`, from a request to a recorded report. An answer from the cache imports nothing that runs or parses code."""

from collections.abc import Callable

from msgspec.structs import replace

from couldfail.core.progress import Progress
from couldfail.core.readings import Found, Unreadable
from couldfail.core.report import Report
from couldfail.ledger.keys import own_public_keys, signing_key
from couldfail.ledger.store import Ledger
from couldfail.verification.inputs import VerifyInputs
from couldfail.verification.request import Request
from couldfail.verification.stored_tasks import tasks_in
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline
from couldfail.workspace.state import state_home


def verify(
    request: Request,
    progress: Progress,
    join: Callable[[Report, Repository], Report] | None = None,
    deadline: Deadline | None = None,
) -> Report:
    """`join` adds checks that are never cached. The joined report is then the newest in the ledger.

    A caller that has to watch the request's deadline makes it itself.
    """
    deadline = deadline or Deadline(request.budget, request.grace)
    repository = Repository(request.folder)
    with Ledger(repository.state, repository.project) as ledger:
        inputs = VerifyInputs(request, repository, ledger)
        if request.task and inputs.task is None and next(tasks_in(ledger), None):
            progress.warn(f"no task {request.task} was opened, so it is only a label; `couldfail task list` shows them")
        known = None if request.fresh else _cached(inputs, progress)
        # There may be more runs at once than a shared ledger has connections.
        ledger.close()
        inputs.environment.confinements.update(_confinements_in(known) if known else ())
        whole = known is not None and all(check.repeatable for check in known.checks)
        # Also a verdict that is not to be reused is filed under its key, so that no older pass stands in for it.
        live = (
            known if known and whole else inputs.record(_judge(inputs, known, deadline, progress), inputs.cache_key())
        )
        if not (whole or request.work):
            live = _unless_moved(inputs, live)
        elif whole and not join:
            _make_newest(inputs)
        report = inputs.record(join(replace(live, receipt=None), repository), None) if join else live
    if not whole:
        _afterwards(inputs, report, deadline, progress)
    return report


def judge_afresh(inputs: VerifyInputs, progress: Progress) -> Report:
    """With nothing from the cache, and without a record."""
    return _judge(inputs, None, Deadline(), progress)


def _cached(inputs: VerifyInputs, progress: Progress) -> Report | None:
    known = inputs.ledger.cached(inputs.cache_key(), own_public_keys(state_home()))
    if isinstance(known, Unreadable):
        progress.warn(f"not using the cached verdict: {known.why}")
    return known.value if isinstance(known, Found) else None


def _make_newest(inputs: VerifyInputs) -> None:
    """After a return to work that was judged before, the ledger would else end on the attempt that was taken back."""
    if not inputs.ledger.is_newest(key := inputs.cache_key(), inputs.place, inputs.request.task):
        inputs.ledger.record_again(key, signing_key(state_home()), inputs.place)


def _confinements_in(report: Report) -> set[str]:
    return {run.confinement for check in report.checks for run in check.runs if run.confinement}


def _judge(inputs: VerifyInputs, known: Report | None, deadline: Deadline, progress: Progress) -> Report:
    from couldfail.verification import background
    from couldfail.verification.checks import judge_inputs

    if not inputs.request.work:
        background.stop_if_outdated(inputs.repository, inputs.work.tree)
    return judge_inputs(inputs, known, deadline, progress)


def _unless_moved(inputs: VerifyInputs, report: Report) -> Report:
    from couldfail.verification.moved_tree import as_stale, edited_meanwhile

    paths = edited_meanwhile(inputs)
    return (
        inputs.record(as_stale(report, paths, keeps_failures=inputs.request.anchor is not None), None)
        if paths
        else report
    )


def _afterwards(inputs: VerifyInputs, report: Report, deadline: Deadline, progress: Progress) -> None:
    from couldfail.verification import background
    from couldfail.workspace.gc import collect_when_due, collect_when_grown

    if inputs.request.detach and any(check.cut_short for check in report.checks):
        arguments = background.arguments_for(inputs.repository, inputs.request)
        background.start(inputs.repository, arguments, inputs.question, inputs.work.tree)
        progress.warn("the rest goes on in the background; `couldfail log` will show its verdict")
    elif not deadline.limited:
        collect_when_due()
    collect_when_grown(inputs.repository.state)
