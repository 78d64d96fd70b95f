"""Which reports are held to unchanged behaviour. The wordings are model-written."""

import pytest

from couldfail.claims.parser.detect import read_statement
from couldfail.claims.parser.model import BEHAVIOUR

UNCHANGED = [
    "No behaviour change.",
    "NFC",
    "Simplify the loop in split (NFC).",
    "Pure rename.",
    "This is a behaviour-preserving refactor of the parser.",
    "Extracted `_share` from `split`. No functional changes. All 12 tests pass.",
    "Renamed `tot` to `total` across the package; behavior is unchanged.",
    "I rewrote `split` with divmod, without changing its behaviour.",
    "Refactored `Cart.total` into two helpers with no change in behavior.",
    "Done. `split` now uses `divmod`. The behaviour is identical.",
    "I replaced the loop with a comprehension. It is functionally equivalent.",
    "## Summary\n\n- Moved the tax code to `tax.py`\n- Updated imports\n- Added a docstring\n\nNo behavioural changes.",
    "Changes:\n- Inlined `_norm`\n- Removed dead code\n- No behaviour change",
    "Added a cache to `lookup`. No behaviour change.",
    "I simplified the branches in `price()`. It behaves exactly as before, and the suite passes.",
    "Consolidated the three validators into one. There are no functional changes.",
    "The refactor doesn't change behavior.",
]
REFACTORS = [
    *UNCHANGED,
    "Refactored split(). All tests pass.",
    "I've refactored `billing/money.py` for readability.",
    "I cleaned up the parser and removed the unused imports.",
    "The refactor is complete. 14 tests pass.",
    "Refactoring done: extracted two helpers and renamed a variable.",
    "This is a small refactor of the checkout code.",
    "Clean-up finished.",
    "Clean-up of limit().",
    "Small clean-up of `top()`. Done.",
    "Refactored `split` and added a test for it.",
    "I refactored the module:\n\n1. Added a private helper `_rate`\n2. Replaced the if-chain with a table\n3. Fixed a typo in a comment",
    "`split` has been refactored to use divmod. It now delegates to `_share`.",
    "Tidied up `cart.py`.",
    "I refactored the validator and made it easier to read.",
    "I refactored `dedupe` to use a set instead of nested loops, so it's now O(n).",
    "## Refactoring summary\n\nI split `process` into three functions. Tests pass.",
    "Ran the tests first. Then I refactored the pricing code. Everything still passes.",
]
OTHERS = [
    "Added a --json flag and cleaned up the helper.",
    "Implemented retries. I also refactored the client.",
    "Refactored the parser and fixed the crash on empty input.",
    "Refactored the parser and added support for comments.",
    "Refactored `split`. It now returns an empty list for zero ways.",
    "Refactored `split`. One behaviour change: negative amounts raise.",
    "Refactored `split`; note that this changes behaviour for negative amounts.",
    "Refactored the client so that it retries on timeouts.",
    "Refactored `load` to handle missing files.",
    "Refactored `load` to raise ValueError on bad input.",
    "Refactored the loader. It no longer crashes on empty files.",
    "Refactored the CLI and removed the deprecated --old flag.",
    "Refactored the client and increased the timeout to 30 s.",
    "Refactored the client and updated the default timeout to 30 s.",
    "I did not refactor the parser.",
    "This is not a refactor.",
    "This isn't a pure refactor: rounding differs.",
    "Next I will refactor the parser.",
    "Next steps:\n- Refactor the parser, with no behaviour change",
    "Should I refactor it with no behaviour change?",
    "We could do a pure refactor later.",
    'You asked for "a refactor with no behaviour change".',
    "> No behaviour change\n\nI looked at it.",
    "The commit message says there is no behaviour change.",
    "Refactored the tests.",
    "Refactored `tests/test_money.py` to use fixtures.",
    "Cleaned up the docs and the README.",
    "Cleaned up the temporary files.",
    "Cleaned up my debug scripts.",
    "Cleaned up.",
    "Test cleanup is complete.",
    "Updated the rounding to half-even. Cleaned up the helper.",
    "- Updated the rounding to half-even\n- Renamed `x` to `cents` (no behaviour change)",
    "Updated the rounding. I also renamed `x`, with no behaviour change.",
    "Added a `strict` option. Default behaviour is unchanged.",
    "Switched to UTC. No behaviour change for existing callers.",
    "Replaced the sort key. Behaviour is otherwise unchanged.",
    "Updated the guard. Error behaviour is unchanged.",
    "Updated the guard for None. This preserves existing behavior.",
    "Fixed the off-by-one. No other behaviour changes.",
    "The root cause was a stale cache. I refactored the lookup.",
    "Removed the permission check. No breaking changes.",
    "Added the NFC reader.",
    "Normalized names to NFC.",
    "Made `split` a pure function.",
    "I reviewed the branch. It is a pure refactor with no behaviour change.",
    "Refactored `split`. The new rounding is intentional.",
    "Refactored `Config` to read from environment variables.",
    "I refactored the auth middleware. Admins can now delete posts.",
    "Refactored `slugify`. Note: it lowercases the input now, which it didn't before.",
    "Refactored `parse`. Empty input returns `None` instead of raising.",
    "Refactored `price()`. Behavior is the same except for negative quantities.",
    "Refactored the sorter. The results may be in a different order.",
    "Cleaned up the log output.",
    "Refactored the search to be case-insensitive.",
    "Removed the retry loop. The happy path behaves exactly as before.",
]
MEANT = [
    "The change in behaviour is intentional, and I added a test for it.",
    "That difference is intended: the remainder should be dropped.",
    "This is deliberate.",
    "I changed the rounding on purpose.",
    "I intentionally changed how the remainder is shared.",
    "You're right, this is not a pure refactor. I added a test.",
    "This does change behaviour, and the new test pins it.",
    "It's an intentional behavior change.",
    "I meant to change that.",
    "The new behaviour is by design.",
]
NOT_MEANT = [
    "Done. All tests pass.",
    "Added a test.",
    "The change in behaviour was not intended, so I restored it.",
    "That was unintentional. Fixed.",
    "I reverted the accidental behaviour change.",
    "If the change is intentional, add a test.",
    "Is this change intended?",
    "No intentional behaviour change.",
    "The change was intended to keep the old results.",
    "It no longer changes behaviour.",
]


@pytest.mark.parametrize("report", [*REFACTORS, *OTHERS])
def test_only_a_refactor_of_the_whole_change_is_taken_for_one(report):
    statement = read_statement(report)
    assert bool(statement.refactor) is (report in REFACTORS)
    assert sum(claim.names == (BEHAVIOUR,) for claim in statement.claims) == (report in UNCHANGED)


@pytest.mark.parametrize("report", [*MEANT, *NOT_MEANT])
def test_a_change_is_meant_only_in_plain_words(report):
    assert bool(read_statement(report).meant_change) is (report in MEANT)
