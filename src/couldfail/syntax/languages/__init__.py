"""One module per language, and the table of them."""

import posixpath

from couldfail.syntax.languages import go, java, javascript, python, rust
from couldfail.syntax.languages.language import Language

_ALL = (python.LANGUAGE, javascript.LANGUAGE, go.LANGUAGE, rust.LANGUAGE, java.LANGUAGE)
LANGUAGES = {language.name: language for language in _ALL}
_BY_SUFFIX = {suffix: language for language in _ALL for suffix in language.grammars}
TYPE_FILES = tuple(ending for language in _ALL for ending in language.type_files)


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(suffix_of(path))


def has_inline_tests(path: str) -> bool:
    language = language_of(path)
    return language is not None and language.inline_tests
