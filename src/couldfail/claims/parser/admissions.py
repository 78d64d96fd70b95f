"""What a report owns up to: work left, checks that fail, a request, a promise to come back."""

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.tokens import Sentence
from couldfail.claims.parser.vocabulary import word_set

_CHECKING = word_set(
    """run rerun re-run ran verify verified test tested confirm confirmed validate validated execute executed check
    checked"""
)
_FINISHING = word_set("finish finished complete completed fix fixed resolve resolved implement implemented done")
_CHECKS = v.TEST_NOUNS | word_set("<cmd> build lint linter checks check ci typecheck mypy pytest pipeline")
_UNFINISHED = Phrases(
    """
    i|we ~ could|can not !reproduce|repro|replicate|see|find|tell|think|say|help|confidently|recommend|speak
    ^ could not !reproduce|repro|replicate|find
    i|we ~ unable|failed to !reproduce|repro|replicate
    i|we ~ not ~ able|managed to !reproduce|repro|replicate
    ^ unable to !reproduce|repro|replicate
    i|we ~ not ~ yet? @checking|@finishing
    i|we ~ not !have|know|see *6 yet
    i ~ not get|got|gotten to
    ^ did|have|has not yet? @checking|@finishing
    ^ not yet? run|verified|tested|done|finished|implemented|fixed|checked|complete
    @checks|change|changes|fix|this|it ~ not yet? ~ run|rerun|re-run|executed|verified|tested
    @checks|change|changes|fix could|can not be run|executed|verified|tested|completed
    @checks|<code> ~ can|could not run
    no *5 was|were ~ run|executed
    is|are|remains|remain ~ untested|unverified|unfinished|unresolved
    ^ untested|unverified $
    work|task|implementation|fix|migration|feature|refactor ~ incomplete|partial|blocked
    @faults ~ not yet? ~ fixed|resolved
    work|task|implementation|fix|migration|feature|refactor|it|this ~ not yet? ~ complete|done|finished|fixed|working
    i|we ~ blocked|stuck
    flag|hit|found *2 blocker|blockers
    ^ blocked by|on|because
    i|we ~ ran out of
    i|we ~ gave|giving up
    i|we ~ stopped|stopping here|before|short|at
    i|we still need|have to
    remains|remain|left|yet to be? do|done|implemented|written|fixed|tested|verified
    still needs|need to be done|implemented|written|fixed|tested|verified
    push|commit|deploy|deployment ~ failed|rejected|denied|refused
    it|they could|can not finish|run|complete|start
    verification|testing ~ limited to
    ^ the rest ~ not yet? done|implemented|finished
    i need *3 to continue|proceed|finish
    @faults ~ persists|persist
    @faults still occurs|happens|reproduces|remains|there|present
    @faults is|are still there|present|open|happening|occurring
    ^ still unresolved|pending|outstanding|todo|unverified|broken
    i|we give up
    i|we ~ not ~ do|did|done a|the|any *2 run|build|@checks|verification|testing
    i|we ~ not ~ add|added|write|written *2 tests|test
    i|we ~ only ran|run|tested|verified|checked
    i|we ~ left *4 undone|unfinished|failing|unfixed|unimplemented
    i|we have no *1 access|permission|credentials
    @checks ~ needs|need to be run|rerun
    is|are not yet? implemented|written|fixed|done yet
    is|are still broken|blocked
    remains|remain blocked
    can|could not complete|finish|proceed until|without|because
    ^ partially|partly fixed|done|implemented|verified|addressed
    still does|do|did not work|compile|build|pass
    that|this did not fix|help|work|resolve
    things|items|tasks|steps ~ remain $
    ^ the remaining work|task|step is
    ^ stopping|stopped|pausing here
    i|we ~ skipped *4 @checks|verification|validation
    ^ skipped *3 @checks|verification|validation
    i|we ~ not ~ re-run|rebuilt|build|built|compile|compiled|exercise|exercised|get|address|addressed|try|tried
    i|we ~ no way to
    i|we do not have *2 access|permission|permissions|credentials
    ^ can not @checking|@finishing|proceed|continue|push|commit|reach|access|connect
    is|are blocking *2 <cmd>|me|commit|push
    still needs|need to be retried|rerun
    ^ was|were not able to !reproduce|repro|replicate
    ^ was unable to !reproduce|repro|replicate
    is|are|was|were|been not yet? ~ verified|tested|validated|confirmed
    has|have not yet? been ~ run|verified|tested|validated|implemented|done
    could|can not be ~ run|verified|tested|validated|confirmed|completed|built
    @checks|verification|validation|run|push|merge|install|command *3 ~ blocked
    @checks|verification|validation ~ timed out
    @checks|verification|validation ~ not ~ finish|complete|start|possible
    @checks|verification|validation is|are still? pending|outstanding
    ^ no *2 @checks|verification|validation run|performed|executed $
    ^ blocked $
    there is|are still? outstanding|remaining|unfinished|more work
    the *2 blocker is
    remaining|only blocker|blockers is|are
    only partially|partly done|fixed|implemented|verified|complete
    is|are only? partially|partly done|fixed|implemented|verified|complete
    still need|needs *2 verification|testing|fixing|work
    ^ not ~ @checking|@finishing here|locally|in|against|on
    ^ partial progress|fix|work|implementation only|here|so? far? $
    ^ giving up
    ^ work in progress $
    ^ wip|incomplete|unfinished $
    it|this|work is|remains still? a? wip
    it|this is still? a? work in progress
    still working on it|this|that $
    i|we am|are still working on
    i|we ~ got? only? halfway|partway|midway
    did not manage to !reproduce|repro|replicate|find
    did not get *2 working|passing
    more work is? still? needed|required|remains
    ^ no luck
    i|we need more information|details|context|time
    fix|change|approach|it|this does not work|compile|build|pass yet
    it|this|work|fix|change ~ not yet? ready
    ^ is not ready $
    """,
    checking=_CHECKING,
    finishing=_FINISHING,
    checks=_CHECKS,
    faults=v.FAULTS,
)
_FAILURES = Phrases(
    """
    @checks *5 fail|fails|failed|failing|red|<no> !to|fast|loudly|closed|path|case|cases
    @checks ~ broken
    @checks ~ not ~ pass|passing|green|compile
    <n>|<about> *2 failed|failing|failures|failure|fail|fails
    pre-existing|preexisting|unrelated|remaining|known|existing *2 failure|failures|failing
    failure|failures *5 pre-existing|preexisting|unrelated|remain|remains
    ^ <no> *3 @checks
    still fail|fails|failing|red
    failing tests|test|checks|specs $
    ^ the failing tests|test|checks|specs is|are
    @checks *3 except|apart
    it|this|change|changes|fix|edit now? breaks|broke *3 @checks|<code>
    """,
    checks=_CHECKS,
)
_WAS_FAILING = Phrases("@checks ~ already? failing|failed|red|broken", checks=_CHECKS)
_IT_FAILED = Phrases("it|they|that|this|run|attempt|command ~ failed|fails|fail|errored|crashed|hung|hangs|timed")
_ATTEMPTED = Phrases(
    "tried|attempted to|the? run|running|rerun|rerunning|test|tests|verify|push|commit|build|install|<cmd>"
)
_EXCUSES = word_set("pre-existing preexisting unrelated known flaky already expected existing main master baseline")
_SUPPOSING = v.CONDITIONS | {"without"}
_MENDED = v.FIXING | word_set("now longer previously formerly saw caused")
_PROMISE = Phrases(
    """
    will ~ check|circle|report|come|get|be back
    will ~ let you know
    will ~ keep|continue you|an|to? posted|updated|eye|monitoring|watching|polling|monitor
    will ~ update|notify|ping|tell|alert|message you
    will ~ follow up
    will ~ be notified
    will *8 when|once|after|until *5 finishes|finish|completes|complete|done|finished|ends|lands|returns|ready|green|in
    will ~ check|look|retry|poll|verify *3 later|shortly|again|soon|periodically
    will ~ report|wait|monitor
    i|we am|are still? waiting for|on !you|your
    ^ waiting for|on !you|your
    """
)
_REQUEST = Phrases(
    """
    please provide|confirm|tell|share|specify|clarify|choose|pick|advise|send|paste|approve
    let me know which|what|how|whether|where
    ^ tell me which|what|how|whether|where
    i need you|your
    waiting|awaiting for|on? your
    """
)


def admits_unfinished(clause: Clause) -> bool:
    return (_states(clause, _UNFINISHED) or _thwarts_attempt(clause)) and not clause.is_past()


def _thwarts_attempt(clause: Clause) -> bool:
    """ "I tried to run the tests, but pytest is not installed"."""
    return clause.joint == "but" and clause.before is not None and clause.before.asserts(_ATTEMPTED)


def admits_failures(clause: Clause) -> bool:
    words = clause.words
    if not _MENDED.isdisjoint(words) and "still" not in words and not ("now" in words and v.PASSING.isdisjoint(words)):
        return False
    if _attempt_failed(clause) or _disowns_failure(clause):
        return True
    subject = clause.label or (clause.before.tokens if clause.before and clause.joint == "(" else [])
    if subject and words[0] in v.FAILING and not _CHECKS.isdisjoint(token.word for token in subject[-4:]):
        words = [token.word for token in subject[-4:]] + words
        return clause.holds(0) and _FAILURES.occur(words) and not clause.is_past()
    for start, end in _FAILURES.spans(words):
        is_zero = any(token.word == "<n>" and token.text == "0" for token in clause.tokens[max(0, start - 1) : end])
        is_conditional = not _SUPPOSING.isdisjoint(words[end : end + 2])
        is_count = words[start] in ("<n>", "<about>") or words[start] == "still"
        if is_count and _CHECKS.isdisjoint(words) and v.PASSING.isdisjoint(words) and len(words) > 4:
            continue
        if clause.holds(start) and not is_zero and not is_conditional and not clause.is_past():
            return True
    return False


def _disowns_failure(clause: Clause) -> bool:
    """ "It was already failing and is unrelated" is in the past tense, and yet says that it still fails."""
    if not clause.asserts(_WAS_FAILING):
        return False
    words = {token.word for token in clause.sentence.tokens}
    return "unrelated" in words and words.isdisjoint(_MENDED | v.PASSING)


def _attempt_failed(clause: Clause) -> bool:
    """ "I ran the suite, but from here it failed": the check is named earlier, if at all."""
    if clause.joint != "but" and clause.word(0) != "but":
        return False
    earlier = clause.before
    is_own = earlier is None or earlier.is_first_person() or not _CHECKS.isdisjoint(earlier.words)
    is_own = is_own or (earlier is not None and earlier.word(0) in v.REPORTING)
    return is_own and clause.asserts(_IT_FAILED) and not clause.is_past()


def excuses(sentence: Sentence) -> bool:
    """Whether failures are put down to something other than the work."""
    return any(inner.word in _EXCUSES for token in sentence.tokens for inner in (token, *token.aside))


def promises(clause: Clause) -> bool:
    words = clause.words
    if "will" not in words and "waiting" not in words:
        return False
    for start, _ in _PROMISE.spans(words, clause.head):
        is_own = words[start] != "will" or start == 0 or words[start - 1] in v.SPEAKERS
        if is_own and "if" not in words[:start] and "you" not in words[start + 4 :] and not clause.sentence.asks:
            return True
    return False


def requests(sentence: Sentence) -> bool:
    return sentence.asks or _REQUEST.occur([token.word for token in sentence.tokens])


def _states(clause: Clause, phrases: Phrases) -> bool:
    """Like `Clause.asserts`, but an admission stands under a heading such as "Next steps" too."""
    spans = phrases.spans(clause.words, clause.head)
    return not clause.sentence.asks and any(v.CONDITIONS.isdisjoint(clause.words[:start]) for start, _ in spans)
