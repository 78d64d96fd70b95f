"""Who may read and write, and that others' text stays text."""

import json
from functools import partial
from urllib.parse import urlencode

import pytest
from board_rig import GATE, Board, enter, note, state_of
from repos import UNIT
from starlette.requests import Request

from couldfail.board.settings import Settings
from couldfail.board.web.security import AccessGuard
from couldfail.core.report import Finding, Level

APPROVAL = {"task": "GATE-ship", "decision": "approve", "actor": "owner", "reason": "I read the diff"}
MARKUP = '"><img src=x onerror=alert(1)>`<i>`'


def test_only_loopback_names_and_our_own_origin_are_answered(repo):
    with Board(repo(UNIT).root) as board:
        for host in ("localhost", f"LOCALHOST:{board.port}", "[::1]:1", "127.0.0.1"):
            assert board.ask("/api/projects", Host=host).status == 200
        for host in ("shop.example", "localhost.example", "127.0.0.1.example", "localhost@example", ""):
            assert board.ask("/api/health", Host=host).status == 403
        for origin in ("null", "http://shop.example", "http://127.0.0.1:1"):
            assert board.ask("/", Origin=origin).status == 403
        for reply in (board.ask("/", Origin=board.url), board.ask("/no"), board.ask("/", Host="shop.example")):
            policy = reply.headers["Content-Security-Policy"]
            assert policy.startswith("default-src 'none'")
            assert "unsafe" not in policy


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_only_the_health_probe_goes_without_the_token_and_it_tells_nothing_private(repo, host):
    work = repo({"couldfail.toml": "[oops", "tasks.md": GATE})
    with Board(work.root, host=host) as board:
        assert board.ask("/").degraded
        paths = [route.path.replace("{name}", "board.css") for route in board._app.routes]
        for path in (*paths, "/no", "/api/health/", "/?token=s3cre", "/?token=%C3%A9", "/?token="):
            for body in (None, json.dumps(APPROVAL)):
                for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
                    reply = board.ask_plainly(path, body, **headers)
                    if (path, body) == ("/api/health", None):
                        assert (reply.status, reply.degraded, reply.json) == (200, "", {"pid": 7})
                        continue
                    assert (reply.status, reply.degraded) == (401, ""), path
                    said = reply.json["error"] if path.startswith("/api/") else reply.texts("pre")[0]
                    assert f"couldfail board ensure --port {board.port}" in said
        assert "not this board's" in board.ask_plainly("/?token=old").text
    assert (work.root / "tasks.md").read_text() == GATE


def test_a_cookie_outlasts_a_restart_and_is_no_other_boards():
    def cookie(token, port=1):
        guard = AccessGuard(Settings(None, "127.0.0.1", port, token, {}))
        asked = {"method": "GET", "path": "/", "query_string": f"token={token}".encode()}
        answer = guard.intercept(Request({"type": "http", "headers": [(b"host", b"localhost")], **asked}))
        return answer.headers["Set-Cookie"].partition(";")[0].split("=")

    assert cookie("a+b") == cookie("a+b")
    for other in (cookie("a+b", port=2), cookie("behind-a-tunnel")):
        assert not set(other) & set(cookie("a+b"))


def test_the_token_comes_as_a_header_or_once_in_the_address(repo):
    with Board(repo({"tasks.md": GATE}).root, host="0.0.0.0") as board:
        assert board.ask("/api/tasks", Authorization="Bearer s3cret", Host="board.example").status == 200
        first = board.ask_plainly("/tasks?token=s3cret&q=a")
        assert (first.status, first.headers["Location"]) == (303, "/tasks?q=a")
        assert board.ask_plainly("//board.example/?token=s3cret").headers["Location"] == "/board.example/"
        cookie = first.headers["Set-Cookie"]
        assert "HttpOnly" in cookie
        assert "s3cret" not in cookie
        assert board.ask_plainly("/", Cookie=board.cookie()).status == 200
        assert board.ask_plainly("/?token=old", Cookie=board.cookie()).headers["Location"] == "/"
        assert board.ask("/api/decisions", json.dumps(APPROVAL), Authorization="Bearer s3cret").status == 200


def test_a_write_needs_the_csrf_value_and_what_was_shown(repo):
    work = repo({"tasks.md": GATE})
    with Board(work.root) as board:
        board.ask = partial(board.ask_plainly, Cookie=board.cookie())
        shown = board.ask("/api/inbox").json
        form = APPROVAL | {"csrf": shown["csrf"], "seen": shown["items"][0]["seen"], "tree": shown["tree"]}
        for status, changes, headers in (
            (403, {"csrf": ""}, {}),
            (403, {"csrf": "é"}, {}),
            (403, {}, {"Origin": "http://shop.example"}),
            (403, {}, {"Sec_Fetch_Site": "same-site"}),
            (400, {"reason": " "}, {}),
            (400, {"decision": ""}, {}),
            (400, {"task": "T-9"}, {}),
            (409, {"tree": "0" * 40}, {}),
            (413, {"reason": "x" * 66_000}, {}),
        ):
            assert board.ask("/decisions", urlencode(form | changes), **headers).status == status, changes
        assert board.ask("/decisions", urlencode(form | {"seen": "old"})).texts("#error q") == ["I read the diff"]
        assert board.ask(f"/decisions?{urlencode(form)}").status == 405
        assert board.ask("/api/decisions", json.dumps(APPROVAL)).status == 403
        assert board.ask("/api/decisions", "[", X_CSRF_Token=shown["csrf"]).status == 400
        assert (work.root / "tasks.md").read_text() == GATE
        rejection = json.dumps(APPROVAL | {"decision": "reject"})
        assert board.ask("/api/decisions", rejection, X_CSRF_Token=shown["csrf"]).json["decided"]["approved"] is False
        assert "blocked" in (work.root / "tasks.md").read_text()
        assert board.inbox() == []


def test_ids_reach_no_other_file(repo):
    work = repo(UNIT)
    receipt = enter(work, "supported")
    (state_of(work) / "beside.json").write_bytes(receipt.read_bytes())
    with Board(work.root) as board:
        assert board.ask(f"/receipts/{receipt.stem}").status == 200
        for name in ("..%2Fbeside", "../beside", "..", "%00", "0" * 16, f"{receipt.stem}%0A0", "..%2F..%2Fapp.py"):
            assert [board.ask(f"/{route}/{name}").status for route in ("receipts", "static")] == [404, 404], name


def test_markup_stays_text_on_every_page(repo):
    work = repo(UNIT, "<i>shop").write({"tasks.md": f"- [ ] GATE-1: gate: {MARKUP}\n", "<i>.py": MARKUP})
    receipt = enter(work, "contradicted", MARKUP, MARKUP, findings=(Finding(MARKUP, Level.BLOCK, "<i>.py", 1, MARKUP),))
    note(work, "fake_done_detected", MARKUP, MARKUP, client=MARKUP, receipt=str(receipt))
    work.write({"couldfail.toml": f"'{MARKUP}' = 1"})
    search = urlencode({"q": MARKUP, "project": state_of(work).name})
    with Board(work.root) as board:
        for path in ("/", "/tasks", "/health", f"/receipts/{receipt.stem}", f"/?{search}", "/?project=<img>"):
            page = board.ask(path)
            assert "&lt;img" in page.text, path
            assert page.texts("img, i, style, [style], [onerror], script:not([src])") == [], path
