"""The packages of a repository, and which of them use which. One module per family of languages."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from couldfail.core.change import FileChange
from couldfail.core.globs import is_within, matches
from couldfail.core.roles import family_of, role_of
from couldfail.runners.runner import Project
from couldfail.runners.workspaces import go, javascript, python, rust
from couldfail.runners.workspaces.package import Ecosystem, Package, Texts, nearest

ECOSYSTEMS: dict[str, Ecosystem] = {"javascript": javascript, "python": python, "go": go, "rust": rust}
_SAMPLE = re.compile(r"(^|/)(node_modules|vendor|third_party|_*fixtures?_*|testdata|templates?)(/|$)")
_MEMBER_OF_TEMPLATES = re.compile(r"(apps|packages|libs)/templates?")
_SHOWCASE = re.compile(r"(^|/)(examples?|samples?|demos?|playgrounds?|docs?|website|site|bench(marks?)?)(/|$)")


def folders_with(project: Project, manifests: Iterable[str]) -> list[str]:
    endings = tuple(f"/{name}" for name in manifests)
    folders = {posixpath.dirname(path) for path in project.paths if f"/{path}".endswith(endings)}
    return sorted(folder for folder in folders if not _SAMPLE.search(folder) or _MEMBER_OF_TEMPLATES.fullmatch(folder))


def declared_members(project: Project) -> Iterator[str]:
    """The folders that some workspace names, however deep they lie and whatever they are called."""
    for ecosystem in ECOSYSTEMS.values():
        folders = folders_with(project, ecosystem.MANIFESTS)
        for root in (folder for folder in folders if folder.count("/") < 1 and len(folders) > 1):
            patterns = list(ecosystem.members(replace(project, dir=root)))
            inside = (folder for folder in folders if folder != root and folder.startswith(root and f"{root}/"))
            yield from (folder for folder in inside if _is_named(posixpath.relpath(folder, root or "."), patterns))


def _is_named(folder: str, patterns: Sequence[str]) -> bool:
    # To `matches`, a folder stands for all that is below it.
    wanted = [f"{pattern.rstrip('/')}/\0" for pattern in patterns if not pattern.startswith("!")]
    unwanted = [pattern[1:].removesuffix("/**") for pattern in patterns if pattern.startswith("!")]
    return matches(f"{folder}/\0", wanted) and not matches(folder, unwanted)


def packages_in(project: Project, texts: Texts) -> list[Package]:
    """Of each family that has more than one. Imports count too, since a workspace works without declaring them."""
    found = []
    for family, ecosystem in ECOSYSTEMS.items():
        if len(folders := folders_with(project, ecosystem.MANIFESTS)) < 2:
            continue
        manifests = [posixpath.join(folder, name) for folder in folders for name in ecosystem.MANIFESTS]
        sources = texts([*manifests, *(path for path in project.paths if family_of(path) == family)])
        packages = {package.dir: package for package in ecosystem.packages(project, folders)}
        providers: dict[str, set[str]] = {}
        for package in packages.values():
            for name in package.imported_as:
                providers.setdefault(name, set()).add(package.dir)
        by_name = {package.name: package.dir for package in packages.values() if package.name}
        needs = {p.dir: {by_name[name] for name in p.declared if name in by_name} - {p.dir} for p in packages.values()}
        for path, text in sources.items():
            if (user := nearest(path, packages)) is not None:
                for target in set(ecosystem.IMPORT.findall(text)):
                    needs[user] |= _used(path, target, packages[user], packages, providers)
        tested = {nearest(path, packages) for path in sources if role_of(path).test_side}
        for folder, package in packages.items():
            is_showcase = bool(_SHOWCASE.search(folder)) and folder not in tested
            found.append(structs.replace(package, needs=tuple(sorted(needs[folder])), is_showcase=is_showcase))
    return found


def may_lose_links(changes: Iterable[FileChange]) -> bool:
    """Whether a package may no longer be found by those that use it, or have lost its build."""
    names = {"tsconfig.json", "tsconfig.base.json", *(name for each in ECOSYSTEMS.values() for name in each.MANIFESTS)}
    return any(
        posixpath.basename(c.path) in names or (family_of(c.old_path or "") and (c.deleted or c.old_path != c.path))
        for c in changes
    )


def with_former(work: Sequence[Package], base: Sequence[Package]) -> list[Package]:
    """The work's packages, with the base's links too: a name that has gone breaks the very ones that still use it."""
    found = {(each.family, each.dir): each for each in work}
    for old in base:
        new = found.get((old.family, old.dir)) or structs.replace(old, build=None, outputs=(), before_tests=())
        # Without its build, the output in the checkout would be tested in place of the work.
        build = new.build or (old.build if new.outputs else None)
        found[old.family, old.dir] = structs.replace(new, needs=tuple(sorted({*new.needs, *old.needs})), build=build)
    return list(found.values())


def _used(
    path: str, target: str, user: Package, folders: Collection[str], providers: Mapping[str, set[str]]
) -> set[str]:
    """The folders that one import leads into. A package uses itself only if its tests import what it builds."""
    if target.startswith(("..", "./")):
        place = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        used = set() if place.startswith("..") else {nearest(place, folders)}
        is_output = place == user.dir or any(is_within(place, output) for output in user.outputs)
    else:
        used = {*providers.get(nearest(target.lstrip("/"), providers) or "", ())}
        is_output = True
    if user.dir in used:
        return {user.dir} if user.build and is_output and role_of(path).test_side else set()
    return {folder for folder in used if folder is not None}


def dependents(packages: Sequence[Package], paths: Iterable[str]) -> list[Package]:
    """Those that use, directly or not, a package that holds one of these files."""
    found: list[Package] = []
    paths = list(paths)
    for family in dict.fromkeys(package.family for package in packages):
        own = {package.dir: package for package in packages if package.family == family}
        reached = {nearest(path, own) for path in paths if family_of(path) in (None, family)}
        users: dict[str, Package] = {}
        while more := {p.dir: p for p in own.values() if p.dir not in users and not reached.isdisjoint(p.needs)}:
            users |= more
            reached |= more.keys()
        found += users.values()
    return found


def dependencies(packages: Sequence[Package], users: Collection[Package]) -> list[Package]:
    """All that these use, each after what it needs itself. In a cycle the order is that of the folders."""
    by_place = {(package.family, package.dir): package for package in packages}
    entered: set[Package] = set()
    ordered = []
    pending = [(by_place[user.family, folder], False) for user in users for folder in user.needs][::-1]
    while pending:
        package, is_ready = pending.pop()
        if is_ready:
            ordered.append(package)
        elif package not in entered:
            entered.add(package)
            pending += [(package, True), *((by_place[package.family, need], False) for need in package.needs[::-1])]
    return ordered
