"""Looks for work that grows with the square of the input: `python -m fuzz.pump [TARGET]...`.

A fuzzer's inputs are too short to show it. This repeats a piece of a seed in its place until the whole is long.
"""

import random
import re
import resource
import signal
import sys
import time
import traceback

from fuzz.table import TARGETS

LENGTH, SECONDS, TRIES, MEMORY_BYTES = 60_000, 1.5, 60, 3 * 2**30


class SlowError(BaseException):
    pass


def pumped(seed: bytes, chance: random.Random) -> tuple[bytes, bytes]:
    """The input, and the piece."""
    words = re.findall(rb"(?s)\w+|.", seed) or [b" "]
    start = chance.randrange(len(words))
    piece = b"".join(words[start : start + chance.choice((1, 1, 2, 3, 5))])
    rest = b"".join(words[start:]) if chance.random() < 0.5 else b""
    return b"".join(words[:start]) + piece * (LENGTH // len(piece)) + rest, piece


def _stop(*_: object) -> None:
    raise SlowError


def main(names: list[str]) -> int:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGVTALRM, _stop)
    found = set()
    for name in names or TARGETS:
        target, chance = TARGETS[name], random.Random(name)
        seeds = [seed[: target.max_bytes] for seed in target.seeds()]
        target.run(seeds[0])
        for _ in range(TRIES):
            (data, piece), started = pumped(chance.choice(seeds), chance), time.process_time()
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
                target.run(data)
            except (SlowError, Exception) as error:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "/couldfail/" in frame.filename]
                place = f"{ours[-1].filename.rpartition('/couldfail/')[2]}:{ours[-1].lineno}" if ours else name
                if place not in found:
                    found.add(place)
                    spent = time.process_time() - started
                    print(
                        f"{name}: {type(error).__name__} at {place} after {spent:.0f} s on {piece[:40]!r}", flush=True
                    )
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
