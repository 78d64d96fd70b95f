"""The `ci` check, against a stand-in for GitHub."""

import pytest
from delivery_rig import ON_GITHUB, told
from forge_stand_in import Reply, progress

CI = "[checks.ci]\n"
EARLY, LATE = "2026-01-01T00:00:00Z", "2026-01-01T01:00:00Z"


def ci(work, *flags, env=None):
    return told(work.verify(*flags, env=env), "ci").replace(work.head[:12], "HEAD")


def polls(github):
    return sum(request.path.endswith("/check-runs") for request in github.requests)


@pytest.mark.parametrize(
    ("runs", "statuses", "said"),
    [
        ("success skipped neutral", "", "supported: 1 of 3 jobs passed on HEAD, 1 skipped, 1 neutral"),
        ("", "success", "supported: 1 of 1 job passed on HEAD"),
        ("success queued timed_out failure", "", "contradicted: 2 of 4 jobs failed on HEAD: timed_out, failure"),
        ("success", "success error", "contradicted: 1 of 3 jobs failed on HEAD: error"),
        ("success waiting", "pending", "insufficient: 2 of 3 jobs still pending on HEAD: waiting, pending"),
        ("success cancelled", "", "insufficient: 1 of 2 jobs passed on HEAD, but cancelled is cancelled"),
        ("skipped neutral", "", "blind: no job passed on HEAD, 1 skipped, 1 neutral, so CI could not have failed"),
        ("", "", "insufficient: no CI has run on HEAD, and it has no CI settings"),
    ],
)
def test_both_systems_on_every_page(checkout, github, runs, statuses, said):
    work, github.page_size = checkout(CI, ON_GITHUB), 1
    github.check_run(work.git("rev-parse", "main"), "another commit's", "success")
    for result in runs.split():
        github.check_run(work.head, result, result)
    for state in statuses.split():
        github.status(work.head, state, state)
    assert ci(work) == said


def test_a_conclusion_that_is_not_known_and_a_list_that_is_cut_short(checkout, github):
    work = checkout(CI, ON_GITHUB)
    runs = [{"name": "a"} | progress("success"), {"name": "b"} | progress("stale")]
    github.intercept = lambda r: "check-runs" in r.path and Reply(200, {"total_count": 2, "check_runs": runs})
    assert ci(work) == "insufficient: 1 of 2 jobs passed on HEAD, but b is stale"
    runs.pop()
    assert ci(work) == "unavailable: the forge listed 1 of 2 checks"


def test_required_is_a_flag_a_name_or_names(checkout, github):
    forms = {"flag": "false", "one": '"CI / test"', "many": '["test", "li*"]', "gone": '["tests"]', "idle": '["docs"]'}
    work = checkout("".join(f'[checks.{k}]\nkind = "ci"\nrequired = {v}\n' for k, v in forms.items()), ON_GITHUB)
    github.workflow_run(work.head, "CI", suite=5)
    for name, result in (("test (3.11)", "success"), ("lint", "success"), ("docs", "skipped")):
        github.check_run(work.head, name, result, suite=5)
    answer = work.verify()
    assert [answer.outcome(name) for name in forms] == ["supported"] * 3 + ["partial"] * 2
    assert [answer.check(name)["required"] for name in forms] == [False] + [True] * 4
    assert told(answer, "gone").endswith("but the required tests is missing")
    assert answer.check("one")["evidence"]["job_counts"]["passed"] == 2


def test_a_workflow_counts_where_its_jobs_show_nothing(checkout, github):
    work = checkout(CI, ON_GITHUB)
    github.check_run(work.head, "build", suite=5)
    workflow = github.workflow_run(work.head, "CI", "in_progress", suite=5)
    assert ci(work) == "insufficient: 1 of 2 jobs still pending on HEAD: CI"
    workflow |= progress("success")
    github.workflow_run(work.head, "Release", "startup_failure", suite=6, workflow=2)
    assert ci(work) == "contradicted: 1 of 2 jobs failed on HEAD: Release"


def test_only_a_later_attempt_replaces_a_failure(checkout, github):
    work = checkout(CI, ON_GITHUB)
    github.check_run(work.head, "test", "failure", started_at=EARLY, completed_at=LATE)
    twin = github.check_run(work.head, "test", started_at=EARLY, completed_at=LATE)
    assert ci(work).startswith("contradicted")
    twin["started_at"] = LATE
    for suite, result in ((5, "failure"), (6, "skipped")):
        github.workflow_run(work.head, "CI", result, suite=suite)
        github.check_run(work.head, "e2e", result, suite=suite)
    assert ci(work) == "contradicted: 1 of 2 jobs failed on HEAD: e2e"
    github.workflow_run(work.head, "CI", suite=7)
    github.check_run(work.head, "e2e", suite=7)
    github.workflow_run(work.head, "Triage", "failure", suite=8, workflow=2, event="issues")
    assert ci(work) == "supported: 2 of 2 jobs passed on HEAD"


WORKFLOWS = {
    ".github/workflows/tests.yml": "steps:\n- uses: actions/checkout@v6\n- run: make test\n",
    ".github/workflows/called.yml": "jobs:\n  a:\n    uses: acme/ci/.github/workflows/python.yml@main\n",
    ".github/workflows/forks.yml": "- uses: actions/checkout@v6\n  with:\n    ref: ${{ github.head_ref }}\n",
    ".github/workflows/sort.yml": "steps:\n- uses: acme/sorter@v1\n",
}


@pytest.mark.parametrize(
    ("event", "file", "name", "alone", "failing_beside_tests"),
    [
        ("pull_request", "tests", "a", "supported", "contradicted"),
        ("push", "called", "a", "supported", "contradicted"),
        ("pull_request_target", "forks", "a", "supported", "contradicted"),
        ("pull_request_target", "tests", "a", "blind", "contradicted"),
        ("pull_request", "sort", "a", "blind", "contradicted"),
        ("pull_request", "tests", "labeler", "blind", "contradicted"),
        ("dynamic", "none", "a", "insufficient", "supported"),
        ("schedule", "tests", "a", "insufficient", "supported"),
        ("workflow_run", "tests", "a", "insufficient", "supported"),
    ],
)
def test_only_a_job_that_runs_the_code_backs_it(checkout, github, event, file, name, alone, failing_beside_tests):
    work = checkout(CI, ON_GITHUB, WORKFLOWS)
    workflow = github.workflow_run(work.head, "W", suite=5, event=event, path=f".github/workflows/{file}.yml")
    job = github.check_run(work.head, name, suite=5)
    assert ci(work).partition(":")[0] == alone
    job |= progress("failure")
    workflow |= progress("failure")
    github.status(work.head, "jenkins")
    assert ci(work).partition(":")[0] == failing_beside_tests


def test_an_outside_bot_backs_nothing_unless_it_is_named(checkout, github):
    work = checkout(CI + '[checks.named]\nkind = "ci"\nrequired = "CodeRabbit"\n', ON_GITHUB)
    github.status(work.head, "license/cla")
    github.status(work.head, "CodeRabbit")
    assert ci(work) == "blind: no job that runs the code passed on HEAD, only license/cla, CodeRabbit"
    assert work.verify().outcome("named") == "supported"


def test_the_checks_that_the_branch_requires(checkout, github):
    work = checkout(CI + 'ignore = "deploy"\n', ON_GITHUB)
    pull = github.pull("feature", work.head, base="release/1.0")
    github.protected["release/1.0"], github.rulesets["release/1.0"] = ["test", "docs"], ["e2e", "deploy"]
    github.check_run(work.head, "lint")
    assert ci(work).endswith("but the required test is missing, docs is missing, e2e is missing")
    for name, result in (("test", "success"), ("docs", "skipped"), ("e2e", "success")):
        github.check_run(work.head, name, result)
    assert ci(work).startswith("supported")
    github.protected["release/1.0"].append("ran on the request")
    pull |= {"state": "closed", "merged_at": LATE}
    assert ci(work).startswith("supported")


def test_a_job_that_may_fail_fails_only_where_the_branch_requires_it(checkout, github):
    work = checkout(CI, ON_GITHUB)
    github.workflow_run(work.head, "CI", suite=5)
    github.check_run(work.head, "test", suite=5)
    github.check_run(work.head, "nightly", "failure", suite=5)
    assert ci(work) == "supported: 1 of 2 jobs passed on HEAD, 1 neutral"
    github.protected["feature"] = ["nightly"]
    assert ci(work) == "contradicted: 1 of 2 jobs failed on HEAD: nightly"


def refusing(*parts):
    refusal = Reply(403, {"message": "Resource not accessible"}, [("X-Accepted-GitHub-Permissions", "actions=read")])
    return lambda request: refusal if request.path.endswith(parts) else None


def test_required_checks_that_may_not_be_read_are_named(checkout, github):
    work, github.intercept = checkout(CI, ON_GITHUB), refusing("/branches/feature")
    github.check_run(work.head, "test")
    assert [finding["rule"] for finding in work.verify().check("ci")["findings"]] == ["required-unread"]


def test_a_token_that_may_read_only_workflows_or_only_check_runs(checkout, github):
    work = checkout(CI, ON_GITHUB, WORKFLOWS)
    workflow = github.workflow_run(work.head, "CI", suite=5)
    job = github.check_run(work.head, "test", suite=5)
    github.intercept = refusing("/actions/runs")
    assert ci(work) == "partial: 1 of 1 job passed on HEAD, but a workflow that has not started would not show"
    github.intercept = refusing("/check-runs")
    assert ci(work) == "supported: 1 of 1 job passed on HEAD"
    job |= progress("failure")
    workflow |= progress("failure")
    assert ci(work) == "contradicted: 1 of 1 job failed on HEAD: test"
    github.intercept = refusing("/check-runs", "/actions/runs")
    assert work.verify().check("ci")["next"] == "Give GITHUB_TOKEN the permission actions=read."


def test_its_own_job_and_ignored_ones_are_left_out(checkout, github):
    work = checkout(CI + 'ignore = "preview/*"\n', ON_GITHUB)
    run = github.workflow_run(work.head, "CI", "in_progress", suite=5)["id"]
    github.check_run(work.head, "Is it done?", "in_progress", suite=5, run=run)
    github.status(work.head, "preview/web", "failure")
    job = {"GITHUB_RUN_ID": str(run), "GITHUB_JOB": "gate"}
    assert ci(work, env=job) == "insufficient: no CI has run on HEAD but 2 jobs left out"
    test = github.check_run(work.head, "test", "in_progress", suite=5, run=run)
    assert ci(work, env=job).startswith("insufficient: 2 of 2 jobs still pending")
    test |= progress("success")
    assert ci(work, env=job) == "supported: 1 of 1 job passed on HEAD"


def test_uncommitted_work_makes_a_failure_stale_too_and_is_not_waited_for(checkout, github):
    work = checkout(CI + "wait = 600\n", ON_GITHUB).write({"new.txt": "x"})
    run = github.check_run(work.head, "test", "queued")
    assert ci(work).startswith("stale")
    run |= progress("failure")
    assert (ci(work).partition(":")[0], polls(github)) == ("stale", 2)


def test_an_unpushed_commit_is_not_waited_for_and_the_last_failure_is_named(checkout, github):
    work = checkout(CI + "wait = 600\n", ON_GITHUB).push()
    github.check_run(work.head, "test", "failure")
    github.unknown.add(work.add("c.txt").head)
    assert ci(work).startswith(
        "insufficient: no CI has run on HEAD, which the forge does not have; at the last push, 1 of 1 job failed"
    )


def test_it_waits_for_ci_to_start_and_through_a_rate_limit(checkout, github):
    work = checkout(CI + "wait = 600\n", ON_GITHUB, {".github/workflows/ci.yml": "on: push\n"}).push()

    def as_time_passes(request):
        if request.path.endswith("/check-runs") and polls(github) == 2:
            github.check_run(work.head, "test")
            return Reply(429, {}, [("Retry-After", 1)])
        return None

    github.intercept = as_time_passes
    assert (ci(work), polls(github)) == ("supported: 1 of 1 job passed on HEAD", 3)


def test_waiting_ends_at_the_first_failure_at_its_limit_and_with_the_budget(checkout, github):
    work = checkout(CI + 'wait = 600\n[checks.brief]\nkind = "ci"\nwait = 0.3\n', ON_GITHUB)
    github.check_run(work.head, "slow", "in_progress")
    answer = work.verify("--budget", "3")
    assert [answer.outcome(name) for name in ("ci", "brief")] == ["insufficient"] * 2
    assert ["cut_short" in answer.check(name)["evidence"] for name in ("ci", "brief")] == [True, False]
    github.check_run(work.head, "lint", "failure")
    assert ci(work) == "contradicted: 1 of 2 jobs failed on HEAD: lint"


def test_it_does_not_wait_for_ci_that_never_started(checkout, github, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    work = checkout(CI + "wait = 600\n", ON_GITHUB).push()
    assert (ci(work).partition(":")[0], polls(github)) == ("insufficient", 1)
