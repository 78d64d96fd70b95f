"""The testing package and testify."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ast_grep_py import SgNode

from couldfail.syntax.source import Source, first_line, last_line
from couldfail.syntax.testcases.claims import AssertedFact, Relation, of_matcher
from couldfail.syntax.testcases.conversion import convert
from couldfail.syntax.testcases.languages.language import Double, Frameworks, Site, field_text
from couldfail.syntax.testcases.tree import Node, called, dotted

if TYPE_CHECKING:
    from couldfail.syntax.testcases.definitions import TestDef

_TEST = re.compile(r"(Test|Benchmark|Fuzz|Example)($|[^a-z].*)")
_HANDLE = re.compile(r"t[tb0-9]?|b|f|c|st|test|\w+\.[tT]")
_FAILS = frozenset({"Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"})
_TESTIFY = re.compile(
    r"(assert|require|is|must)\.\w+|(s|suite)(\.(Require|Assert))?\.(Not)?(Equal|No|Nil|True|False|Len)\w*"
)
_OUTPUT = re.compile(r"//\s*(?:unordered )?output:(.*)", re.I | re.S)


def sites(source: Source) -> list[Site]:
    found = []
    for node in source.root.children():
        if node.kind() in ("function_declaration", "method_declaration"):
            name = field_text(node)
            suite = re.findall(r"\w+", field_text(node, "receiver"))[-1:]
            if _TEST.fullmatch(name) and name != "TestMain" and (not suite or name.startswith("Test")):
                found.append(Site(name, tuple(suite), first_line(node), last_line(node), node))
    return found


def code(site: Site) -> Node:
    function = convert(site.node)
    output = _OUTPUT.search(site.node.text()) if site.name.startswith("Example") else None
    if output is None:
        return function
    # An example's assertion is its closing comment.
    comment = function.make("str", " ".join(output[1].replace("//", " ").split()))
    comment.place = site.node.find(kind="comment", regex="(?i)output:") or site.node
    check = comment.make("assert", "", comment.make("binary", "==", comment.make("name", "output"), comment))
    parameters, body = function.kids
    return function.make("function", site.name, parameters, body.make("block", "", *body.kids, check))


def surroundings(site: Site) -> list[Node]:
    root = site.node.get_root().root()
    head = [child for child in root.children()[:40] if child.text().startswith(("//go:build", "// +build"))]
    return [Node("constraint", comment.text(), (), comment) for comment in head]


def imports(node: SgNode) -> dict[str, str]:
    specs = node.find_all(kind="import_spec") if node.kind() == "import_declaration" else []
    paths = [(field_text(spec), field_text(spec, "path")[1:-1]) for spec in specs]
    return {alias or re.sub(r"/v\d+$", "", path).rpartition("/")[2]: path for alias, path in paths}


def runs_unasked(member: SgNode, name: str) -> bool:
    return bool(re.fullmatch(r"init|TestMain|(Setup|TearDown)(Test|Suite)|(Before|After)Test", name))


def claims(node: Node) -> list[AssertedFact]:
    name = called(node)
    if not name:
        return []
    path, values = dotted(node), node.args
    if path == "panic" or (name in _FAILS and _HANDLE.fullmatch(path.rpartition(".")[0])):
        return [AssertedFact(Relation.FAIL)] if values or name.startswith("Fail") else []
    if _TESTIFY.fullmatch(path) and name != "New":
        if values and _HANDLE.fullmatch(dotted(values[0])):
            values = values[1:]
        if re.match(r"(Not)?(Equal(?!Error)|Same|Exactly|InDelta|InEpsilon|IsType|Regexp|JSONEq)", name):
            values = [*values[1:2], *values[:1], *values[2:]]
        return of_matcher(node, name, values)
    return []


def skips(node: Node) -> bool:
    if node.kind == "constraint":
        return bool(re.search(r"\b(ignore|never|skip|disabled)\b", node.value))
    return called(node) in ("Skip", "Skipf", "SkipNow") and bool(_HANDLE.fullmatch(dotted(node).rpartition(".")[0]))


def doubles(node: Node) -> Iterator[Double]:
    if node.kind == "assign" and node.kids[1].kind == "function" and node.kids[0].kind == "attr":
        yield Double(dotted(node.kids[0].kids[0]), node.kids[0].value, node)
    elif re.fullmatch(r"\w+\.(ApplyFunc\w*|Patch)", dotted(node)) and node.kind == "call" and node.args:
        owner, _, name = dotted(node.args[0]).rpartition(".")
        yield Double(owner, name, node)


def _named(tests: Sequence["TestDef"], name: str) -> list["TestDef"]:
    path = name.split("/")
    methods = [test for test in tests if test.groups and test.name in path[1:2]]
    return methods or [test for test in tests if not test.groups and test.name == path[0]]


FRAMEWORKS = Frameworks(
    sites=sites,
    code=code,
    surroundings=surroundings,
    imports=imports,
    runs_unasked=runs_unasked,
    claims=claims,
    skips=skips,
    doubles=doubles,
    definitions=("function_declaration", "method_declaration", "func_literal"),
    long_string="raw_string_literal",
    named=_named,
)
