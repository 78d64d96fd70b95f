"""What it means for a verdict that a state could not be set up, or its database not be migrated."""

from collections.abc import Iterator

from couldfail.checks.suite import rules
from couldfail.core.report import Finding
from couldfail.core.verdict import Gap, Reason
from couldfail.databases.migrators import is_migration
from couldfail.engine.trial import Trial

_REVERTED = "reverted"
_NAME_IT = "Repair it, or name the right command in `migrate`."


def unapplied_migrations(trial: Trial) -> Gap | None:
    """A failure on a schema without the work's migrations says nothing about the work. A `setup` may apply them."""
    databases = trial.executor.scratch.databases
    if trial.executor.spec.setup or not (trial.first.red or trial.first.exit_code):
        return None
    if databases and databases.unmigrated and any(is_migration(change.path) for change in trial.sides.code):
        return Gap(Reason.UNAVAILABLE, f"the changed migrations could not be applied: {databases.unmigrated}", _NAME_IT)
    return None


def lacks_the_base(trial: Trial) -> bool:
    return any(_REVERTED not in step for step in trial.executor.failed_setups)


def about_set_up(trial: Trial) -> Iterator[Finding]:
    """Mutants can stand in for a revert, but nothing can for the base's tests."""
    executor = trial.executor
    for step, problem in executor.failed_setups.items():
        is_revert = _REVERTED in step
        where = step if is_revert or step.startswith("on ") else f"for {step}"
        yield (rules.NOT_SET_UP if is_revert else rules.NO_BASE).at(None, None, f"{where}, {problem}")
    if (databases := executor.scratch.databases) and (why := databases.unmigrated or databases.on_copies):
        yield rules.NOT_MIGRATED.at(None, None, f"{why}, so runs started from your database as it is")
