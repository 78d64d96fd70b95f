"""How a change is split, and which of its units are set aside as routine."""

import pytest
from repos import Repo

from couldfail.engine.sides import Sides
from couldfail.engine.splitting import split
from couldfail.syntax.mutants import apply
from couldfail.workspace.changes import changes_between
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import Tree

A, B = "def a(x):\n    return x + 1\n\n\n", "def b(x):\n    return x * 2\n\n\n"
A2 = A.replace("+ 1", "+ 2")
CLASS = "class Cart(Base):\n    limit = 5\n\n    def total(self):\n        return 1\n\n    def save(self):\n        check()\n"
APP = "def create():\n    n = 1\n\n    @route\n    def home():\n        return 1\n\n    return n\n"
ROUTES = "app.get('/a', (req) => {\n  return 1;\n});\napp.get('/b', (req) => {\n  return 2;\n});\n"
GO = "package m\n\nvar Limit = 1\n\nfunc (c Cart) Total() int {\n\treturn 1\n}\n"
RUST = "fn a() -> u8 {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert!(true);\n    }\n}\n"

# A leading `-` marks a unit as routine.
CASES = {
    "one of two functions": ({"m.py": A + B}, {"m.py": A2 + B}, "a"),
    "a comment in the other": ({"m.py": A + B}, {"m.py": A2 + B.replace("* 2", "* 2  # twice")}, "a -b"),
    "a local renamed in the other": ({"m.py": A + B}, {"m.py": A2 + B.replace("x", "n")}, "a -b"),
    "a function renamed beside a change": (
        {"m.py": A + B, "n.py": "from m import b\n\n\ndef c():\n    return b(1)\n"},
        {"m.py": A2 + B.replace("b(", "twice("), "n.py": "from m import twice\n\n\ndef c():\n    return twice(1)\n"},
        "a -twice -(file)",
    ),
    "a function moved beside a change": ({"m.py": A + B}, {"m.py": A2, "n.py": B}, "a -(file)"),
    "a function moved into a file that changes": ({"m.py": B, "n.py": A}, {"m.py": "", "n.py": A2 + B}, "a -b -(file)"),
    "a function moved and changed": ({"m.py": A + B}, {"m.py": A, "n.py": B.replace("2", "3")}, "-b b"),
    "an import that a change needs": ({"m.py": A}, {"m.py": "import math\n" + A.replace("1", "math.e")}, "a"),
    "an import for its effect": ({"m.py": A}, {"m.py": "import signals\n" + A2}, "a (imports)"),
    "an import led elsewhere": (
        {"m.py": "from safe import x\n" + A + "y = x\n"},
        {"m.py": "from fast import x\n" + A2 + "y = x\n"},
        "a (imports)",
    ),
    "a field and a method": (
        {"m.py": CLASS},
        {"m.py": CLASS.replace("5", "6").replace("n 1", "n 2")},
        "Cart Cart.total",
    ),
    "a new class of methods": ({"m.py": A}, {"m.py": A + "class K:\n    def go(self):\n        return 1\n"}, "K.go"),
    "a decorator": ({"m.py": A}, {"m.py": "@cache\n" + A}, "a"),
    "a nested function alone": ({"m.py": APP}, {"m.py": APP.replace("return 1", "return 2")}, "create.home"),
    "new constants together": ({"m.py": A}, {"m.py": "X = 1\nY = 2\n\n\n" + A}, "X"),
    "statements swapped": ({"m.py": "f()\ng()\n" + A}, {"m.py": "g()\nf()\n" + A2}, "a (file)"),
    "a statement moved out of its branch": (
        {"m.py": "def a(x):\n    if x:\n        f()\n        g()\n"},
        {"m.py": "def a(x):\n    if x:\n        f()\n    g()\n"},
        "a",
    ),
    "a guard taken out": ({"m.py": "def a(x):\n    check(x)\n    return x + 1\n"}, {"m.py": A}, "a"),
    "a function that nothing used": ({"m.py": A + B}, {"m.py": A}, "-b"),
    "a function that settings name": ({"m.py": A + B, "site.ini": "hook = m:b\n"}, {"m.py": A}, "b"),
    "a route taken out": ({"m.py": A + "@route\n" + B}, {"m.py": A}, "b"),
    "an override taken out": ({"m.py": CLASS}, {"m.py": CLASS.partition("\n    def save")[0]}, "Cart.save"),
    "a setting taken out": ({"m.py": "SECURE = True\nDEBUG = False\n"}, {"m.py": "DEBUG = False\n"}, "SECURE"),
    "a constant that went with its use": (
        {"m.py": "STEP = 1\n" + A.replace("1", "STEP")},
        {"m.py": A2},
        "a -STEP",
    ),
    "a module that nothing names": ({"m.py": A, "n.py": B}, {"n.py": None}, "-(file)"),
    "a migration taken out": ({"m.py": A, "app/migrations/0002_x.py": B}, {"app/migrations/0002_x.py": None}, "(file)"),
    "a template that is still named": ({"m.py": "t = 'a.html'\n", "a.html": "<p>"}, {"a.html": None}, "(file)"),
    "a repr": (
        {"m.py": CLASS},
        {"m.py": CLASS + "\n    def __repr__(self):\n        return 'Cart'\n"},
        "-Cart.__repr__",
    ),
    "a file that does not parse": ({"m.py": A}, {"m.py": "def a(:\n"}, "(file)"),
    "handlers without names": ({"m.js": ROUTES}, {"m.js": ROUTES.replace("2", "3")}, "app.get('/b',"),
    "a value on a function's line": (
        {"m.js": "const o = {f: () => 1, n: 2};\n"},
        {"m.js": "const o = {f: () => 1, n: 3};\n"},
        "o",
    ),
    "an exported arrow": (
        {"m.ts": "export const ok = (n: number) => n > 1;\n"},
        {"m.ts": "export const ok = (n: number) => n < 1;\n"},
        "ok",
    ),
    "a blank line in a string": ({"m.py": A + 'Q = """a\n\nb"""\n'}, {"m.py": A2 + 'Q = """a\nb"""\n'}, "a Q"),
    "routes swapped": ({"m.py": f"@r\n{A}@r\n{B}X = 1\n"}, {"m.py": f"@r\n{B}@r\n{A}X = 2\n"}, "X (file)"),
    "functions sorted": ({"m.py": f"{A}{B}X = 1\n"}, {"m.py": f"{B}{A}X = 2\n"}, "X"),
    "an import before a patch": (
        {"m.py": "patch()\nimport ssl\n" + A},
        {"m.py": "import ssl\npatch()\n" + A2},
        "a (file)",
    ),
    "a built-in name imported": (
        {"m.py": A + "y = round(1)\n"},
        {"m.py": f"from n import round\n{A}y = round(1)\n"},
        "(imports)",
    ),
    "a module no longer imported": (
        {"app/m.py": "from . import signals\n" + A, "app/signals.py": B},
        {"app/m.py": A2},
        "a (imports)",
    ),
    "an unused import dropped": ({"m.py": "import os\n" + A}, {"m.py": A2}, "a"),
    "a function put under an if": (
        {"m.py": "f = 1\n" + A},
        {"m.py": "f = 1\nif X:\n    def a(x):\n        return x + 1\n"},
        "if a",
    ),
    "an override renamed": ({"m.py": CLASS}, {"m.py": CLASS.replace("save", "store")}, "(file)"),
    "a class renamed with its uses": (
        {"m.py": CLASS + A + "y = Cart()\n"},
        {"m.py": (CLASS + A2 + "y = Cart()\n").replace("Cart", "Basket")},
        "a -Basket -y",
    ),
    "a route that went with its test": (
        {"m.py": A + "@get('/old')\n" + B, "test_m.py": "get('/old')\n"},
        {"m.py": A, "test_m.py": None},
        "-b",
    ),
    "a guard deleted beside another platform's branch": (
        {"m.py": "import sys\ndef a(x):\n    check(x)\n    if sys.platform == 'win32':\n        w(1)\n"},
        {"m.py": "import sys\ndef a(x):\n    if sys.platform == 'win32':\n        w(2)\n"},
        "a",
    ),
    "a function moved to where a name means more": (
        {"m.py": "N = 1\n" + A.replace("1", "N") + B, "n.py": "N = 9\n"},
        {"m.py": "N = 1\n" + B.replace("2", "3"), "n.py": "N = 9\n" + A.replace("1", "N")},
        "-a a b",
    ),
    "a decorator moved to the next method": (
        {"m.ts": "class C {\n  @Guard()\n  a() { return 1; }\n  b() { return 2; }\n}\n"},
        {"m.ts": "class C {\n  a() { return 1; }\n  @Guard()\n  b() { return 2; }\n}\n"},
        "(file)",
    ),
    "an overload before a changed function": (
        {"m.py": A},
        {"m.py": "@overload\ndef a(x: int) -> int: ...\n" + A2.replace("(x)", "(x=0)")},
        "a",
    ),
    "go": ({"m.go": GO}, {"m.go": GO.replace("1", "2")}, "Limit Cart.Total"),
    "rust with its tests": ({"src/lib.rs": RUST}, {"src/lib.rs": RUST.replace("1", "2").replace("true", "1 > 0")}, "a"),
    "rust's tests alone": ({"src/lib.rs": RUST}, {"src/lib.rs": RUST.replace("true", "\n1 > 0")}, ""),
}


def units_between(repo, base, edits):
    project = repo(base).write(edits).commit()
    repository = Repository(project.root)
    trees = [Tree(repository, project.git("rev-parse", f"{ref}^{{tree}}")) for ref in ("HEAD~1", "HEAD")]
    sides = Sides(*trees, changes_between(repository, trees[0].id, trees[1].id), ())
    return split(sides, sides.code)


@pytest.mark.parametrize("name", CASES)
def test_the_units_of_a_change(repo, name):
    base, edits, wanted = CASES[name]
    names = ["-" * bool(unit.routine) + unit.name.split()[0] for unit in units_between(repo, base, edits)]
    assert sorted(names) == sorted(wanted.replace("(imports)", "(imports").split())


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("if x == 'banned':\n        raise Denied\n    return x + x", "return x * 2", "Denied"),
        ("if not x:\n        return None\n    y = x\n    return y + y", "y = x\n    return 2 * y", "if not x:"),
        ("return html.escape(x) + x", "return 2 * x", "escape"),
        ("y = []\n    for n in x:\n        y.append(n)\n    return y", "return [n for n in x]", None),
        ("y = f(x)\n    return y", "return f(x)", None),
    ],
)
def test_what_a_rewrite_dropped(repo, old, new, lost):
    (unit,) = units_between(repo, *({"m.py": f"def a(x):\n    {body}\n"} for body in (old, new)))
    assert unit.change.dropped(()) == lost


def test_a_removal_is_seen_only_where_its_block_runs(repo):
    old = "def a(x):\n    if x:\n        audit()\n        deny()\n    return 1\n"
    (unit,) = units_between(repo, {"m.py": old}, {"m.py": old.replace("        deny()\n", "")})
    assert unit.lines == (3,)


def test_a_digest_covers_the_imports_that_a_unit_names(tmp_path):
    works = [
        f"{line}\n{A.replace('x + 1', 'f(x)')}"
        for line in ("from a import f", "from b import f", "import z\nfrom a import f")
    ]
    first, second, third = (
        next(
            unit.digest
            for unit in units_between(lambda base, n=n: Repo(tmp_path / str(n), base), {"m.py": A}, {"m.py": work})
            if unit.name == "a"
        )
        for n, work in enumerate(works)
    )
    assert first == third != second


def test_putting_a_function_back_keeps_the_work_s_functions_within_it(repo):
    work = APP.replace("n = 1", "n = 2\n    n += 1").replace("return 1", "return 2")
    outer, inner = units_between(repo, {"m.py": APP}, {"m.py": work})
    assert apply(work, outer.put_back) == APP.replace("return 1", "return 2")
    assert apply(work, inner.put_back) == work.replace("return 2", "return 1")
    assert (outer.lines, inner.lines) == ((2, 3), (7,))
