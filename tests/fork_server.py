"""Imports couldfail once. For each request it forks, and the fork goes on as `python -P -m couldfail` would."""

import atexit
import gc
import json
import marshal
import mmap
import os
import re
import runpy
import socket
import sys
import threading
from collections import Counter
from importlib import import_module

SHORT_SEARCH = "COULDFAIL_TESTS_SHORT_SEARCH"
PRELOADED = """
    agents.doctor agents.hook checks.command.check checks.delivery.ci checks.delivery.pushed checks.file.check
    checks.http.check claims.job claims.parser.reader claims.rules.suites cli.commands.task cli.commands.verify
    cli.dispatch forges.github gate.hooks gate.stop_reader ledger.receipts results.console.runners.pytest
    transcripts.formats.claude verification.checks checks.names.python.search checks.suite.all_suites cli.main
    ledger.database ledger.stamps runners.marks verification.moved_tree verification.survey
    checks.project.check databases.throwaways cli.render.text cli.render.audited runners.marks.replay
    workspace.creation_time checks.names.javascript.imports cli.commands.audit cli.commands.doctor cli.commands.gates
    cli.commands.incident cli.commands.init cli.commands.lesson cli.commands.lint cli.commands.log cli.commands.prove
    cli.commands.score cli.render.as_json gate.incident_capture cli.flags.gates cli.flags.incident cli.flags.lesson
    cli.flags.log cli.flags.prove cli.flags.score cli.flags.task
"""


class Patterns:
    """Each fork would compile the same hundred regular expressions. What two have compiled, later ones inherit."""

    def __init__(self):
        self._shared, self._counts, self._inherited = mmap.mmap(-1, 2**20), Counter(), set(re._cache)
        self._write([])

    def tell(self):
        """In a fork, as it ends."""
        new = re._cache.copy().keys() - self._inherited
        self._write([(pattern, int(flags)) for kind, pattern, flags in new if kind in (str, bytes)])

    def learn(self):
        told = marshal.loads(self._shared)
        self._write([])
        self._counts.update(told)
        for pattern in told:
            if self._counts[pattern] == 2:
                re.compile(*pattern)
        self._inherited.update(re._cache)
        gc.freeze()

    def _write(self, patterns):
        if len(data := marshal.dumps(patterns)) <= len(self._shared):
            self._shared[: len(data)] = data


def serve(channel, patterns):
    """Returns only in a fork, with what that is to do. Answers with the fork's id, and then its exit code."""
    while True:
        asked, streams, _, _ = socket.recv_fds(channel, 1, 3)
        if not asked:
            sys.exit()
        with channel.makefile("rb") as lines:
            request = json.loads(lines.readline())
        if not (pid := os.fork()):
            return request, streams
        for stream in streams:
            os.close(stream)
        channel.sendall(b"%d\n" % pid)
        channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        patterns.learn()


def become(request, streams, patterns):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    if os.environ.get(SHORT_SEARCH):
        # Most tests change `add` in passing, and a whole search for each would take CI minutes.
        job = import_module("couldfail.engine.replay_job")
        job.MAX_SEARCH_SECONDS = 0.06
    sys.argv[1:] = request["args"]
    try:
        runpy.run_module("couldfail", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        patterns.tell()
        leave(ending.code)
        raise


def leave(code):
    """As Python ends, but for freeing every object, which would make a fork copy most of the server's memory."""
    if isinstance(code, int):
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


if __name__ == "__main__":
    re._MAXCACHE = 10_000  # The usual 512 do not even hold those of the imports.
    for name in PRELOADED.split():
        import_module(f"couldfail.{name}")
    # msgspec works out a type's layout on first use.
    import_module("couldfail.core.contract_text").parse_contract("[checks.tests]", "a contract")
    patterns = Patterns()
    gc.freeze()
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        work = serve(channel, patterns)
    become(*work, patterns)
