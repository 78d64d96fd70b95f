"""The secrets that a report on an exam must not show."""

from couldfail.core.kinds.common import RunSpec
from couldfail.verification.inputs import VerifyInputs
from couldfail.workspace.known_secrets import known_secrets


def secrets_of(inputs: VerifyInputs) -> list[str]:
    specs = inputs.chosen.contract.checks.values()
    return known_secrets(inputs.repository.root, *(spec.variables_set() for spec in specs if isinstance(spec, RunSpec)))
