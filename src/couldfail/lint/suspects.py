"""What a rule sees in one function, and how the whole project's calls then decide whether and how it is reported."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from msgspec import structs

from couldfail.checks.diff.rule import Rule
from couldfail.core.report import Finding, Level
from couldfail.lint.call_graph import CallGraph, CallTarget, FunctionSummary
from couldfail.lint.code_file import Unit, links, plain
from couldfail.lint.model_calls import calls_model, holds_address
from couldfail.syntax.testcases.tree import Node, called

AROUND_MODEL, BESIDE_MODEL, BLOCKING, MODEL_NOTICE, NOTICE = 100, 80, 60, 40, 20
"""Ranks, on SARIF's scale."""


class Need(Enum):
    """What has to be true of the functions that a suspect calls."""

    NOTHING = auto()
    FALLIBLE = auto()
    """It is known to give an error, a Result or a promise."""
    MAYBE_FALLIBLE = auto()
    """It is not known to give none."""
    REFUSAL = auto()
    """It can return a value that says it failed."""
    LOSS = auto()
    """Somewhere below, a function that calls a model drops an error."""
    LOOP_AND_LOSS = auto()


@dataclass(frozen=True)
class Suspect:
    rule: Rule
    function: FunctionSummary
    line: int
    message: str
    calls: tuple[CallTarget, ...]
    level: Level | None
    """Away from any model. None: it is not reported there."""
    on_model: Level
    need: Need
    lines: tuple[int, ...]
    """Other lines at which a comment may suppress it."""


class Scan:
    """One function under the rules."""

    def __init__(self, unit: Unit, function: FunctionSummary) -> None:
        self.unit, self.file, self.function = unit, unit.file, function
        self.suspects: list[Suspect] = []
        self.lost: list[Node] = []
        """Where a failure goes unnoticed, for the rules that ask what is reported afterwards."""
        self.tidied: list[Node] = []
        """The same for clean-ups, where that matters only if cleaning up is the whole job."""
        self._calls: dict[Node, CallTarget] = {}

    @cached_property
    def _addressed(self) -> bool:
        return holds_address(self.unit)

    def call(self, node: Node) -> CallTarget:
        if node not in self._calls:
            self._calls[node] = self._call(node)
        return self._calls[node]

    def _call(self, node: Node) -> CallTarget:
        name, callee, imports = called(node), node.kids[0], self.file.imports
        model = calls_model(node, self.unit, self._addressed)
        if callee.kind != "attr":
            return CallTarget(
                re.split(r"[.:]", imports[name])[-1] if name in imports else name, "", name in imports, model
            )
        receiver = plain(callee.kids[0])
        if receiver.kind == "name" and receiver.value in self.unit.selves:
            return CallTarget(name, "self", False, model)
        separator = self.file.dialect.module_separator
        in_module = separator is not None and receiver.value.islower() and receiver.value + separator in callee.text
        imported = in_module or (receiver.kind == "name" and receiver.value in imports)
        made = self.unit.assignment(receiver.value, node) if receiver.kind == "name" else None
        holder = _type_of(made.kids[1] if made else receiver) or receiver.value or called(receiver) or "?"
        return CallTarget(name, holder, imported, model)

    def report(
        self,
        rule: Rule,
        at: Node,
        message: str,
        calls: Iterable[Node],
        level: Level | None,
        *,
        on_model: Level = Level.BLOCK,
        need: Need = Need.NOTHING,
        also: Iterable[Node] = (),
    ) -> None:
        made = tuple(dict.fromkeys(map(self.call, calls)))
        line = _line_of(at)
        lines = (at.line, *(node.line for node in also), *self._statement_lines(at))
        self.suspects.append(Suspect(rule, self.function, line, message, made, level, on_model, need, lines))

    def _statement_lines(self, node: Node) -> tuple[int, ...]:
        for holder in self.file.above(node):
            if holder.kind in ("block", "try", "match_block"):
                break
            node = holder
        is_short = node.kind not in ("catch", "if", "loop", "with") or node.end - node.line <= 2
        return tuple(range(node.line, node.end + 1)[:20]) if is_short else (node.line,)


def _line_of(node: Node) -> int:
    """In a chain of methods over several lines, the line of the last."""
    return node.kids[0].end if node.kind == "call" and node.kids[0].kind == "attr" else node.line


def _type_of(value: Node) -> str:
    """`Agent` for `Agent(…)`, `Agent::new(…)`, `NewAgent(…)` and `&Agent{…}`."""
    value = plain(value.kids[0] if value.kind == "unary" else value)
    if value.kind == "list":
        return value.value.rpartition(".")[2]
    names = [link.value for link in links(value) if link.value[:1].isupper()] if value.kind == "call" else []
    return names[0].removeprefix("New") if names else ""


def decide(suspect: Suspect, graph: CallGraph) -> Finding | None:
    if not _holds(suspect, graph):
        return None
    level, message = suspect.level, suspect.message
    if graph.reaches_model(suspect.function, suspect.calls):
        level, rank, message = suspect.on_model, AROUND_MODEL, f"{message}, on a path that calls a model"
    elif level and suspect.function.asks_model and suspect.function.name:
        level, rank, message = suspect.on_model, BESIDE_MODEL, f"{message}, in a function that calls a model"
    elif level:
        rank = BLOCKING if level is Level.BLOCK else NOTICE
    else:
        return None
    if level is Level.NOTICE and rank > NOTICE:
        rank = MODEL_NOTICE
    return structs.replace(suspect.rule.at(suspect.function.path, suspect.line, message), level=level, rank=rank)


def _holds(suspect: Suspect, graph: CallGraph) -> bool:
    need, caller, calls = suspect.need, suspect.function, suspect.calls
    if need is Need.NOTHING:
        return True
    if need is Need.LOSS:
        return graph.reaches_loss(caller, calls)
    callees = [callee for call in calls for callee in graph.callees(caller, call, sure=True)]
    if need is Need.LOOP_AND_LOSS:
        return any(callee.loops and callee in graph.losing for callee in callees)
    if not callees:
        return need is Need.MAYBE_FALLIBLE or (need is Need.FALLIBLE and any(call.model for call in calls))
    return any(callee.refuses if need is Need.REFUSAL else callee.fallible for callee in callees)
