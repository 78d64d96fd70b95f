"""What an edit did to a test. The three kinds that blame the work are given only on clear signs."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

from couldfail.core.text import one_line
from couldfail.syntax.testcases import strength
from couldfail.syntax.testcases.assertion import Assertion
from couldfail.syntax.testcases.claims import Relation, strictness
from couldfail.syntax.testcases.definitions import TestDef, tests_in
from couldfail.syntax.testcases.doubles import newly_replaced
from couldfail.syntax.testcases.rows import cells_of, rows_of, values_of
from couldfail.syntax.testcases.skips import new_skip
from couldfail.syntax.testcases.tree import Node, called, names_in, variable

T = TypeVar("T")
_SHOWN, _CONTEXT = 90, 35
_WARNS = re.compile(r"(?i)warns|deprecated")
_SILENT_CALL = re.compile(r"(?i)print\w*|log\w*|debug|info|warn\w*|sleep|helper|parallel|dbg")


class EditKind(StrEnum):
    SAME = "same"
    SETUP = "setup"
    EXPECTATION = "expectation"
    SUBJECT_REMOVED = "subject-removed"
    CASE_DROPPED = "case-dropped"
    REWRITTEN = "rewritten"
    WEAKENED = "weakened"
    SKIPPED = "skipped"
    MOCKED = "mocked"


@dataclass(frozen=True)
class Edit:
    kind: EditKind
    line: int
    """In the new file."""
    old: str = ""
    new: str = ""
    why: str = ""

    def shown(self) -> tuple[str, str]:
        """Old and new, each on one short line that holds the first place where they differ."""
        old, new = (" ".join(filter(None, map(str.strip, text.splitlines()))) for text in (self.old, self.new))
        at_old, at_new = _parting(old, new)
        return _excerpt(old, at_old), _excerpt(new, at_new) + (f" ({self.why})" if self.why else "")


def _parting(old: str, new: str) -> tuple[int, int]:
    """Spaces, commas and quotes count only where nothing else differs, since a formatter changes them."""
    for piece in (r"""[^\s,"']|$""", r".|$"):
        for one, other in zip(re.finditer(piece, old), re.finditer(piece, new), strict=False):
            if one[0] != other[0]:
                return one.start(), other.start()
    return 0, 0


def _excerpt(text: str, at: int) -> str:
    if len(text) > _SHOWN and at > _SHOWN - _CONTEXT:
        text = "…" + text[at - _CONTEXT :]
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"


_GRAVEST_FIRST = (
    EditKind.WEAKENED,
    EditKind.CASE_DROPPED,
    EditKind.REWRITTEN,
    EditKind.EXPECTATION,
    EditKind.SUBJECT_REMOVED,
    EditKind.SETUP,
)


def compare(old: TestDef, new: TestDef, failing_line: int | None = None, lost: Collection[str] = ()) -> Edit:
    """`failing_line` is where `old` fails on the new code; `lost` holds what the change removed from the program."""
    if _state(old) == _state(new):
        return Edit(EditKind.SAME, new.start)
    skip = new_skip(old, new)
    if skip and skip.always:
        return Edit(EditKind.SKIPPED, skip.node.line, "", skip.node.text)
    if stand_in := newly_replaced(old, new):
        return Edit(EditKind.MOCKED, stand_in.node.line, stand_in.check.text, stand_in.node.text)
    gone = frozenset(lost)
    edits = [*_Assertions(old, new, failing_line, gone).edits(), *_row_edits(old, new, gone)]
    if edits:
        return min(edits, key=lambda edit: _GRAVEST_FIRST.index(edit.kind))
    if skip:
        return Edit(EditKind.SKIPPED, skip.node.line, "", skip.node.text)
    return _setup_edit(old, new)


def _state(test: TestDef) -> tuple[object, ...]:
    origins = {test.scope.origin(word) for word in test.words}
    support = sorted(member.code.key for member in test.support)
    return (
        test.fingerprint,
        [mark.key for mark in test.marks if mark.kind != "name" or mark.value != "describe"],
        support,
        origins,
    )


def _pair(before: list[T], now: list[T], key: Callable[[T], str]) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """Those with equal keys, then those left over on each side."""
    waiting = defaultdict(list)
    for item in reversed(now):
        waiting[key(item)].append(item)
    pairs, dropped = [], []
    for item in before:
        if twins := waiting.get(key(item)):
            pairs.append((item, twins.pop()))
        else:
            dropped.append(item)
    taken = {id(twin) for _, twin in pairs}
    return pairs, dropped, [item for item in now if id(item) not in taken]


def _setup_edit(old: TestDef, new: TestDef) -> Edit:
    def statements(test: TestDef) -> list[Node]:
        codes = [test.code, *(member.code for member in test.support)]
        return [*test.marks, *(s for code in codes for s in (code.kids[1].kids if code.kind == "function" else [code]))]

    _, dropped, added = _pair(statements(old), statements(new), lambda node: node.key)
    line = added[0].line if added else new.start
    return Edit(
        EditKind.SETUP, line, dropped[0].place.text() if dropped else "", added[0].place.text() if added else ""
    )


def _row_edits(old: TestDef, new: TestDef, lost: frozenset[str]) -> Iterator[Edit]:
    now = rows_of(new)
    _, dropped, added = _pair(rows_of(old), now, values_of)
    if not dropped:
        return
    unexplained = [row for row in dropped if not strength.mentions_any([row], lost)]
    heirs = {cell for row in added for cell in cells_of(row)}
    # A row with nothing in common with any new one was not changed: it went, and another came.
    if orphan := next(
        (row for row in unexplained if len(cells_of(row)) > 1 and heirs and not heirs & cells_of(row)), None
    ):
        yield Edit(EditKind.CASE_DROPPED, new.start, orphan.text)
    elif added and len(added) >= len(unexplained):
        yield Edit(EditKind.EXPECTATION, added[0].line, (unexplained or dropped)[0].place.text(), added[0].place.text())
    elif not unexplained:
        yield Edit(EditKind.SUBJECT_REMOVED, new.start, dropped[0].text)
    elif now or (len(new.assertions) <= len(old.assertions) and old.code.kids[1].key == new.code.kids[1].key):
        yield Edit(EditKind.CASE_DROPPED, new.start, unexplained[0].text)
    else:
        yield Edit(EditKind.REWRITTEN, new.start, unexplained[0].text)


def _resolved_key(check: Assertion) -> str:
    sides = [node.key if node else "" for node in (check.actual, check.expected, *check.claim.detail)]
    return f"{check.claim.relation.name}{check.claim.negated}{sides}"


def _edit(kind: EditKind, old: Assertion, new: Assertion, why: str = "") -> Edit:
    return Edit(kind, new.start, old.node.place.text(), new.node.place.text(), why)


class _Assertions:
    def __init__(self, old: TestDef, new: TestDef, failing_line: int | None, lost: frozenset[str]) -> None:
        self.old, self.new, self.failing_line, self.lost = old, new, failing_line, lost
        live = [check for check in old.assertions if not check.flaw]
        sound_first = sorted(new.assertions, key=lambda check: bool(check.flaw))
        same, dropped, added = _pair(live, sound_first, lambda check: check.claim.key + _resolved_key(check))
        written, dropped, added = _pair(dropped, added, lambda check: check.claim.key)
        meant, self.dropped, added = _pair(dropped, added, _resolved_key)
        self.kept = [*same, *written, *meant]
        dead = {check.claim.key for check in old.assertions if check.flaw}
        self.added = [check for check in added if check.claim.key not in dead]

    def edits(self) -> Iterator[Edit]:
        yield from self._wrapped()
        for before, now in self.kept:
            yield from self._kept(before, now)
        spare = list(self.added)
        changed, removed = [], []
        candidates = {check: [(strength.related(check, new), new) for new in self.added] for check in self.dropped}
        for check in sorted(self.dropped, key=lambda check: -max([0, *(score for score, _ in candidates[check])])):
            heirs = [(score, new) for score, new in candidates[check] if score and new in spare]
            if heirs:
                heir = max(heirs, key=lambda pair: (pair[0], not self._weaker(check, pair[1])))[1]
                spare.remove(heir)
                changed.append((check, heir))
            else:
                removed.append(check)
        for check, heir in changed:
            yield self._changed(check, heir, spare)
        for check in removed:
            yield self._removed(check, spare, bool(changed))

    def _passed_anyway(self, check: Assertion) -> bool:
        """Whether the old test got past it on the new code, so that nothing was gained by changing it."""
        line = self.failing_line
        if line is None or not self.old.start <= line <= self.old.end or check.via or check.end >= line:
            return False
        if check.actual is not None and check.claim.relation is Relation.RAISES and check.actual.end >= line:
            return False
        return not any(node.kind == "loop" and node.line <= check.start <= node.end for node in self.old.code.walk())

    def _blame(self, before: Assertion, now: Assertion, why: str = "") -> Edit:
        return _edit(EditKind.REWRITTEN if self._passed_anyway(before) else EditKind.WEAKENED, before, now, why)

    def _wrapped(self) -> Iterator[Edit]:
        for now in self.added:
            body = now.claim.actual
            if (
                now.claim.relation is not Relation.RAISES
                or body is None
                or now.claim.negated
                or _WARNS.search(called(now.node))
            ):
                continue
            for before in self.old.assertions:
                already = any(
                    check.claim.relation is Relation.RAISES
                    and check.claim.actual
                    and before.node.key in check.claim.actual.key
                    for check in self.old.assertions
                )
                # Statements before the call that now panics are still checked.
                last = body.kids[-1] if body.kind == "block" and body.kids else body
                if (
                    before.claim.relation not in (Relation.RAISES, Relation.FAIL)
                    and before.node.key in last.key
                    and not already
                ):
                    yield _edit(EditKind.WEAKENED, before, now, "its failure is now expected")
        recovers = [check for check in self.new.checks if check.flaw and check.claim.relation is Relation.MAYBE]
        for check in recovers:
            if check.flaw and "recover" in names_in(check.node) - self.old.words:
                yield Edit(EditKind.WEAKENED, check.start, "", check.text, check.flaw.why)

    def _kept(self, before: Assertion, now: Assertion) -> Iterator[Edit]:
        if now.flaw:
            yield self._blame(before, now, now.flaw.why)
        elif len(now.conditions) > len(before.conditions):
            known = {condition.key for condition in before.conditions}
            condition = next((node for node in now.conditions if node.key not in known), now.conditions[-1])
            # With an assertion for the other branch, or on the condition itself, every path is still checked.
            if any(not check.flaw and not strength.hollow(check) for check in self.added) or self._new_calls:
                yield _edit(EditKind.REWRITTEN, before, now)
            else:
                yield self._blame(before, now, f"it now depends on `{one_line(condition.text, 60)}`")
        elif strength.doctored(before, now) or self._assigned_first(now):
            yield self._blame(before, now, "the actual value is altered first")
        elif _resolved_key(before) != _resolved_key(now) and self._weaker(before, now):
            yield self._blame(before, now)
        elif before.expected and now.expected and before.expected.key != now.expected.key:
            written = before.expected.place.text(), now.expected.place.text()
            yield Edit(EditKind.EXPECTATION, now.expected.line, *written)

    def _assigned_first(self, check: Assertion) -> bool:
        """`result.total = 3`, added just ahead of the check that it is 3."""
        actual, expected = check.claim.actual, check.claim.expected
        if actual is None or expected is None or variable(actual) or check.via:
            return False
        for block in (node for node in self.new.code.walk() if node.kind == "block"):
            for statement, following in zip(block.kids, block.kids[1:], strict=False):
                if following is check.node and statement.kind == "assign" and statement.key not in self.old.fingerprint:
                    return [side.key for side in statement.kids] == [actual.key, expected.key]
        return False

    def _weaker(self, before: Assertion, now: Assertion) -> bool:
        if now.flaw or strength.weaker(before, now) or strength.doctored(before, now):
            return True
        return bool(before.expected and now.expected and strength.blurred(before.expected, now.expected))

    def _changed(self, before: Assertion, now: Assertion, spare: list[Assertion]) -> Edit:
        if self._weaker(before, now):
            read = [names_in(check.claim.actual) if check.claim.actual else set() for check in (before, now)]
            if (read[0] - read[1]) & self.lost:
                return Edit(EditKind.SUBJECT_REMOVED, now.start, before.text)
            others = [check for check in spare if not check.flaw and not strength.hollow(check)]
            raises = now.claim.relation is Relation.RAISES
            near = [check for check in others if raises or strength.related(before, check)]
            sure = strength.related(before, now) > 1 or bool(now.flaw) or strength.hollow(now)
            made_up = any((strictness(check.claim) or 5) >= 3 for check in (near if sure else others))
            helpers = (check for check in self.added if check.claim.relation is Relation.OTHER and not check.flaw)
            made_up = made_up or any(strength.related(before, check) for check in helpers)
            if made_up or self._new_calls or (not sure and self._arrangement_changed):
                return _edit(EditKind.REWRITTEN, before, now)
            return self._blame(before, now, now.flaw.why if now.flaw else "")
        if len(now.conditions) > len(before.conditions) and not spare:
            return _edit(EditKind.REWRITTEN, before, now)
        first, second = before.claim, now.claim
        alike = first.relation is second.relation and first.negated == second.negated
        expectations = [[node.key if node else "" for node in (c.expected, *c.claim.detail)] for c in (before, now)]
        if alike and expectations[0] == expectations[1] and (first.relation is not Relation.OTHER or first.expected):
            return _edit(EditKind.SETUP, before, now)
        return _edit(EditKind.EXPECTATION, before, now)

    @cached_property
    def _arrangement_changed(self) -> bool:
        before = {node.key for node in self.old.code.kids[1].kids}
        asserting = {check.node.key for check in self.new.assertions}
        return any(node.key not in before and node.key not in asserting for node in self.new.code.kids[1].kids)

    @cached_property
    def _new_calls(self) -> bool:
        """Whether the test now hands its values to a function that may do the asserting."""
        before = {called(check.node) for check in self.old.checks} | self.old.words
        return any(
            called(check.node) not in before and not _SILENT_CALL.fullmatch(called(check.node)) and not check.flaw
            for check in self.new.checks
            if check.claim.relation is Relation.MAYBE and check.node.kind == "call" and check.node.args
        )

    def _removed(self, check: Assertion, spare: list[Assertion], others_changed: bool) -> Edit:
        line, text = self.new.start, check.text
        if strength.mentions_any([check.node, check.actual, check.expected, check.via], self.lost):
            return Edit(EditKind.SUBJECT_REMOVED, line, text)
        if self._now_runs_without_error(check):
            return Edit(EditKind.EXPECTATION, line, text, "no exception")
        sound = [new for new in spare if not new.flaw and not strength.hollow(new)]
        was = strictness(check.claim) or 3
        heirs = [new for new in sound if (strictness(new.claim) or 5) >= min(was, 3) or self._arrangement_changed]
        if heirs:
            same_kind = heirs[0].claim.relation is check.claim.relation and len(self.dropped) <= len(self.added)
            return _edit(EditKind.EXPECTATION if same_kind else EditKind.REWRITTEN, check, heirs[0])
        merged = any(
            strength.related(check, new) and not self._weaker(check, new) for new in self.added if new not in spare
        )
        failed_here = self.failing_line is not None and check.start <= self.failing_line <= check.end
        covered = any(
            now.claim.key == check.claim.key
            or (strength.related(check, now) == 3 and (strictness(now.claim) or 0) > was)
            for _, now in self.kept
        )
        merged = merged and not (failed_here and len(self.dropped) == 1)
        if merged or self._new_calls or self._passed_anyway(check) or self._moved(check) or strength.hollow(check):
            return Edit(EditKind.REWRITTEN, line, text)
        replaced_guard = check.claim.relation is Relation.FAIL and any(not new.flaw for new in self.added)
        unproven = others_changed or covered or replaced_guard or self._failed_in_adapted_step()
        if not failed_here and (unproven or self._is_helper_call(check)):
            return Edit(EditKind.REWRITTEN, line, text)
        return _edit(EditKind.WEAKENED, check, spare[0]) if spare else Edit(EditKind.WEAKENED, line, text, "(removed)")

    def _failed_in_adapted_step(self) -> bool:
        """Whether the old test broke on a call that asserts nothing, which the new one makes in another way."""
        line = self.failing_line
        if line is None or any(check.start <= line <= check.end for check in self.old.assertions):
            return False
        broken = [node for node in self.old.code.kids[1].walk() if node.kind == "call" and node.line == line]
        return any(called(call) in self.new.words and call.key not in self.new.fingerprint for call in broken)

    def _is_helper_call(self, check: Assertion) -> bool:
        """Whether it calls a helper whose own assertions went too, and are judged one by one."""
        return any(other.via and called(other.via) == called(check.node) for other in self.dropped)

    def _now_runs_without_error(self, check: Assertion) -> bool:
        if check.claim.relation is not Relation.RAISES or check.claim.negated:
            return False
        calls = {called(node) for node in check.claim.actual.walk()} - {""} if check.claim.actual else set()
        if (self.new.words - self.old.words) & {"suppress", "catch", "catch_unwind"} or "try:" in self.new.fingerprint:
            return False
        return any(called(node) in calls for node in self.new.code.walk())

    def _moved(self, check: Assertion) -> bool:
        """Whether another test of the file has taken it over."""
        text = (check.via or check.node).place.text().split("\n")[0]

        def holders(test: TestDef) -> int:
            others = [other for other in tests_in(test.source) if other is not test and text in other.site.node.text()]
            return sum(found.claim.key == check.claim.key and not found.flaw for o in others for found in o.assertions)

        return holders(self.new) > holders(self.old)
