"""A receipt's change, with its findings on the lines that they name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from couldfail.core.credential_files import holds_credentials
from couldfail.core.errors import UnavailableError
from couldfail.core.report import Finding, Report
from couldfail.core.secrets import mask
from couldfail.core.text import encodable, inert
from couldfail.pipeline.stages.same_work import resolved
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.known_secrets import known_secrets

_MAX_FILES = 40
_MAX_LINES = 4000
_MAX_WIDTH = 500
_CONTEXT = 3
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class DiffLine(Struct, frozen=True, omit_defaults=True):
    sign: str
    """`+`, `-`, a space, or `…` for lines that are left out."""
    old: int | None = None
    new: int | None = None
    text: str = ""
    marks: tuple[Finding, ...] = ()


class File(Struct, frozen=True, kw_only=True):
    path: str
    added: int | None
    """None for a binary file."""
    removed: int | None
    lines: list[DiffLine] | None
    """None where it is not shown."""
    marks: list[Finding]
    """Those that are on no line that is shown."""


def diff_of(repository: Repository, report: Report) -> list[File]:
    sides = str(report.base), str(report.tree)
    if len(resolved(repository, sides, "tree")) < len(set(sides)):
        raise UnavailableError("the repository no longer holds the trees that this receipt compared")
    compare = ("diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv")
    marks: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in dict.fromkeys(finding for check in report.checks for finding in check.findings):
        marks[finding.path].append(finding)
    rows = [row.split("\t", 2) for row in split_nul(repository.git(*compare, "--numstat", "-z", *sides))]
    files: list[File] = []
    room = _MAX_LINES
    secrets = known_secrets(repository.root)
    withheld = _uncommitted_credentials(repository, report.commit, [row[2] for row in rows])
    for plus, minus, path in sorted(rows, key=lambda row: not marks[row[2]]):
        added, removed = (int(count) if count.isdigit() else None for count in (plus, minus))
        lines = None
        fits = added is not None and removed is not None and added + removed <= room and len(files) < _MAX_FILES
        if fits and path not in withheld:
            # The whole file, since a mark may lie far from any change, and a secret may span lines.
            patch = repository.git(*compare, "-p", "-U1000000", *sides, "--", f":(top,literal){path}")
            lines = _near_what_matters(list(_lines(patch.decode(errors="replace"), marks[path])), secrets)
            room -= len(lines)
        placed = {mark for line in lines or () for mark in line.marks}
        loose = [mark for mark in marks[path] if mark not in placed]
        shown = inert(encodable(path))
        files.append(File(path=shown, added=added, removed=removed, lines=lines, marks=loose))
    return files


def _uncommitted_credentials(repository: Repository, commit: str | None, paths: list[str]) -> set[str]:
    """If the commit is gone, nothing shows that they were committed."""
    found = set(filter(holds_credentials, paths))
    if found and commit and resolved(repository, [commit], "tree"):
        found -= set(split_nul(repository.git("ls-tree", "-r", "-z", "--name-only", commit)))
    return found


def _lines(patch: str, findings: Sequence[Finding]) -> Iterator[DiffLine]:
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
            marks = tuple(each for each in findings if each.line == new and sign != "-")
            yield DiffLine(sign, None if sign == "+" else old, None if sign == "-" else new, text, marks)
            old, new = old + (sign != "+"), new + (sign != "-")


def _near_what_matters(lines: list[DiffLine], secrets: list[str]) -> list[DiffLine]:
    telling = (place for place, line in enumerate(lines) if line.sign != " " or line.marks)
    near = {place + step for place in telling for step in range(-_CONTEXT, _CONTEXT + 1)}
    kept: list[DiffLine] = []
    for place, line in enumerate(lines):
        if place in near:
            text = mask(line.text[: _MAX_WIDTH * 20], secrets)
            text = inert(text[:_MAX_WIDTH].expandtabs(4)) + ("…" if len(text) > _MAX_WIDTH else "")
            kept.append(DiffLine(line.sign, line.old, line.new, text, line.marks))
        elif kept and kept[-1].sign != "…":
            kept.append(DiffLine("…"))
    return kept[:-1] if kept and kept[-1].sign == "…" else kept
