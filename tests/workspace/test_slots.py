import os
import shutil
import subprocess

import pytest

from couldfail.workspace.gc import collect
from couldfail.workspace.git import Repository
from couldfail.workspace.ignored import Policy, stamps
from couldfail.workspace.slots import take_slot
from couldfail.workspace.snapshot import snapshot

IGNORES = {".gitignore": "node_modules/\ngen/\n.env*\ndata/\n", "a": "1", "pkg/lib/index.js": "1"}


def sync(slot, project, policy=None):
    policy = policy or Policy()
    work = snapshot(Repository(project.root))
    slot.sync(work.content, stamps(project.root, work.ignored, policy), policy)
    return {
        str(path.relative_to(slot.root)) for path in slot.root.rglob("*") if ".git" not in path.parts and path.is_file()
    }


@pytest.fixture
def project(repo):
    return repo(IGNORES)


@pytest.fixture
def slot(project):
    with take_slot(Repository(project.root)) as slot:
        yield slot


def test_whatever_a_run_did_to_the_copy_is_undone(project, slot):
    files = sync(slot, project.write({"gen/x": "1", "node_modules/p/i.js": "1"}))
    for name in ("a", "gen/x", "node_modules/p/i.js", "stray", "gen/stray", "pkg/stray"):
        (slot.root / name).write_text("2")
    shutil.rmtree(slot.root / "pkg/lib")
    assert sync(slot, project) == files
    assert {(slot.root / name).read_text() for name in files - {".gitignore"}} == {"1"}
    assert (project.root / "gen/x").read_text() == (project.root / "node_modules/p/i.js").read_text() == "1"


def test_only_what_changed_is_written_again(project, slot):
    sync(slot, project.write({"gen/x": "1", "gen/y": "1", "gen/z": "1"}))
    before = {name: (slot.root / name).stat().st_ctime_ns for name in ("gen/y", "pkg/lib/index.js")}
    assert "gen/z" not in sync(slot, project.write({"a": "2", "gen/x": "2", "gen/z": None}))
    assert (slot.root / "a").read_text() == (slot.root / "gen/x").read_text() == "2"
    assert {name: (slot.root / name).stat().st_ctime_ns for name in before} == before


def test_env_files_are_copied_and_caches_only_when_named(project, slot):
    project.write({".env": "A=1", ".env.test": "A=2", "gen/.env": "A=3", "gen/.cache/a": ""})
    assert {name for name in sync(slot, project) if ".env" in name or ".cache" in name} == {
        ".env",
        ".env.test",
        "gen/.env",
    }
    assert "gen/.cache/a" in sync(slot, project, Policy(copy=(".cache",)))


@pytest.mark.parametrize("absolute", [False, True])
def test_a_workspace_link_leads_into_the_copy(project, slot, absolute):
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/lib").symlink_to(project.root / "pkg/lib" if absolute else "../pkg/lib")
    sync(slot, project)
    assert (slot.root / "node_modules/lib").resolve() == slot.root / "pkg/lib"


def test_what_is_over_the_cap_is_named_and_can_be_linked(project, slot, monkeypatch):
    monkeypatch.setenv("COULDFAIL_DISK_GB", "0.0001")
    assert "data/big" not in sync(slot, project.write({"data/big": b"x" * 200_000}))
    assert list(slot.left_out) == ["data"]
    sync(slot, project, Policy(link=("data",)))
    assert (slot.root / "data").resolve() == project.root / "data"


def test_the_copy_has_the_history_and_no_way_to_push(project, slot, repo):
    remote = repo(name="remote")
    project.git("remote", "add", "origin", remote.root)
    project.git("tag", "v1")
    sync(slot, project)

    def git(*args):
        return subprocess.run(["git", *map(str, args)], cwd=slot.root, capture_output=True, text=True)

    assert git("describe", "--tags", "--dirty").stdout == "v1\n"
    assert git("commit", "--allow-empty", "-m", "x").returncode == 0
    assert all(git("push", "--no-verify", to, "HEAD:refs/heads/x").returncode for to in ("origin", remote.root))
    assert slot.git.attempts() == ["push", "push"]
    assert remote.git("for-each-ref") == ""
    sync(slot, project)
    assert git("rev-parse", "HEAD").stdout.strip() == project.git("rev-parse", "HEAD")


def test_two_runs_get_two_slots_and_gc_spares_those_in_use(project, slot):
    with take_slot(Repository(project.root)) as second:
        sync(second, project)
    assert second.root != slot.root
    assert collect().removed == 0
    totals = collect(everything=True)
    assert (totals.removed, totals.in_use, second.root.exists()) == (1, 1, False)


def test_gc_removes_the_slot_of_a_worktree_that_is_gone(project):
    with take_slot(Repository(project.root)) as slot:
        sync(slot, project)
    os.rename(project.root, project.root.with_name("moved"))
    assert collect().removed == 1
