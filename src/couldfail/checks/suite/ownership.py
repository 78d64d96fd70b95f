"""Which suite has to notice which part of a change."""

from collections.abc import Sequence

from couldfail.checks.suite.suite import Suite
from couldfail.core.change import FileChange
from couldfail.core.contract import as_tuple
from couldfail.core.globs import is_within, matches
from couldfail.core.roles import family_of


def owned_by(suite: Suite, suites: Sequence[Suite], changes: Sequence[FileChange]) -> list[FileChange]:
    """What lies in no suite's folder and language falls to all of them, unless they have changes of their own."""
    peers = [other for other in suites if other.trusted >= suite.trusted]
    claimed = [change for change in changes if any(_covers(other, change) for other in peers)]
    own = [change for change in changes if _covers(suite, change)]
    unclaimed = [change for change in changes if change not in claimed]
    has_code = any(family_of(change.path) for change in claimed)
    if own:
        return [*own, *unclaimed]
    return [change for change in unclaimed if not has_code or is_used_by(suite, change.path)]


def is_used_by(suite: Suite, path: str) -> bool:
    return any(is_within(path, folder) for folder in suite.uses)


def _covers(suite: Suite, change: FileChange) -> bool:
    if patterns := as_tuple(suite.spec.when):
        return matches(change.path, patterns)
    family = family_of(change.path)
    is_inside = is_within(change.path, suite.spec.dir) and not any(is_within(change.path, f) for f in suite.inner)
    return family is not None and suite.family in (None, family) and is_inside
