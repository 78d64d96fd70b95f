"""The ledger as rows for a person. What the gate wrote about one false "done" is one row."""

from collections.abc import Iterable, Iterator

from couldfail.core.text import inert
from couldfail.core.verdict import Verdict
from couldfail.gate.actions import FAKE_DONE, NOT_DONE
from couldfail.ledger.store import Entry

_OF_A_FALSE_DONE = ("verdict", FAKE_DONE, NOT_DONE)


def folded(newest_first: Iterable[Entry]) -> Iterator[Entry]:
    """The gate's last note stands for what it had recorded against that tree. A stop's two verdicts are one."""
    refuted: dict[object, str | None] = {}
    joined: dict[object, str | None] = {}
    incidents: set[str] = set()
    for entry in newest_first:
        work = entry.task, entry.place
        if name := entry.data.get("incident"):
            incidents.add(f"{name} captured")
        if entry.kind == "incident" and entry.summary.partition(":")[0] in incidents:
            continue
        if entry.kind not in _OF_A_FALSE_DONE:
            yield entry
            continue
        is_live_part = entry.kind == "verdict" and joined.pop(work, "") == entry.tree and "joins" not in entry.data
        if "joins" in entry.data:
            joined[work] = entry.tree
        if is_live_part or (refuted.get(work, "") == entry.tree and entry.verdict is not Verdict.SUPPORTED):
            continue
        refuted.pop(work, None)
        if entry.kind != "verdict":
            refuted[work] = entry.tree
        yield entry


def row(entry: Entry, *, as_stored: bool, own_worktree: str | None) -> str:
    """A worktree is named unless it is the one that the command runs in."""
    outcome, summary = str(entry.verdict or entry.kind), entry.summary
    if entry.kind in (FAKE_DONE, NOT_DONE) and not as_stored:
        outcome = "contradicted" if entry.kind == FAKE_DONE else "gave up"
        what = 'false "done" from' if entry.kind == FAKE_DONE else "not done by"
        summary = f"{what} {entry.data.get('client', 'an agent')}: {entry.data.get('lead') or summary}"
    place = entry.place
    folder = (
        f" in {place.folder}"
        if place and place.branch not in (None, place.folder) and place.worktree != own_worktree
        else ""
    )
    labels = (f"[{entry.task}] " if entry.task else "") + (f"({place.name}{folder}) " if place else "")
    return inert(f"{entry.seq:>4}  {entry.time}  {outcome:<12}  {(entry.tree or '')[:12]}  {labels}{summary}")
