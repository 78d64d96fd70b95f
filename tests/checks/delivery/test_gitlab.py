"""`pr` and `ci` against a stand-in for a GitLab of one's own, with nested groups."""

import pytest
from delivery_rig import told

BOTH = "[checks.pr]\n[checks.ci]\n"
URL = "ssh://git@code.example.invalid:2222/acme/web/shop.git"
ALLOWED = {"allow_failure": True}


@pytest.mark.parametrize(
    ("request_is", "status", "jobs", "pr", "ci"),
    [
        ({}, "success", {"a": "success", "b": {"status": "failed"} | ALLOWED}, "supported", "supported"),
        (
            {"state": "merged"},
            "success",
            {"a": "success", "b": {"status": "manual"} | ALLOWED},
            "supported",
            "supported",
        ),
        ({"draft": True}, "failed", {"a": "success", "b": "failed"}, "contradicted", "contradicted"),
        ({"has_conflicts": True}, "success", {"a": "success"}, "contradicted", "supported"),
        ({"merge_status": "checking"}, "success", {"a": "success"}, "insufficient", "supported"),
        ({"state": "closed"}, "failed", {}, "contradicted", "contradicted"),
        ({"sha": "1" * 40}, "running", {"a": "success"}, "contradicted", "insufficient"),
        ({}, "manual", {"a": "success", "b": "manual"}, "supported", "insufficient"),
        ({}, "canceled", {"a": "success", "b": "canceled"}, "supported", "insufficient"),
        ({}, "skipped", {}, "supported", "blind"),
    ],
)
def test_verdicts(checkout, gitlab, request_is, status, jobs, pr, ci):
    work, gitlab.page_size = checkout(BOTH, URL), 1
    gitlab.merge_request("feature", **{"sha": work.head} | request_is)
    gitlab.pipeline(work.head, status, jobs)
    answer = work.verify()
    assert (answer.outcome("pr"), answer.outcome("ci")) == (pr, ci), answer
    assert answer.check("pr")["summary"].startswith("MR !1 ")


def test_nothing_there_is_not_the_same_as_no_access(checkout, gitlab):
    work = checkout(BOTH, URL)
    gitlab.merge_request("feature", "1" * 40, source_project_id=9)
    answer = work.verify()
    assert told(answer, "pr") == "contradicted: no merge request for feature in acme/web/shop"
    assert answer.outcome("ci") == "insufficient"
    answer = work.verify(env={"GITLAB_TOKEN": ""})
    assert (answer.outcome("pr"), answer.outcome("ci")) == ("unavailable", "unavailable")


def test_the_newest_pipeline_counts_with_its_children_and_outside_statuses(checkout, gitlab):
    work = checkout(BOTH, URL)
    gitlab.pipeline(work.head, "failed", {"old": "failed"})
    child = gitlab.pipeline(work.head, "failed", {"inner": "failed"}, source="parent_pipeline")
    gitlab.pipeline(work.head, "success", {"trigger": {"status": "success", "downstream_pipeline": child}})
    gitlab.pipeline(work.head, "failed", {"jenkins": "failed"}, source="external")
    for pipeline in gitlab.pipelines:
        for job in pipeline["jobs"]:
            job["pipeline_id"] = pipeline["id"]
    assert told(work.verify(), "ci") == f"contradicted: 2 of 3 jobs failed on {work.head[:12]}: inner, jenkins"


def test_a_forks_pipeline_on_a_merged_result_counts_only_for_its_own_commit(checkout, gitlab):
    work, trial = checkout(BOTH, "git@code.example.invalid:me/shop.git"), "2" * 40
    gitlab.forks["me/shop"] = 9
    gitlab.merge_request("feature", work.head, source_project_id=9)
    gitlab.pipeline(trial, "success", {"test": "success"}, ref="refs/merge-requests/1/merge")
    gitlab.parents[trial] = ["3" * 40, "4" * 40]
    assert work.verify().outcome("ci") == "insufficient"
    gitlab.parents[trial][1] = work.head
    assert work.verify().code == 0


def test_a_scheduled_pipeline_neither_backs_nor_contradicts(checkout, gitlab):
    work = checkout("[checks.ci]\n", URL)
    scheduled = gitlab.pipeline(work.head, "success", {"audit": "success"}, source="schedule")
    assert work.verify().outcome("ci") == "insufficient"
    scheduled["status"] = scheduled["jobs"][0]["status"] = "failed"
    gitlab.pipeline(work.head, "success", {"test": "success"})
    assert work.verify().outcome("ci") == "supported"


def test_a_jobs_own_token_that_is_refused_names_the_one_to_set(checkout, gitlab):
    answer = checkout("[checks.ci]\n", URL).verify(env={"CI_JOB_TOKEN": "only for jobs", "GITLAB_TOKEN": ""})
    assert answer.outcome("ci") == "unavailable" and answer.check("ci")["next"].startswith("Set GITLAB_TOKEN")


def test_inside_a_job(checkout, gitlab):
    work = checkout("[checks.ci]\n", URL)
    own = gitlab.pipeline(work.head, "running", {"gate": "running", "test": "success"})["jobs"][0]
    job = {"CI_JOB_ID": str(own["id"]), "CI_JOB_TOKEN": gitlab.env["GITLAB_TOKEN"], "GITLAB_TOKEN": ""}
    answer = work.verify(env=job)
    assert (answer.outcome("ci"), answer.check("ci")["evidence"]["left_out"]) == ("supported", ["gate"])
