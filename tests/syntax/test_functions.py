import pytest

from couldfail.syntax.functions import Function, changed_functions, functions
from couldfail.syntax.source import parse


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", "class A:\n def f(s):\n  def g(): map(lambda: 1)\nh = lambda: 1", "A.f A.f.g h"),
        ("a.ts", "class A { f() {} g = () => 1 }\nconst h = x => x.map(y => y), o = { k() {} }", "A.f A.g h o.k"),
        ("a.js", "exports.f = function () {}\nexport default () => 1", "f default"),
        ("a.go", "package a\nfunc (c *Cart[T]) Sum() {}\nfunc F() {}", "Cart.Sum F"),
        ("a.rs", "mod m { impl<T> D for A<T> { fn f() { || 1; } } }", "m.A.f"),
        ("A.java", "class A { A() {} class B { void f() {} } }", "A.A A.B.f"),
    ],
)
def test_qualified_names(path, text, expected):
    assert [function.qualified for function in functions(parse(path, text).value)] == expected.split()


def test_only_lines_of_code_change_the_innermost_function():
    source = parse("a.py", '@d\ndef f():\n    """Doc."""\n    # why\n\n    def g():\n        a\n    b\nc\n').value
    assert changed_functions(source, {3, 4, 5, 9}) == []
    assert changed_functions(source, {6, 7}) == [Function("g", "f.g", 6, 7)]
    assert changed_functions(source, {1, 8}) == [Function("f", "f", 1, 8)]
