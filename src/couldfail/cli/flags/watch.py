"""`watch`."""

import argparse
from pathlib import Path

from couldfail.cli.arguments import located
from couldfail.cli.flags.common import Commands, pattern, shell_command, time_limit
from couldfail.cli.flags.proof import form, shared
from couldfail.core.errors import UsageError
from couldfail.core.proofs import EVERY, TIMEOUT, Watch


def add_to(commands: Commands) -> None:
    summary = 'judge "all healthy": every poll needs an affirmative answer'
    watch = form(commands, "watch", summary, ref=None, timeout=TIMEOUT)
    watch.set_defaults(asked=_watch, timeout=None)
    source = watch.add_mutually_exclusive_group(required=True).add_argument
    source("--run", metavar="CMD", type=shell_command, help="exits 0 and prints an answer while all is well")
    source("--url", metavar="URL", help="answers a GET with a 2xx status while all is well")
    source("--heartbeat", metavar="FILE", help="changes at least every --timeout; by default, every three polls")
    add = watch.add_argument
    add("--every", metavar="S", type=time_limit, help=f"between polls; by default {EVERY:g}, or less in a short watch")
    add("--for", dest="period", metavar="S", type=period, help="0 polls once; by default, until interrupted")
    add("--expect", metavar="REGEX", type=pattern, help="what a healthy answer holds")


def period(text: str) -> float:
    return 0 if text in ("0", "0s", "0.0") else time_limit(text)


def _watch(arguments: argparse.Namespace) -> Watch:
    only_for_commands = ("env", "setup", "dir", "copy", "exclusive")
    if arguments.run is None and (given := next((each for each in only_for_commands if vars(arguments)[each]), None)):
        raise UsageError(f"--{given} goes only with --run")
    heartbeat, timeout = arguments.heartbeat, TIMEOUT
    if heartbeat is not None:
        if not heartbeat.strip() or (path := located(arguments, Path(heartbeat))).is_dir():
            raise UsageError(f"--heartbeat needs a file, and {heartbeat!r} is a folder")
        heartbeat, timeout = str(path), max(2, 3 * (arguments.every or EVERY))
    arguments.timeout = arguments.timeout or timeout
    return Watch(
        run=arguments.run,
        url=arguments.url,
        heartbeat=heartbeat,
        expect=arguments.expect,
        every=arguments.every or min(EVERY, max(0.1, arguments.period / 5) if arguments.period else EVERY),
        period=arguments.period,
        **shared(arguments),
    )
