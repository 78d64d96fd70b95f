"""Small questions about a node of any grammar."""

from ast_grep_py import SgNode


def span(node: SgNode) -> tuple[int, int]:
    """Character offsets."""
    where = node.range()
    return where.start.index, where.end.index


def parts(node: SgNode) -> list[SgNode]:
    """The named children, without comments."""
    return [child for child in node.named_children() if not child.kind().endswith("comment")]


def field_text(node: SgNode, name: str) -> str:
    child = node.field(name)
    return child.text() if child else ""


def parent_kind(node: SgNode) -> str:
    parent = node.parent()
    return parent.kind() if parent else ""


def first_line(node: SgNode) -> int:
    return node.range().start.line + 1


def last_line(node: SgNode) -> int:
    return node.range().end.line + 1
