"""Imports couldfail once. For each request it forks, and the fork goes on as `python -P -m couldfail` would."""

import gc
import json
import os
import runpy
import socket
import sys
from importlib import import_module

PRELOADED = """
    agents.doctor agents.hook checks.command.check checks.delivery.ci checks.delivery.pushed checks.file.check
    checks.http.check claims.job claims.parser.reader claims.rules.suites cli.commands.task cli.commands.verify
    cli.dispatch forges.github gate.hooks gate.stop_reader ledger.receipts results.console.runners.pytest
    transcripts.formats.claude verification.checks
"""


def serve(channel):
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


def become(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv[1:] = request["args"]
    runpy.run_module("couldfail", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for name in PRELOADED.split():
        import_module(f"couldfail.{name}")
    # msgspec works out a type's layout on first use.
    import_module("couldfail.core.contract_text").parse_contract("[checks.tests]", "a contract")
    gc.freeze()
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        work = serve(channel)
    become(*work)
