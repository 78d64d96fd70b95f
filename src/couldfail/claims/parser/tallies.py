"""The figures of a result: "40 passed, 2 skipped", "12/12", "31 tests, 0 failures"."""

from collections.abc import Sequence

from couldfail.claims.parser.model import Claim
from couldfail.claims.parser.subjects import unit_of
from couldfail.claims.parser.tokens import Token
from couldfail.claims.parser.vocabulary import ADVERBS, DETERMINERS, PASSING, word_set

_FIELDS = {
    **dict.fromkeys(("passed", "passing", "pass", "passes"), "passed"),
    **dict.fromkeys(("failed", "failing", "fail", "fails", "failure", "failures"), "failed"),
    **dict.fromkeys(("skipped", "skips", "skip", "ignored", "pending"), "skipped"),
    "total": "total",
}
# After another word, as in "including 3 tests" or "Python 3 tests", a number is not the result.
_LEADS = (
    DETERMINERS | PASSING | ADVERBS | {*_FIELDS, *word_set("and with ran ok clean tests suite is are shows reports")}
)
_COUNTED = word_set("tests test specs examples cases suites files packages")


def with_tally(claim: Claim, tokens: Sequence[Token]) -> Claim:
    """Fill in the figures that the claim lacks."""
    words = [*(token.word for token in tokens), "", "", ""]
    found: dict[str, int] = {}
    ran: int | None = None
    unit = claim.unit
    for at, token in enumerate(tokens):
        if token.word not in ("<n>", "<ratio>") or (words[at - 1].isalpha() and words[at - 1] not in _LEADS):
            continue
        if "added" in words[at + 1 : at + 3]:
            continue
        noun = at + 1 + (words[at + 1] == "test" and words[at + 2] in _COUNTED)
        counts = words[noun] in _COUNTED
        field = _FIELDS.get(words[noun + counts])
        # Figures for several parts say nothing of the whole.
        is_second = (token.word == "<ratio>" or field == "passed") and "passed" in found
        if (is_second and unit == unit_of(words[noun : noun + 1])) or (ran is not None and counts and not field):
            return claim
        if token.word == "<ratio>":
            passed, total = map(int, token.text.split("/"))
            if passed <= total and field in (None, "passed") and not found:
                found = {"passed": passed, "total": total}
                unit = unit or unit_of(words[noun : noun + 1])
        elif field and (not found or not unit_of(words[noun : noun + 1])):
            unit = unit if found else unit or unit_of(words[noun : noun + 1])
            found.setdefault(field, int(token.text))
        elif ran is None and counts and not unit_of(words[noun : noun + 1]):
            ran = int(token.text)
    if ran is not None and not unit and "passed" not in found and claim.passed is None:
        # Whether "31 tests" includes those that were skipped or failed depends on the runner.
        found.setdefault("total" if found.get("failed") or found.get("skipped") else "passed", ran)
    if claim.passed is not None and found.get("passed", claim.passed) != claim.passed:
        return claim
    return claim._replace(
        passed=found.get("passed", claim.passed),
        total=found.get("total", claim.total),
        failed=found.get("failed", claim.failed),
        skipped=found.get("skipped", claim.skipped),
        unit=unit,
    )
