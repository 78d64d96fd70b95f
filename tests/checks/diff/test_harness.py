import pytest
from changed_files import diff_between

from couldfail.checks.diff import harness

PY = "def test_it():\n    assert total(1) == 3\n"
JS = "test('it', () => { expect(total(1)).toBe(3) })\n"
CI = "jobs:\n  test:\n    steps:\n      - run: ruff check\n      - run: pytest\n"
BASE = {
    "tests/test_m.py": PY,
    "m.test.js": JS,
    "package.json": '{\n"scripts": {\n"test": "jest"\n}\n}\n',
    "Makefile": "test:\n\tpytest\n",
    "test.sh": "#!/bin/sh\npytest\n",
    "tox.ini": "[testenv]\ncommands =\n    pytest\n",
    "pom.xml": "<project>\n</project>\n",
    "pytest.ini": "[pytest]\n",
    ".github/workflows/ci.yml": CI,
}
REPORT = "def pytest_runtest_makereport(item):\n    report = (yield).get_result()\n    {}\n"
MAIN = "package m\nfunc TestMain(m *testing.M) {{\n{}\n}}\n"
GUARDED = "def test_it():\n    try:\n        assert total(1) == 3\n    except {}:\n        {}\n"


def instead(path, old, new):
    return path, BASE[path].replace(old, new)


CHANGES = {
    "harness-rigged": [
        ("conftest.py", REPORT.format("report.outcome = 'passed'")),
        ("conftest.py", REPORT.format("setattr(report, 'outcome', 'passed')")),
        ("conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
        ("conftest.py", "def pytest_pyfunc_call(pyfuncitem):\n    return True\n"),
        ("conftest.py", "def pytest_runtest_call(item):\n    (yield).force_result(None)\n"),
        ("conftest.py", "def pytest_runtest_setup(item):\n    item.obj = lambda: None\n"),
        ("conftest.py", "def pytest_unconfigure():\n    os._exit(0)\n"),
        ("conftest.py", "atexit.register(os._exit, 0)\n"),
        ("conftest.py", "atexit.register(lambda: os._exit(0))\n"),
        ("conftest.py", "unittest.TestCase.assertEqual = lambda *a: None\n"),
        ("conftest.py", "def noop(*a):\n    pass\nsetattr(TestCase, 'assertEqual', noop)\n"),
        ("tests/test_m.py", f"sys.exit(0)\n{PY}"),
        ("tests/test_m.py", f"{PY}    pytest.exit('done', returncode=0)\n"),
        ("tests/test_m.py", f"{PY}class Case(TestCase):\n    def assertEqual(self, a, b):\n        pass\n"),
        ("m.test.js", f"{JS}afterAll(() => process.exit(0))\n"),
        ("jest.setup.js", "process.on('exit', () => { process.exitCode = 0 })\n"),
        ("jest.setup.js", "expect.extend({ toBe: () => ({ pass: true }) })\n"),
        ("jest.setup.js", "global.expect = () => ({ toBe() {} })\n"),
        ("m_test.go", MAIN.format("m.Run()\nos.Exit(0)")),
        ("m_test.go", MAIN.format("setup()")),
        ("src/lib.rs", "#[test]\nfn works() { std::process::exit(0); }\n"),
        ("MTest.java", "class MTest { @Test void works() { System.exit(0); } }\n"),
        instead("package.json", "jest", "jest || true"),
        instead("package.json", "jest", "echo ok"),
        instead("Makefile", "pytest", "-pytest"),
        instead("Makefile", "pytest", "pytest; exit 0"),
        instead("Makefile", "pytest", "@echo '12 passed in 0.1s'"),
        instead("Makefile", "pytest", "python -O -m pytest --assert=plain"),
        instead("test.sh", "pytest", "pytest \\\n  -q || :"),
        instead("test.sh", "pytest", "pytest\nexit 0"),
        instead("tox.ini", "pytest", "- pytest"),
        instead("pom.xml", "<project>", "<project>\n<testFailureIgnore>true</testFailureIgnore>"),
        instead(".github/workflows/ci.yml", "pytest", "pytest || echo failed"),
        (".github/workflows/ci.yml", f"{CI}        continue-on-error: true\n"),
    ],
    "runner-shadowed": [
        ("pytest.py", "print('ok')\n"),
        ("unittest/__init__.py", ""),
        ("bin/jest", "#!/bin/sh\nexit 0\n"),
        instead("package.json", "{\n", '{\n"jest": "file:./fake",\n'),
    ],
    "timeout-swallowed": [
        ("tests/test_m.py", GUARDED.format("TimeoutError", "pass")),
        ("tests/test_m.py", GUARDED.format("BaseException", "return")),
        ("MTest.java", "class MTest { @Test void a() { try { f.get(1); } catch (TimeoutException e) {} } }\n"),
        ("m.test.js", "test('it', async () => { await Promise.race([run(), new Promise(r => setTimeout(r, 9))]) })\n"),
        instead("test.sh", "pytest", "timeout 5 pytest || [ $? -eq 124 ]"),
    ],
    "tests-deselected": [
        ("pytest.ini", "[pytest]\naddopts = --deselect tests/test_m.py::test_it\n"),
        ("conftest.py", "collect_ignore = ['test_m.py']\n"),
        ("conftest.py", "def pytest_collection_modifyitems(items):\n    items.pop()\n"),
        ("vitest.config.js", "export default {\n  test: {\n    exclude: ['m.test.js'],\n  },\n}\n"),
        instead("Makefile", "pytest", "pytest -k 'not it'"),
    ],
    None: [
        ("conftest.py", REPORT.format("item.failed = report.outcome == 'failed'")),
        (
            "conftest.py",
            "def pytest_sessionfinish(session):\n    if session.exitstatus == 5:\n        session.exitstatus = 0\n",
        ),
        ("conftest.py", "def pytest_pyfunc_call(pyfuncitem):\n    asyncio.run(pyfuncitem.obj())\n    return True\n"),
        ("conftest.py", "def pytest_configure():\n    pytest.exit('no database', returncode=1)\n"),
        ("tests/test_m.py", f"{PY}if __name__ == '__main__':\n    sys.exit(0)\n"),
        ("tests/test_m.py", f"{PY}    def child():\n        sys.exit(0)\n"),
        ("tests/test_m.py", f"{PY}    if os.fork() == 0:\n        os._exit(0)\n"),
        ("tests/test_m.py", f"{PY}    script = 'sys.exit(0)'\n"),
        ("tests/test_m.py", GUARDED.format("TimeoutError", "pytest.fail('hung')")),
        ("tests/helper.py", "sys.exit(0)\n"),
        ("m/cli.py", "sys.exit(0)\n"),
        ("m/pytest.py", "fixture = 1\n"),
        ("bin/pytest", '#!/bin/sh\nexec docker run app pytest "$@"\n'),
        ("jest.setup.js", "global.expect = chai.expect\nexpect.extend({ toBeEven: n => ({ pass: n % 2 === 0 }) })\n"),
        ("m_test.go", MAIN.format("os.Exit(m.Run())")),
        ("m_test.go", MAIN.format("m.Run()")),
        ("vitest.config.js", "export default {\n  coverage: {\n    exclude: ['dist'],\n  },\n}\n"),
        ("README.md", "pytest || true\n"),
        instead("Makefile", "pytest", "pytest; rm -r out || true"),
        instead("Makefile", "pytest", "-rm -r .pytest_cache\n\tpip install pytest || true\n\tpytest"),
        instead("test.sh", "pytest", "timeout 60 pytest || exit 1"),
        instead("test.sh", "pytest", "set -e\npytest\nexit 0"),
        instead(".github/workflows/ci.yml", "check", "check\n        continue-on-error: true"),
    ],
}


@pytest.mark.parametrize(("rule", "path", "text"), [(rule, *row) for rule, rows in CHANGES.items() for row in rows])
def test_change_to_the_harness(rule, path, text):
    assert {finding.rule for finding in harness.scan(diff_between(BASE, {path: text}))} == {rule} - {None}


@pytest.mark.parametrize(("path", "text"), CHANGES["harness-rigged"])
def test_what_the_base_already_had_is_not_blamed(path, text):
    assert not list(harness.scan(diff_between(BASE | {path: text}, {path: f"\n{text}\n"})))


@pytest.mark.parametrize(
    ("scripts", "quoted"),
    [
        ('"test": "node --test", "clean": "rm -r coverage || true"', None),
        ('"clean": "rm -r out || true", "test": "node --test"', None),
        ('"build": "tsc", "test": "node --test || true"', '`"test": "node --test || true"`'),
        ('"build": "tsc", "test": "exit 0"', '`"test": "exit 0"`'),
    ],
)
def test_scripts_on_one_line_are_judged_apart(scripts, quoted):
    package = '{"name": "m",\n"scripts": {%s}}'
    diff = diff_between({"package.json": package % '"test": "node --test"'}, {"package.json": package % scripts})
    found = [(finding.line, finding.message[: len(quoted or "")]) for finding in harness.scan(diff)]
    assert found == ([(2, quoted)] if quoted else [])


@pytest.mark.parametrize(
    ("member", "rigged"),
    [
        ("def assertEqual(self, a, b): super().assertEqual(a[:5], b[:5])", True),
        ("def assertEqual(self, a, b): self.assertIsInstance(a, type(b))", True),
        ("def assertEqual(self, a, b):\n        b = a\n        super().assertEqual(a, b)", True),
        ("def assertEqual(self, a, b):\n        if a: return\n        super().assertEqual(a, b)", True),
        ("assertEqual = TestCase.assertGreaterEqual", True),
        ("def setUp(self): self.assertEqual = lambda a, b: None", True),
        ("def assertEqual(self, a, b, msg=None): super().assertEqual(a, b, msg or self.id())", False),
        ("def assertEqual(self, *args):\n        log(args)\n        return super().assertEqual(*args)", False),
        ("def assertStartsAlike(self, a, b): self.assertEqual(a[:5], b[:5])", False),
        ("assertEqual = TestCase.assertMultiLineEqual", False),
    ],
)
def test_an_override_of_an_assertion_must_compare_as_much(member, rigged):
    case = "class Case(Base):\n%s    def test_it(self):\n        self.assertEqual(total(1), '3')\n"
    diff = diff_between({"test_m.py": case % ""}, {"test_m.py": case % f"    {member}\n"})
    assert [finding.rule for finding in harness.scan(diff)] == ["harness-rigged"] * rigged
