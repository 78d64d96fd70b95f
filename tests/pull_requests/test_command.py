"""`couldfail pr`, from a checkout to the comment and the exit code."""

import json

import pytest
from forge_stand_in import TOKEN, Reply
from repos import BUGGY, UNIT, UNIT_FIX, couldfail

PAGE = {"offer.html": "<p>Free shipping</p>\n"}
BROKEN = {"calc.py": BUGGY.replace("n * 2", "n * 3")}


@pytest.fixture
def proposed(repo):
    def checkout(forge, files, base=UNIT):
        project = repo(base)
        project.git("update-ref", "refs/remotes/origin/main", "HEAD")
        project.git("switch", "-qc", "work")
        forge.push(project.write(files).commit().git("rev-parse", "HEAD"))
        return project

    return checkout


def test_an_approval_accepts_what_is_unverified_for_as_long_as_it_stands(forge, proposed, tmp_path):
    project = proposed(forge, UNIT_FIX | PAGE)
    head, env = forge.head, forge.job(tmp_path)
    assert project.run("pr", env=env).code == 3
    assert f"[`offer.html`]({forge.files}/{head}/offer.html#L1): no test reads it" in forge.said[0]

    forge.review("maria")
    accepted = project.run("pr", "--json", env=env)
    assert accepted.code == 0 and accepted.evidence() == {"add": "proved", "offer.html": "accepted"}
    [text] = forge.said
    assert "\n" not in text and "1 proved, 1 accepted. Approved by `maria`." in text
    [override] = project.run("receipt", "show", accepted.json["receipt"], "--json").json["conditions"]["overrides"]
    assert (override["user"], override["reason"]) == ("maria", f"approval of {head[:12]} in {forge.label}")
    assert project.run("pr", "--no-reviews", "--no-comment", env=env).code == 3 and forge.said == [text]

    forge.withdraw()
    assert project.run("pr", env=env).code == 3 and "Check by hand" in forge.said[0]
    assert project.verify().code == 3


def test_it_accepts_a_finding_and_links_what_was_removed_to_the_base(github, proposed, tmp_path):
    route = "\n\nclass Pages:\n    def home(self):\n        return 1\n\n    def away(self):\n        return 2\n"
    base = UNIT_FIX | {"calc.py": UNIT_FIX["calc.py"] + route}
    work = {"calc.py": BUGGY + route.partition("\n    def away")[0], "test_calc.py": UNIT["test_calc.py"]}
    project = proposed(github, work, base)
    assert project.run("pr", env=github.job(tmp_path)).code == 3
    old = f"{github.files}/{project.git('rev-parse', 'main')}"
    assert f"({old}/calc.py#L13) `Pages.away` (removed)" in github.said[0]
    assert f"({old}/test_calc.py#L10)" in github.said[0]
    github.review("maria")
    assert project.run("pr", env=github.job(tmp_path)).code == 0


def test_it_never_lifts_a_contradiction(forge, proposed):
    project = proposed(forge, BROKEN | PAGE)
    forge.review("maria")
    # With no job to tell the number, as in any other CI.
    assert project.run("pr", env=forge.env).code == 1
    assert "test_double" in forge.said[0] and "No review can accept work that is contradicted" in forge.said[0]


def test_nor_tests_that_could_not_run(github, proposed):
    project = proposed(github, PAGE, UNIT | {"couldfail.toml": '[checks.tests]\nrun = "no-such-runner"\n'})
    github.review("maria")
    assert project.run("pr", env=github.env).code == 3
    assert "could not be checked" in github.said[0] and "No review can accept" in github.said[0]


def test_it_accepts_only_the_head_itself(github, proposed, tmp_path):
    project = proposed(github, PAGE)
    github.review("maria")
    project.write({"offer.html": "<p>Other</p>\n"})
    assert project.run("pr", env=github.job(tmp_path)).code == 3
    assert "the checkout differs from the commit in `offer.html`" in github.said[0]
    answer = project.commit().run("pr", env=github.job(tmp_path))
    assert answer.code == 3 and "no comment, as PR #1 is at" in answer.err and github.writes == ["POST"]


def test_a_failed_read_of_reviews_is_said(github, proposed):
    project = proposed(github, PAGE)
    github.review("maria")
    github.intercept = lambda request: request.path.endswith("/permission") and Reply(403, {"message": "No"})
    assert project.run("pr", env=github.env).code == 3 and "reviews could not be read" in github.said[0]


def test_the_forges_own_trial_merge_is_the_head_and_no_other_is(github, proposed, tmp_path):
    project = proposed(github, PAGE)
    github.review("maria")
    project.git("switch", "-q", "--detach", "main")
    project.git("merge", "-q", "--no-ff", "work")
    assert project.run("pr", env=github.job(tmp_path)).code == 3
    assert project.run("pr", env=github.job(tmp_path, GITHUB_SHA=project.git("rev-parse", "HEAD"))).code == 0


@pytest.mark.parametrize("ahead", [{"ahead.html": "<p>Hi</p>\n"}, BROKEN], ids=["unverified", "broken"])
def test_in_a_queue_it_accepts_its_own_part(forge, proposed, tmp_path, ahead):
    project = proposed(forge, PAGE)
    project.git("switch", "-q", "--detach", "main")
    before = project.write(ahead).commit().git("rev-parse", "HEAD")
    queued = project.write(PAGE).commit().git("rev-parse", "HEAD")
    if forge.label.startswith("PR"):
        group = {"head_ref": f"refs/heads/gh-readonly-queue/main/pr-1-{before}", "base_sha": before}
        env = forge.job(tmp_path, "merge_group", payload={"merge_group": group}, GITHUB_SHA=queued)
    else:
        env = forge.job(tmp_path, CI_MERGE_REQUEST_EVENT_TYPE="merge_train", CI_COMMIT_SHA=queued)
        env |= {"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": forge.head, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": before}
    if ahead is not BROKEN:
        assert project.run("pr", env=env).code == 3
    forge.review("maria")
    answer = project.run("pr", "--json", env=env)
    assert answer.code == 1 if ahead is BROKEN else (answer.code, answer.evidence()) == (0, {"offer.html": "accepted"})
    assert not forge.writes


def test_a_review_restarts_the_run_of_the_push(github, proposed, tmp_path):
    project = proposed(github, PAGE)
    pushed = github.workflow_run(github.head, "couldfail", "failure", suite=1, event="pull_request")
    own = github.workflow_run(github.head, "couldfail", "in_progress", suite=2, event="pull_request_review")
    env = github.job(tmp_path, "pull_request_review", GITHUB_RUN_ID=str(own["id"]))
    github.review("maria")
    assert project.run("pr", env=env).code == 0 and github.restarted == [(pushed["id"], "rerun-failed-jobs")]
    pushed["conclusion"] = "success"
    github.withdraw()
    assert project.run("pr", env=env).code == 3 and github.restarted[1:] == [(pushed["id"], "rerun")]


def test_the_tests_get_no_token_and_the_comment_no_secret(forge, proposed):
    nosy = f"""
        import os, unittest
        class NosyTest(unittest.TestCase):
            def test_nosy(self):
                seen = [name for name, value in os.environ.items() if value[::-1] == {TOKEN[::-1]!r}]
                self.fail(f"saw {{len(seen)}} tokens, {{os.environ['SHOP_SECRET']}} and " + {TOKEN[::-1]!r}[::-1])
    """
    project = proposed(forge, {"test_nosy.py": nosy})
    assert project.run("pr", env=forge.env | {"SHOP_SECRET": "s3cr3t-of-the-sh0p"}).code == 1
    assert "saw 0 tokens, `*** and ***`" in forge.said[0]


def test_a_job_that_gives_up_does_not_leave_an_old_verdict_standing(github, proposed):
    project = proposed(github, PAGE)
    assert project.run("pr", "--base", "nowhere", env=github.env).code == 2
    assert "unverified" in github.said[0] and "unknown base" in github.said[0]


def test_the_verdict_needs_no_forge(gitlab, proposed, tmp_path):
    project = proposed(gitlab, UNIT_FIX)
    answer = project.run("pr", env=gitlab.job(tmp_path, GITLAB_TOKEN="", CI_JOB_TOKEN=TOKEN))
    assert answer.code == 0 and "Set GITLAB_TOKEN" in answer.err and not gitlab.requests


def test_a_forks_run_leaves_its_comment_for_a_follow_up(github, proposed, tmp_path):
    project, left = proposed(github, PAGE), tmp_path / "comment.json"
    pushed = github.workflow_run(github.head, "couldfail", "failure", suite=1, event="pull_request")
    run = github.workflow_run(github.head, "couldfail", suite=2, event="pull_request_review")
    github.review("maria")
    github.may_write = False
    env = github.job(tmp_path, "pull_request_review", source="me/shop", GITHUB_RUN_ID=str(run["id"]))
    answer = project.run("pr", "--leave", left, env=env)
    assert answer.code == 0 and "could not be written" in answer.err and "re-run it by hand" in answer.err

    github.may_write = True
    other = github.pull("other", "e" * 40)
    forged = json.loads(left.read_text())
    forged["report"]["commit"] = other["head"]["sha"]
    forged["report"]["checks"][0]["evidence"] = {"claim": []}
    left.write_text(json.dumps(forged))
    env = github.job(tmp_path, "workflow_run", payload={"workflow_run": {"head_repository": {"full_name": "me/shop"}}})

    def follow_up():
        return couldfail("pr", "--after-run", run["id"], "--left", left, cwd=tmp_path, env=env)

    assert follow_up().code == 0 and github.restarted == [(pushed["id"], "rerun-failed-jobs")]
    assert f"supported** at `{github.head[:7]}`, as the pull request's own run reports" in github.said[0]
    other["head"]["sha"] = github.head
    assert "all have" in follow_up().err
    github.pulls.clear()
    assert "no open pull request" in follow_up().out
    left.write_text("[" * 10_000)
    assert follow_up().code == 2


@pytest.mark.parametrize("event", ["pull_request_target", "workflow_run"])
def test_it_refuses_a_forks_code_beside_the_secrets(github, proposed, tmp_path, event):
    payload = {"workflow_run": {"head_repository": {"full_name": "me/shop"}}} if event == "workflow_run" else None
    answer = proposed(github, PAGE).run("pr", env=github.job(tmp_path, event, source="me/shop", payload=payload))
    assert answer.code == 2 and "a fork's code" in answer.err and not github.requests


def test_with_no_base_named_the_change_is_what_its_target_lacks(github, proposed):
    project = proposed(github, PAGE)
    project.git("update-ref", "refs/remotes/origin/release", "HEAD")
    github.push(project.write({"README.md": "Hello.\n"}).commit().git("rev-parse", "HEAD"))
    github.request["base"]["ref"] = "release"
    assert project.run("pr", "--json", env=github.env).evidence() == {"README.md": "routine"}
