"""The flags that all forms of `prove`, and `watch`, share."""

import argparse
import os
import posixpath
import re
from typing import Any

from couldfail.cli.flags.common import Commands, command, shell_command, time_limit


def form(
    commands: Commands, name: str, summary: str, *, ref: str | None = "--ref", timeout: float = 600
) -> argparse.ArgumentParser:
    """`ref` is the flag that names the build to judge."""
    parser = command(commands, name, summary, report=True)
    add = parser.add_argument_group("how it runs").add_argument
    parser.set_defaults(ref=None)
    if ref:
        add(ref, dest="ref", metavar="REF", help="the build to judge; by default, the working tree")
    add("--timeout", metavar="S", type=time_limit, default=timeout, help=f"for each run; {timeout:g} by default")
    add("--env", metavar="K=V", type=_variable, action="append", default=[], help="set this; may be repeated")
    add("--setup", metavar="CMD", type=shell_command, action="append", default=[], help="run this before each run")
    add("--dir", metavar="PATH", type=_inner_folder, help="where to run, from the root; by default, this folder")
    add("--copy", metavar="GLOB", action="append", default=[], help="also copy this ignored file, such as a cache")
    add("--writable", metavar="PATH", type=_path, action="append", default=[], help="let every run write here")
    add("--network", action="store_true", help="let the broken build reach beyond loopback too")
    add("--exclusive", metavar="NAME", action="append", default=[], help="a resource that one run at a time may use")
    add("--incident", metavar="ID", help="attach the receipt to this incident")
    return parser


def shared(arguments: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Proof`, apart from `broken`."""
    return {
        "ref": arguments.ref,
        "incident": arguments.incident,
        "timeout": arguments.timeout,
        "env": dict(arguments.env),
        "setup": tuple(arguments.setup),
        "dir": arguments.dir,
        "copy": tuple(arguments.copy),
        "exclusive": tuple(arguments.exclusive),
        "writable": tuple(arguments.writable),
        "network": arguments.network,
    }


def _path(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it names no path")
    return os.path.abspath(os.path.expanduser(text))


def _variable(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([A-Za-z_][\w.-]*)=(.*)", text, re.S)):
        raise argparse.ArgumentTypeError(f"{text.partition('=')[0]!r} is not NAME=VALUE")
    return found[1], found[2]


def _inner_folder(text: str) -> str:
    path = posixpath.normpath(text)
    if path.startswith("/") or path.split("/")[0] == "..":
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder within the repository, named from its root")
    return "" if path == "." else path
