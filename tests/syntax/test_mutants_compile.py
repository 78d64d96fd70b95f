"""Every mutant of these changes goes through the real compiler, all in one run."""

import subprocess

from outside_tools import require
from source_changes import change

from couldfail.syntax.mutants import apply, mutants

GO_OLD = "package m\nfunc Name(s string, n int) string {\nreturn s\n}\n"
GO = """package m
import ("errors"; "strings")
func Name(s string, n int) string {
    long := n > 9
    if long { return "long" }
    return strings.TrimSpace(s)
}
func Sum(xs []int, label string) (int, string, error) {
    if len(xs) == 0 { return 0, "", errors.New("empty") }
    total := 0
    for _, x := range xs { total += x * 2 }
    switch total { case 1, 2: total++ }
    return total, label + label, nil
}
"""
RUST = """pub fn sum(xs: &[u8]) -> Option<u8> {
    if let Some(255) = xs.first() { return None; }
    let mut pair = (0, [1; 2]);
    for x in xs { if *x > 1 && *x < 9 { pair.0 += x; } }
    Some(pair.0)
}
pub fn name(s: &str, n: f64) -> String { match s { "a" => format!("{}", n * 2.0), _ => s.to_string() } }
"""
JAVA = """class A {
    final int size;
    A(int size) { this.size = size; }
    String name(Object o, String s) {
        if (o instanceof String t && t.isEmpty()) return s + t;
        int n;
        n = size * 2;
        if (n > 3) n++; else n--;
        switch (n) { case 1: case 2: return "few"; }
        while (true) { if (n-- < 0) return s.trim(); }
    }
}
"""


def versions(path, old, new):
    found = [apply(new, mutant) for mutant in mutants(change(path, old, new))]
    assert len(found) > 8
    return enumerate(found)


def compiles(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_go(tmp_path):
    (tmp_path / "go.mod").write_text("module m\n")
    for number, text in versions("m.go", GO_OLD, GO):
        (tmp_path / f"m{number}").mkdir()
        (tmp_path / f"m{number}" / "m.go").write_text(text)
    compiles(tmp_path, require("go"), "build", "./...")


def test_rust(tmp_path):
    modules = (f"pub mod m{number} {{\n{text}}}\n" for number, text in versions("lib.rs", None, RUST))
    (tmp_path / "lib.rs").write_text("".join(modules))
    compiles(tmp_path, require("rustc"), "--crate-type=lib", "--emit=metadata", "lib.rs")


def test_java(tmp_path):
    classes = (f"class M{number} {{ static {text} }}\n" for number, text in versions("A.java", None, JAVA))
    (tmp_path / "All.java").write_text("".join(classes))
    compiles(tmp_path, require("javac"), "All.java")
