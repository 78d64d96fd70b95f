"""NUnit XML, versions 2 and 3."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from couldfail.core.cases import Case, Results, Status
from couldfail.results import common
from couldfail.results.common import whole_number

_RESULTS = {
    **dict.fromkeys(("passed", "success", "warning"), Status.PASSED),
    **dict.fromkeys(("failed", "failure"), Status.FAILED),
    **dict.fromkeys(("error", "notrunnable", "invalid", "cancelled"), Status.ERROR),
    **dict.fromkeys(("skipped", "ignored", "inconclusive", "explicit"), Status.SKIPPED),
}


def read(root: Element) -> Results:
    cases = list(_cases(root, ""))
    return Results(format="nunit-xml", cases=tuple(cases), incomplete=_incomplete(root, cases))


def _cases(element: Element, suite: str) -> Iterator[Case]:
    if element.tag == "test-case":
        suite = element.get("classname", suite)
        yield Case(
            name=element.get("name", "").removeprefix(f"{suite}."),
            status=_status(element),
            suite=suite,
            message=element.findtext("failure/message") or element.findtext("reason/message", ""),
            detail=element.findtext("failure/stack-trace", ""),
            seconds=common.seconds(element.get("duration") or element.get("time")),
        )
        return
    is_suite = element.tag == "test-suite"
    if is_suite:
        suite = element.get("fullname") or element.get("name", "")
    cases = [case for child in element for case in _cases(child, suite)]
    yield from cases
    # A suite fails by itself when it does not load or its teardown throws. NUnit 2 also fails it for an ignored test.
    if is_suite and element.get("result") in ("Failed", "Error", "Failure", "NotRunnable"):
        message = element.findtext("failure/message") or element.findtext("reason/message")
        if not any(case.red for case in cases) and (message or element.get("result") != "Failure"):
            yield common.outside_tests(
                suite, message or "the suite failed", element.findtext("failure/stack-trace", "")
            )


def _status(element: Element) -> Status:
    result, label = element.get("result"), element.get("label", "").lower()
    if result is None:
        # Before 2.5 there were only these two flags.
        if element.get("executed", "").lower() == "false":
            return Status.SKIPPED
        return common.status_from({"true": Status.PASSED, "false": Status.FAILED}, element.get("success"))
    return Status.ERROR if _RESULTS.get(label) is Status.ERROR else common.status_from(_RESULTS, result)


def _incomplete(root: Element, cases: list[Case]) -> str | None:
    if any("Cancelled" in (element.get("label"), element.get("result")) for element in root.iter()):
        return "the run was cancelled"
    failed = root.get("result", "").startswith("Failed")
    if failed or any(whole_number(root.get(name)) for name in ("failed", "failures", "errors")):
        return common.unlisted_failure(cases) or common.shortfall(whole_number(root.get("total")), len(cases))
    return common.shortfall(whole_number(root.get("total")), len(cases))
