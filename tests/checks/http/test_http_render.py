"""Single-page apps in real Chromium."""

import os
import shlex

import psutil
import pytest
from http_rig import JSON, assert_named_outcomes, messages, project
from outside_tools import missing
from repos import wait_for
from web_servers import DRIPS_BODY, Site

from couldfail.checks.http.chromium import find_chromium
from couldfail.core.errors import UnavailableError

APP = """<div id=root></div><noscript>Turn on scripts</noscript><script>
const show = html => root.innerHTML = html;
const list = url => fetch(url).then(r => r.json()).then(rows => show(`<ul id=orders><li>${rows[0].name}</ul>`));
const sorry = error => { show("Sorry"); throw error; };
const views = {
  "/orders": () => list("/api/orders"),
  "/late": () => setTimeout(() => list("/api/orders"), 1000),
  "/private": () => list("/api/private").then(() => fetch(OTHER, {mode: "no-cors"})),
  "/busy": () => { alert("hello"); setInterval(() => list("/api/orders"), 100); },
  "/broken": () => { show("<ul id=orders><li>Loading</ul>"); list("/api/slow-error").catch(sorry); },
  "/stuck": () => list("/api/endless"),
  "/spin": () => { for (;;); },
  "/guarded": () => location.replace("/login"),
  "/login": () => show("<ul id=orders><li>Orders</ul><input type=password>"),
};
(views[location.hash.slice(1) || location.pathname] ?? (() => show("No such page")))();
</script>"""
ROWS = (200, '[{"name": "Caf\\u00e9"}]', JSON)
RENDER = 'render = true\nselect = "#orders li"\n'


@pytest.fixture
def browser(tmp_path):
    """Real Chromium, found on PATH, that can reach loopback alone. Gives the variables for a run."""
    try:
        real = find_chromium()
    except UnavailableError:
        missing("chromium")
    wrapper = tmp_path / "bin" / "chromium"
    wrapper.parent.mkdir()
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([real, rules, "--no-proxy-server"])} "$@"\n')
    wrapper.chmod(0o755)
    path = f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"
    yield {"PATH": path, "COULDFAIL_CHROMIUM": "", "BROWSER_OF": str(tmp_path)}
    wait_for(lambda: str(tmp_path) not in owners_of_browsers())


def owners_of_browsers():
    return {(process.info["environ"] or {}).get("BROWSER_OF") for process in psutil.process_iter(["environ"])}


def test_content_that_scripts_insert(repo, browser):
    def private(handler):
        is_known = (handler.headers["X-Entry"], handler.headers["Cookie"]) == ("open-sesame", "session=7")
        handler.send(*(ROWS if is_known else (403, "")))

    with Site() as other, Site({"/api/orders": ROWS, "/api/private": private}) as site:
        site.other = APP.replace("OTHER", repr(other.url))
        answer = project(
            repo,
            supported=f"""{RENDER}
                url = "{site.url}"
                routes = ["/late", "/#/orders", "/private", "/busy"]
                contains = "Café"
                headers = {{ X-Entry = "open-sesame", Cookie = "session=7" }}
            """,
            contradicted_unrendered=f'url = "{site.url}/orders"\nselect = "#orders li"',
        ).verify(env=browser)
    assert_named_outcomes(answer, 2)
    assert "render = true" in answer.check("contradicted_unrendered")["next"]
    assert ["x-entry" in headers for _, headers in other.requests] == [False]


def test_the_control_is_rendered_too_and_for_as_long(repo, browser):
    same_everywhere = "<body><script>setTimeout(() => document.body.innerHTML = '<ul id=orders><li>', 1500)</script>"
    with Site(other=same_everywhere) as site:
        site.pages = {"/guarded": APP, "/login": APP}
        answer = project(repo, blind=f'{RENDER}url = "{site.url}"\nroutes = ["/orders", "/guarded"]').verify(
            env=browser
        )
    assert_named_outcomes(answer, 1)
    first, second = messages(answer, "blind").splitlines()
    assert "passes as /orders does" in first
    assert second == "/guarded redirects to /login, a sign-in page"


def test_pages_that_break_or_never_finish(repo, browser):
    def slow_error(handler):
        handler.server.site.closed.wait(1)
        handler.send(500, "oops")

    with Site({"/api/slow-error": slow_error, "/api/endless": DRIPS_BODY}, other=APP) as site:
        answer = project(
            repo,
            contradicted=f'{RENDER}url = "{site.url}/broken"',
            unavailable=f'{RENDER}url = "{site.url}"\nroutes = ["/spin", "/stuck"]\ntimeout = 3',
        ).verify(env=browser)
    assert_named_outcomes(answer, 2)
    said = messages(answer, "contradicted")
    assert 'reads "Sorry"' in said and "/api/slow-error gave 500" in said and "threw SyntaxError" in said
    assert messages(answer, "unavailable").count("limit of 3 s") == 2


def test_a_missing_or_broken_chromium_is_unavailable(repo, tmp_path):
    broken = tmp_path / "broken"
    broken.write_text("#!/bin/sh\necho libnss3.so is missing >&2\nexit 1\n")
    broken.chmod(0o755)
    with Site(other=APP) as site:
        work = project(repo, unavailable=f'{RENDER}url = "{site.url}/orders"')
        for program, said in ((tmp_path / "absent", "install Chromium"), (broken, "libnss3.so is missing")):
            answer = work.verify(env={"COULDFAIL_CHROMIUM": str(program)})
            assert_named_outcomes(answer, 1)
            assert said in answer.check("unavailable")["summary"]
