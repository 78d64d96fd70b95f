"""What release 6ef100f stored, and what it then answered. Never regenerate it: it stands for what users have."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from gate_rig import AS_A_PERSON
from repos import Repo

from couldfail.workspace.project import project_at
from couldfail.workspace.state import folder_name, state_home

SAMPLE = Path(__file__).with_name("release-6ef100f")
PROJECT = folder_name("shop", Path("/home/user/shop/.git"))
"""Worked out anew, since a release that named it otherwise would not find it."""


@pytest.fixture
def shop(tmp_path):
    """Its private key is not kept, so this is also a user who has rotated keys since."""
    work = Repo(tmp_path / "shop")
    shutil.copytree(SAMPLE / "state/keys", state_home() / "keys")
    project = shutil.copytree(SAMPLE / "state/projects" / PROJECT, project_at(work.root).state)
    with closing(sqlite3.connect(project / "ledger.sqlite")) as ledger:
        ledger.executescript((SAMPLE / "ledger.sql").read_text())
    history = (SAMPLE / "history.txt").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=work.root, input=history, check=True)
    work.git("remote", "add", "origin", "https://example.com/shop.git")
    work.git("reset", "-q", "--hard")
    return work


def as_far_as(then, now):
    """A later release may add keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


@pytest.mark.sqlite_only
@pytest.mark.parametrize("file", sorted(SAMPLE.glob("answers/*.json")), ids=lambda file: file.stem)
def test_it_gives_the_same_answers(shop, file):
    now = shop.run(*file.stem.split("_"), "--json").out
    now = now.replace(str(state_home()), "/home/user/state").replace(project_at(shop.root).name, PROJECT)
    then = json.loads(file.read_text())
    assert as_far_as(then, json.loads(now)) == then


@pytest.mark.sqlite_only
def test_work_goes_on_from_it(shop):
    for words in ("verify --task open-1", "task close open-1", "incident replay", "log --check"):
        assert (answer := shop.run(*words.split(), env=AS_A_PERSON)).code == 0, answer


def test_its_exported_lesson_is_taken_by_another_project(repo):
    other = repo({"notes.md": ""})
    assert "L-" in other.run("lesson", "import", SAMPLE / "lesson.json", env=AS_A_PERSON).out
    assert "Test each limit at its boundary" in other.run("lesson", "show", "L-1").out


@pytest.mark.sqlite_only
def test_it_moves_to_postgresql(shop, shared_server, tmp_path):
    there = {"COULDFAIL_DATABASE_URL": shared_server.new_schema()}
    assert shop.run("log", "export", tmp_path / "ledger.jsonl").code == 0
    assert (answer := shop.run("log", "import", tmp_path / "ledger.jsonl", env=there)).code == 0, answer
    names = [shop.run("log", "--json", env=env).json["project"] for env in ({}, there)]
    for words in ("log --json", "task list --json", "incident list --json", "lesson list --json"):
        assert shop.run(*words.split(), env=there).out == shop.run(*words.split()).out.replace(*names)
    assert shop.run("log", "--check", env=there).code == 0
