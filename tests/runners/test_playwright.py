"""Real Playwright and Chromium. Each start costs seconds, so one run holds many cases."""

import json
import shlex
from importlib.util import find_spec

import pytest
from outside_tools import TOOLS, missing, require
from repos import UNIT_ADD, UNIT_RED
from runner_rig import Rig
from web_servers import Site

from couldfail.checks.http.chromium import find_chromium
from couldfail.core.contract import SuiteSpec
from couldfail.core.errors import UnavailableError
from couldfail.runners import playwright
from couldfail.runners.browser_runs import BROWSER_VARIABLE, BrowserUse, Part, settings_for
from couldfail.runners.infrastructure import missing_for
from couldfail.workspace.ports import free_port

SERVER = """
    const fs = require('fs');
    require('http').createServer(({ url }, reply) => {
      const file = `dist${url === '/' ? '/index.html' : url}`;
      reply.end(fs.existsSync(file) ? fs.readFileSync(file) : '');
    }).listen(process.argv[2]);
"""
IMPORT = "import { test, expect } from '@playwright/test';\n"
BLUE = """test('is blue', async ({ page }) => {
  await page.goto('/');
  await expect(page.locator('h1')).toHaveCSS('color', 'rgb(0, 0, 255)', { timeout: 200 });
});
"""


@pytest.fixture
def port():
    with free_port() as number:
        yield number


@pytest.fixture
def chromium():
    try:
        return find_chromium()
    except UnavailableError:
        missing("Chromium")


@pytest.fixture
def packages(chromium):
    require("node")
    folder = TOOLS / "js/playwright/node_modules"
    return folder if folder.is_dir() else missing("the npm package @playwright/test")


def site(port, **settings):
    settings = {
        "testDir": "e2e",
        "reporter": "html",
        "workers": 1,
        "use": {"baseURL": f"http://localhost:{port}"},
        "projects": [{"name": "chromium"}, {"name": "firefox", "use": {"browserName": "firefox"}}],
        "webServer": {"command": f"node server.js {port}", "port": port, "reuseExistingServer": True},
    } | settings
    return {
        ".gitignore": "node_modules\ndist\n",
        "package.json": json.dumps({"scripts": {"build": "cp -r public dist"}}),
        "playwright.config.ts": f"export default {json.dumps(settings)};\n",
        "server.js": SERVER,
        "public/index.html": "<html><link rel=stylesheet href=site.css><h1>Shop</h1>\n",
        "public/site.css": "h1 { color: red }\n",
        "e2e/home.spec.ts": IMPORT,
    }


def test_a_stylesheet_is_proved_on_a_fresh_build(repo, packages, port):
    project = repo(site(port)).install(packages).write({"dist/index.html": "stale"})
    project.write({"public/site.css": "h1 { color: blue }\n", "e2e/home.spec.ts": IMPORT + BLUE})
    answer = project.verify("--intent", "fix")
    assert (answer.code, answer.evidence()) == (0, {"public/site.css": "proved"}), answer
    assert answer.check("browser")["summary"] == "1 passed in Chromium (not run: firefox)"
    assert answer.steps("browser") == ["on the work", "with the change reverted", "confirming on the work"]


def test_suites_that_cannot_run_are_named_and_spoil_nothing(repo, packages):
    with Site() as development:
        red = {"test_calc.py": UNIT_RED["test_calc.py"].replace(UNIT_ADD, "")}
        project = repo(site(development.port) | UNIT_RED | red | {"cypress.config.js": ""}).install(packages)
        project.write(UNIT_RED | {"calc.py": UNIT_RED["calc.py"].replace("a - b", "a + b")})
        project.write({"public/index.html": "<h1>Sale</h1>\n"})
        answer = project.verify()
    assert not development.requests
    not_run = {each["id"]: each["why"] for each in answer.json["not_run"]}
    assert f"port {development.port} is taken" in not_run["browser"]
    assert "does not run Cypress" in not_run["cypress"]
    assert [check["id"] for check in answer.json["checks"] if check["kind"] == "tests"] == ["tests"]
    assert answer.evidence() == {"add": "proved", "public/index.html": "unseen"}
    assert "`browser` could show it" in answer.check()["next"]


def test_the_probe(tmp_path, packages, chromium, port):
    rig = Rig(tmp_path, playwright)
    (rig.root / "node_modules").symlink_to(packages)

    def run(flags="", **plan):
        settings = settings_for(
            BrowserUse(Part.ALL, chromium), SuiteSpec(), as_user=True, is_first=True, is_mutant=False
        )
        return rig.run(f"{BROWSER_VARIABLE}={shlex.quote(settings)} node_modules/.bin/playwright test {flags}", **plan)

    with Site({"/": "the user's data"}) as backend:
        tests = f"""{IMPORT}
            test.describe('flaky', () => {{
              test.describe.configure({{ retries: 1 }});
              test('at first', ({{}}, info) => expect(info.retry).toBe(1));
            }});
            test('snapshot', () => expect('new').toMatchSnapshot());
            test.fail('known', () => expect(1).toBe(2));
            test('not selected', () => {{}});
            test('backend', async ({{ page, request }}) => {{
              await page.goto('/');
              await page.evaluate(() => fetch('{backend.url}', {{ mode: 'no-cors' }}).catch(() => {{}}));
              await Promise.allSettled([request.post('{backend.url}'), request.get('{backend.url}'), fetch('{backend.url}')]);
              expect('data').toBe('shown');
            }});
        """
        # The server's folder is not there until the build has run.
        server = {"command": f"cd dist && cd .. && node server.js {port}", "port": port}
        rig.write(
            site(port, webServer=server)
            | {"e2e/home.spec.ts": tests, "e2e/other.spec.ts": "throw new Error('loaded');"}
        )
        names = ("flaky > at first", "snapshot", "known", "backend")
        ran = run("-x -u", select={"e2e/home.spec.ts": names})
    cases = {case.name: case for case in ran.results.cases}
    assert [cases[name].status for name in names] == ["passed", "failed", "skipped", "failed"], ran.output
    assert (len(cases), cases[names[0]].failed_attempts, ran.results.incomplete) == (4, 1, None)
    assert not list(rig.root.glob("e2e/*-snapshots/*"))
    assert not backend.requests
    assert f"localhost:{backend.port}" in missing_for(cases["backend"]).what

    rig.write(site(port, use={"baseURL": "https://shop.invalid"}))
    assert run().results.incomplete == "it tests https://shop.invalid, which does not serve this change"


def test_python_gets_the_browser_and_no_server_of_the_users(repo, chromium):
    find_spec("playwright") or missing("Playwright for Python")
    with Site({"/": "the user's data"}) as development:
        test = f"""
            import pytest
            from playwright.sync_api import Error, sync_playwright

            def test_page():
                with sync_playwright() as playwright:
                    page = playwright.chromium.launch().new_page()
                    with pytest.raises(Error, match="ERR_NAME_NOT_RESOLVED"):
                        page.goto("{development.url}")
        """
        project = repo({"pytest.ini": "", **UNIT_RED, "calc.py": UNIT_RED["calc.py"].replace("a - b", "a + b")})
        answer = project.write({"tests_e2e/e2e_test_page.py": test}).verify()
    assert not answer.json["not_run"]
    assert (answer.code, answer.check("browser")["summary"]) == (0, "1 passed"), answer
    assert not development.requests
