"""A decision on `gate:ship` is also a verdict on the pipeline's `ship`, so that `resume` shows it."""

import re
import time

from couldfail.board.sources.model import TrackedTask
from couldfail.core.errors import UsageError
from couldfail.core.text import one_line, some_of
from couldfail.ledger.store import Ledger
from couldfail.pipeline.stages.readings import read
from couldfail.pipeline.stages.records import RECORDED, StageRecord
from couldfail.verification.stored_tasks import task_for_branch
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.snapshot import snapshot


def tell_pipeline(
    repository: Repository,
    ledger: Ledger,
    gate: TrackedTask,
    *,
    approve: bool,
    actor: str,
    reason: str,
    tree: str,
    written: str,
) -> str | None:
    """Gives the stage or gate, if it is one. `written` is the file or folder that the write-back changed."""
    names = re.findall(r"(?i)(?<![\w-])gate[-_:] ?(\w[\w-]*)", f"{gate.title} {gate.id}")
    if not names:
        return None
    readings = read(repository, ledger, tree=tree)
    open_tasks = [task for task in readings.task_ids() if task not in readings.closings]
    words = set(re.findall(r"\w(?:[\w./-]*\w)?", gate.title))
    meant: list[str | None] = [task for task in readings.task_ids() if task in words]
    if not meant:
        of_branch = task_for_branch(ledger, lambda: repository.branch)
        meant = [of_branch.id] if of_branch else [*open_tasks] or [None]
    pipelines = filter(None, map(readings.pipeline_of, meant))
    name = next(filter(None, (pipeline.named(name) for pipeline in pipelines for name in names)), None)
    if name is None:
        return None
    if len(meant) > 1:
        raise UsageError(f"it could be for {some_of([str(task) for task in meant])}: use `couldfail task record`")
    # The write-back is itself a change of the tree. Any other change is work that nobody was shown.
    after = snapshot(repository).tree
    changed = split_nul(repository.git("diff-tree", "-r", "-z", "--name-only", tree, after))
    own = (repository.root / written).resolve()
    judged = after if all((repository.root / path).resolve().is_relative_to(own) for path in changed) else tree
    word = "APPROVED" if approve else "REJECTED"
    record = StageRecord(
        version=RECORDED.version, name=name, word=word, time=time.time(), actor=actor, reason=reason, tree=judged
    )
    RECORDED.write(ledger, record, one_line(f"{name} {word} by {actor}: {reason}"), task=meant[0], tree=judged)
    return name
