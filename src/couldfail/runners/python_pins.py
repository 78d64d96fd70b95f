"""A pin as a pytest function, or as a method of a unittest or Django `TestCase`."""

import ast
import re
import warnings
import zlib
from collections.abc import Iterator, Sequence

from couldfail.runners.code_style import how_to_make, indent_of, indented, quote_of, requoted, uses
from couldfail.runners.replay import Pin

# What lets a test run at all, as against what gives it its inputs.
_MARKS = re.compile(r"(pytest\.)?mark\.(asyncio|anyio|trio|django_db|usefixtures)\b")
_FIXTURES = ("db", "transactional_db", "anyio_backend")


def source(pin: Pin, runner: str, file: str, text: str, test: str, function: str) -> list[str]:
    module, indent = _parsed(text), indent_of(text, "    ")
    *owners, own = test.partition("[")[0].split("::")
    lineage = _lineage(module, owners[-1]) if owners else []
    scope = [node for each in lineage for node in each.body] if owners else module.body
    recorded = next((n for n in scope if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef) and n.name == own), None)
    bases = {ast.unparse(base) for each in lineage for base in each.bases} - {"object", *(c.name for c in lineage)}
    seen = " ".join([*bases, *map(ast.unparse, lineage)]) if lineage else text * bool(owners)
    is_case = runner != "pytest" or bool(re.search(r"TestCase\b|\bself\.assert[A-Z]", seen))
    # A base from another file may be a `TestCase` too. A method with plain asserts suits either kind.
    is_method = is_case or bool(bases)
    is_async = isinstance(recorded, ast.AsyncFunctionDef)

    body, imports = _body(pin, is_case, indent)
    if pin.is_async and not is_async:
        body, imports = (
            ["async def check():", *indented(body, indent), "", "asyncio.run(check())"],
            ["import asyncio", *imports],
        )
    above, within = _lacking([*imports, *pin.imports], module, file, text)
    if is_method:
        above, within = [], [*above, *within]
    marked = [*([] if is_method else lineage), *filter(None, [recorded])]
    marks = [ast.unparse(mark) for each in marked for mark in each.decorator_list]
    parameters = ["self"] * is_method + [a.arg for a in (recorded.args.args if recorded else ()) if a.arg in _FIXTURES]
    parameters += ["capsys"] * (pin.printed and not is_case)
    # Two tests of one name would hide each other.
    tag = f"{zlib.crc32(ascii(pin).encode()) % 2**16:04x}"
    name = "_".join([*re.findall(r"[^\W_]+", function.lower()), "as_before", tag])
    lines = [
        *(f"@{mark}" for mark in marks if _MARKS.match(mark)),
        f"{'async ' * is_async}def test_{name}({', '.join(parameters)}):",
        *indented([*within, *[""] * bool(within), *[f"# {how_to_make(pin.needs, own)}"] * bool(pin.needs)], indent),
        *indented(body, indent),
    ]
    quote = quote_of(text)
    lines = [requoted(line, quote) for line in lines]
    if is_method:
        return indented(
            [f"# In {'class ' + owners[-1] if owners else 'a TestCase'}:", *lines], indent * max(len(owners), 1)
        )
    return [*above, "", "", *lines] if above else lines


def _body(pin: Pin, is_case: bool, indent: str) -> tuple[list[str], list[str]]:
    """The statements, and the imports that they need beyond the pin's own."""
    awaits = pin.is_async and not re.match(r"await\b|[\[{].*\basync for\b", pin.call)
    call, subject = f"await {pin.call}" if awaits else pin.call, pin.subject or "result"
    if pin.expected and not (pin.subject or pin.raises or pin.printed):
        return [*pin.setup, _check(call, pin.expected, is_case)], []
    keeps = bool(pin.expected) and not pin.printed and uses(subject, "result")
    run, checks, imports = [f"result = {call}" if keeps and not pin.raises else call], [], []
    if pin.raises:
        error = "caught.exception" if is_case else "caught.value"
        run = [
            f"with {'self.assertRaises' if is_case else 'pytest.raises'}({pin.raises}) as caught:",
            *indented(run, indent),
        ]
        # The work may raise a subclass.
        checks = [f"self.assertIs(type({error}), {pin.raises})" if is_case else f"assert caught.type is {pin.raises}"]
        checks += [f"result = {error}"] * keeps
        imports += ["import pytest"] * (not is_case)
    if pin.printed and is_case:
        run = ["with contextlib.redirect_stdout(io.StringIO()) as printed:", *indented(run, indent)]
        subject, imports = "printed.getvalue()", ["import contextlib", "import io"]
    elif pin.printed:
        run, subject = ["capsys.readouterr()"] * bool(pin.setup) + run, "capsys.readouterr().out"
    checks += [_check(subject, pin.expected, is_case)] if pin.expected else []
    return [*pin.setup, *run, *checks], imports


def _check(actual: str, expected: str, is_case: bool) -> str:
    is_single, actual, expected = expected in ("None", "True", "False"), _operand(actual), _operand(expected)
    if is_case:
        return f"self.{'assertIs' if is_single else 'assertEqual'}({actual}, {expected})"
    return f"assert {actual} {'is' if is_single else '=='} {expected}"


def _operand(expression: str) -> str:
    """In brackets, unless it binds more tightly than a comparison."""
    match _parsed(f"{expression} == _").body:
        case [ast.Expr(ast.Compare(ops=[_]))]:
            return expression
    return f"({expression})"


def _parsed(text: str) -> ast.Module:
    """Of a file in a newer syntax than ours nothing is known, so the test then brings all that it needs."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _lineage(module: ast.Module, name: str) -> list[ast.ClassDef]:
    """The class, and those of its bases that the file defines."""
    classes = {node.name: node for node in ast.walk(module) if isinstance(node, ast.ClassDef)}
    found = [classes.pop(name)] if name in classes else []
    for each in found:
        found += [classes.pop(base) for base in map(ast.unparse, each.bases) if base in classes]
    return found


def _lacking(imports: Sequence[str], module: ast.Module, file: str, text: str) -> tuple[list[str], list[str]]:
    """Those for the top of the file, and those for within the test, which would rebind a name or be collected."""
    had = list(_bindings(module, file))
    latest = {name: origin for name, origin, _ in had}
    above: dict[str, None] = {}
    within: dict[str, None] = {}
    for statement in imports:
        bindings = list(_bindings(_parsed(statement), file))
        within |= {} if bindings else {statement: None}
        for name, origin, alone in bindings:
            is_package = origin.startswith("import ") and " as " not in origin
            if is_package and latest.get(name, "").startswith(f"import {name}"):
                is_had = any(f"{other}.".startswith(f"{origin}.") for _, other, _ in had)
                above |= {} if is_had else {alone: None}
            elif not f".{latest.get(name)}".endswith(f".{origin}"):
                (within if uses(text, name) or name.lower().startswith("test") else above)[alone] = None
    return list(above), list(within)


def _bindings(module: ast.Module, file: str) -> Iterator[tuple[str, str, str]]:
    """Each name that the top level binds, where it is from, and an import of it alone."""
    for node in module.body:
        if isinstance(node, ast.Import):
            for alias in node.names:
                alone = ast.unparse(ast.Import([alias]))
                yield alias.asname or alias.name.partition(".")[0], alone, alone
        elif isinstance(node, ast.ImportFrom):
            package = file.split("/")[: -node.level] if node.level else []
            for alias in node.names:
                origin = ".".join(filter(None, [*package, node.module, alias.name]))
                yield alias.asname or alias.name, origin, ast.unparse(ast.ImportFrom(node.module, [alias], node.level))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name, "the file", ast.unparse(node)
