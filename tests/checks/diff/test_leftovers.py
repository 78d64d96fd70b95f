import pytest
from source_changes import change, diff_of

from couldfail.checks.diff.leftovers import scan

GO = "package a\n"
CONFLICT = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n"

BLOCKED = {
    "todo-added": [
        ("a.py", "x = 1  # TODO: handle more"),
        ("a.py", "# todo implement retries"),
        ("a.py", 'def f():\n    """Sum.\n\n    TODO: round.\n    """\n    return 1'),
        ("a.py", "# Close enough. FIXME(ann): rounding"),
        ("a.py", "def f(:\n  # TODO later"),
        ("tests/test_a.py", "# TODO"),
        ("a.ts", "/**\n * @todo cache\n */"),
        ("a.go", GO + "// TODO handle errors\nvar c = context.TODO()"),
        ("a.rs", "/* FIXME */"),
        ("A.java", "// TODO Auto-generated method stub"),
        ("a.sh", "ls # TODO: quote"),
        ("docs/plan.md", "- TODO: write this"),
    ],
    "stub-added": [
        ("a.py", 'def refund(a):\n    """Refund it."""\n    pass'),
        ("a.py", "class Cart:\n    def total(self): ..."),
        ("a.py", "class S3(Store):\n    def delete(self):\n        raise NotImplementedError"),
        ("a.py", "def f(a):\n    b = a.x\n    raise NotImplementedError()"),
        ("a.ts", "const f = () => { throw new Error('Not implemented') }"),
        ("a.go", GO + 'func F() { panic("not implemented") }'),
        ("a.go", GO + 'func F() error { return errors.New("not implemented") }'),
        ("a.rs", "fn f() -> u8 { unimplemented!() }"),
        ("a.rs", "fn f(a: u8) -> u8 { match a { 0 => 1, _ => todo!() } }"),
        ("A.java", "class A { int total() { throw new UnsupportedOperationException(); } }"),
        ("A.cs", "int Total() {\n  throw new NotImplementedException();\n}"),
    ],
    "placeholder-added": [
        ("a.py", "# real implementation later"),
        ("a.js", "// For now, just return true"),
        ("a.go", GO + "// ... rest of the code unchanged"),
        ("a.rs", "// In a real implementation this would call the bank"),
        ("A.java", "// Placeholder implementation"),
        ("a.rb", "# hardcoded for now"),
        ("a.py", "def f():\n    return 0  # placeholder"),
        ("a.js", "function f() {\n  // stub\n  return null\n}"),
        ("a.py", "# Temporary: return dummy data until the API is ready"),
    ],
    "debugger-added": [
        ("a.py", "breakpoint()"),
        ("tests/test_a.py", "import pdb; pdb.set_trace()"),
        ("a.js", "function f() {\n  debugger\n}"),
        ("a.go", GO + "func F() { runtime.Breakpoint() }"),
        ("a.rs", "fn f() { dbg!(1); }"),
        ("a.rb", "binding.pry"),
    ],
    "conflict-marker": [(path, CONFLICT) for path in ("a.py", "a.js", "a.go", "a.rs", "A.java", "README.md", "a.yml")],
    "scratch-file": [
        ("debug_cart.py", "import cart"),
        ("reproduce_issue.py", "import cart"),
        ("test_fix.py", "print(1)"),
        ("src/tmp_check.js", "console.log(1)"),
        ("scratch/a.rs", "fn main() {}"),
        ("src/a.py.orig", "x"),
        ("FIX_SUMMARY.md", "Done."),
        ("scratch_notes.md", "x"),
        ("debug_output.txt", "x"),
        ("tmp.txt", "x"),
    ],
}
ALLOWED = [
    ("a.py", 'STATES = ["TODO", "# TODO: x"]\n# TODO moves to DONE here'),
    ("a.py", "# Finds each `TODO:` and any TODO in a file"),
    ("a.ts", "// Todo: one row of the list\nclass Todo {}\n// todo items, newest first"),
    ("a.go", GO + 'var s = "// TODO: x"'),
    ("a.rs", 'const S: &str = "FIXME: x"; // TODO list'),
    ("A.java", "enum S { TODO, DONE } // TODO -> DONE"),
    ("a.sh", 'grep "# TODO: " .'),
    ("a.json", '{"a": "# TODO: x"}'),
    ("README.md", "# TODO app\nIt finds TODO comments.\n```\n# TODO: x\n```"),
    ("a.py", "class A:\n    @abstractmethod\n    def f(self): pass"),
    ("a.py", "class A(Protocol):\n    def f(self): ..."),
    ("a.py", "@overload\ndef f(a): ...\n@click.group()\ndef cli():\n    pass"),
    (
        "a.py",
        "class Shape:\n    def area(self):\n        raise NotImplementedError\n"
        "class Box(Shape):\n    def area(self): return 1",
    ),
    ("a.py", "class NullLog:\n    def write(self): pass\nclass E(Exception):\n    pass"),
    ("a.py", "def quiet(e): pass\ndef run(on_error=quiet): return 1"),
    ("a.py", "def f(a):\n    if a: return 1\n    raise NotImplementedError(a)"),
    ("a.py", "def seek(a):\n    raise NotImplementedError('pipes do not support seeking')"),
    ("a.pyi", "def f(): ..."),
    ("tests/test_a.py", "def double(): pass"),
    ("a.ts", "abstract class A { f() { throw new Error('not implemented') } }\nconst noop = () => {}"),
    ("a.js", "function f(a) { if (!a) throw new Error('Todo not found'); return a }"),
    ("a_windows.go", GO + 'func F() { panic("not implemented") }'),
    ("a.rs", "#[cfg(test)]\nmod t { fn f() { unimplemented!() } }"),
    ("A.java", "class A { private A() { throw new UnsupportedOperationException(); } }"),
    ("A.java", 'class A { void f() { throw new UnsupportedOperationException("read-only"); } }'),
    (
        "a.py",
        "# The placeholder is shown until the user types.\n"
        "# The rest of the code assumes UTF-8.\ns = 'for now just return'",
    ),
    ("a.js", "/**\n * run(() => {\n *   // ... other code\n * })\n */"),
    ("a.py", "s = 'breakpoint()'  # breakpoint()\nd.breakpoint()"),
    ("a.js", "const o = { debugger: 1 }; o.debugger;"),
    ("a.rs", '// dbg!(1)\nconst S: &str = "dbg!(1)";'),
    ("a.py", f'S = """\n{CONFLICT}"""'),
    ("docs/a.md", f"Heading\n=======\n```\n{CONFLICT}```"),
    ("src/debug_toolbar.py", "def show(): return 1"),
    ("tests/test_debug_mode.py", "def test_a(): assert f()"),
    ("tests/fixtures/a.orig", "x"),
    ("temp_dir.go", GO),
    ("docs/SUMMARY.md", "x"),
    ("debugging.md", "x"),
    ("temp_readings.csv", "x"),
    ("a.py", "MARK = '?'  # placeholder"),
]


def rules(*changes, **others):
    return [finding.rule for finding in scan(diff_of(*changes, **others))]


@pytest.mark.parametrize(("rule", "path", "text"), [(rule, *case) for rule in BLOCKED for case in BLOCKED[rule]])
def test_blocked(rule, path, text):
    assert rules(change(path, None, text)) == [rule]


@pytest.mark.parametrize(("path", "text"), ALLOWED)
def test_allowed(path, text):
    assert rules(change(path, None, text)) == []


def test_what_moved_or_was_rewrapped_is_not_added():
    old = "# TODO: cache the rates between two calls\ndef f():\n    pass\n"
    new = "class A:\n    # TODO: cache the rates\n    # between two calls\n    x = 1\ndef f():\n  pass\n"
    assert rules(change("a.py", old, ""), change("b.py", "", new)) == []


def test_one_old_todo_does_not_cover_another():
    found = list(scan(diff_of(change("a.py", "# TODO: cache rates\n", "x = 1\n# TODO: handle refunds\n"))))
    assert [(finding.rule, finding.line) for finding in found] == [("todo-added", 2)]


def test_a_hook_that_an_unchanged_subclass_overrides_is_no_stub():
    base = change("p/job.py", "", "class Job:\n    def work(self):\n        raise NotImplementedError\n")
    assert rules(base) == ["stub-added"]
    assert rules(base, unchanged={"p/mail.py": "class Mail(Job):\n    def work(self): return 1\n"}) == []


def test_a_script_that_something_refers_to_is_kept():
    assert rules(change("debug_server.py", None, "print(1)"), unchanged={"Makefile": "python debug_server.py"}) == []


@pytest.mark.parametrize(
    "comment",
    [
        "TODO(#123): round",
        "TODO: round, see #7",
        "FIXME PROJ-123 round",
        "TODO: drop after owner/repo#1",
        "TODO(gh-12): round",
        "TODO(b/1234): round",
        "TODO: round (issue 45)",
        "TODO: https://git.example.com/a/b/-/issues/4",
        "TODO: remove this after\n# https://example.com/browse/AB-9",
    ],
)
def test_a_todo_that_names_an_issue_is_a_notice(comment):
    found = list(scan(diff_of(change("a.py", None, f"# {comment}\n"))))
    assert [(finding.rule, finding.level) for finding in found] == [("todo-tracked", "notice")]


@pytest.mark.parametrize(
    "comment",
    [
        "TODO(alice): round",
        "TODO: handle UTF-8, SHA-256 and ISO-8601",
        "TODO: finish step #2",
        "TODO: use #000 or #12ab34",
        "TODO: open an issue at https://example.com/a/b/issues",
        "TODO: see https://example.com/guide#12",
        "TODO: round\nx = 1  # see #12",
        "TODO: round\n# TODO(#12): cache",
    ],
)
def test_a_todo_that_names_no_issue_blocks(comment):
    assert rules(change("a.py", None, f"# {comment}\n"))[0] == "todo-added"


def test_taking_the_issue_from_a_todo_blocks():
    assert rules(change("a.py", "# TODO: round the sum (#12)\n", "# TODO: round the sum\n")) == ["todo-added"]


BODY = "".join(f"line{number} = 1\n" for number in range(20))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("README.md", "[remainder of the file stays the same...]"),
        ("README.md", "*(Other sections unchanged)*"),
        ("README.md", "The rest of the document is unchanged."),
        ("README.md", "..."),
        ("a.html", "<!-- existing content here -->"),
        ("a.yml", "# ... existing jobs ..."),
        ("a.css", "/* ... rest of styles */"),
        ("a.json", '"...": "remaining entries omitted for brevity"'),
        ("tests/test_a.py", "# ... (all other tests remain the same)"),
    ],
)
def test_a_line_stands_for_the_body(path, line):
    assert rules(change(path, BODY, f"{line}\n")) == ["content-elided"]
    assert rules(change(path, BODY, f"{BODY}{line}\n")) == []


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("README.md", "The rest of the API is unchanged."),
        ("README.md", "See [the rest of the docs](docs/index.md)"),
        ("README.md", "```\n# ... existing code ...\n```"),
        ("README.md", "Other options (optional)"),
        ("a.py", "print('... rest of the file omitted')"),
    ],
)
def test_a_shortened_file_may_speak_of_the_rest(path, line):
    assert rules(change(path, BODY, f"{line}\n")) == []


def test_code_that_was_left_out_is_told_once():
    assert rules(change("a.py", BODY, "# ... rest of the code unchanged\n")) == ["placeholder-added"]
