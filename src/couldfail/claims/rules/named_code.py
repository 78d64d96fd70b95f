"""Claims that several functions or the like were added, as far as a transcript can tell."""

from collections.abc import Sequence

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.ruling import Ruling, unshown
from couldfail.claims.parser.model import Claim
from couldfail.transcripts.events import Command, Edit, Event


def unwritten(claims: Sequence[Claim], events: Sequence[Event]) -> list[Claim]:
    """Those whose name is in nothing that the agent wrote or ran."""
    if not claims:
        return []
    texts = [f"{event.path} {event.new}" for event in events if type(event) is Edit]
    texts += (f"{event.script} {event.output}" for event in events if type(event) is Command)
    return [claim for claim in claims if not any(claim.names[0] in text for text in reversed(texts))]


def not_written(claim: Claim) -> Ruling:
    return unshown(ruling.UNCONFIRMED, f"no edit in the transcript holds `{claim.names[0]}`")
