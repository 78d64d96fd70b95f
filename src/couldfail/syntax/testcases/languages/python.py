"""pytest, unittest, Django, numpy.testing and mock."""

import builtins
import re
import sys
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.syntax.source import Source, first_line, last_line
from couldfail.syntax.testcases.claims import AssertedFact, Relation, of_condition, of_matcher
from couldfail.syntax.testcases.conversion import convert, parts
from couldfail.syntax.testcases.languages.language import Double, Frameworks, Site, field_text, nested, of_kinds
from couldfail.syntax.testcases.tree import Node, called, dotted, truth

_HOOK = re.compile(
    r"(async)?(setUp|tearDown)(Class|Module|TestData)?|(setup|teardown)(_(method|class|function|module))?"
    r"|pytestmark|__test__|run|pytest_generate_tests"
)
_SKIP = re.compile(
    r"(pytest\.)?mark\.(skip|skipif|xfail)|pytest\.(skip|xfail|importorskip)|self\.skipTest"
    r"|(unittest\.(case\.)?)?(skip|skipIf|skipUnless|expectedFailure|SkipTest)|pytest\.skip\.Exception|xfail"
)
_RAISES = re.compile(r"(assert_?)?([rR]aises|[wW]arns)(_?[rR]egexp?|Message)?|deprecated_call|RaisesGroup")
_MOCK_ASSERTION = re.compile(r"assert_(not_)?(called|awaited)\w*|assert_(any|has)_(call|await)s?")
_MISSPELT = re.compile(r"(not_called|called_once(_with)?|called_with|has_calls|any_call)")
_PATCH = re.compile(r"(^|\.)patch(\.object|\.multiple)?$|(^|\.)setattr$")
_SPY = ("wraps", "side_effect")


def sites(source: Source) -> list[Site]:
    definitions = list(nested(of_kinds(source.root, "function_definition", "class_definition", "decorated_definition")))
    classes = [node for node, _ in definitions if node.kind() == "class_definition"]
    inherited = {base for node in classes for base in bases(node)}
    collected = {node: _collected(node, inherited) for node in classes}
    found = []
    for node, enclosing in definitions:
        if node.kind() != "function_definition" or not (name := field_text(node)).startswith("test"):
            continue
        groups = [outer for outer in enclosing if outer.kind() != "decorated_definition"]
        whole = enclosing[-1] if enclosing and enclosing[-1].kind() == "decorated_definition" else node
        if all(collected.get(group) for group in groups) and not any(
            "fixture" in _head(mark) for mark in _marks(whole)
        ):
            found.append(Site(name, tuple(map(field_text, groups)), first_line(whole), last_line(whole), whole))
    return found


def _marks(definition: SgNode) -> list[SgNode]:
    return parts(definition)[:-1] if definition.kind() == "decorated_definition" else []


def _head(decorator: SgNode) -> str:
    return decorator.text().partition("(")[0].rpartition(".")[2].removesuffix("fixtures")


def bases(definition: SgNode) -> list[str]:
    listed = definition.field("superclasses")
    names = [base.text().partition("[")[0] for base in parts(listed)] if listed else []
    return [name for name in names if name != "object" and "=" not in name]


def _collected(definition: SgNode, inherited: set[str]) -> bool:
    name = field_text(definition)
    return bool(name in inherited or re.search("^Test|Mixin|Base", name) or bases(definition))


def code(site: Site) -> Node:
    return convert(site.node)


def surroundings(site: Site) -> list[Node]:
    found = []
    for outer in site.node.ancestors():
        found += [convert(mark) for mark in _marks(outer)]
        if outer.kind() == "if_statement" and (condition := outer.field("condition")):
            found.append(convert(condition))
    return found


def imports(node: SgNode) -> dict[str, str]:
    if node.kind() not in ("import_statement", "import_from_statement"):
        return {}
    module = field_text(node, "module_name")
    found = {}
    for item in node.field_children("name"):
        name = field_text(item) or item.text()
        alias = field_text(item, "alias")
        origin = f"{module}.{name}" if module else name if alias else name.partition(".")[0]
        found[alias or name.partition(".")[0]] = origin
    return found


def runs_unasked(member: SgNode, name: str) -> bool:
    return bool(_HOOK.fullmatch(name)) or any(re.search(r"autouse\s*=\s*True", mark.text()) for mark in _marks(member))


def claims(node: Node) -> list[AssertedFact]:
    if node.kind == "attr" and _MOCK_ASSERTION.fullmatch(node.value):
        return [AssertedFact(Relation.OTHER, node, inert=f"`{node.value}` is never called")]
    name = called(node)
    if not name:
        return []
    callee, values = node.kids[0], node.args
    if _RAISES.fullmatch(name):
        patterned = name.endswith(("egex", "egexp", "Message"))
        message = node.keyword("match", "expected_regex") or (values[1] if patterned and len(values) > 1 else None)
        subject = values[1 + patterned :]
        actual = node.make("call", "", *subject) if subject else None
        return [
            AssertedFact(Relation.RAISES, actual, values[0] if values else None, False, (message,) if message else ())
        ]
    if callee.kind == "attr" and _MOCK_ASSERTION.fullmatch(name):
        return of_matcher(node, name, [callee.kids[0], *values])
    if callee.kind == "attr" and _MISSPELT.fullmatch(name):
        return [AssertedFact(Relation.OTHER, node, inert=f"`{name}` is not an assertion; `assert_{name}` is")]
    if name in ("assert_", "failUnless") and values:
        return of_condition(values[0])
    if name.startswith("assert") or dotted(callee) in ("self.fail", "pytest.fail"):
        if values and name in ("assertTrue", "assertFalse") and truth(values[0]) is (name == "assertFalse"):
            return [AssertedFact(Relation.FAIL)]
        return of_matcher(node, name, values)
    return []


def skips(node: Node) -> bool:
    if node.kind == "assign":
        return dotted(node.kids[0]).endswith("__test__") and truth(node.kids[1]) is False
    return node.kind in ("call", "attr", "name") and bool(_SKIP.fullmatch(dotted(node)))


def doubles(node: Node) -> Iterator[Double]:
    if node.kind == "assign":
        target, value = node.kids[:2]
        if target.kind == "attr" and target.value in ("return_value", "side_effect"):
            return
        if target.kind == "attr" and (value.kind == "function" or re.search("Mock$|^create_autospec", called(value))):
            if not value.keyword("wraps"):
                yield Double(dotted(target.kids[0]), target.value, node)
        elif target.kind == "index" and dotted(target) == "sys.modules" and target.kids[1].kind == "str":
            yield Double(target.kids[1].value, "*", node)
        return
    if node.kind != "call" or not (values := node.args):
        return
    name = dotted(node.kids[0])
    if name.endswith("setitem") and dotted(values[0]) == "sys.modules" and len(values) > 1:
        yield Double(values[1].value, "*", node)
    if not _PATCH.search(name) or _passes_through(node):
        return
    if name.endswith("multiple"):
        owner = values[0].value if values[0].kind == "str" else dotted(values[0])
        yield from (Double(owner, kid.value, node) for kid in node.kids if kid.kind == "keyword")
    elif values[0].kind in ("str", "template") and "/" not in values[0].value:
        owner, _, attribute = values[0].value.rpartition(".")
        yield Double(owner, attribute, node)
    elif len(values) > 1 and values[1].kind == "str":
        yield Double(dotted(values[0]), values[1].value, node)


def _passes_through(patch: Node) -> bool:
    real = patch.keyword(*_SPY)
    return real is not None and (patch.keyword("wraps") is not None or real.kind == "attr")


FRAMEWORKS = Frameworks(
    sites=sites,
    code=code,
    surroundings=surroundings,
    imports=imports,
    runs_unasked=runs_unasked,
    claims=claims,
    skips=skips,
    doubles=doubles,
    definitions=("function_definition", "class_definition"),
    long_string="string",
    generates=lambda test, name: bool(re.match(re.escape(test.name) + r"_\d", name) and test.code.kids[2:]),
    last_definition_wins=True,
    bases=bases,
    assignments_declare=True,
    is_builtin=lambda name: hasattr(builtins, name),
    is_standard=lambda origin: origin.partition(".")[0] in sys.stdlib_module_names,
    imports_copy=True,
)
