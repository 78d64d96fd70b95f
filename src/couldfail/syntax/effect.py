"""Whether a change can alter behaviour, and so needs a test that notices it.

Any answer but BEHAVIOUR waives the controls, so every doubt is BEHAVIOUR.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum

from couldfail.core.change import FileChange
from couldfail.core.roles import Role
from couldfail.syntax.languages import TYPE_FILES, language_of
from couldfail.syntax.languages.language import Language, Link
from couldfail.syntax.name_resolution import NameResolver
from couldfail.syntax.names import lost_words, new_names
from couldfail.syntax.outline import Outline, core, defined_by, outline
from couldfail.syntax.shape import BOUND, BOUND_MEMBER, IDENTIFIERS, NAME, Shape
from couldfail.syntax.text_effect import only_entries_removed, same_meaning

__all__ = ["Effect", "alike_but_for_names", "effects", "lost_words", "new_names"]

_CALLS = frozenset({"call", "call_expression", "new_expression", "await_expression", "decorator"})
_BRANCHES = frozenset({"elif_clause", "else_clause", "expression_case", "type_case"})
_JUMPS = ("return_", "break_", "continue_", "goto_", "fallthrough_")
_BODIES = frozenset({"block", "statement_block"})
_VARIABLES = frozenset({NAME, BOUND})
_DEFINED = frozenset({BOUND, BOUND_MEMBER})
# The language or its library calls these by name.
_SPECIAL = re.compile(
    r"__\w+__|_|main|init|constructor|then|toString|toJSON|valueOf|equals|hashCode|String|Error|(Unm|M)arshal\w+"
)


class Effect(StrEnum):
    NONE = "none"
    """Comments, docstrings, layout, and types that do not act at run time."""
    MOVE = "move"
    """Definitions or files moved or consistently renamed."""
    REMOVAL = "removal"
    """Whole definitions, statements or entries taken out, perhaps beside a move."""
    BEHAVIOUR = "behaviour"


def effects(changes: Sequence[FileChange]) -> dict[str, Effect]:
    """By path, for every file that is not on the side of the tests."""
    found: dict[str, Effect] = {}
    pairs: dict[str, tuple[Outline, Outline]] = {}
    judged = [change for change in changes if not change.role.test_side]
    for change in judged:
        read = _read(change)
        if isinstance(read, Effect):
            found[change.path] = read
        else:
            pairs[change.path] = read
    try:
        comparison = _Comparison(pairs, {change.path for change in judged if change.deleted})
        found |= {path: comparison.effect(path) for path in pairs}
    except RecursionError:
        found |= dict.fromkeys(pairs, Effect.BEHAVIOUR)
    for change in judged:
        if found[change.path] is not Effect.BEHAVIOUR and _badly_indented(change):
            found[change.path] = Effect.BEHAVIOUR
    return found


def _badly_indented(change: FileChange) -> bool:
    language = None if change.path.endswith(TYPE_FILES) else language_of(change.path)
    return language is not None and any(map(language.indentation_error, (change.old, change.new)))


def _read(change: FileChange) -> Effect | tuple[Outline, Outline]:
    old_path = change.old_path or change.path
    if change.role is Role.DOCS and old_path == change.path:
        return Effect.NONE
    if change.unread or _kind_of_file(old_path) != _kind_of_file(change.path):
        return Effect.BEHAVIOUR
    if change.old_path is None and not change.new.strip():
        return Effect.NONE
    if language_of(change.path) is None:
        return _text_effect(change)
    known: dict[str, Shape | None] = {}
    old, new = outline(old_path, change.old, known), outline(change.path, change.new, known)
    if old is None or new is None:
        return Effect.BEHAVIOUR
    return Effect.NONE if change.path.endswith(TYPE_FILES) else (old, new)


def _kind_of_file(path: str) -> str:
    language = language_of(path)
    return language.file_kind(path) if language and language.file_kind else posixpath.splitext(path)[1]


def _text_effect(change: FileChange) -> Effect:
    if change.deleted:
        return Effect.REMOVAL
    renamed = change.old_path not in (None, change.path)
    if change.old == change.new:
        # With the same path too, it is the mode or the encoding that changed.
        return Effect.MOVE if renamed else Effect.BEHAVIOUR
    if same_meaning(change.path, change.old, change.new):
        return Effect.MOVE if renamed else Effect.NONE
    return Effect.REMOVAL if only_entries_removed(change.path, change.old, change.new) else Effect.BEHAVIOUR


class _Comparison:
    def __init__(self, pairs: dict[str, tuple[Outline, Outline]], deleted: set[str]) -> None:
        self.pairs = pairs
        self.deleted = deleted
        self.old = NameResolver(dict(zip(pairs, _undo_renames(list(pairs.values())), strict=True)))
        self.new = NameResolver({path: new for path, (_, new) in pairs.items()})
        self._follow_definitions()
        renamed = {path for path, (old, _) in pairs.items() if old.path != path}
        self.homes = renamed | set(self.old.moved.values())
        self.before: dict[str, list[Shape]] = {}
        self.after: dict[str, list[Shape]] = {}
        self.left: dict[Shape, list[str]] = defaultdict(list)
        self.arrived: Counter[Shape] = Counter()
        for path in pairs:
            self.before[path], self.after[path] = self._linked(path)
            before, after = Counter(self.before[path]), Counter(self.after[path])
            for item in (before - after).elements():
                self.left[item].append(path)
            self.arrived += after - before

    def _follow_definitions(self) -> None:
        arrivals = defaultdict(list)
        for path in self.pairs:
            for name in self.new.defined[path] - self.old.defined[path]:
                arrivals[name].append(path)
        for path in self.pairs:
            for name in self.old.defined[path] - self.new.defined[path]:
                if len(arrivals[name]) == 1:
                    self.old.moved[path, name] = arrivals[name][0]

    def _linked(self, path: str) -> tuple[list[Shape], list[Shape]]:
        old, new = self.old.outlines[path], self.new.outlines[path]
        rebound = self.old.defined[path] ^ self.new.defined[path]
        if not self.homes and old.imports.keys() == new.imports.keys() and not rebound:
            # Every name means what it did, so items that are on both sides need no linking.
            same = set(old.items) & set(new.items)
        else:
            same = set()
        # A move may have to make things visible; by itself that is a change.
        visibility = not self.homes
        before = [item if item in same else self.old.linked(path, item, visibility=visibility) for item in old.items]
        after = [item if item in same else self.new.linked(path, item, visibility=visibility) for item in new.items]
        return before, after

    def effect(self, path: str) -> Effect:
        items = self._items_effect(path)
        if items is Effect.BEHAVIOUR:
            return items
        old, new = self.pairs[path]
        moved = old.path != path or old.items != new.items
        return max(items, self._links_effect(path), Effect.MOVE if moved else Effect.NONE, key=list(Effect).index)

    def _items_effect(self, path: str) -> Effect:
        before, after = self.before[path], self.after[path]
        if before == after:
            return Effect.NONE
        language = self.pairs[path][0].language
        gone = Counter(before) - Counter(after)
        by_name = defaultdict(list)
        for item in gone:
            by_name[_identity(item)].append(item)
        stand_ins = {}
        removal = False
        for item in Counter(after) - Counter(before):
            if self._moved_here(item, path, language):
                continue
            whole = next(
                (old for old in by_name[_identity(item)] if gone[old] and _is_pruned(old, item, language)), None
            )
            if whole is None:
                return Effect.BEHAVIOUR
            gone[whole] -= 1
            stand_ins[item] = whole
            removal = True
        if _reordered(before, [stand_ins.get(item, item) for item in after], language):
            return Effect.BEHAVIOUR
        for item in +gone:
            if not self.arrived[item]:
                uncovers_another = set(defined_by(item, language)) & self.new.defined[path] - {"init", "_"}
                if uncovers_another or (
                    item.kind in ("directive", "inner_attribute_item") and path not in self.deleted
                ):
                    return Effect.BEHAVIOUR
                removal = True
        return Effect.REMOVAL if removal else Effect.MOVE

    def _moved_here(self, item: Shape, path: str, language: Language) -> bool:
        origins = self.left.get(item, [])
        if len(origins) < self.arrived[item]:
            return (
                item.kind == "expression_statement"
                and item.children[0] == Shape("string", "use strict")
                and not self.before[path]
            )
        names = defined_by(item, language)
        if set(names) & self.old.defined[path] - {"init", "_"}:
            return False
        whole_file = not self.before[path] and any(origin in self.deleted for origin in origins)
        return whole_file or bool(names) or core(item).kind in language.definitions

    def _links_effect(self, path: str) -> Effect:
        old, new = self.old.outlines[path], self.new.outlines[path]
        if old.items == new.items and any(
            _overtaken(old, new, link) for link in old.imports.keys() & new.imports.keys()
        ):
            return Effect.BEHAVIOUR
        before = {(link.name, self.old.imported(path, link.target).label): link for link in old.imports}
        after = {(link.name, self.new.imported(path, link.target).label): link for link in new.imports}
        effect = Effect.NONE if self.pairs[path][0].exports == new.exports or not old.exports else Effect.MOVE
        rebound = {name for name, _ in before.keys() - after.keys()} - {"", "*"}
        if before.keys() != after.keys():
            acting_before, acting_after = _acting_names(old), _acting_names(new)
        for name, label in after.keys() - before.keys():
            if name not in acting_after and _is_for_types(name, new):
                continue
            follows_move = label.partition("#")[0] in self.homes or any(h.startswith(label) for h in self.homes)
            # The items that use an import have been compared by what it stands for.
            if name not in acting_after and (name in rebound or not follows_move):
                return Effect.BEHAVIOUR
            effect = Effect.MOVE
        for name, label in before.keys() - after.keys():
            if name in acting_before or label.partition("#")[0] in self.homes or self.before[path] != self.after[path]:
                effect = Effect.REMOVAL if effect is Effect.REMOVAL else Effect.MOVE
            elif not _is_for_types(name, old):
                effect = Effect.REMOVAL
        if any(before[key] != after[key] for key in before.keys() & after.keys()) or (
            self.pairs[path][0].imports.keys() != old.imports.keys()
        ):
            effect = Effect.REMOVAL if effect is Effect.REMOVAL else Effect.MOVE
        added_exports = {name for name in new.exports - old.exports if old.text or not name.startswith("package ")}
        if added_exports:
            return max(effect, Effect.MOVE, key=list(Effect).index) if self.homes else Effect.BEHAVIOUR
        dropped = {name for name in old.exports - new.exports if (path, name) not in self.old.moved}
        return Effect.REMOVAL if any(not name.startswith("package ") for name in dropped) else effect


def _identity(item: Shape) -> tuple[str, str]:
    inner = core(item)
    if inner.kind == "impl_item":
        # It binds no name of its own, and its first method may be the one that went.
        return inner.kind, " ".join(part.text for child in inner.children[:-1] for part in child.walk())
    return inner.kind, next((part.text for part in inner.walk() if part.kind in (BOUND, BOUND_MEMBER)), "")


def _reordered(before: list[Shape], after: list[Shape], language: Language) -> bool:
    common = set(before) & set(after)
    old_order, new_order = ([item for item in items if item in common] for items in (before, after))
    if old_order == new_order:
        return False
    definitions = Counter(name for item in before for name in defined_by(item, language))

    def runs(item: Shape) -> bool:
        names = defined_by(item, language)
        if any(definitions[name] > 1 for name in names):
            return True
        return core(item).kind not in language.definitions and (not names or not _is_inert(item, language))

    return list(filter(runs, old_order)) != list(filter(runs, new_order))


def _is_inert(shape: Shape, language: Language) -> bool:
    """A value that reads and calls nothing when it is defined."""
    if shape.kind in language.functions:
        return True
    return shape.kind not in _CALLS and shape.kind != "name" and all(_is_inert(c, language) for c in shape.children)


def _overtaken(old: Outline, new: Outline, link: Link) -> bool:
    """Whether an import changed places with a statement, such as one that sets the path to search."""
    first, last = sorted((old.imports[link], new.imports[link]))
    return old.language.imports_run and not all(_is_inert(item, old.language) for item in old.items[first:last])


def _acting_names(file: Outline) -> set[str]:
    return {name for item in file.items for name in item.texts()}


def _is_for_types(name: str, file: Outline) -> bool:
    """For an import that nothing uses at run time: whether an annotation does."""
    if not name.isidentifier() or name in file.exports or not file.path.endswith(file.language.type_imports):
        return False
    code = re.sub(r"(#|//).*", "", file.text)
    code = re.sub(
        r"^\s*(from \S+ import (\([^)]*\)|.*)|(im|ex)port (\w+, *)?\{[^}]*\}.*|import .*)", "", code, flags=re.M
    )
    return bool(re.search(rf"(:|->|\bas|[<\[|,]|implements|extends|=)\s*['\"]?{name}\b", code))


def _is_pruned(old: Shape, new: Shape, language: Language) -> bool:
    if old == new:
        return True
    if old.kind != new.kind or old.text != new.text or not old.children:
        return False
    if old.kind in _BODIES and not new.without("{", "}").children:
        # An emptied body is a stub, not a removal.
        return False
    sequence = old.kind in language.sequences or old.kind == "class_body"
    unchanged = set(old.children) & set(new.children)
    position = 0
    for child in old.children:
        wanted = new.children[position] if position < len(new.children) else None
        if wanted and (child == wanted or (wanted not in unchanged and _is_pruned(child, wanted, language))):
            position += 1
        elif not (child.kind in _BRANCHES or (sequence and _is_whole(child))):
            return False
    return position == len(new.children)


def _is_whole(shape: Shape) -> bool:
    """Taking out a jump by itself sends what remains another way."""
    inner = shape.children[0] if shape.kind == "expression_statement" and shape.children else shape
    return not inner.kind.startswith(_JUMPS) and shape.kind not in (";", ",", "directive")


def _undo_renames(pairs: Sequence[tuple[Outline, Outline]]) -> list[Outline]:
    """The old outlines, spelled with the names that the new ones consistently use instead."""
    olds = [_with_local_names(old, new) for old, new in pairs]
    swaps = {swap for old, (_, new) in zip(olds, pairs, strict=True) for swap in _item_swaps(old, new)}
    if not swaps:
        return olds
    before = {leaf for old in olds for item in old.items for leaf in item.walk() if leaf.kind in IDENTIFIERS}
    defined = {leaf.text for leaf in before if leaf.kind in _DEFINED}
    taken = {leaf.text for leaf in before} | {link.name for old in olds for link in old.imports}
    remaining = {text for _, new in pairs for item in new.items for text in item.texts()}
    names = _one_to_one(
        {(old, new) for old, new in swaps if old in defined and old not in remaining and new not in taken}
    )
    return [_renamed(old, names) for old in olds] if names else olds


def _one_to_one(swaps: set[tuple[str, str]]) -> dict[str, str]:
    forward = {old: new for old, new in swaps if not _SPECIAL.fullmatch(old) and not _SPECIAL.fullmatch(new)}
    return forward if len(set(forward.values())) == len(forward) else {}


def _renamed(outline: Outline, names: dict[str, str]) -> Outline:
    imports = {
        Link(names.get(link.name, link.name), (*link.target[:-1], names.get(link.target[-1], link.target[-1]))): place
        for link, place in outline.imports.items()
    }
    items = [_respelled(item, names, IDENTIFIERS) for item in outline.items]
    return replace(outline, items=items, imports=imports, exports={names.get(name, name) for name in outline.exports})


def _respelled(shape: Shape, names: dict[str, str], kinds: frozenset[str]) -> Shape:
    return shape.rewritten(lambda s: Shape(s.kind, names[s.text]) if s.kind in kinds and s.text in names else s)


def _item_swaps(old: Outline, new: Outline) -> Iterator[tuple[str, str]]:
    for before, after in _changed_items(old, new):
        yield from _swaps(before, after, IDENTIFIERS) or ()


def _changed_items(old: Outline, new: Outline) -> list[tuple[Shape, Shape]]:
    old_items, new_items = set(old.items), set(new.items)
    gone = [item for item in old.items if item not in new_items]
    come = [item for item in new.items if item not in old_items]
    return list(zip(gone, come, strict=True)) if len(gone) == len(come) else []


def _swaps(old: Shape, new: Shape, kinds: frozenset[str]) -> set[tuple[str, str]] | None:
    """None if the two differ in more than identifiers."""
    swaps = set()
    stack = [(old, new)]
    while stack:
        before, after = stack.pop()
        if before.kind != after.kind or len(before.children) != len(after.children):
            return None
        if before.text != after.text:
            if before.kind not in IDENTIFIERS:
                return None
            if before.kind in kinds:
                swaps.add((before.text, after.text))
        stack.extend(zip(before.children, after.children, strict=True))
    return swaps


def _with_local_names(old: Outline, new: Outline) -> Outline:
    respelled = {before: _locals_of(before, after, old.language) for before, after in _changed_items(old, new)}
    return replace(old, items=[respelled.get(item, item) for item in old.items])


def alike_but_for_names(old: Shape, new: Shape, language: Language, renamed: dict[str, str]) -> bool:
    """Whether one definition became the other by these renames, and those of its own variables."""
    old = _respelled(old, _one_to_one(set(renamed.items())), IDENTIFIERS) if renamed else old
    return _locals_of(old, new, language) == new


def _locals_of(old: Shape, new: Shape, language: Language) -> Shape:
    """A function's own variables need be fresh only within it."""
    if old == new or old.kind != new.kind or len(old.children) != len(new.children):
        return old
    if old.kind not in language.functions:
        return old.having([_locals_of(a, b, language) for a, b in zip(old.children, new.children, strict=True)])
    own_name = {child.text for child in old.children if child.kind == BOUND}
    shared = {name for text in old.texts(frozenset({"global"})) for name in text.split()}
    local = old.texts(frozenset({BOUND})) - own_name - shared
    taken, remaining = old.texts(_VARIABLES), new.texts(_VARIABLES)
    swaps = _swaps(old, new, _VARIABLES) or set()
    names = _one_to_one({(a, b) for a, b in swaps if a in local and a not in remaining and b not in taken})
    return _respelled(old, names, _VARIABLES) if names else old
