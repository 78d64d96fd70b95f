"""One assertion, and what stands between it and a failure."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from couldfail.syntax.testcases.claims import Claim
from couldfail.syntax.testcases.names_only import about_names
from couldfail.syntax.testcases.tree import Node
from couldfail.syntax.testcases.values import Values


class FlawKind(Enum):
    SWALLOWED = auto()
    UNREACHABLE = auto()
    INERT = auto()


class Flaw(NamedTuple):
    kind: FlawKind
    why: str


@dataclass(eq=False)
class Assertion:
    claim: Claim
    node: Node
    values: Values = field(repr=False)
    flaw: Flaw | None
    conditions: tuple[Node, ...]
    """What must hold for it to run."""
    via: Node | None
    """The call in the test that leads to it, if it stands in a helper."""

    @property
    def start(self) -> int:
        return self.node.line

    @property
    def end(self) -> int:
        return self.node.end

    @property
    def text(self) -> str:
        return self.node.text

    @cached_property
    def actual(self) -> Node | None:
        """With local variables replaced by what they were set to."""
        return self.claim.actual and self.values.resolve(self.claim.actual)

    @cached_property
    def expected(self) -> Node | None:
        return self.claim.expected and self.values.resolve(self.claim.expected)

    @cached_property
    def about_names(self) -> bool:
        return about_names(self.claim, self.actual, self.values.scope)
