"""Clean-up that does not depend on a check's thread reaching its end."""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def closed_even_at_exit() -> Iterator[ExitStack]:
    """Checks run in daemon threads, which an interrupted run may leave standing wherever they are."""
    held = ExitStack()
    atexit.register(held.close)
    try:
        with held:
            yield held
    finally:
        atexit.unregister(held.close)
