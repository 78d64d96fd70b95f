"""What the inbox, the tasks and the health page hold."""

import shutil

import pytest
from board_rig import GATE, Board, enter, note, state_of
from lesson_rig import Lessons, as_a_person  # noqa: F401
from pipeline_rig import PIPELINE, line, log, record, run, states
from repos import UNIT, UNIT_FIX

from couldfail.board.views.sources import AllClear, SourceReading
from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.report import Finding, Level

PARTIAL = {"overrides": ({"kind": "partial", "reason": "a subagent's stop"},)}


def test_a_claim_waits_until_a_whole_supported_verdict_on_its_task_answers_it(work, board):
    assert board.ask("/api/inbox").json["all_clear"]
    enter(work, "contradicted", "T-1")
    enter(work, "unverified", "T-2")
    enter(work, "contradicted", "T-3", proof={"form": "fix"})
    enter(work, "contradicted", proof={"form": "score"})
    items = board.ask("/api/inbox").json["items"]
    assert [(each["task"], each["next"], each["reason"]) for each in items] == [
        ("T-1", "Fix the code.", None),
        ("T-2", "Add a test.", "blind"),
    ]
    enter(work, "supported", "T-2")
    enter(work, "supported", "T-1", proof={"form": "fix"})
    enter(work, "supported", "T-1", **PARTIAL)
    enter(work, "supported")
    assert board.inbox() == [("contradicted", "T-1")]
    enter(work, "supported", "T-1")
    assert board.ask("/").texts("#all-clear h2") == ["All clear"]


@pytest.mark.parametrize("placed", [True, False])
def test_a_rerun_of_an_old_pass_answers_no_later_failure(work, board, placed):
    passed = run(work.write(UNIT_FIX), "verify", "--json").json["receipt"]
    enter(work.write({"calc.py": "broken"}), "contradicted", placed=placed)
    assert run(work, "receipt", "rerun", passed).code == 0
    assert board.inbox() == [("contradicted", None)]


def test_work_with_neither_task_nor_place_is_one_claim_for_each_fault(work, board):
    for number, summary in enumerate(("a fails", "a fails", "b fails")):
        enter(work.write({"x": str(number)}), "contradicted", summary=summary, placed=False)
    items = board.ask("/api/inbox").json["items"]
    assert [(each["title"], each["attempts"]) for each in items] == [("tests: b fails", 1), ("tests: a fails", 2)]


def test_the_inbox_has_every_kind_and_filters_them(work, board):
    receipt = enter(work.write({"tasks.md": GATE}), "contradicted", "T-1")
    note(work, "fake_done_detected", "1 failed", "T-1", client="codex", receipt=str(receipt))
    note(work, "not_done", "not done: 1 failed", "T-1", client="codex", receipt=str(receipt))
    note(work, "not_verified", "out of budget", "T-2", client="claude")
    note(work, "task_open", "left open", "T-3")
    assert run(work, "incident", "add", "The export hangs").code == 0
    Lessons(work.root).add()
    Lessons(work.root).activate(symptom="Another symptom")
    assert board.inbox() == [
        ("gate", "GATE-ship"),
        ("gave-up", "T-1"),
        ("unverified", "T-2"),
        ("incident", "INC-1"),
        ("lesson", "L-1"),
    ]
    assert board.inbox("?kind=lesson") == [("lesson", "L-1")]
    assert board.inbox("?q=CODEX") == [("gave-up", "T-1")]
    assert len(board.ask("/").texts("article")) == 5


def test_paging_loses_nothing(work, board):
    work.write({"tasks.md": "".join(f"- [ ] GATE-{n}: gate: number {n}\n" for n in range(30))})
    for path in ("/api/inbox", "/api/tasks"):
        pages = [board.ask(f"{path}?page={page}").json["items"] for page in (1, 2, 3)]
        assert [len(each) for each in pages] == [25, 5, 0]
        assert len({item["id"] for each in pages for item in each}) == 30
    assert "page=2" in board.ask("/?q=gate").text
    assert [board.ask(f"/?{bad}").status for bad in ("page=0", "page=x", "page=%C2%B2", "kind=x")] == [400] * 4


@pytest.mark.parametrize("query", ["kind=gate", "q=x", "page=2"])
def test_a_part_of_the_inbox_is_never_all_clear(board, query):
    assert "All clear" not in board.ask(f"/?{query}").text
    assert board.ask(f"/api/inbox?{query}").json["all_clear"] is False


def test_all_clear_takes_a_successful_read_of_every_source():
    read = dict.fromkeys(SourceReading, Absent()) | {SourceReading.LEDGER: Found(1)}
    assert AllClear.of([read], 0)
    broken = read | {"beads": Unreadable("locked")}
    for projects, waiting in (([read], 1), ([], 0), ([read, broken], 0), ([{SourceReading.LEDGER: Found(1)}], 0)):
        assert AllClear.of(projects, waiting) is None
        with pytest.raises(ValueError, match="successful read"):
            AllClear(projects, waiting)


def test_projects_of_one_name_are_told_apart_and_one_that_is_gone_is_named(repo):
    first, second = repo(UNIT, "a b/shop"), repo(UNIT, "c/shop")
    enter(first, "supported")
    enter(second, "contradicted", "T-1")
    there = f"?project={state_of(second).name}"
    with Board(first.root) as board:
        assert [each["name"] for each in board.ask("/api/projects").json["items"]] == ["a b/shop", "c/shop"]
        assert board.ask("/").texts("#all-clear .elsewhere") == ["c/shop has 1 item waiting."]
        shutil.rmtree(second.root)
        page = board.ask("/")
        assert "All clear" not in page.text
        assert "is gone" in page.texts(".elsewhere")[0]
        assert board.inbox(there) == [("contradicted", "T-1")]
        assert "is gone" in board.ask(f"/tasks{there}").degraded
        assert board.ask("/?project=..").status == 404


def test_without_projects_nothing_is_clear(tmp_path):
    with Board(tmp_path) as board:
        assert [board.ask(path).texts("h1") for path in ("/", "/tasks", "/health")] == [["No projects yet"]] * 3
        assert board.ask("/api/inbox").json["all_clear"] is False


def test_done_needs_a_sound_whole_verdict_on_the_work(work, board):
    names = ("good", "none", "proof", "partial", "altered", "refuted", "disputed")
    work.write({"tasks.md": "".join(f"- [ ] T-{n}: {name}\n" for n, name in enumerate(names))})
    enter(work, "supported", "t-0")
    enter(work, "supported", "T-2", proof={"form": "fix"})
    enter(work, "supported", "T-3", **PARTIAL)
    altered = enter(work, "supported", "T-4")
    enter(work, "supported", "T-5")
    enter(work, "contradicted", "T-5")
    assert run(work, "incident", "dispute", enter(work, "supported", "T-6"), "--reason", "it is mocked").code == 0
    assert board.unproven() == {}
    work.write({"tasks.md": (work.root / "tasks.md").read_text().replace("[ ]", "[x]")})
    assert "T-4" not in board.unproven()
    altered.write_bytes(altered.read_bytes() + b" ")
    why = board.unproven()
    words = {"T-1": "no verdict", "T-2": "no verdict", "T-3": "a part", "T-4": "altered", "T-5": "contradicted"}
    assert why.keys() == {*words, "T-6"}
    assert all(word in why[task] for task, word in (words | {"T-6": "disputed"}).items()), why


def test_a_receipt_goes_stale_unless_its_work_landed_before_other_work(work, board):
    enter(work.write({"tasks.md": "- [x] T-1: One\n", "a.py": "1"}), "supported", "T-1")
    assert board.unproven() == {}
    work.commit().write({"a.py": "2"})
    assert "stale" in board.unproven()["T-1"]
    enter(work, "supported", "T-2")
    assert board.unproven() == {}
    work.write({"tasks.md": "- [x] T-1: One\n- [x] T-2: Two\n", "a.py": "3"})
    enter(work, "supported", "T-3")
    assert list(board.unproven()) == ["T-2"]


def test_a_pinned_task_needs_its_own_exam_and_an_override_is_no_receipt(work, board):
    assert run(work, "task", "open", "T-1", "--goal", "Fix add").code == 0
    enter(work.write({"tasks.md": "- [x] T-1: Fix add\n"}), "supported", "T-1")
    assert "a part of its exam" in board.unproven()["T-1"]
    assert run(work, "task", "open", "T-2", "--goal", "Other").code == 0
    run(work, "task", "close", "T-2", "--override", "no time")
    assert "override" in board.unproven()["T-2"]


def test_stages_and_gates_are_those_of_the_commands(repo):
    work = repo({"couldfail.toml": PIPELINE, ".gitignore": "verdicts/\n"})
    record(work, "T-1", "senior-dev", "DONE")
    with Board(work.root) as board:
        for verdict, state in (("PASS", "finished"), ("FAIL", "failed")):
            log(work, "qa-engineer", line("qa-engineer", verdict, task="T-1"))
            (row,) = board.ask("/api/tasks").json["items"]
            shown = tuple(stage["state"] for stage in row["stages"])
            assert shown == states(work, "T-1")[1:] == ("finished", state, "pending")
            assert board.ask("/api/stats").json["gates"]["gates"] == run(work, "gates", "--json").json["gates"]
        assert "qa-engineer failed" in board.ask("/tasks").texts(".stages li")
        assert board.ask("/health").texts(".gates tbody th") == ["qa-engineer", "security-officer"]


def test_health_counts_verdicts_and_false_dones(work, board):
    for client, rule in (("codex", "stub"), ("claude", "stub"), ("codex", "test-failed")):
        receipt = enter(work, "contradicted", findings=(Finding(rule, Level.BLOCK, None, None, client),))
        note(work, "fake_done_detected", "no", client=client, receipt=str(receipt))
    enter(work, "supported")
    enter(work, "supported", proof={"form": "fix"})
    page = board.ask("/health")
    assert page.texts(".totals li") == ["1 supported", "0 unverified", "3 contradicted"]
    assert page.texts(".ranking tr") == ["codex2", "claude1", "stub2", "test-failed1"]
