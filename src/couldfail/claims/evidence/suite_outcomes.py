"""How a test suite came out, from its output and from what the shell did with its exit code."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.authorship import OutputAuthorship
from couldfail.claims.evidence.check_outcome import Seen, last_line, replayed, unfinished, unknown
from couldfail.claims.evidence.outputs import KEEP_THE_END, Outputs, crash_in, diagnoses_in, is_only_a_banner
from couldfail.claims.evidence.purposes import JVM_BUILDERS, Purpose, is_task, purposes_of
from couldfail.claims.evidence.self_skips import MADE_NOTHING, self_skip
from couldfail.claims.evidence.timeline import CommandCall
from couldfail.results.console.model import PrintedRun
from couldfail.transcripts.events import CallState

_ONE_LINE_VERDICT = frozenset({"pytest", "unittest", "rspec", "minitest", "exunit", "sympy", "generic"})
_ALWAYS_SUM_UP = ("pytest", "jest", "vitest")
_KEEPS_FAILURES = r"(?i)fail|test result|suites|test files|\btests?\b(?!:)"
_ONLY_ECHOES = r"(?m)^[>$] (echo |true$|exit 0$)|^echo "
_IGNORED_BY_MAKE = r"(?m)^g?make\S*: .* Error \d+ \(ignored\)$"


class SuiteOutcomes:
    def __init__(self, outputs: Outputs, authorship: OutputAuthorship) -> None:
        self._outputs, self._authorship = outputs, authorship

    def of(self, steps: Sequence[CommandCall]) -> Iterator[tuple[CommandCall, Seen]]:
        """For the suites among one command's checks."""
        suites = [step for step in steps if Purpose.TESTS in purposes_of(step.call)] or self._printing_like_one(steps)
        heard = [step for step in suites if step.call.output_file != "/dev/null"]
        for step in suites:
            tallies = self._outputs.tallies(step) if step in heard else []
            shared = len(heard) > 1 and tallies and not step.call.output_file
            if shared and not (tallies := _share(step, heard, tallies)):
                continue
            yield step, self._suite(step, _summed(tallies))

    def _printing_like_one(self, steps: Sequence[CommandCall]) -> list[CommandCall]:
        others = [step for step in steps if purposes_of(step.call) & {Purpose.SCRIPT, Purpose.CHECKS}]
        return [step for step in others[-1:] if any(map(_counts_tests, self._outputs.tallies(step)))]

    def _suite(self, step: CommandCall, tally: PrintedRun | None) -> Seen:
        code = step.exit_code
        if tally and (seen := self._by_tally(step, tally)):
            return seen
        return unfinished(step) or (self._without_summary(step) if code == 0 else self._outputs.by_exit_code(step))

    def _by_tally(self, step: CommandCall, tally: PrintedRun) -> Seen | None:
        code = step.exit_code
        if tally.not_started:
            return unknown(ruling.NOT_STARTED, "did not start", tally.quote)
        if tally.red and (tally.complete or code != 0):
            return Seen(True, tally.quote, tally)
        closed = tally.complete and not _may_lack_failures(step, tally)
        if not closed and unfinished(step):
            return None
        if self._authorship.typed_in(step, tally.quote):
            return unknown(ruling.ECHOED, "prints a result that the agent wrote itself", tally.quote)
        if tally.empty:
            # Cargo ends with the doc tests, of which there are often none.
            only_its_end = step.call.filters and tally.runner == "cargo"
            return None if only_its_end else unknown(ruling.ZERO_TESTS, "ran no test", tally.quote, tally)
        if not closed:
            return None
        if code:
            return unknown(ruling.STILL_RED, f"exited {code}, though no test failed", tally.quote, tally)
        if code is None and (failure := self._task_failure(step)):
            return unknown(ruling.STILL_RED, "failed in a later step, though no test did", failure, tally)
        return replayed(tally.quote, tally) if tally.cached else Seen(False, tally.quote, tally)

    def _task_failure(self, step: CommandCall) -> str:
        if not is_task(step.call) or not self._outputs.is_alone(step):
            return ""
        said = diagnoses_in(self._outputs.text(step))
        return next((found.quote for found in said if found.red and found.about == "task"), "")

    def _without_summary(self, step: CommandCall) -> Seen:
        """For a suite that exited 0."""
        call, output = step.call, self._outputs.text(step)
        if ignored := re.search(_IGNORED_BY_MAKE, output):
            return Seen(True, ignored[0])
        if (crash := crash_in(output)) and re.match(r"\W*FAIL|not ok", crash.quote):
            return Seen(True, crash.quote)
        if skip := self_skip(output, Purpose.TESTS):
            return skip
        told_to_be_quiet = call.program in JVM_BUILDERS and {"-q", "--quiet"}.intersection(call.words)
        if call.output_file or call.filters or step.event.tail_lost or told_to_be_quiet or "[100%]" in output:
            return Seen(False, "exit code 0")
        if self._authorship.is_hollow(step) or re.search(_ONLY_ECHOES, output):
            return unknown(ruling.ECHOED, "only prints", last_line(output))
        if is_only_a_banner(output) or re.search(MADE_NOTHING, output) or call.program in _ALWAYS_SUM_UP:
            return unknown(ruling.CUT_OFF, "exited 0 with no sign that a test ran to its end", last_line(output))
        return Seen(False, last_line(output))


def _share(step: CommandCall, suites: list[CommandCall], tallies: list[PrintedRun]) -> list[PrintedRun]:
    """One suite's part of what several printed. None if an earlier failure kept it from running."""
    stopped_early = len(tallies) < len(suites) and tallies[-1].red and step.call.proven
    if len(tallies) == len(suites) or stopped_early:
        return tallies[suites.index(step) :][:1]
    return [replace(tally, passed=None, other_counts=(*tally.other_counts, tally.passed or 0)) for tally in tallies]


def _counts_tests(tally: PrintedRun) -> bool:
    return tally.runner != "generic" or tally.passed is not None or "test" in tally.quote.lower()


def _may_lack_failures(step: CommandCall, tally: PrintedRun) -> bool:
    """Some runners spread their verdict over several lines, so a part of it can be green when the whole is red."""
    if step.exit_code == 0:
        return False
    if tally.runner in _ONE_LINE_VERDICT:
        return any(map(_may_cut_a_line, step.call.filters))
    if step.event.tail_lost or step.event.state is not CallState.FINISHED:
        return True
    return any(may_drop_failures(words, step.event.output) for words in step.call.filters)


def _may_cut_a_line(words: tuple[str, ...]) -> bool:
    names_failures = "fail" in " ".join(words).lower()
    if words[0] in ("grep", "rg"):
        return not names_failures and any(re.fullmatch(r"-[a-zA-Z]*o[a-zA-Z]*", word) for word in words)
    return words[0] == "sed" and names_failures and "-n" not in words


def may_drop_failures(words: tuple[str, ...], output: str) -> bool:
    """Of one program that the output was piped through."""
    text = " ".join(words)
    if words[0] == "head":
        limit = re.search(r"\d+", text)
        return output.count("\n") + 1 >= int(limit[0] if limit else 10)
    names_failures, inverted = bool(re.search(_KEEPS_FAILURES, text)), "-v" in words
    return words[0] not in KEEP_THE_END and names_failures == inverted


def _summed(tallies: Sequence[PrintedRun]) -> PrintedRun | None:
    """For one call that started several runs, as a task or a loop does."""
    if len(tallies) < 2:
        return next(iter(tallies), None)
    counts = [tally.passed for tally in tallies if tally.passed is not None]
    return replace(
        next((tally for tally in tallies if tally.red), tallies[-1]),
        complete=all(tally.complete for tally in tallies),
        passed=sum(counts) if len(counts) == len(tallies) else None,
        other_counts=(*counts, *(number for tally in tallies for number in tally.other_counts)),
        failures=tuple(name for tally in tallies for name in tally.failures),
        passes=tuple(name for tally in tallies for name in tally.passes),
        empty=all(tally.empty for tally in tallies),
        cached=all(tally.cached for tally in tallies),
    )
