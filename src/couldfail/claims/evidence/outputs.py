"""What a call printed, wherever it went. Each reader of output is imported only when it is needed."""

import re

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.check_outcome import Seen, last_line, unknown
from couldfail.claims.evidence.purposes import purposes_of
from couldfail.claims.evidence.timeline import CommandCall, Timeline
from couldfail.results.console.model import Crash, Diagnosis, PrintedRun
from couldfail.syntax.shell import Call

KEEP_THE_END = frozenset({"tail", "tee", "cat"})
_NOT_FOUND = (126, 127)
_KILLED = (124, 130, 137, 143)


class Outputs:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._tallies: dict[str, list[PrintedRun]] = {}

    def text(self, step: CommandCall) -> str:
        """With what later commands read from the file that it wrote to."""
        timeline, log = self._timeline, _log_of(step.call)
        output = timeline.printed(step.at[0])
        if not log or (step.event.script.count(log) > 1 and not step.call.background):
            return output
        for index in (n for n, event in timeline.commands if n > step.at[0] and log in event.script):
            if any(_log_of(later.call) == log for later in timeline.steps(index)):
                break
            if self._read(text := timeline.printed(index)) or not self._read(output):
                output = text
        return output

    def tallies(self, step: CommandCall) -> list[PrintedRun]:
        return self._read(self.text(step))

    def by_exit_code(self, step: CommandCall) -> Seen:
        """For a check whose output holds no verdict that we know, and that is not known to have exited 0."""
        output, code = self.text(step), step.exit_code
        crash = crash_in(output)
        if code in _NOT_FOUND or (crash and crash.environment):
            return unknown(ruling.NOT_STARTED, "did not start", crash.quote if crash else last_line(output))
        if code in _KILLED or (code or 0) < 0:
            return unknown(ruling.CUT_OFF, "was killed before its end", last_line(output))
        sign = next((found for found in diagnoses_in(output) if found.red and found.about != "lint"), crash)
        if code or (sign and self.is_alone(step)):
            return Seen(True, sign.quote if sign else last_line(output) or f"exit code {code}")
        hidden = "its exit code is not recorded" if step.event.exit_code is None else "its own exit code is hidden"
        return unknown(ruling.CUT_OFF, f"shows no result, and {hidden}", last_line(output))

    def is_alone(self, step: CommandCall) -> bool:
        """Whether it is its command's only check, so that any failure in the output is its own."""
        return sum(bool(purposes_of(other.call)) for other in self._timeline.steps(step.at[0])) == 1

    def _read(self, output: str) -> list[PrintedRun]:
        from couldfail.results.console.tallies import read_tallies

        if output not in self._tallies:
            self._tallies[output] = read_tallies(output)
        return self._tallies[output]


def crash_in(output: str) -> Crash | None:
    from couldfail.results.console.crashes import read_crash

    return read_crash(output)


def diagnoses_in(output: str) -> list[Diagnosis]:
    from couldfail.results.console.diagnoses import read_diagnoses

    return read_diagnoses(output) if output.strip() else []


def is_only_a_banner(output: str) -> bool:
    """npm, pnpm and yarn name the script before they run it."""
    return all(re.match(r"\s*$|[>$] |yarn run v|Done in \d", line) for line in output.splitlines())


def _log_of(call: Call) -> str:
    log = call.output_file or next((words[-1] for words in call.filters if words[:1] == ("tee",) and words[1:]), "")
    return "" if log.startswith("/dev/") else log
