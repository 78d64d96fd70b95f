"""What we store for git stays under the cap, and out of the user's `.git`."""

import os
import shutil
from pathlib import Path

import pytest
from gate_rig import Agent, at_work
from outside_tools import require
from repos import UNIT, UNIT_FIX

from couldfail.core.errors import UnavailableError
from couldfail.workspace.gc import Stored, collect, surplus
from couldfail.workspace.git import Repository
from couldfail.workspace.quick_fingerprint import fingerprint
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import state_home

MIB = 2**20


def stored_mib():
    return sum(path.stat().st_size for path in state_home().glob("projects/*/objects/*/*")) // MIB


def age_objects():
    for path in state_home().glob("projects/*/objects/*/*"):
        os.utime(path, (path.stat().st_mtime - 60,) * 2)


def checked_out(repository, tree, folder):
    folder.mkdir()
    with repository.scratch_index() as index:
        repository.git("read-tree", "--reset", "-u", tree, index=index, work_tree=folder)
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.bin")}


def git_files(work):
    return {path: path.stat().st_mtime_ns for path in (work.root / ".git").rglob("*")}


@pytest.fixture
def with_lfs(repo):
    require("git-lfs")

    def make(name="lfs 'project'", storage=None):
        work = repo(name=name)
        work.git("lfs", "install", "--local")
        if storage:
            work.git("config", "lfs.storage", storage)
        work.git("lfs", "track", "*.bin")
        return work.write({"kept.bin": b"kept", "edited.bin": b"old"}).commit()

    return make


def test_the_newest_that_fit_are_kept():
    spare = [Stored(written, 4, Path(str(written))) for written in (1, 3, 2)]
    assert surplus(spare, 9, now=4) == {Path("1")}
    assert len(surplus(spare, 0, now=4)) == len(surplus(spare, 99, now=1e9)) == 3


@pytest.mark.parametrize("kind", ["loose", "packed", "lfs"])
def test_gc_frees_all_but_what_a_run_holds(repo, with_lfs, tmp_path, kind):
    work = with_lfs() if kind == "lfs" else repo(UNIT)
    if kind == "packed":
        work.git("config", "core.bigFileThreshold", "100k")
    snapshot(Repository(work.write({"a.bin": os.urandom(MIB)}).root))
    running = Repository(work.write({"a.bin": (held := os.urandom(MIB))}).root)
    tree = snapshot(running).tree
    age_objects()
    collect()
    assert stored_mib() == 2
    collect(everything=True)
    assert stored_mib() == 1
    assert checked_out(running, tree, tmp_path / "copy")["a.bin"] == held
    del running
    collect(everything=True)
    assert stored_mib() == 0


def test_the_cap_holds_without_gc_and_spares_a_sessions_base(repo, monkeypatch):
    monkeypatch.setenv("COULDFAIL_DISK_GB", "0.002")
    work = repo(UNIT).write({"notes.txt": "Untracked, and in the base."})
    agent = at_work(work)
    for _ in range(4):
        work.write({"dev.db": os.urandom(MIB)})
        agent.prompt()
    assert stored_mib() <= 2
    assert work.run("gc", "--all").code == 0
    assert "unjudged" not in agent.writes(UNIT_FIX).stop("Fixed add().").told


def test_a_session_whose_base_was_collected_says_so(repo):
    work = repo(UNIT).write({"notes.txt": "Untracked, and in the base."})
    agent = at_work(work)
    agent.stop("")
    agent.send("SessionEnd")
    work.write({"notes.txt": None}).run("gc", "--all")
    assert "no longer in git's objects" in Agent(work, source="resume").started.told


@pytest.mark.parametrize("storage", [None, "elsewhere"])
def test_lfs_files_are_whole_on_both_sides_and_git_is_untouched(with_lfs, tmp_path, storage):
    work, inner = with_lfs(storage=storage), with_lfs("inner")
    shutil.move(inner.root, work.root / "inner")
    work.git("add", "inner")
    work.write({"edited.bin": b"new", "added.bin": b"x" * 200_000, "inner/edited.bin": b"odd"})
    before = git_files(work), work.state()
    repository = Repository(work.root)
    assert fingerprint(str(work.root))
    new = checked_out(repository, snapshot(repository).content, tmp_path / "new")
    assert new == {str(path.relative_to(work.root)): path.read_bytes() for path in work.root.rglob("*.bin")}
    assert checked_out(repository, "HEAD", tmp_path / "old") == {"kept.bin": b"kept", "edited.bin": b"old"}
    assert (git_files(work), work.state()) == before


def test_an_lfs_file_that_was_never_fetched_is_an_error(with_lfs, tmp_path):
    work = with_lfs().write({"edited.bin": b"new"})
    shutil.rmtree(work.root / ".git/lfs/objects")
    with pytest.raises(UnavailableError, match=r"edited\.bin.*git lfs fetch"):
        checked_out(Repository(work.root), "HEAD", tmp_path / "old")


@pytest.mark.parametrize("packed", [False, True])
def test_the_times_of_the_users_objects_stay(repo, packed):
    work = repo(UNIT | {"deep/a.txt": "a"})
    if packed:
        work.git("gc", "-q")
    work.write(UNIT | {"copy.txt": "a"})
    before, repository = git_files(work), Repository(work.root)
    snapshot(repository)
    assert git_files(work) == before


def test_committed_crlf_and_a_sparse_index_are_no_change(repo):
    work = repo({"in/a.txt": b"a\r\n", "out/b.txt": "b"}).write({".gitattributes": "* text=auto\n"}).commit()
    for sparse in (False, True):
        if sparse:
            work.git("sparse-checkout", "set", "--sparse-index", "in")
        os.utime(work.root / "in/a.txt", (1e9 + sparse,) * 2)
        assert snapshot(Repository(work.root)).tree == work.git("rev-parse", "HEAD^{tree}")
