"""Rust."""

from collections.abc import Iterator

from couldfail.checks.lint_rules import EMPTY_ON_FAILURE
from couldfail.core.report import Level
from couldfail.lint import vocabulary
from couldfail.lint.code_file import Unit, bound, calls_in, links, plain
from couldfail.lint.discarded_errors import drop, is_statement
from couldfail.lint.handlers import Breadth, ErrorHandler, callback_handler, sources_of
from couldfail.lint.languages.language import Dialect
from couldfail.lint.severity import is_noticed_later, reads, subject
from couldfail.lint.subprocesses import Gives
from couldfail.lint.suspects import Need, Scan
from couldfail.lint.vocabulary import is_constant
from couldfail.syntax.source import field_text
from couldfail.syntax.testcases.tree import Node, called, names_in


def _handlers(unit: Unit) -> Iterator[ErrorHandler]:
    for match in unit.kinds["match_expression"]:
        arms = [(arm, *_variant(arm.kids[0])) for arm in match.kids[-1].kids if arm.kind == "match_arm"]
        seen = {variant for _, variant, _ in arms}
        for arm, variant, whole in arms:
            if whole and (variant == "Err" or (not variant and "Ok" in seen and "Err" not in seen)):
                errors = frozenset(names_in(arm.kids[0]) - {"Err"})
                body = arm.kids[-1]
                gives = unit.file.parent[match].kind != "block"
                body = body.make("return", "", body) if gives and body.kind not in ("block", "return", "jump") else body
                yield ErrorHandler(
                    arm, f"`{arm.kids[0].text}`", sources_of(match.kids[0], unit), body, errors, gives=gives
                )
    for choice in unit.kinds["if"]:
        test = choice.kids[0]
        if test.kind == "let_condition" and len(test.kids) == 2:
            variant, whole = _variant(test.kids[0])
            attempted = sources_of(test.kids[1], unit)
            if variant == "Ok":
                yield ErrorHandler(choice, "`if let Ok`", attempted, choice.kids[2], breadth=Breadth.IDIOM)
            elif variant == "Err" and whole:
                yield ErrorHandler(choice, "`if let Err`", attempted, choice.kids[1], frozenset(bound(test.kids[0])))
        elif called(test) in ("is_err", "is_ok") and test.kids[0].kids and plain(test.kids[0].kids[0]).kind == "call":
            body = choice.kids[1 if called(test) == "is_err" else 2]
            yield ErrorHandler(choice, f"`.{called(test)}()`", test.kids[0].kids, body, breadth=Breadth.IDIOM)
    for binding in unit.kinds["assign"]:
        if len(binding.kids) == 3 and _variant(binding.kids[0])[0] == "Ok":
            yield ErrorHandler(binding, "`let Ok … else`", sources_of(binding.kids[1], unit), binding.kids[2])
    for call in unit.kinds["call"]:
        name = called(call)
        if call.kids[0].kind != "attr" or name not in ("unwrap_or_default", "unwrap_or", "unwrap_or_else", "or_else"):
            continue
        if any(called(link) in ("ok", "get", "first", "last", "next", "find", "as_str") for link in links(call)[:4]):
            continue
        value = call.args[0] if call.args else call.make("list")
        takes_error = value.kind == "function" and field_text(value.place, "parameters").replace(" ", "") != "||"
        if takes_error or (value.kind != "function" and not is_constant(value, "false")):
            yield callback_handler(call, f"`.{name}()`", value, unit, Breadth.ANY if takes_error else Breadth.UNTYPED)


def _variant(pattern: Node) -> tuple[str, bool]:
    """A pattern's `Ok` or `Err`, and whether it takes every one of them."""
    inner = pattern.kids[0] if pattern.kind == "match_pattern" and len(pattern.kids) == 1 else pattern
    if inner.kind != "tuple_struct_pattern":
        guarded = inner.kids[0] if inner.kind == "match_pattern" and inner.kids else inner
        return (guarded.kids[0].value, False) if guarded.kind == "tuple_struct_pattern" else ("", not inner.kids)
    return inner.kids[0].value, all(not kid.kids and not kid.value[:1].isupper() for kid in inner.kids[1:])


def _scan_ignored(scan: Scan) -> None:
    for node in scan.unit.kinds["assign"]:
        target, value = node.kids[:2]
        # With `?` or `unwrap`, what is dropped is the value.
        if target.text != "_" or value.kind == "try_expression" or called(value) in ("unwrap", "expect", "ok"):
            continue
        made = scan.unit.assignment(value.value, node) if value.kind == "name" else None
        value = made.kids[1] if made else value
        if plain(value).kind == "call" and value.kind != "try_expression" and not _is_logged(value):
            drop(scan, node, value, "`let _` drops the error of {}", Need.MAYBE_FALLIBLE)
    for call in scan.unit.kinds["call"]:
        if called(call) == "ok" and not call.args and call.kids[0].kind == "attr" and not _is_logged(call):
            _ok(scan, call)


def _is_logged(value: Node) -> bool:
    return any(
        called(link) in ("map_err", "inspect_err") and any(map(vocabulary.is_log, link.walk())) for link in links(value)
    )


def _ok(scan: Scan, call: Node) -> None:
    value = call.kids[0].kids[0]
    made = scan.unit.assignment(value.value, call) if value.kind == "name" else None
    value = made.kids[1] if made else value
    calls = calls_in(value)
    holders = list(scan.file.above(call))
    holder = next((each for each in holders if each.kind in ("assign", "return", "block", "try_expression")), call)
    if not (calls or is_statement(call, scan)) or (
        holder.kind == "assign" and is_noticed_later(bound(holder.kids[0]), holder, scan)
    ):
        return
    if any(each.kind == "attr" and each.value.startswith(("ok_or", "context", "expect")) for each in holders[:5]):
        return
    if holder.kind in ("return", "try_expression") and scan.unit.name and any(map(reads, calls)):
        scan.function.loses = True
        message = f"`.ok()` turns a failure of {subject(calls, scan)} into an empty value"
        scan.report(
            EMPTY_ON_FAILURE, call, message, calls, Level.NOTICE if "Option" in scan.unit.result_type else Level.BLOCK
        )
    else:
        # In a function that gives an Option, `.ok()?` is how it says no.
        level = None if holder.kind == "try_expression" else Level.NOTICE
        drop(scan, call, value, "`.ok()` drops the error of {}", level=level)


DIALECT = Dialect(
    handlers=_handlers,
    scan_ignored=_scan_ignored,
    respellings={
        "rust": (
            (r"\b(raw|try)\b(?! (const|mut)\b)", r"\1_"),
            (r"\b(safe (?=fn|static)|unsafe (?=extern \"\w+\" \{))", ""),
            (r"#\[(cfg|allow|expect)\((?!test)[^\]\n]*\]", ""),
            (r"~|\$(?=\s)", "!"),
            (r"(?<=where )\(\)(?=:)", "Unit"),
        )
    },
    command_gives=lambda method: Gives.HANDLE if method == "spawn" else Gives.RECORD,
    errors_are_values=True,
    calls_need_import=False,
    module_separator="::",
)
