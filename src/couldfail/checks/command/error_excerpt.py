"""The few lines of a failed command's output that say what is wrong."""

import re

MAX_LINES = 8

_NOISE = re.compile(
    r"make(\[\d+\])?: \*\*\*|npm (error|ERR!)|Traceback|node:[\w/]+:\d+$|\s+(at|throw|raise) |\s*File \""
    r"|[=_-]{3,} \w+ [=_-]{3,}$|[\W_]*$"
)
_THROWN = re.compile(r"(E +)?([\w.]*(Error|Exception)\b( \[\w+\])?(: |$)|assert )")
_TELLING = re.compile(
    r"error|fail|assert|fatal|panic|exception|expected|^E  |^not ok |^\S+:\d+[: ]|^[A-Z]+\d{3} ", re.I
)
_PLACE = re.compile(r"^(.+)\n *--> (\S+)$", re.M)


def telling_lines(output: str) -> list[str]:
    """The most telling comes first."""
    # Ruff and rustc put the place on a line of its own.
    joined = _PLACE.sub(r"\2: \1", output) if "--> " in output else output
    lines = [line for line in joined.split("\n") if not _NOISE.match(line[:200])]
    telling = [line for line in lines if _TELLING.search(line[:400])]
    thrown = [number for number, line in enumerate(lines) if _THROWN.match(line[:400])]
    if not thrown:
        return telling[:MAX_LINES] or [*lines[-1:], *lines[-MAX_LINES:-1]]
    # Of Python's chained exceptions the last one counts, and a bare one needs the line of code before it.
    number = thrown[-1] if "Traceback (most recent call last)" in output else thrown[0]
    first = lines[number]
    lead = f"{first}: {lines[number - 1].strip()}" if number and first.isidentifier() else first
    return [lead, *(line for line in telling if line != first)][:MAX_LINES]
