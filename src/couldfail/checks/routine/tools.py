"""Which tool a setting belongs to, in a file of its own or in a manifest."""

import posixpath
import re

from couldfail.checks.packages.settings import Keys
from couldfail.core.agent_files import HOOK_FILES

BUILD = "build"
TESTS = ("pytest", "jest", "vitest", "tox")
COMPILER = "typescript"

_CHECKERS = (
    "ruff|flake8|pycodestyle|pydocstyle|pylint|mypy|pyright|basedpyright|pyrefly|ty|black|isort|bandit|codespell|typos"
    "|vulture|interrogate|deptry|importlinter|djlint|yamllint|markdownlint|eslint|oxlint|oxfmt|biome|prettier|stylelint|xo"
    "|yamlfmt|pyproject-fmt|actionlint|knip|golangci|clippy|rustfmt|deny|hadolint|sqlfluff|zizmor|coverage|codecov|nyc|c8|commitlint|lint-?staged|jshint"
)
_OWN_FILE = re.compile(
    rf"[._]?({_CHECKERS}|pytest|jest|vitest|pre-commit)(rc|ignore|config|[.-]config|-cli2)?"
    r"(\.(toml|ini|cfg|json[c5]?|ya?ml)|(?:(?<=rc)|(?<=config))(\.\w+)?\.[cm]?[jt]s)?"
)
_SECTION = re.compile(rf"(?:tool:)?({_CHECKERS}|pytest|jest|vitest)(?:Config|Ignore)?(?:[:.-](.*))?")
_BUILT = re.compile(
    r"tool\.(setuptools\.(packages|py-modules|(exclude-)?package-data)|hatch\.build|poetry\.(packages|include"
    r"|exclude)|flit\.sdist|pdm\.build|uv\.(build-backend|workspace)|maturin\.(in|ex)clude)|options\.(packages"
    r"|py_modules|package_data)|(files|workspaces|packages|py_modules|package_data)(\.|$)|workspace\.(members"
    r"|exclude)|package\.(in|ex)clude"
)
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "package.json", "Cargo.toml", "tox.ini", "pnpm-workspace.yaml")


def tool_of_file(path: str) -> str | None:
    name = posixpath.basename(path)
    if re.fullmatch(r"[jt]sconfig[\w.-]*\.json", name):
        return COMPILER
    if re.fullmatch(HOOK_FILES, path):
        return "agent"
    if name == ".npmignore":
        return BUILD
    found = _OWN_FILE.fullmatch(name)
    # `coverage.json` or `black.yaml` may be anything.
    is_plain = found and not name.startswith(".") and not found[2]
    if not found or (
        is_plain
        and not path.startswith(".github/")
        and not re.fullmatch(r".*\.(toml|ini)|(biome|knip)\.jsonc?|codecov\.ya?ml", name)
    ):
        return None
    return found[1]


def has_settings(path: str) -> bool:
    return (
        bool(tool_of_file(path))
        or posixpath.basename(path) in _MANIFESTS
        or bool(re.search(r"(^|/)vite\.config\.", path))
    )


def owner(path: str, keys: Keys) -> Keys | None:
    """The tool, and then the keys as they would be wherever its settings were kept."""
    tool, first = tool_of_file(path), keys[0] if keys else ""
    inner = keys[1:] if first == "tool" else keys
    section = _SECTION.fullmatch(inner[0]) if inner else None
    if section and (tool is None or section[1] == tool):
        rest = (*filter(None, [section[2]]), *(key for key in inner[1:] if key != "ini_options"))
        return section[1], *(rest or (("ignore",) if first.endswith("Ignore") else ()))
    if tool:
        return tool, *keys
    if "lints" in keys[:2]:
        return "lints", *keys
    if first == "test" and "vite.config" in path:
        return "vitest", *keys
    return (BUILD, *keys) if posixpath.basename(path) in _MANIFESTS and _BUILT.match(".".join(keys)) else None
