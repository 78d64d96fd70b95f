"""`prove fix`, `prove cause` and `prove guard`."""

import argparse
import re
from typing import Any

from couldfail.cli.flags.common import Commands, count, pattern, shell_command
from couldfail.cli.flags.proof import form, shared
from couldfail.core.errors import UsageError
from couldfail.core.proofs import Cause, Counts, Fix, Guard

_MOST_RUNS = 10**6


def add_to(forms: Commands) -> None:
    fix = form(forms, "fix", "run one check on the broken and on the fixed build", ref="--fixed")
    fix.set_defaults(asked=_fix)
    _command_flag(fix, "--run", "the check, which fails when the bug shows")
    _command_flag(fix, "--reached", "exits 0 after a run that met the triggering condition")
    _comparison_flags(fix)
    fix.add_argument(
        "--counts", nargs=2, metavar=("BROKEN", "FIXED"), type=_tally, help="judge reported failures/runs: 2/8 0/16"
    )

    cause = form(forms, "cause", "tell a root cause from mere hardening", ref="--fixed")
    cause.set_defaults(asked=_cause)
    _command_flag(cause, "--mechanism", "exits 0 when the suspected fault can be triggered at all")
    _command_flag(cause, "--reached", "exits 0 when the incident's own records show that it was triggered then")
    _command_flag(cause, "--outcome", "replays the incident: fails on the broken build, passes on the fixed one")
    _comparison_flags(cause)

    guard = form(forms, "guard", "show that a guard fails loudly once its fault is applied")
    guard.set_defaults(asked=_guard)
    guard.add_argument("--run", metavar="CMD", type=shell_command, required=True, help="the guard")
    guard.add_argument("--fault", metavar="CMD", type=shell_command, required=True, help="breaks the scratch copy")
    guard.add_argument("--signature", metavar="REGEX", type=pattern, help="what the guard prints when it fires")


def _command_flag(parser: argparse.ArgumentParser, flag: str, summary: str) -> None:
    parser.add_argument(flag, metavar="CMD", type=shell_command, help=summary)


def _comparison_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--broken", metavar="REF", help="a build that has the bug")
    add("--attempts", metavar="N", type=count, help="at most N runs on each build")
    add("--signature", metavar="REGEX", type=pattern, help="what the output of this very failure holds")
    add("--files", metavar="GLOB", action="append", default=[], help="belongs to the check: the same on both builds")
    add("--subject", metavar="GLOB", action="append", default=[], help="is under test: each build keeps its own")


def _compared(arguments: argparse.Namespace) -> dict[str, Any]:
    return shared(arguments) | {
        "broken": arguments.broken,
        "attempts": arguments.attempts,
        "signature": arguments.signature,
        "reached": arguments.reached,
        "files": tuple(arguments.files),
        "subject": tuple(arguments.subject),
    }


def _fix(arguments: argparse.Namespace) -> Fix | Counts:
    if arguments.counts:
        running = ("run", "reached", "broken", "ref", "attempts", "signature", "env", "setup", "files", "subject")
        if given := next((name for name in running if getattr(arguments, name)), None):
            raise UsageError(f"--counts runs nothing, so it does not go with --{given.replace('ref', 'fixed')}")
        return Counts(on_broken=arguments.counts[0], on_fixed=arguments.counts[1], incident=arguments.incident)
    if arguments.run is None or arguments.broken is None:
        raise UsageError("prove fix needs --run CMD and --broken REF, or --counts")
    return Fix(run=arguments.run, **_compared(arguments))


def _cause(arguments: argparse.Namespace) -> Cause:
    if not (arguments.mechanism or arguments.reached or arguments.outcome):
        raise UsageError("prove cause needs --mechanism CMD, and for a verdict also --reached, --outcome and --broken")
    return Cause(mechanism=arguments.mechanism, outcome=arguments.outcome, **_compared(arguments))


def _guard(arguments: argparse.Namespace) -> Guard:
    return Guard(run=arguments.run, fault=arguments.fault, signature=arguments.signature, **shared(arguments))


def _tally(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,12})\s*/\s*(\d{1,12})\s*", text, re.A)):
        raise argparse.ArgumentTypeError(f"{text!r} is not failures/runs in whole numbers, such as 2/8")
    failures, runs = int(found[1]), int(found[2])
    if not 0 < runs <= _MOST_RUNS:
        raise argparse.ArgumentTypeError(f"{text!r} is impossible: the runs must be from 1 to {_MOST_RUNS}")
    if failures > runs:
        raise argparse.ArgumentTypeError(f"{text!r} is impossible: it has more failures than runs")
    return failures, runs
