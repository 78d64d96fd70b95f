"""Gives a run the schema of its own side's migrations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from couldfail.core.secrets import mask
from couldfail.databases.migrators import Migrator, is_migration
from couldfail.engine.executor import Ran
from couldfail.engine.failures import last_words

if TYPE_CHECKING:
    from couldfail.databases.throwaways import Throwaways
    from couldfail.engine.scratch import Scratch


def migrate(
    scratch: "Scratch", databases: "Throwaways", migrator: Migrator, timeout: float, env: Mapping[str, str]
) -> Ran | None:
    """Gives the run of the command if it failed, unless it fails on the base too and has worked on no other state."""
    doubts = list(scratch.doubts)
    failed = _attempt(scratch, databases, migrator, timeout, env)
    if failed is None or databases.has_migrated:
        return failed
    command = f"the migration command `{mask(migrator.command)}`"
    with scratch.excursion():
        if databases.has_left_its_tool() or scratch.base is None:
            scratch.doubts, databases.unmigrated = doubts, f"the work no longer has {command}"
            return None
        scratch.prepare(scratch.base, "migrating on the base", broken=True)
        unbuilt = scratch.build_again()
        on_base = unbuilt[1] if unbuilt else _attempt(scratch, databases, migrator, timeout, env)
        had_a_database = databases.was_reached
    if on_base is None:
        return failed
    scratch.doubts = doubts
    clue = last_words(mask(on_base.output, scratch.secrets()))
    # The first migration may build on what is already there, such as an extension or an older schema.
    if had_a_database and not databases.on_copies:
        databases.on_copies = f"on the base, {command} fails on an empty database{clue}"
        return migrate(scratch, databases, migrator, timeout, env)
    databases.unmigrated = f"on the base, {command} fails{clue}"
    return None


def _attempt(
    scratch: "Scratch", databases: "Throwaways", migrator: Migrator, timeout: float, env: Mapping[str, str]
) -> Ran | None:
    key = databases.key(migrator, scratch.edited)
    # Which lines of a changed migration run must not depend on what an earlier verify has left.
    is_watched = any(map(is_migration, scratch.run_folder.plan.watch))
    sandbox = scratch.sandbox
    if is_watched or not (key and databases.restore(key)):
        command, added = databases.before_migration(migrator, scratch.env)
        sandbox.only_diverted = True
        try:
            ran = scratch.run_once(command, timeout, {**added, **env})
        finally:
            sandbox.only_diverted = False
        if ran.code:
            return ran
        databases.after_migration(key)
    databases.has_migrated = scratch.is_migrated = True
    return None
