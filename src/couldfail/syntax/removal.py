"""Whether one shape is another with only whole definitions, statements or entries taken out."""

from couldfail.syntax.languages.language import Language
from couldfail.syntax.shape import Shape

_BRANCHES = frozenset({"elif_clause", "else_clause", "expression_case", "type_case"})
_JUMPS = ("return_", "break_", "continue_", "goto_", "fallthrough_")
_BODIES = frozenset({"block", "statement_block"})


def is_pruned(old: Shape, new: Shape, language: Language) -> bool:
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
        if wanted and (child == wanted or (wanted not in unchanged and is_pruned(child, wanted, language))):
            position += 1
        elif not (child.kind in _BRANCHES or (sequence and _is_whole(child))):
            return False
    return position == len(new.children)


def _is_whole(shape: Shape) -> bool:
    """Taking out a jump by itself sends what remains another way."""
    inner = shape.children[0] if shape.kind == "expression_statement" and shape.children else shape
    return not inner.kind.startswith(_JUMPS) and shape.kind not in (";", ",", "directive")
