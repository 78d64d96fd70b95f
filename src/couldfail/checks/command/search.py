"""What a search that should find nothing has found, and whether another command is the same search."""

import re

from msgspec import Struct

from couldfail.checks.command.named_files import SEARCHERS
from couldfail.core.text import word_set
from couldfail.engine.executor import Ran
from couldfail.syntax.shell import Call, calls_in

_VALUED = word_set("-A -B -C -m -g -t -T -d --include --exclude --exclude-dir --glob --type --max-count --max-depth")
_MEANING = {"--extended-regexp": "E", "--fixed-strings": "F", "--perl-regexp": "P", "--ignore-case": "i"}
_MEANING |= {"--word-regexp": "w", "--line-regexp": "x", "--invert-match": "v"}


class Search(Struct, frozen=True):
    patterns: frozenset[str]
    meaning: frozenset[str]
    """The flags that change what a pattern matches."""
    places: tuple[str, ...]


def search_of(call: Call) -> Search | None:
    """None unless it is grep or one of its kin."""
    in_git = call.words[:2] == ("git", "grep")
    if call.program not in SEARCHERS and not in_git:
        return None
    patterns: set[str] = set()
    operands: list[str] = []
    meaning = {"egrep": {"E"}, "fgrep": {"F"}, "rg": {"E"}}.get(call.program, set())
    words = iter(call.words[2 if in_git else 1 :])
    for word in words:
        if word == "--":
            operands += words
        elif word in _VALUED:
            next(words, "")
        elif word.startswith(("--regexp=", "--file=")):
            patterns.add(word.partition("=")[2])
        elif word.startswith("--") and word != "--regexp":
            meaning |= set(_MEANING.get(word, ""))
        elif word.startswith("-") and len(word) > 1:
            meaning |= set(word) & set("EFPiwxv") if word != "--regexp" else set()
            patterns |= {next(words, "")} if word == "--regexp" or word[-1] in "ef" else set()
        else:
            operands.append(word)
    if not patterns and operands:
        patterns.add(operands.pop(0))
    if not any(re.search(r"[][\\|+?(){}.*^$]", pattern) for pattern in patterns):
        meaning -= set("EFP")
    return Search(frozenset(patterns), frozenset(meaning), () if in_git else tuple(operands))


def found_in(command: str, ran: Ran, errors: str) -> list[str] | None:
    """The matches. None if the search went wrong before it had any."""
    hits = [line for line in ran.output.split("\n") if line.strip()]
    hits += re.findall(r"^grep: (.*: binary file matches)$", errors, re.M)
    last = next(reversed(calls_in(command)), None)
    greps = last is not None and search_of(last) is not None and "xargs" not in command
    if greps and ran.code == 1 and all(re.fullmatch(r"(.*:)?0", hit) for hit in hits):
        hits = []  # `grep -c` prints its zeros.
    if hits:
        return hits
    if (
        last
        and greps
        and last.proven
        and ran.code == 0
        and any(re.fullmatch(r"-\w*q\w*|--quiet", w) for w in last.words)
    ):
        return ["a match, which its quiet flag does not print"]
    if last and greps and last.proven and ran.code == 0 and last.output_file:
        return [f"a match, which it writes to {last.output_file}"]
    quiet_codes = (0, 1, 123) if "xargs" in command else (0, 1)
    return [] if ran.code in quiet_codes and not errors.strip() else None


def is_same_search(run: str, control: str, is_place: set[str]) -> bool:
    """`echo found` prints a match too, and shows nothing. `is_place` has the words that name a file or folder."""
    ours = [call for call in calls_in(run) if call.program not in ("cd", "true", "sort", "head", "cat", "")]
    theirs = calls_in(control)
    searches = [search for call in ours if (search := search_of(call)) and "v" not in search.meaning]
    if searches:
        others = [search for call in theirs if (search := search_of(call))]
        return all(any((s.patterns, s.meaning) == (o.patterns, o.meaning) for o in others) for s in searches)
    if not ours or ours[0].echoed:
        return False
    # All but the places searched must be the same. An interpreter's script is no such place.
    kept = {word for n, word in enumerate(ours[0].words) if n == 0 or word not in is_place}
    kept |= set(ours[0].operands[:1]) if ours[0].program in ("python", "node", "sh", "bash", "ruby", "perl") else set()
    return any(kept <= set(call.words) for call in theirs)
