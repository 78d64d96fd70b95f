"""Whether losing an error is honest or misleads someone, and the words for what was attempted."""

import re
from collections.abc import Iterable
from itertools import islice

from couldfail.core.text import one_line, word_set
from couldfail.lint import vocabulary
from couldfail.lint.code_file import REACH, bound, calls_in, own, path_of, statements
from couldfail.lint.handlers import ErrorHandler
from couldfail.lint.suspects import Scan
from couldfail.lint.vocabulary import gives_up, says, words, work_in
from couldfail.syntax.testcases.tree import Node, called, names_in

READS = word_set(
    "read aread load loads aload fetch list query search asearch retrieve scan glob listdir readdir open urlopen "
    "select download execute fetchall fetchone unmarshal request recall ls"
)
_PROBES = word_set(
    "parse from_str try_into try_from to_str from_utf8 var strip_prefix duration_since elapsed downcast downcast_ref "
    "try_recv try_lock lock binary_search canonicalize current_dir metadata Atoi ParseInt ParseFloat ParseBool Stat "
    "LookPath Getwd Abs Rel UserHomeDir Hostname Marshal MarshalIndent to_value to_string_pretty access stat "
    "signature get_type_hints getsource version import_module __import__ require find_spec URL which recv "
    "get_running_loop get_event_loop model_dump dumps stringify model_json_schema gethostname getuser getnode "
    "from_value decode to_writer with_suffix relative_to resolve "
    "deepcopy model_copy "
    "urljoin urlparse to_dict uuid4 get_args entry_points chmod isatty reconfigure getrlimit setrlimit ParseDuration"
)
_PROBING = re.compile(
    r"^(platform|inspect|locale|sys|importlib)\.|"
    r"(^|\.)((as|is)_\w+|isoformat|strftime|Flags(\.Get\w+)?)$"
)
_MEASURES = re.compile(r"(^|[/_-])(telemetry|tracing|otel|metrics|analytics)([/.]|[_-][^/]*$)")
_WINDS_DOWN = word_set("close cleanup shutdown teardown dispose destroy del exit drop stop disconnect unsubscribe kill")
_ON_PURPOSE = re.compile(
    r"(?i)(#|//|/\*).*(best.effort|non.?(critical|fatal|essential)|not (critical|fatal)|safe to ignore|optional"
    r"|fall(s|ing)?.?(back|through)|fail.open|(never|n.t|not)\b.{0,30}\b(break|crash|fail|block|mask)"
    r"|(might|may) (already|not)|noqa:.*(BLE001|S11[02])|disable=broad-except|nosec|nolint:errcheck)"
)
_BEST_EFFORT = re.compile(r"(?i)best.effort|never (raises|throws)")
_CACHES = word_set("cache cached")
_ASKS_WHETHER = word_set("is has can supports available detect probe version")
_WRITES = vocabulary.ACTS - {"execute", "send"} | word_set("write save store persist update dump publish deploy")
_COLLECTS = word_set("append extend push add update")
_STATES_A_PLAN = re.compile(r"(?i)\b(sleep|keeping|instead|using defaults?)\b")


def subject(calls: Iterable[Node], scan: Scan) -> str:
    """The call to name in a message."""
    listed = vocabulary.work_in(list(calls)) or list(calls)
    chosen = min(
        listed, key=lambda call: (not scan.call(call).model, not reads(call), called(call)[:1].isupper()), default=None
    )
    name = ".".join(path_of(chosen).removeprefix("self.").removeprefix("this.").split(".")[-3:]) if chosen else ""
    return f"`{one_line(name, 60)}`" if name else "the call"


def is_probe(calls: list[Node], scan: Scan) -> bool:
    """Whether failing is just how these calls say no."""
    work = vocabulary.work_in(calls)
    outer = work[:1] if scan.file.dialect.errors_are_values and not any(map(reads, work)) else work
    return all(
        _PROBING.search(path_of(call))
        or (called(call) in _PROBES and not re.match(r"JSON|serde\w+\.from_str", path_of(call)))
        for call in outer
    )


def reads(call: Node) -> bool:
    if path_of(call) in ("list", "re.search"):
        return False
    if called(call) == "read" and not call.args and call.place.kind() == "call_expression":
        # A lock's.
        return False
    # The verb leads: `load_rows` reads, and `as_input_list` does not.
    name = [word for word in words(called(call)) if word not in ("a", "async", "do", "try", "safe", "combined")]
    if called(call).lower().endswith("output") and name[:-1] in ([], ["check"]):
        return True
    return not READS.isdisjoint(name[:1]) or (called(call).lower() == "get" and not vocabulary.is_incidental(call))


def in_cleanup(node: Node, scan: Scan) -> bool:
    """In a function that tidies up or measures, in a `finally` or `defer`, or on the way out with another error."""
    file, unit = scan.file, scan.unit
    name = words(unit.named.name)
    if (
        any(word in _WINDS_DOWN or word.removeprefix("a") in _WINDS_DOWN for word in name[:1] + name[-1:])
        or name[:1] in (("emit",), ("log",), ("track",))
        or "logging" in name
    ):
        return True
    if vocabulary.is_telemetry(unit.named.name) or _MEASURES.search(file.path):
        return True
    if any(holder.kind == "defer_statement" for holder in file.above(unit.node)):
        return True
    for holder in file.above(node):
        leaves = (
            holder.kind == "block"
            and holder in file.parent
            and holder.kids[-1].kind in ("raise", "return")
            and gives_up(holder.kids[-1])
        )
        if (
            leaves
            and file.parent[holder].kind in ("catch", "if", "match_arm")
            and not file.is_within(node, holder.kids[-1])
        ):
            return True
        if (last := file.finaliser(holder)) and file.is_within(node, last):
            return True
    return False


def is_noticed_later(names: Iterable[str], after: Node, scan: Scan) -> bool:
    """Whether the function goes on to fail when one of these variables holds nothing."""
    wanted = set(names)
    for statement in scan.file.following(after) if wanted else ():
        if statement.kind in ("if", "match_expression") and wanted & names_in(statement.kids[0]):
            return any(gives_up(branch) for branch in statement.kids[1:])
        if statement.kind == "assign" and wanted & names_in(statement.kids[1]):
            return any(called(call).startswith(("ok_or", "context", "expect")) for call in calls_in(statement))
    return False


def is_on_purpose(handler: ErrorHandler, scan: Scan) -> bool:
    """By a comment, or because it guards an optional import, a cache or a question that may have no answer."""
    if _ON_PURPOSE.search((handler.at if handler.at.kind == "catch" else handler.body).place.text()[:800]):
        return True
    first = [part for each in handler.attempted for part in each.kids[:1] if each.kind == "block"]
    if any(part.kind.startswith("import") for part in first) and not any(map(reads, calls_in(*handler.attempted))):
        return True
    if _improves_a_default(handler, scan):
        return True
    name = words(scan.unit.named.name)
    if name[-2:] == ("best", "effort") or _BEST_EFFORT.search(scan.unit.named.head):
        return True
    if says(f"{scan.unit.owner} {scan.unit.named.name}", _CACHES):
        return True
    # A second error, met while dealing with a first.
    if "error" in name[1:] or any(each.kind == "catch" for each in scan.file.above(handler.at)):
        return True
    return not _ASKS_WHETHER.isdisjoint(name[:1] + name[-1:])


def _improves_a_default(handler: ErrorHandler, scan: Scan) -> bool:
    """`kind = "text"`, and then `try: kind = guess()`."""
    sets = (
        [part for each in handler.attempted for part in own(each) if part.kind == "assign"]
        if not statements(handler.body)
        else []
    )
    earlier = (scan.unit.assignment(name, handler.whole(scan.unit)) for each in sets for name in bound(each.kids[0]))
    values = [each.kids[1] for each in earlier if each]
    return any(value.kind in ("str", "num", "const") and not vocabulary.is_empty(value) for value in values)


def is_main_work(node: Node, scan: Scan, beside: int = 2) -> bool:
    """Whether a function that others call is there for this: it is under no condition, and little else is done.

    A private helper, or a function inside another, has one caller, who knows what it tolerates.
    """
    unit, file = scan.unit, scan.file
    name, outer = unit.named.name, unit.named.outer
    if (name.startswith("_") and not name.endswith("__")) or (outer and outer.named.name) or file.finaliser(node):
        return False
    if any(each.kind == "if" and "__name__" not in each.kids[0].text for each in file.above(node)):
        return False
    return sum(not file.is_within(each, node) for each in work_in(unit.kinds["call"][:REACH])) <= beside


def is_whole_job(node: Node, scan: Scan) -> bool:
    """Whether a short, named function does nothing else."""
    unit = scan.unit
    plain = len(unit.nodes) <= REACH and all(each is node for each in unit.kinds["if"])
    return plain and unit.named is unit and is_main_work(node, scan, 0)


def only_winds_down(at: Node, whole: Node, scan: Scan) -> bool:
    """In a clean-up. A function that stands alone and does only that is asked for it, whatever its name."""
    return in_cleanup(at, scan) and (bool(scan.unit.owner) or not is_whole_job(whole, scan))


def leaves_work_undone(handler: ErrorHandler, calls: list[Node], scan: Scan) -> bool:
    """For a handler that does nothing: whether a write, an item of the answer or the function's own work is lost."""
    work, whole = work_in(calls), handler.whole(scan.unit)
    if is_whole_job(whole, scan) or any(not _WRITES.isdisjoint(words(called(each))[:1]) for each in work):
        return True
    leaves = any(part.kind in ("return", "jump") for each in handler.attempted for part in own(each))
    if leaves and any(scan.file.following(handler.at)):
        # One of several ways.
        return False
    if handler.at.kind not in ("catch", "with"):
        return True
    for_effect = any(scan.file.user(each)[0].kind == "block" for each in work)
    if any(reads(each) and called(each) != "loads" for each in work) and _fills_an_answer(whole, scan):
        return True
    if handler.is_bare:
        return for_effect or is_main_work(whole, scan, REACH)
    return (for_effect or len(work) == 1) and is_main_work(whole, scan, 2 if scan.unit.outer else REACH)


def _fills_an_answer(whole: Node, scan: Scan) -> bool:
    """Whether what is attempted, or the round of a loop that it is in, adds to a collection that may be returned."""
    round_ = next((each for each in islice(scan.file.above(whole), 3) if each.kind == "loop"), whole)
    collects = any(called(part) in _COLLECTS for part in islice(own(round_), 20 * REACH))
    return collects and any(each.kids for each in scan.unit.kinds["return"][:REACH])


def carries_on(handler: ErrorHandler, rest: list[Node], direct: bool, scan: Scan) -> bool:
    """After a log line around a model: whether the function goes on to an answer, as if the model had given one."""
    whole = handler.whole(scan.unit)
    if _STATES_A_PLAN.search(handler.body.place.text()[:800]):
        return False
    told = [each for each in rest if each.kind not in ("assign", "return", "jump") and called(each) not in _COLLECTS]
    if work_in(calls_in(*told)):
        # It tells someone, or mends something.
        return False
    if any(each.kind == "return" for each in rest):
        return direct and any("fallback" in each.text.lower() for each in rest)
    holders = list(islice(scan.file.above(whole), 2))
    is_step = len(holders) == 2 and holders[1].kind == "loop" and len(holders[0].kids) <= 8
    answers = any(each.kind in ("return", "assign") and each.kids for each in scan.file.following(whole))
    if direct:
        return answers or (is_step and is_whole_job(holders[1], scan))
    return is_step and answers and all(each.text.startswith("continue") for each in rest)
