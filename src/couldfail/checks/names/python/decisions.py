"""Which of ty's diagnostics deserve a try, and what the outcome of the try amounts to."""

import posixpath
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from couldfail.checks.diff.rule import Rule
from couldfail.checks.names.diagnostics import Diagnostic, Kind
from couldfail.checks.names.python.requirements import Requirements, normal
from couldfail.checks.names.rules import BROKEN_NAME, BROKEN_SYNTAX, LIKELY_BROKEN, MAYBE_BROKEN
from couldfail.checks.names.scope import WORD, Scope, is_product, lines_above, module_name
from couldfail.core.roles import Role, role_of

_INJECTED = frozenset(
    {"_", "ngettext", "get_ipython", "get_config", "display", "reveal_type", "spark", "dbutils", "snakemake"}
)
"""What gettext, notebooks and other hosts provide."""
_OF_SELF = ("Object of type `Self@", "Object of type `type[Self@")
_IGNORE = re.compile(r"#\s*(\w+:\s*ignore|noqa)")
_PLACEHOLDER = re.compile(r"\{%|\{\{ ?cookiecutter|<%|^[ \t]*[%!]\w", re.M)


class Answer(Struct, frozen=True):
    outcome: Literal["fails", "caught", "works", "guarded", "unknown"]
    """`guarded` where the code allows for its failing, or may never run on this platform and version.
    `caught` where it fails under a handler of every error."""
    detail: str = ""
    owner: Literal["project", "standard", "package", "nobody"] = "project"
    """Whose module or class lacks the name. It is `nobody` where a whole package is missing."""
    module: str = ""
    """The module that is missing, or that may have been meant."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    scope: Scope
    base_paths: Collection[str]
    work_paths: Collection[str]
    texts: Mapping[str, str]
    requirements: Requirements
    installed: frozenset[str]
    own_environment: bool
    """Whether the contract's own command starts the tests, perhaps in another Python."""
    had_unknown_names: Collection[str]
    """Files that are given names by whatever runs them."""
    is_ignored: Callable[[Sequence[str]], bool]


def is_worth_trying(each: Diagnostic, scope: Scope, texts: Mapping[str, str]) -> bool:
    parts = set(WORD.findall(each.name))
    if each.kind is Kind.SYNTAX:
        is_code = role_of(each.path) is not Role.SUPPORT and not _PLACEHOLDER.search(texts[each.path])
        return each.path in scope.edited and is_code
    if each.kind is Kind.NAME and each.name in _INJECTED:
        return each.name in scope.vanished
    if each.kind is Kind.ATTRIBUTE:
        # Frameworks and subclasses add attributes, so only a lost one counts, or a call of one that nobody wrote.
        line = texts[each.path].split("\n")[each.span[1] - 1]
        is_new_call = each.path in scope.edited and line[each.span[2] - 1 :].startswith("(")
        if each.name in scope.vanished or not is_new_call:
            return each.name in scope.vanished
        is_written = any(each.name in text and _binds(text, each.name) for text in texts.values())
        return not is_written and not (each.message.startswith(_OF_SELF) and _is_in_a_base_class(each, texts))
    if each.path in scope.edited or each.kind is Kind.ARGUMENTS:
        return True
    return not scope.altered.isdisjoint(parts | set(WORD.findall(each.message))) or each.kind is Kind.NAME


def _is_in_a_base_class(each: Diagnostic, texts: Mapping[str, str]) -> bool:
    """A mixin calls what its subclasses inherit from elsewhere."""
    above = lines_above(texts[each.path], frozenset({each.line}))
    owner = "|".join(found[1] for line in above if (found := re.match(r"\s*class (\w+)", line)))
    heir = re.compile(rf"\bclass \w+\((?=[^()]*,)[^()]*\b({owner})\b")
    return "Mixin" in owner or any(map(heir.search, texts.values()))


def _binds(text: str, name: str) -> bool:
    return bool(re.search(rf"""(def|class) {name}\b|\b{name}[ \t]*[=:]|["']{name}["']""", text))


def rule_for(each: Diagnostic, answer: Answer, facts: Facts) -> tuple[Rule, str] | None:
    """With the message."""
    said = each.message[:1].lower() + each.message[1:]
    was_lost = not facts.scope.vanished.isdisjoint(WORD.findall(answer.module or each.name)[-1:])
    if answer.outcome == "works":
        return None
    if answer.outcome == "guarded":
        is_own = was_lost and each.kind is not Kind.ATTRIBUTE
        return (MAYBE_BROKEN, f"{said}, which the change removed") if is_own else None
    if answer.outcome == "unknown":
        was_altered = each.kind is Kind.ARGUMENTS and not facts.scope.altered.isdisjoint(WORD.findall(each.name))
        if was_lost or was_altered or each.kind is Kind.NAME:
            return LIKELY_BROKEN, said
        if each.kind in (Kind.ATTRIBUTE, Kind.ARGUMENTS):
            return None  # An object's declared type often differs from its real one.
        return MAYBE_BROKEN, f"{said}; it could not be tried, as {answer.detail}"
    if each.kind is Kind.SYNTAX:
        return LIKELY_BROKEN if role_of(each.path) is Role.SOURCE and not is_product(
            each.path
        ) else BROKEN_SYNTAX, f"it does not parse: {answer.detail}"
    if answer.owner == "nobody":
        return _missing_package(each, answer, facts)
    if answer.owner == "package":
        # What is installed here may be older than what the project asks for.
        is_current = is_product(each.path) and not facts.requirements.changed and not facts.own_environment
        return LIKELY_BROKEN if is_current else MAYBE_BROKEN, f"{answer.detail}, in the version that is installed"
    if answer.owner == "project" and answer.module and not was_lost and _may_be_built(answer.module, facts):
        return MAYBE_BROKEN, f"{answer.detail}, unless a build makes it"
    return _rule_for_failure(each, answer, facts, was_lost=was_lost), answer.detail


def _rule_for_failure(each: Diagnostic, answer: Answer, facts: Facts, *, was_lost: bool) -> Rule:
    """It failed when tried by itself. The program around it may still supply what is missing."""
    name, texts = re.escape(each.name.rpartition(".")[2]), facts.texts.values()
    if not was_lost:
        # Tests of a package's types are wrong on purpose, and say so.
        is_meant = not is_product(each.path) and _IGNORE.search(facts.texts[each.path].split("\n")[each.line - 1])
        is_given = each.kind is Kind.NAME and (each.path in facts.had_unknown_names or role_of(each.path) is Role.DOCS)
        if is_meant or is_given:
            return MAYBE_BROKEN
    if each.kind in (Kind.MEMBER, Kind.NAME):
        setting = rf"(?<!self)(?<!cls)\.{name}\s*=(?!=)|\bglobal [\w, ]*\b{name}\b|setattr\(.*[\"']{name}[\"']"
        if any(each.name in text and re.search(setting, text) for text in texts):
            return LIKELY_BROKEN if was_lost else MAYBE_BROKEN
    is_overridden = (
        each.kind is Kind.ARGUMENTS
        and " of self." in answer.detail
        and sum(len(re.findall(rf"def {name}\(", text)) for text in texts) > 1
    )
    # An object may get an attribute at any time.
    return LIKELY_BROKEN if each.kind is Kind.ATTRIBUTE or answer.outcome == "caught" or is_overridden else BROKEN_NAME


def _missing_package(each: Diagnostic, answer: Answer, facts: Facts) -> tuple[Rule, str] | None:
    name, requirements = answer.module, facts.requirements
    before, now = (_homes(name, paths) for paths in (facts.base_paths, facts.work_paths))
    if name in sys.stdlib_module_names and not before:
        return None
    # Any folder that is no package may be put on the path.
    if any(f"{home}/__init__.py" not in facts.work_paths or "sys.path" in facts.texts[each.path] for home in now):
        return (LIKELY_BROKEN, f"{answer.detail}: it has moved") if before - now else None
    if requirements.may_provide(name) and (not before or name in (requirements.names or ())):
        return MAYBE_BROKEN, f"the package {name} is declared, but not installed here"
    if before - now:
        return BROKEN_NAME, f"{answer.detail}: the change removed or moved it"
    message = f"the package {name} is not installed, and no manifest names it"
    is_known = any(
        re.search(rf"^\s*(from|import) {name}\b", text, re.M)
        for path, text in facts.texts.items()
        if name in text and path not in facts.scope.edited
    )
    is_elsewhere = facts.own_environment or "# /// script" in facts.texts[each.path] or _may_be_built(name, facts)
    if is_known or is_elsewhere or not is_product(each.path):
        return MAYBE_BROKEN, message
    # A distribution that is declared and missing could hold a module of any name.
    if requirements.names is not None and requirements.names <= set(map(normal, facts.installed)):
        return BROKEN_NAME, message
    return MAYBE_BROKEN if requirements.changed else LIKELY_BROKEN, message


def _homes(name: str, paths: Collection[str]) -> set[str]:
    """The folders that hold a module or package of this name."""
    place = re.compile(rf"(?:(.*)/)?{re.escape(name)}(?:\.py|/.*\.py)")
    return {found[1] or "" for path in paths if name in path and (found := place.fullmatch(path))}


def _may_be_built(module: str, facts: Facts) -> bool:
    """From a source in another language, or into a place that git ignores."""
    *package, name = module.split(".")
    if re.search(r"_pb2|^_?version$|^_+(build|git)", name):
        return True
    others = (path for path in facts.work_paths if name in path and not path.endswith((".py", ".md", ".rst")))
    if any(module_name(path).lstrip("_") == name.lstrip("_") for path in others):
        return True
    ending = "/".join(["", *package, "__init__.py"])
    folders = [posixpath.dirname(path) for path in facts.work_paths if package and f"/{path}".endswith(ending)]
    return facts.is_ignored([posixpath.join(folder, f"{name}.py") for folder in folders or [""]])
