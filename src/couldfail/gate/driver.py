"""Does what the gate decides, and hands it what comes of that. It decides nothing itself."""

from abc import ABC, abstractmethod
from typing import assert_never

from msgspec.structs import replace

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.report import Report
from couldfail.gate import actions, facts
from couldfail.gate.attribution import accept_work
from couldfail.gate.conflicts import conflicts_left
from couldfail.gate.context import NOTIFY_SECONDS, GateContext
from couldfail.gate.decisions import decide
from couldfail.gate.events import Answer
from couldfail.gate.facts import GateEvent, Rules, Stop
from couldfail.gate.session import PendingChecks, Session
from couldfail.workspace.known_secrets import masked_here


class Driver(ABC):
    """Each caller of the gate says how its checks are run."""

    def __init__(self, context: GateContext, session: Session) -> None:
        self.context, self.session = context, session
        self.replies: list[actions.Reply] = []
        self.stop: Stop | None = None
        """With all that has been read about it so far."""
        self._incident: dict[str, str] = {}

    def send(self, event: GateEvent) -> None:
        self.stop = event if isinstance(event, Stop) else self.stop
        self.session, wanted = decide(self.session, event)
        for action in wanted:
            if (result := self.perform(action)) is not None:
                self.send(result)

    @property
    def answer(self) -> Answer:
        answers = (reply.answer for reply in self.replies)
        return Answer(*("\n".join(filter(None, texts)) for texts in zip(*answers, strict=True)))

    def perform(self, action: actions.Action) -> GateEvent | None:
        repository = self.context.repository
        match action:
            case actions.ReadRules(stop):
                return replace(stop, rules=self._rules(stop))
            case actions.ReadConflicts(stop):
                return facts.ConflictsRead(stop, conflicts_left(repository, stop.operation, stop.activity, stop.said))
            case actions.RunChecks(stop, job):
                self.stop = stop
                return self.run_checks(stop, job)
            case actions.StartBackground(job):
                self.start_background(job)
            case actions.AcceptWork(job):
                anchor = accept_work(repository, self.session.anchor, job.base, job.tree)
                self.session = replace(self.session, anchor=anchor)
            case actions.CaptureIncident(stop, report):
                from couldfail.gate.incident_capture import IncidentCapture

                self._incident = {
                    "incident": IncidentCapture(self.context, stop, report, bool(self.session.agent)).incident()
                }
            case actions.Record(kind, headline, tree, data):
                self.context.record(kind, headline, tree, **data, **self._incident)
            case actions.Notify():
                failures = self.notify(action)
                return facts.NotifyFailed(action.stop, tuple(failures)) if failures else None
            case actions.Reply():
                self.replies.append(action)
            case _:
                assert_never(action)
        return None

    @abstractmethod
    def run_checks(self, stop: Stop, job: PendingChecks) -> GateEvent: ...

    def start_background(self, job: PendingChecks) -> None:
        raise NotImplementedError("only a hook's checks have a budget to outlast")

    def notify(self, action: actions.Notify, seconds: float = NOTIFY_SECONDS) -> list[str]:
        return self.context.notify(action.name, action.command, action.summary, seconds)

    def checked(self, stop: Stop, job: PendingChecks, report: Report, paths: tuple[str, ...] = ()) -> facts.Checked:
        return facts.Checked(stop, job, report, paths, self.context.is_committed(report))

    def _rules(self, stop: Stop) -> Rules:
        context, base = self.context, self.session.anchor.base
        notice = context.contract_notice(base, stop.work, edited=stop.edits_contract)
        rules = Rules(pause=context.owner.pause, notice=notice)
        try:
            rules = replace(rules, pinned=context.pinned is not None)
            return replace(rules, contract=context.settings(base, stop.work))
        except (UsageError, UnavailableError) as error:
            return replace(rules, broken=masked_here(str(error)))
