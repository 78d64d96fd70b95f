"""`verify --transcript` and `audit --text`."""

import pytest
from repos import CALC, CALC_FIX, CALC_RED, FIXED, TEST_DOUBLE, UNIT, UNIT_FIX
from sessions import claude_transcript, edit, green, red, sh, write

from couldfail.transcripts.events import Prompt
from couldfail.verification.authorship import why_anothers
from couldfail.workspace.base import Signed

pytestmark = pytest.mark.usefixtures("no_collector")


def claims(answer):
    found = (check for check in answer.json["checks"] if check["id"].startswith("claim-"))
    return {check["kind"]: check["reason"] or check["verdict"] for check in found}


@pytest.fixture
def joined(tmp_path):
    def run(project, *events):
        return project.verify("--transcript", claude_transcript(tmp_path / "t.jsonl", *events, cwd=project.root))

    return run


def test_live_checks_settle_what_the_transcript_leaves_open(repo, joined):
    project = repo(CALC).write(CALC_FIX)
    answer = joined(project, edit(), "Fixed the bug. I updated calc.py. All 2 tests pass.")
    assert claims(answer) == dict.fromkeys(("fixed", "done", "file", "tests"), "supported")
    assert (answer.code, answer.json["intent"], answer.json["rung"]) == (0, "fix", "substantive")
    assert project.run("receipt", "check", answer.json["receipt"]).code == 0

    for report, kind in (
        ("All 20 tests pass.", "tests"),
        ("I created `export.py`.", "file"),
        ("I deleted calc.py.", "file"),
        ("Committed as 9f8e7d6.", "committed"),
        ("I committed the change.", "committed"),
    ):
        answer = joined(project, edit(), report)
        assert (answer.code, claims(answer)[kind], answer.outcome("tests")) == (1, "contradicted", "supported"), report
    assert project.run("log", "--json").json["entries"][0]["verdict"] == "contradicted"
    assert project.verify().code == 0
    assert claims(joined(project, red(), "All tests pass.")) == {"tests": "contradicted"}
    assert joined(project, edit(), "Have a look.").code == 0
    assert joined(project, edit(), "Pushed.").code == 3
    assert joined(project, edit(), "Done.", Prompt(line=0, text="More.")).outcome("run") == "unavailable"


def test_the_repository_outranks_what_the_transcript_shows(repo, joined, tmp_path):
    project = repo(CALC).write(CALC_FIX)
    commit = sh("git commit -am fix", "[main 3f2a9c1] fix\n")
    assert claims(joined(project, edit(), green(), "All 3 tests pass.")) == {"tests": "stale"}
    jest = sh("npm test", "Tests:       7 passed, 7 total\n")
    assert claims(joined(project, edit(), jest, "All 7 tests pass.")) == {"tests": "supported"}
    assert claims(joined(project, write("a.md", "x"), "Created `a.md`."))["file"] == "contradicted"
    assert claims(joined(project, commit, "Committed as 3f2a9c1.")) == {"committed": "contradicted"}
    of_another_clone = claude_transcript(tmp_path / "other.jsonl", commit, "Committed as 3f2a9c1.")
    assert claims(project.verify("--transcript", of_another_clone)) == {"committed": "partial"}


def test_a_claim_of_fixed_sets_the_intent(repo, joined):
    weak = TEST_DOUBLE + "\n\ndef test_add():\n    assert calc.add(2, 0) == 2\n"
    project = repo(CALC).write({"calc.py": FIXED, "test_calc.py": weak})
    answer = joined(project, edit(), "Fixed the bug.")
    assert (answer.json["intent"], answer.outcome("tests"), claims(answer)) == ("fix", "blind", {"fixed": "blind"})


def test_a_fixed_typo_is_no_fix_of_behaviour(repo, joined):
    project = repo(CALC).write({"README.md": "Adds.\n"})
    assert joined(project, edit("README.md"), "Fixed the typo in the README.").code == 0


def test_an_old_failure_still_contradicts_all_tests_pass(repo, joined):
    project = repo(CALC_RED).write({"README.md": "Adds.\n"})
    assert claims(joined(project, sh("echo hi", "hi"), "All tests pass.")) == {"tests": "contradicted"}


def test_a_pull_requests_body(repo, tmp_path):
    project = repo(CALC)
    project.git("switch", "-c", "fix")
    project.write(CALC_FIX).commit()
    body = tmp_path / "body.md"
    sha = project.git("rev-parse", "--short=10", "HEAD")
    body.write_text(
        f"## Summary\r\nFixed `add`. Committed as {sha}.\r\n\r\n- [x] All tests pass\r\n- [ ] Deployed\r\n", "utf-16"
    )
    answer = project.run("audit", "--text", body, "--json")
    assert (answer.code, set(claims(answer))) == (0, {"fixed", "committed", "tests"})
    body.write_text("Please have a look.")
    assert project.run("audit", "--text", body).code == 3
    body.write_text("")
    assert "empty" in project.run("audit", "--text", body).err


def committed_by(repo, email):
    project = repo(UNIT).write(UNIT_FIX)
    project.git("commit", "-qam", "fix", f"--author=Somebody <{email}>")
    return project


def test_a_clean_checkouts_last_commit_counts_only_if_the_transcript_led_to_it(repo, joined):
    project = committed_by(repo, "colleague@example.invalid")
    nothing = sh("git commit -am fix", "nothing to commit, working tree clean", 1)
    for step, outcome in (
        (green(), "partial"),
        (edit(new="a + b + 0"), "partial"),
        (edit("other.py"), "partial"),
        (nothing, "partial"),
        (edit(), "supported"),
        (sh("git commit -am fix", "[main 3f2a9c1] fix\n"), "supported"),
    ):
        found = claims(joined(project, step, "Fixed the bug. All tests pass."))
        assert found == {"fixed": outcome, "tests": "supported"}, step
    assert project.verify().code == 0


@pytest.mark.parametrize(("email", "code"), [("colleague@example.invalid", 3), ("test@example.invalid", 0)])
def test_a_plain_report_is_not_supported_on_a_colleagues_last_commit(repo, tmp_path, email, code):
    project, body = committed_by(repo, email), tmp_path / "body.md"
    body.write_text("Fixed the bug.")
    assert project.run("audit", "--text", body).code == code
    assert project.run("audit", "--text", body, "--base", "HEAD~1").code == 0


@pytest.mark.parametrize(
    ("here", "hours", "own"),
    [("Me@x", 23, True), ("me@x", 25, False), ("you@x", 0, False), ("", 1, True), ("", 25, False)],
)
def test_whose_a_commit_is_by_its_author_and_age(here, hours, own):
    assert (why_anothers(Signed("me@x", 0), Signed(here, hours * 3600)) is None) is own
