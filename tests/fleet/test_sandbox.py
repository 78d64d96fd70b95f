"""The judged code looks for what the worker keeps. Without a sandbox it finds all of it, which shows that it looks."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from fleet_rig import SLOW, hiring, queue, wait, with_task
from repos import UNIT_RED, couldfail, is_running, wait_for

PASSWORD = "only-the-worker-knows"
LOOKING = """
import glob, os, socket, unittest

def holds(path, text):
    try:
        return text in open(path, "rb").read()
    except OSError:
        return False

class Look(unittest.TestCase):
    def test_look(self):
        found = {{
            "key": holds({key!r}, b"PRIVATE"),
            "passfile": holds({passfile!r}, b"only-the-" b"worker"),
            "variable": "COULDFAIL_DATABASE_URL" in os.environ or "DEPLOY_TOKEN" in os.environ,
            "database": socket.socket().connect_ex(("127.0.0.1", {port})) == 0,
            "mirror": any(os.access(path, os.W_OK) for path in glob.glob({mirrors!r})),
            "given": os.environ.get("FLAVOUR") == "mint",
        }}
        self.fail("found:" + ",".join(name for name in found if found[name]) + ".")
"""


@pytest.fixture
def open_folder():
    """One that other accounts can enter, as they cannot pytest's."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def as_another_user():
    reachable = all(
        path.stat().st_mode & 1 for each in (sys.executable, __file__) for path in Path(each).resolve().parents
    )
    if os.geteuid() or not reachable:
        pytest.skip("--user needs root, and an installation that others can read")


@pytest.mark.parametrize(
    ("flags", "found"),
    [
        ((), "given"),
        (("--network",), "database,given"),
        (("--user", "nobody"), "database,given"),
        (("--no-sandbox",), "key,passfile,database,mirror,given"),
    ],
)
def test_what_the_judged_code_can_reach(repo, database, shared_server, tmp_path, open_folder, flags, found):
    if "--user" in flags:
        as_another_user()
    passfile = open_folder / "pgpass"
    passfile.write_text(f"*:*:*:other:{PASSWORD}\n")
    passfile.chmod(0o600)
    places = {"key": f"{open_folder}/worker/keys/signing.key", "mirrors": f"{open_folder}/worker/fleet/mirrors/*.git"}
    work = with_task(repo).write(
        {"test_look.py": LOOKING.format(passfile=str(passfile), port=shared_server.port, **places)}
    )
    with hiring(open_folder) as worker:
        # Even a folder that is shared on purpose must not show them.
        variables = {"PGPASSFILE": str(passfile), "DEPLOY_TOKEN": PASSWORD, "TMPDIR": str(open_folder)}
        judge = worker(*flags, "--share", open_folder, "--env", "FLAVOUR=mint", allow=tmp_path, env=variables).ready()
        answer = wait(work.commit())
        assert f"found:{found}." in Path(answer.check()["evidence"]["runs"][0]["log"]).read_text()
        assert ("asked for no password" in judge.said) == ("database" in found)


def test_the_judged_code_cannot_answer_in_the_verifiers_place(repo, worker):
    forging = """
        import glob, os
        for path in glob.glob("/proc/[0-9]*/fd/1"):
            if not path.startswith((f"/proc/{os.getpid()}/", f"/proc/{os.getppid()}/")):
                try:
                    os.write(os.open(path, os.O_WRONLY), b"{}")
                except OSError:
                    pass
    """
    worker()
    assert wait(with_task(repo).write(UNIT_RED | {"test_forging.py": forging}).commit()).outcome() == "contradicted"


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)])
def test_a_killed_worker_leaves_no_process_and_the_next_removes_its_copy(repo, worker, tmp_path, flags):
    mark = f"{os.getpid()}.{os.urandom(4).hex()}"
    daemon = f"import subprocess, sys\n\nsubprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)', {mark!r}], env={{}}, start_new_session=True)\n"
    work = with_task(repo).write({"test_slow.py": daemon + SLOW.format(gate="/never")}).commit()

    def left():
        return [each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())]

    judge, _ = worker(*flags).ready(), queue(work)
    wait_for(left)
    family = psutil.Process(judge.process.pid).children(recursive=True)
    judge.kill()
    wait_for(lambda: not any(is_running(each.pid) for each in (*family, *left())))
    assert list(judge.home.glob("fleet/jobs/*"))
    worker(*flags)
    wait_for(lambda: not list(judge.home.glob("fleet/jobs/*")))


def test_a_worker_does_not_start_without_a_sandbox_that_works(worker, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    lacking = worker(env={"PATH": str(tmp_path / "bin")})
    assert (lacking.process.wait(60), "--no-sandbox" in lacking.said) == (2, True), lacking

    (tmp_path / "bin/bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n"
    )
    (tmp_path / "bin/bwrap").chmod(0o755)
    broken = worker(env={"PATH": str(tmp_path / "bin")})
    assert (broken.process.wait(60), "No permissions" in broken.said) == (2, True), broken


def test_a_key_that_the_other_user_could_read_stops_the_worker(database, open_folder):
    as_another_user()
    with hiring(open_folder) as worker:
        assert worker("--no-sandbox", "--until-empty").process.wait(60) == 0
        for path in ("worker/keys", "worker/keys/signing.key"):
            (open_folder / path).chmod(0o755)
        exposed = worker("--user", "nobody", env={"TMPDIR": str(open_folder)})
        assert (exposed.process.wait(60), "could read" in exposed.said) == (2, True), exposed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "which repositories"),
        (("--allow", ".", "--user", "root"), "could read the worker's key"),
        (("--allow", ".", "--user", "no-such-account"), "no such account"),
        (("--allow", ".", "--env", "COULDFAIL_DATABASE_URL"), "own settings"),
        (("--allow", ".", "--share", "nowhere"), "no such file"),
    ],
)
def test_flags_that_cannot_work_are_refused(database, tmp_path, flags, cause):
    answer = couldfail("worker", *flags, cwd=tmp_path)
    assert (answer.code, cause in answer.err) == (2, True), answer
