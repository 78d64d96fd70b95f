"""Handlers that lose the failure: they drop it, or answer with an empty value or with success."""

import re

from couldfail.checks.lint_rules import ALWAYS_SUCCEEDS, DISCARDED_ERROR, EMPTY_ON_FAILURE
from couldfail.core.report import Level
from couldfail.core.text import one_line, word_set
from couldfail.lint import vocabulary
from couldfail.lint.code_file import REACH, bound, calls_in, own, path_of, plain, statements
from couldfail.lint.handlers import Breadth, ErrorHandler, attempted_calls, handlers_in
from couldfail.lint.severity import (
    READS,
    carries_on,
    is_main_work,
    is_noticed_later,
    is_on_purpose,
    is_probe,
    is_whole_job,
    leaves_work_undone,
    only_winds_down,
    reads,
    subject,
)
from couldfail.lint.suspects import Need, Scan
from couldfail.lint.vocabulary import gives_up, is_empty, is_log, is_success, words
from couldfail.syntax.testcases.tree import Node, called, is_null, names_in

_READERS = READS | word_set("get aget find lookup parse collect")
_MAY_DECLINE = (("try",), ("maybe",), ("safe",))


def scan_handlers(scan: Scan) -> None:
    for handler in handlers_in(scan.unit):
        if handler.breadth is not Breadth.EXPECTED and not _is_dealt_with(handler, scan):
            _judge(handler, scan)
    for attempt in scan.unit.kinds["try"]:
        last = scan.file.finaliser(attempt)
        leaving = [each for each in statements(last) if each.kind == "return"] if last else []
        if leaving and not any(kid.kind == "catch" and gives_up(kid) for kid in attempt.kids):
            scan.lost.append(attempt.kids[0])
            message = "`return` in `finally` drops any error"
            scan.report(DISCARDED_ERROR, leaving[0], message, calls_in(attempt.kids[0]), Level.NOTICE)


def _outside_logs(body: Node) -> list[Node]:
    found, pending = [], [body]
    while pending:
        node = pending.pop()
        if not is_log(node) and not (
            node.kind == "assign" and node.kids[0].value == "_" and node.kids[1].kind == "name"
        ):
            found.append(node)
            pending += node.kids[1:] if node.kind == "if" else node.kids
    return found


def _answers(handler: ErrorHandler) -> list[Node]:
    return [part.kids[0] for part in own(handler.body) if part.kind == "return" and part.kids]


def _is_dealt_with(handler: ErrorHandler, scan: Scan) -> bool:
    body = _outside_logs(handler.body)
    if any(map(vocabulary.ends_in_failure, body)):
        return True
    if any(map(is_success, _answers(handler))):
        return False
    if any(node.kind == "name" and node.value in handler.errors for node in body):
        return True
    if any(node.kind in ("return", "assign", "call") and gives_up(node) for node in body if not _only_logs(node)):
        return True
    if scan.file.dialect.named_results and "err" in scan.unit.result_type.replace("error", ""):
        # A bare `return` hands on the named result.
        return any(node.kind == "return" and not node.kids for node in body)
    return _is_retry(handler, scan)


def _only_logs(node: Node) -> bool:
    return node.kind == "return" and bool(node.kids) and is_log(node.kids[0])


def _is_retry(handler: ErrorHandler, scan: Scan) -> bool:
    """Success leaves early, and what the failure falls through to gives up."""
    file = scan.file
    if any(node.kind == "return" for node in own(handler.body)) and not handler.gives:
        return False
    whole = handler.whole(scan.unit)
    kept = [name for node in own(whole) if node.kind == "assign" for name in bound(node.kids[0])]
    holder = next((each for each in file.above(whole) if each.kind in ("assign", "block")), whole)
    kept += bound(holder.kids[0]) if holder.kind == "assign" else []
    if is_noticed_later(kept, whole, scan):
        return True
    loop = next((each for each in file.above(whole) if each.kind == "loop"), None)
    if not any(node.kind == "return" or (node.kind == "jump" and "break" in node.text) for node in own(loop or whole)):
        return False
    after = [*(loop.kids[3:] if loop else ()), *file.following(whole)]
    return any(gives_up(each) for each in after if each.kind in ("raise", "return", "block", "call"))


def _judge(handler: ErrorHandler, scan: Scan) -> None:
    calls, breadth = attempted_calls(handler), handler.breadth
    direct = any(scan.call(call).model for call in calls)
    rest = [each for each in statements(handler.body) if not _is_idle(each)]
    blunt = direct or _is_blunt(handler, rest, calls, scan)
    if (not blunt and is_probe(calls, scan)) or (
        not direct and only_winds_down(handler.at, handler.whole(scan.unit), scan)
    ):
        return
    what, logged = subject(calls, scan), any(map(is_log, handler.body.walk()))
    also = (*handler.body.kids[:1], handler.whole(scan.unit))
    need = Need.FALLIBLE if breadth is Breadth.UNTYPED and not _surely_fails(handler, calls) else Need.NOTHING
    broad = breadth in (Breadth.ANY, Breadth.UNTYPED)
    anywhere = broad and not is_on_purpose(handler, scan)
    if any(map(is_success, _answers(handler))) or (broad and _is_always_true(handler, scan)):
        # If only parsing was attempted, the work was done before, and its output is just not structured.
        if not all(called(each) in ("loads", "parse") for each in vocabulary.work_in(calls)):
            message = f"{handler.form} reports success when {what} fails"
            level = None if breadth is Breadth.IDIOM else Level.BLOCK
            scan.report(ALWAYS_SUCCEEDS, handler.at, message, calls, level, also=also)
        return
    tidies = not direct and vocabulary.work_in(calls) and all(map(vocabulary.only_tidies, handler.attempted))
    if tidies and (logged or rest or not is_whole_job(handler.whole(scan.unit), scan)):
        scan.tidied += [handler.at] if broad and not rest else []
        return
    if anywhere or direct:
        scan.function.loses |= direct or not logged or not rest
        if need is Need.NOTHING and all(each.kind in ("jump", "assign") or handler.gives for each in rest):
            scan.lost.append(handler.at)
    elif broad:
        # It is lost all the same, if a model is behind it.
        scan.function.loses |= not logged
    elif not rest and breadth is not Breadth.IDIOM:
        scan.lost.append(handler.at)
    if empty := _empty_answer(handler, rest, scan):
        if logged and _only_means_failure(handler, empty, direct, scan):
            return
        level = _level_of_empty(handler, empty, logged, calls, scan)
        message = f"{handler.form} turns a failure of {what} into {_shown(empty)}"
        on_model = Level.NOTICE if logged and not direct else Level.BLOCK
        scan.report(EMPTY_ON_FAILURE, handler.at, message, calls, level, on_model=on_model, need=need, also=also)
    elif any(scan.call(each).model for each in calls_in(*rest)):
        # The model is asked again, and that attempt is judged by itself.
        return
    elif logged:
        level = Level.NOTICE if anywhere and handler.is_bare and blunt and not rest else None
        if level or carries_on(handler, rest, direct, scan):
            message = f"{handler.form} only logs a failure of {what} and carries on"
            scan.report(DISCARDED_ERROR, handler.at, message, calls, level, on_model=Level.NOTICE, also=also)
    elif direct or breadth is not Breadth.OUTAGE or not rest or "RuntimeError" not in handler.at.text[:60]:
        silent = all(_says_nothing(each, scan) for each in rest)
        silent |= handler.gives and scan.file.user(handler.at)[0].kind == "block" and not calls_in(handler.body)
        message = f"{handler.form} drops the error of {what}" + ("" if silent else " and falls back")
        level = Level.NOTICE if silent and anywhere and leaves_work_undone(handler, calls, scan) else None
        scan.report(DISCARDED_ERROR, handler.at, message, calls, level, need=need, also=also)


def _is_blunt(handler: ErrorHandler, rest: list[Node], calls: list[Node], scan: Scan) -> bool:
    """No way to ask a question: a bare `except`, a promise's rejection, or all that the function is for."""
    attempted = [part for each in handler.attempted for part in own(each)]
    if handler.breadth is Breadth.ANY and is_whole_job(handler.whole(scan.unit), scan):
        answers = [vocabulary.core(each) for each in _answers(handler)]
        if any(each.kind in ("list", "call") and vocabulary.is_empty(each) for each in answers):
            return True
        if handler.is_bare or not (rest or any(part.kind == "return" for part in attempted)):
            return True
    if handler.is_bare:
        return bool(calls) and not any(map(is_log, handler.body.walk()))
    awaits = any(part.kind == "await" for part in attempted)
    return not vocabulary.work_in(calls) and (handler.form == "`.catch()`" or (awaits and bool(calls)))


def _says_nothing(statement: Node, scan: Scan) -> bool:
    """It just leaves, or says "no error" as Rust's `Ok(())` and Go's `return nil` do."""
    if statement.kind != "return" or not statement.kids:
        return statement.kind in ("jump", "return")
    value = vocabulary.core(statement.kids[0])
    return value.kind == "unit_expression" or (
        scan.unit.result_type == "error" and bool(scan.unit.name) and vocabulary.is_empty(value)
    )


def _is_always_true(handler: ErrorHandler, scan: Scan) -> bool:
    answers = [each.kids[0] for each in scan.unit.kinds["return"][:REACH] if each.kids]
    true = all(vocabulary.is_constant(vocabulary.core(each), "true") for each in answers)
    return true and len(answers) > 1 and scan.unit.name != "filter" and bool(_answers(handler))


def _is_idle(statement: Node) -> bool:
    if statement.kind == "if":
        return all(_is_idle(each) for branch in statement.kids[1:] for each in statements(branch))
    if statement.kind == "return" and statement.kids:
        return is_log(statement.kids[0]) or statement.kids[0].kind == "unit_expression"
    blank = statement.kind == "assign" and statement.kids[0].value == "_"
    return blank or is_log(statement) or called(plain(statement)).lower() == "sleep"


def _surely_fails(handler: ErrorHandler, calls: list[Node]) -> bool:
    """That it is a Result, in Rust, without knowing types."""
    awaited = any(part.kind == "await" for each in handler.attempted for part in own(each))
    return (
        awaited
        or any(map(reads, calls))
        or any(re.search(r"(^|\.)(fs\.|serde\w+\.from_|toml\.from_|read_to_string)", path_of(each)) for each in calls)
    )


def _empty_answer(handler: ErrorHandler, rest: list[Node], scan: Scan) -> Node | None:
    """The empty value that callers get in place of the failure."""
    if handler.gives and scan.file.user(handler.at)[0].kind == "block":
        return None
    if scan.unit.result_type == "error" and not handler.gives:
        # Go's `return nil` says "no error", and is no value.
        return None
    whole = handler.whole(scan.unit)
    if not rest and not handler.gives:
        return _fallen_through(whole, scan)
    values = [each.kids[-1] for each in rest if each.kind in ("return", "assign") and each.kids]
    if handler.gives and rest and rest[-1].kind not in ("return", "assign", "jump") and scan.file.tail_returns:
        values.append(rest[-1])
    return values[-1] if values and len(values) == len(rest) and all(map(is_empty, values)) else None


def _fallen_through(whole: Node, scan: Scan) -> Node | None:
    """The `return []` that comes next, or the `[]` that the returned variable still holds."""
    after = next(scan.file.following(whole), None)
    if after is None or after.kind != "return" or not after.kids:
        return None
    value = vocabulary.core(after.kids[0])
    if value.kind != "name":
        leaves = any(part.kind == "return" and part.kids for part in own(whole))
        return after.kids[0] if leaves and is_empty(value) else None
    first = scan.unit.assignment(value.value, whole)
    in_loop = any(each.kind == "loop" for each in scan.file.above(whole))
    return (
        first.kids[1] if first and not in_loop and value.value in names_in(whole) and is_empty(first.kids[1]) else None
    )


def _only_means_failure(handler: ErrorHandler, empty: Node, direct: bool, scan: Scan) -> bool:
    """Whether a logged null stands for nothing else. In place of a model's answer, it mostly does."""
    if not is_null(vocabulary.core(empty)):
        return False
    if not direct:
        return True
    if not _returns(handler) or is_main_work(handler.whole(scan.unit), scan):
        return False
    attempted = (part for each in handler.attempted for part in own(each))
    return not any(part.kind == "return" and all(map(is_null, part.kids)) for part in attempted)


def _returns(handler: ErrorHandler) -> bool:
    return any(each.kind == "return" for each in own(handler.body))


def _level_of_empty(handler: ErrorHandler, empty: Node, logged: bool, calls: list[Node], scan: Scan) -> Level | None:
    """Away from any model. A silent read of the outside world blocks."""
    name = words(scan.unit.named.name)
    outside = any(reads(call) and called(call) != "loads" for call in calls)
    nothing, returned = is_null(vocabulary.core(empty)), _returns(handler)
    whole_job = is_whole_job(handler.whole(scan.unit), scan)
    meant = is_on_purpose(handler, scan) or name[:1] in _MAY_DECLINE
    if handler.breadth is Breadth.OUTAGE or (nothing and "bool" in scan.unit.result_type):
        return None
    if logged or handler.breadth is Breadth.WHOLE_READ:
        if nothing or meant or not returned:
            return None
        reader = not _READERS.isdisjoint(name)
        return Level.NOTICE if outside and (reader or len(vocabulary.work_in(calls)) <= 2) else None
    if outside:
        return Level.BLOCK if not meant else Level.NOTICE if returned and (not nothing or whole_job) else None
    if handler.breadth is Breadth.IDIOM or meant or not returned:
        return None
    if whole_job:
        return Level.NOTICE if not nothing or handler.is_bare or not _READERS.isdisjoint(name[:1]) else None
    return Level.NOTICE if not nothing and not _READERS.isdisjoint(name[:1]) else None


def _shown(empty: Node) -> str:
    text = one_line(empty.place.text(), 200)
    return f"`{text}`" if len(text) <= 30 and "unwrap_or" not in text else "an empty value"
