"""Reporting, dismissing, closing and retracting. Each appends to the book, or says why not."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from couldfail.core.errors import UsageError
from couldfail.core.evidence import Repeated
from couldfail.core.proofs import RATE
from couldfail.core.statistics import runs_to_rule_out
from couldfail.core.text import one_line, plural
from couldfail.core.verdict import Verdict
from couldfail.ledger.storage import RECEIPTS
from couldfail.pipeline.incidents.attachments import attach_recorded
from couldfail.pipeline.incidents.decisions import FORMS, Decision, ReceiptRefusal
from couldfail.pipeline.incidents.events import Act, Evidence, IncidentEvent
from couldfail.pipeline.incidents.evidence import AlteredError, as_recorded, open_evidence
from couldfail.pipeline.incidents.staleness import why_stale
from couldfail.pipeline.incidents.state import Incident, Status
from couldfail.pipeline.incidents.store import PREFIX, IncidentStore
from couldfail.verification.receipt_check import VERIFY

_LONGEST = 100_000


def report(
    store: IncidentStore,
    title: str,
    *,
    name: str | None = None,
    details: str = "",
    observed: Sequence[str] = (),
    inferred: Sequence[str] = (),
) -> Incident:
    if not title.strip():
        raise UsageError('say what went wrong: couldfail incident add "the export hangs on an empty cart"')
    if sum(map(len, (title, details, *observed, *inferred))) > _LONGEST:
        raise UsageError(f"a report may have {_LONGEST} characters at most: name the log instead of pasting it")
    if name is None:
        reported = sum(not each.report.capture for each in store.state.incidents.values())
        names = (f"{PREFIX}{number}" for number in count(reported + 1))
        name = next(each for each in names if store.find(each) is None)
    elif not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise UsageError(f"{one_line(name, 80)!r} will not do as an id: use up to 64 letters, digits, '.', '_' or '-'")
    elif taken := store.find(name):
        raise UsageError(f"the id {taken.id} is taken, by: {one_line(taken.report.text)}")
    store.append(Act.REPORTED, incident=name, text=title, details=details, observed=observed, inferred=inferred)
    return store.state.incidents[name]


def decide(
    store: IncidentStore, name: str, act: Act, file: Path | None = None, reason: str = ""
) -> ReceiptRefusal | None:
    """Dismisses or closes it, on the receipt in `file` or else on an attached one."""
    incident = store.require(name)
    named = _brought(store, incident, act, file) if file else None
    incident = store.state.incidents[incident.id]
    decision = Decision(act, incident, store.state)
    if isinstance(named, str):
        return decision.lacking(named)
    if named is None and incident.status == act.value:
        return None
    grounds = decision.grounds(named, lambda receipt: _flaw(store, incident, receipt))
    if isinstance(grounds, ReceiptRefusal):
        return grounds
    if incident.status != act.value:
        store.append(act, incident=incident.id, receipt=grounds, text=reason)
    return None


def _brought(store: IncidentStore, incident: Incident, act: Act, file: Path) -> Evidence | str:
    """Attaches a named receipt that bears on the decision, or says why it is none of this incident's."""
    try:
        opened = open_evidence(file)
    except AlteredError as error:
        return str(error)
    made_for = (opened.conditions.proof or {}).get("incident")
    if not opened.trusted:
        return f"the receipt {file} was signed by a key that is not this account's"
    if not store.ledger.was_called(opened.conditions.project):
        return f"the receipt {file} is of another project, {opened.conditions.project}"
    if made_for not in (None, incident.id):
        return f"the receipt {file} was made for {made_for}"
    recorded = as_recorded(opened.evidence, store.ledger, after=incident.report.entry)
    if recorded is None:
        return f"the ledger has not recorded the receipt {file} since the incident was reported"
    if recorded.form in FORMS[act] or (recorded.form != VERIFY and recorded.verdict is Verdict.CONTRADICTED):
        attach_recorded(store, incident, recorded)
    return recorded


def _flaw(store: IncidentStore, incident: Incident, receipt: Evidence) -> str | None:
    name = f"{RECEIPTS}/{Path(receipt.path).name}"
    store.ledger.storage.fetch([name])
    try:
        opened = open_evidence(store.ledger.folder / name)
    except UsageError as error:
        return str(error)
    if not opened.trusted or opened.evidence.id != receipt.id:
        return f"the {receipt.name} was replaced since it was attached"
    if receipt.form == "no-repro":
        # The prover chooses --rate, and must not thereby choose how little it takes to be rid of a report.
        clean, needed = sum(check.evidence_as(Repeated).clean for check in opened.report.checks), runs_to_rule_out(RATE)
        if clean < needed:
            return f"the {receipt.name} has only {plural(clean, 'clean run')}, where it takes {needed}"
    repository = store.project.repository
    failures = (each for each in incident.receipts if each.verdict is Verdict.CONTRADICTED)
    failed = {each.tree for each in failures if each.tree and not store.state.standing(each).retracted}
    why = why_stale(opened, repository, failed) if repository and opened.report.tree else None
    return why and f"the {receipt.name} is stale: {why}"


def retract(
    store: IncidentStore,
    name: str,
    reason: str,
    *,
    entry: int | None = None,
    file: Path | None = None,
    observed: Sequence[str] = (),
    inferred: Sequence[str] = (),
) -> IncidentEvent:
    """Gives what was retracted: by default the dismissal or closing, and of an open incident its report.

    A report that is retracted is only corrected. Nothing but evidence takes an incident off the open list.
    """
    incident = store.require(name)
    if not "".join((reason, *observed, *inferred)).strip():
        raise UsageError(f'a retraction needs a reason: couldfail incident retract {incident.id} --reason "…"')
    original = _original(incident, entry, file)
    receipt = None if original.event is Act.RETRACTED else original.receipt
    store.append(
        Act.RETRACTED,
        incident=incident.id,
        retracts=original.entry,
        receipt=receipt,
        text=reason,
        observed=observed,
        inferred=inferred,
    )
    return original


def _original(incident: Incident, entry: int | None, file: Path | None) -> IncidentEvent:
    own = [event for event in incident.history if event.incident]
    if file is not None:
        named = open_evidence(file).evidence
        found = next((event for event in own if event.receipt and event.receipt.id == named.id), None)
        if found is None:
            raise UsageError(f"the receipt {file} is not attached to {incident.id}")
        return found
    if entry is not None:
        found = next((event for event in own if event.entry == entry), None)
        if found is None:
            numbers = ", ".join(str(event.entry) for event in own)
            raise UsageError(f"{incident.id} has no entry {entry} that can be retracted, only {numbers}")
        return found
    decision = incident.decision
    # One that is only disputed would hold again after a rerun.
    disputed = incident.reopened_by is not None and incident.reopened_by.event is Act.DISPUTED
    return decision if decision and (incident.status is not Status.OPEN or disputed) else incident.report
