"""The table of checking tools: how a call of each is known, and how it is made to report without rewriting."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from couldfail.syntax.launchers import program_of

PYTHON, JAVASCRIPT = "python", "javascript"


class Kind(StrEnum):
    """In the order in which they run. A build comes last, as a linter would read what it leaves."""

    MIGRATIONS = "migrations"
    TYPES = "types"
    LINT = "lint"
    BUILD = "build"


class Tool(NamedTuple):
    name: str
    kind: Kind
    family: str
    call: str
    """Matches the start of its words."""
    flags: str = ""
    """Added, so that it prints each error with its place."""
    valued: str = ""
    """Its own flags for the form of its output, which are dropped with their values."""
    settings: str = ""
    """Matches a file's name, a line break and its text, where that sets the tool up."""
    formats: bool = False
    """It counts only where CI, a hook or a lint script of a package enforces it."""
    imports: bool = False
    """It sees only the packages of the environment that it is installed in."""


def _set_up(name: str, files: str) -> str:
    return rf"\A({files})\n|^\[(tool[.:])?{name}[\].]"


_TYPES, _LINT = Kind.TYPES, Kind.LINT
TOOLS = (
    Tool(
        "mypy",
        _TYPES,
        PYTHON,
        "mypy",
        "--no-pretty",
        "--output -O --cache-dir",
        _set_up("mypy", r"\.?mypy\.ini"),
        imports=True,
    ),
    Tool("pyright", _TYPES, PYTHON, "pyright", settings=_set_up("pyright", r"pyrightconfig\.json")),
    Tool("basedpyright", _TYPES, PYTHON, "basedpyright", settings=r"^\[tool\.basedpyright\]"),
    Tool("ty", _TYPES, PYTHON, "ty check", "--output-format concise", "--output-format", _set_up("ty", r"ty\.toml")),
    Tool("ruff-format", _LINT, PYTHON, "ruff format", "--check", "--output-format", formats=True),
    Tool(
        "ruff",
        _LINT,
        PYTHON,
        "ruff check",
        "--no-fix --output-format concise",
        "--output-format",
        _set_up("ruff", r"\.?ruff\.toml"),
    ),
    Tool(
        "flake8", _LINT, PYTHON, "flake8", "--format default", "--format --output-file", _set_up("flake8", r"\.flake8")
    ),
    Tool(
        "pylint",
        _LINT,
        PYTHON,
        "pylint",
        "--output-format text",
        "--output-format -f --output",
        _set_up("pylint", r"\.?pylintrc"),
        imports=True,
    ),
    Tool("black", _LINT, PYTHON, "black", "--check", formats=True),
    Tool("isort", _LINT, PYTHON, "isort", "--check-only", formats=True),
    Tool("tsc", _TYPES, JAVASCRIPT, "tsc"),
    Tool("vue-tsc", _TYPES, JAVASCRIPT, "vue-tsc"),
    Tool("tsgo", _TYPES, JAVASCRIPT, "tsgo"),
    Tool("svelte-check", _TYPES, JAVASCRIPT, "svelte-check", "--output machine", "--output"),
    Tool("nuxt", _TYPES, JAVASCRIPT, "nux[it] typecheck"),
    Tool("astro", _TYPES, JAVASCRIPT, "astro check"),
    Tool("eslint", _LINT, JAVASCRIPT, "eslint", "", "--format -f --output-file -o"),
    Tool("next-lint", _LINT, JAVASCRIPT, "next lint"),
    Tool("biome", _LINT, JAVASCRIPT, "biome (check|lint|ci)", "--reporter=github", "--reporter"),
    Tool("oxlint", _LINT, JAVASCRIPT, "oxlint", "--format github", "--format -f"),
    Tool("stylelint", _LINT, JAVASCRIPT, "stylelint", "", "--formatter -f"),
    Tool("prettier", _LINT, JAVASCRIPT, "prettier", "--check", formats=True),
    Tool("vet", _LINT, "go", "go vet"),
    Tool("clippy", _LINT, "rust", "cargo clippy", "--message-format short", "--message-format"),
)
BY_NAME = {tool.name: tool for tool in TOOLS}
MENTION = re.compile(r"\b(mypy|(based)?pyright|ty|ruff|flake8|pylint|black|isort|vet|clippy)\b")
"""A file without any of these is not parsed. The others are found through the scripts of `package.json`."""

_REWRITES = re.compile(
    r"--(fix(-only|-dry-run|-type=.*)?|unsafe(-fixes)?|write|apply(-unsafe)?|show-fixes|exit-non-zero-on-(fix|format)"
    r"|diff|check(-only)?|list-different|statistics|count|show-source|install-types|non-interactive|outputjson|cache"
    r"|no-fix|allow-dirty|allow-staged)"
)
_CHECKS_NOTHING = re.compile(
    r"--(version|help|init|watch|watch=.*|exit-zero|clean|showConfig|print-config|staged|verifytypes)|-V"
)


def tool_for(words: Sequence[str]) -> Tool | None:
    text = " ".join((program_of(words[0]), *words[1:3])) if words else ""
    return next((tool for tool in TOOLS if re.match(rf"({tool.call})( |$)", text)), None)


def is_idle(tool: Tool, words: Sequence[str]) -> bool:
    """It cannot fail, or it never ends."""
    return any(map(_CHECKS_NOTHING.fullmatch, words)) or ("-w" in words and tool.kind is Kind.TYPES)


def reporting(tool: Tool, words: Sequence[str]) -> tuple[str, ...]:
    """The project's own call, in a form that rewrites no source and that names each error's place."""
    start, valued = tool.call.count(" ") + 1, tool.valued.split()
    short = ("-w", "-l", "-c") if tool.name == "prettier" else ("-q", "--quiet") if tool.formats else ()
    kept, rest = [], iter(words[start:])
    for word in rest:
        if word in valued:
            next(rest, None)
        elif not (_REWRITES.fullmatch(word) or word in short or word.partition("=")[0] in valued):
            kept.append(word)
    return (
        program_of(words[0]),
        *words[1:start],
        *tool.flags.split(),
        *(word for word in kept if word != "--pretty" or tool.family != PYTHON),
    )
