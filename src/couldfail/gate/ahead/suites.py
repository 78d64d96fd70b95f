"""The suites that may be run unasked."""

from collections.abc import Iterator
from contextlib import contextmanager

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.suite import Suite
from couldfail.core.progress import Progress
from couldfail.engine.confinement import shared_resource
from couldfail.engine.reach_map import ReachMap
from couldfail.engine.suite_executor import SHARES
from couldfail.ledger.store import Ledger
from couldfail.runners.families import family_named
from couldfail.verification.browser_plan import plan_with_browsers
from couldfail.verification.inputs import VerifyInputs
from couldfail.verification.request import Request
from couldfail.workspace.base import Base
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline


@contextmanager
def unasked(
    repository: Repository, base: str, deadline: Deadline, *, all_suites: bool
) -> Iterator[tuple[CheckContext, list[Suite]]]:
    """Those that the work concerns, as a stop would plan them now."""
    request = Request(folder=repository.root, anchor=Base(base, base, "the checkout as the agent found it"))
    with Ledger(repository.state, repository.project) as ledger:
        inputs = VerifyInputs(request, repository, ledger)
        ledger.close()
        context = inputs.context(deadline, Progress())
        context.is_unasked = True
        is_wanted = inputs.chosen.contract.work_ahead and inputs.chosen.trusted and not inputs.owner.pause
        changes = None if all_suites else context.changes
        suites = plan_with_browsers(inputs.chosen, context, changes).suites if is_wanted else []
        yield context, [suite for suite in suites if _keeps_to_itself(suite, context)]


def _keeps_to_itself(suite: Suite, context: CheckContext) -> bool:
    """An install is no work to do unasked either."""
    if suite.command is None or suite.browser or shared_resource(suite.spec):
        return False
    may_need_packages = suite.family is None or family_named(suite.family).has_built_packages
    lacks_packages = may_need_packages and context.borrowed.install_for(suite.spec.dir)
    return not (lacks_packages or ReachMap(context.repository.state, suite.spec, suite.command).obstacle(SHARES))
