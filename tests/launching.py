"""Runs the command line. Imports are most of a short run, so a loaded process is forked where that does as well."""

import atexit
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from outer_run import without_outer_run

COLD = "COULDFAIL_TESTS_COLD"
"""Set it, and every run starts a new interpreter."""
NO_COLLECTOR = str(Path(__file__).with_name("no_collector"))
"""A folder for PYTHONPATH. It acts on judged runs alone, so couldfail can still be forked."""
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "DYLD_", "OPENSSL_")
_USUAL = {name: value for name, value in without_outer_run(os.environ).items() if name != "PYTHONDONTWRITEBYTECODE"}


def command(*args):
    return [sys.executable, "-P", "-m", "couldfail", *map(str, args)]


class Forker:
    def __init__(self):
        self.busy = threading.Lock()
        self._server = None

    def _start(self):
        self._channel, theirs = socket.socketpair()
        self._answers = self._channel.makefile("rb")
        argv = [sys.executable, "-P", Path(__file__).with_name("fork_server.py"), str(theirs.fileno())]
        # Python sets its streams up by their kind, and those of the forks are pipes.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with theirs:
            self._server = subprocess.Popen(argv, cwd="/", env=_USUAL, pass_fds=[theirs.fileno()], **pipes)
        atexit.register(self._stop)

    def _stop(self):
        """Gives what the server complained of."""
        atexit.unregister(self._stop)
        server, self._server = self._server, None
        self._answers.close()
        self._channel.close()
        return server.communicate()[1].decode()

    def _answer(self):
        with contextlib.suppress(ConnectionError):
            if line := self._answers.readline():
                return int(line)
        raise RuntimeError("the fork server has ended")

    def run(self, args, cwd, env, stdin, timeout):
        if self._server is None:
            self._start()
        umask = os.umask(0o022)
        os.umask(umask)
        request = {"args": args, "cwd": os.path.abspath(cwd or "."), "env": env, "umask": umask}
        (their_in, feed), (out, their_out), (err, their_err) = os.pipe(), os.pipe(), os.pipe()
        pool = ThreadPoolExecutor(4)
        pool.submit(_write, feed, stdin)
        outputs, pid, ended = [pool.submit(_read, out), pool.submit(_read, err)], None, None
        try:
            try:
                socket.send_fds(self._channel, [b"?"], [their_in, their_out, their_err])
            finally:
                for stream in (their_in, their_out, their_err):
                    os.close(stream)
            self._channel.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
            pid = self._answer()
            ended = pool.submit(self._answer)
            if wait([ended, *outputs], timeout).not_done:
                raise subprocess.TimeoutExpired(command(*args), timeout)
            return ended.result(), *(output.result() for output in outputs)
        except BaseException as error:
            if ended and not ended.done():
                os.kill(pid, signal.SIGKILL)
                wait([ended])
            error.add_note(self._stop())
            raise
        finally:
            pool.shutdown(wait=False)


def _write(stream, data):
    with contextlib.suppress(BrokenPipeError), open(stream, "wb") as file:
        file.write(data)


def _read(stream):
    with open(stream, "rb") as file:
        return file.read()


def _start_up_settings(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START) and value != NO_COLLECTOR}


# They take turns, so that one run orders its sets differently from the last, as new interpreters do.
_forkers = [Forker(), Forker()]
# A hook takes its parent for the agent's client, which stays the same.
_client = _forkers[0]


def launch(*args, cwd=None, env=None, stdin=b"", timeout=240):
    """Gives the exit code and both outputs, once the process has ended and nothing holds its streams open."""
    env = os.environ | (env or {})
    _forkers.reverse()
    forker = _client if args[:1] == ("hook",) else _forkers[0]
    usual = not env.get(COLD) and _start_up_settings(env) == _start_up_settings(_USUAL)
    if usual and forker.busy.acquire(blocking=False):
        try:
            return subprocess.CompletedProcess(command(*args), *forker.run([*map(str, args)], cwd, env, stdin, timeout))
        finally:
            forker.busy.release()
    return subprocess.run(command(*args), cwd=cwd, env=env, input=stdin, capture_output=True, timeout=timeout)
