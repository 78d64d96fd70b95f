"""Checks that a report offers as its verification, in a list, a pasted output or a sentence."""

from collections.abc import Iterator, Sequence

from couldfail.claims.parser import commands
from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.model import Claim, ClaimKind, Scope
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.subjects import checks_named
from couldfail.claims.parser.tallies import with_tally
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.topics import Setting, Topic, claim_in, names_verification
from couldfail.claims.parser.vocabulary import word_set

_VERIFIED_WITH = Phrases(
    """
    verified|re-verified|reverified|validated|tested|confirmed *7 with|using|via|by|against|through
    """
)
_TESTED = Phrases(
    """
    i|we ~ tested|retested
    ^ tested|retested
    ran|reran *4 script|reproduction|repro|reproducer|tests|suite
    """
)
_AS_HOPED = Phrases(
    """
    works|work|worked|behaves
    as expected
    ^ it|they ~ returns|return|prints|produces|outputs
    ^ confirmed|verified
    ^ it|they confirmed|confirms|confirm
    ^ found|saw no regressions
    """
)
_RAN = Phrases("ran|reran|re-ran|executed")
_RESULT_LINES = word_set("ok tests test suites pass passed <n> ran <yes>")


def read_verification(clause: Clause, setting: Setting) -> list[Claim]:
    blank = claim_in(clause, ClaimKind.TESTS)
    return _listed(clause, setting, blank) or _tried_out(clause, blank)


def _listed(clause: Clause, setting: Setting, blank: Claim) -> list[Claim]:
    """Checks given as the verification, with no word of how they went."""
    tokens = _offered(clause, setting)
    if not tokens:
        return []
    said = [inner.word for token in clause.sentence.tokens[:200] for inner in (token, *token.aside[:20])]
    if not v.TROUBLE.isdisjoint(said) and "verified" not in clause.words:
        return []
    return [claim for claim in checks_named(tokens, blank) if not commands.only_rewrites(claim.command)]


def _tried_out(clause: Clause, blank: Claim) -> list[Claim]:
    """ "I tested it and it works"."""
    earlier = clause.before
    if not earlier or clause.joint not in ("and", "—", ":", ";") or not earlier.asserts(_TESTED):
        return []
    if not clause.asserts(_AS_HOPED) or not v.TROUBLE.isdisjoint(clause.words):
        return []
    named = checks_named(earlier.tokens, blank) if earlier.asserts(_RAN) else []
    return [claim._replace(passed=None, total=None) for claim in named] or [blank._replace(scope=Scope.SCRIPT)]


def _offered(clause: Clause, setting: Setting) -> Sequence[Token]:
    words = clause.words
    for start, end in _VERIFIED_WITH.spans(words):
        if clause.holds(start) and clause.denied_from >= end:
            return clause.tokens[end:]
    is_listed = setting.topic is Topic.VERIFIED or setting.block.ticked is True
    is_listed = is_listed or names_verification([token.word for token in clause.label])
    for start, end in _RAN.spans(words):
        if clause.holds(start) and (is_listed or "successfully" in words):
            return [token for token in clause.tokens[end:] if token.word != "successfully"]
    if not is_listed or not clause.holds(0) or clause.joint == "(":
        return ()
    if words[0] == "<cmd>" and v.AUXILIARIES.isdisjoint(words):
        return clause.tokens
    return clause.tokens if setting.block.ticked and len(words) < 3 and setting.topic is Topic.VERIFIED else ()


def commands_in(text: str) -> Iterator[tuple[int, str]]:
    """The lines of a fenced block that are commands, each with its offset in lines."""
    for offset, line in enumerate(text.split("\n")):
        command = line.strip().removeprefix("$ ").removeprefix("> ").partition(" #")[0].rstrip("\\ ")
        if commands.is_command(command):
            yield offset, command


def read_output(clause: Clause, setting: Setting) -> list[Claim]:
    """One line of a fenced block that the report offers as its own result."""
    words = clause.words
    blank = claim_in(clause, ClaimKind.TESTS)._replace(scope=Scope.UNSTATED)
    claim = with_tally(blank, clause.sentence.tokens)
    first = clause.sentence.tokens[0].word
    if claim.passed is None or first not in _RESULT_LINES or ("passed" not in words and claim.failed != 0):
        return [claim] if claim.passed and "passing" in words and first == "<n>" else []
    opening = [token.word for token in clause.sentence.tokens[:2]]
    unit = {"suites": "suite", "files": "file"}.get(opening[1], "") if opening[0] == "test" else ""
    subject = next((known for known in checks_named(setting.recent, blank) if known.kind is ClaimKind.TESTS), blank)
    return [claim._replace(unit=unit, scope=subject.scope, names=subject.names, command=subject.command)]
