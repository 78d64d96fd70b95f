"""What the rules for commits, pushes, pull requests and deployments share."""

from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.vocabulary import word_set

WORK = word_set(
    """change changes work fix fixes everything it they all both branch commit commits tag update updates edits
    this that <sha> <code> <path>"""
)
_LONG_AGO = word_set("earlier previously ago")


def says(clause: Clause, phrases: Phrases) -> bool:
    for start, end in phrases.spans(clause.words, clause.head):
        is_relative = clause.word(start) == "that" and start > 0
        # In "refs are packed and pushed", the second verb has the first one's subject.
        earlier = clause.before
        is_general = (
            start == 0
            and clause.joint in ("and", ",", "then")
            and earlier is not None
            and clause.words[0].endswith("ed")
            and not word_set("is are be gets get").isdisjoint(earlier.words)
            and WORK.isdisjoint(earlier.words)
        )
        is_old = not _LONG_AGO.isdisjoint(clause.words)
        if (
            clause.holds(start)
            and not (is_relative or is_general or is_old)
            and clause.word(end) not in ("nothing", "no")
        ):
            return True
    return False


def nearby(clause: Clause) -> list[Token]:
    """The clause's own tokens, and those of a label's value after it: "Committed: abc1234"."""
    tokens = [inner for token in clause.tokens for inner in (token, *token.aside[:8])]
    following = clause.sentence.tokens[:200]
    end = next((at for at, token in enumerate(following) if token is clause.tokens[-1]), len(following))
    if [token.word for token in following[end + 1 : end + 2]] in ([":"], ["—"], ["→"]):
        tokens += following[end + 2 : end + 5]
    return tokens


def first_of(clause: Clause, word: str) -> str:
    tokens = nearby(clause)
    for at, token in enumerate(tokens):
        if token.word == word and tokens[at - 1].word not in ("of", "after", "onto", "from", "since", "over"):
            return token.text
    return ""
