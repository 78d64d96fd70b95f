"""The texts with which the JavaScript probe compares base and work, and the table that it reads beside them."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from couldfail.core.readings import Found
from couldfail.runners.marks import Marked, text_of
from couldfail.runners.marks.replay.calls import Site, with_calls_seen
from couldfail.runners.marks.replay.definitions import changeable_names, part_for
from couldfail.runners.marks.replay.goals import Goals
from couldfail.runners.marks.replay.hints import Hints, choices_in, hints_for, words_of
from couldfail.runners.marks.replay.inner_calls import entry_marks, stands_alone
from couldfail.runners.marks.replay.lesser_differences import lesser_difference
from couldfail.runners.marks.replay.parameter_types import field_kinds
from couldfail.runners.marks.replay.splices import Splice
from couldfail.runners.marks.replay.versions import Versions
from couldfail.runners.marks.styles import SCRIPT, STYLES
from couldfail.runners.plan import RunFolder
from couldfail.runners.replay import Edit, ReplayJob
from couldfail.syntax.languages import language_of
from couldfail.syntax.parts import parts_of
from couldfail.syntax.source import Source, parse

MAX_TEST_FILES = 40
MAX_MUTANTS_IN_A_GROUP = 4
_RELATIVE = re.compile(r"""['"](\.\.?/[^'"\n]*)['"]""")
_PACKAGE = re.compile(r"((@\w[\w.-]*/)?\w[\w.-]*)(/|$)")
_BUILT_IN = re.compile(
    r"(assert|buffer|child_process|crypto|events|fs|https?|net|os|path|querystring|stream|url|util)\b"
)
_PRIVATE = re.compile(r"\b(?:private|protected)\s+(?:(?:static|readonly|get)\s+)*([\w$]+)")


@dataclass
class Table:
    """Written to `replay-table.json`."""

    goals: Goals = field(default_factory=Goals)
    hints: dict[int, Hints] = field(default_factory=dict)
    mutants: list[tuple[int, int, bool]] = field(default_factory=list)
    """For each side from 1 on: its unit, its group, and whether it is a mutant of the base."""
    choices: list[list[str]] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    refused: dict[int, str] = field(default_factory=dict)
    """The units that cannot be compared, each with why."""
    unlike: dict[int, str] = field(default_factory=dict)
    """Those that may differ where no input can show it, each with how."""
    field_kinds: dict[str, list[str]] = field(default_factory=dict)
    words: set[str] = field(default_factory=set)
    """Of the changed files. A key that is none of them comes from data."""
    kept_words: set[str] = field(default_factory=set)
    """Of their unchanged functions."""
    private: set[str] = field(default_factory=set)
    test_words: set[str] = field(default_factory=set)
    """Also the tests' strings."""
    test_files: int = 0


def replay_texts(folder: RunFolder, paths: Collection[str]) -> dict[str, Marked]:
    job = msgspec.convert(json.loads(Path(folder.plan.replay or "").read_text()), ReplayJob)
    root, table = Path(folder.plan.root), Table()
    selected = [path for path in folder.plan.select or job.test_files if _is_script(path)][:MAX_TEST_FILES]
    if not selected:
        return {}
    texts, scripts = {}, {_stem(path): path for path in paths if path.endswith(".json") or _is_script(path)}
    declaring: dict[str, str] = {}
    for path in filter(_is_script, job.files):
        base, work = job.files[path]
        declaring[path] = base
        for each in _imported(path, base, scripts):
            declaring.setdefault(each, text_of(root / each) or "")
        text = changed_file(job, path, table, partial(_can_import, root, path, scripts))
        if text is not None and (original := base if job.confirm else work):
            texts[path] = Marked("", original, text, [])
    table.choices = [each for text in declaring.values() for each in choices_in(text)]
    typed = (_parsed(path, text) for path, text in declaring.items() if re.search(r"\b(interface|type) |: \{", text))
    table.field_kinds = field_kinds(filter(None, typed))
    for source in _tests(root, selected, job.test_files):
        table.test_words |= {*words_of(source), *re.findall(r"""(?<=['"`])[^'"`\n]*(?=['"`])""", source.text)}
        if _parsed(source.path, text := with_calls_seen(source, table.sites)):
            texts[source.path] = Marked("", source.text, text, [])
    table.test_files = len(selected)
    (folder.path / "replay-table.json").write_text(json.dumps(msgspec.to_builtins(table, order="deterministic")))
    return texts


def changed_file(job: ReplayJob, path: str, table: Table, can_import: Callable[[str], bool]) -> str | None:
    """None if the versions cannot be put together. To confirm, it is the base with only its variables laid open."""
    units = {} if job.confirm else {number: unit for number, unit in enumerate(job.units) if unit.path == path}
    old, new = (_parsed(path, text) for text in job.files[path])
    text = None
    if old and new:
        table.words |= words_of(old) | words_of(new)
        table.private |= set(_PRIVATE.findall(old.text + new.text))
        versions = Versions(old, old if job.confirm else new, units)
        table.kept_words |= versions.kept_words()
        tables = [part for part in (*versions.old.parts, *versions.new.parts) if not (part.function or part.owner)]
        mutants: dict[int, tuple[bool, Edit]] = {}
        for number, unit in units.items():
            found = ((part_for(versions.old, unit.base), unit.base), (part_for(versions.new, unit.work), unit.work))
            sides = [(part, version.changed_lines) for part, version in found if part and version]
            table.hints[number] = hints_for(sides, found[0][0], tables)
            for group, edits in enumerate((*unit.mutants, *unit.base_mutants)):
                for edit in edits[:MAX_MUTANTS_IN_A_GROUP]:
                    table.mutants.append((number, group, group >= len(unit.mutants)))
                    mutants[len(table.mutants)] = (group >= len(unit.mutants), edit)
        text = versions.text(table.goals, mutants, _rewrites(job, path, versions, new, table), can_import)
    if text is not None and _parsed(path, text):
        return text
    table.refused |= dict.fromkeys(units, "is in a file whose two versions could not be loaded together")
    return None


def _rewrites(job: ReplayJob, path: str, versions: Versions, work: Source, table: Table) -> list[Splice]:
    """Notes the lesser differences of the file's rewritten functions, and gives the marks for their inner calls."""
    entries: list[Splice] = []
    after = parts_of(work) if job.confirm else versions.new
    for number, unit in ((number, unit) for number, unit in enumerate(job.units) if unit.path == path):
        old, new = part_for(versions.old, unit.base), part_for(after, unit.work)
        if not (old and new and old.function and new.function):
            continue
        if not job.confirm and (how := lesser_difference(old, new, changeable_names(versions.old))):
            table.unlike[number] = how
        if stands_alone(job, number, old, new):
            entries += entry_marks(number, old if job.confirm else new, table.sites)
    return entries


def _is_script(path: str) -> bool:
    language = language_of(path)
    return language is not None and STYLES.get(language.name) is SCRIPT


def _parsed(path: str, text: str) -> Source | None:
    reading = parse(path, text)
    return reading.value if isinstance(reading, Found) else None


def _stem(path: str) -> str:
    return re.sub(r"((^|/)index)?(\.[cm]?[jt]sx?)?$", "", posixpath.normpath(path), count=1) or "."


def _tests(root: Path, selected: list[str], test_files: Collection[str]) -> Iterator[Source]:
    """With the helpers that they import."""
    helpers, waiting = {_stem(path): path for path in test_files if _is_script(path)}, list(selected)
    for path in waiting:
        if (text := text_of(root / path)) is not None and (source := _parsed(path, text)):
            yield source
            named = [each for each in _imported(path, text, helpers) if each not in waiting]
            waiting += named[: 2 * MAX_TEST_FILES - len(waiting)]


def _imported(path: str, text: str, by_stem: Mapping[str, str]) -> list[str]:
    stems = (_stem(posixpath.join(posixpath.dirname(path), each)) for each in _RELATIVE.findall(text))
    return [by_stem[stem] for stem in dict.fromkeys(stems) if stem in by_stem]


def _can_import(root: Path, path: str, stems: Collection[str], module: str) -> bool:
    """False for a file or a package that went with the change. Importing it would keep the whole file from loading."""
    if module.startswith("."):
        return _stem(posixpath.join(posixpath.dirname(path), module)) in stems
    if not (package := _PACKAGE.match(module)) or _BUILT_IN.match(module):
        return True
    names = (f"node_modules/{package[1]}", package[1])
    return any((folder / name).exists() for folder in (root / path).parents for name in names)
