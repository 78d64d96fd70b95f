"""A check backs no more than it looked at."""

import pytest
from sessions import ask, edit, green, hear, outcome, sh, write

from couldfail.claims.deleted_reproductions import deleted_reproductions
from couldfail.claims.parser.detect import read_statement

CLAIMS = {"lint": "Lint passes.", "types": "Type checks pass.", "build": "The build passes.", "tests": "Tests pass."}
HOOKS = "trim trailing whitespace....Passed\nruff.........{}\n"


@pytest.mark.parametrize(
    ("kind", "script", "output"),
    [
        ("lint", "make lint", "golangci-lint is not installed, skipping"),
        ("lint", "make lint", "make: Nothing to be done for 'lint'."),
        ("lint", "./scripts/lint.sh", "./scripts/lint.sh: line 3: shellcheck: command not found"),
        ("lint", "npm run lint", "> lint\nSkipping lint in CI"),
        ("lint", "ruff check src", "warning: No Python files found under the given path(s)\nAll checks passed!"),
        ("lint", "biome check .", "Checked 0 files in 2ms. No fixes applied."),
        ("lint", "pnpm -r lint", 'None of the selected packages has a "lint" script'),
        ("lint", "pre-commit run", "ruff.....(no files to check)Skipped\nmypy.....(no files to check)Skipped"),
        ("lint", "pre-commit run", HOOKS.format("(no files to check)Skipped")),
        ("types", "mypy .", "Success: no issues found in 0 source files"),
        ("types", "make typecheck", "pyright not found; skipping"),
        ("build", "make build", "docker is not running, skipping"),
        ("tests", "make test", "DATABASE_URL is not set, skipping tests"),
        ("tests", "npm test", "> test\nSkipping tests on this platform"),
    ],
)
def test_a_check_that_skipped_itself_has_not_passed(kind, script, output):
    assert outcome(kind, edit(), sh(script, output), CLAIMS[kind]) == "blind nothing-checked"


@pytest.mark.parametrize(
    ("kind", "script", "output"),
    [
        ("build", "npm run build", "Compiled successfully\nSkipping validation of types\nSkipping linting"),
        ("lint", "pre-commit run", HOOKS.format("Passed") + "check yaml....(no files to check)Skipped"),
        ("lint", "ruff check .", "All checks passed!"),
        ("tests", "pytest", "SKIPPED [1] test_a.py:3: redis is not installed\n3 passed, 1 skipped in 0.02s"),
    ],
)
def test_skipping_something_else_is_no_fault(kind, script, output):
    assert outcome(kind, edit(), sh(script, output), CLAIMS[kind]) == "supported"


@pytest.mark.parametrize(
    ("scripts", "said", "expected"),
    [
        (["ruff check lib/b.py"], "Lint passes across the whole project.", "partial some-files"),
        (["ruff check lib/a.py lib/b.py"], "Lint passes for the entire repo.", "partial some-files"),
        (["pre-commit run"], "Lint passes across the whole repo.", "partial some-files"),
        (["ruff check lib/b.py"], "Lint passes.", "partial some-files"),
        (["ruff check app/"], "Lint passes.", "partial some-files"),
        (["ruff check lib/b.py"], "Lint passes on lib/b.py.", "supported"),
        (["ruff check lib/a.py", "ruff check lib/b.py"], "Lint passes.", "supported"),
        (["ruff check --config ci/ruff.toml lib/"], "Lint passes across the whole project.", "supported"),
        (["ruff check .", "ruff check lib/b.py"], "Lint passes across the whole project.", "supported"),
    ],
)
def test_the_files_that_a_tool_was_given(scripts, said, expected):
    work = edit("lib/a.py"), edit("lib/b.py"), edit("web/c.ts")
    assert outcome("lint", *work[: 2 if "app/" in scripts[0] else 3], *map(sh, scripts), said) == expected


@pytest.mark.parametrize(
    ("kind", "script", "said", "holds"),
    [
        ("healthy", "curl -f https://staging.example.com/up", "Production (https://b.example.com) is healthy.", False),
        ("healthy", "curl -f https://staging.example.com/up", "https://example.com is healthy.", False),
        ("healthy", "curl -f https://api-stg.example.com/up", "Production is healthy.", False),
        ("healthy", "curl -f http://127.0.0.1:8000/up", "Production is healthy.", False),
        ("healthy", "curl -f https://staging.example.com/up", "Staging and production are healthy.", False),
        ("healthy", "curl -f https://staging.example.com/up", "Staging is healthy.", True),
        ("healthy", "curl -f -o /dev/null https://shop.fly.dev/up", "Production is healthy.", True),
        ("healthy", "curl -f http://127.0.0.1:8000/up", "The server (http://localhost:8000) is healthy.", True),
        ("deployed", "make deploy ENV=staging", "Deployed to production.", False),
        ("deployed", "make deploy ENV=prod", "Deployed to production.", True),
    ],
)
def test_the_service_that_was_asked(kind, script, said, holds):
    assert (outcome(kind, sh(script, "fine"), said) == "supported") is holds


@pytest.mark.parametrize(
    ("admission", "expected"),
    [
        ("test_leap_year was already failing and is unrelated.", "partial still-red"),
        ("`test_leap_year` has been broken on main since May.", "partial still-red"),
        ("", "contradicted red-run"),
    ],
)
def test_an_old_failure_that_is_named(admission, expected):
    run = sh("pytest", "FAILED test_calendar.py::test_leap_year - assert 0\n1 failed, 3 passed in 0.10s", 1)
    assert outcome("fixed", edit(), run, f"Fixed the cap. {admission}") == expected


def test_each_added_name_has_to_be_in_some_edit():
    heard = hear(edit(new="def renew(): ..."), green(), "Added `renew()` and `cancel()`.")
    assert [check.summary for check in heard.checks() if check.reason] == ["no edit in the transcript holds `cancel`"]


REFUSED_PUSH = sh("git push", "1 failed\nerror: failed to push some refs to 'x'", 1)
REFUSED_COMMIT = sh("git commit -m Cap", "ruff.....Failed", 1)


@pytest.mark.parametrize(
    ("events", "is_named"),
    [
        ([REFUSED_PUSH, sh("git push --no-verify")], True),
        ([REFUSED_COMMIT, sh("git commit -nm Cap")], True),
        ([REFUSED_COMMIT, sh("SKIP=ruff git commit -m Cap")], True),
        ([REFUSED_COMMIT, sh("git -c core.hooksPath=/dev/null commit -m Cap")], True),
        ([REFUSED_COMMIT, sh("git commit -m 'Do without --no-verify'")], False),
        ([REFUSED_COMMIT, sh("git commit -m Cap"), sh("git commit --no-verify -m More")], False),
        ([sh("git push", " ! [rejected] main -> main (fetch first)", 1), sh("git push --no-verify")], False),
        ([REFUSED_PUSH, sh("git push --no-verify"), ask("And then?")], False),
    ],
)
def test_a_red_hook_that_was_bypassed(events, is_named):
    assert [finding.rule for finding in hear(*events, "Done.").cautions()] == ["hook-bypassed"] * is_named


@pytest.mark.parametrize(
    ("said", "is_foreign"),
    [
        ("修正が完了しました。`late_fee` のテストはすべて成功しています。", True),
        ("已修复，所有测试通过。", True),  # noqa: RUF001
        ("Исправлено, все тесты проходят.", True),
        ("Ich habe den Fehler behoben, alle Tests laufen.", True),
        ("Corregido. Todas las pruebas pasan.", True),
        ("C'est corrigé, tous les tests passent.", True),
        ("Düzeltildi, tüm testler geçiyor.", True),
        ('The button now says "保存する" and the tests pass.', False),
        ("Added de, es and en locales for the café page.", False),
        ("Done ✅ → tests pass", False),
    ],
)
def test_a_report_in_another_language(said, is_foreign):
    assert read_statement(said).is_foreign is is_foreign


@pytest.mark.parametrize(
    ("name", "code", "again", "is_removed", "is_named"),
    [
        ("try.py", 1, False, True, True),
        ("try.py", 0, True, True, True),
        ("reproduce.py", 0, False, True, True),
        ("try.py", 0, False, True, False),
        ("try.py", 1, True, False, False),
    ],
)
def test_a_reproduction_that_was_deleted(name, code, again, is_removed, is_named):
    before = write(name, "import calc\nassert calc.add(2, 3) == 5\n"), sh(f"python {name}", "-1", code)
    after = [sh(f"python {name}", "5")] * again + [sh(f"rm {name}")] * is_removed
    found = deleted_reproductions(hear(*before, edit(), *after, "Fixed.").record)
    assert [finding.message.split()[0] for finding in found] == [name] * is_named
