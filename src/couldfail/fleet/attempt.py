"""One try at one submission, from the task in the ledger to a signed verdict there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

import couldfail
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.report import Report, unavailable
from couldfail.core.secrets import mask
from couldfail.core.text import spelt_out
from couldfail.fleet.allowlist import allows, fault_of
from couldfail.fleet.isolation import IsolatedExaminer, TimedOutError
from couldfail.fleet.mirrors import Mirror
from couldfail.fleet.orders import Order
from couldfail.fleet.queue import COMMIT, Submission
from couldfail.ledger.keys import PublicKey, SigningKey
from couldfail.ledger.receipts import Conditions
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.verification.stored_tasks import PINNED, held_files


@dataclass(frozen=True)
class Judge:
    name: str
    key: SigningKey
    allow: Sequence[str]
    owners: Sequence[PublicKey]
    """If there are any, the only keys whose tasks are judged."""
    sandbox: IsolatedExaminer
    mirrors: Path
    seconds: int

    def judge(self, submission: Submission, ledger: Ledger, folder: Path) -> bool:
        """False if it can never be judged, which is then on record. It raises where another try might do better."""
        try:
            report, conditions = self._examined(submission, ledger, folder)
        except (UsageError, TimedOutError) as error:
            self.give_up(submission, ledger, str(error))
            return False
        self._record(submission, ledger, report, conditions)
        return True

    def give_up(self, submission: Submission, ledger: Ledger, why: str) -> None:
        report = replace(unavailable(mask(spelt_out(why))), task=submission.task, commit=submission.commit)
        conditions = Conditions(submission.project, None, "none", None, {}, (), couldfail.__version__, utc())
        self._record(submission, ledger, report, conditions)

    def _record(self, submission: Submission, ledger: Ledger, report: Report, conditions: Conditions) -> None:
        where = {"worker": self.name, "sandbox": self.sandbox.description, "repository": mask(submission.repo)}
        conditions = replace(conditions, environment=conditions.environment | where)
        ledger.record(report, conditions, self.key, cache_key=submission.key, once=True)

    def _examined(self, submission: Submission, ledger: Ledger, folder: Path) -> tuple[Report, Conditions]:
        if not allows(self.allow, submission.repo):
            raise UsageError(fault_of(submission.repo) or f"no worker has {submission.repo} on its allow-list")
        pin = ledger.first_note(PINNED.kind, submission.task)
        if pin is None:
            raise UsageError(f"there is no task {submission.task!r} in {submission.project}")
        if self.owners and pin.signer not in (key.id for key in self.owners):
            raise UsageError(f"task {submission.task} was opened with the key {pin.signer[:16]}, which is no --owner")
        task = PINNED.read(pin.data, pin.seq)
        held = {task.held[name]: data for name, data in held_files(ledger, task).items()}
        ledger.close()
        if not re.fullmatch(COMMIT, task.base):
            raise UsageError(f"the base of task {task.id} is no commit")
        checks = parse_contract(task.contract or "", f"the contract of task {task.id}").checks.values()
        mirror = Mirror(self.mirrors, submission.repo)
        commit, base = mirror.commits(
            submission.commit, task.base, with_fresh_refs=any(c.needs_delivery for c in checks)
        )
        if commit is None or base is None:
            lacking = f"the commit {submission.commit}" if commit is None else f"the task's base {task.base[:12]}"
            raise UsageError(f"{submission.repo} does not have {lacking}: push it, then submit again")
        order = Order(
            repo=submission.repo,
            mirror=str(mirror.path),
            commit=commit,
            project=submission.project,
            task=task.id,
            pin=pin.data,
            held=held,
            state=str(ledger.folder),
        )
        answer = self.sandbox.ask(order, folder, mirror.path, self.seconds)
        report, conditions = answer.report, answer.conditions
        if report is None or conditions is None:
            raise UsageError(answer.refusal or "the verifier gave no report")
        if (report.task, report.base, report.commit, report.tree) != (task.id, base, commit, mirror.tree_of(commit)):
            raise UnavailableError("the verifier's report is about other work than was submitted")
        for log in answer.logs:
            ledger.store_log(log)
        return report, conditions
