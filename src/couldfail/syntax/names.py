"""The words that a change brings into its files, and those that it takes out."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from ast_grep_py import SgNode

from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.syntax.functions import functions
from couldfail.syntax.inline_tests import without_tests
from couldfail.syntax.languages.language import Language
from couldfail.syntax.source import Source, find_kinds, parent_kind, parse, parts

_DEFINITION = re.compile(
    r"\b(?:def|fn|func|fun|function|class|struct|enum|interface|module|const|let|var|val)\s+(?:self\.)?(\w+)"
    r"|^\s*(\w+)\s*(?:=|\(\)\s*\{)",
    re.M,
)
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")
_OWN_MEMBER = re.compile(r"(?:self|cls|this|(?:module\.)?exports|\w+\.prototype)\.(#?[\w$]+)")

_STRING = re.compile(r"""\"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`""")


def new_names(changes: Sequence[FileChange]) -> frozenset[str]:
    """Names that the work defines in a file and that the base's version of that file did not."""
    names: set[str] = set()
    for change in changes:
        if not change.deleted:
            names |= _defined(change.path, change.new) - _defined(change.old_path, change.old)
    return frozenset(names)


def lost_words(changes: Sequence[FileChange]) -> frozenset[str]:
    """Defined names, module stems and strings of the base's versions that no version in the work holds."""
    held: set[str] = set()
    kept: set[str] = set()
    for change in changes:
        if change.old_path and (change.removed or change.deleted or change.old_path != change.path):
            held |= _defined(change.old_path, change.old) | _strings(change.old_path, change.old)
    for change in changes if held else ():
        if not change.deleted:
            kept |= _stems(change.path) | _held(change.path, change.new)
    return frozenset(held - kept)


def _source(path: str, text: str) -> Source | None:
    reading = parse(path, without_tests(path, text))
    return reading.value if isinstance(reading, Found) else None


def _stems(path: str) -> set[str]:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    by_folder = stem in ("__init__", "index", "mod")
    return {posixpath.basename(folder) if by_folder else stem} - {""}


def _defined(path: str | None, text: str) -> set[str]:
    if path is None:
        return set()
    source = _source(path, text)
    if source is None:
        return _stems(path) | {match[1] or match[2] for match in _DEFINITION.finditer(text)}
    language = source.syntax
    names = _stems(path)
    for node in source.root.children():
        names.update(link.name for link in language.links(node, path) or () if link.name.isidentifier())
    binders = {**language.binders, "assignment_expression": "left", "pair": "key", "property_signature": "name"}
    for node in find_kinds(source, [*binders, "shorthand_property_identifier_pattern"]):
        kind = node.kind()
        if kind not in binders:
            names.add(node.text())
        elif kind != "pair" or language.keys_are_names:
            for child in node.field_children(binders[kind]) if binders[kind] else parts(node):
                names.update(_bound(child, language))
    return names


def _bound(node: SgNode, language: Language) -> Iterator[str]:
    kind = node.kind()
    if kind in language.names or kind in language.members:
        yield node.text()
    elif kind in language.patterns:
        for child in parts(node):
            yield from _bound(child, language)
    elif kind in language.accesses and (member := _OWN_MEMBER.fullmatch(node.text())):
        yield member[1]


def _strings(path: str, text: str) -> set[str]:
    source = _source(path, text)
    if source is None:
        return set(_QUOTED.findall(text))
    nodes = find_kinds(source, source.syntax.strings)
    return {string_value(node.text()) for node in nodes if parent_kind(node) != "expression_statement"} - {""}


def _held(path: str, text: str) -> set[str]:
    source = _source(path, text)
    if source is None:
        return {*re.findall(r"\w+", text), *_QUOTED.findall(text)}
    language = source.syntax
    kinds = [
        *language.names,
        *language.members,
        "shorthand_property_identifier",
        "shorthand_property_identifier_pattern",
    ]
    return {node.text() for node in find_kinds(source, kinds)} | _strings(path, text)


def string_value(literal: str) -> str:
    """What stands between the quotes, with escapes as written."""
    match = re.fullmatch(r"[A-Za-z]*(#*)(\"\"\"|'''|[\"'`])(.*)\2\1", literal, re.S)
    return match[3] if match else literal


def renamed_functions(changes: Sequence[FileChange]) -> dict[str, str]:
    """From the old name to the new, for functions whose code is the same."""
    before = {item for change in changes for item in _bodies(change.old_path or change.path, change.old)}
    after = {item for change in changes for item in _bodies(change.path, change.new)}
    old_names = {name for name, _ in before}
    arrived = {body: name for name, body in after if name not in old_names}
    return {name: arrived[body] for name, body in before - after if body in arrived}


def lost_top_level_functions(changes: Sequence[FileChange]) -> set[str]:
    """These are gone even where a method or a key of the same name stays."""

    def top_level(path: str, text: str) -> set[str]:
        source = _source(path, text)
        return {function.qualified for function in functions(source)} if source else set()

    shrunk = [change for change in changes if change.removed]
    before = {name for change in shrunk for name in top_level(change.old_path or change.path, change.old)}
    after = {name for change in changes for name in top_level(change.path, change.new)} if before else set()
    return {name for name in before - after if "." not in name}


def _bodies(path: str, text: str) -> Iterator[tuple[str, str]]:
    source, lines = _source(path, text), text.split("\n")
    for function in functions(source) if source else ():
        code = " ".join(lines[function.start - 1 : function.end])
        yield function.name, "".join(word for word in re.findall(r"\w+|\S", code) if word != function.name)


def reworded_strings(changes: Sequence[FileChange]) -> set[str]:
    """The old strings of lines that still stand, much as they were, with as many other strings in their place."""
    reworded: set[str] = set()
    for change in changes:
        frames = defaultdict(list)
        for line in change.added_text().split("\n"):
            frame, strings = _STRING.subn('""', line.strip())
            frames[strings].append(frame)
        for line in change.removed_text().split("\n"):
            frame, strings = _STRING.subn('""', line.strip())
            if strings and (frame in frames[strings] or get_close_matches(frame, frames[strings][:50], 1, 0.85)):
                reworded.update(map(string_value, _STRING.findall(line)))
    return reworded
