"""Claims that tests, a build, a linter, a type checker or CI pass."""

from collections.abc import Sequence

from couldfail.claims.parser import commands
from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.clauses import Clause
from couldfail.claims.parser.model import Claim, ClaimKind, Scope
from couldfail.claims.parser.phrases import Phrases
from couldfail.claims.parser.subjects import checks_named, for_command, places
from couldfail.claims.parser.tallies import with_tally
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.topics import Setting, claim_in
from couldfail.claims.parser.verification import read_verification
from couldfail.claims.parser.vocabulary import word_set

_COMPLAINTS = word_set("errors error issues warnings failures failure problems violations offenses findings complaints")
_GOOD_RESULT = Phrases(
    """
    @passing
    clean|ok|okay|happy|success !up|to
    valid|compile|compiles|check clean|cleanly|out? $
    run|runs|ran|complete|completes|completed|finished|finishes|exits|exited|executed cleanly|successfully|fine|clean
    reports|reported|shows|found|finds|gives|produces|returns|has|have|with no|<n> new|remaining? @complaints
    run|runs|ran|complete|completes|completed|finished|finishes|executed without|with any|no? @complaints
    without any? @complaints
    ^ no|<n> new|remaining? @complaints
    no longer fail|fails|failing
    exit|exits|exited with? code|status? <n>
    works|worked $
    prints|produces|shows|returns|outputs|gives the? expected|correct|right output|result|results|value|values
    confirms|confirmed the|that? fix
    confirms|confirmed this|it $
    work|works|worked as expected
    runs|ran without raising|crashing|failing
    """,
    passing=v.PASSING,
    complaints=_COMPLAINTS,
)
_AFTER_RESULT = (
    v.ADVERBS
    | v.CONDITIONS
    | (v.PREPOSITIONS - word_set("to into onto through of over by around between"))
    | word_set(
        """, and too here as fine end end-to-end unchanged unmodified apart aside <n> <ratio> <yes> <cmd> clean green
        using"""
    )
) - {"all", "both", "each", "only"}
_SAID_OUTRIGHT = (
    (
        ClaimKind.BUILD,
        Phrases(
            """
            compiles|compiled|builds|built|compile|rebuilt successfully|cleanly|fine|clean|ok|correctly
            compiles|compiled|builds without|with no|any|zero|<n>? errors|warnings|issues
            compiles $
            ^ builds $
            ^ builds and runs|passes|works|all|tests
            compiles and|, runs|passes|works|all|tests
            it|everything|project|code|app|crate|package|workspace|module|site|branch|image ~ builds|compiles $
            successfully built|compiled|builds|compiles
            build|compilation ~ verified|confirmed
            no|<n> build|compile|compiler|compilation errors|warnings|failures
            """
        ),
    ),
    (
        ClaimKind.LINT,
        Phrases(
            """
            no|<n> new|remaining|more? lint|linter|linting|@tools errors|issues|warnings|violations|findings|failures
            lint-clean
            lints clean|cleanly
            """,
            tools=commands.LINT_TOOLS,
        ),
    ),
    (
        ClaimKind.TYPES,
        Phrases(
            """
            no|<n> new|remaining|more? type|typescript|ts|typing|@tools errors|issues
            typechecks|type-checks cleanly|fine|successfully
            it|everything|code|project ~ typechecks|type-checks
            """,
            tools=commands.TYPE_TOOLS,
        ),
    ),
    (
        ClaimKind.TESTS,
        Phrases(
            """
            no|<n> more|new|remaining? failing|failed|broken tests|specs
            no|<n> more|new|remaining? test failures
            no tests|test ~ fail|fails|failed|failing|broke
            none of the *2 tests ~ fail|fails|failed|failing|broke
            not a single? test ~ fails|failed|failing
            tested and working|works
            """
        ),
    ),
)
_STAND_INS = v.LINKS | word_set("it they this that these those everything them of which <n> <ratio> and is")
_NO_OBJECT = _AFTER_RESULT | (_STAND_INS - {"it", "them", "this", "that"} - v.AUXILIARIES)
_KEEPING = word_set("keep keeps keeping round")
_SHARING = v.FAILING | v.AUXILIARIES | word_set("compiles builds runs")


def read_checks(clause: Clause, setting: Setting) -> list[Claim]:
    blank = claim_in(clause, ClaimKind.TESTS)
    claims = [
        blank._replace(kind=kind, scope=Scope.UNSTATED if kind is ClaimKind.TESTS else None)
        for kind, phrases in _SAID_OUTRIGHT
        for span in phrases.spans(clause.words, clause.head)
        if _is_good(clause, *span)
    ]
    if not word_set("typescript types tsc").isdisjoint(clause.words) and "build" not in clause.words:
        claims = [claim._replace(kind=ClaimKind.TYPES) if claim.kind is ClaimKind.BUILD else claim for claim in claims]
    claims += _results(clause, setting, blank) or read_verification(clause, setting)
    return [] if claims and clause.is_past() else claims


def _results(clause: Clause, setting: Setting, blank: Claim) -> list[Claim]:
    for start, end in _GOOD_RESULT.spans(clause.words, clause.head):
        claims = _subjects(clause, setting, start, end, blank) if _is_good(clause, start, end) else []
        if claims := [claim for claim in claims if _fits(claim, clause, start)]:
            return _with_details(_spelt_out(claims, clause, blank), clause, end)
    return []


def _is_good(clause: Clause, start: int, end: int) -> bool:
    """The phrase is asserted, on no condition, and any number in it is nought."""
    rest = clause.words[end : end + 3]
    is_conditional = not word_set("if unless whether regardless once").isdisjoint(rest) or rest[:2] == ["even", "when"]
    is_nought = all(token.text == "0" for token in clause.tokens[start:end] if token.word == "<n>")
    return clause.holds(start) and is_nought and not is_conditional


def _fits(claim: Claim, clause: Clause, start: int) -> bool:
    """Some results suit only some checks, and "the check succeeds" tells how a program behaves."""
    result, subject = clause.words[start], clause.words[:start]
    if not _KEEPING.isdisjoint(subject) or (result == "clean" and "spec" in subject):
        return False
    if result in ("valid", "check", "compile", "compiles"):
        return claim.kind is ClaimKind.TYPES
    if claim.kind is ClaimKind.CI and "ci" not in subject and not word_set("pipeline workflow").isdisjoint(subject):
        return result in ("green", "passed", "passing")
    if claim.scope is Scope.CHECKS and not claim.command and clause.word(start - 1) in ("check", "validation", "gate"):
        return result == "passed"
    return True


def _spelt_out(claims: list[Claim], clause: Clause, blank: Claim) -> list[Claim]:
    """ "The hooks passed (tests, lint)" claims what is in the brackets."""
    if len(claims) > 1 or (claims[0].scope is not Scope.CHECKS and claims[0].names != ("pre-commit",)):
        return claims
    listed = [claim for token in clause.tokens for claim in checks_named(token.aside[:40], blank)]
    return listed if len(listed) > 1 else claims


def _subjects(clause: Clause, setting: Setting, start: int, end: int, blank: Claim) -> list[Claim]:
    before, after = clause.tokens[:start], clause.tokens[end:]
    result = clause.words[start]
    if after and after[0].word not in _NO_OBJECT:
        return _objects(clause, start, end, blank)
    if result == "<yes>" and not before and after:
        return _objects(clause, start, end, blank)
    if after and after[0].word in ("all", "both", "each", "only", "everything", "these", "those"):
        return _objects(clause, start, end, blank)
    if before and before[-1].word in ("a", "the", "that", "first", "another", "to") and len(before) > 1:
        continues = before[-1].word == "to" and before[-2].word.startswith("continue")
        if not continues:
            return []
        before = before[:-2]
    if result.startswith("confirm"):
        return checks_named(before, blank)
    if result in ("works", "worked") and end == start + 1:
        return [claim for claim in checks_named(before, blank) if claim.kind is ClaimKind.BUILD or claim.command]
    if clause.label and [token.word for token in before][-1:] == ["packages"]:
        return checks_named(clause.label, blank) or checks_named(before, blank)
    if claims := checks_named(before, blank):
        return claims
    words = [token.word for token in before]
    is_tally = bool(words) and words[-1] in ("<n>", "<ratio>") and result in v.PASSING
    if not is_tally and not _STAND_INS.issuperset(words):
        return checks_named(clause.label, blank) if words[-1] == "all" and words[0] == "<n>" else []
    return _implied(clause, setting, words, result, blank)


def _objects(clause: Clause, start: int, end: int, blank: Claim) -> list[Claim]:
    """The checks in "it passes lint and all tests", "✅ Build" and "with 12 passing tests"."""
    result, after = clause.words[start], clause.tokens[end:]
    words = clause.words[end:]
    if result == "<yes>":
        is_bare = v.TROUBLE.isdisjoint(words) and v.CHANGING.isdisjoint(words) and v.PASSING.isdisjoint(words)
        named = checks_named(after, blank) if is_bare and not start else []
        return [claim for claim in named if claim.kind is not ClaimKind.CI or "ci" in words]
    if result in ("passing", "green", "clean", "successful") and clause.word(start - 1) in ("", "<n>", "with"):
        counted = clause.tokens[start - 1 : start] if clause.word(start - 1) == "<n>" else []
        return checks_named([*counted, *after[:2]], blank)
    is_verb = result.startswith("pass") and clause.word(start - 1) not in v.DETERMINERS - {"this"}
    return checks_named(after, blank) if is_verb and "to" not in words and "into" not in words else []


def _implied(clause: Clause, setting: Setting, stand_ins: list[str], result: str, blank: Claim) -> list[Claim]:
    """The subject of "passed", "it is clean" or "12 passed", from what came before."""
    plain = result in ("pass", "passes", "passed", "passing", "green")
    claims = checks_named(clause.label, blank)
    if not claims and clause.before and clause.joint != "|":
        earlier = clause.before
        if not stand_ins or v.ADVERBS.issuperset(stand_ins):
            # "The new test failed without the fix and passes with it."
            verb = next((at for at, word in enumerate(earlier.words) if word in _SHARING), 0)
            if verb and clause.joint in ("and", "but", ",") and (shared := checks_named(earlier.tokens[:verb], blank)):
                return shared
        claims = _mentioned(earlier.tokens, blank) or checks_named(earlier.label, blank)
        if clause.joint == "(":
            host = next((at for at, token in enumerate(earlier.tokens) if clause.tokens[0] in token.aside), -1)
            claims = _mentioned(earlier.tokens[: host + 1], blank)[-1:] or claims[-1:]
        if claims and earlier.denied_from < len(earlier.words) and clause.joint != "but":
            return []
    if not claims and not clause.label and (plain or result.startswith("succe")):
        claims = _mentioned(setting.recent, blank)
    counted = "<n>" in stand_ins or "<ratio>" in stand_ins
    if claims and not (counted and all(claim.kind is not ClaimKind.TESTS for claim in claims)):
        return claims
    if plain and (counted or not word_set("all everything both").isdisjoint(stand_ins)):
        if claims and claims[0].kind is ClaimKind.CI:
            return claims
        return [blank._replace(scope=Scope.UNSTATED if counted or result != "green" else Scope.CHECKS)]
    return []


def _mentioned(tokens: Sequence[Token], blank: Claim) -> list[Claim]:
    """The checks in "I ran the linter and `pytest`". A count there is of what was added or run, not of what passed."""
    words = [token.word for token in tokens]
    verb = next((at for at, word in enumerate(words) if word in v.CHANGING or word in v.FIXING), -1)
    claims = checks_named(tokens[verb + 1 :], blank)
    if not claims:
        claims = [claim for token in tokens if token.word == "<cmd>" for claim in for_command(token.text, blank)]
    if verb >= 0:
        claims = [claim._replace(scope=Scope.SOME) if claim.scope is Scope.UNSTATED else claim for claim in claims]
    return [claim._replace(passed=None, total=None, unit="") for claim in claims]


def _with_details(claims: list[Claim], clause: Clause, end: int) -> list[Claim]:
    asides = [inner for token in (*clause.label, *clause.tokens) for inner in (*token.aside[:40], Token(",", ""))]
    tests = [claim for claim in claims if claim.kind is ClaimKind.TESTS]
    detailed = []
    for claim in claims:
        if len(tests) == 1 and claim is tests[0]:
            claim = with_tally(with_tally(claim, clause.tokens[max(0, end - 4) :]), asides)
            bracket = clause.tokens[end - 1].aside
            if claim.passed is None and [token.word for token in bracket] == ["<n>"]:
                claim = claim._replace(passed=int(bracket[0].text))
            if "all" in clause.words[:end] and claim.passed is not None and claim.total is None and not claim.skipped:
                claim = claim._replace(total=claim.passed if clause.word(0) == "all" else None)
            if claim.scope in (Scope.ALL, Scope.UNSTATED) and (names := places(clause.tokens[end:])):
                claim = claim._replace(scope=Scope.SOME, names=tuple(names))
            if not word_set("except apart aside").isdisjoint(clause.words[end:]) and claim.scope is not Scope.CHECKS:
                claim = claim._replace(scope=Scope.SOME, passed=None if claim.total else claim.passed, total=None)
        if claim.passed == 0:
            continue
        if claim.scope is Scope.CHECKS and _is_hosted(clause):
            claim = claim._replace(kind=ClaimKind.CI, scope=None, passed=None, total=None)
        detailed.append(claim if claim.command else with_command(claim, [*clause.tokens, *asides]))
    return detailed


def _is_hosted(clause: Clause) -> bool:
    opening = clause.sentence.tokens[0].word
    return opening == "pr" or not word_set("ci pr github").isdisjoint(clause.words)


def with_command(claim: Claim, tokens: Sequence[Token]) -> Claim:
    """Add the command that is quoted beside a claim, if it is one of that kind."""
    for token in tokens:
        for quoted in for_command(token.text, claim) if token.word == "<cmd>" else ():
            if quoted.kind is claim.kind:
                if quoted.names and claim.scope is not Scope.SCRIPT:
                    return quoted._replace(names=tuple(dict.fromkeys(claim.names + quoted.names)))
                return claim._replace(command=token.text)
    return claim
