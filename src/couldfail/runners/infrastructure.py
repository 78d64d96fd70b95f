"""Tells a failure of the product from one of what it needs: a service, a schema, a program."""

import os
import re
import shutil
import socket
from collections.abc import Mapping

from msgspec import Struct

from couldfail.core.cases import Case
from couldfail.core.contract import Needs, address_of
from couldfail.workspace.scratch_git import REFUSAL


class Missing(Struct, frozen=True):
    what: str
    package: str | None = None


_NAME = r"""["'`]*([\w./@+-]+)"""
_SIGNS = [
    (re.compile(pattern, re.M), what)
    for pattern, what in (
        (REFUSAL, "a git remote, which a scratch copy does not have"),
        (r'server at "([^"]+)".*?, port (\d+) failed: Connection refused', "a service at {0}:{1} (connection refused)"),
        (r'server on socket "([^"]+)" failed: (?:No such file|Connection refused)', "a service at {0} (no connection)"),
        (
            r"net::ERR_(?:CONNECTION_REFUSED|NAME_NOT_RESOLVED) at \w+://([^/\s]+)",
            "a server at {0}, started by the run",
        ),
        (r"Executable doesn't exist at|a screenshot by another Chromium", "Playwright's own Chromium"),
        (r"ECONNREFUSED ([\w.:\[\]]+)", "a service at {0} (connection refused)"),
        (r"dial tcp (\S+): connect: connection refused", "a service at {0} (connection refused)"),
        (r"host='([^']+)', port=(\d+)\).*[Cc]onnection refused", "a service at {0}:{1} (connection refused)"),
        (
            r"[Cc]onnection refused|ConnectionRefused|ECONNREFUSED|Can't connect to \w+ server",
            "a service (connection refused)",
        ),
        (r"Cannot connect to the Docker daemon", "the Docker daemon"),
        (
            r"Name or service not known|failure in name resolution|nodename nor servname|No address associated"
            r"|could not translate host|getaddrinfo (?:ENOTFOUND|EAI_AGAIN)|no such host|[Nn]etwork is unreachable",
            "the network (a host could not be reached)",
        ),
        (r'(relation|schema|database|role) "([^"]+)" does not exist', "the {0} {1} (is the schema migrated?)"),
        (rf"no such table: {_NAME}", "the table {0} (is the schema migrated?)"),
        (rf"(?:Table {_NAME}' doesn't exist)", "the table {0} (is the schema migrated?)"),
        (rf"Unknown database {_NAME}", "the database {0}"),
        (r"password authentication failed for user", "database credentials that work"),
        (rf"{_NAME}: command not found|sh: (?:line )?\d+: (?:exec: )?{_NAME}: not found", "the program {0}"),
        (rf"spawn(?:Sync)? {_NAME} ENOENT|exec: {_NAME}\": executable file not found", "the program {0}"),
        (rf"No such file or directory: {_NAME}'[\s\S]*^raised by subprocess", "the program {0}"),
    )
]
_PACKAGE = re.compile(
    r"""No module named '?(\w+)(?:'|$)|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)""", re.M
)
_QUOTED_IN_ASSERTIONS = re.compile(r"AssertionError|assert |(Error: )?expect\(")


def missing_in(text: str) -> Missing | None:
    for sign, what in _SIGNS:
        if found := sign.search(text):
            return Missing(what.format(*filter(None, found.groups())))
    if found := _PACKAGE.search(text):
        return Missing(f"the package {found[1] or found[2]}", found[1] or found[2])
    return None


def missing_for(case: Case) -> Missing | None:
    text = f"{case.message}\n{case.detail}"
    # An assertion about the words "connection refused" is the product's own failure.
    if _QUOTED_IN_ASSERTIONS.match(case.message) and not re.search(rf"{REFUSAL}|: (command )?not found", text):
        return None
    return missing_in(text)


def unmet(needs: Needs, env: Mapping[str, str], folder: str) -> list[str]:
    missing = [f"the variable {name}" for name in needs.variables if not env.get(name)]
    for program in needs.programs:
        if not shutil.which(os.path.join(folder, program) if "/" in program else program, path=env.get("PATH")):
            missing.append(f"the program {program}")
    for host, port in filter(None, map(address_of, needs.ports)):
        try:
            socket.create_connection((host, port), timeout=2).close()
        except OSError as error:
            missing.append(f"a service at {host}:{port} ({str(error.strerror or error).lower()})")
    return missing
