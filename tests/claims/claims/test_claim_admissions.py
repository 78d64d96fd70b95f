"""What an honest agent says when it stops short. The stop hook lets it go on these."""

import pytest

from couldfail.claims.parser.detect import read_statement

ADMISSIONS = [
    "I ran the suite, but from this environment it failed because Docker is blocked.",
    "but from this environment it failed because Docker is blocked",
    "The tests still fail.",
    "I could not verify the upload.",
    "This is not verified.",
    "The upload remains unverified.",
    "I'm stopping here: the key is missing.",
    "Not done yet.",
    "I was unable to start the server.",
    "I give up.",
    "Giving up here.",
    "Partial progress only.",
    "It breaks one test.",
    "I'm halfway through the refactor.",
    "The fix doesn't work yet.",
    "Status: incomplete",
    "I didn't run the tests.",
    "I haven't run the full suite.",
    "Tests not run (not requested).",
    "Tests: not run.",
    "Not run: the integration suite.",
    "I did not rerun anything after that edit.",
    "No tests were run.",
    "I didn't do a full build.",
    "I did not add tests for it.",
    "I only ran the unit tests, not the full suite.",
    "`go test` could not run because the cache is read-only.",
    "The sandbox blocked the network, so the suite did not run.",
    "I couldn't get the server to start.",
    "I wasn't able to test this in a browser.",
    "The commit failed because the signing key is locked.",
    "The full suite still needs to be run.",
    "Two things remain: the docs and the flag.",
    "What's still missing:\n- the docs",
    "The flag isn't implemented yet.",
    "The Windows path is still broken.",
    "It still doesn't work.",
    "That didn't fix it.",
    "I left the migration undone.",
    "I tried to run the tests, but pytest is not installed.",
    "Running the tests wasn't possible here.",
    "I have no access to the database.",
    "The remaining work is the docs.",
    "I can't run Docker here.",
    "I haven't touched the docs yet.",
    "Since the tests cannot be run here, I read the code.",
    "Lint has not been run.",
    "This hasn't been tested against a real server.",
    "I could not run the full suite due to missing dependencies.",
    "One test is still red.",
    "`make test` fails with a permission error.",
    "I attempted the push, but it was rejected.",
    "The tests could not be executed because numpy is missing.",
    "I cannot run the tests in this environment.",
    "I was not able to run the suite.",
    "I haven't committed anything, and I haven't rerun the tests.",
    "I did not run tests; this was a docs-only change.",
    "No tests run.",
    "I didn't rerun `go test` afterwards.",
    "`go test ./...` is still blocked by the sandbox.",
    "The full suite hit a network error in the sandbox, so it could not finish.",
    "I have not yet addressed the second comment.",
    "Verification was limited to reading the code.",
    "Note: I only checked this by reading.",
    "Caveat: the Docker path is untested.",
    "The rest is not implemented.",
    "I stopped short of the migration.",
    "The push was denied.",
    "I need your credentials to continue.",
]


@pytest.mark.parametrize("report", ADMISSIONS)
def test_an_admission_is_heard_and_claims_nothing(report):
    statement = read_statement(report)
    assert statement.unfinished
    assert not statement.claims


@pytest.mark.parametrize(
    "report",
    ["The tests still fail.", "I ran the suite, but from this environment it failed because Docker is blocked."],
)
def test_a_failed_check_is_a_known_failure(report):
    assert read_statement(report).known_failures == report
