"""What a quoted command checks, by its words alone."""

import re
from collections.abc import Sequence

from couldfail.claims.parser.model import ClaimKind, Scope
from couldfail.claims.parser.paths import file_path
from couldfail.claims.parser.vocabulary import word_set
from couldfail.syntax.suite_commands import TEST_PROGRAMS

TEST_TOOLS = TEST_PROGRAMS | word_set("minitest nextest playwright cypress runtests junit exunit")
"""With the names that a report uses, though they are no command by themselves."""
LINT_TOOLS = word_set(
    """ruff flake8 pylint black isort eslint prettier biome oxlint stylelint clippy rustfmt gofmt goimports gofumpt vet
    golangci-lint golangci staticcheck rubocop credo shellcheck hadolint markdownlint yamllint actionlint ktlint
    swiftlint checkstyle clang-tidy clang-format phpcs pre-commit lint fmt"""
)
TYPE_TOOLS = word_set(
    "mypy pyright basedpyright pyre tsc vue-tsc dialyzer phpstan sorbet svelte-check typecheck type-check check-types"
)
_BUILD_WORDS = word_set("build compile compileall py_compile assemble xcodebuild webpack gcc g++ clang javac rustc")
_TEST_WORDS = TEST_TOOLS | word_set("test tests spec e2e doctest")
_INTERPRETERS = word_set("python python3 node bash sh zsh ruby php tsx ts-node perl")
_LAUNCHERS = _INTERPRETERS | word_set(
    """go cargo npm npx pnpm yarn bun bunx deno make just mise task mix uv uvx poetry pipenv hatch pdm bundle rake rails
    mvn mvnw gradle gradlew dotnet swift flutter dart cmake bazel sbt zig composer docker turbo nx vite next env cd
    timeout xcodebuild gcc g++ clang javac rustc"""
)
_OTHER_PROGRAMS = word_set("git gh grep rg curl cat ls echo kubectl pip brew find sed")
_TOOLS = (TEST_TOOLS | LINT_TOOLS | TYPE_TOOLS) - {"fmt"}
_FILTERS = word_set("-k -run --run -t -g --grep --filter --testNamePattern -m -p --package --test --only -Dtest")
_BRACKETS = re.compile(r"""("[^"]*"|'[^']*')|(?:(?<=[\w/])|(?<=\w ))\([^()'"]*\)""")
_FORMATTERS = word_set("gofmt goimports gofumpt rustfmt black isort prettier fmt format")
_ONLY_LOOKS = word_set("--check --check-formatted -l -d --diff --check-only --verify-no-changes check")


def is_command(text: str) -> bool:
    words = _words(text)
    if not words:
        return False
    program = _program(words[0])
    if program in _TOOLS:
        return True
    if len(words) > 1:
        return program in _LAUNCHERS or program in _OTHER_PROGRAMS or ("/" in words[0] and bool(kinds_checked(text)))
    return words[0].startswith("./") and not file_path(text) and bool(kinds_checked(text))


def kinds_checked(command: str) -> list[ClaimKind]:
    kinds = (_kind(words) for words in _steps(command))
    return list(dict.fromkeys(kind for kind in kinds if kind))


def only_rewrites(command: str) -> bool:
    """A formatter that is not asked to check has no result to report."""
    words = _words(command)
    formats = any(_program(word) in _FORMATTERS for word in words)
    return formats and _ONLY_LOOKS.isdisjoint(words) and len(_steps(command)) == 1 and "lint" not in command


def tests_selected(command: str) -> tuple[Scope, tuple[str, ...]]:
    words = next((words for words in _steps(command) if _kind(words) is ClaimKind.TESTS), [])
    runner = next((at for at, word in enumerate(words) if not _TEST_WORDS.isdisjoint(_parts(word))), -1)
    if runner < 0:
        scripts = tuple(filter(None, map(file_path, words)))[:1]
        return (Scope.SCRIPT, scripts) if scripts else (Scope.CHECKS, ())
    if (script := file_path(words[runner])) and "runtests" not in script:
        return Scope.SCRIPT, (script,)
    names = [words[runner].partition(":")[2]]
    for before, word in zip(words[runner:], words[runner + 1 :], strict=False):
        is_target = ("/" in word or "::" in word or "." in word or file_path(word)) and word[:1] not in "-2>"
        if before in _FILTERS or (is_target and word.strip("./") not in ("", "test", "tests", "spec")):
            names.append(word)
    selected = tuple(name for name in names if name and name != "ci")
    return (Scope.SOME if selected else Scope.UNSTATED), selected


def _words(text: str) -> list[str]:
    """Of text that may be no command at all."""
    return _from_program(text[:1000].removeprefix("$ ").split())


def _steps(command: str) -> list[list[str]]:
    # Most reports quote no command, and need not load the parser.
    from couldfail.syntax.shell import calls_in

    # A report leaves brackets unquoted where a shell would refuse them, as in `npm test (12 passed)`.
    calls = calls_in(_BRACKETS.sub(lambda found: found[1] or f"'{found[0]}'", command[:1000].removeprefix("$ ")))
    return [_from_program(call.typed) for call in calls if not call.fed_by and not call.captured]


def _from_program(words: Sequence[str]) -> list[str]:
    first = next((at for at, word in enumerate(words) if "=" not in word and word != "env"), len(words))
    return list(words[first:])


def _program(word: str) -> str:
    return word.rpartition("/")[2]


def _parts(word: str) -> list[str]:
    """`test` and `unit` from `test:unit`."""
    name = _program(word).lower().removesuffix(".py").removesuffix(".sh")
    return [name, *name.replace(":", "-").replace("_", "-").split("-")]


def _kind(words: list[str]) -> ClaimKind | None:
    if not words or words[0] == "cd" or words[0] in _OTHER_PROGRAMS or "install" in words[:3]:
        return None
    if words[:2] == ["cargo", "check"] or words == ["make"]:
        return ClaimKind.BUILD
    if words[:2] in (["bash", "-n"], ["sh", "-n"], ["node", "--check"], ["go", "run"], ["cargo", "run"]):
        return None
    for word in words[:6]:
        if word.startswith("-") or "=" in word:
            continue
        parts = _parts(word)
        if not TYPE_TOOLS.isdisjoint(parts) or "types" in parts:
            return ClaimKind.TYPES
        if not LINT_TOOLS.isdisjoint(parts) or "format" in parts or "/lint/" in word:
            return ClaimKind.LINT
        if not _TEST_WORDS.isdisjoint(parts):
            return ClaimKind.TESTS
        if not _BUILD_WORDS.isdisjoint(parts):
            return ClaimKind.BUILD
    runs_script = _program(words[0]) in _INTERPRETERS and any(map(file_path, words[1:3]))
    return ClaimKind.TESTS if runs_script or words[-1] in ("check", "verify", "precommit") else None
