import pytest
from runner_rig import Rig

from couldfail.runners import vitest

VITEST = "node_modules/.bin/vitest"
IMPORT = "import {expect, test} from 'vitest';\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("vitest"), vitest, "vitest")


@pytest.fixture
def rig(installed):
    installed.reset().write({"package.json": {"type": "module"}})
    return installed


def test_snapshots_are_not_written_and_unused_ones_do_no_harm(rig):
    stored = "// Vitest Snapshot v1\n\nexports[`old 1`] = `1`;\n"
    rig.write(
        {
            "vitest.config.js": "export default {test: {update: true}};",
            "a.test.ts": IMPORT + "test('old', () => expect(2).toMatchSnapshot());",
            "b.test.ts": IMPORT + "test('new', () => expect(2).toMatchSnapshot());",
            "c.test.ts": IMPORT + "test('none', () => {});",
            "__snapshots__/a.test.ts.snap": stored,
            "__snapshots__/c.test.ts.snap": stored,
        }
    )
    run = rig.run(f"{VITEST} run -u")
    assert run.statuses == {"a.test.ts::old": "failed", "b.test.ts::new": "failed", "c.test.ts::none": "passed"}
    assert run.cases["a.test.ts::old"].message.startswith("AssertionError: ")
    assert (rig.root / "__snapshots__/a.test.ts.snap").read_text() == stored
    assert rig.run(VITEST, select={"c.test.ts": None}).code == 0


def test_expected_failures_todos_and_retries(rig):
    tests = """let tries: number = 0;
        test('flaky', () => { expect(++tries).toBe(2); });
        test.fails('known', () => { expect(1).toBe(2); });
        test.todo('some day');
    """
    rig.write({"a.test.ts": IMPORT + tests})
    run = rig.run(f"{VITEST} watch --retry 2 --reporter dot")
    assert [(case.status, case.line) for case in run.results.cases] == [("passed", 3), ("skipped", 4), ("skipped", 5)]
    assert run.cases["a.test.ts::flaky"].failed_attempts == 1


def test_configured_reporters_stay_when_the_contract_names_a_report(rig):
    config = "export default {test: {reporters: ['junit'], outputFile: 'out.xml'}};"
    rig.write({"vitest.config.js": config, "a.test.js": IMPORT + "test('new', () => expect(2).toMatchSnapshot());"})
    assert rig.run(VITEST, report=False).code == 1
    assert "<failure" in (rig.root / "out.xml").read_text()


def test_projects_under_a_selection(rig):
    test = IMPORT + "test('x', () => {});"
    config = "export default {test: {projects: ['packages/*'], coverage: {enabled: true, thresholds: {lines: 100}}}};"
    rig.write({"vitest.config.js": config, "packages/a/a.test.js": test, "packages/b/b.test.js": test})
    run = rig.run(f"{VITEST} run --coverage", select={"packages/b/b.test.js": None})
    assert (run.code, run.statuses) == (0, {"packages/b/b.test.js::x": "passed"})
