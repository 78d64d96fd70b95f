import os
import shlex
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from couldfail.board.daemon import service, tokens
from couldfail.board.daemon.addresses import LOOPBACK, Address
from couldfail.board.daemon.ensure import Ensured, ensure, keep, stop
from couldfail.board.daemon.files import file_of, prints_to_a_log
from couldfail.board.daemon.server import serve
from couldfail.cli.render.as_json import print_json
from couldfail.core.errors import UsageError
from couldfail.core.text import inert, spelt_out
from couldfail.workspace.ports import answers

_NEEDED = ("jinja2", "starlette", "uvicorn")
_DAEMON = ("install-daemon", "uninstall-daemon")
_ONLY_WITH = {"every": ("ensure",), "manager": _DAEMON, "dry_run": _DAEMON}
_SAID = {
    "serving": "Serving the board at",
    "running": "The board is already running at",
    "started": "Started the board at",
    "restarted": "The board was hung. Restarted it at",
    "replaced": "The running board did not have this token. Replaced it at",
}


def run(arguments: Namespace) -> int:
    for name, actions in _ONLY_WITH.items():
        if getattr(arguments, name) and arguments.action not in actions:
            raise UsageError(f"--{name.replace('_', '-')} goes only with `board {'` or `board '.join(actions)}`")
    # A daemon outlasts the project that it was installed from.
    if not arguments.every and not arguments.folder.is_dir():
        raise UsageError(f"{arguments.folder} is not a folder")
    {None: _serve, "ensure": _ensure, "stop": _stop}.get(arguments.action, _daemon)(arguments)
    return 0


def _serve(arguments: Namespace) -> None:
    _require_extra()
    try:
        serve(
            arguments.folder.resolve(),
            arguments.host or LOOPBACK,
            arguments.port,
            lambda address, token: _show(arguments, "serving", os.getpid(), address, token),
        )
    except ImportError as error:
        if (error.name or "").startswith("couldfail"):
            raise
        raise _without_extra(str(error)) from error


def _ensure(arguments: Namespace) -> None:
    def tell(news: Ensured | str) -> None:
        if isinstance(news, str):
            print(f"couldfail: {inert(news)}", file=sys.stderr)
        else:
            _show(arguments, news.outcome, news.board.process.pid, news.board.address, news.token)
            if tokens.given_token() not in (None, news.token):
                tell(
                    f"the running board keeps its token. To use the one in {tokens.VARIABLE}, "
                    f"run `couldfail board stop --port {arguments.port}` first"
                )

    _require_extra()
    if arguments.every:
        keep(arguments.port, arguments.host, arguments.folder.resolve(), arguments.every, tell)
    else:
        tell(ensure(arguments.port, arguments.host, arguments.folder.resolve()))


def _show(arguments: Namespace, outcome: str, pid: int, address: Address, token: str) -> None:
    # Services run `ensure --every`, and whatever manages them keeps what it prints.
    logged = prints_to_a_log(address.port) or (arguments.every and not sys.stdout.isatty())
    url = address.url if logged else address.url_with(token)
    if arguments.json:
        where = {"pid": pid, "host": address.ip, "port": address.port, "url": url}
        print_json({"schema": 1, "outcome": outcome, **where, "token_file": _plain(file_of(address.port, "token"))})
    else:
        print(f"{_SAID[outcome]} {url} (pid {pid}).")
        if not address.is_loopback:
            print(f"It listens on {address.ip}, without encryption, where other machines can reach it.")
        if logged:
            print(f"`couldfail board ensure --port {address.port}` prints the address with its token.")
    sys.stdout.flush()


def _stop(arguments: Namespace) -> None:
    port = arguments.port
    board = stop(port)
    if arguments.json:
        pid = board.process.pid if board else None
        print_json({"schema": 1, "outcome": "stopped" if board else "absent", "pid": pid, "port": port})
    elif board:
        print(f"Stopped the board on port {port} (pid {board.process.pid}).")
        if service.is_installed(port):
            print(f"Its daemon will start it again; `couldfail board uninstall-daemon --port {port}` prevents that.")
    elif answers(LOOPBACK, port):
        print(f"Port {port} is in use, but not by this state folder's board. It was left alone.")
    else:
        print(f"No board is running on port {port}.")


def _daemon(arguments: Namespace) -> None:
    manager, dry_run = arguments.manager or service.NATIVE, arguments.dry_run
    if arguments.action == "install-daemon":
        _require_extra()
        change = service.install(manager, arguments.port, arguments.host, arguments.folder.resolve(), dry_run=dry_run)
    else:
        change = service.uninstall(manager, arguments.port, dry_run=dry_run)
    commands = [_plain(shlex.join(step.argv)) for step in change.steps]
    if arguments.json:
        what = {"manager": manager, "path": _plain(change.path), "text": change.text, "commands": commands}
        done = {"ran": change.ran, "url": change.url}
        print_json({"schema": 1, "outcome": change.outcome, "dry_run": dry_run, **what, **done})
        return
    verbs = {
        "installed": "Would write" if dry_run else "Wrote",
        "removed": "Would remove" if dry_run else "Removed",
        "unchanged": "Up to date:",
        "absent": "No daemon is installed at",
    }
    print(verbs[change.outcome], inert(str(change.path)))
    if dry_run and change.text:
        print(f"\n{change.text}")
    lead = "Would run" if dry_run else "Ran" if change.ran else f"Not run, as this system has no {manager}"
    for command in commands:
        print(f"{lead}: {inert(command)}")
    if change.url:
        print(f"Once the service runs, the board is at {change.url}")


def _plain(text: Path | str) -> str:
    return spelt_out(str(text))


def _require_extra() -> None:
    try:
        missing = [name for name in _NEEDED if find_spec(name) is None]
    except ImportError as error:
        raise _without_extra(str(error)) from error
    if missing:
        raise _without_extra(f"no {', '.join(missing)}")


def _without_extra(cause: str) -> UsageError:
    from couldfail.cli.extras import install_command

    return UsageError(f"the board extra is missing or too old ({cause}). Install it with: {install_command('board')}")
