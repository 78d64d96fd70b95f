"""The secrets that a report on an exam must not show."""

from couldfail.core.kinds.common import RunSpec
from couldfail.verification.inputs import Exam
from couldfail.workspace.known_secrets import known_secrets


def secrets_of(exam: Exam) -> list[str]:
    specs = exam.chosen.contract.checks.values()
    return known_secrets(exam.repository.root, *(spec.variables_set() for spec in specs if isinstance(spec, RunSpec)))
