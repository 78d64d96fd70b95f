"""`pause` and `contract accept`, which are for the person and not for the agent."""

import os
import time
from pathlib import Path

from couldfail.agents.clients import CLIENTS
from couldfail.core.contract import FILE_NAME
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError
from couldfail.gate.client_process import client_above
from couldfail.gate.context import GateContext
from couldfail.gate.new_session import KEPT_SECONDS, is_intact
from couldfail.gate.session import sessions_in
from couldfail.ledger.times import utc
from couldfail.verification.overrides import ACCEPTED, PAUSE, Accepted, Pause, contract_digest
from couldfail.workspace.git import Repository
from couldfail.workspace.reading import contract_text
from couldfail.workspace.trees import read_file

AGENT_VARIABLES = (
    *(name for client in CLIENTS.values() for name in client.shell_variables),
    "AI_AGENT",
    "COULDFAIL_SLOT",
)


def pause(folder: Path, reason: str, seconds: float) -> Pause:
    """No seconds end a pause, which an agent may do too."""
    repository = Repository(folder)
    if seconds:
        refuse_agents(repository, "pause the gate")
    made = Pause(reason, utc(time.time() + seconds))
    summary = f"the gate is paused until {made.until}: {reason}" if seconds else "the pause is over"
    GateContext(repository, None).record(PAUSE, summary, None, reason=reason, until=made.until, user=user_name())
    return made


def accept_contract(folder: Path, reason: str) -> Accepted:
    repository = Repository(folder)
    refuse_agents(repository, "accept a contract")
    text = contract_text(repository.root / FILE_NAME)
    parse_contract(text, FILE_NAME)
    context = GateContext(repository, None)
    sessions = (session for _, session in sessions_in(str(repository.root), within_seconds=KEPT_SECONDS))
    trees = [session.anchor.base for session in sessions if is_intact(repository, session.anchor)]
    replaces = {contract_digest(data) for data in read_file(repository, [*trees, "HEAD"], FILE_NAME)}
    accepted = Accepted(text, frozenset(replaces), utc(), reason)
    summary = f"contract {contract_digest(text.encode())[:12]} accepted" + (f": {reason}" if reason else "")
    context.record(
        ACCEPTED,
        summary,
        None,
        text=text,
        replaces=" ".join(sorted(replaces)),
        time=accepted.time,
        reason=reason,
        user=user_name(),
    )
    return accepted


def agent_shell(repository: Repository) -> str | None:
    """What shows that this command was started by an agent, if anything does."""
    sign = next((f"{name} is set" for name in AGENT_VARIABLES if os.environ.get(name)), None)
    sessions = sessions_in(str(repository.root), within_seconds=KEPT_SECONDS)
    if sign is None and (client := client_above((session.client, session.process) for _, session in sessions)):
        sign = f"it was started by {client}"
    return sign


def refuse_agents(repository: Repository, action: str) -> None:
    if sign := agent_shell(repository):
        raise UsageError(
            f"only a person may {action}, and this is an agent's shell ({sign}): use a terminal of your own"
        )


def user_name() -> str:
    return os.environ.get("USER") or os.environ.get("LOGNAME") or f"user {os.getuid()}"
