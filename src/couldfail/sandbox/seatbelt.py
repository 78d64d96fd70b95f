"""Command lines for macOS's Seatbelt. They follow its documented use, and have not been run."""

from functools import cache

from couldfail.core.errors import UnavailableError
from couldfail.sandbox.access import Places
from couldfail.sandbox.supervisor.rules import READ_ONLY
from couldfail.workspace.process import capture

PROGRAM = "/usr/bin/sandbox-exec"


@cache
def require() -> None:
    """It does not start inside another Seatbelt sandbox, such as an agent's."""
    tried = capture([PROGRAM, "-p", "(version 1)(allow default)", "/usr/bin/true"], cwd="/", env={})
    if tried.code:
        raise UnavailableError(tried.complaint)


def prefix(places: Places, *, network: bool, ports: list[int], sealed: bool = False) -> list[str]:
    """A later rule wins, so inner places come last. Paths go in as parameters, and need no quoting."""
    ordered = sorted(places, key=lambda place: len(place[0]))
    rules = ["(version 1)", "(allow default)", "(deny file-write*)", '(allow file-write* (subpath "/dev"))']
    rules += [
        f'({"deny" if mode == READ_ONLY else "allow"} file-write* (subpath (param "P{number}")))'
        for number, (_, mode) in enumerate(ordered)
    ]
    if sealed:
        rules += ["(deny network*)"]
    elif not network:
        # It knows no host but localhost, so another one is allowed by its port.
        allowed = ["localhost:*", *(f"*:{port}" for port in ports)]
        rules += ['(deny network-outbound (remote ip "*:*"))']
        rules += [f'(allow network-outbound (remote ip "{address}"))' for address in allowed]
    parameters = [word for number, (path, _) in enumerate(ordered) for word in ("-D", f"P{number}={path}")]
    return [PROGRAM, *parameters, "-p", "\n".join(rules)]
