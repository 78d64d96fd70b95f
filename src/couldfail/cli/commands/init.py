import sys
from argparse import Namespace

from msgspec.structs import replace

from couldfail.agents.install import SettingsChange, Setup, set_up, working_contract
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.diagnostics import print_diagnostics
from couldfail.core.errors import UsageError
from couldfail.core.text import inert
from couldfail.verification.proposal import Proposal, initialise
from couldfail.verification.survey import survey
from couldfail.workspace.git import Repository


def run(arguments: Namespace) -> int:
    if arguments.agent:
        return _set_up_agents(arguments)
    if arguments.remove:
        raise UsageError("--remove needs --agent NAME, to say whose hooks to take out")
    proposal = initialise(arguments.folder, write=not arguments.dry_run)
    if not arguments.json:
        _print(proposal, dry_run=arguments.dry_run)
    if not arguments.dry_run:
        repository = Repository(arguments.folder)
        with progress_on_stderr() as progress:
            found = survey(repository, working_contract(repository.root), arguments.budget, progress)
        proposal = replace(proposal, project=found)
    if arguments.json:
        print_json(proposal)
    elif proposal.project:
        print("What will be checked:")
        print_diagnostics(proposal.project)
    return 0


def _print(proposal: Proposal, *, dry_run: bool) -> None:
    if dry_run:
        print(proposal.text, end="")
    elif proposal.existed:
        print(inert(f"{proposal.path} is there and valid, so it was left as it is. --dry-run prints a new proposal."))
    else:
        lines = [f"Wrote {proposal.path}", *(f"  {name}: {command}" for name, command in proposal.checks.items())]
        lines += [] if proposal.checks else ["  No test runner was detected: name your command in it."]
        lines += (f"  also found in {file}: {command}" for command, file in proposal.other_commands.items())
        print(*map(inert, lines), "Commit it: work is judged by the contract that its base has.", sep="\n", flush=True)


def _set_up_agents(arguments: Namespace) -> int:
    setup = set_up(arguments.folder, arguments.agent, remove=arguments.remove, write=not arguments.dry_run)
    for warning in setup.warnings:
        print(f"couldfail: {inert(warning)}", file=sys.stderr)
    if arguments.json:
        print_json(setup)
        return 0
    for change in setup.agents:
        print(inert(_headline(setup, change)))
        shown = change.text.splitlines() if setup.dry_run and change.text else []
        for line in (*shown, *(f"  {note}" for note in change.notes)):
            print(inert(line.expandtabs(4)))
    if not (arguments.remove or setup.dry_run):
        print('Then run `couldfail doctor`, which plays a false "done" through the hooks.')
        print("It also times the suite, and says if a headless run needs a longer timeout.")
    return 0


def _headline(setup: Setup, change: SettingsChange) -> str:
    hook, removing = f"the {change.agent} hook", setup.action == "remove"
    if not change.changed:
        return f"Nothing to {'remove from' if removing else 'change in'} {change.path}"
    if removing:
        return f"{'Would remove' if setup.dry_run else 'Removed'} {hook} from {change.path}"
    return f"{'Would install' if setup.dry_run else 'Installed'} {hook} in {change.path}"
