"""Cheap values that differ once a file may have changed."""

import os
import time
from pathlib import Path

TICK_NANOSECONDS = 20_000_000


def stamp_of(path: Path | str) -> tuple[object, ...]:
    """Empty where there is no file."""
    try:
        facts = os.stat(path)
    except FileNotFoundError:
        return ()
    except OSError as error:
        return (error.errno,)
    return facts.st_size, facts.st_ino, facts.st_mtime_ns, facts.st_ctime_ns, is_settled(facts) or object()


def is_settled(facts: os.stat_result) -> bool:
    """File times move in ticks, so a file that was written just now could change again and keep them."""
    return not 0 <= time.time_ns() - facts.st_ctime_ns < TICK_NANOSECONDS
