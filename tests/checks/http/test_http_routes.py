"""Servers that are already running: expectations, the control, limits and builds."""

import gzip
import json

from http_rig import JSON, ORDERS, assert_named_outcomes, contract, messages, project
from web_servers import DRIPS_BODY, DRIPS_HEADERS, FLOODS, SILENT, Site, redirect, unused_port

SHELL = '<div id="root"></div><script src="/app.js"></script>'
LOGIN = "<nav>Orders</nav><form><input type=password></form>"


def test_routes_are_counted_and_each_failure_says_what_came(repo):
    health = (200, '{"ok": 1, "db": {"up": true}}', JSON)
    with Site({"/orders": ORDERS, "/health": health, "/cart": (500, "<p>no such column</p>")}) as site:
        answer = project(
            repo,
            supported=f'url = "{site.url}/orders"\nselect = "table#orders tr"\ncontains = ["Café & crème"]',
            contradicted=f"""
                url = "{site.url}"
                contains = "Orders"
                routes = ["/orders", "/cart", {{ path = "/health", json = {{ ok = true, db.up = true }} }}]
            """,
        ).verify()
    assert_named_outcomes(answer, 2)
    assert answer.code == 1
    assert answer.check("supported")["summary"] == "1 of 1 route passed"
    assert answer.check("supported")["control"]["outcome"] == "caught"
    failed = answer.check("contradicted")
    assert failed["summary"].startswith("1 of 3 routes passed; /cart")
    assert (failed["evidence"]["routes_passed"], failed["evidence"]["routes_tried"]) == (1, 3)
    assert messages(answer, "contradicted").splitlines() == [
        "/cart: expected status 2xx, got 500: no such column",
        "/health: expected ok = true, got 1",
    ]


def test_a_made_up_path_must_differ(repo):
    def mounted(handler):
        handler.send(*((200, SHELL) if handler.path.startswith("/app/") else (404, "")))

    def history_fallback(handler):
        handler.send(*((404, "") if "." in handler.path or handler.path.startswith("/api/") else (200, SHELL)))

    def echo(handler):
        handler.send(200, f"<h1>{handler.path.strip('/').title()}</h1> is coming soon at {handler.path}")

    with (
        Site({"/orders": ORDERS}, other=SHELL) as catch_all,
        Site({"/": ORDERS}) as plain,
        Site(other=mounted) as prefixed,
        Site({"/api/health": "ok", "/logo.svg": "<svg/>"}, other=history_fallback) as mixed,
        Site(other=echo) as echoing,
    ):
        answer = project(
            repo,
            blind_status=f'url = "{catch_all.url}/orders"',
            blind_root=f'url = "{catch_all.url}"\nselect = "#root"',
            supported_marker=f'url = "{catch_all.url}/orders"\nselect = "#orders"',
            supported_waived=f'url = "{catch_all.url}"\nno_control = "it has one page"',
            supported_root=f'url = "{plain.url}"',
            blind_prefix=f'url = "{prefixed.url}/app/orders"',
            blind_prefix_root=f'url = "{prefixed.url}/app"\nroutes = "/"',
            supported_api=f'url = "{mixed.url}"\nroutes = ["/api/health", "/logo.svg"]',
            blind_one_of_two=f'url = "{mixed.url}"\nroutes = ["/api/health", "/orders"]',
            blind_echo=f'url = "{echoing.url}/orders"\ncontains = ["Orders", "/orders"]',
            blind_gone=f'url = "{plain.url}/old"\nstatus = 404',
            supported_gone=f'url = "{plain.url}"\nroutes = ["/", {{ path = "/old", status = [404, 410] }}]',
        ).verify()
    assert_named_outcomes(answer, 12)
    assert "render = true" in answer.check("blind_root")["next"]
    assert answer.check("blind_one_of_two")["summary"].startswith("2 of 2 routes passed, but the made-up path /")


def test_redirects_and_login_pages(repo):
    pages = {"/login": LOGIN, "/enter": LOGIN, "/": redirect("/en/"), "/en/": ORDERS, "/loop": redirect("/loop")}
    pages |= {"/orders": redirect("/login"), "/admin": redirect("/enter"), "/cart": redirect("/en/")}

    def guarded_area(handler):
        handler.send(*(redirect("/staff/login/") if handler.path.startswith("/staff/") else (404, "")))

    pages["/staff/login/"] = LOGIN
    with Site(pages, other=guarded_area) as site, Site({"/login": LOGIN}, other=redirect("/login")) as walled:
        answer = project(
            repo,
            blind_all_to_login=f'url = "{walled.url}/orders"\ncontains = "Orders"',
            blind_all_redirect=f'url = "{walled.url}/orders"\nstatus = 302',
            blind_route_to_login=f'url = "{site.url}/orders"',
            blind_password_form=f'url = "{site.url}/admin"\ncontains = "Orders"',
            blind_sent_home=f'url = "{site.url}/cart"',
            supported_locale=f'url = "{site.url}/"',
            supported_guard=f'url = "{site.url}/orders"\nstatus = 302\nlocation = "/login"',
            supported_followed=f'url = "{site.url}/orders"\nlocation = "/login"',
            supported_area=f'url = "{site.url}/staff/"\nstatus = 302\nlocation = "/staff/login/"',
            supported_areas_login=f'url = "{site.url}/staff/login/"\nselect = "form"',
            contradicted_location=f'url = "{site.url}/cart"\nlocation = "/login"',
            contradicted_loop=f'url = "{site.url}/loop"',
        ).verify()
    assert_named_outcomes(answer, 12)
    assert "more than 10 redirects" in answer.check("contradicted_loop")["summary"]


def test_a_redirect_to_another_host_is_not_followed(repo):
    with Site(other=ORDERS) as proxy, Site({"/orders": redirect("http://elsewhere.invalid/")}) as site:
        answer = project(repo, contradicted=f'url = "{site.url}/orders"').verify(env={"http_proxy": proxy.url})
    assert "got 302 to http://elsewhere.invalid/" in answer.check("contradicted")["summary"]
    assert proxy.requests == []


def test_replies_that_never_end_or_never_come(repo):
    bomb = (200, gzip.compress(bytes(2**25), 1), {"Content-Encoding": "gzip"})
    pages = {
        "/silent": SILENT,
        "/head": DRIPS_HEADERS,
        "/body": DRIPS_BODY,
        "/flood": FLOODS,
        "/bomb": bomb,
        "/busy": (429, ""),
    }
    with Site(pages | {"/deep": "<div>" * 10**6}) as site, Site({"/": ORDERS}, other=SILENT) as hanging:
        answer = project(
            repo,
            unavailable_slow=f'url = "{site.url}"\nroutes = ["/head", "/body", "/silent", "/never"]\ntimeout = 0.5',
            unavailable_huge=f'url = "{site.url}"\nroutes = ["/flood", "/bomb"]',
            unavailable_deep=f'url = "{site.url}/deep"\nselect = "div"',
            unavailable_busy=f'url = "{site.url}/busy"',
            unavailable_refused=f'url = "http://127.0.0.1:{unused_port()}/"',
            unavailable_selector=f'url = "{hanging.url}/"\nselect = "table["',
            contradicted_beside_slow=f'url = "{site.url}"\nroutes = ["/body", "/absent"]\ntimeout = 5',
            insufficient_control=f'url = "{hanging.url}/"\ntimeout = 5',
        ).verify()
    assert_named_outcomes(answer, 8)
    assert messages(answer, "unavailable_slow").count("within the limit of 0.5 s") == 3
    assert "/never" not in dict(site.requests)
    assert messages(answer, "unavailable_huge").count("limit of 16,777,216 bytes") == 2
    assert "`start`" in answer.check("unavailable_refused")["next"]
    assert "not a valid CSS selector" in answer.check("unavailable_selector")["summary"]


def test_the_budget_ends_a_wait(repo):
    with Site(other=SILENT) as site:
        assert_named_outcomes(project(repo, insufficient=f'url = "{site.url}"').verify("--budget", "2"), 1)


def test_a_build_must_be_this_commit(repo):
    with Site() as site:
        forms = {
            "in_page": 'url = "URL/orders"\nbuild = true',
            "in_any_header": 'url = "URL/cart"\nbuild = true',
            "path": 'url = "URL/plain"\nbuild = "/version"',
            "url": 'url = "URL/plain"\nbuild = "URL/version"',
            "header": 'url = "URL/cart"\nbuild = "header:X-Commit"',
            "bare_header": 'url = "URL/cart"\nbuild = "x-commit"',
            "bare_key": 'url = "URL/version"\nbuild = "git.sha"',
            "table": 'url = "URL/plain"\nbuild = { path = "/version", json = "git.sha" }',
            "element": 'url = "URL/orders"\nbuild = "meta[name=build]"',
            "failing": 'url = "URL/orders"\nbuild = true\ncontains = "Refunds"',
            "error_page": 'url = "URL/absent"\nbuild = true',
            "no_endpoint": 'url = "URL/plain"\nbuild = "/absent"',
            "no_id": 'url = "URL/plain"\nbuild = true',
        }
        work = project(repo, **{name: keys.replace("URL", site.url) for name, keys in forms.items()})

        def deployed(commit):
            site.pages = {
                "/orders": f'<meta name=build content="{commit[:7]}">{ORDERS}',
                "/cart": (200, "cart", {"X-Commit": f"v1.2-3-g{commit[:9]}"}),
                "/version": (200, json.dumps({"git": {"sha": commit}}), JSON),
                "/plain": "plain",
            }
            answer = work.verify()
            return answer, [answer.outcome(name) for name in forms]

        head, before = work.git("rev-parse", "HEAD", "HEAD~1").split()
        whatever_runs = ["contradicted", "unavailable", "stale"]
        answer, found = deployed(head)
        assert found == ["supported"] * 9 + ["contradicted", *whatever_runs]
        assert answer.check("path")["summary"] == f"1 of 1 route passed on build {head[:7]}"
        answer, found = deployed(before)
        assert found == ["stale"] * 10 + whatever_runs
        assert f"runs {before[:7]}, not this commit, {head[:7]}" in answer.check("in_page")["summary"]
        work.write({"README.md": "A better shop.\n"})
        answer, found = deployed(head)
        assert found == ["stale"] * 10 + whatever_runs
        assert "uncommitted" in answer.check("path")["summary"]


def test_near_misses_are_not_this_commit(repo):
    with Site() as site:
        names = ("short", "tail", "dirty", "other_key")
        keys = 'url = "{0}/{1}"\nbuild = "json:sha"'
        work = project(repo, **{f"stale_{name}": keys.format(site.url, name) for name in names})
        head = work.git("rev-parse", "HEAD")
        values = (head[:6], head[:7] + "0" * 33, f"{head[:7]}-dirty", "unknown")
        for name, value in zip(names, values, strict=True):
            site.pages[f"/{name}"] = (200, json.dumps({"sha": value, "latest": head}), JSON)
        assert_named_outcomes(work.verify(), 4)


def test_headers_take_variables_and_never_show_them(repo):
    def private(handler):
        handler.send(200 if handler.headers["X-Entry"] == "pre open-sesame" else 403, handler.headers["X-Entry"])

    with Site({"/orders": private}) as site:
        url = 'url = "${SHOP}/orders"\n'
        answer = project(
            repo,
            supported=url + 'headers.X-Entry = "pre ${WORD}"',
            contradicted=url + 'headers.X-Entry = "${WORD}"',
            unavailable=url + 'headers.X-Entry = "${NOT_SET_ANYWHERE}"',
        ).verify(env={"WORD": "open-sesame", "SHOP": f"{site.url}/"})
    assert_named_outcomes(answer, 3)
    assert "open-sesame" not in answer.out + answer.err


def test_a_contract_that_only_the_work_has_reads_no_variable(repo):
    with Site(other=ORDERS) as site:
        checks = contract(
            unavailable_header=f'url = "{site.url}"\nheaders.X-Entry = "${{WORD}}"',
            unavailable_url=f'url = "{site.url}/${{WORD}}"',
            unavailable_env=f'url = "{site.url}"\nenv.OWN = "${{WORD}}"\nbuild = "{site.url}/${{WORD}}"',
            blind_still=f'url = "{site.url}"\nenv.OWN = "${{WORD}}"\nheaders.X-Entry = "${{OWN}}"\nno_control = "no"',
        )
        answer = repo({"README.md": "A shop.\n"}).write({"couldfail.toml": checks}).verify(env={"WORD": "open-sesame"})
    assert_named_outcomes(answer, 4)
    assert "open-sesame" not in repr(site.requests)
