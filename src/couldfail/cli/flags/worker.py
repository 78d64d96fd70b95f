import argparse
from pathlib import Path

from couldfail.cli.flags.common import Commands, count, time_limit


def add_to(commands: Commands) -> None:
    summary = "verify submitted commits in a sandbox, and sign the receipts"
    worker = commands.add_parser("worker", help=summary, description=summary, allow_abbrev=False)
    add = worker.add_argument
    add("-C", dest="folder", metavar="DIR", type=Path, default=argparse.SUPPRESS, help="run as if started in DIR")

    def repeated(flag: str, value: str, meaning: str) -> None:
        add(flag, metavar=value, action="append", default=[], help=f"{meaning}; may be repeated")

    repeated("--allow", "PATTERN", "a repository, or a folder or owner of some, such as github.com/acme")
    repeated("--owner", "FILE", "judge only tasks that this public key opened")
    add("--concurrency", metavar="N", type=count, default=1, help="jobs at once; 1 by default")
    add("--timeout", metavar="TIME", type=time_limit, default=3600, help="for one job; 1h by default")
    silence = "after this long without a heartbeat, others take its jobs; 15s by default"
    add("--silent-after", metavar="TIME", type=time_limit, default=15, help=silence)
    add("--name", help="for the board and the receipts; by default, the host's")
    add("--until-empty", action="store_true", help="exit once no job is left for it")
    add("--network", action="store_true", help="let the judged code use the network")
    repeated("--share", "PATH", "let the judged code read this")
    repeated("--env", "NAME[=VALUE]", "give the judged code this variable")
    way = worker.add_mutually_exclusive_group()
    way.add_argument("--user", metavar="NAME", help="run the judged code as this account, in place of bubblewrap")
    way.add_argument("--no-sandbox", action="store_true", help="let the judged code read the worker's key")
