"""`init --agent`: puts the hooks in, or takes them out."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from couldfail.agents import git_hook
from couldfail.agents.clients import CLIENTS, Client
from couldfail.agents.edits import Delete, Edit, EditPlan, Write
from couldfail.agents.launcher import LauncherOwner, Program, this_program
from couldfail.agents.plugin_file import plugin_edits
from couldfail.agents.settings import Settings, read_if_there
from couldfail.core.contract import FILE_NAME, Contract
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.text import toml_text
from couldfail.gate.context import GateContext
from couldfail.ledger.store import Ledger
from couldfail.verification.suite_time import suite_seconds
from couldfail.workspace.git import Repository
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import git_environment

_INSTALLED, _REMOVED = "hook_installed", "hook_removed"


class SettingsChange(Struct, frozen=True):
    agent: str
    path: str
    changed: bool
    text: str | None
    """What is written, if anything is."""
    notes: list[str]


class Setup(Struct, frozen=True):
    action: str
    dry_run: bool
    agents: list[SettingsChange]
    warnings: list[str]


def set_up(folder: Path, agents: Sequence[str], *, remove: bool, write: bool) -> Setup:
    repository, program = Repository(folder), this_program()
    try:
        plans = {name: _plan(repository, name, None if remove else program) for name in agents}
        for plan in plans.values():
            for edit in plan.edits:
                edit.check()
    except UsageError as error:
        raise UsageError(f"{error}. Nothing was changed.") from error
    warnings = []
    for name, plan in plans.items() if write else ():
        for edit in plan.edits:
            edit.apply()
        try:
            # A removal that finds nothing still tells `doctor` that a hook which vanished is not missed.
            if plan.edits or (remove and name in left_installed(repository)):
                summary = f"the {name} hook was {'removed from' if remove else 'installed in'} {plan.path}"
                kind, root = _REMOVED if remove else _INSTALLED, str(repository.root)
                GateContext(repository, None).record(kind, summary, None, client=name, root=root)
        except (UnavailableError, UsageError, OSError) as error:
            warnings.append(f"the ledger does not record this change to the {name} hook: {error}")
    changes = [
        SettingsChange(name, str(plan.path), bool(plan.edits), _written(plan), plan.notes)
        for name, plan in plans.items()
    ]
    return Setup("remove" if remove else "install", not write, changes, warnings)


def left_installed(repository: Repository) -> set[str]:
    """So that a hook which was overwritten does not pass for one that was never wanted."""
    with Ledger(repository.state, repository.project) as ledger:
        entries = [entry for entry in reversed(ledger.entries()) if entry.data.get("root") == str(repository.root)]
    last = {entry.data.get("client", ""): entry.kind for entry in entries if entry.kind in (_INSTALLED, _REMOVED)}
    return {name for name, kind in last.items() if kind == _INSTALLED}


def working_contract(root: Path) -> Contract:
    data = read_if_there(root / FILE_NAME)
    return Contract() if data is None else parse_contract(toml_text(data, FILE_NAME), FILE_NAME)


def stop_budget(repository: Repository) -> float:
    """An edited contract holds only once it is committed or accepted, so the hook allows for both."""
    budget = working_contract(repository.root).stop_budget
    committed = capture(["git", "cat-file", "blob", f"HEAD:{FILE_NAME}"], cwd=repository.root, env=git_environment())
    # A committed contract that is absent or broken starts no long run. `doctor` reports a broken one.
    with contextlib.suppress(UsageError):
        if not committed.code:
            budget = max(budget, parse_contract(toml_text(committed.stdout, FILE_NAME), FILE_NAME).stop_budget)
    return budget


def _plan(repository: Repository, name: str, program: Program | None) -> EditPlan:
    """Without a program, the hook is taken out."""
    if name == "git":
        return git_hook.installing(repository, program) if program else git_hook.removing(repository)
    return _settings_plan(repository, CLIENTS[name], program)


def _settings_plan(repository: Repository, client: Client, program: Program | None) -> EditPlan:
    root = repository.root
    settings = Settings(client, root / client.settings)
    suite = suite_seconds(repository) if program else Absent()
    if program:
        settings.install(program, stop_budget(repository), suite.value if isinstance(suite, Found) else None)
    else:
        settings.remove()
    notes = [
        f"{handler.event} starts couldfail through a command of your own, which was left as it is: {handler.command}"
        for handler in settings.handlers(LauncherOwner.WRAPPED, LauncherOwner.MIXED)
    ]
    notes += [f"{settings.bom_trouble}: save it without one."] if program and settings.bom_trouble else []
    notes += [suite.why] if isinstance(suite, Unreadable) else []
    notes += [client.trust_step] if program and client.trust_step else []
    path, content = settings.path, settings.content
    edits: list[Edit] = []
    if content != settings.original:
        edits = [Write(path, content or settings.bom + b"{}\n") if content or path.is_symlink() else Delete(path, root)]
    # A command of the person's own that `--remove` leaves in the settings still needs the plug-in.
    if client.plugin and (program or not settings.value.get("hooks")):
        edits += plugin_edits(root, client, wanted=program is not None)
        notes += [f"{client.plugin} runs these hooks, so keep the two files together."] if program else []
    return EditPlan(path, edits, notes)


def _written(plan: EditPlan) -> str | None:
    return next((edit.data.decode(errors="replace") for edit in plan.edits if isinstance(edit, Write)), None)
