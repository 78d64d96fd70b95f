"""How a stop hook was started: whether by a headless client, and under which timeout."""

import os
from collections.abc import Sequence
from pathlib import Path

from couldfail.agents.clients import Client
from couldfail.agents.clients.base import Launch
from couldfail.agents.launcher import LauncherOwner, authorship
from couldfail.agents.settings import Handler, Settings
from couldfail.core.contract import Contract
from couldfail.core.errors import UsageError
from couldfail.gate.client_process import launch_chain
from couldfail.gate.events import HookEvent
from couldfail.gate.idle import root_for
from couldfail.gate.stop_time import timeout_for

_INSTALLED = (LauncherOwner.OURS, LauncherOwner.WRAPPED, LauncherOwner.MIXED)


def as_launched(event: HookEvent, name: str, sender: Client, named: Client) -> HookEvent:
    """`name` is the client's for this event. `named` is the client in whose settings the hook stands."""
    try:
        settings = Settings(named, Path(root_for(event) or event.cwd, named.settings))
    except UsageError:
        # `doctor` reports such settings. Here they only mean that no time beyond the budget is safe.
        return event
    # A client that borrows another's hooks has names of its own for their events.
    names = {name.lower()} if event.agent else {each.lower() for each in named.events if named.is_main_stop(each)}
    handlers = [one for one in settings.handlers(*_INSTALLED) if one.event.lower() in names]
    shells, argv = launch_chain()
    # A subagent's stop is followed by its parent's.
    headless = not event.agent and is_hook_of_client(shells, handlers, named)
    headless = headless and sender.is_headless(Launch(argv, os.environ, event.session))
    return event._replace(headless=headless, timeout=timeout_of(settings, handlers, sender))


def is_hook_of_client(shells: Sequence[str], handlers: Sequence[Handler], named: Client) -> bool:
    """A script that an agent runs has the client above it too, but through a shell that does something else."""
    own = (LauncherOwner.OURS, LauncherOwner.WRAPPED)
    installed = {one.command for one in handlers}
    return all(command in installed or authorship(command, named.name) in own for command in shells)


def timeout_of(settings: Settings, handlers: Sequence[Handler], sender: Client) -> float | None:
    """A hook from some other file may have the client's default, or what `init` wrote when it was copied there."""
    if not handlers:
        return sender.default_seconds and min(sender.default_seconds, timeout_for(Contract().stop_budget))
    key = settings.client.timeout_key
    each = [settings.seconds_of(one) if key in one.fields else sender.default_seconds for one in handlers]
    return None if None in each else min(seconds for seconds in each if seconds is not None)
