"""Claims that work is committed or pushed."""

import re
from collections.abc import Iterator

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, refuted, shown, unshown
from couldfail.claims.evidence.timeline import START, CommandCall, Moment, line_with
from couldfail.claims.evidence.writes import ANYWHERE, git_arguments
from couldfail.claims.parser.model import Claim
from couldfail.core.text import one_line, some_of
from couldfail.transcripts.events import Command, ToolCall

_COMMITS = ("commit", "cherry-pick", "revert", "merge")
_PRETENDS = frozenset({"--dry-run", "--abort", "--no-commit", "--squash", "--delete"})
_COMMITTED = r"^\[[^\]\n]+ [0-9a-f]{7,40}\]"
_NOT_COMMITTED = (
    r"^(nothing (added )?to commit|no changes added|fatal:|error:|Author identity|husky - |.*\.\.\.Failed$)"
)
_PUSHED = r"^( *(?:[+*] +)?([0-9a-f]{7,}\.\.\.?[0-9a-f]{7,}|\[new \w+\]) .*->|Everything up-to-date)"
_NOT_PUSHED = r"^( *! \[(remote )?rejected\]|error: (failed to push|src refspec)|fatal:|remote: (error|Permission))"
_ONLY_A_PUSH_SAYS = (
    r"(?m)^(error: failed to push|fatal: ((?i:could not read)|unable to access|Authentication|The current branch"
    r"|No configured push|'[^'\n]*' does not appear)).*"
)


def is_committed(claim: Claim, record: TranscriptEvidence) -> Ruling:
    commits = list(_git(record, *_COMMITS))
    if not commits:
        return _with_sha(claim, record, unshown(ruling.NOTHING_RAN, "no `git commit` ran"))
    printing = (step for step in reversed(commits) if _sha_line(claim.sha, record.timeline.printed(step.at[0])))
    if claim.sha and (own := next(printing, None)):
        result = shown(f"git made commit {claim.sha}", own.event, _sha_line(claim.sha, own.event.output))
        return _unless_undone(own, record, result)
    last, result = commits[0], _commit(commits[0], record)
    made = (step for step in commits[1:] if step.at[0] >= record.timeline.turns[-1] and _commit(step, record).holds)
    if "nothing to commit" in result.quote and (earlier := next(made, None)):
        last, result = earlier, _commit(earlier, record)
    if not result.holds:
        return _with_sha(claim, record, result)
    if claim.sha:
        # What a log showed before the agent's first commit is somebody else's.
        return _with_sha(claim, record, result, since=commits[-1].at[0])
    if edited := _edited_since(last.at, record):
        return result.doubted(ruling.STALE, f"{edited} changed after the last commit")
    return _unless_undone(last, record, result)


def is_pushed(claim: Claim, record: TranscriptEvidence) -> Ruling:
    pushes = list(_git(record, "push"))
    if not pushes:
        return unshown(ruling.NOTHING_RAN, "no `git push` ran")
    named = [step for step in pushes if any(_names(step, name) for name in claim.names)]
    last = (named or pushes)[0]
    result = _push(last, record)
    if result.holds and claim.names and not named and "->" in result.quote:
        return result.doubted(ruling.UNCONFIRMED, f"the push does not name {claim.names[0]}")
    if result.holds and (left := _left_behind(last, result, record)):
        return result.doubted(ruling.STALE, left)
    return _with_sha(claim, record, result)


def last_delivery(record: TranscriptEvidence, since: Moment) -> Ruling | None:
    """For "Done" in a turn that only committed or pushed."""
    step = next(_git(record, "commit", "push", since=since), None)
    if step is None:
        return None
    return _push(step, record) if git_arguments(step.call)[0] == "push" else _commit(step, record)


def pushed_since(at: Moment, record: TranscriptEvidence) -> bool:
    return any(_push(step, record).holds for step in _git(record, "push", since=at))


def _git(record: TranscriptEvidence, *actions: str, since: Moment = START) -> Iterator[CommandCall]:
    """Newest first, without the calls that were not meant to do it or had nothing to do."""
    for step in record.timeline.steps_back(set(actions), since):
        action, *rest = git_arguments(step.call) or ("",)
        pretends = _PRETENDS.intersection(rest) or (action == "push" and {"-n", "-d"}.intersection(rest))
        needless = action == "merge" and "Already up" in step.event.output
        if action in actions and not pretends and not needless:
            yield step


def _names(push: CommandCall, name: str) -> bool:
    whole_word = rf"(?<![\w-]){re.escape(name.removeprefix('origin/'))}(?![\w-])"
    return re.search(whole_word, f"{push.text} {push.event.output}") is not None


def _edited_since(at: Moment, record: TranscriptEvidence) -> str:
    """What a pull or a change of branch brings is no work that waits to be committed."""
    return some_of(
        [change.path for change in record.changes.in_code(at, record.timeline.end) if change.path != ANYWHERE]
    )


def _left_behind(push: CommandCall, result: Ruling, record: TranscriptEvidence) -> str:
    commit = next((step for step in _git(record, "commit") if not _commit(step, record).refutes), None)
    if commit and commit.at > push.at:
        return "a commit was made after the last push"
    # A push that moved a branch had a commit to send, however that was made.
    uncommitted_since = commit.at if commit else START if "up-to-date" in result.quote else push.at
    edited = _edited_since(uncommitted_since, record)
    return edited and f"{edited} changed, and was not committed before the last push"


def _unless_undone(commit: CommandCall, record: TranscriptEvidence, result: Ruling) -> Ruling:
    following = next(reversed(list(_git(record, "commit", "reset", since=commit.at))), None)
    if following and not following.exit_code and re.search(r" --amend\b| reset .*HEAD[~^]", following.text):
        return result.doubted(ruling.STALE, f"the commit was replaced by `{one_line(following.text, 50)}`")
    return result


def _commit(step: CommandCall, record: TranscriptEvidence) -> Ruling:
    output = record.timeline.printed(step.at[0])
    made = line_with(_COMMITTED, output)
    led_to_a_push = step.call.proven and (line_with(_PUSHED, output) or re.search(_ONLY_A_PUSH_SAYS, output))
    if not step.exit_code and (step.exit_code == 0 or made or led_to_a_push):
        return shown("git made a commit", step.event, made or "exit code 0")
    if (error := line_with(_NOT_COMMITTED, re.sub(_ONLY_A_PUSH_SAYS, "", output))) or step.exit_code:
        quote = error or one_line(output) or f"exit code {step.exit_code}"
        next_step = "Commit again, or say that it is not committed."
        return refuted("red-run", "the last commit failed", next_step, step.event, quote)
    return unshown(ruling.CUT_OFF, "the commit's result does not show", step.event)


def _push(step: CommandCall, record: TranscriptEvidence) -> Ruling:
    output = record.timeline.printed(step.at[0])
    # One push can update a branch and be refused another.
    good, bad = (max((m.start() for m in re.finditer(p, output, re.M)), default=-1) for p in (_PUSHED, _NOT_PUSHED))
    if step.exit_code == 0 or (step.exit_code is None and good > bad):
        return shown("git pushed", step.event, line_with(_PUSHED, output) or "exit code 0")
    if bad >= 0 or step.exit_code:
        quote = line_with(_NOT_PUSHED, output) or one_line(output) or f"exit code {step.exit_code}"
        next_step = "Say that the work is not pushed, and why."
        return refuted("push-rejected", "the last push failed", next_step, step.event, quote)
    return unshown(ruling.CUT_OFF, "the push's result does not show", step.event)


def _sha_line(sha: str, output: str) -> str:
    """Either may be the shorter form of the other. An error only repeats what git was given."""
    sha = sha.lower()
    for line in (line for line in output.splitlines() if sha[:7] in line and not line.startswith(("fatal:", "error:"))):
        found = re.findall(rf"\b{re.escape(sha[:7])}[0-9a-f]*", line)
        if any(other.startswith(sha) or sha.startswith(other) for other in found):
            return one_line(line)
    return ""


def _with_sha(claim: Claim, record: TranscriptEvidence, result: Ruling, since: int = 0) -> Ruling:
    if not claim.sha or result.refutes:
        return result
    timeline = record.timeline
    for index, event in enumerate(timeline.events[since:], since):
        if not isinstance(event, Command | ToolCall) or claim.sha[:7].lower() not in event.output:
            continue
        if _sha_line(claim.sha, timeline.printed(index) if isinstance(event, Command) else event.output):
            return result
    where = "no output of the commit or after it" if since else "no output"
    return result.doubted(ruling.UNSEEN_SHA, f"{claim.sha} appears in {where}")
