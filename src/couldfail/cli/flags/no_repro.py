"""`prove no-repro` and `prove snapshot`."""

import argparse
import math
import sys
from pathlib import Path

from couldfail.cli.flags.common import Commands, command, count, pattern, shell_command
from couldfail.cli.flags.proof import form, shared
from couldfail.core.errors import UsageError
from couldfail.core.proofs import ATTEMPTS, RATE, NoRepro
from couldfail.core.statistics import runs_to_rule_out


def add_to(forms: Commands) -> None:
    no_repro = form(forms, "no-repro", 'judge "does not reproduce", under the conditions of the report')
    no_repro.set_defaults(asked=_no_repro)
    add = no_repro.add_argument
    add("--run", metavar="CMD", type=shell_command, required=True, help="the check, which fails when the bug shows")
    add("--reporter-env", metavar="FILE", type=Path, help="KEY=VALUE lines, or what `prove snapshot` wrote")
    add("--attempts", metavar="N", type=count, help=f"at most N runs; by default {ATTEMPTS}, or what --rate takes")
    add("--rate", metavar="R", type=_rate, help=f"the lowest failure rate to rule out; {RATE:.0%}% by default")
    add("--signature", metavar="REGEX", type=pattern, help="what the output of this very failure holds")
    add("--reached", metavar="CMD", type=shell_command, help="exits 0 after a run that met the triggering condition")

    snapshot = command(forms, "snapshot", "write down this machine's conditions, for `prove no-repro`")
    snapshot.set_defaults(instead=_snapshot)
    snapshot.add_argument("-o", "--output", "--out", metavar="FILE", type=Path, help="write here, not to stdout")


def _no_repro(arguments: argparse.Namespace) -> NoRepro:
    from couldfail.prove.conditions.reporter import read_conditions

    return NoRepro(
        run=arguments.run,
        reporter=arguments.reporter_env and read_conditions(arguments.reporter_env, arguments.folder),
        attempts=arguments.attempts or (runs_to_rule_out(arguments.rate) if arguments.rate else ATTEMPTS),
        rate=arguments.rate or RATE,
        signature=arguments.signature,
        reached=arguments.reached,
        **shared(arguments),
    )


def _snapshot(arguments: argparse.Namespace) -> int:
    from couldfail.prove.conditions.snapshot import snapshot_text

    text = snapshot_text(arguments.folder)
    if arguments.output in (None, Path("-")):
        sys.stdout.write(text)
        return 0
    target = arguments.folder / arguments.output
    try:
        target.write_text(text)
    except OSError as error:
        raise UsageError(f"cannot write {target}: {error.strerror}") from error
    print(f"couldfail: wrote {target}. Secrets are masked; read it before you send it.", file=sys.stderr)
    if arguments.json:
        sys.stdout.write(text)
    return 0


def _rate(text: str) -> float:
    try:
        rate = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        rate = math.nan
    if not 1e-6 <= rate < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a rate above 0 and below 1, such as 0.05 or 5%")
    return rate
