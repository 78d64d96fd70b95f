"""Imports couldfail once. For each request it forks, and the fork goes on as `python -P -m couldfail` would."""

import gc
import json
import os
import runpy
import socket
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

SHORT_SEARCH = "COULDFAIL_TESTS_SHORT_SEARCH"
PRELOADED = """
    agents.doctor agents.hook checks.command.check checks.delivery.ci checks.delivery.pushed checks.file.check
    checks.http.check claims.job claims.parser.reader claims.rules.suites cli.commands.task cli.commands.verify
    cli.dispatch forges.github gate.hooks gate.stop_reader ledger.receipts results.console.runners.pytest
    transcripts.formats.claude verification.checks checks.names.python.search checks.suite.all_suites cli.main
    ledger.database ledger.stamps runners.marks verification.moved_tree verification.survey
    checks.project.check databases.throwaways cli.render.text cli.render.audited runners.marks.replay
    workspace.creation_time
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


def compile_patterns():
    """`re` keeps those that sorting a changed file needs."""
    from couldfail.checks.routine.files import Installed, classify_files
    from couldfail.core.change import FileChange
    from couldfail.core.roles import Role

    change = FileChange(path="a.py", old_path="a.py", role=Role.SOURCE, old="x = 1", new="x = 2")
    files = SimpleNamespace(paths=["a.py"], texts=lambda paths: {})
    classify_files([change], files, files, Installed(None, None))
    # And those that detecting suites, browser tests and the project's own checks needs.
    texts = {"a.py": "", "test_a.py": "import unittest", "pyproject.toml": "", "Makefile": "test:\n\tpytest"}
    project = import_module("couldfail.runners.runner").Project(Path("/nonexistent"), "", texts.keys(), texts.get)
    import_module("couldfail.runners.suites").detect_below(project)
    import_module("couldfail.runners.browser_suites").detect_browser_suites(project)
    import_module("couldfail.checks.project.detection").detect(project)
    import_module("couldfail.databases.migrators").detect(project)


def become(request, streams):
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
    runpy.run_module("couldfail", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for name in PRELOADED.split():
        import_module(f"couldfail.{name}")
    # msgspec works out a type's layout on first use.
    import_module("couldfail.core.contract_text").parse_contract("[checks.tests]", "a contract")
    compile_patterns()
    gc.freeze()
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        work = serve(channel)
    become(*work)
