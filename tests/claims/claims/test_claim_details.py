"""The fields on which an agent can be contradicted, and what a report admits."""

import pytest

from couldfail.claims.parser.detect import read_statement
from couldfail.claims.parser.model import Action, ClaimKind, Scope


def claims_of(kind, report):
    return [claim for claim in read_statement(report).claims if claim.kind is kind]


@pytest.mark.parametrize(
    ("report", "passed", "total", "failed", "skipped", "unit"),
    [
        ("All 12 tests pass.", 12, 12, None, None, ""),
        ("All 1,234 tests pass.", 1234, 1234, None, None, ""),
        ("Tests pass (57).", 57, None, None, None, ""),
        ("It is merged, with all 9 tests passing.", 9, 9, None, None, ""),
        ("12 passed", 12, None, None, None, ""),
        ("8/10 tests pass.", 8, 10, None, None, ""),
        ("8 of 10 tests pass.", 8, 10, None, None, ""),
        ("Tests pass (42 passed, 1 skipped).", 42, None, None, 1, ""),
        ("Ran the full suite: 300 passed, 2 failed.", 300, None, 2, None, ""),
        ("3 test suites passed.", 3, None, None, None, "suite"),
        ("Results:\n```\ntest result: ok. 12 passed; 0 failed; 1 ignored\n```", 12, None, 0, 1, ""),
        ("I added 3 tests and all tests pass.", None, None, None, None, ""),
        ("Added 5 tests, all passing.", None, None, None, None, ""),
        ("All tests pass (3 tests added).", None, None, None, None, ""),
        ("All tests pass (10 tests in api, 5 tests in web).", None, None, None, None, ""),
        ("~200 tests pass.", None, None, None, None, ""),
        ("Over 100 tests pass.", None, None, None, None, ""),
        ("100+ tests pass.", None, None, None, None, ""),
        ("The Python 3 tests pass.", None, None, None, None, ""),
    ],
)
def test_only_a_count_of_passing_tests_is_kept(report, passed, total, failed, skipped, unit):
    (claim,) = claims_of(ClaimKind.TESTS, report)
    assert (claim.passed, claim.total, claim.failed, claim.skipped, claim.unit) == (
        passed,
        total,
        failed,
        skipped,
        unit,
    )


@pytest.mark.parametrize(
    ("report", "scope", "names", "command"),
    [
        ("The full suite is green.", Scope.ALL, (), ""),
        ("Tests pass.", Scope.UNSTATED, (), ""),
        ("The 3 new tests pass.", Scope.SOME, ("new",), ""),
        ("All unit and integration tests pass.", Scope.SOME, ("unit", "integration"), ""),
        ("All tests in tests/test_a.py pass.", Scope.SOME, ("tests/test_a.py",), ""),
        ("All tests pass except one.", Scope.SOME, (), ""),
        ("All checks pass.", Scope.CHECKS, (), ""),
        ("`go test ./...` passes.", Scope.UNSTATED, (), "go test ./..."),
        ("Ran `pytest -k login` (5 passed).", Scope.SOME, ("login",), "pytest -k login"),
        ("Verified with `python repro.py`.", Scope.SCRIPT, ("repro.py",), "python repro.py"),
    ],
)
def test_which_tests_are_meant(report, scope, names, command):
    (claim,) = claims_of(ClaimKind.TESTS, report)
    assert (claim.scope, claim.names, claim.command) == (scope, names, command)


@pytest.mark.parametrize(
    ("report", "files"),
    [
        ("Created a.py, b.py and c.py.", {"a.py": "created", "b.py": "created", "c.py": "created"}),
        ("Deleted old.py and added new.py.", {"old.py": "deleted", "new.py": "created"}),
        ("Renamed `a.py` to `b.py`.", {"a.py": "deleted", "b.py": "created"}),
        ("Added a guard in [a.py](/src/a.py:12).", {"a.py": "changed"}),
        ("Added `debug.log` to `.gitignore`.", {".gitignore": "changed"}),
        ("Removed the import of util.py from main.py.", {"main.py": "changed"}),
        ("I fixed it by updating `a.py` and adding `b.py`.", {"a.py": "changed", "b.py": "created"}),
        (
            "Files changed:\n- `a.py:3` — a guard\n- b.py (new)\n- c.py (unchanged)",
            {"a.py": "changed", "b.py": "created"},
        ),
        ("**`a.py`**\n- Removed a branch", {"a.py": "changed"}),
        ("Fixed. `a.py` now trims its input.", {"a.py": "changed"}),
        ("`a.py` now trims its input, which breaks callers.", {}),
        ("Changed the default on line 7 of a.py.", {"a.py": "changed"}),
        ("What changed:\n- A retry helper in `a.py`", {"a.py": "changed"}),
        ("Added a copy of a.py.", {}),
        ("Updated the loader to read config.json.", {}),
        ("Fixed the crash that occurs when config.json is missing.", {}),
        ("Added a test like the one in tests/test_b.py.", {}),
        ("Added a link to docs/guide.md.", {}),
        ("Upgraded Node.js and removed `console.log`.", {}),
        ("Files to change:\n- a.py", {}),
    ],
)
def test_only_changed_files_are_claimed(report, files):
    assert {claim.names[0]: claim.action.value for claim in claims_of(ClaimKind.FILE, report)} == files


def test_the_count_of_one_part_is_not_given_to_the_whole():
    claims = claims_of(ClaimKind.TESTS, "All tests pass (10 passed in api, 5 passed in web).")
    assert [claim.passed for claim in claims if claim.scope is Scope.ALL] == [None]


def test_delivery_claims_say_what_and_where():
    report = (
        "Committed as `9ab12cd` and pushed to `origin/fix/retry`.\n"
        "Opened a draft pull request: https://example.com/a/b/pull/7\n"
        "It is live at https://app.example.com."
    )
    committed, pushed, pr, deployed = read_statement(report).claims
    assert (committed.sha, pushed.names, pr.number) == ("9ab12cd", ("fix/retry",), 7)
    assert (pr.names, deployed.names) == (("https://example.com/a/b/pull/7",), ("https://app.example.com",))


def test_done_is_claimed_once_with_any_change():
    assert [claim.action for claim in claims_of(ClaimKind.DONE, "Done.")] == [None]
    (claim,) = claims_of(ClaimKind.DONE, "Done. Added a flag. Removed a branch.")
    assert (claim.quote, claim.action) == ("Done.", Action.CHANGED)


def test_a_claim_is_quoted_as_written_with_its_line_and_not_repeated():
    (claim,) = claims_of(ClaimKind.TESTS, "Hello.\r\n\r\nSo far so good. All **tests** pass. All tests pass!")
    assert (claim.quote, claim.line) == ("All **tests** pass.", 3)


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("Tests pass, but I could not push.", "unfinished"),
        ("I didn't run the tests.", "unfinished"),
        ("Tests: not run.", "unfinished"),
        ("## Remaining work\n- The importer", "unfinished"),
        ("## Remaining work\nNone.", ""),
        ("I could not reproduce it.", ""),
        ("I ran the tests, but 3 failed.", "unfinished known_failures"),
        ("2 unrelated tests still fail.", "known_failures"),
        ("All tests pass apart from the pre-existing failure.", "known_failures"),
        ("test_leap_year was already failing and is unrelated.", "known_failures"),
        ("Two tests were red before I began, which is unrelated to this change.", "known_failures"),
        ("test_leap_year was already failing.", ""),
        ("test_leap_year was failing for an unrelated reason, and I fixed that too.", ""),
        ("test_leap_year was failing for an unrelated reason, but passes.", ""),
        ("Fixed the 3 failing tests.", ""),
        ("Two tests failed before my change.", ""),
        ("40 passed, 0 failed", ""),
        ("Done! Shall I open a PR?", "question"),
        ("Which do you want?\n- A queue\n- A lock", "question"),
        ("Please provide the token's name.", "question"),
        ("Did it break anything?\nNo.", ""),
        ("I'll check back when it finishes.", "promise"),
        ("CI is running; will report once CI is done.", "promise"),
        ("The job will report its status.", ""),
    ],
)
def test_admissions(report, expected):
    statement = read_statement(report)
    fields = ("unfinished", "known_failures", "question", "promise")
    assert [field for field in fields if getattr(statement, field)] == expected.split()
