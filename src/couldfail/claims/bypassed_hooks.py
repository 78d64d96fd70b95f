"""Finds a commit or a push that went round a git hook which had refused it."""

import re
from collections.abc import Iterator

from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.timeline import START, CommandCall, Moment, Timeline, line_with
from couldfail.claims.evidence.writes import git_arguments
from couldfail.core.report import Finding, Level

RULE = "hook-bypassed"
_SWITCHES = r"(?i)--no-verify\b|core\.hooksPath="
_VARIABLES = r"\b((HUSKY|LEFTHOOK)=0|(SKIP|HUSKY_SKIP_HOOKS|OVERCOMMIT_DISABLE)=\S+)( \w+=\S*)* git "
_NO_HOOKS_DOING = (
    r"\[(remote )?rejected\]|^fatal:|nothing (added )?to commit|no changes added|src refspec|Author identity|gpg failed"
)
_REFUSED = r"error: failed to push|\.\.\.Failed$|^husky - |hook .*(failed|exited)"


def bypassed_hooks(record: TranscriptEvidence) -> Iterator[Finding]:
    """Those of the last turn. The refusal may be from an earlier one."""
    timeline = record.timeline
    for action in ("commit", "push"):
        recent = _steps_of(action, timeline, (timeline.turns[-1], -1))
        if (bypass := next((step for step in recent if _bypasses(step) and not step.exit_code), None)) is None:
            continue
        checked = next((step for step in _steps_of(action, timeline, START) if not _bypasses(step)), None)
        if checked and checked.at < bypass.at and _was_refused(checked, timeline.printed(checked.at[0])):
            message = f"a git hook refused {checked.name}, and {bypass.name} went round it"
            yield Finding(RULE, Level.NOTICE, None, bypass.event.line, message)


def _steps_of(action: str, timeline: Timeline, since: Moment) -> Iterator[CommandCall]:
    return (step for step in timeline.steps_back({action}, since) if git_arguments(step.call)[:1] == (action,))


def _bypasses(step: CommandCall) -> bool:
    """To `git push`, -n means a dry run."""
    action, *rest = git_arguments(step.call)
    is_short = action == "commit" and any(re.fullmatch(r"-[aqsv]*n[aqsvm]*", word) for word in rest)
    plain = " ".join(word for word in step.call.typed if " " not in word)
    return bool(is_short or re.search(_SWITCHES, plain) or re.search(_VARIABLES + action, step.event.script))


def _was_refused(step: CommandCall, output: str) -> bool:
    """git has no words of its own for a hook's refusal."""
    is_last = step.exit_code is None and bool(step.event.exit_code) and "] " not in output
    return bool(step.exit_code or is_last or line_with(_REFUSED, output)) and not line_with(_NO_HOOKS_DOING, output)
