"""Runs a product's suites, and then its mutants."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.broken_run import is_broken
from couldfail.checks.suite.suite import Suite
from couldfail.core.errors import UnavailableError
from couldfail.core.globs import is_within
from couldfail.core.roles import family_of
from couldfail.engine.mutation import Fate
from couldfail.engine.suite_executor import SuiteExecutor
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun
from couldfail.engine.suite_runner import SuiteRunner
from couldfail.engine.test_definitions import Catalogue
from couldfail.pipeline.score.mutation_run import MutationRun
from couldfail.pipeline.score.product import Product
from couldfail.pipeline.score.sample import Alike, sample
from couldfail.pipeline.score.tally import CaseCounts
from couldfail.runners.infrastructure import missing_for, missing_in
from couldfail.syntax.mutants import Mutant
from couldfail.workspace.trees import Tree

_BEST_FIRST = (Fate.KILLED, Fate.CRASHED, Fate.SURVIVED, Fate.UNREACHED, Fate.INVALID)


class MutantCounts(Struct, frozen=True):
    tried: int
    killed: int
    crashed: int
    survived: int
    share: float | None


class Measurement:
    def __init__(self, product: Product, context: CheckContext, owed: Mapping[str, str]) -> None:
        self._product, self._context = product, context
        self._catalogue = Catalogue(product.work)
        self._firsts: dict[Suite, SuiteRun] = {}
        self._fates: dict[Mutant, Fate] = {}
        self._flaky: set[str] = set()
        self.tally = CaseCounts(self._catalogue, owed)
        self.runs: list[dict[str, Any]] = []
        self.unkilled: list[Mutant] = []

    def measure(self) -> MutantCounts:
        """Raises `UnavailableError`, with the reason, where there is nothing to score."""
        try:
            self._run_suites()
            reported = {case.file for run in self._firsts.values() for case in run.cases if case.file}
            groups = sample(self._catalogue, self._product.dir, reported, self._product.request.mutants)
            for suite, first in self._firsts.items():
                self._mutation_run(
                    suite, first, [mutant for group in groups for mutant in group if _tests(suite, mutant)]
                )
        finally:
            for run in self._firsts.values():
                self.tally.add(run.cases, self._flaky)
        return self._count(groups)

    def run_on(self, tree: Tree, files: Collection[str]) -> list[SuiteRun]:
        """Some test files of another tree, in each suite that may have them."""
        runs = []
        for suite in self._product.suites:
            if own := [path for path in files if suite.family in (None, family_of(path))]:
                with self._executor(suite) as executor:
                    job = SuiteJob("running dropped tests", tree, str(suite.command), dict.fromkeys(sorted(own)))
                    runs.append(executor.run(job, again=True))
        return runs

    def _run_suites(self) -> None:
        if not self._product.suites:
            raise UnavailableError("no tests found")
        for suite in self._product.suites:
            with self._executor(suite) as executor:
                if missing := executor.runner.unmet_needs(self._product.work):
                    raise UnavailableError(f"the tests need {', '.join(missing)}")
                job = SuiteJob("running the suite", self._product.work, str(suite.command), as_user=True)
                run = self._firsts[suite] = executor.run(job, again=True)
            if refusal := next(iter(run.refused.values()), None):
                raise UnavailableError(f"the tests need {refusal.what}")
            if is_broken(run):
                why = run.results.incomplete or f"it exited with code {run.exit_code}, though no test failed"
                need = f"; it needs {lack.what}" if (lack := missing_in(run.tail)) else ""
                raise UnavailableError(f"`{suite.command}`: {why}{need}. Its log: {run.log}")
        cases = [case for run in self._firsts.values() for case in run.cases]
        if not any(case.executed and not (case.red and missing_for(case)) for case in cases):
            red = [case for case in cases if case.red]
            if lack := next(filter(None, map(missing_for, red)), None):
                raise UnavailableError(f"no test ran: the tests need {lack.what}")
            skipped = any(not case.whole_file for case in cases)
            why = "none loads" if red else "all were skipped" if skipped else "none was found"
            raise UnavailableError(f"no test ran: {why}")

    def _mutation_run(self, suite: Suite, first: SuiteRun, mutants: list[Mutant]) -> None:
        with self._executor(suite) as executor:
            mutation_run = MutationRun(executor, self._catalogue, str(suite.command), first)
            try:
                mutation_run.run([mutant for mutant in mutants if self._fates.get(mutant) is not Fate.KILLED])
            finally:
                self._flaky |= mutation_run.flaky
        if suite.spec.report and not {Fate.KILLED, Fate.CRASHED}.intersection(mutation_run.fates.values()):
            raise UnavailableError(f"nothing shows that tests ran: no mutant changes the report {suite.spec.report}")
        for mutant, fate in mutation_run.fates.items():
            self._fates[mutant] = min(fate, self._fates.get(mutant, fate), key=_BEST_FIRST.index)

    def _count(self, groups: list[Alike]) -> MutantCounts:
        fates: Counter[Fate] = Counter()
        for group in groups:
            known = {mutant: self._fates.get(mutant, Fate.UNREACHED) for mutant in group}
            if valid := [mutant for mutant in group if known[mutant] is not Fate.INVALID]:
                worst = max(valid, key=lambda mutant: _BEST_FIRST.index(known[mutant]))
                fates[known[worst]] += 1
                self.unkilled += [] if known[worst] is Fate.KILLED else [worst]
        tried, killed, crashed = fates.total(), fates[Fate.KILLED], fates[Fate.CRASHED]
        share = round(killed / tried, 3) if tried else None
        return MutantCounts(tried, killed, crashed, tried - killed - crashed, share)

    @contextmanager
    def _executor(self, suite: Suite) -> Iterator[SuiteExecutor]:
        with self._context.scratch(f"{self._product.path.name}: {suite.id}", suite.spec) as scratch:
            # No run is ever reused, so these are kept out of the cache that `verify` reads.
            yield SuiteExecutor(SuiteRunner(scratch, suite.spec), history=self.runs)


def _tests(suite: Suite, mutant: Mutant) -> bool:
    """A command from the contract may test anything in the product."""
    return suite.family is None or (suite.family == family_of(mutant.path) and is_within(mutant.path, suite.spec.dir))
