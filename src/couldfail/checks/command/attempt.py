"""One run of the command, and what it amounts to."""

import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from couldfail.checks.command.search import found_in
from couldfail.checks.command.telling import MAX_LINES, telling_lines
from couldfail.checks.scene import Scene
from couldfail.core.contract import as_tuple
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.core.verdict import Control, Outcome
from couldfail.results.console.tallies import read_tallies
from couldfail.runners.scratch import Ran, Scratch
from couldfail.sandbox.refusals import ALLOW_IT, Refusal
from couldfail.workspace.variables import relocated

NO_PROGRAM = re.compile(
    r"(?:sh|bash|make(?:\[\d+\])?|env): (?:line )?(?:\d+: )?(?:exec: )?\W?([^\s:]+?)\W?: "
    r"(?:(?:command )?not found|No such file or directory)$"
    r"|\d+: ([^\s:]+): (?:command )?not found$"
    r"|python[\d.]*: No module named '?([\w.]+)|python[\d.]*: can't open file '(?:.*/)?(.+)'"
    r"|sh: \d+: [Cc]an(?:no|')t open ([^\s:]+)|Missing script: \"?([\w:-]+)"
    r"|No rule to make target .([^\s']+)'\.|^ERROR: (?:file or directory )?not found: (?:.*/)?(.+)",
    re.M,
)
_ONLY_BASH = re.compile(r"\bset -\w*o pipefail|\[\[ |<<<|\s<\(|(^|[;&|]\s*)source ", re.M)


class Attempt(Struct, frozen=True):
    passed: bool | None
    """None where it could not be tried, or gave no answer."""
    why: str
    lines: tuple[str, ...] = ()
    """The telling lines of its output."""
    missing: str | None = None
    """The program or script that was not there."""
    timed_out: bool = False
    in_setup: bool = False
    """It did not get as far as the command."""
    output: str = ""
    ended_by: str | None = None
    """The `path:line` of the code under test that ended an acceptance script early."""
    refusal: Refusal | None = None


@dataclass
class Runner:
    spec: CommandSpec
    scene: Scene
    scratch: Scratch
    runs: list[dict[str, Any]] = field(default_factory=list)

    def shell(self, command: str, step: str, env: Mapping[str, str] | None = None) -> tuple[Ran, str]:
        """Gives stderr apart for a search, where it holds errors and stdout holds matches."""
        command = in_its_shell(self.in_the_copy(command))
        if self.spec.expect == "none":
            ran, errors = self.scratch.run_apart(command, self.spec.timeout, env, is_setup=step == "setup")
        else:
            ran, errors = self.scratch.run(command, self.spec.timeout, env, is_setup=step == "setup"), ""
        facts = {"exit": ran.code, "seconds": round(ran.seconds, 3), "log": ran.log, "log_sha256": ran.log_sha256}
        self.runs.append({"step": step, **facts})
        return ran, errors

    def in_the_copy(self, command: str) -> str:
        """With its paths into the checkout leading into the scratch copy."""
        return relocated({"": command}, self.scene.repository.root, self.scratch.root)[""]

    def set_up(self, commands: tuple[str, ...] | None = None) -> Attempt | None:
        """Gives what went wrong, if anything did."""
        if not (self.scratch.root / self.spec.dir).is_dir():
            return Attempt(None, f"the folder {self.spec.dir} is missing", missing=self.spec.dir, in_setup=True)
        for command in as_tuple(self.spec.setup) if commands is None else commands:
            ran, errors = self.shell(command, "setup")
            if ran.code:
                failed = self.failure(ran, errors)
                why = f"its setup `{one_line(command, 60)}` {failed.why}"
                return Attempt(
                    None, why, failed.lines, failed.missing, failed.timed_out, in_setup=True, refusal=failed.refusal
                )
        return None

    def attempt(self, step: str, command: str | None = None, env: Mapping[str, str] | None = None) -> Attempt:
        command = command or self.spec.run
        ran, errors = self.shell(command, step, env)
        if self.spec.expect == "none" and not ran.stopped and not (ran.refusal and ran.code > 1):
            return self._search(command, ran, errors)
        if self.spec.acceptance and not ran.stopped and (idle := without_tests(ran)):
            return idle
        if ran.code:
            return self.failure(ran, errors)
        unmet = [f"lacks {text!r}" for text in as_tuple(self.spec.contains) if text not in ran.output]
        patterns = as_tuple(self.spec.matches)
        unmet += [f"does not match /{pattern}/" for pattern in patterns if not re.search(pattern, ran.output, re.M)]
        if unmet:
            lines = self._shown(ran.output.strip().split("\n")[-MAX_LINES:])
            printed = f"it ends in {lines[-1]!r}" if lines else "it printed nothing"
            return Attempt(False, f"exits 0, but its output {one_line(unmet[0], 80)}: {printed}", lines)
        matched = self.spec.contains or self.spec.matches
        return Attempt(True, "exits 0 with the expected output" if matched else "exits 0", output=ran.output)

    def failure(self, ran: Ran, errors: str = "") -> Attempt:
        output = ran.output + errors
        shown = self._shown(telling_lines(output))
        if ran.refusal:
            return Attempt(None, f"needs {ran.refusal.what}", shown, refusal=ran.refusal)
        if ran.stopped:
            why = f"did not end within {self.spec.timeout:g} s" if ran.stopped == "time" else "printed without end"
            return Attempt(None, why, shown, timed_out=True)
        if ran.code in (-9, -15, 137):
            return Attempt(None, "was killed from outside, or ran out of memory", shown)
        found = NO_PROGRAM.search(output[-20_000:])
        missing = next(filter(None, found.groups())) if found else "a program" if ran.code == 127 else None
        quote = f": {shown[0]}" if shown else " with no output"
        why = f"cannot find {missing}" if missing else f"exits {ran.code}{quote}"
        return Attempt(False, why, shown, missing, output=output)

    def confirmed(self, control: Control, passes_on_work: Callable[[], bool]) -> Control:
        """A refusal by the sandbox is never a catch."""
        if control.outcome is Outcome.CAUGHT and (doubt := self.scratch.unsettled_doubt(passes_on_work)):
            return Control(Outcome.NOT_RUN, f"its control needs {doubt.what}", control.method, ALLOW_IT)
        return control

    def _search(self, command: str, ran: Ran, errors: str) -> Attempt:
        hits = found_in(command, ran, errors)
        if hits is None:
            failed = self.failure(ran, errors)
            why = failed.why if ran.code > 1 or ran.code < 0 else f"complains: {(failed.lines or ('?',))[0]}"
            return Attempt(None, why, failed.lines, failed.missing)
        if not hits:
            return Attempt(True, "finds nothing")
        shown = self._shown(hits[:MAX_LINES])
        more = f" and {len(hits) - 1} more" if len(hits) > 1 else ""
        return Attempt(False, f"finds {shown[0]}{more}", shown)

    def _shown(self, lines: list[str]) -> tuple[str, ...]:
        secrets, copy = self.scratch.secrets(), f"{self.scratch.root}/"
        return tuple(one_line(mask(line, secrets).replace(copy, ""), 160) for line in lines if line.strip())


def in_its_shell(command: str) -> str:
    """Commands go to `sh`, which may lack what people type in bash."""
    bash = _ONLY_BASH.search(command) and shutil.which("bash")
    return shlex.join([bash, "-c", command]) if bash else command


def without_tests(ran: Ran) -> Attempt | None:
    """A test runner that skipped everything, or found nothing to run, has neither passed nor failed."""
    tallies = read_tallies(ran.output[-200_000:])
    if not tallies or not all(tally.empty and not tally.failed for tally in tallies) or ran.code not in (0, 5):
        return None
    return Attempt(None, f"runs no test: {one_line(tallies[0].quote, 100)}")
