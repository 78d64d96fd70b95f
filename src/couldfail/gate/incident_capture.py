"""Captures a false "done" as an incident. Only what the work changed is kept now; a fixture fetches the rest."""

import sys
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import asdict, replace

from couldfail.core.report import Report
from couldfail.core.text import inert, one_line
from couldfail.gate import messages
from couldfail.gate.conflicts import has_markers
from couldfail.gate.context import GateContext
from couldfail.gate.facts import Channel, Stop
from couldfail.gate.head_moves import differing
from couldfail.pipeline.fixtures.captures import THE_GATE, Draft, Likeness, capture, is_on
from couldfail.pipeline.fixtures.case import MAX_FILE_BYTES, FalseDone, Gate, Lines, RejectionCause, lines_of
from couldfail.pipeline.fixtures.causes import causes_of, identity, in_words
from couldfail.pipeline.fixtures.scrubbing import Scrubber
from couldfail.pipeline.fixtures.transcript import kept_events
from couldfail.pipeline.fixtures.trees import as_text, blobs_in, may_be_kept, texts_of
from couldfail.workspace.git import split_nul
from couldfail.workspace.project import Project

CAPTURE_FAILED = "capture_failed"
_GATES: dict[Channel, Gate] = {Channel.MCP: "mcp", Channel.PUSH: "push"}
_MOST_FILES = 200
_LONGEST_REPORT = 20_000


@dataclass
class IncidentCapture:
    context: GateContext
    stop: Stop
    report: Report
    by_subagent: bool

    def incident(self) -> str:
        """Its id, or "" if it was not captured. No fault here may change the gate's answer."""
        if not is_on():
            return ""
        repository = self.context.repository
        try:
            likeness = Likeness((self.report.base or repository.head, sorted(map(identity, self._causes))))
            return capture(Project(repository.project, repository.state, repository), likeness, self._draft, THE_GATE)
        except Exception as error:
            why = f'the false "done" could not be captured as an incident: {type(error).__name__}: {error}'
            print(inert(messages.told(one_line(why, 500))), file=sys.stderr)
            self.context.record(CAPTURE_FAILED, why, self.report.tree)
            return ""

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(self.context.repository.root)

    @cached_property
    def _causes(self) -> tuple[RejectionCause, ...]:
        return causes_of(self.report, self._scrubber)

    def _draft(self) -> Draft:
        report, claim_audit = self.report, self.stop.claim_audit
        gate: Gate = "merge" if self.stop.operation else _GATES.get(self.stop.channel, "stop")
        said = self._scrubber.words(self.stop.said[: 2 * _LONGEST_REPORT])[:_LONGEST_REPORT]
        deciding = {id(each.ruling.event) for each in claim_audit.heard}
        rejection = FalseDone(
            gate=gate,
            causes=self._causes,
            said=lines_of(said) if said else (),
            events=kept_events(claim_audit.transcript.events, deciding, self._scrubber),
            turn=tuple(name for name, holds in asdict(self.stop.turn).items() if holds),
            intent=report.given_intent,
            claims_refactor=report.claims_refactor,
            partial=self.by_subagent or gate == "push",
            committed=self.context.is_committed(report),
        )
        if gate == "merge":
            rejection = replace(rejection, work=self._conflicts())
        elif report.base and report.tree:
            rejection = self._with_changes(rejection, report.base, report.tree)
        observed = [f"the agent said: {one_line(said, 300)}"] * bool(said) + [*map(in_words, self._causes[:5])]
        title = f'False "done": {self._scrubber.words(messages.why(report))}'
        return Draft(title, rejection, tuple(observed), tuple(filter(None, (report.base, report.commit))))

    def _with_changes(self, rejection: FalseDone, base: str, work: str) -> FalseDone:
        """The files that the causes name come first, and then the smallest, for as long as there is room."""
        repository, named = self.context.repository, {cause.path for cause in self._causes}
        changed = sorted(filter(may_be_kept, differing(repository, base, work)), key=lambda path: path not in named)
        if not (changed := changed[:_MOST_FILES]):
            return rejection
        sides = [blobs_in(repository, tree, changed) for tree in (base, work)]
        sizes = {path: sum(side[path].size for side in sides if path in side) for path in changed}
        room, kept = MAX_FILE_BYTES, []
        for path in sorted(changed, key=lambda path: (path not in named, sizes[path])):
            if sizes[path] <= room:
                room -= sizes[path]
                kept.append(path)
        old, new = (texts_of(repository, {p: side[p] for p in kept if p in side}, self._scrubber) for side in sides)
        return replace(
            rejection,
            base=old,
            work={path: new.get(path) for path in kept if path in new or (path in old and path not in sides[1])},
            executable=tuple(path for path in kept if any(path in side and side[path].executable for side in sides)),
        )

    def _conflicts(self) -> dict[str, Lines | None]:
        """Amid a merge the work is no tree yet."""
        repository = self.context.repository
        touched = split_nul(repository.git("diff", "--name-only", "-z", "--no-ext-diff", "HEAD"))
        for path in touched:
            if may_be_kept(path) and path in self.report.checks[0].summary and has_markers(repository, path):
                data = (repository.root / path).read_bytes()
                if len(data) <= MAX_FILE_BYTES and (text := as_text(data)):
                    return {path: lines_of(self._scrubber.file(path, text))}
        return {}
