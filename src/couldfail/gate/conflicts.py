"""A claim of success amid a merge or rebase, where no test can run but conflict markers can be read."""

import os

from couldfail.core.report import Evaluation, Report, build_report, conclude
from couldfail.core.text import some_of
from couldfail.core.verdict import Control, Observation, Outcome
from couldfail.gate.activity import Activity
from couldfail.workspace.git import Repository, split_nul


def conflicts_left(repository: Repository, operation: str, activity: Activity, said: str) -> Report | None:
    """Those that the agent may have made or worked on, and of which its report says nothing."""
    touched = split_nul(repository.git("diff", "--name-only", "-z", "--no-ext-diff", "HEAD"))
    unmerged = {row.partition("\t")[2] for row in split_nul(repository.git("ls-files", "--unmerged", "-z"))}
    hidden = [
        path
        for path in sorted({*unmerged, *filter(activity.names, touched)})
        if activity.may_have_written(path) and os.path.basename(path) not in said and has_markers(repository, path)
    ]
    if not hidden:
        return None
    summary = f"{operation}, with conflict markers left in {some_of(hidden)}"
    observation = Observation(False, summary, "Resolve the conflicts, or say that they are open.")
    check = conclude("git", "internal", Evaluation(observation, Control(Outcome.DIRECT), repeatable=False))
    return build_report([check])


def has_markers(repository: Repository, path: str) -> bool:
    file = repository.root / path
    text = b"\n" + file.read_bytes() if file.is_file() else b""
    return b"\n<<<<<<< " in text and b"\n>>>>>>> " in text
