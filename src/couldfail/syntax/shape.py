"""A syntax tree without its layout, so that two versions of some code can be compared."""

from collections.abc import Callable, Iterator

from msgspec import Struct

NAME = "name"
"""An identifier that is looked up in a scope."""
MEMBER = "member"
"""An identifier that is looked up in a value: an attribute, a field, a keyword argument."""
BOUND = "bound"
BOUND_MEMBER = "bound-member"
"""The same two, where they are defined."""
IDENTIFIERS = frozenset({NAME, MEMBER, BOUND, BOUND_MEMBER})


class Shape(Struct, frozen=True, cache_hash=True, gc=False):
    kind: str
    text: str = ""
    children: tuple["Shape", ...] = ()

    def having(self, children: "list[Shape] | tuple[Shape, ...]") -> "Shape":
        return Shape(self.kind, self.text, tuple(children))

    def without(self, *kinds: str) -> "Shape":
        return self.having([child for child in self.children if child.kind not in kinds])

    def walk(self) -> Iterator["Shape"]:
        stack = [self]
        while stack:
            shape = stack.pop()
            yield shape
            stack.extend(reversed(shape.children))

    def texts(self, kinds: frozenset[str] = IDENTIFIERS) -> set[str]:
        return {shape.text for shape in self.walk() if shape.kind in kinds}

    def rewritten(self, rewrite: Callable[["Shape"], "Shape"]) -> "Shape":
        """From the leaves up."""
        return rewrite(self.having([child.rewritten(rewrite) for child in self.children]) if self.children else self)
