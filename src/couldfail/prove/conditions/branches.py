"""The environment variables that a tree's code branches on."""

import os
import re
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Found
from couldfail.core.roles import Role, family_of, role_of
from couldfail.prove.conditions.decisions import Trail
from couldfail.prove.conditions.kinds import is_of_the_session, marks_surroundings
from couldfail.prove.conditions.reads import Code
from couldfail.syntax.bounded import root_of
from couldfail.syntax.source import Source, first_line, grammar_of
from couldfail.workspace.ignored import is_dependency
from couldfail.workspace.trees import Tree

_HINTS = ("environ", "getenv", "Getenv", "LookupEnv", "process.env", "process?.env", "process[", "meta.env", "Bun.env")
_HINTS_TOO = ("Deno.env", "env::var", "option_env!", "Env(", "= process", "node:process", "/bin/sh", "/bin/bash")
_SHELL_SUFFIXES = (".sh", ".bash", ".bats")
_SHEBANG = re.compile(r"#!.*\b(ba|da|z|k)?sh\b")
_NOT_OURS = re.compile(r"(^|/)(_vendor|third_party|site-packages|dist)/|\.(min\.js|d\.ts)$")
_MOST_USERS = 200
"""Files that are parsed only because they name a setting which another file fills from a variable."""


class Branch(Struct, frozen=True):
    name: str
    path: str | None
    """Where it is read. None for the command itself."""
    line: int
    decided_at: tuple[str | None, int]
    by_value: bool
    """The code compares it with some text, so that being set is not all that counts."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path else "the command"

    @property
    def aside(self) -> bool:
        """In docs, examples or tooling, which a check seldom runs."""
        return _remoteness(self) > 1


class Usage(Struct, frozen=True):
    branches: dict[str, list[Branch]]
    """The most telling place comes first."""
    read: frozenset[str]
    unread: dict[str, str]
    """Why, for each file that may hold more."""


def usage_in(tree: Tree, command: str) -> Usage:
    candidates = {*_files_with(tree, (*_HINTS, *_HINTS_TOO, "env bash", "env sh"))}
    candidates |= {path for path in tree.paths if path.endswith(_SHELL_SUFFIXES)}
    branches: list[Branch] = []
    read: set[str] = set()
    carriers: dict[str, list[tuple[str, str, int]]] = {}
    unread: dict[str, str] = {}
    for code in (*_as_code("", command, "bash", unread), *_parsed(tree, candidates, unread)):
        path = code.source.path
        for name, node in code.reads():
            read.add(name)
            trail = Trail(code)
            if decision := trail.decision(node):
                branches.append(_branch(name, path, first_line(node), path, first_line(decision), decision.text()))
            elif code.source.grammar != "bash":
                # A plain word such as `port` means something else in every file.
                for carrier in filter(re.compile(r"\w*([a-z]_[a-z]|[A-Z]\w\w)").match, trail.exported):
                    carriers.setdefault(carrier, []).append((name, path, first_line(node)))
    known = {branch.name for branch in branches}
    undecided = {key: reads for key, reads in carriers.items() if {name for name, _, _ in reads} - known}
    branches += _elsewhere(tree, undecided, unread)
    by_name: dict[str, list[Branch]] = {}
    for branch in sorted(set(branches), key=lambda each: (_remoteness(each), each.path or "", each.line, each.name)):
        by_name.setdefault(branch.name, []).append(branch)
    return Usage(by_name, frozenset(read), unread)


def ranked(usage: Usage, names: Iterable[str], reporters: Collection[str]) -> list[Branch]:
    """One place for each name, those first that are most likely to explain a failure elsewhere."""

    def rank(name: str) -> tuple[bool, bool, bool, int, int, str]:
        places = usage.branches[name]
        noise = is_of_the_session(name)
        return name not in reporters, noise, not marks_surroundings(name), _remoteness(places[0]), -len(places), name

    return [usage.branches[name][0] for name in sorted(names, key=rank)]


def _elsewhere(tree: Tree, carriers: dict[str, list[tuple[str, str, int]]], unread: dict[str, str]) -> Iterator[Branch]:
    if not carriers:
        return
    users = sorted(filter(grammar_of, _files_with(tree, carriers, "-w")), key=lambda path: role_of(path).test_side)
    for code in _parsed(tree, users[:_MOST_USERS], unread):
        here = code.source.path
        for carrier in carriers.keys() & code.names.keys():
            if decision := next(filter(None, map(Trail(code).decision, code.names[carrier])), None):
                for name, path, line in carriers[carrier]:
                    if path != here and family_of(path) == family_of(here):
                        yield _branch(name, path, line, here, first_line(decision), decision.text())


def _branch(name: str, path: str, line: int, decided_in: str, decided_at: int, decision: str) -> Branch:
    by_value = re.search(r"""(?:[=!]=|\s=|\bin|with\(|With\()\s*[(\[{]?["'][^"']""", decision.partition("\n")[0])
    return Branch(name, path or None, line, (decided_in or None, decided_at), bool(by_value))


def _remoteness(branch: Branch) -> int:
    """How far it is from what a check is likely to run."""
    path = branch.path or ""
    aside = re.search(r"(^|/)(\.\w+|docs?|examples?|scripts?|tools|bench\w*)/", path) or role_of(path) is Role.DOCS
    return 2 if path and aside else int(path.endswith(_SHELL_SUFFIXES) or role_of(path).test_side)


def _files_with(tree: Tree, words: Iterable[str], *flags: str) -> list[str]:
    patterns = "".join(f"{re.escape(word)}\n" for word in words).replace("\\ ", " ").encode()
    query = ("grep", "-lIzE", "--no-color", "--full-name", *flags, "-f", "-", tree.id)
    answer = tree.repository.attempt(*query, stdin=patterns)
    if answer.code > 1:
        raise UnavailableError(f"git grep failed: {answer.complaint}")
    return [row.partition(":")[2] for row in os.fsdecode(answer.stdout).split("\0")[:-1]]


def _parsed(tree: Tree, paths: Iterable[str], unread: dict[str, str]) -> Iterator[Code]:
    def may_be_code(path: str) -> bool:
        return bool(grammar_of(path)) or path.endswith(_SHELL_SUFFIXES) or "." not in path.rpartition("/")[2]

    wanted = (path for path in sorted(paths) if may_be_code(path) and not is_dependency(path))
    for path, text in tree.texts(path for path in wanted if not _NOT_OURS.search(path)).items():
        grammar = grammar_of(path) or ("bash" if path.endswith(_SHELL_SUFFIXES) or _SHEBANG.match(text) else None)
        if grammar and len(text) < 2000 * (text.count("\n") + 1):
            yield from _as_code(path, text, grammar, unread)


def _as_code(path: str, text: str, grammar: str, unread: dict[str, str]) -> Iterator[Code]:
    root = root_of(text, grammar)
    if isinstance(root, Found):
        yield Code(Source(path, text, grammar, grammar, root.value))
    else:
        unread[path or "the command"] = root.why
