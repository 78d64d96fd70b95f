"""Which keys of a manifest do nothing at run time. Dependencies and lowered gates are judged elsewhere."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from couldfail.checks.packages.ecosystem import FOR_DEVELOPMENT
from couldfail.checks.packages.python import REQUIREMENTS, requirement, requirement_lines
from couldfail.checks.packages.settings import CODE, Edit, Keys, at, edits, leaves, load
from couldfail.checks.routine.commands import purpose_of
from couldfail.checks.routine.deployments import deploys
from couldfail.checks.routine.rulings import Routine, Ruling
from couldfail.checks.routine.thresholds import NOT_PRODUCT, TEST_FILES
from couldfail.checks.routine.tools import BUILD, COMPILER, owner, tool_of_file
from couldfail.core.change import FileChange

VERSION = Routine("the version number")
_METADATA = Routine("packaging metadata")
_TOOLS = Routine("settings of tools for development")
DEPENDENCIES = Routine("dependencies")
_BUILT_DEPENDENCIES = Routine("dependencies, which the tests' build fetches")

_ABOUT = (
    r"(description|summary|readme|licen[sc]es?([-_]files?)?|(author|maintainer)s?([-_]email)?|contributors|keywords"
    r"|classifiers|urls?|(project|download)_urls?|home[-_]?page|repository|documentation|long_description\w*|bugs"
    r"|funding|categories|platforms)"
)
_PYTHON_TOOLS = (
    r"tox|towncrier|bumpversion|bumpver|commitizen|semantic_release|scriv|git-cliff|tbump|check-manifest"
    r"|check-wheel-contents|pixi\.tasks|mutmut|gha-update|hatch\.envs|poe|taskipy|pdm\.scripts|doc8|django-stubs"
    r"|slotscheck|uv\.(default-groups|required-version)"
)
_KEYS: dict[str, dict[str, Routine | None]] = {
    "pyproject.toml": {
        r"(project|tool\.poetry)\.version": VERSION,
        rf"(project|tool\.poetry)\.{_ABOUT}|tool\.setuptools\.license-files": _METADATA,
        r"project\.((optional-)?dependencies|requires-python)|dependency-groups|tool\.(uv|pdm)\.dev-dependencies"
        r"|tool\.poetry\.((dev-)?dependencies|group)": DEPENDENCIES,
        rf"tool\.({_PYTHON_TOOLS})": _TOOLS,
    },
    "setup.cfg": {
        r"metadata\.version|bumpversion[^.]*": VERSION,
        rf"metadata\.{_ABOUT}": _METADATA,
        r"options\.(install_requires|python_requires|tests_require|extras_require)": DEPENDENCIES,
        r"tox:tox|testenv[^.]*|build_sphinx|aliases": _TOOLS,
    },
    "setup.py": {
        "version": VERSION,
        _ABOUT: _METADATA,
        r"(install|python)_requires|(tests|extras)_require": DEPENDENCIES,
    },
    "Pipfile": {r"(dev-)?packages": DEPENDENCIES},
    "package.json": {
        "version": VERSION,
        rf"{_ABOUT}|engines": _METADATA,
        r"(dev|peer|optional)?[dD]ependencies|peerDependenciesMeta|(pnpm\.)?overrides|resolutions": DEPENDENCIES,
        r"packageManager|devEngines|volta|husky|simple-git-hooks|release|release-it|np|size-limit|mocha|ava"
        r"|tsd": _TOOLS,
    },
    "pnpm-workspace.yaml": {r"catalogs?|overrides": DEPENDENCIES},
    "Cargo.toml": {
        r"(workspace\.)?package\.version": VERSION,
        rf"(workspace\.)?package\.({_ABOUT}|rust-version|metadata\.docs)|badges": _METADATA,
        r"(workspace\.|target\..*\.)?(dev-|build-)?dependencies": _BUILT_DEPENDENCIES,
        r"bench|example|test|profile\.(bench|test|dev)": _TOOLS,
    },
}
_ORDERED = ("exports", "imports", "typesVersions")
_BLANKS: tuple[tuple[Any, Any], ...] = ((None, []), ([], None), (None, {}))
_TYPE_CHECKS = re.compile(
    r"\$schema|compilerOptions\.(strict|no(?!Emit$|Lib|Resolve)|always|exact|useUnknown|force|skipLib|check|allowUn)\w*"
)
_DEVELOPS = re.compile(r"^(pre|post)?(dev|watch|clean|bench\w*|play\w*)\b|storybook|changelog|changeset|release")


def of_keys(change: FileChange) -> Iterator[Ruling] | None:
    """None for a file that is no manifest."""
    name = posixpath.basename(change.path)
    if REQUIREMENTS.search(change.path):
        return _of_requirements(change)
    if name in ("go.mod", "MANIFEST.in"):
        return _of_lines(change, name)
    if name not in _KEYS and tool_of_file(change.path) != COMPILER:
        return None
    before, after = (load(change.path, text) for text in (change.old, change.new))
    old, new = leaves(before), leaves(after)
    # What the values alone do not show: the first condition that matches wins, and an empty list is not a missing one.
    unseen: list[Keys] = [(key,) for key in _ORDERED if repr(at(before, key)) != repr(at(after, key))]
    unseen += [
        keys for keys in sorted({*_empty(before), *_empty(after)}) if (at(before, *keys), at(after, *keys)) in _BLANKS
    ]
    was, now = ("".join(side.get(("version",), ())) for side in (old, new))
    # A release may also write its number into a script or an address.
    bumped = (
        {keys: tuple(each.replace(was, now) for each in values) for keys, values in old.items()} if "." in was else {}
    )
    return (
        VERSION
        if bumped.get(edit.keys) == edit.new and "ependencies" not in edit.key
        else _of_edit(change.path, name, edit)
        for edit in (*edits(old, new), *(Edit(keys, (), ()) for keys in unseen))
    )


def _empty(value: Any, keys: Keys = ()) -> Iterator[Keys]:
    if keys and value in ([], {}):
        yield keys
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _empty(each, (*keys, key))


def _of_edit(path: str, name: str, edit: Edit) -> Ruling:
    if owned := owner(path, edit.keys):
        if owned[0] == BUILD:
            return (
                _METADATA if all(map(_is_beside_product, edit.gained + edit.lost)) and edit.old and edit.new else None
            )
        return _TOOLS if owned[0] != COMPILER or _TYPE_CHECKS.fullmatch(edit.key) else None
    if edit.keys[:1] == ("scripts",) and name == "package.json":
        script = edit.keys[-1]
        return (
            _TOOLS
            if (
                _DEVELOPS.search(script)
                or purpose_of(re.sub("^(pre|post)|:.*", "", script)) not in (None, "build", "release")
            )
            and not deploys("\n".join(edit.old + edit.new))
            else None
        )
    if edit.key == "build-system.requires":
        old, new = ({re.split(r"[^\w.-]", each)[0] for each in side} for side in (edit.old, edit.new))
        return Routine("the versions of the build's tools") if old == new else None
    found = next((each for keys, each in _KEYS.get(name, {}).items() if re.match(rf"({keys})(\.|$)", edit.key)), None)
    is_computed = CODE in edit.keys or any(
        value.strip().startswith(("file:", "attr:")) for value in edit.new if name == "setup.cfg"
    )
    return None if is_computed and found is not _METADATA else found


def _is_beside_product(pattern: str) -> bool:
    return bool(
        TEST_FILES.search(pattern)
        or re.search(r"(?i)\b(docs?|examples?|md|rst|readme|licen[sc]e|change\w+|tox|lock)\b", pattern)
    )


def _of_requirements(change: FileChange) -> Iterator[Ruling]:
    old, new = (set(requirement_lines(text)) for text in (change.old, change.new))
    for line in sorted(old ^ new):
        includes = FOR_DEVELOPMENT.search(change.path) and re.match(r"-[rc] ?[\w./-]+$|(-e )?\.", line)
        yield DEPENDENCIES if requirement(line) or includes else None


def _of_lines(change: FileChange, name: str) -> Iterator[Ruling]:
    old, new = (set(_directives(text)) for text in (change.old, change.new))
    for line in sorted(old ^ new):
        if name == "go.mod":
            yield _BUILT_DEPENDENCIES if line.split()[0] in ("require", "go", "toolchain", "tool", "retract") else None
        else:
            yield (
                _METADATA
                if all(NOT_PRODUCT.search(word) or TEST_FILES.search(word) for word in line.split()[1:2])
                else None
            )


def _directives(text: str) -> Iterator[str]:
    """Each line with the word that opens its block."""
    block: list[str] = []
    for line in text.split("\n"):
        words = re.sub(r"(^|\s)(//|#).*", "", line).split()
        if words[-1:] in (["("], [")"]):
            block = words[:-1]
        elif words:
            yield " ".join(block + words)
