"""What skips a test, or lets it fail."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from couldfail.syntax.testcases.definitions import TestDef
from couldfail.syntax.testcases.languages.language import Frameworks
from couldfail.syntax.testcases.rows import rows_of, values_of
from couldfail.syntax.testcases.tree import Node, called, dotted, truth

_SKIPS_WHEN = {"skipif": True, "skipIf": True, "xfail": True, "assumeFalse": True}
_SKIPS_WHEN |= {"skipUnless": False, "runIf": False, "assumeTrue": False}


class Skip(NamedTuple):
    node: Node
    always: bool
    row: str | None = None
    """The values of the one case that it applies to."""


def skips_of(test: TestDef) -> list[Skip]:
    language = test.language
    found = [skip for mark in test.marks for skip in _in_mark(mark, language)]
    for code in (test.code.kids[1], *(member.code for member in test.support)):
        found += _in_code(code, language, always=code.kind != "class")
    return found


def new_skip(old: TestDef, new: TestDef) -> Skip | None:
    now = skips_of(new)
    if not now:
        return None
    before = skips_of(old)
    if any(skip.always and skip.row is None for skip in before):
        return None
    running = {values_of(row) for row in rows_of(old)} - {skip.row for skip in before}
    known = Counter(skip.node.key for skip in before)
    whole = [skip for skip in now if skip.row is None]
    more = len(whole) > sum(skip.row is None for skip in before)
    added = [skip for skip in whole if skip.always or (more and not known[skip.node.key])]
    return max([*added, *(skip for skip in now if skip.row in running)], key=lambda skip: skip.always, default=None)


def _in_mark(mark: Node, language: Frameworks) -> Iterator[Skip]:
    if mark.kind == "list":
        options = [option for option in mark.kids if option.kind == "pair" and language.skips(option)]
        yield from (Skip(option, truth(option.kids[-1]) is True) for option in options)
    elif mark.kind in ("const", "num") and truth(mark) is False:
        yield Skip(mark, True)
    elif language.skips(mark):
        yield Skip(mark, _unconditional(mark))
    else:
        yield from _in_code(mark, language, always=True)


def _in_code(node: Node, language: Frameworks, always: bool, row: str | None = None) -> Iterator[Skip]:
    if node.kind == "raise" and node.kids and language.skips(node.kids[0]):
        yield Skip(node, always)
    elif (node.kind in ("call", "assign") or (node.kind == "attr" and "mark." in dotted(node))) and language.skips(
        node
    ):
        yield Skip(node, always and _unconditional(node), row)
    elif node.kind == "if":
        known = truth(node.kids[0])
        yield from _in_code(node.kids[1], language, always and known is True, row)
        yield from _in_code(node.kids[2], language, always and known is False, row)
    else:
        row = values_of(node) if called(node) == "param" else row
        for kid in node.kids:
            yield from _in_code(kid, language, always and node.kind not in ("catch", "conditional_expression"), row)


def _unconditional(skip: Node) -> bool:
    name = called(skip)
    condition = skip.keyword("condition") or next(iter(skip.args), None) if name else None
    if name in _SKIPS_WHEN and condition is not None:
        # A string is pytest's old way to give a condition, except in a call of `pytest.xfail`.
        return "mark" not in dotted(skip) if condition.kind == "str" else truth(condition) is _SKIPS_WHEN[name]
    if name == "cfg":
        return any(not value.args for value in skip.args if called(value) == "any") or "'false'" in skip.key
    return not name.startswith(
        ("importorskip", "assum", "cfg_attr", "Enabled", "DisabledOn", "DisabledIf", "DisabledFor")
    )
