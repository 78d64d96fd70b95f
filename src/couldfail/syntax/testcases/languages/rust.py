"""`#[test]` and its kin, inline or under tests/."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.syntax.source import Source, first_line, last_line
from couldfail.syntax.testcases.claims import AssertedFact, Relation, of_condition, of_matcher
from couldfail.syntax.testcases.conversion import convert
from couldfail.syntax.testcases.languages.language import Double, Frameworks, Site, field_text, nested, of_kinds
from couldfail.syntax.testcases.tree import Node, called, dotted, names_in

_TEST = re.compile(
    r"#\[\s*(\w+::)*(test|rstest|test_case|bench|quickcheck|proptest|\w+_test)\b|#\[cfg_attr\(.*\btest\)\]"
)


def sites(source: Source) -> list[Site]:
    found = []
    marks: list[SgNode] = []
    for node, enclosing in nested(of_kinds(source.root, "attribute_item", "function_item", "mod_item")):
        if node.kind() == "attribute_item":
            marks.append(node)
            continue
        is_test = node.kind() == "function_item" and any(_TEST.match(mark.text()) for mark in marks)
        if is_test and all(outer.kind() == "mod_item" for outer in enclosing):
            start = first_line((_attributes(node) or [node])[0])
            found.append(Site(field_text(node), tuple(map(field_text, enclosing)), start, last_line(node), node))
        marks = []
    return found


def _attributes(item: SgNode) -> list[SgNode]:
    found = []
    sibling = item.prev()
    while sibling and sibling.kind() in ("attribute_item", "line_comment", "block_comment"):
        if sibling.kind() == "attribute_item":
            found.append(sibling)
        sibling = sibling.prev()
    return found[::-1]


def code(site: Site) -> Node:
    function = convert(site.node)
    return function.make("function", site.name, *function.kids, *map(convert, _attributes(site.node)))


def surroundings(site: Site) -> list[Node]:
    return [
        convert(mark) for outer in site.node.ancestors() if outer.kind() == "mod_item" for mark in _attributes(outer)
    ]


def imports(node: SgNode) -> dict[str, str]:
    if node.kind() != "use_declaration":
        return {}
    path = field_text(node, "argument")
    stem = re.split(r"::\{|::\w+(?: as \w+)?$", path)[0].replace("::", ".")
    return {name: f"{stem}.{name}" for name in re.findall(r"(\w+)\s*(?:[,}]|$)", path)}


def claims(node: Node) -> list[AssertedFact]:
    name = called(node)
    if not name:
        return []
    values = node.args
    if name == "should_panic":
        return [AssertedFact(Relation.RAISES, detail=tuple(values))]
    if node.value == "!":
        name = name.removeprefix("debug_").removeprefix("prop_")
        if name in ("panic", "unreachable"):
            return [AssertedFact(Relation.FAIL)]
        if name == "assert" and values:
            return of_condition(values[0])
        return of_matcher(node, name, values) if name.startswith("assert") else []
    if name in ("unwrap", "expect", "unwrap_err", "expect_err"):
        return [AssertedFact(Relation.MAYBE, node.kids[0])]
    return []


def skips(node: Node) -> bool:
    if node.kind != "call" or node.place.kind() != "attribute":
        return False
    if dotted(node) == "cfg":
        return names_in(node) != {"cfg", "test"}
    return dotted(node) == "ignore" or (dotted(node) == "cfg_attr" and "ignore" in names_in(node))


def doubles(node: Node) -> Iterator[Double]:
    if called(node).startswith("expect_") and called(node) != "expect_err" and not node.args:
        yield Double(dotted(node).rpartition(".")[0], called(node).removeprefix("expect_"), node)


FRAMEWORKS = Frameworks(
    sites=sites,
    code=code,
    surroundings=surroundings,
    imports=imports,
    claims=claims,
    skips=skips,
    doubles=doubles,
    definitions=("function_item",),
    comments=("line_comment", "block_comment"),
    long_string="raw_string_literal",
    # Macros such as rstest do that.
    cases_nest=True,
    catching_call="catch_unwind",
)
