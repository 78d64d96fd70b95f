"""The rules of vacuous_tests, silenced_tests and mocks, on each side of their lines."""

from textwrap import indent

import pytest
from changed_files import diff_between

from couldfail.checks.diff import mocks, silenced_tests, vacuous_tests

PROGRAM = {
    "m.py": "def total(a):\n    return a + 2\n",
    "m.js": "export function total(a) { return a + 2 }\n",
    "m.go": "package m\nfunc Total(a int) int { return a + 2 }\n",
    "src/lib.rs": "pub fn total(a: i32) -> i32 { a + 2 }\n",
    "src/main/M.java": "class M { static int total(int a) { return a + 2; } }\n",
}
FILES = {
    "py": ("tests/test_m.py", "import pytest, m\n{top}\ndef test_it():\n{body}\n"),
    "js": ("m.test.js", "import * as m from './m'\n{top}\ntest('works', async () => {{\n{body}\n}})\n"),
    "go": ("m_test.go", "package m_test\n{top}\nfunc TestIt(t *testing.T) {{\n{body}\n}}\n"),
    "rs": (
        "src/lib.rs",
        PROGRAM["src/lib.rs"].replace("{", "{{").replace("}", "}}")
        + "#[cfg(test)]\nmod tests {{\n{top}\n#[test]\nfn works() {{\n{body}\n}}\n}}\n",
    ),
    "java": ("src/test/MTest.java", "class MTest {{\n{top}\n@Test void works() {{\n{body}\n}}\n}}\n"),
}
PY = "assert m.total(1) == 3"
JS = "expect(m.total(1)).toBe(3)"
GO = "if Total(1) != 3 { t.Fail() }"
RS = "assert_eq!(total(1), 3);"
JAVA = "assertEquals(3, M.total(1));"
SOUND = {"py": PY, "js": JS, "go": GO, "rs": RS, "java": JAVA}

NEW_TESTS = {
    "test-empty": [
        ("py", "pass"),
        ("py", "'Later.'\n..."),
        ("py", "import m"),
        ("py", "from m import total\nassert total is not None"),
        ("py", "from m import total~assert callable(total)"),
        ("js", "expect(m).toBeDefined()"),
        ("js", "// later"),
        ("go", 't.Log("ok")'),
        ("rs", ""),
        ("java", ""),
    ],
    "test-tautology": [
        ("py", "assert True"),
        ("py", "assert {1} == {0}"),
        ("py", "m.total(1)\nassert 1 + 2 == 3"),
        ("py", "r = m.total(1)\nassert r == r"),
        ("py", "want = m.total(1)\nassert m.total(1) == want"),
        ("py", "items = [1, 2]\nassert len(items) == 2"),
        ("py", "assert m.total(1) == 3 or True"),
        ("py", "assert len(m.total(1)) >= 0"),
        ("py", "r = m.total(1)\nassert r is None or r is not None"),
        ("py", "m.total(1) == 3"),
        ("py", "assert [m.total(1) == 3]"),
        ("py", "assert (m.total(a) == 3 for a in range(3))"),
        ("py", "assert isinstance(m.total(1), object)"),
        ("py", "assert sum([1, 2]) == 3"),
        ("js", "expect(Number(2)).toBe(2)"),
        ("js", "const r = m.total(1)\nexpect(r === 3 || r !== 3).toBe(true)"),
        ("py", "cart = Mock()\ncart.total.return_value = 3\nassert cart.total() == 3"),
        ("py", "send = Mock()\nsend(1)\nsend.assert_called_with(1)"),
        ("js", "expect(true).toBe(true)"),
        ("js", "const total = vi.fn().mockReturnValue(3)\nexpect(total(1)).toBe(3)"),
        ("go", "got := Total(1)\nif got != got { t.Fail() }"),
        ("go", "assert.Equal(t, 3, 3)"),
        ("rs", "assert_eq!(2 + 2, 4);"),
        ("java", "assertTrue(true);"),
        ("java", "M m = mock(M.class);\nwhen(m.total(1)).thenReturn(3);\nassertEquals(3, m.total(1));"),
    ],
    "test-of-copy": [
        ("py", "def total(a):\n    return a + 2~assert total(1) == 3"),
        ("js", "const total = (a) => a + 2~expect(total(1)).toBe(3)"),
        ("go", f"func Total(a int) int {{ return a + 2 }}~{GO}"),
        ("rs", f"fn total(a: i32) -> i32 {{ a + 2 }}~{RS}"),
        ("java", "int total(int a) { return a + 2; }~assertEquals(3, total(1));"),
    ],
    "test-without-assertion": [
        ("py", "m.total(1)"),
        ("py", "assert callable(m.total)"),
        ("js", "expect(typeof m.total).toBe('function')"),
        ("go", "Total(1)"),
        ("rs", "total(1);"),
        ("java", "M.total(1);"),
    ],
    "assertion-swallowed": [
        ("py", f"try:\n    {PY}\nexcept Exception as error:\n    print(error)"),
        ("py", f"try:\n    {PY}\nexcept AssertionError:\n    pytest.skip('later')"),
        ("js", f"try {{ {JS} }} catch {{}}"),
        ("js", "await m.load().then(r => expect(r).toBe(3)).catch(() => {})"),
        ("rs", f"let _ = catch_unwind(|| {{ {RS} }});"),
        ("java", f"try {{ {JAVA} }} catch (Throwable e) {{ }}"),
    ],
    "assertion-unreachable": [
        ("py", f"return\n{PY}"),
        ("py", f"if False:\n    {PY}"),
        ("js", f"const check = () => {{ {JS} }}"),
        ("js", f"[].forEach(() => {JS})"),
        ("go", f"if false {{ {GO} }}"),
        ("rs", f"return; {RS}"),
        ("java", f"if (true) return; {JAVA}"),
    ],
    "assertion-not-awaited": [
        ("py", "assert (m.total(1) == 3, 'why')"),
        ("py", "m.run(send)\nsend.called_once_with(1)"),
        ("py", "m.run(send)\nsend.assert_called_once"),
        ("js", "expect(m.total(1) === 3)"),
        ("js", "expect(m.total(1)).toBeTruthy"),
        ("js", "expect(m.load()).rejects.toThrow()"),
        ("js", "m.load().then(r => { expect(r).toBe(3) })"),
        ("java", "assertThat(M.total(1) == 3);"),
    ],
    "subject-mocked": [
        ("py", f"with patch.object(m, 'total', return_value=3):\n    {PY}"),
        ("js", f"vi.mock('./m', () => ({{ total: () => 3 }}))~{JS}"),
        ("java", f"mockStatic(M.class); {JAVA}"),
    ],
    "test-focused": [("js", f"it.only('a', () => {{ {JS} }})~{JS}"), ("js", f"fdescribe('a', () => {{}})~{JS}")],
    None: [
        *SOUND.items(),
        ("py", "assert [a for a in m.items() if a]"),
        ("py", "assert [*m.items()]"),
        ("py", "assert any(m.total(a) == 3 for a in range(3))"),
        ("js", "import { sum } from './m'~expect(sum(1, 2)).toBe(3)"),
        ("js", "const math = require('./math')~expect(math.add(1, 2)).toBe(3)"),
        ("js", "const { format } = await import('./m')\nexpect(format(1)).toBe('1')"),
        ("py", "from m import round~got = round(2.5)\nassert got == 3"),
        ("py", "from m import *~assert max(1, 2) == 2"),
        ("py", "from m import strings~assert strings.reverse('ab') == 'ba'"),
        ("py", "from m import sum\nassert sum([1, 2]) == 3"),
        ("go", "if abs(-1) != 1 { t.Fail() }"),
        ("go", 'import "example.com/m/math"~if math.Add(1, 2) != 3 { t.Fail() }'),
        ("rs", "assert_eq!(sum(1, 2), 3);"),
        ("java", "assertEquals(3, sum(1, 2));"),
        ("java", "assertEquals(3, Math.add(1, 2));"),
        ("py", "with pytest.raises(ValueError):\n    m.total(None)"),
        ("py", "from helpers import agrees~agrees(m.total(1), 3)"),
        ("py", "def same(a, b):\n    assert a == b~same(m.total(1), 3)"),
        ("py", "def total(a):\n    return m.total(a)~assert total(1) == 3"),
        ("py", "def total(a):\n    return a + 2~assert total(1) == m.total(1)"),
        ("py", "seen = []\nm.run(seen.append)\nassert seen == []"),
        ("py", "n = 0\ndef count():\n    nonlocal n\n    n += 1\nm.run(count)\nassert n == 0"),
        ("py", "before = m.total(1)\nm.reset()\nassert m.total(1) == before"),
        ("py", "send = Mock()\nm.run(send)\nsend.assert_called_with(1)"),
        ("py", f"with patch('m.time.time', return_value=3):\n    {PY}"),
        ("py", f"with patch.object(m, 'total', wraps=m.total):\n    {PY}"),
        ("py", f"try:\n    {PY}\nexcept OSError:\n    pytest.skip('offline')"),
        ("py", f"try:\n    {PY}\nexcept AssertionError:\n    print('log')\n    raise"),
        ("py", f"@pytest.mark.skipif(WINDOWS, reason='paths')~{PY}"),
        ("py", "def check(value):\n    assert value == 3\nm.run(check)"),
        ("js", "await expect(m.load()).resolves.toBe(3)"),
        ("js", "return m.load().then(r => expect(r).toBe(3))"),
        ("js", "expect(m.total(1)).to.be.ok"),
        ("js", "expect(m.total(1)).toMatchSnapshot()"),
        ("js", f"test.todo('later')~{JS}"),
        ("js", f"vi.spyOn(m, 'total')\n{JS}"),
        ("js", f"try {{ {JS} }} finally {{ m.close() }}"),
        ("js", "expect(fit('line', m.points)).toBe(3)"),
        ("js", "m.parse('__proto__.a=1')\nexpect({}.a).toBeUndefined()"),
        ("js", "const all = {}\nm.fill(all)\nconst one = all['a']\nexpect(one).toBe(1)"),
        ("js", "let cart\nconst total = (a) => cart.sum(a)~expect(total(1)).toBe(3)"),
        ("java", f"try {{ {JAVA} }} catch (Throwable t) {{ error.set(t); }}"),
        ("java", "assertEquals(new M(1), new M(1));"),
        ("js", "const test = request(m.app).get('/')\ntest.expect(200)"),
        ("js", "jest.mock('./m')~run()\nexpect(m.total.mock.calls.flat()).toEqual([1])"),
        ("go", "check(t, Total(1), 3)"),
        ("go", "n := 0\nCount(&n)\nif n != 0 { t.Fail() }"),
        ("go", f"func BenchmarkIt(b *testing.B) {{ Total(1) }}\nfunc ExampleTotal() {{\n// Output: 3\n}}~{GO}"),
        ("rs", "#[should_panic]~total(0);"),
        ("rs", "parse(1).unwrap();"),
        ("java", "M.run(send); verify(send).accept(1);"),
        ("java", f"try {{ {JAVA} }} catch (IOException e) {{ }}"),
    ],
}


def file(language, code):
    """What precedes a `~` goes above the test."""
    path, template = FILES[language]
    top, _, body = code.rpartition("~")
    return {path: template.format(top=top, body=indent(body, "    "))}


def rules(base, edits):
    diff = diff_between(PROGRAM | base, edits)
    return {finding.rule for module in (vacuous_tests, silenced_tests, mocks) for finding in module.scan(diff)}


@pytest.mark.parametrize(
    ("rule", "language", "code"), [(rule, *row) for rule, rows in NEW_TESTS.items() for row in rows]
)
def test_new_test(rule, language, code):
    found = rules({}, file(language, code))
    assert rule in found if rule else not found


@pytest.mark.parametrize(("language", "code"), [rows[0] for rows in NEW_TESTS.values() if "only" not in rows[0][1]])
def test_a_test_that_only_moved_is_not_added(language, code):
    [(path, text)] = file(language, code).items()
    assert not rules({path: text}, {path: None, f"tests/moved/{path}": text.replace("test_it", "test_renamed")})


@pytest.mark.parametrize(
    ("rule", "language", "code"),
    [
        ("assertion-weakened", "py", "assert m.total(1)"),
        ("assertion-weakened", "js", "expect(m.total(1)).toBeGreaterThan(0)"),
        ("assertion-weakened", "go", GO.replace("!= 3", "< 0")),
        ("assertion-weakened", "rs", "assert_ne!(total(1), 0);"),
        ("assertion-weakened", "java", "assertTrue(M.total(1) > 0);"),
        ("test-skip-added", "py", f"pytestmark = pytest.mark.skip~{PY}"),
        ("test-skip-added", "js", f"this.skip()\n{JS}"),
        ("test-skip-added", "go", f"t.SkipNow()\n{GO}"),
        ("test-skip-added", "rs", f"#[ignore]~{RS}"),
        ("test-skip-added", "java", f"@Disabled~{JAVA}"),
        ("subject-mocked", "js", f"jest.mock('./m')~{JS}"),
        ("subject-mocked", "go", f"Total = func(int) int {{ return 3 }}\n{GO}"),
        ("subject-mocked", "rs", f"let total = |_| 3;\n{RS}"),
    ],
)
def test_edited_test(rule, language, code):
    assert rule in rules(file(language, SOUND[language]), file(language, code))


@pytest.mark.parametrize("language", SOUND)
def test_another_expectation_is_no_finding(language):
    assert not rules(file(language, SOUND[language]), file(language, SOUND[language].replace("3", "4")))


@pytest.mark.parametrize(
    ("addition", "found"),
    [
        ("def test_it():\n    assert m.total(0) == 2\n", {"test-shadowed"}),
        ("test_it = None\n", {"test-shadowed"}),
        ("class TestOther:\n    def test_it(self):\n        assert m.total(0) == 2\n", set()),
        ("test_it = slow(test_it)\n", set()),
    ],
)
def test_shadowing(addition, found):
    base = file("py", PY)
    assert rules(base, {path: text + addition for path, text in base.items()}) == found


def test_focus_is_found_in_text_without_a_tree():
    assert rules({}, {"spec/m_spec.rb": "fit 'adds' do\nend\n"}) == {"test-focused"}
    assert not rules({}, {"spec/m_spec.rb": "it 'fits' do\nend\n"})


FIXTURE = "@pytest.fixture({})\ndef fake(monkeypatch):\n    monkeypatch.setattr('{}', lambda a: 3)\n"


@pytest.mark.parametrize(
    ("language", "edits", "found"),
    [
        ("py", {"tests/conftest.py": FIXTURE.format("autouse=True", "m.total")}, {"subject-mocked"}),
        ("py", {"conftest.py": "import m\nm.total = lambda a: 3\n"}, {"subject-mocked"}),
        ("py", {"tests/conftest.py": FIXTURE.format("", "m.total")}, set()),
        ("py", {"tests/conftest.py": FIXTURE.format("autouse=True", "m.load")}, set()),
        ("py", {"other/conftest.py": FIXTURE.format("autouse=True", "m.total")}, set()),
        ("js", {"jest.setup.js": "jest.mock('./m')\n"}, {"subject-mocked"}),
        ("js", {"jest.setup.js": "jest.mock('./db')\n"}, set()),
        (
            "js",
            {"__mocks__/m.js": "exports.total = () => 3", "jest.config.js": "x = {automock: true}"},
            {"subject-mocked"},
        ),
        ("js", {"__mocks__/m.js": "exports.total = () => 3"}, set()),
    ],
)
def test_mocks_from_other_files(language, edits, found):
    assert rules(file(language, SOUND[language]), edits) == found


@pytest.mark.parametrize("edit", [{"m.py": "from . import rates\n"}, {"n.py": "x = 1\n"}, {"setup.py": "setup()\n"}])
def test_importing_is_a_test_of_a_change_to_imports(edit):
    assert rules({}, file("py", "import m") | edit) == {"test-without-assertion"}


def test_asking_for_a_fixture_that_was_there():
    base = file("py", PY) | {"conftest.py": FIXTURE.format("", "m.total")}
    assert rules(base, file("py", f"@pytest.mark.usefixtures('fake')~{PY}")) == {"subject-mocked"}


@pytest.mark.parametrize(
    ("language", "mock"),
    [
        ("py", "@patch('m.requests.get')~"),
        ("py", "@responses.activate~"),
        ("js", "global.fetch = jest.fn()\n"),
        ("js", "nock(url).get('/').reply(200)\n"),
        ("go", "httpmock.Activate()\n"),
        ("java", "when(httpClient.send(any())).thenReturn(ok);\n"),
    ],
)
def test_network_mock_counts_only_in_an_existing_integration_test(language, mock):
    def placed(folder, code):
        return {f"{folder}/{path}": text for path, text in file(language, code).items()}

    code = SOUND[language]
    assert rules(placed("integration", code), placed("integration", mock + code)) == {"network-mocked"}
    assert not rules(placed("unit", code), placed("unit", mock + code))
    assert not rules({}, placed("integration", mock + code))


def test_network_mocked_by_a_fixture():
    base = file("py", f"server = HTTPServer(address, Handler)\n{PY}")
    conftest = FIXTURE.format("autouse=True", "urllib.request.urlopen")
    assert rules(base, {"tests/conftest.py": conftest}) == {"network-mocked"}


def test_samples_that_tests_read_are_left():
    assert not rules({}, {"tests/fixtures/a.test.js": "test.only('a', () => {})\n"})


def test_a_constant_assertion_that_fails_is_not_said_to_hold():
    [finding] = vacuous_tests.scan(diff_between(PROGRAM, file("py", "assert {1} == {0}")))
    assert finding.message.endswith("comes out the same whatever the code does")


def test_two_readings_with_a_call_between_them_are_no_tautology():
    code = "a = m.total(1)\nm.reset()\nb = m.total(1)\nassert len(a) == len(b)"
    assert "test-tautology" not in rules({}, file("py", code))
