"""Workspaces and fresh worktrees, with the real package managers."""

import json
import subprocess

from outside_tools import require
from repos import UNIT, UNIT_FIX, Repo

HEAD = "const test = require('node:test');\nconst assert = require('node:assert');\n"
PRICE = "function price(n) {\n  return n > 50 ? 0 : 5;\n}\nmodule.exports = { price };\n"
LIB_TEST = HEAD + "const { price } = require('./src');\ntest('small', () => assert.equal(price(1), 5));\n"
APP_TEST = HEAD + "const { price } = require('lib');\ntest('large', () => assert.equal(price(60), 0));\n"
TEST = {"test": "node --test"}
WORKSPACE = {
    ".gitignore": "dist\nnode_modules\n",
    "package.json": json.dumps({"private": True, "workspaces": ["packages/*"]}),
    "packages/lib/package.json": json.dumps(
        {
            "name": "lib",
            "version": "1.0.0",
            "main": "dist/src.js",
            "scripts": TEST | {"build": "mkdir dist && cp src.js dist"},
        }
    ),
    "packages/lib/src.js": PRICE,
    "packages/lib/lib.test.js": LIB_TEST,
    "packages/app/package.json": json.dumps({"name": "app", "dependencies": {"lib": "1.0.0"}, "scripts": TEST}),
    "packages/app/app.test.js": APP_TEST,
}
BREAKS_THE_APP = {
    "packages/lib/src.js": PRICE.replace("50", "70"),
    "packages/lib/lib.test.js": LIB_TEST + "test('limit', () => assert.equal(price(70), 5));\n",
}


def workspace(repo, *install):
    project = repo(WORKSPACE)
    subprocess.run([require("npm"), "install", "--silent", "--offline", *install], cwd=project.root, check=True)
    return project.commit()


def test_a_dependent_runs_on_a_fresh_build_and_may_bring_the_proof(repo):
    project = workspace(repo).write({"packages/lib/dist/src.js": PRICE})
    answer = project.write(BREAKS_THE_APP).verify()
    assert (answer.code, answer.outcome("tests-packages-app")) == (1, "contradicted"), answer
    fix = {
        "packages/lib/src.js": PRICE.replace(">", ">="),
        "packages/lib/lib.test.js": LIB_TEST,
        "packages/app/app.test.js": APP_TEST + "test('limit', () => assert.equal(price(50), 0));\n",
    }
    answer = project.write(fix).verify()
    assert (answer.code, answer.evidence()) == (0, {"price": "proved"}), answer
    assert (project.root / "packages/lib/dist/src.js").read_text() == PRICE


def test_a_dependencys_build_hides_nothing_of_what_the_tests_reach(repo):
    answer = workspace(repo).write({"packages/app/more.js": PRICE}).verify()
    assert answer.evidence() == {"price": "unseen"}, answer
    assert answer.steps("tests-packages-app") == ["on the work", "with the change reverted"]


def test_a_worktree_inside_the_checkout_borrows_its_packages_but_not_its_code(repo):
    project = workspace(repo).write({"packages/lib/dist/src.js": PRICE})
    project.git("worktree", "add", "-q", ".claude/worktrees/one")
    inner = Repo(project.root / ".claude/worktrees/one").write(BREAKS_THE_APP)
    answer = inner.verify("--base", "HEAD")
    assert (answer.code, answer.outcome("tests-packages-app")) == (1, "contradicted"), answer
    assert "npm ci" not in answer.err and not (inner.root / "node_modules").exists()


def test_a_checkout_without_packages_gets_them_installed_once_and_elsewhere(repo):
    project = workspace(repo, "--package-lock-only")
    answer = project.run("init", "--json")
    assert [each["level"] for each in answer.json["project"] if each["rule"] == "suite"] == ["ok", "ok"], answer
    assert "`npm ci" in answer.err and not (project.root / "node_modules").exists()
    answer = project.commit().write({"packages/app/app.test.js": APP_TEST.replace("60", "6")}).verify()
    assert answer.code == 1 and "npm ci" not in answer.err, answer
    assert [each["id"] for each in answer.json["not_run"]] == ["tests-packages-lib"]


def test_an_install_that_fails_is_not_the_works_fault(repo):
    manifest = json.dumps({"scripts": TEST, "dependencies": {"a": "file:a"}})
    project = repo({"package.json": manifest, "package-lock.json": "{", "a.test.js": HEAD})
    answer = project.write({"a.js": PRICE}).verify()
    assert answer.outcome() == "unavailable" and "`npm ci --no-audit --no-fund` failed" in answer.check()["summary"]


def test_an_ignored_folder_reaches_the_copy_while_it_is_empty(repo):
    opens = "open('data/new/log', 'w').close()\n"
    project = repo(UNIT | {".gitignore": "data\n", "test_calc.py": opens + UNIT["test_calc.py"]})
    (project.root / "data/new").mkdir(parents=True)
    assert project.write(UNIT_FIX | {"test_calc.py": opens + UNIT_FIX["test_calc.py"]}).verify().code == 0
