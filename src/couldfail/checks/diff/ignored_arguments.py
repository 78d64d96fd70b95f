"""New functions and classes that take something and do nothing with it."""

import posixpath
import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.new_definitions import Definition, changed_uses, mentions, new_definitions
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.checks.diff.stubs import STAND_IN, statements_of
from couldfail.core.report import Finding, Level
from couldfail.core.text import some_of, word_set
from couldfail.syntax.source import Source, field_text, find_kinds, first_line, parts

IGNORED = Rule(
    "argument-ignored", Level.NOTICE, "New code ignores what it is given.", "Use the argument, or remove it."
)
RULES = (IGNORED,)

_HANDED_TO_ALL = word_set(
    "self cls this mcs request req response res reply next ctx context event evt e sender app args kwargs options "
    "opts env environ info parent root props state signum frame w r"
)
_COLLABORATOR = re.compile(
    r"(client|upstream|api|db|database|session|conn(ection)?|repo(sitory)?|service|backend|gateway|store|storage|provider"
    r"|transport|cache|queue|http|sdk|driver|delegate|inner|wrapped"
    r"|mailer|sender|fetcher|loader|publisher|notifier)$",
    re.I,
)
_DOES_NOTHING = re.compile(
    r"(pass|\.\.\.|return( None| null| nil| undefined)?|undefined|null);?$|(raise|throw|panic|todo|unimplemented)\b"
)
_READS_ALL = re.compile(
    r"\b(locals|vars|eval|getattr|currentframe)\(|\barguments\b|__dict__|\.\.\.this\b|[(,]\s*this\s*[,)]"
)
_ON_PURPOSE = re.compile(
    r"unused|ignored|not used|compatib|deprecated|overrid|subclass|no-?op|noqa: ARG|reserved", re.I
)
_MOST_NEIGHBOURS = 200


def scan(diff: Diff) -> Iterator[Finding]:
    for new in new_definitions(diff):
        holder = new.owner or new.node
        if STAND_IN.match(field_text(holder, "name") if new.owner or new.is_class else ""):
            continue
        names = list(_only_stored(diff, new)) if new.is_class else _unread(diff, new)
        if names and not (_READS_ALL.search(new.node.text()) or _ON_PURPOSE.search(new.node.text())):
            listed = some_of([f"`{name}`" for name in names])
            what = f"stores {listed} and never uses it" if new.is_class else f"never uses its argument {listed}"
            yield IGNORED.at(new.source.path, first_line(new.node), f"`{new.name}` {what}")


def _parameters(function: SgNode) -> dict[str, SgNode]:
    """Those that are one plain name."""
    listed, alone = function.field("parameters"), function.field("parameter")
    found = {}
    for node in parts(listed) if listed else [alone] if alone else []:
        named = [name for field in ("name", "pattern", "left") for name in node.field_children(field)]
        for name in named or (parts(node)[:1] if node.kind() == "typed_parameter" else [node]):
            if name.kind() == "identifier" and not re.match(r"_|unused|ignored|dummy", name.text()):
                found[name.text()] = node
    return {name: node for name, node in found.items() if name not in _HANDED_TO_ALL}


def _reads(source: Source, function: SgNode, name: str) -> int:
    def is_member(node: SgNode) -> bool:
        parent = node.parent()
        field = source.syntax.member_fields.get(parent.kind()) if parent else None
        return bool(parent and field and parent.field(field) == node)

    nodes = find_kinds(source, ("identifier", "shorthand_property_identifier"), function)
    in_text = len(re.findall(rf"[{{@]{re.escape(name)}[:}} '\"]", function.text()))
    return sum(node.text() == name and not is_member(node) for node in nodes) - 1 + in_text


def _unread(diff: Diff, new: Definition) -> list[str]:
    body, parameters = new.node.field("body"), _parameters(new.node)
    if body is None or all(_DOES_NOTHING.match(node.text()) for node in statements_of(body)):
        return []
    unread = [name for name in parameters if not _reads(new.source, new.node, name)]
    # An option that is not the point of the function may be there for the callers' sake.
    names = [
        name
        for name in unread
        if not re.search(r"=(?!>)|\?:", parameters[name].text())
        or len(parameters) == 1
        or name.lower() in new.name.lower()
    ]
    return names if names and not _fits_a_shape(diff, new) else []


def _neighbours(diff: Diff, path: str) -> dict[str, str]:
    folder = posixpath.dirname(path)
    beside = [other for other in diff.work.paths if other.startswith(folder) and posixpath.dirname(other) == folder]
    alike = [other for other in beside if posixpath.splitext(other)[1] == posixpath.splitext(path)[1]]
    return diff.work.texts(alike[:_MOST_NEIGHBOURS]) | changed_uses(diff)


def _fits_a_shape(diff: Diff, new: Definition) -> bool:
    """A callback, one of several of its name, or one of a family that takes the same parameters."""
    name, uses = re.escape(new.name), "\n".join(changed_uses(diff).values())
    if re.search(rf"(?<![\w$])(?<!def ){name}(?![\w$]|\s*[(<=]|\[\w+ )", uses):
        return True
    defined = (
        rf"\b(def|func|fn|function)\s+(\([^()]*\) )?{name}\b|\b(const|let) {name} ="
        rf"|^[ \t]*(?!if |while |for )(\w+ )*{name}\([^()]*\)(:[^\n]+| *\{{)$"
    )
    texts = _neighbours(diff, new.source.path).values()
    if sum(len(re.findall(defined, text, re.M)) for text in texts if new.name in text) > 1:
        return True
    is_called = mentions(uses, new.name) > 1
    return not is_called and new.source.text.count(field_text(new.node, "parameters") or "\0") > 2


def _only_stored(diff: Diff, new: Definition) -> Iterator[str]:
    source, idioms = new.source, idioms_of(new.source.path)
    methods = {
        source.syntax.function_name(node) or "": node for node in find_kinds(source, source.syntax.functions, new.node)
    }
    constructor = methods.pop(idioms.constructor or new.name, None)
    # A record has no behaviour, and keeps things for others to read.
    if constructor is None or all(name.startswith("__") for name in methods):
        return
    stored = {}
    parameters = _parameters(constructor)
    for name, node in parameters.items():
        kept = re.search(
            rf"\b(?:self|this)\.(#?\w+)(?::[^=\n]+)? = {re.escape(name)}\s*(;|\}}|#|$)", constructor.text(), re.M
        )
        is_property = re.match(r"(private|protected|public|readonly) ", node.text())
        if (kept or is_property) and _reads(source, constructor, name) == bool(kept):
            stored[name] = kept[1] if kept else name
    unused = [name for name, field in stored.items() if not _is_read(diff, new, field)]
    for name in unused:
        is_private = stored[name].startswith(("_", "#")) or parameters[name].text().startswith("private ")
        if is_private or _COLLABORATOR.search(name) or len(unused) == len(parameters):
            yield name


def _is_read(diff: Diff, new: Definition, field: str) -> bool:
    texts = dict(changed_uses(diff))
    for base in idioms_of(new.source.path).bases(new.node):
        declared = re.compile(rf"\bclass {re.escape(base)}\b")
        homes = {path: text for path, text in _neighbours(diff, new.source.path).items() if declared.search(text)}
        if not homes and base not in ("ABC", "Protocol"):
            return True
        texts |= homes
    name = re.escape(field)
    read = re.compile(
        rf"""\.{name}\b(?!(:[^=\n]+)? = )|["']{name}["']\s*[,)\]]|[{{,]\s*{name}\s*(,[^{{}}()]*)?\}}\s*="""
    )
    bare = new.source.syntax.implicit_self and mentions(new.node.text(), field) > 4
    return bare or any(field in text and read.search(text) for text in texts.values())
