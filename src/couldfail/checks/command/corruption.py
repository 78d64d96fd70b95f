"""The default control: the command must fail when the files that it should read are corrupted."""

import posixpath
import re
from collections.abc import Iterator

from couldfail.checks.command.attempt import Runner
from couldfail.checks.command.check_files import declared, is_checker, mentioned_by
from couldfail.checks.command.faults import after_setup
from couldfail.checks.command.named_files import Files, Use, is_shell_script, named_in
from couldfail.checks.context import CheckContext
from couldfail.core import controls
from couldfail.core.contract import as_tuple
from couldfail.core.controls import Ending, Seen, catches
from couldfail.core.globs import is_within, matches
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.roles import Role, family_of, role_of
from couldfail.core.text import some_of
from couldfail.engine.units import GARBAGE
from couldfail.sandbox.refusals import ALLOW_IT
from couldfail.workspace.ignored import is_dependency

MAX_FILES = 500

_TOOL_SETTINGS = re.compile(
    r"(GNU)?[Mm]akefile|.*\.mk|\.?[Jj]ustfile|Taskfile\..*|Rakefile|Gemfile|CMakeLists\.txt|pom\.xml|.*\.gradle(\.kts)?"
    r"|package(-lock)?\.json|[jt]sconfig.*\.json|(biome|deno|turbo|nx|composer|pyrightconfig)\.jsonc?|pnpm-.*\.yaml"
    r"|(pyproject|Cargo|ruff|uv|mise|clippy|rustfmt|rust-toolchain|couldfail)\.toml|setup\.(py|cfg)|go\.(mod|sum|work)"
    r"|(mypy|tox|pytest)\.ini|pylintrc|(requirements|constraints).*\.txt|.*\.lock|.*\.config\.[cm]?[jt]s|\..*"
)
_TOOL_FOLDER = re.compile(r"(^|/)(scripts?|tools?|\.?ci|hack)/")


def by_corruption(runner: Runner) -> Seen:
    tried: list[str] = []
    for paths, what in _rounds(runner.spec, runner.context):
        if not paths:
            continue
        paths = _spread(paths)
        tried = tried or paths
        runner.scratch.prepare(runner.context.work, "with its files corrupted", broken=True)
        for path in paths:
            runner.scratch.put(
                path, GARBAGE.encode(), executable=runner.context.work.listing[path].startswith("100755")
            )
        # It is the command that has to notice, not its setup.
        broke_setup = runner.set_up() is not None
        attempt = runner.attempt("corrupted")
        ending = after_setup(attempt, broke_setup=broke_setup)
        if catches(ending, controls.CORRUPTION):
            return Seen(ending, f"it fails with {what} corrupted: {some_of(paths)}")
        if ending is not Ending.PASSED:
            advice = ALLOW_IT if attempt.refused else "Name the files that it checks in `reads`, or give a `fault`."
            return Seen(ending, f"with {some_of(paths)} corrupted it {attempt.why}", advice)
    advice = "Let its failures through. If it is not meant to read those files, set `reads`, `when` or `fault`."
    if tried:
        return Seen(Ending.PASSED, f"it also passes with {some_of(tried)} corrupted", advice)
    why = "`reads` matches no file" if runner.spec.reads else "there is no file that it could be shown to read"
    return Seen(Ending.PASSED, why, "Name the files that it checks in `reads`, or give a `fault`.")


def _rounds(spec: CommandSpec, context: CheckContext) -> Iterator[tuple[list[str], str]]:
    """Each is tried only if the one before went unnoticed."""
    files = Files(context.repository.root, context.work.listing.keys(), context.work.texts)
    regular = [path for path, details in context.work.listing.items() if details.startswith("100")]
    changed = {change.path for change in context.changes}
    uses = [named for command in (spec.run, *as_tuple(spec.setup)) for named in named_in(command, spec.dir, files)]
    # Breaking the command's own machinery would fail `lint || true` as well.
    machinery = {named.path for named in uses if named.use in (Use.RECIPE, Use.SETTINGS)}
    for tool in {named.path for named in uses if named.use is Use.SCRIPT and _is_tool(named.path, spec, files)}:
        home = posixpath.dirname(tool)
        machinery |= {tool, *(path for path in mentioned_by(tool, files) if home and posixpath.dirname(path) == home)}
    operands = {named.path for named in uses if named.use in (Use.INPUT, Use.INSPECTED)}
    if spec.reads:
        patterns = declared(spec, spec.reads, files)
        read = [path for path in regular if matches(path, patterns) and (path not in machinery or path in patterns)]
        yield ([path for path in read if path in changed] or read), "what it reads"
        return
    within = [
        path
        for path in regular
        if (path in operands or (_is_in_scope(path, spec) and not _is_settings(path))) and path not in machinery
    ]
    prose = {path for path in within if role_of(path) is Role.DOCS and path not in operands}
    touched = [path for path in within if path in changed and path not in prose]
    others = [path for path in within if path not in changed and path not in prose]
    if touched:
        yield touched, "the changed files"
        # A linter rightly ignores a change to tests alone, or in another language, but not one in its own.
        languages = {_language(path) for path in touched if not role_of(path).test_side}
        code_changed = any(role_of(path) is Role.SOURCE for path in touched)
        unlike = [path for path in others if _language(path) not in languages]
        yield [path for path in unlike if family_of(path) or not code_changed], "unchanged files"
    else:
        yield others, "unchanged files"
        yield sorted(prose & changed or prose), "docs"


def _is_tool(path: str, spec: CommandSpec, files: Files) -> bool:
    if matches(path, as_tuple(spec.subject)):
        return False
    return is_shell_script(path, files) or bool(_TOOL_FOLDER.search(path)) or is_checker(path, files)


def _is_in_scope(path: str, spec: CommandSpec) -> bool:
    return (matches(path, as_tuple(spec.when)) if spec.when else is_within(path, spec.dir)) and not is_dependency(path)


def _is_settings(path: str) -> bool:
    return role_of(path) is Role.HARNESS or bool(_TOOL_SETTINGS.fullmatch(posixpath.basename(path)))


def _language(path: str) -> str:
    family = family_of(path)
    return family if family and family != "other" else posixpath.splitext(path)[1]


def _spread(paths: list[str]) -> list[str]:
    """Of very many, one from each folder and type comes before a second from any."""
    seen: dict[tuple[str, str], int] = {}
    rank = {}
    for path in paths:
        group = posixpath.dirname(path), _language(path)
        rank[path] = seen[group] = seen.get(group, 0) + 1
    return sorted(sorted(paths, key=lambda path: (rank[path], path.count("/")))[:MAX_FILES])
