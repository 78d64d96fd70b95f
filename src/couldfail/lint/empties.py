"""The empty value that a handler gives in place of a failure, and how much that matters."""

from couldfail.core.report import Level
from couldfail.core.text import one_line, word_set
from couldfail.lint import meanings
from couldfail.lint.code import own
from couldfail.lint.excuses import READS, is_on_purpose, reads
from couldfail.lint.handlers import Breadth, Handler
from couldfail.lint.meanings import is_empty, words
from couldfail.lint.misled import is_main_work, is_whole_job
from couldfail.lint.suspects import Scan
from couldfail.syntax.testcases.tree import Node, called, is_null, names_in

_READERS = READS | word_set("get aget find lookup parse collect")
_MAY_DECLINE = (("try",), ("maybe",), ("safe",))


def empty_answer(handler: Handler, rest: list[Node], scan: Scan) -> Node | None:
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
    value = meanings.core(after.kids[0])
    if value.kind != "name":
        leaves = any(part.kind == "return" and part.kids for part in own(whole))
        return after.kids[0] if leaves and is_empty(value) else None
    first = scan.unit.assignment(value.value, whole)
    in_loop = any(each.kind == "loop" for each in scan.file.above(whole))
    return (
        first.kids[1] if first and not in_loop and value.value in names_in(whole) and is_empty(first.kids[1]) else None
    )


def only_means_failure(handler: Handler, empty: Node, direct: bool, scan: Scan) -> bool:
    """Whether a logged null stands for nothing else. In place of a model's answer, it mostly does."""
    if not is_null(meanings.core(empty)):
        return False
    if not direct:
        return True
    if not _returns(handler) or is_main_work(handler.whole(scan.unit), scan):
        return False
    attempted = (part for each in handler.attempted for part in own(each))
    return not any(part.kind == "return" and all(map(is_null, part.kids)) for part in attempted)


def _returns(handler: Handler) -> bool:
    return any(each.kind == "return" for each in own(handler.body))


def level_of_empty(handler: Handler, empty: Node, logged: bool, calls: list[Node], scan: Scan) -> Level | None:
    """Away from any model. A silent read of the outside world blocks."""
    name = words(scan.unit.named.name)
    outside = any(reads(call) and called(call) != "loads" for call in calls)
    nothing, returned = is_null(meanings.core(empty)), _returns(handler)
    whole_job = is_whole_job(handler.whole(scan.unit), scan)
    meant = is_on_purpose(handler, scan) or name[:1] in _MAY_DECLINE
    if handler.breadth is Breadth.OUTAGE or (nothing and "bool" in scan.unit.result_type):
        return None
    if logged or handler.breadth is Breadth.WHOLE_READ:
        if nothing or meant or not returned:
            return None
        reader = not _READERS.isdisjoint(name)
        return Level.NOTICE if outside and (reader or len(meanings.work_in(calls)) <= 2) else None
    if outside:
        return Level.BLOCK if not meant else Level.NOTICE if returned and (not nothing or whole_job) else None
    if handler.breadth is Breadth.IDIOM or meant or not returned:
        return None
    if whole_job:
        return Level.NOTICE if not nothing or handler.is_bare or not _READERS.isdisjoint(name[:1]) else None
    return Level.NOTICE if not nothing and not _READERS.isdisjoint(name[:1]) else None


def shown(empty: Node) -> str:
    text = one_line(empty.place.text(), 200)
    return f"`{text}`" if len(text) <= 30 and "unwrap_or" not in text else "an empty value"
