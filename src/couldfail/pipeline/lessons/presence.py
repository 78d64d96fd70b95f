"""Whether there is anything to read. Every agent's start pays for this module's imports."""

import os

from couldfail.ledger.store import Ledger
from couldfail.pipeline.journal import was_begun
from couldfail.workspace.git import Repository

KIND = "lesson"
TRIAL_VARIABLE = "COULDFAIL_LESSON_TRIAL"
"""Names the file of one run's lessons. Only an eval's own processes have it."""


def may_have_lessons(repository: Repository) -> bool:
    with Ledger(repository.state, repository.project) as ledger:
        return bool(os.environ.get(TRIAL_VARIABLE)) or was_begun(ledger, KIND)
