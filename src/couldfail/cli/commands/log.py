import re
from argparse import Namespace

from couldfail.cli.arguments import located
from couldfail.cli.render.as_json import print_json
from couldfail.core.errors import UsageError
from couldfail.core.text import inert, strip_colours
from couldfail.ledger.storage import LOGS
from couldfail.ledger.store import Ledger
from couldfail.verification.receipt_check import trusted_keys
from couldfail.workspace.project import project_at


def run(arguments: Namespace) -> int:
    project = project_at(arguments.folder)
    if project.repository is None and not project.state.exists():
        raise UsageError(f"{arguments.folder.resolve()} is not a git repository, nor inside one")
    with Ledger(project.state, project.name) as ledger:
        if arguments.action == "show":
            return _show(ledger, arguments)
        if arguments.action:
            from couldfail.cli.commands import log_export

            return (log_export.export if arguments.action == "export" else log_export.load)(ledger, arguments)
        if arguments.check:
            return _check(ledger, arguments)
        entries = ledger.entries(arguments.limit, arguments.task)
    if arguments.json:
        print_json({"project": project.name, "entries": entries})
        return 0
    for entry in entries:
        tree = (entry.tree or "")[:12]
        task = f"[{entry.task}] " if entry.task else ""
        print(inert(f"{entry.seq:>4}  {entry.time}  {entry.verdict or entry.kind:<12}  {tree}  {task}{entry.summary}"))
    if not entries:
        print("No verdicts are recorded" + (f" for task {inert(arguments.task)}." if arguments.task else " yet."))
    return 0


def _show(ledger: Ledger, arguments: Namespace) -> int:
    found = re.search(r"\b[0-9a-f]{64}\b", arguments.name)
    if not found:
        raise UsageError(f"{arguments.name!r} names no log: give the `log_sha256` or `log` of a check's evidence")
    text = ledger.kept_file("that log", LOGS, found[0], ".log").decode(errors="replace")
    if arguments.json:
        print_json({"log_sha256": found[0], "text": text})
    else:
        print(*(inert(line.expandtabs()) for line in strip_colours(text).splitlines()), sep="\n")
    return 0


def _check(ledger: Ledger, arguments: Namespace) -> int:
    problems = ledger.check(trusted_keys([located(arguments, key) for key in arguments.key]))
    entries = next((entry.seq for entry in ledger.entries(1)), 0)
    if arguments.json:
        print_json({"project": ledger.project, "intact": not problems, "entries": entries, "problems": problems})
    elif problems:
        print("The ledger is broken:", *(f"  {inert(problem)}" for problem in problems), sep="\n")
    else:
        print(f"The ledger is intact: {entries} {'entry' if entries == 1 else 'entries'}.")
    return 1 if problems else 0
