"""A receipt on the board, and as one file."""

import base64
import json
import sys

from board_rig import Board, enter
from proof_rig import in_process
from repos import UNIT, UNIT_FIX

from couldfail.core.report import Finding, Level


def forged(receipt):
    envelope = json.loads(receipt.read_text())
    payload = base64.b64decode(envelope["payload"]).replace(b"contradicted", b"supported")
    return json.dumps(envelope | {"payload": base64.b64encode(payload).decode()})


def test_an_altered_or_exchanged_receipt_shows_nothing_of_itself(repo):
    work = repo(UNIT)
    receipt, good = enter(work, "contradicted", "T-1"), enter(work, "supported", "T-2")
    with Board(work.root) as board:
        assert board.ask(f"/receipts/{receipt.stem}").texts("#signature .badge") == ["Valid"]
        for text in (forged(receipt), good.read_text()):
            receipt.write_text(text)
            page = board.ask(f"/receipts/{receipt.stem}")
            assert "was altered" in page.texts("#signature")[0]
            assert page.texts(".badge") == []
        receipt.unlink()
        assert board.ask(f"/receipts/{receipt.stem}").status == 503


def test_the_diff_shows_marks_far_from_a_change_and_no_secret(repo):
    lines = [f"line{number}\n" for number in range(1, 41)]
    work = repo({"a [1].py": "".join(lines), "logo.png": b"\0a"})
    work.write({"a [1].py": "".join(lines) + "API_TOKEN=abcd1234efgh5678\n", "logo.png": b"\0b"})
    receipt = enter(work, "unverified", findings=(Finding("blind-spot", Level.NOTICE, "a [1].py", 10, "unseen"),))
    with Board(work.root) as board:
        text, binary = board.ask(f"/api/receipts/{receipt.stem}").json["diff"]
    assert [line.get("new") for line in text["lines"]] == [7, 8, 9, 10, 11, 12, 13, None, 38, 39, 40, 41]
    assert [line["new"] for line in text["lines"] if line.get("marks")] == [10]
    assert text["lines"][-1]["text"] == "API_TOKEN=***"
    assert binary["lines"] is None


def test_a_removed_test_is_marked_though_no_check_came_to_it_and_a_moved_one_is_not(repo):
    one, two = "def test_one():\n    assert f(1)\n\n\n", "def test_two():\n    assert f(2)\n"
    work = repo({"test_a.py": one + two}).write({"test_a.py": None, "test_b.py": one.replace("one", "first")})
    receipt = enter(work, "contradicted")
    with Board(work.root) as board:
        page = board.ask(f"/receipts/{receipt.stem}")
    assert page.texts(".diff .mark") == ["Test removed test_two stood here"]
    assert "def test_two" in page.texts(".removed:has(span[id])")[0]


def test_html_goes_to_stdout_or_a_file_and_needs_nothing_else(repo, tmp_path):
    work = repo(UNIT).write(UNIT_FIX)
    receipt = enter(work, "contradicted", summary="1 failed")
    page = in_process(work.root, "receipt", "show", receipt, "--html")
    assert page.code == 0, page
    assert "return a + b" in page.out
    assert not any(reference in page.out for reference in ("href=", "src=", "<script", "url(", "@import"))
    assert in_process(work.root, "receipt", "show", "--html", receipt).out == page.out
    assert in_process(work.root, "receipt", "show", receipt, "--html", tmp_path / "r.html").out == ""
    assert (tmp_path / "r.html").read_text() == page.out
    for words in (
        (receipt, "--html", receipt),
        (receipt, "--html", tmp_path),
        (receipt, "--html", "--json"),
        ("--html",),
        (),
    ):
        assert in_process(work.root, "receipt", "show", *words).code == 2, words
    receipt.write_text(forged(receipt))
    altered = in_process(work.root, "receipt", "show", receipt, "--html")
    assert (altered.code, "was altered" in altered.out, "1 failed" in altered.out) == (1, True, False)


def test_html_without_the_extra_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    for name in ("export", "rendering"):
        monkeypatch.delitem(sys.modules, f"couldfail.board.web.{name}", raising=False)
    answer = in_process(tmp_path, "receipt", "show", "r.json", "--html")
    assert (answer.code, "[board]" in answer.err) == (2, True), answer
