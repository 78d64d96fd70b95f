from couldfail.cli.render.log_rows import folded
from couldfail.core.verdict import Verdict
from couldfail.ledger.store import Entry


def entry(seq, kind, tree, branch="a", summary="", verdict=None, **data):
    facts = {"time": "", "task": None, "verdict": verdict, "commit": None, "receipt": None, "hash": ""}
    return Entry(seq=seq, kind=kind, tree=tree, summary=summary, worktree="/w", branch=branch, data=data, **facts)


def test_a_false_done_hides_only_its_own_entries():
    entries = [
        entry(1, "verdict", "bad"),
        entry(2, "verdict", "earlier"),
        entry(3, "verdict", "bad"),
        entry(4, "verdict", "bad", branch="b"),
        entry(5, "incident", None, summary="CAP-1 captured: no"),
        entry(6, "fake_done_detected", "bad", incident="CAP-1"),
        entry(7, "incident", None, summary="CAP-1 closed: fixed"),
        entry(8, "verdict", "good"),
        entry(9, "verdict", "good"),
    ]
    assert [each.seq for each in folded(reversed(entries))] == [9, 8, 7, 6, 4, 2, 1]


def test_a_stop_is_one_row_and_a_false_claim_hides_no_earlier_pass():
    passed = {"verdict": Verdict.SUPPORTED}
    entries = [
        entry(1, "verdict", "same", **passed),
        entry(2, "verdict", "same", **passed, joins="claims"),
        entry(3, "verdict", "same", **passed),
        entry(4, "verdict", "same", **passed),
        entry(5, "verdict", "same", joins="claims"),
        entry(6, "fake_done_detected", "same"),
    ]
    assert [each.seq for each in folded(reversed(entries))] == [6, 3, 2]
