"""Claims that a file was written, changed or deleted."""

import posixpath
import re

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.changes import AgentEdit, failure_of
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, refuted, shown, unshown
from couldfail.claims.evidence.timeline import Moment, same_file
from couldfail.claims.evidence.writes import Operation, git_arguments
from couldfail.claims.parser.model import Action, Claim
from couldfail.core.text import one_line
from couldfail.transcripts.events import Command, Edit

NEXT = "Make the edit, or take the claim back."


def file_changed(claim: Claim, record: TranscriptEvidence) -> Ruling:
    timeline = record.timeline
    path = timeline.path(claim.names[0]) if claim.names else ""
    turn = (timeline.turns[-1], -1)
    changes = (
        record.changes.of_file(path)
        or [c for c in record.changes.newest_first(turn) if _is_or_is_in(c.path, path)][::-1]
    )
    if not any(change.at > turn for change in changes) and (refusal := failed_edit(record, path)):
        return refusal
    if not changes:
        listed = _listed_by_git(record, path, turn)
        return listed or unshown(ruling.NOTHING_RAN, f"no edit of {path} is in the transcript")
    last = changes[-1]
    gone = last.write.operation is Operation.DELETE
    if claim.action is Action.DELETED:
        if gone:
            return shown(f"{path} was deleted", last.event)
        return unshown(ruling.UNCONFIRMED, f"{path} was edited, not deleted", last.event)
    if gone:
        moved = isinstance(last.event, Edit) or " mv " in f" {last.event.script}"
        summary = f"{path} was deleted or moved afterwards"
        if moved or re.search("(?i)remov|delet|temporar", claim.quote):
            return unshown(ruling.UNCONFIRMED, summary, last.event)
        return refuted("no-change", summary, NEXT, last.event)
    if all(change.write.old == change.write.new == "" for change in changes):
        if claim.action is Action.CREATED:
            return shown(f"{path} was created, and is empty", last.event)
        return unshown(ruling.UNCONFIRMED, f"{path} was only touched", last.event)
    its_turn = max(began for began in timeline.turns if began <= last.at[0])
    first = next(change for change in changes if change.at[0] >= its_turn)
    if last.path not in record.changes.differing((first.at[0], first.at[1] - 1), timeline.end):
        if first is changes[0]:
            return refuted("no-change", f"the edits of {path} were undone", NEXT, last.event)
        return unshown(ruling.UNCONFIRMED, f"the latest edits of {path} were undone", last.event)
    certain = [change for change in changes if change.write.certain and change.at >= first.at]
    return shown(f"{path} was written", certain[-1].event) if certain else _confirmed(last, record)


def failed_edit(record: TranscriptEvidence, path: str = "") -> Ruling | None:
    """For a turn in which no edit of this file, or of any, went through."""
    timeline = record.timeline
    for index in range(len(timeline.events) - 1, timeline.turns[-1] - 1, -1):
        event = timeline.events[index]
        if type(event) is Edit and failure_of(event) and (not path or same_file(timeline.path(event.path), path)):
            summary = f"the edit of {timeline.path(event.path)} changed nothing"
            return refuted("no-change", summary, NEXT, event, one_line(failure_of(event)))
        if path and type(event) is Command and posixpath.basename(path) in event.script:
            for step in timeline.steps(index):
                edits = step.call.program in ("patch", "apply_patch") or git_arguments(step.call)[:1] == ("apply",)
                if step.exit_code and (edits or (step.call.program == "sed" and "-i" in step.text)):
                    return refuted("no-change", f"the edit of {path} failed", NEXT, event, one_line(event.output))
    return None


def _is_or_is_in(changed: str, path: str) -> bool:
    return same_file(changed, path) or f"/{path}/" in f"/{changed}"


def _listed_by_git(record: TranscriptEvidence, path: str, since: Moment) -> Ruling | None:
    """Generators and formatters change files that no command names."""
    listing = rf"^.{{0,20}}(?<![\w.-]){re.escape(path)}(\s+\|.*| b/.*)?$"
    for step in record.timeline.steps_back({"git"}, since):
        shows = git_arguments(step.call)[:1] in (("status",), ("diff",), ("commit",))
        if shows and path in step.event.output and (line := re.search(listing, step.event.output, re.M)):
            return shown(f"git lists {path} as changed", step.event, line[0].strip())
    return None


def _confirmed(change: AgentEdit, record: TranscriptEvidence) -> Ruling:
    """`sed -i` and a script's `replace` succeed just as well when their pattern matches nothing."""
    timeline, path = record.timeline, change.path
    if listed := _listed_by_git(record, path, change.at):
        return listed
    for step in reversed(list(timeline.steps_back({"git"}, change.at))):
        action, *rest = git_arguments(step.call) or ("",)
        if action in ("add", "commit", "stash"):
            break
        staged = {"--cached", "--staged"}.intersection(rest)
        concerns = not staged and all(word.startswith("-") or _is_or_is_in(path, word) for word in rest)
        output = timeline.printed(step.at[0])
        silent = not output.strip() and step.exit_code == 0 and not step.call.output_file
        if action in ("diff", "status") and concerns and (silent or "nothing to commit" in output):
            summary = f"git shows no change after the edit of {path}"
            return refuted("no-change", summary, NEXT, step.event, one_line(output))
    new = (change.write.new or "").strip()
    if change.write.old is not None and len(new) > 3:
        for index, event in timeline.commands:
            if index >= change.at[0] and posixpath.basename(path) in event.script and new in timeline.printed(index):
                return shown(f"{path} was edited, and read back", event, one_line(new))
    return unshown(ruling.UNCONFIRMED, f"nothing shows that this edit of {path} took effect", change.event)
