"""What a forge is asked, and the terms in which every forge answers."""

from enum import StrEnum
from typing import Protocol

from msgspec import Struct


class PullRequest(Struct, frozen=True, kw_only=True):
    repo: str
    number: int
    label: str
    """As the forge's users write it: `PR #7`, `MR !7`."""
    url: str
    state: str
    """`open`, `merged` or `closed`."""
    draft: bool
    branch: str
    commit: str
    base: str
    ours: bool
    """False where it comes from someone else's fork."""
    merged_as: tuple[str, ...] = ()
    has_conflicts: bool | None = None
    """None where the forge has not said, which it works out only when it is asked."""


class JobState(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    PENDING = "pending"
    STOPPED = "stopped"
    """Ended or held without a result: cancelled, awaiting approval, or in a state that we do not know."""
    SKIPPED = "skipped"
    NEUTRAL = "neutral"
    """It ran, and neither passes nor fails."""


class Concern(StrEnum):
    """What a job looks at."""

    CODE = "code"
    REQUEST = "request"
    """Such as a labeller. Its failure counts, and its pass says nothing of the code."""
    OTHER = "other"
    """Such as a schedule, which is only hung on the newest commit."""


class CiJob(Struct, frozen=True, kw_only=True):
    name: str
    state: JobState
    said: str
    """The forge's own word for the state."""
    url: str = ""
    group: str = ""
    """Its workflow or stage."""
    own: bool = False
    """Whether this is the job in which couldfail runs."""
    concern: Concern = Concern.CODE
    file: str = ""
    """Its workflow's."""
    may_fail: bool = False


class Jobs(Struct, frozen=True):
    jobs: tuple[CiJob, ...] = ()
    known: bool = True
    """False where the forge says that it lacks the commit."""
    workflows_unread: str = ""
    checks_unread: str = ""
    """Why not, where a token may read only one of the two."""


class Forge(Protocol):
    noun: str
    requires_by_name: bool
    """Whether `required_checks` can give any."""

    def parent(self, repo: str) -> str | None:
        """The repository of which this one is a fork."""

    def pull_requests(self, repo: str, source: str, branch: str) -> list[PullRequest]:
        """Those in `repo` from this branch of `source`. Others may be among them."""

    def pull_requests_with(self, repo: str, source: str, commit: str) -> list[PullRequest]:
        """Those that have this commit, as far as the forge tells."""

    def pull_request(self, repo: str, source: str, number: int) -> PullRequest:
        """With more than a list tells."""

    def jobs(self, repo: str, commit: str) -> Jobs:
        """The latest attempt of everything that ran on this commit."""

    def required_checks(self, repo: str, branch: str) -> list[str]:
        """The names of those without which nothing is merged into that branch."""


def unexplained(whole: CiJob, parts: list[CiJob]) -> list[CiJob]:
    """A workflow or pipeline counts as a job where its own jobs do not show why it has not passed."""
    shown = any(job.state is whole.state and not job.may_fail for job in parts)
    return [] if shown or (parts and whole.state in (JobState.PASSED, JobState.SKIPPED, JobState.NEUTRAL)) else [whole]
