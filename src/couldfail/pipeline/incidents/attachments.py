"""Ties a proof's receipt to an incident."""

from pathlib import Path

from couldfail.core.errors import UnavailableError
from couldfail.core.progress import Progress
from couldfail.core.report import Report
from couldfail.pipeline.incidents.events import Act, Evidence
from couldfail.pipeline.incidents.evidence import as_recorded, open_evidence
from couldfail.pipeline.incidents.state import Incident, Status
from couldfail.pipeline.incidents.store import IncidentStore, reading, writing


def require(folder: Path, name: str) -> str:
    """The incident's id as it is stored. Asked before the proof, so that a mistyped id costs no runs."""
    with reading(folder) as store:
        return store.require(name).id


def attach(folder: Path, name: str, report: Report, progress: Progress) -> None:
    with writing(folder) as store:
        attach_new(store, store.require(name), open_evidence(Path(str(report.receipt))).evidence, progress)


def attach_new(store: IncidentStore, incident: Incident, evidence: Evidence, progress: Progress) -> None:
    recorded = as_recorded(evidence, store.ledger, after=incident.report.entry)
    if recorded is None:
        raise UnavailableError(f"the ledger has lost the receipt {evidence.path}: run `couldfail log --check`")
    now = attach_recorded(store, incident, recorded)
    if now.status is incident.status:
        progress.warn(f"attached to {now.id}, which is {'still ' * (now.status is Status.OPEN)}{now.status}")
    else:
        progress.warn(f"attached to {now.id}, which was {incident.status} and is open again")


def attach_recorded(store: IncidentStore, incident: Incident, evidence: Evidence) -> Incident:
    if not any((held.id, held.made) == (evidence.id, evidence.made) for held in incident.receipts):
        store.append(Act.ATTACHED, incident=incident.id, receipt=evidence)
    return store.state.incidents[incident.id]
