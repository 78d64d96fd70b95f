"""Subprocesses whose exit status nobody reads."""

import re
from enum import Enum, auto
from itertools import islice, takewhile

from couldfail.checks.lint_rules import UNCHECKED_SUBPROCESS
from couldfail.core.report import Level
from couldfail.core.text import one_line, word_set
from couldfail.lint.code_file import REACH, bound, links, path_of
from couldfail.lint.severity import in_cleanup, is_main_work
from couldfail.lint.suspects import Scan
from couldfail.lint.vocabulary import entries, is_constant, is_log
from couldfail.syntax.testcases.tree import Node, called, names_in


class Gives(Enum):
    """How a call that starts a process tells of its failure."""

    CODE = auto()
    RECORD = auto()
    HANDLE = auto()
    PAIR = auto()
    NOTHING = auto()
    CALLBACK = auto()
    ERROR = auto()
    RAISES = auto()


_STARTS = {
    Gives.CODE: r"os\.(system|spawn[lv]p?e?)|subprocess\.call",
    Gives.RECORD: r"subprocess\.run|child_process\.spawnSync|(Bun|cross-spawn)\.(spawnSync|sync)|shelljs\.exec",
    Gives.HANDLE: r"subprocess\.Popen|asyncio\.(subprocess\.)?create_subprocess_\w+|child_process\.spawn|Bun\.spawn",
    Gives.PAIR: r"subprocess\.getstatusoutput",
    Gives.NOTHING: r"subprocess\.getoutput|os\.popen",
    Gives.CALLBACK: r"child_process\.exec(File)?",
    Gives.RAISES: r"subprocess\.check_(output|call)|child_process\.exec(File)?Sync|execa(\.\w+)?|exec(File)?(Async|P)",
}
_START = re.compile("|".join(f"(?P<{gives.name}>{pattern})" for gives, pattern in _STARTS.items()))
EXIT_STATUS = word_set(
    "returncode check_returncode exit_code status exitCode exited code success exit_ok failed ExitCode"
)
_WAITS = word_set("wait poll wait_with_output try_wait")
_DETACHES = word_set("start_new_session creationflags detached stdin")
_HARMLESS = re.compile(
    r"(cls|clear|notepad|nano|vim?|open|"
    r"xdg-open|start|explorer|p?kill(all)?|taskkill|stty|tput|say|rm -r?f|docker (stop|rm|kill|logs))(\s|$)"
)


def scan_processes(scan: Scan) -> None:
    for call in scan.unit.kinds["call"]:
        gives = gives_of(call, scan)
        if gives and not is_checked(call, gives, scan) and not _is_harmless(call, scan):
            level = Level.NOTICE if _runs_on(call, gives, scan) else Level.BLOCK
            if level is Level.NOTICE and (
                any(_option(call, name) for name in _DETACHES) or not is_main_work(call, scan)
            ):
                continue
            scan.lost.append(call)
            message = f"nothing reads the exit status of `{one_line(_spelled(call), 60)}`"
            scan.report(UNCHECKED_SUBPROCESS, call, message, [call], level, on_model=level)


def _spelled(call: Node) -> str:
    names = path_of(call).split(".")
    return ".".join(names) if len(names) <= 2 else f"{names[0]}….{names[-1]}"


def gives_of(call: Node, scan: Scan) -> Gives | None:
    name = called(call)
    if command_gives := scan.file.dialect.command_gives:
        if name not in ("Run", "Output", "CombinedOutput", "Wait", "output", "status", "spawn"):
            return None
        if not any(re.search(r"(^|\.)(exec\.Command|Command\.new)", path_of(each)) for each in _commands(call, scan)):
            return None
        return command_gives(name)
    if links(call)[-1].kind != "name" or any(called(link) not in ("", "require") for link in links(call)[1:]):
        return None
    root, dot, rest = path_of(call).partition(".")
    if root == "require" and (loaded := links(call)[-2].args):
        root = loaded[0].value
    full = scan.file.imports.get(root, root).removeprefix("node:").replace(":", ".") + dot + rest
    found = _START.fullmatch(full)
    if found and found.lastgroup == "RAISES" and is_constant(_option(call, "reject") or call, "false"):
        return Gives.RECORD
    return Gives[found.lastgroup] if found and found.lastgroup else None


def _commands(call: Node, scan: Scan) -> list[Node]:
    root = links(call)[-1]
    made = scan.unit.assignment(root.value, call) if root.kind == "name" else None
    built = made and not any(called(link) in ("output", "status", "spawn") for link in links(made.kids[1]))
    return [call, made.kids[1]] if made and built else [call]


def _option(call: Node, name: str) -> Node | None:
    return next((value for each in (call, *call.args) for key, value in entries(each) if key == name), None)


def is_checked(call: Node, gives: Gives, scan: Scan) -> bool:
    check = _option(call, "check")
    if (check and not is_constant(check, "false")) or any(kid.kind == "dictionary_splat" for kid in call.kids):
        return gives is Gives.RECORD or _is_read(call, gives, scan)
    if gives in (Gives.RAISES, Gives.NOTHING):
        return gives is Gives.RAISES or any(called(each) == "close" for each in scan.unit.kinds["call"][:REACH])
    if gives is Gives.CALLBACK and call.args and call.args[-1].kind in ("function", "name") and len(call.args) > 1:
        return _takes_first(call.args[-1])
    return _is_read(call, gives, scan)


def _takes_first(callback: Node) -> bool:
    if callback.kind != "function":
        return True
    return any(name in names_in(callback.kids[1]) for first in callback.kids[0].kids[:1] for name in bound(first))


def _is_read(value: Node, gives: Gives, scan: Scan, depth: int = 0) -> bool:
    """Whether the status in this value is looked at, or the value goes where we cannot follow it."""
    holder, seen = scan.file.user(value)
    if holder.kind in ("block", "with", "go_statement"):
        return False
    if is_log(holder) and gives is not Gives.ERROR:
        return False
    if holder.kind == "attr":
        return _member_reads(holder, gives, scan, depth)
    if holder.kind == "let_condition" or (holder.kind == "assign" and holder.kids[1] is seen):
        return _variable_reads(holder, gives, scan, depth)
    if holder.kind == "match_expression":
        return not EXIT_STATUS.isdisjoint(names_in(holder)) or any(
            _is_read(use, gives, scan, depth + 1)
            for arm in holder.kids[-1].kids
            if depth < 3 and arm.text.startswith("Ok(")
            for name in bound(arm.kids[0])
            for use in scan.unit.uses_after(name, arm.kids[-1])
        )
    return not (holder.kind == "assign" and holder.kids[0] is seen)


def _member_reads(member: Node, gives: Gives, scan: Scan, depth: int) -> bool:
    name, call = member.value, scan.file.parent[member]
    if name in EXIT_STATUS:
        return True
    if name == "stdout" and _is_asked_for_any(member, scan):
        return True
    if call.kind != "call" or call.kids[0] is not member:
        return False
    if name in ("on", "once", "addListener") and len(call.args) == 2:
        ends = call.args[0].value in ("exit", "close") and _takes_first(call.args[1])
        return ends or _is_read(call, gives, scan, depth)
    if name in ("map", "and_then", "is_ok_and", "map_or", "then"):
        return not EXIT_STATUS.isdisjoint(names_in(call)) or _is_read(call, gives, scan, depth)
    passes_on = name in _WAITS or name in ("unwrap", "expect", "context", "with_context", "map_err", "ok")
    return passes_on and _is_read(call, gives, scan, depth)


def _is_asked_for_any(output: Node, scan: Scan) -> bool:
    """`if done.stdout.strip():` asks whether something exists, and a failure is a no."""
    for holder in scan.file.above(output):
        if holder.kind == "if":
            return True
        if (
            holder.kind not in ("attr", "call", "unary")
            or holder.kids[1:]
            or called(holder) not in ("", "strip", "trim")
        ):
            break
    return False


def _variable_reads(binding: Node, gives: Gives, scan: Scan, depth: int) -> bool:
    target = binding.kids[0]
    if target.kind in ("attr", "index") or depth > 3:
        return True
    names = bound(target)
    if target.kind == "list":
        if gives not in (Gives.ERROR, Gives.PAIR):
            return not EXIT_STATUS.isdisjoint(names_in(target))
        names = names[-1:] if gives is Gives.ERROR else names[:1]
    for name in (name for name in names if name != "_"):
        for use in scan.unit.uses_after(name, binding.kids[1]):
            holder = scan.file.parent[use]
            if holder.kind == "assign" and holder.kids[0].value == "_":
                continue
            if use.kind == "name" and _is_read(use, gives, scan, depth + 1):
                return True
        closures = (each for each in scan.unit.kinds["function"][:REACH] if name in names_in(each))
        if any(names_in(each) & (EXIT_STATUS | _WAITS | {"on", "once"}) for each in closures):
            return True
    return False


def _runs_on(call: Node, gives: Gives, scan: Scan) -> bool:
    """Whether it is left running in the background."""
    waits = _WAITS | {"communicate", "on", "stdout"}
    chained = takewhile(lambda each: each.kind != "block", scan.file.above(call))
    after = (*chained, *islice(scan.file.following(call), 10))
    return gives is Gives.HANDLE and not any(waits & names_in(each) for each in after)


def _is_harmless(call: Node, scan: Scan) -> bool:
    given = [part for each in _commands(call, scan) for link in reversed(links(each)) for part in link.kids[1:]]
    said = " ".join(part.value for each in given for part in each.walk() if part.kind in ("str", "template"))
    return bool(_HARMLESS.match(said)) or "|| true" in said or "--version" in said or in_cleanup(call, scan)
