"""JUnit 3 to 5, AssertJ, Hamcrest and Mockito."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.syntax.source import Source, first_line, last_line
from couldfail.syntax.testcases.claims import AssertedFact, Relation, of_matcher, tolerances
from couldfail.syntax.testcases.conversion import convert, parts
from couldfail.syntax.testcases.languages.language import Double, Frameworks, Site, field_text, nested, of_kinds
from couldfail.syntax.testcases.tree import Node, called, chain, dotted, number

_TEST = re.compile(r"@([\w.]+\.)?(\w*Test|TestFactory|TestTemplate|Property|Theory|Benchmark)\b")
_HOOK = re.compile(r"@(Before|After)\w*|@(Class)?Rule|@RegisterExtension")
_DESCRIBES = frozenset({"as", "describedAs", "withFailMessage", "withMessage", "overridingErrorMessage"})


def sites(source: Source) -> list[Site]:
    found = []
    for node, enclosing in nested(of_kinds(source.root, "class_declaration", "method_declaration")):
        if node.kind() != "method_declaration" or any(outer.kind() == "method_declaration" for outer in enclosing):
            continue
        name, modifiers = field_text(node), _modifiers(node)
        junit3 = name.startswith("test") and "public" in modifiers and "junit.framework.TestCase" in source.text
        if node.field("body") and (junit3 or _TEST.search(modifiers)):
            found.append(Site(name, tuple(map(field_text, enclosing)), first_line(node), last_line(node), node))
    return found


def _modifiers(declaration: SgNode) -> str:
    first = declaration.child(0)
    return first.text() if first and first.kind() == "modifiers" else ""


def code(site: Site) -> Node:
    return convert(site.node)


def surroundings(site: Site) -> list[Node]:
    classes = [outer for outer in site.node.ancestors() if outer.kind() == "class_declaration" and _modifiers(outer)]
    return [convert(mark) for outer in classes for mark in parts(outer.children()[0])]


def imports(node: SgNode) -> dict[str, str]:
    if node.kind() != "import_declaration":
        return {}
    path = node.text().rstrip("; ").split()[-1]
    return {path.rpartition(".")[2]: path}


def runs_unasked(member: SgNode, name: str) -> bool:
    return name in ("setUp", "tearDown") or bool(_HOOK.search(_modifiers(member)))


def claims(node: Node) -> list[AssertedFact]:
    name = called(node)
    if not name:
        return []
    if name == "Test":
        expected = node.keyword("expected", "expectedExceptions")
        return [AssertedFact(Relation.RAISES, None, expected)] if expected else []
    calls = [link for link in reversed(chain(node)) if link.kind == "call"]
    first, values = called(calls[0]), node.args
    if first.startswith(("assertThat", "assertWithMessage")) and len(calls) > 1:
        return _fluent(calls)
    if first.startswith("verify") or (name.startswith("expect") and node.kids[0].kind == "attr"):
        return [AssertedFact(Relation.OTHER, node)]
    if name == "assertThat":
        return _hamcrest(node, values[-2], values[-1]) if len(values) > 1 else [_unfinished(node)]
    if name in ("assertThrows", "assertThrowsExactly") and len(values) > 1:
        kind, body = values[1:3] if values[0].kind == "str" else values[:2]
        return [AssertedFact(Relation.RAISES, body, kind)]
    if name == "fail":
        return [AssertedFact(Relation.FAIL)]
    if not name.startswith("assert") or name in ("assertAll", "assertTimeout", "assertTimeoutPreemptively"):
        return []
    paired = bool(re.search("Equals|Same|InstanceOf", name))
    # JUnit 4 takes its message first, and JUnit 5 takes it last.
    if len(values) > 1 + paired and _is_message(values[0]) and not _is_message(values[-1]):
        values = values[1:]
    if paired and len(values) > 1:
        values = [values[1], values[0], *values[2:]]
        if name == "assertEquals" and len(values) > 2 and number(values[2]):
            near = tolerances(node.make("call", "", node, *values), 2, ("abs",))
            return [AssertedFact(Relation.APPROXIMATE, values[0], values[1], False, near)]
    return of_matcher(node, name, values)


def _is_message(node: Node) -> bool:
    return node.kind == "str" or (node.kind == "binary" and node.value == "+" and any(map(_is_message, node.kids)))


def _unfinished(node: Node) -> AssertedFact:
    return AssertedFact(Relation.OTHER, node, inert="`assertThat(...)` is followed by no check")


def _fluent(calls: list[Node]) -> list[AssertedFact]:
    start, *checks = calls
    checks = [check for check in checks if called(check) not in _DESCRIBES]
    if not checks:
        return [_unfinished(start) if called(start) == "assertThat" else AssertedFact(Relation.OTHER, calls[-1])]
    if called(start) == "assertThatThrownBy" and start.args:
        kind = next((check.args[0] for check in checks if "InstanceOf" in called(check) and check.args), None)
        messages = [value for check in checks if "Message" in called(check) for value in check.args]
        return [AssertedFact(Relation.RAISES, start.args[0], kind, False, tuple(messages))]
    if (
        called(start) != "assertThat"
        or not start.args
        or not all(re.match("is|has|contains", called(c)) for c in checks)
    ):
        return [AssertedFact(Relation.OTHER, calls[-1])]
    found = []
    for check in checks:
        values = [check.make("list", "", *check.args)] if called(check) == "containsExactly" else check.args
        found += of_matcher(check, called(check), [start.args[0], *values])
    return found


def _hamcrest(node: Node, actual: Node, matcher: Node) -> list[AssertedFact]:
    negated = False
    while called(matcher) in ("is", "not") and matcher.args:
        negated ^= called(matcher) == "not"
        if matcher.args[0].kind != "call":
            return of_matcher(node, "equal", [actual, matcher.args[0]], negated)
        matcher = matcher.args[0]
    if called(matcher) == "anything":
        return [AssertedFact(Relation.ANYTHING, actual)]
    return of_matcher(node, called(matcher) or "satisfies", [actual, *matcher.args], negated)


def skips(node: Node) -> bool:
    if node.kind != "call":
        return False
    if "annotation" in node.place.kind():
        disabled = node.keyword("enabled")
        return bool(re.match("Disabled|Ignore|Enabled", called(node))) or bool(disabled and disabled.value == "false")
    return bool(re.match(r"assum(e[A-Z]|ingThat)", called(node))) or dotted(node) == "Assumptions.abort"


def doubles(node: Node) -> Iterator[Double]:
    if node.kind != "call":
        return
    name, values = called(node), node.args
    stubbed = None
    if re.match(r"(then|will)(Return|Answer|Throw)", name):
        given = next((link for link in chain(node) if called(link) in ("when", "given") and link.args), None)
        stubbed = given.args[0] if given else None
        if stubbed and stubbed.kind == "function" and stubbed.kids[1].kids:
            stubbed = stubbed.kids[1].kids[0]
    elif re.match(r"(Mockito\.)?do(Return|Answer|Throw)\.when\.\w+$", dotted(node)):
        receiver = node.kids[0].kids[0]
        stubbed = node.make("attr", name, receiver.args[0]) if receiver.kind == "call" and receiver.args else None
    elif name == "mockStatic" and len(values) == 1:
        yield Double(values[0].text.removesuffix(".class"), "*", node)
    if stubbed:
        owner, _, method = dotted(stubbed).rpartition(".")
        yield Double(owner, method, node)


FRAMEWORKS = Frameworks(
    sites=sites,
    code=code,
    surroundings=surroundings,
    imports=imports,
    runs_unasked=runs_unasked,
    claims=claims,
    skips=skips,
    doubles=doubles,
    definitions=("method_declaration",),
    comments=("line_comment", "block_comment"),
    long_string="string_literal",
    is_shown_as=lambda test, name: f'DisplayName("{name}")' in test.site.node.text(),
    # Failures are errors, which `catch (Exception e)` lets through.
    lets_failures_through="Exception",
)
