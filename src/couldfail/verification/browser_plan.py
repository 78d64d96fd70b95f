"""Adds the browser suites to a plan, and lists as not run those that turned out not to count."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import convert, structs

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.suite import Suite
from couldfail.core.change import FileChange
from couldfail.core.contract import SuiteSpec, as_tuple
from couldfail.core.errors import UnavailableError
from couldfail.core.evidence import Standing
from couldfail.core.globs import is_within
from couldfail.core.report import Evaluation, NotRun
from couldfail.databases.addresses import read_settings
from couldfail.engine.scratch import project_in
from couldfail.runners.browser_runs import BrowserUse, Part, has_download
from couldfail.runners.browser_suites import (
    BrowserSuite,
    apart_from,
    builds,
    detect_browser_suites,
    runs_only_playwright,
    with_ids,
)
from couldfail.runners.workspaces import dependencies
from couldfail.verification.plan import Plan, Planner, why_not_run
from couldfail.verification.request import ChosenContract
from couldfail.workspace.trees import Tree
from couldfail.workspace.variables import inherited

_PORTS = "the browser tests' ports"
_NO_CHROMIUM = "there is no Chromium"


def browser_suites(tree: Tree) -> list[BrowserSuite]:
    """Each has `why_not` if it is known not to run. What its settings or a taken port prevent shows only in a run."""
    found = detect_browser_suites(project_in(tree, ""))
    if any(suite.command for suite in found) and not (_chromium() or has_download()):
        return [replace(suite, why_not=suite.why_not or _NO_CHROMIUM) for suite in found]
    return found


def plan_with_browsers(
    chosen: ChosenContract, context: CheckContext, changes: Sequence[FileChange] | None, partial: str | None = None
) -> Plan:
    """The last two are as for `Planner`."""
    pairs = _paired(browser_suites(context.base), browser_suites(context.work))
    checks, ids = chosen.contract.checks, {found.id for found, _ in pairs if not found.is_collected}
    # A check with such an id gives that suite its terms, and leaves the detection of the others as it is.
    terms = {
        name: spec for name, spec in checks.items() if name in ids and isinstance(spec, SuiteSpec) and not spec.report
    }
    rest = structs.replace(chosen.contract, checks={name: spec for name, spec in checks.items() if name not in terms})
    base, work = context.base, context.work
    plan = Planner(
        structs.replace(chosen, contract=rest), base, work, changes, lambda: context.packages(work), partial
    ).plan()
    if not pairs:
        return plan
    chromium, added = _chromium(), []
    for found, base_command in pairs:
        if pairs[1:]:
            own = [package for package in context.packages(work) if package.dir == found.dir]
            uses = [package.dir for package in dependencies(context.packages(work), own)]
            found = apart_from(found, (other for other, _ in pairs), uses)
        spec = terms.get(found.id) if chosen.trusted else None
        same = [suite for suite in plan.suites if _is_the_same(suite, found, work)]
        named = next((suite for suite in same if suite.id in checks and suite.trusted), None)
        is_taken = found.id in checks and found.id not in terms
        if found.is_collected:
            plan.suites = [_with_use(suite, found, BrowserUse(Part.SOME, chromium)) for suite in plan.suites]
        elif (named and named.spec.report) or (is_taken and chosen.trusted and checks[found.id].kind == "tests"):
            continue
        elif why := why_not_run(spec, changes) if spec else "the tests are off" * plan.tests_are_off:
            plan.not_run.append(NotRun(found.id, why))
        else:
            plan.suites = [_with_use(s, found, BrowserUse(Part.NONE)) for s in plan.suites if s not in same]
            found = replace(found, id=named.id if named else found.id + "-detected" * is_taken)
            suite = _suite(found, base_command, named.spec if named else spec, chromium, work)
            added.append(_kept_from_data(suite, found, context) if suite.is_optional and found.command else suite)
    ordinary = [suite for suite in plan.suites if suite.command or suite.id in checks or not added]
    idle = any(isinstance(checks.get(each.id), SuiteSpec) for each in plan.not_run)
    plan.suites = _together(ordinary, added, has_idle_suites=idle)
    return plan


def set_aside(plan: Plan, evaluations: dict[str, Evaluation]) -> None:
    for suite in [suite for suite in plan.suites if suite.browser and suite.id in evaluations]:
        if why := convert(evaluations[suite.id].evidence, Standing).set_aside:
            plan.suites.remove(suite)
            plan.not_run.append(NotRun(suite.id, why))
            del evaluations[suite.id]


def _paired(before: Sequence[BrowserSuite], after: Sequence[BrowserSuite]) -> list[tuple[BrowserSuite, str | None]]:
    """Each suite with the base's command. One that the work hides is still expected, unless it has moved."""
    old, new = ({(s.tool, s.dir, s.family): s for s in suites} for suites in (before, after))
    moved = {(tool, family) for tool, _, family in new.keys() - old.keys()}
    hidden = [s for key, s in old.items() if key not in new and s.command and (s.tool, s.family) not in moved]
    suites = with_ids([*after, *(replace(suite, command=suite.plain_command) for suite in hidden)])
    pairs = ((suite, old.get((suite.tool, suite.dir, suite.family))) for suite in suites)
    return [
        (replace(now, is_rewritten=was.recipe != now.recipe), was.command) if was else (now, None) for now, was in pairs
    ]


def _is_the_same(suite: Suite, found: BrowserSuite, work: Tree) -> bool:
    if suite.spec.dir not in (found.dir, found.dir if suite.command else "") or found.tool != "Playwright":
        return False
    return (
        not suite.command
        or suite.command == found.command
        or runs_only_playwright(project_in(work, found.dir), suite.command)
    )


def _with_use(suite: Suite, found: BrowserSuite, use: BrowserUse) -> Suite:
    concerns = suite.family in (None, found.family) and is_within(found.dir, suite.spec.dir) and found.command
    is_free = not suite.spec.report and not (suite.use and suite.use.part is Part.SOME)
    return replace(suite, use=use) if concerns and is_free else suite


def _suite(
    found: BrowserSuite, base_command: str | None, terms: SuiteSpec | None, chromium: str | None, work: Tree
) -> Suite:
    spec = terms or SuiteSpec()
    spec = structs.replace(spec, dir=spec.dir or found.dir, exclusive=(*as_tuple(spec.exclusive), _PORTS))
    if spec.run:
        why_not = found.why_not if found.why_not == _NO_CHROMIUM else None
        found = replace(found, command=spec.run, builds=builds(project_in(work, spec.dir), spec.run), why_not=why_not)
        base_command = spec.run
    use = BrowserUse(Part.ALL, chromium, builds=found.builds or bool(spec.setup))
    return Suite(
        found.id, spec, found.command, base_command, found.family, browser=found, use=use, is_optional=not terms
    )


def _kept_from_data(suite: Suite, found: BrowserSuite, context: CheckContext) -> Suite:
    """Its server uses the development database, and its script may reset that. Nobody has asked for this run."""
    hosts = read_settings(context.repository.root, found.dir, (), inherited()).shared_hosts
    if found.why_not or not hosts:
        return suite
    why = f"its server could write to the database at {hosts[0]}, for which a run gets no throwaway"
    # The work does not get rid of the suite by naming such a database.
    is_the_works = all(any(host in c.new and host not in c.old for c in context.changes) for host in hosts)
    return replace(suite, browser=replace(found, why_not=why), is_optional=not is_the_works)


def _together(ordinary: list[Suite], browsers: list[Suite], *, has_idle_suites: bool) -> list[Suite]:
    """Where no other suite runs, the first browser suite answers for the change. With no other at all, it has to."""
    browsers.sort(key=lambda suite: bool(suite.browser and suite.browser.why_not))
    first = [] if any(suite.trusted for suite in ordinary) else browsers[:1]
    first = first if has_idle_suites else [replace(suite, is_optional=False) for suite in first]
    extra = (replace(s, use=s.use and structs.replace(s.use, is_extra=True)) for s in browsers[len(first) :])
    return [*ordinary, *first, *extra]


def _chromium() -> str | None:
    from couldfail.checks.http.chromium import find_chromium

    try:
        return find_chromium()
    except UnavailableError:
        return None  # Playwright may have one of its own, and `browser_suites` tells if it has not.
