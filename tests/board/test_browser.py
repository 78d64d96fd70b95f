"""The board in real headless Chromium, on a project whose path has a space."""

import pytest
from board_rig import GATE, Board, breakages, damaged, enter, sound_project
from proof_rig import in_process
from repos import UNIT, UNIT_DOUBLE, wait_for

REASON = "input[name=reason]"


def test_the_printed_address_signs_a_browser_in_and_no_other_board_signs_it_out(repo, tab):
    with Board(repo(UNIT).root) as board, Board(token="another") as other:
        tab.open(board.url)
        assert f"couldfail board ensure --port {board.port}" in tab.text("main")
        for each in (board, other):
            tab.open(each.printed_url)
            assert tab.value("location.href") == f"{each.url}/"
        tab.open(board.url)
        assert tab.text("#all-clear")
        tab.call("Network.clearBrowserCookies")
        tab.update()
        assert "how to sign in" in tab.text("#lost")
        assert not tab.text("#all-clear")


def test_the_inbox_leads_to_a_receipt_with_its_diff_logs_and_attempts(repo, tab, tmp_path):
    work = repo(UNIT)
    enter(work, "contradicted", summary="an earlier attempt")
    weak = "\n    def test_fee(self):\n        self.assertIsNotNone(calc.fee(3))\n"
    work.write({"calc.py": UNIT["calc.py"] + "\n\ndef fee(n):\n    return n + 1\n", "test_calc.py": UNIT_DOUBLE + weak})
    verified = in_process(work.root, "verify", "--json")
    assert verified.outcome() == "blind", verified
    with Board(work.root) as board:
        tab.open(board.printed_url)
        assert verified.check()["next"].replace("`", "") in tab.text(".item.is-unverified .next")
        tab.press("Tab")
        assert tab.text(":focus") == "Skip to content"
        address = tab.value("document.querySelector('.item.is-unverified .next a').href")
        tab.open(address)
        assert tab.text("#signature .badge") == "Valid"
        assert "Passes on a broken state too" in tab.text(".claims td:last-child")
        for mark, line in (("blind-spot", "def fee(n):"), ("mutant-survived", "return n + 1")):
            assert line in tab.text(f".diff tr:has(+ .marked .is-{mark})")
        tab.value("document.querySelector('#log-1 summary').click()")
        assert "Ran 2 tests" in tab.text("#log-1 pre")
        assert "an earlier attempt" in tab.text("#attempts")
        tab.resize(360, scheme="dark")
        assert tab.value("document.documentElement.scrollWidth <= innerWidth")
    assert in_process(work.root, "receipt", "show", verified.json["receipt"], "--html", tmp_path / "r.html").code == 0
    tab.open((tmp_path / "r.html").as_uri())
    assert tab.value("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 25)"
    assert "No test notices an edit" in tab.text(".diff")


def test_a_typed_reason_outlasts_an_update_and_its_approval_reaches_the_file(repo, tab):
    work = repo({"tasks.md": GATE})
    with Board(work.root) as board:
        tab.open(board.printed_url)
        tab.type(REASON, "half a thought")
        with damaged(work.root / "tasks.md", lambda _: None):
            tab.update()
            assert "half a thought" in tab.text("#orphan")
        tab.update()
        tab.type(REASON, "I read")
        tab.press("Enter")
        enter(work, "contradicted", "T-9")
        wait_for(lambda: tab.text(".item.is-contradicted"))
        tab.call("Input.insertText", text=" the diff")
        for key in ("Tab", "Tab", "Enter"):
            tab.press(key)
        assert "I read the diff" in wait_for(lambda: tab.text("#decided"))
        assert not tab.text(".item.is-gate")
    changed = set((work.root / "tasks.md").read_text().splitlines()) ^ set(GATE.splitlines())
    assert sorted(row.split("|")[3].split()[0] for row in changed) == ["closed", "open"]


@pytest.mark.sqlite_only
def test_every_page_shows_the_banner_with_each_source_broken(repo, tab):
    work, receipt = sound_project(repo)
    with Board(work.root) as board:
        for path in ("/", "/tasks", "/health", f"/receipts/{receipt}"):
            tab.open(f"{board.url}{path}?token={board.token}")
            tab.stop_polling()
            assert (bool(tab.text("#all-clear")), tab.text("#degraded")) == (path == "/", "")
            for reason, breakage in breakages(work, every_way=False):
                with breakage:
                    tab.update()
                    assert reason in tab.text("#degraded"), path
                    assert "All clear" not in tab.text("body")


def test_a_page_whose_server_hangs_or_dies_says_so_and_withdraws_all_clear(repo, tab):
    with Board(repo(UNIT).root) as board:
        tab.open(board.printed_url)
        wait_for(lambda: tab.text("#all-clear"))
        board.hung = True
        assert "does not answer" in wait_for(lambda: tab.text("#lost"))
        assert not tab.text("#all-clear")
        board.hung = False
        wait_for(lambda: tab.text("#all-clear") and not tab.text("#lost"))
    wait_for(lambda: "cannot be reached" in tab.text("#lost"))
    assert not tab.text("#all-clear")
