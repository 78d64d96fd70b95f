import argparse
from pathlib import Path

from couldfail.cli.flags.common import Commands, command, key_flag
from couldfail.cli.flags.watch import period
from couldfail.core.proofs import COMMAND_FIELDS


def add_to(commands: Commands) -> None:
    receipt = commands.add_parser("receipt", help="show, check or rerun a receipt")
    actions = receipt.add_subparsers(dest="action", required=True)
    showing = _action(actions, "show", "print what a receipt records")
    summary = "write its page on the board as one HTML file: to OUT, or to stdout"
    showing.add_argument("--html", metavar="OUT", nargs="?", const="-", help=summary)
    checking = _action(actions, "check", "say what a receipt is worth now")
    checking.add_argument("--form", metavar="NAME", help="accept only this form: verify, or a proof's, such as fix")

    rerun = _action(actions, "rerun", "repeat a receipt's checks, and show each number that changed")
    rerun.add_argument("--contract", metavar="FILE", type=Path, help="for a verify receipt: use this contract")
    rerun.add_argument("--yes", "--confirm", "-y", action="store_true", help="run the commands that the receipt names")
    rerun.add_argument("--for", dest="period", metavar="S", type=period, help="for a watch: how long to watch")
    add = rerun.add_argument_group("to confirm a proof by typing what it names, or to give its secrets").add_argument
    others = {"url": "URL", "signature": "REGEX", "success": "REGEX", "expect": "REGEX", "heartbeat": "FILE"}
    for name, metavar in (dict.fromkeys(COMMAND_FIELDS, "CMD") | others).items():
        add(f"--{name}", metavar=metavar, action="append", default=[])
    add("--reporter-env", metavar="FILE", type=Path)
    add("--env", metavar="K=V", action="append", default=[])


def _action(actions: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    action = command(actions, name, summary, report=True)
    # In `show --html FILE` the flag takes the only name, so the command sorts that out.
    action.add_argument("file", metavar="FILE", type=Path, nargs="?" if name == "show" else None)
    key_flag(action)
    return action
