"""Sorts changed files into those that are routine, those that need review, and the rest."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from couldfail.checks.diff.rule import Files
from couldfail.checks.packages.installed import Installed, installed_in
from couldfail.checks.packages.product import Product
from couldfail.checks.packages.settings import leaves, load
from couldfail.checks.packages.table import ECOSYSTEMS
from couldfail.checks.routine import dependencies, manifests
from couldfail.checks.routine.gates import is_parsed, lowered_gates
from couldfail.checks.routine.kinds import kind_of
from couldfail.checks.routine.next_steps import next_step
from couldfail.checks.routine.rulings import NeedsReview, Routine, Ruling, together
from couldfail.checks.routine.targets import BOOK, only_development_changed
from couldfail.checks.routine.version_numbers import only_version_changed
from couldfail.core.change import FileChange
from couldfail.core.contract import FILE_NAME
from couldfail.core.errors import UnavailableError
from couldfail.core.roles import Role
from couldfail.syntax.text_effect import same_meaning

__all__ = ["Installed", "NeedsReview", "Routine", "classify_files", "installed_in", "next_step"]

_BUILT_LOCKS = ("go.sum", "go.work.sum", "Cargo.lock")
_SAMPLE = re.compile(r"(^|/)(fixtures?|__fixtures__|testdata|templates?|node_modules|vendor)/")


def classify_files(
    changes: Sequence[FileChange], base: Files, work: Files, installed: Installed
) -> dict[str, Routine | NeedsReview]:
    """A path that is left out is ordinary: tests have to prove it."""
    before, after = Product(base), Product(work)
    changes = [change for change in changes if change.role not in (Role.TEST, Role.SUPPORT) or _is_workflow(change)]
    own = {
        change.path: change
        for change in changes
        if not _SAMPLE.search(change.path) and not after.side_folder(change.path)
    }
    faults = {path: _fault(path, change.new, change.unread) for path, change in own.items()}
    parts: dict[str, list[Ruling]] = {path: [_not_read(why)] for path, why in faults.items() if why}
    # Settings that did not parse held no gate.
    readable = [
        each
        for path, each in own.items()
        if not faults[path]
        and not _fault(each.old_path or path, each.old, each.unread)
        and not (path == FILE_NAME and installed.contract_accepted)
    ]
    for path, review in lowered_gates(readable, before, after):
        parts.setdefault(path, []).append(review)
    released = "\n".join(
        line for each in readable if is_parsed(each.path) for line in each.added_text().split("\n") if "version" in line
    )
    found = {}
    for change in changes:
        rulings = parts.get(change.path, [])
        try:
            rulings += _rulings(change, change.path in own, released, after, installed)
        except (UnavailableError, OSError) as error:
            rulings = rulings or [_not_read(error)]
        if ruling := together(rulings):
            found[change.path] = ruling
    return found


def _is_workflow(change: FileChange) -> bool:
    """`.github/actions/test/action.yml` is in a folder of tests by its path alone."""
    return change.path.startswith(".github/")


def _only_development(change: FileChange) -> bool:
    return change.old != change.new and only_development_changed(change.path, change.old, change.new)


def _not_read(why: object) -> NeedsReview:
    return NeedsReview(
        f"it could not be checked: {why}", "Read the change yourself, and repair the file if it is broken."
    )


def _fault(path: str, text: str, unread: str | None) -> str | None:
    """Why a file of settings cannot be compared."""
    if not is_parsed(path):
        return None
    try:
        leaves(load(path, text))
    except UnavailableError as error:
        return f"it does not parse ({error})"
    return unread and f"it is {unread}"


def _rulings(change: FileChange, own: bool, released: str, work: Product, installed: Installed) -> Iterator[Ruling]:
    """`own` is false for a manifest or settings that are an example, a sample or a template."""
    stays = change.old_path == change.path and not change.deleted
    if stays and change.old != change.new and same_meaning(change.path, change.old, change.new):
        yield Routine("only comments or layout changed")
    elif change.role is Role.HARNESS:
        yield None
    elif own and (lock := next((each for each in ECOSYSTEMS if each.lock.search(change.path)), None)):
        yield from (
            [_not_read(f"it is {change.unread}")]
            if change.unread
            else dependencies.of_lock(change, lock, work, installed)
        )
    elif own and posixpath.basename(change.path) in _BUILT_LOCKS:
        yield Routine("a lock file, which the tests' build follows")
    elif own and not change.unread and (keys := manifests.of_keys(change)) is not None:
        for ecosystem in (each for each in ECOSYSTEMS if each.manifest.search(change.path)):
            yield from (rulings := list(dependencies.of_manifest(change, ecosystem, work, installed)))
            keys = (ruling for ruling in keys if not rulings or ruling is not manifests.DEPENDENCIES)
        yield from keys
        if change.old_path not in (None, change.path):
            yield None
    elif own and stays and BOOK.search(change.path) and _only_development(change):
        yield Routine("targets for development")
    elif only_version_changed(change, released):
        yield manifests.VERSION
    else:
        yield kind_of(change, work)
