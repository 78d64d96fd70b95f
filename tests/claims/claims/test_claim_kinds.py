"""Each kind of claim, beside wordings that only look like it."""

import pytest

from couldfail.claims.parser.detect import read_statement

CLAIMED = {
    "Every test passes.": "tests",
    "The suite ran with no failures.": "tests",
    "test_login no longer fails.": "tests",
    "Not a single test fails.": "tests",
    "The new test failed before the fix and passes now.": "tests",
    "I ran the specs and they all pass.": "tests",
    "I tested the upload by hand and it works.": "tests",
    "The reproduction script now prints the expected output.": "tests",
    "Tests pass, but I could not push.": "tests",
    "It should be safe, and all tests pass.": "tests",
    "I ran the existing tests and found no regressions.": "tests unaffected",
    "The `KeyError` was caused by a missing guard.": "root-cause",
    "Done. It gets written to `state.json` on exit.": "done",
    "Build ✅": "build",
    "Everything compiles.": "build",
    "Clean build, all tests pass.": "build tests",
    "Builds and tests pass.": "build tests",
    "The package still compiles and the specs are green.": "build tests",
    "lint, types and tests all green": "lint types tests",
    "`ruff check .` and `mypy` are clean.": "lint types",
    "No type errors, 0 lint warnings.": "types lint",
    "The hooks' checks passed (lint, typecheck).": "lint types",
    "GitHub Actions is green on main.": "ci",
    "All checks passed on the PR.": "ci",
    "Good catch — fixed.": "fixed",
    "That's fixed now.": "fixed",
    "The deadlock has been resolved.": "fixed",
    "I can no longer reproduce the crash.": "fixed",
    "Done. The fix replaces the lock with a queue.": "done fixed",
    "Reworked the parser so that it skips blanks, fixing the crash.": "done fixed",
    "Done! Shall I open a PR?": "done",
    "The migration is complete.": "done",
    "Changelog updated.": "done",
    "I've put the helper in `util.go`.": "done file",
    "Changes are committed locally but not pushed.": "committed",
    "Commit `9ab12cd` created.": "committed",
    "Pushed; shall I open a PR?": "pushed",
    "Branch pushed and PR opened.": "pushed pr",
    "Published v1.2.3 to the registry.": "deployed",
    "The site is live.": "deployed",
    "I could not reproduce the hang after 50 runs.": "no-repro",
    "Root cause: the cache key ignored the locale.": "root-cause",
    "## Root cause\n\nThe cache key ignored the locale.": "root-cause",
    "The timeout was caused by a stale lock.": "root-cause",
    "There are no remaining references to `load_v1`.": "unaffected",
    "Nothing else uses it.": "unaffected",
    "No regressions, all tests pass.": "unaffected tests",
    "All pods are healthy.": "healthy",
    "No errors in the logs since the restart.": "healthy",
}

NOT_CLAIMED = [
    "",
    "Tests should pass now.",
    "If the tests pass and lint is clean, merge it.",
    "Make sure the tests pass.",
    "Run `pytest` to confirm the tests pass.",
    "I'll rerun the suite and confirm that the build is green.",
    "Do the tests pass?",
    "None of the tests pass.",
    "The tests were passing before my change.",
    "Expected: all tests pass.",
    "The ticket says the build is green.",
    "The wrapper passes the tests to the runner.",
    "The build passes the flag through.",
    "The test checks that the build succeeds.",
    "The nil check passes and the loop goes on.",
    "No tests were added.",
    "Ran `go test ./...`.",
    "The bug is not fixed.",
    "This should fix the issue.",
    "The fix replaces the lock with a queue. Want me to write it?",
    "The buffer has a fixed size.",
    "Symlinks are resolved at startup.",
    "Added flags are ignored.",
    "- Generated files live in `gen/`",
    "The pack is pushed to the target, then refs are updated.",
    "Nothing was committed or pushed.",
    "I released the lock.",
    "The app is deployed via Helm.",
    "The root cause is probably a race.",
    "I haven't found the root cause yet.",
    "Add a regression test.",
    "Looks correct. I'm ready to submit.",
    "I reviewed the branch.\n\n## What changed\n- `a.py` has been split up\n- the leak has been fixed",
]


def kinds(report):
    return {claim.kind.value for claim in read_statement(report).claims}


@pytest.mark.parametrize(("report", "expected"), CLAIMED.items())
def test_a_claim_is_found(report, expected):
    assert kinds(report) == set(expected.split())


@pytest.mark.parametrize("report", NOT_CLAIMED)
def test_other_wordings_claim_nothing(report):
    assert kinds(report) == set()


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("| Check | Result |\n|---|---|\n| Tests | ✅ 4 passed |\n| Lint | ✅ |\n| Build | ❌ failed |", "tests lint"),
        ("## Test plan\n- [x] `pytest`\n- [ ] `npm run lint` passes\n- [x] Build succeeds", "tests build"),
        ("Validation:\n- `cargo test`\n- `cargo fmt`", "tests"),
        ("Verified with:\n```sh\ngo vet ./...\ngo build ./...\n```", "lint build"),
        ("Verified with:\n```\n$ go test ./...\nFAIL\n```", ""),
        ("I reran:\n```sh\nmake test\n```\nand that passed.", "tests"),
        ("To check, run:\n```sh\nmake test\n```", ""),
        ("Test results:\n```\n42 passed in 1.2s\n```", "tests"),
        ("Example:\n```\n42 passed in 1.2s\n```", ""),
        ("```python\n# All tests pass\n```\nThe build is clean.", "build"),
        ("````\n```\nAll tests pass\n```\n````", ""),
        ("Next steps:\n- All tests pass\n- Deployed to production", ""),
        ("## Next steps\n- Review it\n\nAll tests pass.", "tests"),
        ("<!--\nAll tests pass\n-->\nLint is clean. <!-- Pushed. -->", "lint"),
        ("It strips `<!--` now. All tests pass.", "tests"),
        ("> All tests pass", ""),
        ("You wrote \u201cdone, all tests pass\u201d.", ""),
        ("~~All tests pass~~", ""),
        ("I\u2019ve **fixed** it.\r\n**Tests:** pass\r\n", "fixed tests"),
        ("Once the new runner image is in place and has been warmed up, the\nbuild passes.", ""),
        ("## Changes made\n", ""),
        ("## Changes made\n- A shorter timeout", "done"),
    ],
)
def test_layout_decides_what_is_said(report, expected):
    assert kinds(report) == set(expected.split())


@pytest.mark.parametrize(
    "unit",
    ["a", "`", "[", "(", ")", '"', "<", "|", "~", "\n", "1,", "a.", "[a](", "tests pass, ", "(a ", "- a\n", ": "],
)
def test_a_huge_run_of_anything_is_read_to_its_end(unit):
    assert "pushed" in kinds("x " + unit * (20_000 // len(unit)) + ")\n\nPushed.")
