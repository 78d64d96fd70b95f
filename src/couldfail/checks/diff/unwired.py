"""New code that only its tests call."""

import posixpath
import re
from collections.abc import Iterator

from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.new_definitions import (
    Definition,
    changed_uses,
    is_shipped,
    mentions,
    names_in,
    new_definitions,
)
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.syntax.inline_tests import test_lines
from couldfail.syntax.source import first_line, span

UNWIRED = Rule(
    "only-tests-call", Level.NOTICE, "Only tests call new code.", "Call it where the program needs it, or remove it."
)
RULES = (UNWIRED,)

MAX_SEARCHED_FILES, MAX_SEARCHED_CHARACTERS = 20_000, 200_000_000
MAX_SEARCHED_NAMES, _BATCH = 20, 2000
_ASSET = re.compile(
    r"\.(png|jpe?g|gif|webp|ico|svg|pdf|woff2?|[ot]tf|mp[34]|zip|gz|[mp]o|lock|map|csv|s?css|min\.js)$", re.I
)
_FOR_TESTS = re.compile(r"(^|_)test|Test|^_*(reset|clear)|(?i:fake|mock|stub)")
_LISTS_ITSELF = re.compile(
    r"\b(globals|getmembers|getOwnPropertyNames|getDeclaredMethods)\(|\bdir\((self|cls)|\bthis\[|getattr\(self, \w+[,)]"
)


def scan(diff: Diff) -> Iterator[Finding]:
    new = new_definitions(diff)
    in_tests = names_in("\n".join(map(_added_tests, diff.changes)) if new else "")
    tested = [each for each in new if each.name in in_tests]
    changed = "\n".join(changed_uses(diff).values()) if tested else ""
    uses = names_in(changed)
    unnamed = [each for each in tested if uses[each.name] <= _in_itself(diff, each) and _needs_a_caller(diff, each)]
    idle = _unused_elsewhere(diff, [each for each in unnamed if not _is_reached_unnamed(each, changed)])
    for each in idle:
        if not (each.owner and any(other.source is each.source and other.node == each.owner for other in idle)):
            yield UNWIRED.at(each.source.path, first_line(each.node), f"`{each.name}` is new, and only tests use it")


def _in_itself(diff: Diff, new: Definition) -> int:
    """A function that is assigned has its name outside its node."""
    start, end = span(new.node)
    return mentions(changed_uses(diff)[new.source.path][start:end], new.name) + (not new.node.field("name"))


def _added_tests(change: FileChange) -> str:
    if change.role.test_side:
        return change.added_text()
    lines, inline = change.new.split("\n"), test_lines(change.path, change.new)
    return "\n".join(lines[number - 1] for number in sorted(inline & change.added))


def _needs_a_caller(diff: Diff, new: Definition) -> bool:
    idioms = idioms_of(new.source.path)
    # A base class may register its heirs.
    if (
        _FOR_TESTS.search(new.name)
        or _LISTS_ITSELF.search(new.source.text)
        or (new.is_class and idioms.bases(new.node))
    ):
        return False
    return idioms.is_private(new.node, new.name) or idioms.is_application(new.source, diff.work)


def _is_reached_unnamed(new: Definition, text: str) -> bool:
    """By a name put together from its first word, or as one of all that its module exports."""
    first = re.match(r"_*[a-z]+(_|(?=[A-Z]))", new.name)
    stem = posixpath.splitext(posixpath.basename(new.source.path))[0]
    composed = first and re.search(rf"""{first[0]}(?<=["'`]{first[0]})(["'] *\+|\$?\{{|%s)""", text)
    return bool(composed or re.search(rf"import \* as \w+ from .*/{re.escape(stem)}\b", text))


def _unused_elsewhere(diff: Diff, idle: list[Definition]) -> list[Definition]:
    """An unchanged file may have named it ahead of time. Past the limits, nothing is claimed."""
    if not idle:
        return []
    idle, changed = idle[:MAX_SEARCHED_NAMES], changed_uses(diff)
    paths = [path for path in diff.work.paths if path not in changed and not _ASSET.search(path) and is_shipped(path)]
    paths.sort(key=lambda path: -len(posixpath.commonprefix([path, idle[0].source.path])))
    read = 0
    for start in range(0, len(paths), _BATCH):
        if not idle or len(paths) > MAX_SEARCHED_FILES or read > MAX_SEARCHED_CHARACTERS:
            return []
        text = "\n".join(diff.work.texts(paths[start : start + _BATCH]).values())
        read += len(text)
        idle = [each for each in idle if not (mentions(text, each.name) or _is_reached_unnamed(each, text))]
    return idle
