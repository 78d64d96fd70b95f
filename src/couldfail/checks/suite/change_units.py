"""The units of the whole change, and what is known about each before any test runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from couldfail.checks.context import CheckContext
from couldfail.checks.diff.generated import is_generated
from couldfail.checks.routine.files import Installed, NeedsReview, Routine, classify_files, installed_in
from couldfail.checks.suite import rules
from couldfail.core.change import FileChange
from couldfail.core.contract import as_tuple
from couldfail.core.globs import matches
from couldfail.core.roles import Role
from couldfail.core.units import Evidence, Unit
from couldfail.engine.sides import Sides
from couldfail.engine.splitting import split
from couldfail.engine.units import ChangedUnit, whole_file
from couldfail.syntax.effect import Effect
from couldfail.syntax.languages.language import Host
from couldfail.syntax.untestable import HERE


@dataclass(frozen=True)
class ChangeUnits:
    units: list[ChangedUnit]
    reviews: dict[ChangedUnit, NeedsReview]
    context: CheckContext

    @property
    def for_tests(self) -> list[ChangedUnit]:
        return [unit for unit in self.units if not unit.routine and unit not in self.reviews]

    def untried(self, unit: ChangedUnit, why: str) -> Unit:
        """`why` says why no test has seen it, where that matters."""
        if review := self.reviews.get(unit):
            return structs.replace(unit.reported(Evidence.UNSEEN, review.why), needs_review=True, next=review.next)
        return unit.reported(Evidence.ROUTINE, unit.routine) if unit.routine else unit.reported(Evidence.UNSEEN, why)

    def acceptance_of(self, unit: ChangedUnit) -> str | None:
        """A waiver of `blind-spot` has to name paths, as one for the whole project only ever quietened notices."""
        if accepted := self.context.accepted.get(unit.digest):
            return accepted
        for waiver in self.context.waivers:
            paths = as_tuple(waiver.path)
            if waiver.rule == rules.BLIND_SPOT.id and paths and matches(unit.path, paths):
                return f"waived in the contract: {waiver.reason}"
        return None

    def with_acceptance(self, unit: ChangedUnit, shown: Unit, exemption: str | None = None) -> Unit:
        """`exemption` is the contract's reason why tests need not notice the change."""
        why = self.acceptance_of(unit) or (None if shown.needs_review else exemption)
        return unit.reported(Evidence.ACCEPTED, why) if why and shown.evidence.is_open else shown


def units_of(sides: Sides, context: CheckContext) -> ChangeUnits:
    installed = installed_in(context)
    rulings = classify_files(context.changes, sides.base, sides.work, installed)
    code = {change.path: change for change in sides.code}
    units, reviews, to_split = [], {}, []
    for change in sides.changes:
        ruling = rulings.get(change.path)
        if isinstance(ruling, NeedsReview):
            units.append(replace(whole_file(change, sides), line=ruling.line or min(change.added, default=1)))
            reviews[units[-1]] = ruling
        elif isinstance(ruling, Routine) and not change.role.test_side:
            is_inert = sides.effects.get(change.path, Effect.NONE) is Effect.NONE
            units.append(whole_file(change, sides, ruling.why, is_inert=is_inert))
        elif change.path in code:
            to_split.append(code[change.path])
        elif change.role is Role.DOCS:
            units.append(whole_file(change, sides))
    generated = {change.path for change in to_split if change.old and is_generated(change.path, change.old)}
    return ChangeUnits([*units, *split(sides, to_split, generated, _host(to_split, installed))], reviews, context)


def _host(changes: Sequence[FileChange], installed: Installed) -> Host:
    """The tests' Python may not be couldfail's own. It is looked for only where code asks for its version."""
    asks = any("version_info" in change.new and change.path.endswith(".py") for change in changes)
    interpreter = installed.interpreter("") if asks else None
    return HERE._replace(version=tuple(map(int, re.findall(r"\d+", interpreter.version)[:3]))) if interpreter else HERE
