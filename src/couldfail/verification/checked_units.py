"""Lets the checks of real state answer for the units that no test proved."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import convert

from couldfail.checks.context import CheckContext
from couldfail.core.contract import as_tuple
from couldfail.core.evidence import Artefacts
from couldfail.core.globs import matches
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.common import CheckSpec
from couldfail.core.kinds.file import FileSpec
from couldfail.core.report import Evaluation
from couldfail.core.roles import family_of
from couldfail.engine.units import ChangedUnit
from couldfail.workspace.locks import OutOfBudgetError


def checked_by(
    holding: Mapping[str, tuple[CheckSpec, Evaluation]],
    wanted: Collection[str],
    units: Sequence[ChangedUnit],
    context: CheckContext,
) -> dict[str, str]:
    """Why each digest in `wanted` is checked. A linter reads code too, so only acceptance answers for code."""
    found: dict[str, str] = {}
    for name, (spec, evaluation) in holding.items():
        left = [unit for unit in units if unit.digest in wanted and unit.digest not in found]
        data = [unit for unit in left if family_of(unit.path) is None]
        if isinstance(spec, FileSpec):
            read = {file.path for file in convert(evaluation.evidence, Artefacts).files if file.source == "tree"}
            found |= {unit.digest: f"the check {name} reads it" for unit in data if unit.path in read}
        elif isinstance(spec, CommandSpec) and spec.acceptance and len(units) == 1:
            found |= {unit.digest: f"the acceptance check {name} fails without it" for unit in left}
        elif isinstance(spec, CommandSpec) and spec.expect == "success":
            patterns = as_tuple(spec.when)
            asked = left if spec.acceptance else [unit for unit in data if not patterns or matches(unit.path, patterns)]
            found |= dict.fromkeys(
                _noticed(name, spec, asked, context), f"the check {name} {'runs' if spec.acceptance else 'reads'} it"
            )
    return found


def _noticed(name: str, spec: CommandSpec, units: Sequence[ChangedUnit], context: CheckContext) -> list[str]:
    from couldfail.checks.command.reads import traps_noticed

    traps = {unit.digest: unit.trap for unit in units if unit.trap}
    try:
        noticed = traps_noticed(name, spec, context, list(dict.fromkeys(traps.values()))) if traps else []
    except OutOfBudgetError:
        context.progress.warn(f"the budget ran out before {name} was shown to read the changes that no test proves")
        return []
    return [digest for digest, trap in traps.items() if trap in noticed]
