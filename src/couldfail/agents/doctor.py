"""`couldfail doctor`: would the gate stop a false "done" here?"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from couldfail.agents.clients import CLIENTS, HOOK_NAMES
from couldfail.agents.diagnostics import reinstall
from couldfail.agents.hook_checks import check_client, check_git
from couldfail.agents.install import left_installed, stop_budget, working_contract
from couldfail.core.contract import FILE_NAME, Contract, SuiteSpec
from couldfail.core.diagnostics import Diagnostic, fault, note, unknown
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.settings import SANDBOX_VARIABLE
from couldfail.gate.context import GateContext
from couldfail.sandbox.access import Access
from couldfail.sandbox.methods import INSTALL, Method
from couldfail.sandbox.session import Sandbox
from couldfail.verification.survey import survey
from couldfail.workspace.git import Repository
from couldfail.workspace.process import MARK_VARIABLE
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import state_home


class Diagnosis(Struct, frozen=True):
    status: str
    """`healthy`, `fault` or `unknown`."""
    agents: dict[str, list[Diagnostic]]
    project: list[Diagnostic]


def diagnose(folder: Path, asked: Sequence[str], suite_budget: float | None, progress: Progress) -> Diagnosis:
    repository = Repository(folder)
    project = list(_state(repository))
    budget, expected = Contract().stop_budget, set(asked)
    try:
        budget = stop_budget(repository)
    except UsageError as error:
        project.append(_broken_contract(error))
    try:
        if not any(finding.rule == "state-folder" for finding in project):
            expected = expected or left_installed(repository)
            project += () if project else _contract(repository, suite_budget, progress)
    except (UsageError, UnavailableError, OSError) as error:
        project.append(unknown("project", f"the project could not be checked: {error}", "Run `couldfail verify`."))
    if not any(finding.rule == "state-folder" for finding in project):
        project.append(_sandbox(repository))
    agents = {}
    for name in dict.fromkeys(asked or HOOK_NAMES):
        if (findings := _check(repository, name, budget)) is not None:
            agents[name] = findings
        elif name in expected:
            where = CLIENTS[name].settings if name in CLIENTS else "the pre-push hook"
            remedy = reinstall(name) + ("" if asked else " If it is to stay out, add --remove.")
            agents[name] = [fault("not-installed", f"nothing in {where} runs `couldfail hook {name}`", remedy)]
    if not agents:
        remedy = f"Run `couldfail init --agent NAME`, with one of {', '.join(HOOK_NAMES)}."
        project.append(fault("not-installed", "no hook is installed, so nothing is gated", remedy))
    levels = {finding.level for findings in (project, *agents.values()) for finding in findings}
    return Diagnosis(next((level for level in ("fault", "unknown") if level in levels), "healthy"), agents, project)


def _check(repository: Repository, name: str, budget: float) -> list[Diagnostic] | None:
    try:
        return check_git(repository) if name == "git" else check_client(repository, CLIENTS[name], budget)
    except (UsageError, UnavailableError, OSError) as error:
        return [unknown("rehearsal", f"the hook could not be tried: {error}", "Put that right, and run this again.")]


def _state(repository: Repository) -> Iterator[Diagnostic]:
    try:
        for folder in (repository.objects, repository.state, state_home()):
            with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
                file.write(b"x")
    except (UsageError, OSError) as error:
        remedy = "Set COULDFAIL_HOME to a folder that you can write in, outside the repository."
        yield fault("state-folder", f"the state folder {state_home()} cannot be used: {error}", remedy)


def _sandbox(repository: Repository) -> Diagnostic:
    try:
        access = Access(writable=(), protected=(repository.root,), network=False, broken=True)
        with Sandbox(access, os.environ | {MARK_VARIABLE: os.urandom(12).hex()}) as sandbox:
            why = "; ".join(f"{method}: {reason}" for method, reason in sandbox.passed_over.items())
    except (UsageError, UnavailableError) as error:
        return fault("sandbox", str(error), f"Unset {SANDBOX_VARIABLE}, or mend what it names.")
    if sandbox.method is Method.NONE:
        lacking = f"no sandbox can start ({why})" if why else f"{SANDBOX_VARIABLE} turns the sandbox off"
        return note("sandbox", f"{lacking}, so old code can reach your files by their full paths", INSTALL)
    if why:
        message = f"runs are confined by {sandbox.description}, where a write outside the copy fails ({why})"
        return note("sandbox", message, "With bubblewrap 0.11 or newer, such a write lands in a throwaway overlay.")
    return Diagnostic("ok", "sandbox", f"runs are confined by {sandbox.description}")


def _contract(repository: Repository, budget: float | None, progress: Progress) -> Iterator[Diagnostic]:
    context, work = GateContext(repository, None), snapshot(repository)
    contract = working_contract(repository.root)
    try:
        holding = context.settings(repository.head or repository.empty_tree(), work.tree)
    except UsageError as error:
        yield _broken_contract(error)
        return
    if holding != contract:
        message = f"the gate does not go by {FILE_NAME} as it is now, since that is not committed"
        yield note("contract-edited", message, "Commit it, or run `couldfail contract accept`.")
    if holding.mode == "warn":
        yield note("warn-mode", f'{FILE_NAME} has mode = "warn", so here the gate reports and never blocks')
    if pause := context.owner.pause:
        yield note("paused", f"the gate is paused until {pause.until}: {pause.reason}", "Run `couldfail pause --off`.")
    suites = [spec for spec in contract.checks.values() if isinstance(spec, SuiteSpec)]
    if suites and all(spec.off for spec in suites):
        yield note("tests-off", f"{FILE_NAME} switches the tests off")
    yield from survey(repository, contract, budget, progress)


def _broken_contract(error: UsageError) -> Diagnostic:
    return fault("contract", str(error), f"Mend {FILE_NAME} and commit it. Until then nothing is verified.")
