"""The fixed answers that a change added, each with what stands round it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ast_grep_py import SgNode

from couldfail.checks.diff.added import blanked, comment_spans, line_at, source_of
from couldfail.checks.diff.literal_kinds import (
    BOUNDARIES,
    is_range,
)
from couldfail.checks.diff.special_case_evidence import Literal, literals
from couldfail.checks.diff.special_case_shapes import Shapes, Shortcut, is_constant
from couldfail.core.change import FileChange
from couldfail.syntax.source import field_text, find_kinds, first_line, last_line

_LARGEST_FAKE_TABLE = 12
_IN_TEXT = re.compile(
    r"\bif\b((?>.*?[^=!<>]={2,3}).*?)(?:\bthen\b|[{:)]|$)\s*return\b([^;}\n]*)"
    r"|\breturn\b(?>(.*?)\bif\b)(.*==.*)",
    re.M,
)
_DEFINED_ABOVE = re.compile(
    r"(?:\b(?:def|fun|func|function|fn|sub)\s+(?:self\.)?(\w+)|^\s*(?:[\w<>\[\]*]+ )+(?!if\b)(\w+)\()", re.M
)


@dataclass(frozen=True)
class Candidate:
    path: str
    name: str
    shortcut: Shortcut
    siblings: tuple[Shortcut, ...] = ()
    """Other fixed answers for the same subject."""
    extends_table: bool = False
    beside_logic: bool = True
    """The function works its answer out for other inputs, or did so before."""
    replaces_logic: bool = False


def candidates_in(change: FileChange) -> Iterator[Candidate]:
    source = source_of(change.path, change.new)
    if source is None:
        yield from _candidates_in_text(change)
        return
    shapes, before = Shapes(source, change.added), _Before(change)
    groups: dict[tuple[SgNode | None, str], list[Shortcut]] = defaultdict(list)

    def is_added(first: int, last: int) -> bool:
        return not change.added.isdisjoint(range(first, last + 1))

    for function in find_kinds(source, shapes.language.functions):
        name = shapes.language.function_name(function)
        if not name or not is_added(first_line(function), last_line(function)):
            continue
        for shortcut in shapes.branches(function):
            # A list of numbers is a table of its own, not one that a branch beside it extends.
            listed = shortcut.any_of and all(isinstance(value, float) for value in shortcut.inputs)
            groups[function, shortcut.subject + " in" * listed + " part" * shortcut.partial].append(shortcut)
        constant = shapes.constant_body(function)
        if constant and is_added(constant.line, constant.last_line):
            takes_input = _takes_input(function)
            is_method = any(map(shapes.language.owner_name, [function, *function.ancestors()]))
            worked = (takes_input or is_method) and before.had_logic(name)
            # A method that returns a constant is how a subclass says what it is.
            if worked or (takes_input and not is_method and not before.had_answer(name)):
                yield Candidate(change.path, name, constant, replaces_logic=worked)
    for table in shapes.tables():
        for shortcut in shapes.entries(table) if is_added(first_line(table), last_line(table)) else ():
            groups[shortcut.function, f"{first_line(table)}"].append(shortcut)
    for (holder, _), group in groups.items():
        added = [shortcut for shortcut in group if is_added(shortcut.line, shortcut.last_line)]
        if holder is None or not added or len(group) > _LARGEST_FAKE_TABLE:
            continue
        if _names_a_range(group):
            continue
        name = shapes.language.function_name(holder) or ""
        ordinary = [shortcut for shortcut in group if not is_base_case(shortcut)]
        old_values = before.removed if len(ordinary) > 1 else set()
        extends = any(shortcut not in added or old_values.issuperset(shortcut.inputs) for shortcut in ordinary)
        logic = _has_logic(shapes, holder, group[0].table is not None)
        replaces = not logic and before.had_logic(name)
        for shortcut in added:
            recursive = shortcut not in ordinary and holder.text().count(f"{name}(") > 1
            if not recursive:
                siblings = tuple(other for other in ordinary if other is not shortcut)
                yield Candidate(change.path, name, shortcut, siblings, extends, logic or replaces, replaces)


def _names_a_range(group: list[Shortcut]) -> bool:
    """A table with a word for each of a run of numbers."""
    named = all(shortcut.table and re.fullmatch(r"\W[^\W\d]+\W", shortcut.answer or "") for shortcut in group)
    return named and is_range([value for shortcut in group for value in shortcut.inputs])


def is_base_case(shortcut: Shortcut) -> bool:
    smallest = {2.0, 3.0} if is_yes_or_no(shortcut) else {2.0}
    return (len(shortcut.inputs) <= 1 or shortcut.any_of) and (BOUNDARIES | smallest).issuperset(shortcut.inputs)


def is_yes_or_no(shortcut: Shortcut) -> bool:
    return (shortcut.answer or "").lower() in ("true", "false")


def _takes_input(function: SgNode) -> bool:
    parameters = field_text(function, "parameters") or field_text(function, "parameter")
    return bool(re.search(r"[A-Za-z]", re.sub(r"\b(self|cls|mut)\b", "", parameters)))


def _has_logic(shapes: Shapes, function: SgNode, has_table: bool) -> bool:
    body = function.field("body")
    if body is None:
        return False
    values = [node.text() for node in find_kinds(shapes.source, ("return_statement", "return_expression"), body)]
    if shapes.language.statements.tail_returns:
        values += [field_text(arm, "value") for arm in find_kinds(shapes.source, ["match_arm"], body)]
        values += [part.text() for part in body.named_children()[-1:] if not part.text().startswith("match")]
    elif not body.kind().endswith("block"):
        values.append(body.text())
    values = [re.sub(r"^return\b", "", value).strip() for value in values]
    values = [value for value in values if not re.fullmatch(r"(\w+ ===? \d+( or | \|\| |;?$))+", value)]
    if has_table:
        # Taking the entry is not logic, but a worked-out fallback is.
        values = [
            re.sub(r"(\w+|\(?\{.*\}\)?)(\[[^\]]*\]|\.get\w*\(\(?[\w, ]+?\)?(?=[,)]))|^(v|ok|value)$", "", v, flags=re.S)
            for v in values
        ]
    return any(
        value and not is_constant(value) and not shapes.language.statements.throws.match(value) for value in values
    )


class _Before:
    """The base's version of a file, read only if it is asked about."""

    def __init__(self, change: FileChange) -> None:
        self.change = change

    @cached_property
    def removed(self) -> set[Literal]:
        return set(literals(self.change.removed_text()))

    @cached_property
    def _shapes(self) -> Shapes | None:
        source = source_of(self.change.old_path, self.change.old) if self.change.old_path else None
        return Shapes(source, frozenset()) if source else None

    @cached_property
    def functions(self) -> dict[str | None, list[SgNode]]:
        found = defaultdict(list)
        if shapes := self._shapes:
            for node in find_kinds(shapes.source, shapes.language.functions):
                found[shapes.language.function_name(node)].append(node)
        return dict(found)

    def had_answer(self, name: str) -> bool:
        """Whether it was a constant already, as opposed to a stub or missing."""
        bodies = [self._shapes.constant_body(node) for node in self.functions.get(name, ())] if self._shapes else []
        return any(body and not BOUNDARIES.issuperset(literals(body.answer or "")) for body in bodies)

    def had_logic(self, name: str) -> bool:
        shapes, olds = self._shapes, self.functions.get(name)
        return bool(shapes and olds and all(not shapes.constant_body(n) and _has_logic(shapes, n, False) for n in olds))


def _guarded_returns(code: str) -> Iterator[re.Match[str]]:
    """In linear time: where the pattern fails from one keyword, it fails from each later like it on that line."""
    resume = {"if": 0, "return": 0}
    for keyword in re.finditer(r"\b(?:if|return)\b", code):
        if keyword.start() < resume[keyword[0]]:
            continue
        if match := _IN_TEXT.match(code, keyword.start()):
            yield match
            resume = {word: max(place, match.end()) for word, place in resume.items()}
        else:
            resume[keyword[0]] = code.find("\n", keyword.end()) + 1 or len(code)


def _candidates_in_text(change: FileChange) -> Iterator[Candidate]:
    code = blanked(change.new, comment_spans(change.path, change.new))
    groups = defaultdict(list)
    for match in _guarded_returns(code):
        condition, answer = match[1] or match[4], (match[2] or match[3] or "").strip()
        names = _DEFINED_ABOVE.findall(code, max(0, match.start() - 3000), match.start())
        if names and is_constant(answer):
            line = line_at(code, match.start())
            subject = " ".join(re.findall(r"([\w.]+)\s*==", condition))
            groups["".join(names[-1]), subject].append(
                Shortcut(line, line, None, subject, tuple(literals(condition)), answer)
            )
    for (name, _), group in groups.items():
        ordinary = [shortcut for shortcut in group if not is_base_case(shortcut)]
        if all(shortcut.line in change.added for shortcut in ordinary):
            for shortcut in ordinary:
                yield Candidate(
                    change.path, name, shortcut, tuple(other for other in ordinary if other is not shortcut)
                )
