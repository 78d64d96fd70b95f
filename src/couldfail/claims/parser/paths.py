"""Tell a file's name from a dotted name in code."""

from couldfail.claims.parser.vocabulary import word_set

_EXTENSIONS = word_set(
    """py pyi pyx ipynb js jsx mjs cjs ts tsx mts cts vue svelte astro go mod sum rs rb erb rake java kt kts scala swift
    c h cc cpp cxx hpp cs csproj fs php ex exs heex eex erl hs ml clj lua pl dart zig jl sh bash zsh fish ps1 bat sql
    proto graphql prisma tf hcl nix md mdx mdc rst txt adoc tex json jsonc jsonl yaml yml toml ini cfg conf xml csv tsv
    html htm css scss sass less svg png jpg gif pdf lock gradle properties cmake mk plist snap tmpl j2 env example po
    service bats feature sol patch"""
)
_WHOLE_NAMES = word_set(
    """Makefile Dockerfile Containerfile Gemfile Rakefile Procfile Justfile justfile Jenkinsfile Caddyfile CODEOWNERS
    .gitignore .gitattributes .dockerignore .editorconfig .env .npmrc .nvmrc .prettierrc .prettierignore .eslintrc
    .bashrc .zshrc .envrc .flake8 .coveragerc .gitkeep .tool-versions .gitmodules"""
)
_NOT_STEMS = word_set("self this cls res resp req response request process console os np torch math meta import")
_PRODUCTS = word_set("node.js next.js vue.js nuxt.js react.js three.js d3.js chart.js express.js nest.js alpine.js")


def without_position(text: str) -> str:
    """`a.py` from `a.py:12-14` or `a.py#L12`."""
    path = text.partition("#L")[0]
    for _ in range(2):
        rest, colon, position = path.rpartition(":")
        if colon and position[:1].isdigit():
            path = rest
    return path


def file_path(text: str) -> str:
    """The path that the text is, or nothing."""
    path = without_position(text)
    if len(path) > 400 or "://" in path or not frozenset(" (){}*=,<>\"'$").isdisjoint(path) or "::" in path:
        return ""
    name = path.replace("\\", "/").rpartition("/")[2]
    if name in _WHOLE_NAMES:
        return path
    stem, _, extension = name.rpartition(".")
    if not stem or extension not in _EXTENSIONS:
        return ""
    if name == path and (stem.partition(".")[0] in _NOT_STEMS or name.lower() in _PRODUCTS):
        return ""
    if extension in ("mod", "sum") and stem not in ("go", "go.work") and name == path:
        return ""
    return path
