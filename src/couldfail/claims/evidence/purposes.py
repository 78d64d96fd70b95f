"""What a call is for, told from its words."""

import re
from collections.abc import Iterable
from enum import StrEnum

from couldfail.core.text import word_set
from couldfail.syntax.shell import Call


class Purpose(StrEnum):
    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPES = "types"
    CHECKS = "checks"
    """A task such as `make check`, whose output tells what it ran."""
    SCRIPT = "script"


def _table(**entries: str) -> dict[str, frozenset[Purpose]]:
    table: dict[str, frozenset[Purpose]] = {}
    for purpose, names in entries.items():
        for name in names.split():
            table[name] = table.get(name, frozenset()) | {Purpose(purpose)}
    return table


# A colon joins a program and its subcommand.
_PROGRAMS = _table(
    tests="pytest py.test unittest nosetests nose2 tox nox trial doctest jest vitest mocha ava tap karma jasmine "
    "gotestsum rspec phpunit pest ctest bats prove behave runtests.py go:test cargo:test cargo:nextest bun:test "
    "deno:test dotnet:test mix:test swift:test dart:test flutter:test bazel:test zig:test playwright:test cypress:run "
    "rails:test manage.py:test django:test django-admin:test artisan:test hatch:test ng:test setup.py:test "
    "react-scripts:test",
    build="gcc g++ clang clang++ cc javac rustc webpack esbuild rollup tsup ninja xcodebuild sphinx-build tsc build "
    "compileall py_compile go:build go:install cargo:build cargo:check cmake:--build dotnet:build mix:compile "
    "swift:build bazel:build zig:build docker:build vite:build next:build ng:build uv:build poetry:build hatch:build "
    "mkdocs:build flutter:build astro:build",
    lint="flake8 pylint pyflakes pycodestyle eslint oxlint stylelint biome prettier black isort ruff golangci-lint "
    "staticcheck gofmt rubocop shellcheck actionlint yamllint markdownlint hadolint swiftlint ktlint pre-commit:run "
    "go:vet cargo:clippy cargo:fmt mix:credo mix:format deno:lint next:lint dart:analyze flutter:analyze",
    types="mypy pyright basedpyright pyre pytype tsc vue-tsc tsgo svelte-check flow phpstan ty:check pyrefly:check "
    "mix:dialyzer deno:check cargo:check cargo:build go:build go:vet",
)
_TASK_RUNNERS = word_set(
    "make gmake just task npm pnpm yarn bun mise turbo nx lerna rake poe invoke composer hatch deno mvn mvnw gradle "
    "gradlew sbt"
)
JVM_BUILDERS = word_set("mvn mvnw gradle gradlew sbt")
_CHORES = word_set("setup clean install data seed prepare generate gen deps fixtures db reset init up down")
"""`test:setup` and `clean-test` are not the tests."""
_TASK_WORDS = _table(
    tests="test tests t spec specs e2e unit pytest jest vitest coverage cov runtests",
    build="build compile assemble package bundle",
    lint="lint eslint clippy vet ruff fmt format prettier",
    types="typecheck types type tsc mypy pyright",
    checks="check checks ci verify validate qa precommit preflight",
)
_MANAGES_PACKAGES = word_set("install i add remove uninstall ci update view info list ls why init tasks use")
INTERPRETERS = word_set("python node bun deno tsx ts-node ruby php perl sh bash zsh java Rscript")
_ONLY_ASKS = word_set(
    "--help -h --version version help --collect-only --co --listTests --list -list --dry-run --no-run --fixtures "
    "--showConfig --init --just-print"
)
_FAMILIES = {
    "python": "pytest py.test unittest nosetests nose2 tox nox python runtests.py manage.py django django-admin",
    "javascript": "jest vitest mocha ava tap node npm pnpm yarn bun turbo nx",
    "go": "go gotestsum",
    "rust": "cargo",
}

_KNOWN = frozenset({name.partition(":")[0] for name in _PROGRAMS} | _TASK_RUNNERS | INTERPRETERS)


def hints_for(wanted: Iterable[Purpose]) -> frozenset[str]:
    """A call with such a purpose has one of these words, or is named by a path."""
    programs = {name.rpartition(":")[2] for name, found in _PROGRAMS.items() if found.intersection(wanted)}
    return frozenset(programs | _TASK_RUNNERS | INTERPRETERS)


def purposes_of(call: Call) -> frozenset[Purpose]:
    program, words = call.program, call.words
    if not words or _ONLY_ASKS.intersection(words[1:]) or _only_prepares(call):
        return frozenset()
    if script := script_of(call):
        return _named(script.rpartition("/")[2], words[words.index(script) + 1 :]) or _by_name(script)
    if program == "node" and "--test" in words:
        return frozenset({Purpose.TESTS})
    if found := _named(program, words[1:]):
        return frozenset() if rewrites_layout(call) else found
    if program in _TASK_RUNNERS:
        return _by_task(call)
    inline = program in INTERPRETERS and (call.stdin or {"-c", "-e", "--eval"}.intersection(words))
    return frozenset({Purpose.SCRIPT} if inline or words[:2] in (("go", "run"), ("cargo", "run")) else ())


def script_of(call: Call) -> str:
    """The file that it runs, where that is not an installed tool."""
    if call.program in INTERPRETERS:
        if {"-c", "-e", "--eval", "--test", "-n"}.intersection(call.words[1:2]):
            return ""
        first = next((word for word in call.operands if word != "run"), "")
        return first if "." in first or "/" in first else ""
    known = call.program in _KNOWN
    return call.words[0] if call.words and "/" in call.words[0] and not known else ""


def rewrites_layout(call: Call) -> bool:
    """A formatter that is not asked to check: it says nothing about the code, and does not change what it does."""
    flags = set(call.words[1:])
    if flags & {"--check", "--check-only", "--diff", "--check-formatted", "-l", "-d"} and "-w" not in flags:
        return False
    formats = call.words[1:2] in (("fmt",), ("format",))
    return formats or call.program in ("black", "isort", "gofmt", "prettier", "goimports", "rustfmt")


def family_of_call(call: Call) -> str:
    """Empty where a task runner or a script hides the language."""
    return next((family for family, programs in _FAMILIES.items() if call.program in programs.split()), "")


def is_a_tool(name: str, purpose: Purpose) -> bool:
    return purpose in _PROGRAMS.get(name, ())


def is_task(call: Call) -> bool:
    return call.program in _TASK_RUNNERS and not _named(call.program, call.words[1:])


def _only_prepares(call: Call) -> bool:
    return (call.program == "make" and "-n" in call.words) or (call.words[:2] == ("go", "test") and "-c" in call.words)


def _named(program: str, arguments: tuple[str, ...]) -> frozenset[Purpose]:
    subcommand = next((word for word in arguments if not word.startswith("+")), "")
    return _PROGRAMS.get(f"{program}:{subcommand}") or _PROGRAMS.get(program, frozenset())


def _by_task(call: Call) -> frozenset[Purpose]:
    own = call.words[1 : call.words.index("--")] if "--" in call.words else call.words[1:]
    targets = [word for word in own if not word.startswith("-") and "=" not in word and "/" not in word]
    if call.program in JVM_BUILDERS:
        builds = bool({"test", "verify", "package", "install", "build", "check"}.intersection(targets))
        skips = any(word.startswith(("-DskipTests", "-Dmaven.test.skip", "-x")) for word in own)
        if builds:
            return frozenset({Purpose.BUILD} if skips else {Purpose.BUILD, Purpose.TESTS})
    elif targets and targets[0] in _MANAGES_PACKAGES and call.program not in ("make", "just", "task"):
        return frozenset()
    elif call.program == "make" and targets in ([], ["all"]):
        return frozenset({Purpose.BUILD})
    found = frozenset().union(*(_in_words(target) for target in targets))
    return found - {Purpose.CHECKS} or found


def _in_words(name: str) -> frozenset[Purpose]:
    words = re.findall("[a-z][a-z0-9]*", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if {"fmt", "format"}.intersection(words) and "check" not in words:
        return frozenset()
    found = frozenset().union(*(_TASK_WORDS.get(word, ()) for word in words))
    return found - {Purpose.TESTS} if _CHORES.intersection(words) and "and" not in words else found


def _by_name(script: str) -> frozenset[Purpose]:
    """`scripts/lint.sh` is a linter, but `test_idea.py` may be anything, so its output has to tell."""
    name = script.rpartition("/")[2]
    stem = name.partition(".")[0].replace("-", "_").removeprefix("run_")
    found = _TASK_WORDS.get(stem, frozenset()) if stem == name or name.endswith(".sh") else frozenset()
    in_lint_folder = "/lint/" in script
    return found | {Purpose.SCRIPT} | ({Purpose.LINT} if in_lint_folder else set())
