"""Telling a consistent rename from a change of which name is used."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from couldfail.syntax.languages.language import Language, Link
from couldfail.syntax.outline import Outline
from couldfail.syntax.shape import BOUND, BOUND_MEMBER, IDENTIFIERS, NAME, Shape

_VARIABLES = frozenset({NAME, BOUND})
_DEFINED = frozenset({BOUND, BOUND_MEMBER})
# The language or its library calls these by name.
_SPECIAL = re.compile(
    r"__\w+__|_|main|init|constructor|then|toString|toJSON|valueOf|equals|hashCode|String|Error|(Unm|M)arshal\w+"
)


def undo_renames(pairs: Sequence[tuple[Outline, Outline]]) -> list[Outline]:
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
