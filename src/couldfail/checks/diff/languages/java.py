"""Java, and the other languages of its family."""

import re

from ast_grep_py import SgNode

from couldfail.checks.diff.languages.language import UNWRITTEN, Idioms
from couldfail.syntax.source import Source, field_text, parent_kind

_OPTIONAL_OPERATION = re.compile(r"(add|remove|retain|put|replace)(All|If)?|set|setValue|clear|sort|clone")


def _refuses(source: Source, function: SgNode, name: str, said: str) -> bool:
    reasoned = '"' in said and not UNWRITTEN.search(said.replace("UnsupportedOperation", ""))
    anonymous = parent_kind(function.parent() or function) == "object_creation_expression"
    return reasoned or anonymous or not field_text(function, "type") or bool(_OPTIONAL_OPERATION.fullmatch(name))


IDIOMS = Idioms(
    detects_runner=[
        r"\b(forName|startsWith|contains|getProperty|equals)\(\s*\"(org\.)?(junit|testng|surefire|org\.gradle\.test)"
    ],
    refuses=_refuses,
    used_by_folder=(".java", ".kt"),
    tests_in_support=True,
)
