"""The near changes that one statement offers."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.syntax.mutation.substitutes import BOOLEANS, FUNCTIONS, OPERATORS, nudged_number, nudged_string
from couldfail.syntax.mutation.units import SourceToken, Unit, UnitGroup
from couldfail.syntax.source import field_text, find_kinds, parent_kind, parts, span

_NO_EFFECT = re.compile(
    r"(with_capacity|reserve|Grow|make|ensureCapacity|StringBuilder|getLogger|expect|TypeVar|require)$"
)
_PREDICATE = re.compile(r"(^|\.)_?(is|has|can|should)[_A-Z]|^(any|all|isinstance|bool)$|\.(starts|ends)[wW]ith$")
_SIMPLE_STATEMENTS = frozenset(
    {
        "expression_statement",
        "assignment_statement",
        "inc_statement",
        "dec_statement",
        "delete_statement",
        "defer_statement",
    }
)
_BINDS_IN_CONDITION = re.compile(r"\blet\b|\binstanceof\s+[\w.<>?]+\s+\w|:=")


class Replacement(NamedTuple):
    operator: str
    start: int
    end: int
    replacement: str


def _edit(operator: str, node: SgNode, replacement: str) -> Replacement:
    return Replacement(operator, *span(node), replacement)


def _filled(template: str, text: str) -> str:
    return template.replace("{}", text, 1)


class Editor:
    def __init__(self, scope: UnitGroup) -> None:
        self.scope = scope
        self.source = scope.source
        self.language = scope.source.syntax
        self.statements = self.language.statements
        self.context = scope.function.text() if scope.function else ""

    def throws(self, unit: Unit) -> bool:
        return bool(self.statements.throws.match(unit.node.text()))

    def tokens(self, tokens: Iterable[SourceToken]) -> list[Replacement]:
        return [edit for token in tokens if (edit := self.literal(token) or self._operator(token))]

    def literal(self, token: SourceToken) -> Replacement | None:
        node = token.node
        kind = node.kind()
        if token.text in BOOLEANS:
            operator, replacement = "flip-boolean", BOOLEANS.get(token.text)
        elif kind in self.language.numbers:
            operator, replacement = "nudge-number", nudged_number(token.text)
        elif kind in self.language.strings:
            operator, replacement = "nudge-string", nudged_string(node.text())
        else:
            return None
        return _edit(operator, node, replacement) if replacement and self._is_free(node, replacement) else None

    def _is_free(self, node: SgNode, replacement: str) -> bool:
        parent = node.parent()
        holder = parent.parent() if parent else None
        if parent is None or holder is None or parent.kind() in self.statements.fixed_literals:
            return False
        if parent.kind() in ("argument_list", "arguments"):
            return not _NO_EFFECT.search(field_text(holder, "function") or field_text(holder, "type"))
        if replacement in BOOLEANS:
            # `while (true)` decides what is reachable, and a match on a boolean has to cover both.
            return not any(kind.startswith(("while", "match_pattern")) for kind in (parent.kind(), holder.kind()))
        if field_text(parent, "left").startswith("typeof "):
            return False
        if parent.kind() == "token_tree" and (before := node.prev()) and before.text() == ".":
            return False
        if parent.kind() == "array_expression" and node == parent.field("length"):
            return False
        if self.statements.compiled and (
            parent.kind() == "switch_label" or holder.kind() in ("expression_case", "keyed_element")
        ):
            return not re.search(rf"(?<![\w.]){re.escape(replacement)}\s*(,|:|->)", self.context or self.source.text)
        return True

    def _operator(self, token: SourceToken) -> Replacement | None:
        node = token.node
        if token.text in FUNCTIONS:
            callee = node.parent() if parent_kind(node) in self.language.accesses else node
            after = callee.next() if callee else None
            called = after is not None and after.kind() in ("argument_list", "arguments", "generator_expression")
            # A bare name has its partner in scope only if both are built in.
            reachable = callee != node or token.text in ("min", "max", "any", "all") or self.language.implicit_self
            return _edit("swap-function", node, FUNCTIONS[token.text]) if called and reachable else None
        if token.text in ("not", "!") and parent_kind(node) in ("not_operator", "unary_expression"):
            return _edit("drop-not", node, "")
        partner = OPERATORS.get(token.text)
        operation = node.parent() if partner else None
        if partner is None or operation is None or operation.kind() not in self.statements.operations:
            return None
        right = field_text(operation, "right")
        if (token.text[0] in "+-" and right == "0") or (token.text[0] in "*/" and right in ("0", "1")):
            return None
        if token.text in ("+", "+=", "%") and self._is_text(operation):
            return None
        if token.text in ("&&", "||") and _BINDS_IN_CONDITION.search(operation.text()):
            return None
        if token.text == "in" and not self.statements.negates_in:
            return None
        return _edit("swap-operator", node, partner)

    def _is_text(self, operation: SgNode) -> bool:
        while (above := operation.parent()) and above.kind() == operation.kind():
            operation = above
        text = operation.text()
        if re.search(r"""["'`]|[sS]tring|\bstr\(|Sprint""", text) and not re.search(r"len\(|\.length|\.len\(", text):
            return True
        names = "|".join(part.text() for part in parts(operation) if part.text().isidentifier())
        declared = rf"\b({names})\b(, \w+)*(:? &?(string|String|str)\b| :?= \")|\bString ({names})\b"
        return bool(names and re.search(declared, self.context[:4000]))

    def condition(self, unit: Unit) -> SgNode | None:
        node = unit.node.field("condition") if unit.node.kind() in self.statements.conditionals else None
        if node and node.kind() == "parenthesized_expression" and self.statements.parenthesized_conditions:
            node = parts(node)[0]
        return node if node and node.kind() not in ("let_condition", "let_chain") else None

    def forced(self, unit: Unit, *, to: bool) -> list[Replacement]:
        node = self.condition(unit)
        if node is None or ":=" in node.text():
            return []
        operator, template = ("always-true", self.statements.always) if to else ("never-true", self.statements.never)
        return [_edit(operator, node, _filled(template, node.text()))]

    def negations(self, unit: Unit) -> list[Replacement]:
        nodes = [self.condition(unit)]
        for token in unit.tokens:
            if token.text in ("?", "if") and (holder := token.node.parent()):
                if holder.kind() in self.statements.ternaries:
                    nodes.append(holder.field("condition") or parts(holder)[1])
                elif holder.kind() == "if_clause":
                    nodes.append(parts(holder)[0])
        return [
            _edit("negate-condition", node, _filled(self.statements.negated, node.text()))
            for node in nodes
            if node and not (self.statements.compiled and _BINDS_IN_CONDITION.search(node.text()))
        ]

    def drop(self, unit: Unit) -> list[Replacement]:
        node, text = unit.node, unit.node.text()
        if unit.key[:1] == ("yield",) and not unit.header and not self.statements.compiled:
            # The function has to stay a generator.
            nothing = self.statements.idle_yield
            return [_edit("drop-statement", node, nothing)] if node.kind() == "expression_statement" else []
        if unit.header or not self._may_drop(unit, text):
            return []
        return [_edit("drop-statement", node, _filled(self.statements.dropped, text))]

    def _may_drop(self, unit: Unit, text: str) -> bool:
        kind = unit.node.kind()
        if not kind.endswith("_statement") or (self.statements.tail_returns and not text.endswith(";")):
            return False
        if self.throws(unit) or unit.key[0] in ("return", "break", "continue"):
            # Where nothing follows, a compiler wants the jump, and elsewhere dropping it only crashes.
            branch = unit.parent.node if unit.parent else None
            guarded = branch and branch.kind() in self.statements.conditionals and not branch.field("alternative")
            return bool(guarded) or (not self.statements.compiled and unit.key[0] != "return")
        if kind not in _SIMPLE_STATEMENTS or unit.key[0] in ("super", "yield"):
            return False
        if unit.key[1:2] == ("=",):
            # The first value of a variable cannot go.
            offset = span(unit.node)[0] - span(self.scope.function)[0] if self.scope.function else 0
            earlier = rf"\b{re.escape(unit.key[0])}\b" + (r"\s*(:[^=;]*)?:?=" if self.statements.compiled else "")
            signature = self.scope.units[0].key if self.scope.function else ()
            return unit.key[0] in signature or bool(re.search(earlier, self.context[:offset]))
        in_constructor = self.scope.function is not None and self.scope.function.kind() == "constructor_declaration"
        return not (in_constructor and "=" in unit.key) and (self.scope.function is not None or "=" not in unit.key)

    def returned(self, unit: Unit) -> list[tuple[SgNode, str]]:
        """The values that the statement returns, each with its declared type."""
        node = unit.node
        if unit.header or unit.inner:
            return []
        function = next((above for above in node.ancestors() if above.kind() in self.language.functions), None)
        if function is None:
            return []
        if unit.key[0] == "return":
            holder = parts(node)[0] if node.kind() == "expression_statement" else node
            values = parts(holder)
        elif node == function.field("body") or (self.statements.tail_returns and _is_tail(node, function)):
            values = [node]
        else:
            return []
        result = function.field(self.statements.result_field)
        declared = [result.text().lstrip(": ") if result else ""]
        if self.statements.several_results and values:
            values = parts(values[0])
            if result and result.kind() == "parameter_list":
                declared = [field_text(p, "type") for p in parts(result) for _ in p.field_children("name") or [p]]
        return list(zip(values, declared, strict=True)) if len(values) == len(declared) else []

    def values(self, unit: Unit, *, far: bool = False) -> Iterator[Replacement]:
        """`far` adds a change that any assertion on the value notices."""
        for node, declared in self.returned(unit):
            text = node.text()
            if text in ("None", "null", "nil", "undefined", "this", "self") or "=>" in text:
                continue
            called = text.partition("(")[0]
            if not declared and not self.statements.compiled and _PREDICATE.search(called):
                declared = self.statements.boolean_type
            simple = re.fullmatch(r"[\w.]+", text) or re.search("call|invocation|subscript|index|list$", node.kind())
            operand = text if simple and node.kind() != "expression_list" else f"({text})"
            inferred = self.statements.inferred_types.get(self.source.grammar, "")
            for template in self.statements.near_values(declared or inferred):
                yield _edit("change-value", node, _filled(template, operand))
            if far and self.statements.nothing and (not self.statements.compiled or declared[:1].isupper()):
                yield _edit("return-nothing", node, self.statements.nothing)

    def revert(self, unit: Unit, old: Unit, old_text: str) -> list[Replacement]:
        """The statement as it was, and each swapped token by itself."""
        before, after = _outermost(old.tokens), _outermost(unit.tokens)
        if len(before) == len(after):
            swaps = [(a.node, b.node) for a, b in zip(before, after, strict=True) if _spelling(a) != _spelling(b)]
            if len(swaps) <= 3:
                return [self._keeping_used(unit, old, _edit("revert", new, was.text())) for was, new in swaps]
        shortest = min(len(before), len(after))
        head = next((i for i in range(shortest) if _spelling(before[i]) != _spelling(after[i])), shortest)
        tail = next((i for i in range(shortest) if _spelling(before[-1 - i]) != _spelling(after[-1 - i])), shortest)
        # One token of context on each side keeps the spacing, and neither side empty.
        head = max(0, min(head, shortest) - 1)
        tail = max(0, min(tail, shortest - head - 1) - 1)
        start, end = span(after[head].node)[0], span(after[-1 - tail].node)[1]
        was = old_text[span(before[head].node)[0] : span(before[-1 - tail].node)[1]]
        if any(start <= span(inner.node)[0] < end for inner in unit.inner):
            return []
        if was.count("\n") > self.source.text.count("\n", start, end):
            if find_kinds(self.source, self.language.comments, old.node) or any("\n" in t.text for t in before):
                return []
            was = re.sub(r"\\?\n\s*", " ", was)
        return [self._keeping_used(unit, old, Replacement("revert", start, end, was))]

    def _keeping_used(self, unit: Unit, old: Unit, edit: Replacement) -> Replacement:
        if (
            self.statements.keep_used is None
            or self.scope.function is None
            or parent_kind(unit.node) != "statement_list"
        ):
            return edit
        uses = []
        for token in unit.tokens:
            if token.node.kind() == "identifier" and token.text not in old.key and span(token.node)[0] >= edit.start:
                access = token.node.parent()
                if re.search(rf"\b{token.text}\b[\w, ]*:=|\bvar {token.text}\b", self.context):
                    uses += [] if ":=" in unit.key and token.text in unit.key[: unit.key.index(":=")] else [token.text]
                elif access and access.kind() == "selector_expression" and f'{token.text}"' in self.source.text:
                    uses += (
                        [access.text()]
                        if self.source.text.count(f"{token.text}.") == unit.key.count(token.text)
                        else []
                    )
        start = span(unit.node)[0]
        prefix = "".join(_filled(self.statements.keep_used, use) for use in dict.fromkeys(uses))
        return Replacement(
            edit.operator, start, edit.end, prefix + self.source.text[start : edit.start] + edit.replacement
        )

    def ignore_argument(self, name: str, default: str) -> list[Replacement]:
        """The function acts as if the argument had been left out."""
        body = self.scope.function.field("body") if self.scope.function else None
        if body is None or "\n" in default:
            return []
        if body.kind() == "statement_block":
            start = span(body)[0] + 1
            return [Replacement("ignore-argument", start, start, f" {name} = {default};")]
        reads = []
        for unit in self.scope.units[1:]:
            uses = [token.node for token in unit.tokens if token.text == name and _is_variable(token.node)]
            if default[-1] in "'\"":
                # Before Python 3.12 an f-string cannot hold its own quotes.
                uses = [node for node in uses if not any(a.kind() == "interpolation" for a in node.ancestors())]
            assigned = name in unit.key[: unit.key.index("=")] and unit.key[0] == name if "=" in unit.key else False
            reads += uses[1:] if assigned else uses
            if assigned:
                break
        if not reads or not re.fullmatch(r"[\w.'\"-]+|['\"].*['\"]|\(\)", default):
            return []
        value = f"({default})" if default[0] in "-0123456789" else default
        pieces = [self.source.text[span(a)[1] : span(b)[0]] for a, b in pairwise(reads)]
        return [
            Replacement(
                "ignore-argument", span(reads[0])[0], span(reads[-1])[1], value + "".join(p + value for p in pieces)
            )
        ]

    def constant_result(self, unit: Unit, text: str) -> list[Replacement]:
        return [_edit("neutral-value", node, text) for node, _ in self.returned(unit)[:1] if node.text() != text]


def _is_tail(node: SgNode, function: SgNode) -> bool:
    if node.kind().endswith(("_statement", "_declaration", "_item")):
        return False
    while (above := node.parent()) and above != function:
        if above.kind() == "block" and parts(above)[-1] != node:
            return False
        if not re.fullmatch(r"block|match_\w+|if_expression|else_clause|expression_statement", above.kind()):
            return False
        node = above
    return True


def _is_variable(node: SgNode) -> bool:
    parent = node.parent()
    named = parent.field("attribute") or parent.field("name") if parent else None
    return node.kind() == "identifier" and (named is None or named != node)


def _outermost(tokens: list[SourceToken]) -> list[SourceToken]:
    """Without those inside an interpolated string."""
    kept, reached = [], 0
    for token in tokens:
        start, end = span(token.node)
        if start >= reached:
            kept.append(token)
            reached = end
    return kept


def _spelling(token: SourceToken) -> str:
    return token.node.text() if "{}" in token.text else token.text
