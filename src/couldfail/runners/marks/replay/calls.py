"""A test file whose calls pass through the probe, and whose tests end by replaying them."""

import json
import re
from collections.abc import Iterator

from ast_grep_py import SgNode
from msgspec import Struct

from couldfail.runners.marks.replay.splices import PROBE, Splice, around, whole_file
from couldfail.syntax.nodes import field_text, parts, span
from couldfail.syntax.source import Source, find_kinds

_TEST = re.compile(r"(it|test|specify|fit|t\.test|require\(.node:test.\))(\.\w+)*(\(.*|`.*)?", re.S)
_HOISTED = re.compile(r"(jest|vi|vitest)\.(mock|hoisted|doMock|unstable_mockModule)")
_NOT_THE_PRODUCT = re.compile(
    r"(expect\w*|assert|should|chai|describe|(before|after)(Each|All)?|jest|vi|vitest|sinon|super|eval"
    r"|console|process|Object|Array|Math|Date|Promise|Symbol|Error|Map|Set|set(Timeout|Immediate))(?![\w$])"
    r"|(require|import|context|suite)$|require\.|t\.(assert|mock|plan)\b|mock\.|\[|\(?(async\b|function\b)|\(\(|.*\?\.",
    re.S,
)
_ENDS_BY_CALLBACK = re.compile(r"\b(done|cb|callback|next|end|finish)\b\s*(:[^,]*)?\)?$")


class Site(Struct, frozen=True):
    """A call in a test, as it is spelt there."""

    callee: str
    arguments: list[str]
    imports: dict[str, str]
    """The statements that bring in its names."""


def with_calls_seen(source: Source, sites: list[Site]) -> str:
    """Adds the file's calls to `sites`."""
    calls = find_kinds(source, ("call_expression", "new_expression"))
    hoisted = [span(call) for call in calls if _HOISTED.fullmatch(field_text(call, "function"))]
    imports = dict(_imports(source))
    splices: list[Splice] = []
    for call in calls:
        callee, listed = call.field("function") or call.field("constructor"), call.field("arguments")
        if not callee or not listed or listed.kind() != "arguments" or any(a <= span(call)[0] < b for a, b in hoisted):
            continue
        arguments = parts(listed)
        if _TEST.fullmatch(callee.text()):
            # The body may also be made by a helper.
            bodies = [each for each in arguments if each.kind() in source.syntax.functions] or arguments[1:2]
            splices += [_test(source.path, body) for body in bodies[:1] if body.kind() != "spread_element"]
        elif not _NOT_THE_PRODUCT.match(call.text()[span(callee)[0] - span(call)[0] : span(listed)[0] - span(call)[0]]):
            words = dict.fromkeys(re.findall(r"[\w$]+", call.text()[:500]))
            splices += _passed_on(call, callee, len(sites))
            needed = {word: imports[word] for word in words if word in imports}
            sites.append(Site(callee.text()[-200:], [each.text()[:200] for each in arguments], needed))
    return whole_file(source, splices)


def _test(path: str, body: SgNode) -> Splice:
    parameters = field_text(body, "parameters") or field_text(body, "parameter")
    ends_by_callback = bool(_ENDS_BY_CALLBACK.search(parameters)) or body.field("body") is None
    return around(body, f"{PROBE}.test({json.dumps(path)},{json.dumps(ends_by_callback)},", ")")


def _passed_on(call: SgNode, callee: SgNode, site: int) -> list[Splice]:
    start, end = span(call)[0], span(callee)[1]
    if call.kind() == "new_expression":
        return [Splice(start, end, f"{PROBE}.make({site},", ")"), Splice(start, start + len("new"), instead="")]
    owner, name = callee.field("object"), callee.field("property")
    if owner and name and name.kind() == "property_identifier":
        return [
            Splice(start, end, f"{PROBE}.method({site},", ")"),
            Splice(span(owner)[1], end, instead=f',"{name.text()}"'),
        ]
    if owner and (index := callee.field("index")):
        return [
            Splice(start, end, f"{PROBE}.method({site},"),
            Splice(span(owner)[1], span(index)[0], instead=","),
            Splice(span(index)[1], end, instead=")"),
        ]
    return [around(callee, f"{PROBE}.call({site},", ")")] if callee.kind() in ("identifier", "call_expression") else []


def _imports(source: Source) -> Iterator[tuple[str, str]]:
    for node in source.root.named_children():
        for link in source.syntax.links(node, source.path) or ():
            yield link.name, node.text()
