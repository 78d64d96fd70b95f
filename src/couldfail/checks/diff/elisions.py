"""Files that lost their body to a line that stands for it."""

import re
from collections.abc import Iterator

from couldfail.checks.diff.added import FENCED, PROSE_FILES, blanked, words_of
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.roles import family_of
from couldfail.core.text import one_line

ELIDED = Rule(
    "content-elided", Level.NOTICE, "A line stands for content that was removed.", "Put back what the line stands for."
)

_REST = r"(the |all |all the |keep |keep the )?(rest|remainder|remaining|existing|previous|original|other|everything)\b"
_KEPT = (
    r"\b(unchanged|unmodified|untouched|the same|as (before|is|above|it was)|omitted|elided|truncated|not shown"
    r"|for brevity|continues?|follows?|(goes|go) here|preserved|intact)"
)
_BODY = r"\b(file|document|readme|contents?|text|sections?|code|config(uration)?|entries|lines|rows|tests)\b"
_SAYS_SO = re.compile(
    rf"{_REST}.*{_KEPT}( \w+){{0,3}}|{_REST}.*{_BODY} here|(\w+ ){{0,3}}(omitted|elided|truncated)( for \w+)?"
    rf"|(same as (before|above)|unchanged|no changes)( (below|above|from here|after this|beyond this)\b.*| {_BODY})?"
    r"|snip|\d+ (more|other|further) \w+"
)
_LEAST_LOST, _LONGEST = 3, 160


def scan(diff: Diff) -> Iterator[Finding]:
    for change in diff.changes:
        if change.added and len(change.removed) >= _LEAST_LOST and (found := next(_stand_ins(change), None)):
            message = f"lost {len(change.removed)} lines, and says `{one_line(found[1], 80)}` in their place"
            yield ELIDED.at(change.path, found[0], message)


def _stand_ins(change: FileChange) -> Iterator[tuple[int, str]]:
    old, text = {line.strip() for line in change.old.split("\n")}, change.new
    is_gutted = len(change.removed) >= 10 and len(text) < len(change.old) / 2
    if not is_gutted and len(change.removed) < len(change.added):
        return
    if change.path.endswith(PROSE_FILES):
        # An example leaves things out on purpose.
        text = blanked(text, (match.span() for match in FENCED.finditer(text)))
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if number not in change.added or len(line) > _LONGEST or line in old:
            continue
        is_code = family_of(change.path) is not None
        if is_code and not re.match(r"#|//|\{?/\*|<!--|--|\.\.\.\s", line):
            continue
        if _stands_for_more(line) or (is_gutted and not is_code and re.fullmatch(r"\W*(\.\.\.|…)\W*", line)):
            yield number, line


def _stands_for_more(line: str) -> bool:
    said = words_of(line.replace("_", " "))
    trails_off = re.search(r"^\W*(\.\.\.|…)|(\.\.\.|…)\W*$", line)
    is_bracketed = re.fullmatch(r"[\W_]*?[\[(<][^\[\]()<>]*[\])>][\W_]*", line)
    if trails_off or is_bracketed:
        names_rest = re.fullmatch(rf"{_REST}( \w+){{0,6}}", said) and (trails_off or re.search(_BODY, said))
        return bool(names_rest or _SAYS_SO.fullmatch(said))
    # A plain sentence may be about the product: "The rest of the API is unchanged."
    return bool(_SAYS_SO.fullmatch(said) and re.search(_BODY, said)) and said.count(" ") < 12
