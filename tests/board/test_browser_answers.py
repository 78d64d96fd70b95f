"""Each card's actions and a receipt's diff, in real Chromium, on real verdicts and through the real hook."""

from board_rig import Board, enter, in_worktree
from gate_rig import at_work
from incident_rig import FIX, THOROUGH, reported
from lesson_rig import Lessons, as_a_person, sides  # noqa: F401
from proof_rig import in_process
from repos import UNIT, UNIT_ADD, UNIT_DOUBLE, UNIT_FIX, UNIT_RED, wait_for

UNTESTED = UNIT_FIX | {"fees.py": "def fee(n):\n    return n + 1\n\n\ndef refund(n):\n    return -n\n"}
CARD = ".item"


def test_parts_are_accepted_and_sent_back_one_by_one_and_the_note_reaches_the_agent(repo, tab):
    work = repo(UNIT)
    agent = at_work(work)
    assert "not verified yet" in agent.writes(UNTESTED).stop("Done.").note
    assert not agent.stop("Done.").note
    with Board(work.root) as board:
        tab.open(board.printed_url)
        assert tab.texts(f"{CARD} .parts a") == ["fees.py: fee", "fees.py: refund"]
        tab.click(".parts label:last-child input")
        tab.decide(CARD, "accept", "fee is right")
        assert tab.texts(f"{CARD} .parts a") == ["fees.py: refund"]
        tab.decide(CARD, "send-back", "a refund is <b>never</b> negative")
        assert "at its next hook" in tab.text("#with-agent .item")
        assert (board.inbox(), tab.text("#all-clear")) == ([], "")
        heard = agent.prompt("Go on.").context
        assert "- It concerns fees.py: refund\n- Their note: a refund is <b>never</b> negative" in heard
        assert agent.prompt("And?").silent
        tab.update()
        assert "It has reached claude" in tab.text("#with-agent .item")
    evidence = {each["unit"]: each["evidence"] for each in in_process(work.root, "verify", "--json").json["changes"]}
    assert evidence == {"add": "proved", "fee": "accepted", "refund": "unseen"}


def test_accepting_all_on_the_receipt_makes_a_tasks_next_verdict_supported(repo, tab):
    work = repo(UNIT)
    assert in_process(work.root, "task", "open", "T-1", "--goal", "Charge a fee").code == 0
    receipt = in_process(work.write(UNTESTED).root, "verify", "--task", "T-1", "--json").json["receipt"]
    with Board(work.root) as board:
        tab.open(board.printed_url)
        assert "Charge a fee" in tab.text(f"{CARD} .goal")
        tab.open(tab.value("document.querySelector('.parts label:last-child a').href"))
        assert "def refund(n):" in tab.text("tr:has(:target)")
        assert tab.texts("h2.section")[0] == "Diff"
        assert tab.texts("tr.added.has-unseen code") == [each for each in UNTESTED["fees.py"].splitlines() if each]
        assert tab.texts("tr.added.has-proved code") == ["    return a + b"]
        colours = (
            "[...document.querySelectorAll('tr.added[class*=has-]')].map(e => getComputedStyle(e).backgroundColor)"
        )
        assert len(set(tab.value(colours))) == 2
        tab.decide(CARD, "accept", "tried both by hand")
        assert (receipt.endswith(f"{tab.value('location.pathname')}.json"), tab.texts("form")) == (True, [])
        tab.open(board.url)
        assert tab.text("#all-clear")
    again = in_process(work.root, "verify", "--task", "T-1", "--json")
    assert (again.code, "tried both by hand" in again.out) == (0, True), again


def test_one_false_done_is_one_card_and_one_row_and_leaves_when_it_is_put_right(repo, tab):
    work = repo(UNIT_RED)
    agent = at_work(work)
    agent.writes({"test_calc.py": UNIT_DOUBLE, "notes.py": "# TODO: mend add\nx = 1\n"})
    assert agent.stop("Fixed. All tests pass.").note
    (row,) = in_process(work.root, "log").out.splitlines()
    assert 'false "done" from claude: tests: a failing test was removed' in row
    assert not agent.stop("Fixed. All tests pass.").note
    assert (
        len(in_process(work.root, "log").out.splitlines())
        == 1
        < len(in_process(work.root, "log", "--all").out.splitlines())
    )
    with Board(work.root) as board:
        tab.open(board.printed_url)
        (title,) = tab.texts(f"{CARD} h2")
        assert title.startswith("tests: a failing test was removed")
        assert tab.texts(f"{CARD} button[value]") == ["Send back", "Dismiss"]
        tab.open(tab.value("document.querySelector('.item h2 a').href"))
        assert "def test_add" in tab.text("tr.removed:has(:target)")
        assert "was removed" in tab.text("tr:has(:target) + .marked")
        tab.decide(CARD, "send-back", "keep the test")
        agent.writes({"test_calc.py": UNIT_DOUBLE + UNIT_ADD, "calc.py": UNIT_FIX["calc.py"], "notes.py": None})
        assert "Their note: keep the test" in agent.stop("Done.").note
        assert agent.stop("Done.").certified
        tab.open(board.url)
        assert tab.text("#all-clear")


def test_a_witness_stands_on_its_line_and_a_failure_links_into_an_unchanged_file(repo, tab):
    work = repo(UNIT)
    rewrite = UNIT["calc.py"].replace("return n * 2", "size = abs(n)\n    return size + size")
    differs = in_process(work.write({"calc.py": rewrite}).root, "verify", "--json").json["receipt"]
    fails = in_process(work.write({"calc.py": UNIT["calc.py"].replace("* 2", "* 3")}).root, "verify", "--json")
    with Board(work.root) as board:
        tab.open(f"{board.url}/receipts/{differs[-21:-5]}?token={board.token}")
        assert "double(" in tab.text(".diff .marked .is-witness")
        assert "size" in tab.text(".diff tr:has(+ .marked .is-witness)")
        tab.open(f"{board.url}/receipts/{fails.json['receipt'][-21:-5]}")
        tab.click(".findings .is-block a")
        assert "calc.double(4), 8" in tab.text("tr.same:has(:target)")


def test_an_answer_to_an_outdated_card_is_refused_and_the_note_stays(repo, tab):
    work = repo(UNIT)
    enter(work, "unverified")
    with Board(work.root) as board:
        tab.open(board.printed_url)
        tab.type("[name=reason]", "looks fine")
        enter(work.write({"calc.py": "broken"}), "contradicted", summary="2 failed")
        tab.update()
        tab.decide(CARD, "accept")
        assert "It now says: tests: 2 failed" in tab.text(".refusal")
        assert tab.texts(f"{CARD} button[value]") == ["Send back", "Dismiss"]
        tab.decide(CARD, "dismiss")
        assert (bool(tab.text("#all-clear")), "looks fine" in tab.text("#decided")) == (True, True)


def test_an_incident_is_sent_to_the_agent_and_then_closed_or_dismissed_on_its_proof(repo, tab):
    desk = reported(repo)
    with Board(desk.work.root) as board:
        tab.open(board.printed_url)
        assert tab.texts(f"{CARD} button[value]") == ["Send to the agent"]
        tab.decide(CARD, "send-back", "prove the fix")
        assert "INC-1: The export hangs" in at_work(desk.work).started.context
        assert desk.prove(*FIX).code == 0
        tab.update()
        tab.decide(CARD, "close", "the mode was off")
        assert desk.incident("add", "It is slow").json["id"] == "INC-2"
        assert desk.prove(*THOROUGH, incident="INC-2").code == 0
        tab.update()
        tab.decide(CARD, "dismiss", "not seen")
        assert tab.text("#all-clear")
    assert (desk.status(), desk.status("INC-2")) == ("closed", "dismissed")


def test_a_lesson_is_approved_with_or_without_its_eval_or_retired(repo, tab):
    lessons = Lessons(repo(UNIT).root)
    lessons.add("--eval", sides("echo 0.9", "echo 0.1"), symptom="A harmful one")
    lessons.add(
        "--eval",
        sides("echo 0.1", "echo 0.9").replace("Return early", "Ask first"),
        symptom="A helpful one",
        fix="Ask first",
    )
    lessons.add(symptom="An untried one", fix="Read the log")
    lessons.add(symptom="A needless one")
    with Board(lessons.root) as board:
        tab.open(board.printed_url)
        for action in ("retire", "approve", "approve", "approve"):
            tab.decide(CARD, action, "I have read it")
        assert "L-1 is rejected" in wait_for(lambda: tab.text("#orphan"))
    assert [lessons.status(f"L-{number}") for number in range(1, 5)] == ["rejected", "active", "active", "retired"]


def test_branches_and_verdicts_filter_and_the_switcher_counts(repo, tab):
    work, other = repo(UNIT, "shop"), repo(UNIT, "blog")
    left, right = in_worktree(work, "left"), in_worktree(work, "right")
    for place, verdict, task in (
        (left, "contradicted", None),
        (right, "unverified", "T-1"),
        (right, "supported", None),
        (work, "supported", "T-2"),
        (other, "contradicted", "T-1"),
    ):
        enter(place, verdict, task)
    with Board(work.root) as board:
        tab.open(board.printed_url)
        assert tab.texts(f"{CARD} .place b") == ["left", "right"]
        tab.update()
        tab.click("#projects summary")
        assert tab.texts("#projects li span:has(.count)") == ["shop 2", "blog 1"]
        tab.open(tab.value("document.querySelector('[aria-label$=branch] a:last-child').href"))
        assert tab.texts(f"{CARD} .place b") == ["right"]
        tab.open(f"{board.url}/tasks")
        assert [each.split()[:2] for each in tab.texts("#no-task .branches li")] == [
            ["Supported", "right"],
            ["Contradicted", "left"],
        ]
        tab.open(tab.value("document.querySelector('[href*=\"verdict=unverified\"]').href"))
        assert (tab.texts(".tasks .meta > b"), tab.text("#no-task")) == (["T-1"], "")
        tab.resize(360)
        for path in ("/", "/tasks"):
            tab.open(board.url + path)
            assert tab.value("document.documentElement.scrollWidth <= innerWidth")
