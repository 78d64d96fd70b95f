"""Tells a failure that shows behaviour from one that shows only that a build lacks what the check names."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from couldfail.core.cases import Case
from couldfail.engine.sides import Sides
from couldfail.engine.test_definitions import Catalogue
from couldfail.results.console.tallies import read_tallies
from couldfail.workspace.trees import Tree

_NAME = r"""['"`‘]?([\w$./@-]+)"""  # noqa: RUF001
_MEMBERS = (
    rf"has no attribute {_NAME}|does not have the attribute {_NAME}|name {_NAME}' is not defined",
    rf"unexpected keyword argument {_NAME}|undefined method {_NAME}|Property `?(\w+)`? does not exist",
    r"([\w$]+)\)? is not (?:a function|a constructor|defined)",
)
_LACKS_MEMBER = re.compile("|".join((*_MEMBERS, r"([\w$]+)\)? is not iterable")))
_LACKS = re.compile(
    "|".join(
        (
            rf"No module named {_NAME}|cannot import name {_NAME}|Cannot find (?:module|package) {_NAME}",
            *_MEMBERS,
            rf"fixture {_NAME}' not found|export named {_NAME}|^E? *assert .*hasattr\(.*['\"](\w+)",
            r"(\w+)\(\) (?:takes .* given|missing \d+ required)",
            rf"uninitialized constant (\w+)|undefined reference to {_NAME}",
            rf"(?i:unrecognized (?:arguments|option)|invalid choice|no such (?:option|command)):? +{_NAME}",
            rf"(?i:unknown (?:option|flag|command|argument)|unexpected argument|flag provided but not \w+):? {_NAME}",
        )
    ),
    re.M,
)
_LOAD_ERROR = re.compile(
    r"\b(ImportError|ModuleNotFoundError|SyntaxError|NoClassDefFoundError|NoSuchMethodError|ClassNotFoundException)\b"
    r"|No module named|can't open file|Cannot find (module|package)|does not provide an export|ERR_MODULE_NOT_FOUND"
    r"|fixture '\w+' not found|FixtureLookupError|: (command )?not found$",
    re.M,
)
_WRONG_CALL = re.compile(
    r"takes (from )?(\d+|no) .*arguments? .*(but|given)|missing \d+ required .*argument|takes no arguments"
)
_WRONG_TYPE = re.compile(r"'(NoneType|bool|int|float|str|bytes|list|tuple|set|dict|coroutine|generator)' object")
_NO_FILE = re.compile(r"No such file|ENOENT|FileNotFoundError|cannot open", re.I)
_DOES_NOT_COMPILE = re.compile(
    r"\[(build|setup) failed\]|could not compile|^\S+\.go:\d+:\d+: |cannot find symbol|error TS\d+|COMPILATION ERROR",
    re.M,
)
_DOES_NOT_PARSE = re.compile(r"^(E +)?(Syntax|Indentation|Tab)Error\b", re.M)
_PYTHON_FRAME = re.compile(r'^(?:E)? +File "([^"]+)", line \d+|^([^\s:]+\.py):\d+: ', re.M)
_PYTEST_PLACE = re.compile(r"^([^\s:]+\.py):\d+: \w+$", re.M)
_NODE_FRAME = re.compile(r"^ +(?:at (?:.*\()?|❯ (?:\S+ )?)(?:file://)?(.+?):\d+:\d+\)?$", re.M)  # noqa: RUF001
_ECHO = re.compile(r"(FAILED|ERROR) |\s*[>#]| +(raise|assert|except|with) ")
_ASSERTED_THERE = re.compile(r"^    assert hasattr\(.*?['\"](\w+).*\n(?: *[~^]+\n)?AssertionError", re.M)
_ASKS_FOR_NAME = re.compile(
    r"""hasattr\([^,]+, *\\?['"](\w+)|\b(?:import|def|class|function|func|fn) (\w+)|\.(\w+)\("""
)
_READ_CHARACTERS = 200_000


@dataclass(frozen=True)
class ControlSide:
    """The tree that a command ran on, as one side of a change."""

    tree: Tree
    sides: Sides
    own: frozenset[str] = frozenset()
    """The check's own files, which are no part of the product."""

    @property
    def new_names(self) -> frozenset[str]:
        return frozenset() if self.tree.id == self.sides.work.id else self.sides.new_names

    def is_product(self, path: str) -> bool:
        return path not in self.own and self.sides.is_product(path)


def _is_only_a_name(name: str, message: str, sides: Sides, *, is_new: bool, in_product: bool) -> bool:
    """A slip inside the product, or a value of the wrong type, is behaviour, unless the work brought the name in."""
    is_slip = in_product or _WRONG_TYPE.search(message)
    return not is_slip or (is_new and not _product_has(name, sides))


def is_about_names(case: Case, tests: Catalogue, sides: Sides, *, in_product: bool) -> bool:
    """Whether a test's failure shows only that a name, a file or some source text is there or not."""
    if case.whole_file or _LOAD_ERROR.search(case.message):
        return True
    if found := _LACKS_MEMBER.search(case.message):
        name = next(filter(None, found.groups()))
        return _is_only_a_name(name, case.message, sides, is_new=name in sides.new_names, in_product=in_product)
    if _WRONG_CALL.search(case.message) and not in_product:
        return True
    if _NO_FILE.search(case.message):
        return any(change.old_path is None and change.path.rpartition("/")[2] in case.message for change in sides.code)
    definition = tests.definition(case)
    if definition is None or in_product:
        return False
    lines = {place.line for place in tests.places(case) if place.path == case.file}
    failing = [check for check in definition.assertions if not lines.isdisjoint(range(check.start, check.end + 1))]
    checks = failing or (() if lines else definition.assertions)
    return bool(checks) and all(check.about_names for check in checks)


def called_with_too_many(case: Case) -> str | None:
    found = re.match(r"TypeError: ([\w.]+)\(\) takes .* but \d+ (was|were) given", case.message)
    return found and found[1]


def is_asked_for(name: str, signature: str | None) -> bool:
    """A signature that spells out a missing name says that its absence is the very bug."""
    return signature is not None and name in signature.replace("\\", "")


def name_lacking(output: str, build: ControlSide, signature: str | None) -> str | None:
    """What a command found this build to lack, if that is all that the failure shows."""
    output = output[-_READ_CHARACTERS:]
    if signature is None and _DOES_NOT_COMPILE.search(output):
        return "something that it needs to compile"
    if (broken := _DOES_NOT_PARSE.search(output)) and not _is_in_product(output, broken.start(), build):
        return "a check that parses"
    lacking = [name for name in _names(output, build) if not is_asked_for(name, signature)]
    failed = sum(tally.failed or 0 for tally in read_tallies(output))
    # Beside a test that only misses a name, another may fail on the bug.
    return lacking[0] if lacking and failed <= len(lacking) else None


def new_name_in(command: str, sides: Sides) -> str | None:
    """What the command asks for and only the fixed build has. It explains a failure that printed nothing."""
    names = (next(filter(None, found)) for found in _ASKS_FOR_NAME.findall(command))
    return next((name for name in names if name in sides.new_names and not _product_has(name, sides)), None)


def _names(output: str, build: ControlSide) -> Iterator[str]:
    """One for each line that tells of it."""
    added = {posixpath.basename(path) for path in build.sides.work.paths if path not in build.tree}
    modules = {name.partition(".")[0] for name in added}
    new_names = build.new_names
    yield from (name for name in _ASSERTED_THERE.findall(output) if name in new_names)
    for line in re.finditer(r"^.+", output, re.M):
        text = line[0][:1000]
        if _ECHO.match(text):
            continue
        if found := _LACKS.search(text):
            name = next(filter(None, found.groups()))
            is_new = name in new_names or not modules.isdisjoint(re.split(r"[./]", name)[-2:])
            in_product = _is_in_product(output, line.start(), build)
            if _is_only_a_name(name, text, build.sides, is_new=is_new, in_product=in_product):
                yield name
        elif _NO_FILE.search(text) and not _is_in_product(output, line.start(), build):
            yield from sorted(added.intersection(re.findall(r"[\w.-]+", text)))[:1]


def _product_has(name: str, sides: Sides) -> bool:
    """Code that uses a name which it never defined has a bug, though the fix is the first to define it."""
    word = re.compile(rf"(?<![\w$]){re.escape(re.split(r'[./]', name.removesuffix('.js'))[-1])}(?![\w$])")
    return any(word.search(change.old) for change in sides.code)


def _is_in_product(output: str, position: int, build: ControlSide) -> bool:
    """Whether the error on the line at this position was raised by the build's own code."""
    before, after = output[max(0, position - 2000) : position], output[position : position + 4000]
    frames = [first or second for first, second in _PYTHON_FRAME.findall(before)]
    if after.startswith("E ") and (place := _PYTEST_PLACE.search(re.split(r"^[_=]{3}", after, flags=re.M)[0])):
        frames = [place[1]]
    elif not re.search(r"Traceback|^E ", before + after[:2], re.M):
        frames = [frame for frame in _NODE_FRAME.findall(after) if not frame.startswith("node:")][:1] or frames
    if not frames:
        return False
    parts = frames[-1].split("/")
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    path = next((ending for ending in endings if ending in build.tree), None)
    path = path or next((known for known in build.tree.paths if known.endswith(f"/{frames[-1]}")), None)
    return path is not None and build.is_product(path)
