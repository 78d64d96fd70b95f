"""What vitest and jest say each test file uses, and how they stop at a failure."""

import json

import pytest
from runner_rig import Rig

from couldfail.core.change import FileChange
from couldfail.core.roles import role_of
from couldfail.engine.affected_tests import by_map
from couldfail.engine.changed_places import places_of
from couldfail.engine.reach_map import known_tests
from couldfail.runners import jest, vitest
from couldfail.runners.plan import RunFolder
from couldfail.runners.usage import read_usage

COMMANDS = {
    "vitest": "node_modules/.bin/vitest run --globals --no-file-parallelism",
    "jest": "node_modules/.bin/jest --runInBand",
}
USERS = {
    "src/shop.js": ["a.test.js"],
    "src/rate.js": ["a.test.js", "b.test.js"],
    "src/prices.json": ["a.test.js"],
    "src/late.js": ["b.test.js"],
    "page.html": ["b.test.js"],
    "src/child.cjs": ["c.test.js"],
    "packages/lib/src/index.ts": ["c.test.js"],
    "packages/bundled/index.js": ["c.test.js"],
    "src/unused.js": [],
    "c.test.js": ["c.test.js"],
}


@pytest.fixture(scope="module", params=[vitest, jest], ids=["vitest", "jest"])
def installed(request, tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("maps"), request.param, request.param.NAME)


@pytest.fixture
def rig(installed):
    installed.reset().write({"package.json": {}})
    return installed


def test_an_edit_selects_the_test_files_that_use_it(rig):
    is_jest = rig.runner is jest
    load, late = ("require('{}');\n", "require") if is_jest else ("import '{}';\n", "import")
    rig.write(
        dict.fromkeys(USERS, "")
        | {
            "src/shop.js": load.format("./rate.js") + load.format("./prices.json"),
            "src/prices.json": "{}",
            "packages/lib/package.json": {"name": "lib", "main": "dist/index.js", "devDependencies": {"bundled": "*"}},
            "packages/lib/dist/index.js": "",
            "packages/bundled/package.json": {"name": "bundled"},
            "a.test.js": load.format("./src/shop.js") + "test('a', () => {});",
            "b.test.js": load.format("./src/rate.js")
            + f"test('b', async () => {{ await {late}(['.', 'src', 'late.js'].join('/'));"
            + "require('fs').readFileSync('page.html'); });",
            "c.test.js": load.format("lib")
            + "test('c', () => { require('child_process').execFileSync('node', ['src/child.cjs']); });",
        }
    )
    for name in ("lib", "bundled"):
        (rig.root / "node_modules" / name).symlink_to(f"../packages/{name}")
    run = rig.run(COMMANDS[rig.runner.NAME], maps=True)
    assert run.code == 0, run.output
    (usage,) = rig.folder.glob("run */usage")
    tests = known_tests(run.results.cases, read_usage(RunFolder(usage.parent, None)))

    def selected(path):
        places = places_of([FileChange(path=path, old_path=path, role=role_of(path))])
        return sorted(each.file for each in by_map(tests, places.weights, places.words))

    assert {path: selected(path) for path in USERS} == USERS


def test_a_run_that_stops_begins_with_the_likeliest_file_and_reports_only_what_ran(rig):
    passing = "test('passes', () => {});\n"
    failing = passing + "test('fails', () => expect(1).toBe(2));\n"
    # Both runners would begin with the largest file.
    rig.write({"a.test.js": passing + "// " + json.dumps([0] * 99), "b.test.js": failing, "c.test.js": failing + "\n"})
    run = rig.run(COMMANDS[rig.runner.NAME], select=dict.fromkeys(["b.test.js", "c.test.js", "a.test.js"]), stops=True)
    assert run.statuses == {"b.test.js::passes": "passed", "b.test.js::fails": "failed"}
    assert run.code == 1 and run.results.incomplete
    green = rig.run(COMMANDS[rig.runner.NAME], select={"a.test.js": None}, stops=True)
    assert (green.code, green.results.incomplete, green.statuses) == (0, None, {"a.test.js::passes": "passed"})
