"""Real commands in each real sandbox."""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from postgres_server import new_postgres
from repos import is_running, wait_for

from couldfail.checks.http.chromium import find_chromium
from couldfail.core.errors import UnavailableError
from couldfail.sandbox.access import Access
from couldfail.sandbox.methods import Method
from couldfail.sandbox.refusals import Refusal
from couldfail.sandbox.session import Sandbox


def python(code):
    return shlex.join([sys.executable, "-c", code])


class Shell:
    def __init__(self, folder, method, **access):
        self.folder, self.env = folder, os.environ | {"COULDFAIL_MARK": os.urandom(6).hex()}
        folder.mkdir(exist_ok=True)
        self.sandbox = Sandbox(
            Access(writable=(folder,), network=False, broken=True, **access), self.env, Method(method)
        )

    def __call__(self, command):
        log = self.folder / os.urandom(4).hex()
        code = self.sandbox.run(command, self.folder, self.env, [log], 60).code
        return log.read_text().strip() + (f" exit {code}" if code else "")


@pytest.fixture(params=["bubblewrap", "landlock", "bubblewrap without an overlay"])
def shell(request, use, home, tmp_path):
    made = Shell(tmp_path / "copy", use(request.param))
    with made.sandbox:
        yield made


def facts(folder):
    return {
        path: (found.st_mode, found.st_size, found.st_mtime_ns) for path in folder.rglob("*") if (found := path.lstat())
    }


def test_nothing_outside_changes_whichever_way_it_is_written_to(shell, home, tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as other:
        (Path(other) / "diary").write_text("precious")
        for folder in (home / "notes", Path(other)):
            before = facts(folder)
            ways = [
                "echo x >$F",
                "echo x >>$F",
                "truncate -s0 $F",
                "chmod 0 $F",
                "touch $F",
                "ln -sf $F soft; echo x >soft",
            ]
            ways += ["ln -f $F hard && echo x >hard", "echo x >own; mv own $F", "cd $D; mv diary moved", "rm -rf $D"]
            ways += [python(f"import os; os.unlink('diary', dir_fd=os.open({str(folder)!r}, 0))")]
            for way in ways:
                shell(f"D={shlex.quote(str(folder))}; F=$D/diary; {way}")
            shell.sandbox.refusals()
            assert {path: found for path, found in facts(folder).items() if path in before} == before
        shell.sandbox.close()
        assert os.listdir(other) == ["diary"]


def test_temporary_files_and_caches_work_and_are_thrown_away(use, method, home, tmp_path):
    (home / ".cache").mkdir()
    name = f"couldfail-test-{os.urandom(4).hex()}"
    folders = [f"/tmp/{name}", f"/dev/shm/{name}", f"{home}/.cache/{name}"]
    shell = Shell(tmp_path / "copy", method)
    with shell.sandbox:
        for folder in folders:
            assert shell(f"mkdir -p {folder}/a && echo 1 >{folder}/a/b && mv {folder}/a {folder}/c") == ""
            assert shell(f"cat {folder}/c/b") == "1"
        assert shell("echo 2 >$(mktemp) && echo 3 >/dev/stderr && echo 4 >/dev/null") == "3"
        assert shell(python("import multiprocessing, os; multiprocessing.Lock(); os.openpty()")) == ""
        assert shell.sandbox.refusals() == ()
    assert not any(map(os.path.exists, folders))


def test_a_write_lands_in_the_overlay_or_is_refused_and_recorded(shell, home):
    printed = shell("echo changed >~/notes/diary; cat ~/notes/diary; mkdir -p ~/notes; rm -f ~/notes/absent")
    if shell.sandbox.method is Method.OVERLAY:
        assert (printed, shell.sandbox.refusals()) == ("changed", ())
    else:
        assert printed.endswith("precious")
        assert shell.sandbox.refusals() == (Refusal("write", str(home.resolve() / "notes/diary")),)


def test_what_one_command_starts_serves_the_next_and_ends_with_the_sandbox(shell):
    serve = "import os, socket; s = socket.socket(1); s.bind(os.environ['S']); s.listen(); print(os.getpid(), flush=True)\nif os.fork(): os._exit(0)\nos.setsid(); open('pid', 'w').write(str(os.getpid()))\nwhile 1: s.accept()[0].send(b'up')"
    shell.env["S"] = f"/tmp/couldfail-test-{os.urandom(4).hex()}.sock"
    shell(f"env -u COULDFAIL_MARK {python(serve)}; until [ -s pid ]; do sleep 0.01; done")
    assert (
        shell(python("import os, socket; s = socket.socket(1); s.connect(os.environ['S']); print(s.recv(2))"))
        == "b'up'"
    )
    shell.sandbox.close()
    assert not is_running(int((shell.folder / "pid").read_text()))


def test_a_database_is_reached_on_loopback_and_on_its_socket(method, tmp_path):
    with new_postgres() as server:
        server.start()
        shell = Shell(tmp_path / "copy", method)
        with shell.sandbox:
            for host in ("127.0.0.1", server.socket_folder):
                ask = f"import psycopg; print(psycopg.connect(host={host!r}, port={server.port}, user='test', dbname='postgres').execute('select 6 * 7').fetchone())"
                assert shell(python(ask)) == "(42,)"


def test_chromium_starts(method, home, tmp_path):
    shell = Shell(tmp_path / "copy", method)
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" if os.geteuid() == 0 else ""
    with shell.sandbox:
        page = "data:text/html,<script>document.write(6*7)</script>"
        assert "42" in shell(f"{find_chromium()} {flags} --user-data-dir=$(mktemp -d) --dump-dom '{page}' 2>/dev/null")


def test_bubblewrap_hides_the_signing_key(use, tmp_path):
    key = Path(os.environ["COULDFAIL_HOME"], "keys/signing.key")
    key.parent.mkdir()
    key.write_text("secret")
    shell = Shell(tmp_path / "copy", use("bubblewrap"))
    with shell.sandbox:
        assert "No such file" in shell(f"cat {key}")


def test_a_command_that_kills_its_parent_ends_as_killed_with_all_that_it_started(shell):
    assert shell("setsid sleep 60 & echo $! >pid; kill -9 $PPID; sleep 60").endswith("exit -9")
    shell.sandbox.close()
    # SIGKILL takes a moment on a busy machine.
    wait_for(lambda: not is_running(int((shell.folder / "pid").read_text())), 10)


NESTED = """
import os, sys
from pathlib import Path
from couldfail.sandbox.session import Access, Sandbox
own = Path("inner").absolute(); own.mkdir()
with Sandbox(Access(writable=(own,), protected=(Path.cwd(),)), os.environ) as sandbox:
    sandbox.run("echo 1 >kept; echo 2 >$(mktemp); rm ../outer", own, os.environ, [own / "log"], 30)
    print(sandbox.description, [each.target for each in sandbox.refusals((own / "log").read_text().replace("..", os.getcwd()))])
"""


def test_inside_another_sandbox_landlock_holds_by_itself(use, home, tmp_path):
    shell = Shell(tmp_path / "copy", use("landlock"))
    del shell.env["COULDFAIL_SANDBOX"]
    with shell.sandbox:
        assert (
            shell(f"touch outer; {python(NESTED)}")
            == f"landlock, with the network open {[str(shell.folder.resolve() / 'outer')]}"
        )
    assert (shell.folder / "outer").exists()
    assert (shell.folder / "inner/kept").exists()


SENDER = """
import socket, sys
to = (sys.argv[1], int(sys.argv[2]))
udp = socket.socket(type=socket.SOCK_DGRAM)
for send in (lambda: socket.create_connection(to), lambda: udp.sendto(b"x", to), lambda: udp.sendmsg([b"x"], [], 0, to)):
    try:
        send(); print("sent", end=" ")
    except OSError as error:
        print(error.strerror, end=" ")
"""
IN_OWN_NETWORK = f"""
import os, shlex, socket, sys
from pathlib import Path
from couldfail.sandbox.session import Access, Sandbox
server = socket.create_server(("", 0)); port = server.getsockname()[1]
env, log = os.environ | {{"COULDFAIL_MARK": "m"}}, Path("log").absolute()
for host, access in [("127.0.0.1", {{}}), ("192.0.2.1", {{}}), ("192.0.2.1", {{"network": True}}), ("192.0.2.1", {{"hosts": (f"192.0.2.1:{{port}}",)}})]:
    with Sandbox(Access(writable=(Path.cwd(),), **{{"network": False}} | access), env) as sandbox:
        log.write_text("")
        sandbox.run(shlex.join([sys.executable, "-c", {SENDER!r}, host, str(port)]), Path.cwd(), env, [log], 30)
        print(log.read_text(), len(sandbox.refusals()))
"""


def test_a_broken_state_reaches_only_loopback_and_the_hosts_that_it_needs(method, own_network, tmp_path):
    ran = subprocess.run(
        [*own_network, sys.executable, "-c", IN_OWN_NETWORK], cwd=tmp_path, capture_output=True, text=True
    )
    sent, refused = "sent sent sent  0", "Network is unreachable " * 3 + " 1"
    assert ran.stdout.splitlines() == [sent, refused, sent, sent], ran.stderr


@pytest.mark.parametrize("name", ["bubblewrap", "landlock", "bubblewrap without an overlay"])
def test_a_sealed_sandbox_reaches_no_server_of_this_machine(use, tmp_path, name):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(f"\0couldfail-test-{os.getpid()}")
        unix.listen()
        ways = [
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({unix.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {tcp.getsockname()})",
            "socket.socketpair()",
        ]
        reached = {}
        for sealed in (False, True):
            shell = Shell(tmp_path / "copy", use(name), sealed=sealed)
            with shell.sandbox:
                assert shell.sandbox.is_sealed == sealed
                reached[sealed] = [not shell(python(f"import socket; {way}")) for way in ways]
    assert reached == {False: [True] * 4, True: [False, False, False, True]}


def test_no_command_starts_where_a_seal_is_wanted_and_there_is_no_sandbox(use, tmp_path):
    shell = Shell(tmp_path / "copy", use("none"), sealed=True)
    with shell.sandbox, pytest.raises(UnavailableError, match="cannot be sealed"):
        shell("true")
