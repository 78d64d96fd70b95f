"""Which checks a change concerns, and which of them need only read its files."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from couldfail.checks.project.detection import ALEMBIC, Check, targets_of
from couldfail.checks.project.scripts import MANIFEST, joined, text_of
from couldfail.checks.project.tools import JAVASCRIPT, Kind
from couldfail.checks.routine.tools import COMPILER, tool_of_file
from couldfail.core.change import FileChange
from couldfail.core.globs import is_within
from couldfail.core.roles import Role, family_of, role_of
from couldfail.runners.runner import Project
from couldfail.runners.workspaces.package import folders_up

MAX_NAMED_FILES = 200

_STYLES = (".css", ".scss", ".sass", ".less", ".styl", ".pcss")
_BUNDLED = (*_STYLES, ".json", ".astro", ".mdx", ".graphql", "index.html")
_MANIFESTS = {"python": ("pyproject.toml", "setup.cfg", "tox.ini"), JAVASCRIPT: (MANIFEST,)}
_MANIFESTS |= {"go": ("go.mod",), "rust": ("Cargo.toml",)}
_MARK_A_PROJECT = ("pyproject.toml", "setup.py", "requirements.txt")
_FLAT_SETTINGS = tuple(f"eslint.config.{suffix}" for suffix in ("js", "mjs", "cjs", "ts", "mts", "cts"))
_NEEDS_TYPES = re.compile(r"projectService|[tT]ype-?[cC]hecked|\bproject\s*:|tsconfigPath")


def concerned(
    checks: Sequence[Check], changes: Sequence[FileChange], base: Project, dependents: Collection[tuple[str, str]] = ()
) -> list[Check]:
    """`dependents` are the folder and family of the packages that use a changed one."""
    chosen = [check for check in checks if _concerns(check, changes, checks, base)]
    if any(_is_shared(path, base) for change in changes for path in (change.path, change.old_path) if path):
        chosen += [check for check in checks if check.family == JAVASCRIPT and check.checks_types]
    for place in dependents:
        own = [check for check in checks if (check.dir, check.family) == place and not check.refusal]
        # Where nothing checks types, only the build can notice that an import has gone.
        chosen += [check for check in own if check.checks_types] or [c for c in own if c.kind is Kind.BUILD]
    return [check for check in checks if check in chosen]


def _is_shared(path: str, base: Project) -> bool:
    """TypeScript outside every package, as in `shared` beside `client` and `server`, is there for them to import."""
    is_typed = path.endswith((".ts", ".tsx", ".mts", ".cts")) and role_of(path) is Role.SOURCE
    return is_typed and not any(joined(folder, MANIFEST) in base.paths for folder in folders_up(path))


def _concerns(check: Check, changes: Sequence[FileChange], checks: Sequence[Check], base: Project) -> bool:
    gone = {change.old_path for change in changes if change.deleted or change.old_path != change.path}
    paths = {path for change in changes for path in (change.path, change.old_path) if path}
    if any(sets_up(check, path) for path in paths):
        return True
    # Alembic's settings may lie apart from the models.
    is_apart = check.name == ALEMBIC and not any(joined(check.dir, name) in base.paths for name in _MARK_A_PROJECT)
    home = "" if is_apart else check.dir
    read = [path for path in paths if is_within(path, home) and _reads(check, path, is_gone=path in gone)]
    if check.kind is Kind.BUILD:
        inner = [c.dir for c in checks if c.kind is Kind.BUILD and c.dir != check.dir and is_within(c.dir, check.dir)]
        return any(not any(is_within(path, folder) for folder in inner) for path in read)
    if not read or check.family == JAVASCRIPT:
        return bool(read)
    # A type checker follows imports beyond what it is told to read, but the product imports no test.
    if check.kind is not Kind.LINT and not all(role_of(path).test_side for path in read):
        return True
    return any(is_within(path, target) for target in targets_of(check, base.paths) or [check.dir] for path in read)


def sets_up(check: Check, path: str) -> bool:
    folder, name = posixpath.split(path)
    if check.kind is Kind.MIGRATIONS:
        return path == check.source
    if name in _MANIFESTS[check.family]:
        return folder == check.dir
    tool = tool_of_file(path)
    is_its = check.checks_types if tool == COMPILER and check.family == JAVASCRIPT else tool == check.name.split("-")[0]
    return is_its and (is_within(check.dir, folder) or is_within(folder, check.dir))


def _reads(check: Check, path: str, *, is_gone: bool) -> bool:
    family, role = family_of(path), role_of(path)
    if role.test_side and (check.kind is Kind.MIGRATIONS or (check.kind is Kind.BUILD and not check.checks_types)):
        return False
    if check.name == "stylelint":
        return path.endswith((*_STYLES, ".vue", ".svelte"))
    if family or check.family != JAVASCRIPT:
        return family == check.family
    if check.kind is Kind.LINT:
        return path.endswith((*_BUNDLED, ".md", ".yaml", ".yml", ".html") if check.name == "prettier" else _BUNDLED)
    if role is Role.DOCS or path.endswith("lock.json") or posixpath.basename(path).startswith("."):
        return False
    return is_gone or path.endswith(_BUNDLED if check.kind is Kind.BUILD else (".json", ".astro"))


def narrowed(check: Check, changes: Sequence[FileChange], base: Project) -> tuple[Check, Check] | None:
    """As it runs on the work, and on the base. None if it is given the changed files, and none is for it."""
    present = [change for change in changes if not change.deleted and is_within(change.path, check.dir)]
    if check.files is not None:
        given = [c for c in present if family_of(c.path) == check.family and _is_for_the_hook(c.path, check.files)]
        if not given:
            return None
        # A type error may show in a caller, as it does when CI gives the hook all files.
        rest = _others_for_the_hook(check, changes, base) if check.kind is Kind.TYPES else []
        return _on_files(check, (*check.words, *rest), given)
    if (folders := _linted_one_by_one(check, changes, base)) is None:
        return check, check
    given = [change for change in present if any(is_within(change.path, folder) for folder in folders)]
    if len(given) > MAX_NAMED_FILES:
        return check, check
    flags = (word for word in check.words[1:] if word.startswith("-") or joined(check.dir, word) not in folders)
    return _on_files(check, (check.words[0], *flags, "--no-warn-ignored"), given) if given else None


def _others_for_the_hook(check: Check, changes: Sequence[FileChange], base: Project) -> list[str]:
    changed = {change.old_path for change in changes}
    paths = [
        path for path in base.paths if path.endswith(".py") and path not in changed and role_of(path) is Role.SOURCE
    ]
    others = [f"./{path}" for path in paths if _is_for_the_hook(path, check.files or ())]
    return others if len(others) <= MAX_NAMED_FILES else []


def _is_for_the_hook(path: str, patterns: Sequence[str]) -> bool:
    try:
        return all(bool(re.search(pattern, path)) != bool(at % 2) for at, pattern in enumerate(patterns))
    except re.error:
        return False  # pre-commit refuses such a hook too.


def _on_files(check: Check, words: Sequence[str], changes: Sequence[FileChange]) -> tuple[Check, Check]:
    def on(paths: Sequence[str]) -> Check:
        return replace(check, words=(*words, *(f"./{posixpath.relpath(path, check.dir or '.')}" for path in paths)))

    old = [change.old_path for change in changes if change.old_path]
    # With only new files, the base can still show whether the tool starts.
    return on([change.path for change in changes]), on(old) if old else check if check.files is None else on(["."])


def _linted_one_by_one(check: Check, changes: Sequence[FileChange], base: Project) -> list[str] | None:
    """The folders that ESLint reads, where what it says of a file does not depend on the changed ones."""
    if check.name != "eslint" or any(re.match(r"-c$|--(config|ext)", word) for word in check.words):
        return None
    settings = [text for path in _settings_above(check.dir) if (text := text_of(base, path))]
    is_wide = any(c.deleted or c.old_path not in (None, c.path) or sets_up(check, c.path) for c in changes)
    if is_wide or not settings or any(map(_NEEDS_TYPES.search, settings)):
        return None
    is_legacy = ("ESLINT_USE_FLAT_CONFIG", "false") in check.env
    has_pattern = any(set(word) & set("*{") for word in check.words)
    return None if is_legacy or has_pattern else targets_of(check, base.paths) or [check.dir]


def _settings_above(folder: str) -> Iterator[str]:
    yield from (joined(folder, name) for name in _FLAT_SETTINGS)
    if folder:
        yield from _settings_above(posixpath.dirname(folder))
