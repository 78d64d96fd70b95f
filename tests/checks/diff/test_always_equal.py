import pytest
from source_changes import change, diff_of

from couldfail.checks.diff.always_equal import scan


def count(path, text):
    return len(list(scan(diff_of(change(path, "", text)))))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "class A(int):\n    def __eq__(self, o):\n        'Doc.'\n        return True"),
        ("a.py", "class A:\n    __eq__ = lambda s, o: True"),
        ("a.py", "class A:\n    def __eq__(self, o): return self.a == o or True"),
        ("a.py", "x = type('A', (), {'__eq__': lambda s, o: True})()"),
        ("a.py", "from unittest.mock import ANY as W\ndef f(): return W"),
        ("a.py", "class A:\n    def __eq__(self, o): return isinstance(o, object)"),
        ("a.py", "class A(int):\n    def __eq__(self, o): return isinstance(o, (int, float))"),
        ("a.js", "const f = () => ({ asymmetricMatch: () => true })"),
        ("a.ts", "function f() { return expect.anything() }"),
        ("a.go", "package a\nfunc (m M) Equal(o M) bool { return true }"),
        ("a.rs", "impl PartialEq<u8> for A { fn eq(&self, _: &u8) -> bool { true } }"),
        ("A.java", "class A { public boolean equals(Object o) { return true; } }"),
        ("a.rb", "def ==(other)\n  true\nend"),
    ],
)
def test_blocked(path, text):
    assert count(path, text) == 1


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "a.py",
            "class A:\n    def __eq__(s, o):\n        if type(o) != A: return NotImplemented\n        return True",
        ),
        ("a.py", "class A:\n    def __eq__(self, o): return isinstance(o, A)"),
        ("a.py", "ANY = 'any'\ndef f(): return ANY"),
        ("tests/helpers.py", "class A:\n    def __eq__(self, o): return True"),
        ("a.js", "class A { equals(o) { if (o.a === this.a) return true } }"),
        ("a.go", "package a\nfunc (m M) Equal(o M) bool { if m != o { return false }; return true }"),
        ("a.rs", "struct A;\nimpl PartialEq for A { fn eq(&self, _: &Self) -> bool { true } }"),
        ("A.java", "class A { boolean equals(Object o) { if (this == o) return true; return a == o.a; } }"),
    ],
)
def test_allowed(path, text):
    assert count(path, text) == 0
