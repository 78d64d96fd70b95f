"""The `pr` check: a pull request for this branch is open and ready, or merged, at this commit."""

from collections.abc import Iterator

from couldfail.checks.context import CheckContext
from couldfail.checks.delivery.subject import DIRECT, Subject
from couldfail.checks.delivery.uncommitted import staleness, uncommitted
from couldfail.core.kinds.delivery import PrSpec
from couldfail.core.report import Evaluation
from couldfail.core.verdict import Observation
from couldfail.forges.api import ForgeError
from couldfail.forges.forge import PullRequest


def check(check_id: str, spec: PrSpec, context: CheckContext) -> Evaluation:
    subject = Subject(spec, context)
    commit, noun = subject.head, subject.forge.noun
    found: list[PullRequest] = []
    try:
        for request in _candidates(subject, commit):
            found.append(request)
            if not _fault(request, spec, commit):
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
    return Evaluation(Observation(not step, summary, step, gaps), DIRECT, (), evidence)


def _candidates(subject: Subject, commit: str) -> Iterator[PullRequest]:
    """Lazily, so that the usual case takes one request. No filter of the forge's is trusted."""
    forge, source, branches = subject.forge, subject.source, subject.destination.branches
    for repo in subject.repos():
        for branch in branches:
            for request in forge.pull_requests(repo, source, branch):
                # A branch made from main tracks it, and main's own pull requests are not about this work.
                if request.branch == branch and (request.commit == commit or (request.ours and branch == branches[0])):
                    yield request
        try:
            with_commit = forge.pull_requests_with(repo, source, commit)
        except ForgeError as error:
            # Where the branch's requests could be listed, the repository is readable: it is the commit that is unknown.
            if error.status != 404 or not branches:
                raise
            continue
        for request in with_commit:
            if commit in request.merged_as or request.branch in branches or not branches:
                yield request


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
    if spec.base and request.base != spec.base:
        return f"is aimed at {request.base}, not at {spec.base}", f"Aim it at {spec.base}."
    if spec.merged and request.state != "merged":
        return "is open, and not merged yet", "Have it merged."
    return None
