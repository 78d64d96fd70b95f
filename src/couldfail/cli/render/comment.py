"""The one comment on a pull request: what to check by hand, what behaves differently, and what is proved.

Every line starts with words of ours, so none can be one of GitLab's quick actions.
"""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct

from couldfail.cli.render.literal import code, literal
from couldfail.core.finding_words import place, test_name
from couldfail.core.plain_words import EVIDENCE, REASONS
from couldfail.core.report import CheckResult, Finding, Level, Report
from couldfail.core.text import encodable, plural, some_of
from couldfail.core.units import WHOLE_FILE, Evidence, Unit, left_to_check, line_ranges
from couldfail.core.verdict import Reason, Verdict
from couldfail.pull_requests.posting import marker_for
from couldfail.pull_requests.reviewed_report import ReviewedReport, ReviewStanding

MAX_COMMENT_BYTES = 60_000
"""GitHub takes 65,536 characters, and GitLab a million."""
MAX_SECTION_ITEMS = 30
_LONGEST_LINK = 1000
_SET_ASIDE_SHOWN = 5
_SHORT_EXAMPLE = 80

_OF_A_UNIT = ("blind-spot", "function-unseen")
_SHOWN_RENDERED = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".org", ".csv", ".tsv", ".svg", ".ipynb")
_REVIEWS = {
    ReviewStanding.AWAITED: "An approving review of this commit, by someone with write access other than the author, "
    "accepts what a person can check by hand.",
    ReviewStanding.UNKNOWN: "The reviews could not be read, so nothing was accepted:",
    ReviewStanding.NOT_THIS_WORK: "No review can accept this:",
    ReviewStanding.NOTHING_TO_ACCEPT: "No review can accept this, as nothing here can be checked by hand.",
}


class Links(Struct, frozen=True):
    files_url: str
    commit: str


class _Section(Struct, frozen=True):
    title: str
    items: list[str]
    is_folded: bool = False

    def lines(self, room: int) -> list[str]:
        hidden = len(self.items[room:])
        items = [f"- {item}" for item in self.items[:room]] + [f"- and {hidden} more, in the receipt"] * bool(hidden)
        if self.is_folded:
            return ["", f"<details><summary>{self.title} ({len(self.items)})</summary>", "", *items, "", "</details>"]
        return ["", f"**{self.title}**", "", *items]


def as_comment(outcome: ReviewedReport, head: str, links: Links, name: str = "", *, is_relayed: bool = False) -> str:
    """`is_relayed`: the outcome is a stranger's word."""
    report = outcome.report
    lead = f"**couldfail{f' ({code(name)})' if name else ''}: {report.verdict}** at {code(head[:7])}"
    lead += ", as the pull request's own run reports" if is_relayed else ""
    parts, is_well = _Sections(outcome, links), report.verdict is Verdict.SUPPORTED
    sentences = (f"{lead}.", _tally(outcome), parts.differences_in_short() if is_well else "", marker_for(name))
    first = " ".join(filter(None, sentences))
    if is_well:
        return first
    sections = [section for section in parts.all() if section.items]
    reviews = [line for each in _review_words(outcome) for line in ("", f"{each[0]} {literal(each[1])}".rstrip())]
    opened, folded = ([each for each in sections if each.is_folded is fold] for fold in (False, True))

    def with_room(room: int) -> str:
        above, below = ([line for each in some for line in each.lines(room)] for some in (opened, folded))
        return "\n".join([first, *above, *reviews, *below])

    texts = map(with_room, range(MAX_SECTION_ITEMS, 0, -1))
    return next((text for text in texts if len(text.encode()) <= MAX_COMMENT_BYTES), first)


def review_lines(outcome: ReviewedReport) -> list[str]:
    """For the job's log."""
    return [" ".join(each).rstrip() for each in _review_words(outcome)]


def _review_words(outcome: ReviewedReport) -> Iterator[tuple[str, str]]:
    """Our own words, then those that have to stay text."""
    reviewed, verdict = outcome.reviewed, outcome.report.verdict
    if verdict is Verdict.CONTRADICTED:
        yield "No review can accept work that is contradicted.", ""
    elif reviewed.standing in _REVIEWS:
        yield _REVIEWS[reviewed.standing], reviewed.why
    elif reviewed.standing is ReviewStanding.ACCEPTED and verdict is Verdict.UNVERIFIED:
        yield "No review can accept the rest, though", f"`{reviewed.by}` has approved."
    for name, why in reviewed.set_aside[:_SET_ASIDE_SHOWN]:
        yield "One approval does not count:", f"`{name}` {why}."


def _tally(outcome: ReviewedReport) -> str:
    units = outcome.report.changes_to_show
    counts = Counter(unit.evidence for unit in units if not unit.next)
    words = EVIDENCE | {Evidence.SAME: "the same as before", Evidence.ROUTINE: "routine"}
    parts = [f"{counts[evidence]} {words[evidence]}" for evidence in Evidence if counts[evidence]]
    parts += [f"{len(left)} to check by hand"] if (left := left_to_check(units)) else []
    sentences = [f"{plural(len(units), 'change')}: {', '.join(parts)}."] if units else []
    if outcome.reviewed.standing is ReviewStanding.ACCEPTED:
        sentences.append(f"Approved by {code(outcome.reviewed.by)}.")
    return " ".join(sentences)


class _Sections:
    def __init__(self, outcome: ReviewedReport, links: Links) -> None:
        self._outcome, self._links = outcome, links
        self._units = outcome.report.changes_to_show
        self._left = left_to_check(self._units)

    def all(self) -> list[_Section]:
        report, units = self._outcome.report, self._units
        required = [check for check in report.checks if check.required]
        wrong = [check for check in required if check.verdict is Verdict.CONTRADICTED]
        unverified = [check for check in required if check.verdict is Verdict.UNVERIFIED]
        by_hand = [*map(self._unit, self._left), *(item for c in unverified if _asks(c) for item in self._findings(c))]
        # Where units or findings say what is open, a check's summary would only repeat the first of them.
        is_said = by_hand and self._outcome.reviewed.standing not in (
            ReviewStanding.NOTHING_TO_ACCEPT,
            ReviewStanding.ACCEPTED,
        )
        stuck = [check for check in unverified if not (is_said and _asks(check))]
        settled = [unit for unit in units if not unit.next]
        shown = (Evidence.PROVED, Evidence.SAME, Evidence.CHECKED)
        return [
            _Section("What is wrong", [item for c in wrong for item in (self._check(c), *self._findings(c))]),
            _Section("What is not settled", [item for check in stuck for item in self._stuck(check)]),
            _Section("Check by hand", by_hand),
            _Section("Behaves differently", [self._finding(each) for each in _witnessed(report)]),
            _Section("Proved", [self._unit(u) for u in settled if u.evidence in shown], is_folded=True),
            _Section("Other changes", [self._unit(u) for u in settled if u.evidence not in shown], is_folded=True),
        ]

    def differences_in_short(self) -> str:
        """Nearly every fix behaves differently, so where all is well that gets a sentence and no list."""
        places = list({place(each): each for each in _witnessed(self._outcome.report)[::-1]}.values())[::-1]
        if len(places) == 1 and len(places[0].message) <= _SHORT_EXAMPLE:
            return f"Behaves differently at {self._finding(places[0])}."
        linked = [self._link(place(each), each.path or "", each.line, False) for each in places]
        return f"Behaves differently at {some_of(linked)}." if linked else ""

    def _check(self, check: CheckResult) -> str:
        reason = f" ({REASONS[check.reason]})" if check.reason else ""
        return f"{code(check.id)}{reason}: {literal(check.summary)}"

    def _stuck(self, check: CheckResult) -> Iterator[str]:
        yield f"{self._check(check)} <br>Next: {literal(check.next)}" if check.next else self._check(check)
        yield from () if _asks(check) else self._findings(check)

    def _findings(self, check: CheckResult) -> Iterator[str]:
        for finding in check.findings:
            is_repeated = finding.witness or (finding.rule in _OF_A_UNIT and self._left)
            # Under a fix, a failure that was there before is for a person to accept, though it is only a notice.
            is_asked = finding.rule == "old-failure" and not finding.waived and check.verdict is Verdict.UNVERIFIED
            if (finding.level is Level.BLOCK or is_asked) and not is_repeated:
                yield self._finding(finding)

    def _unit(self, unit: Unit) -> str:
        is_whole, is_gone, line = unit.unit == WHOLE_FILE, unit.removed, unit.line
        at = self._link(unit.path if is_whole else f"{unit.path}:{line}", unit.path, line, is_gone)
        name = "" if is_whole else f" {code(unit.unit)}"
        gaps = unit.lines_not_run if unit.evidence is not Evidence.UNSEEN else ()
        not_run = f"; no test runs {'lines' if gaps[1:] else 'line'} {line_ranges(gaps)}" if gaps else ""
        return f"{at}{name}{' (removed)' * is_gone}: {literal(unit.why)}{not_run}"

    def _finding(self, finding: Finding) -> str:
        at = self._link(place(finding), finding.path, finding.line, finding.on_base) if finding.path else ""
        name = code(test_name(finding)) if test_name(finding) else ""
        return f"{' '.join(filter(None, (at, name))) or code(finding.rule)}: {_message(finding)}"

    def _link(self, label: str, path: str, line: int | None, is_gone: bool) -> str:
        outcome, commit = self._outcome, self._links.commit
        if is_gone or path in outcome.deleted:
            commit, path = outcome.report.base or "", outcome.on_base.get(path, path)
        url = f"{quote(self._links.files_url, safe=':/%')}/{commit}/{quote(encodable(path))}"
        leaves = {"", ".", ".."} & set(path.split("/"))
        if leaves or len(url) > _LONGEST_LINK or not re.fullmatch("[0-9a-f]{40,64}", commit):
            return code(label)
        anchor = f"{'?plain=1' * path.lower().endswith(_SHOWN_RENDERED)}#L{line}" if line and line > 0 else ""
        return f"[{code(label)}]({url}{anchor})"


def _asks(check: CheckResult) -> bool:
    """Whether what it lacks is for a person to look at."""
    return check.reason in (Reason.BLIND, Reason.PARTIAL)


def _witnessed(report: Report) -> list[Finding]:
    """Those that block come first. One that a person has accepted needs no second look."""
    found = (each for check in report.checks for each in check.findings if each.witness and not each.waived)
    return sorted(found, key=lambda finding: finding.level is not Level.BLOCK)


def _message(finding: Finding) -> str:
    """A witness's call and values are code as a whole, as a blank may be the very difference."""
    if found := finding.witness:
        for then, now in (("gave", "gives"), ("printed", "prints")):
            if finding.message == f"{found.call} {then} {found.base}, and now {now} {found.work}":
                return f"{code(found.call)} {then} {code(found.base)}, and now {now} {code(found.work)}"
        if finding.message.startswith(f"{found.call} "):
            return f"{code(found.call)} {literal(finding.message.removeprefix(found.call))}"
    return literal(finding.message)
