"""What is known of a client stays in its own module."""

import ast
from pathlib import Path

import couldfail
from couldfail.agents.clients import CLIENTS
from couldfail.checks.diff.check import _EXAM

SOURCE = Path(couldfail.__file__).parent
# The names in `transcripts` are those of formats, and of values inside them. The other file is the table.
EXEMPT = ("transcripts/", "agents/clients/__init__.py")


def choices(node):
    """The expressions that a comparison, a `case` or a table chooses by."""
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.MatchValue():
            return [node.value]
        case ast.Dict():
            return list(filter(None, node.keys))
        case ast.Subscript():
            return [node.slice]
        case ast.Tuple() | ast.List() | ast.Set():
            return node.elts
    return []


def test_no_other_file_chooses_by_a_clients_name():
    found = []
    for file in SOURCE.rglob("*.py"):
        path, text = file.relative_to(SOURCE).as_posix(), file.read_text()
        names = [name for name in CLIENTS if name in text and path != f"agents/clients/{name}.py"]
        if names and not path.startswith(EXEMPT):
            used = (each for node in ast.walk(ast.parse(text)) for each in choices(node))
            found += [
                f"{path}:{each.lineno}" for each in used if isinstance(each, ast.Constant) and each.value in names
            ]
    assert found == []


def test_an_edit_of_any_clients_hook_is_noticed():
    files = {path for client in CLIENTS.values() for path in (client.settings, getattr(client, "plugin", "")) if path}
    assert len(files) >= 10 and [path for path in files if not _EXAM.fullmatch(path)] == []
