"""What the jobs on one commit amount to."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line, plural, some_of
from couldfail.core.verdict import Gap, Observation, Reason
from couldfail.forges.forge import CiJob, Concern, JobState

_LISTED = 20


def is_named(job: CiJob, pattern: str) -> bool:
    """`test` also names the legs of its matrix, and `CI / test` names it within its workflow. `*` is a wildcard."""
    return any(_matches(name, pattern) for name in (job.name, f"{job.group} / {job.name}"))


def _matches(name: str, pattern: str) -> bool:
    shape = ".*".join(map(re.escape, pattern.strip().split("*"))) + r"( \(.*\)|: \[.*\]| \d+/\d+)?"
    return re.fullmatch(shape, name) is not None


class JobResults:
    def __init__(
        self, jobs: Sequence[CiJob], required: Sequence[str], ignore: Sequence[str], of_branch: Sequence[str] = ()
    ) -> None:
        """`of_branch` are the exact names that the forge requires. To the forge, one that is skipped has passed."""
        self.jobs: list[CiJob] = []
        self.left_out: list[CiJob] = []
        for job in jobs:
            is_asked_for = any(is_named(job, name) for name in required)
            is_ignored = any(is_named(job, name) for name in ignore) and not is_asked_for
            is_required = is_asked_for or job.name in of_branch
            if job.own or is_ignored or (job.concern is Concern.OTHER and not is_required):
                self.left_out.append(job)
            elif job.may_fail and job.state is JobState.FAILED and job.name not in of_branch:
                self.jobs.append(replace(job, state=JobState.NEUTRAL, said="failed, which is allowed"))
            else:
                self.jobs.append(replace(job, concern=Concern.CODE) if is_asked_for else job)
        named = {name: [job.state for job in self.jobs if is_named(job, name)] for name in required}
        self.missing = [name for name, states in named.items() if not states]
        absent = (name for name in of_branch if name not in named and all(job.name != name for job in jobs))
        self.missing += (name for name in absent if not any(_matches(name, pattern) for pattern in ignore))
        self._idle = [name for name, states in named.items() if states and JobState.PASSED not in states]

    def having(self, state: JobState) -> list[CiJob]:
        return [job for job in self.jobs if job.state is state]

    def counts(self) -> dict[str, int]:
        return {"total": len(self.jobs)} | {str(state): len(self.having(state)) for state in JobState}

    def observation(self, commit: str, silence: Gap) -> Observation:
        """`silence` is what it means that there is no job at all."""
        total, on = len(self.jobs), f"on {commit[:12]}"
        if failed := self.having(JobState.FAILED):
            summary = f"{len(failed)} of {plural(total, 'job')} failed {on}: {_names(failed)}"
            return Observation(False, summary, "Read the job's log, fix the cause and push.")
        others = "".join(f", {len(self.having(s))} {s}" for s in (JobState.SKIPPED, JobState.NEUTRAL) if self.having(s))
        passed = f"{len(self.having(JobState.PASSED))} of {plural(total, 'job')} passed {on}{others}"
        if pending := self.having(JobState.PENDING):
            summary = f"{len(pending)} of {plural(total, 'job')} still pending {on}: {_names(pending)}"
            gap = Gap(Reason.INSUFFICIENT, summary, "Verify again when CI has finished, or set `wait`.")
        elif stopped := self.having(JobState.STOPPED):
            why = some_of([f"{job.name} is {job.said}" for job in stopped])
            gap = Gap(Reason.INSUFFICIENT, f"{passed}, but {why}", "Run that job to its end, then verify again.")
        elif not self.jobs:
            gap = silence
        elif not self.having(JobState.PASSED):
            summary = f"no job passed {on}{others}, so CI could not have failed"
            gap = Gap(Reason.BLIND, summary, "Make CI run its jobs on this commit.")
        elif self.missing or self._idle:
            why = some_of([*(f"{n} is missing" for n in self.missing), *(f"{n} did not pass" for n in self._idle)])
            step = "Make CI run that job on this commit, or correct its name in `required`."
            gap = Gap(Reason.PARTIAL, f"{passed}, but the required {why}", step)
        elif all(job.concern is not Concern.CODE for job in self.having(JobState.PASSED)):
            summary = f"no job that runs the code passed {on}, only {_names(self.having(JobState.PASSED))}"
            step = "Make CI run the tests on this commit. A pull request with conflicts starts none."
            gap = Gap(Reason.BLIND, summary, f"{step} If one of these jobs does test it, name it in `required`.")
        else:
            return Observation(True, passed)
        return Observation(None, gap.summary, gaps=(gap,))

    def findings(self) -> list[Finding]:
        shown = [(job, "job-failed", Level.BLOCK) for job in self.having(JobState.FAILED)]
        shown += [
            (job, "job-not-passed", Level.NOTICE)
            for s in (JobState.STOPPED, JobState.NEUTRAL)
            for job in self.having(s)
        ]
        return [
            Finding(rule, level, None, None, one_line(f"{job.name}: {job.said} {job.url}", 300))
            for job, rule, level in shown[:_LISTED]
        ]


def _names(jobs: list[CiJob]) -> str:
    return some_of(list(dict.fromkeys(one_line(job.name, 60) for job in jobs)))
