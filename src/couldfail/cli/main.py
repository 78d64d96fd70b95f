"""The entry point, and the one boundary at which errors become a line and an exit code."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from couldfail.cli.arguments import parse_arguments
from couldfail.core.errors import UnavailableError, UsageError

USAGE, UNVERIFIED, INTERRUPTED = 2, 3, 130


def main(argv: Sequence[str] | None = None) -> int:
    # Start-up makes many objects and little garbage, and collecting it costs a tenth of a cached answer.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    arguments = parse_arguments(argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # As exceptions, these end the suite's processes and release its slot on their way out.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, _interrupt)
    try:
        code: int = import_module(f"couldfail.cli.commands.{arguments.command}").run(arguments)
        sys.stdout.flush()
        return code
    except UsageError as error:
        return _fail(str(error), USAGE)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return UNVERIFIED
    except (UnavailableError, OSError) as error:
        return _unverified(str(error), arguments.json)
    except KeyboardInterrupt:
        return _fail("interrupted; nothing was verified", INTERRUPTED)
    except Exception as error:
        return _unverified(f"crashed: {type(error).__name__}: {error}; {_keep_traceback(error)}", arguments.json)


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt


def _fail(message: str, code: int) -> int:
    from couldfail.cli.render.text import inert

    print(f"couldfail: {inert(message)}", file=sys.stderr)
    return code


def _unverified(message: str, as_json: bool) -> int:
    if as_json:
        from couldfail.cli.render.as_json import print_json
        from couldfail.core.report import unavailable

        print_json(unavailable(message.encode(errors="replace").decode()))
    return _fail(message, UNVERIFIED)


def _keep_traceback(error: Exception) -> str:
    import tempfile
    import traceback

    from couldfail.core.secrets import mask

    try:
        with tempfile.NamedTemporaryFile("w", prefix="couldfail-crash-", suffix=".log", delete=False) as file:
            file.write(mask("".join(traceback.format_exception(error))))
    except OSError as failure:
        return f"its traceback could not be saved: {failure}"
    return f"please report it with {file.name}"
