"""Keeps one comment on a pull request."""

from collections.abc import Iterable

from couldfail.forges.api import ForgeError
from couldfail.forges.conversation import Comment, Conversation
from couldfail.workspace.state import digest


def marker_for(name: str) -> str:
    """It ends the comment's first line. A digest, since a name could end an HTML comment."""
    return f"<!-- couldfail {digest(name)[:12]} -->"


def ours_among(comments: Iterable[Comment], author: str, marker: str) -> list[Comment]:
    """Oldest first. Other jobs share the author, and one of them may quote us, so the place of the marker counts."""
    ours = (
        comment
        for comment in comments
        if comment.author == author
        and comment.text.startswith("**couldfail")
        and comment.text.partition("\n")[0].rstrip().endswith(marker)
    )
    return sorted(ours, key=lambda comment: comment.id)


def keep_comment(conversation: Conversation, number: int, head: str, text: str, name: str) -> str:
    """Says what it did. `text` is about the commit `head`."""
    author, marker = conversation.own_name(), marker_for(name)
    ours = ours_among(conversation.comments(number), author, marker)
    # Last before the write, so that a slow run does not replace what a newer commit's has said.
    proposal = conversation.proposal(number)
    if proposal.head != head:
        return f"no comment, as {proposal.label} is at {proposal.head[:12]} and this job judged {head[:12]}"
    if not proposal.is_open:
        # A late review starts a run too, and by then the target has the change.
        return f"no comment, as {proposal.label} is no longer open"
    done = "is up to date"
    if not ours:
        conversation.add_comment(number, text)
        # Another run may have added one just now. Both then keep the older.
        ours, done = ours_among(conversation.comments(number), author, marker), "was added"
    if ours and ours[0].text.replace("\r\n", "\n").strip() != text:
        conversation.edit_comment(number, ours[0].id, text)
        done = "was updated"
    for extra in ours[1:]:
        try:
            conversation.delete_comment(number, extra.id)
        except ForgeError as error:
            if error.status != 404:  # The other run was quicker.
                raise
    return f"the comment on {proposal.label} {done}"
