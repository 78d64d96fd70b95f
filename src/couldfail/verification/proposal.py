"""A first contract for a repository, as `init` writes it."""

import json
from pathlib import Path

from msgspec import Struct

from couldfail.core.contract import FILE_NAME, SCHEMA
from couldfail.core.contract_text import parse_contract
from couldfail.core.diagnostics import Diagnostic
from couldfail.engine.scratch import project_in
from couldfail.runners.suites import detect_below
from couldfail.runners.task_files import written_commands
from couldfail.verification.browser_plan import browser_suites
from couldfail.verification.plan import check_ids
from couldfail.workspace.git import Repository
from couldfail.workspace.reading import contract_text
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.trees import Tree


class Proposal(Struct, frozen=True):
    path: str
    written: bool
    existed: bool
    checks: dict[str, str]
    """Each check's command."""
    other_commands: dict[str, str]
    """Each with the file that it was found in."""
    text: str
    project: list[Diagnostic] = []
    """What one run of the suites showed."""


def initialise(folder: Path, *, write: bool) -> Proposal:
    """An existing contract is checked and never overwritten."""
    repository = Repository(folder)
    tree = Tree(repository, snapshot(repository).content)
    project = project_in(tree, "")
    found = detect_below(project)
    suites = {name: (suite.command, suite.dir) for name, suite in zip(check_ids(found), found, strict=True)}
    others = {
        command: file for command, file in written_commands(project).items() if (command, "") not in suites.values()
    }
    is_workspace = len({suite.family for suite in found}) < len(found)
    browsers = {} if found else {each.id: (each.command, each.dir) for each in browser_suites(tree) if each.command}
    suites |= browsers
    text = _contract_text(suites, others, stay_detected=is_workspace or bool(browsers))
    path = repository.root / FILE_NAME
    existed = path.exists()
    if existed:
        parse_contract(contract_text(path), FILE_NAME)
    elif write:
        path.write_text(text, encoding="utf-8")
    commands = {name: command for name, (command, _) in suites.items()}
    return Proposal(str(path), write and not existed, existed, commands, others, text)


def _contract_text(suites: dict[str, tuple[str, str]], others: dict[str, str], *, stay_detected: bool) -> str:
    lines = [
        "# The Definition of Done. `couldfail verify` judges work against the base's copy of this file.",
        f"schema = {SCHEMA}",
    ]
    if stay_detected:
        lines += ["", "[checks.tests]", "# With no `run`, a change gets those of these suites that it concerns:"]
        lines += [f"# {_quoted(command)} in {_quoted(folder or '.')}" for command, folder in suites.values()]
    named = {} if stay_detected else suites or {"tests": ("", "")}
    for position, (name, (command, folder)) in enumerate(named.items()):
        lines += ["", f"[checks.{name if name.isascii() else _quoted(name)}]"]
        lines += ['kind = "tests"'] if name != "tests" else []
        lines += [f"dir = {_quoted(folder)}"] if folder else []
        if command:
            lines.append(f"run = {_quoted(command)}")
        else:
            lines += ["# No runner was detected. Name the command, and the report that it writes:"]
            lines += ['# run = "./run-tests"', '# report = "out/junit.xml"']
        if position == 0 and others:
            lines.append("# Other commands found in this repository:")
            lines += [f"# run = {_quoted(other)}  # {_quoted(file)[1:-1]}" for other, file in others.items()]
    return "\n".join([*lines, "", "[checks.diff]", ""])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
