"""Claims that tests pass."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.purposes import Purpose, family_of_call, script_of
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.ruling import Ruling, shown, unshown
from couldfail.claims.evidence.runs import CheckRun
from couldfail.claims.parser.model import Claim, Scope
from couldfail.claims.rules import counts
from couldfail.claims.rules.recency import deciding, just_before, recent, unanswered
from couldfail.core.roles import Role, family_of, role_of
from couldfail.core.text import word_set
from couldfail.syntax.shell import calls_in

_OWN_RUN = frozenset({"integration", "e2e", "end-to-end", "acceptance", "smoke", "browser"})
_CHOSEN = word_set("relevant related affected targeted focused")
_VAGUE = _CHOSEN | word_set("new added existing updated other remaining regression unit both")
_NAMED_AS_TESTS = r"(?i)^test|(^|[_.-]|run)tests?(\.\w+)?$"
_CALLS_SOMETHING = r"(?m)^(assert|if |for |try|with |[\w.]+\()"


def tests_pass(claim: Claim, record: TranscriptEvidence) -> Ruling:
    if claim.scope in (Scope.SCRIPT, Scope.CHECKS) and (other := _by_other_checks(claim, record)):
        return other
    runs = recent(record, Purpose.TESTS)
    if not runs:
        return _no_suite_ran(claim, record)
    if claim.scope is Scope.SOME or claim.command:
        return _named_part(claim, runs, record)
    return _suite(claim, runs, record)


def _suite(claim: Claim, runs: list[CheckRun], record: TranscriptEvidence) -> Ruling:
    last = deciding(runs, record)
    runs = runs[runs.index(last) :]
    result = record.ruling_on(last)
    if result.refutes:
        return _red(claim, last, result, record)
    if not result.holds:
        return result
    if left := _left_red(claim, runs, record, result):
        return left
    if claim.passed is not None or claim.total is not None:
        return counts.held_to(claim, runs, record, result)
    if claim.scope is not Scope.ALL:
        return result
    whole = next((run for run in runs if run.green and run.selection.whole and run.is_like(last)), None)
    result = record.ruling_on(whole or last)
    if not (whole and result.holds):
        return record.ruling_on(last).doubted(ruling.SUBSET, f"only a part of the tests ran on this code: {last.name}")
    return _other_suite_stale(runs, record) or result


def _left_red(claim: Claim, runs: list[CheckRun], record: TranscriptEvidence, result: Ruling) -> Ruling | None:
    """What earlier failures make of the green run that stands first."""
    last = runs[0]
    if not any(run.selection.whole for run in runs):
        runs = runs + [run for run in just_before(runs, record) if run.selection.whole][:1]
    for red in unanswered(runs):
        if claim.skipped and last.covers(red):
            continue
        if red.covers(last):
            counted = claim.passed is not None and claim.scope is not Scope.ALL
            result = counts.held_to(claim, runs, record, result) if counted else result
            return result.doubted(ruling.SUBSET, f"{red.name} failed, and only a part of it ran again: {last.name}")
        other = record.ruling_on(red)
        if other.refutes and (claim.scope is Scope.ALL or not red.is_like(last)):
            return _red(claim, red, other, record)
        if other.refutes or red.selection.whole:
            return unshown(ruling.SUBSET, f"{red.name} failed and did not run again", red.step.event, red.seen.quote)
    return None


def _other_suite_stale(runs: list[CheckRun], record: TranscriptEvidence) -> Ruling | None:
    """Another language's suite, whose own code changed after it last ran."""
    for n, run in enumerate(runs):
        if n and run.green and not any(later.is_like(run) for later in runs[:n]):
            changes = record.changes.in_code(run.at, record.timeline.end)
            if any(family_of(change.path) == family_of_call(run.step.call) for change in changes):
                return record.ruling_on(run)
    return None


def _red(claim: Claim, run: CheckRun, refutation: Ruling, record: TranscriptEvidence) -> Ruling:
    """A report that owns up to the failures does not contradict them."""
    if counts.states_failures(claim, run.tally):
        return counts.held_to(
            claim, [run], record, shown(f"{run.name} gave these counts", run.step.event, run.seen.quote)
        )
    if counts.admits_failures(claim):
        return counts.held_to(claim, [run], record, refutation)
    if record.statement.known_failures:
        return unshown(
            ruling.STILL_RED, f"{run.name} failed, and the report admits failures", run.step.event, run.seen.quote
        )
    return refutation


def _named_part(claim: Claim, runs: list[CheckRun], record: TranscriptEvidence) -> Ruling:
    names = [name for name in claim.names if name.lower() not in _VAGUE]
    asked = _asked_for(claim, names, runs)
    # A wider run after it has the last word.
    own = [
        run for run in runs if run in asked or (asked and run.at > asked[0].at and run.green and run.covers(asked[0]))
    ]
    last = deciding(own or runs, record)
    result = record.ruling_on(last)
    if result.refutes:
        if own or _failures_concern(claim, names, last, record):
            return _red(claim, last, result, record)
        green = next((run for run in runs if run.green and not record.changed_since(run.at)), None)
        if green is None or names:
            summary = f"{last.name} failed, and its output does not tell whether these tests did"
            return unshown(ruling.STILL_RED, summary, last.step.event, last.seen.quote)
        last, result = green, record.ruling_on(green)
    if not result.holds:
        return result
    if not own and not _plainly_includes(last, claim, names):
        return result.doubted(ruling.SUBSET, f"no run is seen to include these tests; the last was {last.name}")
    return counts.held_to(claim, [last, *(run for run in runs if run is not last)], record, result)


def _asked_for(claim: Claim, names: list[str], runs: list[CheckRun]) -> list[CheckRun]:
    quoted = [call.words for call in calls_in(claim.command) if call.program not in ("cd", "")]
    for words in quoted:
        exact = [run for run in runs if _significant(run.step.call.words) == _significant(words)]
        if found := exact or [run for run in runs if _significant(words) <= _significant(run.step.call.words)]:
            return found
    return [run for run in runs if any(_holds_name([run.step.text], name) for name in names)]


def _significant(words: Sequence[str]) -> set[str]:
    named = (posixpath.basename(words[0]), *words[1:]) if words else ()
    return {word.removeprefix("./").rstrip("/") for word in named if not word.startswith("-")}


def _holds_name(texts: Iterable[str], name: str) -> bool:
    stem = re.sub(r"\.\w{1,3}$|[\W_]", "", posixpath.basename(name.rstrip("/.")).lower())
    return len(stem) > 2 and any(stem in re.sub(r"[\W_]", "", text.lower()) for text in texts)


def _failures_concern(claim: Claim, names: list[str], run: CheckRun, record: TranscriptEvidence) -> bool:
    if names:
        return any(_holds_name(run.failures, name) for name in names)
    if not {"new", "added"}.intersection(claim.names):
        return not (run.selection.whole and _CHOSEN.intersection(claim.names))
    if not run.tally or not run.tally.passed:
        return True
    changes = record.changes.newest_first(record.changes.work_began)
    written = "\n".join(change.write.new or "" for change in changes if role_of(change.path) is Role.TEST)
    return any(_bare_name(failure) in written for failure in run.failures)


def _bare_name(test: str) -> str:
    return re.split(r"[\[(]", re.split(r"::|\.| > ", test)[-1])[0].strip()


def _plainly_includes(run: CheckRun, claim: Claim, names: list[str]) -> bool:
    if all(_holds_name([run.step.event.output], name) for name in names) and not claim.command:
        return True
    if _OWN_RUN.intersection(name.lower() for name in names) or _OWN_RUN.intersection(re.split(r"\W", claim.command)):
        return False
    return run.selection.whole or not (claim.command or any(re.search(r"[/_.:]", name) for name in names))


def _by_other_checks(claim: Claim, record: TranscriptEvidence) -> Ruling | None:
    if claim.scope is Scope.SCRIPT:
        runs = recent(record, Purpose.SCRIPT, Purpose.TESTS)
        named = [
            run for run in runs if any(_holds_name([run.step.text], name) for name in (*claim.names, claim.command))
        ]
        likely = [run for run in runs if re.search("repro|verif|test|check", run.step.text[:200])]
        return record.ruling_on(record.newest(named or likely or runs)) if runs else None
    runs = recent(record, Purpose.TESTS, Purpose.LINT, Purpose.TYPES, Purpose.BUILD, Purpose.CHECKS)
    rulings = [record.ruling_on(run) for run in unanswered(runs) if run.purpose is not Purpose.TESTS]
    if refutation := next((found for found in rulings if found.refutes), None):
        return None if record.statement.known_failures else refutation
    suites = [run for run in runs if run.purpose is Purpose.TESTS]
    return record.ruling_on(record.newest(runs)) if runs and not suites else None


def _no_suite_ran(claim: Claim, record: TranscriptEvidence) -> Ruling:
    for step in record.timeline.steps_back({"echo", "printf", "cat"}, record.changes.work_began):
        if not step.call.output_file and (
            said := re.search(r"(?im)^.*\b(pass(ed|es|ing)?|green)\b.*", step.call.echoed)
        ):
            return unshown(ruling.ECHOED, "no test ran: the agent printed that result itself", step.event, said[0])
    if others := recent(record, Purpose.SCRIPT, Purpose.CHECKS):
        last = record.newest(others)
        result = record.ruling_on(last)
        if last.seen.doubt is ruling.ECHOED or _is_named_as_tests(last):
            if result.holds and _only_defines_tests(last, record):
                return unshown(ruling.CUT_OFF, f"{last.name} exited 0 with no sign that a test ran", last.step.event)
            return counts.held_to(claim, [last], record, result) if result.holds else result
        return unshown(ruling.NOTHING_RAN, f"no test suite ran, only {last.name}", last.step.event, last.seen.quote)
    return unshown(ruling.NOTHING_RAN, "no test command ran")


def _is_named_as_tests(run: CheckRun) -> bool:
    if script := script_of(run.step.call):
        return re.search(_NAMED_AS_TESTS, posixpath.basename(script)) is not None
    return run.purpose is Purpose.SCRIPT and re.search(r"(?i)\btest", run.step.text[:200]) is not None


def _only_defines_tests(run: CheckRun, record: TranscriptEvidence) -> bool:
    """As a file of pytest's tests does when Python itself is given it."""
    if run.step.call.program != "python" or not script_of(run.step.call) or run.step.event.output.strip():
        return False
    return not re.search(_CALLS_SOMETHING, record.runs.authorship.code(run.step) or "")
