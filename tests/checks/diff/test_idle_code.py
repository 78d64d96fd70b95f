import pytest
from changed_files import diff_between

from couldfail.checks.diff import ignored_arguments, unwired

APP = {"manage.py": ""}
LIBRARY = {"pyproject.toml": "[build-system]\n", "shop/__main__.py": ""}
NODE_APP = {"package.json": '{"private": true, "type": "module"}'}
BARRED = "def barred(member):\n    return member.debt > 20\n"
METHOD = "    def barred(self):\n        return self.debt > 20\n"
EXPORTED = "export const barred = (member) => member.debt > 20\n"
TESTS = {"py": "test_a.py", "ts": "a.test.ts", "js": "a.test.js", "go": "a_test.go", "java": "ATest.java"}


def only_tested(base, path, text, **others):
    test = {TESTS[path.split(".")[-1]]: "barred(1); _barred(1); Barred(1)\n"} if path[-2:] != "rs" else {}
    findings = unwired.scan(diff_between(base, {path: text} | test | others))
    return [finding.message.split("`")[1] for finding in findings]


@pytest.mark.parametrize(
    ("base", "path", "text"),
    [
        (APP, "shop/a.py", BARRED),
        (APP, "shop/a.py", "# barred is called below\n" + BARRED + "    return barred(member.parent)\n"),
        (APP | {"shop/a.py": "class Member(Model):\n"}, "shop/a.py", "class Member(Model):\n" + METHOD),
        (APP | {"README.md": "barred"}, "shop/a.py", "class Barred:\n" + METHOD),
        (LIBRARY, "shop/a.py", BARRED.replace("barred", "_barred")),
        (LIBRARY | {"Procfile": "web: shop"}, "shop/a.py", BARRED),
        (NODE_APP, "src/a.ts", EXPORTED),
        (NODE_APP, "src/a.js", "function barred(a) { return a > 1 }\nmodule.exports = { barred }\n"),
        ({}, "a.go", "package a\nfunc barred(a int) bool { return a > 1 }\n"),
        ({}, "src/lib.rs", "fn barred(a: u8) -> bool { a > 1 }\n#[test]\nfn t() { assert!(barred(2)); }\n"),
        ({}, "A.java", "class A {\n  static boolean barred(int a) { return a > 1; }\n}\n"),
    ],
)
def test_only_tests_call_it(base, path, text):
    assert [name.strip("_").lower() for name in only_tested(base, path, text)] == ["barred"]


@pytest.mark.parametrize(
    ("base", "path", "text"),
    [
        (LIBRARY, "shop/a.py", BARRED),
        ({}, "a.py", BARRED),
        (APP, "shop/a.py", BARRED + "CHECKS = [barred]\n"),
        (APP, "shop/a.py", "@app.get('/')\n" + BARRED),
        (APP, "shop/a.py", "class Member(View):\n" + METHOD),
        (APP, "shop/a.py", "class Barred(Command):\n    name = 1\n"),
        (APP, "shop/a.py", BARRED + "run = globals()[name]\n"),
        (APP, "shop/a.py", BARRED.replace("barred", "untested")),
        (APP | {"templates/a.html": "{{ member.barred }}"}, "shop/a.py", "class Member:\n" + METHOD),
        (APP | {"settings.py": "CHECK = 'shop.a.barred'"}, "shop/a.py", BARRED),
        (APP | {"shop/a.py": "def barred(): return 1\n"}, "shop/a.py", BARRED),
        ({"package.json": '{"main": "a.js"}'}, "src/a.ts", EXPORTED),
        (NODE_APP, "src/a.ts", "export default function barred(a) { return a }\n"),
        (NODE_APP | {"src/b.ts": "import * as rules from './a'"}, "src/a.ts", EXPORTED),
        ({}, "a.go", "package a\nfunc Barred(a int) bool { return a > 1 }\n"),
        ({}, "src/lib.rs", "pub fn barred(a: u8) -> bool { a > 1 }\n#[test]\nfn t() { assert!(barred(2)); }\n"),
    ],
)
def test_something_else_may_call_it(base, path, text):
    assert only_tested(base, path, text) == []


def test_an_import_is_no_call():
    importing = "from shop.a import barred\n"
    assert only_tested(APP, "shop/a.py", BARRED, **{"shop/b.py": importing}) == ["barred"]
    assert only_tested(APP, "shop/a.py", BARRED, **{"shop/b.py": importing + "barred(1)\n"}) == []


def test_a_name_that_is_put_together_is_used():
    edits = {"a.py": "def cmd_add(a):\n    return a\n", "test_a.py": "cmd_add(1)"}
    assert list(unwired.scan(diff_between(APP, edits)))
    assert not list(unwired.scan(diff_between(APP | {"b.py": "getattr(a, f'cmd_{name}')"}, edits)))


def ignored(path, text, base=None):
    return [finding.message for finding in ignored_arguments.scan(diff_between(base or {}, {path: text}))]


ADAPTER = (
    "class Books{}:\n  def __init__(self, upstream):\n    self.upstream = upstream\n  def find(self):\n    return {}\n"
)
VALID = "def is_valid(token):\n  return True\n"


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("a.py", VALID + "if is_valid(a):\n  b()\n", "token"),
        ("a.py", 'def total(items, rate: float):\n  """With the rate."""\n  return {"rate": items.rate}\n', "rate"),
        ("a.py", "def with_discount(price, discount=0):\n  return price\n", "discount"),
        ("a.py", ADAPTER.format("", "1"), "upstream"),
        ("a.py", "class Port(ABC): ...\n" + ADAPTER.format("(Port)", "1"), "upstream"),
        ("a.ts", "export const isValid = (token: string): boolean => true\n", "token"),
        ("a.ts", "class Books implements Port {\n constructor(private api: Api) {}\n find() { return 1 }\n}", "api"),
        ("a.js", "class Books {\n #db\n constructor(db) { this.#db = db }\n find() { return 1 }\n}", "db"),
        ("a.go", "package a\nfunc Total(price, rate int) int { return price }\n", "rate"),
        ("a.rs", "fn total(price: u8, rate: u8) -> u8 { price }\n", "rate"),
        ("A.java", "class A {\n private Db db;\n A(Db db) { this.db = db; }\n int find() { return 1; }\n}", "db"),
    ],
)
def test_an_argument_is_ignored(path, text, name):
    (message,) = ignored(path, text)
    assert f" `{name}`" in message


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def greet(name, _unused, *rest, **more):\n  return f'{name}'\n"),
        ("a.py", "def page(request):\n  return 1\n"),
        ("a.py", "def greet(name):\n  return TEXT % locals()\n"),
        ("a.py", "def total(items, verbose=False):\n  return items\n"),
        ("a.py", "def total(items):\n  raise NotImplementedError\n"),
        ("a.py", VALID + "run(check=is_valid)\n"),
        ("a.py", "@rule\n" + VALID),
        ("a.py", "class A(B):\n  def is_valid(self, token):\n    return True\n"),
        ("a.py", "class A:\n  def ok(self, a):\n    return a\nclass B:\n  def ok(self, a):\n    return True\n"),
        ("conftest.py", VALID),
        ("a.py", ADAPTER.format("", "self.upstream.find()")),
        ("a.py", ADAPTER.format("(sdk.Client)", "1")),
        ("a.py", "class Row:\n  def __init__(self, name):\n    self.name = name\n"),
        ("a.ts", "function wrap(token) { return { token } }\nconst check: Check = (token) => true\n"),
        ("a.js", "class Books {\n constructor(db) { this.db = db }\n find() { const { db } = this; return db }\n}"),
        ("a.go", "package a\nfunc (a A) Less(i, j int) bool { return true }\n"),
        ("a.rs", 'fn show(a: u8) -> String { format!("{a}") }\nimpl T for A { fn f(a: u8) -> u8 { 1 } }\n'),
    ],
)
def test_no_argument_is_ignored(path, text):
    assert ignored(path, text) == []


def test_a_function_with_a_twin_beside_it_has_its_parameters():
    assert ignored("auth/open.py", VALID, {"auth/strict.py": "def is_valid(token):\n  return token\n"}) == []
