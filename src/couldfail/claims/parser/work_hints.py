"""Wordings that describe a fix or a change, and leave open whether it was made or is only proposed."""

from collections.abc import Iterator

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.layout import Form
from couldfail.claims.parser.model import Action, Claim, ClaimKind
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.topics import Setting, claim_in
from couldfail.claims.parser.vocabulary import word_set

_FIX_DESCRIBED = Phrases(
    """
    the|my|this fix was|involved|involves|consists !not|needed|required
    the|my|this fix is ~ a|an|in|minimal|small|simple|scoped|limited
    the|my|this fix ~ changes|adds|replaces|makes|removes|moves|uses|ensures|prevents|updates|keeps|handles|wraps
    ^ the|my fix $
    ^ fix|fixes $
    ,|thereby fixing|resolving
    ^ fixing|resolving the|a|both
    ^ fixes <n>|flaky
    this|the fix does|works $
    ^ bug|one-line|one-liner|quick|small|simple|minimal fix|fixes $
    """
)
_CHANGE_DESCRIBED = Phrases(
    """
    the|my change|changes ~ minimal|small|scoped|limited|confined|isolated|additive
    the|my fix is|was a|an *2 change|edit|removal|addition|guard
    the|my change|changes adds|add|replaces|makes|removes|moves
    ^ the change|changes $
    """
)
_NOT_CHANGED_NOW = (
    (v.AUXILIARIES - {"has"})
    | v.PASSING
    | v.PREPOSITIONS
    | v.DETERMINERS
    | v.SPEAKERS
    | word_set(
        "work works fail fails let it you and or matches runs looks look seems shows show includes contains prints"
    )
)
_GOES_ON = word_set("which but although though however")
_NOT_THINGS = v.SPEAKERS | word_set("you right for by until just pr branch upstream")


def hinted_work(clause: Clause, setting: Setting) -> Iterator[Claim]:
    """Words that report work only if the report shows elsewhere that there was some. Otherwise they propose it."""
    is_assured = clause.words[:3] == ["the", "fix", "ensures"] and clause.holds(2)
    if setting.block.form is Form.HEADER or (clause.doubted_from < len(clause.words) and not is_assured):
        return
    is_doing = clause.words[:2] in (["the", "fix"], ["this", "fix"], ["my", "fix"]) and _is_present(clause.word(2))
    if is_assured or is_doing or clause.asserts(_FIX_DESCRIBED):
        yield claim_in(clause, ClaimKind.FIXED)
    if clause.asserts(_CHANGE_DESCRIBED) or tells_new_behaviour(clause):
        yield claim_in(clause, ClaimKind.DONE)._replace(action=Action.CHANGED)


def _is_present(word: str) -> bool:
    return word.endswith("s") and word not in v.AUXILIARIES and word not in v.DOUBTS and word != "belongs"


def is_news(clause: Clause) -> bool:
    """A whole sentence on new behaviour. One that goes on ("..., which breaks callers") may be a review's."""
    is_whole = not _GOES_ON.intersection(token.word for token in clause.sentence.tokens[:80])
    return is_whole and tells_new_behaviour(clause) and v.AUXILIARIES.isdisjoint(clause.words[:6])


def tells_new_behaviour(clause: Clause) -> bool:
    """ "The parser now skips blank lines"."""
    at = clause.words.index("now") if "now" in clause.words else 0
    if not at or not clause.holds(at + 1) or not _NOT_THINGS.isdisjoint(clause.words[:at][-3:]):
        return False
    verb = clause.word(at + 1 + (clause.word(at + 1) in v.ADVERBS))
    if clause.words[at - 1] in ("is", "are"):
        return verb.endswith("ed") and verb not in v.REPORTING and verb not in v.FIXING and verb not in v.TROUBLE
    return verb.isalpha() and verb not in _NOT_CHANGED_NOW and clause.tokens[at].text != "NOW"
