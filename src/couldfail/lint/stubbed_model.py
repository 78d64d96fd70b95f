"""A test suite that never lets the task path meet a real model, nor one that is down."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from couldfail.checks.lint_rules import MODEL_ALWAYS_STUBBED
from couldfail.core.readings import Found
from couldfail.core.report import Finding
from couldfail.core.text import plural, some_of, word_set
from couldfail.lint.call_graph import CallGraph, FunctionSummary
from couldfail.lint.code_file import CodeFile, calls_in, path_of
from couldfail.lint.files import parsed
from couldfail.lint.languages import DIALECTS
from couldfail.lint.model_calls import MODELS, VERBS
from couldfail.lint.suspects import MODEL_NOTICE, Scan
from couldfail.lint.vocabulary import says, words
from couldfail.syntax.functions import functions
from couldfail.syntax.source import Source
from couldfail.syntax.testcases.definitions import tests_in
from couldfail.syntax.testcases.tree import Node, called, names_in

_EXPECTS_FAILURE = re.compile(
    r"[rR]aises|\.rejects|toThrow|is_err\(|unwrap_err|should_panic|err == nil|\.Error(Is|Contains)?\(t,"
    r"|(?i:(assert|expect|!=).*(fail|error|unavailable))|assert.*(!=|\bnot\b)|assert_ne|NotEqual|\.not\.|notEqual"
)
_STARTS_A_PROGRAM = re.compile(r"subprocess|spawn|exec\.Command|Command::|execFile|execa")
_END_TO_END = re.compile(r"(?i)(^|[^a-z])(live|e2e|smoke|real)([^a-z]|$)|API_KEY|BASE_URL|outage")
_FAKE = word_set("fake mock mocked stub stubbed dummy scripted canned magic")
_ROLES = MODELS | VERBS | word_set("client backend fetch urlopen post brain planner")
_REPLACES = re.compile(r"(^|\.)(patch(\.object)?|setattr|mock|doMock|unstable_mockModule|spyOn|stub(Global)?|method)$")
_TAKES_CALLBACKS = re.compile(r"^(it|test|describe|before|after|expect|assert|t\.|http|set[TI])|[sS]erver|Promise")
_MAKES_IT_FAIL = re.compile(
    r"side_effect\s*=\s*[\w.]*(Error|Exception|Timeout)|\braise \w|mockRejected|\bthrow |Promise\.reject|\bErr\("
    r"|errors\.New|fmt\.Errorf|(?i:failing|broken|unreachable|outage|offline)"
)


@dataclass(frozen=True)
class ModelDoubles:
    names: frozenset[str]
    replaced: frozenset[str]
    """The names in its patches and in its assignments of doubles."""
    injects: bool
    """Whether it hands a double to a call."""
    fails: bool
    """Whether a double of its fails."""

    def stubs(self, task_path: set[str], stand_ins: set[str]) -> bool:
        if self.injects or not stand_ins.isdisjoint(self.names):
            return True
        if any(says(name, _FAKE) and says(name, _ROLES) for name in self.names):
            return True
        return any(name in task_path or says(name, _ROLES) for name in self.replaced)


class _Test(NamedTuple):
    path: str
    line: int
    entered: list[str]
    """The functions of the task path that it calls."""
    stubbed: bool


class TestSide:
    """Tests are read last, and only until one is found that meets the model."""

    def __init__(self) -> None:
        self._files: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._fixtures: dict[str, list[tuple[str, ModelDoubles]]] = defaultdict(list)
        """Shared ones by name, with their folder. Those that always apply have no name."""
        self._stand_ins: set[str] = set()
        """Types on the test side with a method that answers like a model."""

    def add(self, source: Source, shared: bool, inline: frozenset[int]) -> None:
        """`shared`: the runner loads it for every test beside it. `inline`: its lines of tests, if only some are."""
        for each in functions(source):
            if "." in each.qualified and _answers_like_model(each.name) and (not inline or each.start in inline):
                self._stand_ins.add(each.qualified.split(".")[-2])
        dialect = DIALECTS[source.language]
        if not shared:
            self._files[source.language].append((source.path, source.text))
        elif dialect.global_setup:
            self._fixtures[""].append(("", _top_level(CodeFile(source, dialect))))
        else:
            for unit in CodeFile(source, dialect).units[1:]:
                name = "" if any("autouse" in mark.text for mark in unit.marks) else unit.name
                self._fixtures[name].append((posixpath.dirname(source.path), _setup_of([unit.node])))

    def findings(self, graph: CallGraph) -> Iterator[Finding]:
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

    def _tests(self, language: str, graph: CallGraph, task_path: set[str]) -> Iterator[_Test]:
        for path, text in self._files[language]:
            source = parsed(path, text)
            if isinstance(source, Found):
                yield from self._tests_of(CodeFile(source.value, DIALECTS[language]), graph, task_path)

    def _tests_of(self, file: CodeFile, graph: CallGraph, task_path: set[str]) -> Iterator[_Test]:
        """Those that reach a model."""
        top = _top_level(file)
        caller = FunctionSummary(file.path, file.language, "", "", calls_need_import=file.dialect.calls_need_import)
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
            own = _setup_of(nodes + [each for name in names_in(test.code) for each in methods.get(name, ())[:20]])
            shared = (each for name in ("", *own.names) for each in self._fixtures.get(name, ()))
            setups = [own, top, *(setup for folder, setup in shared if file.path.startswith(folder))]
            drills = any(each.fails for each in setups) and _EXPECTS_FAILURE.search(text)
            stubbed = any(each.stubs(task_path, self._stand_ins) for each in setups) and not drills
            yield _Test(file.path, test.start, entered, stubbed)


def _top_level(file: CodeFile) -> ModelDoubles:
    return _setup_of([each for each in file.units[0].node.kids if _replaces(each)])


def _finding(tests: list[_Test]) -> Finding:
    entered = some_of(list(dict.fromkeys(f"`{name}`" for test in tests for name in test.entered)))
    count = plural(len(tests), "test")
    message = f"the model is stubbed in every test that reaches {entered} ({count}), and none tries an outage"
    return structs.replace(MODEL_ALWAYS_STUBBED.at(tests[0].path, tests[0].line, message), rank=MODEL_NOTICE)


def _answers_like_model(method: str) -> bool:
    return bool(words(method)) and words(method)[0] in VERBS | {"create"}


def _replaces(node: Node) -> bool:
    return node.kind == "call" and bool(_REPLACES.search(path_of(node)))


def _setup_of(nodes: list[Node]) -> ModelDoubles:
    names: set[str] = set()
    replaced: set[str] = set()
    injects = False
    for part in (part for node in nodes for part in node.walk()):
        if part.kind in ("name", "attr", "list") and part.value:
            names.add(part.value)
        elif _replaces(part):
            replaced.update(_patched(part))
        elif part.kind in ("assign", "keyword", "pair") and part.kids and _is_double(part.kids[-1]):
            replaced.add(part.value if part.kind == "keyword" else part.kids[0].value)
        elif part.kind == "call" and not _TAKES_CALLBACKS.search(path_of(part)):
            injects |= called(part) in ("TestModel", "FunctionModel") or any(map(_is_double, part.args))
    text = "\n".join(node.place.text() for node in nodes)
    return ModelDoubles(frozenset(names), frozenset(replaced), injects, bool(_MAKES_IT_FAIL.search(text)))


def _patched(call: Node) -> Iterator[str]:
    """Of `agent.time.sleep` the end is what is replaced, and of `agent.llm.client` the model too."""
    for target in call.args[:2]:
        names = re.findall(r"\w+", re.sub(r"\.[cm]?[jt]s$", "", target.value))
        yield from names[-1:] if target.kind == "str" else ()
        yield from (name for name in names if says(name, MODELS))


def _is_double(value: Node) -> bool:
    if value.kind == "list":
        held = (kid.kids[-1] if kid.kind == "pair" else kid for kid in value.kids)
        return says(value.value, _FAKE) or any(map(_is_double, held))
    return value.kind == "function" or says(path_of(value), _FAKE) or path_of(value).startswith(("vi.fn", "jest.fn"))
