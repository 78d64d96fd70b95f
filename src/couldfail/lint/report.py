"""From paths to lint's report."""

import gc
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from couldfail.checks.diff.generated import is_generated
from couldfail.checks.lint_rules import NOT_LINTED
from couldfail.core.contract import FILE_NAME, Waiver, apply_waivers
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.readings import Found, Unreadable
from couldfail.core.report import Evaluation, Finding, Level, Report, build_report, conclude
from couldfail.core.roles import Role, role_of
from couldfail.core.text import plural, some_of, spelt_out
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.lint.files import Target, list_files, parsed, read_text
from couldfail.lint.linter import Linter


def lint(folder: Path, paths: Sequence[Path]) -> Report:
    """Findings are named from `folder`. With no `paths`, all of it is linted."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    folder = folder.resolve()
    listing = list_files(
        [path.parent.resolve() / path.name if path.is_file() else path.resolve() for path in paths] or [folder]
    )
    unread = {_shown(path, folder): why for path, why in listing.unreadable.items()}
    files = {_shown(path, folder): path for path in (*listing.targets, *listing.unreadable)}
    project, generated = Linter(), []
    linted = tests = lines = 0
    for target in listing.targets.values():
        name, text = _shown(target.file, folder), read_text(target.file)
        if isinstance(text, Unreadable):
            unread[name] = text.why
        elif not target.named and is_generated(target.inner, text.value):
            generated.append(name)
        elif not text.value.strip():
            continue
        elif why := _add(project, name, text.value, role := _role(target)):
            unread[name] = why
        else:
            linted, tests, lines = linted + 1, tests + role.test_side, lines + text.value.count("\n")
    found = [*(NOT_LINTED.at(name, None, f"not linted: it {why}") for name, why in unread.items()), *project.findings()]
    contracts = _Contracts(folder)
    findings = [contracts.waived(finding, files[finding.path or ""]) for finding in found]
    findings.sort(key=lambda each: (bool(each.waived), -(each.rank or 50), each.path, each.line or 0, each.rule))
    evidence = {
        "files": linted,
        "test_files": tests,
        "lines": lines,
        "not_linted": list(unread),
        "generated": generated,
    }
    observation = _observation(findings, linted, tests)
    check = conclude("lint", "lint", Evaluation(observation, Control(Outcome.DIRECT), tuple(findings), evidence))
    return build_report([check])


def _shown(path: Path, folder: Path) -> str:
    name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    return spelt_out(name)


def _role(target: Target) -> Role:
    """By the path below PATH, so that a project kept in another's `tests/` is still a project."""
    above = target.file.parents[target.inner.count("/")].name
    return role_of(f"{above}/{target.inner}" if above in ("tests", "test", "__tests__") else target.inner)


def _add(project: Linter, name: str, text: str, role: Role) -> str | None:
    """Why not, if the file could not be linted."""
    source = parsed(name, text)
    if isinstance(source, Unreadable):
        return source.why
    # The collector would walk the growing tree again and again, which is not linear.
    collecting = gc.isenabled()
    gc.disable()
    try:
        project.add(source.value, role)
    except (RecursionError, LookupError, ValueError) as error:
        return f"has syntax that lint cannot follow ({type(error).__name__})"
    finally:
        if collecting:
            gc.enable()
    return None


class _Contracts:
    """The waivers of the contract nearest to a file, and of the one where lint runs."""

    def __init__(self, folder: Path) -> None:
        self._known: dict[Path, tuple[Path, Sequence[Waiver]] | None] = {}
        self._here = self._nearest(folder)

    def _nearest(self, folder: Path) -> tuple[Path, Sequence[Waiver]] | None:
        if folder not in self._known:
            file = folder / FILE_NAME
            if os.path.lexists(file):
                text = read_text(file)
                if not isinstance(text, Found):
                    raise UsageError(f"{file} {text.why}")
                self._known[folder] = (folder, parse_contract(text.value, str(file)).waive)
            else:
                at_top = folder == folder.parent or os.path.lexists(folder / ".git")
                self._known[folder] = None if at_top else self._nearest(folder.parent)
        return self._known[folder]

    def waived(self, finding: Finding, file: Path) -> Finding:
        for home, waivers in filter(None, (self._nearest(file.parent), self._here)):
            if not finding.waived:
                [judged] = apply_waivers([structs.replace(finding, path=_shown(file, home))], waivers)
                finding = structs.replace(judged, path=finding.path)
        return finding


def _observation(findings: Sequence[Finding], files: int, tests: int) -> Observation:
    standing = [each for each in findings if not each.waived]
    unread = [each.path or "" for each in standing if each.rule == NOT_LINTED.id]
    missing = f"{plural(len(unread), 'file')} could not be linted: {some_of(unread, 20)}"
    if blocking := [each for each in standing if each.level is Level.BLOCK]:
        kinds = some_of(list(dict.fromkeys(each.rule for each in blocking)))
        summary = f"{plural(len(blocking), 'blocking finding')} in {plural(files, 'file')}: {kinds}"
        return Observation(False, f"{summary}; {missing}" if unread else summary, blocking[0].next or "")
    summary = f"nothing blocks in {plural(files, 'file')}"
    if unread:
        return Observation(
            True, summary, gaps=(Gap(Reason.PARTIAL if files else Reason.UNAVAILABLE, missing, NOT_LINTED.next),)
        )
    if files == tests:
        what = "only tests" if files else "no Python, JavaScript, TypeScript, Rust or Go source"
        return Observation(None, f"nothing to lint: found {what}", "Name the folder that holds the program.")
    return Observation(True, f"{summary}; {plural(len(standing), 'notice')}" if standing else summary)
