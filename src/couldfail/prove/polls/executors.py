"""Where a watched command runs: in a scratch copy that follows the checkout, or outside git in the folder itself."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.progress import Progress
from couldfail.engine.executor import Executor
from couldfail.engine.scratch import Scratch
from couldfail.prove.context import ProofContext
from couldfail.prove.place import in_place
from couldfail.workspace.environment import Environment
from couldfail.workspace.locks import Deadline, any_of
from couldfail.workspace.slots import Slot, take_slot
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import state_home
from couldfail.workspace.trees import Tree
from couldfail.workspace.variables import inherited

_SLOT_NUMBERS = range(500, 1000)
"""For COULDFAIL_SLOT, clear of those of runs that take turns."""
_FINDING_CODE = ("PATH", "PYTHONPATH", "NODE_PATH")


@contextmanager
def places(context: ProofContext, spec: CommandSpec) -> Iterator[Callable[[], AbstractContextManager[Executor]]]:
    """Gives what makes the place ready for a poll. A watch takes no turn under the machine's limit on runs."""
    if context.maybe_repository is None:
        yield partial(in_place, context)
        return
    locks = [state_home() / "locks" / f"watch-{number}" for number in _SLOT_NUMBERS]
    waiting = partial(context.progress.warn, "waiting for other watches on this machine")
    with any_of(locks, Deadline(), waiting) as position, take_slot(context.repository) as slot:
        yield partial(_brought_up, context, spec, slot, _SLOT_NUMBERS[position])


@contextmanager
def _brought_up(context: ProofContext, spec: CommandSpec, slot: Slot, number: int) -> Iterator[Executor]:
    repository = context.repository

    def prepared() -> Scratch:
        now = snapshot(repository)
        environment = Environment(repository, now.ignored, ())
        scratch = Scratch(
            check_id="watch",
            spec=spec,
            slot=slot,
            place=number,
            environment=environment,
            confinements=context.confinements,
            deadline=Deadline(),
            progress=Progress(),
            store_log=context.ledger.store_log,
        )
        scratch.prepare(Tree(repository, now.content), "poll", broken=False)
        return scratch

    try:
        scratch = prepared()
    except (UnavailableError, OSError):
        # What is watched may have replaced a file just as it was read.
        scratch = prepared()
    root = str(repository.root)
    live = {name: value for name, value in inherited().items() if root in value and name not in spec.env}
    scratch.env |= {name: value for name, value in live.items() if name not in _FINDING_CODE}
    try:
        yield scratch
    finally:
        scratch.end_processes()
