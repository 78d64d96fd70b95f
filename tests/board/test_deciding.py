"""Approve and Reject: what is recorded, what is written, and what is refused."""

import codecs
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from markdown_it import MarkdownIt
from pipeline_rig import PIPELINE, record, states
from proof_rig import in_process
from selectolax.lexbor import LexborHTMLParser
from tracker_rig import StandInBd, backlog_task, issue, statuses

from couldfail.board.decisions import Conflict, decide, decisions_in
from couldfail.board.sources import files
from couldfail.board.sources.tracked import read_tracked, stamp
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.ledger.store import Ledger
from couldfail.workspace.git import Repository

TABLE = (
    "| id | title | status | owner |\n|---|---|---|---|\n| GATE-a | open `a|b` |  open  | é |\n| A-1 | b | open | c |"
)
GATE = issue("b-1", issue_type="gate", notes="- earlier")


def approve(work, task="GATE-a", **changes):
    asked = {"approve": True, "actor": "ana", "reason": "it holds"} | changes
    return decide(Repository(work.root), task, **asked)


def decisions(work):
    repository = Repository(work.root)
    with Ledger(repository.state, repository.project) as ledger:
        return decisions_in(ledger)


def test_a_decision_is_signed_with_its_tree_and_shown_by_log(repo):
    work = repo({"tasks.md": TABLE})
    tree = work.git("rev-parse", "HEAD^{tree}")
    decided = approve(work, seen=read_tracked(work.root).tasks[0].content, tree=tree)
    assert (decided.actor, decided.reason, decided.tree, decided.written_to) == ("ana", "it holds", tree, "tasks.md")
    assert decisions(work) == [decided]
    entries = in_process(work.root, "log", "--json", "--task", "GATE-a").json["entries"]
    assert [(entry["summary"], entry["tree"]) for entry in entries] == [
        ("written to tasks.md", tree),
        ("approved by ana: it holds", tree),
    ]
    assert json.loads(entries[0]["data"]["event"])["version"] == 1
    assert in_process(work.root, "log", "--check").code == 0
    assert work.git("status", "--porcelain") == "M tasks.md"


def test_only_the_status_changes_and_a_rejected_checkbox_gets_its_reason(repo):
    work, why = repo({"tasks.md": ""}), " (Rejected by ana: it holds)"
    for before, old, yes, no, encode in (
        (TABLE, " open  ", " closed  ", " blocked  ", str.encode),
        (TABLE.replace("\n", "\r\n"), " open  ", " closed  ", " blocked  ", lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be")),
        ("😀\r\n- [x] A-1: b\n\t* [ ] GATE-a: [ ] c  \r", "* [ ] GATE-a: [ ] c", "* [x] GATE-a: [ ] c", f"* [!] GATE-a: [ ] c{why}", lambda text: text.encode("utf-8-sig")),
        ("é\n1. [] GATE-a: c", "[] GATE-a: c", "[x] GATE-a: c", f"[!] GATE-a: c{why}", lambda text: b"\x81" + text.encode("cp1252")),
        ("Task | Status\n-|-\nGATE-a: c | [ ] <!-- d -->", "[ ]", "[x]", "[!]", str.encode),
    ):  # fmt: skip
        for verdict, new in ((True, yes), (False, no)):
            work.write({"tasks.md": encode(before)})
            approve(work, approve=verdict)
            assert (work.root / "tasks.md").read_bytes() == encode(before.replace(old, new))
            assert statuses(work.root)["GATE-a"] == ("done" if verdict else "blocked")


def test_a_link_and_a_mode_stay_and_the_right_twin_is_changed(repo):
    work = repo({"plan/real.md": "- [ ] GATE-a: One\n- [ ] GATE-a: Two\n"})
    (work.root / "tasks.md").symlink_to("plan/real.md")
    (work.root / "plan/real.md").chmod(0o640)
    approve(work, "GATE-a~2")
    assert (work.root / "tasks.md").is_symlink()
    assert (work.root / "plan/real.md").stat().st_mode & 0o777 == 0o640
    assert (work.root / "plan/real.md").read_text() == "- [ ] GATE-a: One\n- [x] GATE-a: Two\n"


def test_a_reason_stays_text_in_a_cell(repo):
    work = repo({"tasks.md": "| id | notes | title | status |\n|-|-|-|-|\n| GATE-a | old | b | open |\n"})
    reason = "a | b \\| `c` <b>d</b> <!-- [e](f) **g** &amp;\n- [ ] GATE-b: h \\"
    assert approve(work, reason=reason).reason == reason
    page = LexborHTMLParser(MarkdownIt().enable("table").render((work.root / "tasks.md").read_text()))
    cells = ["GATE-a", "old; Approved by ana: " + reason.replace("\n", " "), "b", "closed"]
    assert [cell.text() for cell in page.css("td")] == cells
    assert statuses(work.root) == {"GATE-a": "done"}


def test_refusals_leave_no_trace(repo):
    work = repo({"tasks.md": "- [ ] GATE-a: b\n- [x] GATE-b: c\n- [!] GATE-c: d\n- [ ] A-1: e\n- [ GATE-e\n"})
    seen, tree = read_tracked(work.root).tasks[0].content, work.git("rev-parse", "HEAD^{tree}")
    text = (work.root / "tasks.md").read_text().replace("a: b", "a: other words")
    work.write({"tasks.md": text, "new.py": "x = 1"})
    for changes, kind, why in (
        ({"actor": " \u200b"}, UsageError, "needs an actor"),
        ({"reason": "\n"}, UsageError, "needs a reason"),
        ({"reason": "a" * 2001}, UsageError, "at most 2,000"),
        ({"task": "A-1"}, UsageError, "not a gate"),
        ({"task": "GATE-e"}, UsageError, "no task GATE-e here; tasks.md:5"),
        ({"task": "GATE-b"}, Conflict, "already done"),
        ({"task": "GATE-c"}, Conflict, "already blocked"),
        ({"seen": seen}, Conflict, "tasks.md changed, and now reads “other words”"),
        ({"tree": tree}, Conflict, r"the work changed in new.py\."),
        ({"tree": "0" * 40, "despite_changes": True}, Conflict, r"the work changed\."),
    ):
        with pytest.raises(kind, match=why):
            approve(work, **changes)
    assert ((work.root / "tasks.md").read_text(), decisions(work)) == (text, [])


@pytest.mark.parametrize("step", ["_draft", "move_durably"])
def test_an_edit_during_the_write_is_kept_and_the_decision_is_void(repo, monkeypatch, step):
    work, real = repo({"tasks.md": TABLE}), getattr(files, step)

    def edited_first(*arguments):
        monkeypatch.setattr(files, step, real)
        (work.root / "tasks.md").write_text(TABLE + "\ntheirs")
        return real(*arguments)

    monkeypatch.setattr(files, step, edited_first)
    with pytest.raises(Conflict):
        approve(work)
    assert (work.root / "tasks.md").read_text() == TABLE + "\ntheirs"
    assert work.git("status", "--porcelain") == "M tasks.md"
    assert [(each.written_to, "changed while" in each.problem) for each in decisions(work)] == [(None, True)]


@pytest.mark.parametrize(("entries", "status"), [(0, "backlog"), (1, "done")])
def test_a_failing_ledger_leaves_no_write_back_without_a_record(repo, monkeypatch, entries, status):
    work, real = repo({"tasks.md": TABLE}), Ledger.note

    def note(ledger, *arguments, **named):
        if len(ledger.entries()) == entries:
            raise UnavailableError("the disk is full")
        real(ledger, *arguments, **named)

    monkeypatch.setattr(Ledger, "note", note)
    with pytest.raises(UnavailableError, match="the disk is full"):
        approve(work)
    assert statuses(work.root)["GATE-a"] == status
    assert [each.written_to for each in decisions(work)] == [None] * entries


def test_decisions_at_once_have_one_winner(repo):
    work = repo({"tasks.md": TABLE})
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(approve, work, approve=bool(number % 2)) for number in range(4)]
    (winner,) = [each.result() for each in tries if not isinstance(each.exception(), Conflict)]
    assert decisions(work) == [winner]
    assert statuses(work.root)["GATE-a"] == ("done" if winner.approved else "blocked")


def test_beads_is_given_text_as_text(repo, tmp_path, monkeypatch):
    work = repo({"a": ""})
    bd = StandInBd(work.root, tmp_path / "bin", monkeypatch).lists([GATE]).writes([GATE | {"status": "closed"}])
    before = stamp(work.root)
    assert approve(work, "b-1", reason="--force; $(no)\n|").written_to == "beads"
    assert bd.arguments == ["close", "b-1", "--reason", "Approved by ana: --force; $(no) |", "--json"]
    assert stamp(work.root) != before
    bd.lists([GATE | {"id": "--all"}]).writes([GATE | {"id": "--all", "status": "blocked"}], "exit 1")
    assert approve(work, "--all", approve=False).written_to == "beads"
    assert bd.arguments == [
        "update",
        "--status",
        "blocked",
        "--append-notes",
        "Rejected by ana: it holds",
        "--",
        "--all",
    ]


def test_where_beads_does_not_take_it_tasks_md_does(repo, tmp_path, monkeypatch):
    work = repo({"a": ""})
    bd = StandInBd(work.root, tmp_path / "bin", monkeypatch).lists([GATE]).writes()
    with pytest.raises(UnavailableError, match="reported success, but b-1 did not change"):
        approve(work, "b-1")
    bd.writes(then="""echo '{"error": "read-only"}'""")
    decided = approve(work.write({"tasks.md": "- [ ] b-1: gate: Ship\n"}), "b-1")
    assert (decided.written_to, decided.problem) == ("tasks.md", "bd close failed: read-only")
    assert (work.root / "tasks.md").read_text() == "- [x] b-1: gate: Ship\n"
    assert [each.written_to for each in decisions(work)] == ["tasks.md", None]


def test_an_export_is_never_written(repo, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)
    work = repo({".beads/issues.jsonl": json.dumps(GATE)})
    with pytest.raises(UnavailableError, match="no row in tasks"):
        approve(work, "b-1")
    assert decisions(work) == []
    with pytest.raises(UnavailableError, match="no row in tasks"):
        approve(work.write({"tasks.md": "- [ ] b-1: gate: something else\n"}), "b-1")
    approve(work.write({"tasks.md": "- [ ] b-1: Ship it\n"}), "b-1")
    assert statuses(work.root) == {"b-1": "done"}
    assert work.git("status", "--porcelain") == "?? tasks.md"


def test_backlog_md_gets_its_own_word(repo):
    work = repo({"backlog/config.yml": "statuses: [Neu, 'Stuck: waiting', Fertig]"})
    for verdict, word in ((True, "Fertig"), (False, '"Stuck: waiting"')):
        text = backlog_task("GATE-a", "'Neu'  # why").replace("\n", "\r\n")
        approve(work.write({"backlog/tasks/a.md": text.encode()}), approve=verdict)
        assert (work.root / "backlog/tasks/a.md").read_bytes() == text.replace("'Neu'", word).encode()
        assert statuses(work.root)["GATE-a"] == ("done" if verdict else "blocked")


def test_resume_sees_a_decision_on_a_stage(repo):
    rows = "- [ ] GATE-qa: Go\n- [ ] A-1: gate:security\n- [ ] GATE-other: qa\n- [ ] A-2: gate:dev\n- [ ] A-3: gate:dev of T-2\n"
    work = repo({"couldfail.toml": PIPELINE, "tasks.md": rows})
    assert approve(work, "GATE-other").stage is None
    assert approve(work, "GATE-qa").stage == "qa-engineer"
    assert states(work)[1:] == ("pending", "finished", "pending")
    record(work, "T-1", "qa", "RUNNING")
    approve(work, "A-1", approve=False)
    assert states(work, "T-1")[3] == "failed"
    record(work, "T-2", "qa", "RUNNING")
    assert "could be for T-1, T-2" in approve(work, "A-2").problem
    approve(work, "A-3")
    assert (states(work, "T-1")[1], states(work, "T-2")[1]) == ("pending", "finished")


def test_work_that_slips_in_is_not_approved(repo, monkeypatch):
    work, real = repo({"couldfail.toml": PIPELINE, "tasks.md": "- [ ] GATE-qa: Go\n"}), files.move_durably
    monkeypatch.setattr(files, "move_durably", lambda *paths: (real(*paths), work.write({"new.py": "x = 1"})))
    approve(work, "GATE-qa")
    assert states(work)[2] == "stale"


@pytest.mark.parametrize(("file", "setting"), [("tasks.md", ""), ("plan/work.md", '[board]\ntasks = "plan/work.md"\n')])
def test_a_write_back_makes_no_other_stage_stale(repo, file, setting):
    work = repo({"couldfail.toml": PIPELINE + setting, file: "- [ ] GATE-security: Go\n"})
    record(work, "T-1", "qa", "PASS")
    approve(work, "GATE-security")
    assert states(work, "T-1")[2:] == ("finished", "finished")
