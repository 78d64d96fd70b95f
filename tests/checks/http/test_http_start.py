"""Servers that the check boots from the scratch copy."""

import signal
import subprocess

from http_rig import ORDERS, assert_named_outcomes, contract, messages, outcomes, project
from repos import command, is_running, wait_for
from web_servers import Site, unused_port

SERVER = """
    import os, sys, time
    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Shop(BaseHTTPRequestHandler):
        warm = False

        def do_GET(self):
            if self.path == "/die":
                os._exit(9)
            if self.path == "/raise":
                raise KeyError("total")
            if self.path == "/hang":
                time.sleep(600)
            known = self.path in ("/orders", "/cold")
            self.send_response(503 if self.path == "/cold" and not Shop.warm else 200 if known else 404)
            Shop.warm = True
            self.send_header("X-Commit", os.environ["COULDFAIL_COMMIT"])
            self.end_headers()
            self.wfile.write(f"{open('page.html').read()} I am {os.environ.get('NAME')}".encode())

    server = HTTPServer(("127.0.0.1", int((sys.argv[1:] or [os.environ["PORT"]])[0])), Shop)
    open("written-by-server", "w").close()
    if "PIDS" in os.environ:
        print(os.getpid(), file=open(os.environ["PIDS"], "a"), flush=True)
    server.serve_forever()
"""
FILES = {"server.py": SERVER, "page.html": "<h1>Orders</h1>"}
START = 'start = "python server.py"\n'
SIDE_BY_SIDE = {"COULDFAIL_MAX_RUNS": "4"}


def test_it_serves_the_work_on_a_free_or_a_fixed_port(repo):
    fixed = f'url = "http://localhost:{unused_port()}/orders"\n{START}'
    work = project(
        repo,
        FILES,
        supported_variable=START + 'routes = ["/cold", "/orders"]\ncontains = "Refunds"\nbuild = true',
        supported_placeholder='start = "python server.py {port}"\nurl = "http://127.0.0.1:{port}/orders"',
        supported_setup=START + 'setup = "echo Made > page.html"\nurl = "/orders"\ncontains = "Made"',
        supported_slot=START + 'url = "/orders"\nenv.NAME = "s$COULDFAIL_SLOT"\nheaders.X-Slot = "${NAME}"',
        supported_first=fixed + 'env.NAME = "first"\ncontains = "I am first"',
        supported_second=fixed + 'env.NAME = "second"\ncontains = "I am second"',
    ).write({"page.html": "<h1>Refunds</h1>"})
    before = work.state()
    assert_named_outcomes(work.verify(env=SIDE_BY_SIDE), 6)
    assert work.state() == before


def test_a_server_that_dies_shows_its_log_and_whose_fault_it_is(repo):
    files = {"boom.py": "print('loading')\nraise ValueError('no DATABASE')\n", "typo.py": "import helprs\n"}
    files |= {"needs.py": "import absent_web\n", "requirements.txt": "absent-web==1\n", "serve.sh": "true\n"}
    work = project(
        repo,
        FILES | files,
        contradicted_boot='start = "python boom.py"',
        contradicted_import='start = "python typo.py"',
        contradicted_deleted='start = "./serve.sh"',
        contradicted_quiet='start = "true"',
        contradicted_setup=START + 'setup = "python boom.py"',
        contradicted_request=START + 'routes = ["/raise", "/die", "/orders"]',
        unavailable_program='start = "no-such-server --port $PORT"',
        unavailable_package='start = "python needs.py"',
        unavailable_killed="start = \"sh -c 'kill -9 $$'\"",
        unavailable_syntax='start = "python ("',
        unavailable_deaf='start = "echo warming up; sleep 600"\nstart_timeout = 1',
    )
    answer = work.write({"serve.sh": None}).verify(env=SIDE_BY_SIDE)
    assert_named_outcomes(answer, 11)
    crashed = answer.check("contradicted_boot")
    assert crashed["summary"] == "the server crashed on boot (exit code 1): ValueError: no DATABASE"
    assert crashed["evidence"]["log_tail"][0] == "loading"
    assert "KeyError: 'total'" in messages(answer, "contradicted_request")
    assert "no-such-server" in answer.check("unavailable_program")["summary"]
    assert "limit of 1 s: warming up" in answer.check("unavailable_deaf")["summary"]


def test_a_crash_under_a_reloader_that_stays_alive(repo):
    files = {
        "settings.py": "SECRET_KEY, DEBUG, ROOT_URLCONF = 'x', True, 'urls'\n",
        "urls.py": "urlpatterns = [orders]\n",
    }
    start = 'start = "python -m django runserver {port} --settings settings"\nstart_timeout = 120'
    answer = project(repo, files, contradicted=start).verify()
    assert_named_outcomes(answer, 1)
    assert answer.check("contradicted")["summary"].startswith("the server crashed on boot: NameError")


def test_a_port_that_is_taken_is_refused_without_a_request(repo):
    with Site({"/orders": ORDERS}) as squatter:
        answer = project(repo, FILES, unavailable=f'url = "{squatter.url}/orders"\n{START}').verify()
    assert_named_outcomes(answer, 1)
    assert f"port {squatter.port} is in use by something else" in answer.check("unavailable")["summary"]
    assert squatter.requests == []


def test_no_process_is_left_behind(repo, tmp_path):
    pids, alone = tmp_path / "pids", "python -c 'import os, time; os.setsid(); time.sleep(600)'"
    starts = {
        "supported_background": "python server.py &",
        "supported_own_session": f"({alone} & echo $! >>$PIDS); python server.py",
        "supported_unmarked": f"env -u COULDFAIL_MARK {alone} & echo $! >>$PIDS; python server.py",
        "supported_stubborn": "trap '' TERM; python server.py",
        "contradicted_orphan": "env -u COULDFAIL_MARK sleep 600 & echo $! >>$PIDS; exit 1",
    }
    work = project(repo, FILES, **{name: f'url = "/orders"\nstart = "{start}"' for name, start in starts.items()})
    assert_named_outcomes(work.verify(env=SIDE_BY_SIDE | {"PIDS": str(pids)}), 5)
    started = list(map(int, pids.read_text().split()))
    assert len(started) == 7
    wait_for(lambda: not any(map(is_running, started)), 10)


def test_an_interrupted_run_ends_its_server(repo, tmp_path, monkeypatch):
    pids = tmp_path / "pids"
    monkeypatch.setenv("PIDS", str(pids))
    work = project(repo, FILES, site=START + 'url = "/hang"')
    with subprocess.Popen(command("verify"), cwd=work.root, stderr=subprocess.DEVNULL) as run:
        server = int(wait_for(lambda: pids.exists() and pids.read_text().strip()))
        run.send_signal(signal.SIGTERM)
    wait_for(lambda: not is_running(server), 10)


def test_a_contract_that_only_the_work_has_gets_no_withheld_variable(repo):
    keys = 'start = "NAME=x$OPENAI_API_KEY python server.py"\nurl = "/orders"\ncontains = "I am xdummy"\n'
    work = repo(FILES).write({"couldfail.toml": contract(site=keys + 'env = ["OPENAI_API_KEY"]')})
    assert outcomes(work.verify(env={"OPENAI_API_KEY": "dummy"})) == {"site": "contradicted"}
    work.commit().write({"README.md": "A shop.\n"})
    assert outcomes(work.verify(env={"OPENAI_API_KEY": "dummy"})) == {"site": "supported"}
