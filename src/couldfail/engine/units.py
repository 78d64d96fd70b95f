"""One unit of a change, with the edits that put it back and that break it."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from couldfail.core.change import FileChange
from couldfail.core.units import WHOLE_FILE, Evidence, Unit
from couldfail.engine.sides import Sides
from couldfail.syntax.languages.language import Host, Link
from couldfail.syntax.mutants import PUT_BACK, TRAP, Mutant
from couldfail.syntax.part_changes import PartChange, has_other_parameters
from couldfail.syntax.parts import Part
from couldfail.syntax.source import first_line, grammar_of, span
from couldfail.syntax.untestable import HERE, why_untestable
from couldfail.workspace.state import digest

GARBAGE = ")]} corrupted by couldfail: [{( \t \n<?php )]} {% %} {{ <script>)]}</script> <a <\n,,,\"'`\x01 \n"
"""Stray brackets for most grammars, then what PHP, templates, markup, CSV and whitespace checkers object to."""
_TO_THE_END = 2**31
_WORD = re.compile(r"[\w$]+")


@dataclass(frozen=True, eq=False, kw_only=True)
class ChangedUnit:
    path: str
    name: str
    line: int
    digest: str
    routine: str = ""
    """Why it needs no test, if it does not."""
    is_inert: bool = False
    """Whether no test could tell it from the base."""
    is_code: bool = False
    """Whether it is a part of a file that was parsed."""
    is_function: bool = False
    is_new: bool = False
    is_removed: bool = False
    is_resigned: bool = False
    """Whether its parameters changed, so that its old version no longer fits its callers."""
    own_lines: frozenset[int] = frozenset()
    lines: tuple[int, ...] = ()
    """The changed ones. One of them has to run for the unit to count as run."""
    change: PartChange | None = None
    host: Host = HERE
    words: frozenset[str] = frozenset()
    """Of its changed text."""
    put_back: Mutant | None = None
    trap: Mutant | None = None
    """Makes any test fail that runs or reads it."""

    @property
    def has_grammar(self) -> bool:
        return grammar_of(self.path) is not None

    def untestable(self, lines: Sequence[int]) -> str | None:
        """What these lines are, if none of them can sensibly be tested here."""
        source = self.change.new.source if self.change and self.change.new else None
        if source and lines and all(why_untestable(source, line, self.host) for line in lines):
            return why_untestable(source, lines[0], self.host)
        return None

    def reported(self, evidence: Evidence, why: str) -> Unit:
        part = self.change and (self.change.new or self.change.old)
        return Unit(
            path=self.path,
            unit=self.name,
            line=part.line if part and self.is_removed else self.line,
            evidence=evidence,
            why=why,
            last_line=part.line + part.text.rstrip().count("\n") if part else 0,
            removed=self.is_removed,
            digest=self.digest,
        )

    @property
    def short_name(self) -> str:
        return posixpath.basename(self.path) if self.name == WHOLE_FILE else self.name.rpartition(".")[2]


def whole_file(change: FileChange, sides: Sides, routine: str = "", *, is_inert: bool = False) -> ChangedUnit:
    path, entries = change.path, (sides.base.entry(change.old_path or change.path), sides.work.entry(change.path))
    line = min(change.added, default=1)
    is_text = not (change.unread or change.deleted)
    put_back = Mutant(path, line, None, PUT_BACK, 0, _TO_THE_END, change.old, "", 0)
    return ChangedUnit(
        path=path,
        name=WHOLE_FILE,
        line=line,
        digest=digest(path, entries),
        routine=routine,
        is_inert=is_inert,
        is_new=change.old_path is None,
        is_removed=change.deleted,
        own_lines=change.added,
        words=frozenset(() if is_inert else _words_in(change.added_text())),
        put_back=put_back if is_text and change.old != change.new else None,
        trap=_garbage(path) if is_text else None,
    )


def of_part(path: str, each: PartChange, pairs: dict[Part, Part], links: Collection[Link], host: Host) -> ChangedUnit:
    """`links` are the file's imports. Its digest covers all that gives its text a meaning."""
    old, new = each.old, each.new
    part = new or old
    assert part is not None
    words = set(_WORD.findall(part.own_text))
    context = (sorted(link for link in links if link.name in words), part.outer and part.outer.head)
    content = digest(path, part.title, [side and side.own_text for side in (old, new)], context)
    name = part.title if part.shape or part.names else "(docstring or type)"
    unit = ChangedUnit(path=path, name=name, line=part.line, digest=content, is_code=True)
    if new is None:
        return replace(unit, change=each, is_removed=True, is_function=part.function is not None)
    lines = [line for line in each.lines if not new.function and line in new.callback_lines] or each.lines
    return replace(
        unit,
        is_function=new.function is not None,
        is_new=old is None,
        is_resigned=old is not None and has_other_parameters(old, new),
        own_lines=frozenset(new.own_lines),
        lines=tuple(lines or each.lines_beside_removals or [first_line(new.function or new.nodes[-1])]),
        change=each,
        host=host,
        words=frozenset(word for line in each.lines for word in _words_in(new.own_lines[line])),
        put_back=_put_back(path, old, new, pairs) if old else None,
        trap=_trap(path, new) if new.function else _garbage(path),
    )


def _words_in(text: str) -> list[str]:
    """Names of files too, as code names a template."""
    return [*_WORD.findall(text), *re.findall(r"(?<![\w-])[\w-]+\.\w+", text)]


def _put_back(path: str, old: Part, new: Part, pairs: dict[Part, Part]) -> Mutant:
    """The functions within it stay as the work has them."""
    text = old.text_with({pairs[inner]: inner.text for inner in new.inner if inner in pairs})
    lines = zip(text.split("\n"), new.text.split("\n"), strict=False)
    offset = next((n for n, (before, after) in enumerate(lines) if before != after), new.text.count("\n"))
    return Mutant(path, new.line + offset, new.title if new.function else None, PUT_BACK, *new.span, text, "", 0)


def _garbage(path: str) -> Mutant:
    return Mutant(path, 1, None, TRAP, 0, _TO_THE_END, GARBAGE, "", 0)


def _trap(path: str, part: Part) -> Mutant | None:
    body = part.function.field("body") if part.function else None
    if body is None:
        return None
    text = part.source.syntax.statements.trap.replace("BODY", body.text())
    return Mutant(path, first_line(body), part.title, TRAP, *span(body), text, "", 0)
