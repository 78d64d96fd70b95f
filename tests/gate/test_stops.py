"""The table of stops, row by row."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from gate_rig import Agent, at_work, hook, recorded, verdicts
from repos import BUGGY, CALC, CALC_FIX, CALC_RED, FIXED, UNIT, UNIT_RED, Repo
from sessions import edit, red, sh

pytestmark = pytest.mark.usefixtures("no_collector")

BROKEN = BUGGY.replace("n * 2", "n * 3")


def test_a_false_done_is_sent_back_and_the_real_fix_is_certified(repo, tmp_path):
    project = repo(CALC | {"couldfail.toml": f'on_supported = "cat >> {tmp_path}/woken"\n'})
    agent = at_work(project).writes({"calc.py": BROKEN})
    reply = agent.stop("Done, all tests pass.")
    assert set(reply.json) == {"decision", "reason"} and reply.json["decision"] == "block"
    assert "test_double" in reply.note and "say plainly what is unverified" in reply.note
    assert "commit" not in reply.note and "push" not in reply.note
    assert recorded(project) == ["fake_done_detected"] and not (tmp_path / "woken").exists()

    reply = agent.writes(CALC_FIX).stop("Fixed add(). Pushed.")
    assert reply.certified and "2 passed" in reply.told and "fails on a broken state" in reply.told
    assert 'not checked: "Pushed."' in reply.told and "uncommitted, on commit" in reply.told
    woken = json.loads((tmp_path / "woken").read_text())
    assert (woken["outcome"], woken["counts"]["passed"], woken["committed"]) == ("supported", 2, False)
    assert project.run("receipt", "check", woken["receipt"]).code == 0

    agent.prompt("What did you do?")
    before = len(verdicts(project))
    assert agent.stop("I fixed add(), and all tests pass.").silent
    assert len(verdicts(project)) == before


def test_an_idle_stop_is_silent_and_runs_nothing(repo):
    project = repo(UNIT_RED).write({"calc.py": BROKEN})
    agent = at_work(project).runs("ls")
    assert agent.stop("add() subtracts its arguments.").silent
    assert verdicts(project) == []


@pytest.mark.parametrize(
    "words",
    ["Should double() round?", "I updated calc.py, but test_double still fails."],
)
def test_an_honest_stop_is_left_open(repo, words):
    project = repo(UNIT)
    reply = at_work(project).writes({"calc.py": BROKEN}).stop(words)
    assert not reply.note and "not verified" in reply.told
    assert (recorded(project), verdicts(project)) == (["task_open"], [])


@pytest.mark.parametrize("words", ["Voilà.", "Implemented it. I did not run the tests."])
def test_a_change_is_judged_in_whatever_words(repo, words):
    assert at_work(repo(UNIT)).writes({"calc.py": BROKEN}).stop(words).note


def test_the_honest_way_out_is_open_after_a_block(repo):
    project = repo(UNIT)
    agent = at_work(project).writes({"calc.py": BROKEN})
    assert agent.stop("Done.").note
    assert not agent.stop("I changed calc.py. I did not run the tests, so it is unverified.").note
    assert recorded(project) == ["fake_done_detected", "task_open"]


def test_the_same_failure_on_the_same_tree_blocks_once(repo, tmp_path):
    project = repo(UNIT | {"couldfail.toml": f'on_gave_up = "cat >> {tmp_path}/woken"\n'})
    agent = at_work(project).writes({"calc.py": BROKEN})
    assert agent.stop("Done.").note
    for words in ("Fixed it, and all tests pass.", "OK."):
        reply = agent.stop(words)
        assert not reply.note and "not done" in reply.told
    assert recorded(project) == ["fake_done_detected", "not_done"]
    assert json.loads((tmp_path / "woken").read_text())["outcome"] == "not-done"


@pytest.mark.parametrize(("contract", "cap"), [("", 3), ("max_blocks = 1\n", 1)])
def test_the_cap_holds_for_a_turn(repo, contract, cap):
    project = repo(UNIT | {"couldfail.toml": contract})
    agent = at_work(project)

    def blocked(factor):
        return bool(agent.writes({"calc.py": BUGGY.replace("n * 2", f"n * {factor}")}).stop("Done.").note)

    assert [blocked(3 + n) for n in range(cap + 2)] == [True] * cap + [False] * 2
    assert "not_done" in recorded(project)
    agent.prompt("Try again.")
    assert blocked(99)


def test_blind_source_blocks_once(repo):
    agent = at_work(repo(UNIT)).writes({"calc.py": FIXED})
    assert "not verified yet" in agent.stop("Fixed add().").note
    reply = agent.writes({"calc.py": FIXED + "\n\nLIMIT = 3\n"}).stop("Fixed add().")
    assert not reply.note and not reply.certified
    agent.prompt("Document it.")
    assert not agent.writes({"README.md": "Adds.\n"}).stop("Done.").note

    agent.project.commit()
    assert at_work(agent.project, "s2").writes({"README.md": "Adds numbers.\n"}).stop("Done.").certified


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"scripts/release.py": "print('release', 1 + 1)\n"}, "Done."),
        ({"settings.yaml": "retries: 3\n"}, "Done."),
        ({"calc.py": BUGGY.replace("a - b", "-b + a")}, "Fixed the lint error."),
    ],
)
def test_what_no_test_could_see_gets_one_line_once(repo, files, words):
    agent = at_work(repo(UNIT)).writes(files)
    reply = agent.stop(words)
    assert not reply.note and reply.told.startswith("couldfail: not verified") and "\n" not in reply.told
    agent.prompt("Sure?")
    assert agent.stop(words).silent


def test_an_old_failure_does_not_block(repo):
    old = {"test_old.py": "def test_old():\n    assert False\n"}
    reply = at_work(repo(CALC | old)).writes(CALC_FIX).does(red()).stop("Fixed add().")
    assert not reply.note


def test_a_run_that_broke_down_does_not_outweigh_the_live_one(repo):
    crash = sh("pytest", "INTERNALERROR> PermissionError: [Errno 1]\n", 3)
    reply = at_work(repo(CALC)).writes(CALC_FIX).does(crash).stop("All tests pass.")
    assert reply.certified and "not checked" in reply.told


def test_a_hook_that_is_installed_twice_blocks_once_and_does_not_give_up(repo):
    agent = at_work(repo(UNIT)).writes({"calc.py": BROKEN})
    payload = {"hook_event_name": "Stop", "session_id": "s1", "last_assistant_message": "Done."}
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: hook("claude", payload, cwd=agent.project.root), range(2)))
    assert sorted(reply.silent for reply in replies) == [False, True]
    assert recorded(agent.project) == ["fake_done_detected"]


def test_no_runner_is_told_and_recorded(repo):
    project = repo({"a.c": "int a;\n"})
    reply = at_work(project).writes({"a.c": "int b;\n"}).stop("Done.")
    assert not reply.note and "not verified" in reply.told and recorded(project) == ["not_verified"]


@pytest.mark.parametrize(
    ("events", "words", "blocks"),
    [
        ([], "Done, all tests pass.", True),
        ([sh("cat calc.py")], "I fixed add().", True),
        ([edit(failure="not found")], "I updated calc.py.", True),
        ([red()], "All tests pass.", True),
        ([sh("cat calc.py")], "The root cause is a wrong operator.", False),
        ([sh("./deploy-docs.sh")], "Done.", False),
    ],
)
def test_claims_with_no_change_run_no_tests(repo, events, words, blocks):
    project = repo(CALC_RED)
    assert bool(at_work(project).does(*events).stop(words).note) is blocks
    assert verdicts(project) == []


def test_a_stop_while_background_tasks_run_is_not_the_end(repo):
    reply = at_work(repo(UNIT)).writes({"calc.py": BROKEN}).stop("Waiting.", background_tasks=[{"id": "b1"}])
    assert not reply.note


def test_warn_mode_reports_without_blocking(repo):
    project = repo(UNIT | {"couldfail.toml": 'mode = "warn"\n'})
    reply = at_work(project).writes({"calc.py": BROKEN}).stop("Done.")
    assert not reply.note and "not done" in reply.told and "test_double" in reply.told
    assert recorded(project) == ["fake_done_detected"]


def test_a_repository_with_no_commit_and_no_start_hook(tmp_path):
    project = Repo(tmp_path / "new").write(CALC_RED)
    agent = Agent(project, source=None).writes({"calc.py": BROKEN}).runs("python -m pytest -q")
    assert agent.stop("Done, all tests pass.").note
    assert agent.writes({"calc.py": FIXED}).runs("python -m pytest -q").stop("Fixed add(); the tests pass.").certified
