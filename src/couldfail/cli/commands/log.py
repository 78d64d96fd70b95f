import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

from couldfail.cli.arguments import located
from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.log_rows import folded, row
from couldfail.core.errors import UsageError
from couldfail.core.text import encodable, inert, strip_colours
from couldfail.ledger.storage import LOGS
from couldfail.ledger.store import Entry, Ledger
from couldfail.verification.receipt_check import trusted_keys
from couldfail.workspace.project import project_at

_PAGE = 100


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
        chosen = _entries(ledger, arguments)
        entries = list(islice(chosen if arguments.json or arguments.all else folded(chosen), arguments.limit))
    if arguments.json:
        print_json({"project": project.name, "entries": entries})
        return 0
    here = str(project.repository.root) if project.repository else None
    for entry in entries:
        print(row(entry, as_stored=arguments.all, own_worktree=here))
    if not entries:
        filters = {"for task": arguments.task, "on branch": arguments.branch, "in worktree": arguments.worktree}
        which = " ".join(f"{words} {value}" for words, value in filters.items() if value)
        print(inert(f"No verdicts are recorded {which or 'yet'}."))
    return 0


def _entries(ledger: Ledger, arguments: Namespace) -> Iterator[Entry]:
    worktree = arguments.worktree and encodable(str((arguments.folder / arguments.worktree).resolve()))
    before = None
    while page := ledger.entries(_PAGE, arguments.task, before=before):
        yield from (
            each for each in page if arguments.branch in (None, each.branch) and worktree in (None, each.worktree)
        )
        before = page[-1].seq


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
