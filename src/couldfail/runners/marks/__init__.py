"""Copies of the watched JavaScript, Go and Rust files, with a mark before each watched statement.

A probe hands the copy to the loader or the compiler in the file's place. As the marks are in the original source, no
source map is needed, and a statement counts only once it is reached.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from couldfail.core.readings import Found
from couldfail.runners.marks.placing import spots
from couldfail.runners.marks.styles import COMPONENT, STYLES
from couldfail.runners.plan import RunFolder
from couldfail.syntax.languages import language_of
from couldfail.syntax.source import parse
from couldfail.workspace.trees import MAX_TEXT_BYTES

MAX_MARKS = 5000
_SCRIPT_BLOCK = re.compile(r"""^<script\b(?:"[^"]*"|'[^']*'|[^>"'])*>(.*?)</script>""", re.S | re.M)


class Marked(msgspec.Struct, frozen=True):
    key: str
    """Names this set of marks, so that those of a build that some tool cached are not taken for it."""
    original: str
    text: str
    marks: list[tuple[list[int], list[int]]]
    """By number: the lines that ran, and those that may have. The first mark shows only that the file was loaded."""


def marked(path: str, text: str, lines: Collection[int], hits: str = "") -> Marked | None:
    """None for a file that cannot be marked."""
    is_component = path.endswith(".vue")
    name, code = (f"{path}.ts", _scripts_of(text)) if is_component else (path, text)
    source = parse(name, code)
    if not isinstance(source, Found) or source.value.language not in STYLES:
        return None
    style = COMPONENT if is_component else STYLES[source.value.language]
    found = spots(source.value, style, lines)
    if len(found) > MAX_MARKS:
        return None
    key = hashlib.sha256(ascii((path, text, sorted(lines))).encode()).hexdigest()[:12]
    # At one offset, what ends there comes first. The second number orders those that nest.
    additions = [(offset, 2, 0, 0, piece) for offset, piece in style.finish(text, source.value.root)]
    for number, spot in enumerate(found, 1):
        opening, closing = style.around_value if spot.is_value else ("{{{};", "}")
        additions.append(
            (spot.start, 1, spot.end, number, (opening if spot.end else style.statement).format(style.mark))
        )
        if spot.end:
            additions.append((spot.end, 0, -spot.start, number, closing))
    values = {"KEY": key, "COUNT": str(len(found) + 1), "HITS": json.dumps(hits, ensure_ascii=False)}
    pieces, position = [], 0
    for offset, _, _, number, piece in sorted(additions):
        values["NUMBER"] = str(number)
        pieces += [text[position:offset], re.sub("|".join(values), lambda word: values[word[0]], piece)]
        position = offset
    result = "".join([*pieces, text[position:]])
    if not isinstance(parse(name, _scripts_of(result) if is_component else result), Found):
        return None
    marks = [([n for n in own if own[n]], [n for n in own if not own[n]]) for own in found.values()]
    return Marked(key, text, result, [([], []), *marks])


def _scripts_of(component: str) -> str:
    """With blanks for all the rest."""
    pieces = _SCRIPT_BLOCK.finditer(component)
    blank = list(re.sub(r"[^\n]", " ", component))
    for script in pieces:
        blank[script.start(1) : script.end(1)] = script[1]
    return "".join(blank)


def write_marks(folder: RunFolder, sources: Collection[str], ready: Mapping[str, Marked]) -> None:
    """`sources` are the tree's files: a script that is none of them may have been built from a watched file."""
    files = {}
    for path, lines in folder.plan.watch.items():
        language = language_of(path)
        if path.endswith(".vue") or (language and language.name in STYLES):
            text = text_of(Path(folder.plan.root, path))
            if text is not None and (made := marked(path, text, lines, str(folder.path / "hits"))):
                files[path] = made
    (folder.path / "marks.json").write_text(json.dumps(msgspec.to_builtins({**files, **ready})))
    (folder.path / "sources").write_bytes(os.fsencode("\n".join(["", *sources, ""])))


def text_of(file: Path) -> str | None:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > MAX_TEXT_BYTES:
        return None
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError:
        return None  # Its probe then says that nothing is known of it.
