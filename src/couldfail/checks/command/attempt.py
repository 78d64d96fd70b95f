"""One run of the command, and what it amounts to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from couldfail.checks.command.error_excerpt import MAX_LINES, telling_lines
from couldfail.checks.command.search import found_in
from couldfail.checks.context import CheckContext
from couldfail.core.contract import as_tuple
from couldfail.core.controls import Ending
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.databases.plan import mode_of
from couldfail.engine.executor import Ran
from couldfail.engine.failures import classify_command
from couldfail.engine.scratch import Scratch
from couldfail.results.console.tallies import read_tallies
from couldfail.workspace.variables import relocated


class Attempt(Struct, frozen=True):
    ending: Ending
    why: str
    lines: tuple[str, ...] = ()
    """The telling lines of its output."""
    missing: str | None = None
    """The program or script that was not there."""
    in_setup: bool = False
    """It did not get as far as the command."""
    output: str = ""
    ended_by: str | None = None
    """The `path:line` of the code under test that ended an acceptance script early."""

    @property
    def passed(self) -> bool | None:
        """None where it could not be tried, or gave no answer."""
        undecided = self.in_setup or self.ending in (Ending.HANG, Ending.NOT_STARTED, Ending.REFUSED)
        return None if undecided else self.ending is Ending.PASSED

    @property
    def timed_out(self) -> bool:
        return self.ending is Ending.HANG

    @property
    def refused(self) -> bool:
        return self.ending is Ending.REFUSED


@dataclass
class Runner:
    spec: CommandSpec
    context: CheckContext
    scratch: Scratch
    runs: list[dict[str, Any]] = field(default_factory=list)

    def shell(self, command: str, step: str, env: Mapping[str, str] | None = None) -> Ran:
        """For a search stderr is kept apart, as it holds errors and stdout holds matches."""
        apart, scratch = self.spec.expect == "none", self.scratch
        ran = scratch.run(self.in_the_copy(command), self.spec.timeout, env, apart=apart, is_setup=step == "setup")
        log, digest = scratch.keep(ran.printed)
        self.runs.append(
            {"step": step, "exit": ran.code, "seconds": round(ran.seconds, 3), "log": log, "log_sha256": digest}
        )
        return ran

    def in_the_copy(self, command: str) -> str:
        """With its paths into the checkout leading into the scratch copy."""
        return relocated({"": command}, self.context.repository.root, self.scratch.root)[""]

    def set_up(self, commands: tuple[str, ...] | None = None) -> Attempt | None:
        """Gives what went wrong, if anything did."""
        if not (self.scratch.root / self.spec.dir).is_dir():
            return Attempt(
                Ending.NOT_STARTED, f"the folder {self.spec.dir} is missing", missing=self.spec.dir, in_setup=True
            )
        unmigrated = mode_of(self.spec) == "migrated" and self.scratch.migrate(self.spec.timeout)
        own = as_tuple(self.spec.setup) if commands is None else commands
        for command, ran in [unmigrated] if unmigrated else ((each, self.shell(each, "setup")) for each in own):
            if ran.code:
                failed = self.failure(ran)
                why = f"its setup `{one_line(command, 60)}` {failed.why}"
                return Attempt(failed.ending, why, failed.lines, failed.missing, in_setup=True)
        return None

    def attempt(self, step: str, command: str | None = None, env: Mapping[str, str] | None = None) -> Attempt:
        command = command or self.spec.run
        ran = self.shell(command, step, env)
        if self.spec.expect == "none" and not ran.stopped and not (ran.refusal and ran.code > 1):
            return self._search(command, ran)
        if self.spec.acceptance and not ran.stopped and (idle := without_tests(ran)):
            return idle
        if ran.code:
            return self.failure(ran)
        unmet = [f"lacks {text!r}" for text in as_tuple(self.spec.contains) if text not in ran.output]
        patterns = as_tuple(self.spec.matches)
        unmet += [f"does not match /{pattern}/" for pattern in patterns if not re.search(pattern, ran.output, re.M)]
        if unmet:
            lines = self._shown(ran.output.strip().split("\n")[-MAX_LINES:])
            printed = f"it ends in {lines[-1]!r}" if lines else "it printed nothing"
            return Attempt(Ending.ASSERTION, f"exits 0, but its output {one_line(unmet[0], 80)}: {printed}", lines)
        matched = self.spec.contains or self.spec.matches
        return Attempt(Ending.PASSED, "exits 0 with the expected output" if matched else "exits 0", output=ran.output)

    def failure(self, ran: Ran) -> Attempt:
        failure, shown = classify_command(ran), self._shown(telling_lines(ran.printed))
        if ran.refusal:
            why = f"needs {ran.refusal.what}"
        elif ran.stopped:
            why = f"did not end within {self.spec.timeout:g} s" if ran.stopped == "time" else "printed without end"
        elif failure.ending is Ending.NOT_STARTED:
            why = "was killed from outside, or ran out of memory"
        elif failure.missing:
            why = f"cannot find {failure.missing}"
        else:
            why = f"exits {ran.code}: {shown[0]}" if shown else f"exits {ran.code} with no output"
        return Attempt(failure.ending, why, shown, failure.missing, output=ran.printed)

    def _search(self, command: str, ran: Ran) -> Attempt:
        hits = found_in(command, ran, ran.errors)
        if hits is None:
            failed = self.failure(ran)
            why = failed.why if ran.code > 1 or ran.code < 0 else f"complains: {(failed.lines or ('?',))[0]}"
            return Attempt(Ending.NOT_STARTED, why, failed.lines, failed.missing)
        if not hits:
            return Attempt(Ending.PASSED, "finds nothing")
        shown = self._shown(hits[:MAX_LINES])
        more = f" and {len(hits) - 1} more" if len(hits) > 1 else ""
        return Attempt(Ending.ASSERTION, f"finds {shown[0]}{more}", shown)

    def _shown(self, lines: list[str]) -> tuple[str, ...]:
        secrets, copy = self.scratch.secrets(), f"{self.scratch.root}/"
        return tuple(one_line(mask(line, secrets).replace(copy, ""), 160) for line in lines if line.strip())


def without_tests(ran: Ran) -> Attempt | None:
    """A test runner that skipped everything, or found nothing to run, has neither passed nor failed."""
    tallies = read_tallies(ran.output[-200_000:])
    if not tallies or not all(tally.empty and not tally.failed for tally in tallies) or ran.code not in (0, 5):
        return None
    return Attempt(Ending.NOT_STARTED, f"runs no test: {one_line(tallies[0].quote, 100)}")
