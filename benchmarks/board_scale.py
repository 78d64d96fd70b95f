"""What the board's pages cost in a large project, against one a tenth its size: `python -m benchmarks.board_scale`."""

import hashlib
import os
import secrets
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import msgspec
import psutil

from benchmarks.speed.measure import COULDFAIL, Row
from couldfail.core.report import Evaluation, Report, conclude
from couldfail.core.verdict import Control, Observation, Outcome, Rung
from couldfail.ledger import chain
from couldfail.ledger.encoding import to_json
from couldfail.ledger.keys import signing_key
from couldfail.ledger.receipts import Conditions, seal
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.verification.overrides import contract_digest
from couldfail.verification.stored_tasks import CLOSED, PINNED, Closing, Task
from couldfail.workspace.git import Repository
from couldfail.workspace.ports import free_port

TASKS, ATTEMPTS = 5000, 20
CONTRACT = '[pipeline]\nstages = ["build", "tests", "qa"]\nmandatory = ["tests"]\n'
TOKEN = secrets.token_hex(24)


class Project:
    """Every task is pinned and in tasks.md. One in ten ends contradicted, and the others are closed."""

    def __init__(self, folder: Path, tasks: int) -> None:
        self.home, self.root = folder / "state", folder / "shop"
        self.names = [f"T-{number}" for number in range(tasks)]
        self.failing = self.names[::10]
        self.root.mkdir(parents=True)
        (self.root / "couldfail.toml").write_text(CONTRACT)
        (self.root / "tasks.md").write_text("".join(f"- [x] {name}: Work on {name}\n" for name in self.names))
        for words in ("init -q", "add .", "-c user.name=n -c user.email=n@example.invalid commit -qm start"):
            subprocess.run(["git", *words.split()], cwd=self.root, check=True)
        os.environ["COULDFAIL_HOME"] = str(self.home)
        self.repository, self.key = Repository(self.root), signing_key(self.home)
        self.state, self.tree = self.repository.state, str(self.repository.resolve("HEAD^{tree}"))
        self.place = self.repository.place()
        self.receipt = self.record(self.names[0], passed=False).stem
        with closing(sqlite3.connect(self.state / "ledger.sqlite")) as database, database:
            self._last = database.execute("SELECT seq, hash FROM entries").fetchone()
            database.executemany(f"INSERT INTO entries VALUES ({', '.join('?' * 11)})", self._rows())
        (self.state / "head.json").write_bytes(to_json(chain.signed_head(*self._last, self.key)))

    def record(self, task: str, *, passed: bool) -> Path:
        with Ledger(self.state, self.state.name) as ledger:
            return ledger.record(*self._verdict(task, self.tree, passed), self.key, cache_key=None, place=self.place)

    def _verdict(self, task: str, tree: str, passed: bool) -> tuple[Report, Conditions]:
        seen = Observation(passed, "41 passed" if passed else "40 passed, 1 failed", "Fix the code.")
        check = conclude("tests", "tests", Evaluation(seen, Control(Outcome.CAUGHT)))
        base = self.repository.head
        report = Report(verdict=check.verdict, rung=Rung.RAN, task=task, base=base, tree=tree, checks=(check,))
        return report, Conditions(
            self.state.name, contract_digest(CONTRACT.encode()), "task", CONTRACT, {}, (), "0", utc()
        )

    def _rows(self) -> Iterator[tuple[object, ...]]:
        failing = set(self.failing)
        for name in self.names:
            task = Task(id=name, base=str(self.repository.head), contract=CONTRACT, opened=time.time())
            yield self._row(PINNED.kind, name, data={"task": to_json(task).decode()})
            for attempt in range(1, ATTEMPTS + 1):
                tree = hashlib.sha1(f"{name} {attempt}".encode()).hexdigest()
                passed = attempt % 2 == 0 and name not in failing
                report, conditions = self._verdict(name, tree, passed)
                receipt = seal(report, conditions, self.key)
                digest = hashlib.sha256(receipt).hexdigest()
                (path := self.state / "receipts" / f"{digest[:16]}.json").write_bytes(receipt)
                summary = f"tests: {report.checks[0].summary}"
                yield self._row(
                    "verdict", name, summary=summary, verdict=report.verdict, tree=tree, receipt_sha256=digest
                )
                if attempt == 1:
                    yield self._row(
                        "fake_done_detected", name, tree=tree, data={"client": "claude", "receipt": str(path)}
                    )
            if passed:
                closed = Closing(time=utc(), tree=tree, entry=self._last[0], override=None)
                yield self._row(CLOSED.kind, name, data={"closing": to_json(closed).decode()})

    def _row(self, kind: str, task: str, **body: object) -> tuple[object, ...]:
        seq, previous = self._last
        body |= {} if kind in (PINNED.kind, CLOSED.kind) else msgspec.structs.asdict(self.place)
        facts = {"project": self.state.name, "time": utc(), "kind": kind, "task": task, "cache_key": None}
        link = chain.signed_link(
            chain.Link(seq=seq + 1, body=to_json(body).decode(), previous=previous, **facts), self.key
        )
        self._last = link.seq, link.hash
        return msgspec.structs.astuple(link)

    @contextmanager
    def served(self) -> Iterator[None]:
        with free_port() as self.port:
            argv = [*COULDFAIL, "board", "--port", str(self.port)]
            env = os.environ | {"COULDFAIL_HOME": str(self.home), "COULDFAIL_BOARD_TOKEN": TOKEN}
            with subprocess.Popen(argv, cwd=self.root, env=env, stdout=subprocess.DEVNULL) as server:
                try:
                    self.server = psutil.Process(server.pid)
                    while not any(each.status == "LISTEN" for each in self.server.net_connections()):
                        assert server.poll() is None, "the board did not start"
                        time.sleep(0.1)
                    yield
                finally:
                    server.terminate()

    def seconds(self, path: str, expected: str) -> float:
        started = time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path.format(self.receipt), headers={"Authorization": f"Bearer {TOKEN}"})
            response = connection.getresponse()
            text, degraded = response.read().decode(), response.getheader("X-Board-Degraded")
        if response.status != 200 or degraded or expected not in text:
            raise SystemExit(f"{path} did not show {expected!r}: {response.status} {degraded}")
        return time.perf_counter() - started

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.server.pid}/status")
        if status.exists():
            return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
        return self.server.memory_info().rss / 2**20


WHOLE_INBOX = "/api/inbox", "1 failed"
PAGES = {
    "Inbox": ("/", "1 failed"),
    "Tasks": ("/tasks", "no supported receipt"),
    "Tasks, searched": ("/tasks?q=T-1", "Work on T-1"),
    "A receipt": ("/receipts/{}", "History of attempts"),
    "Health": ("/health", "claude"),
}


def compared(name: str, pair: list[Project], page: tuple[str, str], rounds: int, *, writing: bool = False) -> Row:
    """In turns, so that a busy moment weighs on both."""
    times: list[list[float]] = [[], []]
    for _ in range(rounds):
        for project, spent in zip(pair, times, strict=True):
            if writing:
                project.record(project.names[0], passed=False)
                time.sleep(0.05)
            spent.append(project.seconds(*page))
    return ratio(name, times)


def after_a_start(pair: list[Project]) -> list[Row]:
    """The first page shows the newest entries' items. A script's request is answered once all are read."""
    first: list[list[float]] = [[], []]
    whole: list[list[float]] = [[], []]
    for _ in range(3):
        for project, at_first, in_all in zip(pair, first, whole, strict=True):
            with project.served():
                at_first.append(project.seconds(*PAGES["Inbox"]))
                in_all.append(at_first[-1] + project.seconds(*WHOLE_INBOX))
    return [ratio("The first page after a start", first), ratio("The whole inbox after a start", whole)]


def ratio(name: str, times: list[list[float]]) -> Row:
    small, large = map(statistics.median, times)
    return Row(name, f"{large / small:.2f}x ({small * 1000:.0f} ms, {large * 1000:.0f} ms)", "2x", large <= 2 * small)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        pair = [Project(Path(folder, str(tasks)), tasks) for tasks in (TASKS // 10, TASKS)]
        rows = after_a_start(pair)
        for project in pair:
            stack.enter_context(project.served())
            project.seconds(*WHOLE_INBOX)
        rows += [compared(name, pair, page, 31) for name, page in PAGES.items()]
        rows += [compared(f"{name}, after a new verdict", pair, page, 7, writing=True) for name, page in PAGES.items()]
        for project in pair:
            for name in project.failing:
                project.record(name, passed=True)
        rows.append(compared("Inbox, all clear", pair, ("/", "All clear"), 31))
        peak = pair[1].peak_megabytes()
        rows.append(Row("The server's peak memory", f"{peak:.0f} MB", "200 MB", peak < 200))
    for row in rows:
        print(f"| {row.measure} | {row.figure} | {row.target} | {'met' if row.met else 'MISSED'} |")
    return not all(row.met for row in rows)


if __name__ == "__main__":
    sys.exit(main())
