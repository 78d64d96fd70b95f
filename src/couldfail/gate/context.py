"""What every part of the gate works with: the repository, its ledger, and the contract that holds."""

import os
import shutil
import tempfile
import time
from functools import cached_property
from pathlib import Path

import msgspec

from couldfail.core.contract import FILE_NAME, Contract
from couldfail.core.errors import UnavailableError
from couldfail.core.places import Place
from couldfail.core.report import Report
from couldfail.core.secrets import mask
from couldfail.core.text import decode, one_line
from couldfail.event_log import write_note
from couldfail.gate.messages import Summary
from couldfail.ledger.store import Ledger
from couldfail.verification.overrides import Overrides, read_overrides
from couldfail.verification.request import choose_contract
from couldfail.verification.stored_tasks import Task, task_for_branch, task_named
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.process import detach
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.variables import inherited

NOTIFY_SECONDS = 20
_NOTIFYING = '/bin/sh -c "$1" <"$2/summary"; echo $? >"$2/ending" && mv "$2/ending" "$2/ended"'


def current_task() -> str | None:
    return os.environ.get("COULDFAIL_TASK") or None


def task_of_branch(repository: Repository) -> str | None:
    with Ledger(repository.state, repository.project) as ledger:
        task = task_for_branch(ledger, lambda: repository.branch)
    return task.id if task else None


class GateContext:
    def __init__(self, repository: Repository, task: str | None, place: Place | None = None) -> None:
        self.repository, self.task, self.place = repository, task, place or repository.place()

    @cached_property
    def owner(self) -> Overrides:
        with self._ledger() as ledger:
            return read_overrides(ledger)

    @cached_property
    def pinned(self) -> Task | None:
        with self._ledger() as ledger:
            return task_named(ledger, self.task)

    def settings(self, base: str, work: str) -> Contract:
        """A contract that only the work has cannot soften the gate, nor name commands for it to run."""
        chosen = choose_contract(self.repository, base, work, None, self.owner.accepted, self.pinned)
        return chosen.contract if chosen.trusted else Contract()

    def record(self, kind: str, headline: str, tree: str | None, **data: str) -> None:
        with self._ledger() as ledger:
            line = self._masked_line(headline, 500)
            write_note(
                ledger,
                kind,
                line,
                data,
                task=self.task,
                tree=tree,
                commit=self.repository.head,
                place=self.place,
            )

    def contract_notice(self, base: str, work: str, *, edited: bool) -> str:
        accepted = self.owner.accepted
        if accepted and accepted.applies_to(self.repository, base, work):
            return f"under the contract that was accepted at {accepted.time}"
        return f"the edit of {FILE_NAME} has no effect until a person runs `couldfail contract accept`" * edited

    def is_committed(self, report: Report) -> bool:
        return bool(report.commit) and self.repository.resolve(f"{report.commit}^{{tree}}") == report.tree

    def notify(self, name: str, command: str | None, told: Summary, seconds: float = NOTIFY_SECONDS) -> list[str]:
        """Gives what the person should be told if the command fails. One that takes longer is left to run."""
        if command is None:
            return []
        folder = Path(tempfile.mkdtemp(prefix=temporary_prefix("notify")))
        (folder / "summary").write_bytes(msgspec.json.encode(told) + b"\n")
        argv = ["/bin/sh", "-c", _NOTIFYING, name, command, str(folder)]
        try:
            detach(argv, cwd=self.repository.root, env=inherited(), log=folder / "log")
        except UnavailableError as error:
            return [f"{name} failed: {error}"]
        end = time.monotonic() + min(seconds, NOTIFY_SECONDS)
        while not (folder / "ended").exists():
            if time.monotonic() > end:
                return [f"{name} is still running; its output goes to {folder / 'log'}"]
            time.sleep(0.01)
        code, output = int((folder / "ended").read_text()), decode((folder / "log").read_bytes()[-300:])
        shutil.rmtree(folder)
        return [f"{name} exited {code}: {self._masked_line(output, 300)}"] if code else []

    def _masked_line(self, text: str, limit: int) -> str:
        return one_line(mask(text, known_secrets(self.repository.root)), limit)

    def _ledger(self) -> Ledger:
        return Ledger(self.repository.state, self.repository.project)
