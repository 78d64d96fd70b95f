"""Claims that a pull request was opened."""

from collections.abc import Iterator
from itertools import pairwise

from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.model import Claim, ClaimKind
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.shipping import first_of, nearby, says
from couldfail.claims.parser.tokens import Sentence
from couldfail.claims.parser.topics import Setting, claim_in
from couldfail.claims.parser.vocabulary import word_set

_PR = Phrases(
    """
    ^ opened|created|raised|submitted|filed *3 pr|prs|mr !description|body|template|comment|summary|review|title
    i|we ~ opened|created|raised|submitted|filed *3 pr|prs|mr !description|body|template|comment|summary|review|title
    ^ opened|created|raised|submitted|filed *2 pull|merge request|requests !template|description
    i|we ~ opened|created|raised|submitted|filed *2 pull|merge request|requests !template|description
    pr|prs|mr <ref>|<url>? ~ opened|created|raised|submitted|up !by|when|to|before|after
    pr|prs|mr <ref>|<url>? is|are now? open|live !to
    pr|prs|mr|request <ref>|<url>? ~ ready for review
    pr|prs|mr|request <ref>|<url>? is|are now? ready $
    pull|merge request <ref>? ~ opened|created|raised|submitted|up|open !by|when|to
    pr|mr is here $
    here is the|your new|draft? pr|mr|pull request? $
    pr|mr|request <ref>|<url>? ~ available|ready at|here
    ^ your pr|mr is at <url>
    ^ new|draft pr|mr|pull request? <ref>|<url>? $
    put up a|the *1 pr|mr
    opened|submitted *2 as *2 pr|mr|draft
    """
)
_OPENED = Phrases(
    """
    ^ opened|created|submitted *3 <url>
    ^ opened|created|submitted it? $
    i|we ~ opened|created|submitted *3 <url>
    """
)
_FOLLOWED_UP = Phrases(
    """
    merged|updated|reviewed|existing the? pr|<ref>|<url>
    pr <ref>|<url>? ~ squash? merged|updated|squash-merged|mergeable
    mergeable
    updated *4 and pr
    pushed *4 to the? pr
    """
)
_PR_LABEL = word_set("pr mr pull merge request draft new the url link <ref> done here it is you go")


def read_pull(clause: Clause) -> Iterator[Claim]:
    url = _pull_url(clause)
    if says(clause, _PR) or (url and clause.asserts(_OPENED)):
        yield _pull_request(clause, url)


def hinted_pull(clause: Clause, setting: Setting) -> Iterator[Claim]:
    """ "PR: <link>" also heads a status report on one that others opened."""
    if _is_labelled_link(clause, setting) and (url := _pull_url(clause)):
        yield _pull_request(clause, url)


def follows_up_pull(clause: Clause) -> bool:
    """A pull request that is merged or updated was there before, so its link announces nothing."""
    return _FOLLOWED_UP.occur(clause.words)


def is_status(sentence: Sentence) -> bool:
    """ "PR #7 is ready to merge" opens a report on a pull request's state, and not on new work."""
    words = [token.word for token in sentence.tokens[:16]]
    return words[:2] == ["pr", "<ref>"] and not {"merge", "mergeable"}.isdisjoint(words) and "opened" not in words


def is_only_reference(sentence: Sentence) -> bool:
    """The whole of a reply such as "PR: <link>" or "Commit `9ab12cd`"."""
    words = [token.word for token in sentence.tokens[:20]]
    return (_PR_LABEL | {":", "<url>"}).issuperset(words) or words[:2] in (["commit", "<sha>"], ["<sha>", "—"])


def _pull_url(clause: Clause) -> str:
    url = first_of(clause, "<url>") if "://" in clause.sentence.text[:2000] else ""
    return url if url and _pull_number(url) is not None else ""


def _is_labelled_link(clause: Clause, setting: Setting) -> bool:
    title = clause.before or setting.lead
    return clause.word(0) == "<url>" and (_PR_LABEL.issuperset(title.words) if title else len(clause.words) == 1)


def _pull_number(url: str) -> int | None:
    for marker in ("/pull/", "/merge_requests/", "/pull-requests/", "/pulls/"):
        digits = url.partition(marker)[2].partition("/")[0].partition("#")[0]
        if digits.isdecimal() and len(digits) < 10:
            return int(digits)
    return None


def _pull_request(clause: Clause, url: str) -> Claim:
    number = _pull_number(url)
    names = (url,) if number is not None else ()
    tokens = nearby(clause)
    for before, token in pairwise(tokens):
        if (
            number is None
            and token.word == "<ref>"
            and before.word in ("pr", "mr", "request", "opened", "as", "created")
        ):
            number = int(token.text[1:])
    return claim_in(clause, ClaimKind.PR)._replace(number=number, names=names)
