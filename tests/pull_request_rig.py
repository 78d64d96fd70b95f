"""Stand-ins that hold one pull request, with its comments and reviews. Both forges take the same calls.

with GitHubPull() as forge:
    forge.push(sha)
    forge.review("maria")
    repo.run("pr", env=forge.env)
"""

import json
import re
from itertools import count
from urllib.parse import quote

from forge_descriptions import check_github_request, check_gitlab_request, conforming
from forge_stand_in import TOKEN, GitHubStandIn, Reply, StandIn

ROLES = {
    "author": "write",
    "maria": "write",
    "olga": "admin",
    "tom": "triage",
    "stranger": None,
    "helper[bot]": "write",
    "github-actions[bot]": None,
    "project_1_bot": "triage",
}
IDS = {name: number for number, name in enumerate(ROLES, 100)}
NUMBER = 1


class _Talk:
    """`me` is whose token it is."""

    def begin(self, me):
        self.me, self.may_write, self.comments, self.reviews, self._clock = me, True, [], [], count()

    def now(self):
        return "2026-01-02T03:{:02}:{:02}Z".format(*divmod(next(self._clock), 60))

    def say(self, name, text, **fields):
        self.comments.append({"id": next(self.ids), "by": name, "body": text, "created_at": self.now()} | fields)
        return self.comments[-1]

    @property
    def said(self):
        return [each["body"] for each in self.comments if each["by"] == self.me]

    @property
    def writes(self):
        return [each.method for each in self.requests if each.method != "GET" and "graphql" not in each.path]

    def _written(self, request, number):
        """Gives a status, and the comment."""
        if not self.may_write:
            return 403, None
        if request.body and len(request.body["body"]) > self.longest:
            return 422, None
        if request.method == "POST":
            return 201, self.say(self.me, request.body["body"])
        comment = next((each for each in self.comments if each["id"] == int(number)), None)
        if comment is None:
            return 404, None
        if request.method == "DELETE":
            self.comments.remove(comment)
            return 204, None
        # As on the real ones, enough access may edit anybody's.
        comment["body"] = request.body["body"]
        return 200, comment


class GitHubPull(_Talk, GitHubStandIn):
    longest, label = 65_536, "PR #1"

    def __init__(self):
        super().__init__()
        self.begin("github-actions[bot]")
        self.events, self.restarted, self.files = [], [], f"{self.url}/{self.repo}/blob"
        self.request = self.pull("work", "0" * 40, user=self._user("author"))

    @property
    def head(self):
        return self.request["head"]["sha"]

    def push(self, sha, *, forced=False):
        self.request["head"]["sha"] = sha
        if forced:
            self.events.append({"event": "head_ref_force_pushed", "created_at": self.now()})
            for review in self.reviews:
                review["commit_id"] = sha

    def retarget(self):
        self.events.append({"event": "base_ref_changed", "created_at": self.now()})

    def review(self, name, state="APPROVED"):
        record = {"user": self._user(name), "state": state, "commit_id": self.head, "submitted_at": self.now()}
        self.reviews.append(record)

    def withdraw(self):
        self.reviews[-1]["state"] = "DISMISSED"

    def job(self, folder, event="pull_request", *, source=None, payload=None, **env):
        """The variables of a job, whose event is written to `folder`."""
        pull = {"number": NUMBER, "head": {"sha": self.head, "repo": {"full_name": source or self.repo}}}
        (folder / "event.json").write_text(json.dumps({"pull_request": pull} if payload is None else payload))
        named = {"GITHUB_EVENT_NAME": event, "GITHUB_EVENT_PATH": str(folder / "event.json")}
        return self.env | named | {"GITHUB_REF": f"refs/pull/{NUMBER}/merge", "GITHUB_SHA": "f" * 40} | env

    def answer(self, request):
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return super().answer(request)
        if request.path in ("/graphql", "/api/graphql"):
            assert (request.method, request.body) == ("POST", {"query": "query { viewer { login } }"})
            return Reply(200, {"data": {"viewer": {"login": self.me}}})
        check_github_request(request)
        refused = Reply(403, {"message": "Resource not accessible by integration"})
        path = request.path.removeprefix("/api/v3").removeprefix(f"/repos/{self.repo}")
        match request.method, *path.split("/")[1:]:
            case "GET", "user":
                user = {"login": self.me, "id": IDS[self.me], "type": "User"}
                return refused if self.me.endswith("[bot]") else Reply(200, conforming("/user", user))
            case "GET", "issues", "1", "comments":
                return self._listed(request, "/issues/{issue_number}/comments", [*map(self._comment, self.comments)])
            case "GET", "issues", "1", "events":
                labelled = {"event": "labeled", "created_at": "2027-01-01T00:00:00Z"}
                return self._listed(request, "/issues/{issue_number}/events", [*self.events, labelled])
            case "GET", "pulls", "1", "reviews":
                return self._listed(request, "/pulls/{pull_number}/reviews", self.reviews)
            case "GET", "collaborators", name, "permission":
                role = ROLES[name] or "read"
                found = {"permission": role.replace("triage", "read"), "role_name": role, "user": self._user(name)}
                return Reply(200, conforming("/collaborators/{username}/permission", found))
            case "GET", "actions", "runs", number:
                run = next(run for run in self.workflow_runs if run["id"] == int(number))
                return Reply(200, conforming("/actions/runs/{run_id}", run))
            case "POST", "actions", "runs", number, how:
                self.restarted += [(int(number), how)] * self.may_write
                return (
                    Reply(201, conforming(f"/actions/runs/{{run_id}}/{how}", {}, "post", 201))
                    if self.may_write
                    else refused
                )
            case ("POST", "issues", "1" as number, "comments") | ("PATCH" | "DELETE", "issues", "comments", number):
                status, comment = self._written(request, number)
                if status >= 400:
                    return refused if status == 403 else Reply(status, {"message": "Refused"})
                route = "/issues/{issue_number}/comments" if status == 201 else "/issues/comments/{comment_id}"
                return Reply(
                    status, conforming(route, comment and self._comment(comment), request.method.lower(), status)
                )
        return super().answer(request)

    def _listed(self, request, route, items):
        page, headers = self._page(request, items, 30)
        return Reply(200, conforming(route, page), headers)

    def _user(self, name):
        return {"login": name, "id": IDS[name], "type": "Bot" if name.endswith("[bot]") else "User"}

    def _comment(self, comment):
        return {"id": comment["id"], "body": comment["body"], "user": self._user(comment["by"])}


class GitLabPull(_Talk, StandIn):
    """`tells_times` is false for a server from before approvals had `approved_at`."""

    longest, label, repo = 1_000_000, "MR !1", "acme/web/shop"

    def __init__(self):
        super().__init__()
        self.begin("project_1_bot")
        self.versions, self.tells_times, self.files = [], True, f"{self.url}/{self.repo}/-/blob"
        self.member_state = "active"
        self.push("0" * 40)

    @property
    def env(self):
        return {"CI_API_V4_URL": f"{self.url}/api/v4", "CI_PROJECT_PATH": self.repo, "GITLAB_TOKEN": TOKEN}

    @property
    def head(self):
        return self.versions[0]["head_commit_sha"]

    def push(self, sha, *, forced=False, base="b" * 40):
        self.versions.insert(0, {"head_commit_sha": sha, "base_commit_sha": base, "created_at": self.now()})

    def retarget(self):
        self.push(self.head, base="c" * 40)

    def review(self, name):
        self.reviews = [each for each in self.reviews if each["user"]["username"] != name]
        note = self.say(name, "approved this merge request", system=True)
        self.reviews.append({"user": self._user(name), "approved_at": note["created_at"]})

    def withdraw(self):
        self.say(self.reviews.pop()["user"]["username"], "unapproved this merge request", system=True)

    def job(self, folder, **env):
        return self.env | {"CI_MERGE_REQUEST_IID": str(NUMBER), "CI_MERGE_REQUEST_PROJECT_PATH": self.repo} | env

    def answer(self, request):
        check_gitlab_request(request)
        if request.headers.get("private-token") != TOKEN:
            return Reply(401, {"message": "401 Unauthorized"})
        path = request.path.removeprefix("/api/v4").removeprefix(f"/projects/{quote(self.repo, safe='')}")
        if request.method != "GET":
            status, note = self._written(request, re.fullmatch(r"/merge_requests/1/notes/?(\d*)", path)[1])
            return Reply(status, self._note(note) if note else {"message": f"{status} Refused"})
        body = self._read(path.split("/")[1:], request.query)
        if not isinstance(body, list):
            return Reply(200, body) if body else super().answer(request)
        page, headers = self._page(request, body, 20)
        return Reply(200, page, (*headers, ("X-Next-Page", int(request.query.get("page", 1)) + 1 if headers else "")))

    def _read(self, parts, query):
        names = {str(number): name for name, number in IDS.items()}
        request = {"iid": NUMBER, "state": "opened", "sha": self.head, "author": self._user("author")}
        request |= {"source_branch": "work", "target_branch": "main"}
        request |= {"web_url": f"{self.url}/{self.repo}/-/merge_requests/{NUMBER}"}
        match parts:
            case ["user"]:
                return self._user(self.me)
            case ["users", number]:
                return self._user(names[number]) | {"bot": "bot" in names[number]}
            case ["members", "all", number] if role := ROLES[names[number]]:
                level = {"triage": 20, "write": 30, "admin": 50}[role]
                return self._user(names[number]) | {"access_level": level, "state": self.member_state}
            case ["merge_requests"]:
                return [request]
            case ["merge_requests", "1"]:
                return request
            case ["merge_requests", "1", "versions"]:
                return self.versions
            case ["merge_requests", "1", "approvals"]:
                return {"approved_by": [each if self.tells_times else {"user": each["user"]} for each in self.reviews]}
            case ["merge_requests", "1", "notes"]:
                return [*map(self._note, self.comments)][:: 1 if query.get("sort") == "asc" else -1]
        return None

    def _user(self, name):
        return {"id": IDS[name], "username": name, "state": "active"}

    def _note(self, comment):
        note = {"system": False} | comment | {"author": self._user(comment["by"])}
        return {name: value for name, value in note.items() if name != "by"}
