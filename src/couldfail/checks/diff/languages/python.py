"""Python."""

import re

from ast_grep_py import SgNode

from couldfail.checks.diff.languages.language import NAMES_TESTS, RUNNER, Idioms, Q, nearest
from couldfail.checks.diff.rule import Files
from couldfail.syntax.source import Source, field_text, first_line
from couldfail.syntax.testcases.conversion import parts


def _hidden(source: Source) -> dict[tuple[str, ...], int]:
    found: dict[tuple[str, ...], int] = {}
    pending: list[tuple[tuple[str, ...], SgNode]] = [((), source.root)]
    for groups, body in pending:
        defined: dict[str, SgNode] = {}
        for statement in parts(body):
            definition = statement.field("definition") or statement
            name = field_text(definition, "name") if definition.kind().endswith("_definition") else _rebound(statement)
            if name in defined and defined[name].text() != statement.text():
                found[(*groups, name)] = first_line(statement)
            if definition.kind().endswith("_definition"):
                defined[name] = statement
            if definition.kind() == "class_definition" and (inner := definition.field("body")):
                pending.append(((*groups, name), inner))
    return found


def _rebound(statement: SgNode) -> str:
    """`test_x = decorate(test_x)` keeps the test, and deleting a base class keeps its heirs."""
    text = statement.text()
    name = re.match(r"del (test\w+)|(\w+)\s*=[^=]", text)
    return (name[1] or name[2]) if name and text.count(name[1] or name[2]) == 1 else ""


def _bases(owner: SgNode) -> list[str]:
    names = (
        re.sub(r"(?s)\[.*", "", node.text()).rpartition(".")[2] for node in parts(owner.field("superclasses") or owner)
    )
    return [name for name in names if name not in ("object", "Generic")] if owner.field("superclasses") else []


def _is_imposed(definition: SgNode) -> bool:
    plain = r"@(\w+\.)?(staticmethod|classmethod|(cached_)?property|(lru_)?cache|dataclass|(async)?contextmanager)\b"
    if any(node.kind() == "decorator" and not re.match(plain, node.text()) for node in definition.prev_all()):
        return True
    above = [node for node in definition.ancestors() if node.kind() not in ("block", "decorated_definition", "module")]
    if not above:
        return False
    # Under `if` or `try` it is one of several. The hooks of a data model are few, and known by name.
    is_method = above[0].kind() == "class_definition"
    return not is_method or _is_imposed(above[0]) or not set(_bases(above[0])) <= {"Model", "BaseModel", "NamedTuple"}


def _is_application(source: Source, files: Files) -> bool:
    folder, manifest = nearest(files, source.path, "pyproject.toml", "setup.py", "setup.cfg")
    if re.search(r"^package(-mode)? *= *false", manifest, re.M):
        return True
    starts = re.compile(
        rf"{re.escape(folder)}(src/)?((?!tests?/|examples?/|docs?/|demo)\w+/)?(manage|main|app|[aw]sgi|server|__main__)\.py"
    )
    has_start = any(map(starts.fullmatch, files.paths))
    is_packaged = re.search(r"^\[(build-system|tool\.poetry|metadata)\]|\bsetup\(", manifest, re.M)
    return has_start and (not is_packaged or bool(files.texts(folder + name for name in ("Procfile", "Dockerfile"))))


IDIOMS = Idioms(
    is_imposed=_is_imposed,
    is_application=_is_application,
    classes=("class_definition",),
    bases=_bases,
    constructor="__init__",
    debugger=r"(?<![\w.])(?<!def )breakpoint\(\s*\)"
    r"|(\b(i|r|web_|remote_)?pu?db|pytest|__import__\([^)]*\))\.set_trace\("
    r"|^\s*set_trace\(\)|\bIPython\.embed\(|\bdebugpy\.breakpoint\(",
    detects_runner=[
        rf"{Q}{RUNNER}[\w.]*{Q}\s+(not\s+)?in\s+(\w+\.)?modules|\bmodules(\.get\(|\[)\s*{Q}{RUNNER}",
        rf"{NAMES_TESTS}.*\bin\s+(\w+\.)?modules\b|_called_from_test|{Q}PYTEST_?{Q}",
        rf"{Q}[^\"'\n]*{RUNNER}.*\b(argv|environ)\b|\bargv\b.*{Q}[^\"'\n]*{RUNNER}|{Q}test{Q}\s+(not\s+)?in\s+sys\.argv",
        r"^\s*(_?pytest|unittest|TestCase|builtins)(\.\w+)*\.(\w*[aA]ssert\w*|raises|approx|fail\w*|run|from_item_and_call|add\w+)\s*=[^=]",
        r"\b(setattr|patch\.object)\(\s*(_?pytest|unittest(?!\.mock)|TestCase)\b",
    ],
    function_kind="function_definition",
    may_return_nothing=True,
    empty_body=re.compile(r"pass|\.\.\."),
    guards_definitions=("if_statement", "try_statement"),
    stub_files=(".pyi",),
    fixture_file="conftest.py",
    assertions_are_methods=True,
    bare_catch_takes_timeouts=True,
    can_focus=False,
    hidden_tests=_hidden,
)
