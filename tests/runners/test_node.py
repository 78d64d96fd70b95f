import pytest
from outside_tools import require
from runner_rig import Rig

from couldfail.runners import node

IMPORT = "import {after, before, describe, test} from 'node:test';\n"


@pytest.fixture
def rig(tmp_path):
    require("node")
    return Rig(tmp_path, node)


def test_a_parent_does_not_repeat_the_failure_of_a_subtest(rig):
    tests = """
        test('good', async (t) => { await t.test('a', () => {}); });
        test('bad', async (t) => { await t.test('a', () => { throw new Error('no'); }); });
        test('hollow', async (t) => { await t.test('a', {skip: true}, () => {}); });
        test('some day', {todo: true}, () => { throw new Error('known'); });
    """
    rig.write({"a.test.mjs": IMPORT + tests})
    assert {case.name: case.status for case in rig.run("node --test").results.cases} == {
        "good": "passed",
        "good > a": "passed",
        "bad > a": "failed",
        "hollow": "skipped",
        "hollow > a": "skipped",
        "some day": "skipped",
    }


@pytest.mark.parametrize("first", ["", "await test('one', () => {});"])
def test_an_exit_before_later_tests_are_declared_is_noticed(rig, first):
    rig.write({"a.test.mjs": f"{IMPORT}{first}\nprocess.exit(0);\ntest('bad', () => {{ throw new Error(); }});"})
    run = rig.run("node --test")
    assert run.code == 0
    assert "a.test.mjs" in run.results.incomplete


@pytest.mark.parametrize(("flag", "ending"), [("--test-force-exit", ""), ("", "after(() => process.exit(0));")])
def test_leaving_after_the_last_test_is_complete(rig, flag, ending):
    rig.write({"a.test.mjs": f"{IMPORT}test('one', () => {{ setInterval(() => {{}}, 100); }});\n{ending}"})
    run = rig.run(f"node --test {flag}")
    assert (run.statuses, run.results.incomplete) == ({"a.test.mjs::one": "passed"}, None)


@pytest.mark.parametrize("hook", ["before", "after"])
def test_a_failed_top_level_hook_is_red(rig, hook):
    rig.write({"a.test.mjs": f"{IMPORT}{hook}(() => {{ throw new Error('no hook'); }});\ntest('one', () => {{}});"})
    assert any(case.red and "no hook" in case.message for case in rig.run("node --test").results.cases)


def test_a_file_run_without_the_flag_is_reported(rig):
    rig.write({"check.mjs": IMPORT + "test('one', () => {});"})
    run = rig.run("node check.mjs")
    assert (run.statuses, run.results.incomplete) == ({"check.mjs::one": "passed"}, None)


def test_a_script_that_calls_run_is_reported(rig):
    script = "import {run} from 'node:test';\nrun({files: ['a.test.mjs']}).resume();"
    rig.write({"all.mjs": script, "a.test.mjs": IMPORT + "test('one', () => {});"})
    run = rig.run("node all.mjs")
    assert (run.statuses, run.results.incomplete) == ({"a.test.mjs::one": "passed"}, None)


def test_compiled_tests_are_named_and_selected_by_their_source(rig):
    test = IMPORT + "test('one', () => {});"
    rig.write({"src/a.test.mts": f"type A = 1;\n{test}", "dist/a.test.mjs": test, "dist/b.test.mjs": test})
    (case,) = rig.run("node --test dist/*.mjs", select={"src/a.test.mts": None}).results.cases
    assert (case.id, case.line) == ("src/a.test.mts::one", 3)
