"""State belongs to a repository. `release-4689b20` is what that release stored: never regenerate it."""

import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from gate_rig import AS_A_PERSON, Agent, at_work
from msgspec.structs import replace
from repos import UNIT, UNIT_FIX, Repo

from couldfail.board.views.checkout import recorded_root
from couldfail.core.errors import UnavailableError
from couldfail.gate.session import sessions_in
from couldfail.workspace.git import Repository
from couldfail.workspace.lineage import RepositoryRecord, Sighting, recognised
from couldfail.workspace.state import folder_name, state_home

SAMPLE = Path(__file__).with_name("release-4689b20")
BEGIN = "git init -q -b main {0} a; cd a; echo {1} >f; git add f; git commit -qm one"
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Equal content makes an equal commit."""
    for role in ("AUTHOR", "COMMITTER"):
        for key, value in {"NAME": "Dev", "EMAIL": "dev@example.invalid", "DATE": "2020-01-01T00:00:00Z"}.items():
            monkeypatch.setenv(f"GIT_{role}_{key}", value)
    return lambda script: subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True, capture_output=True)


def name_of(folder):
    repository = Repository(folder)
    assert repository.objects.is_dir()
    return repository.project


@pytest.mark.parametrize("template", ["", "--template="])
@pytest.mark.parametrize(
    ("script", "where", "same"),
    [
        ("rm -rf a; " + BEGIN.format("{0}", 1), "a", False),
        ("rm -rf a; " + BEGIN.format("{0}", 2), "a", False),
        ("rm -rf a; git init -q a", "a", False),
        ("cp -a a b", "b", False),
        ("git clone -q a b", "b", False),
        (f"cd a; git commit -q --amend -m two; git config x.y z; {PRUNE}", "a", True),
        (f"cd a; git checkout -q --orphan o; git commit -qm o; git branch -D main; {PRUNE}", "a", True),
        ("echo text > a/.git/description", "a", True),
        ("mv a b", "b", True),
        ("cp -a a b; rm -rf a", "b", True),
        ("git -C a worktree add -q ../b", "b", True),
        ("tar cf t a; rm -rf a; tar xf t", "a", True),
        ("git clone -q --bare a up; rm -rf a; git clone -q up a", "a", True),
    ],
)
def test_which_repository_is_the_same(shell, tmp_path, template, script, where, same):
    shell(BEGIN.format(template, 1))
    before = name_of(tmp_path / "a")
    shell(script.format(template))
    assert (name_of(tmp_path / where) == before) is same
    assert (state_home() / "projects" / before).is_dir()


def test_a_first_commit_and_shallow_clones_change_nothing(shell, tmp_path):
    shell("git init -q -b main a")
    first = name_of(tmp_path / "a")
    shell(BEGIN.format("", 1))
    assert name_of(tmp_path / "a") == first
    again = 'git -C a commit -q --allow-empty -m more; rm -rf b; git clone -q --depth=1 "file://$PWD/a" b'
    names = set()
    for script in (again, again, "git -C b fetch -q --unshallow"):
        shell(script)
        names.add(name_of(tmp_path / "b"))
    assert len(names) == 1


def test_a_moved_repository_keeps_its_state_from_its_successor(shell, tmp_path):
    shell(BEGIN.format("", 1))
    before = name_of(tmp_path / "a")
    shell("mv a b; " + BEGIN.format("", 1))
    with ThreadPoolExecutor(4) as pool:
        (successor,) = set(pool.map(name_of, [tmp_path / "a"] * 4))
    assert successor != before == name_of(tmp_path / "b")
    assert recorded_root(state_home() / "projects" / before) == tmp_path / "b"


def test_a_reused_inode_is_another_folder_also_where_no_birth_is_kept():
    then = Sighting(path="/a/.git", inode=7, born=None, made=5_000_000_001, first_commit=5 * 10**9, heads=("c",))
    records = [RepositoryRecord(name="old", seen=then)]
    assert recognised(replace(then, path="/b/.git"), records, {"c"}, {"old"})
    assert not recognised(replace(then, made=5_900_000_000), records, set(), {"old"})
    assert not recognised(
        replace(then, born=2, made=5_900_000_000),
        [RepositoryRecord(name="old", seen=replace(then, born=1))],
        {"c"},
        {"old"},
    )


def test_in_a_shared_ledger_too(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("COULDFAIL_DATABASE_URL", "postgresql:///never-opened")
    shell(BEGIN.format("", 1))
    old = name_of(tmp_path / "a")
    shell("rm -rf a; " + BEGIN.format("", 1) + "; git clone -q . ../clone")
    new = name_of(tmp_path / "a")
    assert old != new == name_of(tmp_path / "clone")
    shell("mv a b")
    assert name_of(tmp_path / "b") == new


def test_a_damaged_record_is_an_error(repo):
    work = repo(UNIT)
    name_of(work.root)
    next(state_home().glob("repositories/*/*.json")).write_text("{")
    with pytest.raises(UnavailableError, match="damaged"):
        Repository(work.root)


def test_sessions_stay_with_their_repository(repo):
    work = repo(UNIT)
    at_work(work).writes(UNIT_FIX)
    moved = work.root.rename(work.root.with_name("moved"))
    Agent(repo(UNIT), "s2")
    Agent(Repo(moved), "s3")
    found = [{each.id for _, each in sessions_in(str(root), within_seconds=600)} for root in (work.root, moved)]
    assert found == [{"s2"}, {"s1", "s3"}]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("related", [True, False])
def test_released_state_stays_with_its_repository(tmp_path, related):
    root = tmp_path / "shop"
    state = state_home() / "projects" / folder_name("shop", root / ".git")
    for folder, file in ((state, "head.json"), (state_home() / "keys", "signing.pub")):
        folder.mkdir(parents=True)
        shutil.copyfile(SAMPLE / file, folder / file)
    with closing(sqlite3.connect(state / "ledger.sqlite")) as ledger:
        ledger.executescript((SAMPLE / "ledger.sql").read_text())
    os.utime(state / "head.json", (1e9, 1e9))
    work = Repo(root, None if related else UNIT)
    if related:
        history = (SAMPLE / "history.txt").read_bytes()
        subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=history, check=True)
    assert ("old-1" in work.run("task", "list").out) is related
    work = Repo(root.rename(tmp_path / "moved"))
    assert ("L-1" in work.run("lesson", "list", env=AS_A_PERSON).out) is related
    assert work.run("log", "--check").code == 0
    assert (state / "ledger.sqlite").exists()
