"""Python refuses to convert a number of over 4,300 digits, which must not become a crash."""

import pytest

from couldfail.syntax.mutation.substitutes import nudged_number
from fuzz.table import TARGETS

DECIMAL = "9" * 5000


@pytest.mark.parametrize("language", ["py", "ts", "go", "rs", "java"])
def test_in_changed_source(language):
    target = TARGETS[f"change-{language}"]
    source = {
        "py": "def f():\n    return %s\n",
        "ts": "function f() { return %s; }",
        "go": "package a\nfunc f() int { return %s }\n",
        "rs": "fn f() -> u8 { %s }",
        "java": "class A { int f() { return %s; } }",
    }[language]
    target.run((source % DECIMAL).encode())
    assert nudged_number(DECIMAL) is None
