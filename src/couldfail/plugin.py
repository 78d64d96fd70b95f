"""The names for a package that adds a runner or a kind of check. docs/development.md describes them."""

from couldfail.checks.context import CheckContext as Context
from couldfail.core.cases import Case, Results, Status
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.runners.plan import RunFolder
from couldfail.runners.runner import Capability, Project

__all__ = [
    "Absent",
    "Capability",
    "Case",
    "Context",
    "Control",
    "Evaluation",
    "Finding",
    "Found",
    "Gap",
    "Level",
    "Observation",
    "Outcome",
    "Project",
    "Reading",
    "Reason",
    "Results",
    "RunFolder",
    "Status",
    "Unreadable",
]
