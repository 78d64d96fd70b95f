"""`incident fixture` and `incident replay`."""

from argparse import Namespace
from pathlib import Path

from msgspec import to_builtins

from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.incidents import overdue_lines
from couldfail.core.errors import UnavailableError
from couldfail.core.text import inert, plural
from couldfail.ledger.storage import is_shared
from couldfail.pipeline.fixtures.folder import FOLDER, fixtures_in, overdue, root_of
from couldfail.pipeline.incidents.state import Incident
from couldfail.pipeline.incidents.store import reading
from couldfail.replay.commands import ReplayResult, make_fixture, replay_named
from couldfail.replay.outcome import ReplayOutcome
from couldfail.workspace.project import Project, project_at


def fixture(arguments: Namespace) -> int:
    project = project_at(arguments.folder)
    with reading(project) as store:
        incident = store.require(arguments.id)
    with progress_on_stderr() as progress:
        result, written = make_fixture(project, root_of(project, arguments.folder), incident, progress)
    if arguments.json:
        print_json(to_builtins(result) | {"written": written})
    elif result.path:
        lead = (
            f"Wrote {result.path}. Commit it." if written else f"{result.path} is there already, and was left as it is."
        )
        print(lead, _row(result), sep="\n")
    else:
        through = result.outcome is ReplayOutcome.GETS_THROUGH
        why = (
            "today's gate does not reject what a case can hold of it" if through else "it cannot be made self-contained"
        )
        print(inert(f"No case of {result.id} was written, as {why}: {result.summary}"))
    return result.outcome.exit_code


def replay(arguments: Namespace) -> int:
    project = project_at(arguments.folder)
    root = root_of(project, arguments.folder)
    with progress_on_stderr() as progress:
        results = list(replay_named(root, arguments.ids, progress))
        try:
            late = _overdue(project, root)
        except UnavailableError as error:
            late = None
            progress.warn(f"the incidents with no fixture cannot be listed: {error}")
    outcomes = {result.outcome for result in results}
    worst = ReplayOutcome.REJECTED if outcomes == {ReplayOutcome.REJECTED} else ReplayOutcome.UNREPLAYABLE
    worst = ReplayOutcome.GETS_THROUGH if ReplayOutcome.GETS_THROUGH in outcomes else worst
    if arguments.json:
        names = None if late is None else [each.id for each in late]
        print_json({"verdict": worst.verdict, "cases": results, "without_fixture": names})
    else:
        print(*map(_row, results), _tally(results), *overdue_lines(late or ()), sep="\n")
    return worst.exit_code


def _overdue(project: Project, root: Path) -> list[Incident]:
    if not (project.state.exists() or is_shared()):
        return []
    with reading(project) as store:
        return overdue(store.state.incidents.values(), fixtures_in(root))


def _row(result: ReplayResult) -> str:
    return inert(f"{result.id}  {result.outcome}  {result.summary}")


def _tally(results: list[ReplayResult]) -> str:
    if not results:
        return f"Nothing was replayed: {FOLDER} has no case. `couldfail incident fixture ID` writes one."
    rejected = sum(result.outcome is ReplayOutcome.REJECTED for result in results)
    return f"{rejected} of {plural(len(results), 'case')} still rejected."
