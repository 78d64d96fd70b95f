"""Which edits may stand as evidence for a change.

One killed mutant supports the change, so tests that never meet the new behaviour must not be able to kill any.
Where old logic was extended, mutants therefore lead back towards it. Where it was rewritten, the old tests are
the right judges, and mutants may lead anywhere.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.syntax.mutation.deltas import Delta, Mode, Novelty, fresh_tokens
from couldfail.syntax.mutation.edits import Editor, Replacement
from couldfail.syntax.mutation.units import SourceToken, Unit
from couldfail.syntax.source import parts, span

INTRODUCED, SAME_STATEMENT, SAME_FUNCTION = range(3)
_NEUTRAL = re.compile(r'[01](\.0*)?$|""$|(true|false)$', re.I)
_TRUTH = frozenset({"<", "<=", ">", ">=", "==", "!=", "===", "!==", "is", "is not", "in", "not in", "not", "!"})
_CONSTANTS = frozenset({"True", "False", "None", "true", "false", "null"})
_ASSIGNS = frozenset({"=", ":=", "+=", "-=", "*=", "/=", "|=", "++", "--"})

Choice = tuple[int, Replacement]
"""With how far it is from what the change introduced."""


def choose(delta: Delta, novelty: Novelty) -> list[Choice]:
    editor = Editor(delta.scope)
    if delta.mode is Mode.REWRITTEN:
        return _rewritten(delta, editor)
    if delta.mode is Mode.EXTENDED:
        return [(INTRODUCED, edit) for edit in _Extension(delta, novelty, editor).edits()]
    if delta.mode is Mode.ATTACHED:
        return [(INTRODUCED, edit) for edit in _attached(delta, editor)]
    if delta.scope.name.lstrip("=") in novelty.options and delta.scope.function is None:
        return []
    chosen = [(INTRODUCED, edit) for unit in delta.added for edit in _any(editor, unit, unit.tokens)]
    # A helper that was extracted is the old code, and that is what the old tests have to hold.
    return chosen + [(SAME_FUNCTION, edit) for unit in delta.moved for edit in _any(editor, unit, unit.tokens)]


def _any(editor: Editor, unit: Unit, tokens: list[SourceToken], *, far: bool = False) -> list[Replacement]:
    edits = [] if unit.header and editor.statements.compiled else editor.tokens(tokens)
    weak = all(edit.operator == "nudge-string" or edit.replacement in ("<", "<=", ">", ">=") for edit in edits)
    values = list(editor.values(unit, far=far)) if far or (weak and len(unit.key) > 2) or not edits else []
    return [*edits, *editor.negations(unit), *editor.drop(unit), *values]


def _rewritten(delta: Delta, editor: Editor) -> list[Choice]:
    changed = {*delta.added, *delta.edited}
    units = [unit for unit in delta.scope.units if unit in changed and not unit.header]
    old = [*delta.removed, *(was for unit, was in delta.edited.items() if not unit.header)]
    fresh = defaultdict(list)
    for unit, token in fresh_tokens(units, sorted(old, key=lambda unit: span(unit.node))):
        fresh[unit].append(token)
    threw = any(map(editor.throws, old)) or any(editor.throws(unit) for unit in delta.moved)
    chosen: list[Choice] = []
    for unit in units:
        if not threw and _is_guard(editor, unit) and changed.issuperset(unit.inner):
            chosen += [(INTRODUCED, edit) for edit in editor.forced(unit, to=False)]
            continue
        chosen += [(INTRODUCED, edit) for edit in _any(editor, unit, fresh[unit], far=True)]
        if not editor.tokens(fresh[unit]):
            chosen += [(SAME_STATEMENT, edit) for edit in editor.tokens(unit.tokens)]
    if chosen:
        return chosen
    rest = _affected(delta, editor, units)
    return [(SAME_FUNCTION, edit) for unit in rest for edit in _any(editor, unit, unit.tokens, far=True)]


def _affected(delta: Delta, editor: Editor, rewritten: list[Unit]) -> list[Unit]:
    """The branches that hold the rewritten statements: a test that never enters them says nothing."""
    branching = editor.statements.conditionals | editor.statements.clauses
    blocks = set()
    for unit in rewritten:
        block = unit.parent or unit
        while block.parent and block.node.kind() not in branching:
            block = block.parent
        blocks.add(block)
    inside = {unit for block in blocks for unit in block.within()}
    return [unit for unit in delta.scope.units if not unit.header and (unit in inside or not rewritten)]


def _is_key(literal: str, entry: SgNode) -> bool:
    return entry.text() != literal and entry.text().startswith(literal)


def _is_guard(editor: Editor, unit: Unit) -> bool:
    branch = _consequence(unit)
    return editor.condition(unit) is not None and bool(branch) and editor.throws(branch[-1])


def _consequence(unit: Unit) -> list[Unit]:
    node = unit.node.field("consequence")
    start, end = span(node) if node else (0, 0)
    return [inner for inner in unit.within() if inner.key and start <= span(inner.node)[0] < end]


class _Extension:
    def __init__(self, delta: Delta, novelty: Novelty, editor: Editor) -> None:
        self.delta = delta
        self.novelty = novelty
        self.editor = editor
        self.added = set(delta.added)
        assert delta.old is not None
        self.old_text = delta.old.source.text
        self.known = {text for unit in delta.old.units for text in unit.key}

    def edits(self) -> Iterator[Replacement]:
        for name, default in self.delta.options.items():
            yield from self.editor.ignore_argument(name, default)
        for unit, old in self.delta.edited.items():
            yield from self._edited(unit, old)
        for unit in self.delta.added:
            if not unit.header and not self._prepares(unit):
                yield from self._added(unit)

    def _edited(self, unit: Unit, old: Unit) -> Iterator[Replacement]:
        editor = self.editor
        if unit.header:
            swapped = editor.revert(unit, old, self.old_text) if len(unit.key) == len(old.key) else []
            yield from (
                edit for edit in swapped if not edit.replacement.isidentifier() or edit.replacement in _CONSTANTS
            )
            return
        if not (editor.statements.compiled and self.novelty.resigned.intersection(unit.key)):
            yield from editor.revert(unit, old, self.old_text)
        known = set(old.key)
        for _, token in fresh_tokens([unit], [old]) if len(unit.key) > len(old.key) else ():
            if (edit := editor.literal(token)) and self._in_new_entry(token.node, unit, known):
                yield edit

    def _in_new_entry(self, node: SgNode, unit: Unit, known: set[str]) -> bool:
        """Only a test that looks up a new entry of a table can notice its values."""
        literal = node.text()
        while (above := node.parent()) and node != unit.node:
            if above.kind() in self.editor.statements.entries:
                # A neutral value may be a new setting's default, which every old test reads.
                key = re.match(r"""['"]?([^'":,]*)""", node.text())
                is_new = key is not None and not {key[1], f'"{key[1]}"'} & known
                return is_new and len(parts(above)) > 1 and not _NEUTRAL.match(literal) and not _is_key(literal, node)
            node = above
        return False

    def _prepares(self, unit: Unit) -> bool:
        """Whether it only sets a new variable. Which of its values is the old behaviour shows where it is used."""
        target = next((index for index, text in enumerate(unit.key[:6]) if text in _ASSIGNS), None)
        if target is None or unit.inner or {".", "["}.intersection(unit.key[1:target]):
            return False
        names = [token.text for token in unit.tokens if token.node.kind().endswith("identifier")]
        names = [name for name in names if name in unit.key[:target]]
        return bool(names) and names[-1] not in self.known and (len(names) == 1 or self.editor.statements.compiled)

    def _added(self, unit: Unit) -> Iterator[Replacement]:
        editor = self.editor
        if unit.node.kind() in editor.statements.conditionals:
            yield from self._branch(unit)
            return
        if not self._in_either_or(unit):
            yield from editor.drop(unit)
        ends = editor.throws(unit) or bool(editor.returned(unit))
        if ends and unit.key[0] not in ("assert", "ensure") and not unit.key[0].startswith("assert_"):
            # Whoever notices these has reached the new way out.
            optional = self.novelty.options.intersection(unit.key)
            branching = {"if", "?", "and", "or", "&&", "||"}.intersection(unit.key)
            if not (optional and self._in_either_or(unit)) and not branching:
                yield from editor.tokens(unit.tokens) or editor.values(unit)
        elif unit.parent in self.added and unit.key[-2:-1] == ("=",) and not self._in_either_or(unit):
            yield from editor.tokens(unit.tokens[-2:])

    def _in_either_or(self, unit: Unit) -> bool:
        """In a new if and else that hold only new code, one of the two may be what old tests expect."""
        branch = unit.parent
        if branch not in self.added or branch is None or self.editor.throws(unit):
            return False
        inside = [inner for inner in branch.within() if inner.key]
        return any(inner.key == ("else",) for inner in inside) and self.added.issuperset(inside)

    def _branch(self, unit: Unit) -> list[Replacement]:
        body = _consequence(unit)
        if not body:
            return []
        if not self.added.issuperset(body):
            rest = {inner for inner in unit.within() if inner.key and inner.key != ("else",)} - set(body)
            return self.editor.forced(unit, to=True) if self.added.issuperset(rest) else []
        if all(map(self._prepares, body)) or self._in_either_or(body[-1]):
            return []
        return self.editor.forced(unit, to=False)


def _attached(delta: Delta, editor: Editor) -> Iterator[Replacement]:
    """Old tests run through this helper, so only what makes it do less will do."""
    if delta.scope.function is None:
        return
    header, *body = delta.scope.units
    returns = [unit for unit in body if editor.returned(unit)]
    for unit in body:
        if _is_guard(editor, unit):
            yield from editor.forced(unit, to=False)
        elif editor.throws(unit):
            yield from editor.drop(unit)
        elif unit in returns and unit.parent is not header and len(unit.key) == 2 and not _NEUTRAL.match(unit.key[1]):
            yield from editor.tokens(unit.tokens)
    if len(returns) != 1:
        return
    value, declared = editor.returned(returns[0])[0]
    if declared.startswith("bool") or (not declared and _is_test(value)):
        yield from editor.constant_result(returns[0], editor.statements.boolean_literal(delta.neutral))
        return
    signature = delta.scope.function.field("parameters")
    first = next(
        (p.text() for p in (parts(signature) if signature else []) if not re.search(r"\b(self|cls)$", p.text())), ""
    )
    name = next((word for word in re.findall(r"\w+", first) if word in header.key and word in returns[0].key), None)
    same_type = bool(declared) and declared in re.split(r"[:\s]+", first)
    # The helper hands back what it was given, if the result is that value worked on.
    if name and (same_type or (not declared and not editor.statements.compiled and value.text().startswith(name))):
        yield from editor.constant_result(returns[0], name) if not editor.statements.keep_used or len(body) == 1 else ()


def _is_test(value: SgNode) -> bool:
    operators = {child.text() for child in value.children()}
    return bool(operators & _TRUTH) or bool(operators & {"and", "or", "&&", "||"} and any(map(_is_test, parts(value))))
