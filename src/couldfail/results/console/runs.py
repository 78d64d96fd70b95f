"""Gathers one runner's lines into tallies."""

from msgspec.structs import replace

from couldfail.results.console.model import PrintedRun


class RunCollector:
    """A reader reports each line it knows. A closing verdict outranks every line before it."""

    def __init__(self, runner: str) -> None:
        self.runner = runner
        self.found: list[tuple[int, PrintedRun]] = []
        """Each with the number of its deciding line."""
        self.logs: list[range] = []
        """Lines that this runner printed for its tests. Another runner's words there are not a run."""
        self._late: dict[int, list[str]] = {}
        self._reset()

    def _reset(self) -> None:
        self.failures: dict[str, None] = {}
        self.passes: dict[str, None] = {}
        self._log_start: int | None = None
        self.first_red: tuple[int, str] | None = None
        self._last: tuple[int, str] | None = None

    @property
    def under_way(self) -> bool:
        return self._last is not None

    @property
    def red(self) -> bool:
        return self.first_red is not None

    @property
    def just_failed(self) -> bool:
        """Whether details that come now belong to the red run that has closed."""
        return not self.under_way and bool(self.found) and self.found[-1][1].red

    def begin_log(self, at: int) -> None:
        """From here to the closing verdict, if there is one, tests may print anything."""
        if self._log_start is None:
            self._log_start = at

    def saw(self, at: int, line: str, passed: str = "") -> None:
        self._last = at, line
        if passed:
            self.passes[passed] = None

    def fail(self, at: int, line: str, name: str = "") -> None:
        self._last = at, line
        self.first_red = self.first_red or self._last
        if name:
            self.failures[name] = None

    def close(
        self,
        at: int,
        line: str,
        passed: int | None = None,
        failed: int | None = None,
        skipped: int = 0,
        *,
        red: bool = False,
        complete: bool = True,
        deselected: int = 0,
        other_counts: tuple[int, ...] = (),
        groups: int | None = None,
        empty: bool = False,
        cached: bool = False,
    ) -> None:
        red = red or bool(failed)
        failures = self.failures if red else {}
        tally = PrintedRun(
            runner=self.runner,
            quote=line.strip(),
            red=red,
            complete=complete,
            passed=passed,
            failed=failed,
            skipped=skipped,
            deselected=deselected,
            other_counts=tuple(count for count in dict.fromkeys(other_counts) if count and count != passed),
            groups=groups,
            failures=tuple(failures),
            passes=tuple(name for name in self.passes if name not in failures),
            empty=not red and complete and (empty or passed == 0),
            cached=cached,
        )
        self.found.append((at, tally))
        if complete and self._log_start is not None:
            self.logs.append(range(self._log_start, at))
        self._reset()

    def cut(self) -> "RunCollector":
        """End a run whose closing verdict is not in the output."""
        if deciding := self.first_red or self._last:
            self.close(*deciding, red=self.red, complete=False)
        return self

    def refuse(self, at: int, line: str) -> None:
        """The code was not tried, so the run is neither red nor complete."""
        self.found.append((at, PrintedRun(runner=self.runner, quote=line.strip(), not_started=True)))
        self._reset()

    def amend(self, failure: str) -> None:
        """Name a failure of the last run, for runners that list them after the verdict."""
        self._late.setdefault(len(self.found) - 1, []).append(failure)

    def overrule(self, line: str) -> None:
        """A line after the last run's counts says that it failed all the same."""
        at, tally = self.found[-1]
        if not tally.red:
            self.found[-1] = at, replace(tally, red=True, empty=False, quote=line.strip())

    def tallies(self) -> list[tuple[int, PrintedRun]]:
        found = list(self.found)
        for index, names in self._late.items():
            at, tally = found[index]
            if tally.red:
                found[index] = at, replace(tally, failures=tuple(dict.fromkeys((*tally.failures, *names))))
        return found
