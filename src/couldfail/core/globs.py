"""Path patterns in contracts: `*` stays within a folder, `**` crosses folders, and a folder covers what is in it."""

import re
from collections.abc import Iterable
from functools import cache


def matches(path: str, patterns: Iterable[str]) -> bool:
    return any(_fits(path, _pieces(pattern)) for pattern in patterns)


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


@cache
def _pieces(pattern: str) -> list[str]:
    """Text and wildcards in turn."""
    return re.split(r"(\*\*/|\*\*|\*|\?)", pattern.replace("\\", "/").removeprefix("./").strip("/"))


def _fits(path: str, pieces: list[str]) -> bool:
    """Follows every place that the pieces so far can end at. A regular expression would try them one by one."""
    if not all(text in path for text in pieces[::2]):
        return False
    ends = [0]
    for piece in pieces:
        if not (ends := _after(piece, path, ends)):
            return False
    return any(path[end : end + 1] in ("", "/") for end in ends)


def _after(piece: str, path: str, starts: list[int]) -> list[int]:
    """Both lists ascend."""
    if piece == "?":
        return [start + 1 for start in starts if path[start : start + 1] not in ("", "/")]
    if piece not in ("*", "**", "**/"):
        return [start + len(piece) for start in starts if path.startswith(piece, start)]
    reached, ends = set(starts), list[int]()
    for end in range(starts[0], len(path) + 1):
        follows_slash = path[end - 1] == "/" if ends else False
        goes_on = follows_slash if piece == "**/" else piece == "**" or (end - 1 in ends[-1:] and not follows_slash)
        if end in reached or goes_on:
            ends.append(end)
    return ends
