"""A terminal status that follows a loop, whatever the loop produced."""

from collections.abc import Iterator
from dataclasses import dataclass

from couldfail.checks.lint_rules import STATUS_AFTER_LOOP
from couldfail.core.report import Level
from couldfail.core.text import one_line, word_set
from couldfail.lint import vocabulary
from couldfail.lint.code_file import REACH, bound, calls_in, links, own, path_of, plain, statements
from couldfail.lint.handlers import is_error_name
from couldfail.lint.suspects import Need, Scan
from couldfail.lint.vocabulary import gives_up, is_log, is_success, says, words
from couldfail.syntax.testcases.tree import SELF, Node, called, names_in, truth

_AGENT_WORK = word_set(
    "step steps task tasks tool tools agent turn turns iteration iterations attempt attempts plan action actions "
    "subtask subtasks"
)
_CHECKS = word_set("verify verified assert ensure require validate check expect confirm raise postcondition")
_LIMITS = word_set("cancel cancelled canceled aborted abort ctx stopped interrupted timeout deadline verbose")
_BOUNDS = word_set("max budget limit")
_NEARBY = 10
"""A status further than this many statements from a loop is about something else."""
_OUTPUTS = word_set("results outputs")
_ARRANGES = word_set("register add remove to dump describe")
_PRINTS = word_set("print println printf echo log write")
_STATUS_WORDS = word_set("status state completed")
_EACH = word_set("forEach for_each map")
_CHOICES = frozenset({"if", "match_expression", "match_statement", "switch_statement", "expression_switch_statement"})
_SETTERS = word_set("set update mark transition emit report notify finish send publish record save write put json")


@dataclass(frozen=True)
class Loop:
    node: Node
    work: list[Node]
    results: frozenset[str]
    """The variables that it writes."""


def scan_statuses(scan: Scan) -> None:
    for node in _loops(scan):
        body = node.kids[2] if node.kind == "loop" else node
        loop = Loop(node, vocabulary.work_in(calls_in(node)), _written(body, node, scan))
        if not loop.work or (node.kind == "loop" and _decides(loop, scan)):
            continue
        if (status := _status_after(loop, scan)) and not _reports_later_work(status[0], loop, scan):
            _report(loop, *status, scan)


def _loops(scan: Scan) -> Iterator[Node]:
    """Real loops, then what loops out of sight: a comprehension, a `map`, a function of the project's."""
    kinds, file = scan.unit.kinds, scan.file
    yield from kinds["loop"]
    if any(_claim_in(each) for kind in ("assign", "return", "call") for each in kinds[kind]):
        for call in (*kinds["list_comprehension"], *kinds["call"]):
            if _iterates(call) or file.user(call)[0].kind == "block":
                yield call


def _iterates(node: Node) -> bool:
    return node.kind != "call" or (called(node) in _EACH and any(each.kind == "function" for each in node.args))


def _written(body: Node, loop: Node, scan: Scan) -> frozenset[str]:
    names: set[str] = set()
    for part in body.walk():
        if (
            part.kind in ("assign", "let_condition", "update_expression", "inc_statement", "match_pattern")
            and part.kids
        ):
            names.update(bound(part.kids[0]))
        elif part.kind == "call" and not is_log(part):
            names.update(link.value for link in links(part)[2:] if link.kind in ("name", "attr"))
            names.update(each.value for each in part.args if each.kind in ("name", "attr"))
    holder = next((each for each in scan.file.above(loop) if each.kind in ("assign", "block")), loop)
    names.update(bound(holder.kids[0]) if holder.kind == "assign" else ())
    names.update(names_in(loop.kids[1]) if loop.kind == "loop" else ())
    return frozenset(names - {"_"})


def _reads_result(test: Node, results: frozenset[str] | set[str]) -> bool:
    names = names_in(test) - SELF
    if any(says(name, _LIMITS) for name in names):
        return False
    asks = bool(vocabulary.work_in(calls_in(test))) or any(part.value in SELF for part in test.walk())
    return asks or not names.isdisjoint(results)


def _is_about_error(test: Node) -> bool:
    return test.kind == "binary" and test.kids[0].kind == "name" and is_error_name(test.kids[0].value)


def _decides(loop: Loop, scan: Scan) -> bool:
    """Whether the loop reads a result itself, and fails on a bad one or when it runs out."""
    _, _, body, *otherwise = loop.node.kids
    if any(gives_up(each) or any(part.kind == "return" for part in own(each)) for each in otherwise):
        return True
    for part in own(body):
        if part.kind == "assert" or (_is_check(part) and scan.file.user(part)[0].kind == "block"):
            return True
        if part.kind == "if" and not _is_about_error(part.kids[0]) and _reads_result(part.kids[0], loop.results):
            handling = any(each.kind == "catch" for each in scan.file.above(part))
            if not (handling or _is_count(part.kids[0])) and any(_fails_run(branch) for branch in part.kids[1:]):
                return True
    return False


def _is_count(test: Node) -> bool:
    names = names_in(test)
    return any(says(name, _BOUNDS) for name in names) and not vocabulary.is_failure(test)


def _waits_for_result(loop: Loop, scan: Scan) -> bool:
    """Whether it can end only on a result, as `while not done` does. `while queue` runs out."""
    target, condition, body = loop.node.kids[:3]
    signs = {part.value for part in condition.walk() if part.kind in ("binary", "unary")}
    if statements(target) or signs & {"<", "<=", ">", ">="} or condition.kind == "let_condition":
        return False
    if condition.kind in ("block", "empty_statement") or truth(condition):
        return not any(_breaks_blindly(part, loop, scan) for part in own(body) if part.kind == "jump")
    return bool(signs) and not any(says(name, word_set("empty len length")) for name in names_in(condition))


def _fails_run(branch: Node) -> bool:
    leaves = any(
        part.kind in ("return", "raise") or called(part) in ("bail", "panic", "exit", "Exit") for part in own(branch)
    )
    return leaves and gives_up(branch)


def _breaks_blindly(jump: Node, loop: Loop, scan: Scan) -> bool:
    """Out of an endless loop: on a count, on an error, or because there was no answer."""
    if "break" not in jump.text:
        return False
    for holder in scan.file.above(jump):
        if holder.kind == "catch" or (holder.kind == "match_arm" and holder.text.startswith(("Err", "None"))):
            return True
        if holder.kind == "if":
            test = holder.kids[0]
            nothing = test.kind == "unary" and test.kids[0].kind == "name"
            return (
                nothing or _is_about_error(test) or test.value in (">", ">=") or not _reads_result(test, loop.results)
            )
        if holder is loop.node:
            break
    return False


def _is_check(node: Node) -> bool:
    name = words(called(node))
    return bool(name) and (name[0] in _CHECKS or name[-1] == "verified") and not says(called(node), _LIMITS)


def _status_after(loop: Loop, scan: Scan) -> tuple[Node, bool] | None:
    """The first statement that claims success before any reads a result, and whether it is a proper status."""
    results = set(loop.results)
    pending = [*loop.node.kids[3:]] if loop.node.kind == "loop" else []
    outer = next((each for each in scan.file.above(loop.node) if each.kind == "loop"), None)
    pending += (each for each in scan.file.following(loop.node) if not outer or scan.file.is_within(each, outer))
    pending = pending[:_NEARBY][::-1]
    said: tuple[Node, bool] | None = None
    while pending:
        statement = pending.pop()
        if statement.kind in ("block", "with", "try"):
            inner = statement.kids[-1:] if statement.kind == "with" else statement.kids
            pending += [kid for kid in reversed(inner) if kid.kind != "catch"]
        elif statement.kind in _CHOICES:
            parts = [part for branch in statement.kids[1:] for part in own(branch)]
            decides = any(part.kind in ("return", "raise") or _claim_in(part) for part in parts)
            if (decides or gives_up(statement)) and _reads_result(statement.kids[0], results):
                return None
        elif statement.kind == "assert" or any(map(_is_check, own(statement))):
            return None
        elif statement.kind == "loop":
            if gives_up(statement):
                return None
        elif (proper := _claim_in(statement)) is not None:
            if proper:
                return None if _is_corrected(pending, results) else (statement, True)
            said = said or (statement, False)
        elif statement.kind == "assign" and _reads_result(statement.kids[1], results):
            results.update(bound(statement.kids[0]))
        elif statement.kind == "return" and said and is_log(said[0]) and names_in(statement) & results:
            # A line of progress: the caller gets the results to judge.
            return None
    return said


def _reports_later_work(status: Node, loop: Loop, scan: Scan) -> bool:
    """The loop only prepared a call that follows it, and the status comes with that call's result."""
    if any(scan.call(each).model for each in loop.work) or not loop.results.isdisjoint(names_in(status) & _OUTPUTS):
        return False
    made = (scan.unit.assignment(part.value, part) for part in status.walk() if part.kind == "name")
    later = (each for each in made if each and each.line > loop.node.end)
    return any(says(path_of(call), vocabulary.ACTS) for each in later for call in calls_in(each))


def _is_corrected(pending: list[Node], results: set[str]) -> bool:
    """`status = "done"`, and then `if failures: status = "failed"`."""
    return any(each.kind == "if" and _reads_result(each.kids[0], results) and gives_up(each) for each in pending[-3:])


def _report(loop: Loop, status: Node, proper: bool, scan: Scan) -> None:
    node = loop.node
    losses = [each for each in scan.lost[:REACH] if _overlaps(each, node, status, scan)]
    waits = node.kind == "loop" and _waits_for_result(loop, scan)
    named = (*map(path_of, loop.work), *(name for each in node.kids[:2] for name in names_in(each)))
    runs_steps = any(says(name, _AGENT_WORK) for name in named) and not all(
        says(called(each), _ARRANGES) for each in loop.work
    )
    direct = any(scan.call(each).model for each in loop.work)
    if _only_ends(status) and not (runs_steps or direct):
        return
    # A line in a log, or an event, is no status, unless it covers a loss.
    if not (proper or losses or status.kind == "return" or says(called(plain(status)), _PRINTS)):
        return
    level, need = None, Need.NOTHING
    if not _iterates(node):
        if _is_guarded(node, scan):
            return
        need = Need.LOOP_AND_LOSS
    elif _is_a_side_job(node, status, scan) and not (direct or any(scan.file.is_within(each, node) for each in losses)):
        return
    elif losses:
        if waits and all("continue" in each.text for each in losses):
            return
        is_true = status.kind == "return" and not is_success(status.kids[0])
        level = Level.BLOCK if proper else None if is_true else Level.NOTICE
    elif not proper or waits or _passes_errors_on(node):
        need = Need.LOSS
    elif runs_steps:
        level = Level.BLOCK
    elif says(status.text, _STATUS_WORDS) and "success" not in status.text.lower() and _acts(loop, scan):
        level = Level.NOTICE
    where = f"the loop at line {node.line}" if _iterates(node) else f"the loop in `{called(node)}`"
    message = f"`{one_line(status.place.text(), 60)}` follows {where} whatever it produced"
    on_model = Level.NOTICE if waits and not (proper or losses) else Level.BLOCK
    scan.report(STATUS_AFTER_LOOP, status, message, loop.work, level, on_model=on_model, need=need, also=[node])


def _is_guarded(call: Node, scan: Scan) -> bool:
    """Whether a handler around it turns its error into a failure."""
    attempts = (each for each in scan.file.above(call) if each.kind == "try")
    return any(kid.kind == "catch" and _fails_run(kid.kids[-1]) for each in attempts for kid in each.kids)


def _acts(loop: Loop, scan: Scan) -> bool:
    """Whether it does something, and does not just copy values."""
    return any(scan.file.user(each)[0].kind == "block" for each in loop.work)


def _overlaps(loss: Node, loop: Node, status: Node, scan: Scan) -> bool:
    """In the loop, or a handler around the loop that the status comes after."""
    within = scan.file.is_within
    whole = scan.file.parent[loss] if loss.kind == "catch" else loss
    return within(loss, loop) or (within(loop, whole) and not within(status, whole.kids[0]))


def _is_a_side_job(loop: Node, status: Node, scan: Scan) -> bool:
    """It only copies values, drains or relays events, or it runs under a condition that the status is not under."""
    if loop.kind == "list_comprehension" and not vocabulary.work_in(calls_in(loop.kids[0])):
        return True
    body = statements(loop.kids[2]) if loop.kind == "loop" else (loop,)
    if not body or any(each.kind == "yield" for each in body):
        return True
    return any(each.kind == "if" and not scan.file.is_within(status, each) for each in scan.file.above(loop))


def _passes_errors_on(loop: Node) -> bool:
    """In so many words: with `?`, `if err != nil { return err }`, or a handler that gives up."""
    return any(
        part.kind == "try_expression"
        or (part.kind in ("catch", "match_arm") and _fails_run(part.kids[-1]))
        or (part.kind == "if" and _is_about_error(part.kids[0]) and _fails_run(part.kids[1]))
        for part in own(loop)
    )


def _claim_in(statement: Node) -> bool | None:
    """True for a status, False for a mere word or `true`, None for anything else."""
    node = plain(statement)
    if node.kind == "assign":
        target, value = node.kids[:2]
        name = target.kids[-1].value if target.kind == "index" else next(iter(bound(target)), "")
        built = vocabulary.core(value).kind in ("list", "call") and is_success(value)
        return True if built or vocabulary.claims(name, value) else None
    if node.kind in ("return", "yield") and node.kids:
        value = vocabulary.core(node.kids[0])
        if is_success(value):
            return value.kind not in ("str", "template") or len(words(value.value)) <= 3
        return False if vocabulary.is_constant(value, "true") else _claim_in(value) if value.kind == "call" else None
    if node.kind == "send_statement":
        return True if is_success(node.kids[-1]) else None
    if node.kind != "call":
        return None
    name = called(node)
    if is_log(node) or path_of(node).endswith("stdout.write"):
        quiet = says(name, word_set("debug debugf trace"))
        return False if not quiet and any(map(is_success, node.args[:2])) else None
    if vocabulary.is_telemetry(path_of(node)):
        return None
    if vocabulary.names_success(name) and (len(words(name)) > 1 or name.lower() in ("complete", "succeed")):
        return True if name != "task_done" else None
    if says(name, _SETTERS) or vocabulary.is_status(name):
        given = any(is_success(each) for each in node.args) or any(
            vocabulary.claims(*each) for each in vocabulary.entries(node)
        )
        return (
            says(path_of(node), word_set("status state mark transition finish"))
            or any(vocabulary.claims(*each) for holder in (node, *node.args) for each in vocabulary.entries(holder))
            if given
            else None
        )
    return None


def _only_ends(status: Node) -> bool:
    """`done = True` says that something is over, and not that it went well."""
    is_flag = status.kind == "assign" and vocabulary.is_constant(status.kids[1], "true")
    return is_flag and not says(status.kids[0].text, word_set("success successful succeeded ok passed"))
