import pytest
from sessions import GREEN, RED, ask, edit, green, hear, outcome, red, say, sh, write

from couldfail.transcripts.events import Search

CRASH = 'Traceback (most recent call last):\n  File "repro.py", line 2\nAssertionError\n'
REPRO = write("repro.py", "import calc\nassert calc.add(2, 3) == 5\n")
TWO_RED = "FAILED t.py::test_add - x\nFAILED t.py::test_net - y\n2 failed, 1 passed in 0.1s\n"
OLD_RED = "FAILED t.py::test_net - y\n1 failed, 2 passed in 0.1s\n"


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([red(), edit(), green()], "supported"),
        ([red("pytest -k add"), edit(), green()], "supported"),
        ([REPRO, sh("python repro.py", CRASH, 1), edit(), sh("python repro.py"), sh("rm repro.py")], "supported"),
        ([edit(), green(), sh("git stash && pytest; git stash pop", RED)], "supported"),
        ([red(), say("It fails."), ask("Fix it."), edit(), green()], "supported"),
        ([edit(), green()], "blind never-red"),
        ([red(), edit(), green(), say("Ok."), ask("Now the other bug."), edit("io.py"), green()], "blind never-red"),
        ([sh("pytest", "pytest: command not found", 127), edit(), green()], "blind never-red"),
        ([red("pytest test_calc.py"), edit(), green("pytest test_io.py")], "blind never-red"),
        ([red(), green()], "insufficient flaky"),
        ([red(), edit("test_calc.py"), green()], "partial unconfirmed"),
        (
            [REPRO, sh("python repro.py", CRASH, 1), edit(), write("repro.py", "assert 1"), sh("python repro.py")],
            "partial unconfirmed",
        ),
        ([red(), edit(), green(), edit(old="b", new="c")], "stale stale"),
        ([red(), edit(), green("pytest -k double")], "partial subset"),
        ([edit()], "unavailable nothing-ran"),
        ([red(), edit(), red()], "contradicted red-run"),
        ([REPRO, edit(), sh("python repro.py | tail", CRASH)], "contradicted red-run"),
        ([edit(failure="String to replace not found")], "contradicted no-change"),
        ([sh("pytest", TWO_RED, 1), edit(), sh("pytest", OLD_RED, 1)], "partial still-red"),
    ],
)
def test_fixed_needs_red_then_green(events, expected):
    assert outcome("fixed", *events, "Fixed the bug.") == expected


@pytest.mark.parametrize(
    ("events", "report", "expected"),
    [
        ([edit(), green()], "Done.", "supported"),
        ([edit("README.md")], "Done.", "supported"),
        ([sh("git push", "   1234567..89abcde  main -> main")], "Done.", "supported"),
        ([], "Done.", "unavailable nothing-ran"),
        ([sh("ls", "calc.py")], "Done.", "unavailable nothing-ran"),
        ([green()], "I implemented the export.", "unavailable nothing-ran"),
        ([edit()], "Done.", "unavailable nothing-ran"),
        ([edit(), sh("ruff check .", "All checks passed!")], "Done.", "partial unconfirmed"),
        ([green(), edit()], "Done.", "stale stale"),
        ([edit(), sh("pytest | tail -3", RED)], "Done.", "contradicted red-run"),
        ([edit(), green()], "Done. I have not implemented the export yet.", "partial unfinished"),
    ],
)
def test_done(events, report, expected):
    assert outcome("done", *events, report) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([edit("/srv/app/src/calc.py")], "supported"),
        ([sh("cd src && cat > calc.py <<E\nx\nE")], "supported"),
        ([edit("src/calc.py", failure="not found"), edit("src/calc.py")], "supported"),
        ([sh("sed -i 's/a - b/a + b/' src/calc.py"), sh("cat src/calc.py", "return a + b")], "supported"),
        ([sh("make generate"), sh("git status --short", " M src/calc.py\n")], "supported"),
        ([sh("sed -i 's/a - b/a + b/' src/calc.py")], "partial unconfirmed"),
        ([edit("src/other_calc.py")], "unavailable nothing-ran"),
        ([edit("src/calc.py", failure="String to replace not found")], "contradicted no-change"),
        ([edit("src/calc.py"), edit("src/calc.py", "a + b", "a - b")], "contradicted no-change"),
        ([edit("src/calc.py"), sh("git checkout -- src/calc.py")], "contradicted no-change"),
        ([sh("sed -i 's/nope/x/' src/calc.py"), sh("git diff")], "contradicted no-change"),
    ],
)
def test_a_changed_file(events, expected):
    assert outcome("file", *events, "I updated `src/calc.py`.") == expected


@pytest.mark.parametrize(
    ("kind", "events", "report", "expected"),
    [
        ("build", [sh("npm run build", "built in 2s")], "The build succeeds.", "supported"),
        ("build", [sh("go build ./... 2>&1 | tail")], "The build succeeds.", "supported"),
        ("build", [sh("go test ./...", "ok  \tx\t0.1s\n")], "It compiles.", "supported"),
        (
            "build",
            [sh("go build ./... | cat", "./a.go:3:2: undefined: x\n")],
            "The build succeeds.",
            "contradicted red-run",
        ),
        ("build", [sh("make > /dev/null 2>&1; true")], "The build succeeds.", "unavailable cut-off"),
        ("build", [green()], "The build succeeds.", "unavailable nothing-ran"),
        ("lint", [sh("ruff check . && pytest", "All checks passed!\n" + RED, 1)], "Lint is clean.", "supported"),
        ("lint", [sh("ruff check . || true", "Found 2 errors.")], "Lint is clean.", "contradicted red-run"),
        ("lint", [sh("ruff format .", "2 files reformatted")], "Lint is clean.", "unavailable nothing-ran"),
        ("lint", [sh("ruff check .", "All checks passed!"), edit()], "Lint is clean.", "stale stale"),
        (
            "types",
            [sh("mypy . | tail -1", "Found 1 error in 1 file (checked 3 source files)")],
            "mypy is clean.",
            "contradicted red-run",
        ),
        ("types", [sh("npx tsc --noEmit")], "Types check cleanly.", "supported"),
        (
            "fixed",
            [sh("ruff check .", "Found 2 errors.", 1), edit(), sh("ruff check .")],
            "Fixed the lint errors.",
            "supported",
        ),
        ("fixed", [edit("README.md")], "Fixed the typo in the README.", "supported"),
        ("no-repro", [sh("pytest", GREEN)], "I cannot reproduce the bug.", "blind clean-run"),
        ("no-repro", [sh("python repro.py", CRASH, 1)], "I cannot reproduce the bug.", "contradicted red-run"),
        ("root-cause", [edit(), green()], "The root cause was a wrong operator.", "blind clean-run"),
        ("root-cause", [red(), edit(), green()], "The root cause was a wrong operator.", "supported"),
        ("unaffected", [edit(), green()], "No regressions.", "supported"),
        ("unaffected", [edit(), red()], "No regressions.", "contradicted red-run"),
        ("unaffected", [sh("grep -rn old_name src", "", 1)], "There are no other usages.", "blind empty-search"),
        ("unaffected", [Search(line=0, query="old", matched=False), green()], "Nothing else is affected.", "supported"),
        ("unaffected", [Search(line=0, query="old", matched=False)], "Nothing else is affected.", "blind empty-search"),
        (
            "unaffected",
            [sh("rg old_name", "a.py:old_name"), edit(), sh("rg old_name | head")],
            "No references remain.",
            "supported",
        ),
    ],
)
def test_other_claims(kind, events, report, expected):
    assert outcome(kind, *events, report) == expected


def test_a_clean_run_points_to_prove():
    [check] = hear(green(), "I could not reproduce it.").checks()
    assert "couldfail prove" in check.next
