"""A receipt's change, with each line's evidence, and with its units and findings on the lines that they name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from couldfail.board.views.anchors import anchor_of, line_anchor
from couldfail.board.views.removed_tests import removed_tests
from couldfail.core.credential_files import holds_credentials
from couldfail.core.errors import UnavailableError
from couldfail.core.report import Finding, Level, Report
from couldfail.core.roles import Role, family_of, role_of
from couldfail.core.secrets import mask
from couldfail.core.text import decode, encodable, inert, is_binary
from couldfail.core.units import WHOLE_FILE, Evidence, Unit
from couldfail.pipeline.stages.same_work import resolved
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.trees import Tree, read_file

_MAX_FILES = 40
_MAX_LINES = 4000
_MAX_WIDTH = 500
_CONTEXT = 3
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_COMPARE = ("diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv")


class DiffLine(Struct, frozen=True, omit_defaults=True):
    sign: str
    """`+`, `-`, a space, or `…` for lines that are left out."""
    old: int | None = None
    new: int | None = None
    text: str = ""
    marks: tuple[Finding, ...] = ()
    units: tuple[Unit, ...] = ()
    """Those that begin here."""
    evidence: Evidence | None = None
    """Of a changed line: its unit's."""
    anchors: tuple[str, ...] = ()
    """The ids by which its marks and units link to it."""


class File(Struct, frozen=True, kw_only=True):
    path: str
    added: int | None
    """None for a binary file."""
    removed: int | None
    lines: list[DiffLine] | None
    """None where it is not shown."""
    marks: list[Finding]
    units: list[Unit]
    """These two are on no line that is shown."""
    anchors: list[str]
    is_changed: bool = True
    """False for one that is shown only because a finding names it."""


def diff_of(repository: Repository, report: Report, secrets: list[str]) -> list[File]:
    """The files that need a look come first."""
    sides = str(report.base), str(report.tree)
    if len(resolved(repository, sides, "tree")) < len(set(sides)):
        raise UnavailableError("the repository no longer holds the trees that this receipt compared")
    marks: dict[str, list[Finding]] = defaultdict(list)
    units: dict[str, list[Unit]] = defaultdict(list)
    for finding in dict.fromkeys(finding for check in report.checks for finding in check.findings):
        if finding.path:
            marks[finding.path].append(finding)
    for unit in report.changes_to_show:
        units[unit.path].append(unit)
    rows = (row.split("\t", 2) for row in split_nul(repository.git(*_COMPARE, "--numstat", "-z", *sides)))
    counts = {path: (plus, minus) for plus, minus, path in rows}
    # Rust keeps its tests beside the code.
    tests = [path for path in counts if role_of(path) is Role.TEST or family_of(path) == "rust"][:_MAX_FILES]
    for finding in removed_tests(Tree(repository, sides[0]), Tree(repository, sides[1]), tests):
        if all(anchor_of(each) != anchor_of(finding) for each in marks[str(finding.path)]):
            marks[str(finding.path)].append(finding)
    paths = sorted(counts, key=lambda path: _urgency(marks.get(path, ()), units.get(path, ())))
    # A failing test is often in a file that the work left alone.
    paths += sorted(marks.keys() - counts.keys(), key=lambda path: (_urgency(marks[path], ()), path))
    withheld = _uncommitted_credentials(repository, report.commit, paths)
    files: list[File] = []
    room = _MAX_LINES
    for path in paths:
        added, removed = (int(count) if count.isdigit() else None for count in counts.get(path, ("0", "0")))
        lines = None
        fits = added is not None and removed is not None and added + removed <= room and len(files) < _MAX_FILES
        if fits and path not in withheld:
            patch = _patch(repository, sides, path) if path in counts else _unchanged(repository, sides[1], path)
            lines = _near_what_matters(marked(list(_lines(patch)), path, marks[path], units[path]), secrets)
            room -= len(lines)
        placed = {anchor for line in lines or () for anchor in line.anchors}
        loose_marks = [each for each in marks[path] if anchor_of(each) not in placed]
        loose_units = [each for each in units[path] if anchor_of(each) not in placed]
        anchors = (line_anchor(path), *map(anchor_of, loose_marks), *map(anchor_of, loose_units))
        files.append(
            File(
                path=inert(encodable(path)),
                added=added,
                removed=removed,
                lines=lines,
                marks=loose_marks,
                units=loose_units,
                anchors=list(dict.fromkeys(filter(None, anchors))),
                is_changed=path in counts,
            )
        )
    return files


def marked(lines: list[DiffLine], path: str, findings: Sequence[Finding], units: Sequence[Unit]) -> list[DiffLine]:
    findings_at: dict[str | None, list[Finding]] = defaultdict(list)
    units_at: dict[str | None, list[Unit]] = defaultdict(list)
    for finding in findings:
        findings_at[anchor_of(finding)].append(finding)
    for unit in units:
        units_at[anchor_of(unit)].append(unit)
    wanted = {(each.on_base, each.line) for each in findings} | {(unit.removed, unit.line) for unit in units}
    done, last_new = [], 0
    for line in lines:
        last_new = line.new or last_new
        sides = ((on_base, number) for on_base, number in ((False, line.new), (True, line.old)) if number)
        named = (line_anchor(path, side[1], on_base=side[0]) for side in sides if side in wanted)
        anchors = tuple(anchor for anchor in named if anchor in findings_at or anchor in units_at)
        owner = _unit_of(line, last_new, units) if line.sign != " " else None
        if anchors or owner:
            line = replace(
                line,
                marks=tuple(each for anchor in anchors for each in findings_at.get(anchor, ())),
                units=tuple(each for anchor in anchors for each in units_at.get(anchor, ())),
                evidence=owner.evidence if owner else None,
                anchors=anchors,
            )
        done.append(line)
    return done


def _unit_of(line: DiffLine, last_new: int, units: Sequence[Unit]) -> Unit | None:
    """The innermost. A removed line is of a removed unit, or else of the one in whose place it stood."""

    def around(number: int, *, removed: bool) -> Unit | None:
        found = (each for each in units if each.removed == removed and each.line <= number <= each.last_line)
        return min(found, key=lambda each: each.last_line - each.line, default=None)

    whole = next((each for each in units if each.unit == WHOLE_FILE), None)
    if line.new:
        return around(line.new, removed=False) or whole
    return (
        around(line.old or 0, removed=True)
        or around(last_new + 1, removed=False)
        or around(last_new, removed=False)
        or whole
    )


def _urgency(findings: Sequence[Finding], units: Sequence[Unit]) -> tuple[bool, ...]:
    is_urgent = any(each.level is Level.BLOCK for each in findings) or any(unit.next for unit in units)
    return not is_urgent, not findings, all(unit.evidence is Evidence.ROUTINE for unit in units)


def _patch(repository: Repository, sides: tuple[str, str], path: str) -> str:
    """The whole file, since a mark may lie far from any change, and a secret may span lines."""
    return repository.git(*_COMPARE, "-p", "-U1000000", *sides, "--", f":(top,literal){path}").decode(errors="replace")


def _unchanged(repository: Repository, tree: str, path: str) -> str:
    """As a patch that changes nothing. A finding may also name what is no file of the tree."""
    is_in_tree = not (path.startswith(("/", "./")) or ".." in path.split("/") or "\n" in path)
    data = read_file(repository, [tree], path)[0] if is_in_tree else None
    lines = decode(data).removesuffix("\n").split("\n") if data and not is_binary(data) else []
    return "\n ".join(["@@ -1 +1", *lines])


def _uncommitted_credentials(repository: Repository, commit: str | None, paths: list[str]) -> set[str]:
    """If the commit is gone, nothing shows that they were committed."""
    found = set(filter(holds_credentials, paths))
    if found and commit and resolved(repository, [commit], "tree"):
        found -= set(split_nul(repository.git("ls-tree", "-r", "-z", "--name-only", commit)))
    return found


def _lines(patch: str) -> Iterator[DiffLine]:
    old = new = -1
    in_key = False
    for row in patch.split("\n"):
        sign, text = row[:1], row[1:].removesuffix("\r")
        if hunk := _HUNK.match(row):
            old, new = int(hunk[1]), int(hunk[2])
        elif row.startswith("diff "):
            old = -1
        elif old >= 0 and sign in ("+", "-", " "):
            if "PRIVATE KEY-----" in text:
                in_key = text.rfind("-----BEGIN") > text.rfind("-----END")
            elif in_key:
                text = "***"
            yield DiffLine(sign, None if sign == "+" else old, None if sign == "-" else new, text)
            old, new = old + (sign != "+"), new + (sign != "-")


def _near_what_matters(lines: list[DiffLine], secrets: list[str]) -> list[DiffLine]:
    telling = (place for place, line in enumerate(lines) if line.sign != " " or line.anchors)
    near = {place + step for place in telling for step in range(-_CONTEXT, _CONTEXT + 1)}
    kept: list[DiffLine] = []
    for place, line in enumerate(lines):
        if place in near:
            text = mask(line.text[: _MAX_WIDTH * 20], secrets)
            text = inert(text[:_MAX_WIDTH].expandtabs(4)) + ("…" if len(text) > _MAX_WIDTH else "")
            kept.append(replace(line, text=text))
        elif kept and kept[-1].sign != "…":
            kept.append(DiffLine("…"))
    return kept[:-1] if kept and kept[-1].sign == "…" else kept
