"""beads and Backlog.md, and what stands in when they cannot be opened."""

import json

import pytest
from repos import Repo
from tracker_rig import StandInBd, backlog_task, issue, source, statuses

from couldfail.board.sources import beads
from couldfail.board.sources.tracked import read_tracked, stamp
from couldfail.core.readings import Absent, Found
from couldfail.ledger import stamps

ISSUES = [
    issue("gate-1", "Investigate"),
    issue("gate-2", status="closed", assignee="ana"),
    issue("gate-3", status="open", issue_type="gate"),
    issue("gate-4", status="in_progress", labels=["gate"]),
    issue("gate-5", status="invented", issue_type="gate", await_type="timer"),
]
EXPECTED = [("backlog", False), ("done", False), ("backlog", True), ("in_progress", True), ("backlog", False)]


@pytest.fixture
def bd(tmp_path, monkeypatch):
    return StandInBd(tmp_path, tmp_path / "bin", monkeypatch)


@pytest.fixture
def no_bd(tmp_path, monkeypatch):
    (tmp_path / ".beads").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


def test_bd_is_read_with_and_without_its_envelope(tmp_path, bd):
    for output in (ISSUES, {"schema_version": 1, "data": ISSUES}):
        bd.lists(output, "echo a warning >&2")
        tracked = read_tracked(tmp_path)
        assert ([(task.status, task.is_gate) for task in tracked.tasks], tracked.fallback) == (EXPECTED, None)
    bd.lists([])
    assert source(tmp_path, "beads").reading == Found(())


def test_a_projects_own_status_is_read_by_its_category(tmp_path, bd):
    custom = {"qa": "wip", "live": "done", "done_by_dev": "active"}
    listed = [{"name": name, "category": category} for name, category in custom.items()]
    (bd.folder / "statuses").write_text(json.dumps({"custom_statuses": listed}))
    bd.lists([issue(name, status=name) for name in custom])
    assert statuses(tmp_path) == {"qa": "in_progress", "live": "done", "done_by_dev": "backlog"}


def test_when_bd_fails_tasks_md_stands_in_and_the_reason_is_given(tmp_path, bd, monkeypatch):
    bd.lists("", "exit 4")
    assert "there is no tasks.md to stand in" in read_tracked(tmp_path).fallback
    (tmp_path / "tasks.md").write_text("- [ ] GATE-a: Go\n")
    for output, then, why in (
        ({"error": "no database"}, "exit 1", "no database"),
        ({"schema_version": 1, "data": {"error": "locked"}}, "", "locked"),
        ("", """echo '{"error": "on stderr"}' >&2; exit 1""", "failed: on stderr"),
        (ISSUES, "echo dolt is missing >&2; exit 1", "dolt is missing"),
        ("", "", "no list of issues"),
        ({"schema_version": 1}, "", "no list of issues"),
        ([{"id": "a-1"}], "", "`title`"),
        ("", "sleep 600", "no answer within"),
    ):
        bd.lists(output, then)
        monkeypatch.setattr(beads, "SECONDS", 0.05 if "sleep" in then else 60)
        tracked = read_tracked(tmp_path)
        assert why in tracked.sources[0].reading.why
        assert why in tracked.fallback and "tasks.md stands in" in tracked.fallback
        assert [task.id for task in tracked.tasks] == ["GATE-a"]


def test_a_tracker_outranks_the_file_but_hides_none_of_its_gates(tmp_path, bd):
    bd.lists([issue("A-1", status="closed"), issue("A-2", status="closed")])
    (tmp_path / "tasks.md").write_text("- [ ] A-1: Ship\n- [ ] A-2: gate: other\n- [ ] A-3: New\n")
    assert statuses(tmp_path) == {"A-1": "done", "A-2": "done", "A-2~2": "backlog", "A-3": "backlog"}


def test_without_bd_the_export_is_read_and_called_stale(tmp_path, no_bd):
    assert "bd is not installed" in source(tmp_path, "beads").reading.why
    before = stamp(tmp_path)
    lines = [{"_type": "memory", "key": "k"}, issue("gone", status="tombstone"), *ISSUES]
    text = "".join(json.dumps(line) + "\r\n" for line in lines)
    (tmp_path / beads.EXPORT).write_text(text, "utf-8-sig")
    tracked = read_tracked(tmp_path)
    assert [(task.status, task.is_gate) for task in tracked.sources[0].reading.value] == EXPECTED
    assert "may be stale" in tracked.fallback
    assert stamp(tmp_path) != before
    (tmp_path / beads.EXPORT).write_text(text + '{"id": "cut')
    assert source(tmp_path, "beads").reading.why.startswith(".beads/issues.jsonl:8: ")


def test_backlog_md_takes_its_statuses_from_its_config(tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "TICK_NANOSECONDS", 0)
    work = Repo(tmp_path).write({"backlog/ideas.txt": "not Backlog.md's"})
    assert source(tmp_path, "Backlog.md").reading == Absent()
    work.write({
        "backlog/config.yml": 'statuses: ["Neu", "Prüfung", "Fertig"]',
        "backlog/tasks/readme.md": "About this folder",
        "backlog/tasks/task-10 - a.md": backlog_task("task-10", "Neu", more="assignee: [@ana, @bo]\nlabels: [gate]\n"),
        "backlog/tasks/task-2 - a.md": backlog_task("task-2", "Prüfung").replace("\n", "\r\n"),
        "backlog/tasks/task-3 - a.md": backlog_task("task-3", "Other"),
        "backlog/completed/task-1 - a.md": backlog_task("task-1", "fertig", "2024"),
        "backlog/archive/tasks/task-4 - a.md": backlog_task("task-4", "Neu"),
    })  # fmt: skip
    assert statuses(tmp_path) == {"task-1": "done", "task-2": "in_progress", "task-3": "backlog", "task-10": "backlog"}
    gate = read_tracked(tmp_path).tasks[-1]
    assert (gate.is_gate, gate.owner, gate.description) == (True, "ana, bo", "status: of the text")
    before = stamp(tmp_path)
    work.write({"backlog/tasks/task-3 - a.md": backlog_task("task-3", "Fertig")})
    assert stamp(tmp_path) != before
    work.write({"backlog/config.yml": "statuses: [Neu, Done, Fertig]"})
    assert statuses(tmp_path)["task-3"] != "done"


def test_backlog_md_may_live_where_the_root_config_says(tmp_path):
    work = Repo(tmp_path).write({"backlog.config.yml": 'backlog_directory: "plan"'})
    assert "plan, which does not exist" in source(tmp_path, "Backlog.md").reading.why
    work.write({"plan/tasks/a.md": backlog_task("A-1", "Done")})
    assert statuses(tmp_path) == {"A-1": "done"}


def test_a_broken_backlog_file_is_named(tmp_path):
    work = Repo(tmp_path).write({"backlog/tasks/a.md": backlog_task("A-1", "To Do")})
    for text, why in (
        ("# Only prose", "no front matter"),
        (backlog_task("A-2", "[open"), "not valid YAML"),
        (backlog_task("", "Done"), "no id"),
        ("---\n" + "[" * 9000 + "]" * 9000 + "\n---\n", "YAML"),
    ):
        result = source(work.write({"backlog/tasks/b.md": text}).root, "Backlog.md")
        assert "backlog/tasks/b.md" in result.reading.why and why in result.reading.why
        assert [task.id for task in result.tasks] == ["A-1"]
    work.write({"backlog/config.yml": "a: b\nc: d: e"})
    assert "backlog/config.yml:2: not valid YAML" in read_tracked(tmp_path).fallback
