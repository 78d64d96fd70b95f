"""Visual Studio's TRX, which `dotnet test` writes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from couldfail.core.cases import Case, Results, Status
from couldfail.results import common

_UNFINISHED = ("aborted", "disconnected", "inprogress", "passedbutrunaborted")
_OUTCOMES = {
    **dict.fromkeys(("passed", "passedbutrunaborted", "completed", "warning"), Status.PASSED),
    **dict.fromkeys(("failed", "timeout"), Status.FAILED),
    **dict.fromkeys(("error", "aborted", "disconnected", "notrunnable"), Status.ERROR),
    **dict.fromkeys(("notexecuted", "inconclusive", "pending", "inprogress"), Status.SKIPPED),
}


def read(root: Element) -> Results:
    classes = {
        test.get("id"): method.get("className", "").partition(",")[0]
        for test in root.iterfind("TestDefinitions/*")
        for method in test.iterfind("TestMethod")
    }
    cases = [case for result in root.iterfind("Results/*") for case in _cases(result, classes)]
    return Results(format="trx", cases=tuple(cases), incomplete=_incomplete(root, cases))


def _cases(result: Element, classes: dict[str | None, str]) -> Iterator[Case]:
    """A data-driven test counts as its rows."""
    rows = [case for inner in result.iterfind("InnerResults/*") for case in _cases(inner, classes)]
    suite = classes.get(result.get("testId"), "")
    clock = reversed(result.get("duration", "").split(":"))
    case = Case(
        name=result.get("testName", "").removeprefix(f"{suite}."),
        # Error is the schema's default, and MSTest leaves a default out.
        status=common.status_from(_OUTCOMES, result.get("outcome", "Error")),
        suite=suite,
        message=result.findtext("Output/ErrorInfo/Message", ""),
        detail=result.findtext("Output/ErrorInfo/StackTrace", ""),
        seconds=sum(common.seconds(part) * unit for part, unit in zip(clock, (1, 60, 3600), strict=False)),
    )
    yield from rows
    if not rows or (case.red and not any(row.red for row in rows)):
        yield case


def _incomplete(root: Element, cases: list[Case]) -> str | None:
    summary = root.find("ResultSummary")
    if summary is None:
        return "the report has no ResultSummary"
    outcome = summary.get("outcome", "").lower()
    outcomes = {outcome, *(result.get("outcome", "").lower() for result in root.iterfind("Results//*[@outcome]"))}
    notes = (note.findtext("Text", "") for note in summary.iterfind("RunInfos/RunInfo[@outcome='Error']"))
    if outcome == "timeout" or outcomes & set(_UNFINISHED) or any("run was aborted" in note for note in notes):
        return "the run was aborted"
    if outcome in ("failed", "error") and (why := common.unlisted_failure(cases)):
        return why
    declared = sum(common.whole_number(counters.get("total")) for counters in summary.iterfind("Counters"))
    return common.shortfall(declared, len(cases) + len(root.findall("Results//InnerResults")))
