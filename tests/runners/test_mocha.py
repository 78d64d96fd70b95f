import shutil

import pytest
from outside_tools import node_modules
from runner_rig import Rig

from couldfail.runners import mocha

MOCHA = "node_modules/.bin/mocha"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("mocha"), mocha, "mocha")


def test_mocha_12(tmp_path):
    rig = Rig(tmp_path, mocha)
    shutil.copytree(node_modules("mocha", "mocha12"), rig.root / "node_modules", symlinks=True)
    rig.write({"test/a.js": "it('x', () => {});\nit('y', () => { throw 1; });", "test/b.js": "throw new Error('no');"})
    for flags in ("--bail", "--expose-gc"):
        run = rig.run(f"{MOCHA} {flags}")
        assert run.statuses == {"test/a.js::x": "passed", "test/a.js::y": "failed", "test/b.js": "error"}
        assert run.results.incomplete is None


@pytest.fixture
def rig(installed):
    return installed.reset()


@pytest.mark.parametrize("flags", ["", "--expose-gc", "--parallel --jobs 2"])
def test_retries_in_every_kind_of_process(rig, flags):
    flaky = "let tries = 0;\nit('flaky', () => { require('assert').equal(++tries, 2); });"
    rig.write({"test/a.js": flaky, "test/b.js": "it('bad', () => { throw 'text'; });", ".mocharc.json": {"retries": 1}})
    run = rig.run(f"{MOCHA} {flags}")
    assert run.statuses == {"test/a.js::flaky": "passed", "test/b.js::bad": "failed"}
    assert (run.cases["test/a.js::flaky"].failed_attempts, run.results.incomplete) == (1, None)


def test_a_selection_keeps_the_root_hooks_of_other_files(rig):
    setup = "before(() => { global.ready = true; });"
    rig.write({"test/setup.js": setup, "test/a.js": "it('x', () => require('assert')(global.ready));"})
    assert rig.run(MOCHA, select={"test/a.js": None}).statuses == {"test/a.js::x": "passed"}


def test_a_describe_that_throws_does_not_rename_later_tests(rig):
    rig.write({"test/a.js": "describe('a', () => { throw new Error('no'); });", "test/b.js": "it('x', () => {});"})
    assert rig.run(MOCHA).statuses == {"test/a.js": "error", "test/b.js::x": "passed"}


def test_tests_behind_a_failed_hook_did_not_run(rig):
    rig.write({"test/a.js": "beforeEach(() => { throw new Error('no'); });\nit('x', () => {});\nit('y', () => {});"})
    results = rig.run(MOCHA).results
    assert sorted(case.status for case in results.cases) == ["error", "skipped", "skipped"]
    assert results.incomplete is None


def test_a_required_file_that_throws_is_an_error(rig):
    rig.write({"setup.js": "throw new TypeError('no setup');", "test/a.js": "it('x', () => {});"})
    (case,) = rig.run(f"{MOCHA} --require ./setup.js").results.cases
    assert (case.red, case.message) == (True, "TypeError: no setup")
