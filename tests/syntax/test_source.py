import pytest

from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.syntax.source import parse


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", ""),
        ("a.py", "type P[T] = list[T]\ndef f[T](a: T): return f'{a['k']}'\n"),
        ("a.py", "with (a as b, c as d):\n    x = a[*b]\ntry: pass\nexcept* E: pass\n"),
        ("a.js", "export const A = () => <b a={1}>x</b>"),
        ("a.js", "// @flow\nfunction f(a: number): string {}"),
        ("a.ts", "const a = <T,>(b: T) => b satisfies T"),
        ("a.ts", "export type * from './t'\ninterface G {\n  <K>(k: K): M[K]\n  // or\n  <K>(k: K): V\n}"),
        ("a.go", "package a\nvar s = ``\nfunc F[T any](a T) {}"),
        ("a.rs", '///\nfn f() { let Some(a) = b else { return }; r""; }'),
        ("A.java", "record A(int a) { int f() { return switch (a) { default -> 1; }; } }"),
    ],
)
def test_valid_code_parses(path, text):
    assert isinstance(parse(path, text), Found)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "\ndef f(:\n    pass"),
        ("a.js", "\nfunction f( {"),
        ("a.go", "package a\nfunc f() { g(1 }"),
        ("a.rs", "\nfn f() { let a = 1 let b = 2; }"),
        ("A.java", "\nclass A { int x = 1 }"),
    ],
)
def test_broken_code_is_unreadable(path, text):
    assert parse(path, text) == Unreadable("does not parse near line 2")


def test_another_language_is_absent():
    assert parse("a.rb", "def") == Absent()
