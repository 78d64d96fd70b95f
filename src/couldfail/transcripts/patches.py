"""Edits from Codex's patch language, from unified diffs and from SEARCH/REPLACE blocks."""

import posixpath
import re
from collections.abc import Iterator
from typing import TypeAlias

Change: TypeAlias = tuple[str, str | None, str | None]
"""A path, and `old` and `new` as an Edit has them."""

BEGIN, _END = "*** Begin Patch", "*** End Patch"
_MOVE = "*** Move to: "


def changes_in_patch(patch: str, folder: str = "") -> Iterator[Change]:
    body = "\n" + patch.replace("\r\n", "\n").rsplit(_END, 1)[0]
    parts = re.split(r"\n[ \t]*\*\*\* (Add|Update|Delete) File: *(.*)", body)
    for action, name, section in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path, section = posixpath.join(folder, name.strip()), section[1:]
        if action == "Add":
            yield path, None, "".join([line[1:] + "\n" for line in section.split("\n") if line[:1] == "+"])
        elif action == "Delete":
            yield path, None, None
        elif section.startswith(_MOVE):
            target, _, section = section.removeprefix(_MOVE).partition("\n")
            yield from changes_in_diff(path, section, posixpath.join(folder, target.strip()))
        else:
            yield from changes_in_diff(path, section)


def changes_in_diff(path: str, diff: str, moved_to: str = "") -> Iterator[Change]:
    if moved_to and moved_to != path:
        yield path, None, None
        yield moved_to, None, unknown_content(path, diff)
        return
    hunks = ("\n" + diff.rstrip("\n")).split("\n@@")
    first = [] if hunks[0].startswith(("\n--- ", "\ndiff ")) else hunks[:1]
    sides = [_sides(hunk.split("\n")[1:]) for hunk in first + hunks[1:]]
    for old, new in [(old, new) for old, new in sides if old != new] or [("", "")]:
        yield path, old, new


def replacements_in(text: str) -> Iterator[tuple[str, str, str]]:
    """The SEARCH/REPLACE blocks of aider and Cline: the last line of words before each, its old text and its new."""
    name = ""
    sides: list[list[str]] = []
    for line in text.split("\n"):
        mark = line.strip()
        if mark.endswith(("SEARCH", "SEARCH>")) and mark.startswith(("<<<", "---")):
            sides = [[]]
        elif len(sides) == 1 and mark.startswith("===") and not mark.strip("="):
            sides.append([])
        elif len(sides) == 2 and mark.endswith(("REPLACE", "REPLACE>")) and mark.startswith((">>>", "+++")):
            yield name, "".join(sides[0]), "".join(sides[1])
            sides = []
        elif sides:
            sides[-1].append(line + "\n")
        elif mark and not mark.startswith("```"):
            name = mark.strip("#*`: ")


def unknown_content(*origin: object) -> str:
    """Stands for text that the transcript does not hold. It equals only text of the same origin."""
    return f"[content not recorded: {' '.join(map(str, origin))}]"


def _sides(lines: list[str]) -> tuple[str, str]:
    marks = "".join([line[:1] or " " for line in lines])
    first, last = len(marks) - len(marks.lstrip(" \\*")), len(marks.rstrip(" \\*"))
    if "+" not in marks and "-" not in marks:
        return "", ""
    # Context is dropped, as a reversal may quote more or less of it. Lines only added or only removed keep one
    # line of it, or moving them elsewhere would look like putting them back.
    margin = 0 if "+" in marks and "-" in marks else 1
    core = lines[max(first - margin, 0) : last + margin]
    old = [line[1:] for line in core if not line or line[0] in " -"]
    new = [line[1:] for line in core if not line or line[0] in " +"]
    return "\n".join([*old, ""]), "\n".join([*new, ""])


def patches_in_script(script: str) -> tuple[list[Change], bool, bool]:
    """What a shell script hands to `apply_patch`, and whether it does other things before and after."""
    calls = list(re.finditer(r"(?:^|[\n;&|(])[ \t]*apply_?patch\b", script))
    start, end = script.find(BEGIN), script.rfind(_END)
    if not calls or start < 0:
        return [], False, False
    lead = script[: min(calls[0].start(), start)].strip(" \n&;")
    moved = re.fullmatch(r"cd\s+(['\"]?)([^\n;&|'\"]+)\1", lead)
    piped = re.fullmatch(r"cat\s*<<-?\s*\S+", lead)
    same_line = script[calls[0].end() : start].partition("\n")[0]
    after = re.search(r"[;&|]", same_line) or (end > 0 and len(script[end + len(_END) :].split()) > 1)
    patches = [patch.partition(_END)[0] for patch in script[start:].split(BEGIN)]
    changes = [change for patch in patches for change in changes_in_patch(patch, moved[2] if moved else "")]
    return changes, bool(lead and not moved and not piped), bool(after)
