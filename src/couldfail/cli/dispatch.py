"""Runs a command. This is the one boundary at which errors become a line and an exit code."""

import os
import sys
from importlib import import_module

from couldfail.cli.arguments import parse_arguments
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.text import encodable, inert

USAGE, UNVERIFIED, INTERRUPTED = 2, 3, 130


def dispatch(argv: list[str]) -> int:
    arguments = parse_arguments(argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        if arguments.command in ("verify", "audit"):
            _load_msgspec()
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
        from couldfail.workspace.crashes import keep_traceback

        return _unverified(f"crashed: {type(error).__name__}: {error}; {keep_traceback(error)}", arguments.json)


def _load_msgspec() -> None:
    """Where `typing_extensions` is installed, msgspec loads it for what Python 3.11 has: 7% of a cached answer."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import_module("msgspec")
        finally:
            del sys.modules["typing_extensions"]


def _fail(message: str, code: int) -> int:
    print(f"couldfail: {inert(message)}", file=sys.stderr)
    return code


def _unverified(message: str, as_json: bool) -> int:
    if as_json:
        from couldfail.cli.render.as_json import print_json
        from couldfail.core.report import unavailable

        print_json(unavailable(encodable(message)))
    return _fail(message, UNVERIFIED)
