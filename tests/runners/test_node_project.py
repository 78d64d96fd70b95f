import pytest
from outside_tools import require
from runner_rig import project

from couldfail.runners import jest, mocha, node, vitest


def detected(files, *args):
    found = {runner.NAME: runner.detect(project(files, *args)) for runner in (jest, vitest, mocha, node)}
    return {name: command for name, command in found.items() if command}


@pytest.mark.parametrize(
    ("scripts", "runners"),
    [
        ({"test": "eslint . && cross-env A=1 jest --ci"}, ["jest"]),
        ({"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"}, ["jest"]),
        ({"test": "react-scripts test"}, ["jest"]),
        ({"test": "npm run lint && npm run unit", "unit": "vitest run", "e2e": "mocha"}, ["vitest"]),
        ({"test": "run-s test:*", "test:a": "nyc mocha", "test:b": "c8 node --test"}, ["mocha", "node"]),
        ({"test": "tsx --test src/*.test.ts"}, ["node"]),
        ({"test": "npm run test"}, []),
        ({"test": "eslint jest.config.js && ava"}, []),
    ],
)
def test_follows_the_test_script(scripts, runners):
    assert detected({"package.json": {"scripts": scripts}}) == dict.fromkeys(runners, "npm test")


def test_looks_into_workspaces():
    files = {
        "package.json": {"scripts": {"test": "npm test --workspaces"}},
        "packages/a/package.json": {"scripts": {"test": "vitest"}},
    }
    assert detected(files) == {"vitest": "npm test"}


def test_uses_the_package_manager_of_a_parent_if_it_is_installed(monkeypatch):
    require("pnpm")
    require("yarn")
    files = {"web/package.json": {"scripts": {"test": "jest"}}, "pnpm-lock.yaml": ""}
    assert detected(files, "web") == {"jest": "pnpm test"}
    assert detected({**files, "package.json": {"packageManager": "yarn@1.22.22"}}, "web") == {"jest": "yarn test"}
    monkeypatch.setenv("PATH", "/nonexistent")
    assert detected(files, "web") == {"jest": "npm test"}


def test_without_a_script_calls_the_local_binary(tmp_path):
    (tmp_path / "node_modules/.bin").mkdir(parents=True)
    (tmp_path / "node_modules/.bin/vitest").touch()
    manifest = {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}, "devDependencies": {"vitest": "4"}}
    assert detected({"web/package.json": manifest}, "web", tmp_path) == {"vitest": "../node_modules/.bin/vitest run"}
    assert detected({"jest.config.ts": ""}) == {"jest": "node_modules/.bin/jest"}


def test_node_test_needs_no_manifest():
    assert detected({"test/a.js": "const test = require('node:test');"}) == {"node": "node --test"}
    assert detected({"test/a.js": "console.log(1);"}) == {}


def test_a_broken_manifest_is_left_for_the_package_manager_to_report():
    assert detected({"package.json": '{"scripts": {"test": "jest",}'}) == {"jest": "npm test"}
    assert detected({"package.json": "[]"}) == {}


@pytest.mark.parametrize("script", ["exit 143", "exit 1", "echo stopping && exit 137"])
def test_a_script_that_dies_is_still_the_projects_command(script):
    manifest = {"scripts": {"test": script}, "devDependencies": {"jest": "29"}}
    assert detected({"package.json": manifest}) == {"jest": "npm test"}
