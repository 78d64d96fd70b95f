"""The table dialect: any pipe table with a column for the title and one for the status."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from couldfail.board.sources.model import Status
from couldfail.board.sources.rows import Doubt, MarkdownLine, Row, SuspectRow
from couldfail.board.sources.words import is_gate, plain, split_id, status_of

_HEADINGS = {
    "id": "id|task id|taskid|key|ticket|#|no|ref",
    "status": "status|state|task status|done|progress",
    "title": "title|task|task title|task name|summary|subject|gate|item|work item|name|action|todo|"
    "story|feature|step|deliverable|milestone|phase",
    "description": "description|task description|details|what|work",
    "owner": "owner|assignee|assigned to|assigned|agent|who",
    "note": "notes|note|reason|comment|comments|remarks",
    "label": "type|kind|labels|label|tags",
}
"""For each job the headings that can do it, the best first."""
_OTHER_LISTS = {"finding", "severity", "risk", "requirement", "decision", "question"}
_PIPES = re.compile(r"\\.|(\|)")
_PIPES_OUTSIDE_CODE = re.compile(r"\\.|``.{1,500}?``|`[^`]*`|(\|)")
_RULE = re.compile(r"[\s>|:+=\u2013\u2014-]+")
_LIST_ITEM = re.compile(r"[\s>]*(?:#{1,6}\s(?!\s*\|)|[^|\[a-zA-Z]{0,12}\[[^\[\]|]{0,20}\](?!\(|\s*\|))")

_Span = tuple[int, int]


class _Header(Struct, frozen=True):
    names: list[str]
    columns: dict[str, int]

    @property
    def lists_tasks(self) -> bool:
        return "status" in self.columns and "title" in self.columns


def read_tables(lines: list[MarkdownLine]) -> tuple[list[Row], list[SuspectRow], list[MarkdownLine]]:
    """Also the lines that are no part of a table."""
    found: list[Row | SuspectRow] = []
    others = []
    header: _Header | None = None
    adjoining = False
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        piped = line.text.lstrip(" \t>").startswith("|")
        if "|" not in line.text or _LIST_ITEM.match(line.text):
            adjoining = False
            others.append(line)
            continue
        if _is_rule(line):
            continue
        # A row that was added below a blank line or a heading still belongs to the table above.
        within = header and (adjoining or (piped and len(_spans(line.text)) == len(header.names)))
        if new := _header(line, ruled=_is_rule(following), within=bool(header and adjoining)):
            header, adjoining = new, True
        elif header and within:
            adjoining = True
            found += _row(line, header) if header.lists_tasks else _unread(line, header)
        elif piped or (len(_spans(line.text)) > 1 and not re.match(r"\s*[-*+]\s", line.text)):
            found += _unread(line, None)
            others += [] if piped else [line]
        else:
            others.append(line)
    rows = [each for each in found if isinstance(each, Row)]
    return rows, [each for each in found if isinstance(each, SuspectRow)], others


def _is_rule(line: MarkdownLine | None) -> bool:
    return bool(line and "|" in line.text and _RULE.fullmatch(line.text) and line.text.strip(" \t>|"))


def _spans(text: str, pipes: re.Pattern[str] = _PIPES_OUTSIDE_CODE) -> list[_Span]:
    start = len(text) - len(text.lstrip(" \t\u00a0>"))
    cuts = [start - 1, *(found.start() for found in pipes.finditer(text) if found[1]), len(text)]
    spans = [(left + 1, right) for left, right in pairwise(cuts)]
    first = not text[slice(*spans[0])].strip()
    return spans[first : -1 if not text[slice(*spans[-1])].strip() else None]


def _header(line: MarkdownLine, *, ruled: bool, within: bool) -> _Header | None:
    if not ruled and not re.search(r"(?i)stat(?:us|e)", line.text):
        return None
    cells = [plain(line.text[left:right]) for left, right in _spans(line.text)]
    names = [" ".join(re.findall(r"[^\W_]+|#", re.sub(r"\(.*\)", "", cell))).casefold() for cell in cells]
    columns = {}
    for job, headings in _HEADINGS.items():
        if heading := next((heading for heading in headings.split("|") if heading in names), None):
            columns[job] = names.index(heading)
    if "id" in columns and "title" not in columns and "description" in columns and not _OTHER_LISTS & set(names):
        columns["title"] = columns.pop("description")
    header = _Header(names, columns)
    if ruled and not within:
        return header
    # Some people rule off every row, and some leave out the rule below the header.
    return header if header.lists_tasks and names[columns["status"]] != "done" and not split_id(cells[0])[0] else None


def _row(line: MarkdownLine, header: _Header) -> Iterator[Row | SuspectRow]:
    spans, width, columns = _spans(line.text), len(header.names), header.columns
    if len(spans) != width and len(simple := _spans(line.text, _PIPES)) == width:
        spans = simple
    typed = [line.text[left:right].strip() for left, right in spans]
    filled = [cell for cell in typed if cell.strip("-. …")]
    if not filled:
        return
    cells = {job: plain(typed[at].replace("\\|", "|")) if at < len(typed) else "" for job, at in columns.items()}
    task_id, title = cells.get("id", "").strip("-\u2013\u2014: "), cells["title"]
    word = typed[columns["status"]] if columns["status"] < len(typed) else ""
    lone = len(filled) == 1 and not (split_id(plain(filled[0]))[0] or is_gate(task_id, title))
    if lone and (not title or len(typed) == 1 or filled[0].startswith("**")):
        if len(typed) < width:
            yield from _cut_short(line, filled[0], width)
        return
    status = status_of(word)
    if header.names[columns["status"]] == "done" and word.casefold() in ("yes", "y", "true"):
        status = Status.DONE
    # With a cell too few or too many, the status may be any of them.
    if any(typed[width:]) or (len(typed) < width and not (status and title)):
        yield SuspectRow(line.number, f"a row of {len(typed)} cells under a header of {width}; write \\| for a pipe")
        return
    description = cells.get("description") or cells.get("note", "")
    if not task_id:
        task_id, title = split_id(title)
    title = title or description or task_id
    if not title:
        yield SuspectRow(line.number, "a row with neither id nor title")
        return
    if noted := re.fullmatch(r"(.+) \[([^\[\]]+)\]", title):
        title, description = noted[1], "\n".join(filter(None, (noted[2], description)))
    labels = [*re.split(r"[,\s]+", cells.get("label", "")), header.names[columns["title"]], noted[2] if noted else ""]
    owner = cells.get("owner", "").strip("-\u2013\u2014@ ")
    note = columns.get("note", len(spans))
    yield Row(
        line=line.number,
        id=task_id,
        title=title,
        status=status or Status.BACKLOG,
        word=cells["status"],
        is_gate=is_gate(task_id, title, [label for label in labels if " " not in label]),
        owner=owner,
        description="" if description == title else description,
        in_table=True,
        status_at=_content(line, spans[columns["status"]]),
        note_at=_content(line, spans[note]) if note < len(spans) else None,
    )


def _cut_short(line: MarkdownLine, cell: str, width: int) -> Iterator[SuspectRow]:
    """A row with one cell is a heading inside the table, or says that it is empty, or is all that is left of a task."""
    why = f"a row with one cell under a header of {width}"
    if not line.text.rstrip().endswith(("|", "**")) or re.fullmatch(r"[a-z]\w*-[\w.-]*\d\w*", cell):
        yield SuspectRow(line.number, why)
    elif not re.match(r"(?i)[*_(]|(?:no|none|nothing|empty|n/a)\b", cell):
        yield SuspectRow(line.number, why, Doubt.IF_ALONE)


def _content(line: MarkdownLine, span: _Span) -> _Span:
    """Where a cell's text is in the file, without its padding."""
    cell = line.text[slice(*span)]
    start = line.start + span[0] + (len(cell) - len(cell.lstrip()) if cell.strip() else cell.startswith(" "))
    return start, start + len(cell.strip())


def _unread(line: MarkdownLine, header: _Header | None) -> Iterator[SuspectRow]:
    """A row of something that is not known to be a table of tasks."""
    cells = [plain(line.text[left:right]) for left, right in _spans(line.text)[:30]]
    columns, names = (header.columns, header.names) if header else ({}, [])
    task_id = next((found for cell in cells[:2] if (found := split_id(cell)[0])[:1].isalpha()), "")
    task_id = task_id or (cells[columns["id"]] if columns.get("id", 30) < len(cells) else "")
    stated = "status" in columns or any(len(cell) < 30 and status_of(cell) for cell in cells)
    titled = "title" in columns and names[columns["title"]] in ("title", "task")
    lacking = " or ".join(job for job in ("title", "status") if job not in columns)
    why = f"a row of a table that has no {lacking} column" if header else "a table row with no header above it"
    if any(re.match(r"\[[ xX]\]|[-*+] \[[ xX]\] (?:GATE|TASK)-", cell) for cell in cells) and not task_id:
        yield SuspectRow(line.number, why)
    elif task_id and (is_gate(task_id, "") or ((stated or not header) and not _OTHER_LISTS & set(names))):
        yield SuspectRow(line.number, why, Doubt.UNLESS_LISTED, task_id)
    elif stated and any(re.match(r"(?i)gate:", cell) for cell in cells):
        yield SuspectRow(line.number, why)
    elif task_id and titled:
        yield SuspectRow(line.number, why, Doubt.UNLESS_LISTED if "id" in columns else Doubt.IF_KINDRED, task_id)
    elif task_id or titled or (stated and columns.get("status") != 0 and (header or len(cells) > 2)):
        yield SuspectRow(line.number, why, Doubt.IF_ALONE)
