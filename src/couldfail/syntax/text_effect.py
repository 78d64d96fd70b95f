"""What a change does to a file in a language that has no grammar here."""

import json
import posixpath
import re
import tomllib

_MARKERS = {
    "#": "sh bash zsh yaml yml rb pl pm r jl ex exs cfg conf ini properties env tf pyx cmake mk in "
    "makefile dockerfile justfile gemfile .env .gitattributes .dockerignore .npmignore",
    "//": "c h cc cpp hpp cs fs kt kts scala groovy gradle swift dart zig php proto jsonc json5 scss mod",
    "--": "sql lua hs",
}
_MARKER = {name: marker for marker, names in _MARKERS.items() for name in names.split()}
_OBEYED = re.compile(
    # Interpreters, schedulers, preprocessors and templates.
    r"#!|#(SBATCH|PBS|BSUB|\$ -|@|compdef|' *@|(cmake)?define|undef|include|if(n?def)?\b|el(se|if)\b|endif|pragma)"
    r"|.*?(\{%|\{\{-? *(if|else|end|range)\b|<%)|//> *using|--> *statement-breakpoint"
    r"|(#+|--|//+|/?\*+)\s*(\+[a-z]|(syntax|escape|check)=|frozen_string_literal|(-\*- *)?(en)?coding[:=]|cloud-config"
    r"|(cython|distutils|typed|swift-tools-version|renovate|Provides|(Required|Default)-St\w+|chkconfig):"
    # Annotations, and generators of queries and migrations.
    r"|@([A-Z]\w+|package _|dart\b)|(migrate|atlas|sqlfluff|rubocop|swiftlint|tfsec|checkov|trivy|buf):\w"
    # Linters that are told to look away.
    r"|(shellcheck|yamllint|hadolint) +(disable|ignore)|(tflint|squawk)-ignore|noqa|nosec|NOLINT|ignore(_for_file)?: "
    r"|phpcs:|@(phpstan-ignore|psalm-suppress|codeCoverageIgnore)|LCOV_EXCL|:nocov:)"
    r"|--\s*(\+|name *:|:(name|command|result)\b|[@$]\w|(liquibase|changeset|precondition\S*|depends|transactional"
    r"|requires):? *\S+( sql)?( \w+:\S+)*$)|--rollback |/\*+ *@name"
)
_HEREDOC = re.compile(r"<<<?[-~]?\s*\\?['\"]?([A-Za-z_]\w*)")
_BLOCK_SCALAR = re.compile(r"(^|\s)[|>][-+\d]*\s*(#.*)?$")


def same_meaning(path: str, old: str, new: str) -> bool:
    if path.endswith((".json", ".toml")) and (values := _values(path, old, new)):
        # Through repr, since 1 == 1.0 == True and the order of keys can matter.
        return repr(values[0]) == repr(values[1])
    name = posixpath.basename(path).lower()
    suffix = posixpath.splitext(name)[1][1:]
    marker = _MARKER.get(suffix or name)
    if re.fullmatch(r"(requirements|constraints).*\.txt", name) or (not suffix and old.startswith("#!")):
        marker = "#"
    if marker is None:
        return False
    yaml = suffix in ("yaml", "yml")
    return _acting_lines(old, marker, yaml) == _acting_lines(new, marker, yaml)


def only_entries_removed(path: str, old: str, new: str) -> bool:
    values = _values(path, old, new) if path.endswith((".json", ".toml")) else None
    return values is not None and _holds(*values)


def _values(path: str, old: str, new: str) -> tuple[object, object] | None:
    load = json.loads if path.endswith(".json") else tomllib.loads
    try:
        return load(old), load(new)
    except (ValueError, RecursionError):
        return None


def _holds(old: object, new: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return [key for key in old if key in new] == list(new) and all(_holds(old[key], new[key]) for key in new)
    if isinstance(old, list) and isinstance(new, list):
        rest = map(repr, old)
        return all(repr(entry) in rest for entry in new)
    return repr(old) == repr(new)


def _acting_lines(text: str, marker: str, yaml: bool) -> list[str]:
    """Without blank lines and comments, except where they may be part of a string."""
    kept: list[str] = []
    closer = ""
    scalar_indent = None
    in_comment = False
    for line in text.split("\n"):
        bare = line.strip()
        indent = len(line) - len(line.lstrip())
        if scalar_indent is not None and bare and indent <= scalar_indent:
            scalar_indent = None
            while kept and not kept[-1].strip():
                kept.pop()
        if in_comment or (marker == "//" and not closer and bare.startswith("/*")):
            in_comment = "*/" not in bare
            kept += filter(None, [bare if _OBEYED.match(bare) else bare.partition("*/")[2]])
        elif closer or scalar_indent is not None or (kept and kept[-1].endswith("\\")):
            kept.append(line)
            if closer and (bare.rstrip(";") == closer if closer.isidentifier() else line.count(closer) % 2):
                closer = ""
        elif bare and (not bare.startswith(marker) or _OBEYED.match(bare)):
            kept.append(line.rstrip())
            if yaml and _BLOCK_SCALAR.search(line):
                scalar_indent = indent
            else:
                closer = _left_open(line, marker, yaml)
    return kept


def _left_open(line: str, marker: str, yaml: bool) -> str:
    if marker == "#" and (heredoc := _HEREDOC.search(line)):
        return heredoc[1]
    if line.count('"""') % 2:
        return '"""'
    rest = re.sub(rf"""\\.|"(\\.|[^"\\])*"|'[^']*'|\s{re.escape(marker)}.*""", "", line)
    opened = re.search(r"""(?:^\s*|[:-]\s+)(["'])""" if yaml else r"""(["'])""", rest)
    return opened[1] if opened else ""
