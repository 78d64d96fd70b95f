"""Claims that work was committed, pushed or deployed."""

from collections.abc import Iterator

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.layout import Form
from couldfail.claims.parser.model import Claim, ClaimKind
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.pulls import hinted_pull, read_pull
from couldfail.claims.parser.services import services_in
from couldfail.claims.parser.shipping import WORK, first_of, says
from couldfail.claims.parser.tokens import code_token
from couldfail.claims.parser.topics import Setting, Topic, claim_in
from couldfail.claims.parser.vocabulary import word_set

_COMMITTED = Phrases(
    """
    ^ committed|recommitted !by|files|code|state|checkpoints|data|metadata|changes|when|checkpoint
    ^ committed changes|files to|as|in|on|with
    ^ committed changes|files $
    is|are now|all|already|both committed !by|when|to
    is|are now|all committed to
    committed locally|successfully|separately|cleanly
    tests|files|docs|doc|documentation|code|progress|plan|todo|merge ~ committed $
    ^ the new commit is on
    ^ commit <sha> ~ created|pushed|ready|in|on
    ^ commit|commits *1 ~ amended|squashed|pushed
    split|squashed|grouped|organized *4 into <n>|a|separate *1 commit|commits
    recorded|saved|captured *3 as|in commit? <sha>
    created|made|pushed a|the|<n>? *2 commit|commits <sha>
    created|made a|an|the|<n> *2 commit|commits !message|messages|hook|hooks|helper|trailer
    i|we ~ committed|recommitted
    @work ~ committed !by|when|checkpoints|checkpoint|files|data|metadata
    been ~ committed
    staged|fixed|done|implemented and committed
    ^ amended|squashed|cherry-picked
    i|we ~ amended|squashed|cherry-picked
    created|made|added|landed a|an|the|<n>? new|separate|single|follow-up|focused|local|logical|atomic? commit|commits
    commit|commits <sha>? ~ created|made|landed|succeeded|successful|done|complete !by|when|before|after|during|with|on
    ^ commit created|made on|with
    what was|is|got committed $
    ^ the commit is in $
    checked in as <sha>
    ^ committed *4 as|in <sha>
    ^ new commit|commits $
    landed|committed as|in <sha>
    all|both|<n> files ~ committed
    done|fixed|implemented in commit? <sha>
    ^ the new? commit is <sha>
    commit went through
    made|created a|<n> git? commit|commits
    """,
    work=WORK,
)
_COMMIT_NAMED = Phrases(
    """
    ^ commit|commits <sha> !is|introduced|broke|changed|migrated|moved|switched|was|caused|from|by
    ^ the|new commit <sha> $
    the new|amended|squashed commit <sha>
    ^ in a|<n>|separate *1 commit|commits $
    """
)
_COMMIT_LABEL = Phrases(
    """
    commit|commits hash|sha|id|<n>? $
    ^ done|sha|fixed $
    """
)
_OWN_COMMIT = (["commit"], ["commit", "hash"], ["commit", "sha"], ["commit", "id"], ["empty", "commit"])
_EARLIER = word_set(
    "latest last recent upstream incoming unmerged merge head base previous earlier parent original offending bad first"
)
_PUSHED = Phrases(
    """
    ^ pushed|force-pushed|repushed !by|when|back|down|into|onto|refs|objects|through|out
    i|we ~ pushed|force-pushed !back|down|into|through
    @work|<ref> ~ pushed|force-pushed !by|when|back|down|into|onto|through|refs|objects
    been ~ pushed !by|back|down|into|onto
    committed|rebased|merged|amended|tagged|created and pushed|force-pushed
    push|force-push ~ succeeded|successful|complete|completed|done
    push went through
    is|are now|all|both pushed !by|when|back|down|into|onto|through
    ^ both|all *3 pushed $
    ^ <n> commits|commit pushed
    <sha>|commit|commits ~ on the? remote|origin $
    """,
    work=WORK,
)
_SHIPPED = word_set("deployed redeployed published released")
_PRODUCT = word_set(
    """it this everything change changes fix site app application service services server api version release package
    build image update feature worker function docs page website frontend backend dashboard crate <code> <url>"""
)
_DEPLOYED = Phrases(
    """
    ^ deployed|redeployed $
    ^ deployed|redeployed|published|released to|the|it|version|successfully|<code>|<version>|<url>|and|a
    i|we ~ @shipped !the|a
    i|we ~ @shipped the|a !lock|mutex|memory|connection|handle|resources|port
    @product|<version> ~ deployed|redeployed !by|via|using|when|as|with|through|from|separately
    @product|<version> ~ published|released to|on|successfully
    @product|<version> ~ published|released $
    been ~ deployed|redeployed|published !by
    @product|<version>|changes|they *3 is|are|went now|already? live $
    @product|<version>|changes|they *3 is|are|went now|already? live at|on|in|now|and|with
    ^ live at|on
    release <version> ~ complete|published|done|out
    <version> is out|live|published|released
    deploy|deployment|rollout|release|publish|redeploy ~ succeeded|successful|complete|completed|done|finished|live
    deploy|deployment|rollout|release to *2 ~ succeeded|successful|complete|completed|finished
    rolled|shipped out? to production|prod|staging|all
    now running|available in|on production|prod|staging|npm|pypi
    """,
    shipped=_SHIPPED,
    product=_PRODUCT,
)
_NOT_SHIPPED = word_set("pr team local localhost")
_NOT_BRANCHES = word_set("remote github gitlab origin upstream branch pr your it existing same new feature current")


def read_delivery(clause: Clause, setting: Setting) -> Iterator[Claim]:
    if setting.block.form is Form.HEADER or (setting.topic is Topic.DESCRIBED and clause.word(0) not in v.SPEAKERS):
        return
    label = [token.word for token in clause.label]
    is_entry = clause.word(0) == "<sha>" and clause.holds(0) and not clause.before
    if (
        says(clause, _COMMITTED)
        or (is_entry and setting.topic in (Topic.CHANGES, Topic.COMMITS))
        or (label in _OWN_COMMIT and clause.word(0) == "<sha>")
    ):
        yield claim_in(clause, ClaimKind.COMMITTED)._replace(sha=first_of(clause, "<sha>"))
    if says(clause, _PUSHED):
        yield claim_in(clause, ClaimKind.PUSHED)._replace(sha=first_of(clause, "<sha>"), names=_branch(clause))
    yield from read_pull(clause)
    if says(clause, _DEPLOYED) and _NOT_SHIPPED.isdisjoint(clause.words):
        url = first_of(clause, "<url>")
        names = dict.fromkeys((*filter(None, [url]), *services_in(clause)))
        yield claim_in(clause, ClaimKind.DEPLOYED)._replace(names=tuple(names))


def hinted_delivery(clause: Clause, setting: Setting) -> Iterator[Claim]:
    """ "Commit `9ab12cd`" is the agent's own only in a report that shows elsewhere that there was work."""
    if setting.topic is Topic.DESCRIBED or not clause.holds(0):
        return
    yield from hinted_pull(clause, setting)
    title = clause.before or setting.lead
    is_titled = clause.word(0) == "<sha>" and title is not None and _COMMIT_LABEL.occur(title.words)
    is_titled = is_titled and title is not None and _EARLIER.isdisjoint(title.words)
    if is_titled or _opens_with_sha(clause, setting) or _signs_off(clause) or clause.asserts(_COMMIT_NAMED):
        yield claim_in(clause, ClaimKind.COMMITTED)._replace(sha=first_of(clause, "<sha>"))


def _opens_with_sha(clause: Clause, setting: Setting) -> bool:
    """ "`9ab12cd` on `main`"."""
    is_placed = clause.word(1) in ("", "on") or clause.words[1:3] == ["is", "on"]
    return clause.word(0) == "<sha>" and is_placed and not clause.before and setting.block.form is Form.PROSE


def _signs_off(clause: Clause) -> bool:
    """ "Added the flag in `9ab12cd`"."""
    opening = next((word for word in clause.words if word not in v.SPEAKERS and word not in v.LINKS), "")
    aside = [token.word for token in clause.tokens[-1].aside]
    is_signed = aside in (["<sha>"], ["commit", "<sha>"]) or clause.words[-3:] == ["in", "commit", "<sha>"]
    return is_signed and opening in v.ACTING and opening != "reverted" and "that" not in clause.words


def logged_commits(setting: Setting) -> Iterator[Claim]:
    """The lines of a pasted `git log --oneline` that follows "Done:" or "Two commits:"."""
    if setting.lead is None or not setting.lead.holds(1) or not _COMMIT_LABEL.occur(setting.lead.words):
        return
    if _EARLIER.isdisjoint(setting.lead.words):
        for offset, line in enumerate(setting.block.text.split("\n")[:50]):
            first = code_token(line.partition(" ")[0])
            if first.word == "<sha>":
                yield Claim(kind=ClaimKind.COMMITTED, quote=line, line=setting.block.line + offset, sha=first.text)


def _branch(clause: Clause) -> tuple[str, ...]:
    words = clause.words
    for at, token in enumerate(clause.tokens):
        before = [word for word in words[max(0, at - 2) : at] if word != "the"][-1:]
        is_name = token.word == "<code>" or "/" in token.word or token.word in ("main", "master", "develop")
        is_placed = before in (["to"], ["branch"], ["pushed"], ["force-pushed"]) or not at
        if is_name and is_placed and token.text not in _NOT_BRANCHES and " " not in token.text:
            return (token.text.removeprefix("origin/"),)
    return ()
