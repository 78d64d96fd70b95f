"""Files that are routine for what they are: docs, examples, styles, assets, translations and tools' settings."""

import posixpath
import re

from couldfail.checks.packages.product import Product
from couldfail.checks.packages.settings import load
from couldfail.checks.routine.deployments import deploys_differently
from couldfail.checks.routine.pipelines import CI, HOOKS
from couldfail.checks.routine.rulings import Routine
from couldfail.checks.routine.tools import BUILD, COMPILER, tool_of_file
from couldfail.core.agent_files import IN_AGENT_FOLDER
from couldfail.core.change import FileChange
from couldfail.core.roles import Role, family_of, role_of

_DOCS = Routine("documentation")
_SETTINGS = {
    "documentation": r"\.(github|gitlab|gitea)/((issue|pull_request|discussion|merge_request)_templates?/.*"
    r"|[^/]*\.(md|txt))|(.*/)?(agents|claude|gemini|qwen)\.md"
    rf"|({IN_AGENT_FOLDER}|\.(agents|windsurf|github))/.*\.mdc?|\.(cursor|windsurf)rules|\.env\.(example|sample)",
    "settings of the documentation": r"\.?readthedocs\.ya?ml|mkdocs\.ya?ml|book\.toml|typedoc\.json|\.?jsdoc\.json"
    r"|doxyfile|cname|\.nojekyll|towncrier\.toml|cliff\.toml|\.changeset/.*|\.?crowdin\.ya?ml|\.tx/config|\.weblate",
    "settings of editors and other tools": r"(.*/)?(\.(vscode|idea|zed|devcontainer)/.*|\.(editorconfig|gitignore"
    r"|gitattributes|gitkeep|keep|mailmap|git-blame-ignore-revs|nvmrc|node-version|python-version|tool-versions"
    r"|clang-format))|couldfail\.toml|[^/]*\.code-workspace|\.gitpod\.yml|\.devcontainer\.json|\.?cspell\.json"
    r"|\.all-contributorsrc",
    "settings of the repository": r"\.github/((dependabot|funding|labeler|labels|stale|release|release-drafter|config"
    r")\.ya?ml|codeowners)|(\.github/)?\.?renovate(rc)?(\.json5?)?",
    "packaging metadata": r"citation\.cff|codemeta\.json|\.zenodo\.json|\.bumpversion\.(cfg|toml)"
    r"|\.?release-please-\w+\.json|(.*/)?(py\.typed|pkg-info)|licenses/[^/]+\.(txt|md)",
}
_ASSETS = {
    "a stylesheet": r".*\.(css|s[ac]ss|less|styl|css\.map|css\.(gz|br))",
    "an image, font or sound": r".*\.(png|jpe?g|gif|svg|webp|avif|ico|icns|bmp|woff2?|[ot]tf|eot|mp[34]|ogg|wav|webm)",
    "a translation": r".*\.(po|pot|mo|xlf|xliff|arb|strings)|.*messages_\w+\.properties|(.*/)?_?((locales?|i18n"
    r"|l10n|translations?)/(.*[/.])?[a-z]{2,3}|langs?/(.*[/.])?[a-z]{2})"
    r"([-_@][a-z0-9]{2,8}){0,2}(/[^/]+)?\.(json|ya?ml|properties|ftl)",
}
_PROSE = re.compile(r"\.(md|mdx|markdown|rst|adoc)$|(^|/)man/[^/]+\.\d$")
_KNOWN_PROSE = re.compile(
    r"(readme|licen[cs]e|copying|notice|authors|contribut\w+|change(s|log)|history|news|codeowners|todo|thanks"
    r"|install|security)\b",
    re.I,
)
_PROGRAM_TEXT = re.compile(
    r"prompt|(^|/)(templates?|skills?|e?mails?|data|resources|datasets?|models?|seeds?)/|skill\.md$"
)
_ACTS = re.compile(r"\{[{%]|<%|<(script|form|input|button|iframe)|\son\w+=", re.I)


def kind_of(change: FileChange, work: Product) -> Routine | None:
    """A file that was renamed has to be routine under both names."""
    kinds = [_kind(path, change, work) for path in dict.fromkeys([change.path, change.old_path or change.path])]
    return kinds[0] if all(kinds) else None


def is_asset(path: str) -> bool:
    return any(re.fullmatch(pattern, path.lower()) for pattern in _ASSETS.values())


def _kind(path: str, change: FileChange, work: Product) -> Routine | None:
    lower, name = path.lower(), posixpath.basename(path)
    if why := next((why for why, pattern in _SETTINGS.items() if re.fullmatch(pattern, lower)), None):
        return None if family_of(path) and work.names(path) else Routine(why)
    if CI.fullmatch(path):
        return None if deploys_differently(change) else Routine("CI settings")
    if HOOKS.fullmatch(path) or tool_of_file(path) not in (None, BUILD, COMPILER):
        return Routine("settings of a linter or another tool")
    if why := next((why for why, pattern in _ASSETS.items() if re.fullmatch(pattern, lower)), None):
        return Routine(why) if _is_sound_asset(path, change, work) else None
    if folder := work.side_folder(path):
        is_plain = _KNOWN_PROSE.match(name) or (_PROSE.search(path) and "prompt" not in lower) or name == "conf.py"
        if not is_plain and (_is_imported(change, work, folder) if role_of(path) is Role.SOURCE else work.names(path)):
            return None
        if not is_plain and work.starts(folder):
            return None
        kind = posixpath.basename(folder)
        return (
            Routine("a benchmark")
            if kind.startswith("bench")
            else Routine("an example")
            if re.match("ex|sa|de", kind)
            else _DOCS
        )
    return _DOCS if _is_prose(path, change, work) else None


def _is_imported(change: FileChange, work: Product, folder: str) -> bool:
    name = re.escape(posixpath.basename(folder))
    imports = re.compile(
        rf"""^\s*(from|import) {name}\b|import_module\(["']{name}\b"""
        rf"""|(from |require\(|import[ (]|^\t)["'][^"'\n]*/{name}["'/]""",
        re.M,
    )
    code = [text for path, text in work.texts.items() if family_of(path) == family_of(change.path)]
    # Where there is no other code, this is the product.
    return not any(map(family_of, work.texts)) or any(imports.search(text) for text in code if name in text)


def _is_prose(path: str, change: FileChange, work: Product) -> bool:
    name, in_docs = posixpath.basename(path), re.search(r"(^|/)(docs?|wiki|adrs?|rfcs?|blog|man)/", path)
    if change.new.startswith("#!") or (
        _PROGRAM_TEXT.search(path.lower()) and not in_docs and name.lower() != "readme.md"
    ):
        return False
    is_docs = role_of(path) is Role.DOCS
    if is_docs and _KNOWN_PROSE.match(name):
        return True
    if in_docs and re.search(r"\.html?[\w-]*$", name):
        return (
            not change.unread
            and not _ACTS.search(change.added_text() + change.removed_text())
            and "<script" not in change.new
        )
    prose = (is_docs and "/" in path and name.endswith(".txt")) or (
        _PROSE.search(path) and (is_docs or in_docs or name.partition(".")[0].isupper())
    )
    return bool(prose) and not work.names(path)


def _is_sound_asset(path: str, change: FileChange, work: Product) -> bool:
    if re.search(r"(^|/)(data|datasets?|models?)/", path) or (
        path.endswith(".svg") and _ACTS.search(change.added_text())
    ):
        return False
    # FreeMarker's templates share their suffix with Fluent's translations.
    if path.endswith(".ftl") and re.search(r"[<\[][#@]\w|\$\{(?! *\$)", change.old + change.new):
        return False
    if path not in work.paths:
        name = posixpath.basename(path)
        return (
            bool(work.side_folder(path))
            or not work.names(path)
            or any(each.endswith(f"/{name}") for each in work.paths)
        )
    if path.endswith((".json", ".yaml", ".yml")):
        load(path, change.new)
    return True
