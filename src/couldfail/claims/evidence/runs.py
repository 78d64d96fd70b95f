"""The checks that the agent ran, newest first."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from couldfail.claims.evidence import purposes, ruling
from couldfail.claims.evidence.authorship import OutputAuthorship
from couldfail.claims.evidence.changes import Changes
from couldfail.claims.evidence.check_outcome import Seen, unknown
from couldfail.claims.evidence.outcomes import Outcomes
from couldfail.claims.evidence.purposes import Purpose, family_of_call, purposes_of
from couldfail.claims.evidence.selection import Selection, selection_of
from couldfail.claims.evidence.timeline import START, CommandCall, Moment, Timeline, mentions, same_file
from couldfail.core.roles import family_of
from couldfail.results.console.model import PrintedRun


class CheckRun(Struct, frozen=True):
    step: CommandCall
    purpose: Purpose
    seen: Seen
    selection: Selection
    in_a_copy: bool = False
    """It is a suite or a tool, and ran in a temporary folder outside the project."""

    @property
    def at(self) -> Moment:
        return self.step.at

    @property
    def tally(self) -> PrintedRun | None:
        return self.seen.tally

    @property
    def green(self) -> bool:
        return self.seen.red is False and self.seen.doubt is None

    @property
    def red(self) -> bool:
        return self.seen.red is True

    @property
    def failures(self) -> set[str]:
        return set(self.tally.failures if self.tally else ())

    @property
    def name(self) -> str:
        return self.step.name

    def is_like(self, other: "CheckRun") -> bool:
        """Whether the two could be runs of one suite, or of one tool."""
        ours, theirs = self.step.call, other.step.call
        if self.purpose is not other.purpose:
            return False
        if self.purpose is Purpose.SCRIPT:
            return _identity(self) == _identity(other)
        if self.purpose is not Purpose.TESTS:
            return ours.program == theirs.program or purposes.is_task(ours)
        families = {family_of_call(ours), family_of_call(theirs)}
        return len(families) == 1 or "" in families

    def covers(self, other: "CheckRun") -> bool:
        return self.is_like(other) and (self.purpose is not Purpose.TESTS or self.selection.covers(other.selection))

    def includes(self, test: str) -> bool:
        return test in (self.tally.passes if self.tally else ()) or self.selection.includes(test)

    def repeats(self, red: "CheckRun") -> bool:
        """Whether it gave what failed in an earlier run the chance to fail again."""
        if self.seen.red is None:
            return False
        if self.covers(red):
            return not (self._leaves_out_tests(red) if self.purpose is Purpose.TESTS else self._leaves_out_files(red))
        named = set(self.tally.passes if self.tally else ())
        return not red.selection.whole and bool(red.failures) and red.failures <= named

    def passes_no_more_than(self, red: "CheckRun") -> bool:
        ours, theirs = self.tally, red.tally
        if ours is None or theirs is None or ours.passed is None or theirs.passed is None:
            return False
        return bool(theirs.failed) and ours.passed <= theirs.passed

    def _leaves_out_tests(self, red: "CheckRun") -> bool:
        """A setting, a mark or Go's default of one package narrows a run without a word in its command."""
        ours, theirs = self.tally, red.tally
        if ours is None or theirs is None:
            return False
        if self.step.call.program == "go" and "..." not in self.step.text and "..." in red.step.text:
            return bool(theirs.groups)
        silenced = ours.skipped + ours.deselected > theirs.skipped + theirs.deselected
        return silenced and self.passes_no_more_than(red)

    def _leaves_out_files(self, red: "CheckRun") -> bool:
        files = list(filter(family_of, self.step.call.operands))
        if not files or self.purpose not in (Purpose.LINT, Purpose.TYPES):
            return False
        blamed = re.findall(r"(?m)^(?: *--> )?([\w./-]+\.\w+)(?:[:(]\d|$)", red.step.event.output)
        wanted = blamed or list(filter(family_of, red.step.call.operands))
        return not wanted or not all(any(same_file(path, own) for own in files) for path in wanted)


def _identity(run: CheckRun) -> tuple[object, ...]:
    call = run.step.call
    script = purposes.script_of(call)
    return (
        (posixpath.basename(script), call.words[call.words.index(script) + 1 :]) if script else (call.words, call.stdin)
    )


class CheckRuns:
    def __init__(self, timeline: Timeline, changes: Changes) -> None:
        self._timeline, self._changes = timeline, changes
        self.authorship = OutputAuthorship(timeline, changes)
        self._outcomes = Outcomes(timeline, self.authorship)
        self._found: dict[tuple[Purpose, int], list[CheckRun]] = {}

    def back(self, *wanted: Purpose, since: Moment = START, before: Moment | None = None) -> Iterator[CheckRun]:
        hints, until = purposes.hints_for(wanted), before or self._timeline.end
        for index, event in reversed(self._timeline.commands):
            if index < since[0]:
                return
            if index > until[0]:
                continue
            if "./" in event.script or "bin/" in event.script or ".sh" in event.script or mentions(event.script, hints):
                found = (run for purpose in wanted for run in self._of(purpose, index))
                yield from sorted(
                    (run for run in found if since < run.at < until), key=lambda run: run.at, reverse=True
                )

    def _of(self, purpose: Purpose, index: int) -> list[CheckRun]:
        if (purpose, index) not in self._found:
            steps = [step for step in self._timeline.steps(index) if purposes_of(step.call)]
            self._found[purpose, index] = [
                self._run(step, purpose, seen) for step, seen in self._outcomes.of(purpose, steps)
            ]
        return self._found[purpose, index]

    def _run(self, step: CommandCall, purpose: Purpose, seen: Seen) -> CheckRun:
        changes, folder = self._changes, self._timeline.path(".", step)
        selection = selection_of(step.call, "" if folder in (".", "tests", "test") else folder)
        in_a_copy = purpose is not Purpose.SCRIPT and not purposes.script_of(step.call) and changes.is_a_copy(folder)
        if in_a_copy and changes.latest_in_code and not changes.inside(folder, START, self._timeline.end):
            seen = unknown(ruling.NOTHING_RAN, f"ran in {folder}, where none of the work was done", seen.quote)
        return CheckRun(step, purpose, seen, selection, in_a_copy)
