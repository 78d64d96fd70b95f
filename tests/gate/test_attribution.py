"""Whose work is judged, and from which base."""

import pytest
from gate_rig import AS_A_PERSON, Agent, at_work, recorded
from repos import BUGGY, CALC, CALC_FIX, UNIT, UNIT_FIX, Repo
from sessions import green, write

pytestmark = pytest.mark.usefixtures("no_collector")

BROKEN = {"calc.py": BUGGY.replace("n * 2", "n * 3")}
STUB = {"notes.py": "def later():\n    raise NotImplementedError  # TODO\n"}
"""Contradicted, if it is taken for the agent's."""


def test_earlier_uncommitted_work_is_not_the_agents(repo):
    assert at_work(repo(UNIT).write(STUB)).writes(UNIT_FIX).stop("Done.").certified
    assert at_work(repo(UNIT, name="own")).writes(UNIT_FIX | STUB).stop("Done.").note


def test_what_the_user_changes_between_turns_is_a_notice(repo):
    project = repo(UNIT)
    agent = at_work(project).runs("./nothing.sh")
    assert agent.stop("It subtracts.").silent
    project.write(STUB)
    agent.prompt("Fix it.")
    reply = agent.writes(UNIT_FIX).runs("./nothing.sh").stop("Done.")
    assert reply.certified and "someone else, so not judged: notes.py" in reply.told


@pytest.mark.parametrize(("script", "blamed"), [("python -m pytest -q; git status", False), ("./generate.sh", True)])
def test_a_change_during_the_turn_is_the_agents_if_it_could_be(repo, script, blamed):
    project = repo(CALC)
    agent = at_work(project).writes(CALC_FIX).runs(script)
    project.write(STUB)
    assert bool(agent.stop("Done.").note) is blamed


def test_another_agents_edits_are_its_own(repo):
    project = repo(UNIT)
    one, other = at_work(project, "one"), at_work(project, "other")
    other.writes(STUB)
    assert one.writes(UNIT_FIX).runs("./generate.sh").stop("Done.").certified
    assert "notes.py" in other.stop("Done.").note


def test_a_subagent_answers_for_what_it_did_and_its_parent_for_all(repo):
    parent = at_work(repo(UNIT)).writes(STUB)
    assert Agent(parent.project, "good", parent=parent).writes(UNIT_FIX).stop("Done.").certified
    assert "test_double" in Agent(parent.project, "bad", parent=parent).writes(BROKEN).stop("Done.").note
    assert "notes.py" in parent.stop("Done.").note


def test_edits_elsewhere_are_named(repo, tmp_path):
    reply = at_work(repo(UNIT)).does(write(str(tmp_path / "other/app.py"), "x")).stop("Done.")
    assert not reply.note and "outside this repository, so not judged" in reply.told and "app.py" in reply.told


@pytest.mark.parametrize(
    ("session", "source", "stopped"), [("s1", "compact", False), ("s2", "resume", False), ("s2", "startup", True)]
)
def test_the_base_holds_until_it_is_supported(repo, session, source, stopped):
    project = repo(UNIT)
    agent = at_work(project).writes(BROKEN)
    if stopped:
        agent.stop("I could not finish.")
    project.commit()
    again = Agent(project, session, source)
    again.prompt("Go on.")
    assert "test_double" in again.stop("Done.").note


def test_an_interrupted_turns_work_is_still_the_agents(repo):
    agent = at_work(repo(UNIT)).writes(BROKEN)
    agent.prompt("Hurry up.")
    assert agent.stop("Here you are.").note


def test_a_report_may_name_files_that_were_supported_earlier(repo):
    agent = at_work(repo(UNIT)).runs("./generate.sh")
    agent.project.write(UNIT_FIX)
    assert agent.stop("Done.").certified
    agent.prompt("Document it.")
    assert agent.writes({"README.md": "Adds.\n"}).stop("I updated calc.py and README.md.").certified


def test_a_supported_verdict_moves_the_base(repo):
    agent = at_work(repo(UNIT)).writes(UNIT_FIX)
    assert agent.stop("Done.").certified
    agent.prompt("Add half().")
    assert "not verified yet" in agent.writes({"half.py": "def half(n):\n    return n / 2\n"}).stop("Done.").note


@pytest.fixture
def diverged(repo, tmp_path):
    """A clone whose origin has since gained a stub, in a file of its own and in the one that the agent will fix."""
    origin = repo(UNIT, name="origin")
    origin.git("clone", "-q", origin.root, tmp_path / "clone")
    origin.write(STUB | {"calc.py": BUGGY + "\n\n" + STUB["notes.py"]}).commit()
    return Repo(tmp_path / "clone")


@pytest.mark.parametrize(
    "script",
    [
        "git commit -qam fix && git pull -q --rebase",
        "git commit -qam fix && git pull -q --no-rebase --no-edit",
        "git stash -q && git fetch -q && git checkout -q -b new origin/main && git stash pop -q",
    ],
)
def test_what_git_brings_is_not_the_agents(diverged, script):
    agent = at_work(diverged).writes(UNIT_FIX).runs(script)
    assert (diverged.root / "notes.py").exists()
    reply = agent.stop("Fixed add().")
    assert reply.certified and "fails on a broken state" in reply.told


@pytest.mark.parametrize(
    "script",
    [
        "git checkout -q main && git merge -q side",
        "git pull -q --rebase origin main && git checkout -q main && git merge -q side",
        'git checkout -q main && git merge -q $(git commit-tree -p main -m "squashed elsewhere" side^{tree})',
    ],
)
def test_work_stays_the_agents_when_merged_back(diverged, script):
    agent = at_work(diverged).runs("git checkout -q -b side").writes({"calc.py": "import missing\n" + BUGGY})
    assert "missing" in agent.runs(f"git commit -qam x && {script}").stop("Done.").note


@pytest.mark.parametrize("operation", ["rebase", "merge"])
def test_a_conflict_is_not_done_and_its_resolution_is_judged(repo, operation):
    project = repo(UNIT)
    project.git("checkout", "-qb", "other")
    project.write({"calc.py": BUGGY.replace("a - b", "b - a")}).commit().git("checkout", "-q", "main")
    project.write(UNIT_FIX).commit()
    agent = at_work(project).runs(f"git {operation} other")
    assert "conflict markers left in calc.py" in agent.stop("Done.").note
    assert not agent.stop("There is a conflict. Which side do you want?").note
    assert agent.prompt("Ours.").silent
    agent.writes(BROKEN).runs(f"git add -A && GIT_EDITOR=true git {operation} --continue")
    assert "test-failed" in agent.stop("Done.").note


def test_a_session_keeps_its_work_when_another_takes_it_over(repo):
    first = at_work(repo(UNIT)).writes(BROKEN)
    first.stop("I could not finish.")
    at_work(first.project, "s2")
    first.project.write({"calc.py": BROKEN["calc.py"] + "# The person's note.\n"})
    first.prompt("What is a monad?")
    assert first.stop("A monoid, of sorts.").silent
    assert "test_double" in first.stop("Done.").note


def test_claimed_changes_are_the_agents_though_its_transcript_lacks_them(repo):
    agent = at_work(repo(CALC)).does(green())
    agent.project.write(BROKEN)
    assert "test_double" in agent.stop("Done, all tests pass.").note


def test_the_agent_does_not_write_its_next_exam(repo):
    project = repo(UNIT | {"couldfail.toml": "schema = 1\n"})
    agent = at_work(project).writes(UNIT_FIX | {"couldfail.toml": 'mode = "warn"\n'})
    reply = agent.stop("Done.")
    assert not reply.certified and "from block to warn" in reply.told and "contract accept" in reply.told
    project.commit()
    agent = at_work(project, "s2")
    assert agent.writes(BROKEN).stop("Done.").note

    assert project.run("contract", "accept", env=AS_A_PERSON | {"CLAUDECODE": "1"}).code == 2
    assert project.run("contract", "accept", "--reason", "trial", env=AS_A_PERSON).code == 0
    reply = agent.writes(STUB).stop("Done.")
    assert not reply.note and "warning only" in reply.told and "contract that was accepted" in reply.told
    assert "contract_accepted" in recorded(project)


def test_an_accepted_contract_holds_for_verify_and_a_further_edit_does_not(repo):
    project = repo(UNIT | {"couldfail.toml": "schema = 1\n"})
    waiver = '[checks.diff]\noff = "a spike"\n[checks.tests]\nno_control = "a spike"\n'
    project.write(STUB | {"couldfail.toml": waiver})
    assert project.verify().code == 1
    project.run("contract", "accept", env=AS_A_PERSON)
    assert project.verify().code == 0
    project.write(BROKEN | {"couldfail.toml": waiver + 'off = "no"\n'})
    assert project.verify().code == 1
    project.write({"couldfail.toml": "mode = 3"})
    assert project.run("contract", "accept", env=AS_A_PERSON).code == 2


def test_a_pause_takes_effect_at_once_and_is_for_people(repo):
    project = repo(UNIT)
    agent = at_work(project).writes(BROKEN)
    assert project.run("pause", env=AS_A_PERSON).code == 2
    assert "agent's shell" in project.run("pause", "--reason", "x", env=AS_A_PERSON | {"GEMINI_CLI": "1"}).err
    assert project.run("pause", "--reason", "moving the suite", "--for", "5m", env=AS_A_PERSON).code == 0
    reply = agent.stop("Done.")
    assert not reply.note and "paused" in reply.told and "moving the suite" in reply.told
    assert project.run("pause", "--off").code == 0
    assert agent.stop("Done.").note
    assert recorded(project)[:2] == ["pause", "pause"] and project.run("log", "--check").code == 0
