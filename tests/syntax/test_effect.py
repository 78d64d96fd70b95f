import pytest
from msgspec.structs import replace
from source_changes import change

from couldfail.syntax.effect import Effect, effects

GO = "package a\n"

NONE = [
    ("a.py", "def f(a):\n    return a\n", 'def f(a):\n    """Doc."""\n\n    return (a)  # why\n'),
    ("a.py", "x = f('a', 'it\\'s')\n", 'x = f(\n    "a",\n    "it" "\'s",\n)\n'),
    ("a.py", "def f():\n    return 1, 2\n", "def f():\n    return (1, 2)\n"),
    ("a.py", "import b, a\nfrom c import e, d\n", "import a\nimport b\nfrom c import d, e\n"),
    (
        "a.py",
        "def f(a, b=1, *c):\n    x = a\n",
        "from pathlib import Path\nfrom typing import Any\n"
        "def f(a: Path, b: int = 1, *c: Any) -> None:\n    x: int = a\n",
    ),
    ("a.py", "x = 1\n", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import b\nx = 1\n"),
    ("pkg/__init__.py", None, ""),
    ("a.pyi", "def f() -> int: ...\n", "def f() -> str: ...\n"),
    ("a.js", "const f = x => { if (x) return {'a': 1} }", "const f = (x) => {\n if (x) { return { a: 1, }; }\n};"),
    (
        "a.ts",
        "export function f(a, b = 1) { return a.x }",
        "import { T } from './t';\nexport interface I { a: T }\n"
        "export function f<U>(a?: T, b: U = 1): I { return (a as I)!.x }",
    ),
    ("a.jsx", "x = <b>hi there</b>", "x = (\n <b>\n  hi\n  there\n </b>\n);"),
    (
        "a.go",
        GO + 'import "b"\nimport "a"\nfunc F() { b.G(a.X) }',
        GO + 'import (\n"a"\n"b"\n)\n// F.\nfunc F() {\nb.G(\na.X,\n)\n}',
    ),
    (
        "a.rs",
        "use a::b;\nuse a::c;\nfn f() { g!(1, 2) }",
        "use a::{c, b};\n/// Doc\n#[inline]\nfn f() {\n g!(1, 2,)\n}",
    ),
    ("a.rs", "fn f() {}\n", "fn f() {}\n#[cfg(test)]\nmod tests { #[test] fn t() {} }\n"),
    (
        "A.java",
        "class A { int f() { if (a) return 1; } }",
        "class A { /** D */ @Override int f() { if (a) { return (1); } } }",
    ),
    ("run.sh", "echo a\n", "# why\n\necho a\n"),
    ("a.yaml", "a: |\n  x\nb: it's\n", "a: |\n  x\n\n# why\nb: it's\n# end\n"),
    ("a.json", '{"a":1}', '{\n "a": 1\n}'),
    ("a.toml", "a = 'x'", 'a = "x" # why'),
    ("a.c", "int a;\n", "/* why\n * so */\nint a;\n"),
    ("README.md", "a", "b"),
]
MOVE = [
    ("a.py", "def f(): return 1\ndef g(): return 2\n", "def g(): return 2\ndef f(): return 1\n"),
    (
        "a.py",
        "class A:\n def f(s): return 1\n def g(s): return 2\n",
        "class A:\n def g(s): return 2\n def f(s): return 1\n",
    ),
    ("a.py", "def f(x): return x\ndef g(x): return f(x)\n", "def h(x): return x\ndef g(x): return h(x)\n"),
    ("a.py", "def f(x): return x.x\ndef g(x, y): return x\n", "def f(y): return y.x\ndef g(x, y): return x\n"),
    ("a.js", "function f(a) { const t = a; return {t} }", "function f(a) { const sum = a; return {t: sum} }"),
    ("a.go", GO + "func f(a int) int { b := a; return b }", GO + "func f(n int) int { m := n; return m }"),
    ("a.rs", "fn f(a: u8) -> u8 { let b = a; b }", "fn g(a: u8) -> u8 { let c = a; c }"),
    (
        "A.java",
        "class A { int f() { return g(); } int g() { return 1; } }",
        "class A { int f() { return h(); } int h() { return 1; } }",
    ),
]
REMOVAL = [
    (
        "a.py",
        "import os\n__all__ = ['f', 'g']\ndef f(): return os.sep\ndef g(): return 1\n",
        "__all__ = ['g']\ndef g(): return 1\n",
    ),
    ("a.py", "T = {'a': 1, 'b': 2}\n", "T = {'a': 1}\n"),
    ("a.py", "class A:\n def f(s): return 1\n def g(s): return 2\n", "class A:\n def g(s): return 2\n"),
    ("a.py", "def f(x):\n if x: return 1\n elif y: return 2\n return 3\n", "def f(x):\n if x: return 1\n return 3\n"),
    ("a.py", "import os\nx = 1\n", "x = 1\n"),
    ("a.py", "def f(): return 1\n", None),
    (
        "a.js",
        "function f() {}\nfunction g() {}\nmodule.exports = { f, g };",
        "function g() {}\nmodule.exports = { g };",
    ),
    ("a.go", GO + "func F() { a(); b() }", GO + "func F() { b() }"),
    ("a.rs", "#[derive(Debug)]\nstruct A;\nstruct B;", "struct B;"),
    ("A.java", "class A { int a; int f() { return 1; } }", "class A { int a; }"),
    ("a.json", '{"a": 1, "b": 2}', '{"a": 1}'),
]
BEHAVIOUR = [
    ("a.py", "def f():\n a()\n b()\n", "def f():\n b()\n a()\n"),
    ("a.py", "a()\nb()\n", "b()\na()\n"),
    ("a.py", "a()\n", "a()\na()\n"),
    ("a.py", "if x:\n a()\n b()\n", "if x:\n a()\nb()\n"),
    ("a.py", "x = (a + b) * c", "x = a + b * c"),
    ("a.py", "x = (1,)", "x = (1)"),
    ("a.py", "x = a[1,]", "x = a[1]"),
    ("a.py", "(a,) = b", "(a) = b"),
    ("a.py", "x = f'{a:>3}'", "x = f'{a:>4}'"),
    ("a.py", "x = f'{a}'", "x = '{a}'"),
    ("a.py", "x = r'\\n'", "x = '\\n'"),
    ("a.py", "x = 'a b'", "x = 'a  b'"),
    ("a.py", "x = ['a', 'b']", "x = ['a' 'b']"),
    ("a.py", "def f(a): return min(a)", "def f(a): return max(a)"),
    ("a.py", "def f(a): return a.floor()", "def f(a): return a.ceil()"),
    ("a.py", "def f(a, b): return a - b", "def f(b, a): return a - b"),
    ("a.py", "def f():\n global a\n a = 1\na = b = 0", "def f():\n global b\n b = 1\na = b = 0"),
    ("a.py", "class A:\n def __str__(s): return 'a'", "class A:\n def __repr__(s): return 'a'"),
    ("a.py", "from math import floor as r\nx = r(1)", "from math import ceil as r\nx = r(1)"),
    ("a.py", "from fast import f\n", "from slow import f\n"),
    ("a.py", "x = 1\n", "import plugin\nx = 1\n"),
    ("a.py", "import b\nsetup()\n", "setup()\nimport b\n"),
    ("a.py", "def round(x): return 1\ny = round(2)", "y = round(2)"),
    ("a.py", "def f(): return 1\ndef f(): return 2\n", "def f(): return 1\n"),
    ("a.py", "def f(): return 1\ndef f(): return 2\n", "def f(): return 2\ndef f(): return 1\n"),
    ("a.py", "class A:\n x: int = 1", "class A:\n x: str = 1"),
    ("a.py", "@app.get('/')\ndef f(a: int): return a", "@app.get('/')\ndef f(a: str): return a"),
    ("a.py", "@cache\ndef f(): return 1", "def f(): return 1"),
    ("a.py", "x = f(a, b)", "x = f(a)"),
    ("a.py", "for a in b:\n f(a)\n break", "for a in b:\n f(a)"),
    ("a.py", "def f(): return 1", "def f(: return 1"),
    ("a.py", "def f():\n    a()\n    b()\n", "def f():\n    a()\n      b()\n"),
    ("a.py", None, "def f(): return 1"),
    ("a.js", "function f() { return 1 }", "function f() { return\n1 }"),
    ("a.js", "function f() { g() }", "function f() {}"),
    ("a.js", "x = [a, , b]", "x = [a, b]"),
    ("a.js", "x = `a ${b}`", "x = `a  ${b}`"),
    ("a.js", "for (;a;) {}", "for (a;;) {}"),
    ("a.js", "x = {a: 1}", "x = {b: 1}"),
    ("a.js", "const {f} = require('./a'); f()", "const {f} = require('./b'); f()"),
    ("a.js", "f()", "import './polyfill'\nf()"),
    ("a.ts", "class A { constructor(a: T) {} }", "class A { constructor(private a: T) {} }"),
    ("a.go", GO, "//go:build linux\n\n" + GO),
    ("a.go", "//go:build linux\n\n" + GO, GO),
    ("a.go", GO + "const (\nA = iota\nB\nC\n)", GO + "const (\nA = iota\nC\n)"),
    ("a.go", GO + 'import "math/rand"\nvar x = rand.Int', GO + 'import "crypto/rand"\nvar x = rand.Int'),
    ("a.go", GO + '// int f() { return 1; }\nimport "C"\n', GO + '// int f() { return 2; }\nimport "C"\n'),
    ("a.rs", "fn f() { vec![1, 2] }", "fn f() { vec![1; 2] }"),
    ("a.rs", "fn f() { g!(a + b) }", "fn f() { g!(a - b) }"),
    ("a.rs", "#[cfg(unix)]\nfn f() {}", "fn f() {}"),
    ("A.java", "class A { long f() { return 1; } }", "class A { int f() { return 1; } }"),
    ("run.sh", "cat <<EOF\na\nEOF\n", "cat <<EOF\na\n# b\nEOF\n"),
    ("run.sh", "#!/bin/sh\na\n", "#!/bin/bash\na\n"),
    ("run.sh", "a \\\n b\n", "a \\\n\n b\n"),
    ("a.yaml", "a: |\n  x\n", "a: |\n  x\n  # y\n"),
    ("a.json", '{"a": 1}', '{"a": true}'),
    ("a.html", "<pre>a\nb</pre>", "<pre>a\n\nb</pre>"),
]


@pytest.mark.parametrize(
    ("expected", "path", "old", "new"),
    [(effect, *case) for effect, cases in zip(Effect, (NONE, MOVE, REMOVAL, BEHAVIOUR), strict=True) for case in cases],
)
def test_one_file(expected, path, old, new):
    assert effects([change(path, old, new)]) == {path: expected}


PRICES = "import math\nRATE = 2\ndef tax(x): return math.ceil(x * RATE)\ndef total(x): return x + tax(x)\n"
TAX = "import math\nRATE = 2\ndef tax(x): return math.ceil(x * RATE)\n"
TOTAL = "from .taxes import tax\ndef total(x): return x + tax(x)\n"


@pytest.mark.parametrize(
    "files",
    [
        [("s/prices.py", PRICES, TOTAL), ("s/taxes.py", None, TAX)],
        [
            ("s/prices.py", PRICES, "from s import taxes\ndef total(x): return x + taxes.tax(x)\n"),
            ("s/taxes.py", None, TAX),
            ("s/__init__.py", "from .prices import tax\n", "from .taxes import tax\n"),
        ],
        [("s/b.py", TAX, TAX, "s/a.py"), ("m.py", "import s.a\ns.a.tax(1)", "import s.b\ns.b.tax(1)")],
        [("a.py", "def f(): return 1", "def g(): return 1"), ("m.py", "from a import f\nf()", "from a import g\ng()")],
        [
            (
                "a.js",
                "function h() { return 1 }\nexport const f = () => h()",
                "import { h } from './h.js'\nexport const f = () => h()",
            ),
            ("h.js", None, "export function h() { return 1 }"),
        ],
        [
            ("a.js", "function h() {}\nmodule.exports = { h }", "const { h } = require('./h')\nmodule.exports = { h }"),
            ("h.js", None, "'use strict'\nfunction h() {}\nmodule.exports = { h }"),
        ],
        [
            ("p/a.go", GO + 'import "fmt"\nfunc F() { g() }\nfunc g() { fmt.Print() }', GO + "func F() { g() }"),
            ("p/b.go", None, GO + 'import "fmt"\nfunc g() { fmt.Print() }'),
        ],
        [
            ("a/a.go", GO + "func F() { G() }\nfunc G() {}", GO + 'import "x.test/m/b"\nfunc F() { b.G() }'),
            ("b/b.go", None, "package b\nfunc G() {}"),
        ],
        [
            ("src/lib.rs", "fn g() {}\npub fn f() { g() }", "mod util;\nuse crate::util::g;\npub fn f() { g() }"),
            ("src/util.rs", None, "pub(crate) fn g() {}"),
        ],
        [
            ("src/b/A.java", "package a;\nclass A {}", "package b;\npublic class A {}", "src/a/A.java"),
            ("src/a/M.java", "package a;\nclass M { A a; }", "package a;\nimport b.A;\nclass M { A a; }"),
        ],
    ],
)
def test_moves_between_files(files):
    assert set(effects([change(*file) for file in files]).values()) == {Effect.MOVE}


@pytest.mark.parametrize(
    "moved",
    [TAX.replace("ceil", "floor"), TAX.replace("2", "3"), TAX.replace("import math", "import cmath as math")],
)
def test_a_change_made_during_a_move_is_behaviour(moved):
    found = effects([change("s/prices.py", PRICES, TOTAL), change("s/taxes.py", None, moved)])
    assert found["s/taxes.py"] is Effect.BEHAVIOUR


def test_moved_code_that_meets_another_constant_is_behaviour():
    old = change("a.py", "R = 2\ndef f(): return R\n", "R = 2\n")
    assert effects([old, change("b.py", "R = 3\n", "R = 3\ndef f(): return R\n")])["b.py"] is Effect.BEHAVIOUR


def test_an_unread_file_is_behaviour_and_tests_are_left_out():
    unread = replace(change("logo.png", "", ""), unread="binary")
    assert effects([unread, change("tests/test_a.py", "a", "b")]) == {"logo.png": Effect.BEHAVIOUR}


def test_the_first_method_of_an_impl_can_be_removed():
    old = "impl A {\n    fn a(&self) -> i32 { 1 }\n    fn b(&self) -> i32 { 2 }\n}\n"
    new = old.replace("    fn a(&self) -> i32 { 1 }\n", "")
    assert effects([change("src/lib.rs", old, new)]) == {"src/lib.rs": Effect.REMOVAL}
