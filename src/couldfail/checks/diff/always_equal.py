"""Source that hands tests a value which equals whatever they expect."""

import re
from collections.abc import Iterable, Iterator

from ast_grep_py import SgNode

from couldfail.checks.diff.added import Hit, blanked, comment_spans, line_at, newly_added, source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.product_code import is_product
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line
from couldfail.syntax.inline_tests import masked
from couldfail.syntax.source import Source, field_text, find_kinds, first_line, last_line, parts, span

ALWAYS_EQUAL = Rule(
    "always-equal", Level.BLOCK, "Source defines or returns a value that equals everything.", "Return the real value."
)
RULES = (ALWAYS_EQUAL,)

_CUE = re.compile(
    r"\b([tT]rue|[fF]alse|ANY|anything|isinstance|instanceof|__eq__|__ne__|equals|eq|Equals?|asymmetricMatch)\b|expect\.any"
)
_YES = re.compile(
    r"([tT]rue|1|!0|!false|not False|(\w+) (==|===|is) \2)( (or|\|\|) .*)?|.* (or|\|\|) [tT]rue"
    # Being of a built-in type is all that it asks of the expected value.
    r"|isinstance\(\w+, \(?((object|int|float|str|list|dict|tuple),? ?)+\)*|\w+ instanceof Object",
    re.S,
)
_NO = re.compile(r"[fF]alse|0")
_ANSWERS = {
    **dict.fromkeys(("__eq__", "equals", "eq", "Equal", "Equals", "isEqual", "asymmetricMatch", "valueOf"), _YES),
    **dict.fromkeys(("__ne__", "ne"), _NO),
}
_NAMED = re.compile(rf"\b({'|'.join(_ANSWERS)})\b")
_WILDCARD = re.compile(
    r"\b(return|yield|lambda[^:\n]*:)\s[^\n]*\bmock\.ANY\b|=\s*(unittest\.)?mock\.ANY\b|\bexpect\.any(thing)?\("
    r"|\bjasmine\.anything\(|[\"']__eq__[\"']\s*:\s*lambda[^:]*:\s*True|\.__eq__\s*=\s*lambda[^:]*:\s*True"
    r"|\b__eq__\.return_value\s*=\s*True|\b__eq__\s*=\s*lambda[^:]*:\s*True"
)
_IMPORTED_WILDCARD = re.compile(r"^\s*from (?:unittest\.)?mock import [^\n]*\bANY\b(?: as (\w+))?", re.M)
_IN_TEXT = re.compile(
    r"(\b(def (==|eql\?|__eq__)|[eE]quals|operator\s*==)\s*\([^)]*\)[\w\s:]*"
    r"(\{|=>?)?\s*(return\s+)?[tT]rue\b)\s*(;|\}|end|$)",
    re.M,
)


def scan(diff: Diff) -> Iterable[Finding]:
    return newly_added(diff, _CUE, _wildcards, lambda change: is_product(diff, change))


def _wildcards(path: str, text: str) -> Iterator[Hit]:
    if not (_NAMED.search(text) or _WILDCARD.search(text) or "ANY" in text or _IN_TEXT.search(text)):
        return
    source = source_of(path, text)
    strings = find_kinds(source, source.syntax.strings) if source else []
    quoted = [span(node) for node in strings if "__eq__" not in node.text()[:8]]
    code = blanked(masked(path, text), [*comment_spans(path, text), *quoted])
    matches = [*_WILDCARD.finditer(code), *(_IN_TEXT.finditer(code) if source is None else ())]
    if imported := _IMPORTED_WILDCARD.search(code):
        matches += re.finditer(rf"(\breturn\b[^\n]*|[^=!]=\s*)\b{imported[1] or 'ANY'}\b", code)
    lines = {line_at(code, match.start()): match[0] for match in matches}
    for line, said in lines.items():
        yield Hit(ALWAYS_EQUAL, line, f"`{one_line(said, 60)}` equals everything", re.sub(r"\W", "", said))
    if source is None:
        return
    language = source.syntax
    for function in find_kinds(source, language.functions):
        name = language.function_name(function) or ""
        if name in _ANSWERS and first_line(function) not in lines and _always(source, function, _ANSWERS[name]):
            message = f"`{name}` gives the same answer whatever it is compared with"
            yield Hit(ALWAYS_EQUAL, first_line(function), message, name, last_line(function))


def _always(source: Source, function: SgNode, answer: re.Pattern[str]) -> bool:
    body = function.field("body")
    if body is None or _has_one_value(source, function):
        return False
    returns = find_kinds(source, ("return_statement", "return_expression"), body)
    values = [re.sub(r"^return\s*|;$", "", node.text()) for node in returns]
    statements = parts(body)
    if not body.kind().endswith("block"):
        values.append(body.text())
    elif source.syntax.statements.tail_returns and statements and not statements[-1].text().startswith("return"):
        values.append(statements[-1].text())
    elif statements and returns and statements[0] == returns[0]:
        values = values[:1]
    elif returns and span(returns[-1])[1] < span(statements[-1])[1]:
        return False
    if idioms_of(source.path).may_return_nothing and returns and returns[-1].parent() != body and len(values) == 1:
        # It can also end without a value, which is a no.
        return bool(statements) and statements[0] == returns[0] and bool(answer.fullmatch(values[0]))
    return bool(values) and all(answer.fullmatch(value.strip("() ")) for value in values)


def _has_one_value(source: Source, function: SgNode) -> bool:
    """All values of a Rust or Go struct without fields are equal."""
    owners = (source.syntax.owner_name(node) for node in (function, *function.ancestors()))
    owner = next(filter(None, owners), "")
    with_itself = re.search(rf"\b(Self|{re.escape(owner)})\b", field_text(function, "parameters"))
    empty = re.search(
        rf"\bstruct {re.escape(owner)}\s*(;|\{{\s*\}})|\btype {re.escape(owner)} struct\s*\{{\s*\}}", source.text
    )
    return bool(owner and with_itself and empty)
