"""Tests that share a file with the code they test, as in Rust."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.core.readings import Found
from couldfail.syntax.languages import has_inline_tests
from couldfail.syntax.source import field_text, parse, span

_TEST_ATTRIBUTE = re.compile(
    r"#!?\[(?:(?:\w+::)*(?:test|rstest|test_case|bench|quickcheck|proptest|wasm_bindgen_test)[\](]"
    r"|cfg\((?:test\)|all\((?:(?:[^()]|\([^()]*\))*,)?test[,)]))"
)


class _Test(NamedTuple):
    owners: tuple[str, ...]
    """The modules, impls and traits around it."""
    start: int
    end: int


class _Layout(NamedTuple):
    tests: list[_Test]
    ends: dict[tuple[str, ...], int]
    """Where each owner's closing brace is."""


def test_lines(path: str, text: str) -> frozenset[int]:
    lines: set[int] = set()
    line, position = 1, 0
    for test in _layout(path, text).tests:
        first = line + text.count("\n", position, test.start)
        line, position = first + text.count("\n", test.start, test.end), test.end
        lines.update(range(first, line + 1))
    return frozenset(lines)


test_lines.__test__ = False  # type: ignore[attr-defined]  # Or pytest collects it wherever it is imported.


def without_tests(path: str, text: str) -> str:
    """The tests blanked, with the other lines where they were."""
    return _spliced(text, [_blanking(text, test) for test in _layout(path, text).tests])


def masked(path: str, text: str) -> str:
    """The tests turned to spaces, so that offsets hold as well as line numbers."""
    tests = _layout(path, text).tests
    return _spliced(text, [(test.start, test.end, re.sub(".", " ", text[test.start : test.end])) for test in tests])


def graft(path: str, code: str, tests: str) -> str:
    """One version's code with another version's tests. Tests of a module that the code lacks are left out."""
    host, donor = _layout(path, code), _layout(path, tests)
    wanted = [(test.owners, tests[test.start : test.end]) for test in donor.tests]
    if wanted == [(test.owners, code[test.start : test.end]) for test in host.tests]:
        return code
    edits = [_blanking(code, test) for test in host.tests]
    for owners, text in wanted:
        if owners in host.ends:
            edits.append((host.ends[owners], host.ends[owners], f"\n{text}\n"))
    return _spliced(code, sorted(edits, key=lambda edit: edit[:2]))


def _blanking(text: str, test: _Test) -> tuple[int, int, str]:
    indented = text.rfind("\n", 0, test.start) + 1
    start = test.start if text[indented : test.start].strip() else indented
    return start, test.end, "\n" * text.count("\n", test.start, test.end)


def _spliced(text: str, edits: list[tuple[int, int, str]]) -> str:
    pieces, position = [], 0
    for start, end, replacement in edits:
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def _layout(path: str, text: str) -> _Layout:
    ends: dict[tuple[str, ...], int] = {(): len(text)}
    reading = parse(path, text) if has_inline_tests(path) else None
    return _Layout(list(_tests(reading.value.root, (), ends)) if isinstance(reading, Found) else [], ends)


def _tests(body: SgNode, owners: tuple[str, ...], ends: dict[tuple[str, ...], int]) -> Iterator[_Test]:
    children = body.named_children()
    if any(child.kind() == "inner_attribute_item" and _marks_test(child) for child in children):
        yield _Test(owners, span(children[0])[0], span(children[-1])[1])
        return
    leading: list[SgNode] = []
    for child in children:
        kind = child.kind()
        if kind == "attribute_item" or (kind.endswith("comment") and (leading or child.field("outer"))):
            leading.append(child)
            continue
        if any(map(_marks_test, leading)):
            yield _Test(owners, span(leading[0])[0], span(child)[1])
        elif kind in ("mod_item", "impl_item", "trait_item") and (inner := child.field("body")):
            name = " ".join(field_text(child, part) for part in ("name", "trait", "type"))
            ends.setdefault((*owners, name), span(inner)[1] - 1)
            yield from _tests(inner, (*owners, name), ends)
        leading = []


def _marks_test(attribute: SgNode) -> bool:
    return bool(_TEST_ATTRIBUTE.match("".join(attribute.text().split())))
