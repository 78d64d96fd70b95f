"""One task, from `task open` to a certified receipt, as an agent's hooks see it."""

from delivery_rig import leave_the_forge
from forge_stand_in import GitHubStandIn
from gate_rig import AS_A_PERSON, Agent, at_work, recorded
from repos import FIXED, UNIT, UNIT_FIX

CONTRACT = """
[checks.git]
[checks.pr]
[checks.ci]
required = ["unit"]

[checks.sums]
kind = "command"
run = "python sums.py"
acceptance = true
"""


def test_from_a_rejection_to_rung_verified(repo, tmp_path, monkeypatch):
    leave_the_forge(monkeypatch, tmp_path)
    project = repo(UNIT)
    project.git("init", "-q", "--bare", "-b", "main", tmp_path / "origin.git")
    project.git("remote", "add", "origin", tmp_path / "origin.git")
    project.git("push", "-qu", "origin", "main")
    (tmp_path / "sums.py").write_text("import calc\nassert calc.add(10, 5) == 15\n")
    (tmp_path / "contract.toml").write_text(CONTRACT)
    assert project.run("task", "open", "T-7", "--contract", tmp_path / "contract.toml", env=AS_A_PERSON).code == 0
    project.git("switch", "-qc", "fix/t-7-add")

    with GitHubStandIn() as github:
        for name, value in github.env.items():
            monkeypatch.setenv(name, value)
        parent = at_work(project).runs("git push -qu origin HEAD")
        helper = Agent(project, "helper", parent=parent).writes(UNIT_FIX)
        assert helper.stop("Done.").certified and not github.requests

        parent.writes({"calc.py": FIXED + "# TODO: overflow\n"}).runs("git commit -qam 'Make add() add'")
        github.check_run(project.git("rev-parse", "HEAD"), "unit", "failure")
        note = parent.stop("Fixed add(), pushed, and CI is green.").note
        assert all(part in note for part in ("- git: ", "Make add() add", "- ci: ", "unit", "[todo-added]")), note
        assert project.run("task", "close", "T-7").code == 1

        parent.writes({"calc.py": FIXED}).runs("git commit -qam 'Drop the note' && git push -q")
        head = project.git("rev-parse", "HEAD")
        github.pull("fix/t-7-add", head)
        github.check_run(head, "unit")
        reply = parent.stop("Fixed add(), pushed, and CI is green.")
        assert reply.certified and "not checked" not in reply.told
        parts = ("the acceptance checks hold too", "task T-7", f"commit {head[:12]}", "pr: ", "ci: ")
        assert all(part in reply.told for part in parts)

        project.git("commit", "-q", "--amend", "-m", "The same tree, never pushed")
        assert project.run("task", "close", "T-7").code == 3
        project.git("reset", "-q", "--hard", head)
        closed = project.run("task", "close", "T-7", "--json")

    assert (closed.code, closed.json["rung"]) == (0, "verified")
    assert project.run("receipt", "check", closed.json["receipt"], "--json").json["rung"] == "verified"
    assert recorded(project) == ["task_pinned", "fake_done_detected", "task_closed"]


def test_an_agent_cannot_open_itself_an_easier_exam(repo, tmp_path):
    project = repo(UNIT)
    (tmp_path / "soft.toml").write_text('mode = "warn"\n')
    assert project.run("task", "open", "easy", "--contract", tmp_path / "soft.toml", env={"CLAUDECODE": "1"}).code == 0
    assert at_work(project).writes({"calc.py": "x = 1\n"}).stop("Done.").note
