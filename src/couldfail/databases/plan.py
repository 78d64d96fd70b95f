"""What is done about a check's database."""

import re
from collections.abc import Mapping
from typing import Literal

from couldfail.core.contract import SuiteSpec, as_tuple
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.common import RunSpec
from couldfail.core.kinds.http import HttpSpec
from couldfail.databases.signs import OF_A_DATABASE

Mode = Literal["migrated", "copied", "shared"]
_RUNS_TESTS = re.compile(r"test|\bspec\b|jest|mocha|\btox\b|\bnox\b")


def mode_of(spec: RunSpec) -> Mode:
    """A command that runs no tests may be there to look at the user's rows, so it gets a copy of those."""
    if spec.database or spec.migrate:
        return spec.database or "migrated"
    if _has_one_per_slot(spec.variables_set()):
        return "shared"
    runs_tests = isinstance(spec, CommandSpec) and (spec.acceptance or _RUNS_TESTS.search(spec.run))
    return "migrated" if runs_tests or isinstance(spec, SuiteSpec | HttpSpec) else "copied"


def _has_one_per_slot(env: Mapping[str, str]) -> bool:
    return any("COULDFAIL_SLOT" in value and OF_A_DATABASE.search(name) for name, value in env.items())


def commands_of(spec: RunSpec) -> str:
    run = spec.run if isinstance(spec, CommandSpec | SuiteSpec) else None
    return "\n".join(filter(None, [run, spec.migrate, *as_tuple(spec.setup)]))
