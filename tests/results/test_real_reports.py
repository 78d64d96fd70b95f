"""Reports that real runners write here, and those that other projects publish with their counts."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import asdict
from outside_tools import node_modules, public_data, require

from couldfail.core.cases import Counts, count
from couldfail.core.readings import Unreadable
from couldfail.results.reader import parse_report, read_report

SUITE = """describe('cart', () => {
  it('adds', () => {}); it('totals', () => { throw new TypeError('no') }); it.skip('later', () => {})
})"""
NODE = "const {describe, it, test} = require('node:test');"

# docs/runners.md says why ours differ from the source's.
OURS = {
    "gotestsum/go-test-json.out": Counts(60, 42, 12, 1, 5),
    "gotestsum/go-test-build-failed.out": Counts(1, 0, 0, 1, 0),
    "tap-parser/not-enough.tap": Counts(4, 4, 0, 0, 0),
    "tap-parser/no-plan.tap": Counts(4, 4, 0, 0, 0),
    "tap-parser/die_unfinished.tap": Counts(3, 3, 0, 0, 0),
    "tap-parser/not-ok-todo.tap": Counts(4, 3, 0, 0, 1),
    "tap-parser/skipping-a-few.tap": Counts(5, 1, 0, 0, 4),
    "tap-parser/subtest-stream-comment.tap": Counts(6, 6, 0, 0, 0),
    "tap-parser/buffered-nested-failure-top-ok.tap": Counts(1, 0, 1, 0, 0),
}


def test_public_reports_give_their_sources_counts():
    folder = public_data("reports")
    entries = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    assert entries
    for entry in entries:
        name, expected = entry["file"], entry["expected"]
        reading = read_report(folder / name)
        if expected.get("parse_error") or "zero-bytes" in entry["traits"]:
            assert isinstance(reading, Unreadable), name
            continue
        results = reading.value
        assert results.format == entry["format"], name
        ours = asdict(count(results.cases))
        if "ok" in expected:
            assert expected["ok"] == (not results.incomplete and not ours["failed"]), name
        else:
            assert bool(results.incomplete) == ("missing-test-fail" in name), name
        if name in OURS:
            assert count(results.cases) == OURS[name], name
            continue
        if "errors" not in expected:
            ours["failed"] += ours["errors"]
        if "skipped" in expected:
            expected["skipped"] += expected.get("pended", 0) + expected.get("todo", 0)
        assert {key: ours[key] for key in ours if key in expected} == {
            key: expected[key] for key in ours if key in expected
        }, name


def run(folder, files, *command, report=None):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    output = subprocess.run(command, cwd=folder, capture_output=True, timeout=120).stdout
    return (read_report(folder / report) if report else parse_report(output)).value


@pytest.mark.parametrize(
    ("package", "script", "flags"),
    [
        ("jest", "bin/jest.js", ["--json", "--runInBand", "--cacheDirectory=cache"]),
        ("vitest", "vitest.mjs", ["run", "--globals", "--reporter=json"]),
        ("vitest", "vitest.mjs", ["run", "--globals", "--reporter=junit"]),
    ],
)
def test_jest_and_vitest(tmp_path, package, script, flags):
    files = {"package.json": "{}", "a.test.js": SUITE, "b.test.js": "require('absent')"}
    results = run(tmp_path, files, "node", node_modules(package) / package / script, *flags)
    assert (count(results.cases), results.incomplete) == (Counts(4, 1, 1, 1, 1), None)
    assert [case.message for case in results.cases if case.name == "cart > totals"] == ["TypeError: no"]
    assert ["absent" in case.message for case in results.cases if case.whole_file] == [True]


def test_mocha_lists_a_failed_hook(tmp_path):
    files = {"a.js": SUITE + "; describe('b', () => { before(() => { throw Error() }); it('never', () => {}) })"}
    results = run(tmp_path, files, "node", node_modules("mocha") / "mocha/bin/mocha.js", "a.js", "-R", "json")
    assert (count(results.cases), results.incomplete) == (Counts(4, 1, 1, 1, 1), None)


@pytest.mark.parametrize("reporter", ["tap", "junit"])
def test_node_does_not_pass_an_empty_file(tmp_path, reporter):
    files = {"a.test.js": f"{NODE}{SUITE}; it('b', () => {{}})", "b.test.js": "", "c.test.js": "require('absent')"}
    results = run(tmp_path, files, require("node"), "--test", f"--test-reporter={reporter}")
    assert (count(results.cases), results.incomplete) == (Counts(6, 2, 1, 1, 2), None)
    assert [case.status for case in results.cases if case.whole_file] == ["skipped", "error"]


@pytest.mark.parametrize("reporter", ["tap", "junit"])
def test_node_parent_that_fails_after_its_subtests(tmp_path, reporter):
    files = {"a.test.js": NODE + "test('a', async t => { await t.test('b', () => {}); throw Error() })"}
    results = run(tmp_path, files, require("node"), "--test", f"--test-reporter={reporter}")
    assert results.incomplete or any(case.red for case in results.cases)


def test_go(tmp_path):
    files = {
        "go.mod": "module shop",
        "a/a_test.go": 'package a\nimport "testing"\nfunc TestA(*testing.T) {}\nfunc TestB(t *testing.T) { panic(1) }',
        "b/b_test.go": "package b\nvar _ = absent",
    }
    results = run(tmp_path, files, require("go"), "test", "-json", "./...")
    assert count(results.cases) == Counts(3, 1, 1, 1, 0)
    assert "panic in TestB" in results.incomplete


@pytest.mark.usefixtures("with_plugins")
def test_pytest_subtests_reruns_and_early_exit(tmp_path):
    source = """import pytest
tries = []
def test_many(subtests):
    for _ in range(5):
        with subtests.test(): pass
@pytest.mark.flaky(reruns=1)
def test_flaky():
    tries.append(1)
    assert len(tries) > 1
"""
    command = (sys.executable, "-m", "pytest", "--junitxml=out.xml")
    results = run(tmp_path, {"test_a.py": source}, *command, report="out.xml")
    assert ([case.failed_attempts for case in results.cases], results.incomplete) == ([0, 1], None)
    source += "def test_exit(): pytest.exit('bye', returncode=0)"
    assert "interrupted" in run(tmp_path, {"test_a.py": source}, *command, report="out.xml").incomplete
