"""A test suite that never lets the task path meet a real model, nor one that is down."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from couldfail.checks.lint_rules import MODEL_ALWAYS_STUBBED
from couldfail.core.readings import Found
from couldfail.core.report import Finding
from couldfail.core.text import plural, some_of
from couldfail.lint.code import File, calls_in
from couldfail.lint.doubles import Setup, answers_like_model, replaces, setup_of
from couldfail.lint.graph import Function, Graph
from couldfail.lint.languages import DIALECTS
from couldfail.lint.parsing import parsed
from couldfail.lint.suspects import MODEL_NOTICE, Scan
from couldfail.syntax.functions import functions
from couldfail.syntax.source import Source
from couldfail.syntax.testcases.definitions import tests_in
from couldfail.syntax.testcases.tree import Node, names_in

_EXPECTS_FAILURE = re.compile(
    r"[rR]aises|\.rejects|toThrow|is_err\(|unwrap_err|should_panic|err == nil|\.Error(Is|Contains)?\(t,"
    r"|(?i:(assert|expect|!=).*(fail|error|unavailable))|assert.*(!=|\bnot\b)|assert_ne|NotEqual|\.not\.|notEqual"
)
_STARTS_A_PROGRAM = re.compile(r"subprocess|spawn|exec\.Command|Command::|execFile|execa")
_END_TO_END = re.compile(r"(?i)(^|[^a-z])(live|e2e|smoke|real)([^a-z]|$)|API_KEY|BASE_URL|outage")


class _Test(NamedTuple):
    path: str
    line: int
    entered: list[str]
    """The functions of the task path that it calls."""
    stubbed: bool


class Suite:
    """Tests are read last, and only until one is found that meets the model."""

    def __init__(self) -> None:
        self._files: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._fixtures: dict[str, list[tuple[str, Setup]]] = defaultdict(list)
        """Shared ones by name, with their folder. Those that always apply have no name."""
        self._stand_ins: set[str] = set()
        """Types on the test side with a method that answers like a model."""

    def add(self, source: Source, shared: bool, inline: frozenset[int]) -> None:
        """`shared`: the runner loads it for every test beside it. `inline`: its lines of tests, if only some are."""
        for each in functions(source):
            if "." in each.qualified and answers_like_model(each.name) and (not inline or each.start in inline):
                self._stand_ins.add(each.qualified.split(".")[-2])
        dialect = DIALECTS[source.language]
        if not shared:
            self._files[source.language].append((source.path, source.text))
        elif dialect.global_setup:
            self._fixtures[""].append(("", _top_level(File(source, dialect))))
        else:
            for unit in File(source, dialect).units[1:]:
                name = "" if any("autouse" in mark.text for mark in unit.marks) else unit.name
                self._fixtures[name].append((posixpath.dirname(source.path), setup_of([unit.node])))

    def findings(self, graph: Graph) -> Iterator[Finding]:
        task_path = {each.name for each in graph.calling_model}
        task_path |= {posixpath.basename(each.path).partition(".")[0] for each in graph.calling_model}
        for language in sorted({each.language for each in graph.calling_model}):
            stubbed = []
            for test in self._tests(language, graph, task_path):
                if not test.stubbed:
                    break
                stubbed.append(test)
            else:
                yield from [_finding(stubbed)] if stubbed else ()

    def _tests(self, language: str, graph: Graph, task_path: set[str]) -> Iterator[_Test]:
        for path, text in self._files[language]:
            source = parsed(path, text)
            if isinstance(source, Found):
                yield from self._tests_of(File(source.value, DIALECTS[language]), graph, task_path)

    def _tests_of(self, file: File, graph: Graph, task_path: set[str]) -> Iterator[_Test]:
        """Those that reach a model."""
        top = _top_level(file)
        caller = Function(file.path, file.language, "", "", calls_need_import=file.dialect.calls_need_import)
        at_line = {unit.node.line: unit for unit in reversed(file.units[1:])}
        methods: dict[str, list[Node]] = defaultdict(list)
        for unit in file.units:
            methods[unit.owner].append(unit.node)
        for test in tests_in(file.source):
            lines = [
                range(test.start, test.end + 1),
                *(range(each.code.line, each.code.end + 1) for each in test.support if each.code.kind == "function"),
            ]
            units = filter(None, (next((at_line[line] for line in each if line in at_line), None) for each in lines))
            calls = {call for unit in units for call in map(Scan(unit, caller).call, calls_in(unit.node))}
            callees = (each for call in calls for each in graph.callees(caller, call))
            entered = sorted({each.name for each in callees if each in graph.calling_model})
            text = test.code.place.text()
            if not entered and not (_STARTS_A_PROGRAM.search(text) and _END_TO_END.search(f"{file.path} {text}")):
                continue
            nodes = [test.code, *test.marks, *(member.code for member in test.support)]
            own = setup_of(nodes + [each for name in names_in(test.code) for each in methods.get(name, ())[:20]])
            shared = (each for name in ("", *own.names) for each in self._fixtures.get(name, ()))
            setups = [own, top, *(setup for folder, setup in shared if file.path.startswith(folder))]
            drills = any(each.fails for each in setups) and _EXPECTS_FAILURE.search(text)
            stubbed = any(each.stubs(task_path, self._stand_ins) for each in setups) and not drills
            yield _Test(file.path, test.start, entered, stubbed)


def _top_level(file: File) -> Setup:
    return setup_of([each for each in file.units[0].node.kids if replaces(each)])


def _finding(tests: list[_Test]) -> Finding:
    entered = some_of(list(dict.fromkeys(f"`{name}`" for test in tests for name in test.entered)))
    count = plural(len(tests), "test")
    message = f"the model is stubbed in every test that reaches {entered} ({count}), and none tries an outage"
    return structs.replace(MODEL_ALWAYS_STUBBED.at(tests[0].path, tests[0].line, message), rank=MODEL_NOTICE)
