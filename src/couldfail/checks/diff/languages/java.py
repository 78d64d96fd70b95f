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


def _modifiers(definition: SgNode) -> str:
    return next((node.text() for node in definition.children() if node.kind() == "modifiers"), "")


def _is_imposed(definition: SgNode) -> bool:
    owner = next((node.parent() for node in definition.ancestors() if node.kind().endswith("_body")), None)
    is_plain = owner is None or (
        owner.kind() == "class_declaration" and not (owner.field("superclass") or owner.field("interfaces"))
    )
    return "@" in _modifiers(definition) or not (is_plain or "private" in _modifiers(definition))


IDIOMS = Idioms(
    is_imposed=_is_imposed,
    is_private=lambda definition, name: not re.search("public|protected", _modifiers(definition)),
    classes=("class_declaration",),
    bases=lambda owner: re.findall(r"^extends\s+(?:\w+\.)*(\w+)", field_text(owner, "superclass")),
    detects_runner=[
        r"\b(forName|startsWith|contains|getProperty|equals)\(\s*\"(org\.)?(junit|testng|surefire|org\.gradle\.test)"
    ],
    refuses=_refuses,
    used_by_folder=(".java", ".kt"),
    tests_in_support=True,
)
