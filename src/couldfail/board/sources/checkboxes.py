"""The checkbox dialect: `- [ ] TASK-1: Title [owner] [~40min]`."""

import re

from couldfail.board.sources.model import Status
from couldfail.board.sources.rows import Doubt, MarkdownLine, Row, SuspectRow
from couldfail.board.sources.words import is_gate, plain, speaks_of_a_gate, split_id, status_of, status_of_mark

_LEAD = re.compile(
    r"[\s>]*(?P<heading>#{1,6}\s+)?"
    r"(?P<bullet>(?:\\?[-+•◦▪\u2013\u2014]\s*|\*(?![*\w])\s*|\d+(?:\.\d+)*[.)]\s*|\d+(?:\.\d+)+\s+|[a-zA-Z][.)]\s+){0,4})"
)
_BOX = re.compile(r"(?:\*\*|~~)?\\?\[(?P<mark>[^\[\]\\]{0,20})\\?\](?!\(|:\s*(?:\S*[/#]|<))")
_BROKEN_BOX = re.compile(
    r"\[[ xX]?\s[^\]]*$|[xX ]?\]\s|[({\uff3b\u3010]\s*[xX]?\s*[)}\uff3d\u3011]\s|\[\[[ xX]\]|\[[xX ]+\]\s"
)
_LATE_BOX = re.compile(r"\[[ xX]\](?!\()")
_STRAY_BOX = re.compile(r"(?:^\W+|(?:^|\s)[-*+]\s)\[[ xX]\]\s+\S.*\w")
_SIGNED = re.compile(r"[☐☑☒⬜✅✔✓❌🚧🔄⏳🔲]|(?:TODO|DONE)\b")
_TAIL = re.compile(r"\s(?:\[(?P<note>[^\[\]]{1,80})\]|\(?@(?P<handle>[\w.-]+)\)?)$")
_OTHER_BORDERS = re.compile(r"(?:[\t,;│┃║\uff5c]|</?t[dr]>)+")
_BARE_ID = re.compile(r"(?:^|\b(?i:id)\W{1,4})(?:TASK|GATE)-\w")
_DECISION = re.compile(r"\s\(((?:Approved|Rejected)\sby\s[^:]{1,600}:\s.*?)\)?$")
"""As the board writes it. It is no part of the title, from which a row may have its id."""
_MAX_DESCRIPTION = 4000


def read_checkboxes(lines: list[MarkdownLine]) -> tuple[list[Row], list[SuspectRow]]:
    rows, suspects = [], []
    above: list[tuple[int, Row]] = []
    for line in lines:
        if not line.text.strip():
            continue
        lead = _LEAD.match(line.text)
        assert lead
        indent = len(line.text[: lead.start("bullet")].expandtabs(4)) if not lead["heading"] else 0
        while above and above[-1][0] >= indent:
            above.pop()
        found = _row(line, lead) or _suspect(line, lead, nested=bool(above))
        if isinstance(found, Row):
            rows.append(found)
            above.append((indent, found))
            continue
        if found:
            suspects.append(found)
        if above and len((parent := above[-1][1]).description) < _MAX_DESCRIPTION:
            parent.description = f"{parent.description}\n{line.text.strip()[:_MAX_DESCRIPTION]}".strip()
    return rows, suspects


def _row(line: MarkdownLine, lead: re.Match[str]) -> Row | SuspectRow | None:
    box = _BOX.match(line.text, lead.end())
    if not box:
        return None
    end = len(line.text.rstrip())
    decision = _DECISION.search(line.text, box.end(), end)
    title_end = decision.start() if decision else end
    mark, text = box["mark"].strip(), plain(line.text[box.end() : title_end].removeprefix(":"))
    if box[0][0] in "*~":
        text = text.replace(box[0][:2], "", 1).strip()
    task_id, title = split_id(text)
    # `[1]` is a footnote and `[P]` a tag, unless a task's id follows.
    tag = len(mark) > 1 or (mark.isalnum() and not (lead["bullet"] and (task_id or mark.islower())))
    if tag and not status_of(mark):
        return None
    if not text:
        return None if not mark else SuspectRow(line.number, "a checkbox with no title", Doubt.IF_ALONE)
    status, owner = status_of_mark(mark), ""
    while tail := _TAIL.search(title[-100:]):
        note = tail["note"] or ""
        if (said := status_of(note)) in (Status.BLOCKED, Status.IN_PROGRESS):
            status = said if status is Status.BACKLOG and said else status
        elif tail["handle"] or (
            re.fullmatch(r"@?[^\W\d][\w.-]+", note) and not re.fullmatch(r"(?i)gate|(P|US)\d", note)
        ):
            owner = tail["handle"] or note.removeprefix("@")
        elif not re.match(r"~?\d", note):
            break
        title = title[: -len(tail[0])]
    return Row(
        line=line.number,
        id=task_id,
        title=title or task_id,
        status=status,
        word=f"[{mark or ' '}]",
        is_gate=is_gate(task_id, title) or speaks_of_a_gate(title),
        owner=owner,
        description=plain(decision[1]) if decision else "",
        in_table=False,
        status_at=(line.start + box.start("mark"), line.start + box.end("mark")),
        note_at=(line.start + title_end, line.start + end),
    )


def _suspect(line: MarkdownLine, lead: re.Match[str], *, nested: bool) -> SuspectRow | None:
    rest = line.text[lead.end() :][:500]
    text = plain(rest)
    task_id, title = split_id(re.sub(r"^(?:\[[^\[\]]{0,20}\]\s+(?=[A-Z]+-)|\W+|(?:TODO|DONE)\b\W*)", "", text))
    task_id = task_id if task_id[:1].isalpha() and title else ""
    listed = bool(lead["bullet"])
    if listed and (_BROKEN_BOX.match(rest) or (task_id and _LATE_BOX.search(re.sub("`[^`]*`", "", rest)))):
        return SuspectRow(line.number, "a checkbox that cannot be read: write `- [ ] ID: title`")
    if _STRAY_BOX.search(re.sub("`[^`]*`", "code", rest)):
        return SuspectRow(line.number, "a checkbox that does not begin its line")
    if row_id := _id_of_a_row_without_pipes(rest):
        return SuspectRow(line.number, "a row whose cells are not parted by |", Doubt.IF_KINDRED, row_id)
    why = "a task without a checkbox: write `- [ ] ID: title`"
    if nested:
        a_gate = listed and is_gate(task_id, "") and text.startswith(f"{task_id}:")
        return SuspectRow(line.number, why, Doubt.UNLESS_LISTED, task_id) if a_gate else None
    if listed and re.match(r"(?i)gate:\S", text):
        return SuspectRow(line.number, why)
    if task_id and (listed or re.search(rf"{re.escape(task_id)}\W?:", text)) and not lead["heading"]:
        return SuspectRow(line.number, why, Doubt.IF_KINDRED, task_id)
    if (task_id and lead["heading"]) or (listed and _SIGNED.match(text)) or re.match(r"[☐☑☒]|(?i:status):", text):
        return SuspectRow(line.number, why, Doubt.IF_ALONE)
    return SuspectRow(line.number, why, Doubt.IF_ALONE) if _BARE_ID.search(re.sub("`[^`]*`", "code", rest)) else None


def _id_of_a_row_without_pipes(text: str) -> str:
    """As a spreadsheet, a terminal or HTML gives it: an id, then cells of which one is a status."""
    cells = [cell for each in _OTHER_BORDERS.split(text) if (cell := each.strip(' "'))]
    if len(cells) < 3 or not cells[0][0].isalpha() or split_id(cells[0]) != (cells[0], ""):
        return ""
    return cells[0] if any(len(cell) < 15 and status_of(cell) for cell in cells[1:]) else ""
