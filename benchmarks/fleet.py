"""What the queue and the shared ledger cost, and how workers scale: `python -m benchmarks.fleet`.

`COULDFAIL_DATABASE_URL` names an empty database. Leave its server's `fsync` on.
"""

import compileall
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psutil

import couldfail
from benchmarks.speed.measure import COULDFAIL, GIT, Cost, Row, cost, median_wall, repository, write
from couldfail.core.progress import Progress
from couldfail.fleet.queue import Queue
from couldfail.fleet.roster import read_fleet
from couldfail.fleet.submit import Submitted, ledger_of, submit, wait_for
from couldfail.ledger.postgres import Server
from couldfail.workspace.locks import Deadline

ROUNDS, JOBS = 9, 16
VERIFICATION_SECONDS = 3.0
# Processor time, not sleep, or any number of workers would seem to scale.
SUITE = """import time, unittest
import calc


class CalcTest(unittest.TestCase):
    def test_add(self):
        until = time.process_time() + {seconds}
        while time.process_time() < until:
            pass
        self.assertEqual(calc.add(2, 3), 5)
"""


class Project:
    """A failing test, a task to fix it, and as many different fixes as are asked for."""

    def __init__(self, root: Path, test_seconds: float) -> None:
        files = {"calc.py": "def add(a, b):\n    return a - b\n", "test_calc.py": SUITE.format(seconds=test_seconds)}
        self.root, self._numbers = repository(root, files), count()
        self._local = {"COULDFAIL_DATABASE_URL": "", "COULDFAIL_HOME": f"{root}-local"}
        for env in ({}, self._local):
            self._supported("task", "open", "T-1", "--intent", "fix", env=env)

    def fix_anew(self) -> None:
        write(self.root, {"calc.py": f"def add(a, b):\n    return a + b  # {next(self._numbers)}\n"})
        subprocess.run([*GIT, "commit", "-qam", "fix"], cwd=self.root, check=True)

    def verify_here(self) -> Cost:
        """On SQLite, and with no earlier run to draw on, as a worker has none."""
        self.fix_anew()
        return self._supported("verify", "--task", "T-1", "--fresh", env=self._local)

    def submit_and_wait(self) -> Cost:
        self.fix_anew()
        return self._supported("submit", "--repo", ".", "--commit", "HEAD", "--task", "T-1", "--wait")

    def round_trip(self) -> float:
        """The same, without the start of a second Python for the client."""
        self.fix_anew()
        began = time.perf_counter()
        report = wait_for(submit(self.root, str(self.root), "HEAD", "T-1"), Deadline(None), [], Progress())
        if report.verdict != "supported":
            raise SystemExit(f"a submission was {report.verdict}")
        return time.perf_counter() - began

    def queue(self) -> Submitted:
        self.fix_anew()
        return submit(self.root, str(self.root), "HEAD", "T-1")

    def _supported(self, *arguments: str, env: dict[str, str] | None = None) -> Cost:
        spent = cost([*COULDFAIL, *arguments], self.root, env)
        if spent.code:
            raise SystemExit(f"{' '.join(arguments)} exited {spent.code}:\n{spent.output[:3000]}")
        return spent


@contextmanager
def workers(folder: Path, number: int, places: int = 1) -> Iterator[list[subprocess.Popen[bytes]]]:
    argv = [*COULDFAIL, "worker", "--allow", str(folder), "--concurrency", str(places)]
    homes = [folder / f"worker-{n}" for n in range(number)]
    started = [
        subprocess.Popen(
            [*argv, "--name", home.name], env=os.environ | {"COULDFAIL_HOME": str(home)}, stderr=subprocess.DEVNULL
        )
        for home in homes
    ]
    try:
        while len(read_fleet().workers) < number:
            if any(worker.poll() is not None for worker in started):
                raise SystemExit(f"a worker did not start: try {' '.join(argv)}")
            time.sleep(0.1)
        yield started
    finally:
        for worker in started:
            worker.terminate()
            worker.wait()


def three_second_project(folder: Path) -> Project:
    probes = [Project(folder / f"probe-{seconds}", seconds) for seconds in (1, 2)]
    short, long = (median_wall([probe.verify_here() for _ in range(5)]) for probe in probes)
    return Project(folder / "calc", 1 + (VERIFICATION_SECONDS - short) / (long - short))


def overhead(folder: Path, project: Project) -> Iterator[Row]:
    with workers(folder, 1):
        project.submit_and_wait()
        rounds = [
            (project.verify_here().wall, project.round_trip(), project.submit_and_wait().wall) for _ in range(ROUNDS)
        ]
    local, *queued = map(statistics.median, zip(*rounds, strict=True))
    names = "queue, fetch, sandbox and ledger", "with the start of submit --wait"
    for name, spent in zip(names, queued, strict=True):
        figure = f"{spent / local - 1:+.1%} ({spent:.2f} s against {local:.2f} s)"
        yield Row(name, figure, "under 10%", spent < 1.1 * local)


def drain(folder: Path, project: Project, number: int, places: int) -> tuple[float, str]:
    """Jobs a minute, and the rest of the sizing table's row."""
    with workers(folder, number, places) as started, Queue() as queue:
        began, memory = time.perf_counter(), [0]
        jobs = [project.queue() for _ in range(JOBS)]
        while any(queue.is_pending(each.job) for each in jobs):
            memory.append(sum(_memory_of(worker.pid) for worker in started))
            time.sleep(0.25)
        rate = JOBS * 60 / (time.perf_counter() - began)
    with ledger_of(jobs[0].submission.project) as ledger:
        verdicts = {entry and entry.verdict for entry in (ledger.filed_under(each.submission.key) for each in jobs)}
    if verdicts != {"supported"}:
        raise SystemExit(f"not every job was supported: {verdicts}")
    usual = statistics.median(memory) / 2**20
    return rate, f"| {number} | {places} | {rate:.1f} | {usual:.0f} MiB |"


def _memory_of(worker: int) -> int:
    total = 0
    for process in (psutil.Process(worker), *psutil.Process(worker).children(recursive=True)):
        try:
            total += process.memory_info().rss
        except psutil.NoSuchProcess:
            continue
    return total


def _number(statement: str) -> int:
    with Server({}) as server:
        return int(server.query(statement)[0][0])


def main() -> int:
    if not os.environ.get("COULDFAIL_DATABASE_URL"):
        raise SystemExit(__doc__)
    # As an installed copy is. The sandbox cannot write bytecode.
    compileall.compile_dir(Path(couldfail.__file__).parent, quiet=1)
    size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["COULDFAIL_HOME"] = str(folder / "state")
        project = three_second_project(folder)
        rows = list(overhead(folder, project))
        before = _number(size)
        drained = {shape: drain(folder, project, *shape) for shape in ((1, 1), (2, 1), (1, 2), (1, 4))}
        grown = (_number(size) - before) / (JOBS * len(drained))
    ratio = drained[2, 1][0] / drained[1, 1][0]
    rows.append(Row("two workers against one", f"{ratio:.2f}x", "1.7x or more", ratio >= 1.7))
    for row in rows:
        print(f"{row.measure}: {row.figure}; target {row.target}{'' if row.met else ', MISSED'}")
    print("| Workers | `--concurrency` | Jobs a minute | Memory |")
    print(*(line for _, line in drained.values()), f"The database grew by {grown / 1024:.0f} KiB a job.", sep="\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    raise SystemExit(main())
