"""Places where source gives a fixed answer to a fixed input, in whatever shape."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ast_grep_py import SgNode

from couldfail.checks.diff.special_case_literals import Literal, literals
from couldfail.syntax.source import Source, field_text, find_kinds, first_line, last_line, parent_kind, parts, span

_COMPARISONS = ("comparison_operator", "binary_expression")
_CALLS = ("call", "call_expression", "method_invocation", "macro_invocation")
_CASES = ("case_clause", "switch_case", "expression_case", "match_arm", "switch_block_statement_group", "switch_rule")
_TABLES = ("dictionary", "object", "literal_value", "array", "array_expression", "argument_list")
_BINDINGS = {
    "assignment": ("left", "right"),
    "variable_declarator": ("name", "value"),
    "const_spec": ("name", "value"),
    "var_spec": ("name", "value"),
    "const_item": ("name", "value"),
    "static_item": ("name", "value"),
    "short_var_declaration": ("left", "right"),
    "let_declaration": ("pattern", "value"),
}
_EQUALITY = frozenset({"==", "===", "!=", "!==", "in", "not in", "is"})
_MATCHERS = re.compile(
    r"(\w*[eE]quals?\w*|eq|is[cC]lose|fullmatch|(starts|ends)_?[wW]ith|Has(Prefix|Suffix)|includes|[cC]ontains|matches!?)$"
)
_JOINS = re.compile(r"boolean_operator|binary_expression|parenthesized_expression|not_operator|unary_expression")
_TERNARIES = ("conditional_expression", "ternary_expression")
_WRAPPERS = re.compile(
    r"\b(new|[tT]rue|[fF]alse|None|null|nil|undefined|yield)\b|\bvec!|\.(to_string|to_owned|into)\(\)"
    r"|\b(List\.of|Arrays\.asList|String::from|Promise\.resolve|\w+\.valueOf|[A-Z]\w*|dict|set|date(time)?)\((?!\))"
    r"|\b[\w.]+(?=\[?\]?\{)|(?<=[{(,])\s*\w+\s*[:=](?![:=])|(?<=map\[)\w+"
)
_LOOKUP = r"\)*\s*(?:\[|\.(?:get|has|getOrDefault|containsKey)\()\s*&?([^\]\n]*[A-Za-z][^\]\n]*)"
_REPLACES = re.compile(r"""[rR]eplace(?:All)?\((?:\w+, )?(["'][^"'\n]*\w\W* \w[^"'\n]*["']), (["'][^"'\n]+["'])\)$""")
_QUOTED = re.compile(r"""[rbu]?("(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`$]*`)""")


@dataclass(frozen=True)
class Shortcut:
    line: int
    last_line: int
    function: SgNode | None
    subject: str
    """What is compared; the same for the branches of one dispatch and the entries of one table."""
    inputs: tuple[Literal, ...]
    """Empty for a body that is one constant."""
    answer: str | None
    """None if it is worked out."""
    table: SgNode | None = None
    any_of: bool = False
    """The inputs are alternatives, not parts of one input."""
    partial: bool = False
    """The subject is searched for the input, not compared with it."""


def is_constant(text: str) -> bool:
    rest = _WRAPPERS.sub("", _QUOTED.sub("", text))
    return bool(text) and not re.search(r"(?<![\w.])[A-Za-z_$]|\.[A-Za-z_]", rest)


class Shapes:
    def __init__(self, source: Source, added: frozenset[int]) -> None:
        self.source = source
        self.language = source.syntax
        self.constants: dict[str, str] = {}
        assignments = Counter(re.findall(r"\b(\w+)\s*[-+*:]?=(?!=)", source.text))
        for node in find_kinds(source, _BINDINGS) if added else ():
            name, value = (field_text(node, part) for part in _BINDINGS[node.kind()])
            if first_line(node) in added and len(value) < 400 and is_constant(value):
                names, values = name.split(", "), value.split(", ")
                pairs = zip(names, values, strict=True) if len(names) == len(values) else [(name, value)]
                self.constants.update((each, text) for each, text in pairs if assignments[each] <= 1)

    @cached_property
    def _lookups(self) -> dict[str, tuple[SgNode, str]]:
        """By a table's name: the first function that looks something up in it, and with what."""
        found: dict[str, tuple[SgNode, str]] = {}
        for function in find_kinds(self.source, self.language.functions):
            for name, key in re.findall(rf"\b(\w+){_LOOKUP}", function.text()):
                if not is_constant(key):
                    found.setdefault(name, (function, key))
        return found

    def function_of(self, node: SgNode) -> SgNode | None:
        functions = (above for above in node.ancestors() if above.kind() in self.language.functions)
        return next((function for function in functions if self.language.function_name(function)), None)

    def _constant(self, node: SgNode) -> str | None:
        text = self.constants.get(node.text(), node.text())
        return text if len(text) < 2000 and is_constant(text) else None

    def branches(self, function: SgNode) -> Iterator[Shortcut]:
        tests: dict[SgNode, list[tuple[str, str, bool]]] = {}
        for node in find_kinds(self.source, (*_COMPARISONS, *_CALLS, "let_condition"), function):
            if replaced := _REPLACES.search(node.text()) if node.kind() in _CALLS else None:
                inputs = tuple(literals(replaced[1]))
                yield Shortcut(last_line(node), last_line(node), function, "replace", inputs, replaced[2])
            elif compared := self._comparison(node):
                tests.setdefault(_whole_condition(node), []).append(compared)
        for condition, comparisons in tests.items():
            holder = condition.parent() or condition
            answer = self._answer_of(holder, condition, negated=all(negated for _, _, negated in comparisons))
            together = (
                [comparisons] if len({subject for subject, _, _ in comparisons}) > 1 else [[c] for c in comparisons]
            )
            for group in together:
                subject = " & ".join(subject for subject, _, _ in group)
                inputs = tuple(value for _, text, _ in group for value in literals(text))
                # `month == 2 and is_leap(year)` is a rule, not one input.
                if inputs == (2,) and re.search(r"\band\b|&&", condition.text()):
                    continue
                name = re.escape(subject)
                listed = re.search(rf"{name} (not )?in [(\[{{A-Z_]|\.(includes|contains)\(&?{name}\)", condition.text())
                is_flat_list = re.match(r"[^(\[{]*[(\[{](?!\s*[(\[])", group[0][1])
                any_of = bool(listed and is_flat_list) and "," not in subject
                first, last = first_line(condition), last_line(condition)
                searched = re.search(rf"[\"'] in {name}|{name}\.(starts|ends|includes|contains)", condition.text())
                yield Shortcut(first, last, function, subject, inputs, answer, any_of=any_of, partial=bool(searched))
        for case in find_kinds(self.source, _CASES, function):
            yield from self._case(case, function)

    def _comparison(self, node: SgNode) -> tuple[str, str, bool] | None:
        if node.kind() == "let_condition":
            sides, negated = parts(node), False
        elif node.kind() in _COMPARISONS:
            operators = [child.kind() for child in node.children() if not child.is_named()]
            if operators == ["==", "=="] and (last := self._constant(parts(node)[-1])):
                return " & ".join(side.text() for side in parts(node)[:2]), f"{last}, {last}", False
            if len(operators) != 1 or operators[0] not in _EQUALITY:
                return self._closeness(node) if operators in (["<"], ["<="]) else None
            sides, negated = parts(node), operators[0].startswith(("!", "not"))
        else:
            callee, arguments = node.field("function") or node.field("name"), node.field("arguments")
            if node.kind() == "macro_invocation" and (
                found := re.fullmatch(r"matches!\((\w+|\(.*?\)),(.*)\)", node.text())
            ):
                return (found[1], found[2], False) if is_constant(found[2]) else None
            if callee and arguments and (spelled := re.fullmatch(r"/\^([\w ,!@-]+)\$/i?\.test", callee.text())):
                return arguments.text()[1:-1], f'"{spelled[1]}"', False
            if callee is None or arguments is None or not _MATCHERS.search(callee.text()):
                return None
            receiver = node.field("object") or next(iter(parts(callee)), None)
            sides, negated = [*parts(arguments), *filter(None, [receiver])], False
        fixed = [text for side in sides if (text := self._constant(side))]
        subject = next((side.text() for side in sides if not self._constant(side)), None)
        # A length, a remainder or a type describes a whole class of inputs.
        if not fixed or subject is None or re.search(r"\blen\(|\.(length|size|len)\b|[%&]|^typeof ", subject):
            return None
        as_text = re.search(r"""stringify|join|str\(|String|Sprintf|format|^f["']|^`""", subject)
        if as_text and re.fullmatch(r".[\[(]?[\d. -]+([,:|][\d. -]+)+[\])]?.", fixed[0]):
            # A list that is compared as text.
            return subject, fixed[0][1:-1], negated
        return subject, fixed[0], negated

    def _closeness(self, node: SgNode) -> tuple[str, str, bool] | None:
        near = re.match(r"(?:[mM]ath\.)?[aA]bs\((\w+) - ([\d.]+)\)", node.text())
        return (near[1], near[2], False) if near else None

    def _answer_of(self, holder: SgNode, condition: SgNode, *, negated: bool) -> str | None:
        if holder.kind() in _TERNARIES:
            arms = [part for part in parts(holder) if part != condition]
            return self._constant(arms[negated])
        if holder.kind() in self.language.statements.conditionals:
            branch = holder.field("alternative") or holder.next() if negated else holder.field("consequence")
            return self.result(branch) if branch else None
        if holder.kind() == "expression_case":
            return self.result(parts(holder)[-1])
        decides = holder.kind().startswith("return") or parent_kind(holder).startswith("return")
        return "true" if decides or holder.kind() in ("block", "arrow_function") else None

    def result(self, node: SgNode) -> str | None:
        """The constant that a branch returns, assigns or prints."""
        while node.kind().endswith(("block", "statement_list", "else_clause")) and parts(node):
            node = next((part for part in reversed(parts(node)) if part.kind() != "break_statement"), parts(node)[0])
        text = re.sub(r"^(return\b|[\w.]+\s*=(?!=))\s*|(, nil)?[;,]?$", "", node.text())
        text = self.constants.get(text, text)
        refuses = self.language.statements.throws.match(node.text())
        return text if not refuses and len(text) < 2000 and is_constant(text) else None

    def _case(self, case: SgNode, function: SgNode) -> Iterator[Shortcut]:
        children = parts(case)
        switch = next(
            (above for above in case.ancestors() if re.search("(match|switch)_(statement|expression)", above.kind())),
            None,
        )
        if switch is None or len(children) < 2:
            return
        subject = field_text(switch, "subject") or field_text(switch, "value") or field_text(switch, "condition")
        label = re.sub(r"^case\b", "", children[0].text())
        if source_patterns := [child.text() for child in children if child.kind() == "case_pattern"]:
            label = ", ".join(source_patterns)
        body = next((child for child in reversed(children) if child.kind() != "break_statement"), children[-1])
        several = "," in subject or label.lstrip().startswith(("[", "("))
        values = literals(label) if is_constant(label) else []
        for inputs in [tuple(values)] if several and values else [(value,) for value in values]:
            yield Shortcut(first_line(case), first_line(case), function, subject.strip("()"), inputs, self.result(body))

    def tables(self) -> Iterator[SgNode]:
        return (node for node in find_kinds(self.source, _TABLES) if node.kind() != "argument_list" or _is_map_of(node))

    def entries(self, table: SgNode) -> list[Shortcut]:
        """Empty unless it is looked up with a value that varies."""
        items = parts(table)
        if table.kind() == "argument_list":
            pairs = [items[index : index + 2] for index in range(0, len(items), 2)]
        else:
            pairs = [
                parts(item) for item in items if item.kind() in ("pair", "keyed_element", "array", "tuple_expression")
            ]
        if not pairs or any(len(pair) != 2 for pair in pairs) or not all(self._constant(value) for _, value in pairs):
            return []
        user = self._lookup(table)
        if user is None:
            return []
        function, subject = user
        found = []
        for key, value in pairs:
            inputs = [key.text()] if key.kind() == "property_identifier" else literals(self._constant(key) or "")
            found.append(
                Shortcut(
                    first_line(key), last_line(value), function, subject, tuple(inputs), self._constant(value), table
                )
            )
        return found

    def _lookup(self, table: SgNode) -> tuple[SgNode, str] | None:
        function = self.function_of(table)
        if function and (direct := re.compile(_LOOKUP).match(self.source.text, span(table)[1])):
            return function, direct[1]
        binding = next((above for above in table.ancestors()[:4] if above.kind() in _BINDINGS), None)
        if binding is None:
            return None
        name = field_text(binding, _BINDINGS[binding.kind()][0])
        if function is None:
            return self._lookups.get(name)
        used = next((key for found, key in re.findall(rf"\b(\w+){_LOOKUP}", function.text()) if found == name), "")
        return (function, used) if used and not is_constant(used) else None

    def constant_body(self, function: SgNode) -> Shortcut | None:
        body = function.field("body")
        if body is None:
            return None
        statements = parts(body) if body.kind().endswith("block") else [body]
        statements = [s for part in statements for s in (parts(part) if part.kind() == "statement_list" else [part])]
        if self.language.docstrings:
            statements = [node for node in statements if not _QUOTED.match(node.text()) or node == body]
        if not statements:
            return None
        first = statements[0]
        is_value = first == body or (
            self.language.statements.tail_returns and len(statements) == 1 and first.text()[-1] != ";"
        )
        answer = self.result(first) if is_value or first.text().startswith("return") else None
        return Shortcut(first_line(first), last_line(first), function, "", (), answer) if answer else None


def _whole_condition(node: SgNode) -> SgNode:
    while (above := node.parent()) and (_JOINS.fullmatch(above.kind()) or above.kind() == "expression_list"):
        node = above
    return node


def _is_map_of(arguments: SgNode) -> bool:
    call = arguments.parent()
    return call is not None and field_text(call, "name") == "of" and field_text(call, "object").endswith("Map")
