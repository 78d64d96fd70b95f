"""Starts the search for broken names, and ends it once the tests are over."""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.crashes import gap_for
from couldfail.checks.names.data_files import broken_data
from couldfail.checks.names.rules import OUT_OF_TIME, UNCHECKED
from couldfail.checks.names.scratch_runs import Runs
from couldfail.checks.suite.suite import Suite
from couldfail.core.report import Finding
from couldfail.core.roles import family_of
from couldfail.workspace.locks import OutOfBudgetError

_FAMILIES = ("python", "javascript")
"""Each has a package here, whose `search.Search` takes `Runs` and gives `findings`. The others have compilers."""
_IMPORTS_ANY_FILE = _ASKS_A_COMPILER = "javascript"


class NameSearch:
    """What needs no scratch copy starts at once. The rest waits for the tests' copy, as a second one costs more."""

    def __init__(self, context: CheckContext, suites: Sequence[Suite]) -> None:
        self._context = context
        touched = {family_of(path): path for c in reversed(context.changes) for path in (c.old_path, c.path) if path}
        gone = [c.old_path for c in context.changes if c.old_path and (c.deleted or c.old_path != c.path)]
        if gone and any(family_of(path) == _IMPORTS_ANY_FILE for path in context.work.paths):
            touched.setdefault(_IMPORTS_ANY_FILE, gone[0])
        self._searches = [
            (family, touched[family], import_module(f"{__package__}.{family}.search").Search(Runs(context, suites)))
            for family in _FAMILIES
            if family in touched
        ]

    def findings(self, *, is_hurried: bool = False) -> list[Finding]:
        """An answer that is hurried has a failure to tell, and does not wait for a compiler."""
        found = list(broken_data(self._context.changes))
        for family, path, search in self._searches:
            if is_hurried and family == _ASKS_A_COMPILER:
                found.append(OUT_OF_TIME.at(path, None, "names were not checked, as another check has failed"))
            else:
                self._collect(found, search.findings, path)
        return [each for each in dict.fromkeys(found) if (each.path, each.line) not in self._context.told]

    def close(self) -> None:
        for *_, search in self._searches:
            search.close()

    def _collect(self, found: list[Finding], findings: Callable[[], Iterable[Finding]], path: str) -> None:
        """What was found before a failure stands."""
        try:
            for finding in findings():
                found.append(finding)
        except OutOfBudgetError:
            found.append(OUT_OF_TIME.at(path, None, "the budget ran out before names were checked"))
        except Exception as error:
            why = gap_for(error, self._context.store_log)
            found.append(replace(UNCHECKED.at(path, None, f"names were not checked: {why.summary}"), next=why.next))
