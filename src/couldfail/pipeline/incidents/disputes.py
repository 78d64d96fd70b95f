"""Anyone may dispute a verdict. It then supports nothing until a rerun agrees with it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.report import CheckResult, Evaluation, Report, amended, conclude, not_made
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Verdict
from couldfail.ledger.storage import is_shared
from couldfail.ledger.store import Ledger
from couldfail.pipeline.incidents.attachments import attach_new
from couldfail.pipeline.incidents.events import Act, Evidence
from couldfail.pipeline.incidents.evidence import Opened, open_evidence
from couldfail.pipeline.incidents.state import Incident, ReceiptObjections, Status
from couldfail.pipeline.incidents.store import IncidentStore, reading, writing
from couldfail.verification.receipt_check import trusted_keys
from couldfail.workspace.project import Project, project_at
from couldfail.workspace.state import state_home


def home_of(opened: Opened, folder: Path) -> Project:
    """Whose ledger holds what is said about a receipt: its own project's where that is here, else this folder's."""
    name = opened.conditions.project
    state, here = state_home() / "projects" / name, project_at(folder)
    if name == here.name or not (opened.trusted and re.fullmatch(r"[\w-]+", name) and state.is_dir()):
        return here
    with Ledger(here.state, here.name) as ledger:
        return here if ledger.was_called(name) else Project(name, state, None)


def verdict_of(incident: Incident) -> Evidence:
    """The one that a dispute of the incident is about."""
    if incident.status is not Status.OPEN and incident.decision and incident.decision.receipt:
        return incident.decision.receipt
    if not incident.receipts:
        raise UsageError(f"{incident.id} has no verdict to dispute yet; `couldfail incident retract` corrects a report")
    return incident.receipts[-1]


def dispute(store: IncidentStore, receipt: Evidence, reason: str) -> None:
    if not reason.strip():
        raise UsageError('a dispute needs a reason: --reason "the check never sends an oversized message"')
    store.append(Act.DISPUTED, receipt=receipt, text=reason)


def record_rerun(original: Opened, again: Report, folder: Path, progress: Progress) -> None:
    """For a rerun that asked the same question.

    It judged the original's build, so only a new failure joins the incidents that hold the original. An old pass
    must not answer a later recurrence, nor an old failure reopen what was fixed since.
    """
    new, home = open_evidence(Path(str(again.receipt))), home_of(original, folder)
    with writing(home) as store:
        standing = store.state.standing(original.evidence)
        disputed = bool(standing.disputes)
        known = original.report.verdict is Verdict.CONTRADICTED and again.tree and not standing.retracted
        if again.verdict is Verdict.CONTRADICTED and not known and new.conditions.project == home.name:
            for incident in store.state.holding(original.evidence):
                attach_new(store, incident, new.evidence, progress)
        store.append(Act.RERUN, receipt=original.evidence, rerun=new.evidence)
        if store.state.standing(original.evidence).disputes:
            progress.warn("the dispute stays open, as the rerun neither agrees with the receipt nor contradicts it")
        elif disputed:
            held = again.verdict is original.report.verdict
            progress.warn(f"the dispute is settled: the rerun {'agrees with' if held else 'contradicts'} the receipt")


def standing_of(file: Path, key_files: Sequence[Path], folder: Path) -> ReceiptObjections:
    opened = open_evidence(file, key_files)
    home = home_of(opened, folder)
    if not (home.state.exists() or is_shared()):
        return ReceiptObjections()
    with reading(home, also_trusted=trusted_keys(key_files)) as store:
        return store.state.standing(opened.evidence)


def with_objections(report: Report, file: Path, key_files: Sequence[Path], folder: Path) -> Report:
    """An intact receipt's report, less what has been said against it since. That never softens a contradiction."""
    try:
        check = _objection(standing_of(file, key_files, folder), file)
    except UnavailableError as error:
        gap = Gap(Reason.UNAVAILABLE, f"cannot tell whether it was disputed: {error}", "Repair that, then check again.")
        check = conclude("dispute", "receipt", not_made(gap))
    return amended(report, (*report.checks, check)) if check else report


def _objection(standing: ReceiptObjections, file: Path) -> CheckResult | None:
    event = standing.objection
    if event is None:
        return None
    anew = "Get new evidence."
    if event.rerun and event.rerun.verdict is Verdict.CONTRADICTED:
        observation = Observation(False, f"a rerun at {event.time} contradicted it: {event.rerun.summary}", anew)
    else:
        said = f"{event.event} by {event.actor} at {event.time}: {event.text}"
        rerun = f"Settle it with `couldfail receipt rerun {shlex.quote(str(file))}`."
        gap = Gap(Reason.INSUFFICIENT, said, rerun if event.event is Act.DISPUTED else anew)
        observation = Observation(None, said, gaps=(gap,))
    evidence = {"act": event.event.value, "entry": event.entry, "actor": event.actor, "time": event.time}
    evaluation = Evaluation(observation, Control(Outcome.DIRECT), evidence=evidence, repeatable=False)
    return conclude("dispute", "receipt", evaluation)
