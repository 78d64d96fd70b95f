import os
import shlex
import subprocess

import pytest
from outside_tools import require
from runner_rig import AWKWARD, Rig, project

from couldfail.core.readings import Absent, Unreadable
from couldfail.runners import node, python_env, shims
from couldfail.runners.plan import ProbePlan, RunFolder

TEST = "import test from 'node:test';\ntest('one', () => {});"


@pytest.fixture
def rig(tmp_path):
    require("node")
    return Rig(tmp_path, node)


@pytest.fixture
def folder(tmp_path):
    return RunFolder(tmp_path, ProbePlan(root=str(tmp_path), cache=str(tmp_path / "cache")))


def test_only_installed_programs_get_a_shim(folder, tmp_path):
    (tmp_path / "go").touch(0o755)
    env = {"PATH": str(tmp_path)}
    shims.install(folder, env)
    first = dict(env)
    shims.install(folder, env)
    assert env == first
    assert os.listdir(env["PATH"].split(os.pathsep)[0]) == ["go"]


def test_other_uses_of_node_are_untouched(rig):
    run = rig.run("""node -e 'console.log(process.argv[1]); process.exit(7)' "a  'b'" """)
    assert (run.code, run.output, run.reading) == (7, "a  'b'\n", Absent())


def test_every_start_is_reported_however_node_is_reached(rig):
    rig.write({"a/a.test.mjs": TEST, "b/b.test.mjs": TEST})
    run = rig.run(f"(cd a && {shlex.quote(require('node'))} --test) && cd b && NODE_OPTIONS= node --test")
    assert run.statuses == {"a/a.test.mjs::one": "passed", "b/b.test.mjs::one": "passed"}


def test_a_second_try_does_not_hide_a_failure(rig):
    rig.write({"a.test.mjs": TEST.replace("{}", "{ if (!process.env.AGAIN) throw new Error(); }")})
    assert rig.run("node --test || AGAIN=1 node --test").statuses == {"a.test.mjs::one": "failed"}


def test_a_runner_that_a_test_starts_is_left_alone(rig):
    inner = "execSync('unset NODE_TEST_CONTEXT; node --test inner.mjs')"
    outer = f"import {{execSync}} from 'node:child_process';\n{TEST.replace('{}', inner)}"
    rig.write({"inner.mjs": TEST, "a.test.mjs": outer})
    assert rig.run("node --test").statuses == {"a.test.mjs::one": "passed"}


def test_a_version_manager_that_calls_node_again_does_not_loop(rig, monkeypatch):
    manager = rig.folder / "manager"
    manager.mkdir()
    (manager / "node").write_text(f'#!/bin/sh\nPATH=$(echo "$PATH" | sed "s|{manager}:||")\nexec node "$@"\n')
    (manager / "node").chmod(0o755)
    monkeypatch.setenv("PATH", f"{manager}{os.pathsep}{os.environ['PATH']}")
    assert rig.run("node -p 1+1").output == "2\n"


def test_a_damaged_log_is_unreadable_and_a_cut_one_is_incomplete(folder):
    log = folder.path / "node-1.jsonl"
    log.write_text('{"event": "start"}\n{"event": "en')
    assert node.read(folder).value.incomplete
    log.write_text('{"event": "start"}\nnonsense\n{"event": "end"}\n')
    assert isinstance(node.read(folder), Unreadable)


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(
    ("given", "left"), [("{0}:/a b", "/a b"), ("/a:{0}:{0}:{0}2::/b:{0}", "/a:{0}2::/b"), ("/a", "/a"), ("{0}", "")]
)
def test_a_python_shim_takes_only_its_own_folder_off_the_path(tmp_path, shell, given, left):
    (tmp_path / "python").write_text('#!/bin/sh\nprintf %s "$PATH"\n')
    (tmp_path / "python").chmod(0o755)
    env, plan = {"PATH": str(tmp_path)}, ProbePlan(root=str(tmp_path), cache=str(tmp_path / f"{AWKWARD} [a]*$x}}"))
    python_env.install(RunFolder(tmp_path, plan), project({}), env)
    own = env["PATH"].split(os.pathsep)[0]
    seen = subprocess.check_output([require(shell), f"{own}/python"], env={"PATH": given.format(own)})
    assert os.fsdecode(seen) == left.format(own)
