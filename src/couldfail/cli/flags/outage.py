"""`prove outage`."""

import argparse

from couldfail.cli.flags.common import Commands, pattern, shell_command, time_limit
from couldfail.cli.flags.proof import form, shared
from couldfail.core.proofs import HANG, Outage


def add_to(forms: Commands) -> None:
    outage = form(forms, "outage", "see whether an agent reports success while its model is down", timeout=120)
    outage.set_defaults(asked=_outage)
    add = outage.add_argument
    add("--run", metavar="CMD", type=shell_command, required=True, help="runs the agent on a task that needs the model")
    add("--success", metavar="REGEX", type=pattern, help="how it words success; by default, exit 0 is success")
    add("--hang", metavar="S", type=time_limit, help=f"how long the stub hangs; {HANG}, or half of a short --timeout")


def _outage(arguments: argparse.Namespace) -> Outage:
    hang = arguments.hang or min(HANG, arguments.timeout / 2)
    return Outage(run=arguments.run, success=arguments.success, hang=hang, **shared(arguments))
