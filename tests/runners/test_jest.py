import pytest
from outside_tools import require
from runner_rig import Rig

from couldfail.runners import jest

JEST = "node_modules/.bin/jest"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("jest"), jest, "jest")


@pytest.fixture
def rig(installed):
    installed.reset().write({"package.json": {}})
    return installed


def test_snapshots_are_neither_written_nor_updated(rig):
    stored = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`old 1`] = `1`;\n"
    tests = "test('old', () => expect(2).toMatchSnapshot());\ntest('new', () => expect(2).toMatchSnapshot());"
    rig.write({"a.test.js": tests, "__snapshots__/a.test.js.snap": stored})
    assert rig.run(f"{JEST} -u").statuses == {"a.test.js::old": "failed", "a.test.js::new": "failed"}
    assert (rig.root / "__snapshots__/a.test.js.snap").read_text() == stored


def test_expected_failures_todos_and_retries(rig):
    tests = """
        jest.retryTimes(2);
        let tries = 0;
        test('flaky', () => { expect(++tries).toBe(2); });
        test.failing('known', () => { expect(1).toBe(2); });
        test.todo('some day');
        test('wrong', () => { expect(1).toBe(2); });
    """
    rig.write({"a.test.js": tests})
    cases = {case.name: case for case in rig.run(JEST).results.cases}
    assert [case.status for case in cases.values()] == ["passed", "skipped", "skipped", "failed"]
    assert cases["flaky"].failed_attempts == 1
    assert cases["wrong"].message.startswith("AssertionError: expect(received).toBe(expected)")


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
def test_is_reached_through_scripts_that_replace_node_options(rig, manager):
    require(manager)
    scripts = {"test": f"{manager} run unit || true", "unit": "NODE_OPTIONS=--experimental-vm-modules jest"}
    test = "test('esm', () => { expect(import.meta.url).toBe(1); });"
    rig.write({"package.json": {"type": "module", "scripts": scripts}, "a.test.js": test})
    run = rig.run(f"{manager} test")
    assert (run.code, run.statuses) == (0, {"a.test.js::esm": "failed"})


def test_projects_in_workers_and_thresholds_under_a_selection(rig):
    config = {
        "projects": [{"displayName": "dom"}, {"displayName": "server"}],
        "collectCoverage": True,
        "collectCoverageFrom": ["unused.js"],
        "coverageThreshold": {"global": {"lines": 100}},
    }
    rig.write({"package.json": {"jest": config}, "a.test.js": "test('x', () => {});", "unused.js": "exports.a = 1;"})
    run = rig.run(f"{JEST} -w 2 --no-cache", select={"a.test.js": None})
    assert (run.code, run.statuses) == (0, {"a.test.js::x [dom]": "passed", "a.test.js::x [server]": "passed"})


def test_a_broken_configuration_is_an_error(rig):
    rig.write({"jest.config.js": "throw new TypeError('bad config');"})
    (case,) = rig.run(JEST).results.cases
    assert case.red
    assert "bad config" in case.message
