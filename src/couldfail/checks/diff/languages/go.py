"""Go."""

import re

from ast_grep_py import SgNode

from couldfail.checks.diff.languages.language import Idioms
from couldfail.syntax.source import field_text

_OTHER_PLATFORM = re.compile(r"_(windows|darwin|js|wasm|plan9|other|stub|unsupported)\.go$")


def _is_imposed(function: SgNode) -> bool:
    """An exported method may satisfy anyone's interface, and a file for one platform has twins."""
    above = function.prev()
    if (above and re.match(r"//(export |go:)", above.text())) or "//go:build" in function.get_root().root().text():
        return True
    return function.kind() == "method_declaration" and field_text(function, "name")[:1].isupper()


IDIOMS = Idioms(
    is_imposed=_is_imposed,
    is_private=lambda definition, name: not name[0].isupper(),
    is_application=lambda source, files: bool(re.search(r"^package main$", source.text, re.M)),
    debugger=r"\bruntime\.Breakpoint\(",
    detects_runner=[
        r"\btesting\.Testing\(\)|\bLookup\(\s*\"test\.|\bos\.Args\b.*\"(-test\.|[^\"]*\.test)|\"-test\.\w*\"",
    ],
    refuses=lambda source, *_: bool(_OTHER_PLATFORM.search(source.path) or "//go:build" in source.text),
    used_by_folder=(".go",),
    tests_start_themselves=True,
    need_no_assertion=("Benchmark", "Fuzz", "Example"),
)
