from argparse import Namespace

from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render.as_json import print_masked_json
from couldfail.cli.render.gates import as_text
from couldfail.ledger.store import Ledger
from couldfail.pipeline.gates.batch import Selection, chosen, every_passage
from couldfail.pipeline.gates.health import batch_pipeline, health_of
from couldfail.pipeline.stages.readings import read
from couldfail.workspace.git import Repository


def run(arguments: Namespace) -> int:
    tasks = (*arguments.ids, *arguments.task)
    selection = Selection(tasks=tasks, label=arguments.batch, since=arguments.since, until=arguments.until)
    repository = Repository(arguments.folder)
    with Ledger(repository.state, repository.project) as ledger:
        readings = read(repository, ledger, history=True)
        if arguments.drill:
            from couldfail.pipeline.gates.drill_run import drill_gates

            # A mistyped task is refused before anything runs.
            chosen(every_passage(readings), selection)
            with progress_on_stderr() as progress:
                drill_gates(repository, ledger, batch_pipeline(readings), progress)
            readings = read(repository, ledger, history=True)
    health = health_of(readings, repository, selection)
    if arguments.json:
        print_masked_json(health)
    else:
        print(as_text(health))
    return health.verdict.exit_code
