"""JavaScript and TypeScript."""

from collections.abc import Iterator

from couldfail.core.report import Level
from couldfail.lint.code_file import CodeFile, Unit, bound, links, path_of
from couldfail.lint.discarded_errors import cancels, drop, drop_gathered, is_statement
from couldfail.lint.handlers import Breadth, ErrorHandler, callback_handler, sources_of
from couldfail.lint.languages.language import Dialect
from couldfail.lint.suspects import Need, Scan
from couldfail.lint.vocabulary import words
from couldfail.syntax.source import span
from couldfail.syntax.testcases.tree import Node, called, chain

_TYPESCRIPT = (
    (r"""\bimport\(\s*(['"])[^'"\n]*\1\s*\)""", "Import"),
    (r"(?<=[<,])\s?(in out|in|out) (?=[A-Z])", ""),
    (r"""(?<=['"]) (with|assert) \{[^}\n]*\}""", ""),
    (r"\bimport defer\b", "import"),
    (r"\b(abstract|declare) override\b", r"\1"),
)
_JSX = ((r"(?<!&)&(?!&)", "|"),)


def _handlers(unit: Unit) -> Iterator[ErrorHandler]:
    for call in unit.kinds["call"]:
        at = {"catch": 0, "then": 1}.get(called(call))
        if at is None or len(call.args) <= at or call.kids[0].kind != "attr":
            continue
        callback = call.args[at]
        # A promise that is kept in a variable can be awaited elsewhere.
        promise = call.kids[0].kids[0]
        kept = promise.kind == "name" and (
            unit.uses_after(promise.value, promise) or unit.file.parent[call].kind != "block"
        )
        if callback.kind == "function":
            yield callback_handler(call, f"`.{called(call)}()`", callback, unit, Breadth.IDIOM if kept else Breadth.ANY)
        elif words(callback.value) in (("noop",), ("no", "op"), ("ignore",), ("swallow",)):
            yield ErrorHandler(call, f"`.{called(call)}()`", sources_of(call.kids[0].kids[0], unit), call.make("block"))


def _scan_ignored(scan: Scan) -> None:
    for call in scan.unit.kinds["call"]:
        holder = scan.file.parent[call]
        if called(call) == "allSettled" and is_statement(call, scan) and not cancels(scan):
            drop_gathered(scan, call, "`allSettled` collects the rejections, and nothing reads them")
        elif called(call) == "forEach" and any(_is_async(each) for each in call.args):
            drop(scan, call, call.args[0], "`forEach` awaits nothing, so a rejection in its callback is ignored")
        voided = holder.kind == "unary" and holder.value == "void"
        # At the top level, an unhandled rejection ends the process with an error.
        if not (voided or holder.kind == "block") or not scan.unit.outer:
            continue
        if any(called(link) == "catch" or (called(link) == "then" and len(link.args) > 1) for link in links(call)):
            continue
        need = Need.NOTHING if called(call) == "then" or path_of(call) == "fetch" else Need.FALLIBLE
        if called(call) != "forEach":
            drop(
                scan,
                call,
                call,
                "nothing awaits {}, so its rejection is ignored",
                need,
                None if voided else Level.NOTICE,
            )


def _is_async(node: Node) -> bool:
    return node.kind == "function" and node.place.text().startswith("async")


def _note_require(file: CodeFile, node: Node) -> None:
    steps = chain(node.kids[1])
    loads = next((link for link in steps if called(link) == "require" and link.args), None)
    if loads and steps[0].kind in ("call", "attr") and len(steps) <= 3:
        for name in bound(node.kids[0]):
            member = name if node.kids[0].kind == "list" else steps[0].value
            file.imports[name] = ":".join(filter(None, (loads.args[0].value, member)))


def _is_fallible(unit: Unit) -> bool:
    if not unit.outer:
        return False
    start = span(unit.node.place)[0]
    head = unit.file.source.text[start : start + 80].partition("(")[0]
    # One that catches everything itself has no rejection to give.
    guarded = any(
        each.kind == "try" and not any(part.kind == "raise" for kid in each.kids[1:] for part in kid.walk())
        for each in unit.node.kids[1].kids
    )
    return ("async" in head.split() or "Promise" in unit.result_type) and not guarded


DIALECT = Dialect(
    handlers=_handlers,
    scan_ignored=_scan_ignored,
    respellings={"javascript": (*_TYPESCRIPT, *_JSX), "typescript": _TYPESCRIPT, "tsx": (*_TYPESCRIPT, *_JSX)},
    completions={"assign": _note_require},
    is_fallible=_is_fallible,
    callable_objects=True,
    global_setup=True,
)
