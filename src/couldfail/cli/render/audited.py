"""The parts of a report that tell of transcripts, in words that every format uses."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from couldfail.core.plain_words import RUNGS
from couldfail.core.report import Audited, CheckResult
from couldfail.core.text import plural

HEADINGS = ("Verdict", "Evidence", "Claims", "Events", "File", "Summary")


def deciding_event(check: CheckResult) -> str | None:
    if not (check.claim and (event := check.claim.event)):
        return None
    where = f"line {event.line}" + (f" of subagent {event.subagent}" if event.subagent else "")
    kinds = {"edit": event.edit, "search": event.search, "tool": event.tool, "$": event.command}
    what = next(f"{kind} {text}" for kind, text in kinds.items() if text is not None)
    return f"{where}: {what}" + (f" => {event.output}" if event.output else "")


def notes_on(audited: Audited, *, alone: bool) -> Iterator[str]:
    """`alone` where no claim stands above these lines to explain the verdict."""
    if alone or audited.ended != "stopped" or not (audited.tool_results or audited.format == "text"):
        yield audited.summary
    if audited.admission:
        yield f"the report admits unfinished work: {audited.admission}"
    yield from (f"note: {finding.message} [{finding.rule}]" for finding in audited.findings)


def source_of(audited: Audited) -> str:
    if audited.format == "text":
        return audited.file
    facts = [str(audited.format), plural(audited.events, "event"), plural(audited.tool_results, "tool result")]
    facts += [f"{plural(audited.skipped, 'record')} skipped"] if audited.skipped else []
    return f"{audited.file} ({', '.join(facts)})"


def rows(transcripts: Sequence[Audited]) -> list[tuple[str, ...]]:
    shared = os.path.commonpath([os.path.dirname(audited.file) for audited in transcripts])
    return [
        (a.verdict, RUNGS[a.rung], str(a.claims), str(a.events), os.path.relpath(a.file, shared), a.summary)
        for a in transcripts
    ]


def totals(transcripts: Sequence[Audited]) -> str:
    tally = Counter(audited.verdict if audited.format else "not read" for audited in transcripts)
    return f"{plural(len(transcripts), 'file')}: {', '.join(f'{n} {name}' for name, n in tally.most_common())}"
