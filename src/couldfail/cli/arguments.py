"""Every command's flags. The commands themselves are imported only when chosen."""

import argparse
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import couldfail
from couldfail.cli.flags.common import INTENTS, Commands, Parser, command, count, duration, seconds


class _MainParser(Parser):
    def format_help(self) -> str:
        from couldfail.cli.overview import all_commands

        return all_commands()

    def refuse_command(self, word: str | None) -> NoReturn:
        from couldfail.cli.overview import everyday_commands, not_a_command

        if word is None:
            print(everyday_commands(), flush=True)
        self.error("name a command" if word is None else not_a_command(word))


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = _MainParser(prog="couldfail", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"couldfail {couldfail.__version__}")
    parser.add_argument("-C", dest="folder", metavar="DIR", type=Path, default=Path())
    parser.set_defaults(format="text")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, parser_class=Parser)

    # Building every command's parser takes a twentieth of a cached answer.
    word = next(iter(argv[2:] if argv[:1] == ["-C"] else argv), None)
    chosen = _COMMANDS.get(word or "")
    if not argv or (word and not chosen and not word.startswith("-")):
        parser.refuse_command(word)
    for add in [chosen] if chosen else _COMMANDS.values():
        add(commands)
    arguments = parser.parse_args(argv)
    arguments.json = arguments.format == "json"
    return arguments


def _question_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base", metavar="REF", help="the commit to compare with")
    parser.add_argument("--task", metavar="ID", help="judge by this task's contract and base, if it was opened")
    parser.add_argument(
        "--contract", metavar="FILE", type=Path, help="use this file in place of the base's couldfail.toml"
    )
    claim = "what the work claims to be: a fix must make a test fail on the old code, and a refactor must act as before"
    parser.add_argument("--intent", choices=INTENTS, help=claim)


def _verify(commands: Commands) -> None:
    verify = command(commands, "verify", "judge the work in this repository", report=True)
    _question_flags(verify)
    verify.add_argument("--transcript", metavar="FILE", type=Path, help="judge the claims in this transcript too")
    verify.add_argument("--fresh", action="store_true", help="use nothing from the cache")
    verify.add_argument("--budget", metavar="S", type=seconds, help="answer within S seconds, affected tests first")
    verify.add_argument("--detach", action="store_true", help="let what is beyond the budget go on in the background")


def _accept(commands: Commands) -> None:
    accept = command(commands, "accept", "answer, as a person, for the parts of the work that are unverified")
    accept.add_argument("paths", metavar="PATH", type=Path, nargs="*", help="files or folders; all by default")
    accept.add_argument("--reason", metavar="TEXT", required=True, help="what you checked, for the receipts")
    _question_flags(accept)


def _audit(commands: Commands) -> None:
    audit = command(commands, "audit", "hold an agent's report against its own transcript", report=True)
    audit.add_argument(
        "files", metavar="FILE", type=Path, nargs="*", help="a transcript, a folder of them, or - for stdin"
    )
    audit.add_argument("--last", action="store_true", help="audit this project's newest transcript")
    audit.add_argument("--text", metavar="FILE", type=Path, help="hold a plain report against this repository")
    audit.add_argument("--base", metavar="REF", help="with --text, the commit to compare with")


def _init(commands: Commands) -> None:
    init = command(commands, "init", "write a first couldfail.toml, or install the gate with --agent")
    _agent_flag(init, "install this client's hooks, or git's pre-push hook")
    init.add_argument("--remove", action="store_true", help="with --agent, take the hooks out")
    init.add_argument("--dry-run", action="store_true", help="print it and write nothing")
    init.add_argument("--budget", metavar="S", type=seconds, help="give the run of the tests at most S seconds")


def _doctor(commands: Commands) -> None:
    doctor = command(commands, "doctor", 'run the tests once, and play a false "done" through the installed hooks')
    _agent_flag(doctor, "check only this one")
    doctor.add_argument("--budget", metavar="S", type=seconds, help="give the run of the tests at most S seconds")


def _hook(commands: Commands) -> None:
    hook = commands.add_parser("hook", help="answer an agent client's or git's hook; `init --agent` installs it")
    hook.add_argument("client", choices=_hook_names())
    hook.add_argument("--event", metavar="NAME", default="", help="for a client whose input does not name it")
    hook.add_argument("remote", nargs="*", help=argparse.SUPPRESS)


def _pause(commands: Commands) -> None:
    pause = command(commands, "pause", "let agents stop unjudged for a while")
    pause.add_argument("words", metavar="REASON", nargs="*", help="why")
    pause.add_argument("--reason", help="the same, as a flag")
    pause.add_argument(
        "--for", dest="duration", metavar="TIME", type=duration, default=3600, help="such as 20m or 2h; 1h by default"
    )
    pause.add_argument("--off", action="store_true", help="end the pause")


def _contract(commands: Commands) -> None:
    contract = commands.add_parser("contract", help="adopt an edited contract").add_subparsers(
        dest="action", required=True
    )
    accept = command(contract, "accept", "judge work by couldfail.toml as it is now")
    accept.add_argument("--reason", default="", help="why, for the ledger and the receipts")


def _mcp(commands: Commands) -> None:
    mcp = commands.add_parser("mcp", help="serve done, verify, audit and task_status over MCP", allow_abbrev=False)
    mcp.add_argument("-C", dest="folder", metavar="DIR", type=Path, default=argparse.SUPPRESS, help="serve DIR")
    mcp.add_argument("--base", metavar="REF", help="the commit to compare with")
    mcp.add_argument("--intent", choices=INTENTS, help="what the work is meant to be")
    mcp.add_argument("--supervisor", action="store_true", help="let calls choose the base, intent, task and repository")
    mcp.add_argument("--work", type=Path, help=argparse.SUPPRESS)


def _results(commands: Commands) -> None:
    results = command(commands, "results", "count the tests in a report")
    results.add_argument("file", metavar="FILE", type=Path)


def _gc(commands: Commands) -> None:
    gc = command(commands, "gc", "remove scratch copies that are unused or over the disk cap")
    gc.add_argument("--all", action="store_true", help="remove every one that is not in use")
    gc.add_argument("--logs", metavar="DAYS", type=count, help="also remove stored logs that are older than this")


def _from_module(name: str) -> Callable[[Commands], None]:
    return lambda commands: import_module(f"couldfail.cli.flags.{name}").add_to(commands)


_COMMANDS = {
    "verify": _verify,
    "accept": _accept,
    "pr": _from_module("pr"),
    "audit": _audit,
    "prove": _from_module("prove"),
    "watch": _from_module("watch"),
    "lint": _from_module("lint"),
    "score": _from_module("score"),
    "incident": _from_module("incident"),
    "lesson": _from_module("lesson"),
    "init": _init,
    "doctor": _doctor,
    "hook": _hook,
    "pause": _pause,
    "contract": _contract,
    "mcp": _mcp,
    "task": _from_module("task"),
    "resume": _from_module("resume"),
    "gates": _from_module("gates"),
    "board": _from_module("board"),
    "submit": _from_module("submit"),
    "worker": _from_module("worker"),
    "results": _results,
    "receipt": _from_module("receipt"),
    "log": _from_module("log"),
    "gc": _gc,
}
"""Each also has a line in `cli/overview.py`, which `--help` prints."""


def _hook_names() -> tuple[str, ...]:
    from couldfail.agents.clients import HOOK_NAMES

    return HOOK_NAMES


def _agent_flag(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument(
        "--agent", choices=_hook_names(), action="append", default=[], help=f"{summary}; may be repeated"
    )


def located(arguments: argparse.Namespace, file: Path) -> Path:
    """As with git, a relative path starts from -C. One that exists only from here is taken from here."""
    inside: Path = arguments.folder / file
    return (inside if inside.exists() or not file.exists() else file).absolute()
