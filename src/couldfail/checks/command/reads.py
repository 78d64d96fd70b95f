"""Which units of a change a command that holds is shown to depend on."""

from collections.abc import Sequence

from couldfail.checks.command import acceptance
from couldfail.checks.command.attempt import Runner
from couldfail.checks.command.restore_files import PinnedFiles
from couldfail.checks.context import CheckContext
from couldfail.core import controls
from couldfail.core.controls import catches
from couldfail.core.kinds.command import CommandSpec
from couldfail.syntax.mutants import Mutant, apply

MAX_TRAPS = 20


def traps_noticed(check_id: str, spec: CommandSpec, context: CheckContext, traps: Sequence[Mutant]) -> list[Mutant]:
    """Each takes a run of its own. It is the command that has to notice, not its setup."""
    work, noticed = context.work, []
    fixed = PinnedFiles(spec, context) if spec.acceptance else None
    with context.scratch(check_id, spec) as scratch:
        runner = Runner(spec, context, scratch)
        for trap in traps[:MAX_TRAPS]:
            broken = work.with_entries({trap.path: work.stored(trap.path, apply(work.text(trap.path) or "", trap))})
            step = f"with {trap.path}:{trap.line} broken"
            if fixed:
                attempt = acceptance.attempt_on(broken, step, runner, fixed)
            else:
                scratch.prepare(broken, step, broken=True)
                attempt = runner.set_up() or runner.attempt(step)
            if not attempt.in_setup and catches(attempt.ending, controls.CORRUPTION):
                noticed.append(trap)
    return noticed
