from pathlib import Path

from couldfail.cli.flags.common import Commands, command, time_limit


def add_to(commands: Commands) -> None:
    add = command(commands, "submit", "have a worker verify a pushed commit", report=True).add_argument
    add("--repo", metavar="URL", required=True, help="where workers fetch it from")
    add("--commit", metavar="SHA", required=True, help="its id, or a name that this checkout knows, such as HEAD")
    add("--task", metavar="ID", help="whose contract and base to judge by; by default, COULDFAIL_TASK")
    add("--wait", action="store_true", help="print the verdict, and exit with it")
    add("--timeout", metavar="TIME", type=time_limit, help="with --wait, give up waiting after this long")
    summary = "with --wait, take the verdict only if this public key signed it; may be repeated"
    add("--signer", "--key", metavar="FILE", type=Path, action="append", default=[], help=summary)
