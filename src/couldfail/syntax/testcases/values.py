"""What a test's variables hold at one point of it."""

from couldfail.syntax.testcases.scope import Scope
from couldfail.syntax.testcases.tree import SELF, Node, names_in, variable

_MAX_DEPTH = 5
_MAX_SIZE = 4000


class Values:
    """Immutable: each assignment gives a new one that links to the last."""

    def __init__(self, scope: Scope, function: Node) -> None:
        self.scope = scope
        self.function = function
        self.parameters = names_in(function.kids[0])
        self._held: dict[str, tuple[Node, Values] | None] = {}

    def _with(self, held: "dict[str, tuple[Node, Values] | None]") -> "Values":
        if not held:
            return self
        following = object.__new__(Values)
        following.__dict__.update(self.__dict__)
        following._held = self._held | held
        return following

    def after(self, assignment: Node) -> "Values":
        target, value = assignment.kids[:2]
        if name := variable(target):
            if assignment.value not in ("=", "let"):
                value = assignment.make("binary", assignment.value[:-1], target, value)
            return self._with({name: (value, self)})
        if target.kind != "list":
            return self
        if value.kind == "list" and len(value.kids) == len(target.kids) and value.place.kind() != "object":
            pairs = zip(target.kids, value.kids, strict=True)
            return self._with({part.value: (item, self) for part, item in pairs if part.kind == "name"})
        names = [part for part in target.walk() if part.kind == "name"]
        return self._with(
            {
                part.value: (value.make("index", "", value, part.make("num", str(at))), self)
                for at, part in enumerate(names)
            }
        )

    def over(self, target: Node, items: Node) -> "Values":
        return self._with(
            {name: (items.make("item", name, items.make("name", "each")), self) for name in names_in(target)}
        )

    def without(self, names: Node) -> "Values":
        return self._with(dict.fromkeys(names_in(names)))

    def forgetting(self, code: Node) -> "Values":
        """After `code` has run an unknown number of times."""
        return self._with(dict.fromkeys(_assigned(code)))

    def doubting(self, code: Node) -> "Values":
        """After `code` may or may not have run."""
        held = {name: self._held.get(name) for name in _assigned(code)}
        return self._with({name: (was[0].make("perhaps", "", was[0]), was[1]) for name, was in held.items() if was})

    def is_local(self, name: str) -> bool:
        return name in self._held

    def lookup(self, name: str) -> Node | None:
        if name in self._held:
            held = self._held[name]
            return held[0] if held else None
        if name in self.parameters:
            return None
        member = self.scope.member(name)
        return self.scope.prepared.get(name) or (member.value if member else None)

    def resolve(self, node: Node, depth: int = _MAX_DEPTH) -> Node:
        name = variable(node)
        if name and depth and name not in SELF:
            held = self._held.get(name)
            value = self._fixture(name) or self.lookup(name)
            if value is not None and value.kind not in ("function", "class", "block") and len(value.key) < _MAX_SIZE:
                resolved = (held[1] if held else self).resolve(value, depth - 1)
                return resolved if len(resolved.key) < _MAX_SIZE else node
        if not node.kids or not depth:
            return node
        kids = tuple([self.resolve(kid, depth) for kid in node.kids])
        return node if kids == node.kids else Node(node.kind, node.value, kids, node.place)

    def _fixture(self, name: str) -> Node | None:
        """What a pytest fixture in this file gives."""
        member = self.scope.member(name) if name in self.parameters and name not in self._held else None
        if member is None or member.value.kind != "function" or not member.value.kids[1].kids:
            return None
        last = member.value.kids[1].kids[-1]
        return last.kids[0] if last.kind in ("return", "yield") and last.kids and last.kids[0].kind == "call" else None


def _assigned(code: Node) -> list[str]:
    targets = [node.kids[0] for node in code.walk() if node.kind in ("assign", "update_expression", "inc_statement")]
    parts = [part for target in targets for part in (target.kids if target.kind == "list" else (target,))]
    return [name for part in parts if (name := variable(part))]
