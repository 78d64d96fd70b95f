"""What a heading or lead-in says about the entries under it."""

from collections.abc import Sequence
from enum import Enum

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.layout import Block, Form
from couldfail.claims.parser.model import Action, Claim, ClaimKind
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.tokens import Token


class Topic(Enum):
    NONE = "none"
    CHANGES = "changes"
    VERIFIED = "verified"
    COMMITS = "commits"
    IMAGINED = "imagined"
    """A plan, advice, an example, a past state or someone else's words."""
    LEFT = "left"
    DESCRIBED = "described"


class Setting:
    """Where a clause stands."""

    __slots__ = ("action", "block", "lead", "recent", "topic")

    def __init__(
        self,
        block: Block,
        topic: Topic,
        lead: Clause | None,
        recent: Sequence[Token] = (),
        action: Action | None = None,
    ) -> None:
        self.block, self.topic = block, topic
        self.lead = lead
        """The last clause of what introduces the block."""
        self.recent = recent
        """The checks last named, for "it passed"."""
        self.action = action
        """What the lead says was done to the files under it."""

    def is_entry(self) -> bool:
        return self.block.form in (Form.ITEM, Form.ROW, Form.HEADING)


def claim_in(clause: Clause, kind: ClaimKind) -> Claim:
    return Claim(kind=kind, quote=clause.sentence.text, line=clause.sentence.line)


_LEFT = Phrases(
    """
    ^ not yet? done|run|implemented|verified|tested|completed|finished|checked|fixed
    ^ remaining|outstanding|unfinished|incomplete|pending work|tasks|items|steps|failures
    ^ remaining|outstanding|unfinished|blocked|todo|unverified|untested $
    ^ still to|left|remaining|failing|todo|needed|outstanding|open do? $
    ^ what is? still? left|remains|remaining $
    ^ left to do
    still to do
    ^ what is still? missing|broken|failing|unverified|outstanding $
    ^ what is not yet? done|verified|tested|working|covered $
    ^ still missing|broken $
    ^ remaining issues|problems|blockers|errors $
    ^ blockers $
    things|items|tasks|steps ~ remain|remaining|left|outstanding $
    ^ what i did|could not do|finish|verify|test|run|check
    """
)
_IMAGINED = Phrases(
    """
    ^ next|future|follow-up|suggested|recommended|proposed|possible|potential|expected|example|examples|optional
    ^ option|options|alternative|alternatives|recommendation|recommendations|suggestion|suggestions|usage|goal|goals
    ^ draft !pr|pull|mr
    ^ before $
    ^ before my|this|that|fix|change|changes|merging|you
    ^ before the fix|change|patch
    ^ plan|proposal|previously|requirements|prerequisites|objective|objectives|instructions|steps
    ^ to !<path>
    ^ pros|cons|benefits $
    benefits of
    ^ how to
    acceptance|success|exit criteria
    definition of done
    implementation|my|the|action|migration|fix|revised plan $
    files|changes|tests to|needed|required
    commit|pr message|description|body|title $
    you|user|reviewer|issue|ticket wrote|said|says|asked|reported $
    """
)
_VERIFIED = Phrases(
    """
    ^ verification|validation|verified|re-verified|reverified|validated|tested|testing|checks|tests|qa|results|result $
    ^ verification|validation|testing|checks|tests|commands run|performed|done|results|passed|status|summary|executed $
    ^ test|check|build|lint|final|local results|result|output|run|status|verification|validation|checks $
    ^ quality gates|checks $
    ^ verification|validation|checks ~ passed|green|complete
    verification|validation|checks|tests i|that? ran|run|passed|used $
    ^ what i verified|ran|tested $
    ^ tests|testing|verification|validation and verification|validation|testing|checks $
    verified|re-verified|reverified|validated|tested|checked|confirmed *4 with|using|via|by|running|locally $
    i|we ~ verified|validated|tested|ran|reran|re-ran $
    ^ ran|reran|re-ran $
    how *3 tested|verified|validated
    ^ all|checks|tests checks|tests? ~ pass|passed|passing|green $
    ^ output|outputs $
    """
)
_CHANGES = Phrases(
    """
    what i|we? ~ changed|did|done|implemented|added|built|fixed|modified|updated $
    ^ changes|edits|modifications|changelog made|applied|included|summary|implemented? $
    ^ key|main|code|core|file|other|additional|notable|specific|the changes|edits|updates made|applied? $
    summary|overview|list|rundown|recap of the|my|all? changes|edits|modifications|work|fixes
    here are the *1 changes|edits
    ^ the changes are|were|include $
    changes|edits made|applied to|in? <path>|<code>? $
    summary of everything i|we? ~ done|did|completed|changed
    ^ fixed|fixes applied|made? $
    what i|we? ~ changed|modified|updated in <path>
    changes i|we ~ made
    ^ files|file @changing|touched
    ^ new|touched|@changing files|file $
    ^ new|@changing *1 files|tests|docs|components|modules $
    ^ files|file @changing and|or @changing $
    ^ files created/modified|modified/created|added/modified|created/updated|added/changed
    ^ deliverables|artifacts|tests|docs|documentation|components created|added|written|updated|produced|delivered $
    what was|has|got been? @changing|accomplished|delivered|completed
    what i|we ~ accomplished|delivered|created|removed|wrote $
    what is new|changed|different|done $
    ^ work done|completed $
    ^ implementation|change summary $
    ^ changes ready|staged
    ^ modified|changed|updated|created|added|deleted|removed $
    ^ <n> *1 changes|edits made|applied? $
    ^ key|main|the changes|edits include|included $
    ^ changes|edits in|to <path> $
    """,
    changing=v.CHANGING,
)
_COMMITS = Phrases(
    """
    ^ new commits|commit made|created? $
    ^ commits|commit made|created? $
    ^ committed $
    <n> new|atomic|separate|logical|focused|clean|local? commits made|created|total? $
    here are the *1 commits $
    ^ commit details|summary|hash|sha $
    """
)


_REVIEW = Phrases(
    """
    ^ reviewed|reviewing|compared|comparing|analyzed|analysed|explored
    ^ looking at
    i ~ reviewed|analyzed|analysed|explored|audited|inspected
    what i found
    ^ no new|blocking|actionable? findings
    here is|are the|a|my *3 plan|analysis|synthesis|postmortem|draft|proposal|critique|assessment|post $
    review|draft the? changelog $
    review synthesis|verdict|verdicts
    ^ findings|high|medium|low|critical $
    review|analysis|exploration|assessment|audit|findings|overview summary|report|memo|results|findings? $
    analysis|exploration|assessment|audit|overview|review of
    exploration|research|comprehensive report|analysis|overview|understanding|picture
    your local|current? branch|pr|commit|diff|changes
    ^ timeline|history $
    ^ recent|earlier|previous work|changes|commits $
    has|have already been *1 delivered|implemented|fixed|done|merged|applied
    reviewers|reviewer|both *4 approved
    ^ the|that pr|diff adds|replaces|changes|introduces|removes|contains
    ^ the|this|that branch adds|replaces|changes|introduces|removes|contains
    is|are|was|were|been already applied|fixed|implemented|done|there|in|present|handled
    ^ no code? change|changes ~ needed|required|necessary $
    """
)


_REFERENCES = Phrases(
    """
    relevant|related|key|reference|source|affected|important *1 files|file|code|paths $
    existing|untracked|unrelated|dirty *1 files|file|code|paths $
    ^ references|sources|evidence|context|findings|notes $
    reviewed|read|inspected|checked|examined|untouched|unchanged|uncommitted|contains|exists|exist
    """
)


def lists_references(lead: Clause | None) -> bool:
    """Whether the files under this lead are only pointed at."""
    return lead is not None and _REFERENCES.occur(lead.words)


def announces_review(clause: Clause) -> bool:
    """Whether the report is about to describe work that is not the agent's own."""
    return clause.asserts(_REVIEW)


def names_changes(clause: Clause) -> bool:
    return clause.asserts(_CHANGES)


def names_verification(words: Sequence[str]) -> bool:
    return _VERIFIED.occur(words)


def names_imagined(words: Sequence[str]) -> bool:
    return _IMAGINED.occur(words)


def topic_under(clause: Clause, setting: Setting, *, reports_change: bool) -> Topic:
    """The topic of what follows a block whose last clause is this one."""
    block, words = setting.block, clause.words
    introduces = block.form is Form.HEADING or block.text.rstrip("* ").endswith(":") or len(words) < 4
    if block.ticked is False or block.form is Form.HEADER:
        return Topic.IMAGINED if block.ticked is False else setting.topic
    if introduces:
        if _LEFT.occur(words):
            return Topic.LEFT
        if reports_change and setting.topic is not Topic.IMAGINED:
            return Topic.CHANGES
        if _IMAGINED.occur(words):
            return Topic.IMAGINED
        if setting.topic is Topic.IMAGINED and block.form is not Form.PROSE:
            return Topic.IMAGINED
        if clause.doubted_from < len(words) and clause.word(0) != "let":
            return Topic.IMAGINED
        if clause.asserts(_VERIFIED):
            return Topic.VERIFIED
        if names_changes(clause):
            return Topic.CHANGES
        if clause.asserts(_COMMITS):
            return Topic.COMMITS
        if clause.denied_from < len(words) or (block.form is Form.PROSE and words[-1] == "that"):
            return Topic.VERIFIED if words[-2:] in (["verified", "that"], ["confirmed", "that"]) else Topic.DESCRIBED
    return setting.topic
