"""A scratch copy that is set up as for the tests, in which a suspicion can be tried."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.suite import Suite
from couldfail.core.contract import SuiteSpec
from couldfail.core.errors import UnavailableError
from couldfail.core.globs import is_within
from couldfail.core.roles import family_of
from couldfail.engine.scratch import Scratch
from couldfail.workspace.trees import Tree

MAX_RUN_SECONDS = 120


@dataclass(frozen=True)
class Runs:
    context: CheckContext
    suites: Sequence[Suite]

    def spec_for(self, path: str) -> SuiteSpec:
        """That of the nearest suite in the file's language."""
        own = [s.spec for s in self.suites if s.family in (None, family_of(path)) and is_within(path, s.spec.dir)]
        return max(own, key=lambda spec: len(spec.dir), default=SuiteSpec())

    def is_ignored(self, paths: Sequence[str]) -> bool:
        """Whether git would ignore any of them, as it does what a build makes."""
        asked = os.fsencode("\0".join(paths))
        answer = self.context.repository.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
        if answer.code > 1:
            raise UnavailableError(f"git could not say what it ignores: {answer.complaint}")
        return not answer.code

    @contextmanager
    def holding(self, tree: Tree, spec: SuiteSpec) -> Iterator[Scratch]:
        with self.context.scratch("diff", spec) as scratch:
            # No test may ever have run this code, so it gets no more room than a broken state does.
            scratch.prepare(tree, "looking for broken names", broken=True, only_reads=True)
            if failed := scratch.set_up(spec.timeout):
                raise UnavailableError(f"the set-up command `{failed[0]}` failed")
            yield scratch
