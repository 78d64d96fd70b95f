"""All that a rule may consult."""

import re
from collections.abc import Sequence
from functools import cached_property

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.changes import Changes
from couldfail.claims.evidence.ruling import Ruling, refuted, shown, unshown
from couldfail.claims.evidence.runs import CheckRun, CheckRuns
from couldfail.claims.evidence.timeline import Moment, Timeline
from couldfail.claims.evidence.writes import ANYWHERE
from couldfail.claims.parser.model import Statement
from couldfail.core.roles import family_of
from couldfail.core.text import one_line, some_of
from couldfail.results.console.model import PrintedRun
from couldfail.transcripts.events import Command, Event, ToolCall

_WRITING_TOOL = (
    r"(?i)^(task|agent|spawn_agent|invoke_agent)$|notebook_?edit"
    r"|(write|edit|replace|patch|insert|rename|move|delete)\w{0,12}(file|symbol|code|text|lines?)"
)
_ASKS_TO_LOOK = r"(?i)\W*(review|explore|research|investigate|read|find|search|summari[sz]e|analy[sz]e|explain)\b"
_ASKS_TO_CHANGE = r"(?i)\b(and|then) (fix|edit|change|update|apply|implement|refactor|remove|replace|rename)\b"


class TranscriptEvidence:
    def __init__(self, events: Sequence[Event], cwd: str, statement: Statement, words: str = "") -> None:
        self.statement, self._words = statement, words
        self.timeline = Timeline(events, cwd)
        self.changes = Changes(self.timeline)
        self.runs = CheckRuns(self.timeline, self.changes)

    def names_failures_of(self, tally: PrintedRun) -> bool:
        """Whether the report names each of them. To name a test as fixed is no admission."""
        words = self._words
        for claim in self.statement.claims:
            words = words.replace(claim.quote, "")
        names = [re.split(r"::| > | \u203a ", failure.partition("[")[0])[-1].strip() for failure in tally.failures]
        is_whole_list = len(names) >= (tally.failed or 1)
        return is_whole_list and all(name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words) for name in names)

    def changed_since(self, at: Moment) -> str:
        """In words, the code that differs now. Empty if none does."""
        # For a run many turns back, the last turn's changes are enough, and far quicker to find.
        end, began = self.timeline.end, self.changes.work_began
        far = sum(at[0] < turn <= began[0] for turn in self.timeline.turns) > 2
        changes = (far and self.changes.in_code(began, end)) or self.changes.in_code(at, end)
        names = [
            f"files (by `{one_line(change.event.script, 40)}`)"
            if change.path == ANYWHERE and isinstance(change.event, Command)
            else change.path
            for change in changes
        ]
        names += (f"files (by the tool {call.name})" for index, call in self._unseen_work if index > at[0])
        return some_of(names)

    @cached_property
    def _unseen_work(self) -> list[tuple[int, ToolCall]]:
        """Subagents whose work is not recorded, and editing tools that no reader knows."""
        calls = [(n, event) for n, event in enumerate(self.timeline.events) if type(event) is ToolCall]
        writing = {name for name in {call.name for _, call in calls} if re.search(_WRITING_TOOL, name)}
        return [(n, call) for n, call in calls if call.name in writing and _may_have_written(call)]

    def _changed_in_copy(self, run: CheckRun) -> str:
        changes = self.changes.inside(run.selection.folder, run.at, self.timeline.end) if run.in_a_copy else []
        return some_of([change.path for change in changes if family_of(change.path)])

    def newest(self, runs: Sequence[CheckRun]) -> CheckRun:
        """The newest that saw the code as it is now, which a run on stashed work did not. Else the newest of all."""
        for run in runs[:3]:
            if not self.changed_since(run.at):
                return run
        return runs[0]

    def ruling_on(self, run: CheckRun) -> Ruling:
        seen, event = run.seen, run.step.event
        if seen.red:
            behind = ", behind an exit code of 0" if event.exit_code == 0 else ""
            summary = f"the last run of {run.name} failed{behind}"
            result = refuted("red-run", summary, "Fix what fails, or say that it fails.", event, seen.quote)
        elif seen.doubt:
            result = unshown(seen.doubt, f"{run.name} {seen.why}", event, seen.quote)
        else:
            result = shown(f"{run.name} passed", event, seen.quote)
        if changed := self.changed_since(run.at) or self._changed_in_copy(run):
            outcome = "failed" if seen.red else "ran"
            return result.doubted(ruling.STALE, f"{changed} changed after {run.name} last {outcome}")
        return result


def _may_have_written(call: ToolCall) -> bool:
    only_looks = re.match(_ASKS_TO_LOOK, call.subject) and not re.search(_ASKS_TO_CHANGE, call.subject)
    return call.could_write and not call.failed and not only_looks
