"""Which receipt, if any, lets an incident be dismissed or closed. Pure: what the repository says is handed in."""

import shlex
from collections.abc import Callable

from msgspec import Struct

from couldfail.core.plain_words import REASONS
from couldfail.core.verdict import Verdict
from couldfail.pipeline.incidents.events import Act, Evidence, IncidentEvent
from couldfail.pipeline.incidents.state import Incident, IncidentsState

FORMS = {Act.DISMISSED: ("no-repro",), Act.CLOSED: ("fix", "cause")}
_PROOFS = {
    Act.DISMISSED: "prove no-repro --incident {} --run CMD --reporter-env FILE",
    Act.CLOSED: "prove fix --incident {} --run CMD --broken REF",
}
_NEEDS = {Act.DISMISSED: "dismissing takes a supported no-repro", Act.CLOSED: "closing takes a supported fix or cause"}


class ReceiptRefusal(Struct, frozen=True):
    verdict: Verdict
    """Never `supported`."""
    summary: str
    next: str


class Decision:
    def __init__(self, act: Act, incident: Incident, state: IncidentsState) -> None:
        self._act, self._incident, self._state = act, incident, state
        self._counting = [each for each in incident.receipts if not state.standing(each).retracted]

    def grounds(self, named: Evidence | None, flaw: Callable[[Evidence], str | None]) -> Evidence | ReceiptRefusal:
        """`flaw` says why a receipt that is fit on the record will not do here and now."""
        relevant = [named] if named else [each for each in self._incident.receipts if each.form in FORMS[self._act]]
        refusals = []
        for receipt in reversed(relevant):
            refusal = self._unfit(receipt) or self._outweighed(receipt)
            if refusal is None and (why := flaw(receipt)):
                refusal = self.lacking(why)
            if refusal is None:
                return receipt
            refusals.append(refusal)
        if refusals:
            return refusals[0]
        if self._incident.receipts:
            return self._wrong_form(self._incident.receipts[-1])
        return self.lacking("no receipt is attached")

    def lacking(self, why: str, verdict: Verdict = Verdict.UNVERIFIED) -> ReceiptRefusal:
        if self._act is Act.DISMISSED and any(each.reproduced for each in self._counting):
            return ReceiptRefusal(verdict, f"{_NEEDS[self._act]}, and {why}", f"Fix it, and {self._proof(Act.CLOSED)}.")
        return ReceiptRefusal(verdict, f"{_NEEDS[self._act]}, and {why}", f"R{self._proof(self._act)[1:]}.")

    def _proof(self, act: Act) -> str:
        return f"run `couldfail {_PROOFS[act].format(self._incident.id)}`"

    def _wrong_form(self, receipt: Evidence) -> ReceiptRefusal:
        if receipt.form == "counts":
            return self.lacking(f"the counts in {receipt.path} were reported, not observed")
        return self.lacking(f"the {receipt.name} is of another kind")

    def _unfit(self, receipt: Evidence) -> ReceiptRefusal | None:
        standing = self._state.standing(receipt)
        if receipt.form not in FORMS[self._act]:
            return self._wrong_form(receipt)
        if standing.retracted:
            return self.lacking(f"the {receipt.name} was retracted: {standing.retracted.text}")
        if receipt.verdict is not Verdict.SUPPORTED:
            reason = f" ({REASONS[receipt.reason]})" if receipt.reason else ""
            return self.lacking(f"the {receipt.name} is {receipt.verdict}{reason}: {receipt.summary}", receipt.verdict)
        if standing.overturned:
            return self.lacking(f"a rerun contradicted the {receipt.name}", Verdict.CONTRADICTED)
        if standing.disputes:
            dispute = standing.disputes[-1]
            why = f"{_NEEDS[self._act]}, and {dispute.actor} disputes the {receipt.name}: {dispute.text}"
            rerun = f"Run `couldfail receipt rerun {shlex.quote(receipt.path)}`"
            return ReceiptRefusal(Verdict.UNVERIFIED, why, f"{rerun}, or for new evidence {self._proof(self._act)}.")
        return None

    def _outweighed(self, receipt: Evidence) -> ReceiptRefusal | None:
        for other in reversed(self._incident.receipts):
            contradicted, counts = other.verdict is Verdict.CONTRADICTED, other in self._counting
            if contradicted and other.made > receipt.made:
                why = f"the later {other.name} is contradicted: {other.summary}"
                return self.lacking(why, Verdict.CONTRADICTED if counts else Verdict.UNVERIFIED)
            if other.reproduced and self._act is Act.DISMISSED and (counts or other.made > receipt.made):
                return self.lacking(f"a clean run cannot undo that the {other.name} reproduced it: {other.summary}")
            if contradicted and counts and (other.tree, other.question) == (receipt.tree, receipt.question):
                return self.lacking(f"the same check has failed on this very build, in the {other.name}")
        if objection := self._objection_since(receipt):
            return self.lacking(f"the {receipt.name} is older than the doubt raised in entry {objection.entry}")
        return None

    def _objection_since(self, receipt: Evidence) -> IncidentEvent | None:
        """A doubt is answered by new evidence, not by falling back on older."""
        supported = (each for each in self._incident.receipts if each.verdict is Verdict.SUPPORTED)
        objections = (self._state.standing(each).objection for each in supported if each.form in FORMS[self._act])
        return next((each for each in objections if each and each.entry > receipt.made), None)
