"""Cut a sentence into clauses, and work out how far each denial, hedge or condition reaches."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.commands import LINT_TOOLS, TEST_TOOLS, TYPE_TOOLS
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.tokens import Sentence, Token
from couldfail.claims.parser.vocabulary import word_set

# Bounds the work that a rule can do on one clause.
_LONGEST = 80
_LABEL_ENDS = word_set(": — → |")
_BREAKS = _LABEL_ENDS | word_set("; but so because although though however whereas while which since")
_JOINS = word_set(", and then")
_OPENERS = word_set("also now finally additionally next first second lastly plus just successfully already <yes> yes")
_VERBS = v.AUXILIARIES | v.MODALS | v.SPEAKERS | v.PASSING | word_set("fail fails works compiles it they now remains")
_PAST_FORMS = v.CHANGING | v.FIXING | v.REPORTING
_STATES = word_set(
    "clean valid complete ok ready good live healthy unchanged unaffected untouched cleanly builds failing"
)
_TALLIES = word_set("passed passing pass failed failing fail failures failure skipped ignored pending total errors")
_OBJECTS = v.DETERMINERS | word_set("<code> <path> <n> no")
_CHECKS = v.TEST_NOUNS | TEST_TOOLS | LINT_TOOLS | TYPE_TOOLS | word_set("<cmd> build types linter linting checks ci")
_ORDERS = word_set(
    """run rerun re-run verify confirm make add remove update use try see keep create open push merge deploy wait change
    replace implement write move delete apply get fix check restart install review look click start test"""
)
_ALSO_NOUNS = word_set("run fix check change test review merge deploy push update")
_PURPOSES = word_set("make ensure verify confirm check see get keep be have pass prove validate show know tell claim")
_LOCAL_DOUBTS = v.MODALS | word_set("seem seems appear appears need needs requires")
_EMBEDDING = word_set("that confirm verify check ensure sure see show say")
_HARMLESS = Phrases(
    """
    can confirm|see
    can no longer
    not only
    once more|again
    """
)
_PAST = Phrases(
    """
    before my|the|this|these|that|any|i|we|applying|making|changes|fix|it
    before $
    before ,
    previously|originally|initially|earlier|formerly !failing|failed|broken|skipped|red|passing|flaky|reported
    used to
    at first
    prior to
    without|reverting|reverted|stashing my|the|this *2 fix|change|changes|patch
    with|on|against the old|original|unfixed|unpatched|previous|reverted
    with *3 reverted|stashed
    was|were|had been? all|already|still? passing|green|failing|red|broken
    """
)
_STILL = Phrases(
    """
    now|still
    and after|with
    as before
    after *4 and before
    """
)


class Clause:
    __slots__ = ("before", "denied_from", "doubted_from", "head", "joint", "label", "sentence", "tokens", "words")

    def __init__(
        self,
        sentence: Sentence,
        tokens: list[Token],
        joint: str,
        label: list[Token],
        head: int,
        before: "Clause | None",
    ) -> None:
        self.sentence, self.tokens, self.before = sentence, tokens, before
        self.words = words = [token.word for token in tokens]
        self.joint = joint
        """The word or sign that ties it to the clause before, `(` for an aside, or nothing."""
        self.label = label
        """As in "Tests: 3 passed", or the cells to its left."""
        while head + 1 < len(words) and words[head] in _OPENERS:
            head += 1
        self.head = head
        """Where the clause proper starts, after a phrase such as "In the end,"."""
        self.doubted_from, self.denied_from = _reach(words, joint, head)

    def holds(self, at: int) -> bool:
        """Whether what starts at this word is asserted."""
        return at <= self.doubted_from and at <= self.denied_from

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def asserts(self, phrases: Phrases) -> bool:
        spans = phrases.spans(self.words, self.head)
        return bool(spans) and any(self.holds(start) for start, _ in spans)

    def is_first_person(self) -> bool:
        return not v.SPEAKERS.isdisjoint(self.words)

    def is_past(self) -> bool:
        words = [*(token.word for token in self.label), ",", *self.words]
        return _PAST.occur(words) and not _STILL.occur(self.words)


def read_clauses(sentence: Sentence, *, imagined: bool) -> list[Clause]:
    """`imagined` is for a sentence in a plan or the like, where only "I did" is asserted."""
    clauses = _clauses(sentence, sentence.tokens, imagined, None)
    with_asides = []
    for clause in clauses:
        with_asides.append(clause)
        for at, token in [*((0, token) for token in clause.label[-8:]), *enumerate(clause.tokens)]:
            if token.aside:
                with_asides += _clauses(sentence, token.aside, at >= clause.doubted_from, clause)
    return with_asides


def _clauses(sentence: Sentence, tokens: Sequence[Token], imagined: bool, host: Clause | None) -> list[Clause]:
    clauses: list[Clause] = []
    label: list[Token] = []
    parts = list(_parts(tokens))
    for number, (joint, part) in enumerate(parts):
        following = parts[number + 1][0] if number + 1 < len(parts) else ""
        for tie, group, head in _groups(joint, part):
            before = clauses[-1] if clauses else host
            clause = Clause(sentence, group, tie if clauses or not host else "(", label, head, before)
            if _inherits_doubt(clause, imagined) or (sentence.asks and not _precedes_question(clause, following)):
                clause.doubted_from = -1
            if tie in _JOINS and before and before.denied_from < len(before.words) and "or" in clause.words[:3]:
                clause.denied_from = -1
            clauses.append(clause)
            label = label if joint == "|" else []
        if following in _LABEL_ENDS and (joint == "|" or not _has_verb(part) or len(part) < 3):
            label = (label + part)[:_LONGEST]
    return clauses


def _precedes_question(clause: Clause, following: str) -> bool:
    """As in "Pushed; shall I open a PR?"."""
    first = clause.word(0)
    asking = first in v.AUXILIARIES or first in ("why", "what", "how", "which", "who", "where")
    return not asking and (following in (";", "—", "but", "so") or (first in _PAST_FORMS and not clause.before))


def _inherits_doubt(clause: Clause, imagined: bool) -> bool:
    before = clause.before
    if clause.word(clause.head) in v.SPEAKERS and not (before and before.word(0) in v.CONDITIONS):
        return False
    if imagined:
        return True
    if before is None or before.doubted_from >= len(before.words) or clause.joint == "(":
        return False
    if clause.joint in (":", "→"):
        return before.doubted_from <= 0 or before.word(before.doubted_from) not in v.CONDITIONS
    if clause.joint not in (*_JOINS, "so", "which"):
        return False
    if clause.joint == "," and before.joint == "so" and before.word(0) == "that" and before.before:
        return before.before.doubted_from < len(before.before.words)
    # "It should be safe, and all tests pass": a modal does not reach a clause with a subject of its own.
    has_subject = clause.word(0) in v.DETERMINERS or clause.word(0) in _CHECKS
    is_local = before.word(before.doubted_from) in _LOCAL_DOUBTS and before.word(0) not in v.CONDITIONS
    if has_subject and is_local and clause.joint != "so" and _EMBEDDING.isdisjoint(before.words[1:]):
        return before.words[:2] in (["it", "seems"], ["it", "appears"])
    # "It retries when the lock is held, and all tests pass": a condition in mid-clause ends at the comma.
    if before.doubted_from > before.head and before.word(before.doubted_from) in (*v.CONDITIONS, "to"):
        return clause.word(0) not in _PAST_FORMS and clause.joint == "and"
    return clause.word(0) not in _PAST_FORMS or before.doubted_from <= 0 or "be" in before.words


def _reach(words: list[str], joint: str, head: int) -> tuple[int, int]:
    """Where doubt and denial start."""
    harmless = {start for start, _ in _HARMLESS.spans(words)}
    doubted = denied = _LONGEST * 4
    for at in reversed(range(len(words))):
        word, following = words[at], words[at + 1] if at + 1 < len(words) else ""
        if at in harmless:
            continue
        if word in v.DENIALS:
            denied = at if at >= head or word != "without" else denied
        elif (
            word in v.DOUBTS
            or (word == "to" and following in _PURPOSES and words[at - 1][:8] != "continue")
            or (word in ("what", "how") and following in ("it", "this", "that"))
        ) or (word, following) == ("checks", "that"):
            doubted = at
    if _is_order(words[head:]) or (joint == "so" and words[0] == "that"):
        doubted = -1
    return doubted, denied


def _is_order(words: list[str]) -> bool:
    if len(words) < 2 or words[0] not in _ORDERS:
        return False
    if words[0] in _ALSO_NOUNS or words[0] == "make":
        return words[1] in _OBJECTS or words[1] in ("sure", "<cmd>", "it", "them")
    return True


def _parts(tokens: Sequence[Token]) -> Iterator[tuple[str, list[Token]]]:
    joint, part = "", list[Token]()
    for at, token in enumerate(tokens):
        if token.word == "→" and part and part[-1].word == "<path>" and _word(tokens, at + 1) == "<path>":
            part.append(Token("to", token.text))
        elif token.word in _BREAKS:
            if part:
                yield joint, part
            joint, part = token.word, []
        elif len(part) == _LONGEST:
            yield joint, part
            joint, part = "and", [token]
        else:
            part.append(token)
    if part:
        yield joint, part


def _word(tokens: Sequence[Token], at: int) -> str:
    return tokens[at].word if at < len(tokens) else ""


def _groups(joint: str, part: list[Token]) -> Iterator[tuple[str, list[Token], int]]:
    """Split at commas and "and" only where both sides have a verb, so that lists stay whole."""
    pieces: list[tuple[int, int]] = []
    start = 0
    for at in range(len(part) + 1):
        if at == len(part) or (part[at].word in _JOINS and _word(part, at + 1) != "after"):
            if at > start:
                pieces.append((start, at))
            start = at + 1
    if not pieces:
        return
    verbs = [number for number, (start, end) in enumerate(pieces) if _has_verb(part[start:end])]
    first, head = 0, 0
    if verbs and part[pieces[0][0]].word not in _CHECKS:
        head = pieces[verbs[0]][0] - pieces[0][0]
    for last_verb, number in pairwise(verbs):
        if _is_tally(part, pieces[number][0]) and any(token.word in _TALLIES for token in part[: pieces[number][0]]):
            continue
        opening = _subject_start(part, pieces, last_verb, number)
        yield joint, part[pieces[first][0] : pieces[opening - 1][1]], head
        between = part[pieces[opening - 1][1] : pieces[opening][0]]
        first, head, joint = opening, 0, between[0].word
    yield joint, part[pieces[first][0] : pieces[-1][1]], head


def _subject_start(part: list[Token], pieces: list[tuple[int, int]], last_verb: int, number: int) -> int:
    """In "Fixed it, and lint, types and tests pass", the piece at which the list of subjects starts."""
    words = [token.word for token in part[slice(*pieces[number])]]
    if words[0] in _VERBS or words[0] in _PAST_FORMS or words[0] == "all" or _CHECKS.isdisjoint(words):
        return number
    opening = number
    while opening - 1 > last_verb and any(token.word in _CHECKS for token in part[slice(*pieces[opening - 1])]):
        if part[pieces[opening - 1][0] - 1].word == "and" and part[pieces[opening][0] - 2].word == ",":
            break
        opening -= 1
    return opening


def _is_tally(part: Sequence[Token], at: int) -> bool:
    return _word(part, at) == "<n>" and _word(part, at + 1) in _TALLIES


def _has_verb(tokens: Sequence[Token]) -> bool:
    words = [token.word for token in tokens]
    if (
        words[0] in ("no", "not", "nothing")
        or (words[0], tokens[0].text) == ("<n>", "0")
        or words[-1] in _STATES
        or _is_tally(tokens, 0)
    ):
        return True
    if len(words) == 2 and words[0] in ("clean", "green"):
        return True
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if before in v.DETERMINERS and before not in ("all", "both", "this", "that"):
            continue
        if word in _VERBS or word in _PAST_FORMS:
            return True
        if word.endswith("ed") and (not after or after in _OBJECTS or after in v.PREPOSITIONS):
            return True
        if word.endswith(("s", "ing")) and after in v.DETERMINERS and after != "all" and word not in v.PREPOSITIONS:
            return True
    return False
