import argparse
from pathlib import Path

from couldfail.cli.flags.common import INTENTS, Commands, command, count

MAX_NAME_CHARACTERS = 200


def add_to(commands: Commands) -> None:
    summary = "verify a pull request in CI: honour its approvals, and keep one comment on it"
    parser = command(commands, "pr", summary, report=True)
    add = parser.add_argument
    add("--base", metavar="REF", help="the commit to compare with; by default, where the branch left its target")
    add("--contract", metavar="FILE", type=Path, help="use this contract, not the base's")
    add("--intent", choices=INTENTS, help="what the work claims to be")
    add("--name", type=_name, default="", help="for one of several jobs, each with a comment of its own")
    add("--no-comment", dest="comment", action="store_false", help="write no comment")
    add("--no-reviews", dest="reviews", action="store_false", help="let no approval accept anything")
    add = parser.add_argument_group("where the job and the remote `origin` do not tell").add_argument
    add("--number", metavar="N", type=count, help="the pull request's; by default, the open one with this head")
    add("--repo", metavar="OWNER/NAME", help="the repository that it is to be merged into")
    add("--forge", choices=("github", "gitlab"))
    add("--api", metavar="URL", help="the API's address")
    add = parser.add_argument_group("for forks on GitHub, whose jobs may not write").add_argument
    add("--leave", metavar="FILE", type=Path, help="if the comment cannot be written, leave what it says here")
    add("--after-run", metavar="ID", type=count, help="judge nothing, and do the writing for this ended workflow run")
    add("--left", metavar="FILE", type=Path, help="with --after-run, the file that it left, if it left one")


def _name(text: str) -> str:
    if len(text) > MAX_NAME_CHARACTERS:
        raise argparse.ArgumentTypeError(f"a name has at most {MAX_NAME_CHARACTERS} characters")
    return text
