"""`submit`: puts a commit in the queue, and waits for its verdict if asked."""

import os
import re
import time
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.readings import Found
from couldfail.core.report import Report
from couldfail.fleet.allowlist import fault_of
from couldfail.fleet.queue import COMMIT, Queue, Submission, done_channel
from couldfail.fleet.roster import members
from couldfail.ledger.encoding import to_json
from couldfail.ledger.keys import PublicKey, trusted_keys
from couldfail.ledger.receipts import Signature, parse_receipt
from couldfail.ledger.storage import RECEIPTS
from couldfail.ledger.store import Entry, Ledger, log_name
from couldfail.ledger.times import utc
from couldfail.verification.stored_tasks import PINNED
from couldfail.workspace.addresses import local_path, named_project, project_of
from couldfail.workspace.locks import Deadline
from couldfail.workspace.project import project_at
from couldfail.workspace.state import state_home

_LOOK_SECONDS = 2
_OUTAGE_SECONDS = 120


class Submitted(Struct, frozen=True):
    job: int
    submission: Submission
    workers: int
    """That are heard from now."""


def submit(folder: Path, repo: str, commit: str, task: str) -> Submitted:
    if (path := local_path(repo)) is not None:
        repo = os.path.realpath(os.path.join(folder, os.path.expanduser(path)))
    if fault := fault_of(repo):
        raise UsageError(fault)
    submission = Submission(
        id=os.urandom(8).hex(),
        project=_project_with(task, repo, folder),
        repo=repo,
        commit=_commit(commit, folder),
        task=task,
        submitted=utc(),
    )
    with Queue() as queue:
        heard = sum(not member.silent for member in members(queue))
        return Submitted(queue.add(submission), submission, heard)


def wait_for(submitted: Submitted, deadline: Deadline, signers: list[PublicKey], progress: Progress) -> Report:
    """With `signers`, any other's verdict is refused. Without, a stranger's is given with a warning."""
    submission = submitted.submission
    _wait_until_done(submitted.job, deadline)
    with ledger_of(submission.project) as ledger:
        entry = ledger.filed_under(submission.key)
        if entry is None:
            raise UnavailableError(f"job {submitted.job} was taken out of the queue without a verdict")
        return _signed_report(ledger, entry, submission, signers, progress)


def ledger_of(project: str) -> Ledger:
    return Ledger(state_home() / "projects" / project, project)


def _wait_until_done(job: int, deadline: Deadline) -> None:
    heard = time.monotonic()
    with Queue() as queue:
        while True:
            try:
                # A burst may have more waiters than the server has connections.
                if listening := queue.has_room():
                    queue.listen(done_channel(job))
                if not queue.is_pending(job):
                    return
                heard, pause = time.monotonic(), max(0, min(_LOOK_SECONDS, deadline.remaining))
                if listening:
                    queue.wait(pause)
                else:
                    queue.close()
                    time.sleep(pause)
            except UnavailableError as error:
                if time.monotonic() - heard > _OUTAGE_SECONDS:
                    raise UnavailableError(f"{error}; job {job} stays in the queue") from error
                queue.close()
                time.sleep(0.2)
            if deadline.remaining <= 0:
                raise UnavailableError(f"job {job} has no verdict yet, and stays in the queue")


def _signed_report(
    ledger: Ledger, entry: Entry, submission: Submission, signers: list[PublicKey], progress: Progress
) -> Report:
    data = ledger.storage.kept(f"{RECEIPTS}/{Path(str(entry.receipt)).name}") or b""
    reading = parse_receipt(data, signers or trusted_keys(state_home()))
    receipt = reading.value if isinstance(reading, Found) else None
    if (
        not (receipt and receipt.report and receipt.cache_key == submission.key)
        or receipt.signature is Signature.INVALID
    ):
        raise UnavailableError(f"the receipt of entry {entry.seq} is missing or altered: run `couldfail log --check`")
    if receipt.signature is Signature.UNTRUSTED:
        if signers:
            raise UnavailableError(f"the verdict was signed by {receipt.signer[:16]}, which --signer does not name")
        progress.warn(f"the worker's key {receipt.signer[:16]} is not trusted here: add it to keys/trusted.pub")
    return _with_local_logs(ledger, replace(receipt.report, receipt=entry.receipt))


def _with_local_logs(ledger: Ledger, report: Report) -> Report:
    """The receipt names them where the worker keeps them."""
    text = msgspec.json.encode(report).decode()
    found = re.findall(r'"log":"([^"]*/logs/([0-9a-f]{64})\.log)"', text)
    ledger.storage.fetch({log_name(digest) for _, digest in found})
    for path, digest in set(found):
        text = text.replace(path, to_json(str(ledger.folder / log_name(digest))).decode()[1:-1])
    return msgspec.json.decode(text, type=Report)


def _project_with(task: str, repo: str, folder: Path) -> str:
    """The repository's own, or else this checkout's, as when the work was pushed to a fork."""
    first = named_project() or project_of(repo)
    if _has_task(first, task):
        return first
    if _has_task(own := project_at(folder).name, task):
        return own
    raise UsageError(
        f"there is no task {task!r} in PostgreSQL for {first}: "
        "run `couldfail task open` in a clone of that repository, with the same database"
    )


def _has_task(project: str, task: str) -> bool:
    with ledger_of(project) as ledger:
        return ledger.first_note(PINNED.kind, task) is not None


def _commit(given: str, folder: Path) -> str:
    """A name such as HEAD is settled here, since it may have moved by the time that a worker looks."""
    if re.fullmatch(COMMIT, given.lower()):
        return given.lower()
    repository = project_at(folder).repository
    if found := repository and repository.resolve(f"{given}^{{commit}}"):
        return found
    raise UsageError(f"--commit {given!r} is not a commit's id, nor a name that this checkout knows")
