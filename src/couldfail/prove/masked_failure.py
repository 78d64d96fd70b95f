"""Exit code 0 that is no pass: the command drops a failure's code, or the output tells of one."""

import re

from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line, word_set
from couldfail.results.console.crashes import read_crash
from couldfail.results.console.tallies import read_tallies
from couldfail.syntax.shell import Call, always_passes, calls_in

LET_THROUGH = "Let a failure's exit code through: no pipe, no `|| true`, and `set -e` in a script."

_ONLY_RESHAPE = word_set("tail head tee cat sort uniq wc cut tr sed awk column nl tac rev fold fmt paste less more")
_MAY_EXIT = re.compile(r"\bexit\b(?! 0)")
"""Also where that is no call of the script's own: in a function, a trap or a program for awk."""
_STACK = re.compile(r"^(Traceback \(most recent|    at |\tat |panic: |thread '.*panicked)", re.M)
_READ_CHARACTERS = 200_000


def dropped_by(command: str) -> str | None:
    """The end of a command that exits 0 whatever the rest did."""
    calls = [call for call in calls_in(command) if not call.captured]
    if not calls or not (last := calls[-1]).overrules or last.conditional or _MAY_EXIT.search(command):
        return None
    drops = last.always_passes or (last.overrules == "|" and _only_reshapes(last))
    return one_line(" ".join((last.overrules, *last.typed)), 40) if drops else None


def _only_reshapes(call: Call) -> bool:
    """Unlike `grep -q`, which is itself the check."""
    checks_order = call.program == "sort" and not {"-c", "-C", "--check"}.isdisjoint(call.words)
    return call.program in _ONLY_RESHAPE and not checks_order and "xargs" not in call.launchers


def constant_notice(command: str) -> tuple[Finding, ...]:
    notice = Finding("always-passes", Level.NOTICE, None, None, "this command exits 0 whatever happened")
    return (notice,) if always_passes(command) else ()


def failed_tests_in(output: str) -> str | None:
    """The closing line of the last test runner, if that is red. A program's own "1 failed" may be no failure."""
    tallies = [tally for tally in read_tallies(output[-_READ_CHARACTERS:]) if tally.runner != "generic"]
    return one_line(tallies[-1].quote, 100) if tallies and tallies[-1].failed else None


def why_not_clean(command: str, output: str, signature: str | None) -> str | None:
    """For a run that exits 0. Reads on from "the check"."""
    output = output[-_READ_CHARACTERS:]
    tallies = read_tallies(output)
    if red := next((tally for tally in tallies if tally.failed), None):
        return f"exits 0 though it prints {one_line(red.quote, 100)!r}"
    if signature and re.search(signature, output, re.M):
        return "exits 0 though it prints the signature"
    if any(tally.complete and not tally.red for tally in tallies):
        return None
    if _STACK.search(output) and (crash := read_crash(output)):
        return f"exits 0 though it prints {one_line(crash.quote, 100)!r}"
    ending = dropped_by(command)
    return ending and f"ends in `{ending}`, and so exits 0 whatever happened"
