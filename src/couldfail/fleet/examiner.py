"""Runs inside the sandbox, with no key and no database: checks a commit out, verifies it, and answers unsigned."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.text import spelt_out
from couldfail.fleet.orders import ExaminerReply, Order, Probe
from couldfail.ledger.encoding import to_json
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.store import Ledger, log_name
from couldfail.sandbox.keeper import go_on_under_keeper
from couldfail.verification.inputs import VerifyInputs
from couldfail.verification.job import judge_afresh
from couldfail.verification.request import Request
from couldfail.verification.stored_tasks import PINNED
from couldfail.workspace.git import Repository
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import git_environment


class Briefed(Ledger):
    """All that an exam asks of a ledger, in memory, where the judged code cannot change it."""

    def __init__(self, order: Order) -> None:
        super().__init__(Path(order.state), order.project)
        self._order = order
        self.logs: dict[str, str] = {}

    def notes(
        self, kind: str, trusted: Callable[[], Sequence[PublicKey]], task: str | None = None
    ) -> Iterator[dict[str, str]]:
        return iter([self._order.pin] if kind == PINNED.kind else [])

    def kept_file(self, what: str, folder: str, digest: str, suffix: str = "") -> bytes:
        return self._order.held[digest]

    def store_log(self, text: str) -> tuple[str, Path]:
        data = text.encode(errors="replace")
        digest = hashlib.sha256(data).hexdigest()
        self.logs[digest] = data.decode()
        return digest, self.folder / log_name(digest)


def main(seconds: float, worker: int) -> None:
    go_on_under_keeper(seconds, worker)
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=Order | Probe)
    try:
        answer = _probe(asked) if isinstance(asked, Probe) else _examine(asked)
    except UsageError as error:
        answer = ExaminerReply(refusal=spelt_out(str(error)))
    except (UnavailableError, OSError) as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(to_json(answer))
    sys.stdout.buffer.flush()
    # Tearing the interpreter down takes as long as a small clone.
    os._exit(0)


def _probe(probe: Probe) -> ExaminerReply:
    _git(Path.cwd(), "init", "-q", "--template=", "probe")
    return ExaminerReply(readable=[file for file in probe.files if _can_read(file)])


def _can_read(file: str) -> bool:
    try:
        with open(file, "rb") as opened:
            return bool(opened.read(1))
    except OSError:
        return False


def _examine(order: Order) -> ExaminerReply:
    repository = Repository(_check_out(order))
    repository.project = order.project
    ledger = Briefed(order)
    inputs = VerifyInputs(
        Request(folder=repository.root, task=order.task, work=order.commit, fresh=True), repository, ledger
    )
    # Their empty folders would fail an honest suite.
    if b"\x00160000 " in b"\0" + repository.git("ls-files", "--stage", "-z"):
        raise UsageError("the commit has submodules, which a worker does not fetch")
    report = judge_afresh(inputs, Progress())
    return ExaminerReply(report=report, conditions=inputs.conditions(), logs=list(ledger.logs.values()))


def _check_out(order: Order) -> Path:
    """It has the real origin by name, and the mirror answers for that."""
    root = Path.cwd() / "work" / (order.project.rpartition("-")[0] or order.project)
    rewrite = f"url.{order.mirror}.insteadOf={order.repo}"
    _git(
        Path.cwd(),
        "clone",
        "-q",
        "--shared",
        "--no-checkout",
        "--template=",
        "-c",
        rewrite,
        "--",
        order.mirror,
        str(root),
    )
    _git(root, "config", "remote.origin.url", order.repo)
    _git(root, "checkout", "-q", "--detach", order.commit)
    return root


def _git(folder: Path, *words: str) -> None:
    answer = capture(["git", *words], cwd=folder, env=git_environment())
    if answer.code:
        raise UnavailableError(f"git {words[0]} failed: {answer.complaint}")
