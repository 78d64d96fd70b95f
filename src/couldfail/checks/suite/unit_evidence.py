"""Puts into words what one suite showed about each unit."""

from msgspec.structs import replace

from couldfail.checks.routine.files import next_step
from couldfail.core.roles import family_of
from couldfail.core.units import Evidence, Unit
from couldfail.engine.unit_trials import UnitTrials
from couldfail.engine.units import ChangedUnit

ADD_A_TEST = "Add a test that fails without this change and passes with it."


def evidence_in(trials: UnitTrials, *, tried: bool) -> dict[ChangedUnit, Unit]:
    """`tried` is False where the controls did not get to run."""
    return {unit: _evidence(trials, unit, tried=tried) for unit in dict.fromkeys([*trials.units, *trials.shown])}


def _untried(trials: UnitTrials, unit: ChangedUnit) -> bool:
    return any(trials.reach.reaches(case, unit) for case in trials.revert.untried(trials.trial.passing))


def _evidence(trials: UnitTrials, unit: ChangedUnit, *, tried: bool) -> Unit:
    not_run = tuple(line for line in trials.reach.lines_not_run(unit) if not unit.untestable([line]))
    if unit in trials.shown:
        return replace(unit.reported(*trials.shown[unit]), lines_not_run=not_run if trials.reach.runs(unit) else ())
    is_code = unit.has_grammar and trials.trial.first.is_of_its_family(unit.path)
    verb = "run" if family_of(unit.path) else "read"
    runs = trials.runs(unit) if tried else trials.reach.runs(unit)
    if runs and unit.is_removed:
        shown = unit.reported(Evidence.RAN, "it was removed, may still be in use, and no test notices")
    elif runs:
        unnoticed = trials.unnoticed.get(unit)
        if unnoticed is None and tried and not trials.revert.telling and not _untried(trials, unit):
            unnoticed = "they pass without it too" if unit.is_new else "none notices when it is put back"
        shown = unit.reported(
            Evidence.RAN, f"tests {verb} it, " + (f"but {unnoticed}" if unnoticed else "and no more is known")
        )
    elif unit.is_removed:
        shown = unit.reported(Evidence.UNSEEN, "it was removed, may still be in use, and no test sees that")
    else:
        what = "its changed lines" if unit.is_function and trials.reach.is_entered(unit) else "it"
        why = f"no test was seen to {verb} it" if runs is None else f"no test {verb}s {what}"
        shown = unit.reported(Evidence.UNSEEN, why)
    is_alike, compared = trials.replay.sameness_of(unit) if tried else (False, "")
    if compared and not is_alike:
        shown = replace(shown, why=f"{shown.why}; {compared}")
    return replace(shown, lines_not_run=not_run, next=ADD_A_TEST if is_code else next_step(unit.path))
