"""tasks.md as people type it."""

import codecs
from pathlib import Path

import pytest
from tracker_rig import source, statuses

from couldfail.board.sources import files
from couldfail.board.sources.tracked import read_tracked, stamp
from couldfail.board.sources.words import status_of
from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.ledger import stamps

HEAD = "| id | title | status |\n|---|---|---|\n"
ONE = "- [ ] TASK-1: First\n"


def read(folder, text):
    (folder / "tasks.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return source(folder, "tasks.md")


def found(folder, text):
    reading = read(folder, text).reading
    assert isinstance(reading, Found), reading
    return reading.value


def test_the_manuals_example(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/task-sources.md").read_text()
    tasks = found(tmp_path, manual.split("```markdown")[1].split("```")[0])
    assert [task.status for task in tasks] == ["done", "in_progress", "backlog", "done", "backlog"]
    assert [task.id for task in tasks if task.awaits_approval] == ["GATE-ship", "GATE-arch"]


def test_checkboxes_in_every_spelling(tmp_path):
    for status, lines in {
        "backlog": ["- [ ] TASK-1: Go", "* [] TASK-1 Go", "\t+ [ ] **TASK-1**: Go", "1. [ ] `TASK-1` - Go", "-[ ]TASK-1:Go", "> - [ ] [TASK-1](u): Go", "[ ] [TASK-1] Go", "- [\u00a0] **TASK-1:** Go", "- [?] TASK-1: Go", "\x1b[1m- [ ] TASK-1: Go\x1b[0m", "- [o] TASK-1: Go", "### [ ] TASK-1: Go", "- [ ] TASK-1: Go <!-- - [x] no -->"],
        "done": ["- [x] TASK-1: Go", "  12) [X] TASK-1: Go", "• [ x] ~~TASK-1: Go~~", "- [✓] TASK-1: Go", "- \\[x\\] TASK-1: Go", "- **[x] TASK-1: Go**", "- [done] TASK-1: Go"],
        "in_progress": ["- [-] TASK-1: Go", "- [~] TASK-1: Go", "- [WIP] TASK-1: Go"],
        "blocked": ["- [!] TASK-1: Go", "- [ ] TASK-1: Go [blocked]"],
    }.items():  # fmt: skip
        for line in lines:
            assert [(t.id, t.title, t.status) for t in found(tmp_path, line)] == [("TASK-1", "Go", status)], line


def test_a_checkbox_has_an_owner_and_a_description(tmp_path):
    first, inner = found(
        tmp_path, "- [ ] T001 [P] Use `**/*.py` [qa-bot] [~42min]\n  More\n  - [x] 1.1 Part @ana\nProse\n"
    )
    assert (first.id, first.title, first.owner, first.description) == ("T001", "[P] Use **/*.py", "qa-bot", "More")
    assert (inner.id, inner.owner, inner.line) == ("1.1", "ana", 3)


def test_a_pipe_in_a_checkbox_makes_no_table(tmp_path):
    tasks = found(
        tmp_path, HEAD + "# | title | status\n-|-|-\n- [ ] a | b | c\n[x] d | e\n• [o] f | g\n  GATE-a reads `h|i`\n"
    )
    assert [task.title for task in tasks] == ["a | b | c", "d | e", "f | g"]
    assert [task.id for task in found(tmp_path, "# | title | status\n-|-|-\n7 | a | open")] == ["7"]


def test_a_row_with_no_id_keeps_the_one_that_it_is_given(tmp_path):
    before = found(tmp_path, "- [ ] UTF-8 support\n- [ ] Follow-up: call\n")
    after = found(tmp_path, "- [ ] New\n- [x] UTF-8 support\n- [ ] Follow-up: call\n")
    assert [task.title for task in before] == ["UTF-8 support", "Follow-up: call"]
    assert [task.id for task in before] == [task.id for task in after[1:]]


def test_tables_in_every_layout(tmp_path):
    for text in (
        HEAD + "| A-1 | a\\|b | done |",
        HEAD + "| **A-1** | `a|b` | ✅ Done (PR 4) | |",
        HEAD + "| **Phase 2** | | |\n| | | |\n\n| [A-1](u) | a\\|b | x |",
        "Status | Size | TITLE | Id\n:-- | --- | :-: | --\nclosed | M | a\\|b | A-1",
        "| id | title | status |\n| A-1 | a\\|b | done",
        "| Task | Description | State | Notes |\n|-|-|-|-|\n| A-1 | a\\|b | done |",
        "| Done | Task |\n|-|-|\n| [x] | A-1: a\\|b |",
        "| metric | value |\n|-|-|\n| p50 | 4 |\n\n" + HEAD + "| A-1 | a\\|b | done |\n\n| id | severity | finding | status |\n|-|-|-|-|\n| F-1 | P1 | leak | open |",
        "| Status | Meaning |\n|-|-|\n| done | it is |\n\n" + HEAD + "| A-1 | a\\|b | done |\n\n| Task | Needs |\n|-|-|\n| A-1 | none |",
    ):  # fmt: skip
        assert [(t.id, t.title, t.status) for t in found(tmp_path, text)] == [("A-1", "a|b", "done")], text


def test_only_a_plain_yes_is_done():
    for word in ("Done", "**CLOSED**", "✅", "✅ done", "done (3 May)", "done 2026-05-03", "Done by Ana", "~~open~~ done", "done - see PR"):  # fmt: skip
        assert status_of(word) == "done", word
    for word in ("not done", "NOT_DONE", "undone", "done?", "done (?)", "almost done", "done soon", "90% done", "✅ not done", "❌ done", "~~done~~", "done (reopened)", "closed → open", "done: no", "approved pending QA", "x-ray", "banana", "", "[ ] done", "cancelled", "done-ish"):  # fmt: skip
        assert status_of(word) != "done", word
    assert {status_of(word) for word in ("in_progress", "In-Progress", "🚧 WIP", "doing (Ana)")} == {"in_progress"}
    assert {status_of(word) for word in ("blocked", "⛔ Blocked: keys", "rejected")} == {"blocked"}


def test_a_gate_is_a_whole_word(tmp_path):
    gates = ["GATE-arch: Review", "T-1: gate:ship", "T-1: Security gate", "**Gate:** launch", "T-1: Go [gate]"]
    others = [
        "T-1: Investigate: why",
        "T-1: API gateway",
        "GATEWAY-1: Go",
        "T-1: Add a feature gate",
        "T-1: Tidy gate.py",
    ]
    for text in gates + others:
        assert found(tmp_path, f"- [ ] {text}")[0].is_gate == (text in gates), text
    rows = found(
        tmp_path,
        HEAD
        + "| GATE-a | Go | huh |\n| A-1 | gate: b | open |\n| A-2 | Delegate: c | open |\n| GATE-d | Go | blocked |",
    )
    assert [task.awaits_approval for task in rows] == [True, True, False, False]


def test_what_only_looks_like_a_task_is_none(tmp_path):
    for text in (
        "",
        "# Tasks\n\nNothing yet. Write `- [ ] ID: title`, or a | b.\n- an idea\n- [x](link)\n- [1] A footnote\n",
        f"```md\n{ONE}~~~\n{HEAD}| A-1 | a | open |\n```\n",
        f"````\n```\n{ONE}```\n````\n  ~~~\n  {ONE}  ~~~\n",
        f"<!--\n{ONE}-->\n<!-- {ONE[:-1]} -->\n",
        HEAD,
        HEAD + "| _Nothing here_ |\n| **Later** |\n| (empty) |\n| No tasks yet |\n",
        "All done, and TASK-3 was archived.\nADR-7 says why, in short, and is closed\n",
        "| feature | value |\n|-|-|\n| latency | 50ms |\n",
    ):
        assert found(tmp_path, text) == (), text
    assert (
        len(
            found(
                tmp_path, f"Use `<!--` here\n{ONE}```x``` too\n- [ ] TASK-2: b\n- ADR-7: a decision\n- TASK-1: a note"
            )
        )
        == 2
    )


def test_a_row_that_did_not_parse_is_named(tmp_path):
    for text, line in (
        (HEAD + "| GATE-a | x | y | open |", 3),
        (HEAD + "| GATE-a | open |", 3),
        ("| id | title | owner |\n|-|-|-|\n| B-1 | Go | ana |", 3),
        ("| id | stand | status |\n|-|-|-|\n| B-1 | Go | open |", 3),
        ("| GATE-a | Go | open |", 1),
        (HEAD + "| api-7 |", 3),
        (HEAD + "| rel-", 3),
        ("| - [ ] GATE-a: Go |", 1),
        ("│ GATE-a │ Go │ open │", 1),
        ("GATE-a\tGo\topen", 1),
        ('TASK-2,"Go",todo', 1),
        ("<tr><td>GATE-a</td><td>Go</td><td>open</td></tr>", 1),
        ("  - GATE-a: Go", 1),
        ("- [ TASK-2: Go", 1),
        ("- [xx] TASK-2: Go", 1),
        ("- ( ) Go", 1),
        ("- 🔥 [ ] Go on", 1),
        ("Then: - [ ] Go on", 1),
        ("- TASK-2: Go", 1),
        ("- ✅ GATE-a: Go", 1),
        ("- B-2 [x] Go", 1),
        ("\n```\n- [ ] GATE-a: Go", 2),
        ("<!-- later\n- [ ] GATE-a: Go", 1),
    ):
        for above in ("", ONE + "\n"):
            result = read(tmp_path, above + text)
            assert isinstance(result.reading, Unreadable), above + text
            assert result.reading.why.startswith(f"tasks.md:{line + above.count(chr(10))}: "), text
            assert len(result.tasks) == bool(above)
    for alone in (
        "### T01: Go\nStatus: open",
        "| Estado | Title |\n|-|-|\n| HECHO | Go |",
        "- ✅ Go",
        HEAD + "| a broken row |",
        "TASK-1 Go\nTASK-2 Stop",
        "tasks:\n  - id: GATE-a\n    title: Go",
        '[{"id": "TASK-1", "title": "Go"}]',
    ):
        assert isinstance(read(tmp_path, alone).reading, Unreadable), alone


def test_a_mention_or_a_heading_beside_tasks_is_no_broken_row(tmp_path):
    text = f"{ONE}  - GATE-a: after this\n  - B-2: a note\n\nTASK-9 was dropped.\n\n{HEAD}| Follow-up |\n| **Later**\n| GATE-a | Go | open |"
    assert [task.id for task in found(tmp_path, text)] == ["TASK-1", "GATE-a"]


@pytest.mark.parametrize("name", ["tasks.md", "backlog/tasks/a.md", ".beads/issues.jsonl"])
def test_a_file_that_could_still_change_within_its_tick_is_read_again(repo, monkeypatch, name):
    work = repo().write({name: ONE})
    monkeypatch.setattr(stamps, "TICK_NANOSECONDS", 10**18)
    assert stamp(work.root) != stamp(work.root)


def test_encodings_and_line_ends(tmp_path):
    text = "- [x] A-1: Café\n\n" + HEAD + "| A-2 | b | open |\n"
    for data in (
        codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        text.replace("\n", "\r").encode("cp1252"),
        text.encode("utf-16"),
        codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    ):
        assert [(task.title, task.line) for task in found(tmp_path, data)] == [("Café", 1), ("b", 5)]


def test_a_repeated_id_hides_no_gate(tmp_path):
    read(
        tmp_path,
        "- [x] GATE-a: Go\n- [ ] GATE-a: Go\n- [x] A-1: b\n- [x] A-2: c\n\n"
        + HEAD
        + "| A-1 | b | open |\n| A-2 | gate: d | open |",
    )
    assert statuses(tmp_path) == {
        "GATE-a": "done",
        "GATE-a~2": "backlog",
        "A-1": "done",
        "A-2": "done",
        "A-2~2": "backlog",
    }


def test_both_usual_files_are_read_unless_the_contract_names_one(repo, monkeypatch):
    work = repo().write({"TASKS.md": ONE, ".great_cto/tasks.md": "- [ ] TASK-2: b", "my plan.md": "- [ ] TASK-3: c"})
    (work.root / "Tasks.md").exists() or (work.root / "Tasks.md").symlink_to("TASKS.md")
    assert list(statuses(work.root)) == ["TASK-1", "TASK-2"]
    monkeypatch.setattr(stamps, "TICK_NANOSECONDS", 0)
    before = stamp(work.root)
    assert stamp(work.root) == before
    work.write({"couldfail.toml": '[board]\ntasks = "./my plan.md"'})
    assert list(statuses(work.root)) == ["TASK-3"]
    assert stamp(work.root) != before


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("couldfail.toml", '[board]\ntasks = "plan.md"', "plan.md does not exist"),
        ("couldfail.toml", '[board]\ntasks = "../plan.md"', "inside the repository"),
        ("couldfail.toml", '[board]\ntask = "plan.md"', "did you mean 'tasks'"),
        ("tasks.md/inner", "", "tasks.md is a folder"),
        ("tasks.md", None, "tasks.md is a link to nothing"),
        (".great_cto", None, ".great_cto/tasks.md is a link to nothing"),
        ("tasks.md", f"a\n<<<<<<< HEAD\n{ONE}=======\n>>>>>>> b\n", "tasks.md:2: an unresolved merge conflict"),
        ("tasks.md", "\x89PNG\0\0", "is not text"),
        ("tasks.md", files.MAX_BYTES + 1, "limit of 8 MB"),
    ],
)
def test_a_file_that_cannot_be_read_is_not_absent(tmp_path, name, content, why):
    assert [each.reading for each in read_tracked(tmp_path).sources] == [Absent()] * 3
    before, path = stamp(tmp_path), tmp_path / name
    path.parent.mkdir(exist_ok=True)
    if content is None:
        path.symlink_to("gone")
    else:
        path.write_text(content if isinstance(content, str) else "a" * content)
    assert why in source(tmp_path, "tasks.md").reading.why
    assert stamp(tmp_path) != before
