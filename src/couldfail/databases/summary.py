"""What `init` and `doctor` say about a suite's database."""

from couldfail.core.kinds.common import RunSpec
from couldfail.core.secrets import mask
from couldfail.databases.addresses import read_settings
from couldfail.databases.plan import commands_of, mode_of
from couldfail.databases.throwaways import migrator_for
from couldfail.runners.runner import Project
from couldfail.workspace.trees import Tree
from couldfail.workspace.variables import inherited


def describe_database(tree: Tree, spec: RunSpec) -> str | None:
    """A sentence on the database of the folder `spec.dir`, or None if there is none. Nothing is connected to."""
    root = tree.repository.root
    env = inherited(spec.variables_passed_on()) | spec.variables_set()
    settings = read_settings(root, spec.dir, tree.paths, env, commands_of(spec))
    migrator = migrator_for(spec, Project(root, spec.dir, tree.listing.keys(), tree.text))
    if settings.local:
        found = str(settings.local[0])
    elif settings.files:
        found = f"the SQLite database {next(iter(settings.files))}"
    elif settings.addresses and not settings.uses_sqlite:
        return f"{settings.addresses[0]} is not on this machine: only the work's own run reaches it, as your own does"
    elif migrator and (settings.uses_sqlite or settings.uses_postgres or not settings.uses_another):
        kinds = [
            name for name, used in (("SQLite", settings.uses_sqlite), ("PostgreSQL", settings.uses_postgres)) if used
        ]
        found = f"your local {' or '.join(kinds or ('SQLite', 'PostgreSQL'))} database"
    else:
        return None
    if (mode := mode_of(spec)) == "shared":
        return f"every run, of old code and mutants too, may write to {found}, as the contract shares it"
    if mode == "copied" or not migrator:
        return f"each run gets a throwaway copy of {found}, which is not migrated"
    how = "which the test runner migrates" if migrator.by_tests else f"migrated by `{mask(migrator.command)}`"
    return f"in place of {found}, each run gets a throwaway one, {how}"
