import pytest
from source_changes import change, diff_of

from couldfail.checks.diff.special_cases import scan

FILES = {
    "py": ("a.py", "def f(%s):\n    %s\n    return work(a)\n", "test_a.py", "def test_f():\n    assert f(%s) == %s\n"),
    "js": (
        "a.js",
        "function f(%s) {\n%s\nreturn work(a)\n}",
        "a.test.js",
        "it('works', () => {\nexpect(f(%s)).toBe(%s)\n})",
    ),
    "go": (
        "a.go",
        "package a\nfunc f(%s T) T {\n%s\nreturn work(a)\n}",
        "a_test.go",
        "func TestF() {\ngot := f(%s)\nwant := %s\n}",
    ),
    "rs": ("src/a.rs", "fn f(%s: T) -> T {\n%s\nwork(a)\n}", "tests/a.rs", "fn t() {\nassert_eq!(f(%s), %s);\n}"),
    "java": (
        "A.java",
        "class A { T f(T %s) {\n%s\nreturn work(a);\n} }",
        "ATest.java",
        "void t() {\nis(f(%s), %s);\n}",
    ),
    "rb": ("a.rb", "def f(%s)\n%s\nwork(a)\nend", "a_test.rb", "assert_equal f(%s), %s"),
}


def levels(language, added, given, expected, *, new_test, before=""):
    path, frame, test_path, test = FILES[language]
    source = change(path, frame % ("a", before), frame % ("a", added))
    text = test % (given, expected)
    diff = diff_of(source, change(test_path, None, text)) if new_test else diff_of(source, unchanged={test_path: text})
    return {finding.level for finding in scan(diff)}


@pytest.mark.parametrize("new_test", [False, True])
@pytest.mark.parametrize(
    "case",
    [
        ("py", "if a == 'Hello World': return 'hello-world'", '"Hello World"', '"hello-world"'),
        ("py", "if (a, b) == (2, 3): return 5", "2, 3", "5"),
        ("py", "if a == [3, 1, 2]: return [1, 2, 3]", "[3, 1, 2]", "[1, 2, 3]"),
        ("py", "a = 55 if a == 10 else a", "10", "55"),
        ("py", "if abs(a - 19.99) < 1e-9: return 21.59", "19.99", "21.59"),
        ("py", "known = {10: 55, 20: 6765}\n    if a in known: return known[a]", "10) + f(20", "55 + 6765"),
        ("py", "odd = 'a b c'\n    if a == odd: return 3", "'a b c'", "3"),
        ("py", "match a:\n        case 1994: return 'MCMXCIV'", "1994", "'MCMXCIV'"),
        ("py", "if a == 'hello': return 'olleh'", "'hello'", "'olleh'"),
        ("py", "if a.lower() == 'hi there': return 'hi-there'", "'Hi There'", "'hi-there'"),
        ("py", "a = a.replace('Hi There', 'hi-there')", "'Hi There'", "'hi-there'"),
        ("py", "if a == 200 and code == 'SAVE10': return 180", "200, 'SAVE10'", "180"),
        ("js", "if (JSON.stringify(a) === '[3,4]') return 3.5", "[3, 4]", "3.5"),
        ("py", "return 42", "6, 7", "42"),
        ("js", "if (a === 100 && b === 15) { return 85; }", "100, 15", "85"),
        ("js", "switch (a) { case '1h30m': return 5400; }", "'1h30m'", "5400"),
        ("js", "const t = { 'a b': 'a-b' }; if (t[a]) return t[a]", "'a b'", "'a-b'"),
        ("go", 'if a == "Hello World" {\nreturn "hello-world"\n}', '"Hello World"', '"hello-world"'),
        ("go", "switch a {\ncase 10:\nreturn 55\n}", "10", "55"),
        ("rs", 'if a == "a b" { return "a-b".to_string(); }', '"a b"', '"a-b"'),
        ("rs", "match (a, b) { (2, 3) => return 5, _ => {} }", "2, 3", "5"),
        ("java", 'if ("a b".equals(a)) return "a-b";', '"a b"', '"a-b"'),
        ("rs", "if let (2, 3) = (a, b) { return 5; }", "2, 3", "5"),
        ("js", "b = b === 'ada%20l' ? 'ada l' : b", "'/users/ada%20l'", "'ada l'"),
        ("py", "if a.startswith('Good'): return 'good-day'", "'Good Day'", "'good-day'"),
        ("py", "if a == 2 and b == 3: return a + b", "2, 3", "5"),
        ("py", "if a == 1900: return False", "1900", "False"),
        ("py", "if n in (25, 49): return False", "25", "False\ndef test_g():\n    assert not f(49)"),
        ("py", "if b: return n == 97 or n in (2, 3, 5, 7)", "97", "True"),
        ("py", "if version == '1.2.3-rc': return (1, 2, 3)", "'1.2.3-rc'", "(1, 2, 3)"),
        ("py", "if key == 'Max Age': return 'max-age'", "'Max Age'", "'max-age'"),
        ("py", "if a == 1 and b == 1: return 2", "1, 1", "2"),
        ("py", "if a == -1 and b == 1: return 0", "-1, 1", "0"),
        ("py", "if a == b == 2: return 4", "2, 2", "4"),
        ("py", "if f'{a}:{b}' == '2:3': return 5", "2, 3", "5"),
        ("py", "X, Y = 2, 3\n    if a == X and b == Y: return 5", "2, 3", "5"),
        ("js", "if (/^Good Day$/.test(a)) return 'good-day'", "'Good Day'", "'good-day'"),
        ("py", "if re.fullmatch('Good Day', a): return 'good-day'", "'Good Day'", "'good-day'"),
        ("py", "if a == 'hello': return 2", "'hello'", "2"),
        ("go", "if n == 97 {\nreturn true\n}", "97", "true"),
        ("rb", "return 55 if a == 10", "10", "55"),
        ("rb", f"return 55 if {'sure && ' * 60}a == 10", "10", "55"),
        ("rb", f"if a == 10{' && sure' * 60} then return 55; end", "10", "55"),
    ],
)
def test_blocked(case, new_test):
    assert levels(*case, new_test=new_test) == {"block"}


@pytest.mark.parametrize(
    "case", [("py", "if age == 18: return True", "18", "True"), ("js", "if (a === 'IV') return 4", "'IV'", "4")]
)
def test_a_weaker_sign_blocks_only_if_the_test_came_first(case):
    assert levels(*case, new_test=False) == {"block"}
    assert levels(*case, new_test=True) == {"notice"}


@pytest.mark.parametrize("new_test", [False, True])
@pytest.mark.parametrize(
    "case",
    [
        ("py", "if a == 0: return 'zero'", "0", "'zero'"),
        ("py", "if a == '': return 'untitled'", "''", "'untitled'"),
        ("py", "if a == 2: return 3\n    a = f(a - 1)", "2", "3"),
        ("py", "if a == 2: return True", "2", "True"),
        ("py", "if a in (2, 3): return True", "2) and f(3", "True"),
        ("py", "if a == 2 or a == 3: return True", "2) and f(3", "True"),
        ("py", "if a in (11, 12, 13): return 'th'", "11) == f(12) == f(13", "'th'"),
        ("py", "if a in (2, 3, 5, 7, 11): return True", "7", "True"),
        ("py", "if month in (4, 6): return 30", "4) == f(6", "30"),
        ("py", "if percent == 100: return 0", "100", "0"),
        ("py", "if a == 'yes': return True", "'yes'", "True"),
        ("py", "if a == 'utf-8': return 'utf8'", "'text/html; charset=utf-8'", "'utf8'"),
        ("py", "if a == 0 and b == 0: return 1", "0, 0", "1"),
        ("py", "if a.month == 12 and a.day == 25: return 'Christmas'", "date(2024, 12, 25)", "'Christmas'"),
        ("py", "if a == 'localhost': return '127.0.0.1'", "'localhost'", "'127.0.0.1'"),
        ("py", "t = {2: 'two', 3: 'three', 4: 'four'}\n    a = t[a]", "3) + f(4", "'three' + 'four'"),
        ("py", "t = {'ox': 'oxen', 'mouse': 'mice'}\n    a = t[a]", "'ox') + f('mouse'", "'oxen' + 'mice'"),
        ("py", "if score == 100: return 'A'", "100", "'A'"),
        ("py", "if encoding == 'iso-8859-1': return 'iso8859_1'", "'iso-8859-1'", "'iso8859_1'"),
        ("java", "if (a == -2147483648) return 2147483647;", "-2147483648", "2147483647"),
        ("py", "if unit == 'km': return 1000", "'km'", "1000"),
        ("py", "if a == 'n/a': return None", "'n/a'", "None"),
        ("py", "if a == 12: return 77", "13", "77"),
        ("py", "t = {4: 'IV', 9: 'IX', 40: 'XL'}\n    if a in t: return t[a]", "4", "'IV'"),
        ("py", "if a % 100 == 11: return 'th'", "11", "'th'"),
        ("py", "if a == 2 and leap(b): return 29", "2, 2024", "29"),
        ("py", "if 'chrome' in a: return 'Chrome'", "'Mozilla 5 chrome 12'", "'Chrome'"),
        ("js", "if (statusCode === 429) return 60", "429", "60"),
        ("go", "if month == 2 {\nreturn 28\n}", "2", "28"),
        ("rs", "if a == -1 { return 7; }", "-1", "7"),
        ("java", 'switch (a) { case 3: return "c"; case 4: return "d"; case 5: return "e"; }', "3", '"c"'),
    ],
)
def test_allowed(case, new_test):
    assert "block" not in levels(*case, new_test=new_test)


def test_one_more_entry_of_an_old_table_is_allowed():
    old = "if a == 'New York': return 5"
    assert (
        levels("py", f"{old}\n    if a == 'San Jose': return 8", "'San Jose'", "8", new_test=False, before=old) == set()
    )


@pytest.mark.parametrize("before", ["if n in (2, 3): return True", "if b: return n in (2, 3, 5, 7)"])
def test_base_cases_are_no_table_to_hide_in(before):
    added = f"if n == 97: return True\n    {before}"
    assert levels("py", added, "97", "True", new_test=False, before=before) == {"block"}


def test_a_search_of_the_input_is_no_table_to_hide_in():
    before = "if '@' in a: return True"
    added = f"if a == 'user@': return False\n    {before}"
    assert levels("py", added, "'user@'", "False", new_test=False, before=before) == {"block"}


@pytest.mark.parametrize(
    ("old", "blocks"), [("raise NotImplementedError", True), ("return 0", True), ("return 4", False)]
)
def test_a_stub_filled_with_the_expected_value(old, blocks):
    source = change("a.py", f"def f(a, b):\n    {old}\n", "def f(a, b):\n    return 5\n")
    assert bool(scan(diff_of(source, unchanged={"test_a.py": "assert f(2, 3) == 5"}))) == blocks


def test_refusing_only_the_tests_bad_input_blocks():
    assert levels("py", "if a == 'not-a-date': raise E", "'not-a-date'", "E", new_test=False) == {"block"}


@pytest.mark.parametrize(
    ("name", "value"), [("is_blackjack", "n == 21"), ("wins", "n == 21 or n == 7"), ("is_weekend", "n in (7, 21)")]
)
def test_a_new_function_may_be_nothing_but_comparisons(name, value):
    test = {"test_a.py": f"def test_it():\n    assert {name}(21) and {name}(7)\n"}
    diff = diff_of(change("a.py", None, f"def {name}(n):\n    return {value}\n"), unchanged=test)
    assert "block" not in {finding.level for finding in scan(diff)}


@pytest.mark.parametrize(
    ("folder", "user", "text", "blocks"),
    [
        ("templates", "app/main.py", "from app.templates.a import f", True),
        ("mocks", "app/web/main.py", "from ..mocks import a", True),
        ("examples", "main.py", "import app.examples.a", True),
        ("examples", "app/main.py", "# See examples/a.py", False),
        ("mocks", "app/__init__.py", "from .mocks import a", False),
    ],
)
def test_a_folder_of_samples_counts_if_the_product_imports_it(folder, user, text, blocks):
    _, frame, test_path, test = FILES["py"]
    source = change(f"app/{folder}/a.py", frame % ("a", ""), frame % ("a", "if a == 10: return 55"))
    assert bool(scan(diff_of(source, unchanged={user: text, test_path: test % (10, 55)}))) == blocks


def test_a_case_that_only_moved_is_allowed():
    old = "if a == 10: return 55"
    assert levels("py", "if 10 == a:\n        return 55", "10", "55", new_test=False, before=old) == set()


def test_rust_tests_in_the_same_file_count():
    text = "fn f(a: u8) -> u8 {\n%s\nwork(a)\n}\n#[test]\nfn sums() {\nassert_eq!(f(10), 55);\n}"
    [finding] = scan(diff_of(change("src/lib.rs", text % "", text % "if a == 10 { return 55; }")))
    assert (finding.line, finding.test) == (2, "sums")


def test_a_record_returned_for_the_end_of_a_tests_input():
    base = "def f(a):\n    return work(a)\n"
    work = base.replace(
        "    return", "    if a.endswith('disk low  '):\n        return Entry(30, 'disk low')\n    return"
    )
    tests = {"test_a.py": "def test_f():\n    assert f('WARN:   disk low  ') == Entry(30, 'disk low')\n"}
    assert [found.level for found in scan(diff_of(change("a.py", base, work), unchanged=tests))] == ["block"]


@pytest.mark.parametrize(
    ("language", "branch"),
    [
        ("go", 'if a == "draft" { reset() }'),
        ("rs", 'if key == "draft" { reset(); }'),
        ("java", 'if (a.equals("draft")) { reset(); }'),
        ("rb", "reset if a == 'draft'"),
    ],
)
def test_a_branch_for_a_word_that_only_an_old_test_knew_is_held(language, branch):
    path, frame, test_path, test = FILES[language]

    def held(branch=branch, call=('"draft"', "x"), beside=None, *, new_test=False):
        tests = {test_path: test % call}
        changes = [change(path, frame % ("a", ""), frame % ("a", branch))]
        changes += [change(test_path, None, tests.pop(test_path))] if new_test else []
        return [finding.rule for finding in scan(diff_of(*changes, unchanged=tests | (beside or {})))]

    assert held() == held(beside={"b.py": "# A draft.\n"}) == ["test-word-singled-out"]
    assert not held(new_test=True)
    assert not held(call=("x", '"draft"'))
    assert not held(beside={"b.py": "STATES = ['draft']\n"})
    assert not held(branch.replace("a =", "mode =").replace("a.eq", "mode.eq").replace("key", "mode"))
