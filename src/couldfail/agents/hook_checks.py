"""`doctor`'s look at one client's hooks, or at git's. Each gives None where no hook is installed."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from couldfail.agents import git_hook
from couldfail.agents.clients import Client
from couldfail.agents.diagnostics import HookInspection, reinstall
from couldfail.agents.hook_simulation import LONGEST_SECONDS, HookCommand, simulate_push, simulate_stop
from couldfail.agents.launcher import LauncherOwner, authorship, mentions_hook, this_program
from couldfail.agents.plugin_file import plugin_faults
from couldfail.agents.settings import Handler, Settings
from couldfail.core.diagnostics import Diagnostic, fault, note, unknown
from couldfail.core.errors import UsageError
from couldfail.core.readings import Found
from couldfail.core.text import some_of
from couldfail.gate.events import Moment
from couldfail.gate.stop_time import MARGIN_SECONDS, RUNS_PER_VERDICT, SPARE_SECONDS, fits_headless, timeout_for
from couldfail.verification.suite_time import suite_seconds
from couldfail.workspace.git import Repository

_SHORTEST_WAIT = 20


def check_client(repository: Repository, client: Client, budget: float) -> list[Diagnostic] | None:
    try:
        settings = Settings(client, repository.root / client.settings)
    except UsageError as error:
        return [fault("unreadable-settings", str(error), f"Mend it. {reinstall(client.name)}")]
    named = [one for one in settings.handlers(*LauncherOwner) if mentions_hook(one.command, client.name)]
    handlers = [one for one in named if one.event in client.events]
    if not named:
        return None
    findings = [*_simulations(repository, settings, handlers), *_entries(settings, handlers)]
    findings += _timeouts(settings, handlers, budget)
    if isinstance(suite := suite_seconds(repository), Found):
        findings += _headless(settings, handlers, budget, suite.value)
    if settings.bom_trouble:
        findings.append(fault("unreadable-settings", settings.bom_trouble, "Save it without one."))
    findings += HookInspection(repository, settings, handlers).run()
    findings += plugin_faults(repository.root, client) if client.plugin else []
    findings += (note("ungated-mode", mode, instead) for mode, instead in client.ungated_modes.items())
    if not client.observed:
        findings.append(note("documented", f"the events played are those that {client.title} documents"))
    return findings


def _simulations(repository: Repository, settings: Settings, handlers: Sequence[Handler]) -> Iterator[Diagnostic]:
    client = settings.client
    main = [one for one in handlers if not one.event.lower().startswith("subagent")]
    commands = {client.events[one.event]: HookCommand(one.event, one.command) for one in main}
    if Moment.STOP not in commands:
        return
    stops = [one for one in handlers if client.events[one.event] is Moment.STOP]
    event = commands[Moment.STOP].event
    # A subagent's command, where it differs, takes the main agent's place in a play of its own.
    plays = {
        re.sub(r"--event \w+", f"--event {event}", one.command): one
        for one in sorted(stops, key=lambda one: one.event == event)
    }
    for command, handler in reversed(plays.items()):
        seconds = min(max(settings.seconds_of(handler) or 0, _SHORTEST_WAIT), LONGEST_SECONDS)
        found = simulate_stop(client, commands | {Moment.STOP: HookCommand(event, command)}, repository.root, seconds)
        lead = "" if handler.event == event else f"with the command of {handler.event}, "
        yield Diagnostic(found.level, found.rule, lead + found.message, found.remedy)
        if found.level == "ok" and authorship(command, client.name) is LauncherOwner.OURS:
            yield from _found_on_path_only(command, client)


def _found_on_path_only(command: str, client: Client) -> Iterator[Diagnostic]:
    words = shlex.split(command)
    program = words[2] if words[0] == "test" else words[0]
    if program == "couldfail" or (words[0] == "test" and not os.access(program, os.X_OK)):
        gone = f"{program} is not there, so " if words[0] == "test" else ""
        yield note("path-only", f"{gone}the hook needs couldfail on {client.title}'s PATH", reinstall(client.name))


def _entries(settings: Settings, handlers: Sequence[Handler]) -> Iterator[Diagnostic]:
    client, counts = settings.client, Counter(one.event for one in handlers)
    if missing := [event for event in client.events if not counts[event]]:
        yield fault("missing-events", f"there is no hook for {some_of(missing, 6)}", reinstall(client.name))
    if doubled := [event for event, count in counts.items() if count > 1]:
        yield fault("doubled", f"couldfail runs more than once at {some_of(doubled, 6)}", reinstall(client.name))
    for event, _, _, fields in handlers:
        if fields.get("type", None if client.needs_type else "command") != "command":
            yield fault("entry", f'the {event} hook\'s "type" is not "command"', "Make it so.")
        if client.events[event] is not Moment.STOP:
            continue
        if fields.get("async"):
            yield fault("entry", f"the {event} hook is async, so it cannot block", 'Delete its "async".')
        if found := client.stop_handler_fault(event, fields):
            yield fault(*found, reinstall(client.name))


def _timeouts(settings: Settings, handlers: Sequence[Handler], budget: float) -> Iterator[Diagnostic]:
    client = settings.client
    needs = {Moment.STOP: budget + SPARE_SECONDS, Moment.END: 1}
    for handler in handlers:
        seconds, needed = settings.seconds_of(handler), needs.get(client.events[handler.event], SPARE_SECONDS)
        if seconds is None:
            yield fault("timeout", f"the {handler.event} hook has no number for a timeout", reinstall(client.name))
        elif seconds < needed:
            unit = " (its timeouts are in milliseconds)" if client.milliseconds and not client.seconds_below else ""
            unit = unit if settings.client.timeout_key in handler.fields else " by default"
            message = f"{client.title} ends the {handler.event} hook after {seconds:g} s{unit}; it needs {needed:g} s"
            yield fault("timeout", message, reinstall(client.name))


def _headless(settings: Settings, handlers: Sequence[Handler], budget: float, suite: float) -> Iterator[Diagnostic]:
    client = settings.client
    for handler in (one for one in handlers if client.is_main_stop(one.event)):
        seconds = settings.seconds_of(handler)
        if seconds is not None and not fits_headless(budget, seconds, suite):
            message = f"the suite takes {suite:.0f} s, so a headless run may not get its whole verdict within"
            message += f" the {handler.event} hook's {seconds:g} s"
            by_hand = f"Raise that timeout to {RUNS_PER_VERDICT * suite + MARGIN_SECONDS:.0f} s yourself."
            init_will_do = fits_headless(budget, timeout_for(budget, suite), suite)
            yield note("headless-timeout", message, reinstall(client.name) if init_will_do else by_hand)


def check_git(repository: Repository) -> list[Diagnostic] | None:
    """Other people's hooks may publish or deploy, so only couldfail's part of them is run."""
    hook = git_hook.find(repository)
    if not hook.installed:
        if not git_hook.starts_couldfail(git_hook.text_of(repository.root / ".pre-commit-config.yaml")):
            return None
        message = ".pre-commit-config.yaml lists couldfail, but pre-commit is not git's pre-push hook"
        return [fault("not-installed", message, "Run `pre-commit install --hook-type pre-push`.")]
    findings = []
    if not os.access(hook.path, os.X_OK):
        findings.append(fault("hooks-off", f"git ignores {hook.path}: it is not executable", "Run `chmod +x` on it."))
    if hook.ours:
        return [simulate_push(hook.text), *findings]
    file = hook.managed_in or hook.path
    text = git_hook.text_of(file)
    lines = [] if file.suffix in (".yaml", ".yml") else git_hook.hook_lines(text)
    if lines == [line for line in git_hook.code_lines(text) if not line.startswith("set -")]:
        return [simulate_push(text if text.startswith("#!") else f"#!/bin/sh\n{text}"), *findings]
    message = f"{file} was not run, as it does other things too: only `couldfail hook git` itself was tried"
    remedy = "To try it all, run `git push --dry-run` with a commit that breaks a test."
    alone = simulate_push(f'#!/bin/sh\n{this_program().call} hook git "$@"\n')
    return [alone, unknown("foreign-hook", message, remedy), *findings]
