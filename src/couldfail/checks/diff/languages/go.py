"""Go."""

import re

from couldfail.checks.diff.languages.language import Idioms

_OTHER_PLATFORM = re.compile(r"_(windows|darwin|js|wasm|plan9|other|stub|unsupported)\.go$")

IDIOMS = Idioms(
    debugger=r"\bruntime\.Breakpoint\(",
    detects_runner=[
        r"\btesting\.Testing\(\)|\bLookup\(\s*\"test\.|\bos\.Args\b.*\"(-test\.|[^\"]*\.test)|\"-test\.\w*\"",
    ],
    refuses=lambda source, *_: bool(_OTHER_PLATFORM.search(source.path) or "//go:build" in source.text),
    used_by_folder=(".go",),
    tests_start_themselves=True,
    need_no_assertion=("Benchmark", "Fuzz", "Example"),
)
