"""Tells the jobs that could have noticed a fault in the code from labellers and other bots."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from couldfail.forges.forge import CiJob, Concern

_GETS_THE_CODE = re.compile(r"checkout|git +(clone|fetch)|uses: *\S*\.github/workflows/")
_GETS_THE_REQUESTS_CODE = re.compile(r"ref:.*(pull_request\.(head|merge_commit_sha)|head_ref|refs/pull/)")
_BOT = re.compile(
    r"(?i)(auto[- ]?|pr[- ]|pull request )?(label(l?er|s)?|triage|assign|size[- ]label|title)"
    r"|(license/|verification/|cla/)?(cla|easycla|dco|cla[- ](assistant|signed|check))|cla/.*|wip|stale|greetings?"
    r"|semantic[- ](pull[- ]request|pr)|release[-_ ]drafter|update_release_draft|dependabot.*|renovate/.*|mergify.*"
    r"|coderabbit.*|copilot.*|(cursor )?bugbot|gitguardian.*|socket security.*|vercel preview comments"
)


def with_concern(job: CiJob, text_of: Callable[[str], str | None]) -> CiJob:
    """A workflow's file says more than its event: one that never fetches the code cannot have run it."""
    if job.concern is Concern.OTHER:
        return job
    text = text_of(job.file) if job.file else None
    if any(_BOT.fullmatch(name) for name in (job.name, job.group)):
        is_about_code = False
    elif job.concern is Concern.REQUEST:
        is_about_code = bool(text and _GETS_THE_REQUESTS_CODE.search(text))
    else:
        is_about_code = text is None or bool(_GETS_THE_CODE.search(text))
    return replace(job, concern=Concern.CODE if is_about_code else Concern.REQUEST)
