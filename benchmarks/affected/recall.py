"""Whether a failing test is among those selected. The whole suite says which faults are regressions."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from couldfail.checks.suite.executors import executor_for
from couldfail.checks.suite.search import Search
from couldfail.core.roles import named_as_tests
from couldfail.engine.affected_tests import affected
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun
from couldfail.gate.ahead.runs import map_the_base
from couldfail.gate.ahead.suites import unasked
from couldfail.syntax.mutants import Mutant, apply
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline


def _is_broken(run: SuiteRun, old: SuiteRun) -> bool:
    return bool({case.id for case in run.red} - {case.id for case in old.red}) or not run.complete


def recall(root: Path, faults: Iterator[Mutant], wanted: int) -> Counter[str]:
    repository, tally = Repository(root), Counter[str]()
    base = repository.line("rev-parse", "HEAD^{tree}")
    with unasked(repository, base, Deadline(), all_suites=True) as (context, (suite, *_)):
        map_the_base(suite, context)
        command, files = str(suite.command), named_as_tests(context.base.paths)
        with executor_for(suite, context) as executor:
            known = executor.runner.map_of(command)
            old = executor.run(SuiteJob("the base", context.base, command, as_user=True))
            everything = dict.fromkeys(case.file for case in old.cases if case.file)
            executor.run(SuiteJob("loading every test", context.base, command, dict.fromkeys(everything, ())))
            while tally["selected"] + tally["missed"] < wanted:
                fault = next(faults)
                text = apply(context.base.text(fault.path) or "", fault)
                work = context.base.with_entries({fault.path: context.base.stored(fault.path, text)})
                changes = replace(context, work=work).changes
                job = SuiteJob("a fault", work, command, timeout=10 + 3 * old.seconds, stops=not old.red)

                search, fate = Search(affected(changes, files, work, known), [], is_warm=True), ""
                while not fate and (batch := search.next_batch(math.inf)):
                    search.note(run := executor.run(replace(job, select=batch), again=True))
                    search.pass_over(batch)
                    fate = "selected" if _is_broken(run, old) else ""
                    tally["in the first batch"] += bool(fate) and batch is search.first
                if not fate:
                    run = executor.run(replace(job, select=everything), again=True)
                    fate = "missed" if _is_broken(run, old) else "noticed by no test"
                tally[fate] += 1
                print(f"{fate}: {fault.path}:{fault.line} {fault.becomes.strip()[:80]}", flush=True)
    return tally
