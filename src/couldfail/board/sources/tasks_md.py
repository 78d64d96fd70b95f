"""`tasks.md`: where it is, the tasks of both its dialects, and a verdict written into one row."""

import os
import re
from pathlib import Path

from couldfail.board.sources.checkboxes import read_checkboxes
from couldfail.board.sources.files import digest_of, is_there, read_bytes, read_document, rewrite, signature, unchanged
from couldfail.board.sources.model import TaskSource, TrackedTask, absent, gathered
from couldfail.board.sources.rows import Doubt, MarkdownLine, Row, SuspectRow, visible_lines
from couldfail.board.sources.tables import read_tables
from couldfail.board.sources.words import as_cell
from couldfail.core.contract import FILE_NAME, USUAL_TASK_FILES, as_tuple
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.text import one_line, toml_text

NAME = "tasks.md"
_MAX_TITLE = 160


def read(root: Path) -> TaskSource:
    try:
        names = names_in(root)
    except (UsageError, UnavailableError) as error:
        return gathered(NAME, root / FILE_NAME, [], [f"the task file is not known: {error}"])
    if not names:
        return absent(NAME, root / NAME)
    tasks: list[TrackedTask] = []
    problems: list[str] = []
    for name in names:
        try:
            document = read_document(root / name, name)
        except UnavailableError as error:
            problems.append(str(error))
            continue
        rows, unread = _parse(document.text)
        if not (rows or unread or document.encoding.startswith("utf")):
            # Any bytes at all can be read as Latin-1.
            problems.append(f"{name} is not UTF-8 and has no task in it, so it may not be text: save it as UTF-8")
        seen = document.seen
        tasks += (_task(row, name, seen) for row in rows)
        problems += (f"{name}:{each.line}: {each.why}" for each in unread)
    return gathered(NAME, root / names[0], tasks, problems)


def names_in(root: Path) -> tuple[str, ...]:
    return _configured(root) or _usual(root)


def count_in(text: str) -> int:
    return len(_parse(text)[0])


def stamp(root: Path) -> object:
    try:
        names = _configured(root) or USUAL_TASK_FILES
    except (UsageError, UnavailableError) as error:
        return str(error)
    return tuple((name, signature(root / name)) for name in names)


def write(root: Path, task: TrackedTask, *, approve: bool, note: str) -> None:
    document = unchanged(root, task)
    row = next(row for row in _parse(document.text)[0] if row.line == task.line)
    word = "x" if approve else "!"
    if row.in_table:
        word = f"[{word}]" if re.fullmatch(r"\[.?\]", row.word) else "closed" if approve else "blocked"
    edits = [(*row.status_at, word)]
    if row.note_at and not row.in_table:
        # An approval needs no words, unless they take the place of a rejection's.
        edits += [(*row.note_at, f" ({as_cell(note)})")] if not approve or row.note_at[0] < row.note_at[1] else []
    elif row.note_at:
        start, end = row.note_at
        kept = document.text[start:end].strip("-\u2013\u2014")
        edits.append((end, end, f"; {as_cell(note)}") if kept else (start, end, as_cell(note)))
    rewrite(document, edits)


def _configured(root: Path) -> tuple[str, ...]:
    if not is_there(root / FILE_NAME):
        return ()
    text = toml_text(read_bytes(root / FILE_NAME, FILE_NAME), FILE_NAME)
    board = parse_contract(text, FILE_NAME).board if "board" in text else None
    return tuple(dict.fromkeys(os.path.normpath(n.replace("\\", "/")) for n in as_tuple(board.tasks))) if board else ()


def _usual(root: Path) -> tuple[str, ...]:
    """Each file once, though a link or a file system that ignores case gives it several names."""
    present = {signature(root / name)[:4]: name for name in reversed(USUAL_TASK_FILES) if is_there(root / name)}
    return tuple(sorted(present.values(), key=USUAL_TASK_FILES.index))


def _parse(text: str) -> tuple[list[Row], list[SuspectRow]]:
    lines, never_closed = visible_lines(text)
    rows, suspects = _both_dialects(lines)
    if never_closed and any(_both_dialects(never_closed)):
        suspects.append(SuspectRow(never_closed[0].number, "a code fence or comment that is never closed hides tasks"))
    ids = {row.id.casefold() for row in rows}
    families = {"task", "gate", *map(_family, ids)}

    def is_a_task(suspect: SuspectRow) -> bool:
        if suspect.doubt is Doubt.ALWAYS or not rows:
            return True
        if suspect.doubt is Doubt.IF_ALONE or suspect.id.casefold() in ids:
            return False
        return suspect.doubt is Doubt.UNLESS_LISTED or _family(suspect.id) in families

    return sorted(rows, key=lambda row: row.line), sorted(filter(is_a_task, suspects), key=lambda each: each.line)


def _both_dialects(lines: list[MarkdownLine]) -> tuple[list[Row], list[SuspectRow]]:
    in_tables, unread, others = read_tables(lines)
    in_lists, more = read_checkboxes(others)
    # A table that sums up the checkboxes names the same tasks again.
    listed = {(row.id.casefold(), row.is_gate) for row in in_lists if row.id[:1].isalpha()}
    return in_lists + [row for row in in_tables if (row.id.casefold(), row.is_gate) not in listed], unread + more


def _family(task_id: str) -> str:
    return re.split(r"[\W\d_]", task_id.casefold())[0]


def _task(row: Row, file: str, seen: str) -> TrackedTask:
    title = one_line(row.title, _MAX_TITLE)
    return TrackedTask(
        # From the title, so that it outlasts a change of status and rows added above.
        id=row.id or f"row-{digest_of(row.title.encode())[:6]}",
        title=title,
        status=row.status,
        is_gate=row.is_gate,
        owner=row.owner,
        description=row.description if title == row.title else f"{row.title}\n{row.description}".strip(),
        source=NAME,
        seen=seen,
        word=row.word,
        file=file,
        line=row.line,
    )
