"""Which suite has to notice which part of a change."""

import re
from collections.abc import Sequence

from couldfail.checks.suite.suite import Suite
from couldfail.core.change import FileChange
from couldfail.core.contract import as_tuple
from couldfail.core.globs import is_within, matches
from couldfail.core.roles import family_of
from couldfail.engine.sides import Sides
from couldfail.syntax.effect import Effect

_TOOLING = re.compile(
    r"^(\.[^/]+|bench(es|marks?)?|examples?|Makefile|justfile)(/.*)?$"
    r"|(^|/)([^/]*\.lock|[^/]*-lock\.(json|yaml)|go\.sum|(requirements|constraints)[^/]*(/[^/]*)?\.(txt|in))$"
)


def is_tooling(path: str) -> bool:
    return _TOOLING.search(path) is not None


def needing_a_control(sides: Sides) -> list[FileChange]:
    """CI files, linters' settings, lock files, benchmarks and examples need one only when they are all there is."""
    behaviour = [change for change in sides.code if sides.effects[change.path] is Effect.BEHAVIOUR]
    product = [change for change in behaviour if not is_tooling(change.path)]
    return product if product or len(behaviour) < len(sides.changes) else behaviour


def owned_by(suite: Suite, suites: Sequence[Suite], changes: Sequence[FileChange]) -> list[FileChange]:
    """What lies in no suite's folder and language falls to all of them, unless they have changes of their own."""
    peers = [other for other in suites if other.trusted >= suite.trusted]
    claimed = [change for change in changes if any(_covers(other, change) for other in peers)]
    own = [change for change in changes if _covers(suite, change)]
    unclaimed = [change for change in changes if change not in claimed]
    has_code = any(family_of(change.path) for change in claimed)
    if own:
        return [*own, *unclaimed]
    return [] if has_code else unclaimed


def _covers(suite: Suite, change: FileChange) -> bool:
    if patterns := as_tuple(suite.spec.when):
        return matches(change.path, patterns)
    family = family_of(change.path)
    return family is not None and suite.family in (None, family) and is_within(change.path, suite.spec.dir)
