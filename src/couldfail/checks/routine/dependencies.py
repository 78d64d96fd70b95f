"""A change of dependencies is routine when the tests ran with what it asks for."""

from collections.abc import Iterator

from couldfail.checks.packages.ecosystem import Ecosystem
from couldfail.checks.packages.installed import Installed
from couldfail.checks.packages.product import Product, home_of
from couldfail.checks.packages.python import canonical
from couldfail.checks.packages.settings import at, line_with, load
from couldfail.checks.routine.rulings import NeedsReview, Routine, Ruling
from couldfail.core.change import FileChange

_INSTALL = "Install the dependencies as they are now declared, and run the tests again."
_KEEP = "Declare it for production again, or remove the import."


def of_manifest(change: FileChange, ecosystem: Ecosystem, work: Product, installed: Installed) -> Iterator[Ruling]:
    old, new = (ecosystem.listed(change.path, text) for text in (change.old, change.new))
    folder, known = home_of(change.path), set(old)
    for dependency in (each for each in new if each not in known):
        lack = ecosystem.lack(installed, folder, dependency)
        if lack is None:
            yield Routine("dependencies that are installed, or not meant for this platform")
        elif lack.absent and dependency.name == _own_name(change):
            yield Routine("the project's own extras")
        elif lack.absent and not dependency.production and not any(work.users(ecosystem, dependency.name, folder)):
            yield Routine("tools for development")
        else:
            yield NeedsReview(
                f"`{dependency.written}` {lack.why}", _INSTALL, line_with(change.new.lower(), dependency.name)
            )
    dropped = {each.name for each in old if each.production} - {each.name for each in new if each.production}
    for name in sorted(dropped):
        # It is still installed here, so no test can miss it.
        for path, imported in work.users(ecosystem, name, folder):
            others = (each.name for each in work.dependencies(ecosystem, path) if each.production)
            if not any(ecosystem.provides(other, imported) for other in others) and not ecosystem.is_supplied(
                work.files, path, imported
            ):
                yield NeedsReview(f"`{name}` is no longer declared for production, and {path} imports it", _KEEP)
                break
    if {each.name for each in old} - {each.name for each in new}:
        yield Routine("dependencies removed")


def _own_name(change: FileChange) -> str:
    name = at(load(change.path, change.new), "project", "name") if change.path.endswith(".toml") else ""
    return canonical(str(name))


def of_lock(change: FileChange, ecosystem: Ecosystem, work: Product, installed: Installed) -> Iterator[Ruling]:
    if change.deleted:
        yield None
        return
    old, new = (ecosystem.locked(change.path, text) for text in (change.old, change.new))
    folder = home_of(change.path)
    direct = {each.name for each in work.dependencies(ecosystem, change.path) if each.production and not each.optional}
    if new != old and direct and all(ecosystem.versions(installed, folder, name) == set() for name in direct):
        yield NeedsReview("none of the project's dependencies is installed", _INSTALL)
    for name, locked in new.items():
        gained = locked - old.get(name, set())
        if not gained or (here := ecosystem.versions(installed, folder, name)) is None:
            continue
        wanted, line = f"`{name}` is locked at {min(gained)}", line_with(change.new, name, min(gained))
        if here and not here & locked:
            yield NeedsReview(f"{wanted}, and the tests ran with {max(here)}", _INSTALL, line)
        elif not here and name in direct:
            yield NeedsReview(f"{wanted}, and is not installed", _INSTALL, line)
    yield Routine("a lock file that agrees with what is installed")
