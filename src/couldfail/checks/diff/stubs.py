"""Functions that were declared and not written."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial

from ast_grep_py import SgNode

from couldfail.checks.diff.added import Hit, blanked, comment_spans, line_at, newly_added, source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.languages.language import UNWRITTEN
from couldfail.checks.diff.product_code import is_product
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line
from couldfail.syntax.source import Source, find_kinds, first_line, last_line, parts

STUB = Rule("stub-added", Level.BLOCK, "A function has a stub for a body.", "Write the body, or remove the function.")

_CUE = re.compile(r"\bpass\b|\.\.\.\s*(#.*)?$|implement|todo|UnsupportedOperation|stub", re.I | re.M)
_GIVES_UP = re.compile(
    r"(raise|throw|panic|return\b.*(Err|errors\.New|reject)|Err\(|(std::)?(unimplemented|todo)!)", re.S
)
_PROMISED = re.compile(r"\btodo!|[\"'`]\W*(todo|fixme|implement me)\b(?! (not|item|list|with|is|must|\W*[{%$]))", re.I)
_ADMITTED = re.compile(r"\byet\b|\blater\b|coming soon|auto-generated|Unimplemented method", re.I)
_DELIBERATE = re.compile(
    r"support|subclass|overrid|abstract|derived|child class|implementations? (must|should)|must (be )?implement|instead"
    r"|cannot|can't|read-?only|immutable|not (available|allowed|applicable)"
    r"|no longer|deprecated|implemented (on|for|by|in)\b",
    re.I,
)
_NO_OP_NOTE = re.compile(
    r"no-?op|nothing|hook|overrid|subclass|intentional|on purpose|ignore|default|compatib|called ", re.I
)
_NO_OP_NAME = re.compile(
    r"_*(no_?op.*|nop|null.*|ignore.*|dummy.*|(on|before|after|pre|post|visit|depart)_.*|.*(hook|callback|handler|listener)"
    r"|set_?up|tear_?down|close|flush|clean_?up|)|__\w+__",
    re.I,
)
# A class that ignores what is written to it is a null object, and its other methods may do nothing too.
_EMPTY_PROTOCOL_METHOD = re.compile(r"def __(set|del)\w+__\(.*\):\s+pass\b")
_INTERFACE = re.compile(r"\b(Protocol|ABC|ABCMeta|Interface|abstract|interface|trait)\b")
STAND_IN = re.compile(
    r"_*(Base|Abstract|Null|No[oO]p|Nop|Dummy|Fake|Mock|Stub|Empty|Unimplemented"
    r"|Unsupported|Immutable|Unmodifiable|ReadOnly|Frozen)|.*(Base|Mixin|Interface|Protocol|Hooks?|Listener|Visitor)$",
    re.I,
)
_PLAIN_DECORATOR = re.compile(
    r"@(staticmethod|classmethod|property|(\w+\.)?(route|get|post|put|patch|delete|override)\b)"
)
_OWNERS = frozenset(
    {
        "class_definition",
        "class_declaration",
        "abstract_class_declaration",
        "class",
        "interface_declaration",
        "trait_item",
        "impl_item",
    }
)
_IN_TEXT = re.compile(
    r"(\)|\bdef [^\n]*)[^\n{}()]*[{:=]?\s*(throw new Not(Yet)?Implemented\w*\(\s*\)"
    r"|raise NotImplementedError\s*$|TODO\(|todo!\(|\?\?\?\s*$"
    r"|(throw|panic|fatalError|raise)\b[^\n]*[\"']not (yet )?implemented( yet)?\W)",
    re.M | re.I,
)
_MOST_RELATIVES = 300


def scan(diff: Diff) -> Iterable[Finding]:
    return newly_added(
        diff,
        _CUE,
        partial(_stubs, diff),
        lambda c: is_product(diff, c) and not c.path.endswith(idioms_of(c.path).stub_files),
    )


def _stubs(diff: Diff, path: str, text: str) -> Iterator[Hit]:
    source = source_of(path, text)
    if source is None:
        yield from _stubs_in_text(path, text)
        return
    language = source.syntax
    for function in find_kinds(source, language.functions):
        name, body = language.function_name(function), function.field("body")
        if not name or body is None or not _CUE.search(body.text()):
            continue
        statements = statements_of(body)
        if len(statements) == 1 and _is_stub(diff, source, function, name, statements[0].text()):
            yield _hit(name, statements[0])
            continue
        for node in find_kinds(
            source, ("macro_invocation", "raise_statement", "throw_statement", "call_expression"), body
        ):
            said = node.text()
            if _GIVES_UP.match(said) and (_PROMISED.search(said) or _ends_unwritten(node, statements)):
                yield _hit(name, node)


def _hit(name: str, node: SgNode) -> Hit:
    return Hit(STUB, first_line(node), f"`{name}` is a stub: `{one_line(node.text(), 60)}`", name, last_line(node))


def statements_of(body: SgNode) -> list[SgNode]:
    """Without the docstring."""
    if not body.kind().endswith(("block", "body")):
        return [body]
    inner = [s for part in parts(body) for s in (parts(part) if part.kind() == "statement_list" else [part])]
    return [node for node in inner if not re.match(r"""[rRuU]?["']""", node.text())]


def _ends_unwritten(node: SgNode, statements: list[SgNode]) -> bool:
    """A body that prepares a little and then gives up whatever its input."""
    branches = any(re.match(r"(if|for|while|switch|match|try|with)\b", other.text()) for other in statements)
    said = node.text()
    unwritten = UNWRITTEN.search(said) and not _DELIBERATE.search(said)
    return bool(unwritten) and not branches and len(statements) > 1 and first_line(node) == first_line(statements[-1])


def _is_stub(diff: Diff, source: Source, function: SgNode, name: str, said: str) -> bool:
    idioms = idioms_of(source.path)
    empty = idioms.empty_body and idioms.empty_body.fullmatch(said)
    if not empty and not (_GIVES_UP.match(said) and UNWRITTEN.search(said)):
        return False
    if _PROMISED.search(said):
        return True
    ancestors = function.ancestors()
    owner = next((above for above in ancestors if above.kind() in _OWNERS), None)
    owner_name = source.syntax.owner_name(owner or function) or ""
    heading = re.split(r"[:{]\s*\n|\{", owner.text()[:300])[0] if owner else ""
    decorators = [node.text() for node in function.prev_all() if node.kind() == "decorator"]
    if _INTERFACE.search(heading) or STAND_IN.match(owner_name) or not all(map(_PLAIN_DECORATOR.match, decorators)):
        return False
    if any(above.kind() in idioms.guards_definitions for above in ancestors):
        return False
    if empty:
        nested = any(above.kind() == "function_definition" for above in ancestors)
        passed_around = re.search(
            rf"[=(,:]\s*(self\.)?{name}\s*[,)\n]", re.sub(r"(?m)^\s*(from|import) .*", "", source.text)
        )
        if (
            nested
            or passed_around
            or (owner and _EMPTY_PROTOCOL_METHOD.search(owner.text()))
            or _NO_OP_NAME.fullmatch(name)
            or _NO_OP_NOTE.search(function.text().partition(":")[2])
        ):
            return False
    elif not _ADMITTED.search(said) and _is_refusal(source, function, name, said):
        return False
    return owner is None or not _is_overridden(diff, source, owner_name, name)


def _is_refusal(source: Source, function: SgNode, name: str, said: str) -> bool:
    notes = function.text().replace(said, "").partition("\n")[2] + re.sub(r"\w*(Exception|Error)\b", "", said)
    above = function.prev()
    if _DELIBERATE.search(notes + (above.text() if above and above.kind().endswith("comment") else "")):
        return True
    return idioms_of(source.path).refuses(source, function, name, said)


def _is_overridden(diff: Diff, source: Source, owner: str, name: str) -> bool:
    folder, suffix = posixpath.dirname(source.path), posixpath.splitext(source.path)[1]
    subclass = re.compile(rf"\bclass \w+(\[.*\])?\([^)]*\b{re.escape(owner)}\b|\bextends (\w+\.)?{re.escape(owner)}\b")
    method = re.compile(rf"^[ \t]+([\w<>\[\]]+ )*{re.escape(name)}\s*\(|[{{;] *([\w<>]+ )*{re.escape(name)}\(", re.M)

    def overrides(texts: Iterable[str]) -> bool:
        return any((found := subclass.search(text)) and method.search(text, found.end()) for text in texts)

    if not owner or not idioms_of(source.path).inherits:
        return False
    if overrides([source.text, *(change.new for change in diff.changes if owner in change.new)]):
        return True
    relatives = [path for path in diff.work.paths if path.startswith(folder) and path.endswith(suffix)]
    return overrides(diff.work.texts(sorted(relatives, key=lambda path: path.count("/"))[:_MOST_RELATIVES]).values())


def _stubs_in_text(path: str, text: str) -> Iterator[Hit]:
    code = blanked(text, comment_spans(path, text))
    for match in _IN_TEXT.finditer(code):
        opening = code[code.rfind("\n", 0, match.start()) + 1 : match.end(1)]
        if not re.match(r"\W*(if|else|elif|elsif|case|when|default|catch)\b", opening) and not _INTERFACE.search(code):
            yield Hit(STUB, line_at(code, match.start(2)), f"has a stub: `{one_line(match[2], 60)}`", opening.strip())
