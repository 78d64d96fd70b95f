"""Whether a report says that its whole change keeps behaviour, or that a change in behaviour is meant.

A refactor is held to more than other work, so every doubt is settled against that reading.
"""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.model import BEHAVIOUR, Claim, ClaimKind
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.topics import Setting, claim_in
from couldfail.claims.parser.vocabulary import word_set
from couldfail.claims.parser.work_hints import tells_new_behaviour

_CONDUCT = word_set("behavior behaviour behaviors behaviours functionality semantics")
_OF_CONDUCT = word_set("behavior behaviour behavioral behavioural functional functionality semantic logic")
_REFACTOR = word_set("refactor refactoring refactors cleanup cleanups clean-up tidy-up")
_SETS = {
    "conduct": _CONDUCT,
    "of": _OF_CONDUCT,
    "refactor": _REFACTOR,
    "change": word_set("change changes difference differences"),
    "meant": word_set("intentional intended deliberate meant wanted desired"),
    "seen": word_set("observable external runtime user-visible visible the its their any exact all public"),
}
_KEEPS = Phrases(
    """
    no|zero @seen|intended|intentional? @of @change|changed
    no @seen|intended? @change in|to|of @seen? @conduct
    no @of or *1 @change
    no *1 or @of @change
    no @conduct ~ changed|altered
    @conduct ~ exactly? unchanged|preserved|identical
    @conduct ~ exactly? the same
    @conduct and *2 ~ unchanged|preserved|identical
    @conduct has|have|does|did|is|was not changed|change
    without changing|altering|affecting @seen? @seen? @conduct
    without any? @of @change
    does|do|did not change|alter|affect @seen? @seen? @conduct
    preserves|preserved|preserving|keeps|keeping @seen? @seen? same|identical? @conduct
    same|identical @seen? @conduct
    behaves|behave exactly? identically
    behaves|behave|works exactly? the same
    behaves|behave exactly? as before
    functionally|behaviorally|behaviourally|semantically identical|equivalent|unchanged
    behavior-preserving|behaviour-preserving|behavior-neutral|behaviour-neutral
    pure|purely|mechanical a? code|mechanical|internal? @refactor|rename|renaming|move|extraction|structural|cosmetic
    nfc|nfci $
    """,
    **_SETS,
)
_NAMES_REFACTOR = Phrases(
    """
    @refactor ~ complete|completed|done|finished
    ^ @refactor summary|only? $
    ^ @refactor of
    ^ a|small|minor|quick|light small|minor|quick|light? @refactor of
    this|it is|was ~ a|an *1 @refactor $
    this|it is|was ~ a|an *1 @refactor of|only
    finished|completed|did|done with? the|a? *1 @refactor
    summary of the? @refactor
    """,
    **_SETS,
)
_MEANT = Phrases(
    """
    @change|@conduct *6 is|was|are|were ~ @meant !to
    @change|@conduct *6 is|was|are|were ~ on|by purpose|design
    new *3 is|are ~ @meant !to
    this|that|it is|was ~ @meant !to|as|for
    this|that|it is|was ~ on|by purpose|design
    intentional|intended|deliberate *1 @change
    intentionally|deliberately changed|changes|change
    changed|changes *6 on purpose
    changed|changes *6 intentionally|deliberately
    i|we ~ meant|intended to change
    i|we ~ meant|intended this|that|it $
    not ~ a|an *1 refactor|refactoring|behavior-preserving|behaviour-preserving
    not ~ behavior-preserving|behaviour-preserving
    this|it|@refactor ~ changes|change|alters @seen? @conduct
    this|it is a|an *1 @of change
    """,
    **_SETS,
)
_DIFFERS = Phrases(
    """
    @of|breaking @change|note|notes|fix|improvement|improvements
    @change in|to @seen? @conduct
    changes|changed|alters|altered @seen? @conduct
    @conduct ~ changed|differs|different
    new feature|features|flag|option|endpoint|command|behavior|behaviour
    one|<n>|only|subtle|small|minor difference|differences
    no longer returns|raises|throws|accepts|allows|crashes|fails|prints|logs|supports|shows
    side effect $
    """,
    **_SETS,
)
_TO_BEHAVE = Phrases(
    """
    to also? handle|support|raise|throw|return|reject|accept|allow|fix|prevent|validate|retry|skip|ignore|add|include
    it|they also? handles|supports|raises|throws|rejects|accepts|allows|prevents|validates|retries|skips|ignores
    default|defaults|timeout|limit|threshold|message|messages to|from
    refactored *6 to be !more|less|easier|simpler|cleaner|shorter|clearer|faster|readable|testable|a|an
    different|differently|differ|differs
    instead of raising|returning|throwing|crashing|failing|printing
    returns|raises|throws|prints *4 instead
    """
)
_SO_THAT = Phrases("so that")
# Each leaves room for a change elsewhere.
_NARROWS = word_set(
    """existing other others otherwise else rest except apart besides aside beyond default defaults by for when unless
    if here old legacy previous valid normal had still but only without"""
)
_WHOLE = _SETS["seen"] | {"", "and", ",", "that", "overall", "confirm", "confirms", "confirmed", "verified"}
_BEHAVES = word_set("behaves behave works")
_THE_CODE = {"", *word_set("it they this everything code function functions version and that <code> <path>")}
_AIMS = word_set(
    """use be make reduce remove avoid improve share reuse simplify eliminate separate extract follow delegate call keep
    cut flatten split move drop replace rely deduplicate centralize isolate"""
)
_REFACTORED = word_set("refactored cleaned tidied")
_RESHAPED = _REFACTORED | v.MOVING | v.DELETING
_RESHAPED |= word_set(
    """extracted inlined simplified consolidated restructured reorganized reorganised deduplicated deduped split
    replaced rewrote rewritten reworked converted switched swapped updated flattened unified centralized decoupled
    hoisted factored folded collapsed combined merged pruned trimmed eliminated streamlined condensed separated
    isolated lifted abstracted encapsulated modularized untangled rearranged reordered formatted reformatted
    annotated documented optimized optimised memoized modernized staged rebased reduced shortened"""
)
_NEW_SHAPE = word_set(
    """uses use calls call delegates delegate lives live imports import shares share goes go reads read takes take
    sits holds owns re-exports exports wraps relies builds just only focuses follows consists"""
)
_BESIDE_CODE = v.TEST_NOUNS | word_set(
    """fixture fixtures docs doc documentation docstring docstrings comment comments readme changelog typo typos lint
    temp temporary scratch debug debugging artifacts artefacts branch branches worktree worktrees history commits
    script scripts reproduction repro after containers processes plan notes"""
)
_OF_SHAPE = _BESIDE_CODE | word_set(
    """helper helpers private internal shared constant constants module package import imports annotations hints type
    types alias callers sites references dataclass readability cache unused dead duplicate duplicated redundant
    easier readable simpler cleaner shorter"""
)
_OF_USE = word_set("support flag flags option options feature features endpoint endpoints command fallback deprecated")
_SEEN_BY_USERS = word_set("message messages output log logs rows records entries data ui layout wording")
_MENDABLE = word_set("typo typos import imports lint linter formatting docstring docstrings comment comments docs")
_OBJECT_WORDS = 6


class Refactors:
    """Is told each clause of a report in turn."""

    def __init__(self) -> None:
        self.meant = ""
        self._named = self._opening = ""
        self._claim: Claim | None = None
        self._differs = False
        self._may_differ = False
        """This outweighs the word "refactor", but not a claim that behaviour is unchanged."""
        self._acting: set[str] = set()

    def read(self, clause: Clause, setting: Setting, verbs: Sequence[tuple[int, bool]]) -> None:
        text = clause.sentence.text
        acts = [(clause.words[at], _object(clause, at, is_passive)) for at, is_passive in verbs]
        on_code = [verb for verb, things in acts if not _is_beside_code(things)]
        if on_code:
            self._opening = self._opening or text
            # "Added X and cleaned up the helper" opens with something else.
            self._named = self._named or (text if on_code[0] in _REFACTORED and not self._acting else "")
            self._acting.add(text)
        elif (
            not self._acting
            and clause.asserts(_NAMES_REFACTOR)
            and not _is_beside_code([*clause.words, *_things(clause.tokens)])
        ):
            self._named = self._named or text
        keeps = _keeps(clause)
        if (
            keeps
            and not self._claim
            and _is_of_the_whole(clause, setting, text in self._acting and text != self._opening)
        ):
            self._claim = claim_in(clause, ClaimKind.UNAFFECTED)._replace(names=(BEHAVIOUR,))
        if not keeps and clause.asserts(_MEANT) and not clause.is_past():
            self.meant = self.meant or text
        self._differs |= not all(_reshapes(verb, things) for verb, things in acts) or (not keeps and _differs(clause))
        self._may_differ |= _may_differ(clause, keeps=keeps) and not _is_beside_code(clause.words)

    def found(self) -> tuple[str, Claim | None]:
        """The sentence that makes it a refactor, and the claim if it says outright that behaviour is unchanged."""
        if self._differs or self.meant or (self._may_differ and not self._claim):
            return "", None
        return self._claim.quote if self._claim else self._named, self._claim


def tells_of_a_bug(claim: Claim) -> bool:
    """A fixed typo or import is none, and a refactor may well hold one."""
    is_fix = claim.kind in (ClaimKind.FIXED, ClaimKind.ROOT_CAUSE)
    return is_fix and _MENDABLE.isdisjoint(re.findall(r"\w+", claim.quote.lower()))


def _object(clause: Clause, at: int, is_passive: bool) -> list[str]:
    tokens = clause.tokens[:at] if is_passive else clause.tokens[at + 1 : at + 1 + _OBJECT_WORDS]
    return _things([*(tokens or clause.label)])


def _things(tokens: Sequence[Token]) -> list[str]:
    """Up to the first preposition. A file that holds no product code stands as `docs`."""
    things: list[str] = []
    for token in tokens:
        if things and (token.word in v.PREPOSITIONS or token.word in ("and", "so", "that", ",")):
            break
        things.append("docs" if token.word == "<path>" and not _is_source(token.text) else token.word)
    return things


def _is_beside_code(things: Sequence[str]) -> bool:
    return not _BESIDE_CODE.isdisjoint(things) or list(things) == ["up"]


def _reshapes(verb: str, things: Sequence[str]) -> bool:
    if verb in v.FIXING:
        return not _MENDABLE.isdisjoint(things)
    is_seen = not (_OF_USE.isdisjoint(things) and _SEEN_BY_USERS.isdisjoint(things[-1:]))
    return not _OF_SHAPE.isdisjoint(things) or (verb in _RESHAPED and not is_seen)


def _keeps(clause: Clause) -> bool:
    return clause.asserts(_KEEPS) and (clause.words[-1] != "nfc" or len(clause.words) == 1)


def _is_of_the_whole(clause: Clause, setting: Setting, is_of_a_later_act: bool) -> bool:
    spans = _KEEPS.spans(clause.words, clause.head)
    around = [word for at, word in enumerate(clause.words) if not any(start <= at < end for start, end in spans)]
    is_narrowed = not _NARROWS.isdisjoint(around) or _has_exception(clause)
    # As in "error behaviour is unchanged".
    is_narrowed |= all(clause.words[at] in _BEHAVES and clause.word(at - 1) not in _THE_CODE for at, _ in spans)
    is_narrowed |= "there" in around[1:]
    is_narrowed |= all(clause.words[at] in _CONDUCT and clause.word(at - 1) not in _WHOLE for at, _ in spans)
    return not (is_narrowed or is_of_a_later_act or (setting.is_entry() and clause.before))


def _has_exception(clause: Clause) -> bool:
    return any(token.word in ("except", "apart", "otherwise", "but") for token in clause.sentence.tokens[:200])


def _may_differ(clause: Clause, *, keeps: bool) -> bool:
    words = clause.words
    is_news = "now" in words[1:] and clause.word(words.index("now", 1) - 1) not in ("is", "are")
    aims = (after for word, after in pairwise(words) if word == "to" and not _REFACTORED.isdisjoint(words))
    return (
        _TO_BEHAVE.occur(words)
        or (_SO_THAT.occur([token.word for token in clause.sentence.tokens[:200]]) and _OF_SHAPE.isdisjoint(words))
        or (keeps and _has_exception(clause))
        or (is_news and _NEW_SHAPE.isdisjoint(words) and v.PASSING.isdisjoint(words))
        or any(aim.isalpha() and aim not in _AIMS and aim not in v.DETERMINERS for aim in islice(aims, 1))
    )


def _differs(clause: Clause) -> bool:
    if tells_new_behaviour(clause):
        after = clause.words[clause.words.index("now") + 1 :][:2]
        if _NEW_SHAPE.isdisjoint(after) and _RESHAPED.isdisjoint(after) and v.TEST_NOUNS.isdisjoint(clause.words):
            return True
    return any(start < clause.denied_from or clause.word(start) == "no" for start, _ in _DIFFERS.spans(clause.words))


def _is_source(path: str) -> bool:
    # Its patterns take a tenth of an idle stop to compile.
    from couldfail.core.roles import Role, role_of

    return role_of(path) is Role.SOURCE
