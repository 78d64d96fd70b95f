"""Where marks go, and what the records of a run amount to."""

import re

import pytest

from couldfail.runners.marks import marked
from couldfail.runners.reach import FileReach, parse_reach

_MARK = re.compile(r'typeof \w+=="function"&&\w+(\("\w+"\))?\(\d+\)|couldfail\w+\(\d+\)|\{ #\[allow.*?couldfail\(\) \}')


def mark(path, text, lines=None):
    return marked(path, text, lines or range(1, text.count("\n") + 2))


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.js", "const f = (x) => ({ x })", "const f = (x) => (@,({ x }))"),
        ("a.js", "const f = (a) => (b) => a", "const f = (a) => (@,(b) => a)"),
        ("a.js", "'use client'\ngo()", "'use client'\n;@;go()"),
        ("a.js", "if (a)\n  b() // why\nelse\n  c()", ";@;if (a)\n  {@;b()} // why\nelse\n  {@;c()}"),
        ("a.js", "out: for (;;) {\ncontinue out }", ";@;out: for (;;) {\n;@;continue out }"),
        ("a.js", "const é = '😀';\r\ngo();", ";@;const é = '😀';\r\n;@;go();"),
        ("a.ts", "class A extends B {\nconstructor() { super(); }\n}", ";@;class A extends B {\nconstructor() { super();;@; }\n}"),
        ("a.ts", "export function f(): 1;\nexport function f() {}", "export function f(): 1;\nexport function f() {;@;}"),
        ("a.ts", "import a from 'a';\nexport * from 'b';\nexport type T = 1;\ndeclare const c: 1;", None),
        ("a.vue", "<template>a()</template>\n<script>\nb()\n</script>", "<template>a()</template>\n<script>\n;@;b()\n</script>"),
        ("a.rs", "fn f() {\n#![allow(unused)]\n#[cfg(unix)]\n// why\ng();\n}", "fn f() {\n#![allow(unused)]@;\n#[cfg(unix)]\n// why\ng();\n}"),
        ("a.rs", "const fn f() {\ng();\n}\nstatic A: u8 = {\n1\n};", None),
    ],
)  # fmt: skip
def test_a_mark_leaves_the_meaning_and_the_lines_as_they_were(path, text, expected):
    assert _MARK.sub("@", mark(path, text).text).partition("\n// @ts-ignore")[0] == (expected or text)


@pytest.mark.parametrize(
    ("path", "text", "marks"),
    [
        ("a.js", "go(\n1,\n// why\n);", [([1, 2], [])]),
        ("a.js", "go(a &&\nb);", [([1], [2])]),
        ("a.js", "go(a\n?.b(\nc));", [([1], [2, 3])]),
        ("a.js", "go(`\ntext\n`);", [([1, 2, 3], [])]),
        ("a.js", "go((x) => x);", [([], [1]), ([1], [])]),
        ("a.js", "go(\n(x) => x);", [([1], []), ([2], [])]),
        ("a.js", "const a = { b() {}, c() {} };", [([], [1]), ([], [1])]),
        ("a.ts", "const a: {\nb: 1;\n} = c;", [([1, 3], [])]),
        ("a.tsx", "go(<a>\n{b && (\n<c />\n)}\n</a>);", [([1, 2, 5], [3])]),
        ("a.go", "package p\nvar a = 1\nfunc f(\nb int,\n) {}", [([3, 4], [])]),
        ("a.rs", "fn f() {\nassert!(a,\nb);\n}", [([1], []), ([2], [3])]),
    ],
)
def test_a_mark_speaks_for_the_lines_that_run_with_it_and_doubts_those_that_may(path, text, marks):
    assert mark(path, text).marks[1:] == marks


def test_only_watched_lines_get_a_mark():
    assert mark("a.js", "a();\nb();\nc();", [2]).marks[1:] == [([2], [])]


@pytest.mark.parametrize(
    ("path", "text"), [("a.js", "const = ;"), ("a.css", "a {}"), ("a.js", "a();\n" * 5001)], ids=len
)
def test_some_files_cannot_be_marked(path, text):
    assert mark(path, text) is None


@pytest.mark.parametrize(
    ("doubt", "lines"),
    [
        ("maybe\tb", {1: ("t",), 2: (), 3: ()}),
        ("maybe\ta\t1,2", {1: ("t",), 3: ()}),
        ("maybe\ta", {1: ("t", "")}),
    ],
)
def test_a_doubt_takes_back_only_that_a_line_did_not_run(doubt, lines):
    assert parse_reach([doubt, "code\ta\t1,2,3", "ran\ta\t1\tt"])["a"] == FileReach(loaded=True, lines=lines)
