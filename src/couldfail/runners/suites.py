"""Every test suite of a repository, each with the folder that it runs in."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from shlex import quote

from msgspec import structs

from couldfail.core.globs import is_within
from couldfail.core.roles import Role, family_of, named_as_tests, role_of
from couldfail.runners.families import FAMILIES
from couldfail.runners.node_project import test_script
from couldfail.runners.registry import Detected, detect_here
from couldfail.runners.runner import Project
from couldfail.runners.workspaces import ECOSYSTEMS, declared_members, folders_with, javascript

_MARKS_A_PROJECT = ("requirements.txt", *(name for family in FAMILIES.values() for name in family.manifests))
_NOT_A_PROJECT = re.compile(r"(^|/)(examples?|docs?|tests?|benchmarks)(/|$)")
_MAX_DEPTH = 3
_TESTS = (Role.TEST, Role.SUPPORT)


def detect_below(project: Project) -> list[Detected]:
    """A folder gets a suite of its own unless one further out runs its tests."""
    marked = folders_with(project, _MARKS_A_PROJECT)
    inner = {f for f in marked if f and f.count("/") < _MAX_DEPTH and not _NOT_A_PROJECT.search(f)}
    folders = sorted(inner.union(declared_members(project) if any(marked) or project.has("nx.json") else ()))
    if not folders:
        return detect_here(project)
    outermost = detect_here(_without(project, folders))
    below = [suite for folder in folders for suite in detect_here(replace(project, dir=folder))]
    found: list[Detected] = []
    for suite in (*outermost, *below):
        above = [each for each in found if each.family == suite.family and is_within(suite.dir, each.dir)]
        is_run = any(_runs(outer, project, suite, project) for outer in above)
        if not is_run and not _hands_on(project, suite, below, folders):
            found.append(suite)
    found = [kept for suite in found if (kept := _beside(project, suite, found))]
    families = {suite.family for suite in found}
    return [*found, *(suite for suite in detect_here(project) if suite.family not in families)]


def outlives(suite: Detected, after: Sequence[Detected], base: Project, work: Project) -> bool:
    """Whether a suite of the base still has to run, though it is not among those detected on the work."""
    own = [path for path in work.paths if is_within(path, suite.dir) and family_of(path) == suite.family]
    others = [each for each in after if each.family == suite.family]
    if own and (above := [each for each in others if is_within(suite.dir, each.dir)]):
        # That a command further out now runs it is only the work's word.
        can_run = suite in detect_here(replace(work, dir=suite.dir))
        return can_run or not any(_runs(outer, work, suite, base) for outer in above)
    if inner := tuple(f"{each.dir}/" for each in others if is_within(each.dir, suite.dir)):
        return any(not path.startswith(inner) for path in named_as_tests(own))
    return bool(own)


def _runs(outer: Detected, of_outer: Project, inner: Detected, of_inner: Project) -> bool:
    ecosystem = ECOSYSTEMS.get(outer.family)
    places = replace(of_outer, dir=outer.dir), replace(of_inner, dir=inner.dir)
    return ecosystem is None or ecosystem.runs_member(*places, outer.runner)


def _hands_on(project: Project, suite: Detected, below: Sequence[Detected], folders: Sequence[str]) -> bool:
    """Whether its members' suites are all that it runs. Run by themselves, only those that a change concerns are."""
    if suite.family != "javascript" or not javascript.only_calls_members(replace(project, dir=suite.dir)):
        return False
    known = {each.dir for each in below if each.family == suite.family and is_within(each.dir, suite.dir)} - {suite.dir}
    others = (folder for folder in folders if is_within(folder, suite.dir) and folder not in (*known, suite.dir))
    return bool(known) and not any(test_script(replace(project, dir=folder)) for folder in others)


def _beside(project: Project, suite: Detected, found: Sequence[Detected]) -> Detected | None:
    """As it is without the suites inside it. None if their tests were all that it was detected by."""
    inner = [s.dir for s in found if s.family == suite.family and s is not suite and is_within(s.dir, suite.dir)]
    if not inner:
        return suite
    prefixes = tuple(f"{folder}/" for folder in inner)
    paths = {path: None for path in project.paths if not path.startswith(prefixes)}
    rest = replace(project, dir=suite.dir, paths=paths)
    own = next((each for each in detect_here(rest) if each.family == suite.family), None)
    has_tests = any(family_of(path) == suite.family and role_of(path) in _TESTS for path in rest.files())
    if suite.family == "javascript":
        return suite if has_tests or test_script(rest) else None
    if own is None or own.runner != "pytest":
        return own
    ignored = "".join(f" --ignore={quote(posixpath.relpath(folder, suite.dir or '.'))}" for folder in inner)
    return structs.replace(own, command=own.command + ignored) if has_tests else None


def _without(project: Project, folders: list[str]) -> Project:
    """Test files alone make a suite, so a root with no manifest must not claim those of the projects below it."""
    own = {name for name, family in FAMILIES.items() if any(map(project.has, family.manifests))}
    prefixes = tuple(f"{folder}/" for folder in folders)
    paths = {path: None for path in project.paths if not path.startswith(prefixes) or family_of(path) in (None, *own)}
    return replace(project, paths=paths)
