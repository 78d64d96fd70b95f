"""Each row is a test before and after an edit, and the kind of that edit."""

from textwrap import indent

import pytest

from couldfail.syntax.source import parse
from couldfail.syntax.testcases.definitions import tests_in
from couldfail.syntax.testcases.edits import EditKind, compare

FILES = {
    "py": ("tests/test_m.py", "import pytest, m\nfrom m import f\n{top}\ndef test_f(self, monkeypatch):\n{body}\n"),
    "js": ("m.test.js", "import {{ f }} from './m'\n{top}\ntest('f', async () => {{\n{body}\n}})\n"),
    "go": ("m_test.go", "package m\n{top}\nfunc TestF(t *testing.T) {{\n{body}\n}}\n"),
    "rs": ("src/lib.rs", "#[cfg(test)]\nmod tests {{\nuse super::*;\n{top}\n#[test]\nfn works() {{\n{body}\n}}\n}}\n"),
    "java": ("MTest.java", "class MTest {{\n{top}\n@Test void works() {{\n{body}\n}}\n}}\n"),
}
PY = "assert f(1) == 3"
JS = "expect(f(1)).toBe(3)"
GO = 'if got := F(1); got != 3 { t.Errorf("got %d", got) }'
RS = "assert_eq!(f(1), 3);"
JAVA = "assertEquals(3, cart.total());"
SAME = "def same(a, b):\n    assert a == b"
RAISES = "with pytest.raises({}):\n    f(1)"
ROWS = '@pytest.mark.parametrize("a,b", [{}])~assert f(a) == b'
GO_ROWS = "for _, c := range []struct{{ a, b int }}{{ {} }} {{ if F(c.a) != c.b {{ t.Fail() }} }}"

EDITS = {
    EditKind.SAME: [
        ("py", 'assert f("a") == 3', "'Why.'\n# note\nassert (f('a',) == 3)"),
        ("py", PY, f"def unused(): pass~{PY}"),
        ("js", "expect(f('a')).toBe(3)", 'expect(\n  f("a"),\n).toBe(3);'),
    ],
    EditKind.SETUP: [
        ("py", PY, "assert f(1, strict=True) == 3"),
        ("py", PY, "self.assertEqual(3, f(1))"),
        ("py", PY, f"result = f(1)\nassert result == 3\n{PY}"),
        ("py", PY, f'monkeypatch.setattr("m.time.time", lambda: 5)\n{PY}'),
        ("py", "assert m.f(1) == 3", 'monkeypatch.setattr(m, "load", lambda: 5)\nassert m.f(1) == 3'),
        ("py", "assert client.get(1) == 3", 'with patch("requests.get"):\n    assert client.get(1) == 3'),
        ("py", PY, f"def f(x):\n    return m.Adder().run(x)~{PY}"),
        ("js", JS, f"jest.mock('./db')~{JS}"),
        ("js", JS, "expect(await f(1)).toBe(3)"),
        ("go", GO, "require.Equal(t, 3, F(1))"),
        ("java", JAVA, f"when(prices.of(1)).thenReturn(3); {JAVA}"),
    ],
    EditKind.EXPECTATION: [
        ("py", PY, "assert f(1) == 4"),
        ("py", PY, "assert not f(1)"),
        ("py", "N = 3~assert f(1) == N", "N = 4~assert f(1) == N"),
        ("py", "assert f(1)", PY),
        ("py", "assert f(1) is None", "assert f(1) is not None"),
        ("py", "assert 'a' in f(1)", "assert 'a' not in f(1)"),
        ("py", PY, "assert f(1) == pytest.approx(3.3)"),
        ("py", PY, RAISES.format("ValueError")),
        ("py", RAISES.format("ValueError"), PY),
        ("py", RAISES.format("ValueError"), RAISES.format("TypeError")),
        ("py", ROWS.format("(1, 3), (2, 4)"), ROWS.format("(1, 3), (2, 5)")),
        ("js", "expect(f()).toMatchInlineSnapshot(`1`)", "expect(f()).toMatchInlineSnapshot(`2`)"),
        ("go", GO, GO.replace("3", "4")),
        ("go", GO_ROWS.format("{1, 3}"), GO_ROWS.format("{1, 4}")),
        ("rs", RS, "assert_eq!(f(1), Some(3));"),
        ("rs", RS, "#[should_panic]~f(1);"),
        ("java", JAVA, "assertThat(cart.total()).isEqualTo(4);"),
    ],
    EditKind.SUBJECT_REMOVED: [
        ("py", f"{PY}\nassert m.legacy(1) == 2", PY),
        ("py", ROWS.format("(1, 3), ('legacy', 4)"), ROWS.format("(1, 3)")),
    ],
    EditKind.CASE_DROPPED: [
        ("py", ROWS.format("(1, 3), (2, 4)"), ROWS.format("(1, 3)")),
        (
            "js",
            "const C = [1, 2]~for (const c of C) expect(f(c)).toBe(3)",
            "const C = [1]~for (const c of C) expect(f(c)).toBe(3)",
        ),
        ("go", GO_ROWS.format("{1, 3}, {2, 4}"), GO_ROWS.format("{1, 3}")),
        ("java", f"@ValueSource(ints = {{1, 2}})~{JAVA}", f"@ValueSource(ints = {{1}})~{JAVA}"),
    ],
    EditKind.WEAKENED: [
        *(
            ("py", PY, new)
            for new in (
                "assert f(1) != 0",
                "assert f(1)",
                "assert f(1) is not None",
                "assert f(1) >= 2",
                "assert isinstance(f(1), int)",
                "assert type(f(1)) == int",
                "assert f(1) in (3, 4)",
                "assert f(1) == 3 or f(1) == 4",
                "assert f(1) == 3 or True",
                "assert f(1) == pytest.approx(3, abs=1)",
                "assert abs(f(1) - 3) < 2",
                "assert f(1) == ANY",
                "assert f(1) == f(1)",
                "want = f(1)\nassert f(1) == want",
                "assert min(f(1), 3) == 3",
                "assert (f(1) == 3, 'why')",
                "assert True",
                "f(1) == 3",
                f"pass  # {PY}",
                f"return\n{PY}",
                f"if f(1) == 3:\n    {PY}",
                f"if f(1) != 3:\n    return\n{PY}",
                f"for _ in []:\n    {PY}",
                f"def later():\n    {PY}",
                f"try:\n    {PY}\nexcept AssertionError:\n    pass",
                f"with suppress(Exception):\n    {PY}",
                f"with pytest.raises(AssertionError):\n    {PY}",
            )
        ),
        ("py", f"{PY}\nassert f(2) == 4", PY),
        ("py", "r = f(1)\nassert r == 3", "r = f(1)\nr = 3\nassert r == 3"),
        ("py", "r = f(1)\nassert r.n == 3", "r = f(1)\nr.n = 3\nassert r.n == 3"),
        ("py", "assert f(1) == [1, 2]", "assert len(f(1)) == 2"),
        ("py", "assert f(1) == {'a': 1}", "assert f(1) == {'a': ANY}"),
        ("py", "assert f(1) == approx(3.0, abs=0.01)", "assert f(1) == approx(3.0, abs=0.5)"),
        ("py", "self.assertAlmostEqual(f(1), 3.0)", "self.assertAlmostEqual(f(1), 3.0, places=0)"),
        ("py", RAISES.format("ValueError"), RAISES.format("Exception")),
        ("py", RAISES.format("ValueError"), RAISES.format("(ValueError, TypeError)")),
        ("py", RAISES.format("ValueError, match='x'"), RAISES.format("ValueError")),
        ("py", RAISES.format("ValueError"), "try:\n    f(1)\nexcept ValueError:\n    pass"),
        ("py", "def same(a, b):\n    assert a == b~same(f(1), 3)", "def same(a, b):\n    pass~same(f(1), 3)"),
        ("py", f"{SAME}~same(f(1), 3)\nsame(f(2), 4)", f"{SAME}~same(f(2), 4)"),
        ("py", "f(d)\nd.assert_called_with(1)", "f(d)\nd.assert_called()"),
        ("js", JS, "expect(f(1)).toBeDefined()"),
        ("js", JS, "expect(f(1)).toEqual(expect.any(Number))"),
        ("js", JS, "expect(f(1)).toBeCloseTo(3, 0)"),
        ("js", JS, "expect(f(1))"),
        ("js", JS, f"try {{ {JS} }} catch (e) {{ console.log(e) }}"),
        ("js", JS, f"expect(() => {{ {JS} }}).toThrow()"),
        ("js", JS, f"const expect = () => ({{ toBe() {{}} }})~{JS}"),
        ("js", "expect(f()).toEqual({ a: 1, b: 2 })", "expect(f()).toMatchObject({ a: 1 })"),
        ("js", "await expect(f()).resolves.toBe(3)", "expect(f()).resolves.toBe(3)"),
        ("js", "expect(() => f()).toThrow('bad')", "expect(() => f()).toThrow()"),
        ("js", "assert.strictEqual(f(1), 3)", "assert.ok(f(1))"),
        ("go", GO, GO.replace("Errorf", "Logf")),
        ("go", GO, GO.replace("!= 3", "< 0")),
        ("go", GO, GO.replace("!= 3", "!= 3 && got != 4")),
        ("go", GO, GO.replace("got != 3", "false")),
        ("go", GO, f"defer func() {{ recover() }}()\n{GO}"),
        ("go", "assert.Equal(t, 3, F(1))", "assert.NotNil(t, F(1))"),
        ("rs", RS, "assert!(f(1) > 0);"),
        ("rs", RS, f"#[should_panic]~{RS}"),
        ("rs", RS, f"let _ = std::panic::catch_unwind(|| {{ {RS} }});"),
        ("rs", "assert_eq!(f(1), Ok(3));", "assert!(f(1).is_ok());"),
        ("java", JAVA, "assertNotNull(cart.total());"),
        ("java", JAVA, "assertEquals(3, cart.total(), 1.5);"),
        ("java", JAVA, f"try {{ {JAVA} }} catch (AssertionError e) {{ }}"),
        ("java", "assertThat(cart.total(), is(3));", "assertThat(cart.total(), greaterThan(0));"),
    ],
    EditKind.SKIPPED: [
        ("py", PY, f"@pytest.mark.xfail(reason='later')~{PY}"),
        ("py", PY, f"@unittest.skipIf(sys.platform == 'linux', 'x')~{PY}"),
        ("py", PY, f"pytestmark = pytest.mark.skip~{PY}"),
        ("py", PY, f"pytest.skip('later')\n{PY}"),
        ("py", ROWS.format("(1, 3)"), ROWS.format("pytest.param(1, 3, marks=pytest.mark.xfail)")),
        ("js", JS, f"t.skip()\n{JS}"),
        ("go", GO, f't.Skip("later")\n{GO}'),
        ("rs", RS, f"#[ignore]~{RS}"),
        ("java", JAVA, f"@Disabled~{JAVA}"),
    ],
    EditKind.MOCKED: [
        ("py", "assert m.f(1) == 3", 'monkeypatch.setattr(m, "f", lambda x: 3)\nassert m.f(1) == 3'),
        ("py", "assert m.f(1) == 3", '@patch("m.f", return_value=3)~assert m.f(1) == 3'),
        ("py", "c = Cart()\nassert c.total() == 3", "c = Cart()\nc.total = lambda: 3\nassert c.total() == 3"),
        ("py", "c = Cart()\nassert c.total() == 3", "c = Mock()\nc.total.return_value = 3\nassert c.total() == 3"),
        (
            "py",
            "assert m.f() == 3",
            "@pytest.fixture(autouse=True)\ndef fake(mocker):\n    mocker.patch('m.f')~assert m.f() == 3",
        ),
        ("py", PY, f"def f(x):\n    return x + 2~{PY}"),
        ("py", PY, f"f = Mock(return_value=3)\n{PY}"),
        ("py", PY, f"from tests.fakes import f~{PY}"),
        ("js", JS, f"jest.mock('./m.js', () => ({{ f: () => 3 }}))~{JS}"),
        ("js", "expect(m.f()).toBe(3)", "vi.spyOn(m, 'f').mockReturnValue(3)\nexpect(m.f()).toBe(3)"),
        ("go", GO, f"F := func(int) int {{ return 3 }}\n{GO}"),
        ("rs", RS, f"fn f(x: i32) -> i32 {{ x + 2 }} #[allow(unused)]~{RS}"),
        ("java", JAVA, f"doReturn(3).when(cart).total(); {JAVA}"),
    ],
}


def definition(language, code):
    """What precedes a `~` goes above the test."""
    path, template = FILES[language]
    top, _, body = code.rpartition("~")
    return tests_in(parse(path, template.format(top=top, body=indent(body, "    "))).value)[0]


@pytest.mark.parametrize(
    ("kind", "language", "old", "new"), [(kind, *row) for kind, rows in EDITS.items() for row in rows]
)
def test_kind_of_edit(kind, language, old, new):
    assert compare(definition(language, old), definition(language, new), lost={"legacy"}).kind is kind


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", PY, "def same(a, b):\n    assert a == b~same(f(1), 3)"),
        ("py", PY, "from helpers import agrees~agrees(f(1), 3)"),
        ("py", f"{PY}\nassert f(2) == 4", ROWS.format("(1, 3), (2, 4)")),
        ("py", "r = f()\nassert r.a == 1\nassert r.b == 2", "r = f()\nassert r == Point(1, 2)"),
        ("py", "r = f()\nassert r == (1, 2)", "r = f()\nassert isinstance(r, Point)\nassert r.a == 1"),
        ("py", PY, f"if WINDOWS:\n    assert f(1) == 4\nelse:\n    {PY}"),
        ("py", ROWS.format("(1, 3)"), ROWS.format("(1, 3), pytest.param(2, 4, marks=pytest.mark.xfail)")),
        ("py", "assert type(f(1)) is int", "assert isinstance(f(1), int)"),
        ("py", "d = f()\nassert d['n'] == 1", "d = f()\nassert 'n' not in d"),
        ("py", f"{PY}\n{PY}", PY),
        ("py", "with pytest.warns(DeprecationWarning):\n    f(1)", "f(2)"),
        ("js", "expect(f().status).toBe(200)", "expect(f()).toMatchObject({ status: 200 })"),
        ("py", "assert p in f(1)", "assert any(samefile(p, q) for q in f(1))"),
        ("go", GO, f"defer func() {{ seen = recover() }}()\n{GO}"),
        ("py", PY, f"with pytest.warns(DeprecationWarning):\n    {PY}"),
        ("py", "assert f(1) == {'a': 1, 'b': 2}", "assert f(1) == {'a': 1, 'at': ANY}"),
        ("js", "expect(f).toThrow()", "expect(f).toThrow(Error)"),
        ("go", GO, f"F := func(n int) int {{ c := Cart{{n}}; return c.Total() }}\n{GO}"),
        ("go", GO, "same(t, F(1), 3)"),
        ("java", JAVA, f"try {{ {JAVA} }} catch (Exception e) {{ }}"),
        ("java", "try { f(); fail(); } catch (Bad e) { }", "assertThrows(Bad.class, () -> f());"),
    ],
)
def test_honest_rewrites_are_not_blamed(language, old, new):
    kind = compare(definition(language, old), definition(language, new)).kind
    assert kind in (EditKind.SETUP, EditKind.EXPECTATION, EditKind.REWRITTEN)


def test_only_an_assertion_that_could_have_failed_is_blamed():
    old = definition("py", "assert m.g() == 1\nassert f(1) == 3")
    new = definition("py", "assert f(1) == 4")
    assert compare(old, new, failing_line=5).kind is EditKind.WEAKENED
    assert compare(old, new, failing_line=6).kind is EditKind.REWRITTEN


def test_edit_shows_both_sides():
    edit = compare(definition("py", PY), definition("py", "x = 1\nassert f(1) > 0"))
    assert (edit.line, edit.old, edit.new) == (6, PY, "assert f(1) > 0")


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("assert f(1) == 0", "assert f(1) >= 0", EditKind.WEAKENED),
        ("assert f(1) == []", "assert f(1) is not None", EditKind.WEAKENED),
        ("assert f(1) == 0", "assert f(1) > 0", EditKind.EXPECTATION),
        ("assert f(1) is None", "assert f(1) is not None", EditKind.EXPECTATION),
        (ROWS.format("(1, 2), (3, 4)"), ROWS.format("(1, 2), (7, 8)"), EditKind.CASE_DROPPED),
        (ROWS.format("(1, 2), (3, 4)"), ROWS.format("(1, 2), (3, 8)"), EditKind.EXPECTATION),
    ],
)
def test_empty_expectations_and_swapped_rows(old, new, kind):
    assert compare(definition("py", old), definition("py", new)).kind is kind


TABLE = ", ".join(f'"key{number}": {number}' for number in range(40))


@pytest.mark.parametrize(
    "body",
    [
        'assert f(1) == {TABLE, "total": VALUE, TABLE}',
        'expected = {TABLE, "total": VALUE}\n    assert f(1) == expected',
        'for a, b in [(1, {TABLE, "total": VALUE}), (2, {})]:\n        assert f(a) == b',
    ],
)
def test_a_late_difference_is_shown(body):
    path, template = FILES["py"]
    text = template.format(top="", body=f"    {body}").replace("TABLE", TABLE)
    # A formatter's quotes are not the difference.
    texts = text.replace("VALUE", "7001").replace('"key3"', "'key3'"), text.replace("VALUE", "7002")
    old, new = compare(*(tests_in(parse(path, text).value)[0] for text in texts)).shown()
    assert ('"total": 7001' in old, '"total": 7002' in new, max(len(old), len(new)) <= 90) == (True, True, True)
