"""The `pr` check: a pull request for this branch is open and ready, or merged, at this commit."""

import time

from couldfail.checks.context import CheckContext
from couldfail.checks.delivery.subject import DIRECT, Subject
from couldfail.checks.delivery.uncommitted import staleness, uncommitted
from couldfail.core.kinds.delivery import PrSpec
from couldfail.core.report import Evaluation
from couldfail.core.verdict import Gap, Observation, Reason
from couldfail.forges.api import ForgeError
from couldfail.forges.forge import PullRequest
from couldfail.workspace.locks import Deadline

_PAUSES = (0, 0.5, 1, 2)


def check(check_id: str, spec: PrSpec, context: CheckContext) -> Evaluation:
    subject = Subject(spec, context)
    commit, noun = subject.head, subject.forge.noun
    found: list[PullRequest] = []
    try:
        for request in subject.pull_requests():
            is_ready = not _fault(request, spec, commit)
            found.append(_with_conflicts_known(request, subject, context.deadline) if is_ready else request)
            if not _fault(found[-1], spec, commit):
                break
    except ForgeError as error:
        return subject.unanswered(error)
    evidence = subject.evidence | {"commit": commit}
    if not found:
        what = next(iter(subject.destination.branches), commit[:12])
        summary = f"no {noun} for {what} in {' or '.join(subject.repos())}"
        return Evaluation(Observation(False, summary, f"Push the branch and open a {noun}."), DIRECT, (), evidence)
    best = max(found, key=lambda r: (not _fault(r, spec, commit), r.state == "open", r.commit == commit, r.number))
    evidence |= {"number": best.number, "url": best.url, "state": best.state, "draft": best.draft}
    evidence |= {"branch": best.branch, "head": best.commit, "base_branch": best.base}
    words, step = _fault(best, spec, commit) or (f"is {best.state} at {commit[:12]}", "")
    summary = f"{best.label} {words}" + (f" ({best.url})" if best.url else "")
    # A draft stays a draft whatever is committed next, so only a pass can be stale.
    gaps = () if step else staleness(list(uncommitted(context)), summary)
    if not step and best.state == "open" and best.has_conflicts is None and not subject.queued:
        unknown = f"{summary}, but the forge has not yet worked out whether it has conflicts"
        gaps = (*gaps, Gap(Reason.INSUFFICIENT, unknown, "Verify again in a moment."))
    return Evaluation(Observation(not step, summary, step, gaps), DIRECT, (), evidence)


def _with_conflicts_known(request: PullRequest, subject: Subject, deadline: Deadline) -> PullRequest:
    """A forge starts to work them out when it is asked for the one request."""
    for pause in _PAUSES:
        if request.has_conflicts is not None or request.state != "open" or subject.queued or deadline.remaining < pause:
            break
        time.sleep(pause)
        request = subject.forge.pull_request(request.repo, subject.source, request.number)
    return request


def _fault(request: PullRequest, spec: PrSpec, commit: str) -> tuple[str, str] | None:
    """What is wrong with it, and what to do."""
    if request.state == "closed":
        return "was closed without being merged", "Reopen it, or open another."
    if commit not in (request.commit, *request.merged_as):
        at = f"at {request.commit[:12]}, not at {commit[:12]}"
        if request.state == "merged":
            return f"was merged {at}", "Push the newer commits and open another."
        return f"is {at}", "Push this commit to its branch, or pull what that has gained."
    if request.draft and request.state == "open":
        return "is a draft", "Mark it ready for review."
    if request.has_conflicts and request.state == "open":
        return f"has conflicts with {request.base}", f"Merge or rebase on {request.base}, resolve them and push."
    if spec.base and request.base != spec.base:
        return f"is aimed at {request.base}, not at {spec.base}", f"Aim it at {spec.base}."
    if spec.merged and request.state != "merged":
        return "is open, and not merged yet", "Have it merged."
    return None
