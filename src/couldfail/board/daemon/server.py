"""The board in the foreground. `ensure` starts this same command."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from couldfail.board.daemon import tokens
from couldfail.board.daemon.addresses import Address, listen, resolve
from couldfail.board.daemon.files import LaunchRecord, file_of, made_board_folder, record_of, write_record
from couldfail.board.daemon.health import identity
from couldfail.board.daemon.processes import find_board
from couldfail.board.settings import Settings
from couldfail.core.errors import UsageError
from couldfail.workspace.state import state_home


def serve(folder: Path | None, host: str, port: int, listening: Callable[[Address, str], None]) -> None:
    """Returns when a signal has ended it. `listening` is told the address and the token."""
    address = resolve(host, port)
    given = tokens.given_token()
    if running := find_board(port):
        raise UsageError(
            f"port {port} is in use: a board already runs at {running.address.url}, pid {running.process.pid}. "
            f"`couldfail board ensure --port {port}` prints its address with the token, "
            f"and `couldfail board stop --port {port}` ends it"
        )
    os.environ.pop(tokens.VARIABLE, None)
    os.environ["COULDFAIL_HOME"] = str(state_home())
    # This is how `find_board` knows whose board it is, so it comes before the socket.
    os.chdir(made_board_folder())
    # uvicorn raises the signal again once it has shut down, and `cli.main` has made each of them this exception.
    with listen(address) as listener, contextlib.suppress(KeyboardInterrupt):
        token = tokens.keep_token(port, given)
        import uvicorn

        from couldfail.board.web.app import make_app

        config = uvicorn.Config(
            make_app(Settings(folder, host, port, token, identity(os.getpid(), port))),
            # A request's line may hold the token, and uvicorn logs that of a WebSocket even without an access log.
            access_log=False,
            ws="none",
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
            workers=1,
        )
        write_record(port, LaunchRecord(1, os.getpid(), host, str(folder) if folder else None))
        try:
            listening(address, token)
            uvicorn.Server(config).run([listener])
        finally:
            # The port is free by now, so the record may be a successor's.
            if record_of(port, os.getpid()):
                file_of(port, "json").unlink(missing_ok=True)
