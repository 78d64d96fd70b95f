"""Notes which tests run the watched lines and open the watched files. `couldfail.runners.reach` has the format."""

from __future__ import annotations

import builtins
import os
import sys

from . import plan, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from typing import Any

_MARKER = "__couldfail_reach__"
_WATCHED: set[str] = set()
_SITES_NOTED = 3


class Reach(dict):  # type: ignore[type-arg]
    """A marked statement looks its record up here. Only the first time in each test costs a call."""

    test = os.environ.get("COULDFAIL_TEST", "")

    def __init__(self) -> None:
        self._ever: set[str] = set()
        self.by_test: dict[str, list[str]] = {}
        self.sites: dict[str, set[tuple[str, int]]] = {}
        """For replay: the lines that each test was at when it first came to watched code."""
        self.is_silent = False

    def __missing__(self, record: str) -> None:
        # The first is written at once, as the process may never get to its next test.
        self[record] = waits = record in self._ever
        if plan.PLAN["replay"] and not self.is_silent and len(self) <= _SITES_NOTED:
            frame: Any = sys._getframe(1)
            sites = self.sites.setdefault(self.test, set())
            while frame := frame.f_back:
                sites.add((frame.f_code.co_filename, frame.f_lineno))
        if not waits:
            self._ever.add(record)
            self._write([record])

    def begin(self, test: str) -> None:
        if plan.PLAN["maps"] and not self.is_silent:
            usage.begin(test)
        if test and (_WATCHED or plan.PLAN["maps"]):
            os.environ["COULDFAIL_TEST"] = test
        if _WATCHED:
            if plan.PLAN["replay"] and self and not self.is_silent:
                self.by_test[self.test] = list(self)
            self._write([record for record, waits in self.copy().items() if waits])
            self.clear()
            self.test = test

    def _write(self, records: list[str]) -> None:
        if records and not self.is_silent:
            try:  # noqa: SIM105
                plan.append("reach", "\n".join(f"{record}\t{self.test}" for record in records))
            except OSError:
                pass  # Raising would change what the test does. The lines then count as not run.


REACH = Reach()


def mark_lines(tree: ast.Module, name: str) -> str:
    """Puts a mark before each watched statement, and gives the lines that have one."""
    import ast

    watched, recorded = set(plan.PLAN["watch"][name]), []
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)

    def mark(lines: set[int], place: ast.AST) -> list[Any]:
        if not lines & watched:
            return []
        recorded.append(",".join(map(str, sorted(lines & watched))))
        record = f"ran\t{name}\t{recorded[-1]}"
        statement = ast.parse(f"{_MARKER}[{record!r}]").body[0]
        for part in ast.walk(statement):
            ast.copy_location(part, place)
        return [statement]

    def own_lines(node: Any) -> set[int]:
        """Without those of the statements within it."""
        first = min(part.lineno for part in (getattr(node, "pattern", node), *getattr(node, "decorator_list", ())))
        inner = getattr(node, "body", None) or [case.pattern for case in getattr(node, "cases", ())]
        if not inner:
            return set(range(first, node.end_lineno + 1))
        below = min(part.lineno for part in (inner[0], *getattr(inner[0], "decorator_list", ())))
        # A branch whose body is on its own line has run only once that body has.
        return set(range(first, below if isinstance(node, ast.If) else max(below, first + 1)))

    def does_nothing(node: ast.stmt) -> bool:
        is_text = isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)
        return is_text or (isinstance(node, ast.ImportFrom) and node.module == "__future__")

    def visit(node: Any, in_class: bool, in_function: bool) -> None:
        """A class's namespace may be a mapping of its own, which would be asked for the marker."""
        is_function = isinstance(node, functions)
        in_class = isinstance(node, ast.ClassDef) or (in_class and not is_function)
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr) and not watched.isdisjoint(all_lines(child)):
                visit(child, in_class, in_function or is_function)
        for field in () if in_class else ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if not block or not isinstance(block, list):
                continue
            start = next((position for position, each in enumerate(block) if not does_nothing(each)), len(block))
            # The first lines of a function, a handler or a case count as run once it is entered.
            entered = is_function or not isinstance(node, (ast.stmt, ast.Module))
            statements = block[:start] + (mark(own_lines(node), block[min(start, len(block) - 1)]) if entered else [])
            for each in block[start:]:
                if not isinstance(each, functions) and not does_nothing(each):
                    later = set() if in_function or is_function else lambda_lines(each)
                    statements += mark(own_lines(each) - later, each)
                statements.append(each)
            block[:] = statements

    def all_lines(node: Any) -> range:
        if not hasattr(node, "lineno"):
            return range(node.pattern.lineno, node.body[-1].end_lineno + 1) if hasattr(node, "pattern") else range(0)
        return range(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))), node.end_lineno + 1)

    def lambda_lines(node: ast.stmt) -> set[int]:
        """Loading a table of lambdas runs none of them, so each gets a mark of its own."""
        lines: set[int] = set()
        for each in () if hasattr(node, "body") else list(ast.walk(node)):
            if isinstance(each, ast.Lambda):
                own = set(all_lines(each.body))
                for marker in mark(own, each.body):
                    pair = ast.Tuple([marker.value, each.body], ast.Load())
                    last = ast.parse("_[1]", mode="eval").body
                    last.value = pair  # type: ignore[attr-defined]
                    for part in (pair, last, last.slice, getattr(last.slice, "value", None)):  # type: ignore[attr-defined]
                        if isinstance(part, ast.expr):
                            ast.copy_location(part, each.body)
                    each.body = last
                lines |= own
        return lines

    visit(tree, False, False)
    return ",".join(recorded)


def in_copy(path: object) -> str | None:
    if not isinstance(path, (str, os.PathLike)):
        return None
    text = os.fsdecode(path)
    if "-packages/" in text or (text.startswith("/") and not text.startswith(plan.ROOT)):
        return None
    try:
        return plan.relative(text)
    except OSError:
        return None  # The test has removed its working folder.


def note_opened(path: object) -> None:
    if name := in_copy(path):
        usage.note_file(name)
        if name in _WATCHED:
            REACH[f"read\t{name}"]


def note_loaded(path: object) -> None:
    if _WATCHED and (name := in_copy(path)) in _WATCHED:
        plan.append("reach", f"loaded\t{name}")


def watch_anew() -> None:
    _WATCHED.clear()
    _WATCHED.update(plan.PLAN["watch"])


def install() -> None:
    setattr(builtins, _MARKER, REACH)
    watch_anew()
