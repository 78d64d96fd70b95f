"""Files that our grammar cannot parse. It lacks some real syntax, so its word alone decides nothing."""

import re
from collections.abc import Iterator, Sequence

from couldfail.checks.diff.rule import Rule
from couldfail.checks.names.javascript.modules import source_of
from couldfail.checks.names.rules import BROKEN_SYNTAX, LIKELY_BROKEN
from couldfail.core.change import FileChange
from couldfail.core.readings import Found, Unreadable
from couldfail.core.roles import Role

PLAIN = (".js", ".mjs", ".cjs")
_TEMPLATE = re.compile(r"\{%|<%|<\?php|\A---\n|^\s*(#\s*(if|include)|\{\{)|[=(,:]\s*\{\{", re.M)
_DIALECT = re.compile(r"</|/>|@flow|^\s*@\w|\|>|\bimport type\b", re.M)


def unparsed(changes: Sequence[FileChange]) -> Iterator[tuple[FileChange, int]]:
    """Those that are new or parsed before, each with the line of the fault."""
    for change in changes:
        reading = source_of(change.path, change.new)
        fault = re.search(r"near line (\d+)", reading.why) if isinstance(reading, Unreadable) else None
        if not fault or change.role is Role.SUPPORT or (change.path.endswith(PLAIN) and _TEMPLATE.search(change.new)):
            continue
        if change.old_path is None or isinstance(source_of(change.old_path, change.old), Found):
            yield change, int(fault[1])


def rule_for(change: FileChange, *, node_refuses: bool) -> Rule | None:
    """Where no compiler could be asked. Node is a second witness only of JavaScript that no build rewrites."""
    if node_refuses and not _DIALECT.search(change.new):
        return BROKEN_SYNTAX
    is_in_conflict = re.search(r"^(<{7}|>{7}) ", change.added_text(), re.M)
    return LIKELY_BROKEN if is_in_conflict or _open_brackets(change.new) != _open_brackets(change.old) else None


def _open_brackets(text: str) -> list[int]:
    return [text.count(opening) - text.count(closing) for opening, closing in ("()", "[]", "{}")]
