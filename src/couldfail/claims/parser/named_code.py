"""The functions, classes and tests that a clause says were added or changed."""

import re
from collections.abc import Iterator, Sequence

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.files import action_of
from couldfail.claims.parser.model import Claim, ClaimKind
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.topics import claim_in

_FILLERS = v.DETERMINERS | v.word_set(
    ", and <n> new both all also function functions method methods class classes helper helpers test tests"
)
_ABOUT_CODE = v.word_set(
    "test tests docs documentation example examples usage usages call calls callers import imports mocks references"
)
"""In "updated the `load` tests", `load` itself has not changed."""
_NAME = re.compile(r"(?:\w+\.)*([A-Za-z_]\w*)(\(.*\))?")


def named_code(clause: Clause, verbs: list[tuple[int, bool]]) -> Iterator[Claim]:
    """Only the verb's own objects get an action. The rest may have changed by way of other code."""
    tokens, claim = clause.tokens, claim_in(clause, ClaimKind.DONE)
    for at, is_passive in verbs:
        verb = clause.words[at]
        if verb in v.DELETING or verb in v.MOVING or verb in ("replaced", "inlined", "merged", "split"):
            continue
        own = _listed(tokens[clause.head : at] if is_passive else tokens[at + 1 :])
        action = None if verb in v.FIXING else action_of(verb)
        yield from (claim._replace(names=(name,), action=action) for name in own)
        places = (n for n in range(at + 1, min(at + 7, len(tokens))) if tokens[n].word in ("to", "in"))
        if not is_passive and (place := next(places, 0)):
            yield from (claim._replace(names=(name,)) for name in _listed(tokens[place + 1 :]))
    if "now" in clause.words and clause.holds(0) and len(subjects := _listed(tokens)) > 1:
        yield from (claim._replace(names=(name,)) for name in subjects)


def _listed(tokens: Sequence[Token]) -> list[str]:
    names = []
    for token in tokens:
        is_code = token.word in ("<code>", "<test>") or (token.word[0] != "<" and "_" in token.word)
        if is_code and (found := _NAME.fullmatch(token.text)):
            names.append(found[1])
        elif names and token.word in _ABOUT_CODE:
            return []
        elif not is_code and token.word not in _FILLERS:
            break
    return names
