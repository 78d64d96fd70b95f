import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from couldfail.cli.flags.common import INTENTS, Commands, command


def add_to(commands: Commands) -> None:
    task = commands.add_parser("task", help="fix a task's contract before the work, and close it on a receipt")
    actions = task.add_subparsers(dest="action", required=True)
    opening = command(actions, "open", "pin a contract and a base")
    opening.add_argument("id", metavar="ID")
    opening.add_argument("--contract", metavar="FILE", type=Path, help="by default, the checkout's couldfail.toml")
    opening.add_argument("--goal", metavar="TEXT", default="", help="what the work is for")
    opening.add_argument("--intent", choices=INTENTS, help="what the work has to be")
    opening.add_argument("--base", metavar="REF", help="by default, HEAD")
    opening.add_argument(
        "--after", metavar="ID", action="append", default=[], help="refuse unless that task is supported"
    )
    _signer_flag(opening, "the task closes only on a receipt that this public key signed")
    command(actions, "list", "list this project's tasks, newest first")
    command(actions, "show", "print a task's contract, verdict and history").add_argument("id", metavar="ID")
    _record(command(actions, "record", "record someone's verdict on a stage or gate"))
    closing = command(actions, "close", "close a task that has a supported receipt for this tree")
    closing.add_argument("id", metavar="ID")
    closing.add_argument("--override", metavar="REASON", help="close it without one")
    _signer_flag(closing, "count only receipts that this public key signed")


def _signer_flag(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument(
        "--signer", "--key", metavar="FILE", type=Path, action="append", default=[], help=f"{summary}; may be repeated"
    )


def _record(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", metavar="ID STAGE VERDICT [REASON]", nargs="*", help="each can be given as a flag instead")
    add("--task", metavar="ID", help="by default, COULDFAIL_TASK")
    add("--stage", "--gate", metavar="NAME", help="a stage or gate of [pipeline]")
    add("--verdict", "--status", "--result", metavar="WORD", help="such as PASS, REJECTED, RUNNING or ERRORED")
    add("--actor", "--by", "--agent", metavar="NAME", default="", help="who gives it")
    add("--reason", "--note", metavar="TEXT", help="what it rests on")
    add("--commit", "--sha", metavar="REF", help="the commit that was judged; by default, the working tree")
    add("--author", metavar="NAME", help="who made the work")
    add("--took", "--seconds", "--duration", metavar="TIME", type=_took, help="the time to decide, such as 40s or 3m")
    add("--batch", metavar="LABEL", help="for `gates --batch`")
    parse = parser.parse_known_args

    def with_later_words(args: Sequence[str] | None = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """argparse takes only the first run of words, and people put flags between them."""
        parsed, rest = parse(args, namespace)
        parsed.words += [word for word in rest if not word.startswith("-")]
        return parsed, [word for word in rest if word.startswith("-")]

    vars(parser)["parse_known_args"] = with_later_words


def _took(text: str) -> float:
    from couldfail.pipeline.stages.log_lines import read_seconds

    if (seconds := read_seconds(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 0.2, 40s or 3m")
    return seconds
