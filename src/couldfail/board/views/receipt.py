"""One receipt, with what lies around it: the diff, the logs, other attempts, and what was said against it."""

import hashlib
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Struct

from couldfail.board.views.claims import VERDICT, agent_of
from couldfail.board.views.diff import File, diff_of
from couldfail.board.views.history import History
from couldfail.board.views.inbox import in_full, open_items
from couldfail.board.views.items import Item
from couldfail.board.views.project import Look
from couldfail.board.views.receipt_integrity import is_receipt_id, receipt_id
from couldfail.board.views.sources import SourceReading
from couldfail.core.errors import UnavailableError
from couldfail.core.places import Place
from couldfail.core.readings import Absent, Unreadable
from couldfail.core.report import Report
from couldfail.core.text import strip_colours
from couldfail.ledger.files import trying_to
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.receipts import Conditions, Receipt, Signature, read_receipt
from couldfail.ledger.store import Entry, log_name
from couldfail.pipeline.incidents.evidence import open_evidence
from couldfail.verification.receipt_check import form_of
from couldfail.workspace.state import state_home

_LOG_TAIL = 32 * 1024
_MAX_LOGS = 20
_ATTEMPTS = 15


class NoSuchReceiptError(Exception):
    pass


class Log(Struct, frozen=True):
    check: str
    step: str
    command: str
    text: str | None
    """Its end. None where it could not be read."""


class Attempt(Struct, frozen=True, kw_only=True):
    time: str
    outcome: str
    """A verdict, or the kind of the gate's entry."""
    summary: str
    agent: str | None
    receipt: str | None


class Shown(Struct, frozen=True, kw_only=True):
    id: str
    signature: Signature
    signer: str
    form: str | None = None
    report: Report | None = None
    """An altered receipt has none, as nothing in it can be believed."""
    conditions: Conditions | None = None
    current: bool | None = None
    """Whether its branch still has that tree. None where either is unknown."""
    goal: str = ""
    branch: str | None = None
    worktree: str | None = None
    item: Item | None = None
    """The inbox's, while this receipt waits for an answer."""
    objection: str | None = None
    diff: list[File] | None = None
    diff_absent: str | None = None
    """Why there is none."""
    logs: list[Log] = []
    attempts: list[Attempt] = []


def stored_receipt(look: Look, name: str) -> Shown:
    """Only a name of our own making is ever joined to a path."""
    if not is_receipt_id(name):
        raise NoSuchReceiptError
    path, history = look.project.state / "receipts" / f"{name}.json", look.history
    seq = history.receipt_index.entry_of(name) if history else None
    if history and seq:
        history.receipt_index.inspect([seq])
    reading = read_receipt(path, trusted_keys(state_home())) if path.is_file() else Absent()
    if isinstance(reading, Absent) and not seq:
        raise NoSuchReceiptError
    if isinstance(reading, Absent | Unreadable):
        why = reading.why if isinstance(reading, Unreadable) else "its file is missing"
        raise UnavailableError(f"receipt {name} cannot be read: {why}")
    receipt = reading.value
    if history and seq in history.receipt_index.broken:
        # It may be soundly signed, and yet another receipt than the one that was entered.
        receipt = Receipt(signature=Signature.INVALID, signer=receipt.signer)
    return shown_receipt(look, receipt, path)


def shown_receipt(look: Look | None, receipt: Receipt, path: Path) -> Shown:
    """Without a look at its project, there is only what the receipt itself holds."""
    report, conditions, name = receipt.report, receipt.conditions, path.name.removesuffix(".json")
    if receipt.signature is Signature.INVALID or report is None or conditions is None:
        return Shown(id=name, signature=Signature.INVALID, signer=receipt.signer)
    history = look.history if look else None
    seq = history.receipt_index.entry_of(name) if history else None
    entry = history.ledger.numbered([seq])[0] if history and seq else None
    present = (
        look.take(SourceReading.CHECKOUT, lambda: look.present_tree(entry.place if entry else None)) if look else None
    )
    diff, absent = _diff(look, report, entry.place if entry else None)
    return Shown(
        id=name,
        signature=receipt.signature,
        signer=receipt.signer,
        form=form_of(conditions),
        report=report,
        conditions=conditions,
        current=report.tree == present if present and report.tree else None,
        goal=look.goal_of(report.task) if look else "",
        branch=entry.branch if entry else None,
        worktree=entry.worktree if entry else None,
        item=next((in_full(look, each) for each in open_items(look) if each.item.receipt == name), None)
        if look
        else None,
        objection=look.take("disputes", lambda: _objection(look, path)) if look else None,
        diff=diff,
        diff_absent=absent,
        logs=_logs(look, report) if look else [],
        attempts=_attempts(history, report, entry) if history and not conditions.proof else [],
    )


def _objection(look: Look, path: Path) -> str | None:
    state = look.incidents
    event = state.standing(open_evidence(path).evidence).objection if state and state.standings else None
    if event and event.rerun:
        return f"A rerun at {event.time} contradicted it: {event.rerun.summary}"
    return f"It was {event.event} by {event.actor} at {event.time}: {event.text}" if event else None


def _diff(look: Look | None, report: Report, place: Place | None) -> tuple[list[File] | None, str | None]:
    if not (report.base and report.tree):
        return None, "this receipt compares no trees"
    if look is None or look.checkout is None:
        return None, "the project's checkout is not at hand"
    repository = look.checkout.repository
    try:
        return look.memo(
            "diff", (report, look.checkout, place), lambda: diff_of(repository, report, look.secrets(place))
        ), None
    except UnavailableError as error:
        # `gc` removes the trees of uncommitted work, so this is no alarm.
        return None, str(error)


def _logs(look: Look, report: Report) -> list[Log]:
    runs = {run["log_sha256"]: (check.id, run) for check in report.checks for run in _runs_in(check.evidence)}
    if history := look.history:
        look.take("logs", partial(history.ledger.storage.fetch, [*map(log_name, islice(runs, _MAX_LOGS))]))
    return [
        Log(
            check,
            str(run.get("step", "")),
            str(run.get("command", "")),
            look.take("logs", partial(_tail, look.project.state, digest)),
        )
        for digest, (check, run) in islice(runs.items(), _MAX_LOGS)
    ]


def _runs_in(evidence: object) -> Iterator[dict[str, Any]]:
    if isinstance(evidence, dict):
        if re.fullmatch("[0-9a-f]{64}", str(evidence.get("log_sha256"))):
            yield evidence
        evidence = list(evidence.values())
    for part in evidence if isinstance(evidence, list) else ():
        yield from _runs_in(part)


def _tail(state: Path, digest: str) -> str:
    path = state / "logs" / f"{digest}.log"
    with trying_to(f"read the log {digest[:12]}"), path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != digest:
            raise UnavailableError(f"the log {digest[:12]} was altered")
        start = file.seek(max(file.tell() - _LOG_TAIL, 0))
        return ("…" if start else "") + strip_colours(file.read().decode(errors="replace"))


def _attempts(history: History, report: Report, own: Entry | None) -> list[Attempt]:
    """The newest, and those that led to this one where it is older. Without a task, only its branch's."""
    where = history.where_of(own) if own and not report.task else None
    entries = list(islice(history.newest_first(report.task, where), _ATTEMPTS))
    if own and own not in entries:
        entries = [*entries[:5], *islice(history.newest_first(report.task, where, own.seq), _ATTEMPTS - 5)]
    return list(map(_attempt, entries))


def _attempt(entry: Entry) -> Attempt:
    outcome = str(entry.verdict) if entry.kind == VERDICT else entry.kind
    receipt = receipt_id(entry.receipt)
    return Attempt(time=entry.time, outcome=outcome, summary=entry.summary, agent=agent_of(entry), receipt=receipt)
