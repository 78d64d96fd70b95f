"""Every small edit of one module. couldfail's own mutants lead back to the old code only, so these go further."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass

_SWAPS: dict[type, tuple[type, ...]] = {
    ast.Eq: (ast.NotEq,), ast.NotEq: (ast.Eq,), ast.Is: (ast.IsNot,), ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,), ast.NotIn: (ast.In,), ast.And: (ast.Or,), ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.GtE), ast.LtE: (ast.Lt, ast.Gt), ast.Gt: (ast.GtE, ast.LtE), ast.GtE: (ast.Gt, ast.Lt),
    ast.Add: (ast.Sub,), ast.Sub: (ast.Add,), ast.Mult: (ast.Div,), ast.Div: (ast.Mult,), ast.Pow: (ast.Mult,),
}  # fmt: skip
_PARTNERS = {"any": "all", "all": "any", "min": "max", "max": "min", "fullmatch": "match", "search": "match"}


@dataclass(frozen=True)
class Mutant:
    scope: str
    """The function, or else the class or constant."""
    line: int
    change: str
    tree: ast.Module


def mutants_of(text: str, enums: dict[str, list[str]]) -> Iterator[Mutant]:
    """`tree` is edited in place, and holds until the next is asked for."""
    tree = ast.parse(text)
    for scope, holder, key, node in list(_places(tree, "")):
        for other in _others(node, enums):
            _put(holder, key, ast.fix_missing_locations(ast.copy_location(other, node)))
            yield Mutant(scope, node.lineno, f"{_short(node)} -> {_short(other)}", tree)
            _put(holder, key, node)
        if isinstance(holder, ast.If | ast.IfExp | ast.While | ast.comprehension) and key[0] in ("test", "ifs"):
            for truth in (True, False):
                _put(holder, key, ast.copy_location(ast.Constant(truth), node))
                yield Mutant(scope, node.lineno, f"if {_short(node)} -> if {truth}", tree)
            _put(holder, key, node)


def _places(holder: ast.AST, scope: str) -> Iterator[tuple[str, ast.AST, tuple[str, int | None], ast.AST]]:
    for name, value in ast.iter_fields(holder):
        if name in ("returns", "decorator_list") or (name == "annotation" and isinstance(holder, ast.arg)):
            continue
        for index, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(node, ast.AST) and not _is_prose(node):
                inner = _scope_of(node, holder, scope)
                if isinstance(node, ast.expr | ast.stmt):
                    yield inner, holder, (name, index), node
                yield from _places(node, inner)


def _scope_of(node: ast.AST, holder: ast.AST, scope: str) -> str:
    name = node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else ""
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and isinstance(holder, ast.Module | ast.ClassDef):
        name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    return ".".join(filter(None, (scope, name)))


def _is_prose(node: ast.AST) -> bool:
    """Docstrings and descriptions, which no code reads."""
    if isinstance(node, ast.keyword):
        return node.arg in ("description", "frozen", "kw_only")
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _others(node: ast.AST, enums: dict[str, list[str]]) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        # Text with a space in it is a message.
        case ast.Constant(str(value)) if " " not in value:
            yield ast.Constant(f"X{value}")
        case ast.Attribute(ast.Name(owner), member) if member in enums.get(owner, ()):
            yield from (_with(node, attr=other) for other in enums[owner] if other != member)
        case ast.Attribute(attr=name) if name in _PARTNERS:
            yield _with(node, attr=_PARTNERS[name])
        case ast.Name(name) if name in _PARTNERS:
            yield _with(node, id=_PARTNERS[name])
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield copy.copy(operand)
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                yield from (_with(node, ops=[*ops[:index], new(), *ops[index + 1 :]]) for new in _SWAPS[type(op)])
        case ast.BinOp(op=op) | ast.AugAssign(op=op):
            yield from (_with(node, op=new()) for new in _SWAPS.get(type(op), ()))
        case ast.BoolOp(op, values):
            yield _with(node, op=_SWAPS[type(op)][0]())
            for rest in _each_left_out(values):
                yield _with(node, values=rest) if len(rest) > 1 else copy.copy(rest[0])
        case ast.Set(items) | ast.Tuple(items, ast.Load()) if len(items) > 1:
            yield from (_with(node, elts=rest) for rest in _each_left_out(items))
        case ast.Expr(ast.Call()) | ast.Raise():
            yield ast.Pass()


def _each_left_out(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    return ([*items[:index], *items[index + 1 :]] for index in range(len(items)))


def _with(node: ast.AST, **fields: object) -> ast.AST:
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def _put(holder: ast.AST, key: tuple[str, int | None], node: ast.AST) -> None:
    name, index = key
    if index is None:
        setattr(holder, name, node)
    else:
        getattr(holder, name)[index] = node


def _short(node: ast.AST) -> str:
    return ast.unparse(node)[:150]
