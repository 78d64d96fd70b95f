"""Whose review an edit of CODEOWNERS does away with."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice

OWNERS = re.compile(r"((\.github|\.gitlab|\.gitea|docs)/)?CODEOWNERS")
MAX_SAMPLES = 50

_Rule = tuple[str, tuple[str, ...]]


def lost_owners(old: str, new: str, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The last rule that matches a file decides, so a new rule can take a file from its owners too."""
    before, after = _rules(old), _rules(new)
    was, now = Counter(before), Counter(after)
    changed = [*(was - now), *(now - was)] or [rule for rule, other in zip(before, after, strict=True) if rule != other]
    for pattern in dict.fromkeys(pattern for pattern, _ in changed):
        for path in islice((path for path in paths if is_under(path, pattern)), MAX_SAMPLES):
            if lost := sorted(_owners(path, before) - _owners(path, after)):
                yield f"`{lost[0]}` no longer has to review `{pattern}`", pattern
                break


def _rules(text: str) -> list[_Rule]:
    lines = (re.sub(r"(^|\s)#.*", "", line).split() for line in text.split("\n"))
    # A section of GitLab names the owners of all that is under it.
    return [("*" if words[0][0] in "[^" else words[0], tuple(words[1:])) for words in lines if words]


def _owners(path: str, rules: Sequence[_Rule]) -> set[str]:
    return next(
        ({name.lower() for name in names} for pattern, names in reversed(rules) if is_under(path, pattern)), set()
    )


def is_under(path: str, pattern: str) -> bool:
    """As git reads a pattern."""
    glob = ("/" if "/" in pattern.rstrip("/") else "*/") + pattern.strip("/")
    return any(fnmatchcase(f"/{path}/", f"{each}/*") for each in (glob, glob.replace("/**/", "/")))
