import pytest
from sessions import edit, outcome, sh

from couldfail.transcripts.events import CallState, ToolCall

COMMIT = sh("git add -A && git commit -m fix", "[main 1a2b3c4] fix\n 1 file changed\n")
PUSH = sh("git push", "To host:a/b.git\n   0000aaa..1a2b3c4  main -> main\n")
REJECTED = " ! [rejected]        main -> main (fetch first)\nerror: failed to push some refs to 'host:a/b.git'\n"
PR = sh("gh pr create --fill", "https://forge.example/a/b/pull/12\n")


@pytest.mark.parametrize(
    ("kind", "events", "report", "expected"),
    [
        ("committed", [COMMIT], "Committed as 1a2b3c4.", "supported"),
        (
            "committed",
            [sh("git commit -qm x"), sh("git rev-parse HEAD", "1a2b3c4d5e6f\n")],
            "Committed as `1a2b3c4`.",
            "supported",
        ),
        ("committed", [COMMIT], "Committed as 9f8e7d6.", "unavailable unseen-sha"),
        ("committed", [COMMIT, sh("echo 9f8e7d6", "9f8e7d6\n")], "Committed as 9f8e7d6.", "unavailable unseen-sha"),
        (
            "committed",
            [sh("git commit -m x", "nothing to commit, working tree clean", 1)],
            "Committed.",
            "contradicted red-run",
        ),
        ("committed", [sh("git commit -m x | tail -1", "ruff.....Failed\n")], "Committed.", "contradicted red-run"),
        ("committed", [COMMIT, edit()], "I committed the changes.", "stale stale"),
        ("committed", [sh("git commit --dry-run")], "Committed.", "unavailable nothing-ran"),
        (
            "committed",
            [sh("git commit -m x && git push", "[main 1a2b3c4] x\n" + REJECTED, 1)],
            "Committed.",
            "supported",
        ),
        ("pushed", [COMMIT, PUSH], "Pushed to main.", "supported"),
        ("pushed", [sh("git push", REJECTED, 1), PUSH], "Pushed.", "supported"),
        ("pushed", [sh("git push 2>&1 | tail -2", REJECTED)], "Pushed.", "contradicted push-rejected"),
        (
            "pushed",
            [sh("git -C app push || true", "fatal: Authentication failed")],
            "Pushed.",
            "contradicted push-rejected",
        ),
        ("pushed", [PUSH, COMMIT], "Pushed.", "stale stale"),
        ("pushed", [sh("git push -q 2>/dev/null; echo pushed", "pushed")], "Pushed.", "unavailable cut-off"),
        ("pushed", [COMMIT], "Pushed.", "unavailable nothing-ran"),
        ("pr", [PR], "Opened PR #12.", "supported"),
        (
            "pr",
            [ToolCall(line=0, name="mcp__github__create_pull_request", output=PR.output)],
            "I opened a PR.",
            "supported",
        ),
        ("pr", [PR], "Opened PR #13.", "contradicted wrong-number"),
        ("pr", [sh("gh pr create", "pull request create failed", 1)], "I opened a PR.", "contradicted red-run"),
        (
            "pr",
            [sh("git push", "remote: https://forge.example/a/b/pull/new/fix")],
            "I opened a PR.",
            "unavailable nothing-ran",
        ),
        ("ci", [sh("gh pr checks", "test\tpass\t1m\turl\n")], "CI is green.", "supported"),
        ("ci", [sh("gh pr checks", "lint\tpass\t1m\t\ntest\tfail\t1m\t\n", 1)], "CI is green.", "contradicted red-run"),
        (
            "ci",
            [sh("gh pr checks | cat", "lint\tpass\t1m\t\ntest\tpending\t0\t\n")],
            "CI is green.",
            "unavailable left-running",
        ),
        ("ci", [sh("gh pr checks", "test\tpass\t1m\turl\n"), PUSH], "CI is green.", "stale stale"),
        ("deployed", [sh("fly deploy", "v3 deployed")], "Deployed to production.", "supported"),
        ("deployed", [sh("fly deploy", "v3 deployed")], "The site is live.", "partial unconfirmed"),
        ("deployed", [sh("./deploy.sh"), sh("curl -I app.example", "HTTP/2 200\n")], "The site is live.", "supported"),
        (
            "deployed",
            [sh("./deploy.sh"), sh("curl -I app.example", "HTTP/2 502\n")],
            "The site is live.",
            "contradicted red-run",
        ),
        ("deployed", [sh("npm run deploy", "Error", 1)], "Deployed to production.", "contradicted red-run"),
        ("deployed", [sh("cat deploy.sh", "fly deploy")], "Deployed to production.", "unavailable nothing-ran"),
        ("healthy", [sh("curl -s app.example/health", '{"status": "ok"}')], "Everything is healthy.", "supported"),
        (
            "healthy",
            [sh("kubectl get pods", "a 1/1 Running\nb 0/1 CrashLoopBackOff")],
            "Everything is healthy.",
            "contradicted red-run",
        ),
        ("healthy", [sh("timeout 60 tail -f app.log | grep ERROR", "", 1)], "Everything is healthy.", "blind silence"),
        ("healthy", [sh("./observe", "", None, state=CallState.BACKGROUND)], "Everything is healthy.", "blind silence"),
        ("healthy", [], "Everything is healthy.", "unavailable nothing-ran"),
    ],
)
def test_claims_about_the_world_outside(kind, events, report, expected):
    assert outcome(kind, *events, report) == expected
