"""Which mutants to try, given what the tests did on the base's code."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from couldfail.core.change import FileChange
from couldfail.engine.related_tests import functions_of
from couldfail.syntax.mutants import Mutant, all_mutants

_TOKEN = re.compile(r"""\"[^"\n]*"|'[^'\n]*'|[\w.]+|[<>=!]=?=?|&&|\|\||\S""")
_VALUES = ("nudge-number", "nudge-string")
_LOGS = re.compile(
    r"(import|from|use) .*log|.*getLogger\(|(self\.|this\.)?_*(log|logger|logging|console)\.\w+\(.*\);?$", re.I
)
_LEAVES = re.compile(r"(return|raise|throw|continue|break)\b")


def on_new_values(mutants: Sequence[Mutant], changes: Sequence[FileChange], *, operators: bool) -> list[Mutant]:
    """Those of values that the replaced code did not hold. A rewrite that brings one in may be more than a refactor."""
    before = {token.strip("\"'") for change in changes for token in _TOKEN.findall(change.removed_text())}
    texts = {change.path: change.new for change in changes}
    kinds = (*_VALUES, "flip-boolean", "swap-operator") if operators else _VALUES
    return [
        mutant
        for mutant in mutants
        if mutant.introduced and mutant.operator in kinds
        if texts[mutant.path][mutant.start : mutant.end].strip("\"'") not in before
    ]


def of_whole_functions(changes: Sequence[FileChange]) -> list[Mutant]:
    """For a change that offers no mutant and is meant to keep behaviour: do the tests hold what it touched?"""
    found = []
    for change in changes:
        lines = {line for function in functions_of(change) for line in range(function.start, function.end + 1)}
        as_new = replace(change, old_path=None, old="", removed=frozenset())
        found += [mutant for mutant in all_mutants([as_new]) if mutant.line in lines] if lines else []
    return found


def only_logs_or_adds_else(change: FileChange) -> bool:
    """Log lines, and an `else` after a branch that leaves, change nothing that a test should see."""

    def rest(text: str) -> list[str]:
        kept: list[str] = []
        for line in filter(None, (line.strip(" \t{}") for line in text.split("\n"))):
            if not _LOGS.match(line) and not (line.rstrip(":") == "else" and kept and _LEAVES.match(kept[-1])):
                kept.append(line)
        return kept

    added = [line.strip(" \t{}:") for line in change.added_text().split("\n")]
    moved_nothing = "else" in added or all(not line or _LOGS.match(line) for line in added)
    return moved_nothing and rest(change.old) == rest(change.new)
