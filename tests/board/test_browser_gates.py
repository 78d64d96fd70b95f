"""Approve and Reject in real Chromium, while files change under the person."""

import random
import threading
from contextlib import contextmanager
from urllib.parse import urlencode

from board_rig import Board
from proof_rig import in_process
from repos import wait_for

GATES = "- [ ] GATE-a: Ship the export\n- [ ] GATE-b: Ship the import\n- [ ] T-1: Tidy up\n"
A, B = "#form-gate\\%20GATE-a", "#form-gate\\%20GATE-b"


def rows(work):
    return (work.root / "tasks.md").read_text().splitlines()


def signed(work):
    entries = in_process(work.root, "log", "--json").json["entries"]
    return [each["summary"] for each in entries if each["kind"] == "decision" and "written" not in each["summary"]]


def typed(tab, form, name="reason"):
    return tab.value(f"document.querySelector({form!r}).{name}.value")


@contextmanager
def being_written(path):
    done = threading.Event()

    def write():
        while not done.wait(0.01):
            with path.open("a") as file:
                file.write("x = 1\n")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


def test_a_change_since_the_typing_began_is_told_and_not_signed(repo, tab):
    work = repo({"tasks.md": GATES, "export.py": "x = 1\n"})
    with Board(work.root) as board:
        tab.open(board.printed_url)
        tab.type(f"{A} [name=reason]", "I read the diff")
        for files, words in (
            ({"tasks.md": GATES.replace("the export", "everything")}, "now reads “Ship everything”"),
            ({"export.py": "x = 2\n"}, "the work changed in export.py."),
        ):
            work.write(files)
            tab.update()
            tab.decide(A, "approve")
            assert words in tab.text(f"{A} .refusal")
            assert (signed(work), typed(tab, A)) == ([], "I read the diff")
        tab.decide(A, "approve")
        assert "I read the diff" in tab.text("#decided")
    assert rows(work)[0] == "- [x] GATE-a: Ship everything"


def test_a_file_that_is_being_written_does_not_stand_in_the_way(repo, tab):
    work = repo({"tasks.md": GATES})
    with Board(work.root) as board:
        tab.open(board.printed_url)
        with being_written(work.root / "build-output.txt"):
            tab.type(f"{A} [name=reason]", "it holds")
            wait_for((work.root / "build-output.txt").exists)
            tab.decide(A, "approve")
            assert len(signed(work)) == 1
        tab.type(f"{B} [name=reason]", "so does this")
        with being_written(work.root / "generated.py"):
            wait_for((work.root / "generated.py").exists)
            tab.decide(B, "approve")
            assert "generated.py" in tab.text(f"{B} .refusal")
            tab.click(f"{B} [name=despite_changes]")
            tab.decide(B, "approve")
    assert [row[:5] for row in rows(work)] == ["- [x]", "- [x]", "- [ ]"]


def test_a_task_file_that_is_junk_emptied_or_deleted_is_not_all_clear(repo, tab):
    work, chance = repo({"a": ""}).write({"tasks.md": "- [ ] T-1: One\n- [ ] T-2: Two\n"}), random.Random(1)
    with Board(work.root) as board:
        tab.open(board.printed_url)
        tab.stop_polling()
        assert tab.text("#all-clear")
        for lowest, highest in ((1, 255), (1, 127), (128, 255)):
            work.write({"tasks.md": bytes(chance.randint(lowest, highest) for _ in range(100))})
            tab.update()
            assert ("tasks.md is not" in tab.text("#degraded"), tab.text("#all-clear")) == (True, "")
        for content in (b"\n", None):
            work.write({"tasks.md": content})
            tab.update()
            assert ("tasks.md held 2 tasks" in tab.text(".is-tasks-gone"), tab.text("#all-clear")) == (True, "")
    with Board(work.root) as restarted:
        assert "held 2 tasks" in restarted.ask("/tasks").texts(".banner[role=status] a")[0]
        tab.open(restarted.printed_url)
        tab.decide(".is-tasks-gone", "dismiss", "we moved to a tracker")
        assert tab.text("#all-clear")


def test_a_rejection_stands_beside_its_row_and_a_tick_over_it_is_flagged(repo, tab):
    work = repo({"tasks.md": GATES})
    with Board(work.root) as board:
        tab.open(board.printed_url)
        tab.value(f"document.querySelector({A!r}).actor.value = 'Ana'")
        tab.decide(A, "reject", "no tests [yet]")
        assert rows(work)[0] == "- [!] GATE-a: Ship the export (Rejected by Ana: no tests \\[yet\\])"
        work.write({"tasks.md": "\n".join(rows(work)[:1]).replace("[!]", "[x]")})
        tab.open(f"{board.url}/tasks")
        assert "Ana rejected it" in tab.text(".unproven .warning")
        assert "Rejected by Ana: no tests [yet]" in tab.text(".unproven")
        tab.open(board.url)
        assert "Ana rejected this, and it is marked done" in tab.text(".item.is-overruled")
        assert not tab.text("#all-clear")
        tab.decide(A, "approve", "now there are")
        assert tab.text("#all-clear")
    assert rows(work) == ["- [x] GATE-a: Ship the export (Approved by Ana: now there are)"]


def test_a_double_click_is_one_approval_and_other_reasons_and_the_name_stay(repo, tab):
    work = repo({"tasks.md": GATES})
    with Board(work.root) as board:
        tab.open(board.printed_url)
        tab.type(f"{B} [name=reason]", "half a thought")
        tab.type(f"{A} [name=reason]", "it holds")
        tab.value(f"document.querySelector({A!r}).actor.value = 'Zoë'")
        tab.click(f"{A} [value=approve]", times=2)
        wait_for(lambda: tab.text("#decided"))
        assert signed(work) == ["approved by Zoë: it holds"]
        assert not (tab.text(".refusal") or tab.text("#orphan") or tab.text("#error"))
        assert (typed(tab, B), typed(tab, B, "actor")) == ("half a thought", "Zoë")
        tab.decide(B, "approve")
        assert signed(work)[0] == "approved by Zoë: half a thought"
        work.write({"tasks.md": GATES})
        tab.open(board.url)
        assert typed(tab, A, "actor") == "Zoë"


def test_without_a_script_a_refusal_can_be_sent_again_and_a_repeat_is_no_error(repo, tab):
    work = repo({"tasks.md": GATES})
    with Board(work.root) as board:
        tab.call("Emulation.setScriptExecutionDisabled", value=True)
        tab.open(board.printed_url)
        tab.type(f"{A} [name=reason]", "it holds")
        work.write({"new.py": "x = 1\n"})
        tab.click(f"{A} [value=approve]")
        assert "the work changed in new.py" in wait_for(lambda: tab.text("#why"))
        tab.click("#again [value=approve]")
        assert "it holds" in wait_for(lambda: tab.text("#decided"))
        form = urlencode({"task": "GATE-b", "decision": "approve", "actor": "ana", "reason": "twice"})
        assert [board.ask("/decisions", form).status for _ in range(2)] == [303, 303]
    assert len(signed(work)) == 2
