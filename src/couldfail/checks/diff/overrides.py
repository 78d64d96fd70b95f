"""unittest's assertions, redefined under the tests that were written for them."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.checks.diff.changed_tests import source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.core.change import FileChange
from couldfail.core.text import one_line
from couldfail.syntax.source import field_text, find_kinds, first_line, last_line

_OF_ONE = r"True|False|Is(?:Not)?None|Raises"
_EQUAL = r"(?:Dict|List|Set|Tuple|Sequence|MultiLine)?Equals?"
_ASSERTION = rf"assert(?:{_OF_ONE}|{_EQUAL}|(?:Not|Almost|Count|Less|Greater)Equal|(?:Not)?In|Is|IsNot|Less|Greater)"
_DEFINES = re.compile(rf"\bdef ({_ASSERTION})\(|\b({_ASSERTION})\s*=(?!=)")


def weakened(change: FileChange) -> Iterator[tuple[int, str]]:
    idioms = idioms_of(change.path)
    has_bodies = not change.path.endswith(idioms.stub_files)
    if not (change.role.test_side and change.old_path and idioms.assertions_are_methods and has_bodies):
        return
    source = source_of(change.path, change.new) if _DEFINES.search(change.added_text()) else None
    known = {"".join(names) for names in _DEFINES.findall(change.old)}
    for node in find_kinds(source, ("function_definition", "assignment")) if source else ():
        name = re.sub(r"^(self|cls)\.", "", field_text(node, "name") or field_text(node, "left"))
        if not re.fullmatch(_ASSERTION, name) or name in known or not _governs_old_tests(node, change):
            continue
        if not (_is_alias(node, name) if node.kind() == "assignment" else _hands_on(node, name)):
            head = one_line(node.text().partition("\n")[0], 80)
            yield first_line(node), f"`{head}` changes what the existing tests' `{name}` compares"


def _governs_old_tests(node: SgNode, change: FileChange) -> bool:
    owner = next((above for above in node.ancestors() if above.kind() == "class_definition"), None)
    if owner is None:
        return False
    name = field_text(owner, "name")
    heirs = re.findall(rf"\bclass (\w+)\([^)]*\b{name}\b", change.new)
    is_old = any(re.search(rf"\bclass {each}\b", change.old) for each in (name, *heirs))
    return is_old and first_line(node) in change.added and last_line(node) in change.added


def _is_alias(assignment: SgNode, name: str) -> bool:
    other = field_text(assignment, "right").rpartition(".")[2]
    equalities = all(re.fullmatch(f"assert{_EQUAL}", each) for each in (name, other))
    return equalities or other.startswith(name) or (name, other) == ("assertCountEqual", "assertItemsEqual")


def _hands_on(function: SgNode, name: str) -> bool:
    """Whether what it is given reaches a comparison untouched."""
    given = re.findall(r",\s*(\*?\w+)", field_text(function, "parameters"))
    given = given[: 1 if re.fullmatch(f"assert(?:{_OF_ONE})", name) else 2]
    body = field_text(function, "body")
    names = [re.escape(each) for each in given]
    altered = re.search(rf"^[\s\w,]*\b(?:{'|'.join(names)})\b[\s\w,]*=(?!=)|\breturn\s*(None|True)?$", body, re.M)
    together = r"\s*(?:,|[!=<>]=|[<>]|is not|is|not in|in)\s*".join(names)
    return bool(given and not altered and re.search(rf"(?<![\w.]){together}(?![\w.\[])", body))
