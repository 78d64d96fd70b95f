"""Which checks run, from the contract and from what is detected."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from couldfail.checks.suite.suite import Suite
from couldfail.core.change import FileChange
from couldfail.core.contract import DiffSpec, OfTheTree, SuiteSpec, as_tuple
from couldfail.core.errors import UsageError
from couldfail.core.globs import is_within, matches
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.common import CheckSpec, RunSpec
from couldfail.core.kinds.project import PROJECT, ProjectSpec
from couldfail.core.report import NotRun
from couldfail.databases.plan import mode_of
from couldfail.engine.scratch import project_in
from couldfail.runners.families import FAMILIES
from couldfail.runners.registry import Detected, detect_here
from couldfail.runners.suites import detect_below, outlives
from couldfail.runners.workspaces import dependencies
from couldfail.runners.workspaces.package import Package
from couldfail.verification.concerned import concerned
from couldfail.verification.request import ChosenContract
from couldfail.workspace.trees import Tree

_Spec = TypeVar("_Spec", bound=CheckSpec)


@dataclass
class Plan:
    suites: list[Suite] = field(default_factory=list)
    diffs: dict[str, DiffSpec] = field(default_factory=dict)
    project: dict[str, ProjectSpec] = field(default_factory=dict)
    of_state: dict[str, CheckSpec] = field(default_factory=dict)
    """The checks that read anything but the tree."""
    not_run: list[NotRun] = field(default_factory=list)
    tests_are_off: bool = False


def check_ids(found: Sequence[Detected]) -> list[str]:
    names = [re.sub(r"[^\w-]+", "-", suite.dir) or suite.runner for suite in found]
    names = [
        name if names.count(name) == 1 else f"{name}-{suite.runner}" for name, suite in zip(names, found, strict=True)
    ]
    names = [f"{name}-{names[:at].count(name) + 1}" if name in names[:at] else name for at, name in enumerate(names)]
    return [
        "tests" if position == 0 and (len(found) == 1 or not found[0].dir) else f"tests-{name}"
        for position, name in enumerate(names)
    ]


class Planner:
    def __init__(
        self,
        chosen: ChosenContract,
        base: Tree,
        work: Tree,
        changes: Sequence[FileChange] | None,
        packages: Callable[[], Sequence[Package]],
        partial: str | None = None,
    ) -> None:
        """`partial` says why the task cannot be finished yet. With no `changes`, every check is planned."""
        self._packages, self._partial = packages, partial
        self._chosen, self._base, self._work, self._changes = chosen, base, work, changes
        self._plan = Plan()

    def plan(self) -> Plan:
        plan, trusted = self._plan, self._chosen.trusted
        checks = {name: spec if trusted else disarmed(spec) for name, spec in self._chosen.contract.checks.items()}
        diffs = {name: spec for name, spec in checks.items() if isinstance(spec, DiffSpec)} or {"diff": DiffSpec()}
        plan.diffs = {name: spec for name, spec in diffs.items() if self._runs(name, spec)}
        project = project_check(checks, trusted=trusted)
        plan.project = {name: spec for name, spec in project.items() if self._runs(name, spec)}
        named = {name: spec for name, spec in checks.items() if isinstance(spec, SuiteSpec)}
        plan.tests_are_off = bool(named) and all(spec.off for spec in named.values())
        for name, spec in named.items():
            if self._runs(name, spec):
                plan.suites += self._from_contract(name, spec)
        if not named:
            plan.suites += self._detected(SuiteSpec())
        elif not trusted:
            self._add_detected_beside_the_works()
        if plan.suites[1:]:
            plan.suites = [dataclasses.replace(suite, uses=self._used_by(suite)) for suite in plan.suites]
        of_state = {name: spec for name, spec in checks.items() if not isinstance(spec, OfTheTree)}
        plan.of_state = {name: spec for name, spec in of_state.items() if self._runs(name, spec)}
        return plan

    def _used_by(self, suite: Suite) -> tuple[str, ...]:
        packages = self._packages()
        folders = (suite.spec.dir, *suite.inner)
        own = [each for each in packages if each.dir in folders and suite.family in (None, each.family)]
        used = (each.dir for each in dependencies(packages, own) if not is_within(suite.spec.dir, each.dir))
        return tuple(dict.fromkeys((*used, *suite.inner)))

    def _runs(self, name: str, spec: CheckSpec) -> bool:
        is_of_the_whole = spec.needs_delivery or is_acceptance(spec) or spec.kind == "file"
        if why := why_not_run(spec, self._changes) or (self._partial if is_of_the_whole else None):
            self._plan.not_run.append(NotRun(name, why))
        return not why

    def _from_contract(self, name: str, spec: SuiteSpec) -> Iterator[Suite]:
        there = [any(is_within(path, spec.dir) for path in tree.paths) for tree in (self._base, self._work)]
        if spec.dir and not any(there):
            raise UsageError(f"[checks.{name}]: dir = {spec.dir!r} is not a folder that git tracks in this repository")
        if spec.run:
            families = [name for name, each in FAMILIES.items() if re.search(rf"\b({each.programs})\b", spec.run)]
            family = families[0] if len(families) == 1 else None
            yield Suite(name, spec, spec.run, spec.run if there[0] else None, family, self._chosen.trusted)
        elif (
            name == "tests"
            and not spec.dir
            and sum(spec.kind == "tests" for spec in self._chosen.contract.checks.values()) == 1
        ):
            yield from self._detected(spec, trusted=self._chosen.trusted)
        else:
            before, after = (detect_here(project_in(tree, spec.dir))[:1] for tree in (self._base, self._work))
            found = next(iter(after or before), None)
            commands = (found.command if found else None, before[0].command if before else None)
            yield Suite(name, spec, *commands, found.family if found else None, self._chosen.trusted)

    def _detected(self, spec: SuiteSpec, *, trusted: bool = True) -> list[Suite]:
        """A suite that the work hid from detection is still the base's suite."""
        sides = project_in(self._base, ""), project_in(self._work, "")
        before, after = ({(s.dir, s.family): s for s in detect_below(side)} for side in sides)
        kept = {key: s for key, s in before.items() if key not in after and outlives(s, [*after.values()], *sides)}
        found = list((after | kept).values())
        if not found:
            return [Suite("tests", spec, None, None, None, trusted)]
        running = found
        if found[1:] and self._changes is not None:
            running = concerned(found, self._changes, self._packages()) or found[:1]
        suites = []
        for name, suite in zip(check_ids(found), found, strict=True):
            if suite in running:
                old = before.get((suite.dir, suite.family))
                suites.append(
                    Suite(
                        name,
                        replace(spec, dir=suite.dir),
                        suite.command,
                        old.command if old else None,
                        suite.family,
                        trusted,
                        tuple(
                            s.dir
                            for s in found
                            if s.family == suite.family
                            and s.dir.startswith(suite.dir and f"{suite.dir}/")
                            and s != suite
                        ),
                    )
                )
            else:
                self._plan.not_run.append(NotRun(name, f"nothing changed that `{suite.command}` covers"))
        return suites

    def _add_detected_beside_the_works(self) -> None:
        suites = self._plan.suites
        for detected in self._detected(SuiteSpec()):
            same = (
                s
                for s in suites
                if (s.command, s.spec.dir) == (detected.command, detected.spec.dir) and _is_plain(s.spec)
            )
            if twin := next(same, None):
                suites[suites.index(twin)] = Suite(
                    twin.id, twin.spec, twin.command, detected.base_command, detected.family
                )
            elif detected.command:
                taken = any(suite.id == detected.id for suite in suites)
                name = f"{detected.id}-detected" if taken else detected.id
                suites.append(Suite(name, detected.spec, detected.command, detected.base_command, detected.family))
        running = {suite.id for suite in suites}
        self._plan.not_run = list(dict.fromkeys(entry for entry in self._plan.not_run if entry.id not in running))


def project_check(checks: Mapping[str, CheckSpec], *, trusted: bool) -> dict[str, ProjectSpec]:
    """Any of its keys could weaken it, so none counts in a contract that only the work has."""
    spec = checks.get(PROJECT, ProjectSpec())
    if isinstance(spec, ProjectSpec):
        return {PROJECT: spec if trusted else ProjectSpec()}
    return {f"{PROJECT}-detected": ProjectSpec()}


def is_acceptance(spec: CheckSpec) -> bool:
    return isinstance(spec, CommandSpec) and spec.acceptance


def disarmed(spec: _Spec) -> _Spec:
    """As it counts in a contract that only the work has."""
    spec = replace(spec, off=None, no_control=None, required=spec.required or True, when=())
    # These would let the worker open the sandbox.
    if isinstance(spec, RunSpec) and mode_of(spec) == "shared":
        spec = replace(spec, database="migrated")
    return replace(spec, link=(), writable=(), network=False) if isinstance(spec, RunSpec) else spec


def why_not_run(spec: CheckSpec, changes: Sequence[FileChange] | None) -> str | None:
    patterns = () if changes is None else as_tuple(spec.when)
    paths = (path for change in changes or () for path in (change.path, change.old_path) if path)
    if spec.off:
        return f"off: {spec.off}"
    if patterns and not any(matches(path, patterns) for path in paths):
        return f"nothing changed in {', '.join(patterns)}"
    return None


def _is_plain(spec: SuiteSpec) -> bool:
    """Whether the run is the one that detection would make: these keys could change its results."""
    return not (spec.report or spec.setup or spec.variables_set() or spec.copy or spec.link)
