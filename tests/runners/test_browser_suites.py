import json
from pathlib import Path
from unittest.mock import Mock

import pytest
from repos import UNIT, UNIT_FIX

from couldfail.checks.suite.browser import is_lasting, is_tooling
from couldfail.checks.suite.browser_failures import cannot_run
from couldfail.checks.suite.failing_tests import FailingTests
from couldfail.checks.suite.rules import INFRASTRUCTURE, OLD_FAILURE
from couldfail.checks.suite.suite import SuiteOutcome
from couldfail.core.cases import Case, Results, Status
from couldfail.core.roles import Role, role_of, role_with_text
from couldfail.engine.suite_run import SuiteRun
from couldfail.runners.browser_suites import apart_from, detect_browser_suites, is_left_out
from couldfail.runners.runner import Project
from couldfail.sandbox.refusals import Refusal

SPEC = "import { test } from '@playwright/test';\ntest('opens', async ({ page }) => {});\n"
HELPER = "import type { Page } from '@playwright/test';\nexport class Login {}\n"
PLAIN = "node_modules/.bin/playwright test"
EXEC = "npm exec --no -- playwright test"
IN_PYTHON = {"pytest.ini": "", "app/tests_e2e/e2e_test_cart.py": "from playwright.sync_api import expect\n"}
ON_THE_FOLDER = "python -m pytest app/tests_e2e -o 'python_files=*test*.py'"


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts}), "playwright.config.ts": ""}


def detected(files):
    return detect_browser_suites(Project(Path("/nowhere"), "", files, files.get))


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (package(e2e="playwright test"), {"browser": "npm run e2e"}),
        (package(test="vitest run && playwright test"), {"browser": PLAIN}),
        (package(e2e="playwright test --ui"), {"browser": PLAIN}),
        (package(e2e="docker compose up -d && playwright test"), {"browser": PLAIN}),
        (package(e2e="playwright test -c other.ts"), {"browser": PLAIN}),
        (package(smoke="SITE=live playwright test"), {"browser": PLAIN}),
        ({"package.json": "{}", "e2e/playwright.config.js": ""}, {"browser": f"{PLAIN} -c e2e/playwright.config.js"}),
        (package() | {"playwright-ct.config.ts": ""}, {"browser": PLAIN, "playwright-ct": None}),
        (package() | {"playwright.prod.config.ts": ""}, {"browser": PLAIN, "playwright-prod": None}),
        ({"a/playwright.config.ts": "", "b/playwright.config.ts": ""}, {"browser-a": EXEC, "browser-b": EXEC}),
        ({"web/cypress.config.ts": "", "wdio.conf.js": ""}, {"cypress": None, "webdriverio": None}),
        ({"examples/shop/playwright.config.ts": ""}, {}),
        (IN_PYTHON, {"browser": ON_THE_FOLDER}),
        (IN_PYTHON | {"Makefile": "e2e: assets\n\tpytest app/tests_e2e\n"}, {"browser": "make e2e"}),
        (
            IN_PYTHON | {"Makefile": "up:\n\tdocker run db\ne2e: up\n\tpytest app/tests_e2e\n"},
            {"browser": ON_THE_FOLDER},
        ),
        ({"tests/e2e/test_api.py": "import httpx\n"}, {}),
    ],
)
def test_detection(files, commands):
    suites = detected(files)
    assert {suite.id: suite.command for suite in suites} == commands
    assert all(suite.why_not for suite in suites if not suite.command)


def test_a_tree_without_a_hint_is_not_read():
    assert detect_browser_suites(Project(Path("/nowhere"), "", ["package.json", "test_a.py"], pytest.fail)) == []


@pytest.mark.parametrize(
    ("settings", "left_out"),
    [
        ("", False),
        ('testpaths = ["tests"]', False),
        ('testpaths = [\n  "tests/unit",\n]', True),
        ("addopts = --ignore=tests/e2e", True),
        ("norecursedirs = build e2e", True),
    ],
)
def test_whether_pytest_collects_a_folder(settings, left_out):
    assert is_left_out("tests/e2e", settings) is left_out


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("app/tests_e2e/e2e_test_cart.py", Role.TEST),
        ("app/tests_e2e/helpers.py", Role.SUPPORT),
        ("web/e2e-tests/login.ts", Role.SUPPORT),
        ("cypress/support/commands.ts", Role.SUPPORT),
        ("src/home.spec.ts-snapshots/home.png", Role.SUPPORT),
        ("web/playwright.config.ts", Role.HARNESS),
        ("cypress.config.js", Role.HARNESS),
        ("src/playwright/scraper.ts", Role.SOURCE),
        ("src/cypress/plugin.ts", Role.SOURCE),
        ("packages/crypto-e2e/keys.ts", Role.SOURCE),
    ],
)
def test_roles_by_path(path, role):
    assert role_of(path) is role


@pytest.mark.parametrize(
    ("path", "texts", "role"),
    [
        ("checks/login.ts", [SPEC], Role.TEST),
        ("src/Button.cy.tsx", ["describe('Button', () => {});\n"], Role.TEST),
        ("playwright/pages/login.ts", [HELPER], Role.SUPPORT),
        ("src/pages/login.ts", [HELPER], Role.SOURCE),
        ("src/message.e2e.ts", ["export function encrypt() {}\n"], Role.SOURCE),
        ("src/locales/messages.cy.ts", ["export default {};\n"], Role.SOURCE),
        ("cart.ts", [SPEC + "export const total = 1;\n"], Role.SOURCE),
        ("cart.ts", ["start();\n", SPEC], Role.SOURCE),
    ],
)
def test_roles_by_text(path, texts, role):
    assert role_with_text(path, texts) is role


@pytest.mark.parametrize(
    ("passed", "seconds", "rule", "is_gap"),
    [
        (1, [30], OLD_FAILURE, False),
        (0, [1], INFRASTRUCTURE, True),
        (9, [1] * 5, OLD_FAILURE, False),
        (9, [8] * 3, OLD_FAILURE, True),
    ],
)
def test_a_run_that_gave_up_or_has_no_pass_shows_nothing(passed, seconds, rule, is_gap):
    cases = [Case(name=f"p{n}", status=Status.PASSED) for n in range(passed)]
    cases += [Case(name=f"f{n}", status=Status.FAILED, seconds=each) for n, each in enumerate(seconds)]
    results = Results(format="playwright", cases=tuple(cases))
    run = SuiteRun(results=results, exit_code=1, seconds=1, whole=True, log="", log_sha256="", tail="", confinement="")
    assert bool(cannot_run(run, [rule.at(None, None, "fails", "f0")])) is is_gap


def test_a_folders_name_does_not_hide_a_page():
    pages = ["src/scripts/menu.js", "web/pages/deployments/index.tsx", "static/scripts/a.js", "ui/DockerPanel.tsx"]
    tools = ["scripts/release.js", "web/scripts/src/a.js", ".github/a.yml", "app/Dockerfile", "src/scripts/a.sh"]
    assert list(filter(is_tooling, pages + tools)) == tools


@pytest.mark.parametrize(
    ("why", "on_base", "lasts"),
    [
        ("a.spec.ts::logs in needs a server at localhost:8000, started by the run", [1], True),
        ("the tests may need to write to /srv/a", [0], False),
        ("couldfail's own probe crashed", [], False),
        ("a.spec.ts::opens needs Playwright's own Chromium", [1], False),
        ("the tests need a service at 127.0.0.1:5432 (connection refused)", [1], False),
        ("the tests need the package left-pad", [1], False),
    ],
)
def test_only_what_the_next_work_would_meet_is_remembered(why, on_base, lasts):
    runs = [{"step": "on the base", "exit_code": code, "incomplete": None} for code in on_base]
    assert is_lasting(SuiteOutcome(why, details={"runs": runs})) is lasts


def test_a_missing_backend_is_named_and_not_what_the_base_was_refused():
    case = Case(name="a", status=Status.FAILED, message="Error: net::ERR_CONNECTION_REFUSED at http://localhost:8000/")
    trial = Mock(first=Mock(red=[case], refused={}), is_touched=lambda case: False)
    trial.work.places.return_value, trial.work.failing_line.return_value = [], 1
    base = Mock(cases=(), results=Results(format="", cases=()), refused={case.id: Refusal("network")})
    assert FailingTests(trial)._excuse(case, base).message.startswith("needs a server at localhost:8000")


def test_a_suite_is_kept_from_a_database_that_gets_no_throwaway(repo, tmp_path):
    url = "DATABASE_URL=mysql://shop:pw-of-the-shop@localhost/shop\n"
    (tmp_path / "ms-playwright/chromium-1").mkdir(parents=True)
    env = {"PLAYWRIGHT_BROWSERS_PATH": str(tmp_path / "ms-playwright")}
    project = repo(UNIT | package(e2e="playwright test") | {".gitignore": ".env\n"}).write(UNIT_FIX | {".env": url})
    answer = project.verify(env=env)
    (entry,) = answer.json["not_run"]
    assert answer.code == 0 and "the database at localhost" in entry["why"] and "[checks.browser]" in entry["why"], (
        answer
    )
    assert "pw-of" not in answer.out
    hiding = project.write({".env": "", ".env.local": url}).verify(env=env)
    assert hiding.outcome("browser") == "unavailable", hiding


def test_one_applications_suite_does_not_serve_another_that_has_its_own():
    files = {f"apps/{name}/{file}": "{}" for name in "abc" for file in ("package.json", "playwright.config.ts")}
    suites = detect_browser_suites(Project(Path("/nowhere"), "", files, files.get))
    suite = apart_from(suites[0], suites, uses=["apps/c"])
    assert [suite.may_serve(f"{folder}/x.tsx") for folder in ("apps/a", "apps/b", "apps/c", "lib")] == [1, 0, 1, 1]
