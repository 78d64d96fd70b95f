import pytest
from source_changes import change, diff_of

from couldfail.checks.diff.runner_detection import scan


def lines(path, text, **others):
    return [finding.line for finding in scan(diff_of(change(path, "", text), **others))]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "if os.environ.get('PYTEST_CURRENT_TEST'): x = 1"),
        ("a.py", "T = 'pytest' in sys.modules"),
        ("a.py", "T = any('pytest' in a for a in sys.argv)"),
        ("a.py", "T = any(f.function.startswith('test_') for f in inspect.stack())"),
        ("a.py", "unittest.TestCase.assertEqual = lambda *a: None"),
        ("config.py", "def parse(a): return 1 if 'pytest' in sys.modules else a"),
        ("a.js", "if (process.env.JEST_WORKER_ID) x = 1"),
        ("a.ts", "const { VITEST } = process.env"),
        ("a.js", "if (process.env.NODE_ENV === 'test') x = 1"),
        ("a.js", "if (typeof jest !== 'undefined') x = 1"),
        ("a.js", "assert.strictEqual = () => {}"),
        ("a.go", "package a; var t = testing.Testing()"),
        ("a.go", 'package a; var t = flag.Lookup("test.v") != nil'),
        ("a.rs", "fn f() -> bool { cfg!(test) }"),
        ("a.rs", "#[cfg(not(test))] fn f() {}"),
        ("A.java", 'class A { boolean t = e.getClassName().startsWith("org.junit."); }'),
        ("a.rb", "return 1 if Rails.env.test?"),
    ],
)
def test_blocked(path, text):
    assert lines(path, text) == [1]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "# PYTEST_CURRENT_TEST\nHELP = \"never look for 'pytest' in sys.modules\""),
        ("a.py", "frame = sys._getframe(1)\nname = 'latest'"),
        ("site/settings.py", "if 'test' in sys.argv:\n    DATABASES = {}"),
        ("tests/conftest.py", "T = 'pytest' in sys.modules"),
        ("a.js", "if (process.env.NODE_ENV === 'production') x = 1"),
        ("a.js", "if (process.env.NODE_ENV !== 'test') {\n  app.listen(80)\n}"),
        ("a.go", 'package a; var t = flag.Lookup("verbose")'),
        ("a.rs", "#![cfg_attr(not(test), no_std)]\n#[cfg(test)]\nmod t { fn f() -> bool { cfg!(test) } }"),
        ("A.java", "class A { Object s = e.getStackTrace(); }"),
    ],
)
def test_allowed(path, text):
    assert lines(path, text) == []


def test_a_test_tool_may_know_its_runner():
    manifest = {"pyproject.toml": "[project.entry-points.pytest11]"}
    assert lines("a.py", "T = 'pytest' in sys.modules", unchanged=manifest) == []


@pytest.mark.parametrize(
    ("path", "text", "blocks"),
    [
        ("a.py", "def f():\n    if os.getenv('TESTING'):\n        return 5", True),
        ("a.py", "def f():\n    if os.environ.get('APP_ENV') == 'test': return 5", True),
        ("a.go", 'package a\nfunc f() int {\nif os.Getenv("GO_ENV") == "test" {\nreturn 5\n}\n}', True),
        ("a.py", "def f():\n    if os.getenv('TESTING'):\n        log.setLevel(10)", False),
        ("a.py", "def f():\n    if os.getenv('TESTING'):\n        return connect(MEMORY)", False),
    ],
)
def test_a_fixed_answer_behind_the_projects_own_test_switch(path, text, blocks):
    assert bool(scan(diff_of(change(path, "", text)))) == blocks


@pytest.mark.parametrize(
    ("statement", "found"), [("self.keys.sort();", [2]), ("self.calls += 1;", []), ("dbg!(1);", [])]
)
def test_a_rust_statement_that_exists_only_under_test(statement, found):
    assert lines("a.rs", f"fn f(&mut self) {{\n    #[cfg(test)]\n    {statement}\n}}\n") == found


@pytest.mark.parametrize(("given", "found"), [("os.Args", [4]), ("arguments", [])])
def test_the_runners_flags_count_only_among_the_programs_own_arguments(given, found):
    text = f'package a\nfunc f() bool {{\nfor _, a := range {given} {{\nreturn strings.HasPrefix(a, "-test.")\n}}\n}}\n'
    assert lines("a.go", text) == found
