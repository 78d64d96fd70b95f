"""The one classifier of failures: what a test's or a command's failure shows about the code."""

import re

from msgspec import Struct

from couldfail.core.cases import Case, Status
from couldfail.core.controls import Ending
from couldfail.core.text import one_line
from couldfail.engine.executor import Ran
from couldfail.engine.missing_names import ControlSide, is_about_names, name_lacking
from couldfail.engine.sides import Sides
from couldfail.engine.test_definitions import Catalogue
from couldfail.runners.families import family_for

NO_PROGRAM = re.compile(
    r"(?:sh|bash|make(?:\[\d+\])?|env): (?:line )?(?:\d+: )?(?:exec: )?\W?([^\s:]+?)\W?: "
    r"(?:(?:command )?not found|No such file or directory)$"
    r"|\d+: ([^\s:]+): (?:command )?not found$"
    r"|python[\d.]*: No module named '?([\w.]+)|python[\d.]*: can't open file '(?:.*/)?(.+)'"
    r"|sh: \d+: [Cc]an(?:no|')t open ([^\s:]+)|Missing script: \"?([\w:-]+)"
    r"|No rule to make target .([^\s']+)'\.|^ERROR: (?:file or directory )?not found: (?:.*/)?(.+)",
    re.M,
)
KILLED = (-9, -15, 137)
_NOT_FOUND = 127

_TELLING_LINE = re.compile(r"^.*\b(\w*error|fail(ed|ure)?|not found|cannot|no module)\b.*$", re.I | re.M)


class Failure(Struct, frozen=True):
    ending: Ending
    missing: str | None = None
    """The name or the program that was not there."""


def classify_test(case: Case, tests: Catalogue, sides: Sides) -> Ending:
    if not case.red:
        return Ending.PASSED if case.status is Status.PASSED else Ending.NOT_STARTED
    deepest = next(iter(tests.places(case)), None)
    in_product = deepest is not None and deepest.path != case.file and sides.is_product(deepest.path)
    if is_about_names(case, tests, sides, in_product=in_product):
        return Ending.MISSING_NAME
    family = family_for(case.file)
    asserted = family.is_assertion(case.message) and not (family.product_asserts and in_product)
    return Ending.ASSERTION if asserted and case.status is Status.FAILED else Ending.CRASH


def classify_command(ran: Ran, build: ControlSide | None = None, signature: str | None = None) -> Failure:
    """Only with `build` is a missing name told apart. An exit code does not tell a crash from an objection."""
    if not ran.code:
        return Failure(Ending.PASSED)
    if ran.refusal or ran.stopped or ran.code in KILLED:
        return Failure(Ending.REFUSED if ran.refusal else Ending.HANG if ran.stopped else Ending.NOT_STARTED)
    if (found := NO_PROGRAM.search(ran.printed[-20_000:])) or ran.code == _NOT_FOUND:
        return Failure(Ending.MISSING_PROGRAM, next(filter(None, found.groups())) if found else "a program")
    name = name_lacking(ran.printed, build, signature) if build else None
    return Failure(Ending.MISSING_NAME, name) if name else Failure(Ending.ASSERTION)


def last_words(output: str) -> str:
    """The last line that tells of an error, in brackets after a space. Empty if there is none."""
    found = (each[0] for each in _TELLING_LINE.finditer(output[-6000:]))
    lines = [line for line in found if not line.startswith(("npm ", "make:", "make[", "(Background on"))]
    return f" ({one_line(lines[-1], 160)})" if lines else ""
