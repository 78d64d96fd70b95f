"""Applies the rules to one file after another, and then to the calls between them."""

from collections.abc import Iterator

from msgspec import structs

from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role
from couldfail.lint import vocabulary
from couldfail.lint.call_graph import CallGraph, FunctionSummary
from couldfail.lint.code_file import CodeFile, Unit
from couldfail.lint.discarded_errors import scan_ignored
from couldfail.lint.false_success import scan_tools
from couldfail.lint.languages import DIALECTS
from couldfail.lint.stubbed_model import TestSide
from couldfail.lint.subprocesses import scan_processes
from couldfail.lint.success_words import scan_words
from couldfail.lint.suppressions import Suppression, suppressions_in
from couldfail.lint.suspects import BLOCKING, Scan, Suspect, decide
from couldfail.lint.swallowed_errors import scan_handlers
from couldfail.lint.terminal_status import scan_statuses
from couldfail.syntax.inline_tests import test_lines
from couldfail.syntax.source import Source

# The later ones ask where the earlier ones saw a failure get lost.
_SCANNERS = (scan_processes, scan_words, scan_handlers, scan_ignored, scan_statuses, scan_tools)


class Linter:
    def __init__(self) -> None:
        self._functions: list[FunctionSummary] = []
        self._suspects: list[Suspect] = []
        self._suite = TestSide()
        self._suppressions: dict[str, dict[int, list[Suppression]]] = {}
        self._faults: list[Finding] = []

    def add(self, source: Source, role: Role) -> None:
        self._suppressions[source.path], faults = suppressions_in(source)
        self._faults += faults
        has_tests = source.syntax.inline_tests and "test" in source.text
        inline = test_lines(source.path, source.text) if has_tests and not role.test_side else frozenset()
        if role.test_side or inline:
            self._suite.add(source, role is Role.HARNESS, inline)
        if not role.test_side:
            self._scan(CodeFile(source, DIALECTS[source.language], inline))

    def _scan(self, file: CodeFile) -> None:
        functions = {unit: _summary(unit) for unit in file.units if unit.named is unit}
        scans = [Scan(unit, functions[unit.named]) for unit in file.units]
        for scan in scans:
            calls = list(map(scan.call, scan.unit.kinds["call"]))
            scan.function.calls.update(calls)
            scan.function.asks_model |= any(call.model for call in calls)
        for scan in scans:
            for scanner in _SCANNERS:
                scanner(scan)
            self._suspects += scan.suspects
        self._functions += functions.values()

    def findings(self) -> Iterator[Finding]:
        graph = CallGraph(self._functions)
        seen = set()
        for suspect in self._suspects:
            place = (suspect.rule.id, suspect.function.path, suspect.line)
            if place not in seen and (finding := decide(suspect, graph)):
                seen.add(place)
                yield self._suppressed(finding, suspect.lines)
        yield from (self._suppressed(finding, (1,)) for finding in self._suite.findings(graph))
        yield from (structs.replace(fault, rank=BLOCKING) for fault in self._faults)

    def _suppressed(self, finding: Finding, lines: tuple[int, ...]) -> Finding:
        covered = self._suppressions[finding.path or ""]
        for each in (each for line in (finding.line or 0, *lines) for each in covered.get(line, ())):
            if not each.rules or finding.rule in each.rules:
                return structs.replace(finding, level=Level.NOTICE, waived=each.reason, waived_inline=True, next=None)
        return finding


def _summary(unit: Unit) -> FunctionSummary:
    file = unit.file
    function = FunctionSummary(file.path, file.language, unit.name, unit.owner, loops=bool(unit.kinds["loop"]))
    function.refuses = any(each.kids and vocabulary.refuses(each.kids[0]) for each in unit.kinds["return"])
    function.fallible, function.calls_need_import = file.dialect.is_fallible(unit), file.dialect.calls_need_import
    return function
