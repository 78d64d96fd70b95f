"""Claims that a build, a linter or a type checker is clean."""

import re

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.purposes import Purpose, is_a_tool, is_task, rewrites_layout, script_of
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, refuted, unshown
from couldfail.claims.evidence.runs import CheckRun
from couldfail.claims.parser.model import Claim, ClaimKind
from couldfail.claims.rules.checked_files import left_out
from couldfail.claims.rules.recency import deciding, recent, unanswered

_NOUNS = {ClaimKind.BUILD: "build", ClaimKind.LINT: "linter", ClaimKind.TYPES: "type checker"}
_COMPILE_FIRST = ("go", "cargo", "dotnet", "swift", "mix", "gotestsum")
_NO_WARNINGS = r"(?i)\b(no|zero|0|without( any)?) (errors,? (or|and) )?warnings|\bwarning-free"


def tool_is_clean(claim: Claim, record: TranscriptEvidence) -> Ruling:
    purpose = Purpose(claim.kind.value)
    runs = _meant(claim, recent(record, purpose))
    result = _by_runs(claim, runs, record) if runs else None
    if result and result.refutes and record.statement.known_failures:
        summary = f"{result.observation.summary}, and the report admits failures"
        return unshown(ruling.STILL_RED, summary, result.event, result.quote)
    if claim.kind is not ClaimKind.LINT and not (result and (result.holds or result.refutes)):
        compiled = (record.ruling_on(run) for run in recent(record, Purpose.TESTS)[:1] if _compiles(run))
        result = next((found for found in compiled if found.holds), result)
    return result or unshown(ruling.NOTHING_RAN, f"no {'such ' if claim.names else ''}{_NOUNS[claim.kind]} ran")


def _meant(claim: Claim, runs: list[CheckRun]) -> list[CheckRun]:
    """The runs of the tool that the claim names. A task or a script may have run any."""
    wanted = {word.lower() for word in (*claim.names, *claim.command.split()[:1])}
    named = [run for run in runs if wanted.intersection((run.step.call.program, *run.step.call.words))]
    if claim.command:
        named = [run for run in named if claim.command in run.step.event.script] or named
    if named or not any(is_a_tool(name, Purpose(claim.kind.value)) for name in wanted - {"build"}):
        return named or runs
    return [run for run in runs if _runs_other_tools(run) or any(name in run.step.call.program for name in wanted)]


def _runs_other_tools(run: CheckRun) -> bool:
    call = run.step.call
    return is_task(call) or bool(script_of(call)) or call.program in ("pre-commit", "golangci-lint", "next")


def _by_runs(claim: Claim, runs: list[CheckRun], record: TranscriptEvidence) -> Ruling:
    last = deciding(runs, record)
    result = record.ruling_on(last)
    if not result.holds:
        return result
    for red in (run for run in unanswered(runs) if run.at < last.at and not _was_reformatted(run, record)):
        if (other := record.ruling_on(red)).refutes:
            return other
        if last.is_like(red):
            return result.doubted(ruling.SUBSET, f"{red.name} failed, and only a part of it ran again: {last.name}")
    if why := left_out(claim, [run for run in runs if run.is_like(last)], record):
        return result.doubted(ruling.SOME_FILES, why)
    if last.seen.warnings and re.search(_NO_WARNINGS, claim.quote):
        next_step = "Remove the warnings, or say that there are some."
        return refuted("red-run", f"{last.name} passed with warnings", next_step, result.event, result.quote)
    return result


def _was_reformatted(red: CheckRun, record: TranscriptEvidence) -> bool:
    """A formatter's complaint is answered by running the formatter."""
    later = record.timeline.steps_back({red.step.call.program}, red.at)
    complaint = "--check" in red.step.call.words or red.step.call.program == "gofmt"
    return complaint and any(rewrites_layout(step.call) for step in later)


def _compiles(run: CheckRun) -> bool:
    return run.step.call.program in _COMPILE_FIRST and run.selection.whole
