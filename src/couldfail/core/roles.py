"""What a file is for, told from its path, and for browser tests from its text."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum


class Role(StrEnum):
    SOURCE = "source"
    """Program code, in any language."""
    DATA = "data"
    """Whatever else a program may read: manifests, templates, settings, CI files."""
    TEST = "test"
    """A file named as one that holds tests."""
    SUPPORT = "support"
    """Helpers, fixtures and snapshots beside the tests."""
    HARNESS = "harness"
    """What a runner loads by itself: its configuration, `conftest.py`, automatic mocks."""
    DOCS = "docs"
    """Prose, and settings that no program under test reads."""

    @property
    def test_side(self) -> bool:
        return self in (Role.TEST, Role.SUPPORT, Role.HARNESS)


_SUFFIXES = {
    "python": "py pyi pyx",
    "javascript": "js jsx mjs cjs ts tsx mts cts vue svelte",
    "go": "go",
    "rust": "rs",
    "java": "java kt scala groovy",
    "other": "c h cc cpp hpp cs fs rb php swift m sh bash zsh pl pm lua ex exs erl hs ml dart r jl clj zig sql",
}
_FAMILY = {f".{suffix}": family for family, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

_TEST_NAME = re.compile(
    r"((e2e_)?test_.*|.*_tests?|tests?)\.py|.*[._-](test|spec|test-d)\.[cm]?[jt]sx?|test(-.*)?\.[cm]?[jt]s|.*_test\.go"
    r"|tests\.rs"
    r"|.*_(spec|test)\.(rb|exs|dart|sh|c|cc|cpp)|test_.*\.(rb|sh|c|cc|cpp)|.*\.(t|bats)"
)
_MAY_BE_A_TEST = re.compile(r"[tT]est|spec|IT\.|\.t$|\.bats$")
_TEST_CLASS_NAME = re.compile(r"(Test[A-Z].*|.*(Tests?|IT))\.(java|kt|scala|groovy|cs|php|swift)")
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|testdata|__snapshots__|__fixtures__|e2e|(unit|integration)[_-]?tests?|[^/]+\.Tests)/"
    r"|^(spec|testing|t)/"
    r"|(^|/)(tests?[_-](e2e|playwright|browser|ui)|(e2e|playwright|browser|ui)[_-](tests?|specs)|[^/]+\.[jt]sx?-snapshots"
    r"|cypress/(e2e|integration|component|support|fixtures|plugins|snapshots))/|^apps/[\w-]+-e2e/"
)
_HARNESS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py|\.coveragerc"
    r"|(jest|vitest)[.-](config|setup|workspace)[^/]*|setup-?[tT]ests?\.[^/]+|tests?[.-]setup\.[^/]+"
    r"|(playwright|cypress)([.-][\w.-]+)?\.config(\.[\w-]+)?\.[cm]?[jt]s|cypress(\.env)?\.json|(wdio|nightwatch)\.conf\.\w+"
    r"|\.mocharc[^/]*|\.rspec|phpunit\.xml[^/]*|run_?tests\.(py|sh)|__mocks__/.*)$"
)
_IMPORTS_PLAYWRIGHT = re.compile(r"""(from|require\()\s*['"](@playwright/test|playwright/test)['"]""")
_TOP_LEVEL_TEST = re.compile(r"""^(test|setup|describe|it|context)(\.\w+)*\(\s*['"`]""", re.M)
_EXPORTS = re.compile(r"^export\b|\bexports\b", re.M)
_BROWSER_HELPER = re.compile(
    r"(^|/)(playwright|page[_-]?objects?|poms?|pages|fixtures)/|(^|[/.-])(po|pom|page|fixtures?|setup|teardown)\.\w+$",
    re.I,
)
_PROSE_SUFFIXES = frozenset({"", ".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc"})
_PROSE_NAME = re.compile(
    r"(readme|licen[cs]e|copying|notice|authors|contribut(ing|ors)|change(s|log)|history|news|codeowners)\b", re.I
)
_DOCS_FOLDER = re.compile(r"(^|/)(docs?|documentation|changelog\.d|changes|\.changeset|newsfragments)/")
_NOT_PROSE = re.compile(r"requirements|constraints|CMakeLists", re.I)
_INERT = frozenset({"couldfail.toml", ".gitignore", ".editorconfig", ".mailmap", ".git-blame-ignore-revs", "PKG-INFO"})


def family_of(path: str) -> str | None:
    """The group of languages that share runners with this file; None if it is not code."""
    return _FAMILY.get(path[path.rfind(".") :].lower())


def named_as_tests(paths: Iterable[str]) -> list[str]:
    """Those whose role is `TEST`, found quickly among very many."""
    return [path for path in filter(_MAY_BE_A_TEST.search, paths) if role_of(path) is Role.TEST]


def role_with_text(path: str, texts: Sequence[str]) -> Role:
    """Browser tests go by many names, which a product may use too. Each version of the file has to be one."""
    role = role_of(path)
    if role not in (Role.SOURCE, Role.SUPPORT) or family_of(path) != "javascript" or not texts:
        return role

    def of_one(text: str) -> Role:
        imports = _IMPORTS_PLAYWRIGHT.search(text)
        is_named = re.search(r"\.(cy|e2e|pw)\.\w+$", path)
        if (imports or is_named) and _TOP_LEVEL_TEST.search(text) and not _EXPORTS.search(text):
            return Role.TEST
        # A library of helpers for Playwright has them as its product.
        return (
            Role.SUPPORT
            if imports and _BROWSER_HELPER.search(path) and not re.search("(^|/)(src|lib)/", path)
            else role
        )

    roles = set(map(of_one, texts))
    return roles.pop() if len(roles) == 1 else role


def shipped_folder(path: str) -> str | None:
    """The package around a Python file's `test` folder, which may be tools for its users, as `django/test` is."""
    package, found, _ = path.partition("/test/")
    is_candidate = found and path.endswith(".py") and role_of(path) is Role.SUPPORT
    return package if is_candidate and role_of(f"{package}/a.py") is Role.SOURCE else None


def is_shipped(package: str, paths: Collection[str]) -> bool:
    """Whether that folder is a part of the package, with no test of its own."""
    inside = (path for path in paths if path.startswith(f"{package}/test/"))
    return {f"{package}/__init__.py", f"{package}/test/__init__.py"} <= {*paths} and not named_as_tests(inside)


def role_of(path: str) -> Role:
    folder, name = posixpath.split(path)
    suffix = posixpath.splitext(name)[1].lower()
    family = family_of(name)
    in_tests = bool(_TEST_FOLDER.search(path))
    if _HARNESS.search(path):
        return Role.HARNESS
    if _TEST_NAME.fullmatch(name) or (_TEST_CLASS_NAME.fullmatch(name) and "src/main/" not in path):
        return Role.TEST
    if in_tests and family == "rust" and posixpath.basename(folder) == "tests":
        return Role.TEST
    if in_tests or suffix in (".snap", ".snapshot", ".ambr", ".golden"):
        return Role.SUPPORT
    if name in _INERT or (suffix in _PROSE_SUFFIXES and _PROSE_NAME.match(name)):
        return Role.DOCS
    if family:
        return Role.DOCS if path in ("docs/conf.py", "doc/conf.py", "docs/source/conf.py") else Role.SOURCE
    if suffix and suffix in _PROSE_SUFFIXES and not _NOT_PROSE.search(path):
        # Deeper down, Markdown and text are often prompts or templates that the program reads.
        return Role.DOCS if folder in ("", ".github") or _DOCS_FOLDER.search(path) else Role.DATA
    return Role.DOCS if _DOCS_FOLDER.match(path) else Role.DATA
