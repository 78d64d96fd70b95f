import os
import sys
from argparse import Namespace

import msgspec

from couldfail.cli.render.as_json import print_masked_json
from couldfail.core.errors import UsageError
from couldfail.core.secrets import mask
from couldfail.core.text import encodable, inert
from couldfail.ledger.store import Ledger
from couldfail.pipeline.stages.resume import as_text, meant
from couldfail.pipeline.stages.state import StageState, stages_of
from couldfail.tasks.recording import require_known
from couldfail.workspace.git import Repository


def run(arguments: Namespace) -> int:
    if arguments.id and arguments.task and arguments.id != arguments.task:
        raise UsageError("name one task")
    typed = encodable(arguments.id or arguments.task or "")
    repository = Repository(arguments.folder)
    with Ledger(repository.state, repository.project) as ledger:
        readings, task = meant(repository, ledger, typed or os.environ.get("COULDFAIL_TASK") or None)
        if typed:
            require_known(readings, ledger, typed)
    stages = stages_of(readings, task)
    if arguments.json:
        print_masked_json(msgspec.structs.asdict(stages) | {str(state): stages.named(state) for state in StageState})
        for alarm in stages.alarms[:1]:
            print(inert(mask(f"couldfail: {alarm}")), file=sys.stderr)
    else:
        print(as_text(stages))
    return stages.verdict.exit_code
