"""One suite facing one change: what every step after the first needs to know."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from couldfail.controls.catalogue import Catalogue
from couldfail.controls.related import module_name, related_files
from couldfail.controls.sides import Sides
from couldfail.core.cases import Case, Status
from couldfail.core.change import FileChange
from couldfail.core.roles import Role, role_of
from couldfail.runners.bench import Bench, Job
from couldfail.runners.plan import Selection
from couldfail.runners.python_events import Marked
from couldfail.runners.suite_run import SuiteRun, selecting
from couldfail.sandbox.methods import Method
from couldfail.syntax.mutants import Mutant
from couldfail.syntax.side_effects import without_side_effects
from couldfail.syntax.testcases.definitions import TestDef


@dataclass
class Trial:
    bench: Bench
    sides: Sides
    base: Catalogue
    work: Catalogue
    command: str
    base_command: str | None
    """None where the base has no such suite."""
    code: Sequence[FileChange]
    """The changes in behaviour that this suite should notice."""
    edited: Sequence[TestDef]
    scope: Selection | None
    """Under a budget, the part of the suite that is judged first."""
    first: SuiteRun

    @cached_property
    def now(self) -> dict[str, Case]:
        return self.first.by_id()

    @cached_property
    def passing(self) -> list[Case]:
        return [case for case in self.first.cases if self.now[case.id].status is Status.PASSED]

    @cached_property
    def edited_cases(self) -> dict[str, TestDef]:
        """By case id."""
        edited, files = set(self.edited), {test.path for test in self.edited}
        found = ((case, self.work.definition(case)) for case in self.first.cases if case.file in files)
        return {case.id: test for case, test in found if test is not None and test in edited}

    @cached_property
    def related(self) -> list[Case]:
        """Passing tests that are likely to run the changed code, the likeliest first."""
        files = related_files(self.code, {case.file for case in self.passing if case.file}, self.sides.work)
        rank = {file: position for position, file in enumerate(files)}
        marked = (function for functions in self.first.reach.values() for function in functions)
        entered = {test for function in marked for test in function.tests}
        near = [
            case for case in self.passing if case.id in entered or case.file in rank or case.id in self.edited_cases
        ]
        return sorted(
            near,
            key=lambda case: (
                case.id not in self.edited_cases,
                case.id not in entered,
                rank.get(case.file or "", len(rank)),
            ),
        )

    def marked_at(self, path: str, line: int) -> Marked | None:
        """The innermost changed function around a line, where the probe could watch it."""
        around = (function for function in self.first.reach.get(path, ()) if function.first <= line <= function.last)
        return max(around, key=lambda function: function.first, default=None)

    def runs_at_import(self, path: str, line: int) -> bool:
        marked = self.marked_at(path, line)
        return marked is not None and "" in marked.tests

    def never_runs(self, path: str, line: int) -> bool:
        """Only where the probe shows it."""
        marked = self.marked_at(path, line)
        return not marked.tests if marked else path in self._never_loaded

    @cached_property
    def _never_loaded(self) -> frozenset[str]:
        """A test can still start a file as a script, or in a process that the probe does not reach."""
        unseen = [c.path for c in self.code if c.path.endswith(".py") and c.path not in self.first.reach]
        if not unseen or self.first.results.format not in ("pytest", "unittest"):
            return frozenset()
        work = self.sides.work
        tests = "\n".join(
            work.texts(p for p in work.paths if "test" in p and p.endswith(".py") and role_of(p).test_side).values()
        )
        starts_processes = bool(re.search(r"subprocess|os\.system|pexpect|multiprocessing", tests))
        packaged = {
            path
            for path in unseen
            if starts_processes and posixpath.join(posixpath.dirname(path), "__init__.py") in work
        }
        words = set(re.findall(r"[\w-]+", tests))
        return frozenset(path for path in unseen if path not in packaged and module_name(path) not in words)

    def time_limit(self, cases: Iterable[Case] | None = None) -> float:
        """Generous beside what these tests took on the work, so that only a hang reaches it."""
        in_tests = sum(case.seconds for case in self.first.cases)
        chosen = in_tests if cases is None else sum(case.seconds for case in cases)
        # The work may have run on a warm build, where another tree needs a whole one.
        return (
            (120 if self.first.results.format in ("go", "cargo") else 8)
            + 4 * max(0.0, self.first.seconds - in_tests)
            + 5 * chosen
        )

    def still_passing(self, cases: Sequence[Case], *, as_user: bool = False) -> list[Case]:
        """Those that pass once more on the work. One that depends on order, chance or earlier runs shows nothing."""
        job = Job(
            "confirming on the work",
            self.sides.work,
            self.command,
            selecting(cases),
            self.time_limit(),
            as_user=as_user,
        )
        again = self.bench.run(job, again=True).by_id()
        return [case for case in cases if case.id in again and again[case.id].status is Status.PASSED]

    def safe_to_try(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        if self.first.confinement != Method.NONE or not mutants:
            return list(mutants)
        work = self.sides.work
        return without_side_effects(mutants, work.texts(path for path in work.paths if role_of(path) is Role.SOURCE))

    def on_base(self, select: Selection | None, *, again: bool = False) -> SuiteRun | None:
        if self.base_command is None:
            return None
        limit = None if select is None else self.patient_limit
        return self.bench.run(Job("on the base", self.sides.base, self.base_command, select, limit), again=again)

    @property
    def patient_limit(self) -> float:
        """For the base's tests, which may be slower than any that the work still has."""
        return 30 + self.time_limit()
