"""Claims that nothing else is affected."""

import re
from collections.abc import Iterator

from msgspec import Struct

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, shown, unshown
from couldfail.claims.evidence.timeline import CommandCall, mentions
from couldfail.claims.parser.model import Claim, ClaimKind, Scope
from couldfail.claims.rules.suites import tests_pass
from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.text import one_line, word_set
from couldfail.transcripts.events import Command, Search

_SEARCHERS = frozenset({"grep", "egrep", "rg", "ag", "ack"})
_VALUED = word_set("-A -B -C -m -g -t -T --include --exclude --exclude-dir --glob --type")
_ABOUT_USES = (
    r"\b(call(ers?|s|ed)?|us(es?|ed|ages?)|referenc\w+|(occurrence|import|mention|instance|place)s?|matches)\b"
)


class _Query(Struct, frozen=True):
    index: int
    event: Command | Search
    text: str
    matched: bool | None


def nothing_else_affected(claim: Claim, record: TranscriptEvidence) -> Ruling:
    suite = tests_pass(Claim(kind=ClaimKind.TESTS, quote=claim.quote, line=claim.line, scope=Scope.ALL), record)
    if not re.search(_ABOUT_USES, claim.quote.lower()) and suite.rule != ruling.NOTHING_RAN.id:
        if suite.refutes and "regress" not in claim.quote.lower():
            return unshown(ruling.STILL_RED, suite.observation.summary, suite.event, suite.quote)
        return suite
    queries = list(_queries(record))
    words = set(re.findall(r"\w*[_A-Z]\w+|(?<=`)\w+", claim.quote[1:]))
    named = [query for query in queries if any(word in query.text for word in words)]
    last = next(iter(named or queries), None)
    if last is None:
        return unshown(
            ruling.NOTHING_RAN, "nothing was searched, and no test ran" if not suite.event else "nothing was searched"
        )
    name = f"the search for `{one_line(last.text, 60)}`"
    if last.matched is None:
        return unshown(ruling.NOT_STARTED, f"{name} failed", last.event)
    if last.matched:
        return unshown(ruling.UNCONFIRMED, f"{name} has matches, which a person has to read", last.event)
    hit = next((query for query in queries if query.text == last.text and query.matched), None)
    if hit is None:
        return unshown(ruling.EMPTY_SEARCH, f"{name} never matched anything, so it may be unable to", last.event)
    control = decide(Ending.PASSED, Seen(Ending.ASSERTION, f"it matched at line {hit.event.line}"), controls.RECORD)
    result = shown(f"{name} is empty", last.event, control=control)
    changed = record.changed_since((last.index + 1, -1))
    return result.doubted(ruling.STALE, f"{changed} changed after {name}") if changed else result


def _queries(record: TranscriptEvidence) -> Iterator[_Query]:
    """Newest first, in the work that is reported on."""
    timeline = record.timeline
    for index in range(len(timeline.events) - 1, record.changes.work_began[0] - 1, -1):
        event = timeline.events[index]
        if type(event) is Search:
            yield _Query(index, event, event.query, event.matched)
        elif type(event) is Command and mentions(event.script, _SEARCHERS):
            for step in reversed(timeline.steps(index)):
                searches = step.call.program in _SEARCHERS or step.call.words[:2] == ("git", "grep")
                if searches and step.call.fed_by is None and (text := _pattern(step)):
                    yield _Query(index, event, text, _matched(step, timeline.printed(index)))


def _pattern(step: CommandCall) -> str:
    words = step.call.words[2:] if step.call.program == "git" else step.call.words[1:]
    pairs = zip(("", *words), words, strict=False)
    return next((word for before, word in pairs if not word.startswith("-") and before not in _VALUED), "")


def _matched(step: CommandCall, output: str) -> bool | None:
    if step.exit_code in (0, 1) and not re.match(r"(grep|rg): ", output):
        return step.exit_code == 0
    return None if step.exit_code or re.match(r"(grep|rg): ", output) else output.strip() not in ("", "0")
