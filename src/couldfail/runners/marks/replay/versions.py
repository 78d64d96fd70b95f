"""A changed file that holds the work, the base and the mutants at once.

A changed function switches between its bodies. Any other top-level name that means something else on the base has
*diverged*: the base's definition is added under another name, and every function that reads it switches too.
What cannot be switched runs the work's marks on the base's side, and the probe then discards the input.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache

from ast_grep_py import SgNode

from couldfail.runners.marks.placing import end_of
from couldfail.runners.marks.replay.definitions import (
    CLASSES,
    DECLARATIONS,
    WORD,
    declaration,
    definitions,
    exports,
    fits,
    is_listing,
    names_given,
    names_read,
    part_for,
)
from couldfail.runners.marks.replay.goals import NAMES, Goal, Goals, Marker, ticks
from couldfail.runners.marks.replay.splices import PROBE, Splice, around, instead, spliced, whole_file
from couldfail.runners.marks.replay.switches import BASE, Variant, switch, variant
from couldfail.runners.replay import Edit, ReplayUnit
from couldfail.syntax.nodes import field_text, parent_kind, parts, span
from couldfail.syntax.part_changes import paired
from couldfail.syntax.parts import Part, Parts, parts_of
from couldfail.syntax.source import Source, find_kinds

_SUFFIX = "$base"
_OWN_MODULE = re.compile(r"""['"](\.|[@~]/|#)""")


class Versions:
    def __init__(self, base: Source, work: Source, units: Mapping[int, ReplayUnit]) -> None:
        self.base, self.work, self._units = base, work, units
        self.old, self.new = parts_of(base), parts_of(work)
        self._pairs = paired(self.old, self.new)
        self._reads = cache(names_read)
        self._kept = set(self._pairs.values())
        self.diverged = self._diverged_names()
        self._marked = {part_for(self.new, unit.work) for unit in units.values()} - {None}
        for unit in units.values():
            old, new = part_for(self.old, unit.base), part_for(self.new, unit.work)
            if old and new and old.function and new.function:
                self._pairs.setdefault(new, old)

    def text(
        self,
        goals: Goals,
        mutants: Mapping[int, tuple[bool, Edit]],
        entries: Sequence[Splice],
        can_import: Callable[[str], bool],
    ) -> str:
        """`mutants` are by side, each with whether it is of the base. One that cannot be placed is never told."""
        old, new = (self._marks(goals, is_base=is_base) for is_base in (True, False))
        new = [*entries, *new]
        renames = _renamed(self.base, self.diverged)
        old += renames
        edits: dict[Part, dict[int, Edit]] = defaultdict(dict)
        for side, (is_base, edit) in mutants.items():
            found = self.old if is_base else self.new
            if holders := [part for part in found.parts if part.span[0] <= edit.start and edit.end <= part.span[1]]:
                edits[holders[-1]][side] = self._as_on_the_base(edit) if is_base else edit
        # Inner functions first, as the outer ones hold them.
        on_base: dict[Part, dict[int, Variant]] = {}
        wanted = {self._pairs[part] for part in self.new.parts if self._switches(part)}
        for part in reversed(self.old.parts):
            if part.function and (part in wanted or edits[part]):
                own, others = variant(self.base, part.function, old), _mutants(part, edits[part], renames)
                on_base[part] = {**others, BASE: own}
                old += switch(part.function, own, others) if others else []
        for part in reversed(self.new.parts):
            others = _mutants(part, edits[part], []) | (on_base[self._pairs[part]] if self._switches(part) else {})
            if part.function and others:
                new += switch(part.function, variant(self.work, part.function, new), others)
        variables = ",".join(self._variables(edits, new))
        added = [*self._base_links(can_import), *self._base_definitions(old)]
        added.append(f"{PROBE}.module({json.dumps(self.work.path)},[{variables}])")
        return whole_file(self.work, new, "\n;".join(added))

    def kept_words(self) -> set[str]:
        kept = (part for part in self.new.parts if part.function and not self._is_changed(part))
        return {word for part in kept if part.short_name != "constructor" for word in WORD.findall(part.own_text)}

    def _is_changed(self, part: Part) -> bool:
        old = self._pairs.get(part)
        return old is None or old.shape != part.shape or any(each not in self._kept for each in old.inner)

    def _diverged_names(self) -> set[str]:
        names = {link.name for link in self.old.links if link.target and link not in self.new.links}
        newer = {old: new for new, old in self._pairs.items()}
        tops = [part for part in self.old.parts if not part.outer]
        for part in tops:
            new = newer.get(part)
            if (
                new is None
                or new.outer
                or names_given(part) != names_given(new)
                or not self._switches_within(part, new)
            ):
                names.update(names_given(part))
        changed = {name for new in self._pairs if self._is_changed(new) for name in names_given(new)}
        # What is computed at load from a changed name has changed too.
        while more := {
            name
            for part in tops
            if not part.function and self._reads(part) & (names if part.owner else names | changed)
            if not part.owner or (WORD.findall(part.own_text) and not is_listing(part))
            for name in names_given(part)
            if name not in names and (self._reads(part) & names or not is_listing(part))
        }:
            names |= more
        return names - {"", "*"}

    def _switches_within(self, old: Part, new: Part) -> bool:
        if old.function:
            return fits(old, new)
        inner = ((self._pairs[each], each) for each in new.inner if each in self._pairs)
        return not self._is_changed(new) and all(fits(*pair) for pair in inner)

    def _marks(self, goals: Goals, *, is_base: bool) -> list[Splice]:
        found = self.old if is_base else self.new
        marker = Marker(*((self.base, self.work) if is_base else (self.work, self.base)), goals, is_base=is_base)
        for number, unit in self._units.items():
            version = unit.base if is_base else unit.work
            if version and (part := part_for(found, version)):
                # New constants that follow one another are one unit.
                joined = (each for each in found.parts if not (part.function or each.function or each is part))
                for each in (part, *(each for each in joined if each.own_lines.keys() <= set(version.own_lines))):
                    marker.mark(number, each, version.changed_lines, names_given(each) * self._is_followed(each, found))
            elif version:
                goals.add(Goal(number, is_base, f"ran `{version.name}`"))
        return marker.splices()

    def _is_followed(self, part: Part, found: Parts) -> bool:
        """Whether all that reads this block's names is switched with it."""
        is_on_both = part in self._pairs or part in self._kept
        if is_on_both and not self.diverged.issuperset(names_given(part)):
            return False
        return bool(part.owner) or not is_on_both or not any(self._is_shared(name, found) for name in names_given(part))

    def _is_shared(self, name: str, found: Parts) -> bool:
        blocks = (part for part in found.parts if not part.function and not part.outer)
        return any(link.name == name and not link.target for link in found.links) or any(
            part.text.startswith("export")
            if name in names_given(part)
            else not names_given(part) and name in self._reads(part)
            for part in blocks
        )

    def _switches(self, part: Part) -> bool:
        before, top = self._pairs.get(part), part
        while top.outer:
            top = top.outer
        # A class that has diverged is there twice, each time with its own methods.
        if not (before and fits(before, part) and (top.function or self.diverged.isdisjoint(names_given(top)))):
            return False
        return self._is_changed(part) or part in self._marked or not self._reads(before).isdisjoint(self.diverged)

    def _as_on_the_base(self, edit: Edit) -> Edit:
        def renamed(word: re.Match[str]) -> str:
            return word[0] + _SUFFIX * (word[0] in self.diverged)

        return Edit(edit.start, edit.end, re.sub(r"(?<![.\w$])[\w$]+", renamed, edit.replacement))

    def _variables(self, edits: Mapping[Part, Mapping[int, Edit]], splices: list[Splice]) -> Iterator[str]:
        """What the probe may read and set, as `trace.cjs` describes it. Adds the splices that let it."""
        old_names = {*(name for name, _ in definitions(self.old)), *(link.name for link in self.old.links)}
        steady = old_names - self.diverged
        # A run on the base has no units, and is asked about whatever the work's run has seen.
        readers = self._marked or self.new.parts
        used = {name for part in readers if part for name in self._reads(part)} | self.diverged
        for link, node in self.new.links.items():
            if link.target and link.name in used:
                is_own = bool(_OWN_MODULE.search(node.text()))
                flags = {"isPackage": not is_own, "shows": is_own and link.name in steady}
                yield _variable(link.name, link.name, self._base_value(link.name), flags, is_fixed=True)
        unchanged = (part for part in self.new.parts if part not in self._marked)
        named = {name for part in unchanged for name in self._reads(part).difference(names_given(part))}
        for name, part in definitions(self.new):
            values, declared = self._base_value(name), declaration(part) or part.nodes[-1]
            values |= {} if part.function else dict(self._mutant_values(name, declared, edits.get(part, {})))
            keyword = declared.field("kind")
            splices += [instead(keyword, "let")] if keyword and keyword.text() == "const" and values else []
            is_fixed = declared.kind() == "enum_declaration" or (field_text(declared, "kind") == "const" and not values)
            shows = name in steady and (name in named or self._is_shared(name, self.new))
            if values or not part.function:
                yield _variable(name, name, values, {"shows": shows}, is_fixed=is_fixed)
        for name, part in definitions(self.old):
            if name in self.diverged and not part.function and "enum " not in part.head:
                yield _variable(name, name + _SUFFIX, {}, {}, is_fixed=False)

    def _base_value(self, name: str) -> dict[int, str]:
        return {BASE: name + _SUFFIX} if name in self.diverged else {}

    def _mutant_values(self, name: str, declared: SgNode, edits: Mapping[int, Edit]) -> Iterator[tuple[int, str]]:
        values = (each.field("value") for each in parts(declared) if field_text(each, "name") == name)
        value = declared if declared.kind() == "class_declaration" else next(values, None)
        for side, edit in edits.items():
            if value and span(value)[0] <= edit.start and edit.end <= end_of(value):
                yield side, spliced(self.work.text, span(value)[0], end_of(value), _mutated(self.work, edit, []))

    def _base_links(self, can_import: Callable[[str], bool]) -> Iterator[str]:
        lost = {link: node for link, node in self.old.links.items() if link not in self.new.links}
        for node in dict.fromkeys(node for link, node in lost.items() if link.target and link.name in self.diverged):
            names = {link.name for link, each in self.old.links.items() if each == node}
            if node.kind() in DECLARATIONS:
                yield _attempted(self.base, node, _renamed(self.base, names))
            elif node.kind() == "import_statement" and can_import(field_text(node, "source")[1:-1]):
                yield spliced(self.base.text, *span(node), _renamed(self.base, names))

    def _base_definitions(self, splices: list[Splice]) -> Iterator[str]:
        """With the exports that the work lacks, which the base's side of another file may import."""
        yield f"{PROBE}.loadBase(true)"
        for part in (part for part in self.old.parts if not part.outer):
            declared, words = declaration(part), WORD.findall(part.text)
            if declared and not self.diverged.isdisjoint(names_given(part)):
                yield _attempted(self.base, declared, splices)
            elif part.nodes[-1].kind() == "expression_statement" and (
                not self.diverged.isdisjoint(words[:1]) or (part.function and part not in self._kept)
            ):
                yield _attempted(self.base, part.nodes[-1], splices)
        yield f"{PROBE}.loadBase(false)"
        exported, defined = exports(self.new), {name for name, _ in definitions(self.old)}
        for name, is_module in exports(self.old).items():
            if name not in exported and name in defined and "export *" not in self.work.text:
                old = name + _SUFFIX * (name in self.diverged)
                yield f"export{{{old} as {name}}}" if is_module else f"try{{module.exports.{name}??={old}}}catch{{}}"


def _variable(name: str, bound: str, values: Mapping[int, str], flags: Mapping[str, bool], *, is_fixed: bool) -> str:
    others = ",".join(f'"{side}":()=>({value})' for side, value in values.items())
    setter = "" if is_fixed else f"set:(__cov_0)=>{{{bound}=__cov_0}},"
    return f'{{name:"{name}",get:()=>{bound},{setter}...{json.dumps(flags)},values:{{{others}}}}}'


def _mutants(part: Part, edits: Mapping[int, Edit], renames: Sequence[Splice]) -> dict[int, Variant]:
    if not part.function:
        return {}
    start, end = span(part.function)
    within = {side: edit for side, edit in edits.items() if start <= edit.start and edit.end <= end}
    return {
        side: variant(part.source, part.function, _mutated(part.source, edit, renames)) for side, edit in within.items()
    }


def _mutated(source: Source, edit: Edit, renames: Sequence[Splice]) -> list[Splice]:
    loops = (
        each
        for each in ticks(source)
        if not (edit.start < each.start < edit.end < each.end or each.start < edit.start < each.end < edit.end)
    )
    return [Splice(edit.start, edit.end, instead=edit.replacement), *loops, *renames]


def _attempted(source: Source, node: SgNode, splices: Sequence[Splice]) -> str:
    """A definition of the base's, which must not keep the work from loading."""
    keyword = node.field("kind")
    text = spliced(source.text, *span(node), [*splices, *([instead(keyword, "var")] if keyword else [])])
    if node.kind() in CLASSES:
        # As an expression it keeps its own name, which errors and instances show.
        name, text = field_text(node, "name"), re.sub(r"^abstract\s", "", text)
        text = f"var {name}{_SUFFIX}={text.replace(name + _SUFFIX, name, 1)}"
    return f"try{{{text}\n}}catch{{}}" if node.kind() in (*DECLARATIONS, *CLASSES, "expression_statement") else text


def _renamed(source: Source, names: Collection[str]) -> list[Splice]:
    def renaming(node: SgNode) -> Splice | None:
        name, above = node.text(), node.parent()
        if node.kind().startswith("shorthand"):
            return around(node, f"{name}:", _SUFFIX)
        if above and above.kind() == "import_specifier" and node == above.field("name"):
            return None if above.field("alias") else around(node, f"{name} as ", _SUFFIX)
        is_tag = parent_kind(node).startswith("jsx_") and parent_kind(node) != "jsx_expression" and name.islower()
        return None if is_tag else around(node, "", _SUFFIX)

    found = find_kinds(source, (*NAMES, "type_identifier")) if names else []
    return [splice for node in found if node.text() in names and (splice := renaming(node))]
