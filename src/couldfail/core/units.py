"""The units of a change, the evidence for each, and which of them keep the work from being supported."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct

from couldfail.core.text import plural, some_of

WHOLE_FILE = "(file)"
_STEPS_SHOWN = 4


class Evidence(StrEnum):
    """Where several apply, the first one here is given."""

    PROVED = "proved"
    SAME = "same"
    CHECKED = "checked"
    ROUTINE = "routine"
    ACCEPTED = "accepted"
    RAN = "ran"
    UNSEEN = "unseen"

    @property
    def is_open(self) -> bool:
        return self in (Evidence.RAN, Evidence.UNSEEN)


class Unit(Struct, frozen=True, kw_only=True):
    """A changed function, a changed block outside functions, or a changed file that is not split."""

    path: str
    unit: str
    line: int
    evidence: Evidence
    why: str
    next: str = ""
    lines_not_run: tuple[int, ...] = ()
    needs_review: bool = False
    """No test can settle it, as with a lowered coverage floor."""
    differs_at: int = 0
    """Where a witness shows that it behaves differently, though no test tells it from the base."""
    last_line: int = 0
    """0 for a whole file."""
    removed: bool = False
    """Its lines are then the base's."""
    digest: str = ""
    """Of its content before and after. An acceptance is bound to this."""

    @property
    def label(self) -> str:
        return self.path if self.unit == WHOLE_FILE else f"{self.path}: {self.unit}"


def strongest(units: Iterable[Unit]) -> list[Unit]:
    """One for each unit that several suites have seen."""
    best: dict[tuple[str, int, str], Unit] = {}
    for unit in sorted(
        units, key=lambda unit: (list(Evidence).index(unit.evidence), not unit.differs_at, len(unit.lines_not_run))
    ):
        best.setdefault((unit.path, unit.line, unit.unit), unit)
    return [best[key] for key in sorted(best)]


def unverified(units: Sequence[Unit], *, vouched: bool = False) -> list[Unit]:
    """What only ran is let through where an acceptance check has `vouched`, or beside a proof unless it differs."""
    is_beside_proof = any(unit.evidence is Evidence.PROVED for unit in units)
    ran = (unit for unit in units if unit.evidence is Evidence.RAN and (unit.differs_at or not is_beside_proof))
    return [*(unit for unit in units if unit.evidence is Evidence.UNSEEN), *(() if vouched else ran)]


def left_to_check(units: Sequence[Unit]) -> list[Unit]:
    """Of a report's units: only those that stand against the verdict have a next step."""
    return sorted((unit for unit in units if unit.next), key=lambda unit: unit.evidence is Evidence.RAN)


def further_steps(units: Sequence[Unit], given: str) -> list[str]:
    """One for each kind of file that is left to check, but for the step that is already `given`."""
    by_step: dict[str, list[str]] = {}
    for unit in left_to_check(units):
        by_step.setdefault(unit.next, []).append(unit.path)
    steps = list(by_step.items())
    others = [(step, paths) for step, paths in steps if step not in given][:_STEPS_SHOWN] if steps[1:] else []
    return [f"For {some_of(list(dict.fromkeys(paths)))}: {step}" for step, paths in others]


def headline(units: Sequence[Unit]) -> str:
    """What a reviewer wants first, such as "4 of 5 changes proved; check `refunds.py: refund` by hand"."""
    left = left_to_check(units)
    tally = Counter(unit.evidence for unit in units if not unit.next)
    routine = tally[Evidence.ROUTINE]
    words = {
        Evidence.PROVED: "proved",
        Evidence.SAME: "the same as before",
        Evidence.CHECKED: "checked",
        Evidence.ACCEPTED: "accepted",
        Evidence.RAN: "only run by tests",
        Evidence.UNSEEN: "not run by any test",
    }
    first, *others = [each for each in words if tally[each] or (each is Evidence.PROVED and left)] or [Evidence.PROVED]
    counts = [f"{tally[first]} of {plural(len(units) - routine, 'change')} {words[first]}"]
    counts += [f"{tally[evidence]} {words[evidence]}" for evidence in others]
    sentences = (
        ", ".join(counts) if len(units) > routine else "",
        f"check {some_of([f'`{unit.label}`' for unit in left])} by hand" if left else "",
        f"{plural(routine, 'routine change')}, which no test saw" if routine else "",
    )
    return "; ".join(filter(None, sentences))


def line_ranges(lines: Iterable[int]) -> str:
    """As in `3-6, 9`."""
    runs: list[list[int]] = []
    for line in sorted(lines):
        if runs and line == runs[-1][-1] + 1:
            runs[-1].append(line)
        else:
            runs.append([line])
    return some_of([str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs], 8)
