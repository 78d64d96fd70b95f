"""`board install-daemon` and `board uninstall-daemon`."""

import os
import re
import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import Literal, NamedTuple

from couldfail.board.daemon.addresses import LOOPBACK, Address, listen, resolve
from couldfail.board.daemon.files import file_of
from couldfail.board.daemon.launch import board_command, carried_variables, database_for_a_service
from couldfail.board.daemon.managers import MANAGERS, ManagerCommand, ServiceDefinition
from couldfail.board.daemon.processes import find_board
from couldfail.board.daemon.tokens import given_token, keep_token, stored_token
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.ledger.files import read_if_present, write_durably
from couldfail.workspace.process import capture
from couldfail.workspace.state import digest, state_home

EVERY_SECONDS = 20
NATIVE = "launchd" if sys.platform == "darwin" else "systemd"


class ServiceChange(NamedTuple):
    outcome: Literal["installed", "unchanged", "removed", "absent"]
    path: Path
    text: str | None
    steps: list[ManagerCommand]
    ran: bool
    """False in a dry run, and for another system's manager."""
    url: str | None = None
    """With the token, once the service is installed."""


def install(manager: str, port: int, host: str | None, folder: Path | None, *, dry_run: bool) -> ServiceChange:
    service, address = MANAGERS[manager](port), resolve(host or LOOPBACK, port)
    named, url = given_token() or stored_token(port), None
    argv = board_command("ensure", "--every", str(EVERY_SECONDS), port=port, host=host, folder=folder)
    job = ServiceDefinition(
        port, argv, carried_variables() | database_for_a_service(), file_of(port, "daemon.log"), _mark()
    )
    for word in (*job.argv, *job.variables.values()):
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", word):
            raise UsageError(f"{word!a} has a control character or is not UTF-8, so {manager} cannot be given it")
    text, before = service.text(job), _our_file(service.path)
    changed = before != text.encode()
    steps = service.reload if changed else service.load
    run = not dry_run and _is_here(manager, steps)
    if run:
        address = _require_room(address, named, must_match=bool(host) and before is None)
    if not dry_run:
        url = address.url_with(keep_token(port, given_token()))
        if changed:
            write_durably(service.path, text.encode())
    if run and (failure := _run(steps)):
        raise UnavailableError(f"{service.path} is written, but the service was not started: {failure}")
    return ServiceChange("installed" if changed else "unchanged", service.path, text, steps, run, url)


def _require_room(address: Address, token: str | None, *, must_match: bool) -> Address:
    """Gives where the board will be. The service leaves a healthy one alone, even if it is not what was asked for."""
    board = find_board(address.port)
    if board is None:
        listen(address).close()
    elif token != stored_token(address.port) or (must_match and board.address != address):
        raise UsageError(
            f"a board with another address or token runs on port {address.port}. "
            f"Run `couldfail board stop --port {address.port}` first"
        )
    return board.address if board else address


def uninstall(manager: str, port: int, *, dry_run: bool) -> ServiceChange:
    service = MANAGERS[manager](port)
    if _our_file(service.path) is None:
        return ServiceChange("absent", service.path, None, [], False)
    run = not dry_run and _is_here(manager, service.unload)
    failure = _run(service.unload) if run else None
    if not dry_run:
        service.path.unlink()
    if run and (failure := failure or _run(service.forget)):
        raise UnavailableError(f"{service.path} is removed, but the service may run until you log out: {failure}")
    return ServiceChange("removed", service.path, None, [*service.unload, *service.forget], run)


def is_installed(port: int) -> bool:
    return os.path.lexists(MANAGERS[NATIVE](port).path)


def _mark() -> str:
    return f"Written by `couldfail board install-daemon` for the state folder {digest(str(state_home()))[:12]}"


def _our_file(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    # A link is someone's own arrangement, such as a masked unit.
    data = read_if_present(path) if path.is_file() and not path.is_symlink() else None
    if data is None or _mark().encode() not in data:
        raise UsageError(
            f"{path} was not written by couldfail for the state folder {state_home()}, and was left alone. "
            "Move it away, or choose another port with --port"
        )
    return data


def _is_here(manager: str, steps: list[ManagerCommand]) -> bool:
    """This system's own manager is expected, so its absence is a failure."""
    return manager == NATIVE or shutil.which(steps[0].argv[0]) is not None


def _run(steps: list[ManagerCommand]) -> str | None:
    """Gives the first failure, in words."""
    for step in steps:
        for left in reversed(range(step.tries)):
            try:
                answer = capture(step.argv, cwd="/", env=os.environ, timeout=120)
            except UnavailableError as error:
                return str(error)
            if answer.code == 0 or step.may_fail:
                break
            if not left:
                return f"`{shlex.join(step.argv)}` failed: {answer.complaint or f'exit code {answer.code}'}"
            time.sleep(1)
    return None
