"""Which approval, if any, accepts what is unverified."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from couldfail.forges.api import ForgeError
from couldfail.forges.conversation import Access, Conversation, Proposal, Review, ReviewState
from couldfail.pull_requests.connection import explained

MAX_APPROVERS = 20
"""Anyone may approve in a public repository, and each look-up of access is a request."""

_LACKS = {Access.LESS: "has no write access", Access.BOT: "is a bot"}


class Approvals(Struct, frozen=True):
    counts: Review | None = None
    set_aside: tuple[tuple[str, str], ...] = ()
    """Who else approved, and why that does not count."""
    unread: str = ""
    """Why there may be one that counts after all."""


def standing_approvals(reviews: Iterable[Review]) -> list[Review]:
    """Each reviewer's last word, where it is an approval. `reviews` has the oldest first."""
    latest = {review.by.id: review for review in reviews}
    return [review for review in latest.values() if review.state is ReviewState.APPROVED]


def objection_to(review: Review, proposal: Proposal, rewritten: datetime | None, own: int | None) -> str | None:
    """All but access, which takes a request of its own. `own` is the account of the job's token."""
    if review.by.id == proposal.author:
        return "is the author"
    if review.by.id == own:
        return "owns the token that this job uses"
    if review.time is None:
        return "approved at a time that the forge does not tell"
    if review.commit != proposal.head:
        return "approved an earlier commit"
    if rewritten and review.time <= rewritten:
        return "approved before the branch was rewritten or its target was changed"
    return None


def read_approvals(conversation: Conversation, proposal: Proposal) -> Approvals:
    try:
        approvals = standing_approvals(conversation.reviews(proposal.number))
        if not approvals:
            return Approvals()
        rewritten, own = conversation.rewritten_at(proposal.number), conversation.own_account()
    except ForgeError as error:
        return Approvals(unread=explained(error))
    objections = {review: objection_to(review, proposal, rewritten, own) for review in approvals}
    set_aside = [(review.by.name, why) for review, why in objections.items() if why]
    candidates = [review for review, why in objections.items() if not why]
    unread = f"only the first {MAX_APPROVERS} approvers were looked up." if candidates[MAX_APPROVERS:] else ""
    for review in candidates[:MAX_APPROVERS]:
        try:
            access = conversation.access_of(review.by)
        except ForgeError as error:
            unread = f"the access of `{review.by.name}` is unknown: {explained(error)}"
            continue
        if access is Access.WRITE:
            return Approvals(review)
        set_aside.append((review.by.name, _LACKS[access]))
    return Approvals(None, tuple(set_aside), unread)
