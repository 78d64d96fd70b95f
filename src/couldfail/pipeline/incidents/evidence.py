"""Reads a receipt for what it says about an incident."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.core.evidence import Compared
from couldfail.core.proofs import COMMAND_FIELDS
from couldfail.core.report import Report
from couldfail.core.text import decode, encodable, one_line
from couldfail.core.verdict import Verdict
from couldfail.ledger.encoding import NOT_DECODABLE, from_base64
from couldfail.ledger.files import read_if_present
from couldfail.ledger.receipts import Conditions, Signature
from couldfail.ledger.store import Ledger
from couldfail.pipeline.incidents.events import Evidence
from couldfail.verification.receipt_check import form_of, open_receipt
from couldfail.workspace.state import digest

_PAGE = 200


class AlteredError(UsageError):
    pass


class Opened(Struct, frozen=True):
    evidence: Evidence
    report: Report
    conditions: Conditions
    trusted: bool


class _Envelope(Struct):
    payload: str


def open_evidence(file: Path, key_files: Sequence[Path] = ()) -> Opened:
    receipt = open_receipt(file, key_files)
    report, conditions = receipt.report, receipt.conditions
    if receipt.signature is Signature.INVALID or report is None or conditions is None:
        raise AlteredError(f"the receipt {file} was altered: its signature does not hold")
    proof, form = conditions.proof or {}, form_of(conditions)
    deciding = next((check for check in report.checks if check.required and check.verdict is report.verdict), None)
    evidence = Evidence(
        id=_identity(file) or "",
        path=encodable(str(file)),
        form=form,
        verdict=report.verdict,
        reason=deciding.reason if deciding else None,
        summary=one_line(deciding.summary, 400) if deciding else "nothing was checked",
        tree=report.tree,
        question=digest(*(proof.get(name) for name in (*COMMAND_FIELDS, "dir")), sorted(proof.get("env", {}).items())),
        reproduced=_reproduces(form, report),
    )
    return Opened(evidence, report, conditions, receipt.signature is Signature.VALID)


def as_recorded(evidence: Evidence, ledger: Ledger, *, after: int) -> Evidence | None:
    """With the ledger's own copy and place, if it has one since that entry. Clocks cannot tell this order."""
    before = None
    while page := [entry for entry in ledger.entries(_PAGE, before=before) if entry.seq > after]:
        for entry in page:
            alike = entry.receipt and (entry.tree, entry.verdict) == (evidence.tree, evidence.verdict)
            if alike and _identity(Path(str(entry.receipt))) == evidence.id:
                return msgspec.structs.replace(evidence, path=str(entry.receipt), made=entry.seq)
        before = page[-1].seq
    return None


def _identity(file: Path) -> str | None:
    """None for what is no envelope, and so the same as no receipt."""
    try:
        envelope = msgspec.json.decode(decode(read_if_present(file) or b""), type=_Envelope)
    except NOT_DECODABLE:
        return None
    return hashlib.sha256(from_base64(envelope.payload) or b"").hexdigest()


def _reproduces(form: str, report: Report) -> bool:
    if form == "no-repro":
        return report.verdict is Verdict.CONTRADICTED
    compared = (check.evidence_as(Compared) for check in report.checks if form in ("fix", "cause"))
    return any(each.broken.failures or each.fixed.failures for each in compared)
