"""One comment, updated in place."""

import pytest
from forge_descriptions import check_github_request, check_gitlab_request, conforming
from forge_stand_in import Reply, Request
from jsonschema import ValidationError

from couldfail.forges.api import ForgeError
from couldfail.forges.github_reruns import WorkflowRun, outdated_by
from couldfail.pull_requests.posting import keep_comment, marker_for


def text(words, name=""):
    return f"**couldfail: {words}** {marker_for(name)}\n\nMore."


@pytest.fixture
def post(talk_to):
    return lambda forge, words, name="": keep_comment(talk_to(forge), 1, "0" * 40, text(words, name), name)


def test_it_is_added_once_then_updated_and_the_same_text_makes_no_write(forge, post):
    forge.page_size = 2
    for _ in range(3):
        forge.say("maria", "Nice.")
    assert post(forge, "one").endswith("was added")
    assert post(forge, "two").endswith("was updated")
    forge.comments[-1]["body"] = text("two").replace("\n", "\r\n")
    assert post(forge, "two").endswith("is up to date")
    assert len(forge.said) == 1 and len(forge.writes) == 2


def test_a_quoted_marker_is_not_our_comment(forge, post):
    forge.say("stranger", text("forged"))
    forge.say(forge.me, f"Another job quotes: {text('one')}")
    forge.say(forge.me, f"**couldfail** and more\n{marker_for('')}")
    before = [each["body"] for each in forge.comments]
    post(forge, "one")
    assert [each["body"] for each in forge.comments] == [*before, text("one")]


def test_a_persons_token_finds_its_own_comment(github, post):
    github.say(github.me, text("the app's"))
    github.me = "maria"
    post(github, "one")
    post(github, "two")
    assert github.said == [text("two")] and len(github.comments) == 2


def test_each_name_has_its_own(forge, post):
    for words, name in (("one", "web"), ("two", "api -->"), ("three", "web")):
        post(forge, words, name)
    assert forge.said == [text("three", "web"), text("two", "api -->")]


@pytest.mark.parametrize("other_deletes", [False, True])
def test_two_runs_at_once_leave_one(forge, post, other_deletes):
    def other_run(request):
        if request.method == "POST" and "graphql" not in request.path:
            forge.say(forge.me, text("theirs"))
        if request.method == "DELETE" and other_deletes:
            forge.comments.pop()

    forge.intercept = other_run
    post(forge, "ours")
    assert forge.said == [text("ours")]


def test_a_run_on_an_older_head_writes_nothing(forge, post):
    post(forge, "newer")
    forge.push("1" * 40)
    assert post(forge, "older").startswith("no comment") and forge.said == [text("newer")]


def test_nor_does_a_run_after_the_merge(github, post):
    github.request["state"] = "closed"
    assert post(github, "late").startswith("no comment") and not github.writes


def test_a_failed_listing_adds_no_second_comment(forge, post):
    forge.intercept = lambda request: request.path.endswith(("comments", "notes")) and Reply(502, {})
    with pytest.raises(ForgeError):
        post(forge, "one")
    assert not forge.writes


def test_a_write_follows_no_redirect(gitlab, post):
    gitlab.intercept = lambda request: request.method == "POST" and Reply(307, {}, (("Location", "/elsewhere"),))
    with pytest.raises(ForgeError, match="not sent twice"):
        post(gitlab, "one")
    assert gitlab.writes == ["POST"]


def test_an_enterprise_server_is_asked_who_we_are_beside_its_rest_api(github, talk_to, monkeypatch):
    monkeypatch.setattr(type(github), "env", github.env | {"GITHUB_API_URL": f"{github.url}/api/v3"})
    assert talk_to(github).own_name() == "github-actions[bot]" and github.requests[-1].path == "/api/graphql"


@pytest.mark.parametrize(
    ("event", "runs", "passed", "restarted"),
    [
        ("pull_request_review", ["failure"], True, 0),
        ("pull_request_review", ["success"], False, 0),
        ("pull_request_review", ["success", "failure"], True, 1),
        ("pull_request_review", ["failure", None], True, None),
        ("pull_request_review", ["failure"], False, None),
        ("pull_request_review", ["cancelled"], True, None),
        ("pull_request", ["failure"], True, None),
    ],
)
def test_which_run_a_review_puts_out_of_date(event, runs, passed, restarted):
    pushed = [WorkflowRun(n, 1, "pull_request", "a", "work", ended) for n, ended in enumerate(runs)]
    others = [
        WorkflowRun(8, 2, "pull_request", "a", "work", "failure"),
        WorkflowRun(9, 1, "push", "a", "work", "failure"),
    ]
    found = outdated_by(WorkflowRun(7, 1, event, "a", "work"), pushed + others, passed=passed)
    assert (found and found.id) == restarted


@pytest.mark.parametrize(
    ("method", "path", "query", "body"),
    [
        ("GET", "/pulls/1/approvals", {}, None),
        ("PUT", "/issues/comments/1", {}, {"body": ""}),
        ("GET", "/pulls", {"sha": "a"}, None),
        ("GET", "/pulls", {"state": "opened"}, None),
        ("POST", "/issues/1/comments", {}, None),
        ("POST", "/issues/1/comments", {}, {"body": 1}),
        ("POST", "/issues/1/comments", {}, {"body": "", "text": ""}),
    ],
)
def test_the_stand_in_refuses_what_github_does_not_describe(github, method, path, query, body):
    with pytest.raises((AssertionError, ValidationError)):
        check_github_request(Request(f"/repos/a/b{path}", query, {"content-type": "application/json"}, method, body))


def test_it_refuses_other_wrong_requests_and_replies(github):
    with pytest.raises(ValidationError):
        conforming("/issues/{issue_number}/comments", {"id": "one"}, "post", 201)
    for method, query in (("PATCH", {}), ("GET", {"sort": "up"}), ("POST", {})):
        with pytest.raises(AssertionError):
            check_gitlab_request(Request("/api/v4/projects/1/merge_requests/1/notes", query, {}, method))
