"""One assertion, and what stands between it and a failure."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from couldfail.core.roles import family_of
from couldfail.syntax.testcases.claims import AssertedFact, Relation
from couldfail.syntax.testcases.scope import Scope
from couldfail.syntax.testcases.tree import Node, called, chain, dotted, is_null
from couldfail.syntax.testcases.values import Values

_REFLECTS = re.compile(
    r"hasattr|callable|dir|signature|get(full)?argspec|getsource\w*|getdoc|getmembers|get_type_hints|find_spec"
    r"|is(function|class|method|coroutinefunction|module)|get(Declared)?(Method|Field|Constructor)s?|forName"
    r"|(Method|Field)ByName|NumMethod|type_name"
)
_METADATA = frozenset(
    ["__all__", "__doc__", "__annotations__", "__code__", "__defaults__", "__kwdefaults__", "__signature__"]
)
_READS = re.compile(
    r"(?i)open|read(_?text|_?bytes|_?to_string|_?file(sync)?|string|all(lines|bytes))?|include_str|ParseFile"
)
_WRITTEN_BY_TEST = re.compile(r"(?i)te?mp|out(put)?(_?dir)?\b|dist\b|build\b|generated|pytester|testdir|cwd|fixture")


class FlawKind(Enum):
    SWALLOWED = auto()
    UNREACHABLE = auto()
    INERT = auto()


class Flaw(NamedTuple):
    kind: FlawKind
    why: str


@dataclass(eq=False)
class Assertion:
    claim: AssertedFact
    node: Node
    values: Values = field(repr=False)
    flaw: Flaw | None
    conditions: tuple[Node, ...]
    """What must hold for it to run."""
    via: Node | None
    """The call in the test that leads to it, if it stands in a helper."""

    @property
    def start(self) -> int:
        return self.node.line

    @property
    def end(self) -> int:
        return self.node.end

    @property
    def text(self) -> str:
        return self.node.text

    @cached_property
    def actual(self) -> Node | None:
        """With local variables replaced by what they were set to."""
        return self.claim.actual and self.values.resolve(self.claim.actual)

    @cached_property
    def expected(self) -> Node | None:
        return self.claim.expected and self.values.resolve(self.claim.expected)

    @cached_property
    def about_names(self) -> bool:
        return _about_names(self.claim, self.actual, self.values.scope)


def _about_names(claim: AssertedFact, actual: Node | None, scope: Scope) -> bool:
    if actual is None or claim.relation is Relation.RAISES:
        return False
    if any(_inspects(node, scope) for node in actual.walk()):
        return True
    if actual.kind == "unary" and actual.value == "typeof":
        return _is_import(actual.kids[0], scope)
    expected = claim.expected
    if expected is not None and expected.kind == "list" and expected.value.endswith(("Property", "property", "Attr")):
        return _is_import(actual, scope)
    exists = claim.relation in (Relation.TRUTHY, Relation.TYPE) or (claim.negated and is_null(expected))
    return exists and _is_import(actual, scope) and (actual.kind == "name" or len(chain(actual)) == 2)


def _is_import(node: Node, scope: Scope) -> bool:
    links = chain(node)
    if any(link.kind == "call" and called(link) not in ("require", "import_module") for link in links):
        return False
    return links[-1].kind == "name" and (
        scope.origin(links[-1].value) is not None or (len(links) > 1 and links[-2].kind == "call")
    )


def _inspects(node: Node, scope: Scope) -> bool:
    if node.kind == "attr":
        return node.value in _METADATA
    name = called(node)
    if not name:
        return False
    if name in ("hasattr", "callable", "dir"):
        # An attribute of what a call returned is behaviour, unless the call only built an object.
        calls = [called(link) for value in node.args[:1] for link in chain(value) if link.kind == "call"]
        return all(call[:1].isupper() or call in ("getattr", "import_module", "__import__") for call in calls)
    if _REFLECTS.fullmatch(name):
        return True
    if name == "toString" or dotted(node) == "Object.keys":
        return _is_import((node.args or node.kids[0].kids or (node,))[0], scope)
    if not _READS.fullmatch(name):
        return False
    parts = list(node.walk())
    if any(part.kind in ("name", "attr", "str") and _WRITTEN_BY_TEST.search(part.value) for part in parts):
        return False
    return any(
        (part.kind == "str" and family_of(part.value)) or (part.kind == "attr" and part.value == "__file__")
        for part in parts
    )
