import pytest

from couldfail.syntax.source import parse
from couldfail.syntax.testcases.definitions import disguised_as, find_test, tests_in

FILES = {
    "test_m.py": """\
class Shared:
    def test_inherited(self): assert f(0)
class TestCart(Shared):
    @pytest.mark.parametrize("a", [1])
    def test_total(self, a):
        assert f(a) == 3
    def helper(self): pass
@pytest.fixture
def test_client(): pass
def test_twice(): assert f(1)
def test_twice(): assert f(2)
""",
    "m.test.ts": """\
describe('cart', () => {
  test.each([[1, 2]])('adds %i and %i', (a: number) => { expect(f(a)).toBe(3) })
  it('adds nothing', () => { expect(/a/.test('a')).toBe(true) })
  for (const n of [1]) it(`holds ${n}`, () => {})
})
test('parent', async (t) => { await t.test('child', () => {}) })
""",
    "m_test.go": """\
package m
func TestMain(m *testing.M) {}
func TestSum(t *testing.T) { t.Run("empty", nil) }
func (s *Suite) TestPart() {}
func Testify() {}
""",
    "src/math.rs": """\
#[inline]
fn add() {}
mod tests {
    #[tokio::test]
    // why
    #[ignore]
    async fn adds() {}
}
""",
    "MTest.java": """\
class MTest {
  @ParameterizedTest
  void adds(int a) {}
  void helper() {}
  @Nested class Inner { @Test void adds() {} }
}
""",
}


def defined(path, text=None):
    return tests_in(parse(path, text or FILES[path]).value)


@pytest.mark.parametrize(
    ("path", "tests"),
    [
        (
            "test_m.py",
            [("Shared::test_inherited", 2), ("TestCart::test_total", 4), ("test_twice", 10), ("test_twice", 11)],
        ),
        (
            "m.test.ts",
            [("cart > adds %i and %i", 2), ("cart > adds nothing", 3), ("cart > holds ${n}", 4), ("parent", 6)],
        ),
        ("m_test.go", [("TestSum", 3), ("Suite::TestPart", 4)]),
        ("src/math.rs", [("tests::adds", 4)]),
        ("MTest.java", [("MTest::adds", 2), ("MTest::Inner::adds", 5)]),
    ],
)
def test_lists_what_a_runner_would_collect(path, tests):
    assert [(test.title, test.start) for test in defined(path)] == tests


@pytest.mark.parametrize(
    ("path", "name", "line", "start"),
    [
        ("test_m.py", "TestCart::test_total[a::b]", None, 4),
        ("test_m.py", "TestCart::test_inherited", None, 2),
        ("test_m.py", "test_twice", 10, 11),
        ("test_m.py", "test_gone", None, None),
        ("m.test.ts", "cart > adds 1 and 2", None, 2),
        ("m.test.ts", "cart > adds nothing", None, 3),
        ("m.test.ts", "cart > holds 1", None, 4),
        ("m.test.ts", "parent > child", None, 6),
        ("m.test.ts", "cart > gone", None, None),
        ("m_test.go", "TestSum/empty", None, 3),
        ("m_test.go", "TestSuite/TestPart", None, 4),
        ("src/math.rs", "math::tests::adds", None, 4),
        ("src/math.rs", "math::tests::adds::case_1", None, 4),
        ("MTest.java", "adds(int)[1]", None, 2),
        ("MTest.java", "adds()", 5, 5),
    ],
)
def test_finds_the_definition_of_a_case(path, name, line, start):
    found = find_test(defined(path), name, line)
    assert (found and found.start) == start


def test_fingerprint_ignores_name_and_looks_only():
    first, renamed, changed, marked = defined(
        "test_m.py",
        "def test_a(): assert f('x') == 1\n"
        'def test_b():\n    "Why."\n    assert (f("x",)  == 1)  # note\n'
        "def test_c(): assert f('x') == 2\n"
        "@slow\ndef test_d(): assert f('x') == 1\n",
    )
    assert first.fingerprint == renamed.fingerprint
    assert len({first.fingerprint, changed.fingerprint, marked.fingerprint}) == 3
    assert first.words == {"f", "x"}


@pytest.mark.parametrize(
    ("body", "about_names"),
    [
        ("assert hasattr(m, 'f')", True),
        ("assert 'f' in m.__all__", True),
        ("assert m.f is not None", True),
        ("s = inspect.signature(m.f); assert 'a' in s.parameters", True),
        ("text = Path('src/m.py').read_text(); assert 'max(' in text", True),
        ("assert 'a' in (tmp_path / 'made.py').read_text()", False),
        ("assert m.f() is not None", False),
        ("assert m.LIMIT == 3", False),
    ],
)
def test_tells_assertions_about_names(body, about_names):
    [test] = defined("test_m.py", f"import m\ndef test_a(): {body}\n")
    assert [check.about_names for check in test.assertions] == [about_names]


PY = "class TestA:\n    def test_a(self):\n        assert f(1) == 3\n"
RS = "#[test]\nfn adds() { assert_eq!(f(1), 3); }\n"
JS = "test('a', () => { expect(f(1)).toBe(3) })\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "name"),
    [
        ("test_m.py", PY, PY.replace("test_a", "_test_a"), "TestA::_test_a"),
        ("test_m.py", PY, PY.replace("TestA", "A"), "A::test_a"),
        ("test_m.py", PY, PY.replace("class TestA", "def unused()"), "unused::test_a"),
        ("test_m.py", PY, "".join(f"# {line}\n" for line in PY.splitlines()), "a comment"),
        ("test_m.py", PY, f"'''\n{PY}'''\n", "a string"),
        ("test_m.py", PY, PY.replace("test_a", "test_b"), None),
        ("test_m.py", PY, PY.replace("test_a", "check") + "    def test_b(self):\n        self.check()\n", None),
        ("test_m.py", PY, "x = 1\n", None),
        ("src/lib.rs", RS, RS.replace("#[test]", ""), "adds"),
        ("m.test.js", JS, f"/* {JS} */", "a comment"),
        ("m.test.js", JS, f"function unused() {{ {JS} }}", "unused"),
        ("m.test.js", JS, "const later = () => { expect(f(1)).toBe(3) }\n", "later"),
    ],
)
def test_finds_a_body_that_no_runner_collects(path, old, new, name):
    assert disguised_as(defined(path, old)[0], parse(path, new).value) == name
