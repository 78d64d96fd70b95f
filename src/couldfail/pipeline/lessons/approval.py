"""From an incident to a draft, and the only way from there to an active lesson."""

from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.core.progress import Progress
from couldfail.core.text import one_line
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Verdict, judge
from couldfail.pipeline.incidents.state import Incident, Status
from couldfail.pipeline.lessons.comparison import REWRITE
from couldfail.pipeline.lessons.schema import LONGEST, Act, ApprovalResult, as_line, in_words
from couldfail.pipeline.lessons.state import LessonState
from couldfail.pipeline.lessons.store import LessonStore, reading, writing
from couldfail.pipeline.lessons.trial import try_out
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline, alone_with

_ACTS = {Verdict.SUPPORTED: Act.APPROVED, Verdict.CONTRADICTED: Act.REJECTED, Verdict.UNVERIFIED: Act.UNDECIDED}


def standing_refusal(standing: LessonState) -> ApprovalResult | None:
    """For words that have made an eval worse."""
    event = standing.rejection
    if event is None or event.finding is None:
        return None
    summary = f"these words were rejected in entry {event.entry}, as {event.id}: {event.finding.summary}"
    return _judged(event.finding, Observation(False, summary, REWRITE), Control(Outcome.DIRECT))


def approve_by_eval(
    repository: Repository, name: str, actor: str | None, progress: Progress
) -> tuple[LessonState, ApprovalResult]:
    # One trial at a time, or two lessons would go live that were never tried together.
    with alone_with([f"another lesson's eval in {repository.project}"], Deadline(), progress.warn):
        with reading(repository) as store:
            tried, active = store.require(name), store.active
        if refusal := standing_refusal(tried):
            return tried, refusal
        lesson = tried.lesson
        if lesson.eval is None:
            raise UsageError(f"{tried.id} names no eval: give --eval CMD, or approve it untried with --no-eval REASON")
        if lesson.eval.foreign:
            raise UsageError(
                f"the eval of {tried.id} came in a file that this account did not sign, and runs only once "
                f"you give it with --eval: {one_line(lesson.eval.run, 400)}"
            )
        others = {each.id: each.lesson for each in active if each.lesson.wording != lesson.wording}
        finding = try_out(repository, lesson.eval, {tried.id: lesson}, others, progress)
        with writing(repository, actor) as store:
            now = store.require(name)
            if finding.verdict is Verdict.SUPPORTED and (now.step.entry != tried.step.entry or now.rejection):
                gap = Gap(Reason.STALE, f"{tried.id} was changed while its eval ran", "Approve it again.")
                finding = _judged(finding, Observation(True, finding.summary, gaps=(gap,)), Control(Outcome.DIRECT))
            return store.append(_ACTS[finding.verdict], tried.id, lesson, finding=finding), finding


def approve_untried(store: LessonStore, name: str, reason: str) -> tuple[LessonState, ApprovalResult]:
    """The caller has seen to it that a person asks."""
    standing = store.require(name)
    if refusal := standing_refusal(standing):
        return standing, refusal
    twins = (each for each in (standing, *store.lessons) if each.lesson.wording == standing.lesson.wording)
    if named := next((each for each in twins if each.lesson.eval), None):
        whose = standing.id if named is standing else f"{named.id} has the same words and"
        raise UsageError(f"{whose} names an eval, so --no-eval is refused: run `couldfail lesson approve {named.id}`")
    reason = in_words(reason, "the reason for --no-eval")
    judged = judge(Observation(True, f"no eval was run (--no-eval): {as_line(reason)}"), Control(Outcome.WAIVED))
    finding = ApprovalResult(verdict=judged.verdict, summary=judged.summary, no_eval=reason)
    return store.append(_ACTS[finding.verdict], standing.id, standing.lesson, finding=finding), finding


def _judged(finding: ApprovalResult, observation: Observation, control: Control) -> ApprovalResult:
    judged = judge(observation, control)
    return replace(finding, verdict=judged.verdict, reason=judged.reason, summary=judged.summary, next=judged.next)


def draft_from(incident: Incident) -> tuple[str, str]:
    """The fix is the reason given at its closing, if that still holds. A receipt says that it is fixed, not how."""
    report, decision = incident.report, incident.decision
    retracted = any(event.retracts == report.entry for event in incident.history)
    symptom = "" if retracted else one_line("; ".join((report.text, *report.observed)), LONGEST // 2)
    return symptom, decision.text if decision and incident.status is Status.CLOSED else ""
