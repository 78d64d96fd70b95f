"""Which of the detected suites a change concerns."""

import posixpath
from collections.abc import Sequence

from couldfail.core.change import FileChange
from couldfail.core.globs import is_within
from couldfail.core.roles import Role, family_of
from couldfail.runners.families import FAMILIES
from couldfail.runners.registry import Detected
from couldfail.runners.workspaces import dependents
from couldfail.runners.workspaces.package import Package, nearest


def concerned(found: Sequence[Detected], changes: Sequence[FileChange], packages: Sequence[Package]) -> list[Detected]:
    """Source that no suite is known to reach concerns them all."""
    homes = {*(suite.dir for suite in found), *(package.dir for package in packages)}
    chosen: set[Detected | None] = set()
    for path, role in {(path, c.role) for c in changes for path in (c.path, c.old_path) if path}:
        family = family_of(path)
        reached = {_suite_at(path, family, found)}
        if role is Role.HARNESS or not (family or role is Role.DOCS):
            # Settings and data serve all that lies below them, and whatever lies around them.
            home = nearest(path, homes) or ""
            around = (s for s in found if is_within(s.dir, home) or (not family and is_within(path, s.dir)))
            reached |= {suite for suite in around if _may_read(suite, path)}
        if role not in (Role.TEST, Role.DOCS):
            users = {_suite_at(user.dir, user.family, found) for user in dependents(packages, [path])}
            # Tests further out reach into a folder in ways that no manifest tells of.
            users |= {suite for suite in found if is_within(path, suite.dir)}
            reached |= {suite for suite in users if suite and _may_read(suite, path)}
        if role is Role.SOURCE and not any(reached):
            return list(found)
        chosen |= reached
    return [suite for suite in found if suite in chosen]


def _suite_at(path: str, family: str | None, found: Sequence[Detected]) -> Detected | None:
    around = (suite for suite in found if suite.family == family and is_within(path, suite.dir))
    return max(around, key=lambda suite: len(suite.dir), default=None)


def _may_read(suite: Detected, path: str) -> bool:
    """Any file but those of CI, and the code and manifests of other languages."""
    families = {family.name for family in FAMILIES.values() if posixpath.basename(path) in family.manifests}
    families |= set(filter(None, [family_of(path)]))
    return not path.startswith(".github/") and (not families or suite.family in families)
