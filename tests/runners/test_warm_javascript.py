"""A warm vitest must give what a new start would, or refuse. Each state here edits something that it has loaded."""

import json
import os
from pathlib import Path

import pytest
from outside_tools import node_modules
from runner_rig import project
from warm_rig import rig_for

from couldfail.runners.browser_runs import BrowserUse, Part
from couldfail.runners.warm import can_stay_warm

CONFIG = """
import {readFileSync} from 'node:fs';
import {pathToFileURL} from 'node:url';
import {factor} from './build/factor.js';

let late;
const plugin = {
  name: 'late',
  transform: (code) => code.replace('__LATE__', () => (late ??= readFileSync('late.txt', 'utf8').trim())),
};
const {loaded} = await import(pathToFileURL('build/loaded.mjs').href);
export default {plugins: [plugin], define: {FACTOR: factor * loaded}, test: {isolate: false}};
"""
TESTS = """
import {existsSync, mkdirSync, readFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {expect, test} from 'vitest';
import prices from './prices.json';
import {total} from './shop';

test('total', () => expect(total(3)).toBe(6 * FACTOR));
test('prices', () => expect(prices.a).toBe(1));
test('page', () => expect(readFileSync('page.html', 'utf8')).toBe('old'));
test('snapshot', () => expect(1).toMatchSnapshot());
test('late', () => expect(__LATE__).toBe(1));
test('is fresh', () => {
  expect(globalThis.wasHere).toBe(undefined);
  globalThis.wasHere = true;
  for (const folder of ['.', tmpdir()]) mkdirSync(`${folder}/left-by-a-run`);
});
"""
SHOP = "import {RATE} from './deep/rate';\n\nexport function total(n: number) {\n  return n * RATE;\n}\n"
SNAPSHOT = "__snapshots__/shop.test.ts.snap"
MANIFEST = {"type": "module", "scripts": {"test": "vitest run"}}
SMALL = {
    "package.json": json.dumps(MANIFEST),
    "a.test.js": "import {test} from 'vitest';\ntest('a', () => {});\n",
}
FILES = {
    "package.json": json.dumps(MANIFEST),
    "vitest.config.js": CONFIG,
    "tsconfig.json": '{"extends": "./base.json"}',
    "base.json": '{"compilerOptions": {}}',
    "build/factor.js": "export const factor = 1;",
    "build/loaded.mjs": "export const loaded = 1;",
    "late.txt": "1",
    "shop.ts": SHOP,
    "deep/rate.ts": "export const RATE = 2;",
    "prices.json": '{"a": 1}',
    "page.html": "old",
    "shop.test.ts": TESTS,
    SNAPSHOT: "// Vitest Snapshot v1\n\nexports[`snapshot 1`] = `1`;\n",
}
FAILING = "import {test} from 'vitest';\ntest('new', () => { throw new Error(); });\n"
STATES = [
    ({}, []),
    ({"shop.ts": SHOP.replace("n * RATE", "n + RATE")}, ["total"]),
    (
        {
            "deep/rate.ts": "export const RATE = 3;",
            "prices.json": '{"a": 2}',
            "page.html": "new",
            SNAPSHOT: FILES[SNAPSHOT].replace("`1`", "`2`"),
        },
        ["page", "prices", "snapshot", "total"],
    ),
    ({"shop.test.ts": TESTS.replace("a).toBe(1)", "a).toBe(2)"), "new.test.ts": FAILING}, ["new", "prices"]),
    ({"shop.test.ts": None}, []),
    ({"vitest.config.js": CONFIG + "\n"}, "it may have read vitest.config.js"),
    ({"package.json": json.dumps(MANIFEST | {"name": "a"})}, "it may have read package.json"),
    ({".env": "A=1"}, "it may have read .env"),
    ({"yarn.lock": "#"}, "it may have read yarn.lock"),
    ({"base.json": "{}"}, "it has read base.json"),
    ({"build/factor.js": "export const factor = 2;"}, "it has read build/factor.js"),
    ({"build/loaded.mjs": "export const loaded = 2;"}, "it has read build/loaded.mjs"),
    ({"late.txt": "2"}, "it has read late.txt"),
    ({"shop.js": "export const total = () => 0;"}, "shop.js is new or gone"),
    ({"deep/rate.ts": None}, "deep/rate.ts is new or gone"),
    ({}, []),
]


@pytest.fixture(autouse=True)
def nothing_shared(shared_folder, monkeypatch):
    monkeypatch.delenv("COULDFAIL_WRITABLE", raising=False)


@pytest.fixture
def installed(repo):
    """COULDFAIL_VITEST names the `node_modules` of another version."""

    def make(files):
        made = repo(files)
        made.install(Path(os.environ.get("COULDFAIL_VITEST") or node_modules("vitest")))
        return made

    return make


def test_a_warm_vitest_never_runs_stale_code(installed):
    files = ["shop.test.ts", "new.test.ts"]
    with rig_for(installed(FILES)) as rig:
        assert rig.start(), rig.pool.why_not
        assert [rig.forked(state, files) for state, _ in STATES] == [answer for _, answer in STATES]

        def run(**fields):
            return rig.pool._run_in(rig.first, rig.job({}, files, **fields))

        mutant = run(edits={"shop.ts": SHOP.replace("n * RATE", "0")}, stops=True)
        assert (mutant.exit_code, [(case.name, case.red) for case in mutant.cases]) == (1, [("total", True)])
        # Marks are those of each run, and what the settings have loaded is in doubt.
        for path, line in (("shop.ts", 4), ("deep/rate.ts", 1)):
            watched = run(watch={path: (line,), "build/factor.js": (1,)})
            assert watched.exit_code == 0 and watched.reach.keys() == {path, "build/factor.js"}
            assert watched.reach[path].lines[line][0] == "shop.test.ts"
        assert not rig.first.is_spent


REPEATED = """
import {describe, expect, test} from 'vitest';
let [a, b] = [0, 0];
describe('in', () => { test('passes', () => expect(1).toMatchInlineSnapshot('1')); });
test('fails', () => expect(1).toBe(2));
test('passes once', () => expect(a++).toBe(0));
test('fails once', () => expect(b++).not.toBe(0));
test('slow', () => new Promise((resolve) => setTimeout(resolve, 600)));
"""


def test_vitest_repeats_quick_tests_and_reports_their_first_results(installed):
    def seen(run):
        return {case.name: (case.red, case.alike_repeats, case.repeats_differed) for case in run.cases}

    failing = {"fails": (True, 4, False), "fails once": (True, 0, True)}
    plain = dict.fromkeys(("in > passes", "passes once", "slow"), (False, 0, False))
    repeated = plain | failing | {"in > passes": (False, 4, False), "passes once": (False, 0, True)}
    with rig_for(installed(SMALL | {"a.test.js": REPEATED})) as rig:
        rig.start()
        assert seen(rig.executor.runner.make(rig.job({}, ["a.test.js"], repeat="all"))) == repeated
        for repeat, expected in (("all", repeated), ("failing", plain | failing)):
            assert seen(rig.pool._run_in(rig.first, rig.job({}, ["a.test.js"], repeat=repeat))) == expected


def test_unit_tests_stay_warm_beside_a_browser_suite_of_their_own(installed):
    with rig_for(installed(SMALL)) as rig:
        for part in (Part.SOME, Part.NONE):
            rig.executor.runner.browser = BrowserUse(part)
            assert rig.executor.run(rig.job({}, ["a.test.js"]), again=True).forked is (part is Part.NONE)


def test_each_run_of_a_warm_vitest_adds_to_the_map(installed):
    with rig_for(installed(SMALL)) as rig:
        rig.start()
        for _ in range(3):
            assert rig.forked({}, ["a.test.js"], as_user=True) == []
            assert "a.test.js" in (rig.first.run_folder.path / "usage").read_text()


def test_what_a_plugin_has_read_in_one_state_is_not_used_for_that_of_the_start(installed):
    with rig_for(installed(FILES)) as rig:
        rig.start()
        assert rig.forked({"late.txt": "2"}, ["shop.test.ts"]) == ["late"]
        assert rig.forked({}, ["shop.test.ts"]) == "it has read late.txt"
        stray = "import {spawn} from 'node:child_process';\nspawn('sleep', ['30'], {detached: true, stdio: 'ignore'});"
        assert rig.forked({"late.txt": "2", "shop.test.ts": stray + TESTS}, ["shop.test.ts"]) == ["late"]
        assert not rig.pool.processes


@pytest.mark.parametrize(
    ("config", "why"),
    [
        ("export default {test: {globalSetup: 'a.test.js'}};", "a global set-up"),
        ("import fs from 'node:fs';\nfs.writeFileSync('made.js', '');\nexport default {};", "write made.js"),
        ("import {execSync} from 'node:child_process';\nexecSync('true');\nexport default {};", "start a program"),
    ],
)
def test_vitest_does_not_stay_with_what_only_its_start_makes(installed, config, why):
    with rig_for(installed(SMALL | {"vitest.config.js": config})) as rig:
        assert rig.start() is None and why in rig.pool.why_not


@pytest.mark.parametrize(
    ("command", "scripts", "stays"),
    [
        ("../node_modules/.bin/vitest run", {}, True),
        ("TZ=UTC pnpm exec vitest run src", {}, True),
        ("yarn vitest", {}, True),
        ("pnpm test", {"test": "pnpm run test:unit", "test:unit": "cross-env A=1 vitest run"}, True),
        ("npm test -- --silent", {"test": "vitest"}, True),
        ("npm test", {"test": "vitest", "pretest": "tsc"}, False),
        ("pnpm test", {"test": "pnpm unit", "unit": "vitest", "postunit": "tsc"}, False),
        ("yarn vitest", {"vitest": "tsc && vitest"}, False),
        ("npm test", {"test": "npm test"}, False),
        ("pnpm test -r", {"test": "vitest"}, False),
        ("pnpm -r exec vitest", {}, False),
        ("npm test", {"test": "jest"}, False),
    ],
)
def test_only_a_lone_vitest_stays(command, scripts, stays):
    assert can_stay_warm(command, project({"package.json": {"scripts": scripts}})) is stays
