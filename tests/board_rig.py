"""A real board on loopback, what its projects' ledgers hold, and a browser to look at it."""

import http.client
import json
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from socket import create_server
from urllib.parse import unquote

import uvicorn
from pipeline_rig import PIPELINE, line, log
from repos import Repo, wait_for
from selectolax.lexbor import LexborHTMLParser

from couldfail.board.settings import Settings
from couldfail.board.web.app import make_app
from couldfail.checks.http.chromium import RefusedCommandError
from couldfail.core.report import Evaluation, Report, conclude
from couldfail.core.verdict import Control, Observation, Outcome, Rung
from couldfail.ledger.keys import signing_key
from couldfail.ledger.receipts import Conditions
from couldfail.ledger.store import Ledger
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import state_home

GATE = (
    "| id | title | status |\n|---|---|---|\n| GATE-ship | gate: ship the export | open |\n| T-9 | Tidy up | open |\n"
)


class Reply:
    def __init__(self, response):
        self.status, self.headers, self.text = response.status, response.headers, response.read().decode()
        self.degraded = unquote(self.headers.get("X-Board-Degraded", ""))

    def __repr__(self):
        return f"{self.status} {self.degraded} {self.text[-600:]}"

    @property
    def json(self):
        return json.loads(self.text)

    def texts(self, selector):
        return [" ".join(node.text().split()) for node in LexborHTMLParser(self.text).css(selector)]


class Board:
    def __init__(self, folder=None, token="s3cret", host="127.0.0.1"):
        """`host` is only what the application is told: the socket is always on loopback."""
        self._socket = create_server(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.token, self.printed_url = token, f"{self.url}/?token={token}"
        self._app = make_app(Settings(folder, host, self.port, token, {"pid": 7}))
        self.hung = False
        config = uvicorn.Config(self._serve, log_config=None, ws="none", lifespan="off", interface="asgi3")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()

    async def _serve(self, scope, receive, send):
        while self.hung:
            time.sleep(0.05)
        await self._app(scope, receive, send)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hung, self._server.should_exit = False, True
        self._thread.join(30)

    def ask(self, path, body=None, **headers):
        """As a script that has the token."""
        return self.ask_plainly(path, body, **({"Authorization": f"Bearer {self.token}"} | headers))

    def cookie(self):
        return self.ask_plainly(f"/?token={self.token}").headers["Set-Cookie"].partition(";")[0]

    def ask_plainly(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, named)
        reply = Reply(connection.getresponse())
        connection.close()
        assert reply.status != 500, reply
        return reply

    def inbox(self, query=""):
        return [(item["kind"], item["task"] or item["id"]) for item in self.ask(f"/api/inbox{query}").json["items"]]

    def unproven(self):
        return {row["id"]: row["unproven"] for row in self.ask("/api/tasks?status=unproven").json["items"]}


def in_worktree(work, name, *flags):
    """A linked worktree, on a new branch of that name unless there are flags."""
    work.git("worktree", "add", "-q", *(flags or ("-b", name)), str(work.root.parent / name))
    return Repo(work.root.parent / name)


def state_of(work):
    return Repository(work.root).state


def enter(work, verdict, task=None, summary="2 passed", *, findings=(), placed=True, **conditions):
    """A signed verdict on the work as it is, with nothing run. A worker's is not `placed`."""
    repository = Repository(work.root)
    control = Control(Outcome.MISSED if verdict == "unverified" else Outcome.CAUGHT, "reverted", next="Add a test.")
    observation = Observation(verdict != "contradicted", summary, "Fix the code.")
    check = conclude("tests", "tests", Evaluation(observation, control, findings))
    tree = snapshot(repository).tree
    report = Report(
        verdict=check.verdict,
        rung=Rung.RAN,
        task=task,
        base=repository.head,
        commit=repository.head,
        tree=tree,
        checks=(check,),
    )
    under = Conditions(repository.project, None, "none", None, {}, (), "0", "2030-01-01T00:00:00Z", **conditions)
    with Ledger(repository.state, repository.project) as ledger:
        return ledger.record(
            report, under, signing_key(state_home()), cache_key=None, place=repository.place() if placed else None
        )


def note(work, kind, summary, task=None, **data):
    repository = Repository(work.root)
    with Ledger(repository.state, repository.project) as ledger:
        tree = snapshot(repository).tree
        ledger.note(
            kind,
            summary,
            signing_key(state_home()),
            task=task,
            tree=tree,
            commit=None,
            data=data,
            place=repository.place(),
        )


@contextmanager
def damaged(path, change):
    """`change` gives the new bytes, or None to delete the file."""
    path = Path(path)
    before = path.read_bytes() if path.exists() else None
    made_folder = not path.parent.exists()

    def put(data):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True) if data is None else path.write_bytes(data)

    put(change(before))
    try:
        yield
    finally:
        put(before)
        if made_folder:
            path.parent.rmdir()


class Tab:
    def __init__(self, chromium):
        self._chromium, self._session, self.complaints = chromium, None, []
        self._target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=self._target, flatten=True)["sessionId"]
        chromium.on_event = self._hear
        for domain in ("Log", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def _hear(self, event):
        broke_policy = event["method"] == "Log.entryAdded" and event["params"]["entry"]["source"] == "security"
        if broke_policy or event["method"] == "Runtime.exceptionThrown":
            self.complaints.append(event["params"])

    def call(self, method, **params):
        return self._chromium.call(method, time.monotonic() + 60, self._session, **params)

    def close(self):
        self._session = None
        self.call("Target.closeTarget", targetId=self._target)

    def value(self, script):
        try:
            return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")
        except RefusedCommandError:
            # Between two pages there is nowhere to run it.
            return None

    def open(self, url):
        self.value("window.left = true")
        self.call("Page.navigate", url=url)
        wait_for(lambda: self.value("!window.left && document.readyState === 'complete'"))

    def update(self):
        """As the page would by itself, without the wait, and at a fifth of the cost of loading it."""
        script = "(async () => { while (asking) await new Promise(r => setTimeout(r, 20)); await refresh(); })()"
        assert "exceptionDetails" not in self.call("Runtime.evaluate", expression=script, awaitPromise=True)

    def stop_polling(self):
        """Until the next page, so that the server reads no file while the test is halfway through writing it."""
        self.value("void Object.defineProperty(document, 'hidden', {value: true})")
        self.update()

    def text(self, selector):
        """Empty unless it can be seen."""
        return self.value(f"(e => e?.checkVisibility() ? e.innerText : '')(document.querySelector({selector!r}))") or ""

    def type(self, selector, text):
        self.value(f"document.querySelector({selector!r}).focus()")
        self.call("Input.insertText", text=text)

    def click(self, selector, times=1):
        """With the mouse, so that what is hidden, covered or inert takes no click."""
        where = "e => (e.scrollIntoView({block: 'center'}), e.getClientRects()[0].toJSON())"
        box = self.value(f"({where})(document.querySelector({selector!r}))")
        assert box, f"there is no {selector} to click"
        at = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
        for count in range(1, times + 1):
            for kind in ("mousePressed", "mouseReleased"):
                self.call("Input.dispatchMouseEvent", type=kind, clickCount=count, **at)

    def decide(self, card, action, words=None):
        """Waits until the page shows what came of it."""
        if words:
            self.type(f"{card} input[name=reason]", words)
        self.click(f"{card} button[value={action}]")
        wait_for(lambda: self.value("!document.querySelector('form[inert]')"))
        self.update()

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => e.innerText)")

    def press(self, key):
        code, text = {"Tab": (9, ""), "Enter": (13, "\r")}[key]
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)

    def resize(self, width, height=800, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])


def sound_project(repo):
    """With every source, and nothing that waits. Gives it with a receipt's id."""
    files = {"couldfail.toml": PIPELINE, "tasks.md": "- [ ] T-1: Export\n", ".gitignore": "verdicts/\n"}
    work = repo(files)
    log(work, "qa-engineer", line("qa-engineer", "PASS"))
    enter(work, "contradicted", "T-1", "an early attempt")
    return work, enter(work, "supported", "T-1").stem


def breakages(work, every_way=True):
    """Words of the reason, and a context in which that source is broken."""
    state = state_of(work)
    database, first = state / "ledger.sqlite", min((state / "receipts").iterdir())

    def after(script):
        def change(data):
            twin = state / "copy.sqlite"
            twin.write_bytes(data)
            with closing(sqlite3.connect(twin)) as connection:
                connection.executescript(script)
            return twin.read_bytes()

        return change

    of_the_ledger = (
        ("entry 1 was edited", database, lambda data: data.replace(b"an early", b"an EARLY")),
        ("cut off after entry 1", database, after("DROP TRIGGER no_delete; DELETE FROM entries WHERE seq = 2")),
        ("upgrade couldfail", database, after("PRAGMA user_version = 99")),
        ("signed head is missing", state / "head.json", lambda _: None),
    )
    for reason, path, change in (
        *(of_the_ledger if every_way else ()),
        ("ledger: cannot read the ledger", database, lambda data: b"x" * len(data)),
        (f"receipts: {first.name}", first, lambda data: data[:-40]),
        ("contract: couldfail.toml", work.root / "couldfail.toml", lambda data: data + b"[oops"),
        ("verdict logs: verdicts/qa", work.root / "verdicts/qa-engineer.log", lambda data: data + b'{"v": 1, "ts\n'),
        ("beads: ", work.root / ".beads/issues.jsonl", lambda _: b'{"id": "b-1", "tit'),
        ("tasks.md: ", work.root / "tasks.md", lambda _: b"| id | title | status |\n|-|-|-|\n| T-1 |\n"),
        ("checkout: ", work.root / ".git/index", lambda _: b"not an index"),
    ):
        yield reason, damaged(path, change)
