"""How each check in a command came out."""

from collections.abc import Iterator, Sequence

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.authorship import OutputAuthorship
from couldfail.claims.evidence.check_outcome import Seen, last_line, unfinished, unknown
from couldfail.claims.evidence.outputs import KEEP_THE_END, Outputs, crash_in
from couldfail.claims.evidence.purposes import Purpose, purposes_of
from couldfail.claims.evidence.self_skips import self_skip
from couldfail.claims.evidence.suite_outcomes import SuiteOutcomes
from couldfail.claims.evidence.timeline import CommandCall, Timeline
from couldfail.claims.evidence.tool_outcomes import tool_outcome


class Outcomes:
    def __init__(self, timeline: Timeline, authorship: OutputAuthorship) -> None:
        self._outputs, self._authorship = Outputs(timeline), authorship
        self._suites = SuiteOutcomes(self._outputs, authorship)

    def of(self, purpose: Purpose, steps: Sequence[CommandCall]) -> Iterator[tuple[CommandCall, Seen]]:
        """For those of one command's checks that have this purpose."""
        if purpose is Purpose.TESTS:
            return self._suites.of(steps)
        if purpose is Purpose.SCRIPT:
            suites = [step for step, _ in self._suites.of(steps)]
            scripts = (step for step in steps if purposes_of(step.call) == {purpose} and step not in suites)
            return ((step, self._script(step)) for step in scripts)
        found = ((step, tool_outcome(step, purpose, self._outputs, self._authorship)) for step in steps)
        return ((step, seen) for step, seen in found if seen)

    def _script(self, step: CommandCall) -> Seen:
        if ending := unfinished(step):
            return ending
        output, code = self._outputs.text(step), step.exit_code
        crash = crash_in(output)
        if crash and code == 0 and crash.quote not in last_line(output):
            # A script that handles an error may print it, and then go on to succeed.
            return unknown(ruling.UNCONFIRMED, "printed an error, yet exited 0")
        if code or crash:
            return self._outputs.by_exit_code(step)
        if self._authorship.is_hollow(step):
            return Seen(False, last_line(output), None, ruling.ECHOED, "checks nothing: it only prints")
        if output.count("\n") < 3 and (skip := self_skip(output, Purpose.SCRIPT)):
            return skip
        a_crash_would_show = all(words[0] in KEEP_THE_END for words in step.call.filters)
        if code == 0 or (step.event.exit_code is None and a_crash_would_show):
            return Seen(False, last_line(output) or "exit code 0")
        return self._outputs.by_exit_code(step)
