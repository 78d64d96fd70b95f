"""The functions and classes that a change adds to the product, and the code that may use them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.checks.diff.added import blanked, source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.product_code import is_product
from couldfail.checks.diff.rule import Diff
from couldfail.core.roles import Role, role_of
from couldfail.syntax.functions import prose
from couldfail.syntax.source import Source, field_text, find_kinds, first_line, span

MAX_DEFINITIONS = 500
_HOOK = re.compile(
    r"__\w+__|_\w+_|_?(on|do|before|after|pre|post|visit|depart|process|pytest|handle|clean|model|ng|component)[_A-Z]\w*"
    r"|(?i:\w*(hook|callback|handler|listener|middleware|factory|plugin|no_?op))|(get|generate)(Static|Server|Initial|Metadata)\w*"
    r"|main|init|default|setup|teardown|register|activate|deactivate|create_app|application|includeme|load_tests|upgrade|downgrade"
    r"|up|down|loader|action|load|meta|GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|constructor"
)
_PROTOCOL_METHOD = re.compile(
    r"read(line|into)?|write|seek|tell|flush|a?close|keys|items|get|post|put|patch|delete|save|(full_)?clean|run|handle|emit"
    r"|filter|format|fit|transform|predict|render|next|then|to(JSON|String)|valueOf|dispose|get_absolute_url|natural_key|from_db"
    r"|db_for_\w+|allow_(relation|migrate)|authenticate|get_user|has_\w*perm\w*|to_(python|url)|find_spec|(read|write)Object"
)


class Definition(NamedTuple):
    source: Source
    node: SgNode
    name: str
    owner: SgNode | None
    """The class of a method."""

    @property
    def is_class(self) -> bool:
        return self.node.kind() not in self.source.syntax.functions


@lru_cache(maxsize=1)
def new_definitions(diff: Diff) -> list[Definition]:
    """Without those that moved, local ones, and those whose name or shape something else dictates."""
    found: list[Definition] = []
    for change in diff.changes:
        if len(found) >= MAX_DEFINITIONS:
            break
        if change.added and change.role is Role.SOURCE and (source := source_of(change.path, change.new)):
            old = names_in(change.old)
            added = [each for each in _definitions(source, change.added) if each.name.lstrip("#") not in old]
            found += added if added and is_product(diff, change) else []
    lost = names_in("\n".join(change.removed_text() for change in diff.changes) if found else "")
    return [each for each in found[:MAX_DEFINITIONS] if each.name not in lost]


def _definitions(source: Source, lines: frozenset[int]) -> Iterator[Definition]:
    language, idioms = source.syntax, idioms_of(source.path)
    if source.path.endswith(language.type_files):
        return
    for node in find_kinds(source, (*language.functions, *idioms.classes)):
        if first_line(node) not in lines:
            continue
        name = field_text(node, "name") if node.kind() in idioms.classes else language.function_name(node)
        above = node.ancestors()
        owner = next((each for each in above if each.kind() in idioms.classes), None)
        if not name or _HOOK.fullmatch(name) or any(each.kind() in language.functions for each in above):
            continue
        if not (owner and (_PROTOCOL_METHOD.fullmatch(name) or name == field_text(owner, "name"))):
            yield from () if idioms.is_imposed(node) else [Definition(source, node, name, owner)]


def mentions(text: str, name: str) -> int:
    # A pattern that starts with plain text is many times quicker to find.
    word = re.escape(name)
    return len(re.findall(rf"{word}(?<![\w$]{word})(?![\w$])", text)) if name in text else 0


def names_in(text: str) -> Counter[str]:
    return Counter(re.findall(r"[\w$]+", text))


def is_shipped(path: str) -> bool:
    """Code, templates and settings."""
    return role_of(path) in (Role.SOURCE, Role.DATA)


@lru_cache(maxsize=1)
def changed_uses(diff: Diff) -> dict[str, str]:
    """What is shipped among the changed files, with whatever names a thing without using it turned to spaces."""
    texts = {change.path: change.new for change in diff.changes if is_shipped(change.path)}
    for path, text in texts.items():
        if source := source_of(path, text):
            links = (node for node in source.root.children() if source.syntax.links(node, path) is not None)
            # An import under another name hides its uses, and a package's index offers what it imports.
            is_index = re.search(r"(^|/)(__init__|index|lib|mod)\.\w+$", path)
            idle = [] if is_index else [node for node in links if not re.search(r"\bas\b|\w: |__all__", node.text())]
            texts[path] = blanked(source.text, map(span, [*prose(source), *idle]))
    return texts
