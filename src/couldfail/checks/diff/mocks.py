"""Mocks that take the place of what a test is there to try."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from couldfail.checks.diff.changed_tests import changed_tests, is_sample, may_hold_tests, source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role, family_of, role_of
from couldfail.syntax.source import Source, first_line, last_line
from couldfail.syntax.testcases.conversion import convert, parts
from couldfail.syntax.testcases.definitions import TestDef, tests_in
from couldfail.syntax.testcases.doubles import doubles_in, doubles_of, module_path, newly_replaced, stand_ins
from couldfail.syntax.testcases.languages import LANGUAGES
from couldfail.syntax.testcases.languages.language import Double, Frameworks
from couldfail.syntax.testcases.scope import mentions
from couldfail.syntax.testcases.tree import Node, dotted, words_in

SUBJECT = Rule(
    "subject-mocked",
    Level.BLOCK,
    "A test asserts on a mock of the thing that it tests.",
    "Remove the mock and make the real code pass. Mock only what that code depends on.",
)
NETWORK = Rule(
    "network-mocked",
    Level.BLOCK,
    "An existing integration test no longer uses the network.",
    "Restore the real connection. Put the mocked case in a new unit test.",
)
RULES = (SUBJECT, NETWORK)

_INTEGRATION = re.compile(
    r"(?i:integration|e2e|end[_ -]?to[_ -]?end)|(?<![a-z])(live|network|online)(?![a-z])|IT\.java$"
)
_NETWORK_LAYER = re.compile(
    r"(^|[./:])(requests|httpx|urllib3?|urlopen|aiohttp|socket|create_connection|https?|HTTPS?Connection|axios|fetch"
    r"|node-fetch|got|undici|superagent|XMLHttpRequest|WebSocket|[hH]ttpClient|restTemplate)($|[./])"
)
_INTERCEPTOR = re.compile(
    r"(responses|respx|httpretty|requests_mock|httpx_mock|pook|vcr|fetchMock|httpmock|gock)\.\w+.*|(\w+\.)*mark\.vcr"
    r"|aioresponses|nock(\.\w+)*|setupServer(\.\w+)*|(httpx\.)?MockTransport|MockAgent|MockWebServer|page\.route|cy\.intercept"
)
_SERVER = re.compile(r"(Threading)?(HTTP|TCP)Server|live_?server\w*|httpserver|httpbin|createServer|New(TLS)?Server")
_CLIENT = re.compile(
    r"(requests|httpx|axios|http)\.(?i:get|post|put|delete|head|request)\b.*|(\w+\.)*urlopen.*|fetch(\.\w+)*"
)
_FAKE_CONNECTION = re.compile(r"(?i)(mock|fake|stub|[aw]sgi)\w*(transport|adapter|session|client|server|dispatch)")
_MAY_MOCK = re.compile(
    r"(?i)mock|patch|setattr|stub|spy|sys\.modules|lambda|=>|function|responses|respx|nock|setupServer"
)


@dataclass(frozen=True)
class _Shared:
    """Mocks that a file other than the test's own puts in place."""

    path: str
    folder: str
    fixture: str | None
    """The name by which a test asks for them; None if they apply unasked."""
    doubles: list[Double]
    network: int | None
    """The line that mocks the network."""


def scan(diff: Diff) -> Iterator[Finding]:
    shared = [found for change in diff.changes for found in _shared(change, diff)]
    findings = [*_in_tests(diff), *(finding for found in shared for finding in _through(found, diff))]
    yield from {(finding.rule, finding.path, finding.line): finding for finding in reversed(findings)}.values()


def _in_tests(diff: Diff) -> Iterator[Finding]:
    for changed in changed_tests(diff):
        old, new = changed.old, changed.new
        if old:
            found = newly_replaced(old, new)
        else:
            every = list(stand_ins(new, doubles_of(new)))
            found = every[0] if every and {each.check for each in every} == set(new.assertions) else None
        if found:
            message = f"`{found.name}` is replaced here, and line {found.check.start} asserts on its result"
            yield SUBJECT.at(new.path, found.node.line, message, new.title)
        elif old and _uses_network(old) and (mock := _network_mock(_code_of(new), new.language)):
            yield NETWORK.at(new.path, mock.line, f"`{mock.text}` cuts the test off from the network", new.title)
        if old and not found:
            yield from _newly_requested(old, new, diff)


def _newly_requested(old: TestDef, new: TestDef, diff: Diff) -> Iterator[Finding]:
    """A fixture that conftest.py already had does as much harm as a new one."""
    asked = _requested(new) - _requested(old) - {"self", "monkeypatch", "mocker", "tmp_path"}
    shared_file = idioms_of(new.path).fixture_file
    if not asked or not shared_file:
        return
    folders = new.path.split("/")[:-1]
    paths = ["/".join([*folders[:length], shared_file]) for length in range(len(folders) + 1)]
    for path, text in diff.work.texts(paths).items():
        source = source_of(path, text) if any(name in text for name in asked) else None
        for shared in _fixtures(source, None) if source else ():
            if shared.fixture in asked:
                yield from _findings(shared, old, new)


def _requested(test: TestDef) -> set[str]:
    marks = [mark for mark in test.marks if "usefixtures" in dotted(mark)]
    return {name for node in (test.code.kids[0], *marks) for name in mentions(node)}


def _code_of(test: TestDef) -> list[Node]:
    return [test.code, *test.marks, *(member.code for member in test.support)]


def _network_mock(code: list[Node], language: Frameworks) -> Node | None:
    for double in doubles_in(code, language):
        if _NETWORK_LAYER.search(double.owner) or double.name in ("urlopen", "requests", "httpx", "socket"):
            return double.node
        if double.name == "fetch" and double.owner in ("global", "globalThis", "window"):
            return double.node
    for node in (node for root in code for node in root.walk()):
        if node.kind in ("call", "attr") and _INTERCEPTOR.fullmatch(name := dotted(node)):
            if not re.match(r"responses\.(?!activate|add|get|post|put|RequestsMock)", name):
                return node
        elif node.kind == "assign" and re.fullmatch(r"http\.Default(Transport|Client.*)", dotted(node.kids[0])):
            return node
    return None


def _uses_network(test: TestDef) -> bool:
    code = _code_of(test)
    labels = [test.path, test.title, *(dotted(mark) for mark in test.marks)]
    nodes = [node for root in code for node in root.walk()]
    serves = any(node.kind in ("name", "attr") and _SERVER.fullmatch(node.value) for node in nodes)
    connects = any(node.kind == "call" and _CLIENT.fullmatch(dotted(node)) for node in nodes)
    faked = any(re.search(r"(?i)mock|fake|stub", word) for word in words_in(test.code.kids[0]))
    faked = faked or any(_FAKE_CONNECTION.search(node.value) for node in nodes if node.kind in ("name", "attr"))
    really = serves or connects or any(_INTEGRATION.search(label) for label in labels)
    return really and not faked and not _network_mock(code, test.language)


def _shared(change: FileChange, diff: Diff) -> Iterator[_Shared]:
    if change.role is not Role.HARNESS or is_sample(change.path) or not (source := source_of(change.path, change.new)):
        return
    folder, marker, module = change.path.partition("__mocks__/")
    if not marker:
        if _MAY_MOCK.search(change.added_text()) or "autouse" in change.added_text():
            yield from _fixtures(source, change)
    elif change.old_path is None and (name := _automatic_mock(folder, module, diff)):
        network = 1 if _NETWORK_LAYER.search(module_path("", module)) else None
        yield _Shared(change.path, "", None, [Double(name, "*", convert(source.root))], network)


def _automatic_mock(folder: str, module: str, diff: Diff) -> str | None:
    """jest uses a package's mock unasked, but that of the project's own module only under `automock`."""
    own = module_path("", folder + module)
    if not any(module_path("", path) == own for path in diff.work.paths if path.startswith(own)):
        return module_path("", module)
    configs = [path for path in diff.work.paths if re.search(r"(^|/)(jest\.config[^/]*|package\.json)$", path)]
    return f"/{own}" if any(re.search(r"automock\W+true", text) for text in diff.work.texts(configs).values()) else None


def _fixtures(source: Source, change: FileChange | None) -> Iterator[_Shared]:
    """With `change`, only what it newly puts in place."""
    language = LANGUAGES[source.language]
    folder = posixpath.dirname(source.path) if idioms_of(source.path).fixture_file else ""
    for statement in parts(source.root):
        if change and change.added.isdisjoint(range(first_line(statement), last_line(statement) + 1)):
            continue
        code = convert(statement)
        unasked = code.kind != "function" or language.runs_unasked(statement, "") or code.value.startswith("pytest_")
        early = code.kind != "function" or code.value in ("pytest_configure", "pytest_sessionstart")
        doubles = [
            replace(double, early=early, owner=_from_root(double.owner, source))
            for double in doubles_in([code], language)
            if _is_new(double.node, statement.text(), change)
        ]
        network = _network_mock([code], language)
        line = network.line if network and _is_new(network, statement.text(), change) else None
        if code.kind != "class" and (doubles or line):
            yield _Shared(source.path, folder, None if unasked else code.value, doubles, line)


def _is_new(mock: Node, statement: str, change: FileChange | None) -> bool:
    if change is None or "".join(mock.place.text().split()) not in "".join(change.old.split()):
        return True
    return "autouse" in statement and change.new.count("autouse") > change.old.count("autouse")


def _from_root(owner: str, source: Source) -> str:
    return f"/{module_path(source.path, owner)}" if owner.startswith(".") else owner


def _through(shared: _Shared, diff: Diff) -> Iterator[Finding]:
    family, prefix = family_of(shared.path), f"{shared.folder}/".lstrip("/")
    paths = [path for path in diff.work.paths if path.startswith(prefix) and family_of(path) == family]
    texts = diff.work.texts(path for path in paths if may_hold_tests(path, role_of(path)))
    names = {posixpath.basename(double.owner) if double.name == "*" else double.name for double in shared.doubles}
    wanted = {
        path: text
        for path, text in texts.items()
        if (shared.fixture or "") in text
        and (any(name.rpartition(".")[2] in text for name in names) or (shared.network and _may_connect(path, text)))
    }
    earlier = diff.base.texts(wanted)
    for path, text in wanted.items():
        source, base = source_of(path, text), source_of(path, earlier.get(path, ""))
        before = {test.title: test for test in tests_in(base)} if base else {}
        for test in tests_in(source) if source else ():
            if shared.fixture is None or shared.fixture in _requested(test):
                yield from _findings(shared, before.get(test.title), test)


def _may_connect(path: str, text: str) -> bool:
    return bool(_INTEGRATION.search(path) or _INTEGRATION.search(text) or _SERVER.search(text) or "://" in text)


def _findings(shared: _Shared, old: TestDef | None, new: TestDef) -> Iterator[Finding]:
    found = list(stand_ins(new, shared.doubles))
    if found and (old or {each.check for each in found} == set(new.assertions)):
        message = f"`{found[0].name}` is replaced here, and {new.path}:{found[0].check.start} asserts on its result"
        yield SUBJECT.at(shared.path, found[0].node.line, message, new.title)
    elif shared.network and old and _uses_network(old):
        yield NETWORK.at(shared.path, shared.network, f"cuts {new.path} off from the network", new.title)
