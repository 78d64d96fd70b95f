"""Claims that rest on having looked: no reproduction, a root cause, nothing else affected, all healthy."""

from collections.abc import Iterator

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.layout import Form
from couldfail.claims.parser.model import Claim, ClaimKind
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.services import services_in
from couldfail.claims.parser.topics import Setting, claim_in
from couldfail.claims.parser.vocabulary import word_set

_NO_REPRO = Phrases(
    """
    could|can|did|does|do|would not *2 reproduce|repro|replicate
    could|can not be|get it|this? to? reproduced|replicated
    could|can not trigger|recreate *3 @faults|it
    unable|failed to *1 reproduce|repro|replicate
    not ~ able|managed to *1 reproduce|repro|replicate
    not ~ reproducible|reproducing
    never reproduced
    no longer ~ able? to? reproduce|repro|reproducible
    no repro $
    no luck reproducing
    """,
    faults=v.FAULTS,
)
_ROOT_CAUSE = Phrases(
    """
    root|underlying|actual|real cause|causes|problem|issue|bug is|was|were|are|turned !@unstated
    root cause|causes of|for *8 is|was !@unstated
    root cause ~ found|identified|confirmed
    found|identified|confirmed|isolated|pinpointed|located|diagnosed the|a|its? *1 cause|culprit
    found the actual|real? bug|problem|issue
    the cause|culprit is|was !@unstated
    @faults|<code>|this is|was|were|are ~ caused by
    @faults is|was|were ~ due to
    @faults ~ stems|stemmed|came|comes|arose|originated from
    @faults ~ happened|happens|occurred|occurs|arose|happening|occurring $
    the|this *1 bug|issue|problem was !not|fixed|resolved|reported|already|closed|filed|opened|introduced|reproduced
    the bug|issue|problem is that|in
    traced|tracked|narrowed it|this|the *3 down to
    traced it|this|the *3 to
    ^ found it $
    ^ root-caused
    i ~ root-caused
    this|that|here|it is|was the *1 cause|culprit|bug|problem|issue $
    i ~ see|understand|identified|spotted|located the *1 cause|bug|problem|issue !description|statement|report|is|was
    ^ identified|spotted|located|diagnosed the *1 bug|problem|issue
    the *1 bug|problem|issue|failure|error ~ lies|lay|occurs|occurred|arises|happens|happened in|at $
    ^ the bug|issue|problem|culprit is the|a|an|<code>|your|our|how|with|due|specifically|actually|simply
    the *2 @faults is|was|were a|an *3 mismatch|race|typo|bug
    the *2 failure|failures|crash|error was|were in|from|that
    the reason *8 is|was that
    is|was the root|real|actual|underlying cause
    is|was the culprit
    @faults *6 is|was|were|are ~ caused by
    was|were causing the|a|an|this *4 @faults
    ^ the bug|issue|problem|failure is|was $
    ^ that|this explains it|the|why
    ^ the *1 @faults turned out to
    ^ the *1 bug|issue|problem arises|arose|exists|existed $
    ^ the *1 bug|regression was introduced by|in|when
    ^ it|they was|were ~ caused by
    was|were the cause of
    same root cause $
    ^ the bug|issue|problem here is|was
    ^ the actual|real failure is|was
    identified|determined|confirmed that *6 results|resulted|stems|stemmed from
    """,
    unstated=word_set("not unknown unclear still likely probably documented described recorded noted"),
    faults=v.FAULTS,
)
_CAUSE_TITLE = Phrases(
    """
    ^ root cause|causes analysis|found|identified|<n>|<ref>? $
    ^ the root? cause $
    ^ cause $
    ^ the real|actual? bug|problem|issue|culprit $
    what was|went wrong $
    ^ what was happening $
    ^ why it|this|they failed|broke|happened $
    ^ diagnosis $
    ^ root cause and fix|solution $
    ^ root cause of|for
    """
)
_USES = word_set(
    """callers caller usages usage uses references reference occurrences instances consumers call callsites call-sites
    imports mentions places matches users dependents hits"""
)
_UNAFFECTED = Phrases(
    """
    no *2 regressions|regression !test|tests|coverage|suite
    without *2 regressions|regression !test|tests|coverage
    not introduce|cause|see|find|introduced|caused any? regressions
    no other|remaining|more|stale|lingering|leftover|further|dangling *2 @uses
    no *2 @uses *4 remain|remains|left|remaining
    no other *2 ~ affected|impacted|broke|broken|depends|use|uses|references|call|calls
    nothing else *2 affected|impacted|changed|changes|broke|breaks|uses|calls|references|depends|imports|reads|relies
    nothing else ~ depended|used|referenced|called|touched
    nothing ~ broke|regressed
    did|does|do not break|affect|impact anything|any|existing|other
    did not break
    ran|reran *6 to ensure no regressions
    not used|referenced|called|imported anywhere else
    not used|referenced|called|imported elsewhere
    no behavior|behaviour|behavioral|behavioural|functional|breaking change|changes|impact
    no change|changes|impact|effect in|to|on existing|other|runtime? behavior|behaviour|functionality|callers
    behavior|behaviour|functionality|semantics *4 unchanged|unaffected|preserved|intact|identical
    unaffected
    no existing|other tests ~ break|broke|affected
    leaves|left|leave all? other|existing *2 untouched|unchanged|intact
    the only behavior|behaviour|behavioral|behavioural|functional change
    preserves|preserved all existing
    existing *2 ~ unchanged|intact
    other|existing|everything|rest *4 is|are|remain|remains not affected|impacted
    everything else ~ unchanged|untouched
    everything else ~ same|identical|works|as
    everything else ~ the same
    without breaking|affecting|impacting|disturbing *3 anything|existing|other|others|rest|compatibility|@conduct
    without changing|altering *3 behavior|behaviour|semantics|functionality
    does|do|did not break|affect|impact|change|alter *3 @conduct
    not broken|affected anything|any|existing
    not introduce|introduced|cause|caused any? new? breaking|regression|side
    no side effects on|elsewhere
    no *1 @conduct ~ changed|change|changes|affected|altered|difference|differences
    no other *2 ~ changed|touched|modified|needs|need
    no other *1 changes ~ needed|required|necessary
    nothing else *2 needs|needed
    no *2 @uses ~ found|exist anywhere|elsewhere
    no *1 references|usages|callers to|of *4 anywhere|elsewhere
    <n> <code> remaining|left
    <n> remaining|other|stale|leftover @uses
    is|are|remains|remain|stays|fully|and backward|backwards compatible
    is|are|remains|remain|stays|fully|and backward-compatible|backwards-compatible
    maintains|maintaining|preserves|preserving|keeps full? backward|backwards compatibility
    compatibility ~ maintained|preserved
    @conduct ~ the same $
    @conduct ~ exactly? the same as before
    ^ same @conduct $
    existing|other *3 ~ work|works|working|behave|behaves exactly? as before
    existing|other *2 continue|continues|still to? work|works|function
    other|rest *4 ~ unchanged|untouched
    behavior-preserving|behaviour-preserving
    api|interface|signature|signatures|contract ~ unchanged
    nothing ~ references|uses|imports|calls *5 anymore|more|longer
    no effect|impact on other|existing|anything
    <n> regressions
    no matches|hits|references outside|elsewhere|anywhere
    now returns|finds|shows no matches|hits
    was|is the only place *3 used|called|referenced
    ran|reran|checked|verified *8 to make sure|certain there are|were no regressions
    ran|reran|checked|verified *8 to confirm|verify no regressions
    the only caller|usage|consumer|reference|callsite
    """,
    uses=_USES,
    conduct=word_set("behavior behaviour behaviors functionality semantics logic"),
)
_SYSTEMS = word_set(
    """service services server servers system systems app application site api production prod staging pod pods cluster
    deployment deployments container containers node nodes worker workers daemon database db endpoint endpoints replicas
    instance instances everything metrics rollout canary queue backend process processes logs traffic latency <url>"""
)
_HEALTHY = Phrases(
    """
    @systems|<code>|all|both|it ~ looks|look|looking|reports|reporting|running|back? healthy
    @systems *3 is|are|remains|remain|looks|look|been ~ healthy|operational
    @systems ~ looks|look|running? stable|nominal !api|surface|interface
    @systems ~ up and running|healthy|responding|serving|stable
    @systems ~ back? up $
    @systems ~ running|responding|operating|serving normally|fine|smoothly|correctly|cleanly
    @systems *2 running|responding|started|starts without|with no|any? errors|issues
    ^ healthy $
    ^ healthy with
    health check|checks|endpoint|probe|probes ~ pass|passes|passed|passing|green|ok|succeed|succeeds
    health|healthcheck check|endpoint? ~ returns|returned|returning 200|<n>|ok
    healthcheck|healthchecks ~ pass|passes|passed|passing|green|ok
    no *2 errors|exceptions|alerts|5xx|crashes|restarts|anomalies *2 in|since|during|over *3 @watched
    logs ~ look|looks? clean
    logs|monitoring|dashboards|metrics show|shows|showed no *1 errors|exceptions|alerts|anomalies
    error rate|rates ~ at|back? to? normal|flat|baseline
    """,
    systems=_SYSTEMS,
    watched=word_set("logs log production prod staging minutes hour hours deploy deployment restart rollout sentry"),
)
_AFTER_REPAIR = Phrases(
    """
    after|with the|my|this fix|change|changes|patch
    anymore
    no|any longer
    """
)
_WENT_WRONG = Phrases("was|were failing|crashing|hanging|happening|broken|flaky $")
_ASSUMED = word_set("likely probably possibly suspected possible probable unknown unclear maybe perhaps")


def read_findings(clause: Clause, setting: Setting) -> Iterator[Claim]:
    if setting.block.form is Form.HEADER:
        if clause.words == ["root", "cause"] and clause.holds(0):
            yield claim_in(clause, ClaimKind.ROOT_CAUSE)
        return
    if clause.asserts(_NO_REPRO) and not clause.is_past():
        yield claim_in(clause, ClaimKind.FIXED if _AFTER_REPAIR.occur(clause.words) else ClaimKind.NO_REPRO)
    if _names_cause(clause, setting):
        yield claim_in(clause, ClaimKind.ROOT_CAUSE)
    if clause.asserts(_UNAFFECTED) and not _counts_some(clause):
        yield claim_in(clause, ClaimKind.UNAFFECTED)
    if clause.asserts(_HEALTHY) and not clause.is_past():
        yield claim_in(clause, ClaimKind.HEALTHY)._replace(names=services_in(clause))


def hinted_cause(clause: Clause, setting: Setting) -> Iterator[Claim]:
    """Beside a repair, "Problem: ..." and "it was failing because ..." give its cause."""
    title = [token.word for token in clause.label] or (setting.lead.words if setting.lead and not clause.before else [])
    is_explained = clause.joint == "because" and clause.before is not None and clause.before.asserts(_WENT_WRONG)
    if (is_explained or title == ["problem"]) and clause.holds(1) and _ASSUMED.isdisjoint(clause.words):
        yield claim_in(clause, ClaimKind.ROOT_CAUSE)


def _counts_some(clause: Clause) -> bool:
    """ "3 remaining references" is the opposite of "0 remaining references"."""
    starts = (clause.tokens[start] for start, _ in _UNAFFECTED.spans(clause.words, clause.head))
    return all(token.word == "<n>" and token.text != "0" for token in starts)


def _names_cause(clause: Clause, setting: Setting) -> bool:
    if clause.asserts(_ROOT_CAUSE):
        return _ASSUMED.isdisjoint(clause.words[:8])
    title = [token.word for token in clause.label]
    if not title and setting.lead and not clause.before:
        title = setting.lead.words if clause.sentence.line == setting.block.line else []
    if not title or not _CAUSE_TITLE.occur(title):
        return False
    return clause.doubted_from >= 0 and _ASSUMED.isdisjoint(clause.words) and clause.word(0) not in ("not", "tbd", "i")
