"""The `pr` check, against a stand-in for GitHub."""

import pytest
from delivery_rig import ON_GITHUB, told

PR = "[checks.pr]\n"
OTHER = "1" * 40


def pr(work, env=None):
    return told(work.verify(env=env), "pr")


def test_from_none_through_a_draft_to_open_and_stale(checkout, github):
    work = checkout(PR, ON_GITHUB)
    assert pr(work) == "contradicted: no pull request for feature in acme/shop"
    pull = github.pull("feature", work.head, draft=True)
    assert pr(work).startswith("contradicted: PR #1 is a draft")
    del pull["draft"]
    github.requests.clear()
    answer = work.verify()
    assert told(answer, "pr") == f"supported: PR #1 is open at {work.head[:12]} ({pull['html_url']})"
    assert {"number": 1, "url": pull["html_url"]}.items() <= answer.check("pr")["evidence"].items()
    request, _ = github.requests
    assert (request.query["head"], request.headers["x-github-api-version"]) == ("acme:feature", "2022-11-28")
    assert pr(work.write({"new.txt": "x"})).startswith("stale: the forge has not seen 1 uncommitted file (new.txt)")


@pytest.mark.parametrize(
    ("state", "here", "said"),
    [
        ("merged", True, "supported: PR #1 is merged at"),
        ("merged", False, "contradicted: PR #1 was merged at 111111111111, not at"),
        ("open", False, "contradicted: PR #1 is at 111111111111, not at"),
        ("closed", True, "contradicted: PR #1 was closed without being merged"),
    ],
)
def test_state_and_commit(checkout, github, state, here, said):
    work = checkout(PR, ON_GITHUB)
    github.pull(
        "feature", work.head if here else OTHER, state, merge_commit_sha=None if state == "merged" else work.head
    )
    assert pr(work).startswith(said)


def test_conflicts_which_the_forge_works_out_when_it_is_asked(checkout, github):
    work = checkout(PR, ON_GITHUB)
    pull = github.pull("feature", work.head, mergeable=None)
    assert pr(work).endswith("but the forge has not yet worked out whether it has conflicts")
    github.requests.clear()
    github.intercept = lambda _: pull.update(mergeable=False) if len(github.requests) > 2 else None
    assert pr(work).startswith("contradicted: PR #1 has conflicts with main")


def test_in_a_merge_queue(checkout, github):
    work = checkout(PR + "[checks.ci]\n", ON_GITHUB)
    pull = github.pull("feature", work.head, mergeable=None)
    queue = f"gh-readonly-queue/main/pr-1-{work.git('rev-parse', 'main')}"
    work.git("switch", "-q", "-c", queue, "main")
    github.workflow_run(work.add("squashed.txt").head, "CI", suite=5, event="merge_group")
    github.check_run(work.head, "test", suite=5)
    job = github.env | {"GITHUB_SHA": work.head, "GITHUB_REF": f"refs/heads/{queue}"}
    assert work.verify(env=job).code == 0
    github.rulesets["main"] = ["test", "e2e"]
    assert work.verify(env=job).outcome("ci") == "partial"
    pull["state"] = "closed"
    assert pr(work, job).startswith("contradicted: PR #1 was closed")


def test_the_filter_is_not_trusted_and_every_page_is_read(checkout, github):
    work = checkout(PR, ON_GITHUB)
    github.ignores_head_filter, github.page_size = True, 2
    ours = github.pull("other", work.head)
    github.pull("feature", OTHER, source="stranger/shop")
    github.pull("feature-2", OTHER)
    assert pr(work).startswith("contradicted: no pull request")
    ours["head"]["ref"] = "feature"
    github.pull("feature", work.head, "closed")
    assert pr(work).startswith("supported: PR #1")


@pytest.mark.parametrize("with_upstream", [False, True])
def test_a_forks_request_and_its_checks_are_found_in_the_parent(checkout, github, with_upstream):
    work = checkout(PR + "[checks.ci]\n", "https://github.com/me/shop")
    if with_upstream:
        work.add_remote("upstream", ON_GITHUB)
    github.forks.add("me/shop")
    github.pull("feature", work.head, source="me/shop")
    github.check_run(work.head, "test", "failure")
    answer = work.verify()
    assert (answer.outcome("pr"), answer.outcome("ci")) == ("supported", "contradicted")


def test_base_and_merged(checkout, github):
    work = checkout(PR + 'base = "release"\n[checks.landed]\nkind = "pr"\nmerged = true\n', ON_GITHUB)
    github.pull("feature", work.head)
    answer = work.verify()
    assert told(answer, "pr").startswith("contradicted: PR #1 is aimed at main, not at release")
    assert told(answer, "landed").startswith("contradicted: PR #1 is open, and not merged yet")


def test_on_the_default_branch_after_a_squash(checkout, github):
    work = checkout(PR, ON_GITHUB)
    work.git("switch", "-q", "main")
    github.pull("feature", OTHER, "merged", merge_commit_sha=work.add("c.txt").head)
    assert pr(work).startswith("supported: PR #1 is merged")


def test_a_detached_head(checkout, github):
    work = checkout(PR, ON_GITHUB)
    work.git("switch", "-q", "--detach")
    assert pr(work) == f"contradicted: no pull request for {work.head[:12]} in acme/shop"
    assert pr(work, {"GITHUB_TOKEN": ""}).startswith("unavailable: cannot tell")
    github.pull("feature", work.head)
    assert pr(work).startswith("supported")


def test_inside_a_job_on_a_forks_trial_merge(checkout, github):
    work = checkout(PR + "[checks.ci]\n", ON_GITHUB)
    github.pull("feature", work.head, source="stranger/shop")
    github.check_run(work.head, "test")
    work.git("switch", "-q", "--detach", "main")
    work.git("merge", "-q", "--no-ff", "feature")
    job = {"GITHUB_SHA": work.head, "GITHUB_REF": "refs/pull/1/merge", "GITHUB_HEAD_REF": "feature"}
    assert work.verify(env=github.env | job).code == 0
    assert work.add("c.txt").verify(env=github.env | job).outcome("pr") == "contradicted"


def test_a_folder_as_the_remote_with_the_forge_named_by_keys(checkout, github):
    work = checkout(PR + f'api = "{github.url}/"\nrepo = "acme/shop"\n[checks.lost]\nkind = "ci"\n')
    github.pull("feature", work.head)
    answer = work.verify(env={"GITHUB_API_URL": "", "GITHUB_TOKEN": "", "GH_TOKEN": github.token})
    assert answer.outcome("pr") == "supported"
    assert told(answer, "lost") == "unavailable: no remote's URL names a forge: set `api` and `repo`"
