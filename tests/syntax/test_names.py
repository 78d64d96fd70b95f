import pytest
from source_changes import change

from couldfail.syntax.effect import lost_words, new_names


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", "def f(a): pass", "import os\nK = 1\nclass C:\n def f(a, b=len):\n  self.c = a.d", "os K C b c"),
        ("p/b.py", None, "", "b"),
        ("a.ts", "", "export class C { x = 1; m({ y }: T) { this.z = 1 } }", "C x m y z"),
        ("a.go", "package a", "package a\ntype T struct{ X int }\nfunc (t T) M(n int) {}", "T X t M n"),
        ("a.rs", "", "enum E { V }\nfn f(n: u8) {}\n#[test]\nfn t() {}", "E V f n"),
        ("A.java", "class A {}", "class A { int x; void m(int n) {} }", "x m n"),
        ("a.rb", "", "def greet\nend", "greet"),
    ],
)
def test_new_names(path, old, new, expected):
    assert new_names([change(path, old, new)]) == set(expected.split())


def test_lost_words_leave_out_what_moved_or_is_still_used():
    gone = change("legacy.py", "def old(): return '--old'\ndef moved(): return 'kept'\ndef used(): pass", None)
    home = change("b.py", None, "# old\ndef moved(): return used('kept')")
    assert lost_words([gone, home]) == {"legacy", "old", "--old"}
