import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from couldfail.cli.arguments import located
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render import print_report
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.text import inert
from couldfail.pipeline.incidents.disputes import record_rerun
from couldfail.pipeline.incidents.evidence import open_evidence
from couldfail.prove.conditions.reporter import read_conditions
from couldfail.prove.rerun import Original, RerunPlan, plan_proof, plan_verify, rerun
from couldfail.prove.rerun_consent import MASKABLE_FIELDS, SUPPLIED_FIELDS, Supplied
from couldfail.verification.receipt_check import SCORE, form_of


def run_again(arguments: Namespace, file: Path, keys: Sequence[Path]) -> int:
    opened = open_evidence(file, keys)
    if form_of(opened.conditions) == SCORE:
        raise UsageError("a score is not rerun from its receipt: run `couldfail score` on the product again")
    original = Original(file, opened.report, opened.conditions, opened.trusted)
    plan = _plan(arguments, original)
    if not opened.trusted:
        print("couldfail: the receipt is intact, but its signer is not trusted", file=sys.stderr)
    if plan.unconfirmed:
        _confirm(plan.unconfirmed, given=arguments.yes)
    with progress_on_stderr() as progress:
        done = rerun(original, plan, progress)
        try:
            if done.same_question:
                record_rerun(opened, done.report, arguments.folder, progress)
            else:
                progress.warn("this rerun settles no dispute, as it did not ask all that the receipt did")
        except UnavailableError as error:
            progress.warn(f"this rerun settles no dispute: {error}")
    if arguments.format != "text":
        return print_report(done.report, arguments.format)
    # A report shows three notices of a kind, and here every one matters.
    *checks, compared = done.report.checks
    code = print_report(replace(done.report, checks=(*checks, replace(compared, findings=()))), "text")
    if done.changes:
        print("\nChanged since the receipt:", *(f"  {inert(str(change))}" for change in done.changes), sep="\n")
    return code


def _plan(arguments: Namespace, original: Original) -> RerunPlan:
    supplied = _supplied(arguments)
    if original.conditions.proof is None:
        if not supplied.is_empty:
            raise UsageError("a verify receipt is rerun from a contract: name one with --contract, not its commands")
        return plan_verify(original, arguments.folder, arguments.contract and located(arguments, arguments.contract))
    if arguments.contract:
        raise UsageError("a proof has no contract: confirm its commands with --yes, or give them with --run and so on")
    return plan_proof(original, arguments.folder, supplied)


def _supplied(arguments: Namespace) -> Supplied:
    if any("=" not in pair for pair in arguments.env):
        raise UsageError("--env takes NAME=VALUE")
    return Supplied(
        {name: given for name in (*SUPPLIED_FIELDS, *MASKABLE_FIELDS) if (given := getattr(arguments, name))},
        dict(pair.split("=", 1) for pair in arguments.env),
        arguments.reporter_env and read_conditions(arguments.reporter_env, arguments.folder),
        arguments.period,
    )


def _confirm(lines: Sequence[str], *, given: bool) -> None:
    print("The receipt asks to run:", *(f"  {inert(line)}" for line in lines), sep="\n", file=sys.stderr)
    if given:
        return
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("nothing was run: read the above, and confirm it with --yes")
    print("Run it? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UsageError("nothing was run, as it was not confirmed")
