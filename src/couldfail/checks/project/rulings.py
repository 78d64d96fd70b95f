"""What one check's answers on the work and on the base amount to."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from couldfail.checks.project import rules
from couldfail.checks.project.comparison import on_added_lines, only_new
from couldfail.checks.project.detection import Check
from couldfail.checks.project.diagnostics import Diagnostic
from couldfail.checks.project.tools import PYTHON, Kind
from couldfail.core.change import FileChange
from couldfail.core.globs import is_within
from couldfail.core.report import Finding, Level
from couldfail.core.roles import family_of
from couldfail.core.text import one_line, plural

MAX_FINDINGS = 100

_RULES = {
    Kind.TYPES: rules.TYPE_ERROR,
    Kind.LINT: rules.LINT_ERROR,
    Kind.BUILD: rules.BUILD_FAILED,
    Kind.MIGRATIONS: rules.MIGRATION_DRIFT,
}
_FAILS_ON_WARNINGS = re.compile(r"--max-warnings[= ]\d|--(error|fail)-on-warning|--deny-warnings|--warnings\b")


class Answer(Struct, frozen=True, kw_only=True):
    """Of one command on one tree."""

    exit_code: int | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    stops_early: bool = False
    excerpt: str = ""
    """The line that says most about a failure."""
    trouble: str = ""
    """Why it did not start or finish."""
    is_missing: bool = False
    """The trouble is with what is installed, which the base shares."""
    compiled: tuple[str, ...] = ()
    """The project's files that TypeScript read."""
    left_out: str = ""
    """What it could not check here, though it did the rest."""
    log: str = ""
    seconds: float = 0
    confinement: str | None = None

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.trouble


class Ruling(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    not_run: str = ""

    @property
    def blocks(self) -> bool:
        return any(finding.level is Level.BLOCK for finding in self.findings)


def rule_on(check: Check, work: Answer, base: Answer, changes: Sequence[FileChange]) -> Ruling:
    """For a check that did not pass on the work."""
    name, rule = f"`{one_line(check.command, 80)}`", _RULES[check.kind]
    base_finished = base.passed or bool(base.diagnostics and not base.trouble)
    if work.trouble:
        unfinished = rules.UNFINISHED.at(check.source, None, f"{name} {work.trouble}, and not on the base")
        return (
            Ruling((unfinished,))
            if base_finished
            else Ruling(not_run=f"{name} {work.trouble}, and fails on the base too")
        )
    if not check.script and base.diagnostics and not (base.passed or base.trouble or work.diagnostics):
        return Ruling(
            (rules.UNFINISHED.at(check.source, None, f"{name} gives up, and not on the base: {work.excerpt}"),)
        )
    errors = [each for each in work.diagnostics if not each.is_warning]
    text = " ".join([check.command, *(step.text for step in check.script)])
    counted = work.diagnostics if _FAILS_ON_WARNINGS.search(text) or (check.tool and not errors) else errors
    new = only_new(counted, base.diagnostics, changes)
    # A build ends at its first fault, so repairing that one shows others that were there before.
    if not base.passed and (not base_finished or base.stops_early or (check.script and not check.checks_types)):
        new = on_added_lines(new, changes)
    found = [
        (rules.TYPE_ERROR if each.code.startswith("TS") else rule).at(
            each.path, each.line or None, f"{check.name}: {one_line(each.message, 300)}"
        )
        if each.path
        else rule.at(*_place_of(each.message, check, changes), one_line(each.message, 300))
        for each in new[:MAX_FINDINGS]
    ]
    if base.passed and not found:
        found = [
            rule.at(*_place_of(work.excerpt, check, changes), f"{name} fails, and passes on the base: {work.excerpt}")
        ]
    if found:
        return Ruling(
            tuple(replace(each, next=f"{each.next} `{one_line(_typed(check), 120)}` shows them.") for each in found)
        )
    if work.stops_early or not counted:
        return Ruling(not_run=f"{name} does not get through on the base either: {work.excerpt}")
    return Ruling((rules.OLD_ERRORS.at(check.source, None, f"{name} has {plural(len(counted), 'old error')}"),))


def _typed(check: Check) -> str:
    return f"cd {check.dir} && {check.command}" if check.dir else check.command


def _place_of(message: str, check: Check, changes: Sequence[FileChange]) -> tuple[str, int | None]:
    """The changed file and line that a message without a place is most likely about."""
    words = {word.lower() for word in re.findall(r"\w+", message.rpartition(": ")[2])}
    own = [c for c in changes if is_within(c.path, check.dir) and not c.role.test_side]
    for change in own:
        if (name := change.path.rpartition("/")[2]) in message:
            line = re.search(rf"{re.escape(name)}\W{{1,3}}(?:line )?(\d{{1,9}})", message)
            return change.path, int(line[1]) if line else None
    best = (0, check.source, 0)
    for change in (c for c in own if check.kind is Kind.MIGRATIONS and family_of(c.path) == PYTHON):
        owner = 0
        for number, text in enumerate(change.new.split("\n"), 1):
            if model := re.match(r"class (\w+)", text):
                owner = model[1].lower() in words
            field = re.match(r"\s+(\w+) *[:=]", text)
            score = owner * 2 + bool(field and field[1].lower() in words) * 2 + (number in change.added)
            best = (score, change.path, number) if score > best[0] else best
    return best[1], best[2] or None
