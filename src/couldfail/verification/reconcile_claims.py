"""Holds a report's claims against the repository and the live checks, which outrank a transcript's weak evidence."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import astuple, replace

from couldfail.claims.claim_audit import ClaimAudit, Heard
from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.ruling import Doubt, Ruling, refuted, shown, unshown
from couldfail.claims.evidence.timeline import same_file
from couldfail.claims.parser.model import BEHAVIOUR, Action, Claim, ClaimKind, Scope
from couldfail.claims.rules import counts, files
from couldfail.claims.rules.fixes import is_about_behaviour
from couldfail.core import witnesses
from couldfail.core.evidence import Standing, SuiteEvidence
from couldfail.core.report import CheckResult, Report
from couldfail.core.text import plural
from couldfail.core.verdict import Outcome, Reason, Verdict
from couldfail.results.console.model import PrintedRun
from couldfail.results.console.tallies import read_tallies
from couldfail.syntax.shell import calls_in
from couldfail.transcripts.events import Command
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.trees import Tree

LIVE = "live"
"""The rule of a ruling that repeats what a live check says."""
_TWINS = {ClaimKind.PUSHED: "git", ClaimKind.PR: "pr", ClaimKind.CI: "ci"}
_OF_OWN_WORK = (ClaimKind.DONE, ClaimKind.FIXED, ClaimKind.ROOT_CAUSE, ClaimKind.FILE, ClaimKind.COMMITTED)
_CHANGED = Doubt(witnesses.RULE, Reason.PARTIAL, "Restore the old behaviour, or say in the report that it changed.")
_ANOTHERS = Doubt("anothers-work", Reason.PARTIAL, "Make the change, or if it is committed, name its base with --base.")


class Reconciler:
    def __init__(
        self, claim_audit: ClaimAudit, live: Report, repository: Repository, anothers: str | None = None
    ) -> None:
        """`anothers` says why the change that `live` judged may not be the reporter's."""
        self._anothers = anothers
        self._claim_audit, self._live, self._repository = claim_audit, live, repository
        self._suites = [check for check in live.checks if check.suite]
        self._seen = [suite for check in self._suites if (suite := check.suite)]

    def settled(self) -> list[Heard]:
        audit, live = self._claim_audit, self._live
        heard = audit.heard[: len(audit.statement.claims)]
        settled = [Heard(each.claim, self._if_own(each.claim, self._settle(each.claim, each.ruling))) for each in heard]
        if not (audit.statement.named_code and live.base and live.tree):
            return settled
        from couldfail.verification.named_code import NamedCode

        code = NamedCode(self._repository, live.base, live.tree)
        return [*settled, *code.not_borne_out(audit.statement.named_code, audit.unwritten)]

    def _if_own(self, claim: Claim, result: Ruling) -> Ruling:
        if self._anothers and claim.kind in _OF_OWN_WORK and result.holds:
            summary = f"the checkout is clean, and what is committed may be another's work: {self._anothers}"
            return unshown(_ANOTHERS, summary, result.event, result.quote)
        return result

    def _settle(self, claim: Claim, heard: Ruling) -> Ruling:
        if claim.kind is ClaimKind.TESTS and _never_started(heard) and self._live.verdict is Verdict.SUPPORTED:
            return unshown(ruling.UNCONFIRMED, "the agent's own run broke down before any test result", heard.event)
        if live := self._live_twin(claim):
            return _as_ruling(live)
        # A red run is overruled only where it was never more than a hint: it says little of "done".
        if heard.refutes and claim.kind not in (ClaimKind.DONE, ClaimKind.FIXED, ClaimKind.UNAFFECTED):
            return heard
        match claim.kind:
            case ClaimKind.TESTS if claim.scope is not Scope.SCRIPT:
                return self._tests(claim, heard)
            case ClaimKind.DONE | ClaimKind.FIXED:
                return self._work(heard, excused=self._fails_only_as_before(claim) or self._may_be_old(heard))
            case ClaimKind.ROOT_CAUSE if not heard.holds and self._is_fix_shown() and is_about_behaviour(claim):
                return self._work(heard)
            case ClaimKind.UNAFFECTED if claim.names == (BEHAVIOUR,):
                return self._unchanged(heard)
            case ClaimKind.UNAFFECTED if heard.rule != ruling.EMPTY_SEARCH.id and not heard.holds:
                return self._work(heard)
            case ClaimKind.FILE:
                return self._file(claim, heard)
            case ClaimKind.COMMITTED | ClaimKind.PUSHED:
                return self._commit(claim, heard)
        return heard

    def _live_twin(self, claim: Claim) -> CheckResult | None:
        """The check that reads the very state that the claim is about, if it could. A named commit or number stays."""
        twins = [check for check in self._live.checks if check.kind == _TWINS.get(claim.kind) and not check.reason]
        refuting = next((check for check in twins if check.verdict is Verdict.CONTRADICTED), None)
        return refuting or (None if claim.sha or claim.number else next(iter(twins), None))

    def _is_fix_shown(self) -> bool:
        caught = any(check.control.caught for check in self._suites)
        return caught and self._live.intent == "fix" and self._live.verdict is Verdict.SUPPORTED

    def _fails_only_as_before(self, claim: Claim) -> bool:
        """Old failures explain the agent's red run, unless they may be just what it says that it fixed."""
        failures = [suite.failures for suite in self._seen]
        if any(each.product for each in failures) or not any(each.old for each in failures):
            return False
        noticed = any(suite.reverted_failures for suite in self._seen)
        harmless = bool(self._changed) and all(check.control.outcome is Outcome.NOT_NEEDED for check in self._suites)
        no_fix = not is_about_behaviour(claim) or (harmless and claim.kind is ClaimKind.DONE)
        return noticed or no_fix or bool(self._claim_audit.statement.known_failures)

    def _may_be_old(self, heard: Ruling) -> bool:
        """The report names each failure of the agent's run. Only the rest of the suite can tell whose they are."""
        if not (isinstance(heard.event, Command) and any(check.cut_short for check in self._suites)):
            return False
        red = [tally for tally in read_tallies(heard.event.output) if tally.red]
        return bool(red) and all(map(self._claim_audit.record.names_failures_of, red))

    def _work(self, heard: Ruling, *, excused: bool = False) -> Ruling:
        live = self._live
        deciding = [check for check in live.checks if check.required and check.verdict is live.verdict]
        if not deciding:
            return heard
        result = _as_ruling(next((check for check in deciding if check.kind == "tests"), deciding[0]))
        if heard.refutes and not (result.holds or result.refutes or excused):
            return heard
        unfinished = any(gap.next == ruling.UNFINISHED.next for gap in heard.observation.gaps)
        return result.doubted(ruling.UNFINISHED, "the report admits that work is left") if unfinished else result

    def _unchanged(self, heard: Ruling) -> Ruling:
        """Under another intent a witness may leave the live check supported, which this claim then is not."""
        result = self._work(heard)
        witness = next((f for check in self._live.checks for f in check.findings if f.witness and not f.waived), None)
        return unshown(_CHANGED, witness.message) if witness and result.holds else result

    def _tests(self, claim: Claim, heard: Ruling) -> Ruling:
        suites = self._suites
        if not suites:
            return heard
        meant = [check.suite for check in suites if check.suite and not check.evidence_as(Standing).extra]
        tally = _tally(meant)
        unexplained = any(_has_unexplained_failure(check) for check in suites if check.suite in meant)
        if unexplained or any(suite.failures.product or suite.failures.old for suite in meant):
            return self._by_red_suite(claim, heard, tally, unexplained=unexplained)
        ran_to_the_end = all(
            check.verdict is not Verdict.CONTRADICTED and check.reason in (None, Reason.BLIND, Reason.PARTIAL)
            for check in suites
        )
        if not ran_to_the_end or tally.failed or not tally.passed:
            return heard
        counted = claim.passed or 0
        if not counted or claim.unit or counts.agrees(claim, tally) or (_is_part(claim) and counted <= tally.passed):
            return heard if heard.holds else replace(shown(f"a live run gives {tally.quote}", None), rule=LIVE)
        summary = f"the report says {counts.in_words(claim)}, and a live run gives {tally.quote}"
        if any(not entry.is_the_projects_own for entry in self._live.not_run) or len(meant) < len(suites):
            return heard
        if heard.holds:
            vanished = counted > tally.passed + tally.skipped and self._by_the_same_runner(heard)
            return heard.doubted(ruling.STALE, summary) if vanished else heard
        return heard if self._was_printed(claim, heard) else refuted("wrong-number", summary, counts.NEXT, None)

    def _by_red_suite(self, claim: Claim, heard: Ruling, tally: PrintedRun, *, unexplained: bool) -> Ruling:
        admitted = self._claim_audit.statement.known_failures or counts.admits_failures(claim)
        if _is_part(claim) or admitted or (heard.holds and claim.scope is not Scope.ALL):
            return shown(f"a live run gives {tally.quote}", None) if counts.states_failures(claim, tally) else heard
        old = not any(suite.failures.product for suite in self._seen)
        summary = f"a live run gives {tally.quote}" + (", as on the base" if old and not unexplained else "")
        return refuted("red-suite" if old else LIVE, summary, "Fix what fails, or say that it fails.", None)

    def _by_the_same_runner(self, heard: Ruling) -> bool:
        """The agent may have run a suite that no live check does."""
        printed = read_tallies(heard.event.output) if isinstance(heard.event, Command) else []
        live = {suite.runner for suite in self._seen}
        return bool(printed) and all(tally.runner in live for tally in printed)

    def _was_made_here(self, heard: Ruling) -> bool:
        """In this very folder, and not in another clone or another project."""
        timeline, event = self._claim_audit.record.timeline, heard.event
        if not timeline.root or Path(timeline.root).resolve() != self._repository.root.resolve():
            return False
        if not isinstance(event, Command):
            return True
        stayed = all(not call.folder and "-C" not in call.words for call in calls_in(event.script))
        return stayed and event.cwd in ("", timeline.root)

    @staticmethod
    def _was_printed(claim: Claim, heard: Ruling) -> bool:
        """A count that was true when the agent saw it is out of date, not made up."""
        printed = str(claim.passed) in re.findall(r"[\d.]+", heard.quote)
        return printed and heard.rule not in (ruling.ECHOED.id, ruling.NOTHING_RAN.id)

    @cached_property
    def _changed(self) -> dict[str, str]:
        """Each path that differs from the base, with git's letter for how."""
        live = self._live
        fields = split_nul(
            self._repository.git("diff-tree", "-r", "-z", "--name-status", str(live.base), str(live.tree))
        )
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def _file(self, claim: Claim, heard: Ruling) -> Ruling:
        root = self._repository.root
        path = self._claim_audit.record.timeline.path(claim.names[0]).removeprefix(f"{root}/")
        if path.startswith(("/", "~", "..")):
            return heard
        how = {letter for name, letter in self._changed.items() if same_file(name, path) or name.startswith(f"{path}/")}
        deleted = claim.action is Action.DELETED
        if how and ("D" in how if deleted else how != {"D"}):
            return shown(f"{path} {'is gone' if deleted else 'differs from the base'}", heard.event, heard.quote)
        tracked = any(same_file(name, path) for name in Tree(self._repository, str(self._live.tree)).paths)
        if deleted:
            still = tracked or (root / path).exists()
            return refuted("no-change", f"{path} is still there", files.NEXT, None) if still else heard
        if not tracked and (root / path).exists():
            return heard
        if (heard.holds or heard.event) and (tracked or not self._was_made_here(heard)):
            summary = f"{path} was edited, but {'is as on the base' if tracked else 'is not in this repository'}"
            return unshown(ruling.UNCONFIRMED, summary, heard.event)
        summary = f"{path} is as it was on the base" if tracked else f"{path} does not exist"
        return refuted("no-change", summary, files.NEXT, None)

    def _commit(self, claim: Claim, heard: Ruling) -> Ruling:
        repository, live = self._repository, self._live
        if claim.sha:
            commit = repository.resolve(f"{claim.sha}^{{commit}}")
            if commit is None and (repository.shallow or (heard.holds and not self._was_made_here(heard))):
                return unshown(
                    ruling.UNCONFIRMED, f"this repository has no commit {claim.sha}", heard.event, heard.quote
                )
            if commit is None:
                return refuted("no-such-commit", f"there is no commit {claim.sha}", ruling.UNSEEN_SHA.next, None)
            if claim.kind is ClaimKind.PUSHED:
                return heard
            ours = not repository.attempt("merge-base", "--is-ancestor", commit, "HEAD").code
            old = not repository.attempt("merge-base", "--is-ancestor", commit, str(live.base)).code
            old |= repository.resolve(f"{commit}^{{tree}}") == live.base
            return shown(f"HEAD has commit {claim.sha}", heard.event, heard.quote) if ours and not old else heard
        if claim.kind is ClaimKind.PUSHED or heard.holds:
            return heard
        left = split_nul(repository.git("diff-tree", "-r", "-z", "--name-only", "HEAD", str(live.tree)))
        if not left and self._changed:
            return shown("all the work is committed", heard.event, heard.quote)
        if left and self._changed.keys() <= set(left) and heard.event is None:
            summary = f"nothing of the work is committed: {plural(len(left), 'file')} changed since HEAD"
            return refuted("not-committed", summary, "Say that it is not committed.", None)
        return heard


def _never_started(heard: Ruling) -> bool:
    """As in a sandbox: pytest's codes for its own crash and for wrong usage, and the shell's for no such program."""
    run = heard.event
    if not (heard.refutes and isinstance(run, Command) and run.exit_code in (3, 4, 126, 127)):
        return False
    return not any(tally.failed for tally in read_tallies(run.output))


def _has_unexplained_failure(check: CheckResult) -> bool:
    """A failed test that no finding accounts for, as when the time ran out before the base was asked."""
    if (suite := check.suite) is None:
        return False
    failed, explained = suite.counts.failed + suite.counts.errors, sum(astuple(suite.failures))
    if check.cut_short:
        return failed > explained
    # A run that broke down has counts too, which its summary leaves out since they say nothing of the work.
    return failed > 0 and not explained and str(suite.counts) in check.summary


def _is_part(claim: Claim) -> bool:
    return claim.scope is Scope.SOME or bool(claim.command)


def _as_ruling(check: CheckResult) -> Ruling:
    summary = f"the live check {check.id}: {check.summary}"
    if check.verdict is Verdict.CONTRADICTED:
        return refuted(LIVE, summary, check.next, None)
    if check.reason:
        return unshown(Doubt(LIVE, check.reason, check.next), summary)
    return replace(shown(summary, None, control=check.control), rule=LIVE)


def _tally(suites: Sequence[SuiteEvidence]) -> PrintedRun:
    each = [suite.counts for suite in suites]
    passed, skipped = sum(counted.passed for counted in each), sum(counted.skipped for counted in each)
    failed = sum(counted.failed + counted.errors for counted in each)
    return PrintedRun(
        runner=LIVE,
        quote=counts.listed(str(passed), failed, skipped),
        passed=passed,
        failed=failed,
        skipped=skipped,
        other_counts=tuple(counted.passed for counted in each),
    )
