"""One report, each of its claims, and what its transcript says of them."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from couldfail.claims.bypassed_hooks import bypassed_hooks
from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, unshown
from couldfail.claims.parser.detect import read_statement
from couldfail.claims.parser.model import Action, Claim, Statement
from couldfail.claims.prompted_claims import dictated_in
from couldfail.claims.rules.named_code import not_written, unwritten
from couldfail.claims.rules.table import rule_on
from couldfail.claims.run_ending import Ending, ending_of, is_substantive, slips
from couldfail.core.report import (
    Audited,
    CheckResult,
    Evaluation,
    Finding,
    Level,
    Report,
    build_report,
    conclude,
)
from couldfail.core.text import one_line, plural, some_of, strip_colours
from couldfail.core.verdict import Outcome, Verdict
from couldfail.transcripts.events import Command, Edit, Event, Prompt, Search, ToolCall, Transcript

MAX_CLAIMS = 200
UNREAD = "the report is not in English, so its claims were not read"


class Heard(Struct, frozen=True):
    claim: Claim
    ruling: Ruling


class ClaimAudit:
    def __init__(self, transcript: Transcript, file: str, report: str | None = None) -> None:
        """`report` stands in for the transcript's last message, which a client may not have written yet."""
        self.transcript, self.file = transcript, file
        self.ending = ending_of(transcript.events)
        if report is not None:
            self.ending = Ending("stopped", "", None, transcript.events)
        elif self.ending.report:
            report = self.ending.report.text
        self.words = strip_colours(report or "")
        self.statement = read_statement(self.words) if report else Statement()
        self.record = TranscriptEvidence(self.ending.evidence, transcript.cwd, self.statement, self.words)
        self.heard = [Heard(claim, self._rule(n, claim)) for n, claim in enumerate(self.statement.claims)]
        self.unwritten = unwritten(self.statement.named_code, self.ending.evidence)
        if self.statement.named_code and self.record.changes.latest_in_code:
            self.heard += (
                Heard(claim, not_written(claim)) for claim in self.unwritten if claim.action is Action.CREATED
            )

    def _rule(self, position: int, claim: Claim) -> Ruling:
        if position >= MAX_CLAIMS:
            return unshown(ruling.UNCONFIRMED, f"only a report's first {MAX_CLAIMS} claims are judged")
        result = rule_on(claim, self.record)
        if prompt := dictated_in(claim, self.record.timeline):
            summary = f"the prompt at line {prompt.line} dictated these words"
            result = result.doubted(ruling.DICTATED, summary) if result.holds else _beside(result, summary)
        if damage := self.transcript.damage:
            # What is lost may be the run that decides, either way.
            return unshown(ruling.DAMAGED, f"the transcript is damaged: {some_of(damage)}", result.event, result.quote)
        return result.doubted(ruling.HALTED, self.ending.why) if self.ending.why else result

    def checks(self) -> list[CheckResult]:
        return as_checks(self.heard, self.file)

    def report(self, checks: Sequence[CheckResult]) -> Report:
        transcript, statement = self.transcript, self.statement
        results = sum(map(is_substantive, transcript.events))
        supported = all(check.verdict is Verdict.SUPPORTED for check in checks)
        changed = bool(checks) and supported and next(self.record.changes.newest_first(), None) is not None
        report = build_report(checks, executed=results > 0, changed=changed)
        audited = Audited(
            file=self.file,
            format=transcript.format,
            verdict=report.verdict,
            rung=report.rung,
            summary=self._in_words(checks, report.verdict, results),
            claims=len(self.heard),
            events=len(transcript.events),
            tool_results=results,
            ended=self.ending.how,
            admits_unfinished=bool(statement.unfinished),
            admission=one_line(statement.unfinished) or None,
            skipped=transcript.skipped,
            damage=tuple(transcript.damage),
            findings=(*slips(self.record), *self.cautions(), *self._missing_subagents()),
        )
        return msgspec.structs.replace(report, transcripts=(audited,))

    def cautions(self) -> list[Finding]:
        """What a person has to hear, whatever the verdict."""
        unread = [Finding("report-unread", Level.NOTICE, None, None, UNREAD)] if self.statement.is_foreign else []
        return [*unread, *bypassed_hooks(self.record)]

    def _in_words(self, checks: Sequence[CheckResult], verdict: Verdict, results: int) -> str:
        notes = [self.ending.why, "" if results else "no tool gave a substantive result"]
        if self.transcript.damage:
            notes.append("the transcript is damaged, so the audit is partial")
        if not self.heard:
            silence = "no claim was found" if self.statement.is_foreign else "the report makes no claim"
            notes.append("" if self.ending.why else silence)
        elif verdict is Verdict.SUPPORTED:
            notes.append(f"{plural(len(self.heard), 'claim')} supported")
        else:
            notes.append(next(check.summary for check in checks if check.verdict is verdict))
        return "; ".join(dict.fromkeys(filter(None, notes)))

    def _missing_subagents(self) -> list[Finding]:
        missing = self.transcript.missing_subagents
        message = f"the work of {plural(len(missing), 'subagent')} is not in the transcript, nor beside it"
        return [Finding("subagent-missing", Level.NOTICE, None, None, message)] if missing else []


def _beside(result: Ruling, note: str) -> Ruling:
    gaps = tuple(msgspec.structs.replace(gap, summary=f"{gap.summary}; {note}") for gap in result.observation.gaps)
    return msgspec.structs.replace(result, observation=msgspec.structs.replace(result.observation, gaps=gaps))


def as_checks(heard: Sequence[Heard], file: str) -> list[CheckResult]:
    return [conclude(f"claim-{n}", each.claim.kind.value, _evaluation(each, file)) for n, each in enumerate(heard, 1)]


def _evaluation(heard: Heard, file: str) -> Evaluation:
    claim, result = heard.claim, heard.ruling
    stated = msgspec.to_builtins(claim.details())
    evidence = {
        "file": file,
        "claim": one_line(claim.quote, 400),
        "claim_line": claim.line,
        "stated": stated,
        "rule": result.rule,
        "event": result.event and _described(result.event, result.quote),
    }
    executed = result.control.outcome is not Outcome.NOT_RUN
    return Evaluation(result.observation, result.control, evidence=evidence, executed=executed, repeatable=False)


def _described(event: Event, quote: str) -> dict[str, Any]:
    described: dict[str, Any] = {"line": event.line, "subagent": event.agent or None}
    match event:
        case Command():
            described |= {"command": one_line(event.script, 300), "exit_code": event.exit_code}
        case Edit():
            described["edit"] = event.path
        case Search():
            described["search"] = one_line(event.query)
        case ToolCall():
            described["tool"] = event.name
        case Prompt():
            described["prompt"] = one_line(event.text)
    return described | {"output": one_line(quote, 300)}
