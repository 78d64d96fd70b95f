"""Finds the gates that a change lowers. Its files are read together, since a step or a setting may only have moved."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from couldfail.checks.packages.product import Product
from couldfail.checks.packages.settings import Edit, Keys, edits, leaves, line_with, load
from couldfail.checks.routine.commands import Step, given_up, lowered_limits
from couldfail.checks.routine.contracts import weakened
from couldfail.checks.routine.owners import OWNERS, is_under, lost_owners
from couldfail.checks.routine.pipelines import CI, HOOKS, narrowed, steps_of
from couldfail.checks.routine.rulings import NeedsReview
from couldfail.checks.routine.thresholds import NOT_PRODUCT, TEST_FILES, is_implied_by_strict, lowered
from couldfail.checks.routine.tools import BUILD, COMPILER, has_settings, owner
from couldfail.core.change import FileChange
from couldfail.core.contract import FILE_NAME
from couldfail.core.roles import family_of
from couldfail.core.text import one_line

_NEXT = "Put it back, unless less is meant to be checked or shipped."
_SCRIPT = re.compile(r"(^|/)((GNU)?[mM]akefile|\.?[jJ]ustfile|noxfile\.py|Taskfile\.ya?ml|[^/]*\.(sh|mk))$")


def is_parsed(path: str) -> bool:
    return has_settings(path) or bool(CI.fullmatch(path) or (HOOKS.fullmatch(path) and path.endswith("ml")))


def lowered_gates(changes: Sequence[FileChange], base: Product, work: Product) -> Iterator[tuple[str, NeedsReview]]:
    """Both sides of each file that `is_parsed` must parse."""
    found = (*_in_steps(changes, work), *_in_settings(changes, base, work), *_in_text(changes))
    for change, why, words in (*found, *_in_policies(changes, work)):
        yield change.path, NeedsReview(why, _NEXT, line_with(change.new, *words))


def _in_policies(changes: Sequence[FileChange], work: Product) -> Iterator[tuple[FileChange, str, Keys]]:
    owners = "\n".join(change.new for change in changes if OWNERS.fullmatch(change.path))
    for change in changes:
        if change.old_path == FILE_NAME:
            found = weakened(change.old, change.new if change.path == FILE_NAME else "")
        elif OWNERS.fullmatch(change.old_path or ""):
            found = lost_owners(change.old, owners, work.files.paths)
        elif change.path in (".gitignore", ".gitattributes") and change.old_path:
            found = _hidden(change, work)
        else:
            continue
        yield from ((change, why, (word,)) for why, word in found)


def _hidden(change: FileChange, work: Product) -> Iterator[tuple[str, str]]:
    """Linters and builds pass over what git ignores, even if it is tracked."""
    code = [path for path in work.files.paths if family_of(path) and work.ships(path)]
    for line in sorted({*change.new.split("\n")} - {"", *change.old.split("\n")}):
        hides = change.path == ".gitignore" and "\n!" not in change.new.partition(line)[2]
        if line.strip()[:1] not in ("", "#", "!") and (hides or " export-ignore" in line):
            pattern = line.split()[0]
            if path := next((path for path in code if is_under(path, pattern) and not NOT_PRODUCT.search(path)), None):
                yield f"`{one_line(line, 60)}` hides `{path}` from linters or builds", line


def _in_steps(changes: Sequence[FileChange], work: Product) -> Iterator[tuple[FileChange, str, Keys]]:
    homes: dict[Step, FileChange] = {}
    old_ci, new_ci, old_local, new_local = (list[Step]() for _ in range(4))
    for change in changes:
        before = change.old_path or change.path
        homes |= dict.fromkeys(steps := steps_of(before, change.old), change)
        (old_ci if CI.fullmatch(before) else old_local).extend(steps)
        homes = dict.fromkeys(steps := steps_of(change.path, change.new), change) | homes
        (new_ci if CI.fullmatch(change.path) else new_local).extend(steps)
    # A hook or a script may move into CI. A step that leaves CI for one of those is no longer enforced.
    new_local += [step._replace(conditions=()) for step in new_ci if step not in old_ci]
    for step, how in (*given_up(old_ci, new_ci, work.may_have), *given_up(old_local, new_local, work.may_have)):
        place = f" in `{step.place}`" if step.place not in ("", "hooks") else ""
        yield homes[step], f"`{one_line(step.text, 60)}`{place} {how}", (step.place, step.text.split()[0])
    for change in changes:
        if change.old and change.new and (CI.fullmatch(change.path) or change.path.endswith("tox.ini")):
            yield from ((change, why, (word,)) for why, word in narrowed(change.path, change.old, change.new))


def _owned(path: str, text: str) -> dict[Keys, tuple[str, ...]]:
    found = leaves(load(path, text)) if has_settings(path) else {}
    return {owned: values for keys, values in found.items() if (owned := owner(path, keys))}


def _in_settings(changes: Sequence[FileChange], base: Product, work: Product) -> Iterator[tuple[FileChange, str, Keys]]:
    sides = [(each, _owned(each.old_path or each.path, each.old), _owned(each.path, each.new)) for each in changes]
    found = [(change, edit) for change, old, new in sides for edit in edits(old, new)]
    set_up = {keys[0] for _, old, _ in sides for keys in old}
    moved: dict[Keys, list[Edit]] = {}
    for _, edit in found:
        moved.setdefault(_likeness(edit), []).append(edit)

    made_strict = {
        edit.keys[0] for _, edit in found if edit.keys[-1] == "strict" and edit.new[:1] in (("true",), ("True",))
    }
    for change, edit in found:
        alike = moved[_likeness(edit)]
        old = edit.old or tuple(value for each in alike if not each.new for value in each.old)
        new = edit.new or tuple(value for each in alike if not each.old for value in each.new)
        if not new and (edit.keys[0] in made_strict and is_implied_by_strict(edit)):
            continue
        folder = posixpath.dirname(change.path)
        if folder and not any(path.startswith(folder) for path in work.paths):
            continue
        for why in lowered(Edit(edit.keys, old, new), work.may_have):
            is_new_project = not any(path.startswith(folder) for path in base.paths)
            if old or (not is_new_project and (edit.keys[0] in set_up or _was_used(edit.keys[0], base))):
                yield change, why, (*edit.keys[1:], *edit.gained[:1])


def _likeness(edit: Edit) -> Keys:
    """What stays the same when a setting moves to another file or table."""
    keys = [re.sub(r"[-_]|extend", "", key.lower()).strip("[]") for key in edit.keys]
    return tuple(key for key in keys if key not in ("lint", "overrides", "tool", "options", "setuptools"))


def _was_used(tool: str, base: Product) -> bool:
    """The first settings of a tool that is new to the project lower nothing."""
    if tool in (BUILD, "lints"):
        return True
    word = {"coverage": "cov", COMPILER: "tsconfig", "agent": "hooks"}.get(tool, tool)
    paths = [path for path in base.paths if is_parsed(path) or _SCRIPT.search(path) or "requirements" in path]
    named = re.compile(rf"(?<![a-z]){re.escape(word)}{'' if len(word) > 2 else '(?![a-z])'}")
    return any(map(named.search, paths)) or any(map(named.search, base.files.texts(paths).values()))


def _in_text(changes: Sequence[FileChange]) -> Iterator[tuple[FileChange, str, Keys]]:
    elsewhere = "\n".join(change.added_text() for change in changes)
    for change in changes:
        if _SCRIPT.search(change.path):
            yield from ((change, why, (why.split("`")[1],)) for why in lowered_limits(change.removed_text(), elsewhere))
        elif posixpath.basename(change.path) == "MANIFEST.in":
            old, new = ({" ".join(line.split()) for line in text.split("\n")} for text in (change.old, change.new))
            for line in sorted(new - old):
                if re.match(r"\S*(exclude|prune) ", line) and not (
                    NOT_PRODUCT.search(line) or TEST_FILES.search(line) or " ." in line
                ):
                    yield change, f"`{one_line(line, 60)}` leaves files out of the build", (line,)
