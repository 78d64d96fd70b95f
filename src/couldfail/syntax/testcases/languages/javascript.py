"""jest, vitest, node:test, mocha, chai and assert, in JavaScript and TypeScript."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from ast_grep_py import SgNode

from couldfail.syntax.source import Source, first_line, last_line
from couldfail.syntax.testcases.claims import AssertedFact, Relation, of_condition, of_matcher
from couldfail.syntax.testcases.conversion import convert, parts
from couldfail.syntax.testcases.languages.language import Double, Frameworks, Site, field_text, nested
from couldfail.syntax.testcases.tree import Node, called, chain, dotted, truth

if TYPE_CHECKING:
    from couldfail.syntax.testcases.definitions import TestDef

_HOLE = re.compile(r"\$\{[^}]*\}|%[sdifjoOp#$]|\$[\w.#]+")
_MODIFIERS = "only|skip|todo|each|for|concurrent|sequential|serial|parallel|failing|fails|skipIf|runIf|fixme|shuffle"
_DECLARES = rf"^([fx]?(it|test|describe)|x?specify|x?context|suite|Deno\.test)(\s*\.({_MODIFIERS}|describe|prop)\b|$)"
_GROUP = re.compile(r"[fx]?describe|x?context|suite|test\.describe")
_SKIP = re.compile(
    r"x(it|test|describe|specify|context)\b.*|\w+(\.\w+)*\.(skip|todo|failing|fails|skipIf|runIf|fixme)(\.\w+)*"
)
_SKIPPERS = frozenset(
    [
        "it",
        "test",
        "describe",
        "suite",
        "context",
        "specify",
        "this",
        "t",
        "ctx",
        "xit",
        "xtest",
        "xdescribe",
        "xspecify",
        "xcontext",
    ]
)
_CHAI_PROPERTIES = frozenset(
    ["ok", "true", "false", "null", "undefined", "NaN", "exist", "empty", "finite", "sealed", "frozen", "extensible"]
)
_ASSERT = re.compile(
    r"(\w+\.)?assert(\.strict)?(\.\w+)?|strict\.\w+|(deep|not|notDeep)?[sS]trictEqual|(deep)?[eE]qual|ok"
)
_TAP = re.compile(
    r"t\.(is|not|true|false|truthy|falsy|ok|notOk|same|\w*[eE]qual|\w*[tT]hrows\w*|match|regex|fail|snapshot)"
)
_REPLACES = re.compile(r"mock(Return|Resolved|Rejected|Implementation)\w*|returns?\w*|resolves|callsFake|callFake")


def declarations(source: Source) -> list[SgNode]:
    """The calls that declare a test or a group."""
    calls = source.root.find_all(kind="call_expression", has={"field": "function", "regex": _DECLARES})
    # `test.each(rows)` is itself a call, and the declaration is the call on its result.
    inner = {call.field("function") for call in calls}
    return [call for call in calls if call not in inner and _arguments(call)]


def _arguments(call: SgNode) -> list[SgNode]:
    arguments = call.field("arguments")
    return parts(arguments) if arguments and arguments.kind() == "arguments" else []


def _title(call: SgNode) -> str:
    first = _arguments(call)[0]
    if first.kind() in ("string", "template_string"):
        return convert(first).value
    if first.kind() == "binary_expression":
        return "".join(_piece(part) for part in convert(first).walk() if part.kind != "binary")
    return field_text(first) or "${}"


def _piece(part: Node) -> str:
    return part.value if part.kind == "str" else "${}"


def _is_group(call: SgNode) -> bool:
    return bool(_GROUP.match(field_text(call, "function")))


def sites(source: Source) -> list[Site]:
    unused = {call for function in _never_called(source) for call in function.find_all(kind="call_expression")}
    calls = [call for call in declarations(source) if call not in unused]
    groups = {call: _title(call) for call in calls if _is_group(call)}
    return [
        Site(_title(call), tuple(groups[outer] for outer in enclosing), first_line(call), last_line(call), call)
        for call, enclosing in nested(calls)
        if call not in groups and all(outer in groups for outer in enclosing) and _declares_a_test(call)
    ]


def _never_called(source: Source) -> list[SgNode]:
    functions = [node for node in source.root.children() if node.kind() == "function_declaration"]
    return [node for node in functions if source.text.count(field_text(node)) == 1]


def _declares_a_test(call: SgNode) -> bool:
    """`test.skip(condition, reason)` and `const slow = test.skipIf(ci)` do not."""
    values = _arguments(call)
    if values[0].kind() in ("string", "template_string") or "function" in values[0].kind():
        return True
    return len(values) > 1 and values[-1].kind() != "string"


def code(site: Site) -> Node:
    call = convert(site.node)
    values = call.args if call.args[0].kind == "function" else call.args[1:]
    options = [value for value in values if value.kind == "list"]
    # `it` and `test` are the same thing, and only what follows them tells tests apart.
    marks = [] if call.kids[0].kind == "name" and call.kids[0].value in ("it", "test") else [call.kids[0]]
    body = next((value for value in values if value.kind == "function"), None)
    if body:
        return call.make("function", "", *body.kids[:2], *marks, *options)
    indirect = [value for value in values if value.kind in ("name", "attr", "call")]
    if not indirect:
        marks.append(call.make("attr", "todo", call.make("name", "test")))
    statements = [value if value.kind == "call" else value.make("call", "", value) for value in indirect[:1]]
    return call.make("function", "", call.make("list"), call.make("block", "", *statements), *marks, *options)


def surroundings(site: Site) -> list[Node]:
    found = []
    for outer in site.node.ancestors():
        kind = outer.kind()
        if kind == "call_expression" and (callee := outer.field("function")):
            found += [
                convert(part) for part in (callee, *_arguments(outer)) if part == callee or part.kind() == "object"
            ]
        elif kind in ("for_in_statement", "if_statement") and (
            head := outer.field("right") or outer.field("condition")
        ):
            found.append(convert(head))
    return found


def imports(node: SgNode) -> dict[str, str]:
    if node.kind() == "import_statement":
        module = field_text(node, "source")[1:-1]
        found = {}
        for name in node.find_all(kind="identifier"):
            parent = name.parent()
            if parent is None or parent.kind() != "import_specifier":
                found[name.text()] = module
            else:
                found[field_text(parent, "alias") or name.text()] = f"{module}:{field_text(parent)}"
        return found
    if node.kind() not in ("lexical_declaration", "variable_declaration"):
        return {}
    found = {}
    for declarator in parts(node):
        loaded = re.match(
            r"""(?:require|await import)\(['"](.*?)['"]\)(?:\.(\w+))?$""", field_text(declarator, "value")
        )
        if loaded and (target := declarator.field("name")):
            for part in convert(target).walk():
                if part.kind == "name":
                    member = loaded[2] if target.kind() == "identifier" else part.value
                    found[part.value] = f"{loaded[1]}:{member}" if member else loaded[1]
    return found


def runs_unasked(member: SgNode, name: str) -> bool:
    return False


def claims(node: Node) -> list[AssertedFact]:
    links = chain(node)[::-1]
    path = dotted(node)
    words = path.split(".")
    if words[0] in ("expectTypeOf", "expectType", "assertType", "expectError", "expectAssignable"):
        return [AssertedFact(Relation.OTHER, node)]
    if "expect" in words[:2] and (words[0] in ("expect", "chai") or (words[0] in ("t", "ctx") and len(words) > 2)):
        return _expectation(node, links, words)
    if "should" in words[1:-1]:
        subject = next(link for link in links if link.kind == "attr" and link.value == "should").kids[0]
        return of_matcher(node, words[-1], [subject, *(node.args if node.kind == "call" else [])], "not" in words)
    if node.kind != "call":
        return []
    name, values = called(node), node.args
    if _ASSERT.fullmatch(path) or _TAP.fullmatch(path):
        found = of_condition(values[0]) if name == "assert" and values else of_matcher(node, name, values)
        return [replace(claim, promise=name in ("rejects", "doesNotReject", "throwsAsync")) for claim in found]
    if name == "expect" or re.fullmatch(r"(get|find)(All)?By[A-Z]\w+|should", name):
        return [AssertedFact(Relation.OTHER, node)]
    return []


def _expectation(node: Node, links: list[Node], words: list[str]) -> list[AssertedFact]:
    start = next((link for link in links if link.kind == "call"), None)
    if start is None or called(start) not in ("expect", "soft", "poll", "element"):
        return [AssertedFact(Relation.FAIL)] if words[-1] in ("fail", "unreachable") else []
    if not start.args:
        return [AssertedFact(Relation.OTHER, node)]
    actual, matcher = start.args[0], words[-1]
    if node is start:
        # Some projects have an `expect(actual, wanted)` of their own.
        return [
            AssertedFact(Relation.OTHER, actual, inert="" if len(start.args) > 1 else "`expect(...)` has no matcher")
        ]
    if node.kind != "call" and matcher not in _CHAI_PROPERTIES:
        uncalled = re.match(r"to[A-Z]|(not|resolves|rejects|to|be|equal|eql|throw)$", matcher)
        return [AssertedFact(Relation.OTHER, actual, inert=f"`{matcher}` is never called" if uncalled else "")]
    values = node.args if node.kind == "call" else []
    promise = bool({"resolves", "rejects", "eventually"} & set(words))
    if "rejects" in words:
        return [AssertedFact(Relation.RAISES, actual, values[0] if values else None, promise=True)]
    if len([link for link in links if link.kind == "call"]) > 2:
        return [AssertedFact(Relation.OTHER, actual, node, promise=promise)]
    return [replace(claim, promise=promise) for claim in of_matcher(node, matcher, [actual, *values], "not" in words)]


def skips(node: Node) -> bool:
    if node.kind == "pair":
        return node.kids[0].value in ("skip", "todo", "fails") and truth(node.kids[-1]) is not False
    path = dotted(node) if node.kind in ("call", "attr", "name") else ""
    return path.partition(".")[0] in _SKIPPERS and bool(_SKIP.fullmatch(path))


def doubles(node: Node) -> Iterator[Double]:
    if node.kind == "assign":
        target, value = node.kids[:2]
        stub = re.match(r"(jest|vi|mock)\.fn|sinon\.(stub|fake)", dotted(value))
        if target.kind == "attr" and (value.kind == "function" or stub):
            yield Double(dotted(target.kids[0]), target.value, node)
        return
    if node.kind != "call":
        return
    path, name, values = dotted(node), called(node), node.args
    if re.fullmatch(r"(jest|vi)\.(mock|doMock|unstable_mockModule|setMock)|(\w+\.)?mock\.module", path) and values:
        yield from _module_doubles(node, values)
    elif name == "stubGlobal" and values:
        yield Double("globalThis", values[0].value, node)
    elif len(values) > 1 and values[1].kind == "str" and (name in ("stub", "replace") or path.endswith("mock.method")):
        if (name == "stub" and path.startswith(("sinon", "sandbox"))) or (len(values) > 2 and name != "stub"):
            yield Double(dotted(values[0]), values[1].value, node)
    elif _REPLACES.fullmatch(name):
        spy = next((link for link in chain(node) if called(link) == "spyOn" and len(link.args) > 1), None)
        if spy:
            yield Double(dotted(spy.args[0]), spy.args[1].value, node)


def _module_doubles(node: Node, values: list[Node]) -> Iterator[Double]:
    module = next((part.value for part in values[0].walk() if part.kind == "str"), "")
    factory = "".join(value.key for value in values[1:])
    if re.search("requireActual|importActual|importOriginal|spread_element", factory):
        pairs = [part for part in values[1].walk() if part.kind == "pair" and "Actual" not in part.key]
        wrappers = [pair for pair in pairs if not any(called(part) == "fn" and _wraps(part) for part in pair.walk())]
        yield from (Double(module, pair.kids[0].value, node) for pair in wrappers)
    elif "'spy'" not in factory:
        yield Double(module, "*", node)


def _wraps(stub: Node) -> bool:
    return bool(stub.args) and stub.args[0].kind == "attr"


def _by_title(tests: Sequence["TestDef"], name: str) -> list["TestDef"]:
    ending = [test for test in tests if name.endswith(test.name)]
    if exact := [test for test in ending if name in (test.title, " ".join((*test.groups, test.name)))]:
        return exact
    fitting = [test for test in tests if _pattern((*test.groups, test.name)).fullmatch(name)]
    fitting = fitting or [test for test in ending if name == test.name or name.endswith(f" > {test.name}")]
    spelt = {test: len(_HOLE.sub("", test.title)) for test in fitting}
    return [test for test in fitting if spelt[test] == max(spelt.values())]


@lru_cache(maxsize=4096)
def _pattern(titles: tuple[str, ...]) -> re.Pattern[str]:
    """Also fits the subtests of the test."""
    pieces = [".*".join(re.escape(piece) for piece in _HOLE.split(title.replace("%%", "%"))) for title in titles]
    return re.compile(re.sub(r"(\.\*)+", ".*", "(?: > | )".join(pieces)) + "(?: > .*)?", re.S)


FRAMEWORKS = Frameworks(
    sites=sites,
    code=code,
    surroundings=surroundings,
    imports=imports,
    runs_unasked=runs_unasked,
    claims=claims,
    skips=skips,
    doubles=doubles,
    definitions=("arrow_function", "function_expression", "function_declaration"),
    long_string="template_string",
    separator=" > ",
    named=_by_title,
    found_by_line=True,
    promises=True,
    modules_are_paths=True,
)
