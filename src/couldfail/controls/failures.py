"""What a test's failure on a broken state shows."""

import re

from couldfail.controls.catalogue import Catalogue
from couldfail.controls.sides import Sides
from couldfail.core.cases import Case, Status
from couldfail.core.roles import family_of

PYTHON_ASSERTIONS = ("AssertionError", "Failed: DID NOT", "DocTestFailure", "assert ")

_LOAD_ERROR = re.compile(
    r"\b(ImportError|ModuleNotFoundError|SyntaxError|NoClassDefFoundError|NoSuchMethodError|ClassNotFoundException)\b"
    r"|No module named|can't open file|Cannot find (module|package)|does not provide an export|ERR_MODULE_NOT_FOUND"
    r"|fixture '\w+' not found|FixtureLookupError|: (command )?not found$",
    re.M,
)
_MISSING_NAME = re.compile(
    r"has no attribute '(\w+)'|does not have the attribute '(\w+)'|name '(\w+)' is not defined"
    r"|unexpected keyword argument '(\w+)'|([\w$]+)\)? is not (?:a function|a constructor|defined|iterable)"
    r"|undefined method [`'](\w+)|Property `?(\w+)`? does not exist"
)
_WRONG_CALL = re.compile(
    r"takes (from )?(\d+|no) .*arguments? .*(but|given)|missing \d+ required .*argument|takes no arguments"
)
_MISSING_FILE = re.compile(r"FileNotFoundError|ENOENT|[Nn]o such file")
_JS_ASSERTION = re.compile(r"\w*AssertionError|(Error: )?(expect[.(]|Snapshot|assert\.|promise resolved)")
_CRASH = re.compile(r"panic|([\w.$]+\.)?(?!Assertion|Comparison|MultipleFailures)\w*(Error|Exception)\b")


def missing_name(case: Case) -> str | None:
    found = _MISSING_NAME.search(case.message)
    return found and next(filter(None, found.groups()))


def called_with_too_many(case: Case) -> str | None:
    found = re.match(r"TypeError: ([\w.]+)\(\) takes .* but \d+ (was|were) given", case.message)
    return found and found[1]


def is_about_names(case: Case, tests: Catalogue, sides: Sides) -> bool:
    """Whether the failure shows only that a name, a file or some source text is there or not."""
    if case.whole_file or _LOAD_ERROR.search(case.message):
        return True
    in_product = _raised_in_product(case, tests, sides)
    if name := missing_name(case):
        # A slip inside the product, or None where a value should be, is behaviour.
        return name in sides.new_names or not (in_product or "NoneType" in case.message)
    if _WRONG_CALL.search(case.message) and not in_product:
        return True
    if _MISSING_FILE.search(case.message):
        return any(change.old_path is None and change.path.rpartition("/")[2] in case.message for change in sides.code)
    definition = tests.definition(case)
    if definition is None or in_product:
        return False
    lines = {place.line for place in tests.places(case) if place.path == case.file}
    failing = [check for check in definition.assertions if not lines.isdisjoint(range(check.start, check.end + 1))]
    checks = failing or (() if lines else definition.assertions)
    return bool(checks) and all(check.about_names for check in checks)


def is_assertion(case: Case, tests: Catalogue, sides: Sides) -> bool:
    """Whether a test's own check failed, as opposed to the code merely crashing."""
    if case.status is not Status.FAILED or is_about_names(case, tests, sides):
        return False
    match family_of(case.file or ""):
        case "python":
            return case.message.startswith(PYTHON_ASSERTIONS) and not _raised_in_product(case, tests, sides)
        case "javascript":
            return bool(_JS_ASSERTION.match(case.message))
        case _:
            return not _CRASH.match(case.message)


def _raised_in_product(case: Case, tests: Catalogue, sides: Sides) -> bool:
    deepest = next(iter(tests.places(case)), None)
    return deepest is not None and deepest.path != case.file and sides.is_product(deepest.path)
