import argparse
import re

from couldfail.cli.flags.common import Commands, command, time_limit

DEFAULT_PORT = 3141
ACTIONS = {
    "ensure": "start it in the background unless it is healthy, and print its address with the token",
    "stop": "end it",
    "install-daemon": "have systemd or launchd keep it running",
    "uninstall-daemon": "undo that",
}


def add_to(commands: Commands) -> None:
    board = command(commands, "board", "serve the web page of what needs your decision")
    # One parser for all actions, so that flags work on either side of them.
    actions = "; ".join(f"{name}: {summary}" for name, summary in ACTIONS.items())
    board.add_argument(
        "action", metavar="ACTION", nargs="?", choices=ACTIONS, help=f"{actions}. With none, serve in the foreground"
    )
    board.add_argument("--port", metavar="N", type=port, default=DEFAULT_PORT, help=f"{DEFAULT_PORT} by default")
    board.add_argument("--host", metavar="H", type=host, help="127.0.0.1 by default; the board does not encrypt")
    board.add_argument("--every", metavar="S", type=time_limit, help="with ensure: stay, and repeat it every S seconds")
    board.add_argument("--manager", choices=("systemd", "launchd"), help="for a daemon; this system's by default")
    board.add_argument("--dry-run", action="store_true", help="for a daemon: print it, and write and run nothing")


def port(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,5}", text) and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def host(text: str) -> str:
    bare = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    if not re.fullmatch(r"[\w:][\w.:-]*", bare) or bare.count(":") == 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a host name or an address; a port goes in --port")
    return bare
