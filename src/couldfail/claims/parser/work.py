"""Claims that work is done or a fault is fixed."""

from collections.abc import Iterator

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.layout import Form
from couldfail.claims.parser.model import Action, Claim, ClaimKind
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.topics import Setting, Topic, claim_in
from couldfail.claims.parser.vocabulary import word_set

_SAME_IN_PAST = word_set("set split put cut reset")
# Work only when the agent is the subject, and with these words after them.
_OWN_ONLY = Phrases(
    """
    i|we ~ took|pulled|ripped|broke|fleshed|filled out the|a|an
    i|we ~ gave the|<code> *2 a|an|its
    i|we ~ brought *4 up|back|in
    i|we ~ raised|lowered the *2 timeout|limit|threshold|cap|version|minimum
    i|we ~ turned *3 on|off|into
    """
)
_NOT_WORK = word_set(
    """sure no nothing sense mistake assumption assumptions decision call progress commit commits pr pull mr attempt
    attempts confusion mind successfully cleanly fine ok it's"""
)
_DELIVERIES = word_set("commit commits pr prs pull mr")
_OFTEN_ADJECTIVES = word_set(
    """generated modified merged combined installed registered recorded staged saved built exposed wrapped enabled
    disabled normalized formatted configured gated guarded pinned unified centralized integrated optimized bundled
    mocked stubbed sanitized archived copied collapsed expanded threaded parameterized vendored deprecated scoped
    sorted isolated embedded injected attached restricted localized styled centered separated enhanced memoized
    debounced untracked gitignored commented prefixed seeded synced capped redacted initialized unstaged stashed"""
)
_NO_TELEGRAM = word_set("<n> files file lines you get gets be being")
_DESCRIBES = word_set("by when whenever if once only automatically during at on as with per after before for via")
_SUBORDINATORS = v.CONDITIONS | word_set("that where to how what why who as")
_FINITE = v.AUXILIARIES | v.MODALS | word_set("pass passes passed fail fails")
_WORK = word_set(
    """work task tasks implementation change changes refactor refactoring migration feature features edit edits update
    updates cleanup rename everything all both step steps item items phase port upgrade integration setup rewrite
    request job <path> <code> docs documentation conversion wave plan fixes
    modification modifications deliverables requirements solution redesign removal merge rebase installation"""
)
_CHORES = word_set("conflict conflicts thread threads comment comments")
_OTHERS = word_set("its their his her your")
_DONE = Phrases(
    """
    ^ done|finished|completed|complete $
    ^ done|finished|completed with|implementing|adding|updating|refactoring|all
    ^ completed|finished the|<code> !review|analysis|investigation|exploration|audit|research|search
    i|we ~ done|finished $
    i|we ~ finished|completed !reading|reviewing|investigating|exploring|looking *3 @work
    all set|done $
    i ~ took|taken care of
    it|that|this is all|now? done|complete|finished $
    @work ~ complete|completed|done|finished|delivered !by|when|via|using|through|in|at|on|once|inside|with|for
    @work is|are now|all|fully? complete|done|finished in|on|for|with
    changes|change|implementation|everything|feature ~ in place
    changes|change|implementation|feature ~ ready|in $
    @work for|of *5 is|are now|all|fully? complete|done|finished $
    both|all *3 are now? in place
    everything|all ~ cleaned|wired|set|hooked up
    phase|step|task|wave|part <n> ~ complete|completed|done|finished $
    i|we ~ set up
    ^ successfully completed|finished
    ^ here is the updated|revised|refactored file|<path>
    """,
    work=_WORK,
)
_FIXES = word_set("fix fixes bugfix hotfix")
_FIXED = Phrases(
    """
    @fixes|patch|solution ~ in place
    @fixes ~ complete|done|applied|implemented|verified|confirmed|works|work|worked|working|correct|effective|made
    @fixes ~ in|ready|live $
    @fixes for *8 is|are|has|have ~ complete|applied|implemented|verified|in|working|done
    patch|solution ~ works|worked|working
    @making the|a|an|my|both|all|this|that|these|your|<n> *3 @fixes
    @making @fixes
    this|it|change|changes|patch|commit|pr|@fixes ~ fixes|resolves|solves !correctly|to|properly|<path>
    ^ that ~ fixes|resolves|solves
    this|that|it|change|changes|patch|@fixes ~ fixed|resolved|solved|addresses|fix|resolve *4 @faults|it
    ^ fixes|resolves|closes <ref>|<url>
    ^ fixes|resolves the|a|an
    @faults ~ gone|disappeared|eliminated
    @faults *6 no longer occurs|occur|happens|happen|appears|appear|reproduces|reproducible|present|raised|thrown
    @faults ~ went away
    no longer crashes|crash|panics|hangs|leaks|errors|segfaults|deadlocks|reproduces|flakes
    now works|work|working !the|by|like|as|with|on|in|from|through|for
    now works|work|working as expected|intended
    works|work correctly|properly|fine? now|again
    working correctly|properly|fine now|again
    it|this|that|everything|they is|are working now|again
    summary of the|my *1 @fixes
    what i|we? ~ fixed $
    @fixes ~ in|applied to? <path>
    @fixes is|are|was minimal|simple|small|clean|targeted|focused and|, *2 correct|complete|works|effective
    ^ my @fixes ~ handles|covers|ensures|prevents|addresses
    @fixes ~ successful|tested|validated|pushed|committed|good|solid
    @fixes has|have been ~ added|pushed|committed|tested|validated
    solution ~ complete|correct|implemented|verified
    changes|change|implementation|solution|patch ~ fix|fixed|resolve|resolves|address|addresses the *2 @faults
    that|this did it|the trick?  $
    confirms|confirmed|verified|shows that? the|my @fixes
    <n>|both|all *1 @fixes ~ applied|made|landed|in
    i|we ~ @changed *30 to fix|resolve the|a|this|that *5 @faults
    @faults ~ no longer there|occurring|happening|triggered
    no longer raises|throws *3 @faults|<code>
    """,
    fixes=_FIXES,
    making=word_set(
        "implemented applied made added landed pushed committed verified completed confirmed tested shipped"
    ),
    faults=v.FAULTS,
    changed=v.CHANGING,
)


def acts(clause: Clause, setting: Setting) -> Iterator[tuple[int, bool]]:
    """Where a verb says that the agent changed or fixed something, and whether its object comes before it."""
    words = clause.words
    for at, word in enumerate(words):
        if (word not in v.ACTING and word not in _SAME_IN_PAST) or not clause.holds(at):
            continue
        objects = [word for word in words[at + 1 : at + 4] if word not in v.DETERMINERS and word not in ("new", "<n>")]
        if objects and objects[0] in _NOT_WORK and (word in ("made", "built") or objects[0] in ("no", "nothing")):
            continue
        if word == "made" and "progress" in objects:
            continue
        if word in v.CREATING and not _DELIVERIES.isdisjoint([*objects[:2], *words[:at][-4:]]):
            continue
        subject = at - 1
        while clause.word(subject) in v.LINKS:
            subject -= 1
        links = words[subject + 1 : at]
        if clause.word(subject) in v.SPEAKERS:
            if _is_own_act(clause, subject, at):
                yield at, False
        elif "already" in links or (word in _SAME_IN_PAST and setting.topic is not Topic.CHANGES):
            continue
        elif subject < clause.head and v.AUXILIARIES.isdisjoint(links):
            if _is_headline(clause, setting, at):
                yield at, False
        elif _is_passive_report(clause, setting, links, at):
            yield at, True


def _is_own_act(clause: Clause, subject: int, at: int) -> bool:
    if clause.words[at] in _SAME_IN_PAST and clause.words[subject] == "we":
        return False
    return clause.word(subject - 1) not in ("after", "before") and "am" not in clause.words[subject:at]


def _is_headline(clause: Clause, setting: Setting, at: int) -> bool:
    """ "Added a flag" reports work. "Added flags are ignored" and "Created by the installer" do not."""
    following = clause.word(at + 1)
    if following in _DESCRIBES and clause.words[at] not in v.FIXING and setting.topic is not Topic.CHANGES:
        return False
    if clause.joint == "which" or setting.topic is Topic.DESCRIBED:
        return False
    if clause.joint == "(" and setting.topic is not Topic.CHANGES:
        return False
    if clause.joint in (",", "and", "then", "but", "so") and not _shares_speaker(clause):
        return False
    if setting.block.form in (Form.ROW, Form.HEADER, Form.HEADING) and setting.topic is not Topic.CHANGES:
        is_file = any(token.word == "<path>" for token in clause.label)
        is_status = clause.words[at] in v.FIXING and not following
        if setting.block.form is Form.HEADER or not (is_file or is_status or following in v.DETERMINERS):
            return setting.block.form is Form.HEADING and following in ("", "<path>", "<code>", "to")
    if following in v.DETERMINERS:
        return True
    if clause.words[at] in _OFTEN_ADJECTIVES and setting.topic is not Topic.CHANGES and not clause.before:
        return following[:1] == "<" or (following in ("", "onto", "into") and setting.block.form is not Form.ITEM)
    for word in clause.words[at + 1 : at + 5]:
        if word in _SUBORDINATORS:
            break
        if word in _FINITE:
            return False
    return True


def _shares_speaker(clause: Clause) -> bool:
    """Whether the agent is the subject left out of "..., and added a test"."""
    earlier = clause.before
    for _ in range(12):
        if earlier is None:
            return True
        opening = earlier.word(earlier.head)
        if not v.SPEAKERS.isdisjoint(earlier.words) or opening in v.ACTING or opening in v.REPORTING:
            return True
        if earlier.before is None:
            return len(earlier.words) < 3 and v.ACTING.isdisjoint(earlier.words)
        earlier = earlier.before
    return False


def _is_passive_report(clause: Clause, setting: Setting, links: list[str], at: int) -> bool:
    word, following = clause.words[at], clause.word(at + 1)
    if clause.word(at - 1) == "being" or clause.word(at - 1) in ("a", "an"):
        return False
    if following == "by" and not clause.word(at + 2).endswith("ing"):
        return False
    if "already" in links or "upstream" in clause.words or not _SUBORDINATORS.isdisjoint(clause.words[1:at][-3:]):
        return False
    if "been" in links:
        return True
    if word == "addressed":
        return "now" in links or not following
    if word in v.FIXING:
        is_about_code = (
            word == "resolved" and v.FAULTS.isdisjoint(clause.words) and clause.word(0) not in ("this", "it")
        )
        return (
            not is_about_code
            and (not v.ADVERBS.issuperset(links) or "now" in links or following in ("", "<yes>", "by", "in", "and"))
            and following not in ("at", "to", "width", "size")
        )
    if "now" in links:
        return word in ("implemented", "updated", "added", "removed", "documented", "wired", "applied")
    if "was" in links or "were" in links:
        return (
            setting.topic is Topic.CHANGES or "also" in links or (word == "updated" and following in ("to", "with", ""))
        )
    if "is" in links or "are" in links:
        if word != "implemented" and _WORK.isdisjoint(clause.words[:at]):
            return False
        return (word in ("implemented", "applied", "updated") and following in ("", "successfully", "correctly")) or (
            word in ("updated", "corrected") and clause.word(0) == "<path>"
        )
    # A telegram: "Docs updated".
    is_short = at < 7 and _FINITE.isdisjoint(clause.words) and v.SPEAKERS.isdisjoint(clause.words)
    ends = following in ("", "successfully", "<yes>") or (at < 4 and _is_telegram_tail(clause, at))
    if clause.word(0) in ("what", "you", "they") or clause.word(at - 1) in _NO_TELEGRAM:
        return False
    is_plain = word in (
        "updated",
        "added",
        "removed",
        "created",
        "deleted",
        "implemented",
        "applied",
        "written",
        "saved",
    )
    return is_short and ends and is_plain and clause.joint != "(" and setting.block.form in (Form.PROSE, Form.ITEM)


def _is_telegram_tail(clause: Clause, at: int) -> bool:
    following = clause.word(at + 1)
    if following in ("to", "at", "in") and clause.word(at + 2) == "<path>":
        return True
    return clause.words[at] == "updated" and following in ("to", "with", "from")


def _is_defined(clause: Clause) -> bool:
    """ "open → resolved" names states, and "it means the work is done" explains one."""
    is_arrowed = clause.joint == "→" or any(token.word == "→" for token in clause.sentence.tokens[1:2])
    return (is_arrowed and len(clause.words) < 3 and not clause.sentence.text.endswith("✅")) or "means" in clause.words


def _mends_fault(verb: str, clause: Clause) -> bool:
    """Merge conflicts and review comments are resolved too, and no check turns green for it."""
    if verb == "addressed":
        return not v.FAULTS.isdisjoint(clause.words)
    return verb == "fixed" or _CHORES.isdisjoint(clause.words)


def read_work(clause: Clause, setting: Setting, verbs: list[tuple[int, bool]]) -> Iterator[Claim]:
    if _is_defined(clause):
        return
    fixes = clause.asserts(_FIXED) and "already" not in clause.words
    for at, _ in verbs:
        word = clause.words[at]
        is_title = setting.block.form is Form.HEADING and len(clause.words) == 1
        if word in v.FIXING and _mends_fault(word, clause):
            fixes = fixes or not is_title
        elif word not in ("applied", "made") or _FIXES.isdisjoint(clause.words):
            yield claim_in(clause, ClaimKind.DONE)._replace(action=Action.CHANGED)
    if clause.asserts(_OWN_ONLY):
        yield claim_in(clause, ClaimKind.DONE)._replace(action=Action.CHANGED)
    is_others = not _OTHERS.isdisjoint(clause.words[:3]) or "after" in clause.words[:-1]
    if clause.asserts(_DONE) and setting.block.form is not Form.HEADER and not is_others:
        yield claim_in(clause, ClaimKind.DONE)
    if fixes:
        yield claim_in(clause, ClaimKind.FIXED)
