"""Replies that give no answer, and where tokens go."""

import os
import threading
from pathlib import Path

import pytest
from delivery_rig import NO_TESTS, ON_GITHUB, program, told
from forge_descriptions import conforming
from forge_stand_in import GitHubStandIn, Reply
from jsonschema import ValidationError

from couldfail.forges.api import Api, ForgeError, ForgeToken
from couldfail.workspace.locks import Deadline

BOTH = "[checks.pr]\n[checks.ci]\n"


def sent_tokens(stand_in):
    return {request.headers.get("authorization") for request in stand_in.requests} - {None}


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(404, {}), "cannot tell"),
        (Reply(401, {"message": "Bad credentials"}), "answers 401 for /x: Bad credentials"),
        (
            Reply(403, {"message": "Not accessible"}, [("X-RateLimit-Remaining", 9)]),
            "answers 403 for /x: Not accessible",
        ),
        (Reply(403, {}, [("X-RateLimit-Remaining", 0), ("X-RateLimit-Reset", 1)]), "rate limit is reached for 1 s"),
        (Reply(403, {}, [("Retry-After", 90)]), "rate limit is reached for 90 s"),
        (Reply(403, {"message": "You have exceeded a secondary rate limit"}), "rate limit is reached for 60 s"),
        (Reply(429, b"slow down"), "rate limit is reached for 60 s"),
        (Reply(502, b"<html>"), "answers 502"),
        (Reply(200, b"<html>Sign in"), "did not answer /x as this forge would"),
        (Reply(200, {"message": "no list"}), "did not answer /x as this forge would"),
        (Reply(200, b" " * 17 * 2**20), "larger than the limit"),
        (Reply(302, b"", [("Location", "/x")]), "more than 10 redirects"),
        (Reply(200, [], [("Link", '</x?page=2>; rel="next"')]), "more than the limit of 30 pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reply_without_an_answer_is_never_an_empty_list(github, reply, said):
    github.intercept = lambda _: reply
    with pytest.raises(ForgeError, match=said):
        list(Api(github.url, {}, ForgeToken("none"), 20, Deadline()).pages("/x", list))


def test_no_access_a_long_rate_limit_and_silence_are_unavailable(checkout, github):
    work, over = checkout("[checks.pr]\ntimeout = 1\n[checks.ci]\nwait = 600\n", ON_GITHUB), threading.Event()
    answer = work.verify(env={"GITHUB_TOKEN": ""})
    assert told(answer, "ci").startswith("unavailable: cannot tell")
    assert "GITHUB_TOKEN" in answer.check("ci")["next"]
    limited = Reply(403, {}, [("Retry-After", 3000)])
    github.intercept = lambda request: (request.path.endswith("/pulls") and over.wait(60), limited)[1]
    answer = work.verify()
    over.set()
    assert told(answer, "pr").endswith("no complete reply within the limit of 1 s")
    assert told(answer, "ci").endswith("rate limit is reached for 3000 s more")


def test_a_renamed_repository_is_followed(checkout, github):
    work = checkout("[checks.pr]\n", "git@github.com:acme/old.git")
    github.pull("feature", work.head)
    github.intercept = lambda r: "/old" in r.path and Reply(301, b"", [("Location", r.path.replace("/old", "/shop"))])
    assert work.verify().code == 0


def test_neither_a_redirect_nor_a_link_leads_to_another_origin(checkout, github):
    work = checkout(BOTH, ON_GITHUB)
    with GitHubStandIn() as other:
        github.intercept = lambda request: (
            Reply(200, [], [("Link", f'<{other.url}{request.path}>; rel="next"')])
            if request.path.endswith("/pulls")
            else Reply(307, b"", [("Location", other.url + request.path)])
        )
        answer = work.verify()
    assert (answer.outcome("pr"), answer.outcome("ci"), other.requests) == ("unavailable", "unavailable", [])


def test_the_workers_own_contract_draws_no_token_and_ignores_no_job(checkout, github, programs):
    work = checkout("", ON_GITHUB)
    work.git("switch", "-q", "main")
    work.git("rm", "-q", "couldfail.toml")
    work.commit().push().git("switch", "-q", "-c", "second")
    program(programs, "gh", "echo from-gh-for-any-host")
    with GitHubStandIn(token=None) as other:
        keys = {
            "host": f'api = "{other.url}"',
            "path": f'api = "{github.url}/elsewhere"',
            "repo": 'repo = "acme/payroll"',
            "same": f'api = "{github.url}"\nignore = "test"',
        }
        work.add("couldfail.toml", NO_TESTS + "".join(f'[checks.{k}]\nkind = "ci"\n{v}\n' for k, v in keys.items()))
        github.check_run(work.head, "test", "failure")
        answer = work.verify()
    assert other.requests and not sent_tokens(other)
    assert all(r.path.startswith("/repos/acme/shop") for r in github.requests if "authorization" in r.headers)
    assert [answer.outcome(name) for name in keys] == ["insufficient", "unavailable", "unavailable", "contradicted"]


def test_a_remotes_url_draws_only_what_gh_keeps_for_that_host_and_it_is_never_shown(checkout, github, programs):
    work = checkout('[checks.pr]\nforge = "github"\n', f"{github.url}/acme/shop.git")
    unnamed = {"GITHUB_API_URL": "", "GH_ENTERPRISE_TOKEN": "for-another-server"}
    program(programs, "gh", 'echo "$GH_ENTERPRISE_TOKEN$GITHUB_TOKEN"')
    assert work.verify(env=unnamed).outcome("pr") == "unavailable"
    assert github.requests[0].path.startswith("/api/v3/") and not sent_tokens(github)
    program(programs, "gh", f'[ "$*" = "auth token --hostname {github.url[7:]}" ] && echo kept-by-gh')
    github.intercept = lambda request: Reply(401, {"message": f"what is {request.headers['authorization'][7:]}?"})
    assert told(work.verify(env=unnamed), "pr").endswith("what is ***?")
    assert sent_tokens(github) == {"Bearer kept-by-gh"}
    stored = (path for path in Path(os.environ["COULDFAIL_HOME"]).rglob("*") if path.is_file())
    assert not any(b"kept-by-gh" in path.read_bytes() for path in stored)


def test_the_stand_in_is_held_to_githubs_description(github):
    assert "node_id" in conforming("/commits/{ref}/check-runs", {"check_runs": [{}]})["check_runs"][0]
    with pytest.raises(ValidationError):
        conforming("/commits/{ref}/check-runs", {"check_runs": [{"conclusion": "green"}]})
