"""Stand-ins for GitHub and GitLab on loopback, with the traps that their documentation describes.

    with GitHubStandIn() as github:
        github.pull("feature", sha)
        github.check_run(sha, "test", "failure")
        repo.verify(env=github.env)

Where GitHub's OpenAPI description is installed, each request is validated against it, and so is each reply, once it
is filled up to its schema.
"""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from forge_descriptions import check_github_request, conforming

TOKEN = "stand-in-credential-4711"
FORGE_VARIABLES = re.compile(r"(GH|GITHUB|GITLAB|GL|CI)_.*")
"""What a test must clear, since the suite may itself be running on a forge."""


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict
    method: str = "GET"
    body: object = None


class Reply(NamedTuple):
    status: int
    body: object = None
    headers: tuple = ()


class StandIn:
    """`intercept(request)` may give a Reply in place of the usual one. `requests` records what was asked."""

    page_size = 100

    def __init__(self):
        self.requests, self.errors, self.ids = [], [], count(1)
        self.intercept = lambda request: None
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def handle(self):
                # A client that has given up hangs up.
                with suppress(ConnectionError):
                    super().handle()

            def do_GET(self):
                parts = urlsplit(self.path)
                headers = {name.lower(): value for name, value in self.headers.items()}
                sent = json.loads(self.rfile.read(int(headers.get("content-length", 0))) or "null")
                reply = stand_in._reply(Request(parts.path, dict(parse_qsl(parts.query)), headers, self.command, sent))
                body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                body = b"" if reply.status == 204 else body
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(body), **dict(reply.headers)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.errors, self.errors[0]

    def answer(self, request):
        return Reply(404, {"message": "Not Found"})

    def _reply(self, request):
        self.requests.append(request)
        try:
            return self.intercept(request) or self.answer(request)
        except Exception as error:
            self.errors.append(error)
            return Reply(500, {"message": "the stand-in failed"})

    def _page(self, request, items, default):
        size, page = min(int(request.query.get("per_page", default)), self.page_size), int(request.query.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': page + 1})}"
        headers = (("Link", f'<{following}>; rel="next"'),) if len(items) > page * size else ()
        return items[(page - 1) * size : page * size], headers


class GitHubStandIn(StandIn):
    """A private repository, unless `token` is None. It has every commit but those in `unknown`."""

    def __init__(self, repo="acme/shop", token=TOKEN):
        super().__init__()
        self.repo, self.token = repo, token
        self.pulls, self.check_runs, self.statuses, self.workflow_runs = [], [], [], []
        self.forks, self.unknown = set(), set()
        self.ignores_head_filter = False
        self.protected, self.rulesets = {}, {}
        """The names of the required checks, by branch."""

    @property
    def env(self):
        named = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": self.repo, "GITHUB_TOKEN": self.token or ""}
        return named | {"GH_TOKEN": "", "GH_REPO": ""}

    def pull(self, branch, sha, state="open", *, source=None, base="main", **fields):
        """`state` may also be `merged`. This and the next three give their record, which may be edited later."""
        number, source = len(self.pulls) + 1, source or self.repo
        head = {"ref": branch, "sha": sha, "label": f"{source.split('/')[0]}:{branch}", "repo": {"full_name": source}}
        record = {"number": number, "html_url": f"{self.url}/{self.repo}/pull/{number}", "head": head}
        record |= {"state": "open" if state == "open" else "closed", "base": {"ref": base}, "mergeable": True}
        self.pulls.insert(0, record | {"merged_at": "2026-01-02T03:04:05Z" if state == "merged" else None} | fields)
        return self.pulls[0]

    def check_run(self, sha, name, result="success", *, suite=None, run=1, **fields):
        """`result` is a conclusion, or a status short of `completed`."""
        number = next(self.ids)
        url = f"{self.url}/{self.repo}/actions/runs/{run}/job/{number}"
        record = {"id": number, "name": name, "head_sha": sha, "html_url": url, "details_url": url}
        self.check_runs.append(record | progress(result) | {"check_suite": suite and {"id": suite}} | fields)
        return self.check_runs[-1]

    def status(self, sha, context, state="success"):
        self.statuses.append({"sha": sha, "context": context, "state": state})
        return self.statuses[-1]

    def workflow_run(self, sha, name, result="success", *, suite, workflow=1, **fields):
        record = {"id": next(self.ids), "name": name, "head_sha": sha, "check_suite_id": suite, "event": "push"}
        self.workflow_runs.append(record | {"workflow_id": workflow} | progress(result) | fields)
        return self.workflow_runs[-1]

    def answer(self, request):
        sent = request.headers.get("authorization")
        if "user-agent" not in request.headers:
            return Reply(403, {"message": "A User-Agent header is required"})
        if self.token and sent not in (None, f"Bearer {self.token}"):
            return Reply(401, {"message": "Bad credentials"})
        found = re.fullmatch(r"(?:/api/v3)?/repos/([^/]+/[^/]+)(?:/commits/(\w+))?(/[\w/%.-]*\w)?", request.path)
        if not found or found[1] not in (self.repo, *self.forks) or (self.token and not sent):
            return super().answer(request)
        repo, sha, rest = found.groups("")
        check_github_request(request)
        if sha in self.unknown:
            return Reply(422, {"message": f"No commit found for SHA: {sha}"})
        if not sha and not rest:
            fork = {"fork": True, "parent": {"full_name": self.repo}} if repo in self.forks else {}
            return Reply(200, conforming("", {"full_name": repo} | fork))
        if numbered := [pull for pull in self.pulls if rest == f"/pulls/{pull['number']}"]:
            return Reply(200, conforming("/pulls/{pull_number}", numbered[0]))
        if not sha and (settings := self._settings(unquote(rest))):
            return settings
        route = f"/commits/{{{'commit_sha' if rest == '/pulls' else 'ref'}}}{rest}" if sha else rest
        if (items := self._items(route, sha, request.query)) is None:
            return super().answer(request)
        items = items if repo == self.repo else []
        page, headers = self._page(request, items, 30)
        page = [{key: value for key, value in item.items() if key != "mergeable"} for item in page]
        key = {"/check-runs": "check_runs", "/status": "statuses", "/actions/runs": "workflow_runs"}.get(rest)
        body = {"total_count": len(items), key: page} if key else page
        if rest == "/status":
            states = {item["state"] for item in items}
            state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
            body |= {"sha": sha, "state": state}
        return Reply(200, conforming(route, body), headers)

    def _settings(self, rest):
        if found := re.fullmatch(r"/actions/runs/(\d+)/jobs", rest):
            suite = next(run["check_suite_id"] for run in self.workflow_runs if run["id"] == int(found[1]))
            jobs = [run for run in self.check_runs if run["check_suite"] == {"id": suite}]
            jobs = [{key: job[key] for key in job.keys() - {"check_suite", "details_url"}} for job in jobs]
            return Reply(200, conforming("/actions/runs/{run_id}/jobs", {"total_count": len(jobs), "jobs": jobs}))
        if rest.startswith("/branches/"):
            names = self.protected.get(rest.removeprefix("/branches/"), [])
            required = {"enforcement_level": "everyone" if names else "off", "contexts": names}
            return Reply(200, conforming("/branches/{branch}", {"protection": {"required_status_checks": required}}))
        if rest.startswith("/rules/branches/"):
            checks = [{"context": name} for name in self.rulesets.get(rest.removeprefix("/rules/branches/"), [])]
            parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": False}
            rules = [{"type": "deletion"}, {"type": "required_status_checks", "parameters": parameters}]
            return Reply(200, conforming("/rules/branches/{branch}", rules if checks else []))
        return None

    def _items(self, route, sha, query):
        if route == "/pulls":
            head, state = query.get("head", ""), query.get("state", "open")
            any_head = ":" not in head or self.ignores_head_filter
            return [p for p in self.pulls if state in ("all", p["state"]) and (any_head or p["head"]["label"] == head)]
        return {
            "/commits/{commit_sha}/pulls": [
                pull
                for pull in self.pulls
                if sha in (pull["head"]["sha"], pull.get("merge_commit_sha"))
                and (pull["merged_at"] or pull["state"] == "open")
            ],
            "/commits/{ref}/check-runs": [run for run in self.check_runs if run["head_sha"] == sha],
            "/commits/{ref}/status": list({s["context"]: s for s in self.statuses if s["sha"] == sha}.values()),
            "/actions/runs": [run for run in self.workflow_runs if run["head_sha"] == query.get("head_sha")],
        }.get(route)


def progress(result):
    unfinished = result in ("queued", "in_progress", "waiting", "requested", "pending")
    return {"status": result if unfinished else "completed", "conclusion": None if unfinished else result}


class GitLabStandIn(StandIn):
    """Written from GitLab's documentation. No schema checks it."""

    def __init__(self, repo="acme/web/shop"):
        super().__init__()
        self.repo, self.merge_requests, self.pipelines, self.parents, self.forks = repo, [], [], {}, {}

    @property
    def env(self):
        return {"CI_API_V4_URL": f"{self.url}/api/v4", "GITLAB_TOKEN": TOKEN}

    def merge_request(self, branch, sha, state="opened", **fields):
        iid = len(self.merge_requests) + 1
        record = {"iid": iid, "source_branch": branch, "target_branch": "main", "sha": sha, "state": state}
        record |= {"source_project_id": 1, "target_project_id": 1, "draft": False}
        self.merge_requests.insert(0, record | {"web_url": f"{self.url}/{self.repo}/-/merge_requests/{iid}"} | fields)

    def pipeline(self, sha, status, jobs, **fields):
        """`jobs` maps names to statuses, or to whole records."""
        records = [
            {"id": next(self.ids), "name": name, "stage": "test"} | (job if isinstance(job, dict) else {"status": job})
            for name, job in jobs.items()
        ]
        record = {"id": next(self.ids), "project_id": 1, "sha": sha, "ref": "feature", "source": "push"}
        self.pipelines.insert(0, record | {"status": status, "jobs": records} | fields)
        return self.pipelines[0]

    def answer(self, request):
        found = re.fullmatch(r"(?:/gitlab)?/api/v4/projects/([^/]+)(.*)", request.path)
        allowed = TOKEN in (request.headers.get("private-token"), request.headers.get("job-token"))
        repo = unquote(found[1]) if found and allowed else None
        if repo in self.forks:
            project = {"id": self.forks[repo], "forked_from_project": {"id": 1, "path_with_namespace": self.repo}}
            return Reply(200, [] if found[2] else project)
        if repo not in (self.repo, "1"):
            return Reply(404, {"message": "404 Project Not Found"})
        body = self._body(found[2].split("/")[1:], request.query)
        if not isinstance(body, list):
            return Reply(200, body) if body else super().answer(request)
        page, headers = self._page(request, body, 20)
        return Reply(200, page, (*headers, ("X-Next-Page", int(request.query.get("page", 1)) + 1 if headers else "")))

    def _body(self, parts, query):
        match parts:
            case []:
                return {"id": 1, "path_with_namespace": self.repo}
            case ["merge_requests"]:
                return [each for each in self.merge_requests if each["source_branch"] == query["source_branch"]]
            case ["merge_requests", iid]:
                return next(each for each in self.merge_requests if each["iid"] == int(iid))
            case ["merge_requests", iid, "pipelines"]:
                return [each for each in self.pipelines if each["ref"].startswith(f"refs/merge-requests/{iid}/")]
            case ["repository", "commits", sha, "merge_requests"]:
                return [each for each in self.merge_requests if sha in (each["sha"], each.get("merge_commit_sha"))]
            case ["repository", "commits", sha, "statuses"]:
                return [job for each in self.pipelines if each["sha"] == sha for job in each["jobs"]]
            case ["repository", "commits", sha]:
                return {"parent_ids": self.parents[sha]}
            case ["pipelines"]:
                return [p for p in self.pipelines if p["sha"] == query["sha"] and p["source"] != "parent_pipeline"]
            case ["pipelines", number, part]:
                pipeline = next(each for each in self.pipelines if each["id"] == int(number))
                jobs = [] if pipeline["source"] == "external" else pipeline["jobs"]
                return [job for job in jobs if ("downstream_pipeline" in job) == (part == "bridges")]
        return None
