"""What the contract says about one of the project's own checks."""

import posixpath
import shlex
from collections.abc import Mapping, Sequence

from couldfail.checks.project.detection import ALEMBIC, DJANGO, Check
from couldfail.checks.project.scripts import Step, steps_in
from couldfail.checks.project.tools import tool_for
from couldfail.checks.suite.suite import Suite
from couldfail.core.contract import SuiteSpec, as_tuple
from couldfail.core.globs import is_within
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.common import CheckSpec
from couldfail.core.kinds.project import ProjectSpec
from couldfail.databases.plan import mode_of
from couldfail.runners.runner import Project


def why_off(check: Check, spec: ProjectSpec) -> str:
    reason = spec.off or next((spec.skip[key] for key in (check.id, check.name, check.kind) if key in spec.skip), None)
    return f"off: {reason}" if reason else check.refusal


def spec_for(check: Check, own: ProjectSpec, suites: Sequence[Suite]) -> ProjectSpec:
    """With what the nearest suite in its language needs, but for the keys that the contract gives `own`."""
    around = (s.spec for s in suites if s.trusted and s.family in (None, check.family))
    near = [spec for spec in around if is_within(check.dir, spec.dir)]
    suite = max(near, key=lambda spec: len(spec.dir), default=SuiteSpec())
    home = shlex.quote(posixpath.relpath((not own.setup and suite.dir) or ".", check.dir or "."))
    setup = as_tuple(own.setup or suite.setup)
    is_shared = mode_of(own if own.database else suite) == "shared"
    # Only Alembic needs the schema of its own side, which takes time to make.
    migrates = check.name == ALEMBIC and not is_shared
    return ProjectSpec(
        database="migrated" if migrates else "shared" if is_shared else "copied",
        migrate=(own.migrate or suite.migrate) if migrates else None,
        dir=check.dir,
        timeout=own.timeout,
        network=own.network,
        setup=setup if home == "." else tuple(f"cd {home} && {{ {each}\n}}" for each in setup),
        env=own.env or suite.env or suite.needed().variables,
        exclusive=own.exclusive or (suite.exclusive if suite.setup else ()),
        copy=own.copy or suite.copy,
        link=own.link or suite.link,
        writable=own.writable or suite.writable,
    )


def run_by(check: Check, specs: Mapping[str, CheckSpec], sides: Sequence[Project]) -> str:
    """Says which of the contract's checks runs it on every side. Their call of a tool counts, whatever its flags."""
    for name, spec in specs.items():
        if not isinstance(spec, SuiteSpec | CommandSpec) or not spec.run:
            continue
        calls = (steps_in(side, spec.run, spec.dir) for side in sides)
        if all(_is_among(check, [s for s in steps if s.folder == check.dir and not s.tolerated]) for steps in calls):
            return f"the check {name} runs it"
    return ""


def _is_among(check: Check, steps: Sequence[Step]) -> bool:
    if check.script:
        return {step.words for step in check.script} <= {step.words for step in steps}
    if check.tool:
        return any(tool_for(step.words) is check.tool for step in steps)
    telling = ("makemigrations", "--check") if check.name == DJANGO else check.words[-2:]
    return any(set(telling) <= set(step.text.split()) for step in steps)
