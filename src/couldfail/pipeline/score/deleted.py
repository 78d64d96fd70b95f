"""Failing tests that the working tree has dropped since its last commit, which no earlier score need have seen."""

from collections.abc import Callable, Collection, Iterable

from couldfail.core.globs import is_within
from couldfail.core.roles import family_of
from couldfail.engine.suite_run import SuiteRun
from couldfail.engine.test_definitions import Catalogue
from couldfail.pipeline.score.product import Product
from couldfail.pipeline.score.tally import can_fail, owing
from couldfail.syntax.testcases.definitions import TestDef
from couldfail.workspace.changes import changes_between
from couldfail.workspace.snapshot import content_of
from couldfail.workspace.trees import Tree


def owed_since_commit(product: Product, run_on: Callable[[Tree, Collection[str]], list[SuiteRun]]) -> dict[str, str]:
    """They run on the commit's own code: a test that went with its feature passed there, and is not owed."""
    repository = product.repository
    if repository.head is None:
        return {}
    head = repository.line("rev-parse", f"{repository.head}^{{tree}}")
    before = Catalogue(Tree(repository, content_of(repository, head, product.checkout.submodules)))
    changes = [c for c in changes_between(repository, before.tree.id, product.work.id) if family_of(c.path)]
    now = Catalogue(product.work)
    gone = dropped(
        (
            test
            for c in changes
            if c.old_path and is_within(c.old_path, product.dir)
            for test in before.tests(c.old_path)
        ),
        [test for c in changes if not c.deleted for test in now.tests(c.path)],
    )
    if not gone:
        return {}
    runs = run_on(before.tree, {test.path for test in gone})
    cases = [case for run in runs for case in run.cases]
    failed = [before.definition(case) for case in cases if case.red]
    unloaded = {case.file for case in cases if case.red and case.whole_file}
    # A test that hangs or kills its run reports nothing.
    ended = [before.definition(case) for case in cases] if not all(run.complete for run in runs) else gone
    return owing(test for test in gone if test in failed or test.path in unloaded or test not in ended)


def dropped(before: Iterable[TestDef], after: Collection[TestDef]) -> list[TestDef]:
    """Removed, or left with no assertion that can fail. One that only moved or got another name is still there."""
    bodies = {test.fingerprint for test in after}
    titles = {test.title for test in after if can_fail(test)}
    return [test for test in before if test.fingerprint not in bodies and test.title not in titles]
