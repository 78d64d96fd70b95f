"""What people mean by a status, an id and a gate."""

import re
from collections.abc import Iterable
from functools import lru_cache

from couldfail.board.sources.model import Status

_PHRASES = {
    Status.DONE: "done|closed|x|completed?|finished|approved|resolved|fixed|shipped|merged|implemented|passed|accepted",
    Status.IN_PROGRESS: "in ?progress|wip|doing|started|active|ongoing|underway|(?:in )?review|partial(?:ly)?|hooked",
    Status.BLOCKED: "blocked|rejected|failed|denied|stuck|on hold|cancell?ed|dropped|abandoned|won.?t ?(?:do|fix)",
    Status.BACKLOG: "open|to ?do|backlog|new|pending|planned|ready|waiting|awaiting|deferred|not (?:started|done)",
}
_SIGNS = {
    Status.BLOCKED: "❌⛔🚫🛑✗✘",
    Status.IN_PROGRESS: "🚧🔄🔨",
    Status.BACKLOG: "⬜☐⏳",
    Status.DONE: "✅✔✓☑",
}
_MARKS = {"x": Status.DONE, "!": Status.BLOCKED} | dict.fromkeys("-~/>", Status.IN_PROGRESS)
# "Done by Ana" and "done 3 May" are done. "Done soon", "done?" and "done except the tests" are not.
_AFTER_DONE = re.compile(r"\s*(?:$|[^\w\s?]|\d(?!\d*\s*%)|v\d|(?:by|in|on|at|via|and|pr|today|yesterday)\b)")
_TAKEN_BACK = re.compile(r"\b(?:re ?open|revert|partial|partly)|(?:→|>)\s*[^\W\d]|^\w+\W+(?:no|not yet|false)\W*$")
_MARKUP = re.compile(
    r"(`+)(?P<code>[^`]+)\1|\\(?P<escaped>[!-/:-@\[-`{-~])|\[(?P<link>[^\[\]]+)\]\([^()]*\)"
    r"|(?<![\w*/])(\*{1,3}|~~|_{1,3})(?=\S)(?P<stressed>.{1,500}?)(?<=\S)\5(?![^\W_]|\*)|(?P<line_break><br ?/?>)"
)
_ID = re.compile(
    r"""[\[(]?(?P<id>
        (?i:gate|task)[-_]\d[\w.-]*(?<![.-]) | GATE[-_][\w.-]*\w | (?i:gate)[-_][\w.-]*\w(?=:)
      | (?!(?:UTF|SHA|ISO|RFC|AES|GPT|HTTP|ES)-?\d+\ )
        (?: [A-Z][A-Z0-9]*(?:[-_][A-Z][A-Z0-9]*)*[-_][A-Z]?\d\w*(?:[.-]\w+)*
          | (?:T\d+|[A-Z]{1,4}\d{2,})[a-z]?(?:\.\d+)* )
      | (?: [A-Za-z]\w*-[\w.-]*\d\w* | [A-Z][A-Z0-9]*-[\w.-]*\w | [A-Z]{1,4}\d+(?:\.\d+)* )(?=[\])]?\s*:)
      | \#\d+ | \d+(?:\.\d+)+ | \d+(?=\.\s)
    )[\])]?(?:\s*[:\uff1a]\s*|\.?\s+(?:[-\u2013\u2014]+\s+)?|$)""",
    re.VERBOSE,
)
_GATE_ID = re.compile(r"(?i)gate(?![a-z])")
_GATE_TITLE = re.compile(r"(?i)^\W*gate(?:\s*[-:\u2013\u2014\]]|\s+\d)|(?<![\w/.-])gate:")
_GATE_WORD = re.compile(r"(?i)(?<![\w/.-])gate(?![\w/-]|\.\w)")
_BUILDING = re.compile(
    r"(?i)(?:\[\w+\]\s*)*(?:add|build|create|document|fix|implement|investigate|refactor|remove|test|update|wire|write)\b"
)


def plain(text: str) -> str:
    """Without Markdown's marks for stress, code and links."""
    return " ".join(_MARKUP.sub(_unmarked, text[:4000]).split())


def _unmarked(found: re.Match[str]) -> str:
    inner = found["link"] or found["stressed"]
    return _MARKUP.sub(_unmarked, inner) if inner else found["code"] or found["escaped"] or " "


@lru_cache(maxsize=512)
def status_of(typed: str) -> Status | None:
    """None for a status that is not known, which must never count as done."""
    text = plain(re.sub(r"~~.*?~~", "", typed[:300])).casefold()
    if box := re.match(r"(?:- )?\[\s*(\S?)\s*\]", text):
        return status_of_mark(box[1])
    sign = next((status for status, signs in _SIGNS.items() if any(each in text for each in signs)), None)
    words = re.sub(r"^\W+", "", re.sub(r"(?<=[a-z])[_-](?=[a-z])", " ", re.sub(r"^:\w+:", "", text)))
    if not words[:1].isalpha():
        return None if sign is Status.DONE and re.search(r"[%?]", text) else sign
    for status, phrases in _PHRASES.items():
        if found := re.match(rf"(?:{phrases})\b", words):
            if status is not Status.DONE:
                return status
            sure = _AFTER_DONE.match(words, found.end()) and not _TAKEN_BACK.search(words)
            return status if sure and sign in (None, status) and not re.search(r"^[~?]|^\w+ ?\(?\?", text) else None
    return sign if sign is Status.IN_PROGRESS else None


def status_of_mark(mark: str) -> Status:
    """What stands between a checkbox's brackets."""
    mark = mark.strip().casefold()
    return _MARKS.get(mark) or (mark and "[" not in mark and status_of(mark)) or Status.BACKLOG


def split_id(text: str) -> tuple[str, str]:
    """The id that plain text begins with, if any, and the rest."""
    found = _ID.match(text)
    return (found["id"], text[found.end() :]) if found else ("", text)


def is_gate(task_id: str, title: str, labels: Iterable[str] = ()) -> bool:
    return bool(_GATE_ID.match(task_id) or _GATE_TITLE.search(title) or any(map(_GATE_ID.match, labels)))


def speaks_of_a_gate(title: str) -> bool:
    """`Security gate` does. `Add a feature gate` is work on one."""
    return bool(_GATE_WORD.search(title)) and not _BUILDING.match(title)


def as_cell(text: str) -> str:
    """Text that stays text, on one line, in a Markdown table."""
    return re.sub(r"[&<>|\\`*_~\[\]$]", lambda found: _ESCAPES.get(found[0], f"\\{found[0]}"), " ".join(text.split()))


# Entities where a reader of tables might take no notice of a backslash.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "&#92;", "`": "&#96;"}
