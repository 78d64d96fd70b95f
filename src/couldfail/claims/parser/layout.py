"""Cut Markdown into blocks, and tie each to the heading, lead-in or list item that introduces it."""

from enum import Enum

_BULLETS = ("- ", "* ", "+ ", "• ", "● ", "◦ ", "\N{EN DASH} ", "-\t", "*\t")
_MARKS = ("✅", "✓", "✔", "☑", "❌", "✗", "✘", "⚠", "🟢", "🔴")
_BOLD_LEVEL = 7
_UNSPOKEN = {"<!--": "-->", "<blockquote>": "</blockquote>", "<thinking>": "</thinking>", "<think>": "</think>"}


class Form(Enum):
    HEADING = "heading"
    PROSE = "prose"
    ITEM = "item"
    HEADER = "header"
    ROW = "row"
    FENCE = "fence"


class Block:
    __slots__ = ("form", "language", "line", "parent", "text", "ticked")

    def __init__(self, form: Form, text: str, line: int, parent: int) -> None:
        self.form, self.text, self.line = form, text, line
        self.parent = parent
        """The index of the block that introduces this one, or -1."""
        self.ticked: bool | None = None
        self.language = ""


def read_blocks(report: str) -> list[Block]:
    page = _Page()
    lines = report.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        page.read(line, number)
    page.flush()
    return page.blocks


class _Page:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.headings: list[tuple[int, int]] = []
        self.items: list[tuple[int, int]] = []
        self.lead = -1
        self.open_lines: list[str] = []
        self.fence = ""
        self.hidden_until = ""

    def read(self, line: str, number: int) -> None:
        if self.fence:
            self._read_fenced(line)
            return
        line = self._spoken(line)
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        if self._continues(text):
            self.open_lines.append(text)
            return
        self.flush()
        if not text:
            return
        if text[0] == ">":
            self.lead = -1
        elif text.startswith(("```", "~~~")) and text[0] * 3 not in (language := text.lstrip(text[0])):
            self.fence = text[: len(text) - len(language)]
            self._add(Form.FENCE, "", number + 1, self._owner(indent)).language = language.strip().lower()
        elif not text.strip("-=*_ "):
            self.lead, self.items = -1, []
        elif text[0] == "|":
            self._read_row(text, number, indent)
        elif (item := _item_text(text)) is not None:
            self._read_item(item, number, indent)
        elif level := _heading_level(text, indent):
            self._read_heading(text, number, level)
        else:
            self._read_prose(text, number, indent)

    def flush(self) -> None:
        if self.open_lines:
            self.blocks[-1].text = "\n".join(self.open_lines)
            self.open_lines = []

    def _read_fenced(self, line: str) -> None:
        if line.strip().startswith(self.fence) and not line.strip().strip(self.fence[0]):
            self.fence = ""
            self.flush()
        else:
            self.open_lines.append(line)

    def _spoken(self, line: str) -> str:
        """The line without comments and quoted markup, which may have begun on an earlier line."""
        kept: list[str] = []
        at = 0
        in_code = False
        while True:
            if self.hidden_until:
                end = line.find(self.hidden_until, at)
                if end < 0:
                    return "".join(kept)
                at, self.hidden_until = end + len(self.hidden_until), ""
            start = line.find("<", at)
            if start < 0:
                return "".join(kept) + line[at:]
            in_code ^= line.count("`", at, start) % 2 == 1
            opener = "" if in_code else next((tag for tag in _UNSPOKEN if line.startswith(tag, start)), "")
            kept.append(line[at : start if opener else start + 1])
            at, self.hidden_until = start + 1, _UNSPOKEN.get(opener, "")

    def _continues(self, text: str) -> bool:
        """Whether this is the rest of a sentence that was wrapped."""
        if not self.open_lines or not text[:1].islower():
            return False
        above = self.open_lines[-1]
        return above[-1] == "," or (len(above) >= 50 and above[-1] not in ".:!?")

    def _add(self, form: Form, text: str, number: int, parent: int) -> Block:
        self.blocks.append(Block(form, text, number, parent))
        return self.blocks[-1]

    def _heading(self) -> int:
        return self.headings[-1][1] if self.headings else -1

    def _owner(self, indent: int) -> int:
        while self.items and self.items[-1][0] >= indent:
            self.items.pop()
        if self.items:
            return self.items[-1][1]
        return self.lead if self.lead >= 0 else self._heading()

    def _read_heading(self, text: str, number: int, level: int) -> None:
        while self.headings and self.headings[-1][0] >= level:
            self.headings.pop()
        # "Changes:" followed by bold titles: the titles are its entries.
        introduced = level == _BOLD_LEVEL and self.lead >= 0 and self.lead == len(self.blocks) - 1
        if introduced and self.blocks[-1].text.endswith(":"):
            self.headings = [entry for entry in self.headings if entry[0] < level - 1] + [(level - 1, self.lead)]
        self._add(Form.HEADING, text.lstrip("# "), number, self._heading())
        self.headings.append((level, len(self.blocks) - 1))
        self.lead, self.items = -1, []

    def _read_row(self, text: str, number: int, indent: int) -> None:
        above = self.blocks[-1] if self.blocks else None
        if not text.strip("|-: "):
            if above and above.form is Form.ROW:
                above.form = Form.HEADER
        elif above and above.form is Form.HEADER:
            self._add(Form.ROW, text, number, len(self.blocks) - 1)
        elif above and above.form is Form.ROW and above.line == number - 1:
            self._add(Form.ROW, text, number, above.parent)
        else:
            self._add(Form.ROW, text, number, self._owner(indent))

    def _read_item(self, text: str, number: int, indent: int) -> None:
        ticked = {"[x]": True, "[X]": True, "[ ]": False}.get(text[:3]) if text[3:4] != "(" else None
        text = text if ticked is None else text[3:].strip()
        self._add(Form.ITEM, text, number, self._owner(indent)).ticked = ticked
        self.items.append((indent, len(self.blocks) - 1))
        self.open_lines = [text] if text else []

    def _read_prose(self, text: str, number: int, indent: int) -> None:
        above = self.blocks[-1] if self.blocks else None
        introduced = above is not None and self.lead == len(self.blocks) - 1 and above.text.rstrip("*").endswith(":")
        owner = self._owner(indent)
        if self.items:
            self._add(Form.PROSE, text, number, owner)
            if text.endswith(":"):
                self.items.append((indent - 1, len(self.blocks) - 1))
        else:
            self._add(Form.PROSE, text, number, owner if introduced else self._heading())
            self.lead = len(self.blocks) - 1
        self.open_lines = [text]


def _item_text(text: str) -> str | None:
    if text.startswith(_BULLETS):
        return text[2:].strip()
    if text.startswith((*_MARKS, "[x] ", "[X] ", "[ ] ")):
        return text
    digits = len(text) - len(text.lstrip("0123456789"))
    if 0 < digits < 4 and text[digits : digits + 2] in (". ", ") "):
        return text[digits + 2 :].strip()
    return None


def _heading_level(text: str, indent: int) -> int:
    hashes = len(text) - len(text.lstrip("#"))
    if 0 < hashes <= 6 and text[hashes : hashes + 1] == " ":
        return hashes
    title = text.rstrip(":")
    is_bold = title.startswith("**") and title.endswith("**") and title.count("**") == 2
    return _BOLD_LEVEL if is_bold and not indent and not title.endswith(".**") else 0
