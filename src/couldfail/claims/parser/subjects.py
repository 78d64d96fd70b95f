"""Which check a noun phrase names, and for tests, which ones and how many."""

from collections.abc import Iterator, Sequence

from couldfail.claims.parser import commands
from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.model import Claim, ClaimKind, Scope
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.vocabulary import word_set

_TOOLS = (commands.LINT_TOOLS | commands.TYPE_TOOLS) - word_set("lint fmt typecheck type-check")
_SCRIPTS = word_set("script scripts repro reproduction reproducer")
_GENERAL = word_set("check checks gates gate verification verifications validation validations precommit")
_PARTS = word_set("case cases scenario scenarios assertions examples selection subset")
_NOUNS = {
    **dict.fromkeys(v.TEST_NOUNS | commands.TEST_TOOLS, ClaimKind.TESTS),
    **dict.fromkeys(word_set("build builds compile compilation rebuild"), ClaimKind.BUILD),
    **dict.fromkeys(
        commands.LINT_TOOLS | word_set("linter linters linting lints formatting formatter"), ClaimKind.LINT
    ),
    **dict.fromkeys(commands.TYPE_TOOLS | word_set("types typechecks typechecking type-checking"), ClaimKind.TYPES),
    **dict.fromkeys(word_set("typechecker type-checker type-checks typescript"), ClaimKind.TYPES),
    **dict.fromkeys(word_set("ci ci/cd pipeline pipelines workflow workflows circleci buildkite"), ClaimKind.CI),
}
_PAIRS = {
    "type": ClaimKind.TYPES,
    "format": ClaimKind.LINT,
    "style": ClaimKind.LINT,
    "github": ClaimKind.CI,
    "pr": ClaimKind.CI,
}
_SECONDS = word_set("check checks checking checker actions")
_TRAILERS = (
    v.LINKS
    | _GENERAL
    | _PARTS
    | word_set(
        """run runs results result status step steps job jobs file files command commands package packages output hooks
        target task continue continues to <n> <ratio> <about> <path> <code> <cmd> <ref> came come comes back went turned
        ran looks look checking checker actions above below here themselves itself too"""
    )
)
_IN_THE_PROGRAM = word_set("health nil null bounds permission auth guard length signature input form token <code>")
_WHOLE = word_set("all full entire whole complete every")
_UNQUALIFYING = (
    v.DETERMINERS
    | v.LINKS
    | v.TEST_NOUNS
    | commands.TEST_TOOLS
    | _WHOLE
    | _GENERAL
    | word_set(
        """<n> <ratio> <about> of out go cargo npm pnpm yarn bun make mix local project project's repo repo's repository
        automated final total case cases run runs ran reran re-ran running file files package packages results result
        i we selection latest current status verified confirmed"""
    )
) - {"e2e", "<test>", "doctest", "doctests"}
_UNITS = {"suites": "suite", "files": "file", "packages": "package", "modules": "file", "crates": "package"}
_CUTS = (v.PREPOSITIONS - {"of"}) | word_set("i we that covering related touching using")
_BEFORE_PHRASE = v.AUXILIARIES | word_set("the a an")
_COUNT_LEADS = word_set("new existing remaining other full same original now only")
_NAMED = word_set("<path> <test> <code>")
_PLACES = word_set("in for under from covering related touching around")
_EVERYWHERE = word_set("repo repository project codebase workspace total ci parallel isolation me")


def conjuncts(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    group: list[Token] = []
    for token in (*tokens, Token(",", "")):
        if token.word not in (",", "and", "plus"):
            group.append(token)
        elif group:
            yield group
            group = []


def checks_named(tokens: Sequence[Token], blank: Claim) -> list[Claim]:
    """A copy of `blank` for each check in a list such as "the build, `ruff check` and all 12 tests"."""
    claims: list[Claim] = []
    waiting: list[Token] = []
    for group in conjuncts(tokens):
        named = _named(group, blank)
        # "all unit and integration tests" is one phrase.
        if named and waiting and named[0].kind is ClaimKind.TESTS and not named[0].command:
            joined = _named([*waiting, *group], blank)
            uncounted = any(token.word == "<n>" for token in group)
            named = [claim._replace(passed=None, total=None) if uncounted else claim for claim in joined or named]
        is_modifier = group[0].word not in v.PREPOSITIONS and group[-1].word not in v.REPORTING and len(group) < 5
        waiting = [*waiting[-8:], *group] if not named and is_modifier else []
        claims += named
    return claims


def for_command(command: str, blank: Claim) -> list[Claim]:
    claims = []
    for kind in commands.kinds_checked(command):
        scope, names = commands.tests_selected(command) if kind is ClaimKind.TESTS else (None, ())
        claims.append(blank._replace(kind=kind, command=command, scope=scope, names=names))
    return claims


def _named(group: list[Token], blank: Claim) -> list[Claim]:
    start = _phrase_start(group)
    cut = next((at for at in range(start + 1, len(group)) if group[at].word in _CUTS), len(group))
    head, rest = group[start:cut], group[cut:]
    if not head or head[0].word in v.PREPOSITIONS:
        return []
    inside = [*head, *(token for host in head for token in host.aside[:1] if len(host.aside) == 1)]
    command = next((token.text for token in inside if token.word == "<cmd>"), "")
    kind, at = _head_noun(head)
    if command and (claims := for_command(command, blank)):
        return [_counted(claim, head) if claim.kind is ClaimKind.TESTS else claim for claim in claims]
    if kind is None:
        return []
    if kind is not ClaimKind.TESTS:
        return [blank._replace(kind=kind, names=tuple(token.word for token in head if token.word in _TOOLS))]
    scope, names = _scope(head, at, rest)
    return [_counted(blank._replace(kind=kind, scope=scope, names=names), head)]


def _phrase_start(group: list[Token]) -> int:
    """Skip "I confirmed that", and "With the fix" before "all tests"."""
    start = 0
    for at, token in enumerate(group[:-1]):
        if token.word in v.REPORTING or token.word in ("confirm", "confirms", "shows", "confirming", "running"):
            start = at + 1 + (group[at + 1].word == "that")
        elif token.word == "with" and group[at + 1].word == "all":
            start = at + 1
        elif group[start:] and group[start].word in v.PREPOSITIONS and at > start + 1 and token.word in ("all", "the"):
            start = at
    return start


def _head_noun(head: list[Token]) -> tuple[ClaimKind | None, int]:
    words = [token.word for token in head]
    general = -1
    for at in reversed(range(len(words))):
        word = words[at]
        if word in _NOUNS:
            return ClaimKind.CI if "ci" in words[:at] and word not in v.TEST_NOUNS else _NOUNS[word], at
        if word in _PAIRS and (len(words) == 1 or not _SECONDS.isdisjoint(words[at + 1 : at + 2])):
            return (None if words == ["pr"] else _PAIRS[word]), at
        if word in _SCRIPTS or (word == "<path>" and _is_runnable(head[at].text) and _NOUNS.keys().isdisjoint(words)):
            return ClaimKind.TESTS, at
        if word == "<code>" and (kind := _task_kind(head[at].text)):
            return kind, at
        if word in _GENERAL or word in _PARTS:
            general = max(general, at)
        elif word not in _TRAILERS:
            break
    if general < 0 or not _IN_THE_PROGRAM.isdisjoint(words):
        return None, -1
    return ClaimKind.TESTS, general


def _task_kind(name: str) -> ClaimKind | None:
    """For a task named alone, as in `lint:fix`. A function such as `build_index` is none."""
    kinds = commands.kinds_checked(name) if frozenset(" (_").isdisjoint(name) else []
    return kinds[0] if kinds and kinds[0] is not ClaimKind.TESTS else None


def _is_runnable(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return any(part in name for part in ("test", "spec", "repro", "verify", "check"))


def _scope(head: list[Token], noun: int, rest: list[Token]) -> tuple[Scope, tuple[str, ...]]:
    words = [token.word for token in head]
    named = [token.text for token in head if token.word in _NAMED]
    for token in (*head, *rest):
        if all(inner.word in _NAMED or inner.word in (",", "and") for inner in token.aside):
            named += [inner.text for inner in token.aside if inner.word in _NAMED]
    if words[noun] in _SCRIPTS or (words[noun] == "<path>" and "test" not in named[0] and "spec" not in named[0]):
        return Scope.SCRIPT, tuple(named)
    if words[noun] in _GENERAL:
        return Scope.CHECKS, ()
    opening = max((at for at in range(noun) if words[at] in _BEFORE_PHRASE), default=0)
    qualifiers = [word for word in words[opening : noun + 1] if word not in _UNQUALIFYING and word[0] != "<"]
    names = tuple(dict.fromkeys([*qualifiers, *named, *places(rest)]))
    counted = "<n>" in words[:noun] and words[0] != "<n>"
    if names or (
        _WHOLE.isdisjoint(words) and (counted or words[0] in ("some", "both", "these", "those", "this", "that"))
    ):
        return Scope.SOME, names
    if rest and rest[0].word in ("i", "we", "that"):
        return Scope.SOME, ()
    return (Scope.UNSTATED if _WHOLE.isdisjoint(words) else Scope.ALL), ()


def places(tokens: Sequence[Token]) -> list[str]:
    """`auth` from "in the auth package"."""
    if not tokens or tokens[0].word not in _PLACES:
        return []
    end = next((at for at in range(2, len(tokens)) if tokens[at].word in _CUTS or tokens[at].word == ","), len(tokens))
    phrase = tokens[1:end]
    if named := [token.text for token in phrase if token.word in _NAMED]:
        return named
    ignored = _UNQUALIFYING | _EVERYWHERE | _TRAILERS | word_set("module modules directory folder and seconds under")
    return [token.text for token in phrase[:4] if token.word not in ignored and token.word[0].isalpha()]


def _counted(claim: Claim, head: list[Token]) -> Claim:
    words = [token.word for token in head]
    at = next((at for at, word in enumerate(words) if word in ("<n>", "<ratio>")), -1)
    # A number after another word, as in "Python 3 tests", counts nothing.
    if at < 0 or (at and words[at - 1] not in v.DETERMINERS and words[at - 1] not in _COUNT_LEADS):
        return claim
    passed, _, total = head[at].text.partition("/")
    if words[at + 1 : at + 2] in (["of"], ["out"]):
        total = next((token.text for token in head[at + 1 : at + 5] if token.word == "<n>"), "")
    elif not total and "all" in words[:at]:
        total = passed
    return claim._replace(passed=int(passed), total=int(total) if total else None, unit=unit_of(words[at:]))


def unit_of(words: Sequence[str]) -> str:
    return next((_UNITS[word] for word in words if word in _UNITS), "")
