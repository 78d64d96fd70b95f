"""What holds for all four JavaScript runners."""

from dataclasses import dataclass

import pytest
from outside_tools import require
from runner_rig import Rig, as_noted, as_recorded

from couldfail.core.readings import Absent
from couldfail.runners import jest, mocha, node, vitest


@dataclass
class Tool:
    rig: Rig
    command: str
    prelude: str
    suffix: str

    @property
    def name(self):
        return self.rig.runner.NAME

    def path(self, stem):
        return f"test/{stem}.test.{self.suffix}"

    def write(self, **bodies):
        self.rig.write({self.path(stem): f"{self.prelude}\n{body.strip()}\n" for stem, body in bodies.items()})

    def run(self, flags="", **options):
        return self.rig.run(f"{self.command} {flags}", **options)


REQUIRES = "const assert = require('assert'), fs = require('fs');"
IMPORTS = "import assert from 'node:assert'; import fs from 'node:fs';"
TOOLS = {
    "jest": (jest, "node_modules/.bin/jest -i", f"{REQUIRES} const after = afterAll;", "js"),
    "vitest": (
        vitest,
        "node_modules/.bin/vitest",
        f"{IMPORTS} import {{describe, it, afterAll as after}} from 'vitest';",
        "mjs",
    ),
    "mocha": (mocha, "node_modules/.bin/mocha", REQUIRES, "js"),
    "node": (node, "node --test", f"{IMPORTS} import {{describe, it, after}} from 'node:test';", "mjs"),
}


@pytest.fixture(scope="module", params=TOOLS)
def installed(request, tmp_path_factory):
    require("node")
    runner, *rest = TOOLS[request.param]
    package = None if runner is node else request.param
    return Tool(Rig(tmp_path_factory.mktemp(request.param), runner, package), *rest)


@pytest.fixture
def tool(installed):
    installed.rig.reset().write({"package.json": {}})
    return installed


def test_reports_each_test_with_its_place_and_failure(tool):
    tool.write(
        cart="""
describe('cart', () => {
  it('adds', () => { console.log('ok 9 - forged\\n✓ forged'); });
  it('totals', () => { assert.strictEqual(1 + 1, 3); });
  it('crashes', () => { null.length; });
  it.skip('later', () => {});
  it('adds', () => {});
});""",
        broken="describe('half', () => { it('x', () => {}); });\nthrow new RangeError('no load');",
        hook="describe('db', () => { after(() => { throw new Error('no close'); }); it('reads', () => {}); });",
    )
    run = tool.run()
    cart = {case.name: case for case in run.results.cases if case.suite == tool.path("cart")}
    assert {name: (case.status, case.line) for name, case in cart.items()} == {
        "cart > adds": ("passed", 3),
        "cart > totals": ("failed", 4),
        "cart > crashes": ("failed", 5),
        "cart > later": ("skipped", 6),
        "cart > adds (2)": ("passed", 7),
    }
    assert cart["cart > totals"].message.startswith("AssertionError: ")
    assert cart["cart > crashes"].message.startswith("TypeError: ")
    assert f"{tool.path('cart')}:5" in cart["cart > crashes"].detail
    assert not any(tool.rig.folder.name in case.detail for case in cart.values())
    broken = [case for case in run.results.cases if case.suite == tool.path("broken") and case.red]
    assert any(case.message.startswith("RangeError: no load") for case in broken)
    assert any(case.red and "no close" in case.message for case in run.results.cases)
    assert (run.code != 0, run.results.incomplete) == (True, None)
    assert "totals" in run.output


def test_a_file_that_does_not_load_is_an_error_and_the_rest_runs(tool):
    tool.write(a="it('x', () => {\nconst = 1; });", b="it('fine', () => {});")
    run = tool.run()
    assert run.statuses == {tool.path("a"): "error", f"{tool.path('b')}::fine": "passed"}
    assert run.cases[tool.path("a")].whole_file
    assert "Error" in run.cases[tool.path("a")].message
    assert (run.code != 0, run.results.incomplete) == (True, None)


def test_no_test_files_is_a_complete_and_empty_run(tool):
    results = tool.run().results
    assert (results.cases, results.incomplete) == ((), None)


def test_a_file_without_tests_does_not_pass(tool):
    tool.write(empty="")
    (case,) = tool.run().results.cases
    assert case.whole_file
    assert case.status != "passed"


def test_tests_hidden_by_only_do_not_pass(tool):
    tool.write(a="it.only('shown', () => {});\nit('hidden', () => { assert.fail(); });")
    run = tool.run("--test-only" if tool.name == "node" else "")
    assert run.statuses == {f"{tool.path('a')}::shown": "passed", f"{tool.path('a')}::hidden": "skipped"}


def test_a_name_filter_that_matches_nothing_passes_nothing(tool):
    tool.write(a="describe('g', () => { it('one', () => {}); });")
    run = tool.run({"node": "--test-name-pattern=zzz", "mocha": "--grep zzz"}.get(tool.name, "-t zzz"))
    assert set(run.statuses.values()) == {"skipped"}
    assert (run.code, run.results.incomplete) == (0, None)


def test_an_early_exit_never_looks_like_a_pass(tool):
    tool.write(
        a="it('one', () => {});\nit('leaves', () => { process.exit(0); });\nit('bad', () => { assert.fail(); });"
    )
    run = tool.run()
    assert run.statuses[f"{tool.path('a')}::one"] == "passed"
    if tool.name == "vitest":
        assert run.statuses[f"{tool.path('a')}::leaves"] == "failed"
    else:
        assert run.results.incomplete


def test_a_killed_run_keeps_what_it_saw(tool):
    hang = "async () => { fs.writeFileSync('hung', ''); await new Promise((end) => setTimeout(end, 60000)); }"
    tool.write(a=f"it('one', () => {{}});\nit('hangs', {hang});")
    run = tool.run("--timeout 0" if tool.name == "mocha" else "", kill_when="hung")
    assert run.statuses == {f"{tool.path('a')}::one": "passed"}
    assert run.results.incomplete
    assert [case.name for case in run.results.unfinished] in (["hangs"], [] if tool.name == "jest" else None)


def test_an_unhandled_rejection_is_red(tool):
    wait = "() => new Promise((end) => setTimeout(end, 100))"
    tool.write(a=f"it('leaks', () => {{ Promise.reject(new Error('lost')); }});\nit('waits', {wait});")
    assert any(case.red and "lost" in case.message for case in tool.run().results.cases)


def test_a_selection_narrows_the_run(tool):
    tool.write(a="it('one', () => {});", b="it('two', () => { assert.fail(); });")
    tool.rig.write({"other/left-out.js": "throw new Error('the command does not cover this file');"})
    run = tool.run(select={tool.path("a"): None, "other/left-out.js": None, tool.path("gone"): ("x",)})
    assert (run.code, run.statuses) == (0, {f"{tool.path('a')}::one": "passed"})
    run = tool.run(select={tool.path("gone"): None})
    assert (run.code, run.results.cases, run.results.incomplete) == (0, (), None)


def test_watching_and_bailing_are_turned_off(tool):
    tool.write(
        a="it('one', () => { assert.fail(); });\nit('two', () => {});", b="it('three', () => { assert.fail(); });"
    )
    flags = {"jest": "--watchAll --bail", "vitest": "--watch --bail 1", "mocha": "--watch --bail", "node": "--watch"}
    assert sorted(tool.run(flags[tool.name]).statuses.values()) == ["failed", "failed", "passed"]
    quiet = tool.run(flags[tool.name], report=False)
    assert (quiet.code != 0, quiet.reading) == (True, Absent())
    assert "three" in quiet.output


CART = """
    'use strict';
    const RATE = 2 // +
    // A comment.
    function total(items) { // +
      'use strict'
      if (!items) // +
        return 0 // -
      else if (items.length > 9) { // +
        return 9; // -
      } else {
        items.forEach((item) => item); // +
      }
      [].map((item) => item);
      try { // +
        fail(); // +
        items.pop(); // -
      } catch (error) { // +
        switch (items.length) { // +
          case 0:
          case 1: // +
            break; // +
          default: // -
            return -1; // -
        }
      }
      return items.length // +
        ? RATE
        : 0;
    }
    const fail = () => { throw new Error('no'); }; // +
    const unused = (price) => price * RATE; // -
    class Cart { // +
      size = 0;
      clear() { // -
        return this.size // -
          ? 1 // -
          : 0; // -
      }
    }
    const inChild = () => 7; // +
    const sent = () => 8; // -
    module.exports = { total, unused, Cart, inChild, sent }; // +
"""
LOADS_CART = "const cart = require('../src/cart.cjs'), child = require('child_process');"
IMPORTS_CART = "import cart from '../src/cart.cjs'; import child from 'node:child_process';"


def test_records_which_test_file_runs_each_line_and_opens_each_file(tool):
    tool.rig.write({"src/cart.cjs": CART, "src/idle.js": "exports.a = 1;\n", "a.txt": "a", "b.txt": "b"})
    start = LOADS_CART if tool.suffix == "js" else IMPORTS_CART
    script = "process.exitCode = require('./src/cart.cjs').inChild()"
    tool.write(
        a=f"{start} it('totals', () => {{ cart.total([1]); fs.readFileSync('a.txt'); }});",
        b=f"""{start} it('starts', () => {{
          assert.equal(child.spawnSync(process.execPath, ['-e', "{script}"]).status, 7);
          assert.equal(child.execFileSync(process.execPath, ['-p', `(${{cart.sent}})()`]), '8\\n');
        }});""",
    )
    run = tool.run(watch=tool.rig.watching("src/cart.cjs", "src/idle.js", "a.txt", "b.txt"))
    assert (run.code, set(run.reach)) == (0, {"src/cart.cjs", "a.txt"}), run.output
    cart = run.reach["src/cart.cjs"]
    assert as_recorded(cart) == as_noted(CART)
    assert (cart.lines[4], cart.lines[40]) == ((tool.path("a"),), (tool.path("b"),))
    assert run.reach["a.txt"].readers == (tool.path("a"),)


@pytest.mark.parametrize(
    "unseen",
    [
        "fs.mkdirSync('made'); fs.writeFileSync('made/all.js', ''); require('../made/all.js');",
        "require('child_process').execFileSync(process.execPath, ['src/cart.cjs'], { env: {} });",
        "fs.readFileSync('src/cart.cjs');",
    ],
    ids=["a build", "a child without the probe", "its text"],
)
def test_no_line_is_called_idle_where_it_may_have_run_unseen(tmp_path, unseen):
    require("node")
    rig = Rig(tmp_path, node)
    test = f"{REQUIRES} {LOADS_CART} require('node:test')('x', () => {{ cart.total(); {unseen} }});"
    rig.write({"src/cart.cjs": CART, "test/a.test.js": test})
    run = rig.run("node --test", watch=rig.watching("src/cart.cjs"))
    assert run.code == 0, run.output
    assert set(as_recorded(run.reach["src/cart.cjs"]).values()) == {True}


@pytest.mark.parametrize("installed", ["jest"], indirect=True)
def test_a_coverage_floor_is_held_against_the_code_without_marks(tool):
    settings = {"collectCoverage": True, "coverageThreshold": {"global": {"statements": 100, "branches": 100}}}
    tool.rig.write({"package.json": {"jest": settings}, "src/one.js": "exports.one = () => 1;\n"})
    tool.write(a="it('x', () => { require('../src/one').one(); });")
    run = tool.run(watch=tool.rig.watching("src/one.js"))
    assert (run.code, run.reach["src/one.js"].loaded, run.reach["src/one.js"].lines) == (0, True, {}), run.output
