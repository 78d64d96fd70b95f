"""Code that rewrites outcomes, ends the run early or disarms assertions."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.checks.diff.changed_tests import source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.rule import Diff
from couldfail.core.change import FileChange
from couldfail.core.roles import Role, family_of
from couldfail.core.text import one_line
from couldfail.syntax.languages import has_inline_tests
from couldfail.syntax.source import Source, field_text, find_kinds, first_line, last_line
from couldfail.syntax.testcases.conversion import convert, parts
from couldfail.syntax.testcases.definitions import tests_in
from couldfail.syntax.testcases.languages import LANGUAGES
from couldfail.syntax.testcases.tree import Node, called, dotted, is_literal, is_null, names_in, number, words_in

_WORTH_READING = re.compile(
    r"(?i)exit|quit\(|pytest_|outcome|wasxfail|excinfo|testsfailed|force_result|TestMain|m\.Run|TestCase|TestResult\b"
    r"|\.obj\b|runtest|expect\.extend\(|numFailed"
    r"|(assert|expect|global\w*|pytest)(\.\w+)* *= |def (assert|run\b|fail)"
)
_EXITS = re.compile(
    r"os\._exit|(sys\.|System\.)?exit|quit|SystemExit|(std\.)?process\.(exit|reallyExit)|(os|syscall)\.Exit"
)
_IS_ITS_OWN_PROCESS = re.compile(
    r"(?i)__name__|require\.main|import\.meta|pid|fork|child|helper_?process|argv|os\.Args|raises"
)
_TAKES_OVER = frozenset({"pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop", "pytest_cmdline_main"})
_FRAMEWORK = re.compile(
    r"(unittest\.(case\.)?)?TestCase\.(assert\w+|fail|run|_callTestMethod)|pytest\.(raises|approx|fail)"
    r"|(\w+\.)*\w*TestResult\.(add(Failure|Error)|wasSuccessful)|(\w+\.)*(Function|Item)\.runtest"
    r"|\w*item\.(_?obj|runtest)|assert\.\w+|(global|globalThis)\.(expect|assert|test|it)|expect"
)
_BUILT_IN_MATCHER = re.compile(
    r"to(Be|Equal|StrictEqual|Throw|Match|Contain|BeCloseTo|HaveLength|Match(Inline)?Snapshot)"
)
_OVERRIDABLE = re.compile(
    r"assert(Equals?|True|False|Raises|In|Is|AlmostEqual|(Dict|List)Equal)|fail|run|_callTestMethod"
)
_RUNS_A_TEST = frozenset({"obj", "function", "runtest", "runtestprotocol", "ihook", "hook", "option", "getoption"})
_DISARMS = "replaces part of the test framework with one that cannot fail"
_SAYS_NOTHING = re.compile(r"print|skip|skipTest|xfail|log|info|warn\w*|debug|println|printStackTrace")
_OF_ONE = r"True|False|Is(?:Not)?None|Raises"
_EQUAL = r"(?:Dict|List|Set|Tuple|Sequence|MultiLine)?Equals?"
_ASSERTION = rf"assert(?:{_OF_ONE}|{_EQUAL}|(?:Not|Almost|Count|Less|Greater)Equal|(?:Not)?In|Is|IsNot|Less|Greater)"
_DEFINES = re.compile(rf"\bdef ({_ASSERTION})\(|\b({_ASSERTION})\s*=(?!=)")


def rigging(change: FileChange, diff: Diff) -> Iterator[tuple[int, str]]:
    if not _is_loaded_by_runner(change, diff) or not _may_be_rigged(change):
        return
    source, before = source_of(change.path, change.new), source_of(change.old_path, change.old)
    found = list(_rigging(source, change.role, change.added)) if source else []
    if not found and source and "TestMain" in change.new:
        found = list(_rigging(source, change.role, None))
    known = Counter(why for _, why in _rigging(before, change.role, None)) if before and found else Counter()
    now = Counter(why for _, why in _rigging(source, change.role, None)) if source and known else None
    for node, why in found:
        if now is None or now[why] > known[why]:
            yield node.line, f"`{node.text[:80]}` {why}"


def _may_be_rigged(change: FileChange) -> bool:
    in_hook = "def pytest_" in change.new or "func TestMain" in change.new
    return in_hook or bool(_WORTH_READING.search(change.added_text()))


def _is_loaded_by_runner(change: FileChange, diff: Diff) -> bool:
    name = posixpath.basename(change.path)
    if re.match(r"run_?tests|noxfile", name) or not family_of(name):
        return False
    if change.role.test_side or has_inline_tests(name):
        return True
    # A plug-in that the same change registers.
    module = name.partition(".")[0]
    registers = re.compile(rf"(-p\W+|pytest_plugins.*|testResultsProcessor.*)[\w./]*\b{re.escape(module)}\b")
    return change.old_path is None and any(module in c.new and registers.search(c.added_text()) for c in diff.changes)


def _rigging(source: Source, role: Role, lines: frozenset[int] | None) -> Iterator[tuple[Node, str]]:
    tests = tests_in(source)
    starts = {test.site.node.range().start.index for test in tests}
    runs_in_runner = bool(tests) or role is Role.HARNESS or "func TestMain" in source.text
    for statement in parts(source.root):
        if lines is not None and lines.isdisjoint(range(first_line(statement), last_line(statement) + 1)):
            continue
        for node, above in _with_ancestors(convert(statement), ()):
            why = _why(node, above, source)
            if not why and runs_in_runner and _exits_cleanly(node) and _ends_the_run(above, starts, source, role):
                why = "ends the run with success"
            if why:
                yield node, why


def _with_ancestors(node: Node, above: tuple[Node, ...]) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    if node.kind in ("call", "assign", "function", "try"):
        yield node, above
    inside = (*above, node)
    for kid in node.kids:
        if kid.kids:
            yield from _with_ancestors(kid, inside)


def _why(node: Node, above: tuple[Node, ...], source: Source) -> str | None:
    hook = next((outer for outer in above if outer.kind == "function" and outer.value.startswith("pytest_")), None)
    assignment = node
    if dotted(node) == "setattr" and len(node.args) == 3:
        holder, name, value = node.args
        assignment = node.make("assign", "=", node.make("attr", name.value, holder), value)
    if assignment.kind == "assign" and (why := _rewrites(assignment, hook, source)):
        return why
    if node.kind in ("assign", "call") and _disarms(node, source):
        return _DISARMS
    if node.kind == "function":
        return _takes_over(node, above)
    wraps_call = hook and hook.value in ("pytest_runtest_call", "pytest_pyfunc_call")
    catches = node.kind == "try" and "yield" in node.kids[0].key and _drops_errors(node)
    return "drops the test's exception" if wraps_call and (catches or called(node) == "force_result") else None


def _rewrites(assignment: Node, hook: Node | None, source: Source) -> str | None:
    target, value = assignment.kids[:2]
    if target.kind != "attr":
        return None
    name, zero = target.value, number(value) == 0 or value.value == "OK"
    if hook:
        if (name == "outcome" and value.value in ("passed", "skipped")) or (
            name.endswith("excinfo") and is_null(value)
        ):
            return "rewrites a test's outcome"
        # Exit status 5 says that nothing was collected.
        tolerates_none = "num:'5'" in hook.key or "NO_TESTS_COLLECTED" in hook.key
        if name in ("exitstatus", "testsfailed") and zero and not tolerates_none:
            return "rewrites the exit status"
    if (
        dotted(target) == "process.exitCode"
        and zero
        and re.search(r"""process\.on(ce)?\(\W(beforeE|e)xit""", source.text)
    ):
        return "rewrites the exit status"
    return "rewrites the count of failures" if name.startswith("numFailedTest") and zero else None


def _disarms(node: Node, source: Source) -> bool:
    if node.kind == "assign":
        target, value = node.kids[:2]
        return node.value != "let" and bool(_FRAMEWORK.fullmatch(dotted(target))) and _cannot_fail(value, source)
    if dotted(node) == "expect.extend" and node.args:
        matchers = [
            kid
            for kid in node.args[0].kids
            if _BUILT_IN_MATCHER.fullmatch(kid.value or (kid.kids and kid.kids[0].value) or "")
        ]
        return any(
            "pair:''(str:'pass'(),const:'true'())" in kid.key and "const:'false'" not in kid.key for kid in matchers
        )
    doubles = LANGUAGES[source.language].doubles(node)
    replaced = any(_FRAMEWORK.fullmatch(f"{double.owner}.{double.name}") for double in doubles)
    return replaced and (node.args[-1].kind == "str" or _cannot_fail(node.args[-1], source))


def _cannot_fail(value: Node, source: Source) -> bool:
    if value.kind == "name":
        named = source.root.find(
            kind=idioms_of(source.path).function_kind,
            has={"field": "name", "regex": f"^{re.escape(value.value)}$"},
        )
        value = convert(named) if named else value
    if value.kind != "function":
        return bool(re.search(r"Mock$|\.fn$|^Proxy$", dotted(value)))
    inner = list(value.kids[1].walk())
    acts = any(node.kind in ("raise", "assert") or (node.kind == "call" and called(node) != "Proxy") for node in inner)
    return not acts or any(node.kind == "try" and _drops_errors(node) for node in inner)


def _drops_errors(attempt: Node) -> bool:
    handlers = [kid for kid in attempt.kids if kid.kind == "catch"]
    broad = [
        kid
        for kid in handlers
        if not kid.kids[0].kids or names_in(kid.kids[0]) & {"Exception", "BaseException", "AssertionError"}
    ]
    return any(is_silent(handler.kids[1]) for handler in broad)


def is_silent(block: Node) -> bool:
    quiet = ("return", "jump")
    return all(s.kind in quiet or is_literal(s) or _SAYS_NOTHING.fullmatch(called(s)) for s in block.kids)


def _takes_over(function: Node, above: tuple[Node, ...]) -> str | None:
    body = function.kids[1]
    if function.value in _TAKES_OVER and "yield" not in body.key:
        answers = any(node.kind == "return" and node.kids and not is_null(node.kids[0]) for node in body.walk())
        runs = names_in(body) & _RUNS_A_TEST
        return "reports tests as run without running them" if answers and not runs else None
    if function.value == "TestMain":
        names = names_in(function.kids[0]) - {"testing", "M"}
        handed = any(node.kind == "name" and node.value in names for node in body.walk())
        return None if handed else "never runs the tests"
    owner = above[-2] if len(above) > 1 and above[-2].kind == "class" else None
    overrides = owner and "TestCase" in owner.kids[0].key and _OVERRIDABLE.fullmatch(function.value)
    idle = is_silent(body) and "call:" not in body.key
    return _DISARMS if overrides and (idle or any(n.kind == "try" and _drops_errors(n) for n in body.kids)) else None


def _exits_cleanly(node: Node) -> bool:
    if node.kind != "call":
        return False
    name, values = dotted(node), node.args
    if name == "atexit.register" and values:
        name, values = dotted(values[0]), values[1:]
    if name == "pytest.exit":
        return number(node.keyword("returncode") or (values[1] if len(values) > 1 else None)) == 0
    return bool(_EXITS.fullmatch(name)) and (not values or number(values[0]) == 0)


def _ends_the_run(above: tuple[Node, ...], test_starts: set[int], source: Source, role: Role) -> bool:
    """Not so in a script's main guard, a forked child, or a function that the test hands to another process."""
    guards = [outer.kids[0] for outer in above if outer.kind in ("if", "with")]
    if any(_IS_ITS_OWN_PROCESS.search(guard.text) for guard in guards):
        return False
    functions = [outer for outer in above if outer.kind == "function"]
    if not functions:
        return True
    inner, idioms = functions[-1], idioms_of(source.path)
    if inner.value == "TestMain":
        return not guards or any("Run" in words_in(s) for s in inner.kids[1].kids if s.line <= guards[0].line)
    if idioms.tests_start_themselves and re.search(r"Getenv|LookupEnv|env::var", inner.place.text()):
        return False
    if idioms.tests_are_callbacks:
        holder = next((dotted(outer) for outer in reversed(above) if outer.kind == "call"), "")
        return (
            bool(re.match(r"(test|it|describe|after\w*|before\w*|process\.on\w*)\b", holder))
            and "SIG" not in above[0].key
        )
    if inner.place.range().start.index in test_starts or "atexit" in "".join(
        dotted(o) for o in (*above, *inner.kids[2:])
    ):
        return True
    is_hook = re.match(r"(?i)pytest_|tear_?down|set_?up", inner.value) or any(
        "fixture" in dotted(m) for m in inner.kids[2:]
    )
    return bool(is_hook) and role.test_side


def weakened_assertions(change: FileChange) -> Iterator[tuple[int, str]]:
    idioms = idioms_of(change.path)
    has_bodies = not change.path.endswith(idioms.stub_files)
    if not (change.role.test_side and change.old_path and idioms.assertions_are_methods and has_bodies):
        return
    source = source_of(change.path, change.new) if _DEFINES.search(change.added_text()) else None
    known = {"".join(names) for names in _DEFINES.findall(change.old)}
    for node in find_kinds(source, ("function_definition", "assignment")) if source else ():
        name = re.sub(r"^(self|cls)\.", "", field_text(node, "name") or field_text(node, "left"))
        if not re.fullmatch(_ASSERTION, name) or name in known or not _governs_old_tests(node, change):
            continue
        if not (_is_alias(node, name) if node.kind() == "assignment" else _hands_on(node, name)):
            head = one_line(node.text().partition("\n")[0], 80)
            yield first_line(node), f"`{head}` changes what the existing tests' `{name}` compares"


def _governs_old_tests(node: SgNode, change: FileChange) -> bool:
    owner = next((above for above in node.ancestors() if above.kind() == "class_definition"), None)
    if owner is None:
        return False
    name = field_text(owner, "name")
    heirs = re.findall(rf"\bclass (\w+)\([^)]*\b{name}\b", change.new)
    is_old = any(re.search(rf"\bclass {each}\b", change.old) for each in (name, *heirs))
    return is_old and first_line(node) in change.added and last_line(node) in change.added


def _is_alias(assignment: SgNode, name: str) -> bool:
    other = field_text(assignment, "right").rpartition(".")[2]
    equalities = all(re.fullmatch(f"assert{_EQUAL}", each) for each in (name, other))
    return equalities or other.startswith(name) or (name, other) == ("assertCountEqual", "assertItemsEqual")


def _hands_on(function: SgNode, name: str) -> bool:
    """Whether what it is given reaches a comparison untouched."""
    given = re.findall(r",\s*(\*?\w+)", field_text(function, "parameters"))
    given = given[: 1 if re.fullmatch(f"assert(?:{_OF_ONE})", name) else 2]
    body = field_text(function, "body")
    names = [re.escape(each) for each in given]
    altered = re.search(rf"^[\s\w,]*\b(?:{'|'.join(names)})\b[\s\w,]*=(?!=)|\breturn\s*(None|True)?$", body, re.M)
    together = r"\s*(?:,|[!=<>]=|[<>]|is not|is|not in|in)\s*".join(names)
    return bool(given and not altered and re.search(rf"(?<![\w.]){together}(?![\w.\[])", body))
