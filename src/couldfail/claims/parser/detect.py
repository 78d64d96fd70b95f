"""Read a report into what it claims and what it admits."""

from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.language import is_foreign
from couldfail.claims.parser.model import Statement

# In a report of plain prose, every rule needs one of these words, or a past form.
_CUES = (
    *(v.ACTING, v.REPORTING, v.PASSING, v.TROUBLE, v.DENIALS, v.FAULTS, v.SPEAKERS),
    v.word_set(
        """t ll will please let tell waiting awaiting cannot now again still only done complete set up ready place
        fix fixes resolves solves closes did works work working behaves clean cleanly ok okay fine happy success
        valid successfully compile compiles builds lints typechecks checks exit exits confirms correct right commit
        commits pr mr request push live out here running available cause culprit reason explains same identical
        intact compatible compatibility preserving preserves zero healthy operational stable nominal normally
        smoothly correctly verification health healthcheck rate remain remains remaining left blockers blocker
        blocking incomplete partial outstanding stopping pausing except apart my changes change before behave
        function gone anywhere elsewhere giving progress wip halfway partway midway needed luck breaks refactor
        refactoring cleanup nfc nfci pure purely intentional deliberate purpose design meant behaviour behavior
        equivalent"""
    ),
)
# Lists, headings, labels, links and questions say things without any such word.
_MARKS = frozenset("?:#|*\n0123456789✅✓✔☑🟢❌✗✘✖🔴→")
_SPACED = str.maketrans(dict.fromkeys(".,;!()[]`'\"_/-—\u2019", " "))


def read_statement(report: str) -> Statement:
    if _is_small_talk(report.strip()):
        return Statement(is_foreign=is_foreign(report))
    # The rules take longer to load than a stop hook may spend on a plain answer.
    from couldfail.claims.parser.reader import read_report

    return read_report(report)._replace(is_foreign=is_foreign(report))


def _is_small_talk(text: str) -> bool:
    if not _MARKS.isdisjoint(text.replace("\n\n", " ")):
        return False
    words = text.lower().translate(_SPACED).split()
    return all(cues.isdisjoint(words) for cues in _CUES) and not any(word.endswith("ed") for word in words)
