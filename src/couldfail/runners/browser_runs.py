"""What the probes are told about a run in which tests may open a browser."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from couldfail.core.cases import Case
from couldfail.core.contract import SuiteSpec, address_of
from couldfail.sandbox.refusals import Refusal

BROWSER_VARIABLE = "COULDFAIL_BROWSER"
OPENED = "browser-opened"
"""A file in the run's folder, once a test has started a browser."""
GIVE_UP_FAILURES, GIVE_UP_SECONDS = 3, 20
"""A test in a browser fails by waiting. So a run ends once so many have failed, and have taken so long together."""
_HABITS = re.compile(r"^\[2001:4860:4860:[0:]*:8888\]:443$|/dconf(/user)?$")


class Part(StrEnum):
    """What a suite has to do with browser tests."""

    ALL = "all"
    SOME = "some"
    """It is an ordinary suite, which collects a few."""
    NONE = "none"
    """They have a suite of their own, so Playwright does nothing when this one's command starts it."""


class BrowserUse(Struct, frozen=True):
    part: Part
    chromium: str | None = None
    """For when Playwright has no download of its own."""
    builds: bool = False
    """Whether the command or its set-up builds what is served."""
    is_extra: bool = False
    """Whether other suites answer for the change, and this one only adds to what they show."""


def settings_for(use: BrowserUse, spec: SuiteSpec, *, as_user: bool, is_first: bool, is_mutant: bool) -> str:
    needed = list(filter(None, map(address_of, spec.needed().ports)))
    allowed = {port for _, port in needed}
    taken = [] if use.part is Part.NONE else sorted(_listening() - allowed)
    hosts = None if spec.network or use.part is Part.SOME else [host for host, _ in needed]
    gives_up = (1, 0) if is_mutant else (GIVE_UP_FAILURES, GIVE_UP_SECONDS) if is_first else None
    return json.dumps(
        {
            "part": use.part,
            "chromium": use.chromium,
            "builds": use.builds,
            "asUser": as_user,
            "givesUp": gives_up if use.part is Part.ALL else None,
            "taken": taken,
            "allowed": sorted(allowed),
            "hosts": hosts,
            "flag": f"--host-resolver-rules={resolver_rules(taken, hosts)}",
        }
    )


def resolver_rules(taken: Collection[int], hosts: Sequence[str] | None) -> str:
    """Keeps Chromium from servers that the run did not start. `hosts` are all that it may reach beyond loopback."""
    # An open network has these two ports on other hosts too.
    local = ("*localhost", "127.*", "0.0.0.0", "[::1]")
    rules = [f"MAP {host}:{port} ~NOTFOUND" for port in taken for host in (local if port in (80, 443) else "*")]
    if hosts is not None:
        # The first rule that fits is taken, but an EXCLUDE would come before them all.
        rules += ["MAP *localhost localhost", "MAP ::1 [::1]"]
        rules += [f"MAP {host} {host}" for host in dict.fromkeys(("127.0.0.1", "0.0.0.0", *hosts))]
        rules.append("MAP * ~NOTFOUND")
    return ",".join(rules)


def without_habits(refusals: Iterable[Refusal]) -> tuple[Refusal, ...]:
    """Chromium looks for a route to the IPv6 network, and opens the desktop's settings. It needs neither."""
    return tuple(each for each in refusals if not _HABITS.search(each.target))


def gave_up(red: Sequence[Case]) -> bool:
    return len(red) >= GIVE_UP_FAILURES and sum(case.seconds for case in red) >= GIVE_UP_SECONDS


def has_download() -> bool:
    """Whether some version of Playwright has a Chromium of its own here."""
    named = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    caches = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME", "~/.cache")
    # With 0, the browsers are inside the package.
    return named == "0" or any(Path(named or f"{caches}/ms-playwright").expanduser().glob("chromium*"))


def _listening() -> set[int]:
    import psutil

    try:
        return {each.laddr.port for each in psutil.net_connections("tcp") if each.laddr and each.status == "LISTEN"}
    except psutil.AccessDenied:
        # macOS shows only the user's own, process by process.
        ports: set[int] = set()
        for process in psutil.process_iter():
            with suppress(psutil.AccessDenied, psutil.NoSuchProcess):
                ports |= {each.laddr.port for each in process.net_connections("tcp") if each.status == "LISTEN"}
        return ports
