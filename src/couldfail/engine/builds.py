"""Builds the packages that a suite imports as output, from the code that the copy holds."""

import json
import os
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from couldfail.core.globs import is_within
from couldfail.core.roles import Role, role_of
from couldfail.engine.executor import Ran
from couldfail.engine.scratch import Scratch
from couldfail.runners.plan import INSIDE_VARIABLE
from couldfail.runners.workspaces import dependencies
from couldfail.runners.workspaces.package import Package, nearest
from couldfail.workspace.state import digest, remove
from couldfail.workspace.trees import Tree

MAX_KEPT_BUILDS = 8


def to_build(packages: Sequence[Package], folder: str) -> list[Package]:
    """In order, for what runs in this folder."""
    home = nearest(folder, {package.dir for package in packages})
    users = [each for each in packages if each.dir == home or (is_within(each.dir, folder) and not each.is_showcase)]
    return [package for package in dependencies(packages, users) if package.build]


def build(
    packages_of: Callable[[Tree], Sequence[Package]], family: str, scratch: Scratch, timeout: float
) -> tuple[str, Ran] | None:
    """Gives the command that fails. The checkout's output is never used, since nothing says what it was built from."""
    tree = scratch.tree
    packages = [package for package in packages_of(tree) if package.family == family]
    built = to_build(packages, scratch.spec.dir)
    watched: dict[str, list[str]] = {}
    for package in (package for package in built if (scratch.root / package.dir).is_dir()):
        inputs = _inputs(tree, packages, package)
        watched |= {output: [*inputs.keys() & scratch.run_folder.plan.watch] for output in package.outputs}
        written = {path: text for path, text in scratch.slot.written.items() if path in inputs}
        folder, kept = scratch.root / package.dir, scratch.slot.cache / "builds" / digest(package.dir)[:16]
        entry = kept / digest(
            package.build, inputs, written, scratch.spec.variables_set(), scratch.environment.fingerprint()
        )
        for output in package.outputs:
            scratch.put(output, None)
        if entry.is_dir():
            _copy(entry, folder, list(_files(entry)))
            entry.touch()
            continue
        scratch.progress.step(f"{scratch.check_id}: building {package.dir}")
        before = _files(folder)
        command = f"cd {shlex.quote(os.path.relpath(folder, scratch.folder))} && {package.build}"
        if (ran := scratch.run(command, timeout, {INSIDE_VARIABLE: "1"}, is_setup=True)).code:
            return command, ran
        remove(draft := kept / "draft")
        _copy(folder, draft, [path for path, changed in _files(folder).items() if before.get(path) != changed])
        draft.rename(entry)
        for old in sorted(kept.iterdir(), key=lambda each: -each.stat().st_mtime_ns)[MAX_KEPT_BUILDS:]:
            remove(old)
    if watched:
        # A test that loads the output runs no mark, so the probe has to know which files that leaves in doubt.
        (scratch.run_folder.path / "builds.json").write_text(json.dumps(watched))
    for package in (package for package in packages if package.dir == scratch.spec.dir):
        for command in (each for each in package.before_tests if each != package.build or package not in built):
            if (ran := scratch.run(command, timeout, {INSIDE_VARIABLE: "1"}, is_setup=True)).code:
                return command, ran
    return None


def _inputs(tree: Tree, packages: Sequence[Package], package: Package) -> dict[str, str]:
    """The tree's entries, but for tests and the files of packages that it does not use."""
    used = {"", package.dir, *(each.dir for each in dependencies(packages, [package]))}
    homes = {"", *(each.dir for each in packages)}
    listed = tree.listing.items()
    return {path: entry for path, entry in listed if nearest(path, homes) in used and role_of(path) is not Role.TEST}


def _files(folder: Path) -> dict[str, int]:
    """Each with the time of its last change."""
    found: dict[str, int] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in ("node_modules", ".git")]
        paths = (os.path.join(parent, name) for name in names)
        found |= {os.path.relpath(path, folder): os.lstat(path).st_ctime_ns for path in paths}
    return found


def _copy(source: Path, target: Path, paths: Sequence[str]) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for path in paths:
        # Through a link, the file would land outside the copy.
        if (target / path).parent.resolve().is_relative_to(target.resolve()):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            remove(target / path)
            shutil.copy2(source / path, target / path, follow_symlinks=False)
