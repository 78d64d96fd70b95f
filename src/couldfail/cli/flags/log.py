import argparse
from pathlib import Path

from couldfail.cli.flags.common import Commands, Parser, command, count, key_flag


def add_to(commands: Commands) -> None:
    log = command(commands, "log", "list this project's verdicts, newest first; or move its ledger")
    log.add_argument("--limit", metavar="N", type=count, help="list at most N")
    log.add_argument("--task", metavar="ID", help="list one task's")
    log.add_argument("--branch", metavar="NAME", help="list one branch's")
    log.add_argument("--worktree", metavar="DIR", type=Path, help="list one worktree's")
    log.add_argument("--all", action="store_true", help='list every entry, where a false "done" has several')
    log.add_argument("--check", action="store_true", help="verify the ledger's chain and receipts")
    key_flag(log)
    actions = log.add_subparsers(dest="action", parser_class=Parser)
    export = command(actions, "export", "write the ledger with its receipts and logs to one file")
    export.add_argument("file", metavar="FILE", type=Path, nargs="?", help="by default, standard output")
    export.add_argument("-o", "--output", dest="output", metavar="FILE", type=Path, help=argparse.SUPPRESS)
    loading = command(actions, "import", "make an exported ledger this project's")
    loading.add_argument("file", metavar="FILE", type=Path, nargs="?", help="by default, standard input")
    show = command(actions, "show", "print a stored log")
    show.add_argument("name", metavar="SHA256", help="its digest, or the path that a report gives")
