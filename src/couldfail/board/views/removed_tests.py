"""Tests that a change removes. A report names only those that it came to try, and a failure ends it early."""

from collections.abc import Iterator, Sequence

from couldfail.core.report import Finding, Level
from couldfail.engine.test_definitions import Catalogue
from couldfail.workspace.trees import Tree


def removed_tests(base: Tree, work: Tree, paths: Sequence[str]) -> Iterator[Finding]:
    """One that is renamed, or moved to another of these files, is not removed."""
    before, after = Catalogue(base), Catalogue(work)
    left = [test for path in paths for test in after.tests(path)]
    titles, bodies = {(test.path, test.title) for test in left}, {test.fingerprint for test in left}
    for test in (test for path in paths for test in before.tests(path)):
        if (test.path, test.title) not in titles and test.fingerprint not in bodies:
            yield Finding("test-removed", Level.NOTICE, test.path, test.start, "stood here", test.title, on_base=True)
