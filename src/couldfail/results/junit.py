"""JUnit XML, in the dialects of its many writers."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from couldfail.core.cases import Case, Results, Status
from couldfail.results import common
from couldfail.results.common import headline, whole_number

_SUITES = ("testsuites", "testsuite")
_ELEMENTS = {"error": Status.ERROR, "failure": Status.FAILED, "skipped": Status.SKIPPED}
"""A case may have several. The first one here decides."""
_ATTRIBUTE_WORDS = {
    **dict.fromkeys(("error", "errored", "aborted", "timeout"), Status.ERROR),
    **dict.fromkeys(("fail", "failed", "failure"), Status.FAILED),
    **dict.fromkeys(("disabled", "notrun", "skip", "skipped", "suppressed", "ignored", "pending"), Status.SKIPPED),
    **dict.fromkeys(("todo", "untested", "undefined"), Status.SKIPPED),
}
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
_LOAD_FAILURES = ("collection failure", "Test suite failed to run", "[build failed]", "[setup failed]", "._FailedTest")


def read(root: Element) -> Results:
    cases = list(_cases(root, ()))
    return Results(format="junit-xml", cases=tuple(cases), incomplete=_incomplete(root, cases))


def _cases(parent: Element, groups: tuple[str, ...], file: str | None = None) -> Iterator[Case]:
    file = parent.get("file") or parent.get("filepath") or file
    if parent.tag == "testsuite" and (name := parent.get("name")):
        groups = (*groups, name)
    for child in parent:
        if child.tag == "testcase":
            if not _is_stub(child):
                yield _case(child, groups, file)
            yield from _cases(child, groups, file)
        elif child.tag in ("error", "failure") and parent.tag in _SUITES:
            yield common.outside_tests(" > ".join(groups) or "the run", _message(child), _text(child), file)
        elif child.tag == "testsuite" and (parent.get("name") == "pytest tests" or child.get("name") == "pytest"):
            yield from _without_reruns(_cases(child, groups, file))
        else:
            yield from _cases(child, groups, file)


def _without_reruns(cases: Iterable[Case]) -> list[Case]:
    """pytest lists an attempt that failed and was rerun as one more case, with no mark of failure."""
    kept: list[Case] = []
    unmarked: dict[str, int] = {}
    for case in cases:
        position = unmarked.pop(case.id, len(kept))
        if position < len(kept):
            kept[position] = replace(case, failed_attempts=kept[position].failed_attempts + 1)
        else:
            kept.append(case)
        if case.status is Status.PASSED:
            unmarked[case.id] = position
    return kept


def _is_stub(element: Element) -> bool:
    """What pytest writes for the test during which it was interrupted."""
    return not len(element) and set(element.attrib) <= {"time"}


def _case(element: Element, groups: tuple[str, ...], file: str | None) -> Case:
    name, classname = element.get("name", ""), element.get("classname", "")
    marks = [mark for tag in _ELEMENTS for mark in element.findall(tag)]
    status = _status(element, marks)
    message = _message(marks[0]) if marks else ""
    # node --test gives every case this class, and jest-junit repeats the name.
    from_node = classname == "test"
    suite = " > ".join(groups) if from_node or classname in ("", name) else classname
    stands_for_script = (from_node or name == classname) and common.names_script(name)
    if status is Status.SKIPPED:
        whole_file = message == "collection skipped"
    elif status is Status.PASSED:
        whole_file = stands_for_script and from_node and not groups
        status, message = (Status.SKIPPED, "the file ran no test") if whole_file else (status, message)
    else:
        labels = (name, classname, marks[0].get("message", "") if marks else "")
        whole_file = stands_for_script or any(
            label.startswith(_LOAD_FAILURES) or label.endswith(_LOAD_FAILURES) for label in labels
        )
        status = Status.ERROR if whole_file else status
    line = whole_number(element.get("line"))
    if groups == ("pytest",) and "line" in element.attrib:
        line += 1  # pytest counts from 0.
    return Case(
        name=name,
        status=status,
        suite=suite,
        file=element.get("file") or file,
        line=line or None,
        message=message,
        detail="\n".join(filter(None, map(_text, marks))),
        seconds=common.seconds(element.get("time")),
        failed_attempts=sum(child.tag in _RETRIES for child in element),
        whole_file=whole_file,
    )


def _status(element: Element, marks: list[Element]) -> Status:
    if any(mark.tag == "skipped" and mark.get("type") == "todo" for mark in marks):
        return Status.SKIPPED
    if marks:
        return _ELEMENTS[marks[0].tag]
    words = (element.get(attribute, "").lower() for attribute in ("status", "result"))
    return next((_ATTRIBUTE_WORDS[word] for word in words if word in _ATTRIBUTE_WORDS), Status.PASSED)


def _text(mark: Element) -> str:
    return "".join(mark.itertext()).strip()


def _message(mark: Element) -> str:
    message = mark.get("message") or headline(_text(mark))
    return message if mark.tag == "skipped" else common.with_type(mark.get("type"), message)


def _incomplete(root: Element, cases: list[Case]) -> str | None:
    if any(map(_is_stub, root.iter("testcase"))):
        return "the run was interrupted during a test"
    retries = sum(case.failed_attempts for case in cases)
    failures = _declared(root, "failures") + _declared(root, "errors")
    excused = retries + sum(case.find("skipped") is not None and len(case) > 1 for case in root.iter("testcase"))
    # When a parent fails and its subtests pass, node --test says so only in a comment.
    in_comments = re.search(r"^(fail|cancelled) [1-9]\d*$", root.get("#comments", ""), re.M)
    if (failures > excused or in_comments) and (why := common.unlisted_failure(cases)):
        return why
    if cases and any(map(_counts_more_than_cases, (root, *root.iter("testsuite")))):
        return None
    # Some writers count skipped tests without listing them.
    skipped = sum(case.status is Status.SKIPPED for case in cases)
    unlisted = max(0, _declared(root, "skipped") + _declared(root, "disabled") - skipped)
    return common.shortfall(_declared(root, "tests") - unlisted - retries, len(cases))


def _declared(suite: Element, attribute: str) -> int:
    inner = sum(_declared(child, attribute) for child in suite if child.tag in _SUITES)
    return max(inner, whole_number(suite.get(attribute)))


def _counts_more_than_cases(suite: Element) -> bool:
    """pytest's `tests` includes subtests. For Catch2 and doctest it is the number of assertions."""
    from_pytest = suite.get("name") in ("pytest", "pytest tests")
    return from_pytest or suite.get("hostname") == "tbd" or "doctest_version" in suite.attrib
