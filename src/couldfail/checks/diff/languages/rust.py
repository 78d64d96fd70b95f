"""Rust."""

import re
from itertools import takewhile

from ast_grep_py import SgNode

from couldfail.checks.diff.languages.language import Idioms, nearest
from couldfail.checks.diff.rule import Files
from couldfail.syntax.source import Source, first_line

_ONLY_OBSERVES = re.compile(
    r"^(use|const|static|fn|impl|struct|let \w*_)|\w!|fetch_add|\+= 1\b"
    r"|sleep|hook|log|trace|record|count|fail|check|verify"
)


def _test_only_statements(source: Source) -> list[int]:
    attributes = source.root.find_all(kind="attribute_item", regex=r"cfg\(test\)", inside={"kind": "block"})
    statements = ((node, after.text()) for node in attributes if (after := node.next()))
    return [first_line(node) for node, text in statements if "return" in text or not _ONLY_OBSERVES.search(text)]


def _is_imposed(function: SgNode) -> bool:
    leading = takewhile(lambda node: node.kind().endswith(("attribute_item", "comment")), function.prev_all())
    if any(re.match(r"#\[(?!inline|must_use|allow|expect)", node.text()) for node in leading):
        return True
    return any(node.kind() == "trait_item" or node.field("trait") for node in function.ancestors())


def _is_application(source: Source, files: Files) -> bool:
    folder, manifest = nearest(files, source.path, "Cargo.toml")
    return "[lib]" not in manifest and list(files.texts([f"{folder}src/lib.rs", f"{folder}src/main.rs"])) == [
        f"{folder}src/main.rs"
    ]


IDIOMS = Idioms(
    is_imposed=_is_imposed,
    is_private=lambda definition, name: not definition.text().startswith("pub "),
    is_application=_is_application,
    debugger=r"\bdbg!\s*[(\[{]",
    detects_runner=[
        r"\bcfg!\(\s*(not\(\s*)?test\s*\)|#\[cfg\(\s*not\(\s*test\s*\)\s*\)\](?!\s*(pub\s+)?(use|extern|#\[(global_allocator|panic_handler)))",
        r"\b(current_exe\(\)|thread::current\(\)\s*\.name\(\))[^;{]*\"[^\"]*(test|deps)",
    ],
    test_only_cue=re.compile(r"^\s+#\[cfg\(test\)\]", re.M),
    test_only_statements=_test_only_statements,
    inherits=False,
    tests_start_themselves=True,
)
