"""Tests that newly carry on, and pass, when their subject runs out of time."""

import re
from collections.abc import Iterator

from couldfail.checks.diff.changed_tests import ChangedTest
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.rigged_code import is_silent
from couldfail.syntax.testcases.claims import Relation
from couldfail.syntax.testcases.definitions import TestDef
from couldfail.syntax.testcases.subjects import is_builtin
from couldfail.syntax.testcases.tree import Node, called, dotted, names_in

_TIMEOUT = re.compile(r"\w*Time[oO]ut\w*|BaseException|Failed")


def swallowed_timeout(changed: ChangedTest) -> Node | None:
    if not re.search(r"Time[oO]ut|BaseException|except:", changed.new.site.node.text()):
        return None
    guards = list(_timeout_guards(changed.new))
    if not guards or (changed.old and len(list(_timeout_guards(changed.old))) >= len(guards)):
        return None
    sound = [check for check in changed.new.assertions if not check.flaw]
    for guard, body in guards:
        calls = [node for node in body.walk() if node.kind == "call" and not is_builtin(node)]
        work = [
            call
            for call in calls
            if not re.fullmatch(r"(?i)close|kill|terminate|stop|shutdown|remove|unlink|sleep|cancel", called(call))
        ]
        was_unguarded = changed.old is not None and any(call.key in changed.old.fingerprint for call in work)
        holds_check = any(body.line <= check.start <= body.end for check in sound)
        if work and (was_unguarded or holds_check or not sound):
            return guard
    return None


def _timeout_guards(test: TestDef) -> Iterator[tuple[Node, Node]]:
    """Those that stand directly in the test: in a loop they poll, and in `finally` they tidy up."""
    pending = list(test.code.kids[1].kids)
    for node in pending:
        if node.kind == "with":
            pending += node.kids[-1].kids
            if called(node.kids[0]) == "suppress" and any(map(_TIMEOUT.fullmatch, names_in(node.kids[0]))):
                yield node.kids[0], node.kids[-1]
        elif node.kind in ("await", "return", "assign"):
            pending += node.kids
        elif dotted(node) == "Promise.race" and node.args:
            timers = [racer for racer in node.args[0].kids if _resolves_in_time(racer)]
            others = [racer for racer in node.args[0].kids if racer not in timers]
            if timers and others and not any(node.key in check.actual.key for check in test.assertions if check.actual):
                yield node, others[0]
        elif node.kind == "try":
            pending += node.kids[0].kids
            fails = any(c.claim.relation is Relation.FAIL and node.line <= c.start <= node.end for c in test.assertions)
            for handler in (kid for kid in node.kids if kid.kind == "catch" and not fails):
                types = names_in(handler.kids[0])
                catches = any(map(_TIMEOUT.fullmatch, types)) or (
                    not types and idioms_of(test.path).bare_catch_takes_timeouts
                )
                if catches and is_silent(handler.kids[1]):
                    yield handler, node.kids[0]


def _resolves_in_time(racer: Node) -> bool:
    """`new Promise(resolve => setTimeout(resolve, 100))`, with no way to reject."""
    executor = racer.args[0] if called(racer) == "Promise" and racer.args else None
    if executor is None or executor.kind != "function" or len(executor.kids[0].kids) != 1:
        return False
    return "setTimeout" in names_in(executor) and not any(node.kind == "raise" for node in executor.walk())
