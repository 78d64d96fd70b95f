"""A second way to revert a change: the base's functions, beside the declarations that the work added.

One new name can keep a whole test file from loading on the base's code, and with it a test that does show the old
behaviour. With the new names left in place, that test can run.
"""

import re
from collections.abc import Sequence

from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.core.roles import Role
from couldfail.runners.families import family_for
from couldfail.syntax.functions import Function, code_lines, functions
from couldfail.syntax.inline_tests import test_lines
from couldfail.syntax.source import Source, parse

_LINKING = re.compile(r"\s*(import|from|export|use|pub use|module\.exports|__all__)\b|.*\brequire\(")


def with_old_bodies(changes: Sequence[FileChange]) -> dict[str, str]:
    """Empty unless all the rest is pure addition: only then does the result behave as the base did."""
    edits = {}
    for change in changes:
        if change.role is not Role.SOURCE or change.old_path is None:
            continue
        text = None if change.deleted or change.old_path != change.path else _restored(change)
        if text is None:
            return {}
        if text != change.new:
            edits[change.path] = text
    return edits


def _restored(change: FileChange) -> str | None:
    before, after = parse(change.path, change.old), parse(change.path, change.new)
    if not (isinstance(before, Found) and isinstance(after, Found)):
        return None
    old, new = _outermost(before.value), _outermost(after.value)
    if not old.keys() <= new.keys():
        return None
    old_lines, lines = change.old.split("\n"), change.new.split("\n")
    inside = {line for function in old.values() for line in range(function.start, function.end + 1)}
    added_words = set(re.findall(r"\w+", change.added_text()))
    for line in code_lines(before.value, change.removed - inside - test_lines(change.path, change.old)):
        text = old_lines[line - 1]
        if not (_LINKING.match(text) and added_words.issuperset(re.findall(r"\w+", text))):
            return None
    for key in sorted(old, key=lambda key: -new[key].start):
        lines[new[key].start - 1 : new[key].end] = old_lines[old[key].start - 1 : old[key].end]
    return family_for(change.path).without_unused_imports("\n".join(lines), change.old)


def _outermost(source: Source) -> dict[tuple[str, int], Function]:
    """By name, and by position among those of that name."""
    tests = test_lines(source.path, source.text)
    found: dict[tuple[str, int], Function] = {}
    end = 0
    for function in functions(source):
        if function.start > end and function.start not in tests:
            position = next(n for n in range(len(found) + 1) if (function.qualified, n) not in found)
            found[function.qualified, position] = function
            end = function.end
    return found
