"""What systemd and launchd are given. Both run `board ensure --every`, since launchd cannot notice a hang itself."""

import os
import plistlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class ServiceDefinition(NamedTuple):
    port: int
    argv: list[str]
    variables: dict[str, str]
    log: Path
    mark: str
    """A comment by which we know the file again."""


class ManagerCommand(NamedTuple):
    argv: list[str]
    may_fail: bool = False
    tries: int = 1


class Service(NamedTuple):
    path: Path
    text: Callable[[ServiceDefinition], str]
    load: list[ManagerCommand]
    """For a file that is as it was. A board that runs is not disturbed."""
    reload: list[ManagerCommand]
    unload: list[ManagerCommand]
    forget: list[ManagerCommand]
    """Once the file is gone."""


def systemd(port: int) -> Service:
    name = f"couldfail-board-{port}.service"
    named = os.environ.get("XDG_CONFIG_HOME", "")
    config = Path(named) if os.path.isabs(named) else Path.home() / ".config"

    def steps(*actions: list[str]) -> list[ManagerCommand]:
        return [ManagerCommand(["systemctl", "--user", *words]) for words in actions]

    return Service(
        config / "systemd" / "user" / name,
        _unit,
        load=steps(["daemon-reload"], ["enable", name], ["start", name]),
        reload=steps(["daemon-reload"], ["enable", name], ["restart", name]),
        unload=steps(["disable", "--now", name]),
        forget=steps(["daemon-reload"]),
    )


def _unit(job: ServiceDefinition) -> str:
    # systemd refuses quotes and backslashes in a program's path, and reads `$` there unlike in its arguments.
    argv = ["/bin/sh", "-c", 'exec "$@"', "sh", *job.argv] if re.search(r"""["'\\$]""", job.argv[0]) else job.argv
    lines = [
        f"# {job.mark}",
        "[Unit]",
        f"Description=couldfail board on port {job.port}",
        "",
        "[Service]",
        f"ExecStart={' '.join(_quoted(word.replace('$', '$$')) for word in argv)}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.variables.items()),
        "Restart=always",
        "RestartSec=5",
        "KillMode=mixed",
        "OOMPolicy=continue",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.=:-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def launchd(port: int) -> Service:
    path = Path.home() / "Library" / "LaunchAgents" / f"{_label(port)}.plist"
    domain = f"gui/{os.getuid()}"
    target = f"{domain}/{_label(port)}"
    # bootout fails for a job that is not loaded, and bootstrap for one that is, or that is still on its way out.
    bootout = ManagerCommand(["launchctl", "bootout", target], may_fail=True)
    enable, bootstrap = ManagerCommand(["launchctl", "enable", target]), ["launchctl", "bootstrap", domain, str(path)]
    return Service(
        path,
        _plist,
        load=[enable, ManagerCommand(bootstrap, may_fail=True), ManagerCommand(["launchctl", "kickstart", target])],
        reload=[bootout, enable, ManagerCommand(bootstrap, tries=8)],
        unload=[bootout],
        forget=[],
    )


def _label(port: int) -> str:
    return f"couldfail.board.{port}"


def _plist(job: ServiceDefinition) -> str:
    settings = {
        "Label": _label(job.port),
        "ProgramArguments": job.argv,
        "EnvironmentVariables": job.variables,
        "RunAtLoad": True,
        "KeepAlive": True,
        "StandardOutPath": str(job.log),
        "StandardErrorPath": str(job.log),
    }
    return plistlib.dumps(settings).decode().replace("<plist ", f"<!-- {job.mark} -->\n<plist ", 1)


MANAGERS = {"systemd": systemd, "launchd": launchd}
