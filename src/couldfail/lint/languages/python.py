"""Python."""

from collections.abc import Iterator

from couldfail.lint import vocabulary
from couldfail.lint.code_file import Unit
from couldfail.lint.discarded_errors import cancels, drop_gathered, is_statement
from couldfail.lint.handlers import ErrorHandler, breadth_of
from couldfail.lint.languages.language import Dialect
from couldfail.lint.suspects import Scan
from couldfail.syntax.testcases.tree import called


def _handlers(unit: Unit) -> Iterator[ErrorHandler]:
    for block in unit.kinds["with"]:
        for item in block.kids[:-1]:
            if called(item) == "suppress" or unit.file.imports.get(called(item)) == "contextlib.suppress":
                breadth = breadth_of(item.make("list", "", *item.args))
                yield ErrorHandler(block, "`suppress`", block.kids[-1:], block.make("block"), breadth=breadth)


def _scan_ignored(scan: Scan) -> None:
    for call in scan.unit.kinds["call"]:
        keeps = call.keyword("return_exceptions") if called(call) == "gather" else None
        if keeps and vocabulary.is_constant(keeps, "true") and is_statement(call, scan) and not cancels(scan):
            drop_gathered(scan, call, "`gather` collects the errors, and nothing reads them")


DIALECT = Dialect(
    handlers=_handlers,
    scan_ignored=_scan_ignored,
    respellings={"python": ((r"(?m)^(\s*(?:(?:async )?def|class|type) \w+)\[(?:[^\[\]]|\[[^\[\]]*\])*\]", r"\1"),)},
    catch="`except`",
    callable_objects=True,
)
