"""Judges a browser suite, after the others. It can contradict the work, and adds evidence for what they left open."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import convert, structs

from couldfail.checks.context import CheckContext
from couldfail.checks.routine.kinds import is_asset
from couldfail.checks.routine.next_steps import next_step
from couldfail.checks.suite import rules
from couldfail.checks.suite.change_units import ChangeUnits
from couldfail.checks.suite.control import NO_BEHAVIOUR
from couldfail.checks.suite.suite import Suite, SuiteOutcome, not_observed
from couldfail.core.evidence import Standing, evidence_of
from couldfail.core.roles import Role
from couldfail.core.units import Evidence, Unit, strongest, unverified
from couldfail.core.verdict import Gap, Outcome, Reason
from couldfail.engine.sides import Sides
from couldfail.engine.units import ChangedUnit
from couldfail.runners.browser_suites import BrowserSuite
from couldfail.workspace.state import digest, write_atomically

REMEMBERED_SECONDS = 86_400
_PORT_TAKEN = r"port \d+ is taken"
_MAY_PASS = re.compile(
    rf"{_PORT_TAKEN}|Chromium|Docker daemon|credentials|(?i:connection refused)|ECONNREFUSED|no connection|time limit"
    r"|needs? the (program|package|database|role)\b"
)
"""Causes that a person can take away with no change to the project."""
_TOOLING = re.compile(r"(^|/)(\.[^/]+|scripts?|bin|deploy(ment)?s?|k8s|helm|terraform|ansible)/")
_SERVED = re.compile(r"(^|/)(src|app|pages|routes|views|components|templates|public|static|assets|www|wwwroot)(/|$)")
_NO_PAGE = re.compile(
    r"(^|/)(\.|dockerfile|docker-compose|(gnu)?makefile|justfile)[^/]*$|\.(sh|bash|ps1|bat|tf|nix|service|dockerfile)$"
)

Units = Sequence[ChangedUnit]
Run = Callable[[Suite, Units, Units, Units, Sides, CheckContext], SuiteOutcome]


def is_set_aside(outcome: SuiteOutcome) -> bool:
    return bool(convert(outcome.details, Standing).set_aside)


def a_page_could_show(unit: ChangedUnit) -> bool:
    if unit.routine:
        return is_asset(unit.path) and not unit.is_inert
    return not is_tooling(unit.path)


def is_tooling(path: str) -> bool:
    """`scripts/release.js` is, and `src/scripts/menu.js` or `pages/deployments/index.tsx` is not."""
    folder = _TOOLING.search(path := path.lower())
    return bool(_NO_PAGE.search(path) or (folder and not _SERVED.search(path[: folder.start()])))


def is_lasting(outcome: SuiteOutcome) -> bool:
    """Whether the next work would find that the suite cannot run, too. Only a run on the base can show that."""
    on_base = (run for run in outcome.details.get("runs", ()) if run["step"] == "on the base")
    return any(run["exit_code"] or run["incomplete"] for run in on_base) and not _MAY_PASS.search(outcome.summary)


@dataclass
class BrowserCheck:
    suite: Suite
    found: BrowserSuite
    earlier: Mapping[Suite, SuiteOutcome]
    """Empty where no other suite runs. This suite then answers for the whole change."""
    change: ChangeUnits
    context: CheckContext

    @cached_property
    def _sides(self) -> Sides:
        return Sides(self.context.base, self.context.work, self.found.as_seen(self.context.changes), ())

    @cached_property
    def _shown(self) -> list[ChangedUnit]:
        units = (unit for unit in self.change.units if unit not in self.change.reviews)
        return [unit for unit in units if a_page_could_show(unit) and self.found.may_serve(unit.path)]

    @property
    def _is_edited(self) -> bool:
        return any(change.role.test_side for change in self._sides.changes)

    @property
    def _is_caught(self) -> bool:
        return any(outcome.control.caught for outcome in self.earlier.values())

    def judge(self, run: Run) -> SuiteOutcome:
        if (self.earlier or self.suite.is_optional) and not (self._shown or self._is_edited):
            return self._set_aside(self.found.why_not or "nothing changed that a page shows")
        if any(rules.contradicts(finding) for outcome in self.earlier.values() for finding in outcome.findings):
            return self._set_aside("other tests already fail")
        if why := self.found.why_not or self._remembered():
            outcome = not_observed(Gap(Reason.UNAVAILABLE, why, remedy_for(why, self.suite.id)))
        else:
            outcome = self._run(run)
        counts = outcome.observed or outcome.cut_short
        if not self.earlier and (counts or not self.suite.is_optional):
            outcome.units = {unit: self._untried(unit, outcome) for unit in self.change.units} | outcome.units
            return outcome
        if counts:
            return self._lent(outcome)
        self._advise(outcome.summary)
        return self._set_aside(f"{outcome.summary}. {outcome.gaps[0].next}") if self.suite.is_optional else outcome

    def _untried(self, unit: ChangedUnit, outcome: SuiteOutcome) -> Unit:
        shown = self.change.untried(unit, "no page shows it" if outcome.observed else "the tests did not run")
        return structs.replace(shown, next=shown.next or next_step(unit.path))

    def _run(self, run: Run) -> SuiteOutcome:
        units, context = self._to_try(), self.context
        others = [unit for unit in self.change.units if not (unit.is_inert or unit in units)]
        excused = [unit for unit in units if self.change.acceptance_of(unit)]
        # Where another suite has shown the fix, this one need not.
        context = replace(context, intent=None) if context.intent == "fix" and self._is_caught else context
        outcome = run(self.suite, units, others, excused, self._sides, context)
        if not outcome.observed and outcome.gaps[0].reason is Reason.UNAVAILABLE:
            gap = outcome.gaps[0]
            outcome.gaps[0] = structs.replace(gap, next=remedy_for(gap.summary, self.suite.id) or gap.next)
            if self.suite.is_optional and not self._is_edited and is_lasting(outcome):
                write_atomically(self._note, outcome.summary.encode())
        # A stylesheet that no test notices is as harmless as it was.
        outcome.units = {u: seen for u, seen in outcome.units.items() if not (u.routine and seen.evidence.is_open)}
        needs_nothing = all(unit.routine for unit in self.change.units) and context.intent != "fix"
        if outcome.observed and not outcome.control.caught and needs_nothing:
            outcome.control = NO_BEHAVIOUR
        return outcome

    def _to_try(self) -> list[ChangedUnit]:
        """Each costs a run or more, so none is tried unless a browser test came with it, or the verdict needs it."""
        outcomes = list(self.earlier.values())
        seen = [
            [self.change.with_acceptance(unit, shown) for unit, shown in outcome.units.items()] for outcome in outcomes
        ]
        settled = {u for each in outcomes for u, shown in each.units.items() if shown.evidence in _SETTLED}
        has_test = any(change.role is not Role.HARNESS for change in self._sides.tests)
        if has_test or (self.context.intent == "fix" and not self._is_caught):
            return [unit for unit in self._shown if unit not in settled]
        wanted = {unit.digest for units in seen for unit in unverified(units)}
        units = (
            unit for unit in self._shown if not (unit.routine or unit in settled or self.change.acceptance_of(unit))
        )
        return [unit for unit in units if unit.digest in wanted or not outcomes]

    def _lent(self, outcome: SuiteOutcome) -> SuiteOutcome:
        """Its evidence goes to the suites that answer for those units. What it does not show is not held against it."""
        if any(map(rules.contradicts, outcome.findings)):
            return replace(outcome, units={})
        for other in self.earlier.values():
            for unit in other.units.keys() & outcome.units.keys():
                other.units[unit] = strongest([other.units[unit], outcome.units[unit]])[0]
            is_proved = any(shown.evidence is Evidence.PROVED for shown in other.units.values())
            if (
                is_proved
                and outcome.control.caught
                and other.control.outcome is Outcome.NOT_RUN
                and other.control.method
            ):
                # Its own controls ran out of time, and are no longer needed.
                other.control = structs.replace(other.control, outcome=Outcome.MISSED)
        outcome.units = {}
        outcome.details |= evidence_of(Standing(extra=True))
        if not outcome.cut_short:
            outcome.gaps = []
            outcome.control = outcome.control if outcome.control.caught else _LEFT_TO_OTHERS
        if self._is_caught:
            outcome.shown_by_old_test = True
            outcome.findings = [finding for finding in outcome.findings if finding.rule != rules.CANNOT_FAIL.id]
        return outcome

    def _advise(self, why: str) -> None:
        advice = f"The suite `{self.suite.id}` could show it, but was not run: {why}."
        for outcome in self.earlier.values():
            # The answer may be another once the suite can run.
            outcome.is_provisional |= not self.found.why_not and bool(_MAY_PASS.search(why))
            for unit in (unit for unit in self._shown if unit in outcome.units):
                shown = outcome.units[unit]
                if shown.evidence.is_open and shown.next:
                    outcome.units[unit] = structs.replace(shown, next=f"{shown.next} {advice}")
                    outcome.is_provisional |= self.found.command is not None

    def _set_aside(self, why: str) -> SuiteOutcome:
        return SuiteOutcome(why, observed=False, details=evidence_of(Standing(set_aside=why.strip())))

    @property
    def _note(self) -> Path:
        context, suite = self.context, self.suite
        key = digest(context.base.id, suite.command, suite.spec, context.environment.fingerprint())
        return context.repository.state / "runs" / f"browser-{key}"

    def _remembered(self) -> str | None:
        """To learn again that a suite cannot run could cost every verify a minute."""
        if self.context.fresh or self._is_edited or not self.suite.is_optional or not self._note.exists():
            return None
        is_recent = time.time() - self._note.stat().st_mtime < REMEMBERED_SECONDS
        return f"{self._note.read_text()} (as of an earlier run; --fresh tries again)" if is_recent else None


_SETTLED = (Evidence.PROVED, Evidence.SAME)
_LEFT_TO_OTHERS = structs.replace(NO_BEHAVIOUR, summary="other suites answer for the change")
_REMEDIES = {
    r"no Chromium|Playwright's own Chromium": "Run `playwright install chromium`, or install Chromium or Chrome.",
    _PORT_TAKEN: "Stop that server, then verify again.",
    r"start no server|nothing builds|a server at|in a container|does not serve": (
        "Have `webServer` in its settings, or `setup` under [checks.{id}] in the contract, start all that it needs."
    ),
    r"could write to the database": 'If it may, add [checks.{id}] with kind = "tests" to the contract.',
    r"does not run|only if the contract": "Run it yourself, or name it in the contract with `run` and `report`.",
}


def remedy_for(why: str, check_id: str) -> str:
    return next((text.format(id=check_id) for sign, text in _REMEDIES.items() if re.search(sign, why)), "")
