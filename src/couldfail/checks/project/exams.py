"""Holds the work to a check as the base has it, where the work changes that check."""

import json
import posixpath
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from couldfail.checks.packages.settings import SettingsError, load
from couldfail.checks.project.detection import Check, targets_of
from couldfail.checks.project.files import files_to_read
from couldfail.checks.project.scripts import MANIFEST, package_scripts
from couldfail.checks.project.selection import sets_up
from couldfail.checks.routine.tools import COMPILER, tool_of_file
from couldfail.core.change import FileChange
from couldfail.core.globs import is_within
from couldfail.engine.scratch import project_in
from couldfail.workspace.trees import Tree


class Exam(NamedTuple):
    check: Check
    tree: Tree
    """The work, with the base's scripts and settings where those are part of the check."""
    own: Check | None
    """The work's version of the check, if it has one that may be run."""
    is_changed: bool


def exam_for(
    check: Check, base: Tree, work: Tree, changes: Sequence[FileChange], of_the_work: Callable[[], Sequence[Check]]
) -> Exam:
    paths = [path for change in changes for path in (change.path, change.old_path) if path]
    own = _twin_of(check, of_the_work()) if files_to_read(paths) else check
    own = None if own and own.refusal else own
    if own and own != check:
        named = targets_of(check, base.paths)
        # What the base's command names has moved, so only the work's can run.
        if not all(any(is_within(path, each) for path in work.paths) for each in named):
            return Exam(own, work, own, is_changed=False)
    tree = _with_old_scripts(check, base, work) if check.script and own != check else work
    settings = [path for path in paths if sets_up(check, path)]
    # An edit of settings is reviewed key by key, but a new file can put all the old ones out of use, and have no key.
    if any(path not in base and tool_of_file(path) not in (None, COMPILER) for path in settings):
        tree = tree.with_entries({path: base.entry(path) for path in settings if posixpath.basename(path) != MANIFEST})
    return Exam(check, tree, own, is_changed=own != check or tree.id != work.id)


def _twin_of(check: Check, of_the_work: Sequence[Check]) -> Check | None:
    """The check itself, unless the work's runs something else."""
    if any(replace(each, id=check.id, source=check.source) == check for each in of_the_work):
        return check
    return next((each for each in of_the_work if each.id == check.id), None)


def _with_old_scripts(check: Check, base: Tree, work: Tree) -> Tree:
    try:
        manifest = load(MANIFEST, work.text(check.source) or "")
    except SettingsError:
        return work  # The package manager reports that.
    if not manifest or not isinstance(manifest, dict):
        return work
    text = json.dumps(manifest | {"scripts": package_scripts(project_in(base, ""), check.dir)}, indent=2)
    return work.with_entries({check.source: work.stored(check.source, f"{text}\n")})
