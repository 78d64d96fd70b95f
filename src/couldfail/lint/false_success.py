"""Functions that go on to report success after their work has failed unnoticed."""

import re

from couldfail.checks.lint_rules import ALWAYS_SUCCEEDS, STATUS_AFTER_LOOP
from couldfail.core.report import Level
from couldfail.core.text import one_line, word_set
from couldfail.lint import vocabulary
from couldfail.lint.code_file import REACH, Unit, bound, calls_in, own, path_of, statements
from couldfail.lint.suspects import Need, Scan
from couldfail.lint.vocabulary import gives_up, is_success, says, words
from couldfail.syntax.testcases.tree import Node, called, names_in

_TOOL = word_set("tool tools toolkit")
_ENTRIES = word_set("run arun execute call invoke forward handle handler")
_REQUEST = re.compile(r"fetch|(requests|httpx|http|(\w+\.)*_?(session|http_client))\.(post|put|patch|delete|Post)")
_NEEDS_NO_WORK = word_set("finish done final think noop ping health complete exit stop end echo terminate wait submit")


def scan_tools(scan: Scan) -> None:
    unit = scan.unit
    if not unit.outer or any(called(mark) == "postcondition" for mark in unit.marks):
        # What such a tool says of itself is not believed anyway.
        return
    tool = _is_tool(unit)
    answers = [each for each in unit.kinds["return"] if each.kids]
    successes = {each for each in answers if _says_success(each.kids[0], unit, tool, len(answers))}
    if not successes:
        return
    if any(each.rule is STATUS_AFTER_LOOP and each.level for each in scan.suspects):
        return
    unread = [(each, Need.NOTHING) for each in scan.lost]
    if tool or words(unit.name)[:1] in (("delete",), ("remove",), ("cancel",)):
        unread += [(each, Need.NOTHING) for each in scan.tidied if not _does_more(unit)]
    for call in unit.kinds["call"]:
        if _is_unread(call, scan):
            if _REQUEST.fullmatch(path_of(call)):
                unread.append((call, Need.NOTHING))
            elif tool:
                unread.append((call, Need.REFUSAL))
    for place, need in unread[:REACH]:
        answer = _answer_after(place, scan)
        if answer in successes and _is_the_work(place, scan):
            attempt = scan.file.parent[place].kids[0] if place.kind == "catch" else place
            message = f"`{one_line(answer.place.text(), 60)}` is reached even after a failure at line {place.line}"
            scan.report(ALWAYS_SUCCEEDS, answer, message, calls_in(attempt), Level.BLOCK, need=need, also=[unit.node])
    idle = all(each in successes or vocabulary.is_log(each) for each in statements(unit.node.kids[1]))
    if idle and _is_marked(unit) and not says(unit.name, _NEEDS_NO_WORK) and not vocabulary.work_in(unit.kinds["call"]):
        message = f"the tool `{unit.name}` does nothing and reports success"
        scan.report(ALWAYS_SUCCEEDS, answers[0], message, (), Level.NOTICE, also=[unit.node])


def _does_more(unit: Unit) -> bool:
    return not vocabulary.only_tidies(unit.node.kids[1])


def _is_marked(unit: Unit) -> bool:
    return any(says(path_of(mark), _TOOL) or path_of(mark) == "kernel_function" for mark in unit.marks)


def _is_tool(unit: Unit) -> bool:
    if _is_marked(unit) or words(unit.name)[-1:] == ("tool",) or words(unit.name)[:1] == ("tool",):
        return True
    if says(unit.owner, _TOOL) and says(unit.name, _ENTRIES):
        return True
    registered = (each for each in unit.file.above(unit.node) if each.kind == "call")
    return any(says(called(each), _TOOL) for each in registered) or says(unit.file.path.rpartition("/")[2], _TOOL)


def _says_success(value: Node, unit: Unit, tool: bool, answers: int) -> bool:
    made = unit.assignment(value.value, value) if value.kind == "name" else None
    if is_success(value) or (
        made and is_success(made.kids[1]) and len(unit.uses_after(value.value, made.kids[1])) == 1
    ):
        return True
    inner = vocabulary.core(value)
    if vocabulary.is_constant(inner, "true"):
        return tool or answers == 1
    if inner.kind in ("str", "template"):
        # "Saved", "Email sent to …".
        return (
            tool
            and not vocabulary.is_failure(inner)
            and bool(re.search(r"(?i)^(\w+ ){0,2}(\w+ed|sent|wr[io]t\w+)\b", inner.value))
        )
    return tool and (inner.kind == "unit_expression" or (vocabulary.is_empty(value) and unit.result_type == "error"))


def _is_unread(call: Node, scan: Scan) -> bool:
    holder, _ = scan.file.user(call)
    if holder.kind == "assign" and holder.kids[0].kind == "name":
        return not scan.unit.uses_after(holder.kids[0].value, call)
    return holder.kind == "block" and not vocabulary.is_incidental(call)


def _answer_after(place: Node, scan: Scan) -> Node | None:
    """The `return` that follows, unless something that could notice the failure comes first."""
    whole = scan.file.parent[place] if place.kind == "catch" else place
    holder = next((each for each in scan.file.above(whole) if each.kind in ("assign", "block")), whole)
    touched = names_in(whole) | set(bound(holder.kids[0]) if holder.kind == "assign" else ())
    later: set[str] = set()
    for statement in scan.file.following(place):
        for each in statements(statement):
            if each.kind == "return":
                return None if names_in(each) & later else each
            if each.kind == "assign" and any(says(path_of(call), vocabulary.ACTS) for call in calls_in(each)):
                # The answer may rest on work that was done since.
                later.update(bound(each.kids[0]))
            if each.kind in ("if", "assert") and gives_up(each) and names_in(each.kids[0]) & touched:
                return None
    return None


def _is_the_work(place: Node, scan: Scan) -> bool:
    """Whether this is what the function is for, and not an extra beside work whose failure does get out."""
    if place.kind == "call":
        return True
    whole = scan.file.parent[place] if place.kind == "catch" else place
    attempted = vocabulary.work_in(calls_in(whole.kids[0] if place.kind == "catch" else whole))
    if any(word in words(scan.unit.name) for call in attempted for word in words(called(call))[:1]):
        return True
    others = [each for each in scan.unit.kinds["call"][:200] if not scan.file.is_within(each, whole)]
    acts = [each for each in vocabulary.work_in(others) if scan.file.user(each)[0].kind == "block"]
    return (
        not acts
        and len(vocabulary.work_in(others)) <= len(attempted) + 2
        and not any(each.kind == "raise" for each in own(whole))
    )
