"""Both versions of the changed files, parsed and marked, and the words in their changed functions."""

from __future__ import annotations
import __future__

import ast
import copy
import os
import re
from collections import Counter
from collections.abc import Iterator
from types import CodeType
from typing import Any

from .. import plan
from .job import JOB, UNITS
from .tracing import FUNCTIONS, Marker, first_line

_WORD = re.compile(r"[^\W\d]\w*")
_LISTS_A_SET = re.compile(r"return (list|tuple)\((set\(|\{[^:]*\bfor\b)|\b(\w+) = set\((?s:.*)return list\(\3\)")


class Definition:
    """A function that lies within no other."""

    def __init__(self, source: Source, node: Any, classes: tuple[str, ...], ordinal: int) -> None:
        self.source, self.node, self.classes = source, node, classes
        self.key = (classes, node.name, ordinal)
        self.lines = range(first_line(node), node.end_lineno + 1)
        self.text = source.text_of(node)
        self.decorators = [source.text_of(each) for each in node.decorator_list]
        self.units: list[int] = []
        self._codes: dict[bool, CodeType] = {}

    def code(self, *, decorated: bool = False) -> CodeType:
        """Of a module that defines it. Its classes are empty shells, which give it `super()` and private names."""
        if decorated not in self._codes:
            node = copy.copy(self.node)
            node.decorator_list = node.decorator_list if decorated else []
            for name in reversed(self.classes):
                shell: Any = ast.parse(f"class {name}: pass").body[0]
                shell.body, node = [node], shell
            self._codes[decorated] = self.source.compiled(node, is_function=True)
        return self._codes[decorated]

    def reads_what_changes(self) -> bool:
        """Whether it names a variable that some function of its file assigns to or changes."""
        bodies = "\n".join(each.text for each in self.source.definitions.values())
        written = r"global (\w+)|(\w+)(?:\[.*\] *[-+]?= |\.(?:append|add|update|pop|clear|remove|extend|setdefault)\()"
        names = {name for found in re.findall(written, bodies) for name in found if name}
        return any(re.search(rf"^{name}\b", self.source.text, re.M) for name in names & words_in(self.text))

    def mutated(self, edit: dict[str, Any]) -> Definition:
        """Raises `SyntaxError`. Only this function is parsed again, as a file can be long."""
        source = self.source
        start, end = source.starts[self.lines[0] - 1], source.starts[self.lines[-1]]
        text = source.text[start : edit["start"]] + edit["replacement"] + source.text[edit["end"] : end]
        is_indented = text[:1].isspace()
        node: Any = ast.parse("if 1:\n" * is_indented + "\n" * (self.lines[0] - 1 - is_indented) + text).body[0]
        return Definition(source, node.body[0] if is_indented else node, self.classes, self.key[2])


class Source:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.path, self.text = name, os.path.join(plan.ROOT, name), text
        self._lines = text.split("\n")
        self.starts = [0]
        for line in self._lines:
            self.starts.append(self.starts[-1] + len(line) + 1)
        self.tree = ast.parse(text.lstrip("\ufeff"))
        self._ordinals: Counter[Any] = Counter()
        self.definitions = {each.key: each for each in self._definitions(self.tree, ())}
        self.by_node = {id(each.node): each for each in self.definitions.values()}

    def _definitions(self, parent: ast.AST, classes: tuple[str, ...]) -> Iterator[Definition]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, FUNCTIONS):
                self._ordinals[classes, node.name] += 1
                yield Definition(self, node, classes, self._ordinals[classes, node.name])
            elif not isinstance(node, ast.expr):
                yield from self._definitions(node, (*classes, node.name) if isinstance(node, ast.ClassDef) else classes)

    def text_of(self, node: Any) -> str:
        return "\n".join(self._lines[first_line(node) - 1 : node.end_lineno])

    def outline(self, node: Any) -> str:
        """A statement's text without the functions in it."""
        inner = {line for each in self.definitions.values() if each.lines[0] > node.lineno for line in each.lines}
        lines = (self._lines[line - 1] for line in range(first_line(node), node.end_lineno + 1) if line not in inner)
        return "\n".join(line for line in lines if line.strip() and not line.lstrip().startswith("#"))

    def compiled(self, node: ast.stmt, *, is_function: bool = False) -> CodeType:
        # A function's annotations may name what its class defines, which a shell lacks.
        flags = __future__.annotations.compiler_flag * (is_function or "import annotations" in self.text)
        code: CodeType = compile(ast.Module([node], []), self.path, "exec", flags, dont_inherit=True)
        return code

    def at(self, line: int) -> Definition | None:
        return next((each for each in self.definitions.values() if line in each.lines), None)


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


class Change:
    """Everything about the change that is known before any call."""

    def __init__(self) -> None:
        self.base = {name: Source(name, texts[0]) for name, texts in JOB["files"].items()}
        self.work = {name: Source(name, texts[1]) for name, texts in JOB["files"].items()}
        self._constants: tuple[dict[Any, None], dict[Any, None]] = ({}, {})
        self.names: tuple[set[str], set[str]] = (set(), set())
        """Those that the changed functions use, on the base and in the work."""
        self.stored_fields: dict[str, None] = {}
        """The public ones that the base sets, which an object must not lose."""
        self.needed_keys: set[str] = set()
        """Keys that the base takes for granted."""
        self.block_names: dict[int, set[str]] = {}
        """For each unit that is no function of the work, the names by which other code uses it."""
        sides = [
            (number, is_base, side, (self.base if is_base else self.work)[unit["path"]])
            for number, unit in enumerate(UNITS)
            for is_base, side in ((False, unit["work"]), (True, unit["base"]))
            if side
        ]
        for field in ("changed_lines", "own_lines"):
            for _, is_base, side, source in sides:
                self._read(source, set(side[field]), is_base)
        for number, is_base, side, source in sides:
            definition = source.at(side["own_lines"][0]) if UNITS[number]["is_function"] else None
            if definition:
                definition.units.append(number)
                Marker(number, is_base, side["own_lines"], side["changed_lines"]).visit(definition.node)
            if not (definition and UNITS[number]["work"]):
                self.block_names.setdefault(number, set()).update(_bound_names(source, side))
        before, after = self._constants
        self.constants = sorted({**after, **before}, key=lambda each: each in before and each in after)
        """First those that only one version has, and then those of the changed lines."""
        self.unsettled_fields = self._unsettled_fields()
        has_lost_one = any(name.startswith("_") for name in self.names[0] - self.names[1])
        self.relaid_fields = self.unsettled_fields if has_lost_one else self.unsettled_fields & self.names[0]
        """Those in which the base may keep something else."""
        pairs = list(self.rewritten())
        self.lists_a_set = any(_LISTS_A_SET.search(old.text) for old, _ in pairs)
        self.cached = [new for old, new in pairs if old.decorators != new.decorators and "cache" in old.text + new.text]

    def _read(self, source: Source, lines: set[int], is_base: bool) -> None:
        keys: set[Any] = set()
        others: set[Any] = set()
        tops = (top for top in source.tree.body if not lines.isdisjoint(range(first_line(top), top.end_lineno + 1)))  # type: ignore[operator]
        nodes: list[Any] = [node for top in tops for node in ast.walk(top) if getattr(node, "lineno", 0) in lines]
        inert = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        indices = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
        subscripts = {id(each.value if type(each).__name__ == "Index" else each) for each in indices}  # type: ignore[attr-defined]
        for node in nodes:
            if isinstance(node, ast.Constant) and id(node) not in inert:
                self._constants[not is_base][node.value] = None
                (keys if id(node) in subscripts else others).add(node.value)
            elif isinstance(node, (ast.Name, ast.Attribute)):
                self.names[not is_base].add(node.id if isinstance(node, ast.Name) else node.attr)
                if is_base and isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                    self.stored_fields.update({} if node.attr.startswith("_") else {node.attr: None})
        if is_base:
            self.needed_keys = (self.needed_keys | {key for key in keys if isinstance(key, str)}) - others

    def _unsettled_fields(self) -> set[str]:
        """Fields that the change is free to fill in another way: new ones, and private ones that only it uses."""
        texts = [[source.text for source in side.values()] for side in (self.base, self.work)]
        before, after = (words_in("\n".join(some)) for some in texts)
        unchanged = (
            each.text for source in self.work.values() for each in source.definitions.values() if not each.units
        )
        private = {name for side in self.names for name in side if name.startswith("_")}
        return (self.names[1] & after - before) | (private - words_in("\n".join(unchanged)))

    def rewritten(self) -> Iterator[tuple[Definition, Definition]]:
        for name, source in self.work.items():
            before = self.base[name].definitions
            yield from ((before[key], each) for key, each in source.definitions.items() if each.units and key in before)

    def units_run_by(self, code: CodeType, file: str) -> set[int]:
        source = self.work.get(plan.relative(file) or "")
        definition = source and source.at(code.co_firstlineno)
        own = (n for n in (definition.units if definition else ()) if code.co_firstlineno in _own_lines(n))
        used = {*code.co_names, *(definition.classes if definition else ())}
        if source and code.co_filename != file:
            used.update(*self.block_names.values())  # A method that a decorator of its class has generated.
        return {*own, *(number for number, names in self.block_names.items() if not used.isdisjoint(names))}


def _own_lines(unit: int) -> list[int]:
    return list(UNITS[unit]["work"]["own_lines"])


def _bound_names(source: Source, side: dict[str, Any]) -> set[str]:
    """With the names of what is computed from them as the module loads."""
    names, lines = {side["name"].partition(".")[0]}, set(side["changed_lines"])
    for top in source.tree.body:
        for node in top.body if isinstance(top, ast.ClassDef) else [top]:
            if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                found = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
                if any(each.lineno in lines or each.id in names for each in found):
                    names |= {each.id for each in found if isinstance(each.ctx, ast.Store)}
    return names
